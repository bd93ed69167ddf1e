"""The part of `Scene` that builds ropes, cloth, soft boxes, ragdolls and heaps out of particles."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tsim.compute.runtime import memory
from tsim.constants import MAX_COMPLIANCE, MAX_COORDINATE, MAX_MASS, MAX_PARTICLE_RADIUS, MAX_PARTICLES
from tsim.errors import InputError
from tsim.io import arguments
from tsim.io.arguments import Array
from tsim.particles import figures
from tsim.particles.figures import Ragdoll
from tsim.scene.particle_entries import Cloud, Indices, Sheet
from tsim.scene.particle_scene import ParticleScene, indices, spans

_BIAS_GIVE = 1.05  # A weave shears by about 6° before its diagonals hold, which lets it drape.
_BUILDING_BYTES = 2000  # For each particle, at the peak: what the 13 sticks of a soft box take.
_THINNEST = 0.012  # Metres: the least radius that a rope is drawn with.


class _Stuff(NamedTuple):
    """What a figure's sticks are made of."""

    compliance: float
    breaking_strain: float


_FIRM = _Stuff(0, math.inf)  # It neither stretches nor tears.


def _number(name: str, given: Any, low: float, high: float) -> float:
    return float(arguments.bounded(name, arguments.shaped(name, given, (), math.inf), low, high))


def _point(name: str, given: Any) -> Array:
    return arguments.shaped(name, given, (3,), MAX_COORDINATE)


def _room_for(particles: int) -> int:
    memory.require(particles * _BUILDING_BYTES, f"a figure of {particles:,} particles")
    return particles


def _shape(given: Any, axes: int) -> tuple[int, ...]:
    sizes = indices("shape", given)
    if sizes.shape != (axes,) or sizes.min() < 2 or math.prod(sizes.tolist()) > MAX_PARTICLES:
        raise InputError(
            f"shape must be {axes} counts, each at least 2, up to {MAX_PARTICLES:,} in all, not {given!r:.60}"
        )
    _room_for(math.prod(sizes.tolist()))
    return tuple(sizes.tolist())


def _masses(total: Any, shape: tuple[int, ...], pinned: Any = ()) -> Array:
    """Equal shares, flat. `pinned` is a mask, rows of grid places, or flat indices."""
    mass = np.full(shape, _number("mass", total, 1e-6, MAX_MASS) / math.prod(shape))
    if arguments.floats("pinned", pinned).shape == shape and np.asarray(pinned).dtype == bool:
        return np.where(pinned, math.inf, mass).ravel()
    places = indices("pinned", pinned)
    grid = mass if places.ndim == 2 else mass.reshape(-1)
    if places.ndim > 2 or (places.ndim == 2 and places.shape[1] != len(shape)):
        raise InputError(f"pinned must list places in a grid of shape {shape}, not {pinned!r:.60}")
    places = places.reshape(-1, grid.ndim)
    for row in np.flatnonzero(((places >= grid.shape) | (-places > grid.shape)).any(axis=1))[:1]:
        raise InputError(f"pinned[{row}] is {places[row].squeeze().tolist()}, outside the shape {shape}")
    grid[tuple(places.T)] = math.inf
    return mass.ravel()


def _stuff(compliance: Any, breaking_strain: Any) -> _Stuff:
    return _Stuff(
        _number("compliance", compliance, 0, MAX_COMPLIANCE),
        _number("breaking_strain", breaking_strain, 0, math.inf),
    )


class FigureScene(ParticleScene):
    """`mass` is always a figure's total. `compliance` and `breaking_strain` are those of each stick."""

    def _put(self, cloud: Cloud, shape: tuple[int, ...]) -> Indices:
        self._clouds.append(cloud)
        return cloud.first + np.arange(len(cloud)).reshape(shape)

    def _join(
        self, pairs: Indices, stuff: _Stuff = _FIRM, *, least: Any = 1.0, most: Any = 1.0, **looks: Any
    ) -> None:
        """With sticks that may be from `least` to `most` times as long as they are now."""
        length = spans(self._places(pairs))
        self._link(pairs, length * least, length * most, *stuff, **looks)

    def _tether(self, cloud: Cloud, slack: float = 1.0) -> None:
        """A pass carries a pull along one stick only, so a long chain of them sags. But what cannot stretch
        never gets further from a pin than it lay when flat, and one slack stick can say so."""
        self._join(
            cloud.first + figures.tethers(cloud.position, cloud.mass == math.inf), least=0.0, most=slack
        )

    def add_rope(
        self,
        start: ArrayLike,
        end: ArrayLike,
        *,
        segments: int = 20,
        length: float | None = None,
        mass: float = 1.0,
        compliance: float = 0.0,
        breaking_strain: float = math.inf,
        pinned: ArrayLike = (),
        radius: float = 0.0,
        drag: float = 0.0,
        colour: Any = None,
    ) -> Indices:
        """Add a straight rope. Gives its `segments + 1` particles, from start to end.

        Args:
            start, end: (x, y, z) in m.
            segments: Its number of sticks.
            length: m. More than the distance between its ends gives it slack.
            pinned: The particles that stay put, counted along it: (0, -1) pins both ends.
            mass: kg in all.
            compliance: m of stretch for each N, in one stick.
            breaking_strain: A stick breaks for good once it is longer than its length by this share.
            radius: m, of each particle. With 0 it meets no other particle.
            drag: 1/s: the rate at which a particle takes on the wind's velocity.
            colour: Red, green and blue from 0 to 1, a CSS name or "#rrggbb".
        """
        first, last = _point("start", start), _point("end", end)
        count = _room_for(arguments.whole_number("segments", segments, 1, MAX_PARTICLES - 1) + 1)
        straight, stuff = math.dist(first, last), _stuff(compliance, breaking_strain)
        whole = straight if length is None else _number("length", length, 0, MAX_COORDINATE)
        if whole == 0:
            raise InputError("the rope has no length: its start and its end must differ")
        places = figures.lattice(first, [last - first], (count,))
        cloud = self._cloud(places, None, _masses(mass, (count,), pinned), radius, drag, colour, drawn=False)
        rope, piece = self._put(cloud, (count,)), np.full(count - 1, 1 / (count - 1))
        thickness = max(float(cloud.radius.max()), _THINNEST)
        self._link(
            figures.links(rope, (1,)), piece * min(whole, straight), piece * whole, *stuff, colour, thickness
        )
        if stuff == _FIRM and count > 2:
            self._link(rope[None, [0, -1]], np.zeros(1), np.array([whole]))  # For ends that are attached.
            if straight:
                self._tether(cloud, whole / straight)
        return rope

    def add_cloth(
        self,
        corner: ArrayLike,
        u: ArrayLike,
        v: ArrayLike,
        *,
        shape: tuple[int, int],
        mass: float = 1.0,
        compliance: float = 0.0,
        pinned: ArrayLike = (),
        bending: float = math.inf,
        breaking_strain: float = math.inf,
        radius: float = 0.0,
        drag: float = 0.0,
        colour: Any = None,
    ) -> Indices:
        """Add a sheet. Gives its particles as a grid, whose first axis runs along `u`.

        Its triangles meet bodies, cars and wheels. With a `radius` of half the particles' spacing it collides
        with itself and with other particles too.

        Args:
            corner: (x, y, z) in m.
            u, v: Its two edges from there, each (x, y, z) in m.
            shape: Its particles along each edge.
            pinned: Places in the grid, as in [(0, 0), (0, -1)]; or a mask, or flat indices.
            bending: m/N: the compliance of further sticks against folding. With `math.inf` there are none.
            mass: kg in all.
            compliance: m of stretch for each N, in one stick.
            breaking_strain: A stick breaks for good once it is longer than its length by this share.
            radius: m, of each particle. With 0 it meets no other particle.
            drag: 1/s: the rate at which a particle takes on the wind's velocity.
            colour: Red, green and blue from 0 to 1, a CSS name or "#rrggbb".
        """
        sizes, stuff = _shape(shape, 2), _stuff(compliance, breaking_strain)
        edges = [_point("u", u), _point("v", v)]
        if not np.cross(edges[0], edges[1]).any():
            raise InputError("the cloth has no area: u and v must be two edges that are not parallel")
        folding = _number("bending", bending, 0, math.inf)
        if folding < math.inf:
            _number("bending, unless it is math.inf,", folding, 0, MAX_COMPLIANCE)
        places = figures.lattice(_point("corner", corner), edges, sizes).reshape(-1, 3)
        cloud = self._cloud(places, None, _masses(mass, sizes, pinned), radius, drag, colour, drawn=False)
        grid = self._put(cloud, sizes)
        if stuff == _FIRM:
            self._tether(cloud)
        # Diagonals only pull. Two that pushed as well would make each square a plate, and the cloth a card.
        self._join(figures.links(grid, (1, 1), (1, -1)), stuff, least=0.0, most=_BIAS_GIVE)
        self._join(figures.links(grid, (1, 0), (0, 1)), stuff)
        if folding < math.inf:
            self._join(figures.links(grid, (2, 0), (0, 2)), stuff._replace(compliance=folding))
        self._sheets.append(Sheet(figures.triangles(grid), cloud.colour))
        return grid

    def add_soft_box(
        self,
        size: ArrayLike,
        position: ArrayLike,
        *,
        shape: tuple[int, int, int] = (4, 4, 4),
        mass: float = 1.0,
        compliance: float = 0.01,
        breaking_strain: float = math.inf,
        velocity: ArrayLike = (0, 0, 0),
        radius: float = 0.0,
        drag: float = 0.0,
        colour: Any = None,
    ) -> Indices:
        """Add a lattice, with every diagonal of its cells braced. Gives its particles as a grid.

        Args:
            size: Its full extent along x, y and z, in m.
            position: (x, y, z) of its middle, in m.
            shape: Its particles along each side.
            velocity: (x, y, z) in m/s.
            mass: kg in all.
            compliance: m of stretch for each N, in one stick.
            breaking_strain: A stick breaks for good once it is longer than its length by this share.
            radius: m, of each particle. With 0 it meets no other particle.
            drag: 1/s: the rate at which a particle takes on the wind's velocity.
            colour: Red, green and blue from 0 to 1, a CSS name or "#rrggbb".
        """
        sizes, stuff = _shape(shape, 3), _stuff(compliance, breaking_strain)
        extent = arguments.bounded("size", _point("size", size), 1e-3, MAX_COORDINATE, "m")
        places = figures.lattice(_point("position", position) - extent / 2, list(np.diag(extent)), sizes)
        cloud = self._cloud(
            places.reshape(-1, 3), velocity, _masses(mass, sizes), radius, drag, colour, drawn=False
        )
        grid = self._put(cloud, sizes)
        self._join(figures.braces(grid), stuff)
        self._sheets.append(Sheet(figures.skin(grid), cloud.colour))
        return grid

    def add_ragdoll(
        self,
        position: ArrayLike,
        *,
        height: float = 1.75,
        mass: float = 75.0,
        heading: float = 0.0,
        velocity: ArrayLike = (0, 0, 0),
        colour: Any = None,
    ) -> Indices:
        """Add a standing figure, whose knees and elbows bend the right way.

        Gives 15 particles: head, chest and back; then the left and the right shoulder, elbow, hand, hip, knee
        and foot.

        Args:
            position: (x, y, z) between its feet, in m.
            height: m.
            mass: kg in all.
            heading: Radians left of +x.
            velocity: (x, y, z) in m/s, or that for each particle.
            colour: Red, green and blue from 0 to 1, a CSS name or "#rrggbb".
        """
        tall, turn = _number("height", height, 0.05, 100), _number("heading", heading, -1e6, 1e6)
        cosine, sine = math.cos(turn), math.sin(turn)
        axes = np.array([(cosine, sine, 0), (-sine, cosine, 0), (0, 0, 1)])
        places = _point("position", position) + tall * Ragdoll.places @ axes
        masses = Ragdoll.masses * _number("mass", mass, 1e-6, MAX_MASS)
        cloud = self._cloud(places, velocity, masses, radius=tall * Ragdoll.radii, drag=0, colour=colour)
        doll = self._put(cloud, (len(cloud),))
        self._join(doll[Ragdoll.bones], colour=colour, thickness=tall * Ragdoll.thickness)
        self._join(doll[Ragdoll.limits], least=Ragdoll.ranges[:, 0], most=Ragdoll.ranges[:, 1])
        self._ragdolls.append(int(doll[0]))
        return doll

    def add_grains(
        self,
        count: int,
        position: ArrayLike,
        *,
        radius: float = 0.05,
        mass: float | None = None,
        friction: float = 0.5,
        colour: Any = None,
    ) -> Indices:
        """Add a heap of grains, and give their indices.

        Args:
            count: How many.
            position: (x, y, z) of the middle of its base, in m.
            radius: m, of the largest.
            mass: kg in all. By default they are as dense as water.
            friction: The coefficient between them.
            colour: Red, green and blue from 0 to 1, a CSS name or "#rrggbb".
        """
        places, radii = figures.heap(_room_for(arguments.whole_number("count", count, 1, MAX_PARTICLES)))
        size = _number("radius", radius, 1e-3, MAX_PARTICLE_RADIUS)
        masses = 1000 * 4 / 3 * math.pi * (size * radii) ** 3
        if mass is not None:
            masses *= _number("mass", mass, 1e-6, MAX_MASS) / masses.sum()
        places = _point("position", position) + places * size
        cloud = self._cloud(places, None, masses, radii * size, drag=0, colour=colour, friction=friction)
        return self._put(cloud, (len(cloud),))
