"""The broad phase of a world with many movers."""

from dataclasses import dataclass

import numpy as np

from tsim.collision.broad_phase.pairing import (
    AWAKE,
    AWAKE_LEVELS,
    FIXED,
    LEVELS,
    OFF,
    BroadPhase,
    close_notes,
    note,
)
from tsim.collision.solids import Bounds, Box
from tsim.compute.lanes.arithmetic import Lanes, floor, leaves, map_leaves, maximum, minimum, select, whole
from tsim.compute.lanes.flow import Variable, each_bit, loop, parallel, when, widen
from tsim.compute.lanes.picking import lanes_where
from tsim.compute.lanes.tables import Index, Record, Table, fill
from tsim.compute.lanes.vectors import Vec3
from tsim.compute.runtime import device
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import Bundle, lane_kernel
from tsim.compute.scan import scan, spread_on_gpu
from tsim.compute.taichi import ti

_FINEST = -4  # The finest level's cells are 2⁻⁴ m.


class Entry(Record):
    """A mover's `Bounds`, side by side with those of its neighbours."""

    low: Vec3
    high: Vec3
    mode: Index
    mover: Index
    level: Index


@dataclass
class HashedGrid(Bundle):
    """Hashed grids whose cells double from level to level.

    A mover is entered once, by its low corner, in the first level whose cells are larger than it is. Cells
    that are neighbours along x are neighbours in the table, so a row of them is one run of entries.
    """

    entries: Table[Entry]
    first: Buffer
    """(buckets + 1,), for a power of two of buckets: where each one's entries begin."""
    places: Buffer
    """(movers, 2): each one's bucket, and its rank there."""

    @classmethod
    def of(cls, movers: int) -> "HashedGrid":
        shapes = (2 << movers.bit_length()) + 1, (movers, 2)
        return cls(Table(Entry, movers), *(Buffer(shape, np.int32) for shape in shapes))

    @property
    def buckets(self) -> Lanes:
        return Lanes(self.first.shape[0]) - 1

    def row(self, world: Lanes, level: Lanes, y: Lanes, z: Lanes) -> Lanes:
        """A hash. With a cell's x added, its low bits are that cell's bucket."""
        mixed = (world * 64 + level) * 506832829 + y * 73856093 + z * 19349663
        return Lanes(mixed ^ (mixed >> 15)) * 739982445 >> 7


def _level(bounds: Bounds) -> Lanes:
    """The least n for which 2ⁿ m exceeds the size, read from the float's exponent."""
    size = maximum(*leaves(bounds.high - bounds.low))
    return maximum((Lanes(ti.bit_cast(size, ti.i32)) >> 23) - 126, _FINEST)


def _cell(point: Vec3, level: Lanes) -> Vec3:
    """As floats."""
    return map_leaves(floor, point * Lanes(ti.bit_cast((127 - level) << 23, ti.f32)))


@lane_kernel
def search_grid(search: BroadPhase, grid: HashedGrid) -> None:
    def movers() -> Lanes:
        return Lanes(search.layout.worlds) * search.layout.movers

    spread_on_gpu()
    for bucket in loop(0, grid.buckets + 1):
        grid.first[bucket] = 0
    spread_on_gpu()
    for mover in loop(0, movers()):
        with when(search.bounds.item(mover).mode != OFF):
            _take_place(search, grid, mover)
    scan(grid.first, grid.buckets + 1, search.scratch)
    spread_on_gpu()
    for mover in loop(0, movers()):
        bounds = search.bounds.item(mover)
        with when(bounds.mode != OFF):
            members = [bounds.low, bounds.high, bounds.mode, mover, _level(bounds)]
            fill(grid.entries.item(Lanes(grid.first[grid.places[mover, 0]]) + grid.places[mover, 1]), members)
    # A CPU's thread keeps to its own movers' notes. On a GPU, neighbouring threads read the same entries.
    on_cpu = device.current().is_cpu
    for turn in parallel(0, movers() if on_cpu else Lanes(grid.first[grid.buckets]), 128):
        mover = turn if on_cpu else grid.entries.item(turn).mover
        with when(search.bounds.item(mover).mode != OFF):
            _look_round(search, grid, mover)


def _take_place(search: BroadPhase, grid: HashedGrid, mover: Lanes) -> None:
    bounds = search.bounds.item(mover)
    level, awake = _level(bounds), bounds.mode == AWAKE
    cell, bit = map_leaves(whole, _cell(bounds.low, level)), 1 << (level - _FINEST)
    bucket = (grid.row(mover // search.layout.movers, level, cell.y, cell.z) + cell.x) & (grid.buckets - 1)
    grid.places[mover, 0], grid.places[mover, 1] = bucket, Lanes(ti.atomic_add(grid.first[bucket], 1))
    for counter, bits in ((LEVELS, bit), (AWAKE_LEVELS, select(awake, bit, 0))):
        with when(Lanes(search.tally[counter]) & bits != bits):
            Lanes(ti.atomic_or(search.tally[counter], bits))


def _look_round(search: BroadPhase, grid: HashedGrid, mover: Lanes) -> None:
    """The smaller of a pair finds the larger. Within a level, the one in the earlier row finds the other."""
    bounds, movers, last = search.bounds.item(mover), Lanes(search.layout.movers), grid.buckets - 1
    box, own_level, awake = Box(bounds.low, bounds.high), _level(bounds), bounds.mode == AWAKE
    world, count = mover // movers, Variable(Lanes(search.found_count[mover]))
    levels = Lanes(search.tally[select(awake, LEVELS, AWAKE_LEVELS)]) >> (own_level - _FINEST)
    least, base = widen(select(awake, FIXED, AWAKE)), world * movers

    def try_run(first: Lanes, stop: Lanes, level: Lanes, y: Lanes, z: Lanes, after: Lanes) -> None:
        for entry, _, real in grid.entries.abreast(first, stop - first):
            other, cell = entry.mover, _cell(entry.low, level)
            # Other rows, levels and worlds may share these buckets.
            belongs = (cell.y == y) & (cell.z == z) & (entry.level == level) & (other < base + movers)
            wanted = real & belongs & (other >= after) & (entry.mode >= least) & box.overlaps(entry)
            for lane in lanes_where(wanted):
                count.value = note(search, mover, count.value, whole(lane.of(other)) - base, True)

    for coarser in each_bit(levels):
        level, back = own_level + coarser, minimum(coarser, 1)
        start, end = (map_leaves(whole, _cell(corner, level)) for corner in (box.low, box.high))
        for z in loop(start.z - back, end.z + 1):
            level_with = (coarser == 0) & (z == start.z)
            for y in loop(start.y - select(level_with, 0, 1), end.y + 1):
                row = grid.row(world, level, y, z)
                after = select(level_with & (y == start.y), mover + 1, base)
                left, right = (row + start.x - 1) & last, (row + end.x) & last
                for part in loop(0, select(right < left, 2, 1)):  # The run may wrap around the table's end.
                    low, high = select(part == 0, (left, select(right < left, last, right)), (0, right))
                    try_run(Lanes(grid.first[low]), Lanes(grid.first[high + 1]), level, y, z, after)
    close_notes(search, mover, count.value)
