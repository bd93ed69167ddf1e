"""A fan of range rays from each car."""

from typing import Any

from tsim.collision.geometry import Scalar, Vector, native, traced
from tsim.collision.ground_bounds import GroundBounds
from tsim.collision.raycast import Targets, to_colliders, to_ground
from tsim.compute.lanes.arithmetic import Lanes, below, leaves, select, total
from tsim.compute.lanes.flow import spread
from tsim.compute.lanes.vectors import ZERO, Vec3
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import func, kernel
from tsim.compute.taichi import ti
from tsim.ground.query import Ground

RANGE = 100.0
"""m."""
_LEAST_STRIDE = 0.3
"""m, along the road's edge."""


def _aim(targets: Targets, car: Scalar, cosine: Scalar, sine: Scalar) -> list[Any]:
    """The anchor, offset and direction of a ray from a car's middle, and its reach: 0 if it is not finite."""
    body = targets.colliders.item(car)
    axes = body.orientation.axes()
    ray = body.anchor, body.offset + axes.to_world(body.shift), axes.x * Lanes(cosine) + axes.y * Lanes(sine)
    sound = below(total(leaves(ray)), 1e30)
    return [*map(native, select(sound, ray, (ZERO, ZERO, Vec3(1.0, 0.0, 0.0)))), select(sound, RANGE, 0.0)]


@kernel
@func
def scan(
    targets: Targets, ground: Ground, bounds: GroundBounds, fan: Buffer, edges: Scalar, ranges: Buffer
) -> None:
    """`fan` has each ray's cosine and sine, and `ranges` is (cars, rays)."""
    spread(128)
    for index in range(ranges.shape[0] * ranges.shape[1]):
        car = index // ranges.shape[1]
        ray, world = index - car * ranges.shape[1], car // targets.layout.cars
        anchor, offset, direction, reach = _aim(targets, car, fan[ray, 0], fan[ray, 1])
        if edges:
            reach = _to_edge(ground, anchor, offset, direction, reach)
        own = car - world * targets.layout.cars
        reach = to_colliders(targets, world, own, anchor, offset, direction, reach)[0]
        ranges[car, ray] = to_ground(ground, bounds, anchor, offset, direction, reach)


@func
def _to_edge(ground: Ground, anchor: Vector, offset: Vector, direction: Vector, reach: Scalar) -> Scalar:
    """To where a ray is no longer over the road. It strides by the distance to the nearest edge."""
    along, room = 0.0, _room(ground, anchor, offset)
    while room > 0 and along < reach:
        stride, before = ti.max(0.9 * room, _LEAST_STRIDE), room
        room = _room(ground, anchor, offset + direction * (along + stride))
        along += stride * ti.select(room > 0, 1.0, before / ti.max(before - room, 1e-9))
    return ti.min(along, reach)


def _room(ground: Ground, anchor: Vector, point: Vector) -> Lanes:
    at = traced(point)
    return -ground.outside_road(traced(anchor), at.x, at.y)
