"""Jakobsen's step, and the projections out of the ground and into the bounds."""

from tsim.compute.flow import Variable, when
from tsim.compute.lanes import Lanes, clamp, floor, map_leaves, minimum, select
from tsim.compute.vectors import Vec3, dot, length
from tsim.constants import FRAME, GUST_LENGTH, GUST_PERIOD
from tsim.particles.swarm import Swarm
from tsim.rigid.bodies import Build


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


def integrate(swarm: Swarm, index: Lanes) -> None:
    """Each particle repeats its last step, with gravity's share added and the air's taken away."""
    particle, around, h = swarm.particles.item(index), swarm.surroundings.item(0), swarm.h
    step = particle.step
    particle.previous += step
    step += swarm.bodies.conditions.item(0).gravity * select(particle.inverse_mass > 0, h * h, 0.0)
    particle.step = step
    with when((particle.damping > 0) & (particle.inverse_mass > 0)):
        wind = Variable(around.wind)
        with when(around.gusts > 0):
            time = swarm.clocks.item(index // swarm.counts.particles).frames * FRAME
            wind.value += _gust(particle.anchor + particle.previous, time) * around.gusts
        particle.step = step + (wind.value * h - step) * particle.damping


def friction(stopping: Lanes, load: Lanes, surface: Build) -> Lanes:
    """The push along a surface: what would stop the slip while that is within the static limit."""
    return select(
        stopping <= surface.static_friction * load,
        stopping,
        minimum(stopping, surface.dynamic_friction * load),
    )


def confine(swarm: Swarm, index: Lanes) -> None:
    """A particle that began the substep on the wrong side is moved, and gains no speed by that."""
    particle, around = swarm.particles.item(index), swarm.surroundings.item(0)
    free, normal, step = particle.inverse_mass > 0, particle.floor_normal, particle.step
    gap, closing = dot(normal, particle.previous) - particle.floor_level, -dot(normal, step)
    with when(free & ((gap < closing) | (gap < 0))):
        sunk = minimum(gap, 0.0)
        particle.previous -= normal * sunk
        depth = closing - (gap - sunk)
        with when(depth > 0):
            slip = step + normal * closing
            size, ground = length(slip), swarm.bodies.builds.item(swarm.bodies.layout.slots - 1)
            particle.step = step + normal * depth - slip * (friction(size, depth, ground) / (size + 1e-30))

    with when(free & (around.bounded > 0)):
        inset = Vec3(*[particle.radius] * 3)
        low = (around.low_anchor - particle.anchor) + around.low + inset
        high = (around.high_anchor - particle.anchor) + around.high - inset
        previous = particle.previous = map_leaves(clamp, particle.previous, low, high)
        particle.step = map_leaves(clamp, particle.step, low - previous, high - previous)
