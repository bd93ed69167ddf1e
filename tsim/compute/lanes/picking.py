"""Passing between all lanes and one: to the lanes that have work to do, and to the best of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from tsim.compute.lanes.arithmetic import Lanes, leaves, map_leaves, maximum, select, total
from tsim.compute.lanes.flow import Variable, any_lane, each_bit, each_lane, in_lane, lowest_bit, when
from tsim.compute.runtime.tracing import Expr, assign, make_vector, part_of
from tsim.compute.taichi import ti

T = TypeVar("T")
WORD = 32
"""Bits in an integer."""


def bits_of(mask: Lanes) -> Lanes:
    """An integer with a bit for each lane in which `mask` holds."""
    if not mask.is_tensor():
        return select(mask, 1, 0)
    lanes = range(mask.get_shape()[0])
    powers, zeros = (make_vector([bit << lane for lane in lanes], ti.i32) for bit in (1, 0))
    return Lanes(total(each_lane(select(mask, Lanes(powers), Lanes(zeros)))))


@dataclass(frozen=True)
class Lane:
    number: Any

    def of(self, values: T) -> T:
        """This lane's scalars."""
        return map_leaves(lambda leaf: in_lane(leaf, self.number), values)

    def put(self, variable: Variable[T], scalars: T) -> None:
        """Change a variable of floats in this lane alone."""
        for cell, scalar in zip(leaves(variable.cells), leaves(scalars), strict=True):
            place = part_of(cell, self.number) if cell.is_tensor() else cell
            assign(place, ti.cast(Expr(scalar), ti.f32))


def lanes_where(mask: Lanes) -> Iterator[Lane]:
    """A loop at run time over the lanes in which `mask` holds. For a scalar, it is a branch."""
    if mask.is_tensor():
        yield from map(Lane, each_bit(bits_of(mask)))
    else:
        with when(mask):
            yield Lane(0)


def _highest(value: Lanes) -> Lanes:
    if not value.is_tensor():
        return value
    parts = each_lane(value)
    while (half := len(parts) // 2) > 1:
        halves = (Lanes(make_vector(part, ti.f32)) for part in (parts[:half], parts[half:]))
        parts = each_lane(maximum(*halves))
    return maximum(*map(Lanes, parts))


class Best(Generic[T]):
    """Of all that is considered, in whatever lanes, the first with the highest score. Both are scalars."""

    def __init__(self, score: Any, value: T) -> None:
        self._held = Variable((score, value))

    @property
    def score(self) -> Lanes:
        return self._held.value[0]

    @property
    def value(self) -> T:
        return self._held.value[1]

    def consider(self, valid: Lanes, score: Lanes, value: T) -> None:
        so_far = self.score
        better = valid & (score > so_far)
        with when(any_lane(better)):
            scores = select(better, score, so_far)
            lane = Lane(lowest_bit(bits_of(scores == _highest(scores))))
            self._held.value = lane.of((score, value))
