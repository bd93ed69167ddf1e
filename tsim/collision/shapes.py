"""Convex shapes: a core, which is a point, a segment or a hull, and a radius around it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cache, cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsim.collision.polyhedra import CUBE, POINT, SEGMENT, Core, wrap
from tsim.compute.lanes.arithmetic import Lanes
from tsim.compute.lanes.tables import Index, Record, Table, slots_in
from tsim.compute.lanes.vectors import Vec3
from tsim.compute.runtime.kernels import Bundle
from tsim.constants import BLOCK, MAX_SHAPE_SIZE, MIN_SHAPE_SIZE
from tsim.errors import InputError
from tsim.io.values import floats

Array = NDArray[np.float64]


class Kind(IntEnum):
    ROUND = 0
    BOX = 1
    HULL = 2


@dataclass(frozen=True, eq=False)
class Shape:
    """A core, stretched along its own axes, and all that lies within `radius` of it."""

    core: Core
    stretch: tuple[float, float, float] = (1.0, 1.0, 1.0)
    radius: float = 0.0
    kind: Kind = field(init=False)

    def __post_init__(self) -> None:
        kind = Kind.BOX if self.core is CUBE else Kind.HULL if self.core.faces else Kind.ROUND
        object.__setattr__(self, "kind", kind)

    @property
    def points(self) -> Array:
        """(n, 3): the core's corners, about the centre of mass."""
        return self.core.points * self.stretch

    @property
    def centre(self) -> Array:
        """The centre of mass, in the frame of the points that the shape was made from."""
        return self.core.centre * self.stretch

    @property
    def length(self) -> float:
        """The core's extent along z: for a capsule, the distance between the centres of its caps."""
        return float(np.ptp(self.points[:, 2]))

    @property
    def inner(self) -> float:
        """The radius of a ball about the centre of mass that fits inside."""
        return self.core.inner * min(self.stretch) + self.radius

    @property
    def volume(self) -> float:
        if self.kind == Kind.ROUND:
            return math.pi * self.radius**2 * (self.length + 4 / 3 * self.radius)
        return self.core.volume * math.prod(self.stretch)

    @cached_property
    def unit_inertia(self) -> Array:
        """(3, 3): the inertia tensor of one kilogram, about the centre of mass."""
        if self.kind == Kind.ROUND:
            r, length = self.radius, self.length
            tube = length / (length + 4 / 3 * r)  # Its share of the mass. A cap's centre lies 3r/8 past it.
            across = tube * r**2 / 4 + (1 - tube) * r**2 / 5
            along = tube * length**2 / 12 + (1 - tube) * (r**2 / 5 + 3 / 8 * r * length + length**2 / 4)
            moments = np.diag([across, across, along])
        else:
            moments = self.core.moments * np.outer(self.stretch, self.stretch)
        inertia, own = -moments, np.diag(moments)
        np.fill_diagonal(
            inertia, np.roll(own, 1) + np.roll(own, 2)
        )  # The trace would swamp a needle's least.
        inertia.flags.writeable = False
        return inertia

    def scaled(self, scale: ArrayLike) -> "Shape":
        """What a collider's `scale` makes of this shape. The factor along x also multiplies the radius."""
        x, y, z = (np.asarray(scale, float) * self.stretch).tolist()
        return Shape(self.core, (x, y, z), self.radius * x / self.stretch[0])

    def triangles(self) -> Array:
        """(n, 3, 3): the surface about the centre of mass, anticlockwise as seen from outside."""
        if self.kind != Kind.ROUND:
            fans = [
                (face[0], face[i], face[i + 1]) for face in self.core.faces for i in range(1, len(face) - 1)
            ]
            return self.points[np.array(fans)]
        sides, rise = 16, np.linspace(0, math.pi / 2, 5)
        latitude = np.concatenate([-rise[::-1], rise])[:, None]
        longitude = np.arange(sides) * (math.tau / sides)
        ring = self.radius * np.cos(latitude)
        z = self.radius * np.sin(latitude) + np.repeat([-0.5, 0.5], len(rise))[:, None] * self.length
        grid = np.stack(np.broadcast_arrays(ring * np.cos(longitude), ring * np.sin(longitude), z), axis=-1)
        after = np.roll(grid, -1, axis=1)
        halves = (grid[:-1], after[:-1], after[1:]), (grid[:-1], after[1:], grid[1:])
        mesh = np.concatenate([np.stack(half, axis=2).reshape(-1, 3, 3) for half in halves])
        areas = np.linalg.norm(np.cross(mesh[:, 1] - mesh[:, 0], mesh[:, 2] - mesh[:, 0]), axis=1)
        return mesh[areas > 1e-9 * self.radius**2]  # The poles and a sphere's waist leave empty ones.


def _sizes(name: str, given: object, shape: tuple[int, ...] = (), least: float = MIN_SHAPE_SIZE) -> Array:
    values = floats(name, given)
    if values.shape != shape or not all(least <= value <= MAX_SHAPE_SIZE for value in values.flat):
        what = "three numbers" if shape else "a number"
        raise InputError(f"{name} must be {what} from {least:g} to {MAX_SHAPE_SIZE:g} m, not {given!r:.60}")
    return values


_shared = cache(Shape)


def sphere(radius: float) -> Shape:
    return _shared(POINT, radius=float(_sizes("a sphere's radius", radius)))


def box(size: ArrayLike) -> Shape:
    """`size` is the full extent along x, y and z."""
    return _shared(CUBE, tuple(_sizes("a box's size", size, (3,)).tolist()))


def capsule(radius: float, length: float) -> Shape:
    """Along z. `length` is the distance between the centres of the caps."""
    radius = float(_sizes("a capsule's radius", radius))
    return _shared(SEGMENT, (1.0, 1.0, float(_sizes("a capsule's length", length))), radius)


def hull(points: ArrayLike) -> Shape:
    """The convex hull of (n, 3) points."""
    cloud = floats("a hull's points", points)
    if cloud.size == 0:
        raise InputError("a hull's points are empty: it needs at least 4")
    if cloud.ndim != 2 or cloud.shape[1] != 3:
        raise InputError(f"a hull's points must have the shape (n, 3), not {cloud.shape}")
    if not (finite := np.isfinite(cloud).all(axis=1)).all():
        raise InputError(
            f"a hull's points must be finite, but point {finite.argmin()} is {cloud[~finite][0]}"
        )
    if np.ptp(cloud, axis=0).max() > MAX_SHAPE_SIZE:
        raise InputError(f"a hull's points must lie within {MAX_SHAPE_SIZE:g} m of each other")
    return Shape(wrap(cloud))


@dataclass(frozen=True)
class Form:
    """What bounds need of a shape."""

    kind: Index
    stretch: Vec3
    radius: Lanes
    middle: Vec3
    """This and `half` give the box around the core, before it is stretched."""
    half: Vec3
    inner: Lanes
    """The radius of a ball about the centre of mass that fits in the core, once that is stretched."""


class Outline(Record):
    """One shape: its size, and the rows of its core in the other tables."""

    block = 1
    form: Form
    first_point: Index
    points: Index
    first_face: Index
    faces: Index
    first_edge: Index
    edges: Index


class Corner(Record):
    block = 1
    point: Vec3


class Face(Record):
    normal: Vec3
    distance: Lanes
    first: Index
    """The row of its first side among the edges. The sides go anticlockwise."""
    count: Index


class Edge(Record):
    start: Vec3
    along: Vec3
    left: Vec3
    """The normals of the two faces that meet here. A face's own sides have none."""
    right: Vec3


def _start_block(rows: list, slots: int) -> int:
    """Pad a table so that what comes next fills as few lane groups as it can, and say where that is."""
    rows.extend(np.zeros((-len(rows) % BLOCK, slots)))
    return len(rows)


@dataclass
class Shapes(Bundle):
    """Shapes on the device, in the order given. Those that share a core store it once."""

    outlines: Table[Outline]
    corners: Table[Corner]
    faces: Table[Face]
    edges: Table[Edge]
    """Each core's edges, and then the sides of its faces."""

    @classmethod
    def of(cls, shapes: Sequence[Shape]) -> "Shapes":
        corners: list[Array] = []
        faces: list[list[float]] = []
        edges: list[Array] = []
        rows: dict[Core, list[float]] = {}
        for core in dict.fromkeys(shape.core for shape in shapes):
            low, high = core.points.min(axis=0), core.points.max(axis=0)
            rows[core] = [*(low + high) / 2, *(high - low) / 2, len(corners), len(core.points)]
            rows[core] += [_start_block(faces, slots_in(Face)), len(core.faces)]
            rows[core] += [_start_block(edges, slots_in(Edge)), len(core.edges)]
            corners.extend(core.points)
            start, end = core.points[core.edges[:, 0]], core.points[core.edges[:, 1]]
            normals = core.normals[core.edges[:, 2:]].reshape(-1, 6) if core.faces else np.zeros((1, 6))
            edges.extend(np.hstack([start, end - start, normals]))
            for face, normal in zip(core.faces, core.normals, strict=True):
                faces.append([*normal, (core.points @ normal).max(), len(edges), len(face)])
                start = core.points[list(face)]
                edges.extend(np.hstack([start, np.roll(start, -1, axis=0) - start, np.zeros((len(face), 6))]))
        outlines = []
        for shape in shapes:
            size, places = rows[shape.core][:6], rows[shape.core][6:]
            inner = shape.core.inner * min(shape.stretch)
            outlines.append([shape.kind, *shape.stretch, shape.radius, *size, inner, *places])
        tables = (Outline, outlines), (Corner, corners), (Face, faces), (Edge, edges)
        return cls(*(Table.of_rows(*table) for table in tables))
