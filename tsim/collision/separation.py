"""The separating axis theorem: the direction in which two convex cores are furthest apart, or overlap least.

Everything here is in the first solid's axes. Each search gives an axis: a normal from the first to the
second, the separation along it, and the feature of each solid that makes it.
"""

from typing import Any

from tsim.collision.shapes import FACE_BITS
from tsim.collision.solids import Proxy, Solid
from tsim.collision.space import (
    FAR,
    Frame,
    Scalar,
    Vector,
    cross,
    dot,
    length,
    nearest_points,
    parts,
    square,
    unit,
    vector,
)
from tsim.compute import ti
from tsim.compute.kernels import func
from tsim.compute.lanes import Lanes, select, sign, sqrt
from tsim.constants import FACE_PREFERENCE, PARALLEL

NONE = -1
"""In place of a feature. A face has NONE for its partner; otherwise both are edges."""

_BATCH = 31  # Edges that one integer has bits for.

Axis = tuple[Vector, Scalar, Scalar, Scalar]


@func
def box_axis(one: Proxy, two: Proxy, frame: Frame, position: Vector, enough: Scalar) -> Axis:
    """Between the boxes around two cores. It may stop at any axis that parts them by more than `enough`."""
    half, other = one.half, two.half
    apart = position + frame.outward(two.middle) - one.middle
    seen = frame.inward(apart)
    x, y, z = ti.abs(frame.x), ti.abs(frame.y), ti.abs(frame.z)
    first, own = _largest(ti.abs(apart) - half - (x * other.x + y * other.y + z * other.z))
    second, theirs = _largest(ti.abs(seen) - other - vector(dot(x, half), dot(y, half), dot(z, half)))
    separation, normal, a, b = first, _basis(own), 0, NONE
    if second > first + FACE_PREFERENCE:
        separation, normal, a, b = second, frame.outward(_basis(theirs)), NONE, 0
    if separation <= enough:
        gap, pair = _edge_gaps(frame, apart, half, other)
        if gap > separation + FACE_PREFERENCE:
            own, theirs = pair >> 2, pair & 3
            separation, normal, a, b = gap, unit(cross(_basis(own), frame.outward(_basis(theirs)))), 0, 0
    normal *= ti.select(dot(normal, apart) < 0, -1.0, 1.0)
    if b == NONE:
        a = 2 * own + ti.select(dot(normal, vector(1, 1, 1)) > 0, 1, 0)
    elif a == NONE:
        b = 2 * theirs + ti.select(dot(seen, _basis(theirs)) < 0, 1, 0)
    else:
        a, b = _box_edge(own, normal), _box_edge(theirs, -frame.inward(normal))
    return normal, separation, a, b


def _best(values: list[Lanes], names: list[int]) -> tuple[Lanes, Lanes]:
    best = values[0], names[0]
    for value, name in zip(values[1:], names[1:], strict=True):
        best = select(value > best[0], (value, name), best)
    return best  # type: ignore[return-value]


def _largest(values: Vector) -> tuple[Lanes, Lanes]:
    return _best(parts(values), [0, 1, 2])


def _basis(axis: Scalar) -> Vector:
    return vector(*(select(Lanes(axis) == k, 1.0, 0.0) for k in range(3)))


def _edge_gaps(frame: Frame, apart: Vector, half: Vector, other: Vector) -> tuple[Lanes, Lanes]:
    """The widest gap along the cross product of axis i of one box and axis j of the other, and 4i + j."""
    axes, t, h, g = [parts(axis) for axis in (frame.x, frame.y, frame.z)], *map(parts, (apart, half, other))
    size = [[Lanes(ti.abs(part)) for part in axis] for axis in axes]
    gaps = []
    for i in range(3):
        for j in range(3):
            u, v, p, q = (i + 1) % 3, (i + 2) % 3, (j + 1) % 3, (j + 2) % 3
            gap = Lanes(ti.abs(t[v] * axes[j][u] - t[u] * axes[j][v]))
            gap -= h[u] * size[j][v] + h[v] * size[j][u] + g[p] * size[q][i] + g[q] * size[p][i]
            sine = axes[j][u] * axes[j][u] + axes[j][v] * axes[j][v]
            gaps.append(select(sine > PARALLEL**2, gap * Lanes(ti.abs(gap)) / sine, -FAR))
    squared, pair = _best(gaps, [4 * i + j for i in range(3) for j in range(3)])
    return sqrt(abs(squared)) * sign(squared), pair


@func
def _box_edge(axis: Scalar, direction: Vector) -> Scalar:
    """The edge along `axis` that lies furthest in a direction."""
    first, second = (
        ti.select(axis == 0, direction.y, direction.x),
        ti.select(axis == 2, direction.y, direction.z),
    )
    return 4 * axis + ti.select(first > 0, 1, 0) + ti.select(second > 0, 2, 0)


@func
def support(solid: Solid, direction: Vector) -> tuple[Scalar, Scalar]:
    """How far the core reaches in a direction of its own axes, and the point that does."""
    stretched, first = direction * solid.scale, solid.outline.first_point
    furthest, which = -FAR, 0
    for index in range(solid.outline.points):
        distance = dot(solid.shapes.corners[first + index].point, stretched)
        further = distance > furthest
        furthest, which = ti.select(further, distance, furthest), ti.select(further, index, which)
    return furthest, which


@func
def hull_axis(one: Solid, two: Solid, frame: Frame, position: Vector, guess: Vector, enough: Scalar) -> Axis:
    """Between any two cores, of which the first has faces if either has. `enough` is as for `box_axis`.

    No face or edge parts them by more than it does any one point of the other core. So a *witness* is kept of
    each, its nearest point along the best axis so far, and that rules out nearly all the rest.
    """
    reach_one, near_one = support(one, guess)
    reach_two, near_two = support(two, -frame.inward(guess))
    normal, separation, a, b = guess, dot(guess, position) - reach_one - reach_two, 0, 0
    if separation <= enough:
        of_two = position + frame.outward(two.point(near_two))
        separation, a, of_two = _best_face(one, two, frame, position, of_two, -FAR)
        normal, b, back, seen = (
            one.normal(one.face(ti.max(a, 0))),
            NONE,
            frame.inverse(),
            -frame.inward(position),
        )
        of_one = seen + back.outward(one.point(near_one))
        if separation <= enough:
            gap, face, of_one = _best_face(two, one, back, seen, of_one, separation + FACE_PREFERENCE)
            if face != NONE:
                separation, normal, a, b = gap, -frame.outward(two.normal(two.face(face))), NONE, face
        if separation <= enough:
            across, gap, i, j = _crossed_edges(
                one, two, frame, position, of_one, of_two, separation + FACE_PREFERENCE
            )
            if two.radius > 0:
                # A rounded shape also meets corners, and edges side-on.
                towards, distance, nearest = _nearest_edge(one, two, frame, position)
                if distance > gap:
                    across, gap, i, j = towards, distance, nearest, 0
            if gap > separation + ti.select(two.outline.points == 1, 0.0, FACE_PREFERENCE):
                separation, normal, a, b = gap, across, i, j
    return normal, separation, a, b


@func
def _best_face(
    solid: Solid, other: Solid, frame: Frame, position: Vector, start: Vector, to_beat: Scalar
) -> tuple[Scalar, Scalar, Vector]:
    """The largest gap from a face to another core, that face, and the other's nearest point to it.

    `start` is a point of the other. The face is NONE if there is none that does better than `to_beat`.
    """
    witness, likeliest, highest = start, 0, -FAR
    for index in range(solid.outline.faces):
        height = solid.height(solid.face(index), witness)
        higher = height > highest
        highest, likeliest = ti.select(higher, height, highest), ti.select(higher, index, likeliest)
    separation, best = to_beat, NONE
    for turn in range(ti.select(highest > to_beat, solid.outline.faces, 0)):
        index = ti.select(turn == 0, likeliest, ti.select(turn == likeliest, 0, turn))
        face = solid.face(index)
        if solid.height(face, witness) > separation:
            outward = solid.normal(face)
            reach, nearest = support(other, -frame.inward(outward))
            gap = dot(outward, position - solid.corner(face.first)) - reach
            if gap > separation:
                separation, best, witness = gap, index, position + frame.outward(other.point(nearest))
    return separation, best, witness


@func
def _faces_below(solid: Solid, point: Vector, least: Scalar) -> Scalar:
    """The faces that a point is outside of, or more than `least` so, as bits like `Edge.faces`."""
    bits = 0
    for index in range(solid.outline.faces):
        outside = solid.height(solid.face(index), point) > ti.min(least, 0.0)
        bits = bits | ti.select(outside, 1 << index % FACE_BITS, 0)
    return bits


@func
def _looks_at(solid: Solid, edge: Any, point: Vector, least: Scalar) -> Scalar:
    """False if no plane that rests on this edge has a point more than `least` outside it.

    The best is that of one of its two faces, unless the point lies between their normals.
    """
    left, right = unit(edge.left * solid.shrink), unit(edge.right * solid.shrink)
    apart = point - edge.start * solid.scale
    over_left, over_right, cosine = dot(left, apart), dot(right, apart), dot(left, right)
    between = (over_left > cosine * over_right) & (over_right > cosine * over_left)
    return (over_left > least) | (over_right > least) | between


@func
def _crossed_edges(
    one: Solid, two: Solid, frame: Frame, position: Vector, of_one: Vector, of_two: Vector, to_beat: Scalar
) -> Axis:
    """The best cross product of two edges, among those whose arcs cross on the Gauss map.

    An edge's arc joins the normals of its two faces, and a capsule's is a whole circle. Stretching changes
    none of the signs, so the second's edge is taken to where the first is not stretched. Each witness is
    in the other core's axes.
    """
    separation, normal, a, b = -FAR, vector(0, 0, 1), 0, 0
    count, rounded = one.outline.edges, two.radius > 0
    own_faces, their_faces = _faces_below(one, of_two, to_beat), _faces_below(two, of_one, to_beat)
    possible = (own_faces != 0) & ((their_faces != 0) | (two.outline.points == 2))
    for batch in range(ti.select(possible, (count + _BATCH - 1) // _BATCH, 0)):
        first, hopeful = one.outline.first_edge + batch * _BATCH, 0
        for k in range(ti.min(_BATCH, count - batch * _BATCH)):
            edge = one.shapes.edges[first + k]
            if edge.faces & own_faces:
                hopeful = hopeful | ti.select(_looks_at(one, edge, of_two, to_beat), 1 << k, 0)
        for j in range(ti.select(hopeful != 0, two.outline.edges, 0)):
            theirs = two.edge(j)
            wanted = rounded
            if theirs.faces & their_faces:
                wanted = _looks_at(two, theirs, of_one, to_beat)
            if wanted:
                along = frame.outward(theirs.along * two.scale)
                shrunk, left_to_try = along * one.shrink, hopeful
                left = frame.outward(theirs.left * two.shrink) * one.scale
                right = frame.outward(theirs.right * two.shrink) * one.scale
                while left_to_try:
                    k = 31 - ti.math.clz(left_to_try)
                    edge, left_to_try = one.shapes.edges[first + k], left_to_try ^ (1 << k)
                    straddled = dot(edge.left, shrunk) * dot(edge.right, shrunk) < 0
                    if straddled & (rounded | (dot(left, edge.along) * dot(right, edge.along) < 0)):
                        start, arm = edge.start * one.scale, frame.outward(theirs.start * two.scale)
                        axis = _across(edge.along * one.scale, along, start)
                        gap = dot(axis, position + arm - start)
                        if gap > separation and square(axis) > 0 and (rounded or dot(axis, arm) < 0):
                            separation, normal, a, b = gap, axis, batch * _BATCH + k, j
    return normal, separation, a, b


@func
def _across(first: Vector, second: Vector, outward: Vector) -> Vector:
    """The unit vector across two edges that lies toward `outward`; or zero, if they are parallel."""
    axis = cross(first, second)
    way = ti.select(dot(axis, outward) < 0, -1.0, 1.0)
    return unit(axis) * ti.select(square(axis) > PARALLEL**2 * square(first) * square(second), way, 0.0)


@func
def _nearest_edge(one: Solid, two: Solid, frame: Frame, position: Vector) -> tuple[Vector, Scalar, Scalar]:
    """The axis from the first's nearest edge to a point or a segment, its separation, and the edge."""
    along = frame.outward(two.edge(0).along * two.scale)
    start, least, towards, which = position - along * 0.5, FAR, vector(0, 0, 0), 0
    for index in range(one.outline.edges):
        edge = one.edge(index)
        near, far = nearest_points(edge.start * one.scale, edge.along * one.scale, start, along)
        if square(far - near) < least:
            least, towards, which = square(far - near), far - near, index
    if length(towards) < 1e-3 * two.radius:
        # The cores meet, so any way across both will do. A capsule lies along its own z.
        towards = vector(-along.y, along.x, 0)
        if square(towards) <= PARALLEL**2 * square(along):
            towards = vector(1, 0, 0)
    normal = unit(towards)
    return normal, dot(normal, position) - ti.abs(dot(normal, along)) / 2 - support(one, normal)[0], which
