"""The separating axis theorem: the direction in which two convex cores are furthest apart, or overlap least.

Everything here is in the first solid's axes. Each search gives an axis: a normal from the first to the
second, the separation along it, and the feature of each solid that makes it.
"""

from typing import Any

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
        furthest, which = ti.max(furthest, distance), ti.select(distance > furthest, index, which)
    return furthest, which


@func
def hull_axis(one: Solid, two: Solid, frame: Frame, position: Vector, enough: Scalar) -> Axis:
    """Between any two cores, of which the first has faces if either has. `enough` is as for `box_axis`.

    No face or edge parts them by more than it does the ball inside the other, which rules most of them out.
    """
    # The line of centres is no candidate, but it is enough for most pairs that are well apart.
    normal, a, b = unit(position), 0, 0
    separation = dot(normal, position) - support(one, normal)[0] - support(two, -frame.inward(normal))[0]
    if separation <= enough:
        separation = -FAR
        for index in range(one.outline.faces):
            face = one.face(index)
            outward = one.normal(face)
            height = dot(outward, position - one.corner(face.first))
            if height - two.inner > separation and separation <= enough:
                gap = height - support(two, -frame.inward(outward))[0]
                if gap > separation:
                    separation, normal, a, b = gap, outward, index, NONE
    to_beat, seen = separation + FACE_PREFERENCE, frame.inward(position)
    for index in range(ti.select(separation > enough, 0, two.outline.faces)):
        face = two.face(index)
        own = two.normal(face)
        height = -dot(own, seen + two.corner(face.first))
        if height - one.inner > to_beat and separation <= enough:
            outward = frame.outward(own)
            gap = height - support(one, -outward)[0]
            if gap > to_beat:
                to_beat, separation, normal, a, b = gap, gap, -outward, NONE, index
    if separation <= enough:
        across, gap, i, j = _crossed_edges(one, two, frame, position, separation)
        if two.radius > 0:
            # A rounded shape also meets corners, and edges side-on.
            towards, distance, nearest = _nearest_edge(one, two, frame, position)
            if distance > gap:
                across, gap, i, j = towards, distance, nearest, 0
        if gap > separation + ti.select(two.outline.points == 1, 0.0, FACE_PREFERENCE):
            separation, normal, a, b = gap, across, i, j
    return normal, separation, a, b


@func
def _looks_at(solid: Solid, edge: Any, point: Vector, least: Scalar) -> Scalar:
    """False if no plane that rests on this edge has a point as much as `least` outside it."""
    left, right = unit(edge.left / solid.scale), unit(edge.right / solid.scale)
    apart = point - edge.start * solid.scale
    most = ti.max(dot(left, apart), dot(right, apart), 0.0)
    # Halfway between two normals, their mean is shorter than 1 by the cosine of half their angle.
    return (least <= 0) | (2 * most * most >= least * least * (1 + dot(left, right)))


@func
def _crossed_edges(one: Solid, two: Solid, frame: Frame, position: Vector, to_beat: Scalar) -> Axis:
    """The best cross product of two edges, among those whose arcs cross on the Gauss map.

    An edge's arc joins the normals of its two faces, and a capsule's is a whole circle. Stretching changes
    none of the signs, so the second's edge is taken to where the first is not stretched.
    """
    separation, normal, a, b = -FAR, vector(0, 0, 1), 0, 0
    count, rounded, seen = one.outline.edges, two.radius > 0, -frame.inward(position)
    for batch in range(ti.select(two.outline.points > 1, (count + _BATCH - 1) // _BATCH, 0)):
        first, hopeful = one.outline.first_edge + batch * _BATCH, 0
        for k in range(ti.min(_BATCH, count - batch * _BATCH)):
            hopeful = hopeful | ti.select(
                _looks_at(one, one.shapes.edges[first + k], position, to_beat + two.inner), 1 << k, 0
            )
        for j in range(ti.select(hopeful != 0, two.outline.edges, 0)):
            theirs = two.edge(j)
            if rounded | _looks_at(two, theirs, seen, to_beat + one.inner):
                along = frame.outward(theirs.along * two.scale)
                shrunk, left_to_try = along / one.scale, hopeful
                left = frame.outward(theirs.left / two.scale) * one.scale
                right = frame.outward(theirs.right / two.scale) * one.scale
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
