"""Placing scenery and props along a road."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.ndimage import map_coordinates, maximum_filter1d
from scipy.spatial import KDTree

from tsim.constants import EARTHWORKS_REACH, MAX_PROPS, PROP_CLEARANCE, SCENERY_CLEARANCE, SCENERY_REACH, TILE
from tsim.errors import InputError
from tsim.ground.road import Road
from tsim.ground.terrain import Terrain
from tsim.stage.biomes import Biome
from tsim.stage.curves import Floats, direction, smoothstep
from tsim.stage.design import Placed
from tsim.stage.land import noise
from tsim.stage.scenery import FIXED_KINDS, KINDS, Objects

SIZES = {
    "tree": (4.0, 4.0, 9.0),
    "rock": (1.8, 1.5, 1.1),
    "barrier": (3.0, 0.4, 0.9),
    "post": (0.14, 0.14, 1.1),
    "cone": (0.4, 0.4, 0.7),
    "bale": (1.1, 0.55, 0.5),
}
"""Usual length, width and height, in metres."""


def objects(
    terrain: Terrain, kind: str, plan: Floats, heading: Floats | float, size: Floats | float = 1.0
) -> Objects:
    """Things of one kind, set on the ground. `size` is a factor on the usual one."""
    n = len(plan)
    kinds, position = (
        np.full(n, KINDS.index(kind), np.uint8),
        np.column_stack([plan, terrain.height(*plan.T)]),
    )
    return Objects(kinds, position, np.zeros(n) + heading, np.ones((n, 3)) * SIZES[kind] * size)


def joined(*groups: Objects) -> Objects:
    return Objects(*(np.concatenate([vars(group)[name] for group in groups]) for name in vars(groups[0])))


def chosen(group: Objects, which: NDArray) -> Objects:
    return Objects(*(values[which] for values in vars(group).values()))


def edge_distance(terrain: Terrain, plan: Floats) -> Floats:
    """Metres outside the road's edge, up to the reach of the earthworks, for rows of x and y on the land."""
    square, within = np.divmod(plan - terrain.origin, TILE)
    tile = terrain.tile_at[tuple(square.astype(int).T)]
    edge = map_coordinates(terrain.edge, [tile, *within.T], float, order=1, mode="nearest")
    return np.where(tile < 0, EARTHWORKS_REACH, edge)


class Roadside:
    """Places things beside one road, and keeps them clear of all its parts."""

    def __init__(self, road: Road, terrain: Terrain, random: Generator) -> None:
        self.road, self.terrain, self.random = road, terrain, random
        self.left = direction(road.heading + np.pi / 2)
        plan = road.position[:, :2]
        edges = [plan + self.left * road.width_left[:, None], plan - self.left * road.width_right[:, None]]
        self.edges = KDTree(np.concatenate(edges)[::3])

    def furnish(self, biome: Biome, density: float, placed: Sequence[Placed]) -> tuple[Objects, Objects]:
        """The fixed scenery and the loose props."""
        groups = [objects(self.terrain, "tree", np.zeros((0, 2)), 0.0)]
        if density > 0:
            barriers = self._barriers()
            groups += [barriers, self._posts(barriers), *self._wilds(biome, density), self._props()]
        for row in placed:
            heading = np.radians(row.heading_deg)
            plan = np.add((row.x, row.y), np.outer(np.arange(row.count) * row.spacing, direction(heading)))
            square = (plan - self.terrain.origin) / TILE
            if (square < 0).any() or (square > self.terrain.tile_at.shape).any():
                raise InputError(
                    f"the {row.kind} at x = {row.x:g}, y = {row.y:g} stands too far from the road"
                )
            groups.append(objects(self.terrain, row.kind, plan, heading))
        every = joined(*groups)
        return chosen(every, every.kind < len(FIXED_KINDS)), chosen(every, every.kind >= len(FIXED_KINDS))

    def _clear(self, group: Objects, clearance: float) -> Objects:
        """Those whose whole footprint keeps its distance from every part of the road."""
        ahead, aside = direction(group.heading), direction(group.heading + np.pi / 2)
        keep = np.ones(len(group), bool)
        for along in (-0.5, 0, 0.5):
            for across in (-0.5, 0.5):
                reach = along * group.size[:, :1] * ahead + across * group.size[:, 1:2] * aside
                keep &= edge_distance(self.terrain, group.position[:, :2] + reach) >= clearance
        return chosen(group, keep)

    def _beside(self, side: int, gap: float) -> Floats:
        """The line that runs `gap` outside the left (1) or right (-1) edge."""
        width = self.road.width_left if side > 0 else self.road.width_right
        return self.road.position[:, :2] + self.left * (side * (width + gap))[:, None]

    def _row(self, kind: str, side: int, gap: float, every: float, where: NDArray[np.bool_]) -> Objects:
        """Things at even steps along one side, by the samples that `where` marks."""
        line = self._beside(side, gap)
        along = np.append(0, np.cumsum(np.hypot(*np.diff(line, axis=0).T)))
        sample = np.interp(np.arange(every / 2, along[-1], every), along, np.arange(len(line)))
        sample = sample[where[sample.astype(int)]]
        x, y, heading = (np.interp(sample, np.arange(len(line)), of) for of in (*line.T, self.road.heading))
        row = objects(self.terrain, kind, np.column_stack([x, y]), heading)
        # A road that is driven twice gets its furniture once.
        twice = KDTree(row.position[:, :2]).query_pairs(0.8 * every, output_type="ndarray")[:, 1]
        return chosen(row, ~np.isin(np.arange(len(row)), twice))

    def _outside(self, side: int, radius: float, spread: int) -> NDArray[np.bool_]:
        """Samples within `spread` of a corner tighter than `radius`, which has `side` as its outside."""
        return maximum_filter1d(-side * self.road.curvature, 2 * spread + 1) > 1 / radius

    def _barriers(self) -> Objects:
        gap, length = SCENERY_CLEARANCE + 0.9, SIZES["barrier"][0]
        rows = [self._row("barrier", side, gap, length, self._outside(side, 26, 10)) for side in (1, -1)]
        return self._clear(joined(*rows), SCENERY_CLEARANCE)

    def _posts(self, barriers: Objects) -> Objects:
        rows = [
            self._row("post", side, SCENERY_CLEARANCE + 0.6, 16, self._outside(side, 130, 12))
            for side in (1, -1)
        ]
        posts = self._clear(joined(*rows), SCENERY_CLEARANCE)
        return chosen(posts, KDTree(barriers.position).query(posts.position)[0] > 4)

    def _props(self) -> Objects:
        """Bales round the outside of the tightest corners, and cones on their inside."""
        bend = np.abs(self.road.curvature)
        apexes = np.flatnonzero((bend == maximum_filter1d(bend, 121)) & (bend > 1 / 120))
        apexes = apexes[np.diff(apexes, prepend=-np.inf) > 60]
        apexes = apexes[np.argsort(-bend[apexes], kind="stable")][: MAX_PROPS // 6]
        rows = []
        for side in (1, -1):
            outer = np.sign(self.road.curvature[apexes]) != side
            for kind, at, step in (("bale", apexes[outer], 2), ("cone", apexes[~outer], 4)):
                samples = np.clip(at[:, None] + [-step, 0, step], 0, len(bend) - 1).ravel()
                samples = np.unique(samples)
                plan = self._beside(side, 1.6 if kind == "bale" else 0.9)[samples]
                rows.append(objects(self.terrain, kind, plan, self.road.heading[samples]))
        return self._clear(joined(*rows), PROP_CLEARANCE)

    def _wilds(self, biome: Biome, density: float) -> tuple[Objects, Objects]:
        """Trees in woods and clearings, and rocks: at most one in each cell of a grid, so none overlap."""
        random, cells = self.random, 6
        cell, reach = TILE / cells, int(SCENERY_REACH // TILE) + 1
        squares = np.unique((self.road.position[:, :2] // TILE).astype(int), axis=0)
        around = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1).T
        squares = np.unique((squares[:, None] + around) @ [1, 1j])
        within = np.mgrid[:cells, :cells].reshape(2, -1).T + 0.5
        plan = (np.column_stack([squares.real, squares.imag])[:, None] * TILE + within * cell).reshape(-1, 2)
        plan += random.uniform(-0.3, 0.3, plan.shape) * cell

        away = self.edges.query(plan, distance_upper_bound=SCENERY_REACH)[0]
        woods = map_coordinates(noise((128, 128), 2, random), plan.T / 28, order=1, mode="grid-wrap")
        woods = smoothstep(
            woods, *np.quantile(woods, np.clip(1 - biome.wooded + np.array([-0.1, 0.1]), 0, 1))
        )
        # The thinning with distance hides where the scenery ends, and most of it is seen from the road.
        share = density * cell**2 / 1e4 * (1 - smoothstep(away, 15, SCENERY_REACH)) ** 1.5
        chance = random.random(len(plan))
        tree = chance < share * biome.trees * (0.04 + 0.96 * woods)
        rock = ~tree & (1 - chance < share * biome.rocks)

        def scatter(
            kind: str, where: NDArray[np.bool_], low: float, high: float, clearance: float
        ) -> Objects:
            n = int(where.sum())
            size = random.uniform(low, high, (n, 1)) * random.uniform(0.85, 1.15, (n, 3))
            size[:, 1] = size[:, 0]
            group = objects(self.terrain, kind, plan[where], random.uniform(-np.pi, np.pi, n), size)
            return self._clear(group, clearance)

        return scatter("tree", tree, 0.65, 1.3, SCENERY_CLEARANCE + 1.3), scatter(
            "rock", rock, 0.5, 1.6, SCENERY_CLEARANCE + 2
        )
