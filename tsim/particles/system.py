"""The arrays of all the particles of all worlds.

Particles are moved, and most sticks relaxed, in lanes. What branches and reaches for its neighbours takes one
item at a time. A table holds the first world's records, then the second's, and so on. Each world's particles
fill whole blocks, in the order that `stick_batches.arrange` gives, and the padding after them is pinned.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import Annotated, Any

from tsim.collision.shapes import Shapes
from tsim.compute.lanes.arithmetic import Lanes
from tsim.compute.lanes.tables import Index, Many, Record, Table
from tsim.compute.lanes.vectors import Axes, Quat, Symmetric, Vec3
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import Bundle
from tsim.constants import NEIGHBOURS, TOUCHES
from tsim.rigid.bodies import Bodies

LIMBS = 4
"""Hinges in a ragdoll."""


class Particle(Record):
    """It is at `anchor + previous + step`. Corrections go to `step`, which so is never found by subtracting
    one position from another: in float32 that would stop a slow swing."""

    parameters = "radius", "damping"
    anchor: Vec3
    previous: Vec3
    step: Vec3
    inverse_mass: Lanes
    """0 for a pin."""
    radius: Lanes
    damping: Lanes
    """The share of its motion through the air that it loses in a substep."""


class Floor(Record):
    """The ground's plane under a particle, for this frame."""

    normal: Vec3
    level: Lanes
    """Along the normal from the particle's anchor, and raised by its radius."""
    grip: Lanes
    """The surface's factor on friction."""


def apart(a: Particle, b: Particle) -> Vec3:
    """From a to b, as the substep began."""
    return (b.anchor - a.anchor) + (b.previous - a.previous)


class Stick(Record):
    intact: Lanes
    """0 once it has broken, and in the lanes of a batch that hold no stick."""


class StickProperties(Record):
    """What a stick is made of."""

    shortest: Lanes
    longest: Lanes
    softness: Lanes
    """Its compliance over the substep squared."""
    breaking_length: Lanes


class Form(IntEnum):
    """Where a batch's sticks lead. Unless they are loose, each starts at its own lane of one block."""

    STRAIGHT = 0
    """To the same lanes of another block."""
    HUNG = 1
    """The same, but to particles that never move."""
    SLANTED = 2
    """Each to the next lane of another block."""
    FAN = 3
    """All to one particle that never moves."""
    LOOSE = 4


class StickBatch(Record):
    """A block of sticks, no two of which move the same particle."""

    block = 1
    form: Index
    a: Index
    """The block of particles where they start."""
    b: Index
    """The block where they end, or a fan's one particle."""
    properties: Index
    """A block of `ParticleSystem.stick_properties`."""


class Hinge(Record):
    """A limb of three particles, which bends anticlockwise about the line between two others."""

    block = 1
    particles: Annotated[Many[Index], 5]
    """The limb's root, joint and tip, then the axis's tail and head."""
    alignment: Lanes
    """The least cosine between that axis and the limb's own."""


class Tie(Record):
    """A particle that is attached to a body."""

    block = 1
    particle: Index
    obstacle: Index
    point: Vec3
    """In the body's axes, from its centre of mass."""
    own_inverse_mass: Lanes
    """The particle's, which is kept here during a substep."""
    body_inverse_mass: Lanes
    """Of this tie's share of the body, at the point."""
    body_step: Vec3
    """Where the body alone would take the particle."""


class Obstacle(Record):
    """A rigid body as particles meet it. It follows the body, but at the particles' rate.

    A wheel has only a shape of its own, and takes its pose and motion from its `owner`.
    """

    block = 1
    slot: Index
    """The body's."""
    owner: Index
    """Its own number, or its car's."""
    axle: Vec3
    """A wheel's, in its car's axes, and else zero. A wheel's `half` has its radius for x and z."""
    rolling: Lanes
    """rad/s about that axle."""
    anchor: Vec3
    offset: Vec3
    axes: Axes
    shift: Vec3
    half: Vec3
    """Of the box around its core. Unless it is a hull, that box is the core."""
    radius: Lanes
    scale: Vec3
    first_face: Index
    faces: Index
    """0 unless it is a hull."""
    pace: Lanes
    """The furthest that a point of it goes in this frame."""
    near: Lanes
    """1 if some particle may touch it in this frame."""
    ties: Lanes
    """How many particles are attached to it."""
    inverse_mass: Lanes
    inverse_inertia: Symmetric
    orientation: Quat
    velocity: Vec3
    spin: Vec3
    velocity_change: Vec3
    """What forces and other bodies add in each particle substep, as is `spin_change`."""
    spin_change: Vec3
    velocity_gain: Vec3
    """What particles have added in this rigid substep, as is `spin_gain`."""
    spin_gain: Vec3
    moved: Vec3
    """In this rigid substep, as is `turned`."""
    turned: Vec3


class FacetContact(Record):
    """Where a facet meets an obstacle: a plane that holds for one rigid substep."""

    obstacle: Index
    weights: Vec3
    """Of the facet's three particles, at the point."""
    normal: Vec3
    """Out of the obstacle."""
    arm: Vec3
    """From the obstacle's centre of mass to its surface there."""
    depth: Lanes
    """How far this particle substep would take it through."""


class Facet(Record):
    """A triangle of cloth, or a segment: an edge of that, or a piece of rope."""

    block = 1
    count: Index
    contacts: Annotated[Many[FacetContact], TOUCHES]


class Neighbour(Record):
    index: Index
    """Within the world."""
    shear: Vec3
    """How far the two have slipped while they stuck."""


class Grain(Record):
    """What a particle needs to meet others."""

    block = 1
    parameters = "friction", "family", "closest"
    count: Index
    neighbours: Annotated[Many[Neighbour], NEIGHBOURS]
    friction: Lanes
    family: Lanes
    """Particles that sticks connect have one family, and may come as near each other as `closest`."""
    closest: Lanes
    push: Vec3
    """From all its neighbours, in this substep."""
    bucket: Index
    """Within its world's table. `rank` is its place there, before the bucket is sorted."""
    rank: Index


class Surroundings(Record):
    block = 1
    wind: Vec3
    gusts: Lanes
    grounded: Lanes
    """1 if there is ground, as `bounded` is if there are bounds."""
    bounded: Lanes
    low_anchor: Vec3
    """The bounds' low corner is `low_anchor + low`, and the high one likewise."""
    low: Vec3
    high_anchor: Vec3
    high: Vec3


class Clock(Record):
    """A world's own time, which its gusts follow."""

    block = 1
    frames: Lanes
    h: Lanes
    """The substep that the world's steps are for, which in a snapshot may be another simulation's."""


@dataclass
class Counts(Bundle):
    """The items of each kind that one world has. A phase over none is skipped."""

    particles: Any
    """With the padding."""
    groups: Any
    """The lane groups of those."""
    confined: Any
    """The groups, if there is ground or there are bounds."""
    touchers: Any
    """The particles, if there are bodies or scenery for them to touch."""
    facets: Any
    """Likewise, the triangles and segments."""
    woven: Any
    """The particles, if there are facets."""
    grains: Any
    """The particles, if at least two have a radius."""
    buckets: Any
    """Of the grains' hash table: a power of two."""
    ragdolls: Any
    ties: Any
    movers: Any
    """Cars and bodies."""


@dataclass
class ParticleSystem(Bundle):
    """What every particle phase is given."""

    bodies: Bodies
    shapes: Shapes
    counts: Counts
    particles: Table[Particle]
    floors: Table[Floor]
    """One for each particle, if there is ground."""
    surroundings: Table[Surroundings]
    clocks: Table[Clock]
    """One for each world."""
    stick_batches: Table[StickBatch]
    """In order of colour, then of world. No two of a colour move the same particle."""
    colour_first: Buffer
    """(colours + 1,): how many of one world's lane groups of sticks come before each colour."""
    sticks: Table[Stick]
    """A block for each batch."""
    stick_ends: Buffer
    """(sticks, 2): the particles of each. If either can never move, it is the second."""
    stick_properties: Table[StickProperties]
    """Alike batches share a block, which so stays in the cache."""
    hinges: Table[Hinge]
    ties: Table[Tie]
    obstacles: Table[Obstacle]
    """Each world's cars and bodies, then the scenery, and then four wheels for each car."""
    reactions: Buffer
    """(worlds * movers, a cache line) integers, which threads add to in any order: see `coupling`."""
    touches: Buffer
    """(touchers, TOUCHES + 2): the obstacles near each, then how many, then a bit for each that it hits."""
    facets: Table[Facet]
    facet_touches: Buffer
    """(facets, FACET_TOUCHES + 2): as `touches`, but the bits are for its contacts."""
    weave: Buffer
    """(facets of one world, 3, 3): for each corner its particle, and of the stick along one edge its row in
    the first world and its stride. A segment has its second particle twice."""
    pushes: Buffer
    """(woven, 4) integers: what facets add to each particle's step, and the sum of their depths."""
    grains: Table[Grain]
    buckets: Buffer
    """(buckets, 2): how many grains each holds, and where in `filed` they begin."""
    filed: Buffer
    """(grains,): their indices, bucket by bucket."""
    filled: Buffer
    """(worlds,): how much of `filed` is given out."""
    cell: Any
    """Metres along a cell of the grains' grid."""
    substeps: Any
    """In each rigid substep."""
    h: Any
    """Seconds in one."""
