"""Where a round wheel meets the ground, bodies and scenery, in each substep.

The wheel is an ellipsoid, as wide as its tyre. Whatever it meets gives a plane that it has sunk into, and
several such planes act as one: that across the shortest way out of them all. So seams go unfelt.
"""

from dataclasses import dataclass
from typing import Any

from tsim.collision.colliders import Collider, Mode
from tsim.collision.shapes import Shapes
from tsim.collision.solids import Segment, Solid
from tsim.compute.lanes.arithmetic import (
    Lanes,
    clamp,
    leaves,
    map_leaves,
    maximum,
    minimum,
    mix,
    select,
    sqrt,
)
from tsim.compute.lanes.flow import Variable, loop, when, widen
from tsim.compute.lanes.picking import lanes_where
from tsim.compute.lanes.vectors import ZERO, Vec3, cross, dot, square, unit
from tsim.compute.runtime import device
from tsim.constants import WHEEL_TOUCHES
from tsim.ground.query import Ground
from tsim.ground.terrain import GroundPoint
from tsim.vehicle.state import NO_BODY, Car, Fleet, Support

_FAR = 1e3  # Metres.
_STEEPEST_FACE = 0.5  # The cosine of the steepest one that a car without wheels stands on.


@dataclass(frozen=True)
class Round:
    """A wheel's shape. Its spindle is in the same axes as whatever it is tried against."""

    spindle: Vec3
    radius: Lanes
    half_width: Lanes

    def flattened(self, direction: Vec3) -> Vec3:
        """With its part along the spindle scaled by the square of the width over the diameter."""
        thinness = 1 - self.half_width * self.half_width / (self.radius * self.radius)
        return direction - self.spindle * (dot(direction, self.spindle) * thinness)

    def reach(self, direction: Vec3) -> Lanes:
        """How far it extends from its hub along a unit vector."""
        return self.radius * sqrt(dot(direction, self.flattened(direction)))

    def furthest(self, direction: Vec3) -> Vec3:
        """The point at which it does."""
        flat = self.flattened(direction)
        return flat * (self.radius / sqrt(dot(direction, flat)))

    def stretched(self, vector: Vec3) -> Vec3:
        """In the space where the wheel is a ball."""
        return vector + self.spindle * (dot(vector, self.spindle) * (self.radius / self.half_width - 1))


@dataclass(frozen=True)
class Plane:
    normal: Vec3
    squash: Lanes
    """How far the wheel reaches through it."""


@dataclass(frozen=True)
class Footing:
    plane: Plane
    velocity: Vec3
    inverse_effective_mass: Lanes
    body_share: Lanes
    body_friction: Lanes


def merge(one: Plane, other: Plane) -> tuple[Plane, Lanes, Lanes]:
    """The plane that stands for both, and the factors on their normals that add up to its own."""
    cosine = dot(one.normal, other.normal)
    first, second = one.squash - cosine * other.squash, other.squash - cosine * one.squash
    both = (first > 0) & (second > 0) & (cosine < 0.9999) & (cosine > -0.99)
    way = one.normal * first + other.normal * second
    size = sqrt(square(way) + 1e-30)
    corner = size / maximum(1 - cosine * cosine, 1e-4), first / size, second / size
    deeper = select(other.squash > one.squash, (other.squash, 0.0, 1.0), (one.squash, 1.0, 0.0))
    squash, first, second = select(both, corner, deeper)
    return Plane(one.normal * first + other.normal * second, squash), first, second


def _off_segment(wheel: Round, segment: Segment) -> tuple[Vec3, Lanes]:
    """The normal of the plane through a segment that the wheel meets first, and the hub's distance from that.

    The segment is given from the hub.
    """
    start, along = wheel.stretched(segment.start), wheel.stretched(segment.along)
    nearest = segment.at(clamp(-dot(start, along) / (square(along) + 1e-20), 0.0, 1.0))
    normal = unit(-wheel.stretched(wheel.stretched(nearest)) + Vec3(0.0, 0.0, 1e-9))
    return normal, -dot(normal, nearest)


def gap_to_box(shapes: Shapes, body: Collider, hub: Vec3, wheel: Round) -> Lanes:
    """As `meet_solid` takes them: a wheel is at least this far from the box round a solid."""
    axes, solid = body.orientation.axes(), Solid.sized(shapes, body.shape, body.scale)
    apart = map_leaves(abs, axes.to_local(hub) - solid.middle()) - solid.half()
    gaps = (
        gap - wheel.reach(axis) for gap, axis in zip(leaves(apart), (axes.x, axes.y, axes.z), strict=True)
    )
    return maximum(*gaps) - solid.radius


def meet_solid(shapes: Shapes, body: Collider, hub: Vec3, wheel: Round, edges: bool = True) -> Plane:
    """For scalars, in world axes. `hub` is from the body's centre of mass."""
    axes, solid = body.orientation.axes(), Solid.sized(shapes, body.shape, body.scale)
    hub, own = axes.to_local(hub), Round(axes.to_local(wheel.spindle), wheel.radius, wheel.half_width)
    best = Variable[Any]((Vec3(0.0, 0.0, 1.0), _FAR, _FAR))  # A normal, a distance, and that over the reach.
    with when(solid.radius > 0):
        grown, end = (
            Round(own.spindle, own.radius + solid.radius, own.half_width + solid.radius),
            solid.point(0),
        )
        normal, distance = _off_segment(grown, Segment(end - hub, end * -2.0))
        best.value = normal, distance - solid.radius, 0.0
    with when(solid.radius == 0):
        best.value = Vec3(0.0, 0.0, 1.0), _FAR, -_FAR
        for index in loop(0, solid.outline.faces):
            normal, level = solid.plane(solid.face(index))
            distance = dot(normal, hub) - level
            reaches = distance / own.reach(normal)
            best.value = select(reaches > best.value[2], (normal, distance, reaches), best.value)

        # That face is met first if the wheel's nearest point lies over it. Otherwise an edge is.
        normal, _, reaches = best.value
        foot, outside = hub - own.furthest(normal) * reaches, Variable[Any](0.0)
        with when((reaches > 0) & (reaches < 2)):
            for index in loop(0, solid.outline.faces):
                normal, level = solid.plane(solid.face(index))
                outside.value = maximum(dot(normal, foot) - level - 1e-5 * (1 + abs(level)), outside.value)
        with when(outside.value > 0):
            best.value = Vec3(0.0, 0.0, 1.0), _FAR, _FAR
            for index in loop(0, solid.outline.edges) if edges else ():
                segment = solid.segment(solid.edge(index))
                normal, distance = _off_segment(own, Segment(segment.start - hub, segment.along))
                reaches = distance / own.reach(normal)
                best.value = select(reaches < best.value[2], (normal, distance, reaches), best.value)
    normal, distance, _ = best.value
    return Plane(axes.to_world(normal), own.reach(normal) - distance)


def _meet_profile(ground: Ground, anchor: Vec3, hub: Vec3, base: tuple, wheel: Round) -> Plane:
    """For scalars. The profile stands on a `base`: the hub's height over that, and its slopes."""
    above, slope_x, slope_y = base
    reach, x, left = 1.5 * wheel.radius, anchor.x + hub.x, anchor.y + hub.y > 0
    # Across the profile, the wheel's outline is an ellipse.
    outline = Round(Vec3(1.0, 0.0, 0.0), wheel.radius, wheel.reach(Vec3(1.0, 0.0, 0.0)))
    found = Variable(Plane(Vec3(0.0, 0.0, 1.0), -_FAR))  # type: ignore[arg-type]
    for (start, first), (end, last) in ground.profile_segments(x - reach, x + reach, left):
        start, end = (start - anchor.x) - hub.x, (end - anchor.x) - hub.x
        slope, near, far = (last - first) / (end - start + 1e-20), maximum(start, -reach), minimum(end, reach)
        first, last = first + slope * (near - start), last + slope * (far - end)
        one, other = (Vec3(at, 0.0, z + slope_x * at - above) for at, z in ((near, first), (far, last)))
        normal, distance = _off_segment(outline, Segment(one, other - one))
        buried = (near <= 0) & (far > 0) & (normal.z < 0)
        normal, distance = select(buried, (-normal, -distance), (normal, distance))
        normal = unit(normal - Vec3(0.0, slope_y * normal.z, 0.0))
        with when(buried | (normal.z > -0.1)):
            found.value = merge(found.value, Plane(normal, wheel.reach(normal) - distance))[0]
    return found.value


def _meet_ground(fleet: Fleet, car: Car, support: Support, hub: Vec3, wheel: Round, rough: bool) -> Plane:
    anchor, at = car.body.anchor, car.body.offset + car.motion.moved + hub
    rise = support.height + support.slope_x * at.x + support.slope_y * at.y, support.slope_x, support.slope_y
    if rough:
        rise = fleet.ground.roughened(
            GroundPoint(*rise, None, support.roughness, support.patch),
            anchor,
            at.x,
            at.y,
            car.controls.wave_variant,
        )
    height, slope_x, slope_y = rise
    normal = unit(Vec3(-slope_x, -slope_y, 1.0))
    found = Variable(Plane(normal, wheel.reach(normal) - (at.z - height) * normal.z))
    with when(fleet.ground.has_profile()):
        for lane in lanes_where(wheel.radius > 0):
            lane.put(
                found,
                _meet_profile(fleet.ground, *lane.of((anchor, at, (at.z - height, slope_x, slope_y), wheel))),
            )
    return found.value


def start_from(fleet: Fleet, car: Lanes, slot: Lanes) -> Vec3:
    """For scalars: where a car's centre of mass is from a body's, as a frame begins."""
    ours, theirs = (fleet.bodies.colliders.item(each) for each in (car, slot))
    return (ours.anchor - theirs.anchor) + (ours.offset - theirs.offset)


def centre_from(fleet: Fleet, car: Lanes, slot: Lanes) -> Vec3:
    """The same within a frame."""
    return (
        start_from(fleet, car, slot)
        + fleet.bodies.motions.item(car).moved
        - fleet.bodies.motions.item(slot).moved
    )


def velocity_at(body: Collider, arm: Vec3) -> Vec3:
    moving = body.velocity + cross(body.angular_velocity, arm)
    return select(body.mode == Mode.ASLEEP, ZERO, moving)


def _meet_bodies(
    fleet: Fleet, car: Lanes, index: Any, hub: Vec3, wheel: Round, ground: Plane, edges: bool
) -> Footing:
    """For scalars. It leaves each body's part of the wheel's force in its `Touch`."""
    touches = fleet.touches.item(car).wheels[index]
    found = Variable[Any](Footing(ground, ZERO, 0.0, 0.0, 0.0))  # type: ignore[arg-type]
    for number in loop(0, WHEEL_TOUCHES):
        touch = touches[number]
        with when(touch.body != NO_BODY):
            body, so_far = fleet.bodies.colliders.item(touch.body), found.value
            centre = centre_from(fleet, car, touch.body) + hub
            own = meet_solid(fleet.shapes, body, centre, wheel, edges)
            if not edges:
                own = Plane(own.normal, select(own.normal.z > _STEEPEST_FACE, own.squash, -_FAR))
            plane, kept, gained = merge(so_far.plane, own)
            share = gained / (kept + gained)
            for earlier in loop(0, number):
                touches[earlier].share *= 1 - share
                touches[earlier].normal *= kept
            touch.share, touch.normal = share, own.normal * gained
            velocity = velocity_at(body, centre - wheel.furthest(own.normal))
            found.value = Footing(
                plane,
                mix(so_far.velocity, velocity, share),
                mix(so_far.inverse_effective_mass, touch.inverse_effective_mass, share),
                mix(so_far.body_share, 1.0, share),
                mix(so_far.body_friction, touch.friction, share),
            )
    return found.value


def find_footing(
    fleet: Fleet, group: Lanes, index: Any, hub: Vec3, wheel: Round, *, rolling: bool = True
) -> Footing:
    """For a lane group, and the wheel whose `hub` is given from the centre of mass, in world axes.

    Unless it is `rolling`, it feels neither roughness nor edges, and stands only on faces.
    """
    car, zero = fleet.group(group), widen(0.0)
    support = car.state.wheels[index].support
    ground = _meet_ground(fleet, car, support, hub, wheel, rolling)
    found = Variable(Footing(ground, Vec3(zero, zero, zero), zero, zero, zero))
    for lane in lanes_where(car.state.riding > 0):
        slot = group * device.current().width + lane.number
        with when(fleet.touches.item(slot).wheels[index][0].body != NO_BODY):  # The first is filled first.
            lane.put(found, _meet_bodies(fleet, slot, index, *lane.of((hub, wheel, ground)), rolling))
    footing = found.value
    support.velocity, support.body_share, support.body_friction = (
        footing.velocity,
        footing.body_share,
        footing.body_friction,
    )
    return footing
