"""Filling in a manifold: keeping its best four points, and taking over the last frame's impulses."""

from typing import Any

from tsim.collision.colliders import POINTS, Contacts
from tsim.collision.space import FAR, Scalar, Vector, cross, square, vector
from tsim.compute import ti
from tsim.compute.kernels import func
from tsim.constants import FACE_PREFERENCE, MATCH_DISTANCE, SAME_POINT, SLOP

_BACKSTOP = -1

Draft = Any
"""A `Manifold` as a `func` sees it, with Taichi's own numbers and vectors for members."""


@func
def offer(manifold: Draft, point: Vector, separation: Scalar, feature: Scalar) -> None:
    """Add a point, which waits in `arm_a`. If that makes five, the least useful one goes."""
    count = manifold.count
    place = count
    for k in range(count):
        if square(manifold.points[k].arm_a - point) < SAME_POINT**2:
            place = -1
    if place == POINTS:
        place = _least_useful(manifold, point, separation)
    if 0 <= place < POINTS:
        kept = manifold.points[place]
        kept.arm_a, kept.separation, kept.feature = point, separation, feature & 0xFFFFFF
        manifold.count = ti.max(count, place + 1)


@func
def _least_useful(manifold: Draft, point: Vector, separation: Scalar) -> Scalar:
    """Of a full manifold's points and a fifth: one that is well clear, or else that adds least area."""
    deepest, furthest, least, next_least, most = POINTS, POINTS, separation, FAR, separation
    for k in range(POINTS):
        gap = manifold.points[k].separation
        next_least = ti.min(next_least, ti.max(least, gap))
        if gap < least:
            deepest, least = k, gap
        if gap > most:
            furthest, most = k, gap
    choice = furthest
    if most < ti.max(least, 0.0) + SLOP:
        largest = -1.0
        for turn in range(POINTS + 1):
            out = POINTS - turn  # The newcomer first, so that it must do clearly better to get in.
            a, b, c, d = [
                ti.select(out == k, point, manifold.points[k].arm_a) for k in ti.static(range(POINTS))
            ]
            area = ti.max(
                square(cross(a - b, c - d)), square(cross(a - c, b - d)), square(cross(a - d, b - c))
            )
            if area > largest * 1.02 and (out != deepest or least > next_least - FACE_PREFERENCE):
                choice, largest = out, area
    return choice


@func
def add_backstop(manifold: Draft, point: Vector, separation: Scalar) -> None:
    """Add a point under a fast body's centre, if need be in place of the one that is furthest off.

    The solver takes arms to be fixed through a frame. So a hard blow on a corner only sets the body spinning,
    and without this its centre would carry on through.
    """
    place, least, most = manifold.count, FAR, -FAR
    for k in range(ti.select(place == POINTS, POINTS, 0)):
        gap = manifold.points[k].separation
        place, least, most = ti.select(gap > most, k, place), ti.min(least, gap), ti.max(most, gap)
    if manifold.count < POINTS or most > least + SLOP:
        kept = manifold.points[place]
        kept.arm_a, kept.separation, kept.feature = point, separation, _BACKSTOP
        manifold.count = ti.max(manifold.count, place + 1)


@func
def refer_to_centres(manifold: Draft, shift_a: Vector, shift_b: Vector) -> None:
    """Turn arms from the shapes' own centres into arms from the centres of mass."""
    for k in range(manifold.count):
        manifold.points[k].arm_a += shift_a
        manifold.points[k].arm_b += shift_b


@func
def find(contacts: Contacts, mover: Scalar, b: Scalar) -> Scalar:
    """The row of a pair's manifold, or -1."""
    row, left = contacts.first[mover], contacts.first[mover + 1] - contacts.first[mover]
    found = -1
    if left > 0:
        while left > 1:  # As many turns for each b, which a CPU can predict.
            half = left >> 1
            row, left = row + ti.select(contacts.manifolds[row + half].b <= b, half, 0), left - half
        found = ti.select(contacts.manifolds[row].b == b, row, -1)
    return found


@func
def inherit(manifold: Draft, contacts: Contacts, row: Scalar) -> None:
    """Set what the solver owns, from the pair's old manifold if `row` names one."""
    old, old_count = contacts.manifolds[ti.max(row, 0)], 0
    manifold.friction, manifold.twist = vector(0, 0, 0), 0.0
    if row >= 0:
        old_count = old.count
        manifold.friction, manifold.twist = old.friction, old.twist
    taken, count = 0, manifold.count
    for k in range(count):
        point, match, nearest = manifold.points[k], -1, MATCH_DISTANCE**2
        for j in range(old_count):
            was = old.points[j]
            apart = ti.min(square(was.arm_a - point.arm_a), square(was.arm_b - point.arm_b))
            apart = ti.select(was.feature == point.feature, 0.0, apart)
            better = (apart < nearest) & (taken >> j & 1 == 0)
            match, nearest = ti.select(better, j, match), ti.select(better, apart, nearest)
        point.impulse = ti.select(match < 0, 0.0, old.points[ti.max(match, 0)].impulse)
        point.frame_impulse, taken = 0.0, taken | (1 << match + 1) >> 1
    for k in range(count, POINTS):  # Or they would keep what some other pair left here.
        point = manifold.points[k]
        point.arm_a, point.arm_b = vector(0, 0, 0), vector(0, 0, 0)
        point.separation, point.feature, point.impulse, point.frame_impulse = 0.0, 0, 0.0, 0.0
