"""Geometry on Taichi's own vectors.

These are plain Python functions, which a `func` may call: each is traced many times faster than the method
of the same name, which Taichi parses again at every call.
"""

from typing import Any

from tsim.compute.lanes.arithmetic import Lanes, leaves
from tsim.compute.lanes.vectors import Quat, Vec3
from tsim.compute.runtime.tracing import Expr, hold, make_vector, part_of
from tsim.compute.taichi import ti

Vector = Any
"""Three floats in a kernel, or four for a quaternion."""
Scalar = Any

FAR = 1e30
"""Stands for infinity, on which GPUs do not agree."""
TINY = 1e-30


def vector(*components: Scalar) -> Vector:
    floats = [float(part) if isinstance(part, int) else part for part in components]
    return hold(make_vector(floats, ti.f32))


def native(value: Vec3) -> Vector:
    return vector(*leaves(value))


def traced(value: Vector) -> Vec3:
    """For a function that is written over lanes."""
    return Vec3(*parts(value))


def parts(value: Vector) -> list[Lanes]:
    held = hold(value)
    return [Lanes(part_of(held, at)) for at in range(held.get_shape()[0])]


def _elements(value: Vector) -> list[Expr]:
    held = hold(value)
    return [part_of(held, at) for at in range(3)]


def dot(a: Vector, b: Vector) -> Scalar:
    x, y, z = _elements(a * b)
    return x + y + z


def cross(a: Vector, b: Vector) -> Vector:
    (ax, ay, az), (bx, by, bz) = _elements(a), _elements(b)
    return vector(ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx)


def square(value: Vector) -> Scalar:
    held = hold(value)
    return dot(held, held)


def length(value: Vector) -> Scalar:
    return ti.sqrt(square(value))


def unit(value: Vector) -> Vector:
    """The direction of `value`; zero stays zero."""
    held = hold(value)
    return held * (1 / ti.sqrt(square(held) + TINY))


class Frame:
    """A rotation, as the axes of one frame seen from another."""

    _data_oriented = True

    def __init__(self, orientation: Vector) -> None:
        axes = Quat(*parts(orientation)).axes()
        self.x, self.y, self.z = map(native, (axes.x, axes.y, axes.z))

    def outward(self, value: Vector) -> Vector:
        """From this frame's axes to the other's."""
        x, y, z = _elements(value)
        return self.x * x + self.y * y + self.z * z

    def inward(self, value: Vector) -> Vector:
        held = hold(value)
        return vector(dot(self.x, held), dot(self.y, held), dot(self.z, held))
