"""Numbers that stand for one item in each lane: 16 on a CPU, as one SIMD register, and 1 on a GPU.

A plain Python function that is called while a kernel compiles leaves its arithmetic in that kernel. So
physics is written once, without branches, and serves every width. Given NumPy arrays instead, the same
function computes on the host.
"""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any, TypeVar

import numpy as np

from tsim.compute.runtime.tracing import NOWHERE, Expr, builder, core, program
from tsim.compute.taichi import ti

T = TypeVar("T")


def _checked(expression: Any) -> Any:
    expression.type_check(program().config())
    return expression


def _operators(build: Any) -> tuple[Any, Any]:
    def forward(self: "Lanes", other: "Number") -> "Lanes":
        return Lanes(build(*_alike(self, other))) if isinstance(other, _NUMBERS) else NotImplemented

    def reflected(self: "Lanes", other: "Number") -> "Lanes":
        return Lanes(build(*_alike(other, self)))

    return forward, reflected


class Lanes(Expr):
    """A value in a kernel, computed where it is made: a float in each lane, a mask, or one scalar for all."""

    def __init__(self, expression: Any) -> None:
        expression = _checked(expression.ptr if isinstance(expression, Expr) else expression)
        self.ptr = _checked(builder().expr_var(expression, NOWHERE))
        self.ptr_type_checked, self.dbg_info = True, None

    __add__, __radd__ = _operators(core.expr_add)
    __sub__, __rsub__ = _operators(core.expr_sub)
    __mul__, __rmul__ = _operators(core.expr_mul)
    __truediv__, __rtruediv__ = _operators(core.expr_truediv)
    __and__, __rand__ = _operators(core.expr_bit_and)
    __or__, __ror__ = _operators(core.expr_bit_or)
    __lt__, __gt__ = _operators(core.expr_cmp_lt)
    __le__, __ge__ = _operators(core.expr_cmp_le)
    __eq__: Any = _operators(core.expr_cmp_eq)[0]
    __ne__: Any = _operators(core.expr_cmp_ne)[0]
    # Only a scalar can be an integer.
    __floordiv__ = _operators(core.expr_floordiv)[0]
    __mod__ = _operators(core.expr_mod)[0]
    __rshift__ = _operators(core.expr_bit_sar)[0]
    __lshift__, __rlshift__ = _operators(core.expr_bit_shl)
    # Taichi's own augmented operators are atomic, and would change a value that others still hold.
    __iadd__, __isub__, __imul__, __itruediv__ = __add__, __sub__, __mul__, __truediv__
    __iand__, __ior__ = __and__, __or__

    # Taichi cannot negate a whole register, nor take its absolute value.
    def __neg__(self) -> "Lanes":
        return self.__rsub__(0)

    def __abs__(self) -> "Lanes":
        return maximum(self, -self)

    def __bool__(self) -> bool:
        raise TypeError("lanes have no one truth value: use select() or when()")


Number = Lanes | float
_NUMBERS = (Expr, int, float, np.number)


def _alike(*values: Any) -> list[Any]:
    """Expressions of one element type. Taichi would promote them itself, but cannot cast a whole register."""
    kinds = [value.ptr.get_rvalue_type() for value in values if isinstance(value, Expr)]
    elements = [kind.element_type() if core.is_tensor(kind) else kind for kind in kinds]
    real = ti.f32 in elements or any(isinstance(value, float | np.floating) for value in values)

    def convert(value: Any) -> Any:
        if not isinstance(value, Expr):
            return Expr(float(value) if real else int(value)).ptr
        if real and value.ptr.get_rvalue_type() == ti.i32:
            return _checked(core.value_cast(value.ptr, ti.f32))
        return value.ptr

    return [convert(value) for value in values]


def _traced(*values: Any) -> bool:
    return any(isinstance(value, Expr) for value in values)


def map_leaves(function: Callable[..., Any], tree: T, *others: Any) -> T:
    """Apply `function` to each number in a tuple or a dataclass of numbers, however they are nested."""
    if names := getattr(tree, "__dataclass_fields__", None):
        parts = ([getattr(item, name) for item in (tree, *others)] for name in names)
        return type(tree)(*(map_leaves(function, *part) for part in parts))
    if isinstance(tree, tuple | list):
        return type(tree)(map_leaves(function, *part) for part in zip(tree, *others, strict=True))
    return function(tree, *others)


def leaves(tree: Any) -> list[Any]:
    found: list[Any] = []
    map_leaves(found.append, tree)
    return found


def unless(mask: Lanes) -> Lanes:
    """The opposite of a mask."""
    return select(mask, 0.0, 1.0) > 0


def select(mask: Any, yes: Any, no: Any) -> Any:
    """`yes` in the lanes where `mask` holds, else `no`. They may be numbers, or alike structures of them."""

    def choose(a: Any, b: Any) -> Any:
        if not _traced(mask):
            return np.where(mask, a, b)
        a, b = (float(value) if not _traced(a, b) and mask.is_tensor() else value for value in (a, b))
        return Lanes(core.expr_select(mask.ptr, *_alike(a, b)))

    return map_leaves(choose, yes, no)


def minimum(*values: Number) -> Lanes:
    return reduce(lambda a, b: select(a < b, a, b), values)  # type: ignore[return-value]


def maximum(*values: Number) -> Lanes:
    return reduce(lambda a, b: select(a > b, a, b), values)  # type: ignore[return-value]


def clamp(value: Number, low: Number, high: Number) -> Lanes:
    return minimum(maximum(value, low), high)


def below(value: Lanes, limit: float) -> Lanes:
    """Whether `value` is a number of less than this size, which a NaN is not.

    A GPU's compiler may assume that there are no NaNs, and turn any comparison round. So a scalar is judged
    by its bits. Only a CPU has several lanes, and it compares as the standard says.
    """
    if not _traced(value) or value.is_tensor():
        return abs(value) < limit
    return (Lanes(ti.bit_cast(value, ti.i32)) & 0x7FFFFFFF) < int(np.float32(limit).view(np.int32))


def clamp_index(value: Lanes, low: Number, high: Number) -> Lanes:
    """As `clamp`, for a float that will index an array. On any device, a NaN becomes `low`."""
    if _traced(value) and not value.is_tensor():
        value = select(below(value, math.inf), value, low)
    return clamp(value, low, high)


def within(value: Number, limit: Number) -> Lanes:
    """`value`, held between -limit and limit."""
    return clamp(value, -limit, limit)


def sign(value: Lanes) -> Lanes:
    """1 or -1, never 0."""
    return select(value < 0, -1.0, 1.0)


def mix(start: Any, end: Any, fraction: Number) -> Any:
    return start + (end - start) * fraction


def ramp(value: Lanes, zero_at: Number, one_at: Number) -> Lanes:
    """A straight line from 0 to 1, level at either end."""
    rise, span = value - zero_at, one_at - zero_at
    return clamp(rise / span if _traced(span) else rise * (1 / span), 0.0, 1.0)


def total(values: Any) -> Any:
    """A sum that starts from its first term, so that it serves vectors too."""
    return reduce(lambda a, b: a + b, values)


def sqrt(value: Any) -> Lanes:
    return Lanes(core.expr_sqrt(value.ptr)) if _traced(value) else np.sqrt(value)


def floor(value: Any) -> Lanes:
    return Lanes(core.expr_floor(value.ptr)) if _traced(value) else np.floor(value)


def whole(value: Any) -> Lanes:
    """A scalar as an integer, towards zero."""
    return Lanes(ti.cast(value, ti.i32)) if _traced(value) else np.asarray(value).astype(int)  # type: ignore[return-value]


def sin_cos(angle: Lanes) -> tuple[Lanes, Lanes]:
    """Good to 4e-6 within a right angle of zero, by Taylor's series: the library's runs lane by lane."""
    square = angle * angle
    sine = angle * (1 - square * (1 / 6 - square * (1 / 120 - square * (1 / 5040 - square * (1 / 362880)))))
    rest = 1 / 720 - square * (1 / 40320 - square * (1 / 3628800))
    return sine, 1 - square * (1 / 2 - square * (1 / 24 - square * rest))


def _atan_within_octant(ratio: Lanes) -> Lanes:
    """Good to 2e-4 rad, by a Padé approximant."""
    square = ratio * ratio
    return ratio * (945 + square * (735 + square * 64)) / (945 + square * (1050 + square * 225))


def atan(value: Lanes) -> Lanes:
    size = abs(value)
    angle = _atan_within_octant(minimum(size, 1 / maximum(size, 1.0)))
    return select(size > 1, math.pi / 2 - angle, angle) * sign(value)


def atan2(y: Lanes, x: Lanes) -> Lanes:
    angle = _atan_within_octant(minimum(abs(x), abs(y)) / maximum(abs(x), abs(y), 1e-20))
    angle = select(abs(y) > abs(x), math.pi / 2 - angle, angle)
    return select(x < 0, math.pi - angle, angle) * sign(y)


def exp(value: Lanes) -> Lanes:
    """Good to 0.02% between -2 and 2."""
    part = value * (1 / 16)
    result = 1 + part * (1 + part * (1 / 2 + part * (1 / 6)))
    for _ in range(4):
        result = result * result
    return result
