"""The start of the broad phase: each mover's bounds, and whether it is near the scenery or the ground."""

from typing import Any

from tsim.collision.broad_phase import pairing
from tsim.collision.broad_phase.pairing import AWAKE, OFF, BroadPhase, flag
from tsim.collision.broad_phase.static_grid import StaticGrid, cell_of
from tsim.collision.colliders import Collider, Contacts, Layout
from tsim.collision.ground_bounds import GroundBounds
from tsim.collision.shapes import Shapes
from tsim.collision.solids import Box, Sweep
from tsim.compute.lanes.arithmetic import (
    Lanes,
    below,
    leaves,
    map_leaves,
    maximum,
    minimum,
    select,
    total,
    unless,
    whole,
)
from tsim.compute.lanes.flow import (
    Variable,
    any_lane,
    fetch_alike,
    in_lane,
    items_of,
    loop,
    parallel,
    scatter,
    when,
    widen,
)
from tsim.compute.lanes.picking import lanes_where
from tsim.compute.lanes.tables import Table, fill
from tsim.compute.runtime import device
from tsim.compute.runtime.kernels import lane_kernel
from tsim.constants import MAX_DISTANCE


@lane_kernel
def survey(
    search: BroadPhase,
    colliders: Table[Collider],
    shapes: Shapes,
    scenery: StaticGrid,
    ground_bounds: GroundBounds,
    old: Contacts,
) -> None:
    layout = search.layout
    for counter in range(pairing.STATUS):
        search.tally[counter] = 0
    search.tally[pairing.ROWS] = Lanes(old.first[layout.worlds * layout.movers])

    def note_bounds(slot: Lanes, box: Box, mode: Lanes, low: Lanes) -> None:
        world, mover = mover_in(layout, whole(slot))
        with when(world < layout.worlds):  # Or it is padding, which is switched off.
            fill(search.bounds.item(mover), [box, mode, mover])
            search.found_count[mover], search.low[mover] = 0, whole(low)

    for group in parallel(0, Lanes(layout.first_scenery) // device.current().width, 8):
        collider, slots = colliders.group(group), items_of(group)
        sweep = Sweep(
            collider, fetch_alike(lambda shape: shapes.outlines.item(whole(shape)).form, collider.shape)
        )
        box = sweep.box(wheels=True).moved(sweep.anchor)
        within_reach = below(total(map(abs, leaves(box))), 2 * MAX_DISTANCE)
        mode = select(within_reach, minimum(sweep.mode, AWAKE), OFF)
        awake, loose = mode == AWAKE, within_reach & (sweep.mode == AWAKE)
        low = loose & ground_bounds.may_touch(sweep)
        scatter(note_bounds, slots, box.grown(-sweep.slack), mode, select(low, 1.0, 0.0))
        for mask, sign in ((awake, pairing.ANY_AWAKE), (low, pairing.ANY_LOW)):
            with when(any_lane(mask)):
                flag(search, sign)

        for lane in lanes_where(unless(awake)):
            world, mover = mover_in(layout, whole(lane.of(slots)))
            with when(world < layout.worlds):
                _check_resting(search, colliders, old, world, mover, whole(lane.of(mode)))
        finds = Variable(widen(0.0))
        for lane in lanes_where(loose & box.overlaps(scenery.extent.item(0))):
            _, mover = mover_in(layout, whole(lane.of(slots)))
            lane.put(finds, _find_scenery(search, scenery, mover, lane.of(box)))

        needed = low | unless(awake) | (finds.value + layout.movers > 1)
        with when(any_lane(needed)):
            search.proxies.fill_across(select(needed, slots, in_lane(slots, 0)), sweep.proxy())


def mover_in(layout: Layout, slot: Lanes) -> tuple[Lanes, Lanes]:
    """The world of a slot, and its number among all movers."""
    first, count, member = select(
        slot < layout.first_body, (0, layout.cars, 0), (layout.first_body, layout.bodies, layout.cars)
    )
    world = (slot - first) // count
    return world, world * (layout.movers - count) + member + slot - first


def _check_resting(
    search: BroadPhase, colliders: Table[Collider], old: Contacts, world: Lanes, mover: Lanes, mode: Lanes
) -> None:
    for row in loop(Lanes(old.first[mover]), Lanes(old.first[mover + 1])):
        other = colliders.item(search.layout.slot(world, old.manifolds.item(row).b)).mode
        with when(minimum(mode, other) == OFF):
            flag(search, pairing.ANY_STALE)
        with when((minimum(mode, other) != OFF) & (other != AWAKE)):
            flag(search, pairing.ANY_KEPT)


def _find_scenery(search: BroadPhase, scenery: StaticGrid, mover: Lanes, box: Box) -> Lanes:
    extent, count = scenery.extent.item(0), Variable[Any](0)
    start = map_leaves(cell_of, map_leaves(maximum, box.low, extent.low))
    end = map_leaves(cell_of, map_leaves(minimum, box.high, extent.high))
    for i in loop(start.x, end.x + 1):
        for j in loop(start.y, end.y + 1):
            cell = scenery.cell(i, j)
            for row in loop(Lanes(scenery.first[cell]), Lanes(scenery.first[cell + 1])):
                entry = scenery.entries.item(row)
                with when(box.overlaps(entry)):
                    # Of the cells that both cover, only the first reports them.
                    first = map_leaves(cell_of, map_leaves(maximum, box.low, entry.low))
                    wanted = (first.x == i) & (first.y == j)
                    count.value = pairing.note(search, mover, count.value, entry.index, wanted)
    pairing.close_notes(search, mover, count.value)
    return count.value
