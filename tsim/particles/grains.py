"""Particles that have a radius meet each other.

Before each rigid substep they are filed in a hashed grid, and each brings its list of neighbours up to date.
A world has its own table, and a bucket is kept in order, so a list depends on that world's state alone.
The filing is a counting sort, whose phases are `empty`, `count`, `make_room`, `file` and `sort`.
"""

from typing import Any

from tsim.compute.lanes.arithmetic import (
    Lanes,
    clamp,
    clamp_index,
    floor,
    leaves,
    maximum,
    minimum,
    select,
    whole,
)
from tsim.compute.lanes.flow import Variable, as_long_as, loop, when
from tsim.compute.lanes.vectors import ZERO, Vec3, dot, length
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.taichi import ti
from tsim.constants import MAX_PUSH_OUT, NEIGHBOUR_REACH, NEIGHBOURS, SHEAR_STIFFNESS
from tsim.particles.system import Grain, Particle, ParticleSystem, apart

_COUNT, _FIRST = 0, 1


def _lead(system: ParticleSystem) -> Lanes:
    """Steps from `previous` to the middle of the coming rigid substep."""
    return Lanes(system.substeps) * 0.5 + 1


def _cell(system: ParticleSystem, particle: Particle) -> list[Lanes]:
    place = particle.anchor + (particle.previous + particle.step * _lead(system))
    return [whole(clamp_index(floor(part / system.cell), -1e9, 1e9)) for part in leaves(place)]


def _bucket(system: ParticleSystem, world: Lanes, x: Lanes, y: Lanes, z: Lanes) -> Lanes:
    buckets = Lanes(system.counts.buckets)
    return world * buckets + ((x + y * 92821 + z * 6700417) & (buckets - 1))


def empty(system: ParticleSystem, bucket: Lanes) -> None:
    system.buckets[bucket, _COUNT] = 0
    with when((bucket & (system.counts.buckets - 1)) == 0):
        world = bucket // system.counts.buckets
        system.filled[world] = world * system.counts.grains


def count(system: ParticleSystem, index: Lanes) -> None:
    particle, grain = system.particles.item(index), system.grains.item(index)
    with when(particle.radius > 0):
        bucket = _bucket(system, index // system.counts.grains, *_cell(system, particle))
        grain.bucket = bucket & (system.counts.buckets - 1)
        grain.rank = Lanes(ti.atomic_add(system.buckets[bucket, _COUNT], 1))


def make_room(system: ParticleSystem, bucket: Lanes) -> None:
    held = Lanes(system.buckets[bucket, _COUNT])
    with when(held > 0):
        system.buckets[bucket, _FIRST] = Lanes(
            ti.atomic_add(system.filled[bucket // system.counts.buckets], held)
        )


def file(system: ParticleSystem, index: Lanes) -> None:
    grain = system.grains.item(index)
    with when(system.particles.item(index).radius > 0):
        bucket = index // system.counts.grains * system.counts.buckets + grain.bucket
        system.filed[Lanes(system.buckets[bucket, _FIRST]) + grain.rank] = index


def sort(system: ParticleSystem, bucket: Lanes) -> None:
    first = Lanes(system.buckets[bucket, _FIRST])
    for row in loop(first + 1, first + Lanes(system.buckets[bucket, _COUNT])):
        _sink(system.filed, first, Variable(Lanes(row)))


def _sink(filed: Buffer, first: Lanes, at: Variable[Lanes]) -> None:
    """One step of an insertion sort."""
    index = Lanes(filed[at.value])
    for _ in as_long_as(lambda: (at.value > first) & (Lanes(filed[maximum(at.value - 1, first)]) > index)):
        filed[at.value] = Lanes(filed[at.value - 1])
        at.value -= 1
    filed[at.value] = index


def find_neighbours(system: ParticleSystem, index: Lanes) -> None:
    """Those that stay near keep their place in the list, and with it the memory of their friction."""
    particle, grain = system.particles.item(index), system.grains.item(index)
    with when(particle.radius > 0):
        world, lead = index // system.counts.grains, _lead(system)
        base, radius, step = world * system.counts.grains, particle.radius, particle.step

        def near(number: Lanes) -> Lanes:
            other = system.particles.item(number)
            span = apart(particle, other) + (other.step - step) * lead
            reach = (radius + other.radius) * NEIGHBOUR_REACH
            return dot(span, span) < reach * reach

        listed = Variable[Any](0)
        for row in loop(0, minimum(grain.count, NEIGHBOURS)):  # The list may come from a damaged file.
            old = grain.neighbours[row]
            number = clamp(old.index, 0, system.counts.grains - 1)
            with when(near(base + number)):
                kept = grain.neighbours[listed.value]
                kept.index, kept.shear = number, old.shear
                listed.value += 1

        x, y, z = _cell(system, particle)
        for k in loop(z - 1, z + 2):
            for j in loop(y - 1, y + 2):
                for i in loop(x - 1, x + 2):
                    bucket = _bucket(system, world, i, j, k)
                    first = Lanes(system.buckets[bucket, _FIRST])
                    for row in loop(first, first + Lanes(system.buckets[bucket, _COUNT])):
                        number = Lanes(system.filed[row])
                        with when(near(number) & (number != index) & (listed.value < NEIGHBOURS)):
                            _list(grain, listed, number - base)
        grain.count = listed.value


def _list(grain: Grain, listed: Variable[Any], number: Lanes) -> None:
    """Add a neighbour, unless it is listed already."""
    known = Variable[Any](0)
    for row in loop(0, listed.value):
        known.value += select(grain.neighbours[row].index == number, 1, 0)
    with when(known.value == 0):
        new = grain.neighbours[listed.value]
        new.index, new.shear = number, ZERO
        listed.value += 1


def _give(particle: Particle, grain: Grain) -> Lanes:
    """Its inverse mass, split among its neighbours. In a crowd, about a third lie along any one line."""
    return particle.inverse_mass * minimum(grain.count * 1.0, grain.count * (1 / 3) + 1)


def find_push(system: ParticleSystem, index: Lanes) -> None:
    """Both grains of a pair work out the same push, with opposite signs. Neither moves until all have.

    Friction is a spring that slips at Coulomb's limit. Were it to act on speed alone, a heap would creep.
    """
    particle, grain = system.particles.item(index), system.grains.item(index)
    with when(grain.count > 0):
        base, push = index - index % system.counts.grains, Variable[Vec3](ZERO)
        for row in loop(0, grain.count):
            neighbour = grain.neighbours[row]
            number = base + neighbour.index
            other, theirs = system.particles.item(number), system.grains.item(number)
            span = apart(other, particle) + Vec3(select(index > number, 1e-12, -1e-12), 0.0, 0.0)
            distance, step = length(span), particle.step - other.step
            normal, touching = span * (1 / distance), particle.radius + other.radius
            related = minimum(touching, grain.closest, theirs.closest)
            gap = distance - select(grain.family == theirs.family, related, touching)
            depth = -(maximum(gap, system.h * -MAX_PUSH_OUT) + dot(normal, step))
            shear, neighbour.shear = neighbour.shear, ZERO
            with when(depth > 0):
                slip = step - normal * dot(normal, step)
                shear = shear - normal * dot(normal, shear) + slip
                hold = (shear + slip) * SHEAR_STIFFNESS
                limit = (grain.friction + theirs.friction) * 0.5 * depth
                kept = minimum(limit / (length(hold) + 1e-30), 1.0)
                neighbour.shear = shear * kept
                give = _give(particle, grain) + _give(other, theirs)
                push.value += (normal * depth - hold * kept) * (particle.inverse_mass / (give + 1e-30))
        grain.push = push.value


def take_push(system: ParticleSystem, index: Lanes) -> None:
    grain = system.grains.item(index)
    with when(grain.count > 0):
        system.particles.item(index).step += grain.push
