"""The particles and relations that a scene lists. Arrays may be broadcast views, to spare memory."""

from dataclasses import dataclass, fields
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from tsim.io.arguments import Array, Colour

Indices = NDArray[np.intp]
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Cloud:
    """Particles that were added together."""

    first: int
    position: Array
    velocity: Array
    last_step: Array
    """Given in place of a velocity."""
    mass: Array
    radius: Array
    drag: Array
    friction: Array
    colour: Colour | None
    drawn: bool
    """As balls. Those of a cloth or a rope are not."""

    def __len__(self) -> int:
        return len(self.position)


@dataclass(frozen=True, eq=False)
class Links:
    """Sticks that were added together."""

    first: int
    pairs: Indices
    shortest: Array
    longest: Array
    compliance: Array
    breaking_strain: Array
    colour: Colour | None
    thickness: float
    """The radius that they are drawn with, or 0."""

    def __len__(self) -> int:
        return len(self.pairs)


@dataclass(frozen=True, eq=False)
class Sheet:
    """A surface to draw. A triangle goes when a stick along its edge breaks."""

    triangles: Indices
    colour: Colour | None


@dataclass(frozen=True, eq=False)
class Attachment:
    particle: int
    on_car: bool
    index: int
    point: Array | None
    """In the body's axes. None is where the particle starts."""


def column(parts: list[Any], name: str) -> NDArray:
    """One field of all the parts, end to end."""
    return getattr(parts[0], name) if len(parts) == 1 else np.concatenate([getattr(p, name) for p in parts])


def joined(parts: list[T]) -> T:
    """The first part, with the arrays of all."""
    kind: Any = type(parts[0])
    values = ((field.name, getattr(parts[0], field.name)) for field in fields(kind))
    return kind(*(column(parts, name) if isinstance(value, np.ndarray) else value for name, value in values))
