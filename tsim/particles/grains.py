"""Particles that have a radius meet each other.

Before each rigid substep they are filed in a hashed grid, and each brings its list of neighbours up to date.
A world has its own table, and a bucket is kept in order, so a list depends on that world's state alone.
The filing is a counting sort, whose phases are `empty`, `count`, `make_room`, `file` and `sort`.
"""

from typing import Any

from tsim.compute.buffers import Buffer
from tsim.compute.flow import Variable, as_long_as, loop, when
from tsim.compute.lanes import Lanes, clamp, clamp_index, floor, leaves, maximum, minimum, select, whole
from tsim.compute.taichi import ti
from tsim.compute.vectors import ZERO, Vec3, dot, length
from tsim.constants import MAX_PUSH_OUT, NEIGHBOUR_REACH, NEIGHBOURS, SHEAR_STIFFNESS
from tsim.particles.swarm import Grain, Particle, Swarm, apart

_COUNT, _FIRST = 0, 1


def _lead(swarm: Swarm) -> Lanes:
    """Steps from `previous` to the middle of the coming rigid substep."""
    return Lanes(swarm.substeps) * 0.5 + 1


def _cell(swarm: Swarm, particle: Particle) -> list[Lanes]:
    place = particle.anchor + (particle.previous + particle.step * _lead(swarm))
    return [whole(clamp_index(floor(part / swarm.cell), -1e9, 1e9)) for part in leaves(place)]


def _bucket(swarm: Swarm, world: Lanes, x: Lanes, y: Lanes, z: Lanes) -> Lanes:
    buckets = Lanes(swarm.counts.buckets)
    return world * buckets + ((x + y * 92821 + z * 6700417) & (buckets - 1))


def empty(swarm: Swarm, bucket: Lanes) -> None:
    swarm.buckets[bucket, _COUNT] = 0
    with when((bucket & (swarm.counts.buckets - 1)) == 0):
        world = bucket // swarm.counts.buckets
        swarm.filled[world] = world * swarm.counts.grains


def count(swarm: Swarm, index: Lanes) -> None:
    particle, grain = swarm.particles.item(index), swarm.grains.item(index)
    with when(particle.radius > 0):
        bucket = _bucket(swarm, index // swarm.counts.grains, *_cell(swarm, particle))
        grain.bucket = bucket & (swarm.counts.buckets - 1)
        grain.rank = Lanes(ti.atomic_add(swarm.buckets[bucket, _COUNT], 1))


def make_room(swarm: Swarm, bucket: Lanes) -> None:
    held = Lanes(swarm.buckets[bucket, _COUNT])
    with when(held > 0):
        swarm.buckets[bucket, _FIRST] = Lanes(
            ti.atomic_add(swarm.filled[bucket // swarm.counts.buckets], held)
        )


def file(swarm: Swarm, index: Lanes) -> None:
    grain = swarm.grains.item(index)
    with when(swarm.particles.item(index).radius > 0):
        bucket = index // swarm.counts.grains * swarm.counts.buckets + grain.bucket
        swarm.filed[Lanes(swarm.buckets[bucket, _FIRST]) + grain.rank] = index


def sort(swarm: Swarm, bucket: Lanes) -> None:
    first = Lanes(swarm.buckets[bucket, _FIRST])
    for row in loop(first + 1, first + Lanes(swarm.buckets[bucket, _COUNT])):
        _sink(swarm.filed, first, Variable(Lanes(row)))


def _sink(filed: Buffer, first: Lanes, at: Variable[Lanes]) -> None:
    """One step of an insertion sort."""
    index = Lanes(filed[at.value])
    for _ in as_long_as(lambda: (at.value > first) & (Lanes(filed[maximum(at.value - 1, first)]) > index)):
        filed[at.value] = Lanes(filed[at.value - 1])
        at.value -= 1
    filed[at.value] = index


def find_neighbours(swarm: Swarm, index: Lanes) -> None:
    """Those that stay near keep their place in the list, and with it the memory of their friction."""
    particle, grain = swarm.particles.item(index), swarm.grains.item(index)
    with when(particle.radius > 0):
        world, lead = index // swarm.counts.grains, _lead(swarm)
        base, radius, step = world * swarm.counts.grains, particle.radius, particle.step

        def near(number: Lanes) -> Lanes:
            other = swarm.particles.item(number)
            span = apart(particle, other) + (other.step - step) * lead
            reach = (radius + other.radius) * NEIGHBOUR_REACH
            return dot(span, span) < reach * reach

        listed = Variable[Any](0)
        for row in loop(0, minimum(grain.count, NEIGHBOURS)):  # The list may come from a damaged file.
            old = grain.neighbours[row]
            number = clamp(old.index, 0, swarm.counts.grains - 1)
            with when(near(base + number)):
                kept = grain.neighbours[listed.value]
                kept.index, kept.shear = number, old.shear
                listed.value += 1

        x, y, z = _cell(swarm, particle)
        for k in loop(z - 1, z + 2):
            for j in loop(y - 1, y + 2):
                for i in loop(x - 1, x + 2):
                    bucket = _bucket(swarm, world, i, j, k)
                    first = Lanes(swarm.buckets[bucket, _FIRST])
                    for row in loop(first, first + Lanes(swarm.buckets[bucket, _COUNT])):
                        number = Lanes(swarm.filed[row])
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


def find_push(swarm: Swarm, index: Lanes) -> None:
    """Both grains of a pair work out the same push, with opposite signs. Neither moves until all have.

    Friction is a spring that slips at Coulomb's limit. Were it to act on speed alone, a heap would creep.
    """
    particle, grain = swarm.particles.item(index), swarm.grains.item(index)
    with when(grain.count > 0):
        base, push = index - index % swarm.counts.grains, Variable[Vec3](ZERO)
        for row in loop(0, grain.count):
            neighbour = grain.neighbours[row]
            number = base + neighbour.index
            other, theirs = swarm.particles.item(number), swarm.grains.item(number)
            span = apart(other, particle) + Vec3(select(index > number, 1e-12, -1e-12), 0.0, 0.0)
            distance, step = length(span), particle.step - other.step
            normal, touching = span * (1 / distance), particle.radius + other.radius
            related = minimum(touching, grain.closest, theirs.closest)
            gap = distance - select(grain.family == theirs.family, related, touching)
            depth = -(maximum(gap, swarm.h * -MAX_PUSH_OUT) + dot(normal, step))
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


def take_push(swarm: Swarm, index: Lanes) -> None:
    grain = swarm.grains.item(index)
    with when(grain.count > 0):
        swarm.particles.item(index).step += grain.push
