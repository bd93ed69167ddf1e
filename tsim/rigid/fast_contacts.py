"""Corrections for fast contacts, to a solver that otherwise holds arms and inertia fixed through a frame."""

from tsim.collision.colliders import POINTS
from tsim.compute.lanes.arithmetic import Lanes, clamp, maximum, minimum, select, total, whole, within
from tsim.compute.lanes.flow import Variable, any_lane, gather, when, widen
from tsim.compute.lanes.vectors import ZERO, Vec3, cross, dot, length
from tsim.constants import FULL_SIZE, SLOP
from tsim.rigid.constraints import ContactPair, weigh_rows

_CALM = 0.05  # Radians in a substep.


def renew_inertia(pair: ContactPair, struck: Lanes) -> None:
    """Resting contacts make do with the inertia of the frame's start. For a blow that would make energy."""

    def read(slot: Lanes) -> tuple:
        body, properties = pair.bodies.colliders.item(whole(slot)), pair.bodies.properties.item(whole(slot))
        return body.orientation, properties.inverse_inertia

    for side in (pair.contact.a, pair.contact.b):
        orientation, own = gather(read, side.slot)
        share = side.inverse_mass / (side.own_inverse_mass + 1e-30)
        now = orientation.axes().tensor_to_world(own) * share
        side.inverse_inertia = select(struck, now, side.inverse_inertia)
    weigh_rows(pair.contact)


def time_bounces(pair: ContactPair) -> None:
    """Give each bouncing point the speed that it has at the very moment of striking, and its `lead`.

    A stored velocity is that of the middle of the substep that has just been taken. So a point that leaves
    early in a substep has lost some of its rebound by then, and one that leaves late has that much in hand.
    """
    contact, h = pair.contact, pair.bodies.h
    most = length(pair.bodies.conditions.item(0).gravity) * h
    for row, speed in zip(contact.rows, pair.normal_speeds(), strict=True):
        bouncing = (row.blow > 0) & (contact.restitution > 0)
        fall = select(bouncing, within(-speed - row.blow, minimum(most, 0.5 * row.blow)), 0.0)
        moment = minimum(maximum(row.separation, 0.0) / (h * (row.blow + fall) + 1e-20), 1.0)
        row.lead = fall * (moment - 0.5)
        row.blow += fall + row.lead


def can_wait(pair: ContactPair) -> list[Lanes]:
    """Above 0 for each elastic point whose blow can be put off until the next substep.

    It must not pass the other body meanwhile. And unless it pushes through both centres of mass, neither body
    may be spinning fast, for its arms would by then be too far from the truth.
    """
    contact, h, able = pair.contact, pair.bodies.h, Variable([widen(0.0)] * POINTS)
    with when(any_lane(contact.restitution > 0)):
        inverse_masses, masks = (contact.a.inverse_mass, contact.b.inverse_mass), []
        deepest = select(minimum(*inverse_masses) > 0, 1.8, 0.9) * FULL_SIZE / (1 + contact.smallness)
        calm = (length(pair.a.angular) + length(pair.b.angular)) * h < _CALM
        for row, speed in zip(contact.rows, pair.normal_speeds(), strict=True):
            steady = calm | (row.mass * total(inverse_masses) > 0.95)
            masks.append((contact.restitution > 0) & steady & (row.separation + speed * h > -deepest))
        able.value = [select(mask, 1.0, 0.0) for mask in masks]
    return able.value


def surprised(pair: ContactPair, able: list[Lanes], expected: list[Lanes]) -> list[Lanes]:
    """Above 0 for each of those points that another contact has just sent closing faster than is `expected`.

    It waits, and then bounces in its turn: so a blow travels down a row of balls. Solved at once, they would
    share it out as if they were clay.
    """
    contact, late = pair.contact, Variable(able)
    with when(any_lane(contact.restitution > 0)):
        rows = zip(contact.rows, pair.normal_speeds(), able, expected, strict=True)
        late.value = [
            select((-speed > most) & (row.impulse < -speed * row.mass), can, 0.0)
            for row, speed, can, most in rows
        ]
    return late.value


def join_arms(pair: ContactPair) -> None:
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
    apart = (anchor_b - anchor_a) + (offset_b - offset_a)
    free = minimum(contact.a.inverse_mass, contact.b.inverse_mass) > 0
    for index, row in enumerate(contact.rows):
        arm_a, arm_b = contact.a.arms[index], contact.b.arms[index]
        wait = maximum(row.separation, 0.0) / (row.blow + 1e-9)
        slid = apart + (pair.b.linear - pair.a.linear) * wait + arm_b - arm_a
        levers = length(cross(arm_a, normal)), length(cross(arm_b, normal))
        slid = (slid - normal * dot(slid, normal)) * (1 / (total(levers) + SLOP))
        move_a, move_b = select(free & (row.blow > 0), (slid * levers[0], slid * -levers[1]), (ZERO, ZERO))
        contact.a.arms[index], contact.b.arms[index] = arm_a + move_a, arm_b + move_b
        row.start_separation -= dot(cross(turned_b, move_b) - cross(turned_a, move_a), normal)


def turn_capsules(pair: ContactPair, turned: tuple[Vec3, Vec3]) -> None:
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
    weigh_rows(contact)


def take_back_gain(pair: ContactPair, bouncing: Lanes) -> None:
    """Points that bounce together can make energy. If they have, weaken the blow until it makes none."""
    contact = pair.contact
    power = total(row.impulse * speed for row, speed in zip(contact.rows, pair.normal_speeds(), strict=True))
    gain = contact.work - total(row.impulse * row.lead for row in contact.rows)  # The lead is gravity's.
    share = select(bouncing & (power > 0), clamp(gain / (power + 1e-30), 0.0, 0.5), 0.0)
    changes = [
        row.impulse * -share * (1 + share) for row in contact.rows
    ]  # Work is quadratic in the impulse.
    for row, change in zip(contact.rows, changes, strict=True):
        row.impulse += change
    pair.push_points(changes)
