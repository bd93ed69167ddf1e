"""Bodies that a blow could throw at something fixed, within the very frame of that blow.

Contacts are found once in a frame, along each body's course. A resting body has no course, so one that is
near something fast gets slack instead: it looks that much further for fixed bodies and scenery.
"""

from typing import Any

import numpy as np

from tsim.collision.broad_phase.pairing import ASLEEP, AWAKE, OFF, BroadPhase, close_notes, note
from tsim.collision.broad_phase.survey import mover_in
from tsim.collision.colliders import Collider, Layout
from tsim.collision.shapes import Shapes
from tsim.collision.solids import Box, Sweep
from tsim.compute.lanes.arithmetic import Lanes, clamp_index, leaves, map_leaves, maximum, select, whole
from tsim.compute.lanes.flow import Variable, any_lane, fetch_alike, gather, items_of, loop, parallel, when
from tsim.compute.lanes.picking import lanes_where
from tsim.compute.lanes.tables import Table
from tsim.compute.lanes.vectors import Vec3, length
from tsim.compute.runtime import device
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import kernel, lane_kernel
from tsim.compute.taichi import ti
from tsim.constants import FRAME

_UNIT, _FAR = 1 / 128, 2.0**30  # Metres, and units. A maximum of integers is the same in any order.
_REBOUND = 2.0  # A light body leaves an elastic blow at twice the striker's speed.
_SIDES = 12


class Zones(Buffer):
    """For each world, a box round the courses of its fast movers and one round their travels.

    Each is its high corner, and then its low corner negated. The last row says whether any world has one.
    """

    def __init__(self, worlds: int) -> None:
        super().__init__((worlds + 1, _SIDES), np.int32)


@lane_kernel
def find_threats(
    layout: Layout, colliders: Table[Collider], shapes: Shapes, zones: Zones, least: Any
) -> None:
    """Set each body's `threat`. `least` is the inner radius of the thinnest loose one.

    A sleeper that is threatened wakes. Unless it is struck, its island falls asleep again in this frame.
    """
    width = device.current().width

    def sweep_of(group: Lanes) -> Sweep:
        collider = colliders.group(group)
        return Sweep(collider, fetch_alike(lambda at: shapes.outlines.item(whole(at)).form, collider.shape))

    def read_zone(slot: Lanes) -> list[Lanes]:
        world = mover_in(layout, whole(slot))[0]
        return [Lanes(zones[select(world < layout.worlds, world, 0), side]) for side in range(_SIDES)]

    for world in parallel(0, Lanes(layout.worlds) + 1, 1024):
        for side in range(_SIDES):
            zones[world, side] = -int(_FAR)
    for group in parallel(0, Lanes(layout.first_scenery) // width, 32):
        collider = colliders.group(group)
        fast = (collider.mode != OFF) & (length(collider.velocity) * (FRAME * _REBOUND) > least)
        with when(any_lane(fast)):
            sweep = sweep_of(group)
            box = sweep.box().grown(length(sweep.travel) * _REBOUND - sweep.slack).moved(sweep.anchor)
            sides = leaves((box.high, -box.low, sweep.travel, -sweep.travel))
            sides = [clamp_index(side * (1 / _UNIT), -_FAR, _FAR) for side in sides]
            zones[layout.worlds, 0] = 1
            for lane in lanes_where(fast):
                world = mover_in(layout, whole(lane.of(items_of(group))))[0]
                for side, value in enumerate(lane.of(sides)):
                    Lanes(ti.atomic_max(zones[world, side], whole(value)))
    for group in parallel(Lanes(layout.first_body) // width, Lanes(layout.first_scenery) // width, 32):
        collider = colliders.group(group)
        collider.threat = 0.0  # type: ignore[assignment]
        with when(Lanes(zones[layout.worlds, 0]) > 0):
            sweep, sides = sweep_of(group), gather(read_zone, items_of(group))
            high, low, most, fewest = (Vec3(*sides[at : at + 3]) * _UNIT for at in range(0, _SIDES, 3))
            near = sweep.box().moved(sweep.anchor).overlaps(Box(-low, high)) & (collider.mode >= ASLEEP)
            blow = length(map_leaves(maximum, most - sweep.travel, fewest + sweep.travel)) * _REBOUND
            threatened = near & (blow > sweep.inner)
            collider.threat, collider.mode = select(threatened, (blow, AWAKE), (0.0, collider.mode))


@kernel
def find_fixed(search: BroadPhase) -> None:
    """After the search for pairs: add the fixed bodies that lie within a body's slack."""
    layout, listed = search.layout, search.filter
    for mover in parallel(0, layout.worlds * layout.movers, 256):
        world, bounds = mover // layout.movers, search.bounds.item(mover)
        slack = search.proxies.item(layout.slot(world, mover - world * layout.movers)).slack
        with when((bounds.mode == AWAKE) & (slack > 0)):
            box, count = Box(bounds.low, bounds.high), Variable(Lanes(search.found_count[mover]))
            for row in loop(0, listed.fixed_count):
                member = Lanes(listed.fixed[row])
                other = search.bounds.item(world * layout.movers + member)
                fresh = select(box.overlaps(other), 0, other.mode) != OFF
                count.value = note(
                    search, mover, count.value, member, fresh & box.grown(slack).overlaps(other)
                )
            close_notes(search, mover, count.value)
