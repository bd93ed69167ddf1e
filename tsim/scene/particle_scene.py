"""The part of `Scene` that describes particles and their relations."""

from __future__ import annotations

import math
from bisect import bisect_right
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tsim.constants import (
    MAX_COMPLIANCE,
    MAX_COORDINATE,
    MAX_FRICTION,
    MAX_MASS,
    MAX_PARTICLE_RADIUS,
    MAX_SPEED,
)
from tsim.errors import InputError
from tsim.io import arguments
from tsim.io.arguments import Array
from tsim.io.sealing import Sealed
from tsim.scene.particle_entries import Attachment, Cloud, Indices, Links, Sheet

_STICK_THICKNESS = 0.008  # Metres: the radius that a plain stick is drawn with.


def each(name: str, given: Any, shape: tuple[int, ...], low: float, high: float, noun: str) -> Array:
    """A value for all, or one for each, broadcast to `shape`. An error names the first that is wrong."""
    values = arguments.floats(name, given)
    count, *tail = shape
    if values.shape not in (shape, tuple(tail)):
        one = "three numbers" if tail else "one number"
        raise InputError(
            f"{name} must be {one}, or that for each of the {count:,} {noun}s, not of shape {values.shape}"
        )
    if values.size and not (low <= values.min() and values.max() <= high):
        if values.shape == shape:
            name += f" of {noun} {np.argwhere(~((values >= low) & (values <= high)))[0, 0]}"
        arguments.bounded(name, values, low, high)
    return np.broadcast_to(values, shape)


def indices(name: str, given: Any) -> Indices:
    values = arguments.floats(name, given)
    if np.asarray(given).dtype == bool or not ((np.abs(values) < 2**53) & (values == np.floor(values))).all():
        raise InputError(f"{name} must be whole numbers, not {given!r:.60}")
    return values.astype(np.intp)


def wind_of(velocity: ArrayLike, gusts: float) -> tuple[Array, float]:
    strength = arguments.bounded("gusts", arguments.shaped("gusts", gusts, (), math.inf), 0, MAX_SPEED, "m/s")
    return arguments.shaped("the wind's velocity", velocity, (3,), MAX_SPEED), float(strength)


class ParticleScene(Sealed):
    """`FigureScene` adds the builders to this, and `Scene` the cars and bodies that particles attach to."""

    _cars: list[Any]
    _bodies: list[Any]

    def __init__(self) -> None:
        self._clouds: list[Cloud] = []
        self._links: list[Links] = []
        self._sheets: list[Sheet] = []
        self._ragdolls: list[int] = []
        """The first particle of each."""
        self._attachments: list[Attachment] = []
        self._bounds: tuple[Array, Array] | None = None
        self._wind = np.zeros(3), 0.0

    @property
    def _particle_count(self) -> int:
        return self._clouds[-1].first + len(self._clouds[-1]) if self._clouds else 0

    @property
    def _stick_count(self) -> int:
        return self._links[-1].first + len(self._links[-1]) if self._links else 0

    def _particle_outline(self) -> bytes:
        """What must be alike in two scenes that share a snapshot."""
        pairs = (links.pairs.astype("<i4").tobytes() for links in self._links)
        return b"".join([str(self._particle_count or "").encode(), *pairs])

    def add_particles(
        self,
        positions: ArrayLike,
        *,
        velocities: ArrayLike | None = None,
        previous_positions: ArrayLike | None = None,
        mass: ArrayLike = 1.0,
        radius: ArrayLike = 0.0,
        drag: ArrayLike = 0.0,
        friction: ArrayLike = 0.5,
        colour: Any = None,
    ) -> Any:
        """Add particles, and give their indices. Each option is given once for all, or once for each.

        Args:
            positions: (n, 3) in m, or (x, y, z) for one.
            velocities: m/s.
            previous_positions: m, in place of `velocities`: 1/960 s ago, or one of the `particle_substeps`
                that `build` is given.
            mass: kg. `math.inf` pins.
            radius: m, of each particle. With 0 it meets no other particle.
            drag: 1/s: the rate at which a particle takes on the wind's velocity.
            friction: The coefficient between particles. On anything else a particle takes that surface's.
            colour: Red, green and blue from 0 to 1, a CSS name or "#rrggbb".
        """
        cloud = self._cloud(positions, velocities, mass, radius, drag, colour, friction, previous_positions)
        self._clouds += [cloud] if len(cloud) else []
        return cloud.first if np.ndim(positions) == 1 else np.arange(cloud.first, cloud.first + len(cloud))

    def _cloud(
        self,
        positions: Any,
        velocities: Any,
        mass: Any,
        radius: Any,
        drag: Any,
        colour: Any,
        friction: Any = 0.5,
        previous: Any = None,
        *,
        drawn: bool = True,
    ) -> Cloud:
        """Checked, but not yet added."""
        places = arguments.floats("positions", positions)
        if places.ndim not in (1, 2) or places.shape[-1] != 3:
            raise InputError(f"positions must be (x, y, z), or n of those, not of shape {places.shape}")
        if velocities is not None and previous is not None:
            raise InputError("give velocities or previous_positions, not both: each sets the other")
        count, far = places.size // 3, MAX_COORDINATE

        def vectors(name: str, given: Any, limit: float) -> Array:
            return each(name, given, (count, 3), -limit, limit, "particle")

        def numbers(name: str, given: Any, low: float, high: float) -> Array:
            return each(name, given, (count,), low, high, "particle")

        places, masses = vectors("position", places, far), numbers("mass", mass, 1 / MAX_MASS, math.inf)
        arguments.bounded("mass, unless it is math.inf,", masses[masses < math.inf], 0, MAX_MASS, "kg")
        still = np.broadcast_to(0.0, places.shape)
        return Cloud(
            first=self._particle_count,
            position=places,
            velocity=still if velocities is None else vectors("velocity", velocities, MAX_SPEED),
            last_step=still if previous is None else places - vectors("previous position", previous, far),
            mass=masses,
            radius=numbers("radius", radius, 0, MAX_PARTICLE_RADIUS),
            drag=numbers("drag", drag, 0, MAX_SPEED),
            friction=numbers("friction", friction, 0, MAX_FRICTION),
            colour=arguments.colour_of(colour),
            drawn=drawn,
        )

    def _places(self, particles: Indices) -> Array:
        """Where particles start."""
        places = np.empty((*particles.shape, 3))
        if particles.size:
            low, high = (
                bisect_right(self._clouds, int(end), key=lambda cloud: cloud.first)
                for end in (particles.min(), particles.max())
            )
            for cloud in self._clouds[low - 1 : high]:
                own = (particles >= cloud.first) & (particles < cloud.first + len(cloud))
                places[own] = cloud.position[particles[own] - cloud.first]
        return places

    def _having(self) -> str:
        """The end of a message about an index that is out of range."""
        count = self._particle_count
        return f"the scene has particles 0 to {count - 1:,}" if count else "the scene has no particles yet"

    def add_sticks(
        self,
        pairs: ArrayLike,
        *,
        length: ArrayLike | None = None,
        compliance: ArrayLike = 0.0,
        min_length: ArrayLike | None = None,
        max_length: ArrayLike | None = None,
        breaking_strain: ArrayLike = math.inf,
        colour: Any = None,
    ) -> Any:
        """Join particles by sticks, and give their indices. Each option is given once, or once for each.

        Args:
            pairs: (n, 2) indices of particles, or one pair.
            length: m. None keeps the present distance.
            compliance: m of stretch for each N, in one stick.
            min_length, max_length: m, in place of `length`. The stick is slack between them.
            breaking_strain: A stick breaks for good once it is longer than its length by this share.
            colour: Red, green and blue from 0 to 1, a CSS name or "#rrggbb".
        """
        ends = indices("pairs", pairs)
        if ends.size and (ends.ndim not in (1, 2) or ends.shape[-1] != 2):
            raise InputError(f"pairs must be two particle indices, or n of those, not of shape {ends.shape}")
        single, ends = ends.shape == (2,), ends.reshape(-1, 2)
        for row, side in np.argwhere((ends < 0) | (ends >= self._particle_count))[:1]:
            raise InputError(f"pairs[{row}] names particle {ends[row, side]}, but {self._having()}")
        for row in np.flatnonzero(ends[:, 0] == ends[:, 1])[:1]:
            raise InputError(f"pairs[{row}] joins particle {ends[row, 0]} to itself")

        def lengths(name: str, given: Any, high: float = MAX_COORDINATE) -> Array:
            return each(name, given, (len(ends),), 0, high, "pair")

        if min_length is None and max_length is None:
            shortest = longest = spans(self._places(ends)) if length is None else lengths("length", length)
        elif length is not None:
            raise InputError("give a length, or else min_length and max_length, not both")
        else:
            shortest = lengths("min_length", 0 if min_length is None else min_length)
            longest = lengths("max_length", math.inf if max_length is None else max_length, math.inf)
            for row in np.flatnonzero(shortest > longest)[:1]:
                raise InputError(
                    f"pairs[{row}] has min_length {shortest[row]:g}, over its max_length {longest[row]:g}"
                )
        first = self._stick_count
        self._link(ends, shortest, longest, compliance, breaking_strain, colour, _STICK_THICKNESS)
        return first if single else np.arange(first, first + len(ends))

    def _link(
        self,
        pairs: Indices,
        shortest: Array,
        longest: Array,
        compliance: Any = 0.0,
        breaking_strain: Any = math.inf,
        colour: Any = None,
        thickness: float = 0.0,
    ) -> None:
        soft = each("compliance", compliance, (len(pairs),), 0, MAX_COMPLIANCE, "pair")
        strain = each("breaking_strain", breaking_strain, (len(pairs),), 0, math.inf, "pair")
        links = Links(
            self._stick_count, pairs, shortest, longest, soft, strain, arguments.colour_of(colour), thickness
        )
        self._links += [links] if len(links) else []

    def attach(
        self,
        particles: ArrayLike,
        *,
        body: int | None = None,
        car: int | None = None,
        point: ArrayLike | None = None,
    ) -> None:
        """Fix particles to a body or a car. Each pulls on the other, and the two do not collide.

        A pinned particle holds the body as a nail would. An inactive body lets go.

        Args:
            particles: An index, or several.
            body, car: The index of one of the two.
            point: (x, y, z) in m, in the body's own axes from its centre of mass. By default, where they
                start.
        """
        if (body is None) == (car is None):
            raise InputError("attach needs either body= or car=, the index that adding it gave")
        noun, given, listed = ("car", car, self._cars) if body is None else ("body", body, self._bodies)
        if not listed:
            raise InputError(f"attach names {noun} {given!r:.60}, but the scene has none yet")
        host = arguments.whole_number(noun, given, 0, len(listed) - 1)
        chosen = indices("particles", particles).ravel().tolist()
        taken = {attachment.particle for attachment in self._attachments}
        for particle in chosen:
            if not 0 <= particle < self._particle_count:
                raise InputError(f"attach names particle {particle}, but {self._having()}")
            if particle in taken:
                raise InputError(f"particle {particle} is attached already. Join two particles with a stick")
            taken.add(particle)
        far = MAX_COORDINATE
        points: Any = [None] * len(chosen)
        if point is not None:
            points = each("point", point, (len(chosen), 3), -far, far, "particle")
        self._attachments += [
            Attachment(particle, body is None, host, at) for particle, at in zip(chosen, points, strict=True)
        ]

    def set_particle_bounds(self, low: ArrayLike, high: ArrayLike) -> None:
        """Keep particles in a box with smooth walls.

        Args:
            low, high: Its corners (x, y, z) in m. A side at infinity is open, as is z if it is left out.
        """
        corners = []
        for name, given, open_side in (("low", low, -math.inf), ("high", high, math.inf)):
            corner = arguments.floats(name, given)
            if corner.shape not in ((2,), (3,)) or np.isnan(corner).any():
                raise InputError(f"the bounds' {name} must be (x, y, z) or (x, y), not {given!r:.60}")
            arguments.bounded(
                f"the bounds' {name}", corner[corner != open_side], -MAX_COORDINATE, MAX_COORDINATE
            )
            corners.append(np.append(corner, open_side)[:3])
        for axis, least, most in zip("xyz", *corners, strict=True):
            if least > most:
                raise InputError(
                    f"the bounds are the wrong way round along {axis}: low is {least:g} and high is {most:g}"
                )
        self._bounds = corners[0], corners[1]

    def set_wind(self, velocity: ArrayLike, *, gusts: float = 0.0) -> None:
        """Set the air that particles with `drag` move through.

        Args:
            velocity: (x, y, z) in m/s.
            gusts: m/s: the speed of the eddies that come on top of it.
        """
        self._wind = wind_of(velocity, gusts)


def spans(ends: Array) -> Array:
    """The lengths of (n, 2, 3) segments."""
    return np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1)
