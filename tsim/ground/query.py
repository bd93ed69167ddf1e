"""The terrain as kernels see it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tsim.compute.lanes.arithmetic import Lanes, clamp_index, floor, maximum, select, whole
from tsim.compute.lanes.flow import Variable, any_lane, fetch, fetch_alike, when
from tsim.compute.lanes.tables import address
from tsim.compute.lanes.vectors import Vec3
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import Bundle
from tsim.constants import TILE
from tsim.ground.terrain import CORNERS, GroundPoint, Terrain, ground_under

_HEIGHT, _EDGE, _SURFACE, _CHANNELS = range(4)
_SIDE = TILE + 1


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
        return ground_under(self, (anchor.x, anchor.y, anchor.z), Lanes(x), Lanes(y))

    # ---- For `ground_under` ----

    floor, select = staticmethod(floor), staticmethod(select)

    @property
    def origin(self) -> tuple[float, float]:
        return self.origin_x, self.origin_y

    def hold(self, metres: Lanes, axis: int) -> Lanes:
        return clamp_index(metres, 0.0, Lanes(self.tile_at.shape[axis]) * float(TILE) - 1)

    def tile(self, *square: Lanes) -> Lanes:
        return fetch_alike(lambda i, j: Lanes(self.tile_at[whole(i), whole(j)]), *square)

    def fine_cell(self, tile: Lanes, i: Lanes, j: Lanes) -> tuple[list[Lanes], list[Lanes], Lanes]:
        return fetch(self._fine_cell, maximum(tile, 0.0), i * _SIDE + j)

    def coarse_cell(self, *square: Lanes) -> list[Lanes]:
        return fetch_alike(
            lambda x, y: [Lanes(self.coarse[whole(x) + i, whole(y) + j]) for i, j in CORNERS], *square
        )

    def either(self, tile: Lanes, fine: Callable[[], tuple], coarse: Callable[[], tuple]) -> tuple:
        found = Variable[tuple]((tile,) * 4)
        with when(any_lane(tile >= 0)):
            found.value = fine()
        with when(any_lane(tile < 0)):
            found.value = select(tile < 0, coarse(), found.value)
        return found.value

    def _fine_cell(self, tile: Lanes, vertex: Lanes) -> tuple[list[Lanes], list[Lanes], Lanes]:
        """The heights and edge distances of a cell's corners, and its surface."""
        first = address((whole(tile) * _SIDE**2 + whole(vertex)) * _CHANNELS)
        heights, edges = (
            [Lanes(self.vertices[first + ((i * _SIDE + j) * _CHANNELS + channel)]) for i, j in CORNERS]
            for channel in (_HEIGHT, _EDGE)
        )
        return heights, edges, Lanes(self.vertices[first + _SURFACE])
