"""The manifold of two bodies: sweep them to where they first meet, and clip one against the other there."""

from tsim.collision.colliders import Mode
from tsim.collision.manifolds import Draft, add_backstop, offer
from tsim.collision.separation import NONE, box_axis, hull_axis, support
from tsim.collision.shapes import Kind, Shapes
from tsim.collision.solids import Proxy, Solid, relative_motion
from tsim.collision.space import (
    FAR,
    TINY,
    Frame,
    Scalar,
    Vector,
    cross,
    dot,
    length,
    nearest_points,
    square,
    turned,
    vector,
    within,
)
from tsim.compute import ti
from tsim.compute.kernels import func
from tsim.compute.tables import Table
from tsim.constants import COPLANAR, FLATNESS, MARGIN, SAME_POINT, SLOP, SWEEP_STEPS

_ROUND, _BOX, _HULL = map(int, Kind)
_SIDE_BY_SIDE = 0.9  # The squared cosine past which a capsule lies along an edge, and needs two points.


@func
def touch(shapes: Shapes, proxies: Table[Proxy], slot_a: Scalar, slot_b: Scalar, manifold: Draft) -> Scalar:
    """Whether two bodies come within the margin in this frame. If so, set the normal and the points."""
    flip = proxies[slot_a].kind == _ROUND
    slot_one, slot_two = ti.select(flip, slot_b, slot_a), ti.select(flip, slot_a, slot_b)
    one, two = proxies[slot_one], proxies[slot_two]
    radii, travel = one.radius + two.radius, two.travel - one.travel
    motion = relative_motion(one, two)
    apart = (two.anchor - one.anchor) + (two.offset - one.offset)
    turn_one, turn_two = one.orientation, two.orientation
    graze = ti.min(SLOP, one.inner / 2, two.inner / 2)
    slack = ti.select(ti.min(one.mode, two.mode) == int(Mode.FIXED), one.slack + two.slack, 0.0)

    # Conservative advancement: they cannot meet before the gap along the best axis has closed.
    time, meets, normal, separation, a, b = 0.0, False, vector(0, 0, 0), 0.0, 0, 0
    for step in range(SWEEP_STEPS):
        world, frame = Frame(turn_one), Frame(turn_two, turn_one)
        position, enough = world.inward(apart), MARGIN + slack + radii + motion * ti.max(1 - time, 0.0)
        normal, separation, a, b = box_axis(one, two, frame, position, enough)
        if separation <= enough and (one.kind != _BOX or two.kind != _BOX):
            normal, separation, a, b = hull_axis(
                Solid.of(shapes, one), Solid.of(shapes, two), frame, position, normal, enough
            )
        if separation > enough:
            meets = False
            break
        normal, separation, meets = world.outward(normal), separation - radii, True
        if separation < ti.select(step == 0, -graze, 0.0) or step == SWEEP_STEPS - 1:
            break
        spin = length(cross(one.turn, normal)) * one.reach + length(cross(two.turn, normal)) * two.reach
        closing = -dot(travel, normal)
        rate = ti.max(spin + closing, 0.0)
        # Head on, go a little past the meeting. If they only graze, as a box does that slides over the seam
        # between two others, the axis there is the one that lets them pass.
        head_on = radii == 0 and closing > ti.max(length(travel) / 2, 4 * spin, SLOP / 50)
        beyond = ti.select(head_on, MARGIN, 0.0)  # The solver heeds a contact that is this near at the end.
        if rate * (1 - time) + ti.min(beyond, rate) <= separation or (
            not head_on and ti.min(separation, motion) < SLOP
        ):
            meets = separation - rate * (1 - time) < MARGIN + slack
            break
        time += (separation + ti.select(head_on, graze, -SLOP / 10)) / rate
        apart = (two.anchor - one.anchor) + (two.offset - one.offset) + travel * time
        turn_one, turn_two = (
            turned(one.orientation, one.turn * time),
            turned(two.orientation, two.turn * time),
        )

    if meets:
        if a == NONE:  # From here on, a face is always the first's.
            slot_one, slot_two, turn_one, turn_two, a, b = slot_two, slot_one, turn_two, turn_one, b, a
            flip, apart, normal = not flip, -apart, -normal
        first, second, axes = proxies[slot_one], proxies[slot_two], Frame(turn_one)
        manifold.count = 0
        _clip(
            Solid.of(shapes, first),
            Solid.of(shapes, second),
            Frame(turn_two, turn_one),
            axes.inward(apart),
            axes.inward(normal),
            separation,
            a,
            b,
            ti.max(separation, 0.0) + MARGIN + 2 * motion,
            SLOP + slack,
            first.reach < second.reach,
            manifold,
        )
        if b == NONE and second.reach > 0 and -dot(normal, second.travel - first.travel) > second.inner / 2:
            solid, centre, up = Solid.of(shapes, first), axes.inward(apart), axes.inward(normal)
            enter, leave = _over_face(solid, solid.face(a), up, centre, centre)
            if enter <= leave:
                gap = dot(up, centre - solid.corner(solid.face(a).first)) - second.inner
                add_backstop(manifold, centre - up * second.inner, gap)
        _refer_back(manifold, first, second, axes, apart, normal, time, flip)
        meets = manifold.count > 0
    return meets


@func
def _refer_back(
    manifold: Draft,
    one: Proxy,
    two: Proxy,
    axes: Frame,
    apart: Vector,
    normal: Vector,
    time: Scalar,
    flip: Scalar,
) -> None:
    """Turn points on the second, in the first's axes, into arms, and separations at the frame's start."""
    manifold.normal = ti.select(flip, -normal, normal)
    for k in range(manifold.count):
        point = manifold.points[k]
        gap = point.separation
        on_two = axes.outward(point.arm_a) - normal * (ti.min(gap, 0.0) / 2)  # Midway through an overlap.
        arm_one, arm_two = on_two - normal * ti.max(gap, 0.0), on_two - apart
        point.arm_a, point.arm_b = ti.select(flip, arm_two, arm_one), ti.select(flip, arm_one, arm_two)
        if time > 0:
            opening = dot(
                normal, two.travel + cross(two.turn, arm_two) - one.travel - cross(one.turn, arm_one)
            )
            point.separation = ti.max(gap - opening * time, ti.min(gap, 0.0))


@func
def _clip(
    one: Solid,
    two: Solid,
    frame: Frame,
    position: Vector,
    normal: Vector,
    separation: Scalar,
    a: Scalar,
    b: Scalar,
    limit: Scalar,
    needed_within: Scalar,
    one_is_smaller: Scalar,
    manifold: Draft,
) -> None:
    """Offer the points of the second's surface that are within `limit` of the first's face or edge `a`.

    Under a face lies a polygon of the second: the incident one. The outline of their overlap is made of the
    polygon's edges, cut to the face, and of the face's corners that lie over the polygon.
    """
    reference = one.face(ti.select(b == NONE, a, 0))
    first, sides, corners, incident, tilt, level = two.outline.first_point, 0, 0, 0, normal, 0.0
    height, radii = 0.0, one.radius + two.radius
    if b == NONE:
        height, sides = dot(normal, one.corner(reference.first)) + radii, 1
        if two.radius == 0:
            incident = _facing(two, -frame.inward(normal))
            face = two.face(incident)
            first, sides, corners, tilt = (
                face.first,
                face.count,
                reference.count,
                frame.outward(two.normal(face)),
            )
            level = dot(tilt, position + frame.outward(two.corner(first)))
    name = ((a * 1021 + ti.max(b, incident)) * 2 + ti.select(b == NONE, 0, 1)) * 1031

    # On a hull, the polygon may miss the deepest point under the face. Then all its edges are tried too.
    polygon, deepest, item = sides + corners, FAR, 0
    spare = ti.select(b == NONE and two.outline.kind == _HULL, two.outline.edges, 0)
    while item <= polygon + spare:
        start, end, start_gap, end_gap = vector(0, 0, 0), vector(0, 0, 0), FAR, FAR
        if item < sides or polygon <= item < polygon + spare:
            if item < sides:
                start, end = (
                    two.corner(first + item),
                    two.corner(first + item + ti.min(two.outline.points - 1, 1)),
                )
            else:
                edge = two.edge(item - polygon)
                start, end = edge.start * two.scale, (edge.start + edge.along) * two.scale
            start, end = position + frame.outward(start), position + frame.outward(end)
            if ti.min(dot(normal, start), dot(normal, end)) - height < limit:
                enter, leave = _over_face(one, reference, normal, start, end)
                start, end = start + (end - start) * enter, start + (end - start) * leave
                if enter <= leave:
                    start_gap = dot(normal, start) - height
                    if leave < 1 or sides == 1 or item >= sides:  # Or it is the next edge's start.
                        end_gap = dot(normal, end) - height
        elif item < polygon:
            corner = one.corner(reference.first + item - sides)
            gap = (level - dot(tilt, corner)) / ti.min(dot(tilt, normal), -TINY)
            start = corner + normal * gap
            if gap < limit and _inside(two, first, sides, frame.inward(tilt), frame.inward(start - position)):
                start_gap = gap
        elif b != NONE:
            start, end, start_gap, end_gap = _between_edges(one, two, frame, position, separation, a, b)
        elif manifold.count == 0 and separation < needed_within:
            # They meet right at the face's rim. The smaller one's nearest corner must be there.
            start, start_gap = (
                position + frame.outward(two.point(support(two, -frame.inward(normal))[1])),
                separation,
            )
            if one_is_smaller:
                start = one.point(support(one, position)[1])
                start += normal * (height + separation - dot(normal, start))
        for which in range(ti.select(start_gap < limit, 0, 1), ti.select(end_gap < limit, 2, 1)):
            point = ti.select(which == 0, start, end) - normal * two.radius
            offer(manifold, point, ti.select(which == 0, start_gap, end_gap), name + 2 * item + which)
        deepest, item = ti.min(deepest, start_gap, end_gap), item + 1
        if item == polygon and deepest < separation + SAME_POINT:
            break


@func
def _facing(solid: Solid, direction: Vector) -> Scalar:
    """Of the faces around the furthest corner in a direction, the one that looks most that way."""
    best = 0
    if solid.outline.kind == _BOX:
        size = ti.abs(direction)
        axis = ti.select(size.x >= ti.max(size.y, size.z), 0, ti.select(size.y >= size.z, 1, 2))
        along = ti.select(axis == 0, direction.x, ti.select(axis == 1, direction.y, direction.z))
        best = 2 * axis + ti.select(along > 0, 1, 0)
    else:
        corner = solid.shapes.corners[solid.outline.first_point + support(solid, direction)[1]].point
        most, tolerance = -FAR, 2 * FLATNESS + 8 * COPLANAR * length(solid.outline.half)
        for index in range(solid.outline.faces):
            face = solid.face(index)
            if dot(face.normal, corner) > face.distance - tolerance:
                alignment = dot(solid.normal(face), direction)
                most, best = ti.max(most, alignment), ti.select(alignment > most, index, best)
    return best


@func
def _over_face(
    solid: Solid, face: Scalar, normal: Vector, start: Vector, end: Vector
) -> tuple[Scalar, Scalar]:
    """The fractions of a segment between which it lies over a face: out of order if it never does."""
    enter, leave, first = 0.0, 1.0, face.first
    corner = solid.corner(first)
    for side in range(face.count):
        following = solid.corner(first + side + 1)
        outward = cross(following - corner, normal)
        # A little room, so that equal faces keep their corners whichever way rounding falls.
        room = dot(ti.abs(outward), vector(1, 1, 1)) * (SAME_POINT / 4)
        before, after = dot(outward, start - corner) - room, dot(outward, end - corner) - room
        if before > 0 and after > 0:
            enter, leave = 1.0, 0.0
            break
        crossing = before / ti.select(before == after, TINY, before - after)
        enter = ti.select((before > 0) & (crossing > enter), crossing, enter)
        leave = ti.select((after > 0) & (crossing < leave), crossing, leave)
        corner = following
    return enter, leave


@func
def _inside(solid: Solid, first: Scalar, count: Scalar, normal: Vector, point: Vector) -> Scalar:
    """Whether a point in the plane of a face lies within it."""
    corner, inside = solid.corner(first), True
    for side in range(count):
        following = solid.corner(first + side + 1)
        if dot(cross(following - corner, normal), point - corner) >= 0:
            inside = False
            break
        corner = following
    return inside


@func
def _between_edges(
    one: Solid, two: Solid, frame: Frame, position: Vector, separation: Scalar, a: Scalar, b: Scalar
) -> tuple[Vector, Vector, Scalar, Scalar]:
    """The second edge's nearest point to the first. A capsule that lies alongside has a second one."""
    own, theirs = one.edge(a), two.edge(b)
    begin, along = own.start * one.scale, own.along * one.scale
    start, across = (
        position + frame.outward(theirs.start * two.scale),
        frame.outward(theirs.along * two.scale),
    )
    near, far = nearest_points(begin, along, start, across)
    other, other_gap = far, FAR
    if two.radius > 0 and dot(along, across) ** 2 > _SIDE_BY_SIDE * square(along) * square(across):
        # Take the end of their shared stretch that is further from the first point.
        ends = within(
            vector(dot(begin - start, across), dot(begin + along - start, across)) / square(across), 0.0, 1.0
        )
        first, last = start + across * ends.x, start + across * ends.y
        other = ti.select(square(first - far) > square(last - far), first, last)
        beside = begin + along * within(dot(other - begin, along) / square(along), 0.0, 1.0)
        other_gap = separation + length(other - beside) - length(far - near)
    return far, other, separation, other_gap
