"""The triangle list, and the kernel code that fogs, clips and adds to it.

GGUI has one camera and no viewports, so each triangle is projected here into its own view's part of the
picture. A corner on its way there is a vector of x, y and depth in clip space, red, green, blue, opacity,
and one more number to clip by, which cuts the road out of the ground: what is kept has it from −2 to 0.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsim.compute.lanes.arithmetic import Lanes
from tsim.compute.lanes.tables import Record, address
from tsim.compute.lanes.vectors import Vec3
from tsim.compute.runtime import device
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import Bundle, Static, func
from tsim.compute.taichi import ti
from tsim.constants import NEAR_PLANE

VERTEX_FLOATS, VERTEX_COLOUR = 12, 8
"""A vertex as GGUI takes it: position, normal and texture coordinates (both unused), and colour."""
OPAQUE, TRANSLUCENT = 0, 1
_PLANES, _CORNER_FLOATS, _BATCH = 7, 8, 32
_POLYGON = (3 + _PLANES + 1) * _CORNER_FLOATS

vec2, vec3, vec4, mat3 = ti.math.vec2, ti.math.vec3, ti.math.vec4, ti.math.mat3
Corner = ti.types.vector(_CORNER_FLOATS, ti.f32)
Vector = Any
"""One of Taichi's own vectors."""


@dataclass(frozen=True, slots=True)
class Vec4:
    x: Any
    y: Any
    z: Any
    w: Any


class Lens(Record):
    """One view, as the kernel reads it."""

    block = 1
    eye: Vec3
    right: Vec3
    """Scaled so that the view's edges are where x equals the depth; and `up` likewise."""
    up: Vec3
    forward: Vec3
    subject: Vec3
    """From the eye to what fixed objects must not hide, or zero."""
    frame: Vec4
    """The view's centre and half size, in a picture that spans −1 to 1."""
    reach: Lanes
    """m. Where the fog is whole."""
    road_reach: Lanes
    """m. That of the last level of ground that can show a road. Each further one reaches twice as far."""
    shadow_reach: Lanes
    altitude: Lanes
    """m above the ground."""
    detail: Lanes
    """A factor on the distances at which things become plainer."""
    haze: Vec3
    sun: Vec3
    sunlight: Vec3
    skylight: Vec3


Pen = ti.types.struct(
    eye=vec3, subject=vec3, to_clip=mat3, slant=vec2, frame=vec4, reach=float, road_reach=float,
    shadow_reach=float, altitude=float, detail=float, thickness=float,
    haze=vec3, sun=vec3, sunlight=vec3, skylight=vec3,
    view=int, task=int, slot=int, last_slot=int, back_slot=int, room=int,
)  # fmt: skip
"""What one task draws with: its view's lens, and the slots of the list that it has taken but not filled."""


@dataclass
class Canvas(Bundle):
    """On a CPU, tasks take slots of the list in batches as they need them, so one drawing is enough.

    A GPU draws twice, first only to count. That needs no atomics, which some drivers get wrong inside loops.
    """

    vertices: Buffer
    """(capacity × 3 × VERTEX_FLOATS,). Opaque triangles fill it from the start, the rest from the end."""
    cursors: Buffer
    """The next opaque and translucent slot, maybe past the end: one pair in all, or one for each task."""
    polygons: Buffer
    """For each task, two polygons to clip back and forth between."""
    room: Buffer
    """(1,): the triangles that the kernel may write: the capacity, or none while it only counts."""
    batched: bool

    @property
    def capacity(self) -> int:
        return self.vertices.shape[0] // (3 * VERTEX_FLOATS)

    @staticmethod
    def empty(tasks: int) -> "Canvas":
        batched = device.current().is_cpu
        cursors = Buffer((1 if batched else tasks, 2), np.int32)
        return Canvas(
            Buffer(3 * VERTEX_FLOATS), cursors, Buffer(tasks * 2 * _POLYGON), Buffer(1, np.int32), batched
        )

    def fill(self, draw: Callable[[], None]) -> NDArray[np.float32]:
        """The vertices that `draw` adds, (n, VERTEX_FLOATS): the opaque, then the rest from the back."""
        self.cursors.edit()[:] = 0
        self.room.edit()[0] = room = self.capacity * self.batched
        draw()
        counts = self.cursors.read()
        opaque, translucent = counts.sum(axis=0).tolist()
        if opaque + translucent > room:
            if opaque + translucent > self.capacity:
                self.vertices.allocate((opaque + translucent) * 3 // 2 * 3 * VERTEX_FLOATS)
            self.room.edit()[0], self.cursors.edit()[:] = self.capacity, counts.cumsum(axis=0) - counts
            draw()
            opaque, translucent = self.cursors.read().max(axis=0).tolist()
        triangles = self.vertices.read().reshape(-1, 3, VERTEX_FLOATS)
        last = triangles[len(triangles) - translucent :]
        order = np.argsort(-(last[:, 0, 2] + last[:, 1, 2] + last[:, 2, 2]))
        triangles[opaque : opaque + translucent] = last.take(order, axis=0)
        return triangles[: opaque + translucent].reshape(-1, VERTEX_FLOATS)


@func
def take_pen(canvas: Static, lenses: Static, view: int, task: int) -> Any:
    lens = lenses[view]
    pen = Pen(eye=lens.eye, frame=lens.frame, reach=lens.reach, altitude=lens.altitude, view=view, task=task)
    pen.subject, pen.road_reach, pen.detail = lens.subject, lens.road_reach, lens.detail
    pen.thickness, pen.shadow_reach, pen.room = 1 / pen.reach**2, lens.shadow_reach, canvas.room[0]
    pen.to_clip = ti.Matrix.rows([vec3(lens.right), vec3(lens.up), vec3(lens.forward)])
    pen.slant = ti.sqrt(1 + vec2(vec3(lens.right).norm_sqr(), vec3(lens.up).norm_sqr()))
    pen.haze, pen.sun, pen.sunlight, pen.skylight = lens.haze, lens.sun, lens.sunlight, lens.skylight
    if ti.static(not canvas.batched):
        pen.slot, pen.back_slot = canvas.cursors[task, OPAQUE], canvas.cursors[task, TRANSLUCENT]
    return pen


@func
def put_pen_down(canvas: Static, pen: Static) -> None:
    """Tell how far the task got, or fill what is left of its batch with triangles of no size."""
    if ti.static(not canvas.batched):
        canvas.cursors[pen.task, OPAQUE], canvas.cursors[pen.task, TRANSLUCENT] = pen.slot, pen.back_slot
    for vertex in range(3 * pen.slot, 3 * ti.min(pen.last_slot, pen.room)):
        for axis in ti.static(range(3)):
            canvas.vertices[vertex * VERTEX_FLOATS + axis] = 0.0


@func
def in_sight(pen: Static, centre: Vector, radius: float) -> bool:
    """Whether some of a sphere, given from the eye, may be in the view."""
    clip = pen.to_clip @ centre
    return (ti.abs(clip.xy) - clip.z < radius * pen.slant).all()


@func
def daylight(pen: Static, normal: Vector, sunshine: float) -> Vector:
    """The light on a face, of which the share `sunshine` is out of the shadow."""
    return pen.skylight * (0.94 + 0.06 * normal.z) + pen.sunlight * sunshine * ti.max(normal.dot(pen.sun), 0)


@func
def fog_at(pen: Static, offset: Vector) -> float:
    """From 0 at the eye to 1 at its reach."""
    share = ti.min(offset.norm_sqr() * pen.thickness, 1)
    return share * (2 - share)


@func
def _inside(corner: Vector) -> Vector:
    """How far a corner is on the kept side of each plane: the near one, the four sides, and its own two."""
    x, y, depth = corner[0], corner[1], corner[2]
    return ti.Vector(
        [depth - NEAR_PLANE, depth + x, depth - x, depth + y, depth - y, -corner[7], corner[7] + 2]
    )


@func
def _outside(corner: Vector) -> int:
    """A bit for each plane that would cut the corner off."""
    return ti.select(_inside(corner) < 0, ti.Vector([1, 2, 4, 8, 16, 32, 64]), 0).sum()


@func
def load(floats: Static, first: int, count: Static) -> Vector:
    start = address(first)
    return ti.Vector([floats[start + part] for part in ti.static(range(count))])


@func
def store(floats: Static, first: int, vector: Vector) -> None:
    start = address(first)
    for part in ti.static(range(vector.n)):
        floats[start + part] = vector[part]


@func
def _clip(polygons: Static, source: int, target: int, count: int, plane: int) -> int:
    """Sutherland and Hodgman's step: copy the part of a polygon inside one plane, and count its corners."""
    kept = 0
    before = load(polygons, source + (count - 1) * _CORNER_FLOATS, _CORNER_FLOATS)
    was = _inside(before)[plane]
    for index in range(count):
        corner = load(polygons, source + index * _CORNER_FLOATS, _CORNER_FLOATS)
        now = _inside(corner)[plane]
        if (was < 0) != (now < 0) and kept < 3 + _PLANES:
            # This form gives the same bits from either end, so that neighbours leave no crack.
            store(polygons, target + kept * _CORNER_FLOATS, (corner * was - before * now) / (was - now))
            kept += 1
        if now >= 0 and kept < 3 + _PLANES:
            store(polygons, target + kept * _CORNER_FLOATS, corner)
            kept += 1
        before, was = corner, now
    return kept


@func
def _take_slot(canvas: Static, pen: Static, opaque: bool) -> int:
    slot = 0
    if opaque:
        if ti.static(canvas.batched):  # noqa: SIM102
            if pen.slot == pen.last_slot:
                pen.slot = ti.atomic_add(canvas.cursors[0, OPAQUE], _BATCH)
                pen.last_slot = pen.slot + _BATCH
        slot, pen.slot = pen.slot, pen.slot + 1
    else:
        if ti.static(canvas.batched):
            pen.back_slot = ti.atomic_add(canvas.cursors[0, TRANSLUCENT], 1)
        slot, pen.back_slot = pen.room - 1 - pen.back_slot, pen.back_slot + 1
    return slot


@func
def _append(canvas: Static, pen: Static, corners: Any, pull: float) -> None:
    slot = _take_slot(canvas, pen, ti.min(corners[0, 6], corners[1, 6], corners[2, 6]) > 0.99)
    if 0 <= slot < pen.room:
        for k in ti.static(range(3)):
            first, nearness = (3 * slot + k) * VERTEX_FLOATS, 1 / corners[k, 2]
            place = pen.frame.xy + pen.frame.zw * vec2(corners[k, 0], corners[k, 1]) * nearness
            store(canvas.vertices, first, vec3(place, -ti.min(NEAR_PLANE * nearness * pull, 0.999)))
            store(canvas.vertices, first + VERTEX_COLOUR, ti.min(corners[k, 3:7], 1))


@func
def beyond_one_edge(a: Vector, b: Vector, c: Vector) -> bool:
    """Whether three points in clip space are all past the same side of the view."""
    return (ti.min(a.xy - a.z, b.xy - b.z, c.xy - c.z) > 0).any() | (
        ti.max(a.xy + a.z, b.xy + b.z, c.xy + c.z) < 0
    ).any()


@func
def add_triangle(canvas: Static, pen: Static, a: Vector, b: Vector, c: Vector, pull: float) -> None:
    """Add what can be seen of a triangle. A `pull` over 1 lets it hide things that are that much nearer."""
    out_a, out_b, out_c = _outside(a), _outside(b), _outside(c)
    if out_a & out_b & out_c == 0:
        crossed, count = out_a | out_b | out_c, 3
        source = pen.task * 2 * _POLYGON
        if crossed:
            target = source + _POLYGON
            for k, corner in ti.static(enumerate([a, b, c])):
                store(canvas.polygons, source + k * _CORNER_FLOATS, corner)
            for plane in range(_PLANES):
                if (crossed >> plane) & 1 and count > 0:
                    count = _clip(canvas.polygons, source, target, count, plane)
                    source, target = target, source
        for second in range(1, count - 1):
            corners = ti.Matrix.rows([a, b, c])
            if crossed:
                for k, index in ti.static(enumerate([0, second, second + 1])):
                    corners[k, :] = load(canvas.polygons, source + index * _CORNER_FLOATS, _CORNER_FLOATS)
            _append(canvas, pen, corners, pull)
