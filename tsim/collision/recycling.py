"""Keeping a manifold's points while its two bodies barely move, in place of finding them again."""

from tsim.collision.colliders import Contacts
from tsim.collision.manifolds import Draft
from tsim.collision.solids import Proxy, relative_motion
from tsim.collision.space import FAR, Scalar, cross, dot, length, turn_between
from tsim.compute import ti
from tsim.compute.kernels import func
from tsim.constants import RECYCLED_SHARE, SAME_POINT


@func
def leeway(one: Proxy, two: Proxy, inner: Scalar) -> Scalar:
    """How far a pair may have drifted, and still keep its points through this frame's motion."""
    return ti.min(SAME_POINT, RECYCLED_SHARE * inner) - relative_motion(one, two)


@func
def _key(one: Proxy, two: Proxy) -> Scalar:
    apart, key = two.anchor - one.anchor, 0
    for part in ti.static((apart.x, apart.y, apart.z, one.reach + two.reach)):
        key = (key ^ ti.bit_cast(part, ti.i32)) * 739982445
        key = key ^ (key >> 15)
    return key & 0xFFFFFF


@func
def stamp(manifold: Draft, one: Proxy, two: Proxy, drift: Scalar) -> None:
    """Note how the two lie."""
    pose = manifold.pose
    pose.key, pose.apart = _key(one, two), two.offset - one.offset
    pose.orientation_a, pose.orientation_b = one.orientation, two.orientation
    manifold.drift = drift


@func
def recycle(contacts: Contacts, row: Scalar, one: Proxy, two: Proxy, room: Scalar) -> Scalar:
    """Whether the manifold in `row` has drifted less than `room`. If so, bring its separations up to date.

    Doing so twice changes nothing more, so a frame may still be started again.
    """
    drift = FAR
    if row >= 0 and room > 0:
        manifold = contacts.manifolds[row]
        was = manifold.pose
        moved = (two.offset - one.offset) - was.apart
        turn_a = turn_between(was.orientation_a, one.orientation)
        turn_b = turn_between(was.orientation_b, two.orientation)
        if was.key == _key(one, two):
            drift = manifold.drift + length(moved) + length(turn_a) * one.reach + length(turn_b) * two.reach
        if drift < room:
            normal = manifold.normal
            swing_a, swing_b = cross(normal, turn_a), cross(normal, turn_b)
            # Arms are from the centres of mass, and poses are those of the shapes' own centres.
            opened = dot(normal, moved) - dot(swing_b, two.shift) + dot(swing_a, one.shift)
            for k in range(manifold.count):
                point = manifold.points[k]
                point.separation += opened + dot(swing_b, point.arm_b) - dot(swing_a, point.arm_a)
                point.frame_impulse = 0.0
            stamp(manifold, one, two, drift)
    return drift < room
