"""The contact solver: Catto's soft step, one manifold in each lane.

A manifold has a row for each point along its normal, two rows of friction at its centre of pressure, and one
row against twisting. No two lanes of a group share a moving body.
"""

import math
from collections.abc import Callable

from tsim.collision.colliders import POINTS
from tsim.compute.lanes.arithmetic import (
    Lanes,
    clamp,
    map_leaves,
    maximum,
    minimum,
    select,
    sign,
    sqrt,
    total,
    whole,
    within,
)
from tsim.compute.lanes.flow import Variable, any_lane, gather, loop, scatter, when, widen
from tsim.compute.lanes.vectors import Vec3, dot, length
from tsim.constants import (
    BOUNCE_PASSES,
    BOUNCE_SPEED,
    CONTACT_DAMPING,
    CONTACT_FREQUENCY,
    DEEP_OVERLAP,
    FIXED_STIFFENING,
    FULL_SIZE,
    MAX_PUSH_OUT,
    SLIDING_SPEED,
    SLOP,
)
from tsim.rigid import mass_scaling
from tsim.rigid.bodies import scale_of
from tsim.rigid.constraints import (
    ABSENT,
    Constraint,
    ContactPair,
    Row,
    Twist,
    turning_inverse_masses,
    weigh_rows,
)
from tsim.rigid.fast_contacts import (
    can_wait,
    join_arms,
    renew_inertia,
    surprised,
    take_back_gain,
    time_bounces,
    turn_capsules,
)
from tsim.rigid.solver import Solver

_UNYIELDING = 1e30
FRICTION_RULES = {
    "rss": lambda a, b: sqrt(a * a + b * b),
    "geometric": lambda a, b: sqrt(a * b),
    "min": minimum,
    "mean": lambda a, b: (a + b) * 0.5,
}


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

    def read_body(slot: Lanes) -> tuple:
        properties, motion = bodies.properties.item(whole(slot)), bodies.motions.item(whole(slot))
        frictions = properties.static_friction, properties.dynamic_friction
        material = properties.restitution, *frictions, properties.strength
        masses = motion.inverse_mass, motion.inverse_inertia, properties.inverse_mass
        sizes = properties.smallness, mass_scaling.heft(properties, motion)
        return (
            masses,
            properties.capsule_radius,
            sizes,
            material,
            bodies.colliders.item(whole(slot)).ground_grip,
        )

    # A padding lane takes the first manifold's shape, between the ground and itself.
    number = contact.edge - widen(solver.joint_count)
    padding, manifold = number < 0, solver.contacts.manifolds.across(maximum(number, 0.0))
    layout = map_leaves(widen, bodies.layout)
    slots = [
        layout.slot(manifold.world, select(padding, layout.ground, member))
        for member in (manifold.a, manifold.b)
    ]
    normal, friction, count = manifold.normal, manifold.friction, select(padding, 0.0, manifold.count)
    contact.normal, contact.twist_impulse = normal, manifold.twist
    contact.friction_impulse = friction - normal * dot(friction, normal)
    contact.tangents[0], contact.tangents[1] = _tangents(normal)
    found = [gather(read_body, slot) for slot in slots]
    for side, slot, (masses, radius, *_) in zip((contact.a, contact.b), slots, found, strict=True):
        side.slot, side.capsule_radius = slot, radius
        side.inverse_mass, side.inverse_inertia, side.own_inverse_mass = masses
    _, _, sizes, materials, grips = zip(*found, strict=True)
    contact.smallness, contact.heft = map_leaves(maximum, *sizes)

    pair = ContactPair(solver.bodies, solver.constraints.group(group))
    for index, (row, point) in enumerate(zip(contact.rows, manifold.points, strict=True)):
        real, first = count > index, manifold.points[0]
        contact.a.arms[index] = select(real, point.arm_a, first.arm_a)
        contact.b.arms[index] = select(real, point.arm_b, first.arm_b)
        row.start_separation = row.separation = select(real, point.separation, ABSENT)
        row.impulse, row.frame_impulse = select(real, point.impulse, 0.0), 0.0  # type: ignore[assignment]
    for row, speed in zip(contact.rows, pair.normal_speeds(), strict=True):
        row.approach = -speed

    weigh_rows(contact)
    _find_centre(contact)
    slip = pair.b.at(contact.b.centre) - pair.a.at(contact.a.centre)
    sliding = length(slip - normal * dot(slip, normal)) > SLIDING_SPEED
    ours, theirs = (select(sliding, dynamic, static) for _, static, dynamic, _ in materials)
    for number, rule in enumerate(FRICTION_RULES.values()):
        with when(solver.friction_rule == number):
            contact.friction = rule(ours, theirs)
    contact.friction *= select(manifold.b == layout.ground, grips[0], 1.0)
    contact.restitution = minimum(materials[0][0], materials[1][0])
    strength = materials[1][3]  # Scenery is always b.
    contact.most_impulse = select(strength > 0, strength * bodies.h / maximum(count, 1.0), _UNYIELDING)


def warm_start(solver: Solver, group: Lanes) -> None:
    """Apply the last substep's impulses again, as the best guess at this one's."""
    pair = ContactPair(solver.bodies, solver.constraints.group(group))
    contact = pair.contact
    mass_scaling.follow(solver.bodies, contact)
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


def _solve_rows(pair: ContactPair, wanted: Callable[[int, Lanes, Lanes], Lanes], bouncing: Lanes) -> None:
    """Give each point in turn the impulse that is `wanted`, from its index, present impulse and speed.

    Lanes that are `bouncing` take several passes. With one, a box that lands flat would leave spinning.
    So do those of very uneven masses, since that spin would throw a light body out from under its load.
    The points see each other's impulses through their speeds alone, and the bodies take them all at the end.
    """
    contact = pair.contact
    most = contact.most_impulse
    bouncing = bouncing | mass_scaling.is_uneven(contact)
    start, speeds = [row.impulse for row in contact.rows], Variable(pair.normal_speeds())
    for turn in loop(0, select(any_lane(bouncing), BOUNCE_PASSES, 1)):
        live, now = select(bouncing, BOUNCE_PASSES, 1) > turn * 1.0, speeds.value
        for index, row in enumerate(contact.rows):
            before, speed = row.impulse, now[index]
            impulse = row.impulse = select(live, minimum(wanted(index, before, speed), most), before)
            change = impulse - before
            now = [
                was + change * contact.inverse_effective_mass(index, other) for other, was in enumerate(now)
            ]
            row.approach = select(live, -now[index], row.approach)
            contact.work += change * (speed + now[index]) * 0.5
        speeds.value = now
    pair.push_points([row.impulse - before for row, before in zip(contact.rows, start, strict=True)])


def _solve_friction(pair: ContactPair) -> None:
    contact = pair.contact
    limit = contact.friction * total(row.impulse for row in contact.rows)
    normal, (u, v), arms = contact.normal, contact.tangents, (contact.a.centre, contact.b.centre)

    slip, before = pair.b.at(arms[1]) - pair.a.at(arms[0]), contact.friction_impulse
    along_u, along_v, spin = dot(slip, u), dot(slip, v), dot(pair.b.angular - pair.a.angular, normal)

    # A patch that both slides and spins has one friction for the two, which they share by their speeds.
    drift, rim = sqrt(along_u * along_u + along_v * along_v), abs(spin) * contact.lever
    share = 1 / sqrt(drift * drift + rim * rim + 1e-30)
    most_twist = limit * contact.lever * select(drift > SLIDING_SPEED, rim * share, 1.0)
    limit *= select(rim > SLIDING_SPEED, drift * share, 1.0)

    inverse_mass = dot(contact.a.inverse_inertia @ normal + contact.b.inverse_inertia @ normal, normal)
    twist = within(contact.twist_impulse - spin / (inverse_mass + 1e-30), most_twist)

    # The impulse that would stop the slip. Past the limit, friction must oppose the slip itself, which that
    # does only where a push yields alike in all directions: so the step is then taken with the larger yield.
    straight = contact.a.inverse_mass + contact.b.inverse_mass
    turning = turning_inverse_masses(contact, [(*arms, u), (*arms, v)])
    uu, uv, vv = straight + turning[0, 0], turning[0, 1], straight + turning[1, 1]
    stop = (u * (vv * along_u - uv * along_v) + v * (uu * along_v - uv * along_u)) * (
        1 / (uu * vv - uv * uv + 1e-30)
    )
    sticking = before - stop
    sliding = before - (u * along_u + v * along_v) * (1 / (maximum(uu, vv) + abs(uv) + 1e-30))
    sliding *= minimum(limit / (length(sliding) + 1e-30), 1.0)
    impulse = select(dot(sticking, sticking) <= limit * limit, sticking, sliding)

    pair.push_centre(impulse - before, twist - contact.twist_impulse)
    contact.friction_impulse, contact.twist_impulse = impulse, twist


def _bounce_speed(contact: Constraint) -> Lanes:
    return select(contact.restitution > 0, scale_of(contact.smallness), 1.0) * BOUNCE_SPEED


def _deep(contact: Constraint, row: Row) -> Lanes:
    return row.separation * (1 + contact.smallness) < -DEEP_OVERLAP * FULL_SIZE


def solve(solver: Solver, group: Lanes) -> None:
    """Stop the bodies from closing, and push overlaps out softly.

    A point that strikes is sent to where it would be had it bounced at the very moment of meeting, and
    `relax` then gives it the speed of that bounce. The two impulses straddle that moment, and so the errors
    that a slide between the two arms would make in the angular momentum cancel.
    """
    pair = ContactPair(solver.bodies, solver.constraints.group(group))
    contact, rate, springs = pair.contact, 1 / solver.bodies.h, []
    fixed = minimum(contact.a.inverse_mass, contact.b.inverse_mass) == 0
    removed, soft = select(
        fixed, *(_softness(CONTACT_FREQUENCY * factor) for factor in (FIXED_STIFFENING, 1))
    )
    # Deep overlaps push no body past that speed by itself, or those of a crowd would add up.
    leaving = maximum(dot(pair.b.linear, contact.normal), -dot(pair.a.linear, contact.normal))
    slowest, falling = _bounce_speed(contact), length(solver.bodies.conditions.item(0).gravity) * (2 / rate)
    expected = [maximum(row.approach * 1.05 + falling, slowest) for row in contact.rows]
    for row, late in zip(contact.rows, surprised(pair, can_wait(pair), expected), strict=True):
        # Across a gap, the bodies may close no faster than would just bridge it.
        gap, approach = row.separation * rate, row.approach
        bridge = maximum(gap, 0.0)
        row.blow = select((approach > maximum(bridge, slowest)) & (late == 0), approach, 0.0)
        rebound = contact.restitution * maximum(row.blow - bridge, 0.0) - bridge
        rigid = (gap > 0) | (row.blow > 0)
        push_out = select(_deep(contact, row), clamp(MAX_PUSH_OUT - leaving, 0.0, MAX_PUSH_OUT), MAX_PUSH_OUT)
        target = select(late > 0, -ABSENT, select(rigid, rebound, -gap * removed))
        springs.append((target, select(rigid, 1.0, soft), maximum(rebound, push_out)))

    def wanted(index: int, before: Lanes, speed: Lanes) -> Lanes:
        # The limit is on the speed of a push-out and not on its force, so that it still bears any load.
        (target, share, limit), mass = springs[index], contact.rows[index].mass
        return clamp(
            (before + mass * (target - speed)) * share, 0.0, maximum(before + mass * (limit - speed), 0.0)
        )

    struck = total(row.blow for row in contact.rows) > 0
    with when(any_lane(struck)):
        time_bounces(pair)
        join_arms(pair)
        renew_inertia(pair, struck)
    contact.work = 0.0  # type: ignore[assignment]
    _solve_rows(pair, wanted, struck & (contact.restitution > 0))
    pair.save()


def relax(solver: Solver, group: Lanes) -> None:
    """Once the bodies have moved, take back the speed that pushing out gave them, and apply friction.

    Friction against the push-out itself would make a pyramid walk sideways.
    """
    pair = ContactPair(solver.bodies, solver.constraints.group(group))
    contact, rate, aims = pair.contact, 1 / solver.bodies.h, []

    def read(slot: Lanes) -> Twist:
        motion = solver.bodies.motions.item(whole(slot))
        return Twist(motion.moved, motion.turned)

    a, b = gather(read, contact.a.slot), gather(read, contact.b.slot)
    with when(any_lane(contact.a.capsule_radius + contact.b.capsule_radius > 0)):
        turn_capsules(pair, (a.angular, b.angular))
    struck = total(row.blow for row in contact.rows) * total(row.impulse for row in contact.rows) > 0
    bouncing = struck & (contact.restitution > 0)
    for row, opened in zip(contact.rows, contact.opening(a, b), strict=True):
        row.separation = row.start_separation + opened
    slowest = _bounce_speed(contact)
    able = can_wait(pair)
    for row, can, late in zip(contact.rows, able, surprised(pair, able, [slowest] * POINTS), strict=True):
        bridge = maximum(row.separation * rate, 0.0)
        rebound = select(bouncing, contact.restitution * row.blow + row.lead, -bridge)
        # A blow that is still to come is the next substep's, if it comes at all.
        coming = (((bridge > 0) | (can > 0)) & (row.approach > slowest)) | (late > 0)
        # Deep inside a crowd, one pass cannot take back each push-out from the point that gave it.
        pull = select(_deep(contact, row) & (row.blow == 0), -row.impulse, 0.0)
        aims.append((select(row.blow > 0, rebound, select(coming, -ABSENT, -bridge)), pull))

    def wanted(index: int, before: Lanes, speed: Lanes) -> Lanes:
        target, least = aims[index]
        return maximum(before + contact.rows[index].mass * (target - speed), least)

    with when(any_lane(struck)):
        renew_inertia(pair, struck)
    _solve_rows(pair, wanted, bouncing)
    for row in contact.rows:
        row.impulse = maximum(row.impulse, 0.0)
    velocities = Variable((pair.a, pair.b))
    with when(any_lane(bouncing)):
        take_back_gain(pair, bouncing)
        velocities.value = select(bouncing, (pair.a, pair.b), velocities.value)
    pair.a, pair.b = velocities.value
    _solve_friction(pair)
    mass_scaling.ask(solver.bodies, contact)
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
    rows = contact.edge - widen(solver.joint_count)
    scatter(write, rows, impulses, contact.friction_impulse, contact.twist_impulse, sides)
