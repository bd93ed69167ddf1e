"""The start of the broad phase: each mover's bounds, and whether it is near the scenery or the ground."""

from typing import Any

from tsim.collision import broad
from tsim.collision.broad import AWAKE, OFF, Search, flag
from tsim.collision.colliders import Collider, Contacts, Layout
from tsim.collision.ground import Cover
from tsim.collision.scenery import SceneryGrid, cell_of
from tsim.collision.shapes import Shapes
from tsim.collision.solids import Box, Sweep
from tsim.compute import device
from tsim.compute.flow import Variable, gather, items_of, loop, parallel, scatter, when
from tsim.compute.kernels import lane_kernel
from tsim.compute.lanes import Lanes, leaves, map_leaves, maximum, minimum, select, total, whole
from tsim.compute.tables import Table, fill
from tsim.constants import MAX_DISTANCE


@lane_kernel
def survey(
    search: Search,
    colliders: Table[Collider],
    shapes: Shapes,
    scenery: SceneryGrid,
    cover: Cover,
    old: Contacts,
) -> None:
    layout = search.layout
    for counter in range(broad.TALLIES):
        search.tally[counter] = 0
    search.tally[broad.ROWS] = Lanes(old.first[layout.worlds * layout.movers])

    def look_round(slot: Lanes, box: Box, mode: Lanes, low: Lanes, proxy: list) -> None:
        slot, mode = whole(slot), whole(mode)
        world, mover = _mover_in(layout, slot)
        with when(world < layout.worlds):  # Or it is padding.
            bounds = search.bounds.item(mover)
            bounds.low, bounds.high, bounds.mode, bounds.index = box.low, box.high, mode, mover
            search.found_count[mover], search.low[mover] = 0, whole(low)
            with when(mode == AWAKE):
                flag(search, broad.ANY_AWAKE)
                _find_scenery(search, scenery, mover, box)
                with when(low > 0):
                    flag(search, broad.ANY_LOW)
            with when(mode != AWAKE):
                _check_resting(search, colliders, old, world, mover, mode)
            alone = (Lanes(layout.movers) == 1) & (low == 0) & (Lanes(search.found_count[mover]) == 0)
            with when((alone == 0) | (mode != AWAKE)):
                fill(search.proxies.item(slot), proxy)

    for group in parallel(0, Lanes(layout.first_scenery) // device.current().width, 8):
        collider = colliders.group(group)
        sweep = Sweep(collider, gather(lambda shape: shapes.outlines.item(whole(shape)).form, collider.shape))
        box = sweep.box(wheels=True).moved(sweep.anchor)
        within_reach = total(map(abs, leaves(box))) < 2 * MAX_DISTANCE  # A NaN is not.
        mode = select(within_reach, collider.mode, OFF)
        low = select((mode == AWAKE) & cover.may_touch(sweep), 1.0, 0.0)
        scatter(look_round, items_of(group), box, mode, low, sweep.proxy())


def _mover_in(layout: Layout, slot: Lanes) -> tuple[Lanes, Lanes]:
    """The world of a slot, and its number among all movers."""
    first, count, member = select(
        slot < layout.first_body, (0, layout.cars, 0), (layout.first_body, layout.bodies, layout.cars)
    )
    world = (slot - first) // count
    return world, world * (layout.movers - count) + member + slot - first


def _check_resting(
    search: Search, colliders: Table[Collider], old: Contacts, world: Lanes, mover: Lanes, mode: Lanes
) -> None:
    for row in loop(Lanes(old.first[mover]), Lanes(old.first[mover + 1])):
        other = colliders.item(search.layout.slot(world, old.manifolds.item(row).b)).mode
        with when(minimum(mode, other) == OFF):
            flag(search, broad.ANY_STALE)
        with when((minimum(mode, other) != OFF) & (other != AWAKE)):
            flag(search, broad.ANY_KEPT)


def _find_scenery(search: Search, scenery: SceneryGrid, mover: Lanes, box: Box) -> None:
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
                    count.value = broad.note(search, mover, count.value, entry.index, wanted)
    broad.close_notes(search, mover, count.value)
