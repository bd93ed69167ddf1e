"""The ground as arrays: fine tiles along the road, set into coarse land."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsim.constants import TILE

T = TypeVar("T")


def bilinear(corners: Sequence[Any], u: T, v: T) -> tuple[T, T, T]:
    """The value and its slopes along u and v, in a unit cell with corners (0,0), (1,0), (0,1), (1,1)."""
    near, right, far, across = corners
    along_u, along_v = right - near, far - near
    twist = across - right - along_v
    slope_u = along_u + twist * v
    return near + slope_u * u + along_v * v, slope_u, along_v + twist * u


@dataclass(frozen=True, eq=False)
class Terrain:
    """Heights are bilinear between vertices, which are indexed [x, y].

    Where there is no tile, the coarse land is the ground, and past its border that goes on level. A tile's
    rim agrees with its neighbour's, or with the coarse land where it has none, so the ground has no steps.
    """

    origin: tuple[float, float]
    """The corner of least x and y, in metres: multiples of TILE."""
    coarse: NDArray[np.float32]
    """(nx + 1, ny + 1): heights at the corners of tiles."""
    tile_at: NDArray[np.int32]
    """(nx, ny): the index of the tile there, or -1."""
    heights: NDArray[np.float32]
    """(tiles, TILE + 1, TILE + 1)."""
    edge: NDArray[np.float32]
    """Like `heights`: metres outside the nearest road edge, negative on the road."""
    road_surface: NDArray[np.uint8]
    """Like `heights`: the surface wherever `edge` is negative. It carries on some way past the edge."""
    land_surface: int
    """The surface everywhere else."""
    slope: float = 0.0
    """The ground also rises by this much for each metre along x."""

    @classmethod
    def plane(cls, surface: int, slope: float = 0.0) -> "Terrain":
        """Endless ground through the origin."""
        none = np.zeros((0, TILE + 1, TILE + 1), np.float32)
        coarse, tile_at = np.zeros((2, 2), np.float32), np.full((1, 1), -1, np.int32)
        return cls((0.0, 0.0), coarse, tile_at, none, none, none.astype(np.uint8), surface, slope)

    def height(self, x: ArrayLike, y: ArrayLike) -> NDArray[np.float64]:
        """The ground's height at finite x and y, in their broadcast shape."""
        x, y = np.broadcast_arrays(np.asarray(x, float), np.asarray(y, float))
        size = np.array(self.tile_at.shape)
        place = (np.stack([x.ravel(), y.ravel()], axis=1) - self.origin) / TILE
        inside = ((place >= 0) & (place < size)).all(axis=1)
        place = np.clip(place, 0, size)
        square = np.minimum(place.astype(int), size - 1)
        within = place - square
        height = _sample(self.coarse[None], np.zeros(len(place), int), square, within)
        tile = self.tile_at[square[:, 0], square[:, 1]]
        fine = inside & (tile >= 0)
        cell, part = np.divmod(within[fine] * TILE, 1)
        height[fine] = _sample(self.heights, tile[fine], cell.astype(int), part)
        return height.reshape(x.shape) + self.slope * x

    def height_at(self, x: float, y: float) -> float:
        """`height` at one point, in a small part of the time that arrays take."""
        (nx, ny), u, v = self.tile_at.shape, (x - self.origin[0]) / TILE, (y - self.origin[1]) / TILE
        tile = self.tile_at.item(int(u), int(v)) if 0 <= u < nx and 0 <= v < ny else -1
        if tile >= 0:
            grid, u, v = self.heights[tile], u % 1 * TILE, v % 1 * TILE
            i, j = int(u), int(v)
        else:
            grid, u, v = self.coarse, min(max(0, u), nx), min(max(0, v), ny)
            i, j = min(int(u), nx - 1), min(int(v), ny - 1)
        corners = grid.item(i, j), grid.item(i + 1, j), grid.item(i, j + 1), grid.item(i + 1, j + 1)
        return bilinear(corners, u - i, v - j)[0] + self.slope * x


def _sample(grids: NDArray, grid: NDArray, cell: NDArray, within: NDArray) -> NDArray[np.float64]:
    i, j = cell.T
    a, b, c, d = (grids[grid, i + di, j + dj].astype(float) for dj in (0, 1) for di in (0, 1))
    return bilinear((a, b, c, d), within[:, 0], within[:, 1])[0]
