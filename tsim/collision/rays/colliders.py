"""Where rays meet cars, bodies and scenery."""

from dataclasses import dataclass
from typing import Any

from tsim.collision.colliders import Collider, Layout, Mode
from tsim.collision.pipeline import Collisions
from tsim.collision.ray_intersection import enter_capsule, pierce
from tsim.collision.rays.columns import Columns
from tsim.collision.rays.walk import Ray
from tsim.collision.shapes import Shapes
from tsim.collision.solids import Proxy, Solid
from tsim.compute.lanes.arithmetic import Lanes, map_leaves, select, whole
from tsim.compute.lanes.flow import Variable, any_lane, fetch_alike, loop, when, widen
from tsim.compute.lanes.picking import Lane, lanes_where
from tsim.compute.lanes.tables import Table
from tsim.compute.lanes.vectors import ZERO, Quat, Vec3, dot, length, square, unit
from tsim.compute.runtime.kernels import Bundle
from tsim.constants import MARGIN

MISS = -1


@dataclass(frozen=True)
class Hit:
    distance: Lanes
    normal: Vec3
    member: Lanes


@dataclass
class Targets(Bundle):
    layout: Layout
    colliders: Table[Collider]
    proxies: Table[Proxy]
    """Only the scenery's are always up to date."""
    shapes: Shapes
    columns: Columns

    @classmethod
    def of(cls, collisions: Collisions) -> "Targets":
        sweep, _, members = collisions.fixed_scenery()
        columns = Columns.of(sweep, members, collisions.scenery.extent)
        return cls(collisions.layout, collisions.colliders, collisions.proxies, collisions.shapes, columns)


def to_colliders(targets: Targets, world: Lanes, own: Lanes, ray: Ray, reach: Lanes) -> Hit:
    """For a lane group: each ray's first hit on a member other than `own`; or `reach`, zero and MISS."""
    nearest = Variable[Any](map_leaves(widen, Hit(reach, ZERO, widen(MISS))))
    for member in loop(0, targets.layout.movers):
        with when(any_lane(others := own != member)):
            _to_mover(targets, world, member, others, ray, nearest)
    _to_scenery(targets, ray, nearest)
    return nearest.value


def _to_mover(
    targets: Targets, world: Lanes, member: Lanes, wanted: Lanes, ray: Ray, nearest: Variable[Hit]
) -> None:
    def look_up(world: Lanes) -> tuple[Collider, Solid]:
        collider = targets.colliders.item(targets.layout.slot(whole(world), member))
        return collider, Solid.sized(targets.shapes, collider.shape, collider.scale)

    def ball(world: Lanes) -> tuple[Vec3, Vec3, Lanes]:
        collider, solid = look_up(world)
        size = length(map_leaves(abs, solid.middle()) + solid.half()) + length(collider.shift) + solid.radius
        return collider.anchor, collider.offset, select(collider.mode == int(Mode.OFF), 0.0, 1.01 * size)

    anchor, offset, size = fetch_alike(ball, world)
    origin = (ray.anchor - anchor) + (ray.offset - offset)
    passing = origin - ray.direction * dot(origin, ray.direction)
    for lane in lanes_where(wanted & (square(passing) < size * size)):
        collider, solid = look_up(lane.of(world))
        start = lane.of(origin) - collider.orientation.axes().to_world(collider.shift)
        _try(solid, collider.orientation, start, lane.of(ray.direction), member, lane, nearest)


def _to_scenery(targets: Targets, ray: Ray, nearest: Variable[Hit]) -> None:
    layout, reach = targets.layout, nearest.cells.distance
    for lane, column, start in targets.columns.crossed(ray, reach):
        with when(column.trunk >= 0):
            origin = start - Vec3(column.x, column.y, (column.bottom + column.top) * 0.5)
            outward, distance = enter_capsule(
                column.trunk, column.radius - MARGIN, origin, lane.of(ray.direction)
            )
            with when((distance >= 0) & (distance < lane.of(reach))):
                lane.put(nearest, Hit(distance, unit(outward), column.member))
        with when(column.trunk < 0):
            proxy = targets.proxies.item(layout.first_scenery + whole(column.member) - layout.movers)
            own, solid = lane.of(ray), Solid.of(targets.shapes, proxy)
            origin = (own.anchor - proxy.anchor) + (own.offset - proxy.offset)
            _try(solid, proxy.orientation, origin, own.direction, column.member, lane, nearest)


def _try(
    solid: Solid,
    orientation: Quat,
    origin: Vec3,
    direction: Vec3,
    member: Lanes,
    lane: Lane,
    nearest: Variable[Hit],
) -> None:
    """Keep one ray's hit if it is the nearest. `origin` is from the solid's centre, in world axes."""
    axes, reach = orientation.axes(), lane.of(nearest.cells.distance)
    normal, distance = pierce(solid, axes.to_local(origin), axes.to_local(direction), reach)
    with when(distance < reach):
        lane.put(nearest, Hit(distance, axes.to_world(normal), member))
