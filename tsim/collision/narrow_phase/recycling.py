"""Keeping a manifold's points while its two bodies barely move, in place of finding them again.

It serves a pair in each lane, or one pair as scalars.
"""

from typing import Any

from tsim.collision.colliders import Contacts, Manifold
from tsim.collision.solids import Proxy, relative_motion
from tsim.compute.lanes.arithmetic import Lanes, leaves, map_leaves, minimum, select, sign, whole
from tsim.compute.lanes.flow import Variable, any_lane, fetch, when
from tsim.compute.lanes.picking import lanes_where
from tsim.compute.lanes.tables import fill
from tsim.compute.lanes.vectors import Quat, Vec3, cross, dot, length
from tsim.compute.taichi import ti
from tsim.constants import RECYCLED_SHARE, SAME_POINT


def leeway(one: Proxy, two: Proxy, inner: Lanes) -> Lanes:
    """How far a pair may have drifted, and still keep its points through this frame's motion."""
    return minimum(SAME_POINT, RECYCLED_SHARE * inner) - relative_motion(one, two)


def _hash(*parts: Lanes) -> Lanes:
    key: Any = 0
    for part in parts:
        key = Lanes(ti.bit_cast(part, ti.i32) ^ key) * 739982445
        key = Lanes(key ^ (key >> 15))
    return key & 0xFFFFFF


def pose_of(one: Proxy, two: Proxy) -> tuple[Lanes, Vec3, Quat, Quat]:
    """The members of a `Pose`."""
    key = fetch(_hash, *leaves(two.anchor - one.anchor), one.reach + two.reach)
    return key, two.offset - one.offset, one.orientation, two.orientation


def _turn_between(before: Quat, after: Quat) -> Vec3:
    """The turn from one orientation to a near one, in world axes, as axis times angle.

    It is taken from their difference, so equal ones give exactly zero even where a GPU fuses multiply-adds.
    """
    step = map_leaves(Lanes.__sub__, after, before) * before.inverse()
    return Vec3(step.x, step.y, step.z) * (2 * sign(step.w - 1))


def recycle(contacts: Contacts, row: Lanes, old: Manifold, one: Proxy, two: Proxy, room: Lanes) -> Lanes:
    """Whether `old`, from `row`, has drifted less than `room`. If so, bring its separations up to date there.

    Doing so twice changes nothing more, so a frame may still be started again.
    """
    slow = (row >= 0) & (room > 0)
    kept = Variable(slow)
    with when(any_lane(slow)):
        was, pose = old.pose, pose_of(one, two)
        moved = pose[1] - was.apart
        turn_a, turn_b = map(_turn_between, (was.orientation_a, was.orientation_b), pose[2:])
        drift = old.drift + length(moved) + length(turn_a) * one.reach + length(turn_b) * two.reach
        kept.value = slow & (was.key == pose[0]) & (drift < room)
        swing_a, swing_b = cross(old.normal, turn_a), cross(old.normal, turn_b)
        # Arms are from the centres of mass, and poses are those of the shapes' own centres.
        opened = dot(old.normal, moved) - dot(swing_b, two.shift) + dot(swing_a, one.shift)
        changes = [opened + dot(swing_b, point.arm_b) - dot(swing_a, point.arm_a) for point in old.points]
        gaps = [
            select(old.count > k, point.separation + change, 0.0)
            for k, (point, change) in enumerate(zip(old.points, changes, strict=True))
        ]
        for lane in lanes_where(kept.value):
            manifold = contacts.manifolds.item(whole(lane.of(row)))
            for point, gap in zip(manifold.points, lane.of(gaps), strict=True):
                point.separation, point.frame_impulse = gap, 0.0  # type: ignore[assignment]
            fill(manifold.pose, [lane.of(pose)])
            manifold.drift = lane.of(drift)
    return kept.value
