"""The separating axis theorem: the direction in which two convex cores are furthest apart, or overlap least.

Everything here is in the first solid's axes. Boxes are taken a pair in each lane. Hulls differ in their
numbers of features, so they are taken one pair at a time, with a face or an edge in each lane.
"""

from dataclasses import dataclass
from itertools import product
from typing import Any

from tsim.collision.geometry import FAR, TINY
from tsim.collision.shapes import Edge
from tsim.collision.solids import Placement, Segment, Solid
from tsim.compute.lanes.arithmetic import Lanes, clamp, leaves, map_leaves, minimum, select, sign, sqrt, whole
from tsim.compute.lanes.flow import Variable, any_lane, each_bit, in_lane, loop, when, widen
from tsim.compute.lanes.picking import WORD, Best, bits_of
from tsim.compute.lanes.vectors import Axes, Vec3, cross, dot, length, square, unit
from tsim.constants import FACE_PREFERENCE, PARALLEL

NONE = -1.0
"""In place of a feature. A face has NONE for its partner; otherwise both are edges."""


@dataclass(frozen=True)
class Axis:
    normal: Vec3
    """From the first to the second."""
    separation: Any
    a: Any
    """The feature of each solid that makes it."""
    b: Any


def box_axis(half: Vec3, other: Vec3, axes: Axes, apart: Vec3, enough: Lanes) -> Axis:
    """Between two boxes, whose middles are `apart`. It may give any axis that parts them by over `enough`."""
    seen, sizes = axes.to_local(apart), map_leaves(abs, axes)
    first, own = _largest(map_leaves(abs, apart) - half - sizes.to_world(other))
    second, theirs = _largest(map_leaves(abs, seen) - other - sizes.to_local(half))
    own_way, their_way = sign(dot(_basis(own), apart)), sign(dot(_basis(theirs), seen))
    own_face = Axis(_basis(own) * own_way, first, 2 * own + (1 + own_way) * 0.5, NONE)
    their_face = Axis(
        axes.to_world(_basis(theirs)) * their_way, second, NONE, 2 * theirs + (1 - their_way) * 0.5
    )
    face = select(second > first + FACE_PREFERENCE, their_face, own_face)
    best = Variable(face)
    with when(any_lane(face.separation <= enough)):
        gap, own, theirs = _edge_gaps(axes, sizes, apart, half, other)
        normal = unit(cross(_basis(own), axes.to_world(_basis(theirs))))
        normal *= sign(dot(normal, apart))
        edges = Axis(normal, gap, _box_edge(own, normal), _box_edge(theirs, -axes.to_local(normal)))
        best.value = select(gap > face.separation + FACE_PREFERENCE, edges, face)
    return best.value


def _first_largest(choices: list[tuple]) -> tuple:
    best = choices[0]
    for choice in choices[1:]:
        best = select(choice[0] > best[0], choice, best)
    return best


def _largest(values: Vec3) -> tuple:
    """The largest component, and its axis."""
    return _first_largest(list(zip(leaves(values), (0.0, 1.0, 2.0), strict=True)))


def _basis(axis: Lanes) -> Vec3:
    return Vec3(*(select(axis == k, 1.0, 0.0) for k in (0.0, 1.0, 2.0)))


def _edge_gaps(axes: Axes, sizes: Axes, apart: Vec3, half: Vec3, other: Vec3) -> tuple[Lanes, Lanes, Lanes]:
    """The widest gap along the cross product of axis i of one box and axis j of the other, with i and j."""
    turn, size = ([leaves(axis) for axis in (each.x, each.y, each.z)] for each in (axes, sizes))
    (t, h, g), gaps = map(leaves, (apart, half, other)), []
    for i, j in product(range(3), repeat=2):
        u, v, p, q = (i + 1) % 3, (i + 2) % 3, (j + 1) % 3, (j + 2) % 3
        gap = abs(t[v] * turn[j][u] - t[u] * turn[j][v])
        gap -= h[u] * size[j][v] + h[v] * size[j][u] + g[p] * size[q][i] + g[q] * size[p][i]
        sine = turn[j][u] * turn[j][u] + turn[j][v] * turn[j][v]
        gaps.append((select(sine > PARALLEL**2, gap * abs(gap) / sine, -FAR), float(i), float(j)))
    squared, own, theirs = _first_largest(gaps)
    return sqrt(abs(squared)) * sign(squared), own, theirs


def _box_edge(axis: Lanes, direction: Vec3) -> Lanes:
    """The edge along `axis` that lies furthest in a direction."""
    first, second = select(axis == 0, direction.y, direction.x), select(axis == 2, direction.y, direction.z)
    return 4 * axis + select(first > 0, 1.0, 0.0) + select(second > 0, 2.0, 0.0)


def hull_axis(one: Solid, two: Solid, place: Placement, enough: Lanes) -> Axis:
    """Between any two cores, of which the first has faces if either has. `enough` is as for `box_axis`.

    No face or edge parts them by more than it does any one point of the other core. So a *witness* is kept of
    each, its nearest point to the best face so far, and that rules out nearly all the rest.
    """
    back = place.inverse()
    (own, near_two), (theirs, near_one) = _best_face(one, two, place), _best_face(two, one, back)
    theirs = Axis(-place.axes.to_world(theirs.normal), theirs.separation, NONE, theirs.a)
    face = select(theirs.separation > own.separation + FACE_PREFERENCE, theirs, own)
    to_beat = face.separation + select(two.outline.points == 1, 0.0, FACE_PREFERENCE)
    best = Best(to_beat, face)
    with when(face.separation <= enough):
        witnesses = back.of_point(one.point(near_one)), place.of_point(two.point(near_two))
        _cross_edges(one, two, place, *witnesses, best)
        with when(two.radius > 0):  # A rounded shape also meets corners, and edges side-on.
            nearest = _nearest_edge(one, two, place)
            best.consider(two.radius > 0, nearest.separation, nearest)
    return best.value


def _best_face(solid: Solid, other: Solid, place: Placement) -> tuple[Axis, Lanes]:
    """The face with the largest gap to another core, and that one's nearest corner to it."""
    best = Best[Any](-FAR, (Vec3(0.0, 0.0, 1.0), NONE, 0.0))
    for face, number, real in solid.faces():
        normal, distance = solid.plane(face)
        towards, to_centre = -place.axes.to_local(normal), dot(normal, place.position) - distance
        with when(any_lane(real & (to_centre - other.reach(whole(best.value[2]), towards) > best.score))):
            reach, nearest = other.support(towards)
            best.consider(real, to_centre - reach, (normal, number, nearest))
    normal, number, nearest = best.value
    return Axis(normal, best.score, number, NONE), whole(nearest)


def _normals(solid: Solid, edge: Edge) -> tuple[Vec3, Vec3]:
    """Those of its two faces, at any length."""
    return edge.left.stretched(solid.shrink), edge.right.stretched(solid.shrink)


def _looks_at(solid: Solid, edge: Edge, point: Vec3, least: Lanes) -> Lanes:
    """False if no plane that rests on this edge has a point more than `least` outside it.

    The best is that of one of its two faces, unless the point lies between their normals.
    """
    (left, right), apart = map(unit, _normals(solid, edge)), point - solid.segment(edge).start
    over_left, over_right, cosine = dot(left, apart), dot(right, apart), dot(left, right)
    between = (over_left > cosine * over_right) & (over_right > cosine * over_left)
    return (over_left > least) | (over_right > least) | between


def _cross_edges(one: Solid, two: Solid, place: Placement, of_one: Vec3, of_two: Vec3, best: Best) -> None:
    """Consider the cross products of two edges whose arcs cross on the Gauss map.

    An edge's arc joins the normals of its two faces, and a capsule's is a whole circle. Each witness is in
    the other core's axes.
    """
    count, rounded, least = one.outline.edges, two.radius > 0, best.score
    for word in loop(0, select(two.outline.points > 1, (count + (WORD - 1)) // WORD, 0)):
        first, hopeful = word * WORD, Variable[Any](0)
        rows = one.outline.first_edge + first, minimum(count - first, WORD)
        for edge, number, real in one.shapes.edges.abreast(*rows):
            hopeful.value |= bits_of(real & _looks_at(one, edge, of_two, least)) << whole(in_lane(number, 0))
        with when(hopeful.value != 0):
            for edge, number, real in two.edges():
                wanted = real & (_looks_at(two, edge, of_one, least) | (widen(two.radius) > 0))
                with when(any_lane(wanted)):
                    theirs = place.of_segment(two.segment(edge))
                    normals = tuple(map(place.axes.to_world, _normals(two, edge)))
                    found = Variable(map_leaves(widen, Axis(Vec3(0.0, 0.0, 1.0), -FAR, 0.0, number)))
                    for bit in each_bit(hopeful.value):
                        own = one.segment(one.edge(first + bit))
                        crossed = _straddle(_normals(one, one.edge(first + bit)), theirs.along)
                        crossed &= wanted & (_straddle(normals, own.along) | (widen(two.radius) > 0))
                        with when(any_lane(crossed)):
                            normal, valid = _across(own, theirs.along)
                            gap = dot(normal, theirs.start - own.start)
                            facing = dot(normal, theirs.start - place.position) < select(rounded, FAR, 0.0)
                            better = crossed & valid & facing & (gap > found.value.separation)
                            found.value = select(better, Axis(normal, gap, first + bit, number), found.value)
                    best.consider(wanted, found.value.separation, found.value)


def _straddle(normals: tuple[Vec3, ...], along: Vec3) -> Lanes:
    """Whether an arc crosses the circle of directions that are square to an edge."""
    return dot(normals[0], along) * dot(normals[1], along) < 0


def _across(edge: Segment, other: Vec3) -> tuple[Vec3, Lanes]:
    """The outward unit vector across an edge and another; and whether there is one, or they are parallel."""
    axis = cross(edge.along, other)
    size = square(axis)
    valid = size > PARALLEL**2 * square(edge.along) * square(other)
    return axis * (sign(dot(axis, edge.start)) / sqrt(size + TINY)), valid


def nearest_points(a: Segment, b: Segment) -> tuple[Vec3, Vec3]:
    """Where two segments come nearest. Either may have no length."""
    apart, across = b.start - a.start, cross(a.along, b.along)
    aa, bb, ab = square(a.along) + TINY, square(b.along) + TINY, dot(a.along, b.along)
    s = clamp(dot(cross(apart, b.along), across) / (square(across) + TINY), 0.0, 1.0)
    t = clamp((s * ab - dot(apart, b.along)) / bb, 0.0, 1.0)
    s = clamp((t * ab + dot(apart, a.along)) / aa, 0.0, 1.0)
    return a.at(s), b.at(t)


def _nearest_edge(one: Solid, two: Solid, place: Placement) -> Axis:
    """The axis from the first's nearest edge to a point or a segment."""
    core, nearest = place.of_segment(two.segment(two.edge(0))), Best[Any](-FAR, (Vec3(0.0, 0.0, 0.0), 0.0))
    for edge, number, real in one.edges():
        near, far = nearest_points(one.segment(edge), core)
        nearest.consider(real, -square(far - near), (far - near, number))
    (towards, number), along = nearest.value, core.along
    # If the cores meet, any way across both will do. A capsule lies along its own z.
    aside = Vec3(-along.y, along.x, 0.0)
    aside = select(square(aside) > PARALLEL**2 * square(along), aside, Vec3(1.0, 0.0, 0.0))
    towards = select(length(towards) < 1e-3 * two.radius, aside, towards)
    normal = towards * (1 / length(towards))
    gap = dot(normal, place.position) - abs(dot(normal, along)) / 2 - one.support(normal)[0]
    return Axis(normal, gap, number, 0.0)
