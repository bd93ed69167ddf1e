"""A simple surface just above the ground. A ray can meet the ground only where it passes under this."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from tsim.collision.ground_bounds import GroundBounds
from tsim.collision.rays.walk import Ray, Walk, slowness_of
from tsim.compute.lanes.arithmetic import Lanes, clamp, floor, maximum, minimum, select, whole
from tsim.compute.lanes.flow import Variable, any_lane, as_long_as, gather, when
from tsim.compute.lanes.picking import bits_of
from tsim.compute.lanes.tables import Record, Table
from tsim.compute.lanes.vectors import Vec3
from tsim.compute.runtime import memory
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import Bundle
from tsim.constants import TILE
from tsim.ground.query import Ground

_PANEL = 16  # Metres along a panel.
_ACROSS = TILE // _PANEL
_PANELS = _ACROSS**2
_SQUARE_BYTES = 100  # At the peak, with NumPy's temporaries.
_HEADROOM = 0.03  # Metres, for the relief between the terrain's vertices.


@dataclass(frozen=True)
class Bilinear:
    """Of u and v, which are metres from the first corner of a tile or a square of coarse land."""

    level: Lanes
    along_u: Lanes
    along_v: Lanes
    twist: Lanes

    def at(self, u: Lanes, v: Lanes) -> Lanes:
        return self.level + self.along_v * v + (self.along_u + self.twist * v) * u


class Panel(Record):
    block = 1
    height: Bilinear


@dataclass
class Canopy(Bundle):
    """A tile has several panels, and a square of coarse land has one. All leave out the ground's `slope`."""

    squares: Buffer
    """The terrain's, and a ring for all beyond. Each is its first panel × _PANELS + how many more it has."""
    panels: Table[Panel]
    summit: float

    @classmethod
    def of(cls, ground: Ground, bounds: GroundBounds) -> "Canopy":
        tile_at = np.pad(ground.tile_at.read(), 1, constant_values=-1)
        memory.require(tile_at.size * _SQUARE_BYTES, "rays over this much land")
        land = np.pad(ground.coarse.read(), 1, "edge")
        near, right, far, across = land[:-1, :-1], land[1:, :-1], land[:-1, 1:], land[1:, 1:]
        slopes = (right - near) / TILE, (far - near) / TILE, ((across - right) - (far - near)) / TILE**2
        panels = np.stack([near + np.float32(ground.highest_relief), *slopes], axis=-1).reshape(-1, 4)
        summit = float(land.max()) + ground.highest_relief
        squares = np.arange(tile_at.size, dtype=np.int32).reshape(tile_at.shape) * _PANELS
        if (tiled := tile_at >= 0).any():
            x = ground.origin_x + (np.nonzero(tiled)[0][:, None] - 1) * TILE + np.arange(TILE + 1)
            heights = bounds.vertex_heights()[tile_at[tiled]] - np.float32(ground.slope * x[..., None])
            squares[tiled] = (len(panels) + np.arange(len(heights)) * _PANELS) * _PANELS + _PANELS - 1
            panels, summit = np.vstack([panels, _panels_over(heights)]), max(summit, heights.max())
        panels[:, 0] += _HEADROOM
        return cls(Buffer.of(squares, constant=True), Table.of_rows(Panel, panels), float(summit + _HEADROOM))

    def stretches_under(
        self, ground: Ground, ray: Ray, reach: Variable[Lanes]
    ) -> Iterator[tuple[Lanes, Lanes, Lanes]]:
        """A loop at run time along a lane group of rays, whose `reach` may be cut as it goes.

        Each turn says which pass under their present panel, and the distances between which they do.
        """
        start, direction = ray.anchor - Vec3(*ground.origin, 0.0) + ray.offset, ray.direction
        height = start.z - (start.x + ground.origin_x) * ground.slope
        climb = direction.z - direction.x * ground.slope
        summit, falling = (self.summit - height) * (slowness := slowness_of(climb)), slowness < 0
        walk = Walk(start, direction, select(falling, clamp(summit, 0.0, reach.value), 0.0), _PANEL)
        for _ in as_long_as(
            lambda: any_lane(walk.along < select(falling, reach.value, minimum(summit, reach.value)))
        ):
            place, enter, leave = walk.step()
            live, leave = enter < reach.value, minimum(leave, reach.value)
            square = [floor(at * (1 / _ACROSS)) for at in place]
            held = [clamp(square[axis] + 1, 0.0, Lanes(self.squares.shape[axis]) - 1.0) for axis in (0, 1)]
            within = (place[0] - square[0] * _ACROSS) * _ACROSS + (place[1] - square[1] * _ACROSS)
            panel = gather(self._panel, *held, within, lanes=bits_of(live))
            u, v = start.x - square[0] * TILE, start.y - square[1] * TILE
            across = leave - enter
            sag = maximum(-panel.twist * (direction.x * direction.y), 0.0) * across * across * 0.25
            first, last = (
                height + climb * along - sag - panel.at(u + direction.x * along, v + direction.y * along)
                for along in (enter, leave)
            )
            with when(any_lane(under := live & (minimum(first, last) < 0))):
                crossing = enter + across * first / select(first == last, 1.0, first - last)
                yield under, select(first < 0, enter, crossing), select(last < 0, leave, crossing)

    def _panel(self, i: Lanes, j: Lanes, within: Lanes) -> Bilinear:
        square = Lanes(self.squares[whole(i), whole(j)])
        return self.panels.item((square >> (_PANELS.bit_length() - 1)) + (square & whole(within))).height


def _panels_over(heights: NDArray) -> NDArray:
    """For tiles' vertices: each panel's best fit, raised until none is above it."""
    windows = sliding_window_view(heights, (_PANEL + 1,) * 2, (1, 2))[:, ::_PANEL, ::_PANEL]
    panels = np.empty((len(heights), _ACROSS, _ACROSS, 4), np.float32)
    for i, j in np.ndindex(_ACROSS, _ACROSS):
        u, v = np.indices((_PANEL + 1,) * 2).reshape(2, -1) + _PANEL * np.array([[i], [j]])
        terms, vertices = np.stack([u**0, u, v, u * v]), windows[:, i, j].reshape(len(heights), -1)
        panels[:, i, j] = vertices @ np.linalg.pinv(terms)
        panels[:, i, j, 0] += (vertices - panels[:, i, j] @ terms).max(axis=1)
    return panels.reshape(-1, 4)
