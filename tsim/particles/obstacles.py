"""Before each frame: the ground under each particle, and the bodies that it may touch.

Space is cut into slabs along each axis, which repeat, and each slab has a bit for each body of the world.
So a particle rules out 32 bodies with two ANDs, and nothing has to be sorted or can overflow.
"""

from dataclasses import dataclass
from typing import Any

from tsim.collision.broad_phase.static_grid import StaticGrid
from tsim.collision.colliders import Mode
from tsim.collision.shapes import Kind, Shapes
from tsim.compute.lanes.arithmetic import (
    Lanes,
    clamp_index,
    floor,
    leaves,
    map_leaves,
    maximum,
    minimum,
    select,
    sign,
    whole,
)
from tsim.compute.lanes.flow import Variable, as_long_as, loop, parallel, when
from tsim.compute.lanes.vectors import Vec3, dot, length, unit
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import Bundle, kernel
from tsim.constants import FRAME, PARTICLE_MARGIN, SCENERY_CELL, SLAB, TOUCHES, WAKING_SPEED
from tsim.ground.query import Ground
from tsim.particles.system import Floor, Obstacle, Particle, ParticleSystem

SLABS = 64
"""Along each axis, before they repeat."""
WORD = 31
"""Bodies to an integer, whose sign is left alone."""
COUNT, HITS = TOUCHES, TOUCHES + 1
"""The last columns of `ParticleSystem.touches`."""
_FAR = 1e9


@dataclass
class ObstacleSearch(Bundle):
    """What the surveys need besides the particle system."""

    ground: Ground
    scenery: StaticGrid
    slabs: Buffer
    """(worlds * words, 3, SLABS)."""
    words: Any
    """Integers that one world's bodies take in a slab."""
    hosts: Buffer
    """(touchers of one world,): the member that each is attached to, or -1."""
    particles: Any
    """In one world, without the padding."""


def arm_to(obstacle: Obstacle, particle: Particle) -> Vec3:
    """From the centre of mass, as the substep began."""
    return (particle.anchor - obstacle.anchor) + (particle.previous - obstacle.offset)


def surface(shapes: Shapes, obstacle: Obstacle, arm: Vec3, enough: Lanes) -> tuple[Lanes, Vec3]:
    """How far a point is outside, and the way out. Beside a hull's edge the distance errs short.

    A point that is further than `enough` from a hull gets the first plane that shows it to be so.
    """
    axes, enough = obstacle.axes, enough + obstacle.radius
    point = axes.to_local(arm) - obstacle.shift
    beyond = map_leaves(abs, point) - obstacle.half
    outside, most = map_leaves(lambda part: maximum(part, 0.0), beyond), maximum(*leaves(beyond))
    on_z, on_y = beyond.z >= most, beyond.y >= most
    face = select(on_z, Vec3(0.0, 0.0, 1.0), select(on_y, Vec3(0.0, 1.0, 0.0), Vec3(1.0, 0.0, 0.0)))
    way = select(most > 1e-6, unit(outside), face).stretched(map_leaves(sign, point))
    nearest = Variable[Any]((length(outside) + minimum(most, 0.0), way))
    with when((obstacle.faces > 0) & (nearest.value[0] <= enough)):
        nearest.value, shrink = (-_FAR, way), map_leaves(lambda part: 1 / part, obstacle.scale)
        row, stop = Variable(obstacle.first_face), obstacle.first_face + obstacle.faces
        for _ in as_long_as(lambda: (row.value < stop) & (nearest.value[0] <= enough)):
            plane = shapes.faces.item(row.value)
            row.value += 1
            normal = plane.normal.stretched(shrink)
            scale = 1 / length(normal)
            height = (dot(normal, point) - plane.distance) * scale
            with when(height > nearest.value[0]):
                nearest.value = height, normal * scale
    distance, way = nearest.value
    return distance - obstacle.radius, axes.to_world(way)


def _describe(system: ParticleSystem, obstacle: Obstacle) -> None:
    """Copy its body's shape and pose."""
    body = system.bodies.colliders.item(obstacle.slot)
    properties = system.bodies.properties.item(obstacle.slot)
    outline = system.shapes.outlines.item(body.shape)
    form = outline.form
    obstacle.anchor, obstacle.offset, obstacle.axes = body.anchor, body.offset, body.orientation.axes()
    obstacle.scale, obstacle.shift = body.scale.stretched(form.stretch), body.shift
    obstacle.half = (map_leaves(abs, form.middle) + form.half).stretched(obstacle.scale)
    obstacle.radius, obstacle.first_face = form.radius * body.scale.x, outline.first_face
    obstacle.faces = select(form.kind == int(Kind.HULL), outline.faces, 0)
    obstacle.pace = (length(body.velocity) + length(body.angular_velocity) * properties.reach) * FRAME
    obstacle.near = obstacle.ties


def _cells(middle: Lanes, reach: Lanes, size: float, most: Any) -> tuple[Lanes, Lanes]:
    """The range of a repeating grid that a stretch covers."""
    first, last = (
        whole(clamp_index(floor((middle + side) * (1 / size)), -_FAR, _FAR)) for side in (-reach, reach)
    )
    return first, minimum(last + 1, first + most)


def _wake(system: ParticleSystem, obstacle: Obstacle) -> None:
    body = system.bodies.colliders.item(obstacle.slot)
    with when(body.mode >= int(Mode.ASLEEP)):
        body.mode = int(Mode.AWAKE)  # type: ignore[assignment]
        system.bodies.motions.item(obstacle.slot).rest_time = 0.0  # type: ignore[assignment]


def _mark_slabs(system: ParticleSystem, search: ObstacleSearch, row: Lanes) -> None:
    """For one word's bodies of one world: describe each, and set its bit in the slabs that it may reach."""
    world, first, movers = row // search.words, row % search.words * WORD, system.counts.movers
    for slab in loop(0, SLABS):
        for axis in range(3):
            search.slabs[row, axis, slab] = 0
    bit = Variable[Any](1)
    for member in loop(first, minimum(first + WORD, movers)):
        obstacle = system.obstacles.item(world * movers + member)
        _describe(system, obstacle)
        with when(obstacle.ties > 0):
            _wake(system, obstacle)
        with when(system.bodies.colliders.item(obstacle.slot).mode != int(Mode.OFF)):
            extent = map_leaves(abs, obstacle.axes).to_world(obstacle.half + map_leaves(abs, obstacle.shift))
            centre = obstacle.anchor + obstacle.offset
            for axis, (middle, half) in enumerate(zip(leaves(centre), leaves(extent), strict=True)):
                for slab in loop(*_cells(middle, half + obstacle.radius + obstacle.pace, SLAB, SLABS)):
                    place = row, axis, slab & (SLABS - 1)
                    search.slabs[place] = Lanes(search.slabs[place]) | bit.value
        bit.value = bit.value + bit.value


def _find_floor(search: ObstacleSearch, particle: Particle, plane: Floor, travel: Vec3) -> None:
    """The terrain's tangent plane at the middle of its path, raised by its radius."""
    middle = particle.previous + travel * 0.5
    ground = search.ground.under(particle.anchor, middle.x, middle.y)
    normal = plane.normal = unit(Vec3(-ground.slope_x, -ground.slope_y, 1.0))
    plane.level = dot(normal, Vec3(middle.x, middle.y, ground.height)) + particle.radius


def _find_touches(system: ParticleSystem, search: ObstacleSearch, index: Lanes, travel: Lanes) -> None:
    """List the nearest bodies and scenery that a particle may meet, if it goes `travel` in this frame."""
    particle, counts, layout = system.particles.item(index), system.counts, system.bodies.layout
    world, place = index // counts.particles, particle.anchor + particle.previous
    reach, host = particle.radius + travel + PARTICLE_MARGIN, Lanes(search.hosts[index % counts.particles])
    nearest = Variable[Any]([(reach, -1)] * TOUCHES)

    def offer(number: Lanes) -> None:
        """Keep the nearest, in order."""
        obstacle = system.obstacles.item(number)
        arm, furthest = arm_to(obstacle, particle), nearest.value[-1][0]
        new = surface(system.shapes, obstacle, arm, furthest + obstacle.pace)[0] - obstacle.pace, number
        kept = []
        for old in nearest.value:
            nearer = (new[0] < old[0]) & (new[1] != old[1])
            kept.append(select(nearer, new, old))
            new = select(nearer, old, select(new[1] == old[1], (_FAR, -1), new))
        nearest.value = kept

    ranges = [_cells(middle, reach, SLAB, SLABS) for middle in leaves(place)]
    for word in loop(0, search.words):
        bits, member = Variable[Any](-1), Variable(word * WORD)
        for axis, bounds in enumerate(ranges):
            seen = Variable[Any](0)
            for slab in loop(*bounds):
                seen.value |= Lanes(search.slabs[world * search.words + word, axis, slab & (SLABS - 1)])
            bits.value &= seen.value
        for _ in as_long_as(lambda: bits.value != 0):  # noqa: B023
            with when(((bits.value & 1) != 0) & (member.value != host)):
                offer(world * counts.movers + member.value)
            bits.value, member.value = bits.value >> 1, member.value + 1

    grid = search.scenery
    with when(Lanes(layout.scenery) > 0):
        for i in loop(*_cells(place.x, reach, SCENERY_CELL, grid.columns)):
            for j in loop(*_cells(place.y, reach, SCENERY_CELL, grid.rows)):
                cell = Lanes(grid.cell(i, j))
                for row in loop(grid.first[cell], grid.first[cell + 1]):
                    entry = grid.entries.item(row)
                    with when(maximum(*leaves(entry.low - place), *leaves(place - entry.high)) < reach):
                        offer(entry.index + (layout.worlds - 1) * counts.movers)

    count = Variable[Any](0)
    for column, (gap, number) in enumerate(nearest.value):
        with when(number >= 0):
            system.touches[index, column], count.value = number, column + 1
            with when(number < layout.worlds * counts.movers):  # Threads that write here all write alike.
                obstacle = system.obstacles.item(number)
                obstacle.near = 1.0  # type: ignore[assignment]
                with when((travel > WAKING_SPEED * FRAME) & (gap < particle.radius + 2 * travel)):
                    _wake(system, obstacle)
    system.touches[index, COUNT] = count.value


@kernel
def describe_scenery(system: ParticleSystem) -> None:
    layout = system.bodies.layout
    for index in parallel(0, layout.scenery, 256):
        _describe(system, system.obstacles.item(index + layout.worlds * system.counts.movers))


@kernel
def survey_bodies(system: ParticleSystem, search: ObstacleSearch) -> None:
    for row in parallel(0, system.bodies.layout.worlds * search.words, 16):
        _mark_slabs(system, search, row)


@kernel
def survey_particles(system: ParticleSystem, search: ObstacleSearch) -> None:
    """It wakes the bodies that are about to be hit, so it comes before their own collision detection."""
    counts = system.counts
    for index in parallel(0, system.bodies.layout.worlds * counts.particles, 512):
        with when(index % counts.particles < search.particles):
            particle = system.particles.item(index)
            travel = particle.step * (FRAME / system.h)
            with when(system.surroundings.item(0).grounded > 0):
                _find_floor(search, particle, system.floors.item(index), travel)
            with when(counts.touchers):
                _find_touches(system, search, index, length(travel + particle.step))
