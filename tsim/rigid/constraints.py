"""What the contact solver keeps for each manifold, and the velocities of its two bodies."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from tsim.collision.colliders import POINTS, Contacts
from tsim.compute.flow import gather, scatter, when
from tsim.compute.kernels import Bundle
from tsim.compute.lanes import Lanes, select, total, whole
from tsim.compute.tables import Index, Many, Record, Table
from tsim.compute.vectors import Symmetric, Vec3, cross, dot
from tsim.rigid.bodies import Bodies

ABSENT = 1e6  # Metres: the separation of a point that a manifold does not have.


@dataclass(frozen=True)
class Twist:
    """A velocity, or a small displacement."""

    linear: Vec3
    angular: Vec3

    def at(self, arm: Vec3) -> Vec3:
        return self.linear + cross(self.angular, arm)


class Side(Record):
    """One of a contact's two bodies."""

    slot: Index
    inverse_mass: Lanes
    inverse_inertia: Symmetric
    capsule_radius: Lanes
    arms: Annotated[Many[Vec3], POINTS]
    centre: Vec3
    """The arm to the centre of pressure."""


class Row(Record):
    """One point, along the normal."""

    give: Lanes
    """The change in its speed for a unit impulse. `mass` is the inverse."""
    mass: Lanes
    start_separation: Lanes
    separation: Lanes
    impulse: Lanes
    frame_impulse: Lanes
    approach: Lanes
    """How fast it was closing when it was last solved."""
    blow: Lanes
    """The speed at which it strikes in this substep, or 0."""


class Constraint(Record):
    manifold: Index
    """Its row among the contacts, or -1 in a padding lane."""
    a: Side
    b: Side
    normal: Vec3
    tangents: Annotated[Many[Vec3], 2]
    rows: Annotated[Many[Row], POINTS]
    friction: Lanes
    restitution: Lanes
    friction_impulse: Vec3
    twist_impulse: Lanes
    work: Lanes
    """What the normal impulses of this substep have added to the two bodies' energy."""
    lever: Lanes
    """The mean distance of the load from the centre of pressure."""


@dataclass
class Solver(Bundle):
    bodies: Bodies
    contacts: Contacts
    constraints: Table[Constraint]
    friction_rule: Any
    """An index into FRICTION_RULES."""


class Pair:
    """The velocities of each lane's two bodies, while a phase works on them."""

    def __init__(self, solver: Solver, group: Lanes) -> None:
        self.bodies, self.contact = solver.bodies, solver.constraints.group(group)
        self.a, self.b = (gather(self._read, side.slot) for side in (self.contact.a, self.contact.b))

    def _read(self, slot: Lanes) -> Twist:
        body = self.bodies.colliders.item(whole(slot))
        return Twist(body.velocity, body.angular_velocity)

    def _write(self, slot: Lanes, inverse_mass: Lanes, velocity: Twist) -> None:
        with when(inverse_mass > 0):  # Many threads share a fixed body.
            body = self.bodies.colliders.item(whole(slot))
            body.velocity, body.angular_velocity = velocity.linear, velocity.angular

    def save(self) -> None:
        for side, velocity in ((self.contact.a, self.a), (self.contact.b, self.b)):
            scatter(self._write, side.slot, side.inverse_mass, velocity)

    def normal_speed(self, point: int) -> Lanes:
        contact = self.contact
        return dot(self.b.at(contact.b.arms[point]) - self.a.at(contact.a.arms[point]), contact.normal)

    def push(self, impulse: Vec3, moment_a: Vec3, moment_b: Vec3) -> None:
        """Give b an impulse and its moment, and a the opposite."""
        a, b = self.contact.a, self.contact.b
        self.a = Twist(
            self.a.linear - impulse * a.inverse_mass, self.a.angular - a.inverse_inertia @ moment_a
        )
        self.b = Twist(
            self.b.linear + impulse * b.inverse_mass, self.b.angular + b.inverse_inertia @ moment_b
        )

    def push_point(self, point: int, size: Lanes) -> None:
        contact, impulse = self.contact, self.contact.normal * size
        self.push(impulse, cross(contact.a.arms[point], impulse), cross(contact.b.arms[point], impulse))

    def push_centre(self, impulse: Vec3, twist: Lanes) -> None:
        contact, couple = self.contact, self.contact.normal * twist
        self.push(
            impulse, cross(contact.a.centre, impulse) + couple, cross(contact.b.centre, impulse) + couple
        )


def give_of(contact: Constraint, arms: Sequence[Vec3], push: Vec3, along: Vec3) -> Lanes:
    """The change in relative velocity `along` one direction for a unit impulse in the direction `push`."""
    return total(
        side.inverse_mass * dot(push, along) + dot(side.inverse_inertia @ cross(arm, push), cross(arm, along))
        for side, arm in zip((contact.a, contact.b), arms, strict=True)
    )


def weigh_rows(contact: Constraint) -> None:
    for row, *arms in zip(contact.rows, contact.a.arms, contact.b.arms, strict=True):
        row.give = give_of(contact, arms, contact.normal, contact.normal)
        row.mass = select(row.start_separation < ABSENT, 1 / (row.give + 1e-30), 0.0)
