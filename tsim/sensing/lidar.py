"""A fan of range rays from each car."""

from functools import partial
from typing import Any

from tsim.collision.rays.canopy import Canopy
from tsim.collision.rays.colliders import Targets, to_colliders
from tsim.collision.rays.ground import to_ground
from tsim.collision.rays.walk import Ray
from tsim.compute.lanes.arithmetic import Lanes, below, leaves, maximum, minimum, select, total, whole
from tsim.compute.lanes.flow import Variable, as_long_as, gather, items_of, loop, parallel, when, widen
from tsim.compute.lanes.picking import lanes_where
from tsim.compute.lanes.vectors import ZERO, Vec3
from tsim.compute.runtime import device
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import lane_kernel
from tsim.constants import MAX_DISTANCE
from tsim.ground.query import Ground

RANGE = 100.0
"""m."""
_LEAST_STRIDE = 0.3
"""m, along the road's edge."""
_RUN = 16
"""Rays that a CPU's thread casts from a lane group of cars, before it takes other work."""
_CLOSE = 1e-3
"""m above or below the ground, from which one more of Newton's steps ends a ray."""


@lane_kernel
def scan(
    targets: Targets, ground: Ground, canopy: Canopy, order: Buffer, fan: Buffer, edges: Any, seen: Buffer
) -> None:
    """`fan` has each ray's cosine and sine, and the distances go in the last columns of `seen`.

    Lanes take the cars in the given `order`, and all cast the same ray at once.
    """
    running, cars = device.current(), targets.layout.cars
    run = _RUN if running.is_cpu else 1

    def look_up(turn: Lanes) -> tuple:
        car = Lanes(order[minimum(whole(turn), Lanes(order.shape[0]) - 1)])
        body, world = targets.colliders.item(car), car // cars
        return car, (world, car - world * cars), (body.anchor, body.offset, body.orientation, body.shift)

    def runs() -> Lanes:
        return (Lanes(fan.shape[0]) + (run - 1)) // run

    for share in parallel(0, (Lanes(order.shape[0]) + (running.width - 1)) // running.width * runs()):
        turn, first = items_of(share // runs()), share % runs() * run
        car, (world, own), (anchor, offset, orientation, shift) = gather(look_up, turn)
        axes = orientation.axes()
        pose = anchor, offset + axes.to_world(shift), axes.x, axes.y
        sound = below(total(map(abs, leaves(pose))), 4 * MAX_DISTANCE)
        anchor, middle, ahead, left = select(sound, pose, (ZERO,) * 4)
        present = turn < widen(order.shape[0])
        for number in loop(first, minimum(first + run, Lanes(fan.shape[0]))):
            ray = Ray(anchor, middle, ahead * Lanes(fan[number, 0]) + left * Lanes(fan[number, 1]))
            reach = Variable(select(sound & present, RANGE, 0.0))
            with when(edges):
                reach.value = gather(partial(_to_edge, ground), ray, reach.value)
            distance = to_colliders(targets, world, own, ray, reach.value).distance
            distance = to_ground(ground, canopy, ray, distance, _CLOSE)[0]
            for lane in lanes_where(present):
                seen[whole(lane.of(car)), number + seen.shape[1] - fan.shape[0]] = lane.of(distance)


def _to_edge(ground: Ground, ray: Ray, reach: Lanes) -> Lanes:
    """To where one ray is no longer over the road. It strides by the distance to the nearest edge."""

    def room_at(point: Vec3) -> Lanes:
        return -ground.outside_road(ray.anchor, point.x, point.y)

    along, room = Variable[Any](0.0), Variable(room_at(ray.offset))
    for _ in as_long_as(lambda: (room.value > 0) & (along.value < reach)):
        stride, before = maximum(0.9 * room.value, _LEAST_STRIDE), room.value
        room.value = after = room_at(ray.at(along.value + stride))
        along.value += stride * select(after > 0, 1.0, before / maximum(before - after, 1e-9))
    return minimum(along.value, reach)
