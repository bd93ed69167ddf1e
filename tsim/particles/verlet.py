"""Jakobsen's step, and the projections out of the ground and into the bounds."""

from tsim.compute.lanes.arithmetic import Lanes, clamp, floor, map_leaves, maximum, minimum, mix, select
from tsim.compute.lanes.flow import Variable, when, widen
from tsim.compute.lanes.vectors import Vec3, dot, length
from tsim.constants import FRAME, GUST_LENGTH, GUST_PERIOD
from tsim.particles.system import ParticleSystem
from tsim.rigid.bodies import BodyProperties, anchored


def _wave(turns: Lanes) -> Lanes:
    """Much like a sine, from parabolas."""
    phase = turns - floor(turns) - 0.5
    return phase * (8 - 16 * abs(phase))


def _gust(place: Vec3, time: Lanes) -> Vec3:
    """Three waves that cross, with periods that share no multiple."""
    x, y, z, t = *(part * (1 / GUST_LENGTH) for part in (place.x, place.y, place.z)), time * (1 / GUST_PERIOD)
    return Vec3(
        _wave(y * 0.9 + z * 0.4 - t), _wave(x + z * 0.3 - t * 1.37), _wave((x + y) * 0.6 - t * 0.73) * 0.5
    )


def integrate(system: ParticleSystem, group: Lanes) -> None:
    """Each particle repeats its last step, with gravity's share added and the air's taken away."""
    particle, around, h = system.particles.group(group), system.surroundings.item(0), Lanes(system.h)
    step = particle.step
    previous = particle.previous = particle.previous + step
    wind = Variable(map_leaves(widen, around.wind))
    with when(around.gusts > 0):
        time = system.clocks.item(group // system.counts.groups).frames * FRAME
        wind.value += _gust(particle.anchor + previous, time) * around.gusts
    fallen = step + system.bodies.conditions.item(0).gravity * (h * h)
    blown = mix(fallen, wind.value * h, particle.damping)
    particle.step = select(particle.inverse_mass > 0, blown, step)


def friction(stopping: Lanes, load: Lanes, surface: BodyProperties) -> Lanes:
    """The push along a surface: what would stop the slip while that is within the static limit."""
    sticks = stopping <= surface.static_friction * load
    return select(sticks, stopping, minimum(stopping, surface.dynamic_friction * load))


def confine(system: ParticleSystem, group: Lanes) -> None:
    """A particle that began the substep on the wrong side is moved, and gains no speed by that."""
    particle, around = system.particles.group(group), system.surroundings.item(0)
    free = particle.inverse_mass > 0
    with when(around.grounded > 0):
        plane = system.floors.group(group)
        normal, previous, step = plane.normal, particle.previous, particle.step
        gap, closing = dot(normal, previous) - plane.level, -dot(normal, step)
        particle.previous = select(free, previous - normal * minimum(gap, 0.0), previous)
        depth, slip = closing - maximum(gap, 0.0), step + normal * closing
        size, ground = length(slip), system.bodies.properties.item(system.bodies.layout.slots - 1)
        held = step + normal * depth - slip * (friction(size, depth * plane.grip, ground) / (size + 1e-30))
        particle.step = select(free & (depth > 0), held, step)

    with when(around.bounded > 0):
        inset, anchor = Vec3(*[particle.radius] * 3), particle.anchor
        low = (around.low_anchor - anchor) + around.low + inset
        high = (around.high_anchor - anchor) + around.high - inset
        before = particle.previous, particle.step
        previous = map_leaves(clamp, before[0], low, high)
        step = map_leaves(clamp, before[1], low - previous, high - previous)
        particle.previous, particle.step = select(free, (previous, step), before)


def end_frame(system: ParticleSystem, group: Lanes) -> None:
    """Keep each particle's anchor near it, and count the frame."""
    particle = system.particles.group(group)
    shift, particle.previous = anchored(particle.previous)
    particle.anchor += shift
    with when(group % system.counts.groups == 0):
        system.clocks.item(group // system.counts.groups).frames += 1
