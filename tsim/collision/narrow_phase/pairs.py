"""The points of two bodies, a pair in each lane: sweep them to where they first meet, and clip them there."""

from dataclasses import dataclass, replace
from typing import Any

from tsim.collision.colliders import POINTS, Manifold, Mode
from tsim.collision.geometry import FAR
from tsim.collision.narrow_phase.clipping import Wants, clip
from tsim.collision.narrow_phase.manifolds import Patch, Touch, offered
from tsim.collision.narrow_phase.separation import NONE, Axis, box_axis, hull_axis
from tsim.collision.shapes import Kind, Shapes
from tsim.collision.solids import DRIVEN, Placement, Proxy, Solid, relative_motion
from tsim.compute.lanes.arithmetic import Lanes, map_leaves, maximum, minimum, select, unless, whole
from tsim.compute.lanes.flow import Variable, any_lane, as_long_as, enclosed, fetch_alike, when, widen
from tsim.compute.lanes.picking import lanes_where
from tsim.compute.lanes.tables import either
from tsim.compute.lanes.vectors import ZERO, Axes, Quat, Vec3, cross, dot, length
from tsim.constants import MARGIN, SLOP, SWEEP_STEPS


@dataclass(frozen=True)
class _Moment:
    """How two shapes lie at some time in the frame, from 0 to 1."""

    time: Lanes
    apart: Vec3
    one: Quat
    two: Quat

    def seen_from_one(self) -> tuple[Axes, Placement]:
        """The first's axes, and the second in those."""
        axes = self.one.axes()
        return axes, Placement((self.one.inverse() * self.two).axes(), axes.to_local(self.apart))


def touch(shapes: Shapes, a: Proxy, b: Proxy, wanted: Lanes, scratch: Manifold) -> Patch:
    """Where two bodies come within the margin in this frame. The count is 0 where they do not."""
    flip = a.kind == int(Kind.ROUND)
    fixed = (minimum(a.mode, b.mode) == int(Mode.FIXED)) | (maximum(a.mode, b.mode) == DRIVEN)
    slack = select(fixed, a.slack + b.slack, 0.0)
    motion = relative_motion(a, b)
    meets, moment, axis = _sweep(shapes, either(flip, b, a), either(flip, a, b), wanted, motion, slack)
    patch = Variable(map_leaves(widen, Patch(ZERO, 0.0, (Touch(ZERO, ZERO, 0.0, 0.0),) * POINTS)))
    with when(any_lane(meets)):
        swap = axis.a == NONE  # From here on, a face is always the first's.
        moment = select(swap, _Moment(moment.time, -moment.apart, moment.two, moment.one), moment)
        axis = select(swap, Axis(-axis.normal, axis.separation, axis.b, axis.a), axis)
        flip = select(swap, 1.0, 0.0) != select(flip, 1.0, 0.0)
        one, two, (axes, place) = either(flip, b, a), either(flip, a, b), moment.seen_from_one()
        plunging = (two.reach > 0) & (dot(axis.normal, one.travel - two.travel) > two.inner / 2)
        wants = Wants(
            wait=moment.time,
            limit=maximum(axis.separation, 0.0) + MARGIN + 2 * motion,
            needed_within=SLOP + slack,
            size_over=one.reach - two.reach,
            backstop=select(plunging, two.inner, 0.0),
        )
        inward, sizes = replace(axis, normal=axes.to_local(axis.normal)), _sizes(one, two)
        found = Variable[Any](map_leaves(widen, (0.0, [(ZERO, 0.0, 0.0)] * POINTS)))
        for lane in lanes_where(meets):
            clip(*_solids(shapes, lane.of(sizes)), lane.of(place), lane.of(inward), lane.of(wants), scratch)
            lane.put(found, offered(scratch))
        with enclosed():
            count, points = found.value
            touches = [
                _refer_back(one, two, moment, axis.normal, Touch(axes.to_world(point), ZERO, *rest), flip)
                for point, *rest in points
            ]
            patch.value = Patch(select(flip, -axis.normal, axis.normal), count, tuple(touches))
    return patch.value


def _sizes(*proxies: Proxy) -> list[tuple]:
    """What a `Solid` is made from."""
    return [(proxy.shape, proxy.scale, proxy.radius) for proxy in proxies]


def _solids(shapes: Shapes, sizes: list[tuple]) -> tuple[Solid, Solid]:
    return Solid(shapes, *sizes[0]), Solid(shapes, *sizes[1])


def _sweep(
    shapes: Shapes, one: Proxy, two: Proxy, wanted: Lanes, motion: Lanes, slack: Lanes
) -> tuple[Lanes, _Moment, Axis]:
    """Whether they meet, when, and along which axis of the world.

    This is conservative advancement: they cannot meet before the gap along the best axis has closed.
    """
    radii, travel, sizes = one.radius + two.radius, two.travel - one.travel, _sizes(one, two)
    start = _Moment(
        widen(0.0), (two.anchor - one.anchor) + (two.offset - one.offset), one.orientation, two.orientation
    )
    halves, turns, reaches = (one.half, two.half), (one.turn, two.turn), (one.reach, two.reach)
    graze = minimum(SLOP, one.inner / 2, two.inner / 2)
    boxes = (one.kind == int(Kind.BOX)) & (two.kind == int(Kind.BOX))
    middles = [_middle(shapes, proxy) for proxy in (one, two)]

    step, going, moment = Variable[Any](0), Variable(wanted), Variable(start)
    outcome = Variable((widen(0.0), map_leaves(widen, Axis(ZERO, 0.0, 0.0, 0.0))))
    for _ in as_long_as(lambda: any_lane(going.value) & (step.value < SWEEP_STEPS)):
        now, live = moment.value, going.value
        (axes, place), left = now.seen_from_one(), 1 - now.time
        enough = MARGIN + slack + radii + motion * maximum(left, 0.0)
        best = Variable(outcome.value[1])
        with enclosed():
            best.value = box_axis(*halves, place.axes, place.of_point(middles[1]) - middles[0], enough)
        for lane in lanes_where(live & unless(boxes) & (best.value.separation <= enough)):
            lane.put(best, hull_axis(*_solids(shapes, lane.of(sizes)), *lane.of((place, enough))))
        axis = best.value
        normal, gap, near = axes.to_world(axis.normal), axis.separation - radii, axis.separation <= enough
        step.value += 1
        # They have met, or the steps have run out.
        met = gap < select(step.value == SWEEP_STEPS, FAR, select(step.value == 1, -graze, 0.0))

        spin = length(cross(turns[0], normal)) * reaches[0] + length(cross(turns[1], normal)) * reaches[1]
        closing = -dot(travel, normal)
        rate = maximum(spin + closing, 0.0)
        # Head on, go a little past the meeting. If they only graze, as a box does that slides over the seam
        # between two others, the axis there is the one that lets them pass.
        head_on = (radii == 0) & (closing > maximum(length(travel) / 2, 4 * spin, SLOP / 50))
        beyond = select(head_on, MARGIN, 0.0)  # The solver heeds a contact that is this near at the end.
        further = (rate * left + minimum(beyond, rate) > gap) & (head_on | (minimum(gap, motion) >= SLOP))
        meets = select(near & (met | further | (gap - rate * left < MARGIN + slack)), 1.0, 0.0)
        outcome.value = select(live, (meets, replace(axis, normal=normal, separation=gap)), outcome.value)

        going.value = live = live & near & further & unless(met)
        with when(any_lane(live)):
            time = now.time + (gap + select(head_on, graze, -SLOP / 10)) / rate
            turned = start.one.turned(turns[0] * time), start.two.turned(turns[1] * time)
            moment.value = select(live, _Moment(time, start.apart + travel * time, *turned), now)
    meets, axis = outcome.value
    return meets > 0, moment.value, axis


def _middle(shapes: Shapes, proxy: Proxy) -> Vec3:
    """That of the box around a core. Only a hull's is not its centre."""
    middle = Variable(map_leaves(widen, ZERO))
    with when(any_lane(proxy.kind == int(Kind.HULL))):
        own = fetch_alike(lambda shape: shapes.outlines.item(whole(shape)).form.middle, proxy.shape)
        middle.value = own.stretched(proxy.scale)
    return middle.value


def _refer_back(one: Proxy, two: Proxy, moment: _Moment, normal: Vec3, point: Touch, flip: Lanes) -> Touch:
    """Turn a point on the second, from the first's centre, into arms and a gap at the frame's start."""
    gap = point.separation
    on_two = point.arm_a - normal * (minimum(gap, 0.0) / 2)  # Midway through an overlap.
    arm_one, arm_two = on_two - normal * maximum(gap, 0.0), on_two - moment.apart
    opening = dot(normal, two.travel + cross(two.turn, arm_two) - one.travel - cross(one.turn, arm_one))
    arm_a, arm_b = select(flip, (arm_two, arm_one), (arm_one, arm_two))
    return Touch(arm_a, arm_b, maximum(gap - opening * moment.time, minimum(gap, 0.0)), point.feature)
