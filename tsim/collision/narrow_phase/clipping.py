"""The points at which two solids touch, given the axis that parts them best.

One pair is taken at a time, in the first's axes, with an edge or a corner in each lane.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tsim.collision.colliders import Manifold
from tsim.collision.geometry import FAR, TINY
from tsim.collision.narrow_phase.manifolds import add, add_backstop, offer
from tsim.collision.narrow_phase.separation import NONE, Axis, nearest_points
from tsim.collision.shapes import Kind
from tsim.collision.solids import Placement, Segment, Solid
from tsim.compute.lanes.arithmetic import (
    Lanes,
    clamp,
    leaves,
    map_leaves,
    maximum,
    minimum,
    select,
    total,
    whole,
)
from tsim.compute.lanes.flow import Variable, any_lane, loop, when, widen
from tsim.compute.lanes.picking import Best, lanes_where
from tsim.compute.lanes.vectors import Vec3, cross, dot, length, square
from tsim.constants import COPLANAR, FLATNESS, SAME_POINT

_NEARLY_LEVEL = 0.98  # The cosine between a face's normal and two edges' axis, past which it is clipped too.
_SIDE_BY_SIDE = 0.9  # The squared cosine past which a capsule lies along an edge, and needs two points.


@dataclass(frozen=True)
class Wants:
    """What decides the points that a pair needs."""

    wait: Lanes
    """The share of the frame that passes before they lie so."""
    limit: Lanes
    """Those that are nearer than this."""
    needed_within: Lanes
    """At least one, if the two are nearer than this."""
    size_over: Lanes
    """By how much the first is the larger."""
    backstop: Lanes
    """One that is this far under the second's centre, if that is above 0."""


@dataclass(frozen=True)
class _Polygon:
    """A face in its solid's own axes, by its rows among the edges."""

    solid: Solid
    first: Lanes
    count: Lanes
    normal: Vec3
    """The direction in which things lie over it."""

    def sides(self) -> Iterator[tuple[Vec3, Vec3]]:
        """A loop over each side's first corner, and its way out of the face."""
        for row in loop(self.first, self.first + self.count):
            side = self.solid.segment(self.solid.shapes.edges.item(row))
            yield side.start, cross(side.along, self.normal)

    def covers(self, point: Vec3) -> Lanes:
        """Whether a point lies over it."""
        furthest = Variable(point.x * 0 - FAR)
        for corner, outward in self.sides():
            furthest.value = maximum(furthest.value, dot(outward, point - corner))
        return furthest.value < 0

    def cut(self, segment: Segment) -> tuple[Lanes, Lanes]:
        """The fractions of a segment between which it lies over this: out of order if it never does."""
        span, end = Variable((widen(0.0), widen(1.0))), segment.start + segment.along
        for corner, outward in self.sides():
            # A little room, so that equal faces keep their corners whichever way rounding falls.
            room = total(map(abs, leaves(outward))) * (SAME_POINT / 4)
            before, after = dot(outward, segment.start - corner) - room, dot(outward, end - corner) - room
            crossing = select(minimum(before, after) > 0, FAR, before / (before - after))
            enter, leave = span.value
            span.value = (
                select(before > 0, maximum(crossing, enter), enter),
                select(after > 0, minimum(crossing, leave), leave),
            )
        return span.value


def clip(one: Solid, two: Solid, place: Placement, axis: Axis, wants: Wants, manifold: Manifold) -> None:
    """Give a manifold points on the second's surface. If the axis is a face's, that is the first's."""
    manifold.count = 0  # type: ignore[assignment]
    edges, normal, down = axis.b != NONE, axis.normal, -place.axes.to_local(axis.normal)
    faces = Variable((whole(axis.a), _facing(two, down), select(edges, 0, 1)))
    with when(edges):
        _between_edges(one, two, place, axis, wants.limit, manifold)
        # On that point alone, two faces that are nearly level would rock, and sink into each other.
        with when((two.radius == 0) & (wants.wait == 0)):
            reference, incident = _facing(one, normal), faces.value[1]
            own = dot(one.plane(one.face(reference))[0], normal)
            level = maximum(own, dot(two.plane(two.face(incident))[0], down)) > _NEARLY_LEVEL
            faces.value = reference, incident, select(level & (own > 0.5), 1, 0)
    reference, incident, wanted = faces.value
    with when(wanted):
        _under_face(one, two, place, axis, (reference, incident), wants, manifold)


def _name(a: Lanes, b: Lanes, of_edges: int) -> Lanes:
    """The first of the numbers by which the points between two features are known from frame to frame."""
    return ((whole(a) * 1021 + whole(b)) * 2 + of_edges) * 1031


def _under_face(
    one: Solid,
    two: Solid,
    place: Placement,
    axis: Axis,
    faces: tuple[Lanes, Lanes],
    wants: Wants,
    manifold: Manifold,
) -> None:
    """Under the face lies a polygon of the second, the incident one, or else a round shape's one edge.

    The outline of their overlap is made of the polygon's sides, cut to the face, and of the face's corners
    that lie over the polygon.
    """
    normal, down, limit = axis.normal, -place.axes.to_local(axis.normal), wants.limit
    own, row, flat = one.face(faces[0]), two.face(faces[1]), two.radius == 0
    face, (outward, distance) = _Polygon(one, own.first, own.count, normal), one.plane(own)
    lean = 1 / dot(outward, normal)  # Gaps are along the axis.
    slope, height = outward * lean, distance * lean + two.radius
    first, sides = select(flat, (row.first, row.count), (two.outline.first_edge, 1))
    name, deepest = _name(*faces, 0), Variable(select(axis.b == NONE, FAR, axis.separation))

    def give(point: Vec3, gap: Lanes, item: Lanes) -> None:
        offer(manifold, point - normal * two.radius, gap, name + item)
        deepest.value = minimum(deepest.value, gap)

    def give_edges(first: Lanes, count: Lanes, joined: Lanes, first_item: Lanes) -> None:
        for edge, index, real in two.shapes.edges.abreast(first, count):
            segment = place.of_segment(two.segment(edge))
            gap, rise = dot(slope, segment.start) - height, dot(slope, segment.along)
            near = real & (gap + minimum(rise, 0.0) < limit)
            with when(any_lane(near)):
                enter, leave = face.cut(segment)
                # Where the edges are joined, an end that is not cut off is the next one's start.
                last = select(leave < select(joined, 1.0, FAR), gap + rise * leave, FAR)
                ends = (segment.at(enter), gap + rise * enter), (segment.at(leave), last)
                for lane in lanes_where(near & (enter <= leave) & (minimum(ends[0][1], last) < limit)):
                    (start, end), item = lane.of(ends), 2 * (first_item + whole(lane.of(index)))
                    for which in loop(select(start[1] < limit, 0, 1), select(end[1] < limit, 2, 1)):
                        point, depth = select(which == 0, start, end)
                        give(point, depth, item + which)

    def give_corners() -> None:
        tilt, level = two.plane(row)
        incident, slant = _Polygon(two, first, sides, tilt), minimum(-dot(tilt, down), -TINY)
        for edge, index, real in one.shapes.edges.abreast(face.first, face.count):
            corner = one.segment(edge).start
            seen = place.axes.to_local(corner - place.position)
            gap = (level - dot(tilt, seen)) / slant
            with when(any_lane(real & (gap < limit))):
                for lane in lanes_where(real & (gap < limit) & incident.covers(seen - down * gap)):
                    give(*lane.of((corner + normal * gap, gap)), 2 * (sides + whole(lane.of(index))))

    for again in loop(0, select(two.outline.form.kind == int(Kind.HULL), 2, 1)):
        # On a hull, the polygon may miss the deepest point under the face. Then all its edges are tried too.
        with when((again == 0) | (deepest.value >= axis.separation + SAME_POINT)):
            rows = select(again == 0, (first, sides), (two.outline.first_edge, two.outline.edges))
            give_edges(rows[0], rows[1], flat & (again == 0), again * (sides + face.count))
        with when(flat & (again == 0)):
            give_corners()

    with when((manifold.count == 0) & (axis.separation < minimum(wants.needed_within, limit))):
        # They meet right at the face's rim. The smaller one's nearest corner must be there.
        theirs = place.of_point(two.point(whole(two.support(down)[1])))
        ours = one.point(whole(one.support(place.position)[1]))
        ours += normal * (height + axis.separation - dot(slope, ours))
        point = select(wants.size_over < 0, ours, theirs) - normal * two.radius
        add(manifold, point, axis.separation, name + 2 * (sides + face.count + two.outline.edges))
    with when((wants.backstop > 0) & (axis.b == NONE)), when(face.covers(place.position)):
        gap = dot(slope, place.position) - distance * lean - wants.backstop
        add_backstop(manifold, place.position - normal * wants.backstop, gap)


def _facing(solid: Solid, direction: Vec3) -> Lanes:
    """Of the faces around the furthest corner in a direction, the one that looks most that way."""
    form, size = solid.outline.form, map_leaves(abs, direction)
    other = select(size.y >= size.z, (2, direction.y), (4, direction.z))
    pair, along = select(size.x >= maximum(size.y, size.z), (0, direction.x), other)
    number = Variable(select(form.kind == int(Kind.BOX), pair + select(along > 0, 1, 0), 0))
    with when(form.kind == int(Kind.HULL)):
        corner, best = solid.corner(whole(solid.support(direction)[1])), Best[Any](-FAR, 0.0)
        tolerance = 2 * FLATNESS + 8 * COPLANAR * length(form.half)
        for face, index, real in solid.faces():
            around = real & (dot(face.normal, corner) > face.distance - tolerance)
            best.consider(around, dot(solid.plane(face)[0], direction), index)
        number.value = whole(best.value)
    return number.value


def _between_edges(
    one: Solid, two: Solid, place: Placement, axis: Axis, limit: Lanes, manifold: Manifold
) -> None:
    """The second edge's nearest point to the first. A capsule that lies alongside has a second one."""
    own = one.segment(one.edge(whole(axis.a)))
    theirs = place.of_segment(two.segment(two.edge(whole(axis.b))))
    (near, far) = nearest_points(own, theirs)
    inward = axis.normal * two.radius
    name = _name(axis.a, axis.b, 1)
    add(manifold, far - inward, axis.separation, name)
    shared, own_size, their_size = dot(own.along, theirs.along), square(own.along), square(theirs.along)
    with when((two.radius > 0) & (shared * shared > _SIDE_BY_SIDE * own_size * their_size)):
        # Take the end of their shared stretch that is further from the first point.
        start = dot(own.start - theirs.start, theirs.along)
        first, last = (theirs.at(clamp(end / their_size, 0.0, 1.0)) for end in (start, start + shared))
        other = select(square(first - far) > square(last - far), first, last)
        beside = own.at(clamp(dot(other - own.start, own.along) / own_size, 0.0, 1.0))
        gap = axis.separation + length(other - beside) - length(far - near)
        with when((gap < limit) & (square(other - far) >= SAME_POINT**2)):
            add(manifold, other - inward, gap, name + 1)
