"""Vectors, rotations and inertia tensors whose components are lanes, or NumPy arrays on the host."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsim.compute.lanes.arithmetic import Lanes, Number, leaves, sqrt


@dataclass(frozen=True, slots=True)
class Vec3:
    """In a product with a number, the vector goes on the left."""

    x: Any
    y: Any
    z: Any

    def __add__(self, other: "Vec3") -> "Vec3":
        return Vec3(self.x + other.x, self.y + other.y, self.z + other.z)

    def __sub__(self, other: "Vec3") -> "Vec3":
        return Vec3(self.x - other.x, self.y - other.y, self.z - other.z)

    def __neg__(self) -> "Vec3":
        return Vec3(-self.x, -self.y, -self.z)

    def __mul__(self, factor: Number) -> "Vec3":
        return Vec3(self.x * factor, self.y * factor, self.z * factor)

    def stretched(self, by: "Vec3") -> "Vec3":
        return Vec3(self.x * by.x, self.y * by.y, self.z * by.z)


ZERO = Vec3(0.0, 0.0, 0.0)


def dot(a: Vec3, b: Vec3) -> Lanes:
    return a.x * b.x + a.y * b.y + a.z * b.z


def cross(a: Vec3, b: Vec3) -> Vec3:
    return Vec3(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x)


def square(vector: Vec3) -> Lanes:
    return dot(vector, vector)


def length(vector: Vec3) -> Lanes:
    return sqrt(square(vector))


def unit(vector: Vec3) -> Vec3:
    """The direction of `vector`; zero stays zero."""
    return vector * (1 / sqrt(dot(vector, vector) + 1e-20))


@dataclass(frozen=True, slots=True)
class Symmetric:
    """A symmetric 3 × 3 matrix."""

    xx: Any
    yy: Any
    zz: Any
    xy: Any
    xz: Any
    yz: Any

    def __mul__(self, factor: Number) -> "Symmetric":
        return Symmetric(*(part * factor for part in leaves(self)))

    def __matmul__(self, v: Vec3) -> Vec3:
        return Vec3(
            self.xx * v.x + self.xy * v.y + self.xz * v.z,
            self.xy * v.x + self.yy * v.y + self.yz * v.z,
            self.xz * v.x + self.yz * v.y + self.zz * v.z,
        )


@dataclass(frozen=True, slots=True)
class Axes:
    """A rotation, as a body's own axes seen from the world."""

    x: Vec3
    y: Vec3
    z: Vec3

    def to_world(self, v: Vec3) -> Vec3:
        return self.x * v.x + self.y * v.y + self.z * v.z

    def to_local(self, v: Vec3) -> Vec3:
        return Vec3(dot(self.x, v), dot(self.y, v), dot(self.z, v))

    def inverse(self) -> "Axes":
        return Axes(*(Vec3(*row) for row in zip(*map(leaves, (self.x, self.y, self.z)), strict=True)))

    def tensor_to_world(self, tensor: Symmetric) -> Symmetric:
        """R · tensor · Rᵀ."""
        rows = self.inverse()
        x, y, z = rows.x, rows.y, rows.z
        tx, ty, tz = tensor @ x, tensor @ y, tensor @ z
        return Symmetric(dot(x, tx), dot(y, ty), dot(z, tz), dot(x, ty), dot(x, tz), dot(y, tz))


@dataclass(frozen=True, slots=True)
class Quat:
    """A unit quaternion."""

    x: Any
    y: Any
    z: Any
    w: Any

    def __mul__(self, other: "Quat") -> "Quat":
        """First `other`, then this."""
        u, v = Vec3(self.x, self.y, self.z), Vec3(other.x, other.y, other.z)
        axis = v * self.w + u * other.w + cross(u, v)
        return Quat(axis.x, axis.y, axis.z, self.w * other.w - dot(u, v))

    def inverse(self) -> "Quat":
        return Quat(self.x, self.y, self.z, -self.w)

    def axes(self) -> Axes:
        x, y, z, w = self.x, self.y, self.z, self.w
        x2, y2, z2 = x + x, y + y, z + z
        xx, yy, zz, xy, xz, yz = x * x2, y * y2, z * z2, x * y2, x * z2, y * z2
        wx, wy, wz = w * x2, w * y2, w * z2
        return Axes(
            Vec3(1 - (yy + zz), xy + wz, xz - wy),
            Vec3(xy - wz, 1 - (xx + zz), yz + wx),
            Vec3(xz + wy, yz - wx, 1 - (xx + yy)),
        )

    def turned(self, rotation: Vec3) -> "Quat":
        """After a small turn in world axes, given as axis times angle."""
        # tan(θ/2)/θ ≈ 1/2 + θ²/24, so that the step has the right angle once it is normalised.
        half = rotation * (0.5 + dot(rotation, rotation) * (1 / 24))
        q = Quat(half.x, half.y, half.z, 1.0) * self
        scale = 1 / sqrt(q.x * q.x + q.y * q.y + q.z * q.z + q.w * q.w)
        return Quat(q.x * scale, q.y * scale, q.z * scale, q.w * scale)


def stack(value: Any) -> NDArray[np.float64]:
    """On the host: a vector of arrays as one array, its components last."""
    parts = leaves(value)
    stacked = np.empty((*np.broadcast(*parts).shape, len(parts)))
    for index, part in enumerate(parts):
        stacked[..., index] = part
    return stacked


def unstack(array: NDArray) -> Any:
    """On the host: an array whose last axis has 3 or 4 components, as a Vec3 or a Quat."""
    return (Vec3 if array.shape[-1] == 3 else Quat)(*np.moveaxis(array, -1, 0))
