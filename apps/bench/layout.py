"""What every engine is given, and what it gives back. Axes are tsim's: x forward, y left and z up."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from tsim.io.arguments import Array

FRICTION = 0.5
"""Between any two boxes, and between a box and the ground."""
LINK = 0.5, 0.1, 0.1
"""m: the size of a chain's link, which weighs 1 kg. Its joints are at the middles of its ends."""
CLOTH_DRAG = 0.1
"""1/s."""


class Wall(NamedTuple):
    centre: tuple[float, float, float]
    size: tuple[float, float, float]


@dataclass(frozen=True)
class Hills:
    """Square terrain about the origin, with a height at each corner of its cells."""

    cell: float = 2.0
    corners: int = 512

    @property
    def span(self) -> float:
        return self.cell * (self.corners - 1)

    @staticmethod
    def height(x: Array, y: Array) -> Array:
        return np.sin(x / 20) * np.sin(y / 15)

    def heights(self) -> Array:
        """Indexed by x, then y."""
        along = np.linspace(-self.span / 2, self.span / 2, self.corners)
        return self.height(along[:, None], along)


@dataclass(frozen=True)
class Racer:
    """A computer-driven car. Only tsim has one."""

    car: str
    stage: str
    progress: Array
    """Where it starts in each world."""


@dataclass(frozen=True)
class Layout:
    """One world, and the number of its copies. Cubes, walls and cars stand on the plane z = 0 or hills."""

    worlds: int = 1
    cubes: Array = field(default_factory=lambda: np.empty((0, 3)))
    """The centres of cubes of 1 m and 1 kg."""
    turns: Array = field(default_factory=lambda: np.empty((0, 4)))
    """The cubes' orientations."""
    walls: tuple[Wall, ...] = ()
    cars: Array = field(default_factory=lambda: np.empty((0, 2)))
    """Where each engine's own four-wheel-drive car stands, facing along x."""
    hills: Hills | None = None
    racer: Racer | None = None
    links: int = 0
    """A chain of so many lies along x, and hangs from the origin. There is no ground."""
    cloth: Array | None = None
    """A grid of particles of 1 kg, pinned at both ends of its first row."""
    cloud: Array | None = None
    """The positions and the velocities of free particles, which stay within the first ones' bounds."""

    @property
    def items(self) -> int:
        """Cars, cubes, links or particles, in all worlds."""
        sheet = 0 if self.cloth is None else self.cloth.size // 3
        loose = 0 if self.cloud is None else self.cloud.shape[1]
        return self.worlds * (
            len(self.cubes) + len(self.cars) + bool(self.racer) + self.links + sheet + loose
        )

    def link_centres(self) -> Array:
        return np.outer(np.arange(self.links) + 0.5, (LINK[0], 0, 0))

    def origins(self) -> Array:
        """For an engine that has only one world: where each copy goes, out of the others' reach."""
        if self.links:
            return np.outer(np.arange(self.worlds) - self.worlds / 2, (0, 1, 0))
        pitch = np.ptp(self.cubes[:, :2], axis=0) + 3 if self.worlds > 1 else (0, 0)
        return np.pad(square(self.worlds, pitch), ((0, 0), (0, 1)))


def square(count: int, pitch: Array | tuple[float, float]) -> Array:
    """So many (x, y) of a square grid about the origin."""
    side = math.ceil(math.sqrt(count))
    return (np.column_stack(np.divmod(np.arange(count), side)) - (side - 1) / 2) * pitch


class State(NamedTuple):
    """Of the cars, cubes or particles, each of shape (worlds, items, ...). Particles have only positions."""

    position: Array
    velocity: Array = np.empty(0)
    orientation: Array = np.empty(0)


class Engine(Protocol):
    """A layout in motion."""

    car_size: tuple[float, float, float]

    def drive(self, throttle: float, steer: Array) -> None:
        """Set each car's controls."""

    def step(self, frames: int) -> None: ...

    def wait(self) -> None:
        """Until the steps that were asked for are done."""

    def rouse(self) -> None:
        """Called off the clock at least every 20 frames, for an engine whose sleep cannot be turned off."""

    def state(self) -> State: ...
