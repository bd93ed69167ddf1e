"""The ground as arrays: fine tiles along the road, set into coarse land."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsim.constants import TILE
from tsim.ground.relief import WAVE_SAMPLES, Patch, Relief, Rise, patch_at, profile_at, waves_at, waves_of

T = TypeVar("T")
CORNERS = ((0, 0), (1, 0), (0, 1), (1, 1))


def bilinear(corners: Sequence[Any], u: T, v: T) -> tuple[T, T, T]:
    """The value and its slopes along u and v, in a unit cell with values at its CORNERS."""
    near, right, far, across = corners
    along_u, along_v = right - near, far - near
    twist = across - right - along_v
    slope_u = along_u + twist * v
    return near + slope_u * u + along_v * v, slope_u, along_v + twist * u


@dataclass(frozen=True)
class GroundPoint:
    height: Any
    """Above the anchor that was asked about."""
    slope_x: Any
    slope_y: Any
    surface: Any
    roughness: Any
    """The amplitude of the relief's waves."""
    patch: Any
    """The row of the relief's patch, or 0."""

    @property
    def rise(self) -> Rise:
        return self.height, self.slope_x, self.slope_y


def ground_under(grids: Any, anchor: Sequence[Any], x: Any, y: Any) -> GroundPoint:
    """The ground at an offset (x, y) from an anchor, without its relief.

    `grids` is the `Terrain` on the host, or its `query.Ground` in a kernel. Both have the same means of
    reading their arrays and of choosing, so that this needs no Taichi.
    """
    floor, select = grids.floor, grids.select
    # Whole metres and their fraction stay apart, so that neither loses digits to the other.
    metres = [floor(at) + (anchor[axis] - grids.origin[axis]) for axis, at in enumerate((x, y))]
    fraction = x - floor(x), y - floor(y)
    held = [grids.hold(metres[axis], axis) for axis in (0, 1)]
    inside = [held[axis] == metres[axis] for axis in (0, 1)]
    square = [floor(place * (1 / TILE)) for place in held]
    cell = [held[axis] - square[axis] * TILE for axis in (0, 1)]
    tile = select(inside[0] & inside[1], grids.tile(*square), -1.0)

    def fine() -> tuple:
        heights, edges, roughness, surface, patch = grids.fine_cell(tile, *cell)
        surface = select(bilinear(edges, *fraction)[0] < 0, surface, grids.land_surface)
        rise = bilinear([height - anchor[2] for height in heights], *fraction)
        return *rise, surface, bilinear(roughness, *fraction)[0], patch

    def coarse() -> tuple:
        heights = [height - anchor[2] for height in grids.coarse_cell(*square)]
        past = [select(inside[axis], fraction[axis], select(metres[axis] < 0, 0.0, 1.0)) for axis in (0, 1)]
        height, *slopes = bilinear(heights, *((cell[axis] + past[axis]) * (1 / TILE) for axis in (0, 1)))
        slopes = [select(inside[axis], slopes[axis] * (1 / TILE), 0.0) for axis in (0, 1)]
        return height, *slopes, grids.land_surface, grids.land_roughness, 0.0

    height, slope_x, slope_y, *rest = grids.either(tile, fine, coarse)
    height = height + anchor[0] * grids.slope + x * grids.slope
    return GroundPoint(height, slope_x + grids.slope, slope_y, *rest)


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
    roughness: NDArray[np.float32]
    """Like `heights`: the amplitude of the relief's waves."""
    patch: NDArray[np.int32]
    """Like `heights`, for the cell that has its first corner there: the row of the relief's patch, or 0."""
    land_surface: int
    """The surface wherever `edge` is not negative."""
    slope: float = 0.0
    """The ground also rises by this much for each metre along x."""
    relief: Relief = field(default_factory=Relief)

    @classmethod
    def smooth(cls, origin: Sequence[float], *arrays: NDArray, land_surface: int) -> "Terrain":
        """From the arrays up to `road_surface`."""
        none = np.zeros_like(arrays[-1], np.float32), np.zeros_like(arrays[-1], np.int32)
        return cls((float(origin[0]), float(origin[1])), *arrays, *none, land_surface)  # type: ignore[call-arg, arg-type]

    @classmethod
    def plane(cls, surface: int, slope: float = 0.0) -> "Terrain":
        """Endless ground through the origin."""
        none = np.zeros((0, TILE + 1, TILE + 1), np.float32)
        coarse, tile_at = np.zeros((2, 2), np.float32), np.full((1, 1), -1, np.int32)
        level = cls.smooth((0, 0), coarse, tile_at, none, none, none.astype(np.uint8), land_surface=surface)
        return replace(level, slope=slope)

    def height(self, x: ArrayLike, y: ArrayLike, *, smooth: bool = False) -> NDArray[np.float64]:
        """The ground's height at finite x and y, in their broadcast shape. `smooth` leaves out the relief."""
        x, y = np.broadcast_arrays(np.asarray(x, float), np.asarray(y, float))
        place = (*self.origin, 0), x - self.origin[0], y - self.origin[1]
        ground = ground_under(self, *place)
        height = ground.height
        if smooth:
            return height
        if np.any(ground.roughness):
            height = height + waves_at(self, *place, ground.roughness)[0]
        if np.any(ground.patch):
            patch = Patch(*np.moveaxis(self.relief.patches[ground.patch.astype(int)].astype(float), -1, 0))
            height = height + patch_at(self, patch, *place)[0] * (ground.patch > 0)
        return height + profile_at(self, *place)[0] if len(self.relief.profile) > 1 else height

    # ---- For `ground_under` and the relief ----

    floor, select = np.floor, staticmethod(np.where)

    def hold(self, metres: NDArray, axis: int) -> NDArray:
        return np.fmin(np.fmax(metres, 0), self.tile_at.shape[axis] * TILE - 1)

    def tile(self, i: NDArray, j: NDArray) -> NDArray:
        return self.tile_at[i.astype(int), j.astype(int)]

    @property
    def land_roughness(self) -> float:
        return self.relief.roughness

    def fine_cell(self, *place: NDArray) -> tuple:
        tile, i, j = (part.astype(int) for part in place)
        corners = (
            [grid[tile, i + di, j + dj].astype(float) for di, dj in CORNERS]
            for grid in (self.heights, self.edge, self.roughness)
        )
        return *corners, self.road_surface[tile, i, j], self.patch[tile, i, j]

    def coarse_cell(self, i: NDArray, j: NDArray) -> list[NDArray]:
        return [self.coarse[i.astype(int) + di, j.astype(int) + dj].astype(float) for di, dj in CORNERS]

    def either(self, tile: NDArray, fine: Callable[[], tuple], coarse: Callable[[], tuple]) -> Sequence:
        if (tiled := tile >= 0).all() or not tiled.any():
            return fine() if tiled.any() else coarse()
        return [np.where(tiled, *both) for both in zip(fine(), coarse(), strict=True)]

    def wave_samples(self, samples: list[NDArray]) -> list[tuple[NDArray, NDArray]]:
        indices = (np.clip(sample, 0, WAVE_SAMPLES - 1).astype(int) for sample in samples)
        trains = waves_of(self.relief.seed)[0]
        return [(train[at], train[at + 1]) for train, at in zip(trains, indices, strict=True)]

    def profile_segment(self, x: NDArray, left: NDArray) -> list[tuple[NDArray, NDArray]]:
        rows = self.relief.profile.astype(float)
        first = np.clip(np.searchsorted(rows[:, 0], x, "right") - 1, 0, len(rows) - 2)
        return [(rows[row, 0], rows[row, np.where(left, 1, 2)]) for row in (first, first + 1)]
