"""The narrow phase: a draft manifold for each candidate and each mover near the ground, then the best kept.

Drafts are in the manifolds' order: each mover's candidates, then its draft with the ground.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tsim.collision.broad_phase.pairing import AWAKE, OFF, PAIRS, ROWS, BroadPhase
from tsim.collision.colliders import Candidates, Collider, Contacts, Manifold
from tsim.collision.geometry import FAR, Scalar, traced
from tsim.collision.ground_bounds import GroundBounds
from tsim.collision.narrow_phase.ground import touch_ground
from tsim.collision.narrow_phase.manifolds import Patch, Touch, find, inherit, offered, rows_of
from tsim.collision.narrow_phase.pairs import touch
from tsim.collision.narrow_phase.recycling import leeway, pose_of, recycle
from tsim.collision.shapes import Shapes
from tsim.collision.solids import Proxy, Solid
from tsim.compute.lanes.arithmetic import Lanes, maximum, minimum, select, total, unless, whole
from tsim.compute.lanes.flow import (
    Variable,
    any_lane,
    gather,
    in_lane,
    items_of,
    loop,
    parallel,
    scatter,
    when,
    widen,
)
from tsim.compute.lanes.tables import Table, fill
from tsim.compute.lanes.vectors import ZERO
from tsim.compute.overflow import OverflowFlag
from tsim.compute.runtime import device
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import Bundle, func, kernel, lane_kernel
from tsim.compute.scan import scan, spread_on_gpu
from tsim.compute.taichi import ti
from tsim.ground.query import Ground


@dataclass
class Drafts(Bundle):
    manifolds: Table[Manifold]
    rows: Buffer
    """(drafts + 1,): 1 for each that has points, until `number_drafts` makes that its row in the contacts."""
    sources: Buffer
    """(drafts,): -1 for one that is in `manifolds`, or else the row of last frame's that stands for it."""


def _completed(patch: Patch, old: Manifold, row: Lanes, one: Proxy, two: Proxy, room: Lanes) -> list:
    """The members of a new manifold from `count` on. The solver's come from `old`, if `row` is one."""
    shifts, known = (one.shift, two.shift), row >= 0
    touches = [
        Touch(t.arm_a + shifts[0], t.arm_b + shifts[1], t.separation, t.feature) for t in patch.touches
    ]
    impulses = inherit(touches, old, select(known, old.count, 0))
    points = [  # The spare ones must not keep what some other pair left.
        (select(patch.count > k, point, (Touch(ZERO, ZERO, 0.0, 0.0), 0.0)), 0.0)
        for k, point in enumerate(zip(touches, impulses, strict=True))
    ]
    # Where the normal has turned, friction takes up the difference: so the force as a whole stays as it was.
    load = total(point.impulse for point in old.points)
    grip = select(known, (old.friction + (old.normal - patch.normal) * load, old.twist), (ZERO, 0.0))
    drift = select(room > 0, 0.0, FAR)  # A fast pair's points serve for this frame alone.
    return [patch.count, patch.normal, points, grip, pose_of(one, two), drift]


@lane_kernel
def draft_pairs(
    search: BroadPhase, shapes: Shapes, candidates: Candidates, old: Contacts, drafts: Drafts
) -> None:
    layout, width = search.layout, device.current().width

    def look_up(pair: Lanes) -> tuple:
        pair = minimum(whole(pair), Lanes(search.tally[PAIRS]) - 1)  # Padding repeats the last.
        mover, b = Lanes(candidates.owners[pair]), Lanes(candidates.others[pair])
        world = mover // layout.movers
        a = mover - world * layout.movers
        slots = [layout.slot(world, member) for member in (a, b)]
        return (world, a, b), slots, pair + mover, rows_of(old, mover)

    def note(draft: Lanes, kept: Lanes, source: Lanes) -> None:
        drafts.rows[whole(draft)], drafts.sources[whole(draft)] = whole(kept), whole(source)

    for group in parallel(0, (Lanes(search.tally[PAIRS]) + (width - 1)) // width, 4):
        members, slots, draft, (first, rows) = gather(look_up, items_of(group))
        row = find(old, first, rows, members[2])
        (one, two), was = map(search.proxies.across, slots), old.manifolds.across(maximum(row, 0.0))
        awake, room = maximum(one.mode, two.mode) >= AWAKE, leeway(one, two, minimum(one.inner, two.inner))
        recycled = recycle(old, row, was, one, two, select(awake, room, 0.0))
        fresh, count = awake & unless(recycled), Variable(widen(1.0))
        with when(any_lane(fresh)):
            scratch = in_lane(draft, 0)  # One row takes all that is not wanted, and so stays in the cache.
            patch = touch(shapes, one, two, fresh, drafts.manifolds.item(whole(scratch)))
            count.value = select(fresh, patch.count, 1.0)
            with when(any_lane(patch.count > 0)):
                manifold = [members, _completed(patch, was, row, one, two, room)]
                drafts.manifolds.fill_across(select(patch.count > 0, draft, scratch), manifold)
        scatter(note, draft, minimum(count.value, 1.0), select(fresh, -1.0, row))


@kernel
def draft_ground(
    search: BroadPhase,
    shapes: Shapes,
    ground: Ground,
    bounds: GroundBounds,
    grips: Buffer,
    colliders: Table[Collider],
    first: Buffer,
    old: Contacts,
    drafts: Drafts,
) -> None:
    layout = search.layout
    for mover in parallel(0, layout.worlds * layout.movers, 64):
        at = Lanes(first[mover + 1]) + mover
        mode = search.bounds.item(mover).mode
        low = Lanes(search.low[mover])
        source, count = Variable[Any](-1), Variable[Any](0)
        with when((low > 0) | ((mode > OFF) & (mode < AWAKE))):
            source.value = whole(find(old, *rows_of(old, mover), Lanes(layout.ground)))
        with when(low > 0):
            world, row, draft = mover // layout.movers, source.value, drafts.manifolds.item(at)
            a, was = mover - world * layout.movers, old.manifolds.item(maximum(row, 0))
            body, land = search.proxies.item(layout.slot(world, a)), search.proxies.item(layout.slots - 1)
            room = leeway(body, land, body.inner)
            with when(unless(recycle(old, row, was, body, land, room))):
                source.value = -1
                draft.count = 0  # type: ignore[assignment]
                own = search.proxies[layout.slot(world, a)]
                normal = traced(touch_ground(ground, bounds, Solid.of(shapes, body), own, draft))
                count.value, points = offered(draft)
                with when(count.value > 0):
                    patch = Patch(normal, count.value, tuple(Touch(arm, arm, *rest) for arm, *rest in points))
                    fill(draft, [world, a, layout.ground, _completed(patch, was, row, body, land, room)])
                    place = body.offset + points[0][0]
                    surface = whole(ground.under(body.anchor, place.x, place.y).surface)
                    colliders.item(layout.slot(world, a)).ground_grip = Lanes(grips[surface])
        drafts.rows[at] = select((source.value >= 0) | (count.value > 0), 1, 0)
        drafts.sources[at] = source.value


@kernel
@func
def number_drafts(search: BroadPhase, first: Buffer, drafts: Drafts, with_ground: Scalar) -> None:
    movers = search.layout.worlds * search.layout.movers
    spread_on_gpu()
    for mover in range(ti.select(with_ground, 0, movers)):
        drafts.rows[first[mover + 1] + mover] = 0
    scan(drafts.rows, first[movers] + movers + 1, search.scratch)
    search.tally[ROWS] = drafts.rows[first[movers] + movers]


@lane_kernel
def keep_drafts(first: Buffer, drafts: Drafts, contacts: Contacts, overflow: OverflowFlag) -> None:
    """An old manifold that keeps its row stays put. One that moves goes by way of its draft."""
    movers = Lanes(first.shape[0]) - 1
    spread_on_gpu()
    for mover in loop(0, overflow.unless_set(movers + 1)):
        contacts.first[mover] = Lanes(drafts.rows[Lanes(first[mover]) + mover])

    def moving() -> Iterator[tuple[Lanes, Lanes, Lanes]]:
        for draft in parallel(0, overflow.unless_set(Lanes(first[movers]) + movers), 512):
            row, source = Lanes(drafts.rows[draft]), Lanes(drafts.sources[draft])
            with when((Lanes(drafts.rows[draft + 1]) > row) & (source != row)):
                yield draft, source, row

    for draft, source, _ in moving():
        with when(source >= 0):
            contacts.manifolds.copy_record(source, drafts.manifolds, draft)
    for draft, _, row in moving():
        drafts.manifolds.copy_record(draft, contacts.manifolds, row)
