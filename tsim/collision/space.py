"""Geometry on Taichi's own vectors.

These are plain Python functions, which a `func` may call: each is traced many times faster than the method
of the same name, which Taichi parses again at every call.
"""

import copy
from typing import Any

from tsim.compute import ti
from tsim.compute.kernels import func
from tsim.compute.lanes import Expr, Lanes, leaves, sign
from tsim.compute.vectors import Quat, Vec3

Vector = Any
"""Three floats in a kernel, or four for a quaternion."""
Scalar = Any

FAR = 1e30
"""Stands for infinity, on which GPUs do not agree."""
TINY = 1e-30

_impl = ti.lang.impl


def vector(*components: Scalar) -> Vector:
    floats = [float(part) if isinstance(part, int) else part for part in components]
    return _impl.expr_init(ti.lang.matrix.make_matrix(floats, ti.f32))


def parts(value: Vector) -> list[Lanes]:
    held = _impl.expr_init(value)
    return [Lanes(_impl.subscript(None, held, at)) for at in range(held.get_shape()[0])]


def _elements(value: Vector) -> list[Expr]:
    held = _impl.expr_init(value)
    return [_impl.subscript(None, held, at) for at in range(3)]


def dot(a: Vector, b: Vector) -> Scalar:
    x, y, z = _elements(a * b)
    return x + y + z


def cross(a: Vector, b: Vector) -> Vector:
    (ax, ay, az), (bx, by, bz) = _elements(a), _elements(b)
    return vector(ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx)


def square(value: Vector) -> Scalar:
    held = _impl.expr_init(value)
    return dot(held, held)


def length(value: Vector) -> Scalar:
    return ti.sqrt(square(value))


def unit(value: Vector) -> Vector:
    """The direction of `value`; zero stays zero."""
    held = _impl.expr_init(value)
    return held * (1 / ti.sqrt(square(held) + TINY))


def within(value: Scalar, low: Scalar, high: Scalar) -> Scalar:
    return ti.min(ti.max(value, low), high)


def turned(orientation: Vector, rotation: Vector) -> Vector:
    """An orientation after a turn in world axes, given as axis times angle."""
    return vector(*leaves(Quat(*parts(orientation)).turned(Vec3(*parts(rotation)))))


def turn_between(before: Vector, after: Vector) -> Vector:
    """The turn from one orientation to a near one, in world axes, as axis times angle.

    It is taken from their difference, so equal ones give exactly zero even where a GPU fuses multiply-adds.
    """
    x, y, z, w = parts(before)
    step = Quat(*parts(after - before)) * Quat(x, y, z, -w)
    return vector(step.x, step.y, step.z) * (2 * sign(step.w - 1))


class Frame:
    """A rotation, as the axes of one frame seen from another."""

    _data_oriented = True

    def __init__(self, orientation: Vector, seen_from: Vector = None) -> None:
        rotation = Quat(*parts(orientation))
        if seen_from is not None:
            x, y, z, w = parts(seen_from)
            rotation = Quat(x, y, z, -w) * rotation
        axes = rotation.axes()
        self.x, self.y, self.z = (vector(*leaves(axis)) for axis in (axes.x, axes.y, axes.z))

    def inverse(self) -> "Frame":
        other = copy.copy(self)
        other.x, other.y, other.z = (
            vector(*row) for row in zip(*map(parts, (self.x, self.y, self.z)), strict=True)
        )
        return other

    def outward(self, value: Vector) -> Vector:
        """From this frame's axes to the other's."""
        x, y, z = _elements(value)
        return self.x * x + self.y * y + self.z * z

    def inward(self, value: Vector) -> Vector:
        held = _impl.expr_init(value)
        return vector(dot(self.x, held), dot(self.y, held), dot(self.z, held))


@func
def nearest_points(a: Vector, along_a: Vector, b: Vector, along_b: Vector) -> tuple[Vector, Vector]:
    """Where two segments come nearest. Either may have no length."""
    apart = b - a
    aa, bb, ab = square(along_a) + TINY, square(along_b) + TINY, dot(along_a, along_b)
    across = cross(along_a, along_b)
    s = within(dot(cross(apart, along_b), across) / (square(across) + TINY), 0.0, 1.0)
    t = within((s * ab - dot(apart, along_b)) / bb, 0.0, 1.0)
    s = within((t * ab + dot(apart, along_a)) / aa, 0.0, 1.0)
    return a + along_a * s, b + along_b * t
