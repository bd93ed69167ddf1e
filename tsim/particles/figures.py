"""Arrangements of particles and sticks, on the host. Indices count from each figure's first particle."""

import math
from itertools import product

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.intp]


def lattice(corner: Array, edges: list[Array], shape: tuple[int, ...]) -> Array:
    """Evenly spaced points, of shape (*shape, 3)."""
    shares = np.meshgrid(*(np.linspace(0, 1, size) for size in shape), indexing="ij")
    return corner + sum(share[..., None] * edge for share, edge in zip(shares, edges, strict=True))


def links(grid: Indices, *steps: tuple[int, ...]) -> Indices:
    """(n, 2): each point of a grid with those that lie these steps from it."""
    found = []
    for step in steps:
        here, there = (
            tuple(
                slice(max(-way * by, 0), max(size - max(way * by, 0), 0))
                for by, size in zip(step, grid.shape, strict=True)
            )
            for way in (1, -1)
        )
        found.append(np.stack([grid[here].ravel(), grid[there].ravel()], axis=1))
    return np.concatenate(found)


def tethers(places: Array, pinned: NDArray[np.bool_]) -> Indices:
    """(n, 2): each free particle with every pin or, if there are more than four, with the nearest two."""
    pins, free = np.flatnonzero(pinned), np.flatnonzero(~pinned)
    nearest = np.broadcast_to(pins, (len(free), len(pins)))
    if len(pins) > 4:
        from scipy.spatial import KDTree

        nearest = pins[KDTree(places[pins]).query(places[free], 2)[1]]
    return np.stack(np.broadcast_arrays(free[:, None], nearest), axis=-1).reshape(-1, 2)


def triangles(grid: Indices) -> Indices:
    """(n, 3): two for each square of a flat grid."""
    a, b, c, d = grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]
    return np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)


def braces(grid: Indices) -> Indices:
    """The edges of a solid grid's cells, and all of their diagonals."""
    return links(grid, *(step for step in product((-1, 0, 1), repeat=3) if step > (0, 0, 0)))


def skin(grid: Indices) -> Indices:
    """The triangles of a solid grid's six sides."""
    return np.concatenate(
        [triangles(np.moveaxis(grid, axis, 0)[end]) for axis in range(3) for end in (0, -1)]
    )


def heap(count: int) -> tuple[Array, Array]:
    """Centres and radii of grains in a cone on the origin. The largest has radius 1, and none overlap.

    Equal grains would lock into a crystal, so their sizes differ a little.
    """
    slope, across = math.tan(math.radians(30)), math.ceil(1.3 * count ** (1 / 3)) + 2
    i, j, layer = np.mgrid[-across : across + 1, -across : across + 1, :across].reshape(3, -1)
    points = np.stack([2 * i + layer % 2, 2 * j + layer % 2, 1 + layer * math.sqrt(2)], axis=1)
    apex = points[:, 2] + slope * np.hypot(points[:, 0], points[:, 1])
    points = points[np.sort(np.argsort(apex, kind="stable")[:count])]
    return points, 1 - 0.15 * (np.arange(count) * 0.618034 % 1)


# A ragdoll of height 1 that stands on the origin and faces +x: place, radius and share of the mass.
# Its knees and elbows start a little bent.
_MIDDLE = {
    "head": ((0, 0, 0.935), 0.065, 0.08),
    "chest": ((0.055, 0, 0.69), 0.05, 0.13),
    "back": ((-0.055, 0, 0.69), 0.05, 0.13),
}
_SIDE = {
    "shoulder": ((0, 0.11, 0.81), 0.04, 0.06),
    "elbow": ((-0.015, 0.135, 0.635), 0.028, 0.025),
    "hand": ((0.02, 0.15, 0.465), 0.026, 0.02),
    "hip": ((0, 0.06, 0.52), 0.05, 0.11),
    "knee": ((0.015, 0.06, 0.28), 0.036, 0.075),
    "foot": ((0, 0.06, 0.035), 0.035, 0.04),
}
_JOINTS = _MIDDLE | {
    f"{side} {name}": ((x, y * way, z), radius, mass)
    for name, ((x, y, z), radius, mass) in _SIDE.items()
    for side, way in (("left", 1), ("right", -1))
}
_TRUNK = ("chest", "back", "left shoulder", "right shoulder", "left hip", "right hip")
# "this" is either side, and "that" the other.
_BONES = (
    ("head", "this shoulder"),
    ("this shoulder", "this elbow"),
    ("this elbow", "this hand"),
    ("this hip", "this knee"),
    ("this knee", "this foot"),
)
# Each is from a least to a greatest multiple of the distance as it stands.
_RANGES = {
    ("head", "chest"): (0.85, 1.1),
    ("head", "back"): (0.85, 1.1),
    ("this shoulder", "this hand"): (0.3, math.inf),
    ("this hip", "this foot"): (0.35, math.inf),
    ("this knee", "chest"): (0.55, 1.03),  # A thigh swings far forwards, but hardly back.
    ("this knee", "that hip"): (0.9, 1.2),
    ("this elbow", "that shoulder"): (0.7, math.inf),
}


def _numbered(*names: str) -> list[tuple[int, ...]]:
    """Their indices, with "this" as the left side and, if that differs, as the right."""
    order = list(_JOINTS)
    sides = ("left", "right"), ("right", "left")
    rows = (
        tuple(order.index(name.replace("this", this).replace("that", that)) for name in names)
        for this, that in sides
    )
    return list(dict.fromkeys(rows))


class Ragdoll:
    """The tables above as arrays. `bones`, `limits` and `hinges` hold particles' indices."""

    places, radii, masses = (np.array(column) for column in zip(*_JOINTS.values(), strict=True))
    bones = np.array(
        [row for pair in _BONES for row in _numbered(*pair)]
        + [_numbered(a, b)[0] for at, a in enumerate(_TRUNK) for b in _TRUNK[:at]]
    )
    limits = np.array([row for pair in _RANGES for row in _numbered(*pair)])
    ranges = np.array([span for pair, span in _RANGES.items() for _ in _numbered(*pair)])
    hinges = np.array(
        _numbered("this hip", "this knee", "this foot", "right hip", "left hip")
        + _numbered("this shoulder", "this elbow", "this hand", "left shoulder", "right shoulder")
    )
    alignments = np.array([0.6, 0.6, 0.1, 0.1])
    """For each hinge. An arm twists more freely than a leg."""
    thickness = 0.026
    """The radius that its bones are drawn with."""
