"""A joint as two frames, one on each body, and how far they have moved from each other.

The frames coincide when the scene is built, with the joint's axis as their x. These functions serve lanes in
a kernel, and arrays on the host.
"""

import math
from dataclasses import dataclass
from enum import IntEnum
from typing import Annotated, Any

from tsim.compute.lanes.arithmetic import Lanes, atan2, floor, select, sign
from tsim.compute.lanes.tables import Index, Many, Record
from tsim.compute.lanes.vectors import Axes, Quat, Symmetric, Vec3, cross, dot, length, unit
from tsim.rigid.constraints import End, Twist

ROWS = 6
"""Three along the first frame's axes and three about them. The last is always the joint's own freedom."""
ENDLESS = 1e9
"""A limit that is never met."""


class JointKind(IntEnum):
    HINGE = 0
    BALL = 1
    SLIDER = 2
    WELD = 3


class Mount(Record):
    """A joint's frame, in the axes of one of its bodies and from its centre of mass."""

    arm: Vec3
    frame: Quat


@dataclass(frozen=True)
class Terms:
    """What holds for a joint through a whole frame."""

    kind: Lanes
    origin: Vec3
    """For a joint with the world: the anchor from which the first arm starts."""
    low: Lanes
    """The limits of its own freedom, which for a weld are both 0."""
    high: Lanes
    breaking_force: Lanes


class Joint(Record):
    block = 1
    parameters = "mounts", "terms"
    mounts: Annotated[Many[Mount], 2]
    terms: Terms
    speed: Lanes
    """The motor's, as is `max_force`."""
    max_force: Lanes
    position: Lanes
    """As the last frame ended. Only this tells how many turns a hinge has made."""
    impulses: Annotated[Many[Lanes], ROWS]
    """Of the last substep: the solver's warm start."""
    drifts: Annotated[Many[Lanes], ROWS - 1]
    """The speeds that the rows will gain by the middle of the next substep, as the arms swing round."""
    force: Lanes
    """The size of the mean over the last frame."""


class JointEnd(End):
    mount: Mount
    own_inverse_inertia: Symmetric
    """For each unit of inverse mass, in the body's axes."""


@dataclass(frozen=True)
class Stance:
    """How a joint stands, in world axes."""

    axes: Axes
    """Of the first frame."""
    arm_a: Vec3
    """From each centre of mass to the second frame's origin."""
    arm_b: Vec3
    gap: Vec3
    """From the first frame's origin to the second's."""
    spindle: Vec3
    """What it turns about: the axis, or for a ball joint whichever way it has swung."""
    swing_y: Lanes
    """How far the second frame's axis has turned away, about the first's y and z."""
    swing_z: Lanes
    angle: Lanes
    """About the spindle, from -π to π."""

    @classmethod
    def of(cls, kind: Lanes, mounts: Any, orientations: Any, apart: Vec3) -> "Stance":
        """`apart` is from the first body's centre of mass to the second's."""
        arms = [turn.axes().to_world(mount.arm) for turn, mount in zip(orientations, mounts, strict=True)]
        first, second = (turn * mount.frame for turn, mount in zip(orientations, mounts, strict=True))
        turn, axes, ball = first.inverse() * second, first.axes(), kind == JointKind.BALL
        swung, pointing = Vec3(turn.x, turn.y, turn.z) * sign(turn.w), turn.axes().x
        spindle = select(ball, axes.to_world(unit(swung)), axes.x)
        angle = atan2(select(ball, length(swung), swung.x), abs(turn.w)) * 2
        arm_a = apart + arms[1]
        return cls(axes, arm_a, arms[1], arm_a - arms[0], spindle, -pointing.z, pointing.y, angle)

    def errors(self, kind: Lanes, before: Lanes) -> list[Lanes]:
        """Along each row. The last is the joint's position, which for a hinge counts on from `before`."""
        turns = select(kind == JointKind.HINGE, floor((before - self.angle) * (1 / math.tau) + 0.5), 0.0)
        gap = self.axes.to_local(self.gap)
        return in_order(
            kind, [gap.x, gap.y, gap.z, self.swing_y, self.swing_z, self.angle + turns * math.tau]
        )

    def directions(self) -> list[Vec3]:
        """Of three pushes and three twists, before `in_order`."""
        axes = self.axes
        return [axes.x, axes.y, axes.z, axes.y, axes.z, self.spindle]

    def along_rows(self, kind: Lanes, linear: Vec3, angular: Vec3) -> list[Lanes]:
        parts = (linear,) * 3 + (angular,) * 3
        return in_order(kind, list(map(dot, parts, self.directions())))

    def speeds(self, kind: Lanes, a: Twist, b: Twist) -> list[Lanes]:
        return self.along_rows(kind, b.at(self.arm_b) - a.at(self.arm_a), b.angular - a.angular)

    def curving(self, kind: Lanes, a: Twist, b: Twist) -> list[Lanes]:
        """The rows' accelerations if neither body's velocity changed, as the arms swing round."""
        relative = b.at(self.arm_b) - a.at(self.arm_a)
        inward = [
            cross(spin, cross(spin, arm)) for spin, arm in ((a.angular, self.arm_a), (b.angular, self.arm_b))
        ]
        linear = inward[1] - inward[0] - cross(a.angular, relative) * 2.0
        return self.along_rows(kind, linear, cross(b.angular, a.angular))


def in_order(kind: Lanes, rows: list) -> list:
    """A slider's freedom is the first push, so that and the last twist change places. Twice is as never."""
    first, last = select(kind == JointKind.SLIDER, (rows[-1], rows[0]), (rows[0], rows[-1]))
    return [first, *rows[1:-1], last]


class JointRows(Record):
    """What the solver keeps for a joint during a frame."""

    edge: Index
    """-1 in a lane that holds no joint."""
    holds: Lanes
    """1, until it breaks."""
    stale: Lanes
    """1 until `stance` and the factors are first found."""
    a: JointEnd
    b: JointEnd
    terms: Terms
    speed: Lanes
    max_force: Lanes
    apart: Vec3
    """Between the centres of mass, as the frame began."""
    stance: Stance
    errors: Annotated[Many[Lanes], ROWS]
    lower: Annotated[Many[Lanes], ROWS * (ROWS - 1) // 2]
    """With `masses`, the inverse of D: the factors L·D·Lᵀ of the rows' inverse effective mass."""
    masses: Annotated[Many[Lanes], ROWS]
    impulses: Annotated[Many[Lanes], ROWS]
    drifts: Annotated[Many[Lanes], ROWS - 1]
    frame_impulse: Vec3
