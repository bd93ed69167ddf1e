"""Planes that the ground lies under, by which most bodies are known to be clear of it."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsim.collision.geometry import FAR, Vector
from tsim.collision.solids import Sweep
from tsim.compute.lanes import vectors
from tsim.compute.lanes.arithmetic import Lanes, below, floor, map_leaves, maximum, minimum, sqrt, whole
from tsim.compute.lanes.flow import Variable, gather, loop, parallel, when, widen
from tsim.compute.lanes.vectors import Vec3
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import Bundle, func, kernel
from tsim.constants import BOUNDS_REACH, MARGIN, TILE
from tsim.ground.query import Ground
from tsim.ground.terrain import bilinear

_PATCH = 2  # Metres along a patch.
_PATCHES = TILE // _PATCH
_WINDOW = _PATCH + 2 * BOUNDS_REACH
_TILE_SHIFT = TILE.bit_length() - 1
_PATCH_SHIFT = _PATCHES.bit_length() - 1
_BORDER = 2 * BOUNDS_REACH
_SIDE = TILE + 2 * _BORDER + 1


class GroundKind(IntEnum):
    NONE = 0
    PLANE = 1
    TERRAIN = 2


@dataclass
class GroundBounds(Bundle):
    """For each patch of the fine terrain, a plane that the ground within BOUNDS_REACH of it lies under."""

    kind: int
    tile_at: Buffer
    coarse: Buffer
    planes: Buffer
    """(tiles, patches, patches, 3): the height at the patch's middle, and the slopes along x and y."""
    heights: Buffer
    """(tiles, _SIDE, _SIDE): those of the vertices, with relief, in each tile and for _BORDER round it."""
    origin_x: float = 0.0
    origin_y: float = 0.0
    level: float = 0.0
    """This and `slope` give a plane that the endless ground lies under."""
    slope: float = 0.0

    @classmethod
    def of(cls, ground: Ground | None) -> "GroundBounds":
        planes, heights = Buffer((1, 1, 1, 3)), Buffer((1, 1, 1))
        if ground is None:
            return cls(int(GroundKind.NONE), Buffer((1, 1), np.int32), Buffer((1, 1)), planes, heights)
        tile_at, coarse = ground.tile_at.read(), ground.coarse.read()
        squares = np.argwhere(tile_at >= 0)
        if len(squares):
            corners = np.zeros((tile_at.max() + 1, 2))
            corners[tile_at[tile_at >= 0]] = squares * TILE + (ground.origin_x, ground.origin_y)
            planes = Buffer((len(corners), _PATCHES, _PATCHES, 3))
            heights = Buffer((len(corners), _SIDE, _SIDE))
            _survey(ground, Buffer.of(corners), heights, planes)
            planes.constant = heights.constant = True
        kind = GroundKind.TERRAIN if len(squares) or np.ptp(coarse) else GroundKind.PLANE
        plane = ground.origin_x, ground.origin_y, float(coarse[0, 0]) + ground.highest_relief, ground.slope
        return cls(int(kind), ground.tile_at, ground.coarse, planes, heights, *plane)

    def vertex_heights(self) -> NDArray:
        """(tiles, TILE + 1, TILE + 1), with relief."""
        return self.heights.read()[:, _BORDER:-_BORDER, _BORDER:-_BORDER]

    def may_touch(self, sweep: Sweep) -> Lanes:
        """In a lane kernel: false where the collider surely stays clear of the ground through this frame."""
        box = sweep.box()
        height, along_x, along_y = gather(
            self._plane_over, sweep.anchor, (box.low + box.high) * 0.5, box.high - box.low
        )
        up = Vec3(0.0 - along_x, 0.0 - along_y, 1.0)
        own = sweep.axes.to_local(up)
        lowest = vectors.dot(own, sweep.middle) - vectors.dot(map_leaves(abs, own), sweep.half)
        gap = lowest_gap(up, sweep.offset, sweep.travel, sweep.turn, sweep.reach) + lowest - height
        near = gap < (sweep.radius + MARGIN) * sqrt(vectors.dot(up, up))
        return near & (widen(self.kind) != int(GroundKind.NONE))

    def _plane_over(self, anchor: Vec3, middle: Vec3, size: Vec3) -> tuple[Lanes, Lanes, Lanes]:
        """One that the ground under a box is below: its height at the anchor, over it, and its slopes."""
        plane = Variable[Any]((FAR, 0.0, 0.0))  # It hides all.
        with when(Lanes(self.kind) == int(GroundKind.PLANE)):
            plane.value = (anchor.x * self.slope - anchor.z + self.level, self.slope, 0.0)
        corner = anchor.x - self.origin_x, anchor.y - self.origin_y
        x, y = (
            floor((start + at) * (1 / _PATCH)) for start, at in zip(corner, (middle.x, middle.y), strict=True)
        )
        columns, rows = (Lanes(count) * _PATCHES for count in self.tile_at.shape)
        inside = (
            (x >= 0) & (y >= 0) & (x < columns) & (y < rows) & (maximum(size.x, size.y) < 2 * BOUNDS_REACH)
        )
        with when(inside & below(x + y, 1e9) & (Lanes(self.kind) == int(GroundKind.TERRAIN))):
            i, j, shift = whole(x), whole(y), _PATCH_SHIFT
            tile = Lanes(self.tile_at[i >> shift, j >> shift])
            with when(tile >= 0):
                patch = tile, i & (_PATCHES - 1), j & (_PATCHES - 1)
                height, along_x, along_y = (Lanes(self.planes[(*patch, k)]) for k in range(3))
                rise = along_x * (corner[0] - (x + 0.5) * _PATCH) + along_y * (corner[1] - (y + 0.5) * _PATCH)
                plane.value = (height - anchor.z + rise, along_x, along_y)
            with when(tile < 0):
                square = i >> shift, j >> shift
                u, v = (corner[k] - square[k] * TILE + at for k, at in enumerate((middle.x, middle.y)))
                # Within one square of coarse land, only its twist lifts the ground over a tangent plane.
                with when((minimum(u, TILE - u) > size.x / 2) & (minimum(v, TILE - v) > size.y / 2)):
                    heights = [
                        Lanes(self.coarse[square[0] + di, square[1] + dj]) - anchor.z
                        for dj in (0, 1)
                        for di in (0, 1)
                    ]
                    height, along_x, along_y = bilinear(heights, u / TILE, v / TILE)
                    twist = (
                        abs(heights[0] - heights[1] - heights[2] + heights[3])
                        * size.x
                        * size.y
                        / (2 * TILE) ** 2
                    )
                    along_x, along_y = along_x / TILE, along_y / TILE
                    height += twist - along_x * middle.x - along_y * middle.y + anchor.x * self.slope
                    plane.value = (height, along_x + self.slope, along_y)
        return plane.value


@func
def vertex_of(ground_bounds: GroundBounds, place: Vector) -> Any:
    """Where in `heights` a point of whole metres lies, which has _BORDER vertices on each side. The tile is
    -1 if there is none."""
    i, j, tile = int(place.x - ground_bounds.origin_x), int(place.y - ground_bounds.origin_y), -1
    if 0 <= i < ground_bounds.tile_at.shape[0] * TILE and 0 <= j < ground_bounds.tile_at.shape[1] * TILE:
        tile = ground_bounds.tile_at[i >> _TILE_SHIFT, j >> _TILE_SHIFT]
    return tile, (i & (TILE - 1)) + _BORDER, (j & (TILE - 1)) + _BORDER


@kernel
def _survey(ground: Ground, corners: Buffer, heights: Buffer, planes: Buffer) -> None:
    """A cell lies under any plane that its four vertices lie under, but for relief of less than MARGIN."""
    half, middle = _WINDOW // 2, _BORDER + _PATCH // 2
    for tile in parallel(0, corners.shape[0], 8):
        corner = Vec3(Lanes(corners[tile, 0]), Lanes(corners[tile, 1]), 0.0)
        for i in loop(0, _SIDE):
            for j in loop(0, _SIDE):
                heights[tile, i, j] = ground.under(corner, i - float(_BORDER), j - float(_BORDER)).height
        for patch in loop(0, _PATCHES**2):
            u, v = patch // _PATCHES, patch % _PATCHES

            def height(i: Any, j: Any) -> Lanes:
                return Lanes(heights[tile, u * _PATCH + middle + i, v * _PATCH + middle + j])  # noqa: B023

            along_x, along_y = (height(2, 0) - height(-2, 0)) / 4, (height(0, 2) - height(0, -2)) / 4
            top = Variable[Any](-FAR)
            for i in loop(-half, half + 1):
                for j in loop(-half, half + 1):
                    top.value = maximum(top.value, height(i, j) - along_x * i - along_y * j)
            for k, value in enumerate((top.value, along_x, along_y)):
                planes[tile, u, v, k] = value


def lowest_gap(up: Vec3, point: Vec3, travel: Vec3, turn: Vec3, reach: Lanes) -> Lanes:
    """How low along `up` a point may get in this frame, if it turns about a centre within `reach`.

    A turn about `up` itself, such as a car's yaw, brings nothing nearer.
    """
    tilt = minimum(vectors.length(vectors.cross(turn, up)), 2 * vectors.length(up)) * reach
    return vectors.dot(up, point) + minimum(vectors.dot(up, travel), 0.0) - tilt
