"""The shapes that bodies collide with, as lines."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tsim.collision.shapes import Shape
from tsim.render.instances import rotations

_ARC = np.linspace(0, np.pi, 9)


def _lines(shape: Shape) -> NDArray[np.float64]:
    """(n, 2, 3): a hull's edges, or rings around a sphere or a capsule."""
    if not shape.radius:
        return shape.points[shape.core.edges[:, :2]]
    across, up = shape.radius * np.cos(_ARC), shape.radius * np.sin(_ARC)
    around, along = np.concatenate([across, -across]), np.concatenate([up, -up])
    tall, flat = along + np.repeat([0.5, -0.5], len(_ARC)) * shape.length, 0 * around
    rings = [(around, flat, tall), (flat, around, tall)]
    rings += [(around, along, flat + end) for end in np.unique(shape.points[:, 2])]
    points = np.array(rings).transpose(0, 2, 1)
    return np.stack([points, np.roll(points, 1, axis=1)], axis=2).reshape(-1, 2, 3)


class Wireframes:
    def __init__(self, shapes: Sequence[Shape]) -> None:
        users = defaultdict(list)
        for index, shape in enumerate(shapes):
            users[shape].append(index)
        self._groups = [(_lines(shape), np.array(indices)) for shape, indices in users.items()]

    def placed(
        self, positions: NDArray, orientations: NDArray, shown: NDArray[np.bool_]
    ) -> tuple[NDArray, NDArray]:
        """The lines (n, 2, 3) of the shapes that are shown, in the world; and whose each is."""
        lines, owners = [np.zeros((0, 2, 3))], [np.zeros(0, int)]
        for own, indices in self._groups:
            if len(chosen := indices[shown[indices]]):
                turned = own.reshape(-1, 3) @ rotations(orientations[chosen]).transpose(0, 2, 1)
                lines.append((turned + positions[chosen, None]).reshape(-1, 2, 3))
                owners.append(np.repeat(chosen, len(own)))
        return np.concatenate(lines), np.concatenate(owners)
