"""The one kernel of the renderer: every view's ground and instances go into one triangle list.

A task takes one view and a share of its jobs. A job is a square of land near the eye, with the fixed
objects that stand on it, or a few of the instances that move. So the work does not grow with the stage.
"""

from dataclasses import dataclass
from typing import Any

from tsim.compute.lanes.flow import spread
from tsim.compute.lanes.tables import Table
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import Bundle, Static, func, long_kernel
from tsim.compute.taichi import ti
from tsim.constants import TILE
from tsim.render.meshes.mesh import Placing
from tsim.render.triangles.canvas import (
    Canvas,
    Corner,
    Lens,
    Vector,
    add_triangle,
    beyond_one_edge,
    daylight,
    fog_at,
    in_sight,
    mat3,
    put_pen_down,
    take_pen,
    vec2,
    vec3,
    vec4,
)
from tsim.render.triangles.decals import lay_on_ground
from tsim.render.triangles.land import Land, draw_square, spot_at
from tsim.render.triangles.library import FAR, NEAR, SHADOW, Instance, Library

_JOB = 4
"""Moving instances in one job."""
_OVERHANG = 22.0
"""m. How far a fixed object, or its shadow, may reach out of its square."""
_SHADOW_RANK = 2.0
"""Above every mark. Where shadows overlap, the darker ranks higher still."""
_SOLID, _FACING, _SKY, _ON_GROUND, _ON_TOP = map(int, Placing)

Placed = ti.types.struct(offset=vec3, axes=mat3, colour=vec4, model=int, views=int)


@dataclass
class Drawing(Bundle):
    canvas: Canvas
    land: Land
    library: Library
    lenses: Table[Lens]
    fixed: Table[Instance]
    moving: Table[Instance]
    counts: Buffer
    """(2,): the views, and the instances that move."""
    shares: int
    """Tasks for each view."""
    has_ground: int


@func
def _placed(instances: Static, index: int, pen: Static) -> Any:
    instance = instances[index]
    axes = ti.Matrix.rows([vec3(instance.axes_row[row]) for row in ti.static(range(3))])
    return Placed(instance.position - pen.eye, axes, instance.colour, instance.model, instance.views)


@func
def _in_the_way(pen: Static, thing: Static, extent: Vector) -> float:
    """From 0 to 1, as an upright thing comes between the eye and its subject."""
    share = thing.offset.xy.dot(pen.subject.xy) / (pen.subject.xy.norm_sqr() + 1e-6)
    gap = pen.subject * ti.math.clamp(share, 0, 1) - thing.offset
    across = ti.math.smoothstep(extent.x + 1.2, 0.5 * extent.x, gap.xy.norm())
    level = ti.math.smoothstep(extent.z + 1, extent.z, gap.z) * ti.math.smoothstep(-3.0, -1.5, gap.z)
    return across * level * ti.math.smoothstep(1.0, 0.8, share) * (pen.subject.norm_sqr() > 0)


@func
def _corners(drawing: Static, face: int, thing: Static) -> Any:
    """From the eye."""
    corner = drawing.library.faces[face].corner
    return [thing.offset + thing.axes @ vec3(corner[k]) for k in ti.static(range(3))]


@func
def _draw_mesh(drawing: Static, pen: Static, thing: Static, mesh: int, placing: int) -> None:
    entry = drawing.library.entries[thing.model]
    fog = ti.select(placing == _SKY, 0, fog_at(pen, thing.offset))
    # The cofactors of the axes turn normals. With them the eye goes into the model's own space, where one
    # product tells whether a face is turned toward it. Unlike the inverse, they exist for a flat thing.
    x, y, z = thing.axes[:, 0], thing.axes[:, 1], thing.axes[:, 2]
    cofactors = ti.Matrix.cols([y.cross(z), z.cross(x), x.cross(y)])
    eye = vec4(cofactors.transpose() @ thing.offset, x.dot(cofactors[:, 0]))
    to_clip, origin = pen.to_clip @ thing.axes, pen.to_clip @ thing.offset
    for index in range(entry.first_face[mesh], entry.last_face[mesh]):
        face = drawing.library.faces[index]
        plane = vec4(face.plane)
        if plane.dot(eye) < 0:
            a, b, c = [origin + to_clip @ vec3(face.corner[k]) for k in ti.static(range(3))]
            if not beyond_one_edge(a, b, c):
                light = ti.math.mix(daylight(pen, (cofactors @ plane.xyz).normalized(), 1), 1, face.glow)
                tint = vec4(ti.math.mix(1, thing.colour.rgb, face.paint) * light * (1 - fog), thing.colour.a)
                haze = vec4(pen.haze * fog, 0)
                add_triangle(
                    drawing.canvas,
                    pen,
                    Corner(a, face.colour[0] * tint + haze, -1),
                    Corner(b, face.colour[1] * tint + haze, -1),
                    Corner(c, face.colour[2] * tint + haze, -1),
                    ti.select(placing == _ON_TOP, 12, 1),
                )


@func
def _draw_on_ground(drawing: Static, pen: Static, thing: Static, mesh: int, strength: float) -> None:
    """A mark, or a shadow: each corner goes down the sun's ray to the level of the ground under the thing."""
    entry = drawing.library.entries[thing.model]
    under, _ = spot_at(drawing.land, pen, thing.offset)
    slant, tint, sunshine = vec3(pen.sun.xy / pen.sun.z, 0), vec3(1), 1 - strength
    rank = _SHADOW_RANK + 0.5 * strength
    if mesh != SHADOW:
        rank = thing.axes[2, 2]
        slant, tint, sunshine = vec3(0), ti.math.mix(1, thing.colour.rgb, strength * thing.colour.a), 1.0
    for index in range(entry.first_face[mesh], entry.last_face[mesh]):
        a, b, c = [
            p - slant * ti.max(p.z - under.offset.z, 0) for p in ti.static(_corners(drawing, index, thing))
        ]
        span = ti.sqrt(ti.max((b - a).norm_sqr(), (c - a).norm_sqr()))
        if (b - a).cross(c - a).z > 0 and in_sight(pen, vec3(a.xy, under.offset.z), 1.5 * span + 1):
            lay_on_ground(drawing.canvas, drawing.land, pen, a, b, c, tint, sunshine, rank)


@func
def _draw_instance(drawing: Static, pen: Static, thing: Static, fixed: bool) -> None:
    entry = drawing.library.entries[thing.model]
    placing, extent = int(entry.placing), ti.abs(thing.axes) @ vec3(entry.extent)
    radius, casts_shadow = extent.norm(), thing.colour.a > 0.99
    if placing == _SKY:
        thing.offset = vec3(0)
    distance = thing.offset.norm()
    limit = ti.min(entry.seen_to * radius * pen.detail, pen.reach + radius)
    if distance < limit and in_sight(pen, thing.offset, 2.2 * radius):
        remaining = ti.min(5 * (1 - distance / limit), 1)
        if placing == _FACING:
            right, up = pen.to_clip[0, :].normalized(), pen.to_clip[1, :].normalized()
            thing.axes = ti.Matrix.cols([right, up, -pen.to_clip[2, :]]) @ thing.axes
            thing.colour.a *= ti.min(remaining, ti.math.smoothstep(2.0, 9.0, distance))
        elif placing == _SOLID and limit < pen.reach:
            thing.axes *= remaining
        if placing != _ON_GROUND and in_sight(pen, thing.offset, radius):
            if fixed and distance < 40:
                thing.colour.a *= 1 - 0.8 * _in_the_way(pen, thing, extent)
            far = distance > entry.far_from * radius * pen.detail
            _draw_mesh(drawing, pen, thing, ti.select(far, FAR, NEAR), placing)
        mesh, strength = NEAR, remaining
        if placing != _ON_GROUND:
            shadow_limit = ti.min(pen.shadow_reach + pen.altitude, 130 * radius)
            mesh, strength = SHADOW, ti.min(3 * (1 - distance / shadow_limit), 1) * casts_shadow
        if drawing.has_ground and strength > 0 and entry.last_face[mesh] > entry.first_face[mesh]:
            _draw_on_ground(drawing, pen, thing, mesh, strength)


@func
def _draw_land(drawing: Static, pen: Static, square: Vector) -> Any:
    """Draw a square if it is in sight. Gives the range of its fixed objects, if they may be."""
    land = drawing.land
    within = ti.math.clamp(square, 0, ti.Vector([land.nx, land.ny]))
    record = land.squares[within.x * (land.ny + 1) + within.y]
    middle = vec2(land.origin_x, land.origin_y) + (square + 0.5) * TILE
    centre = vec3(middle, (record.low + record.high) / 2 + land.slope * middle.x) - pen.eye
    radius = vec3(TILE, TILE, record.high - record.low + ti.abs(land.slope) * TILE).norm() / 2
    distance = vec3(ti.max(ti.abs(centre.xy) - TILE / 2, 0), pen.altitude).norm()
    first, last = 0, 0
    if distance < pen.reach and in_sight(pen, centre, radius + _OVERHANG):
        if (within == square).all():
            first, last = record.first_object, record.last_object
        if in_sight(pen, centre, radius):
            draw_square(drawing.canvas, land, pen, square, distance)
    return first, last


@long_kernel
@func
def draw_views(drawing: Static) -> None:
    spread(1)
    for task in range(drawing.counts[0] * drawing.shares):
        pen = take_pen(drawing.canvas, drawing.lenses, task // drawing.shares, task)
        around = int(pen.reach / TILE) + 1
        side = (2 * around + 1) * drawing.has_ground
        home = ti.floor((pen.eye.xy - vec2(drawing.land.origin_x, drawing.land.origin_y)) / TILE, int)
        job, moving = task % drawing.shares, drawing.counts[1]
        while (job - side * side) * _JOB < moving:
            first = (job - side * side) * _JOB
            last = ti.min(first + _JOB, moving)
            if job < side * side:
                first, last = _draw_land(drawing, pen, home - around + ti.Vector([job // side, job % side]))
            for index in range(first, last):
                thing = Placed()
                if job < side * side:
                    thing = _placed(drawing.fixed, index, pen)
                else:
                    thing = _placed(drawing.moving, index, pen)
                if (thing.views >> pen.view) & 1:
                    _draw_instance(drawing, pen, thing, job < side * side)
            job += drawing.shares
        put_pen_down(drawing.canvas, pen)
