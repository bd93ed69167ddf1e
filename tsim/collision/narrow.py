"""The narrow phase: a draft manifold for each candidate and each mover near the ground, then the best kept.

Drafts are in the manifolds' order: each mover's candidates, then its draft with the ground.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from tsim.collision.broad import AWAKE, OFF, PAIRS, ROWS, Search, slot_of
from tsim.collision.colliders import Candidates, Contacts, Manifold
from tsim.collision.ground import Relief, touch_ground
from tsim.collision.manifolds import Draft, find, inherit, refer_to_centres
from tsim.collision.pairs import touch
from tsim.collision.recycling import leeway, recycle, stamp
from tsim.collision.shapes import Shapes
from tsim.collision.solids import Proxy, Solid
from tsim.collision.space import FAR, Scalar
from tsim.compute import ti
from tsim.compute.buffers import Buffer
from tsim.compute.flow import loop, parallel, spread, when
from tsim.compute.gate import Gate
from tsim.compute.kernels import Bundle, func, kernel, lane_kernel
from tsim.compute.lanes import Lanes
from tsim.compute.scan import scan, spread_on_gpu
from tsim.compute.tables import Table
from tsim.ground.query import Ground

_TERRAIN = int(Relief.TERRAIN)


@dataclass
class Drafts(Bundle):
    manifolds: Table[Manifold]
    rows: Buffer
    """(drafts + 1,): 1 for each that has points, until `number_drafts` makes that its row in the contacts."""
    sources: Buffer
    """(drafts,): -1 for one that is in `manifolds`, or else the row of last frame's that stands for it."""


@func
def _finish(draft: Draft, old: Contacts, row: Scalar, one: Proxy, two: Proxy, room: Scalar) -> None:
    """Complete a draft whose points are new. Those of a fast pair serve for this frame alone."""
    refer_to_centres(draft, one.shift, two.shift)
    inherit(draft, old, row)
    stamp(draft, one, two, ti.select(room > 0, 0.0, FAR))


@kernel
@func
def draft_pairs(
    search: Search, shapes: Shapes, candidates: Candidates, old: Contacts, drafts: Drafts
) -> None:
    layout = search.layout
    spread(32)
    for pair in range(search.tally[PAIRS]):
        mover, b = candidates.owners[pair], candidates.others[pair]
        world = mover // layout.movers
        a, draft = mover - world * layout.movers, drafts.manifolds[pair + mover]
        slot_a, slot_b = slot_of(layout, world, a), slot_of(layout, world, b)
        one, two, row = search.proxies[slot_a], search.proxies[slot_b], find(old, mover, b)
        room, source, kept = leeway(one, two, ti.min(one.inner, two.inner)), row, 1
        if ti.max(one.mode, two.mode) == AWAKE:
            source = ti.select(recycle(old, row, one, two, room), row, -1)
        if source < 0:
            kept = touch(shapes, search.proxies, slot_a, slot_b, draft)
            if kept:
                draft.world, draft.a, draft.b = world, a, b
                _finish(draft, old, row, one, two, room)
        drafts.rows[pair + mover], drafts.sources[pair + mover] = kept, source


@kernel
@func
def draft_ground(
    search: Search,
    shapes: Shapes,
    ground: Ground,
    relief: Scalar,
    first: Buffer,
    old: Contacts,
    drafts: Drafts,
) -> None:
    layout = search.layout
    spread(256)
    for mover in range(layout.worlds * layout.movers):
        at, mode, source, kept = first[mover + 1] + mover, search.bounds[mover].mode, -1, 0
        if search.low[mover] or OFF < mode < AWAKE:
            source = find(old, mover, layout.ground)
        if search.low[mover]:
            world = mover // layout.movers
            a, draft = mover - world * layout.movers, drafts.manifolds[at]
            body, land = search.proxies[slot_of(layout, world, a)], search.proxies[layout.slots - 1]
            room = leeway(body, land, body.inner)
            if not recycle(old, source, body, land, room):
                touch_ground(ground, relief == _TERRAIN, Solid.of(shapes, body), body, draft)
                if draft.count > 0:
                    draft.world, draft.a, draft.b, kept = world, a, layout.ground, 1
                    _finish(draft, old, source, body, land, room)
                source = -1
        drafts.rows[at], drafts.sources[at] = ti.select(source < 0, kept, 1), source


@kernel
@func
def number_drafts(search: Search, first: Buffer, drafts: Drafts, with_ground: Scalar) -> None:
    movers = search.layout.worlds * search.layout.movers
    spread_on_gpu()
    for mover in range(ti.select(with_ground, 0, movers)):
        drafts.rows[first[mover + 1] + mover] = 0
    scan(drafts.rows, first[movers] + movers + 1, search.scratch)
    search.tally[ROWS] = drafts.rows[first[movers] + movers]


@lane_kernel
def keep_drafts(first: Buffer, drafts: Drafts, contacts: Contacts, gate: Gate) -> None:
    """An old manifold that keeps its row stays put. One that moves goes by way of its draft."""
    movers = Lanes(first.shape[0]) - 1
    spread_on_gpu()
    for mover in loop(0, gate.admit(movers + 1)):
        contacts.first[mover] = Lanes(drafts.rows[Lanes(first[mover]) + mover])

    def moving() -> Iterator[tuple[Lanes, Lanes, Lanes]]:
        for draft in parallel(0, gate.admit(Lanes(first[movers]) + movers), 512):
            row, source = Lanes(drafts.rows[draft]), Lanes(drafts.sources[draft])
            with when((Lanes(drafts.rows[draft + 1]) > row) & (source != row)):
                yield draft, source, row

    for draft, source, _ in moving():
        with when(source >= 0):
            contacts.manifolds.copy_record(source, drafts.manifolds, draft)
    for draft, _, row in moving():
        drafts.manifolds.copy_record(draft, contacts.manifolds, row)
