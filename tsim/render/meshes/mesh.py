"""Meshes as plain lists of coloured triangles, and the few solids that the models are made from."""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike, NDArray

Colour = tuple[float, float, float]
WHITE: Colour = (1.0, 1.0, 1.0)


def rgb(code: str) -> Colour:
    """Red, green and blue from 0 to 1, for a code such as "ff8000"."""
    red, green, blue = bytes.fromhex(code)
    return red / 255, green / 255, blue / 255


def rgba(colours: ArrayLike) -> NDArray[np.float32]:
    """Colours with an opacity, which is 1 where they have none."""
    given = np.asarray(colours, np.float32)
    return given if given.shape[-1] == 4 else np.concatenate([given, np.ones_like(given[..., :1])], axis=-1)


@dataclass(frozen=True, eq=False)
class Mesh:
    """Triangles that are seen from the side on which their corners run anticlockwise."""

    corners: NDArray[np.float32]
    """(n, 3, 3)."""
    colours: NDArray[np.float32]
    """(n, 3, 4): red, green, blue and opacity at each corner."""
    paint: NDArray[np.float32]
    """(n,): 1 where the colour is multiplied by that of the instance."""
    glow: NDArray[np.float32]
    """(n,): 1 where the triangle gives its own light."""

    def __len__(self) -> int:
        return len(self.corners)

    def __add__(self, other: "Mesh") -> "Mesh":
        return join(self, other)

    def moved(self, offset: ArrayLike = 0.0, scale: ArrayLike = 1.0) -> "Mesh":
        return replace(self, corners=(self.corners * np.asarray(scale) + offset).astype(np.float32))

    def with_mirror_image(self) -> "Mesh":
        """Both this left half and the right half that matches it."""
        right = self.moved(scale=(1, -1, 1))
        return self + replace(right, corners=right.corners[:, ::-1], colours=right.colours[:, ::-1])


def normals(triangles: NDArray) -> NDArray:
    """Twice each triangle's area, along its normal."""
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])


def solid(triangles: ArrayLike, colour: ArrayLike = WHITE, *, paint: float = 0.0, glow: float = 0.0) -> Mesh:
    """A mesh with one colour, or one for each corner. Triangles without area are left out."""
    corners = np.asarray(triangles, np.float32).reshape(-1, 3, 3)
    colours = np.broadcast_to(rgba(colour), (len(corners), 3, 4))
    kept = np.abs(normals(corners)).max(axis=1, initial=0) > 1e-12
    count = int(kept.sum())
    return Mesh(corners[kept], colours[kept], np.full(count, paint, "f4"), np.full(count, glow, "f4"))


def join(*meshes: Mesh) -> Mesh:
    parts = ("corners", "colours", "paint", "glow")
    return Mesh(*(np.concatenate([getattr(mesh, part) for mesh in meshes]) for part in parts))


NOTHING = solid(np.zeros((0, 3, 3)))


class Placing(IntEnum):
    """How an instance of a model is set in the picture."""

    SOLID = 0
    FACING = 1
    """Its x and y lie along the picture's right and up."""
    SKY = 2
    """It goes with the camera, and has no fog."""
    ON_GROUND = 3
    """It is laid on the ground, whose colour it multiplies. Its height, up to 2, ranks it among overlaps."""
    ON_TOP = 4
    """It shows through whatever is in front of it."""


@dataclass(frozen=True, eq=False)
class Model:
    """What an instance refers to. Its distances are counted in the instance's own radii."""

    near: Mesh
    far: Mesh | None = None
    far_from: float = 25.0
    """The distance beyond which the plainer mesh serves."""
    seen_to: float = 500.0
    """The distance at which it has shrunk to nothing."""
    shadow: Mesh = NOTHING
    """A plain solid that casts its shadow."""
    placing: Placing = Placing.SOLID


def fan(outline: ArrayLike) -> NDArray:
    """The triangles of a convex polygon."""
    points = np.asarray(outline, float)
    return np.stack([np.broadcast_to(points[0], points[2:].shape), points[1:-1], points[2:]], axis=1)


SQUARE = fan([(-0.5, -0.5, 0), (0.5, -0.5, 0), (0.5, 0.5, 0), (-0.5, 0.5, 0)])
"""Of side 1, about the origin, facing up."""


def loft(rows: ArrayLike) -> NDArray:
    """The skin over a grid of points, as (rows − 1, points − 1, 2, 3, values).

    It faces the viewer when each row runs to the right and the rows go upward.
    """
    grid = np.asarray(rows, float)
    a, b, c, d = grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]
    return np.stack([np.stack([a, b, c], axis=2), np.stack([a, c, d], axis=2)], axis=2)


def lathe(profile: ArrayLike, sides: int, twist: float = 0.0) -> NDArray:
    """Turn (radius, height) pairs, from the bottom up, about z. Each ring turns `twist` sides further."""
    radius, height = np.asarray(profile, float).T[:, :, None]
    angle = (np.arange(sides + 1) % sides + 0.5 + twist * np.arange(len(radius))[:, None]) * 2 * np.pi / sides
    return loft(np.stack([radius * np.cos(angle), radius * np.sin(angle), height + 0 * angle], axis=-1))


def box(low: ArrayLike, high: ArrayLike) -> NDArray:
    """The twelve triangles of a box between two corners."""
    ring = np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)])
    bottom, top = (np.column_stack([ring, np.full(5, level)]) for level in (0, 1))
    unit = np.concatenate([loft([bottom, top]).reshape(-1, 3, 3), fan(top[:4]), fan(bottom[3::-1])])
    return unit * np.subtract(high, low) + low


def hull(points: ArrayLike) -> NDArray:
    """The outside of the convex hull of some points."""
    from scipy.spatial import ConvexHull

    found = ConvexHull(np.asarray(points, float))
    triangles = found.points[found.simplices]
    inward = (normals(triangles) * found.equations[:, :3]).sum(axis=1) < 0
    return np.where(inward[:, None, None], triangles[:, ::-1], triangles)


def ball(points: int) -> NDArray:
    """A unit sphere through points that are spread evenly along a spiral."""
    z = 1 - (2 * np.arange(points) + 1) / points
    angle = np.arange(points) * np.pi * (3 - np.sqrt(5))
    return hull(np.column_stack([np.sqrt(1 - z * z) * np.cos(angle), np.sqrt(1 - z * z) * np.sin(angle), z]))


def gradient(triangles: NDArray, bottom: ArrayLike, top: ArrayLike, *, paint: float = 0.0) -> Mesh:
    """A mesh whose colour changes with height."""
    corners = triangles.reshape(-1, 3, 3)
    height = corners[..., 2:]
    share = (height - height.min()) / np.ptp(height)
    return solid(corners, np.asarray(bottom) * (1 - share) + np.asarray(top) * share, paint=paint)
