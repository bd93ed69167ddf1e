"""The narrow phase: a draft manifold for each candidate and each mover near the ground, then the best kept.

Drafts are in the manifolds' order: each mover's candidates, then its draft with the ground.
"""

from dataclasses import dataclass

from tsim.collision.broad import AWAKE, OFF, PAIRS, ROWS, Search, slot_of
from tsim.collision.colliders import Candidates, Contacts, Manifold
from tsim.collision.ground import Relief, touch_ground
from tsim.collision.manifolds import copy_row, find, inherit, refer_to_centres
from tsim.collision.pairs import touch
from tsim.collision.shapes import Shapes
from tsim.collision.solids import Solid
from tsim.collision.space import Scalar
from tsim.compute import ti
from tsim.compute.buffers import Buffer
from tsim.compute.flow import spread
from tsim.compute.gate import Gate
from tsim.compute.kernels import Bundle, func, kernel
from tsim.compute.scan import scan, spread_on_gpu
from tsim.compute.tables import Table
from tsim.ground.query import Ground

_TERRAIN = int(Relief.TERRAIN)


@dataclass
class Drafts(Bundle):
    manifolds: Table[Manifold]
    rows: Buffer
    """(drafts + 1,): 1 for each that has points, until `number_drafts` makes that its row in the contacts."""


@kernel
@func
def draft_pairs(
    search: Search, shapes: Shapes, candidates: Candidates, old: Contacts, drafts: Drafts
) -> None:
    layout = search.layout
    spread(128)
    for pair in range(search.tally[PAIRS]):
        mover, b = candidates.owners[pair], candidates.others[pair]
        world = mover // layout.movers
        a, draft = mover - world * layout.movers, drafts.manifolds[pair + mover]
        slot_a, slot_b, kept = slot_of(layout, world, a), slot_of(layout, world, b), 1
        if ti.max(search.proxies[slot_a].mode, search.proxies[slot_b].mode) != AWAKE:
            copy_row(old.manifolds, find(old, mover, b), drafts.manifolds, pair + mover)
        elif touch(shapes, search.proxies, slot_a, slot_b, draft):
            draft.world, draft.a, draft.b = world, a, b
            refer_to_centres(draft, search.proxies[slot_a].shift, search.proxies[slot_b].shift)
            inherit(draft, old, find(old, mover, b))
        else:
            kept = 0
        drafts.rows[pair + mover] = kept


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
        at, mode, kept = first[mover + 1] + mover, search.bounds[mover].mode, 0
        if search.low[mover]:
            world = mover // layout.movers
            a, draft = mover - world * layout.movers, drafts.manifolds[at]
            body = search.proxies[slot_of(layout, world, a)]
            touch_ground(ground, relief == _TERRAIN, Solid.of(shapes, body), body, draft)
            if draft.count > 0:
                draft.world, draft.a, draft.b, kept = world, a, layout.ground, 1
                refer_to_centres(draft, body.shift, body.shift)
                inherit(draft, old, find(old, mover, layout.ground))
        elif mode != OFF and mode != AWAKE:
            row = find(old, mover, layout.ground)
            if row >= 0:
                copy_row(old.manifolds, row, drafts.manifolds, at)
                kept = 1
        drafts.rows[at] = kept


@kernel
@func
def number_drafts(search: Search, first: Buffer, drafts: Drafts, with_ground: Scalar) -> None:
    movers = search.layout.worlds * search.layout.movers
    spread_on_gpu()
    for mover in range(ti.select(with_ground, 0, movers)):
        drafts.rows[first[mover + 1] + mover] = 0
    scan(drafts.rows, first[movers] + movers + 1, search.scratch)
    search.tally[ROWS] = drafts.rows[first[movers] + movers]


@kernel
@func
def keep_drafts(first: Buffer, drafts: Drafts, contacts: Contacts, gate: Gate) -> None:
    movers = first.shape[0] - 1
    spread_on_gpu()
    for mover in range(gate.admit(movers + 1)):
        contacts.first[mover] = drafts.rows[first[mover] + mover]
    spread(2048)
    for draft in range(gate.admit(first[movers] + movers)):
        if drafts.rows[draft + 1] > drafts.rows[draft]:
            copy_row(drafts.manifolds, draft, contacts.manifolds, drafts.rows[draft])
