"""A ray, and its way through a grid of squares. Both serve lanes and scalars."""

from dataclasses import dataclass
from typing import Any

from tsim.compute.lanes.arithmetic import Lanes, floor, maximum, minimum, select
from tsim.compute.lanes.flow import Variable
from tsim.compute.lanes.vectors import Vec3


@dataclass(frozen=True)
class Ray:
    anchor: Vec3
    offset: Vec3
    direction: Vec3
    """A unit vector."""

    def at(self, distance: Lanes) -> Vec3:
        """From the anchor."""
        return self.offset + self.direction * distance


def slowness_of(speed: Lanes) -> Lanes:
    """Metres along a ray for each metre along an axis. It is large, but finite, for a ray across that."""
    return 1 / select(abs(speed) < 1e-12, 1e-12, speed)


def between(one: Lanes, other: Lanes, span: tuple[Any, Any]) -> tuple[Lanes, Lanes]:
    """The part of a span of distances that lies between two others, which may come in either order."""
    return maximum(minimum(one, other), span[0]), minimum(maximum(one, other), span[1])


class Walk:
    """From square to square, as Amanatides and Woo do. Square (0, 0) has its first corner at x = y = 0."""

    def __init__(self, start: Vec3, direction: Vec3, along: Lanes, size: float) -> None:
        """It begins `along` the ray."""
        self._start, self._size = (start.x, start.y), size
        self._slowness = slowness_of(direction.x), slowness_of(direction.y)
        self._onward = [select(slowness > 0, 1.0, 0.0) for slowness in self._slowness]
        first = start + direction * along
        self._state = Variable((along, [floor(at * (1 / size)) for at in (first.x, first.y)]))

    @property
    def along(self) -> Lanes:
        """Where the ray enters the next square."""
        return self._state.value[0]

    def step(self) -> tuple[list[Lanes], Lanes, Lanes]:
        """That square, and the distances at which the ray enters it and leaves it."""
        enter, square = self._state.value
        x, y = (
            ((square[axis] + self._onward[axis]) * self._size - self._start[axis]) * self._slowness[axis]
            for axis in (0, 1)
        )
        beside = [square[axis] + (2 * self._onward[axis] - 1) for axis in (0, 1)]
        leave = maximum(minimum(x, y), enter)
        self._state.value = leave, select(x <= y, [beside[0], square[1]], [square[0], beside[1]])
        return square, enter, leave
