"""Packed arrays with named slots.

A `Record` declares the slots, and a `Table` holds many records in blocks of 16, slot by slot: one slot of one
block is a CPU's lane register, and a GPU's threads read it together. Everything is float32, which holds an
index up to 2²⁴ exactly.
"""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    ClassVar,
    Generic,
    Self,
    TypeVar,
    get_args,
    get_origin,
    get_type_hints,
)

import numpy as np

from tsim.compute.lanes.arithmetic import Lanes, leaves, select, whole
from tsim.compute.lanes.flow import Variable, each_lane, enclosed, items_of, loop, transpose, widen
from tsim.compute.runtime import device
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.tracing import Expr, assign, hold, part_of
from tsim.compute.taichi import ti
from tsim.constants import BLOCK, MAX_TABLE_FLOATS
from tsim.errors import InputError

T = TypeVar("T")

if TYPE_CHECKING:
    Index = Lanes
else:

    class Index:
        """Declares a whole number. One item's reads as an integer, a lane group's as floats."""


@cache
def members_of(kind: type) -> dict[str, tuple[int, Any]]:
    """Each member's first slot and type."""
    members, slot = {}, 0
    for name, member in get_type_hints(kind, include_extras=True).items():
        if get_origin(member) is not ClassVar and not name.startswith("_"):
            members[name] = slot, member
            slot += slots_in(member)
    return members


def slot_of(kind: type, name: str) -> int:
    """How many slots lie before a member."""
    return members_of(kind)[name][0]


@cache
def _repeated(kind: Any) -> tuple[Any, int] | None:
    return (get_args(get_args(kind)[0])[0], get_args(kind)[1]) if get_origin(kind) is Annotated else None


@cache
def slot_kinds(kind: Any) -> dict[str, Any]:
    """Each slot's dotted name, such as "wheels.0.spin", and whether it is `Lanes` or an `Index`."""
    if kind in (Lanes, Index, Any):
        return {"": kind}
    if repeated := _repeated(kind):
        parts = {str(index): repeated[0] for index in range(repeated[1])}
    else:
        parts = {name: member for name, (_, member) in members_of(kind).items()}
    nested = ((name, *leaf) for name, part in parts.items() for leaf in slot_kinds(part).items())
    return {f"{name}.{rest}".rstrip("."): leaf for name, rest, leaf in nested}


def slots_in(kind: Any) -> int:
    return len(slot_kinds(kind))


@dataclasses.dataclass(frozen=True)
class _Cursor:
    """Reads and writes the slots of one record, one lane group, or many records on the host."""

    load: Callable[[Any], Any]
    store: Callable[[Any, Any], None]
    integers: bool = True
    native: bool = False

    def read(self, kind: Any, slot: Any) -> Any:
        if repeated := _repeated(kind):
            return Many(self, slot, *repeated)
        if issubclass(kind, Record):
            return kind(self, slot)
        if self.native:
            return _Native(self, kind, slot)
        if hasattr(kind, "__dataclass_fields__"):
            return kind(*(self.read(member, slot + at) for at, member in members_of(kind).values()))
        return whole(self.load(slot)) if kind is Index and self.integers else self.load(slot)

    def write(self, kind: Any, slot: Any, value: Any) -> None:
        for at, leaf in zip(range(slots_in(kind)), leaves(value), strict=True):
            self.store(slot + at, leaf)


class _Native(Expr):
    """A member as ordinary Taichi code wants it: a scalar or a vector that can be assigned to."""

    def __init__(self, cursor: _Cursor, kind: Any, slot: Any) -> None:
        parts = [cursor.load(slot + at) for at in range(slots_in(kind))]
        super().__init__(parts if len(parts) > 1 else whole(parts[0]) if kind is Index else parts[0])
        self._place = cursor, kind, slot

    def _assign(self, value: Any) -> None:
        cursor, kind, slot = self._place
        value = hold(value)
        count = slots_in(kind)
        parts = [part_of(value, at) if value.is_tensor() else value for at in range(count)]
        cursor.write(kind, slot, parts)

    def _augassign(self, value: Any, operator: str) -> None:
        self._assign(getattr(self, {"Add": "__add__", "Sub": "__sub__", "Mult": "__mul__"}[operator])(value))


class Record:
    """Subclasses declare members: `Lanes`, `Index`, dataclasses of those, other records, or `Many` of any.

    Reading a member loads it, and setting it stores it.
    """

    _data_oriented = True
    block: ClassVar[int] = BLOCK
    """Records in a block. 1 keeps each record together, for those that are never used as lanes."""
    parameters: ClassVar[tuple[str, ...]] = ()
    """The members that a snapshot leaves alone. It keeps every other."""

    def __init__(self, cursor: _Cursor, slot: Any = 0) -> None:
        self.__dict__.update(_cursor=cursor, _slot=slot)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name not in members_of(type(self)):
                raise AttributeError(f"{type(self).__name__} has no member {name}")
            at, kind = members_of(type(self))[name]
            return self._cursor.read(kind, self._slot + at)

        def __setattr__(self, name: str, value: Any) -> None:
            at, kind = members_of(type(self))[name]
            self._cursor.write(kind, self._slot + at, value)


class Many(Generic[T]):
    """A fixed number of one member, declared as `Annotated[Many[Wheel], 4]`. A run-time index works too."""

    _data_oriented = True

    def __init__(self, cursor: _Cursor, slot: Any, kind: Any, count: int) -> None:
        self._cursor, self._slot, self._kind, self._count = cursor, slot, kind, count

    def __getitem__(self, index: Any) -> T:
        return self._cursor.read(self._kind, self._slot + index * slots_in(self._kind))

    def __setitem__(self, index: Any, value: T) -> None:
        self._cursor.write(self._kind, self._slot + index * slots_in(self._kind), value)

    def __iter__(self) -> Iterator[T]:
        return (self[index] for index in range(self._count))


def fill(record: Record, values: list) -> None:
    """Set all of a record's members, in the order of their declaration."""
    vars(record)["_cursor"].write(type(record), vars(record)["_slot"], values)


def either(mask: Lanes, yes: "R", no: "R") -> "R":
    """A record to read, whose members are those of `yes` in the lanes where `mask` holds."""
    (one, start), (other, other_start) = ((vars(each)["_cursor"], vars(each)["_slot"]) for each in (yes, no))

    def load(slot: int) -> Lanes:
        return select(mask, one.load(start + slot), other.load(other_start + slot))

    return type(yes)(_Cursor(load, _refuse, one.integers))


def _refuse(slot: Any, value: Any) -> None:
    raise TypeError("these records can only be read")


def address(index: Any) -> Lanes:
    """An index to which LLVM knows that it can add without overflow, and so reach its neighbours free."""
    running = device.current()
    return index & (MAX_TABLE_FLOATS - 1) if running.is_cpu or running.is_cuda else index


R = TypeVar("R", bound=Record)


class Table(Buffer, Generic[R]):
    """`count` records, and padding up to a whole block."""

    def __init__(self, record: type[R], count: int) -> None:
        self.record: Any = record
        self.slots, self.block = slots_in(record), record.block
        self.lane_blocks = self.block * self.slots % BLOCK == 0
        self.count: Any = count
        super().__init__(self._floats(count))

    @classmethod
    def of_rows(cls, record: type[R], numbers: Any) -> "Table[R]":
        """A constant table, from all the numbers of its records in order."""
        rows = np.reshape(numbers, (-1, slots_in(record)))
        table = cls(record, len(rows))
        block, lane = np.divmod(np.arange(len(rows)), table.block)
        table.blocks(edit=True)[block, :, lane] = rows
        table.constant = True
        return table

    @property
    def signature(self) -> Any:
        return self.record

    def traced(self, argument: Any) -> Self:
        twin = super().traced(argument)
        twin.count = None  # It would be frozen into the kernel.
        return twin

    def _floats(self, count: int) -> int:
        floats = max(-(-count // self.block), 1) * self.block * self.slots
        if floats > MAX_TABLE_FLOATS:
            name, most = self.record.__name__, MAX_TABLE_FLOATS // self.slots
            raise InputError(
                f"this needs {count:,} {name} records, and a table holds {most:,}: use fewer worlds"
            )
        return floats

    def resize(self, count: int) -> None:
        """Hold another number of records, keeping the first ones."""
        old = self.read()
        self.count = count
        self.allocate(self._floats(count))
        kept = min(old.size, self._host.size)
        self.edit()[:kept] = old[:kept]

    def blocks(self, *, edit: bool = False) -> np.ndarray:
        """On the host: everything, as (blocks, slots, records in a block)."""
        return (self.edit() if edit else self.read()).reshape(-1, self.slots, self.block)

    def cells(self, items: Any) -> np.ndarray:
        """Where the first slot of each of these records lies in the flat array."""
        block, lane = np.divmod(items, self.block)
        return block * (self.slots * self.block) + lane

    def clear(self, items: np.ndarray, slots: int | None = None) -> None:
        """On the host: zero these records, or their first so many slots."""
        block, lane = np.divmod(items, self.block)
        self.blocks(edit=True)[block, :slots, lane] = 0

    def host(self, items: Any = None) -> Any:
        """On the host: the records at an array of indices, or all of them. Members are NumPy arrays.

        A `Many` can be read at an array of indices too, which broadcasts against `items`.
        """
        cells = self.cells(np.arange(self.count) if items is None else items)

        def load(slot: Any) -> Any:
            if isinstance(slot, int):
                return self.read(slot)[slot * self.block :][cells].astype(np.float64)
            return self.read()[cells + slot * self.block].astype(np.float64)

        def store(slot: int, value: Any) -> None:
            self.edit(slot)[slot * self.block :][cells] = value

        return self.record(_Cursor(load, store))

    def cell(self, index: Any) -> Callable[[Any], Any]:
        """In a kernel: how to reach each slot of one record."""
        index, element = Lanes(Expr(index)), super().__getitem__
        if self.block == 1 and self.argument.element_shape():
            start = address(index * (self.slots // BLOCK))
            return lambda slot: part_of(element(start + slot // BLOCK), slot % BLOCK)
        if self.block == 1:
            first = address(index * self.slots)
            return lambda slot: element(first + slot)
        block, lane = address((index >> (BLOCK.bit_length() - 1)) * self.slots), index & (BLOCK - 1)
        if self.argument.element_shape():
            return lambda slot: part_of(element(block + slot), lane)
        first = address(block * BLOCK + lane)
        return lambda slot: element(first + slot * BLOCK)

    def _scalars(self, index: Any, native: bool) -> R:
        cell = self.cell(index)

        def store(slot: Any, value: Any) -> None:
            assign(cell(slot), ti.cast(Expr(value), ti.f32))

        return self.record(_Cursor(cell if native else lambda slot: Lanes(cell(slot)), store, native=native))

    def item(self, index: Any) -> R:
        """In a traced function: one record, as scalars."""
        return self._scalars(index, native=False)

    def __getitem__(self, index: Any) -> Any:
        """In a `func`: one record, whose members are Taichi's own scalars and vectors."""
        return self._scalars(index, native=True)

    def copy_record(self, index: Lanes, target: "Table[R]", to: Lanes) -> None:
        """In a lane kernel, for records that are kept together and fill whole registers."""
        parts = self.slots // device.current().width
        for part in loop(0, parts):
            assign(
                Buffer.__getitem__(target, to * parts + part),
                Lanes(super().__getitem__(index * parts + part)),
            )

    def across(self, indices: Lanes) -> R:
        """In a lane kernel: such records to read, one in each lane, far quicker than by `gather`."""
        if device.current().width == 1:
            cell = self.cell(whole(indices))
            return self.record(_Cursor(lambda slot: Lanes(cell(slot)), _refuse, integers=False))
        zero = widen(0.0)
        squares = [Variable([zero] * BLOCK) for _ in range(self.slots // BLOCK)]
        with enclosed():
            for square, registers in zip(squares, self._registers(indices), strict=True):
                square.value = registers
                transpose(square)
        members = [cell for square in squares for cell in square.cells]
        return self.record(_Cursor(members.__getitem__, _refuse, integers=False))

    def _registers(self, indices: Lanes) -> list[list[Any]]:
        """For each register of a record, where that of each lane's record lies."""
        parts, element = self.slots // BLOCK, super().__getitem__
        firsts = [address(whole(index) * parts) for index in each_lane(indices)]
        return [[element(first + part) for first in firsts] for part in range(parts)]

    def fill_across(self, indices: Lanes, values: list) -> None:
        """In a lane kernel: set all the members of such records. Of lanes with one index, the first wins."""
        if device.current().width == 1:
            fill(self.item(whole(indices)), values)
            return
        with enclosed():
            members = list(map(widen, leaves(values)))
            for part, registers in enumerate(self._registers(indices)):
                transpose(square := Variable(members[part * BLOCK : (part + 1) * BLOCK]))
                for register, row in reversed(list(zip(registers, square.cells, strict=True))):
                    assign(register, row)

    def abreast(self, first: Lanes, count: Lanes) -> Iterator[tuple[R, Lanes, Lanes]]:
        """In a lane kernel: a loop over some records, a group at a time.

        With each group come the numbers of its records, from `first`, and whether they are among those.
        """
        width = device.current().width
        shift = width.bit_length() - 1
        for group in loop(first >> shift, select(count > 0, first + count + (width - 1), 0) >> shift):
            number = items_of(group) - first
            yield self.group(group), number, (number >= 0) & (number < widen(count))

    def skim(self, index: Lanes) -> Lanes:
        """In a lane kernel: the sum of a group's slots, read in order."""
        found = Variable(widen(0.0))
        for slot in loop(index * self.slots, (index + 1) * self.slots):
            found.value += Lanes(super().__getitem__(slot))
        return found.value

    def group(self, index: Lanes, only: Lanes | None = None) -> R:
        """In a lane kernel: the records from `index * width` on. Stores reach `only` some lanes, if given."""
        if device.current().width == 1:
            cell = self.cell(index)
        else:
            first, element = address(index * self.slots), super().__getitem__

            def cell(slot: Any) -> Any:
                return element(first + slot)

        def store(slot: Any, value: Any) -> None:
            assign(cell(slot), widen(value if only is None else select(only, value, Lanes(cell(slot)))))

        return self.record(_Cursor(lambda slot: Lanes(cell(slot)), store, integers=False))


@contextmanager
def pooled(tables: Sequence[Table[R]], items: Sequence[np.ndarray]) -> Iterator[Any]:
    """As `host`, for some records of each table in turn. The tables have the changes after the block."""
    if len(tables) == 1:
        yield tables[0].host(items[0])
        return
    places = [(table, *np.divmod(own, table.block)) for table, own in zip(tables, items, strict=True)]
    rows = np.vstack([table.blocks()[block, :, lane] for table, block, lane in places])
    yield tables[0].record(_Cursor(lambda slot: rows[:, slot].astype(np.float64), rows.T.__setitem__))
    for table, block, lane in places:
        table.blocks(edit=True)[block, :, lane], rows = rows[: len(block)], rows[len(block) :]
