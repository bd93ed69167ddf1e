"""Rigid bodies, and moving them by semi-implicit Euler."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tsim.collision.colliders import Collider, Layout, Mode
from tsim.compute.lanes.arithmetic import Lanes, floor, map_leaves, minimum, select, sqrt
from tsim.compute.lanes.flow import any_lane, loop, when
from tsim.compute.lanes.tables import Record, Table
from tsim.compute.lanes.vectors import ZERO, Quat, Symmetric, Vec3, cross, length, square
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import Bundle, kernel
from tsim.constants import ANCHOR_GRID, FRAME, SLEEP_SPEED

_LARGEST_TURN, _MOST_STEPS = 0.1, 32
"""Radians in one step of a free body's turning, which then loses a ten-millionth of its energy; and steps."""


class BodyProperties(Record):
    """A body's mass properties and material. A fixed one has zeros for its inverses."""

    inverse_mass: Lanes
    inertia: Symmetric
    """About the centre of mass, in its own axes."""
    inverse_inertia: Symmetric
    reach: Lanes
    """Metres from the centre of mass to its farthest point."""
    smallness: Lanes
    """FULL_SIZE over its inner radius, less 1. It is 0 for a larger body, a fixed one or a car."""
    capsule_radius: Lanes
    """0 for any other shape."""
    restitution: Lanes
    static_friction: Lanes
    dynamic_friction: Lanes
    strength: Lanes
    """The force under which a piece of scenery gives way, or 0 if it never does."""


@dataclass(frozen=True)
class Request:
    """The most that a body's contacts have asked of `mass_scaling` in a substep."""

    mass: Lanes
    load: Lanes
    """Their impulse."""
    burden: Lanes
    """The mass that presses on it, perhaps through other light bodies."""


class Motion(Record):
    """A body's state beyond its collider's, in world axes."""

    force: Vec3
    """The user's, as is `torque`."""
    torque: Vec3
    impact: Lanes
    """The largest contact impulse of a frame, in this call of `step`."""
    rest_time: Lanes
    moved: Vec3
    """Since the frame began, as is `turned`: axis times angle."""
    turned: Vec3
    inverse_mass: Lanes
    """With `added_mass`, as is the inertia. That is as the body lay when the frame began."""
    inverse_inertia: Symmetric
    added_mass: Lanes
    """This and the rest are those of `mass_scaling`."""
    burden: Lanes
    asked: Request
    last_velocity: Vec3
    lagging_velocity: Vec3


class Conditions(Record):
    """What may change between frames and is the same for every body."""

    block = 1
    gravity: Vec3
    first_frame: Lanes
    """1 in the first frame of a call of `step`, else 0. `last_frame` is alike."""
    last_frame: Lanes


@dataclass
class Bodies(Bundle):
    """Every body of every world, in the slots that `layout` gives them."""

    layout: Layout
    colliders: Table[Collider]
    properties: Table[BodyProperties]
    motions: Table[Motion]
    conditions: Table[Conditions]
    scaled: Buffer
    """(1,): 1 once any body has had its mass scaled. Until then, constraints need not look."""
    substeps: Any
    h: Any
    """Seconds in a substep."""

    @classmethod
    def of(cls, layout: Layout, substeps: int) -> "Bodies":
        slots = layout.slots
        properties, conditions = Table(BodyProperties, slots), Table(Conditions, 1)
        properties.constant = conditions.constant = True
        tables = Table(Collider, slots), properties, Table(Motion, slots), conditions
        return cls(layout, *tables, Buffer(1, np.int32), substeps, FRAME / substeps)

    def group(self, index: Lanes) -> tuple[Collider, BodyProperties, Motion]:
        return self.colliders.group(index), self.properties.group(index), self.motions.group(index)


def anchored(position: Vec3) -> tuple[Vec3, Vec3]:
    """A position as an anchor and an offset. The split is exact."""
    anchor = map_leaves(lambda part: floor(part * (1 / ANCHOR_GRID) + 0.5) * ANCHOR_GRID, position)
    return anchor, position - anchor


def own_share(properties: BodyProperties, motion: Motion) -> Lanes:
    """Of a body's scaled mass."""
    return 1 / (1 + motion.added_mass * properties.inverse_mass)


def scale_of(smallness: Lanes) -> Lanes:
    """The factor on a speed that is meant for a body of FULL_SIZE: under gravity, the root of the size."""
    return sqrt(1 / (1 + minimum(smallness, 99.0)))


@kernel
def mark_frame(bodies: Bodies, first: Any, last: Any) -> None:
    """Among queued launches, where the host cannot set them."""
    conditions = bodies.conditions.item(0)
    conditions.first_frame, conditions.last_frame = first, last


def begin_frame(bodies: Bodies, group: Lanes) -> None:
    body, properties, motion = bodies.group(group)
    share = own_share(properties, motion)
    motion.inverse_mass = properties.inverse_mass * share
    motion.inverse_inertia = body.orientation.axes().tensor_to_world(properties.inverse_inertia) * share
    motion.moved = motion.turned = ZERO
    motion.impact *= 1 - bodies.conditions.item(0).first_frame


def integrate_velocity(bodies: Bodies, group: Lanes) -> None:
    body, properties, motion = bodies.group(group)
    awake, h = body.mode == Mode.AWAKE, own_share(properties, motion) * bodies.h
    acceleration = motion.force * properties.inverse_mass + bodies.conditions.item(0).gravity
    body.velocity = select(awake, body.velocity + acceleration * h, body.velocity)
    with when(any_lane(square(motion.torque) > 0)):
        axes = body.orientation.axes()
        change = axes.to_world(properties.inverse_inertia @ axes.to_local(motion.torque) * h)
        body.angular_velocity = select(awake, body.angular_velocity + change, body.angular_velocity)


def integrate_position(bodies: Bodies, group: Lanes) -> None:
    body, properties, motion = bodies.group(group)
    speed, fixed = length(body.angular_velocity), body.mode == Mode.FIXED
    h = select((body.mode == Mode.AWAKE) | fixed, bodies.h, 0.0)
    motion.moved += body.velocity * h

    # A fast spin is followed in several steps. Each lane takes its own number, whatever its neighbours need.
    turning = (body.mode == Mode.AWAKE) | (fixed & (speed > 0))
    steps = minimum(floor(speed * h * (1 / _LARGEST_TURN)) + 1, _MOST_STEPS)
    most = select(
        any_lane(steps > 1), select(any_lane(steps > _MOST_STEPS / 4), _MOST_STEPS, _MOST_STEPS // 4), 1
    )
    for step in loop(0, most):
        live = turning & (steps > step * 1.0)
        turn, orientation, spin = _tumble(body, properties, minimum(h / steps, 0.8 / (speed + 1e-9)))
        body.orientation, body.angular_velocity, motion.turned = select(
            live,
            (orientation, spin, motion.turned + turn),
            (body.orientation, body.angular_velocity, motion.turned),
        )


def _tumble(body: Collider, properties: BodyProperties, h: Lanes) -> tuple[Vec3, Quat, Vec3]:
    """A free body's turn in so many seconds, and its orientation and angular velocity after that.

    Euler's equation, I·dω/dt = −ω × Iω, is solved in the body's axes by the implicit midpoint rule, which
    keeps the energy. Turning by that same middle ω keeps the angular momentum. It converges while hω < 1.
    """
    axes = body.orientation.axes()
    spin = body.angular_velocity
    inertia = properties.inertia
    inverse_inertia = properties.inverse_inertia
    # The rule turns by 2·atan(hω/2), so a slightly longer step turns by the true angle.
    stretched = h * (1 + square(spin) * h * h * (1 / 12))
    start, change = axes.to_local(spin), ZERO
    for _ in range(4):
        middle = start + change * 0.5
        change = inverse_inertia @ cross(inertia @ middle, middle) * stretched
    change = axes.to_world(change)
    middle, end = spin + change * 0.5, spin + change
    half = middle * (stretched * 0.5)
    swing = cross(half, change * 0.5)  # As half × end, since the middle itself lies along the axis.
    end += (swing + cross(half, swing)) * (2 / (1 + square(half)))
    return middle * h, body.orientation.turned(middle * h), end


def end_frame(bodies: Bodies, group: Lanes) -> None:
    body, properties, motion = bodies.group(group)
    step, body.offset = anchored(body.offset + motion.moved)
    body.anchor += step
    fastest = length(body.velocity) + length(body.angular_velocity) * properties.reach
    pushed = length(motion.force) + length(motion.torque) > 0
    restless = (fastest > scale_of(properties.smallness) * SLEEP_SPEED) | pushed
    motion.rest_time = select(restless, 0.0, motion.rest_time + FRAME)
    kept = 1 - bodies.conditions.item(0).last_frame
    motion.force *= kept
    motion.torque *= kept
