"""Before each frame: the ground under each particle, and the bodies that it and each facet may touch.

Space is cut into slabs along each axis, which repeat, and each slab has a bit for each body of the world.
So a particle rules out 32 bodies with two ANDs, and nothing has to be sorted or can overflow.
"""

from dataclasses import dataclass
from typing import Any

from tsim.collision.broad_phase.static_grid import StaticGrid
from tsim.collision.colliders import Mode
from tsim.collision.shapes import Kind
from tsim.compute.lanes.arithmetic import (
    Lanes,
    clamp_index,
    floor,
    leaves,
    map_leaves,
    maximum,
    minimum,
    select,
    total,
    whole,
)
from tsim.compute.lanes.flow import Variable, as_long_as, loop, parallel, when
from tsim.compute.lanes.vectors import Vec3, dot, length, unit
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import Bundle, kernel
from tsim.constants import FACET_TOUCHES, FRAME, PARTICLE_MARGIN, SCENERY_CELL, SLAB, TOUCHES, WAKING_SPEED
from tsim.ground.query import Ground
from tsim.particles.facets import corners_of
from tsim.particles.obstacle_shapes import Met, Spot, arm_to
from tsim.particles.system import Floor, Obstacle, Particle, ParticleSystem

SLABS = 64
"""Along each axis, before they repeat."""
WORD = 31
"""Bodies to an integer, whose sign is left alone."""
_FAR = 1e9


@dataclass
class ObstacleSearch(Bundle):
    """What the surveys need besides the particle system."""

    ground: Ground
    grips: Buffer
    scenery: StaticGrid
    slabs: Buffer
    """(worlds * words, 3, SLABS)."""
    words: Any
    """Integers that one world's bodies take in a slab."""
    hosts: Buffer
    """(touchers of one world,): the member that each is attached to, or -1."""
    particles: Any
    """In one world, without the padding."""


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
            centre, collider = obstacle.anchor + obstacle.offset, system.bodies.colliders.item(obstacle.slot)
            beyond = obstacle.radius + obstacle.pace + collider.skirt + collider.wheel_reach
            for axis, (middle, half) in enumerate(zip(leaves(centre), leaves(extent), strict=True)):
                for slab in loop(*_cells(middle, half + beyond, SLAB, SLABS)):
                    place = row, axis, slab & (SLABS - 1)
                    search.slabs[place] = Lanes(search.slabs[place]) | bit.value
        bit.value = bit.value + bit.value


def _find_floor(search: ObstacleSearch, particle: Particle, plane: Floor, travel: Vec3) -> None:
    """The terrain's tangent plane at the middle of its path, raised by its radius."""
    middle = particle.previous + travel * 0.5
    ground = search.ground.under(particle.anchor, middle.x, middle.y)
    normal = plane.normal = unit(Vec3(-ground.slope_x, -ground.slope_y, 1.0))
    plane.grip = Lanes(search.grips[whole(ground.surface)])
    plane.level = dot(normal, Vec3(middle.x, middle.y, ground.height)) + particle.radius


def _find_touches(
    system: ParticleSystem, search: ObstacleSearch, row: tuple, world: Lanes, ball: tuple, hosts: list[Lanes]
) -> None:
    """List the nearest obstacles that something may meet, but for its `hosts`.

    `row` is the buffer, the index in it and the most to list. `ball` is its `Spot`, its radius, and how far
    it goes in this frame.
    """
    (touches, index, most), (spot, radius, travel) = row, ball
    counts, layout, place = system.counts, system.bodies.layout, spot.anchor + spot.previous
    reach, movers = radius + travel + PARTICLE_MARGIN, layout.worlds * counts.movers
    nearest = Variable[Any]([(reach, -1)] * most)

    def offer(number: Lanes) -> None:
        """Keep the nearest, in order."""
        met, furthest = Met(system, number), nearest.value[-1][0]
        new = met.surface(arm_to(met.body, spot), furthest + met.body.pace)[0] - met.body.pace, number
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
            foreign = total(select(member.value == host, 1, 0) for host in hosts) == 0
            with when(((bits.value & 1) != 0) & foreign):
                wheels = movers + layout.scenery + 4 * (world * layout.cars + member.value) - 1
                for part in loop(0, select(member.value < layout.cars, 5, 1)):
                    offer(select(part == 0, world * counts.movers + member.value, wheels + part))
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
            touches[index, column], count.value = number, column + 1
            with when((owner := system.obstacles.item(number).owner) < movers):
                obstacle = system.obstacles.item(owner)  # Threads that write here all write alike.
                obstacle.near = 1.0  # type: ignore[assignment]
                with when((travel > WAKING_SPEED * FRAME) & (gap < radius + 2 * travel)):
                    _wake(system, obstacle)
    touches[index, most] = count.value


def _host(system: ParticleSystem, search: ObstacleSearch, particle: Lanes) -> Lanes:
    return Lanes(search.hosts[particle % system.counts.particles])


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
                ball = particle, particle.radius, length(travel + particle.step)
                row, hosts = (system.touches, index, TOUCHES), [_host(system, search, index)]
                _find_touches(system, search, row, index // counts.particles, ball, hosts)


@kernel
def survey_facets(system: ParticleSystem, search: ObstacleSearch) -> None:
    for index in parallel(0, system.bodies.layout.worlds * system.counts.facets, 256):
        rows = corners_of(system, index)
        corners = [system.particles.item(row) for row in rows]
        places = [corner.anchor - corners[0].anchor + corner.previous for corner in corners]
        middle = (map_leaves(minimum, *places) + map_leaves(maximum, *places)) * 0.5
        radius = maximum(*(length(place - middle) for place in places)) + corners[0].radius
        travel = maximum(*(length(corner.step) for corner in corners)) * (FRAME / system.h + 1)
        row, hosts = (
            (system.facet_touches, index, FACET_TOUCHES),
            [_host(system, search, row) for row in rows],
        )
        ball = Spot(corners[0].anchor, middle), radius, travel
        _find_touches(system, search, row, index // system.counts.facets, ball, hosts)
