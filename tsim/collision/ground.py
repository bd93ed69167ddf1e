"""Contacts with the plane and the terrain.

The gap between a convex shape and the terrain is least at one of the shape's corners, where one of its edges
crosses a line of the terrain's grid, or over a vertex of that grid. Each of those is probed.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from tsim.collision.colliders import Manifold
from tsim.collision.manifolds import add_backstop, offer
from tsim.collision.rays import pierce
from tsim.collision.solids import Proxy, Solid, Sweep
from tsim.collision.space import (
    FAR,
    Frame,
    Scalar,
    Vector,
    cross,
    dot,
    length,
    native,
    parts,
    square,
    traced,
    unit,
    vector,
)
from tsim.compute import vectors
from tsim.compute.buffers import Buffer
from tsim.compute.flow import Variable, gather, loop, parallel, when, widen
from tsim.compute.kernels import Bundle, func, kernel
from tsim.compute.lanes import Lanes, below, floor, map_leaves, maximum, minimum, sqrt, whole
from tsim.compute.taichi import ti
from tsim.compute.vectors import Vec3
from tsim.constants import COVER_REACH, CREST_TOLERANCE, MARGIN, SLOP, TILE
from tsim.ground.query import Ground
from tsim.ground.terrain import bilinear

_PATCH = 2  # Metres along a patch of the cover.
_PATCHES = TILE // _PATCH
_WINDOW = _PATCH + 2 * COVER_REACH
_NUDGE = 2e-4  # Metres to either side of a grid line, at which the slopes of its two cells are read.
_MOST_PROBES = 256  # Along one line. Larger shapes skip some of the grid.
_BEND = 0.3  # The change of slope at a kink that is foreseen. A sharper one is met a frame late.
_CORNER, _CROSSING, _PEAK = range(3)


class Relief(IntEnum):
    NONE = 0
    PLANE = 1
    TERRAIN = 2


@dataclass
class Cover(Bundle):
    """For each patch of the fine terrain, a plane that all the ground within COVER_REACH of it lies under."""

    relief: int
    tile_at: Buffer
    coarse: Buffer
    planes: Buffer
    """(tiles, patches, patches, 3): the height at the patch's middle, and the slopes along x and y."""
    origin_x: float = 0.0
    origin_y: float = 0.0
    level: float = 0.0
    """This and `slope` are the endless plane's."""
    slope: float = 0.0
    summit: float = FAR
    """No ground is higher."""

    @classmethod
    def of(cls, ground: Ground | None) -> "Cover":
        planes = Buffer((1, 1, 1, 3))
        if ground is None:
            return cls(int(Relief.NONE), Buffer((1, 1), np.int32), Buffer((1, 1)), planes)
        tile_at, coarse = ground.tile_at.read(), ground.coarse.read()
        squares = np.argwhere(tile_at >= 0)
        summit = float(coarse.max())
        if len(squares):
            corners = np.zeros((tile_at.max() + 1, 2))
            corners[tile_at[tile_at >= 0]] = squares * TILE + (ground.origin_x, ground.origin_y)
            side = TILE + 2 * COVER_REACH + 1
            planes = Buffer((len(corners), _PATCHES, _PATCHES, 3))
            heights = Buffer((len(corners), side, side))
            _survey(ground, Buffer.of(corners), heights, planes)
            summit = max(summit, float(heights.read().max()))
        relief = Relief.TERRAIN if len(squares) or np.ptp(coarse) else Relief.PLANE
        plane = ground.origin_x, ground.origin_y, float(coarse[0, 0]), ground.slope
        return cls(
            int(relief), ground.tile_at, ground.coarse, planes, *plane, FAR if ground.slope else summit
        )

    def may_touch(self, sweep: Sweep) -> Lanes:
        """In a lane kernel: false where the collider surely stays clear of the ground through this frame."""
        box = sweep.box()
        height, along_x, along_y = gather(
            self._plane_over, sweep.anchor, (box.low + box.high) * 0.5, box.high - box.low
        )
        up = Vec3(0.0 - along_x, 0.0 - along_y, 1.0)
        own = sweep.axes.to_local(up)
        lowest = vectors.dot(own, sweep.middle) - vectors.dot(map_leaves(abs, own), sweep.half)
        gap = _lowest_gap(up, sweep.offset, sweep.travel, sweep.turn, sweep.reach) + lowest - height
        near = gap < (sweep.radius + MARGIN) * sqrt(vectors.dot(up, up))
        return near & (widen(self.relief) != int(Relief.NONE))

    def _plane_over(self, anchor: Vec3, middle: Vec3, size: Vec3) -> tuple[Lanes, Lanes, Lanes]:
        """One that the ground under a box is below: its height at the anchor, over it, and its slopes."""
        plane = Variable[Any]((FAR, 0.0, 0.0))  # It hides all.
        with when(Lanes(self.relief) == int(Relief.PLANE)):
            plane.value = (anchor.x * self.slope - anchor.z + self.level, self.slope, 0.0)
        corner = anchor.x - self.origin_x, anchor.y - self.origin_y
        x, y = (
            floor((start + at) * (1 / _PATCH)) for start, at in zip(corner, (middle.x, middle.y), strict=True)
        )
        columns, rows = (Lanes(count) * _PATCHES for count in self.tile_at.shape)
        inside = (
            (x >= 0) & (y >= 0) & (x < columns) & (y < rows) & (maximum(size.x, size.y) < 2 * COVER_REACH)
        )
        with when(inside & below(x + y, 1e9) & (Lanes(self.relief) == int(Relief.TERRAIN))):
            i, j, shift = whole(x), whole(y), _PATCHES.bit_length() - 1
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
def skim(
    cover: Cover, anchor: Vector, offset: Vector, direction: Vector, along: Scalar, reach: Scalar
) -> Scalar:
    """How far a ray surely stays above the fine terrain, from `along` on. It strides from plane to plane."""
    corner, half, stride = anchor - vector(cover.origin_x, cover.origin_y, 0), COVER_REACH - MARGIN, FAR
    while stride > half and along < reach:
        middle, stride = offset + direction * (along + half), 0.0
        i, j = (
            ti.floor((corner.x + middle.x) / _PATCH, ti.i32),
            ti.floor((corner.y + middle.y) / _PATCH, ti.i32),
        )
        if 0 <= i < cover.tile_at.shape[0] * _PATCHES and 0 <= j < cover.tile_at.shape[1] * _PATCHES:
            tile, u, v = cover.tile_at[i // _PATCHES, j // _PATCHES], i % _PATCHES, j % _PATCHES
            if tile >= 0:
                up = vector(-cover.planes[tile, u, v, 1], -cover.planes[tile, u, v, 2], 1)
                top = vector((i + 0.5) * _PATCH, (j + 0.5) * _PATCH, cover.planes[tile, u, v, 0])
                gap, fall = dot(up, corner - top + offset + direction * along) - MARGIN, -dot(up, direction)
                if gap > 0:
                    stride = gap / ti.max(fall, gap / (2 * half))
        along += stride
    return along


@kernel
def _survey(ground: Ground, corners: Buffer, heights: Buffer, planes: Buffer) -> None:
    """A bilinear cell lies under any plane that its four vertices lie under."""
    side, half = TILE + 2 * COVER_REACH + 1, _WINDOW // 2
    for tile in parallel(0, corners.shape[0], 8):
        corner = Vec3(Lanes(corners[tile, 0]), Lanes(corners[tile, 1]), 0.0)
        for i in loop(0, side):
            for j in loop(0, side):
                heights[tile, i, j] = ground.under(
                    corner, i - float(COVER_REACH), j - float(COVER_REACH)
                ).height
        for patch in loop(0, _PATCHES**2):
            u, v = patch // _PATCHES, patch % _PATCHES

            def height(i: Any, j: Any) -> Lanes:
                return Lanes(heights[tile, u * _PATCH + half + i, v * _PATCH + half + j])  # noqa: B023

            along_x, along_y = (height(2, 0) - height(-2, 0)) / 4, (height(0, 2) - height(0, -2)) / 4
            top = Variable[Any](-FAR)
            for i in loop(-half, half + 1):
                for j in loop(-half, half + 1):
                    top.value = maximum(top.value, height(i, j) - along_x * i - along_y * j)
            for k, value in enumerate((top.value, along_x, along_y)):
                planes[tile, u, v, k] = value


def probe(ground: Ground, anchor: Vector, point: Vector) -> Vector:
    """The ground's slopes along x and y under a point, given from an anchor, and its height over that."""
    x, y, z = parts(point)
    under = ground.under(Vec3(*parts(anchor)), x, y)
    return vector(under.slope_x, under.slope_y, z - under.height)


def upward(probed: Vector) -> Vector:
    """The ground's normal at a probe."""
    along_x, along_y, _ = parts(probed)
    return unit(vector(-along_x, -along_y, 1))


def _lowest_gap(up: Vec3, point: Vec3, travel: Vec3, turn: Vec3, reach: Lanes) -> Lanes:
    """How low along `up` a point may get in this frame, if it turns about a centre within `reach`.

    A turn about `up` itself, such as a car's yaw, brings nothing nearer.
    """
    tilt = minimum(vectors.length(vectors.cross(turn, up)), 2 * vectors.length(up)) * reach
    return vectors.dot(up, point) + minimum(vectors.dot(up, travel), 0.0) - tilt


@func
def _ceiling(ground: Ground, body: Proxy, frame: Frame, middle: Vector, extent: Vector) -> tuple:
    """A plane along a small body's base, as its normal and its height over the body's centre. What is above
    it stays clear of all the grid's vertices around the body's course.

    It follows the body's own tilt, and so clears most of the cars in a dip or a bend that `Cover` cannot.
    """
    up = vector(0, 0, 0)
    for axis in ti.static((frame.x, frame.y, frame.z)):
        if ti.abs(axis.z) > up.z:
            up = axis * ti.select(axis.z < 0, -1.0, 1.0)
    around = extent + MARGIN + length(body.turn) * body.reach
    low = ti.floor(middle - around + ti.min(body.travel, 0.0))
    count = ti.cast(ti.ceil(middle + around + ti.max(body.travel, 0.0)) - low, ti.i32) + 1
    top = ti.select(ti.max(count.x, count.y) <= 3 * COVER_REACH, -FAR, FAR)
    for i in range(ti.select(top < 0, count.x, 0)):
        for j in range(count.y):
            place = vector(low.x + i, low.y + j, 0)
            top = ti.max(top, dot(up, place) - up.z * probe(ground, body.anchor, place).z)
    centre = _lowest_gap(
        traced(up), traced(body.offset), traced(body.travel), traced(body.turn), Lanes(body.reach)
    )
    return up, top - centre + body.radius + MARGIN


@func
def touch_ground(ground: Ground, rough: Scalar, solid: Solid, body: Proxy, points: Manifold) -> Vector:
    """Offer the points at which a body may touch the ground, if any, and give their normal."""
    frame, anchor, offset = Frame(body.orientation), body.anchor, body.offset
    corners, edges, radius = solid.outline.points, solid.outline.edges, solid.radius
    extent = (
        ti.abs(frame.x) * body.half.x + ti.abs(frame.y) * body.half.y + ti.abs(frame.z) * body.half.z + radius
    )
    middle = offset + frame.outward(native(solid.middle()))
    stride = ti.ceil(ti.max(extent.x, extent.y) * (2 / _MOST_PROBES))
    first_peak = ti.ceil(middle - extent)
    peaks = ti.cast(ti.floor((middle + extent - first_peak) / stride), ti.i32) + 1

    leeway = _BEND * length(body.travel) + 2 * length(body.turn) * body.reach
    normals = vector(0, 0, 0)
    runs, up, ceiling = corners, vector(0, 0, 1), FAR
    if rough:
        up, ceiling = _ceiling(ground, body, frame, middle, extent)
        base = dot(up, middle - offset) - dot(ti.abs(frame.inward(up)), body.half)
        runs = ti.select(base > ceiling, 0, corners + 2 * edges + peaks.x)
    # A run is a row of evenly spaced probes.
    for run in range(runs):
        kind, count, start, step = _CORNER, 1, vector(0, 0, 0), vector(0, 0, 0)
        if run < corners:
            start = frame.outward(native(solid.point(run)))
            count = ti.select(rough and radius > 0, 4, 1)  # In a hollow, a ball touches several cells.
        elif run < corners + 2 * edges:
            kind = _CROSSING
            start, step, count = _crossings(solid, frame, offset, run - corners, stride)
        else:
            kind, count, step = _PEAK, peaks.y, vector(0, stride, 0)
            start = (
                vector(first_peak.x + (run - corners - 2 * edges) * stride, first_peak.y, middle.z) - offset
            )
            start.z -= extent.z + 1
        if kind != _PEAK and dot(up, start) + ti.min(dot(up, step) * (count - 1), 0.0) > ceiling:
            count = 0
        nudge = ti.select(kind == _PEAK, vector(_NUDGE, _NUDGE, 0), step * (_NUDGE / stride))
        for k in range(count):
            point, normal, before, valid = start + step * k, vector(0, 0, 1), vector(0, 0, 0), True
            if kind != _CORNER or radius > 0:
                aside = vector((k & 1) - 0.5, (k >> 1) - 0.5, 0) * ti.select(kind == _CORNER, radius, 0.0)
                before = probe(ground, anchor, offset + point - nudge + aside)
                # Most probes end here, being clear by more than this frame's motion could close.
                rise = ti.abs(before.x * body.travel.x + before.y * body.travel.y - body.travel.z)
                clear = (MARGIN + radius) * (1 + ti.abs(before.x) + ti.abs(before.y)) + 2 * rise + leeway
                if kind == _CORNER:
                    normal = upward(before)
                    point -= normal * radius
                elif kind == _CROSSING:
                    valid = before.z < clear
                else:
                    peak = frame.inward(point - normal * before.z) - native(solid.middle())
                    valid = (ti.abs(peak) - body.half).max() < clear
                    if valid or before.z < -1 - extent.z:
                        face, distance = pierce(solid, frame.inward(point), frame.inward(normal), FAR)
                        point.z += distance
                        normal, valid = -frame.outward(face), distance < FAR
            if valid:
                after = probe(ground, anchor, offset + point + nudge)
                if kind != _CORNER:
                    normal, valid = _on_crest(kind, before, after, unit(step), normal)
                elif radius == 0:
                    normal = upward(after)
                separation = after.z * normal.z
                if valid and kind == _CROSSING and radius > 0:
                    # A capsule touches the crest to one side of its core, where that may have fallen away.
                    sideways = ti.select((run - corners) & 1, normal.y, normal.x) / stride
                    foot = point - (normal - step * sideways) * separation
                    point += step * (sideways * separation) - normal * radius
                    separation += ti.max(probe(ground, anchor, offset + foot).z, 0.0) * normal.z - radius

                travel = body.travel + cross(body.turn, point + normal * radius)
                if rough and kind == _CORNER and separation > MARGIN and square(travel) > MARGIN**2:
                    # What matters is the ground where it is going, which may have fallen away or risen.
                    ahead = probe(ground, anchor, offset + point + travel)
                    point += (normal - upward(ahead)) * radius
                    normal = upward(ahead)
                    separation = ti.max(ahead.z * normal.z - dot(normal, travel), MARGIN)
                    valid = ahead.z * normal.z + ti.min(dot(normal, travel), 0.0) < MARGIN
                # Twice the travel, since a blow at one end speeds up the other.
                if valid and separation + 2 * ti.min(dot(normal, travel), 0.0) < MARGIN:
                    normals += normal * (
                        (SLOP - ti.min(separation, 0.0)) / (SLOP + ti.max(separation, 0.0)) ** 2
                    )
                    offer(points, traced(point), separation, run * _MOST_PROBES + k)
    down = -unit(normals)
    if body.reach > 0 and dot(down, body.travel) > body.inner / 2:
        clearance = probe(ground, anchor, offset + body.travel).z * -down.z + dot(down, body.travel)
        add_backstop(points, traced(down * body.inner), ti.max(clearance - body.inner, 0.0))
    return down


@func
def _crossings(solid: Solid, frame: Frame, offset: Vector, run: Scalar, stride: Scalar) -> tuple:
    """A lower edge's first crossing of a grid line of x (even runs) or y, the step to the next, how many."""
    edge, up = solid.edge(run >> 1), vector(frame.x.z, frame.y.z, frame.z.z) * native(solid.shrink)
    start, along = (
        frame.outward(native(edge.start) * native(solid.scale)),
        frame.outward(native(edge.along) * native(solid.scale)),
    )
    axis = vector(1 - (run & 1), run & 1, 0)
    begin, span = dot(axis, offset + start), dot(axis, along)
    first, count = ti.ceil(ti.min(begin, begin + span)), 0
    if ti.abs(span) > SLOP and ti.min(dot(native(edge.left), up), dot(native(edge.right), up)) <= 0:
        count = ti.cast(ti.floor((ti.max(begin, begin + span) - first) / stride), ti.i32) + 1
        start, along = start + along * ((first - begin) / span), along * (stride / span)
    return start, along, count


@func
def _on_crest(kind: Scalar, before: Vector, after: Vector, along: Vector, normal: Vector) -> tuple:
    """The normal where an edge or a face lies over a kink, and whether the gap is least there."""
    least = False
    if kind == _CROSSING:
        near, far = upward(before), upward(after)
        falling, rising = -dot(along, near), dot(along, far)
        least = ti.min(falling, rising) > -CREST_TOLERANCE and falling + rising > CREST_TOLERANCE / 20
        normal = unit(near * ti.max(rising, 0.0) + far * ti.max(falling, 0.0))
    else:
        up, down = before * normal.z + normal, after * normal.z + normal
        least = ti.min(up.x, up.y, -down.x, -down.y) > -CREST_TOLERANCE * normal.z
        least = least and up.x + up.y - down.x - down.y > CREST_TOLERANCE / 20
    return normal, least
