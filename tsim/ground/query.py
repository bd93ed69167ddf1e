"""The terrain as kernels see it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tsim.compute.buffers import Buffer
from tsim.compute.flow import Variable, any_lane, fetch, fetch_alike, when
from tsim.compute.kernels import Bundle
from tsim.compute.lanes import Lanes, clamp_index, floor, maximum, select, whole
from tsim.compute.tables import address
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
    land_surface: Any

    @classmethod
    def of(cls, terrain: Terrain) -> "Ground":
        vertices = np.stack([terrain.heights, terrain.edge, terrain.road_surface], axis=-1, dtype=np.float32)
        coarse, tile_at, flat = (
            Buffer.of(array, constant=True) for array in (terrain.coarse, terrain.tile_at, vertices.ravel())
        )
        x, y = map(float, terrain.origin)
        return cls(coarse, tile_at, flat, x, y, float(terrain.slope), float(terrain.land_surface))

    def under(self, anchor: Vec3, x: Lanes, y: Lanes) -> GroundPoint:
        """The ground at an offset (x, y) from an anchor, for lanes or scalars. A `func` may call it too."""
        x, y = Lanes(x), Lanes(y)
        # Whole metres and their fraction stay apart, so that neither loses digits to the other.
        metres = floor(x) + (anchor.x - self.origin_x), floor(y) + (anchor.y - self.origin_y)
        fraction = x - floor(x), y - floor(y)
        last = [Lanes(size) * float(TILE) - 1 for size in self.tile_at.shape]
        held = [clamp_index(metres[axis], 0.0, last[axis]) for axis in (0, 1)]
        inside = [held[axis] == metres[axis] for axis in (0, 1)]
        square = [floor(place * (1 / TILE)) for place in held]
        cell = [held[axis] - square[axis] * TILE for axis in (0, 1)]
        tile = fetch_alike(lambda i, j: Lanes(self.tile_at[whole(i), whole(j)]), *square)
        tile = select(inside[0] & inside[1], tile, -1.0)

        found = Variable(GroundPoint(x, x, x, x))
        with when(any_lane(tile >= 0)):
            heights, edges, surface = fetch(self._fine_cell, maximum(tile, 0.0), cell[0] * _SIDE + cell[1])
            surface = select(bilinear(edges, *fraction)[0] < 0, surface, self.land_surface)
            found.value = GroundPoint(*bilinear([h - anchor.z for h in heights], *fraction), surface)
        with when(any_lane(tile < 0)):
            heights = [height - anchor.z for height in fetch_alike(self._coarse_cell, *square)]
            past = [
                select(inside[axis], fraction[axis], select(metres[axis] < 0, 0.0, 1.0)) for axis in (0, 1)
            ]
            height, *slopes = bilinear(heights, *((cell[axis] + past[axis]) * (1 / TILE) for axis in (0, 1)))
            slope_x, slope_y = (select(inside[axis], slopes[axis] * (1 / TILE), 0.0) for axis in (0, 1))
            land = GroundPoint(height, slope_x, slope_y, self.land_surface)
            found.value = select(tile < 0, land, found.value)
        point = found.value
        height = point.height + anchor.x * self.slope + x * self.slope
        return GroundPoint(height, point.slope_x + self.slope, point.slope_y, point.surface)

    def _fine_cell(self, tile: Lanes, vertex: Lanes) -> tuple[list[Lanes], list[Lanes], Lanes]:
        """The heights and edge distances of a cell's corners, and its surface."""
        first = address((whole(tile) * _SIDE**2 + whole(vertex)) * _CHANNELS)
        heights, edges = (
            [Lanes(self.vertices[first + ((i * _SIDE + j) * _CHANNELS + channel)]) for i, j in _CORNERS]
            for channel in (_HEIGHT, _EDGE)
        )
        return heights, edges, Lanes(self.vertices[first + _SURFACE])

    def _coarse_cell(self, x: Lanes, y: Lanes) -> list[Lanes]:
        return [Lanes(self.coarse[whole(x) + i, whole(y) + j]) for i, j in _CORNERS]
