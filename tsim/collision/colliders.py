"""What collision reads, and the contacts that it writes."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Annotated, Any

from tsim.compute.lanes.arithmetic import Lanes, select
from tsim.compute.lanes.tables import Index, Many, Record, Table
from tsim.compute.lanes.vectors import Quat, Vec3
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import Bundle
from tsim.constants import BLOCK

POINTS = 4
"""The most points in a manifold."""


class Mode(IntEnum):
    OFF = 0
    FIXED = 1
    ASLEEP = 2
    AWAKE = 3


class Collider(Record):
    """Where a body is and how it moves, in world axes. Its centre of mass is at `anchor + offset`."""

    parameters = "shape", "scale", "shift", "skirt", "wheel_reach"
    anchor: Vec3
    """A multiple of ANCHOR_GRID."""
    offset: Vec3
    orientation: Quat
    velocity: Vec3
    angular_velocity: Vec3
    mode: Index
    shape: Index
    scale: Vec3
    """Stretches the shape's core about its centre of mass. Its x also multiplies the radius."""
    shift: Vec3
    """From the centre of mass to the shape's own centre, in its own axes. Only a chassis has one."""
    skirt: Lanes
    """Metres below its shape, along its own z, in which a car's wheels look for something to stand on."""
    wheel_reach: Lanes
    """And metres all round it."""
    threat: Lanes
    """Metres that a blow from something fast could send it in this frame: see `broad_phase.threats`."""
    ground_grip: Lanes
    """The factor on its friction with the ground, for the surface that it last touched."""


@dataclass
class Layout(Bundle):
    """Which slot of the tables holds which body.

    A world's *members* are numbered cars first, then bodies. The scenery, which all worlds share, follows as
    further members, and the very last is the ground. Slots hold every world's cars, then every world's
    bodies, then the scenery and the ground; each of the three starts a new block.
    """

    worlds: Any
    cars: Any
    """In each world, as are `bodies`."""
    bodies: Any
    scenery: Any
    first_body: Any
    first_scenery: Any

    @classmethod
    def of(cls, worlds: int, cars: int, bodies: int, scenery: int) -> "Layout":
        first_body = -(-worlds * cars // BLOCK) * BLOCK
        return cls(
            worlds, cars, bodies, scenery, first_body, first_body - (-worlds * bodies // BLOCK) * BLOCK
        )

    @property
    def movers(self) -> Any:
        """The members that each world has for itself."""
        return self.cars + self.bodies

    @property
    def ground(self) -> Any:
        """The ground's member number."""
        return self.movers + self.scenery

    @property
    def slots(self) -> Any:
        return self.first_scenery + self.scenery + 1

    def slot(self, world: Any, member: Any) -> Any:
        """For scalars in a kernel, or arrays on the host."""
        body = self.first_body + world * self.bodies + (member - self.cars)
        shared = self.first_scenery + (member - self.movers)
        return select(
            member < self.cars, world * self.cars + member, select(member < self.movers, body, shared)
        )


class Point(Record):
    arm_a: Vec3
    """From each centre of mass to the contact, in world axes, as the two will lie when they meet."""
    arm_b: Vec3
    separation: Lanes
    """Along the normal at the start of the frame. Negative is overlap."""
    feature: Index
    """Names the point from one frame to the next."""
    impulse: Lanes
    """Along the normal in the last substep: the solver's warm start."""
    frame_impulse: Lanes
    """Along the normal, over the whole frame."""


class Pose(Record):
    """How two shapes lie."""

    key: Index
    """A hash of what seldom changes: the difference of their anchors, and their sizes."""
    apart: Vec3
    """From a's offset to b's."""
    orientation_a: Quat
    orientation_b: Quat


class Manifold(Record):
    """Where two members of a world touch, or may within this frame. `a` is the lesser.

    It fills whole registers, so that a lane kernel can move it quickly.
    """

    block = 1
    world: Index
    a: Index
    b: Index
    count: Index
    normal: Vec3
    """From a to b."""
    points: Annotated[Many[Point], POINTS]
    friction: Vec3
    """This and `twist` are the solver's, and last as long as the pair does."""
    twist: Lanes
    pose: Pose
    """As the two lay at the start of the frame."""
    drift: Lanes
    """At most how far they have moved against each other since the points were found."""


@dataclass
class Contacts(Bundle):
    """One frame's manifolds, in order of world, a and b."""

    manifolds: Table[Manifold]
    first: Buffer
    """(worlds * movers + 1,): the row at which those of `world * movers + a` begin."""


@dataclass
class Candidates(Bundle):
    """The pairs whose bounds overlap, in order of world, a and b. The ground is never among them."""

    first: Buffer
    """(worlds * movers + 1,): where those of `world * movers + a` begin."""
    owners: Buffer
    """(capacity,): `world * movers + a`."""
    others: Buffer
    """(capacity,): b."""
