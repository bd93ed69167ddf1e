"""Particles push bodies, and are pushed by them.

A body that particles are near goes through the particle substeps as an `Obstacle`. All the particles that
hit it answer the same motion, each against its share of the body's mass. Their reactions are summed as
integers, which gives the same bits in any order. A body that no particle pushed is never written to.
"""

from collections.abc import Iterator
from typing import Any

from tsim.collision.colliders import Mode
from tsim.compute.lanes.arithmetic import Lanes, floor, leaves, maximum, minimum, select, total, whole, within
from tsim.compute.lanes.flow import Variable, loop, when
from tsim.compute.lanes.vectors import ZERO, Vec3, cross, dot, length
from tsim.compute.runtime import device
from tsim.compute.taichi import ti
from tsim.constants import MAX_PUSH_OUT, STEADY_ACCELERATION, TIE_SPEED, TOUCHES
from tsim.particles.obstacle_shapes import Met, arm_to
from tsim.particles.system import Obstacle, Particle, ParticleSystem
from tsim.particles.verlet import friction

# A row of reactions: six coarse sums, six fine ones, and the number of particles that hit.
_FINE, _HITTERS = 6, 12
_COUNT, _HITS = TOUCHES, TOUCHES + 1  # The last columns of `ParticleSystem.touches`.
_COARSE_UNIT, _FINE_UNIT = 2.0**-16, 2.0**-30  # m/s or rad/s.
_LARGEST = 2.0**14  # m/s or rad/s from one particle, so that its coarse part fits an int32.
_AXES = Vec3(1.0, 0.0, 0.0), Vec3(0.0, 1.0, 0.0), Vec3(0.0, 0.0, 1.0)


def _at_most(vector: Vec3, size: Lanes) -> Vec3:
    return vector * minimum(size / (length(vector) + 1e-30), 1.0)


def follow(system: ParticleSystem, number: Lanes) -> None:
    """As a rigid substep begins, take the body's pose and motion."""
    obstacle = system.obstacles.item(number)
    with when(obstacle.near > 0):
        bodies, slot = system.bodies, obstacle.slot
        body, motion = bodies.colliders.item(slot), bodies.motions.item(slot)
        obstacle.offset, obstacle.orientation = body.offset + motion.moved, body.orientation
        obstacle.axes = body.orientation.axes()
        obstacle.velocity, obstacle.spin = body.velocity, body.angular_velocity
        obstacle.inverse_mass = select(body.mode == int(Mode.AWAKE), motion.inverse_mass, 0.0)
        obstacle.velocity_change = obstacle.spin_change = ZERO
        obstacle.inverse_inertia = motion.inverse_inertia
        obstacle.velocity_gain = obstacle.spin_gain = obstacle.moved = obstacle.turned = ZERO


def take_forces(system: ParticleSystem, number: Lanes) -> None:
    """Spread what the body has gained since then over the particle substeps, so that a steady load on it
    meets a steady reaction. More than that is the solver's first guess at an impact, and is left out."""
    obstacle = system.obstacles.item(number)
    with when((obstacle.near > 0) & (obstacle.inverse_mass > 0)):
        body = system.bodies.colliders.item(obstacle.slot)
        properties = system.bodies.properties.item(obstacle.slot)
        share, most = 1.0 / Lanes(system.substeps), Lanes(system.h) * STEADY_ACCELERATION
        obstacle.velocity_change = _at_most((body.velocity - obstacle.velocity) * share, most)
        obstacle.spin_change = _at_most(
            (body.angular_velocity - obstacle.spin) * share, most / properties.reach
        )
        obstacle.velocity += obstacle.velocity_change
        obstacle.spin += obstacle.spin_change


def _turning(obstacle: Obstacle, arm: Vec3, direction: Vec3) -> Lanes:
    """What rotation adds to the body's inverse mass, at a point and in a direction."""
    moment = cross(arm, direction)
    return select(obstacle.inverse_mass > 0, dot(moment, obstacle.inverse_inertia @ moment), 0.0)


def _react(system: ParticleSystem, number: Lanes, arm: Vec3, push: Vec3) -> None:
    """`push` is in kilogram metres: an impulse times the substep."""
    obstacle = system.obstacles.item(number)
    with when(obstacle.inverse_mass > 0):
        impulse = push * (1 / system.h)
        changes = impulse * obstacle.inverse_mass, obstacle.inverse_inertia @ cross(arm, impulse)
        for column, change in enumerate(leaves(changes)):
            units = within(change, _LARGEST) * (1 / _COARSE_UNIT)
            coarse = floor(units + 0.5)
            fine = floor((units - coarse) * (_COARSE_UNIT / _FINE_UNIT) + 0.5)
            Lanes(ti.atomic_add(system.reactions[number, column], whole(coarse)))
            Lanes(ti.atomic_add(system.reactions[number, column + _FINE], whole(fine)))


def columns(count: Lanes) -> Iterator[tuple[Any, Any]]:
    """Each of a particle's touches, and its bit. Some drivers end a loop early if it holds an atomic."""
    if device.current().is_cpu:
        for column in loop(0, count):
            yield column, Lanes(Lanes(ti.cast(1, ti.i32)) << column)
    else:
        for fixed in range(TOUCHES):
            with when(count > fixed):
                yield fixed, 1 << fixed


def _approach(system: ParticleSystem, particle: Particle, met: Met) -> tuple[Lanes, Vec3, Vec3, Vec3]:
    """How deep the step would take it, with the normal, the arm and the step as the body sees it.

    The surface is the one that it faced as the substep began, so it cannot pass through, however fast.
    """
    arm = arm_to(met.body, particle)
    distance, normal = met.surface(arm, particle.radius + length(particle.step - met.step_at(arm)))
    arm -= normal * distance
    step = particle.step - met.step_at(arm)
    gap = maximum(distance - particle.radius, system.h * -MAX_PUSH_OUT)
    return -(gap + dot(normal, step)), normal, arm, step


def share_body(system: ParticleSystem, met: Met) -> None:
    """Count one more among those that hit a body in this substep, and so share its mass."""
    with when(met.body.inverse_mass > 0):
        Lanes(ti.atomic_add(system.reactions[met.owner, _HITTERS], 1))


def count_hits(system: ParticleSystem, index: Lanes) -> None:
    """Note which of its touches a particle would hit."""
    particle, hits = system.particles.item(index), Variable[Any](0)
    for column, bit in columns(Lanes(system.touches[index, _COUNT])):
        met = Met(system, Lanes(system.touches[index, column]))
        with when(_approach(system, particle, met)[0] > 0):
            hits.value |= bit
            share_body(system, met)
    system.touches[index, _HITS] = hits.value


def collide(system: ParticleSystem, index: Lanes) -> None:
    """Push a particle out of each body that it hits, with friction, and push those back."""
    particle, hits = system.particles.item(index), Lanes(system.touches[index, _HITS])
    for column, bit in columns(select(hits != 0, Lanes(system.touches[index, _COUNT]), 0)):
        with when((hits & bit) != 0):
            met = Met(system, Lanes(system.touches[index, column]))
            approach = _approach(system, particle, met)
            with when((approach[0] > 0) & (particle.inverse_mass + met.body.inverse_mass > 0)):
                particle.step += repel(system, met, particle.inverse_mass, *approach) * particle.inverse_mass


def repel(
    system: ParticleSystem, met: Met, inverse_mass: Lanes, depth: Lanes, normal: Vec3, arm: Vec3, step: Vec3
) -> Vec3:
    """The push, in kilogram metres, that keeps a point out of a body. The body is given the opposite."""
    body = met.body
    row = select(body.inverse_mass > 0, met.owner, 0)  # Scenery has none, and needs none.
    sharers = Lanes(system.reactions[row, _HITTERS]) + body.ties

    def yielding(direction: Vec3) -> Lanes:
        return inverse_mass + (body.inverse_mass + _turning(body, arm, direction)) * sharers

    slip = step - normal * dot(normal, step)
    size = length(slip)
    along, load = slip * (1 / (size + 1e-20)), depth / yielding(normal)
    push = normal * load - along * friction(
        size / yielding(along), load, system.bodies.properties.item(body.slot)
    )
    _react(system, met.owner, arm, -push)
    return push


def join(system: ParticleSystem, index: Lanes) -> None:
    """For this substep, an attached particle and its share of the body become one heavier particle.

    So a light rope holds a heavy crate as firmly as if it were tied to the crate itself.
    """
    tie = system.ties.item(index)
    particle, obstacle = system.particles.item(tie.particle), system.obstacles.item(tie.obstacle)
    own = tie.own_inverse_mass = particle.inverse_mass
    tie.body_inverse_mass = 0.0  # type: ignore[assignment]
    with when(system.bodies.colliders.item(obstacle.slot).mode != int(Mode.OFF)):
        arm = obstacle.axes.to_world(tie.point)
        astray = _at_most(arm - arm_to(obstacle, particle), Lanes(system.h) * TIE_SPEED)
        step = tie.body_step = Met(system, tie.obstacle).step_at(arm) + astray
        # No direction yields more than this.
        body = (
            obstacle.inverse_mass + total(_turning(obstacle, arm, axis) for axis in _AXES)
        ) * obstacle.ties
        tie.body_inverse_mass = body
        share = select(body > 0, own / (own + body), 1.0)
        particle.step += (step - particle.step) * share
        particle.inverse_mass = body * share


def release(system: ParticleSystem, index: Lanes) -> None:
    """Give the body its share of whatever has moved the two since."""
    tie = system.ties.item(index)
    particle, obstacle = system.particles.item(tie.particle), system.obstacles.item(tie.obstacle)
    particle.inverse_mass = tie.own_inverse_mass
    with when(tie.body_inverse_mass > 0):
        push = (particle.step - tie.body_step) * (1 / tie.body_inverse_mass)
        _react(system, tie.obstacle, obstacle.axes.to_world(tie.point), push)


def respond(system: ParticleSystem, number: Lanes) -> None:
    """The body takes the particles' reactions, and moves through the particle substep."""
    obstacle = system.obstacles.item(number)
    with when((obstacle.near > 0) & (obstacle.inverse_mass + obstacle.pace > 0)):
        sums = [Lanes(system.reactions[number, column]) for column in range(_HITTERS)]
        for column in range(_HITTERS + 1):
            system.reactions[number, column] = 0
        gains = [sums[part] * _COARSE_UNIT + sums[part + _FINE] * _FINE_UNIT for part in range(_FINE)]
        linear, angular = Vec3(*gains[:3]), Vec3(*gains[3:])
        obstacle.velocity_gain += linear
        obstacle.spin_gain += angular
        velocity, spin = obstacle.velocity + linear, obstacle.spin + angular
        obstacle.offset += velocity * system.h
        obstacle.moved += velocity * system.h
        obstacle.turned += spin * system.h
        obstacle.orientation = obstacle.orientation.turned(spin * system.h)
        obstacle.axes = obstacle.orientation.axes()
        obstacle.velocity, obstacle.spin = velocity + obstacle.velocity_change, spin + obstacle.spin_change


def hand_back(system: ParticleSystem, number: Lanes) -> None:
    """The body will now take one rigid substep at its last velocity. Let that end where its obstacle did."""
    obstacle = system.obstacles.item(number)
    pushed = length(obstacle.velocity_gain) + length(obstacle.spin_gain) > 0
    with when((obstacle.near > 0) & pushed):
        bodies, slot = system.bodies, obstacle.slot
        body, motion = bodies.colliders.item(slot), bodies.motions.item(slot)
        body.velocity += obstacle.velocity_gain
        body.angular_velocity += obstacle.spin_gain
        motion.moved += obstacle.moved - (obstacle.velocity - obstacle.velocity_change) * bodies.h
        turn = obstacle.turned - (obstacle.spin - obstacle.spin_change) * bodies.h
        motion.turned += turn
        body.orientation = body.orientation.turned(turn)
