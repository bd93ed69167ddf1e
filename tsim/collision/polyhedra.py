"""The corners, faces and edges of a convex core, and how its mass is spread."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from tsim.constants import COPLANAR, FLATNESS, MAX_HULL_CORNERS, MIN_SHAPE_SIZE
from tsim.errors import InputError

Array = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Core:
    points: Array
    """(n, 3), about the centre of mass."""
    faces: tuple[tuple[int, ...], ...]
    """Each one's points, anticlockwise as seen from outside."""
    normals: Array
    """(faces, 3)."""
    edges: NDArray[np.int64]
    """(n, 4): two points, then the two faces that meet between them."""
    centre: Array
    volume: float
    moments: Array
    """(3, 3): the mean of r·rᵀ over the volume."""

    @cached_property
    def inner(self) -> float:
        """From the centre of mass to the nearest face."""
        return float((self.points @ self.normals.T).max(axis=0).min()) if self.faces else 0.0


def _line(points: list[list[float]]) -> Core:
    ends = np.array([[0, len(points) - 1, 0, 0]])
    return Core(np.array(points), (), np.zeros((0, 3)), ends, np.zeros(3), 0.0, np.zeros((3, 3)))


def _cube() -> Core:
    """Numbered so that two boxes can name their features by arithmetic.

    Bit k of a point is its side along axis k. Face 2k + side lies across axis k. Edge 4k + j runs along it,
    and the bits of j are its sides along the other two.
    """
    points = (np.arange(8)[:, None] >> np.arange(3) & 1) - 0.5
    normals = np.kron(np.eye(3), [[-1], [1]]).astype(float)
    faces = tuple(_anticlockwise(points, np.flatnonzero(points @ normal > 0), normal) for normal in normals)
    ends = [(point, point | 1 << axis) for axis in range(3) for point in range(8) if not point >> axis & 1]
    edges = [(*end, *(i for i, face in enumerate(faces) if set(end) <= set(face))) for end in ends]
    return Core(points, faces, normals, np.array(edges), np.zeros(3), 1.0, np.eye(3) / 12)


def _anticlockwise(points: Array, corners: NDArray, normal: Array) -> tuple[int, ...]:
    spokes = points[corners] - points[corners].mean(axis=0)
    angles = np.arctan2(spokes @ np.cross(normal, spokes[0]), spokes @ spokes[0])
    return tuple(corners[np.argsort(angles)].tolist())


POINT = _line([[0.0, 0.0, 0.0]])
SEGMENT = _line([[0.0, 0.0, -0.5], [0.0, 0.0, 0.5]])
CUBE = _cube()


def wrap(cloud: Array) -> Core:
    """The convex hull of finite (n, 3) points, with coplanar triangles merged into faces."""
    from scipy.spatial import ConvexHull

    if len(cloud) < 4:
        raise InputError(f"a hull of {len(cloud)} points is flat: it needs at least 4, not all in one plane")
    mean = cloud.mean(axis=0)
    cloud = cloud - mean
    extents = np.ptp(cloud @ np.linalg.eigh(cloud.T @ cloud)[1], axis=0)
    tolerance = COPLANAR * float(extents.max())
    if extents.min() < max(MIN_SHAPE_SIZE, 10 * tolerance):
        raise InputError(f"a hull's points are flat: they are only {extents.min():.2g} m thick")
    tolerance = max(tolerance, min(FLATNESS, extents.min() / 500))
    mesh = ConvexHull(cloud)
    triangles = cloud[mesh.simplices]
    areas = np.linalg.norm(np.cross(*(triangles[:, k] - triangles[:, 0] for k in (1, 2))), axis=1)

    # Each face grows from its largest triangle, whose plane is the best known.
    face_of = np.full(len(triangles), -1)
    seeds: list[int] = []
    for seed in np.argsort(-areas, kind="stable"):
        if face_of[seed] >= 0:
            continue
        plane, waiting = mesh.equations[seed], [seed]
        while waiting:
            at = waiting.pop()
            if face_of[at] < 0 and np.abs(triangles[at] @ plane[:3] + plane[3]).max() <= tolerance:
                face_of[at] = len(seeds)
                waiting.extend(mesh.neighbors[at])
        seeds.append(seed)
        if len(seeds) > 2 * MAX_HULL_CORNERS:
            raise _too_many(len(mesh.vertices))

    # Qhull's k-th neighbour of a triangle lies opposite its k-th point.
    at, k = np.nonzero(face_of[:, None] < face_of[mesh.neighbors])
    ends = np.stack([mesh.simplices[at, (k + 1) % 3], mesh.simplices[at, (k + 2) % 3]], axis=1)
    sides = np.stack([face_of[at], face_of[mesh.neighbors[at, k]]], axis=1)
    used, ends = np.unique(ends, return_inverse=True)
    if len(used) > MAX_HULL_CORNERS:
        raise _too_many(len(used))
    ends, normals = ends.reshape(-1, 2), mesh.equations[seeds, :3]
    faces = tuple(
        _anticlockwise(cloud[used], np.unique(ends[(sides == face).any(axis=1)]), normal)
        for face, normal in enumerate(normals)
    )
    volume, centre, moments = _spread(triangles)
    return Core(
        cloud[used] - centre, faces, normals, np.hstack([ends, sides]), mean + centre, volume, moments
    )


def _too_many(corners: int) -> InputError:
    return InputError(f"a hull may have {MAX_HULL_CORNERS} corners, but this has {corners}: use fewer points")


def _spread(triangles: Array) -> tuple[float, Array, Array]:
    """Volume, centre and second moments about it, over the tetrahedra from an origin inside the hull."""
    volumes, sums = np.abs(np.linalg.det(triangles)) / 6, triangles.sum(axis=1)
    shares = volumes / volumes.sum()
    centre = shares @ sums / 4
    # Over a tetrahedron with one corner at the origin, the mean of r·rᵀ is (Σ p·pᵀ + Σp·Σpᵀ) / 20.
    terms = np.concatenate([triangles, sums[:, None]], axis=1)
    moments = np.einsum("t,tki,tkj->ij", shares, terms, terms) / 20
    return float(volumes.sum()), centre, moments - np.outer(centre, centre)
