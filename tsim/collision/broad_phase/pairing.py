"""The broad phase: which pairs' bounds overlap.

Each mover notes the partners that it finds, in any order. They are then sorted into the list of candidates,
so that nothing about the search shows in the result. Movers are numbered `world * movers + member`.
"""

from dataclasses import dataclass

from tsim.collision.colliders import Candidates, Contacts, Layout, Mode
from tsim.collision.filtering import Filter
from tsim.collision.geometry import Scalar, Vector, parts
from tsim.collision.solids import Bounds, Box, Proxy
from tsim.compute.lanes.arithmetic import Lanes
from tsim.compute.lanes.flow import spread
from tsim.compute.lanes.tables import Table
from tsim.compute.lanes.vectors import Vec3
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import Bundle, Static, func, kernel
from tsim.compute.scan import scan, spread_on_gpu
from tsim.compute.taichi import ti

OFF, FIXED, ASLEEP, AWAKE = map(int, Mode)

ANY_AWAKE, ANY_FOUND, ANY_LOW, ANY_KEPT, ANY_STALE, ANY_FULL = range(6)
LEVELS, AWAKE_LEVELS, LOOSE, PAIRS, ROWS, STATUS, TALLIES = range(6, 13)
"""The slots of `BroadPhase.tally`.

LOW is near the ground. KEPT manifolds have no awake member, and STALE ones have one that is switched off.
FULL is a mover whose finds did not fit. STATUS alone outlasts the frame. Its lowest bit says that the
pipeline halted. The others count its launches, by which the host knows that a GPU is really working.
"""

_OWNER, _OTHER, _RANK = range(3)


@dataclass
class BroadPhase(Bundle):
    """What the phases of one frame hand on to each other. None of it outlasts the frame."""

    layout: Layout
    filter: Filter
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


def slot_of(layout: Layout, world: Scalar, member: Scalar) -> Scalar:
    return layout.slot(Lanes(world), Lanes(member))


def _overlap(low: Vector, high: Vector, entries: Table[Bounds], row: Scalar) -> Scalar:
    return Box(Vec3(*parts(low)), Vec3(*parts(high))).overlaps(entries.item(row))


@func
def flag(search: BroadPhase, which: Static) -> None:
    if search.tally[which] == 0:  # Reading first keeps the threads from fighting over the cache line.
        search.tally[which] = 1


@func
def note(search: BroadPhase, mover: Scalar, count: Scalar, partner: Scalar, wanted: Scalar) -> Scalar:
    """Add to a mover's `count` finds if `wanted`, without a branch that a CPU could not predict."""
    search.found[mover, ti.min(count, search.found.shape[1] - 1)] = partner
    return count + ti.select(wanted, 1, 0)


@func
def close_notes(search: BroadPhase, mover: Scalar, count: Scalar) -> None:
    search.found_count[mover] = count
    if count > 0:
        flag(search, ANY_FOUND)
    if count >= search.found.shape[1]:
        flag(search, ANY_FULL)


@kernel
@func
def try_all_pairs(search: BroadPhase) -> None:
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
            if search.filter.needed and count < search.found.shape[1]:
                count = _drop_filtered(search, mover, count)
            close_notes(search, mover, count)


@func
def _drop_filtered(search: BroadPhase, mover: Scalar, count: Scalar) -> Scalar:
    """Joined bodies nearly always overlap. Without them there is often nothing to list."""
    world, kept = mover // search.layout.movers, 0
    for k in range(count):
        partner = search.found[mover, k]
        wanted = search.filter.lets_collide(world, mover - world * search.layout.movers, partner)
        kept = note(search, mover, kept, partner, wanted)
    return kept


@kernel
@func
def list_candidates(search: BroadPhase, old: Contacts, candidates: Candidates) -> None:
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
    spread(512)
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
    spread(512)
    for mover in range(ti.select(fits, total, 0)):
        _sort(candidates.others, candidates.first[mover], candidates.first[mover + 1])


@func
def _list_loose(search: BroadPhase, old: Contacts, mover: Scalar) -> None:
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
        a, b = ti.min(mover - start, partner), ti.max(mover - start, partner)
        search.loose[first + k, _OWNER] = ti.select(
            wanted & search.filter.lets_collide(world, a, b), start + a, -1
        )
        search.loose[first + k, _OTHER] = b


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
