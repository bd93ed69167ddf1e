"""What the solver keeps for each manifold, and the velocities of a constraint's two bodies."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Annotated

from tsim.collision.colliders import POINTS
from tsim.compute.lanes.arithmetic import Lanes, select, total, whole
from tsim.compute.lanes.flow import gather, scatter, when
from tsim.compute.lanes.tables import Index, Many, Record
from tsim.compute.lanes.vectors import Symmetric, Vec3, cross, dot
from tsim.rigid.bodies import Bodies

ABSENT = 1e6  # Metres: the separation of a point that a manifold does not have.
_PAIRINGS = list(combinations_with_replacement(range(POINTS), 2))


@dataclass(frozen=True)
class Twist:
    """A velocity, or a small displacement."""

    linear: Vec3
    angular: Vec3

    def at(self, arm: Vec3) -> Vec3:
        return self.linear + cross(self.angular, arm)


class End(Record):
    """One of a constraint's two bodies."""

    slot: Index
    inverse_mass: Lanes
    inverse_inertia: Symmetric


class Side(End):
    """One of a contact's."""

    own_inverse_mass: Lanes
    """Without mass scaling."""
    capsule_radius: Lanes
    arms: Annotated[Many[Vec3], POINTS]
    centre: Vec3
    """The arm to the centre of pressure."""


class Row(Record):
    """One point, along the normal."""

    mass: Lanes
    """The impulse that changes its speed by 1 m/s."""
    start_separation: Lanes
    separation: Lanes
    impulse: Lanes
    frame_impulse: Lanes
    approach: Lanes
    """How fast it was closing when it was last solved."""
    blow: Lanes
    """The speed at which it strikes in this substep, or 0."""
    lead: Lanes
    """For a bounce: the speed that it gains by falling, from the middle of the substep until it strikes."""


class Constraint(Record):
    edge: Index
    """Of the constraint graph, or -1 in a padding lane."""
    a: Side
    b: Side
    normal: Vec3
    tangents: Annotated[Many[Vec3], 2]
    rows: Annotated[Many[Row], POINTS]
    inverse_effective_masses: Annotated[Many[Lanes], len(_PAIRINGS)]
    """Half of a symmetric matrix: see `inverse_effective_mass`."""
    friction: Lanes
    restitution: Lanes
    smallness: Lanes
    """The greater of the two bodies'."""
    heft: Lanes
    """The greater of theirs: see `mass_scaling`."""
    most_impulse: Lanes
    """At one point in one substep: what scenery can bear before it gives way."""
    friction_impulse: Vec3
    twist_impulse: Lanes
    work: Lanes
    """What the normal impulses of this substep have added to the two bodies' energy."""
    lever: Lanes
    """The mean distance of the load from the centre of pressure."""

    def inverse_effective_mass(self, one: int, other: int) -> Lanes:
        """The change in one point's speed along the normal, for a unit impulse at another."""
        return self.inverse_effective_masses[_PAIRINGS.index((min(one, other), max(one, other)))]

    def opening(self, a: Twist, b: Twist) -> list[Lanes]:
        """How fast or how far these motions part each point. It uses n · (ω × r) = (n × ω) · r."""
        normal = self.normal
        straight = dot(b.linear - a.linear, normal)
        swing_a = cross(normal, a.angular)
        swing_b = cross(normal, b.angular)
        arms = zip(self.a.arms, self.b.arms, strict=True)
        return [straight + (dot(swing_b, arm_b) - dot(swing_a, arm_a)) for arm_a, arm_b in arms]


class Pair:
    """The velocities of each lane's two bodies, while a phase works on them."""

    def __init__(self, bodies: Bodies, a: End, b: End) -> None:
        self.bodies, self.ends = bodies, (a, b)
        self.a, self.b = (gather(self._read, end.slot) for end in self.ends)

    def _read(self, slot: Lanes) -> Twist:
        body = self.bodies.colliders.item(whole(slot))
        return Twist(body.velocity, body.angular_velocity)

    def _write(self, slot: Lanes, inverse_mass: Lanes, velocity: Twist) -> None:
        with when(inverse_mass > 0):  # Many threads share a fixed body.
            body = self.bodies.colliders.item(whole(slot))
            body.velocity, body.angular_velocity = velocity.linear, velocity.angular

    def save(self) -> None:
        for end, velocity in zip(self.ends, (self.a, self.b), strict=True):
            scatter(self._write, end.slot, end.inverse_mass, velocity)

    def push(self, impulse: Vec3, moment_a: Vec3, moment_b: Vec3) -> None:
        """Give b an impulse and its moment, and a the opposite."""
        a, b = self.ends
        pushed = impulse * a.inverse_mass, impulse * b.inverse_mass
        self.a = Twist(self.a.linear - pushed[0], self.a.angular - a.inverse_inertia @ moment_a)
        self.b = Twist(self.b.linear + pushed[1], self.b.angular + b.inverse_inertia @ moment_b)


class ContactPair(Pair):
    def __init__(self, bodies: Bodies, contact: Constraint) -> None:
        super().__init__(bodies, contact.a, contact.b)
        self.contact = contact

    def normal_speeds(self) -> list[Lanes]:
        return self.contact.opening(self.a, self.b)

    def push_points(self, sizes: Sequence[Lanes]) -> None:
        """Give each point an impulse along the normal."""
        normal = self.contact.normal
        moment_a, moment_b = (
            cross(total(arm * size for arm, size in zip(side.arms, sizes, strict=True)), normal)
            for side in (self.contact.a, self.contact.b)
        )
        self.push(normal * total(sizes), moment_a, moment_b)

    def push_centre(self, impulse: Vec3, twist: Lanes) -> None:
        contact, couple = self.contact, self.contact.normal * twist
        self.push(
            impulse, cross(contact.a.centre, impulse) + couple, cross(contact.b.centre, impulse) + couple
        )


def turning_inverse_masses(
    contact: Constraint, pushes: Sequence[tuple[Vec3, Vec3, Vec3]]
) -> dict[tuple[int, int], Lanes]:
    """What a unit of each push adds to the speed along each other one, by turning the two bodies.

    A push is an arm from a, an arm from b, and a direction.
    """
    parts = []
    for index, side in enumerate((contact.a, contact.b)):
        inverse_inertia, moments = side.inverse_inertia, [cross(push[index], push[2]) for push in pushes]
        parts.append([(moment, inverse_inertia @ moment) for moment in moments])
    pairings = combinations_with_replacement(range(len(pushes)), 2)
    return {(i, j): total(dot(part[i][0], part[j][1]) for part in parts) for i, j in pairings}


def weigh_rows(contact: Constraint) -> None:
    normal, straight = contact.normal, contact.a.inverse_mass + contact.b.inverse_mass
    turning = turning_inverse_masses(
        contact, [(*arms, normal) for arms in zip(contact.a.arms, contact.b.arms, strict=True)]
    )
    for index, pairing in enumerate(_PAIRINGS):
        contact.inverse_effective_masses[index] = straight + turning[pairing]
    for index, row in enumerate(contact.rows):
        row.mass = select(
            row.start_separation < ABSENT, 1 / (contact.inverse_effective_mass(index, index) + 1e-30), 0.0
        )
