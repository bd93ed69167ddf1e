"""Fine terrain: the road cut into the land.

Each cross-section of the road proposes a plane, and the ground is their mean, weighted steeply by nearness
(Shepard's method). On the road that is the road itself. Where stretches cross, overlap or run side by side,
it passes smoothly from one to the other, so the ground cannot have a step.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from tsim.constants import BLEND_LENGTH, EARTHWORKS_REACH, SHOULDER, TILE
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
    spacing: float


def cut_road(
    road: CrossSections, origin: Floats, land: Grid, land_surface: int, progress: Callable[[float], None]
) -> Terrain:
    squares, nearby = _squares_near(road, origin, land.shape)
    shape = (len(squares), TILE + 1, TILE + 1)
    heights, edge, surface = (
        np.empty(shape, np.float32),
        np.empty(shape, np.float32),
        np.empty(shape, np.uint8),
    )
    for tile, ((i, j), near) in enumerate(zip(squares, nearby, strict=True)):
        corners = land[i, j], land[i + 1, j], land[i, j + 1], land[i + 1, j + 1]
        natural = bilinear(corners, _ACROSS[:, None] / TILE, _ACROSS / TILE)[0]
        corner = np.array([origin[0] + i * TILE, origin[1] + j * TILE, land[i, j]])
        built, edge[tile], surface[tile] = _tile(road, np.array(near), corner)
        wild = smoothstep(edge[tile], SHOULDER, EARTHWORKS_REACH)
        heights[tile] = natural + (1 - wild) * (built - (natural - land[i, j]))
        if tile % 64 == 0:
            progress(tile / len(squares))
    tile_at = np.full(np.subtract(land.shape, 1), -1, np.int32)
    tile_at[squares[:, 0], squares[:, 1]] = np.arange(len(squares))
    return Terrain((float(origin[0]), float(origin[1])), land, tile_at, heights, edge, surface, land_surface)


def _squares_near(road: CrossSections, origin: Floats, shape: tuple[int, ...]) -> tuple[NDArray, list]:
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
    radius = reach.max() + BLEND_LENGTH + TILE / np.sqrt(2)
    return squares, list(KDTree(plan).query_ball_point((squares + 0.5) * TILE, radius, return_sorted=True))


def _tile(road: CrossSections, near: NDArray, corner: Floats) -> tuple[Grid, Grid, NDArray[np.uint8]]:
    """Height above `corner`, distance outside the road's edge, and surface, at a tile's vertices."""

    def per_section(values: Floats) -> Grid:
        return values.astype(np.float32)[:, None, None]

    points = road.points[near]
    x, y, z = (per_section(points[:, axis] - corner[axis]) for axis in (X, Y, Z))
    left, right, bank = (per_section(points[:, column]) for column in (LEFT, RIGHT, BANK))
    cos, sin = per_section(np.cos(road.heading[near])), per_section(np.sin(road.heading[near]))
    dx, dy = _ACROSS[:, None] - x, _ACROSS - y
    ahead, aside = dx * cos + dy * sin, dy * cos - dx * sin

    beyond = np.maximum(np.maximum(aside - left, -right - aside), 0)
    gap = ahead * ahead + beyond * beyond
    weight = np.maximum(1 / (gap + BLEND_LENGTH**2) - 1 / ((EARTHWORKS_REACH + 2) ** 2 + BLEND_LENGTH**2), 0)
    weight *= weight
    weight *= weight
    plane = z + per_section(road.grade[near]) * ahead
    plane += bank * np.minimum(np.maximum(aside, -right - SHOULDER), left + SHOULDER)
    height = np.einsum("sxy,sxy->xy", weight, plane) / (weight.sum(axis=0) + 1e-30)

    # The edge comes from the nearest cross-section, followed a little way along its arc.
    nearest = (np.sqrt(ahead * ahead + aside * aside) - np.where(aside > 0, left, right)).argmin(axis=0)
    ahead, aside = (np.take_along_axis(values, nearest[None], axis=0)[0] for values in (ahead, aside))
    along = np.clip(ahead, -road.spacing, road.spacing)
    aside = aside - road.curvature[near][nearest] * along**2 / 2
    edge = np.hypot(aside, ahead - along) - np.where(aside > 0, points[nearest, LEFT], points[nearest, RIGHT])
    return height, np.minimum(edge, EARTHWORKS_REACH), road.surface[near][nearest]
