"""The contact solver: Catto's soft step, one manifold in each lane.

A manifold has a row for each point along its normal, two rows of friction at its centre of pressure, and one
row against twisting. No two lanes of a group share a moving body.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from tsim.collision.colliders import POINTS, Contacts
from tsim.compute.flow import Variable, any_lane, gather, loop, scatter, when
from tsim.compute.kernels import Bundle
from tsim.compute.lanes import Lanes, clamp, maximum, minimum, select, sign, sqrt, total, whole, within
from tsim.compute.tables import Index, Many, Record, Table
from tsim.compute.vectors import ZERO, Symmetric, Vec3, cross, dot, length
from tsim.constants import (
    BOUNCE_PASSES,
    BOUNCE_SPEED,
    CONTACT_DAMPING,
    CONTACT_FREQUENCY,
    DEEP_OVERLAP,
    FIXED_STIFFENING,
    MAX_PUSH_OUT,
    SLIDING_SPEED,
    SLOP,
)
from tsim.rigid.bodies import Bodies

FRICTION_RULES = {
    "rss": lambda a, b: sqrt(a * a + b * b),
    "geometric": lambda a, b: sqrt(a * b),
    "min": minimum,
    "mean": lambda a, b: (a + b) * 0.5,
}
_FAR = 1e6  # Metres: the separation of a point that a manifold does not have.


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


class _Pair:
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


def _yield(contact: Constraint, arms: Sequence[Vec3], push: Vec3, along: Vec3) -> Lanes:
    """The change in relative velocity `along` one direction for a unit impulse in the direction `push`."""
    return total(
        side.inverse_mass * dot(push, along) + dot(side.inverse_inertia @ cross(arm, push), cross(arm, along))
        for side, arm in zip((contact.a, contact.b), arms, strict=True)
    )


def _tangents(n: Vec3) -> tuple[Vec3, Vec3]:
    """Two unit vectors across `n`, without a branch."""
    up = sign(n.z)
    k = -1 / (up + n.z)
    shear = n.x * n.y * k
    return Vec3(1 + up * n.x * n.x * k, up * shear, -up * n.x), Vec3(shear, up + n.y * n.y * k, -n.y)


def _find_centre(contact: Constraint) -> None:
    """Friction acts where the load does, or at the nearest points while there is none."""
    nearest = minimum(*(row.separation for row in contact.rows))
    gaps = [(row.separation - nearest) * (1 / SLOP) for row in contact.rows]
    loads = [row.impulse + 1e-12 / (1 + gap * gap) for row, gap in zip(contact.rows, gaps, strict=True)]
    scale = 1 / total(loads)
    shares = [load * scale for load in loads]
    for side in (contact.a, contact.b):
        side.centre = total(arm * share for arm, share in zip(side.arms, shares, strict=True))
    spread = zip(contact.a.arms, shares, strict=True)
    contact.lever = total(length(arm - contact.a.centre) * share for arm, share in spread)


def prepare(solver: Solver, group: Lanes) -> None:
    """Fill a lane group from its manifolds and their bodies."""
    bodies, contact = solver.bodies, solver.constraints.group(group)

    def read_manifold(row: Lanes) -> tuple:
        manifold = solver.contacts.manifolds.item(whole(maximum(row, 0.0)))
        # A padding lane takes the first manifold's shape, between the ground and itself.
        members = [select(row < 0, bodies.layout.ground, member) for member in (manifold.a, manifold.b)]
        slots = [bodies.layout.slot(manifold.world, member) for member in members]
        points = [(point.arm_a, point.arm_b, point.separation, point.impulse) for point in manifold.points]
        return (
            slots,
            select(row < 0, 0, manifold.count),
            manifold.normal,
            points,
            manifold.friction,
            manifold.twist,
        )

    def read_body(slot: Lanes) -> tuple:
        build, motion = bodies.builds.item(whole(slot)), bodies.motions.item(whole(slot))
        material = build.restitution, build.static_friction, build.dynamic_friction
        return build.inverse_mass, motion.inverse_inertia, build.capsule_radius, material

    slots, count, normal, points, friction, contact.twist_impulse = gather(read_manifold, contact.manifold)
    contact.normal, contact.friction_impulse = normal, friction - normal * dot(friction, normal)
    contact.tangents[0], contact.tangents[1] = _tangents(normal)
    materials = []
    for side, slot in zip((contact.a, contact.b), slots, strict=True):
        side.slot = slot
        side.inverse_mass, side.inverse_inertia, side.capsule_radius, material = gather(read_body, slot)
        materials.append(material)

    pair = _Pair(solver, group)
    for index, (row, (arm_a, arm_b, separation, impulse)) in enumerate(
        zip(contact.rows, points, strict=True)
    ):
        real = count > index
        contact.a.arms[index], contact.b.arms[index] = select(real, (arm_a, arm_b), points[0][:2])
        row.start_separation = row.separation = select(real, separation, _FAR)
        row.impulse, row.frame_impulse = select(real, impulse, 0.0), 0.0  # type: ignore[assignment]
        row.approach = -pair.normal_speed(index)

    _weigh_rows(contact)
    _find_centre(contact)
    slip = pair.b.at(contact.b.centre) - pair.a.at(contact.a.centre)
    sliding = length(slip - normal * dot(slip, normal)) > SLIDING_SPEED
    ours, theirs = (select(sliding, dynamic, static) for _, static, dynamic in materials)
    for number, rule in enumerate(FRICTION_RULES.values()):
        with when(solver.friction_rule == number):
            contact.friction = rule(ours, theirs)
    contact.restitution = minimum(materials[0][0], materials[1][0])


def warm_start(solver: Solver, group: Lanes) -> None:
    """Apply the last substep's impulses again, as the best guess at this one's."""
    pair = _Pair(solver, group)
    contact = pair.contact
    _find_centre(contact)
    load = total(row.impulse for row in contact.rows)  # Its moment is that of one push at the centre.
    pair.push_centre(contact.normal * load + contact.friction_impulse, contact.twist_impulse)
    pair.save()


def _softness(frequency: float) -> tuple[float, float]:
    """For a damped spring of `frequency` cycles a substep, integrated implicitly: the share of an overlap
    that one substep removes, and the share of a rigid impulse that the spring gives."""
    omega = 2 * math.pi * frequency
    damping = 2 * CONTACT_DAMPING + omega
    return omega / damping, omega * damping / (1 + omega * damping)


def _solve_rows(pair: _Pair, wanted: Callable[[int, Lanes, Lanes], Lanes], bouncing: Lanes) -> None:
    """Give each point in turn the impulse that is `wanted`, from its index, present impulse and speed.

    Lanes that are `bouncing` take several passes. With one, a box that lands flat would leave spinning.
    """
    velocities = Variable((pair.a, pair.b))
    for turn in loop(0, select(any_lane(bouncing), BOUNCE_PASSES, 1)):
        pair.a, pair.b = velocities.value
        live = select(bouncing, BOUNCE_PASSES, 1) > turn * 1.0
        for index, row in enumerate(pair.contact.rows):
            before, speed = row.impulse, pair.normal_speed(index)
            impulse = row.impulse = select(live, wanted(index, before, speed), before)
            after = speed + (impulse - before) * row.give
            row.approach = select(live, -after, row.approach)
            pair.contact.work += (impulse - before) * (speed + after) * 0.5
            pair.push_point(index, impulse - before)
        velocities.value = select(live, (pair.a, pair.b), velocities.value)
    pair.a, pair.b = velocities.value


def _solve_friction(pair: _Pair) -> None:
    contact = pair.contact
    limit = contact.friction * total(row.impulse for row in contact.rows)
    normal, (u, v), arms = contact.normal, contact.tangents, (contact.a.centre, contact.b.centre)

    spin = dot(pair.b.angular - pair.a.angular, normal)
    give = dot(contact.a.inverse_inertia @ normal + contact.b.inverse_inertia @ normal, normal)
    twist = within(contact.twist_impulse - spin / (give + 1e-30), limit * contact.lever)

    # The impulse that would stop the slip. Past the limit, friction must oppose the slip itself, which that
    # does only where a push yields alike in all directions: so the step is then taken with the larger yield.
    slip, before = pair.b.at(arms[1]) - pair.a.at(arms[0]), contact.friction_impulse
    along_u, along_v = dot(slip, u), dot(slip, v)
    uu, uv, vv = _yield(contact, arms, u, u), _yield(contact, arms, u, v), _yield(contact, arms, v, v)
    stop = (u * (vv * along_u - uv * along_v) + v * (uu * along_v - uv * along_u)) * (
        1 / (uu * vv - uv * uv + 1e-30)
    )
    sticking = before - stop
    sliding = before - (u * along_u + v * along_v) * (1 / (maximum(uu, vv) + abs(uv) + 1e-30))
    sliding *= minimum(limit / (length(sliding) + 1e-30), 1.0)
    impulse = select(dot(sticking, sticking) <= limit * limit, sticking, sliding)

    pair.push_centre(impulse - before, twist - contact.twist_impulse)
    contact.friction_impulse, contact.twist_impulse = impulse, twist


def _weigh_rows(contact: Constraint) -> None:
    for row, *arms in zip(contact.rows, contact.a.arms, contact.b.arms, strict=True):
        row.give = _yield(contact, arms, contact.normal, contact.normal)
        row.mass = select(row.start_separation < _FAR, 1 / (row.give + 1e-30), 0.0)


def _renew_inertia(pair: _Pair, struck: Lanes) -> None:
    """Resting contacts make do with the inertia of the frame's start. For a blow that would make energy."""

    def read(slot: Lanes) -> tuple:
        return pair.bodies.colliders.item(whole(slot)).orientation, pair.bodies.builds.item(
            whole(slot)
        ).inverse_inertia

    for side in (pair.contact.a, pair.contact.b):
        orientation, own = gather(read, side.slot)
        side.inverse_inertia = select(struck, orientation.axes().tensor_to_world(own), side.inverse_inertia)
    _weigh_rows(pair.contact)


def _join_arms(pair: _Pair) -> None:
    """Bring together the two arms of each point that is about to strike, if an earlier blow slid them apart.

    Each gives way in proportion to its lever, so that a ball is still struck through its centre.
    """
    contact, normal = pair.contact, pair.contact.normal

    def read(slot: Lanes) -> tuple:
        body, motion = pair.bodies.colliders.item(whole(slot)), pair.bodies.motions.item(whole(slot))
        return body.anchor, body.offset + motion.moved, motion.turned

    (anchor_a, offset_a, turned_a), (anchor_b, offset_b, turned_b) = (
        gather(read, side.slot) for side in (contact.a, contact.b)
    )
    apart, free = (
        (anchor_b - anchor_a) + (offset_b - offset_a),
        minimum(contact.a.inverse_mass, contact.b.inverse_mass) > 0,
    )
    for index, row in enumerate(contact.rows):
        arm_a, arm_b = contact.a.arms[index], contact.b.arms[index]
        wait = maximum(row.separation, 0.0) / (row.blow + 1e-9)
        slid = apart + (pair.b.linear - pair.a.linear) * wait + arm_b - arm_a
        levers = length(cross(arm_a, normal)), length(cross(arm_b, normal))
        slid = (slid - normal * dot(slid, normal)) * (1 / (total(levers) + SLOP))
        move_a, move_b = select(free & (row.blow > 0), (slid * levers[0], slid * -levers[1]), (ZERO, ZERO))
        contact.a.arms[index], contact.b.arms[index] = arm_a + move_a, arm_b + move_b
        row.start_separation -= dot(cross(turned_b, move_b) - cross(turned_a, move_a), normal)


def _turn_capsules(pair: _Pair, turned: tuple[Vec3, Vec3]) -> None:
    """Let the arms of loaded capsules turn with their cores through the substep that has just ended.

    A capsule that rolls and swerves has a large spin that changes its direction fast. On an arm that stood
    still, that change would look like lifting off, and the capsule would sink.
    """
    contact, normal, h = pair.contact, pair.contact.normal, pair.bodies.h
    for side, velocity, total_turn, way in zip(
        (contact.a, contact.b), (pair.a, pair.b), turned, (-1, 1), strict=True
    ):
        turn = velocity.angular * h
        for index, row in enumerate(contact.rows):
            arm = side.arms[index]
            step = cross(turn, arm + normal * (side.capsule_radius * way))
            step = select((side.capsule_radius > 0) & (row.impulse > 0), step + cross(turn, step) * 0.5, ZERO)
            side.arms[index] = arm + step
            row.start_separation -= dot(cross(total_turn - turn * 0.5, step), normal) * way
    _weigh_rows(contact)


def _take_back_gain(pair: _Pair, bouncing: Lanes) -> None:
    """Points that bounce together can make energy. If they have, weaken the blow until it makes none."""
    contact = pair.contact
    power = total(row.impulse * pair.normal_speed(index) for index, row in enumerate(contact.rows))
    share = select(bouncing & (power > 0), clamp(contact.work / (power + 1e-30), 0.0, 0.5), 0.0)
    for index, row in enumerate(contact.rows):
        change = row.impulse * share * (1 + share)  # Work is quadratic in the impulse.
        row.impulse -= change
        pair.push_point(index, -change)


def solve(solver: Solver, group: Lanes) -> None:
    """Stop the bodies from closing, and push overlaps out softly.

    A point that strikes is sent to where it would be had it bounced at the very moment of meeting, and
    `relax` then gives it the speed of that bounce. The two impulses straddle that moment, and so the errors
    that a slide between the two arms would make in the angular momentum cancel.
    """
    pair = _Pair(solver, group)
    contact, rate, springs = pair.contact, 1 / solver.bodies.h, []
    fixed = minimum(contact.a.inverse_mass, contact.b.inverse_mass) == 0
    removed, soft = select(
        fixed, _softness(CONTACT_FREQUENCY * FIXED_STIFFENING), _softness(CONTACT_FREQUENCY)
    )
    for row in contact.rows:
        # Across a gap, the bodies may close no faster than would just bridge it.
        gap, approach = row.separation * rate, row.approach
        bridge = maximum(gap, 0.0)
        row.blow = select(approach > maximum(bridge, BOUNCE_SPEED), approach, 0.0)
        rebound = contact.restitution * maximum(row.blow - bridge, 0.0) - bridge
        rigid = (gap > 0) | (row.blow > 0)
        springs.append(
            (select(rigid, rebound, -gap * removed), select(rigid, 1.0, soft), maximum(rebound, MAX_PUSH_OUT))
        )

    def wanted(index: int, before: Lanes, speed: Lanes) -> Lanes:
        # The limit is on the speed of a push-out and not on its force, so that it still bears any load.
        (target, share, limit), mass = springs[index], contact.rows[index].mass
        return clamp(
            (before + mass * (target - speed)) * share, 0.0, maximum(before + mass * (limit - speed), 0.0)
        )

    struck = total(row.blow for row in contact.rows) > 0
    with when(any_lane(struck)):
        _join_arms(pair)
        _renew_inertia(pair, struck)
    contact.work = 0.0  # type: ignore[assignment]
    _solve_rows(pair, wanted, struck & (contact.restitution > 0))
    pair.save()


def relax(solver: Solver, group: Lanes) -> None:
    """Once the bodies have moved, take back the speed that pushing out gave them, and apply friction.

    Friction against the push-out itself would make a pyramid walk sideways.
    """
    pair = _Pair(solver, group)
    contact, rate, aims = pair.contact, 1 / solver.bodies.h, []

    def read(slot: Lanes) -> Twist:
        motion = solver.bodies.motions.item(whole(slot))
        return Twist(motion.moved, motion.turned)

    a, b = gather(read, contact.a.slot), gather(read, contact.b.slot)
    with when(any_lane(contact.a.capsule_radius + contact.b.capsule_radius > 0)):
        _turn_capsules(pair, (a.angular, b.angular))
    struck = total(row.blow for row in contact.rows) * total(row.impulse for row in contact.rows) > 0
    bouncing = struck & (contact.restitution > 0)
    for row, arm_a, arm_b in zip(contact.rows, contact.a.arms, contact.b.arms, strict=True):
        row.separation = row.start_separation + dot(b.at(arm_b) - a.at(arm_a), contact.normal)
        bridge = maximum(row.separation * rate, 0.0)
        rebound = select(bouncing, contact.restitution * row.blow, -bridge)
        # A blow that is still to come is the next substep's, if it comes at all.
        coming = (bridge > 0) & (row.approach > BOUNCE_SPEED)
        # Deep inside a crowd, one pass cannot take back each push-out from the point that gave it.
        pull = select((row.separation < -DEEP_OVERLAP) & (row.blow == 0), -row.impulse, 0.0)
        aims.append((select(row.blow > 0, rebound, select(coming, -_FAR, -bridge)), pull))

    def wanted(index: int, before: Lanes, speed: Lanes) -> Lanes:
        target, least = aims[index]
        return maximum(before + contact.rows[index].mass * (target - speed), least)

    with when(any_lane(struck)):
        _renew_inertia(pair, struck)
    _solve_rows(pair, wanted, bouncing)
    for row in contact.rows:
        row.impulse = maximum(row.impulse, 0.0)
    velocities = Variable((pair.a, pair.b))
    with when(any_lane(bouncing)):
        _take_back_gain(pair, bouncing)
        velocities.value = select(bouncing, (pair.a, pair.b), velocities.value)
    pair.a, pair.b = velocities.value
    _solve_friction(pair)
    kept = select(struck, 0.0, 1.0)  # A blow is no guess at the next substep's impulses.
    for row in contact.rows:
        row.frame_impulse += row.impulse
        row.impulse *= kept
    contact.friction_impulse *= kept
    contact.twist_impulse *= kept
    pair.save()


def store(solver: Solver, group: Lanes) -> None:
    """Keep the impulses with their manifolds, for the next frame and for the user."""
    contact = solver.constraints.group(group)

    def write(row: Lanes, impulses: list, friction: Vec3, twist: Lanes, sides: list) -> None:
        with when(row >= 0):
            manifold = solver.contacts.manifolds.item(whole(row))
            manifold.friction, manifold.twist = friction, twist
            for point, (last, summed) in zip(manifold.points, impulses, strict=True):
                point.impulse, point.frame_impulse = last, summed
        for slot, inverse_mass in sides:
            with when(inverse_mass > 0):
                motion = solver.bodies.motions.item(whole(slot))
                motion.impact = maximum(motion.impact, total(summed for _, summed in impulses))

    impulses = [(row.impulse, row.frame_impulse) for row in contact.rows]
    sides = [(side.slot, side.inverse_mass) for side in (contact.a, contact.b)]
    scatter(write, contact.manifold, impulses, contact.friction_impulse, contact.twist_impulse, sides)
