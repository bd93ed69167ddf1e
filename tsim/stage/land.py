"""The coarse land: hills of noise, bent so that they pass through the road."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter

from tsim.constants import LAND_MARGIN, TILE
from tsim.stage.curves import LEFT, RIGHT, Floats

Grid = NDArray[np.float32]


def make_land(road: Floats, hills: float, random: Generator) -> tuple[Floats, Grid]:
    """The origin, and heights at the corners of tiles, around a road's points."""
    margin = LAND_MARGIN + road[:, [LEFT, RIGHT]].max()
    origin = np.floor((road[:, :2].min(axis=0) - margin) / TILE) * TILE
    shape = np.ceil((road[:, :2].max(axis=0) + margin - origin) / TILE).astype(int) + 1
    land = noise((shape[0], shape[1]), 4, random) * np.float32(hills)
    i, j = np.rint((road[:, :2] - origin) / TILE).astype(int).T
    weight, wanted = np.zeros_like(land), np.zeros_like(land)
    np.add.at(weight, (i, j), 1)
    np.add.at(wanted, (i, j), road[:, 2] - land[i, j])
    land += _membrane(wanted, weight)
    return origin, land


def noise(shape: tuple[int, int], octaves: int, random: Generator) -> Grid:
    """Rolling heights of about unit size, whose largest features span 2^octaves cells."""
    detail = random.standard_normal(shape, np.float32) * np.float32(1.2 * 0.42**octaves)
    if octaves == 0:
        return detail
    larger = noise(((shape[0] + 1) // 2, (shape[1] + 1) // 2), octaves - 1, random)
    return _enlarge(larger, shape) + detail


def _enlarge(grid: Grid, shape: tuple[int, ...]) -> Grid:
    return uniform_filter(grid.repeat(2, 0).repeat(2, 1)[: shape[0], : shape[1]], 3, mode="nearest")


def _halve(grid: Grid) -> Grid:
    grid = np.pad(grid, [(0, size % 2) for size in grid.shape])
    return grid[::2, ::2] + grid[1::2, ::2] + grid[::2, 1::2] + grid[1::2, 1::2]


def _membrane(wanted: Grid, weight: Grid) -> Grid:
    """A smooth sheet drawn to `wanted / weight` wherever there is weight, solved from coarse to fine."""
    if weight.size == 1:
        return wanted / weight
    sheet = _enlarge(_membrane(_halve(wanted), _halve(weight)), weight.shape)
    for _ in range(5):
        sheet = (uniform_filter(sheet, 3, mode="nearest") + wanted) / (1 + weight)
    return sheet
