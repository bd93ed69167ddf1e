"""The fixed bodies and scenery where cars are set down, and how far a car must rise to clear them.

All of it is on the host. Two convex solids overlap unless some axis parts them, so each axis allows a range
of heights for one of them, and they overlap at the heights that all axes allow.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from tsim.collision.colliders import Mode
from tsim.collision.polyhedra import Core
from tsim.collision.shapes import Shape
from tsim.compute.lanes.vectors import Axes, stack
from tsim.io.arguments import Array
from tsim.rigid.bodies import Bodies

if TYPE_CHECKING:
    from scipy.spatial import KDTree

Indices = NDArray[np.intp]
_CHUNK = 1 << 21  # Numbers in a temporary array.
_TOUCH = 0.005  # Metres of overlap that still count as resting on a solid, or beside it.


def matrices(axes: Axes) -> Array:
    """(n, 3, 3), with a row for each axis."""
    return np.stack(np.broadcast_arrays(*map(stack, (axes.x, axes.y, axes.z))), axis=-2)


@cache
def _directions(core: Core) -> Array:
    """Those of its edges, each once."""
    along = np.diff(core.points[core.edges[:, :2]], axis=1)[:, 0]
    along = along / (np.linalg.norm(along, axis=1, keepdims=True) + 1e-30)
    return np.unique(np.round(along * np.sign(along @ (1, 1e-3, 1e-6))[:, None], 9), axis=0)


@cache
def _all_round() -> Array:
    """Directions that stand in for the faces of a round shape, and make it under 0.5% too large."""
    height, turn = (np.arange(400) + 0.5) / 400, np.arange(400) * np.pi * (3 - np.sqrt(5))
    ring = np.sqrt(1 - height**2)
    return np.vstack([np.column_stack([ring * np.cos(turn), ring * np.sin(turn), height]), np.eye(3)])


@dataclass(frozen=True)
class Solids:
    """Copies of one shape. Each array has a row for each."""

    shape: Shape
    centre: Array
    axes: Array
    scale: Array

    def __getitem__(self, rows: Indices) -> "Solids":
        return Solids(self.shape, self.centre[rows], self.axes[rows], self.scale[rows])

    def corners(self) -> Array:
        return (self.shape.points * self.scale[:, None]) @ self.axes

    def normals(self) -> Array:
        own = _all_round() if self.shape.radius else self.shape.core.normals / self.shape.stretch
        return (own / (1 if self.shape.radius else self.scale[:, None])) @ self.axes

    def edges(self) -> Array:
        return (_directions(self.shape.core) * self.shape.stretch * self.scale[:, None]) @ self.axes


def _overlap(moved: Solids, fixed: Solids) -> tuple[Array, Array]:
    """The least and the most that each of `moved` could rise, and overlap its partner among `fixed`."""
    crossed = np.cross(moved.edges()[:, :, None], fixed.edges()[:, None]).reshape(len(moved.centre), -1, 3)
    axes = np.concatenate([moved.normals(), fixed.normals(), crossed], axis=1)
    size = np.linalg.norm(axes, axis=2, keepdims=True)
    axes = np.where(size > 1e-9, axes / np.copysign(size + 1e-30, axes[..., 2:]), (0, 0, 1))
    ours = axes @ (moved.corners() + (moved.centre - fixed.centre)[:, None]).swapaxes(1, 2)
    theirs, radius = axes @ fixed.corners().swapaxes(1, 2), fixed.shape.radius * fixed.scale[:, :1]
    low, high = theirs.min(axis=2) - radius - ours.max(axis=2), theirs.max(axis=2) + radius - ours.min(axis=2)
    beside = np.where(axes[..., 2] < 0.1, _TOUCH, 0)
    upward = np.maximum(axes[..., 2], 1e-12)
    return ((low + beside) / upward).max(axis=1), ((high - beside) / upward).min(axis=1)


@dataclass(frozen=True)
class Neighbours:
    """Pairs of a car, by its place among those that were asked about, and the slot of a fixed solid."""

    obstacles: "Obstacles"
    cars: Indices
    slots: Indices

    def __getitem__(self, pairs: NDArray[np.bool_]) -> "Neighbours":
        return Neighbours(self.obstacles, self.cars[pairs], self.slots[pairs])

    def rise(self, moved: Solids) -> tuple[NDArray[np.bool_], Array]:
        """For each pair: whether the car's solid is in the other, and how far it is below standing on it.

        That is -inf if it would pass beside it.
        """
        low, high = np.zeros((2, len(self.cars)))
        for pairs, fixed in self.obstacles.solids(self.slots):
            low[pairs], high[pairs] = _overlap(moved[self.cars[pairs]], fixed)
        return (low < 0) & (high > _TOUCH), np.where(low <= high, high, -np.inf)


class Obstacles:
    """A simulation's fixed bodies as they stand now, and its scenery but for what gives way."""

    def __init__(self, bodies: Bodies, shapes: list[Shape], fixed: Indices, groups: Indices) -> None:
        """`fixed` has the member numbers of the bodies of infinite mass, and `groups` each mover's group."""
        self._bodies, self._shapes, self._fixed, self._groups = bodies, shapes, fixed, groups

    def solids(self, slots: Indices) -> Iterator[tuple[Indices, Solids]]:
        """Those in these slots, some of one shape at a time, with their places among the slots."""
        numbers = self._bodies.colliders.host(slots).shape
        for number in np.unique(numbers):
            shape, alike = self._shapes[int(number)], np.flatnonzero(numbers == number)
            width = (len(shape.points) + 16) * (400 if shape.radius else 10 * len(shape.points))
            for rows in np.array_split(alike, min(len(alike) * width // _CHUNK + 1, len(alike))):
                solid = self._bodies.colliders.host(slots[rows])
                axes = matrices(solid.orientation.axes())
                yield rows, Solids(shape, stack(solid.anchor + solid.offset), axes, stack(solid.scale))

    @cached_property
    def _scenery(self) -> tuple[Indices, Array, Array]:
        """Its slots, its places in plan, and how far it reaches from them."""
        layout = self._bodies.layout
        slots = layout.first_scenery + np.arange(layout.scenery)
        slots = slots[self._bodies.properties.host(slots).strength == 0]
        solid = self._bodies.colliders.host(slots)
        return slots, stack(solid.anchor + solid.offset)[:, :2], np.hypot(solid.scale.x, solid.scale.y) / 2

    @cached_property
    def _tree(self) -> "KDTree":
        from scipy.spatial import KDTree

        return KDTree(self._scenery[1])

    def near(self, slots: Indices, plan: Array, reach: Array) -> Neighbours:
        """Whatever comes within `reach` of each (x, y), in the world of the car in that slot."""
        bodies, layout = self._bodies, self._bodies.layout
        cars, found = [np.zeros(0, np.intp)], [np.zeros(0, np.intp)]
        if len(self._fixed):
            for rows in np.array_split(np.arange(len(slots)), len(slots) * len(self._fixed) // _CHUNK + 1):
                others = layout.slot(slots[rows, None] // layout.cars, self._fixed)
                solid = bodies.colliders.host(others)
                apart = np.linalg.norm(stack(solid.anchor + solid.offset)[..., :2] - plan[rows, None], axis=2)
                own = self._groups[slots[rows, None] % layout.cars]
                close = (solid.mode == Mode.FIXED) & ((own == 0) | (own != self._groups[self._fixed]))
                close &= apart < reach[rows, None] + bodies.properties.host(others).reach
                cars.append(rows[np.nonzero(close)[0]])
                found.append(others[close])
        scenery, _, sizes = self._scenery
        if len(scenery):
            furthest = reach.max() + sizes.max()
            rows = np.flatnonzero(self._tree.query(plan, distance_upper_bound=furthest)[0] < furthest)
            pairs = type(self._tree)(plan[rows]).sparse_distance_matrix(
                self._tree, furthest, output_type="ndarray"
            )
            pairs = pairs[pairs["v"] < reach[rows[pairs["i"]]] + sizes[pairs["j"]]]
            cars.append(rows[pairs["i"]])
            found.append(scenery[pairs["j"]])
        return Neighbours(self, np.concatenate(cars), np.concatenate(found))
