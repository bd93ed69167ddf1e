"""Selective mass scaling, which keeps a light body from being crushed by a heavy load.

One pass of the solver moves a heavy body only by as much as the light one between it and the ground weighs.
So a body that bears far more than its own weight takes on inertia, though not weight, until it can hold the
load. Inertia matters only under acceleration, and is limited by that: a body that is free to move gains none,
and one that is pinned against something gains what it needs, up to the mass that presses on it.
"""

import math

from tsim.collision.colliders import Collider, Mode
from tsim.compute.lanes.arithmetic import Lanes, map_leaves, maximum, minimum, mix, ramp, select, total, whole
from tsim.compute.lanes.flow import any_lane, gather, scatter, when
from tsim.compute.lanes.vectors import length
from tsim.compute.runtime import device
from tsim.constants import CONTACT_FREQUENCY, CRUSH, FULL_SIZE, GRAVITY, SCALED_SHARE, SCALING_ERRORS
from tsim.rigid.bodies import Bodies, BodyProperties, Motion, Request, own_share
from tsim.rigid.constraints import Constraint, weigh_rows

_STIFFNESS = (2 * math.pi * CONTACT_FREQUENCY) ** 2
"""A contact's, for each kilogram, times the substep squared."""
_UNEVEN = 4.0  # The ratio of masses up to which the solver needs no help.
_FADING = 0.1
"""Of the added mass, in a frame. Were it to follow the load at once, its lag would make the load bounce."""
_SPARE = 4.0  # Times what the load now asks for: the most that is kept meanwhile.
_LAG = 0.1  # Seconds: longer than a loaded contact takes to ring, which giving back would otherwise feed.
_BLOW, _TRAVELLING = 3 * GRAVITY, (0.2, 0.5)  # m/s², and m/s.
_NOTHING = 1e-3  # Of a body's own mass: too little to add.


def heft(properties: BodyProperties, motion: Motion) -> Lanes:
    """The mass that would press as hard as a body can: its own with the user's force, or what it bears."""
    own = select(properties.inverse_mass > 0, 1 / properties.inverse_mass, 0.0)
    return maximum(own + length(motion.force) * (1 / GRAVITY), motion.burden)


def is_uneven(contact: Constraint) -> Lanes:
    return contact.heft * maximum(contact.a.own_inverse_mass, contact.b.own_inverse_mass) > _UNEVEN


def ask(bodies: Bodies, contact: Constraint) -> None:
    """At the end of a substep: each side notes the mass with which it could bear this contact's load."""

    def note(slot: Lanes, inverse_mass: Lanes, asked: tuple) -> None:
        with when((asked[0] * inverse_mass * _SPARE > 1) & (slot >= bodies.layout.first_body)):
            motion = bodies.motions.item(whole(slot))
            motion.asked = map_leaves(maximum, motion.asked, Request(*asked))

    with when(any_lane(is_uneven(contact))):
        load = total(row.impulse for row in contact.rows)
        firm = bodies.h * (1 + contact.smallness) * (1 / (_STIFFNESS * CRUSH * FULL_SIZE))
        wanted = load * maximum(firm, (SCALED_SHARE / GRAVITY) / bodies.h)
        wanted = select(is_uneven(contact), minimum(wanted, contact.heft), 0.0)
        for side in (contact.a, contact.b):
            with when(any_lane(wanted * side.own_inverse_mass * _SPARE > 1)):
                scatter(note, side.slot, side.own_inverse_mass, (wanted, load, contact.heft))


def grant(bodies: Bodies, group: Lanes) -> None:
    """As the next substep begins: give each body what was asked for it, as far as it has not been moving."""
    with when(group * device.current().width >= bodies.layout.first_body):  # A car keeps its mass.
        _grant(bodies, group)


def _grant(bodies: Bodies, group: Lanes) -> None:
    body, properties, motion = bodies.group(group)
    before, velocity, asked = motion.added_mass, body.velocity, motion.asked
    with when(any_lane(motion.burden + asked.burden > 0)):
        mass, share = 1 / (properties.inverse_mass + 1e-30), own_share(properties, motion)
        resisting = asked.load / (length(velocity - motion.last_velocity) + 1e-9) - mass
        moving = ramp(length(velocity), 0.0, asked.load * motion.inverse_mass + 1e-9)
        allowed = resisting * mix(*SCALING_ERRORS, moving)
        kept = minimum(before * (1 - _FADING / Lanes(bodies.substeps)), asked.mass * _SPARE - mass)
        added = minimum(maximum(asked.mass - mass, kept), maximum(allowed, 0.5 * kept))
        motion.added_mass, motion.burden = select(added > _NOTHING * mass, added, 0.0), asked.burden
        change = own_share(properties, motion) / share
        motion.inverse_mass *= change
        motion.inverse_inertia *= change
        motion.asked = Request(*[before * 0] * 3)
        bodies.scaled[0] = 1
        _give_back(bodies, body, motion)
    motion.lagging_velocity = select(motion.added_mass > 0, motion.lagging_velocity, velocity)
    motion.last_velocity = velocity


def _give_back(bodies: Bodies, body: Collider, motion: Motion) -> None:
    """Return what a steady acceleration puts into the added mass, so that a loaded sledge slides as far as it
    should. A blow's share is not returned, which would be a bounce; nor a sway's, which would then grow."""
    velocity, h = body.velocity, bodies.h
    struck = length(velocity - motion.last_velocity) > h * _BLOW
    lagging = select(struck, velocity, motion.lagging_velocity)
    regained = (velocity - lagging) * (h * (1 / _LAG))
    motion.lagging_velocity = lagging + regained
    share = motion.added_mass * motion.inverse_mass * ramp(length(lagging), *_TRAVELLING)
    body.velocity = select((body.mode == Mode.AWAKE) & (share > 0), velocity + regained * share, velocity)


def follow(bodies: Bodies, contact: Constraint) -> None:
    """Then each contact takes its bodies' new masses."""

    def read(slot: Lanes) -> tuple[Lanes, Lanes]:
        motion = bodies.motions.item(whole(slot))
        return motion.inverse_mass, motion.burden

    with when(Lanes(bodies.scaled[0]) > 0):
        (one, ours), (two, theirs) = (gather(read, side.slot) for side in (contact.a, contact.b))
        contact.heft = maximum(contact.heft, ours, theirs)
        with when(any_lane((one != contact.a.inverse_mass) | (two != contact.b.inverse_mass))):
            for side, inverse_mass in ((contact.a, one), (contact.b, two)):
                side.inverse_inertia *= select(inverse_mass > 0, inverse_mass / side.inverse_mass, 1.0)
                side.inverse_mass = inverse_mass
            weigh_rows(contact)
