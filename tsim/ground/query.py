"""The terrain as kernels see it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tsim.compute.lanes.arithmetic import Lanes, clamp_index, floor, maximum, select, whole
from tsim.compute.lanes.flow import Variable, any_lane, as_long_as, fetch, fetch_alike, loop, when
from tsim.compute.lanes.picking import lanes_where
from tsim.compute.lanes.tables import address
from tsim.compute.lanes.vectors import Vec3
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import Bundle
from tsim.constants import TILE
from tsim.ground import relief
from tsim.ground.relief import PATCH_NUMBERS, VARIANTS, WAVE_SAMPLES, Patch, Rise, added
from tsim.ground.terrain import CORNERS, GroundPoint, Terrain, bilinear, ground_under

_HEIGHT, _EDGE, _ROUGHNESS, _SURFACE, _PATCH, _CHANNELS = range(6)
_SIDE = TILE + 1
Point = tuple[Lanes, Lanes]
"""Of a profile: x, and the height."""


@dataclass
class Ground(Bundle):
    coarse: Buffer
    tile_at: Buffer
    vertices: Buffer
    """(tiles, TILE + 1, TILE + 1, channels), flattened."""
    waves: Buffer
    """Flattened, as are the `patches`."""
    patches: Buffer
    profile: Buffer
    origin_x: float
    origin_y: float
    slope: float
    land_surface: Any
    land_roughness: Any
    highest_relief: float
    """Where there is no tile."""
    lanes: Any = None
    """Within a kernel: a bit for each lane whose answers matter, if not all do."""

    @classmethod
    def of(cls, terrain: Terrain) -> "Ground":
        channels = terrain.heights, terrain.edge, terrain.roughness, terrain.road_surface, terrain.patch
        vertices, fine = np.stack(channels, axis=-1, dtype=np.float32), terrain.relief
        arrays = terrain.coarse, terrain.tile_at, vertices.ravel(), relief.waves_of(fine.seed).ravel()
        buffers = [Buffer.of(array, constant=True) for array in (*arrays, fine.patches.ravel(), fine.profile)]
        numbers = *terrain.origin, terrain.slope, terrain.land_surface, fine.roughness, fine.highest
        return cls(*buffers, *map(float, numbers))  # type: ignore[arg-type]

    def smooth_under(self, anchor: Vec3, x: Lanes, y: Lanes) -> GroundPoint:
        """The ground without its relief, at an offset (x, y) from an anchor. For lanes or scalars."""
        return ground_under(self, (anchor.x, anchor.y, anchor.z), Lanes(x), Lanes(y))

    def roughened(self, ground: GroundPoint, anchor: Vec3, x: Lanes, y: Lanes, *variant: Lanes) -> Rise:
        """What `smooth_under` gave, with the waves and the patch. A `variant` picks other short waves."""
        rise, place = Variable(ground.rise), ((anchor.x, anchor.y), Lanes(x), Lanes(y))
        with when(any_lane(ground.roughness > 0)):
            rise.value = added(rise.value, relief.waves_at(self, *place, ground.roughness, *variant))
        for lane in lanes_where(ground.patch > 0):
            first = whole(lane.of(ground.patch)) * PATCH_NUMBERS
            patch = Patch(*(Lanes(self.patches[first + number]) for number in range(PATCH_NUMBERS)))
            lane.put(rise, added(lane.of(rise.value), relief.patch_at(self, patch, *lane.of(place))))
        return rise.value

    def under(self, anchor: Vec3, x: Lanes, y: Lanes) -> GroundPoint:
        """The ground with all its relief, for lanes or scalars. A `func` may call it too."""
        ground = self.smooth_under(anchor, x, y)
        rise = Variable(self.roughened(ground, anchor, x, y))
        with when(self.has_profile()):
            rise.value = added(rise.value, relief.profile_at(self, (anchor.x, anchor.y), Lanes(x), Lanes(y)))
        height, slope_x, slope_y = rise.value
        return replace(ground, height=height, slope_x=slope_x, slope_y=slope_y)

    def outside_road(self, anchor: Vec3, x: Lanes, y: Lanes) -> Lanes:
        """Metres outside the nearest edge of the road, for scalars. Without a tile it is far from any."""
        metres = [
            floor(at) + (start - origin)
            for at, start, origin in zip((x, y), (anchor.x, anchor.y), self.origin, strict=True)
        ]
        held = [self.hold(metres[axis], axis) for axis in (0, 1)]
        square = [floor(place * (1 / TILE)) for place in held]
        tile, found = self.tile(*square), Variable[Any](float(TILE))
        with when(tile >= 0):
            edges = self.fine_cell(tile, *(held[axis] - square[axis] * TILE for axis in (0, 1)))[1]
            found.value = bilinear(edges, x - floor(x), y - floor(y))[0]
        return found.value

    def has_profile(self) -> Lanes:
        return Lanes(self.profile.shape[0]) > 1

    def profile_segments(self, start: Lanes, end: Lanes, left: Lanes) -> Iterator[list[Point]]:
        """A loop at run time over those between two values of x."""
        for row in loop(self._profile_row(start), self._profile_row(end) + 1):
            yield self._segment(row, left)

    def _profile_row(self, x: Lanes) -> Lanes:
        bounds = Variable[Any]((0, Lanes(self.profile.shape[0]) - 1))
        for _ in as_long_as(lambda: bounds.value[1] - bounds.value[0] > 1):
            low, high = bounds.value
            middle = (low + high) >> 1
            bounds.value = select(Lanes(self.profile[middle, 0]) <= x, (middle, high), (low, middle))
        return bounds.value[0]

    def _segment(self, row: Lanes, left: Lanes) -> list[Point]:
        side = select(left, 1, 2)
        return [(Lanes(self.profile[at, 0]), Lanes(self.profile[at, side])) for at in (row, row + 1)]

    # ---- For `ground_under` and the relief ----

    floor, select = staticmethod(floor), staticmethod(select)

    @property
    def origin(self) -> tuple[float, float]:
        return self.origin_x, self.origin_y

    def hold(self, metres: Lanes, axis: int) -> Lanes:
        return clamp_index(metres, 0.0, Lanes(self.tile_at.shape[axis]) * float(TILE) - 1)

    def tile(self, *square: Lanes) -> Lanes:
        return fetch_alike(lambda i, j: Lanes(self.tile_at[whole(i), whole(j)]), *square, lanes=self.lanes)

    def fine_cell(self, tile: Lanes, i: Lanes, j: Lanes) -> tuple:
        return fetch(self._fine_cell, maximum(tile, 0.0), i * _SIDE + j, lanes=self.lanes)

    def coarse_cell(self, *square: Lanes) -> list[Lanes]:
        return fetch_alike(
            lambda x, y: [Lanes(self.coarse[whole(x) + i, whole(y) + j]) for i, j in CORNERS],
            *square,
            lanes=self.lanes,
        )

    def either(self, tile: Lanes, fine: Callable[[], tuple], coarse: Callable[[], tuple]) -> tuple:
        found = Variable[tuple]((tile,) * 6)
        with when(any_lane(tile >= 0)):
            found.value = fine()
        with when(any_lane(tile < 0)):
            found.value = select(tile < 0, coarse(), found.value)
        return found.value

    def wave_samples(self, samples: list[Lanes], variant: Lanes | None = None) -> list[list[Lanes]]:
        def read(*places: Lanes) -> list[list[Lanes]]:
            # The masks keep even a NaN within the table.
            train = 0 if variant is None else (whole(places[-1]) & (VARIANTS - 1)) * len(samples)
            firsts = (
                (whole(at) & (WAVE_SAMPLES - 1)) + (train + n) * (WAVE_SAMPLES + 1)
                for n, at in enumerate(places[: len(samples)])
            )
            return [[Lanes(self.waves[first]), Lanes(self.waves[first + 1])] for first in firsts]

        return fetch(read, *samples, *([] if variant is None else [variant]), lanes=self.lanes)

    def profile_segment(self, x: Lanes, left: Lanes) -> list[Point]:
        return fetch(
            lambda at, side: self._segment(self._profile_row(at), side > 0), x, select(left, 1.0, 0.0)
        )

    def _fine_cell(self, tile: Lanes, vertex: Lanes) -> tuple:
        """The heights, edge distances and roughness of a cell's corners, and its surface and patch."""
        first = address((whole(tile) * _SIDE**2 + whole(vertex)) * _CHANNELS)
        corners = (
            [Lanes(self.vertices[first + ((i * _SIDE + j) * _CHANNELS + channel)]) for i, j in CORNERS]
            for channel in (_HEIGHT, _EDGE, _ROUGHNESS)
        )
        return *corners, Lanes(self.vertices[first + _SURFACE]), Lanes(self.vertices[first + _PATCH])
