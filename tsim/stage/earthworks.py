"""Fine terrain: the road cut into the land.

Each cross-section of the road proposes a plane, and the ground is their mean, weighted steeply by nearness
(Shepard's method). On the road that is the road itself. Where stretches cross, overlap or run side by side,
it passes smoothly from one to the other, so the ground cannot have a step.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from tsim.constants import BLEND_LENGTH, EARTHWORKS_REACH, SHOULDER, TILE
from tsim.ground.relief import AMPLITUDES
from tsim.ground.surfaces import SURFACES, surface_index
from tsim.ground.terrain import Terrain, bilinear
from tsim.stage.curves import BANK, LEFT, RIGHT, Floats, X, Y, Z, smoothstep
from tsim.stage.land import Grid

_ACROSS = np.arange(TILE + 1, dtype=np.float32)


@dataclass(frozen=True)
class CrossSections:
    """The road, every `spacing` metres."""

    points: Floats
    heading: Floats
    curvature: Floats
    grade: Floats
    surface: NDArray[np.uint8]
    roughness: Floats
    """(n, 2): the amplitude of the relief's waves on the road, and beside it."""
    spacing: float

    def joined(self, others: list["CrossSections"]) -> "CrossSections":
        names = (name for name in vars(self) if name != "spacing")
        arrays: dict[str, Any] = {
            name: np.concatenate([vars(of)[name] for of in (self, *others)]) for name in names
        }
        return replace(self, **arrays)


def cut_road(
    road: CrossSections, origin: Floats, land: Grid, land_surface: int, progress: Callable[[float], None]
) -> Terrain:
    squares, nearby = _squares_near(road, origin, land.shape)
    shape = (len(squares), TILE + 1, TILE + 1)
    heights = np.empty(shape, np.float32)
    edge = np.empty(shape, np.float32)
    surface = np.empty(shape, np.uint8)
    roughness = np.empty(shape, np.float32)
    for tile, ((i, j), near) in enumerate(zip(squares, nearby, strict=True)):
        corners = land[i, j], land[i + 1, j], land[i, j + 1], land[i + 1, j + 1]
        natural = bilinear(corners, _ACROSS[:, None] / TILE, _ACROSS / TILE)[0]
        corner = np.array([origin[0] + i * TILE, origin[1] + j * TILE, land[i, j]])
        built, edge[tile], nearest = _tile(road, near, corner)
        surface[tile], (on_road, beside) = road.surface[nearest], np.moveaxis(road.roughness[nearest], -1, 0)
        roughness[tile] = verge_roughness(on_road, beside, edge[tile])
        wild = smoothstep(edge[tile], SHOULDER, EARTHWORKS_REACH)
        heights[tile] = natural + (1 - wild) * (built - (natural - land[i, j]))
        if tile % 64 == 0:
            progress(tile / len(squares))
    tile_at = np.full(np.subtract(land.shape, 1), -1, np.int32)
    tile_at[squares[:, 0], squares[:, 1]] = np.arange(len(squares))
    terrain = Terrain.smooth(tuple(origin), land, tile_at, heights, edge, surface, land_surface=land_surface)
    return replace(terrain, roughness=roughness)


def amplitudes(roughness: NDArray[np.str_], surface: NDArray[np.uint8], land: str) -> list[Floats]:
    """Those of the relief's waves, on a road of these surfaces and on the `land` beside it."""
    usual = np.array([AMPLITUDES[kind.roughness] for kind in SURFACES.values()])
    named = sum((roughness == name) * amplitude for name, amplitude in AMPLITUDES.items())
    return [np.where(roughness == "natural", usual[kind], named) for kind in (surface, surface_index(land))]


def verge_roughness(on_road: Any, beside: Any, edge: NDArray) -> NDArray:
    """So many metres outside the road's edge. It ends with the earthworks, since the coarse land has none."""
    blend = on_road + (beside - on_road) * smoothstep(edge, 0.5, 5.0)
    return blend * (1 - smoothstep(edge, EARTHWORKS_REACH / 2, EARTHWORKS_REACH))


def _squares_near(
    road: CrossSections, origin: Floats, shape: tuple[int, ...]
) -> tuple[NDArray, Iterator[NDArray]]:
    """The squares of land that the earthworks touch, and the cross-sections that bear on each."""
    plan = road.points[:, :2] - origin
    reach = road.points[:, [LEFT, RIGHT]].max(axis=1) + EARTHWORKS_REACH + road.spacing
    most = int(reach.max() // TILE) + 1
    around = np.mgrid[-most : most + 1, -most : most + 1].reshape(2, -1).T
    touched = []
    for offset in around:
        square = (plan // TILE).astype(int) + offset
        outside = np.maximum(np.abs(plan - (square + 0.5) * TILE) - TILE / 2, 0)
        touched.append(np.unique(np.ravel_multi_index(square[np.hypot(*outside.T) < reach].T, shape)))
    squares = np.column_stack(np.unravel_index(np.unique(np.concatenate(touched)), shape))
    return squares, _nearby(plan, reach, (squares + 0.5) * TILE)


def _nearby(plan: Floats, reach: Floats, middles: Floats) -> Iterator[NDArray]:
    tree = KDTree(plan)
    for middle in middles:
        near = np.array(tree.query_ball_point(middle, reach.max() + TILE, return_sorted=True))
        outside = np.maximum(np.abs(plan[near] - middle) - TILE / 2, 0)
        yield near[np.hypot(*outside.T) < reach[near] + BLEND_LENGTH]


def _tile(road: CrossSections, near: NDArray, corner: Floats) -> tuple[Grid, Grid, NDArray]:
    """At a tile's vertices: height above `corner`, distance outside the road, and the nearest section."""
    # A log of many laps puts thousands of cross-sections on one tile.
    batches = [_batch(road, some, corner) for some in np.array_split(near, len(near) // 256 + 1)]
    weighted, weight, edge, nearest = map(np.array, zip(*batches, strict=True))
    nearest = np.take_along_axis(nearest, edge.argmin(axis=0)[None], axis=0)[0]
    height: NDArray = weighted.sum(axis=0) / (weight.sum(axis=0) + 1e-30)
    return height, edge.min(axis=0), nearest


def _batch(road: CrossSections, near: NDArray, corner: Floats) -> tuple[Grid, Grid, Grid, NDArray]:
    """The sums of weighted heights and of weights, the edge and the nearest, of some cross-sections."""

    def per_section(values: Floats) -> Grid:
        return values.astype(np.float32)[:, None, None]

    points = road.points[near]
    x, y, z = (per_section(points[:, axis] - corner[axis]) for axis in (X, Y, Z))
    left, right, bank = (per_section(points[:, column]) for column in (LEFT, RIGHT, BANK))
    cos, sin = per_section(np.cos(road.heading[near])), per_section(np.sin(road.heading[near]))
    dx, dy = _ACROSS[:, None] - x, _ACROSS - y
    middle, half = (left - right) / 2, (left + right) / 2
    ahead, aside = dx * cos + dy * sin, dy * cos - middle - dx * sin
    outside = np.sqrt(ahead * ahead + aside * aside) - half

    beyond = np.maximum(np.abs(aside) - half, 0)
    weight = 1 / (ahead * ahead + beyond * beyond + BLEND_LENGTH**2)
    weight *= weight
    # It fades to nothing just past the reach, so that tiles which see different cross-sections still agree.
    weight *= np.maximum(EARTHWORKS_REACH + road.spacing + BLEND_LENGTH - outside, 0)
    weight *= weight
    plane = z + bank * middle + per_section(road.grade[near]) * ahead
    plane += bank * np.minimum(np.maximum(aside, -half - SHOULDER), half + SHOULDER)
    sums = np.einsum("sxy,sxy->xy", weight, plane), weight.sum(axis=0)

    # The edge comes from the nearest cross-section, followed a little way along its arc.
    nearest = outside.argmin(axis=0)
    ahead, aside = (np.take_along_axis(values, nearest[None], axis=0)[0] for values in (ahead, aside))
    along = np.clip(ahead, -road.spacing, road.spacing)
    aside = aside - road.curvature[near][nearest] * along**2 / 2
    edge = np.hypot(aside, ahead - along) - half[nearest, 0, 0]
    return *sums, np.minimum(edge, EARTHWORKS_REACH), near[nearest]
