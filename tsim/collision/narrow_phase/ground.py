"""Contacts with the plane and the terrain.

The gap between a convex shape and the terrain is least at one of the shape's corners, where one of its edges
crosses a line of the terrain's grid, or over a vertex of that grid. Each of those is probed.
"""

from tsim.collision.colliders import Manifold
from tsim.collision.geometry import (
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
from tsim.collision.ground_bounds import GroundBounds, GroundKind, lowest_gap, vertex_of
from tsim.collision.narrow_phase.manifolds import add_backstop, offer
from tsim.collision.ray_intersection import pierce
from tsim.collision.solids import Proxy, Solid
from tsim.compute.lanes.arithmetic import Lanes
from tsim.compute.lanes.vectors import Vec3
from tsim.compute.runtime.kernels import func
from tsim.compute.taichi import ti
from tsim.constants import BOUNDS_REACH, CREST_TOLERANCE, MARGIN, SLOP
from tsim.ground.query import Ground

_NUDGE = 2e-4  # Metres to either side of a grid line, at which the slopes of its two cells are read.
_MOST_PROBES = 256  # Along one line. Larger shapes skip some of the grid.
_BEND = 0.3  # The change of slope at a kink that is foreseen. A sharper one is met a frame late.
_CORNER, _CROSSING, _PEAK = range(3)
_TERRAIN = int(GroundKind.TERRAIN)


def probe(ground: Ground, anchor: Vector, point: Vector) -> Vector:
    """The ground's slopes along x and y under a point, given from an anchor, and its height over that."""
    x, y, z = parts(point)
    under = ground.under(Vec3(*parts(anchor)), x, y)
    return vector(under.slope_x, under.slope_y, z - under.height)


def upward(probed: Vector) -> Vector:
    """The ground's normal at a probe."""
    along_x, along_y, _ = parts(probed)
    return unit(vector(-along_x, -along_y, 1))


def _rise_into(solid: Solid, point: Vector, up: Vector) -> tuple[Vector, Scalar]:
    """The normal and the distance at which a ray enters a solid, or FAR."""
    normal, distance = pierce(solid, traced(point), traced(up), FAR)
    return native(normal), distance


@func
def _ceiling(
    ground: Ground, bounds: GroundBounds, body: Proxy, frame: Frame, middle: Vector, extent: Vector
) -> tuple:
    """A plane along a small body's base, as its normal and its height over the body's centre. What is above
    it stays clear of all the grid's vertices around the body's course.

    It follows the body's own tilt, and so clears most cars in a dip or a bend that `GroundBounds` cannot.
    """
    up = vector(0, 0, 0)
    for axis in ti.static((frame.x, frame.y, frame.z)):
        if ti.abs(axis.z) > up.z:
            up = axis * ti.select(axis.z < 0, -1.0, 1.0)
    around = extent + MARGIN + length(body.turn) * body.reach
    low = ti.floor(middle - around + ti.min(body.travel, 0.0))
    count = ti.cast(ti.ceil(middle + around + ti.max(body.travel, 0.0)) - low, ti.i32) + 1
    top = ti.select(ti.max(count.x, count.y) <= 3 * BOUNDS_REACH, -FAR, FAR)
    tile, u, v = vertex_of(bounds, body.anchor + low + BOUNDS_REACH)
    for i in range(ti.select(top < 0, count.x, 0)):
        for j in range(count.y):
            place = vector(low.x + i, low.y + j, 0)
            if tile >= 0:
                place.z = bounds.heights[tile, u - BOUNDS_REACH + i, v - BOUNDS_REACH + j] - body.anchor.z
            else:
                place.z = -probe(ground, body.anchor, place).z
            top = ti.max(top, dot(up, place))
    centre = lowest_gap(
        traced(up), traced(body.offset), traced(body.travel), traced(body.turn), Lanes(body.reach)
    )
    return up, top - centre + body.radius + MARGIN


@func
def touch_ground(ground: Ground, bounds: GroundBounds, solid: Solid, body: Proxy, points: Manifold) -> Vector:
    """Offer the points at which a body may touch the ground, if any, and give their normal."""
    frame, anchor, offset = Frame(body.orientation), body.anchor, body.offset
    rough = bounds.kind == _TERRAIN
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
        up, ceiling = _ceiling(ground, bounds, body, frame, middle, extent)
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
                        face, distance = _rise_into(solid, frame.inward(point), frame.inward(normal))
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
    start = frame.outward(native(edge.start) * native(solid.scale))
    along = frame.outward(native(edge.along) * native(solid.scale))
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
