"""The broad phase: which pairs' bounds overlap.

Each mover notes the partners that it finds, in any order. They are then sorted into the list of candidates,
so that nothing about the search shows in the result. Movers are numbered `world * movers + member`.
"""

from dataclasses import dataclass

import numpy as np

from tsim.collision.colliders import Candidates, Contacts, Layout, Mode
from tsim.collision.solids import Bounds, Box, Proxy
from tsim.collision.space import Scalar, Vector, parts
from tsim.compute import ti
from tsim.compute.buffers import Buffer
from tsim.compute.flow import spread
from tsim.compute.kernels import Bundle, Static, func, kernel
from tsim.compute.lanes import Lanes
from tsim.compute.scan import scan, spread_on_gpu
from tsim.compute.tables import Table
from tsim.compute.vectors import Vec3

OFF, FIXED, ASLEEP, AWAKE = map(int, Mode)

ANY_AWAKE, ANY_FOUND, ANY_LOW, ANY_KEPT, ANY_STALE, ANY_FULL = range(6)
LEVELS, AWAKE_LEVELS, LOOSE, PAIRS, ROWS, HALTED, TALLIES = range(6, 13)
"""The slots of `Search.tally`.

LOW is near the ground. KEPT manifolds have no awake member, and STALE ones have one that is switched off.
FULL is a mover whose finds did not fit.
"""

_OWNER, _OTHER, _RANK = range(3)
_BATCH = 31  # Entries that one integer has bits for.
_FINEST = -4  # The finest level's cells are 2⁻⁴ m.


@dataclass
class Search(Bundle):
    """What the phases of one frame hand on to each other. None of it outlasts the frame."""

    layout: Layout
    proxies: Table[Proxy]
    """One for each slot of the colliders."""
    bounds: Table[Bounds]
    """One for each mover."""
    found: Buffer
    """(movers, room): the member numbers of the partners that each has found."""
    found_count: Buffer
    """(movers,): how many, even where they did not fit."""
    low: Buffer
    """(movers,): whether it may touch the ground."""
    loose: Buffer
    """(capacity, 3): the pairs before they are sorted. Each has its owner or -1, the other, and a rank."""
    first_loose: Buffer
    """(movers + 1,): where those from each mover begin."""
    tally: Buffer
    scratch: Buffer
    """For `scan`."""


@dataclass
class Grid(Bundle):
    """Hashed grids whose cells double from level to level.

    A mover is entered once, by its low corner, in the first level whose cells are larger than it is. Cells
    that are neighbours along x are neighbours in the table, so a row of them is one run of entries.
    """

    entries: Table[Bounds]
    rows: Buffer
    """(movers, 2): each entry's row of cells, as 32y + level and z."""
    first: Buffer
    """(buckets + 1,), for a power of two of buckets: where each one's entries begin."""
    places: Buffer
    """(movers, 2): each one's bucket, and its rank there."""

    @classmethod
    def of(cls, movers: int) -> "Grid":
        shapes = (movers, 2), (2 << movers.bit_length()) + 1, (movers, 2)
        return cls(Table(Bounds, movers), *(Buffer(shape, np.int32) for shape in shapes))


def slot_of(layout: Layout, world: Scalar, member: Scalar) -> Scalar:
    return layout.slot(Lanes(world), Lanes(member))


def _overlap(low: Vector, high: Vector, entries: Table[Bounds], row: Scalar) -> Scalar:
    return Box(Vec3(*parts(low)), Vec3(*parts(high))).overlaps(entries.item(row))


@func
def flag(search: Search, which: Static) -> None:
    if search.tally[which] == 0:  # Reading first keeps the threads from fighting over the cache line.
        search.tally[which] = 1


@func
def note(search: Search, mover: Scalar, count: Scalar, partner: Scalar, wanted: Scalar) -> Scalar:
    """Add to a mover's `count` finds if `wanted`, without a branch that a CPU could not predict."""
    search.found[mover, ti.min(count, search.found.shape[1] - 1)] = partner
    return count + ti.select(wanted, 1, 0)


@func
def close_notes(search: Search, mover: Scalar, count: Scalar) -> None:
    search.found_count[mover] = count
    if count > 0:
        flag(search, ANY_FOUND)
    if count >= search.found.shape[1]:
        flag(search, ANY_FULL)


@kernel
@func
def try_all_pairs(search: Search) -> None:
    movers = search.layout.movers
    spread(1024)
    for mover in range(search.layout.worlds * movers):
        own, start = search.bounds[mover], mover // movers * movers
        low, high, mode, count = own.low, own.high, own.mode, search.found_count[mover]
        if mode != OFF:
            for later in range(mover + 1, start + movers):
                other = search.bounds[later]
                live = (other.mode != OFF) & (ti.max(mode, other.mode) == AWAKE)
                count = note(
                    search, mover, count, later - start, live & _overlap(low, high, search.bounds, later)
                )
            close_notes(search, mover, count)


@func
def _level(bounds: Bounds) -> Scalar:
    """The least n for which 2ⁿ m exceeds the size, read from the float's exponent."""
    size = bounds.high - bounds.low
    return ti.max((ti.bit_cast(ti.max(size.x, size.y, size.z), ti.i32) >> 23) - 126, _FINEST)


def _cell(point: Vector, level: Scalar) -> Vector:
    return ti.floor(point * ti.bit_cast((127 - level) << 23, ti.f32), ti.i32)


@func
def _row_hash(world: Scalar, level: Scalar, y: Scalar, z: Scalar) -> Scalar:
    mixed = (world * 64 + level) * 506832829 + y * 73856093 + z * 19349663
    return (mixed ^ (mixed >> 15)) * 739982445 >> 7


@kernel
@func
def search_grid(search: Search, grid: Grid) -> None:
    movers, buckets = search.layout.movers, grid.first.shape[0] - 1
    spread_on_gpu()
    for bucket in range(buckets + 1):
        grid.first[bucket] = 0
    spread_on_gpu()
    for mover in range(search.layout.worlds * movers):
        bounds = search.bounds[mover]
        if bounds.mode != OFF:
            level = _level(bounds)
            cell = _cell(bounds.low, level)
            bucket = (_row_hash(mover // movers, level, cell.y, cell.z) + cell.x) & (buckets - 1)
            grid.places[mover, 0], grid.places[mover, 1] = bucket, ti.atomic_add(grid.first[bucket], 1)
            bit = 1 << (level - _FINEST)
            if search.tally[LEVELS] & bit == 0:
                ti.atomic_or(search.tally[LEVELS], bit)
            if bounds.mode == AWAKE and search.tally[AWAKE_LEVELS] & bit == 0:
                ti.atomic_or(search.tally[AWAKE_LEVELS], bit)
    scan(grid.first, buckets + 1, search.scratch)
    spread_on_gpu()
    for mover in range(search.layout.worlds * movers):
        bounds = search.bounds[mover]
        if bounds.mode != OFF:
            at, level = grid.first[grid.places[mover, 0]] + grid.places[mover, 1], _level(bounds)
            entry, cell = grid.entries[at], _cell(bounds.low, level)
            grid.rows[at, 0], grid.rows[at, 1] = cell.y * 32 + level, cell.z
            entry.low, entry.high, entry.mode, entry.index = bounds.low, bounds.high, bounds.mode, mover
    spread(128)
    for row in range(grid.first[buckets]):
        own = grid.entries[row]
        own_level = _level(own)
        level, count = own_level, search.found_count[own.index]
        levels = search.tally[ti.select(own.mode == AWAKE, LEVELS, AWAKE_LEVELS)] >> (level - _FINEST)
        while levels:
            if levels & 1:
                count = _search_level(search, grid, own, level, level == own_level, count)
            level, levels = level + 1, levels >> 1
        close_notes(search, own.index, count)


@func
def _overlapping(entries: Table[Bounds], first: Scalar, count: Scalar, low: Vector, high: Vector) -> Scalar:
    """A bit for each of some entries. Most miss, and a loop without a store or a branch is quick."""
    hits = 0
    for k in range(count):
        hits = hits | ti.select(_overlap(low, high, entries, first + k), 1 << k, 0)
    return hits


@func
def _search_level(
    search: Search, grid: Grid, own: Bounds, level: Scalar, is_own: Scalar, count: Scalar
) -> Scalar:
    """The smaller of a pair finds the larger. Within a level, the one in the earlier row finds the other."""
    low, high, mover, movers = own.low, own.high, own.index, search.layout.movers
    world, last = mover // movers, grid.first.shape[0] - 2
    start, end, total = _cell(low, level), _cell(high, level), grid.first[last + 1]
    least = ti.select(own.mode == AWAKE, FIXED, AWAKE)
    for z in range(start.z - ti.select(is_own, 0, 1), end.z + 1):
        for y in range(start.y - ti.select(is_own and z == start.z, 0, 1), end.y + 1):
            row = _row_hash(world, level, y, z)
            left, right = (row + start.x - 1) & last, (row + end.x) & last
            after = ti.select(is_own and y == start.y and z == start.z, mover + 1, world * movers)
            # The run may wrap around the end of the table.
            at, stop = grid.first[left], grid.first[right + 1] + ti.select(right < left, total, 0)
            while at < stop:
                base = at - ti.select(at < total, 0, total)
                batch = ti.min(stop - at, total - base, _BATCH)
                hits, at = _overlapping(grid.entries, base, batch, low, high), at + batch
                while hits:
                    entry = base + ti.math.popcnt(~hits & (hits - 1))
                    other, hits = grid.entries[entry], hits & (hits - 1)
                    # Other rows, levels and worlds may share these buckets.
                    belongs = (grid.rows[entry, 0] == y * 32 + level) & (grid.rows[entry, 1] == z)
                    wanted = (
                        (other.index >= after) & (other.index < (world + 1) * movers) & (other.mode >= least)
                    )
                    count = note(search, mover, count, other.index - world * movers, belongs & wanted)
    return count


@kernel
@func
def list_candidates(search: Search, old: Contacts, candidates: Candidates) -> None:
    """Sort the finds, and the old pairs at rest, into `candidates`. If they may not fit, only count them.

    No atomic stands in an inner loop: Mesa 22's software Vulkan would leave that loop early.
    """
    total, loose = search.layout.worlds * search.layout.movers, search.loose
    spread_on_gpu()
    for mover in range(total + 1):
        candidates.first[mover], count = 0, 0
        if mover < total:
            resting = OFF < search.bounds[mover].mode < AWAKE
            count = search.found_count[mover] + ti.select(resting, old.first[mover + 1] - old.first[mover], 0)
        search.first_loose[mover] = count
    scan(search.first_loose, total + 1, search.scratch)
    search.tally[LOOSE] = search.first_loose[total]
    fits = 0 < search.first_loose[total] <= loose.shape[0] and search.tally[ANY_FULL] == 0
    spread_on_gpu()
    for mover in range(ti.select(fits, total, 0)):
        if search.first_loose[mover + 1] > search.first_loose[mover]:
            _list_loose(search, old, mover)
    spread_on_gpu()
    for pair in range(ti.select(fits, search.first_loose[total], 0)):
        if loose[pair, _OWNER] >= 0:
            loose[pair, _RANK] = ti.atomic_add(candidates.first[loose[pair, _OWNER]], 1)
    scan(candidates.first, ti.select(fits, total + 1, 0), search.scratch)
    search.tally[PAIRS] = candidates.first[total]
    spread_on_gpu()
    for pair in range(ti.select(fits, search.first_loose[total], 0)):
        if loose[pair, _OWNER] >= 0:
            at = candidates.first[loose[pair, _OWNER]] + loose[pair, _RANK]
            candidates.owners[at], candidates.others[at] = loose[pair, _OWNER], loose[pair, _OTHER]
    spread_on_gpu()
    for mover in range(ti.select(fits, total, 0)):
        _sort(candidates.others, candidates.first[mover], candidates.first[mover + 1])


@func
def _list_loose(search: Search, old: Contacts, mover: Scalar) -> None:
    layout, found, first = search.layout, search.found_count[mover], search.first_loose[mover]
    world = mover // layout.movers
    start = world * layout.movers
    for k in range(search.first_loose[mover + 1] - first):
        partner, wanted = 0, True
        if k < found:
            partner = search.found[mover, k]
        else:
            partner = old.manifolds[old.first[mover] + k - found].b
            wanted = (
                partner != layout.ground
                and OFF < search.proxies[slot_of(layout, world, partner)].mode < AWAKE
            )
        search.loose[first + k, _OWNER] = ti.select(wanted, ti.min(mover, start + partner), -1)
        search.loose[first + k, _OTHER] = ti.max(mover - start, partner)


@func
def _sort(values: Buffer, start: Scalar, end: Scalar) -> None:
    """Shell's sort, which for the usual handful is an insertion sort. A floor may have thousands."""
    gap = 1
    while gap * 12 < end - start:
        gap = 3 * gap + 1
    while gap > 0:
        for i in range(start + gap, end):
            value, at = values[i], i
            while at - gap >= start and values[ti.max(at - gap, start)] > value:
                values[at] = values[at - gap]
                at -= gap
            values[at] = value
        gap //= 3
