"""Loops, branches and gathers for the plain Python functions that kernels are traced from."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import reduce
from operator import ne, or_
from typing import Any, Generic, TypeVar

from tsim.compute.lanes.arithmetic import Lanes, leaves, map_leaves, select
from tsim.compute.runtime import device
from tsim.compute.runtime.tracing import (
    NOWHERE,
    Expr,
    assign,
    builder,
    call_internal,
    count_bits,
    make_vector,
    part_of,
    program,
)
from tsim.compute.taichi import ti

T = TypeVar("T")


def loop(start: Any, stop: Any) -> Iterator[Lanes]:
    """`for i in loop(a, b):` is a loop at run time. Its body is traced once."""
    index = Expr(builder().make_id_expr(""))
    builder().begin_frontend_range_for(index.ptr, Expr(start).ptr, Expr(stop).ptr, NOWHERE)
    yield Lanes(index)
    builder().end_frontend_range_for()


def spread(chunk: int) -> None:
    """Make the next top-level loop a parallel one, of which a CPU thread takes `chunk` turns at a time."""
    running = device.current()
    if running.is_cpu and program().config().cpu_max_num_threads == 1:
        ti.loop_config(serialize=True)  # Taichi would still wake a worker and wait for it.
    else:
        ti.loop_config(block_dim=chunk if running.is_cpu else 64)


def parallel(start: Any, stop: Any, chunk: int = 1) -> Iterator[Lanes]:
    """A kernel's top-level loop, over all threads."""
    spread(chunk)
    return loop(start, stop)


def thread_number() -> Lanes:
    """Within a CPU's parallel loop: which of the threads this is."""
    return Lanes(call_internal("linear_thread_idx"))


def serial(start: Any, stop: Any) -> Iterator[Lanes]:
    """A kernel's top-level loop, in order on one thread."""
    ti.loop_config(serialize=True)
    return loop(start, stop)


@contextmanager
def when(condition: Any) -> Iterator[None]:
    """`with when(scalar):` is a branch at run time. Values made inside it end with it."""
    builder().begin_frontend_if(Expr(condition).ptr, NOWHERE)
    builder().begin_frontend_if_true()
    yield
    builder().pop_scope()
    builder().begin_frontend_if_false()
    builder().pop_scope()


def enclosed() -> AbstractContextManager[None]:
    """A block that always runs. For each statement, Taichi reads all those that stand directly in the blocks
    around it: so long code compiles faster if what comes before it is enclosed."""
    return when(True)


def as_long_as(condition: Callable[[], Any]) -> Iterator[None]:
    """`for _ in as_long_as(lambda: scalar):` is a while loop at run time."""
    builder().begin_frontend_while(Expr(1).ptr, NOWHERE)
    with when(condition() == 0):
        builder().insert_break_stmt(NOWHERE)
    yield
    builder().pop_scope()


class Variable(Generic[T]):
    """A value, or a structure of them, that a loop or a branch can change."""

    def __init__(self, start: T) -> None:
        self.cells = map_leaves(lambda leaf: Lanes(Expr(leaf)), start)

    @property
    def value(self) -> T:
        return map_leaves(Lanes, self.cells)

    @value.setter
    def value(self, new: T) -> None:
        map_leaves(assign, self.cells, new)


def lowest_bit(bits: Lanes) -> Lanes:
    return Lanes(count_bits(~bits & (bits - 1)))


def each_bit(bits: Lanes) -> Iterator[Lanes]:
    """A loop at run time over the places of an integer's ones, from the lowest."""
    left = Variable(bits)
    for _ in as_long_as(lambda: left.value != 0):
        now = left.value
        left.value = now & (now - 1)
        yield lowest_bit(now)


def widen(value: Any) -> Lanes:
    """A float with a copy in every lane."""
    if isinstance(value, Expr) and value.is_tensor():
        return value
    number, width = Lanes(ti.cast(Expr(value), ti.f32)), device.current().width
    return number if width == 1 else Lanes(make_vector([number] * width, ti.f32))


def in_lane(value: Any, lane: Any) -> Any:
    """One lane's scalar. A scalar stands for itself in every lane."""
    if isinstance(value, Expr) and value.is_tensor():
        return Lanes(part_of(value, lane))
    return value


def rotated(value: Lanes, by: int) -> Lanes:
    """Each lane takes the value of the lane `by` further on, round the register."""
    lanes = each_lane(value)
    return Lanes(make_vector(lanes[by:] + lanes[:by], ti.f32))


def items_of(group: Lanes) -> Lanes:
    """The index of each lane's item, as a float."""
    width = device.current().width
    lanes = Lanes(make_vector(list(map(float, range(width))), ti.f32)) if width > 1 else 0.0
    return widen(group * width) + lanes


def each_lane(value: Lanes) -> list[Any]:
    """As bare expressions, which compile faster than `Lanes` where each is used once."""
    return [part_of(value, lane) for lane in range(value.get_shape()[0])]


def transpose(square: Variable[list[Lanes]]) -> None:
    """Turn a square of registers about its diagonal. LLVM makes one instruction of each interleaving."""
    half = len(square.cells) // 2
    for _ in loop(0, half.bit_length()):
        now, mixed = square.value, []
        for upper, lower in zip(now[:half], now[half:], strict=True):
            for lanes in (range(half), range(half, 2 * half)):
                parts = [part_of(row, lane) for lane in lanes for row in (upper, lower)]
                mixed.append(Lanes(make_vector(parts, ti.f32)))
        square.value = mixed


def scatter(write: Callable[..., object], *values: Any) -> None:
    """Call `write` for each lane in turn, with that lane's scalars from `values`."""
    width = device.current().width
    if width == 1:
        write(*values)
        return
    for lane in loop(0, width):
        write(*map_leaves(lambda leaf: in_lane(leaf, lane), values))  # noqa: B023


def gather(read: Callable[..., T], *values: Any, lanes: Lanes | None = None) -> T:
    """Call `read` for each lane, with that lane's scalars from `values`, and join its answers as floats.

    `lanes` may have a bit for each lane that matters. The others then get zeros, or their own answers.
    """
    width = device.current().width
    if width == 1:
        return map_leaves(widen, read(*values))
    with when(False):  # Only to learn the answer's structure.
        pattern = read(*map_leaves(lambda leaf: in_lane(leaf, 0), values))
    zero = widen(0.0)
    joined = map_leaves(lambda _: Lanes(zero), pattern)
    for lane in loop(0, width) if lanes is None else each_bit(lanes):
        answer = read(*map_leaves(lambda leaf: in_lane(leaf, lane), values))  # noqa: B023
        for register, leaf in zip(leaves(joined), leaves(answer), strict=True):
            assign(part_of(register, lane), ti.cast(Expr(leaf), ti.f32))
    return joined


def fetch(read: Callable[..., T], *values: Lanes, lanes: Lanes | None = None) -> T:
    """As `gather`, in a function that serves both lanes and scalars."""
    if any(value.is_tensor() for value in values):
        return gather(read, *values, lanes=lanes)
    return map_leaves(lambda leaf: Lanes(ti.cast(Expr(leaf), ti.f32)), read(*values))


def fetch_alike(read: Callable[..., T], *values: Lanes, lanes: Lanes | None = None) -> T:
    """As `fetch`, where all lanes often ask for the same, which is then read but once."""
    if not any(value.is_tensor() for value in values):
        return fetch(read, *values)
    firsts = [in_lane(value, 0) for value in values]
    found = Variable(map_leaves(widen, read(*firsts)))
    with when(any_lane(reduce(or_, map(ne, values, firsts)))):
        found.value = gather(read, *values, lanes=lanes)
    return found.value


def any_lane(mask: Lanes) -> Lanes:
    """A scalar for `when`: whether `mask` holds in some lane."""
    if not mask.is_tensor():
        return mask
    # LLVM sees through all this, and tests the mask with one instruction.
    return Lanes(reduce(or_, (flag > 0.0 for flag in each_lane(select(mask, 1.0, 0.0)))))
