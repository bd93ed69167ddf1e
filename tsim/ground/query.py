"""The terrain as kernels see it."""

from dataclasses import dataclass

import numpy as np

from tsim.compute.buffers import Buffer
from tsim.compute.flow import Variable, when
from tsim.compute.kernels import Bundle
from tsim.compute.lanes import Lanes, clamp, floor, minimum, select, whole
from tsim.compute.vectors import Vec3
from tsim.constants import TILE
from tsim.ground.terrain import Terrain, bilinear

_HEIGHT, _EDGE, _SURFACE, _CHANNELS = range(4)
_SIDE = TILE + 1
_CORNERS = ((0, 0), (1, 0), (0, 1), (1, 1))


@dataclass(frozen=True)
class GroundPoint:
    height: Lanes
    """Above the anchor that was asked about."""
    slope_x: Lanes
    slope_y: Lanes
    surface: Lanes


@dataclass
class Ground(Bundle):
    coarse: Buffer
    tile_at: Buffer
    vertices: Buffer
    """(tiles, TILE + 1, TILE + 1, channels), flattened."""
    origin_x: float
    origin_y: float
    slope: float
    land_surface: float

    @classmethod
    def of(cls, terrain: Terrain) -> "Ground":
        vertices = np.stack([terrain.heights, terrain.edge, terrain.road_surface], axis=-1, dtype=np.float32)
        coarse, tile_at, flat = (
            Buffer.of(array, constant=True) for array in (terrain.coarse, terrain.tile_at, vertices.ravel())
        )
        x, y = map(float, terrain.origin)
        return cls(coarse, tile_at, flat, x, y, float(terrain.slope), float(terrain.land_surface))

    def under(self, anchor: Vec3, x: Lanes, y: Lanes) -> GroundPoint:
        """The ground at an offset (x, y) from an anchor. Scalars only; a `func` may call it too."""
        x, y = Lanes(x), Lanes(y)
        # Whole metres and their fraction stay apart, so that neither loses digits to the other.
        metres = floor(x) + (anchor.x - self.origin_x), floor(y) + (anchor.y - self.origin_y)
        fraction = x - floor(x), y - floor(y)
        last = [Lanes(size) * TILE - 1 for size in self.tile_at.shape]
        held = [clamp(metres[axis], 0.0, last[axis]) for axis in (0, 1)]  # Also makes a NaN a safe index.
        inside = [held[axis] == metres[axis] for axis in (0, 1)]
        i, j = map(whole, held)
        square = i >> (TILE.bit_length() - 1), j >> (TILE.bit_length() - 1)
        i, j = i & (TILE - 1), j & (TILE - 1)
        tile = select(inside[0] & inside[1], Lanes(self.tile_at[square]), -1)

        found = Variable(GroundPoint(x, x, x, x))
        with when(tile >= 0):
            first = ((tile * _SIDE + i) * _SIDE + j) * _CHANNELS
            heights, edges = (
                [
                    Lanes(self.vertices[first + ((di * _SIDE + dj) * _CHANNELS + channel)])
                    for di, dj in _CORNERS
                ]
                for channel in (_HEIGHT, _EDGE)
            )
            on_road = bilinear(edges, *fraction)[0] < 0
            surface = select(on_road, Lanes(self.vertices[first + _SURFACE]), self.land_surface)
            found.value = GroundPoint(*bilinear([h - anchor.z for h in heights], *fraction), surface)
        with when(tile < 0):
            heights = [Lanes(self.coarse[square[0] + di, square[1] + dj]) - anchor.z for di, dj in _CORNERS]
            u, v = (
                minimum(cell + select(inside[axis], fraction[axis], select(metres[axis] < 0, 0.0, 1.0)), TILE)
                for axis, cell in enumerate((i, j))
            )
            height, *slopes = bilinear(heights, u * (1 / TILE), v * (1 / TILE))
            slope_x, slope_y = (select(inside[axis], slopes[axis] * (1 / TILE), 0.0) for axis in (0, 1))
            found.value = GroundPoint(height, slope_x, slope_y, self.land_surface)  # type: ignore[arg-type]
        point = found.value
        height = point.height + anchor.x * self.slope + x * self.slope
        return GroundPoint(height, point.slope_x + self.slope, point.slope_y, point.surface)
