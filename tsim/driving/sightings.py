"""Cars and bodies as a computer driver sees them: along the road and across it.

Small cars race as large ones do, so lengths are given over `Course.size`, and speeds over its root.
"""

from typing import Any

from tsim.collision.colliders import Mode
from tsim.collision.solids import Solid
from tsim.compute.lanes.arithmetic import Lanes, below, floor, maximum, minimum, mix, select, sqrt, within
from tsim.compute.lanes.flow import Variable, loop, when
from tsim.compute.lanes.tables import Record
from tsim.compute.lanes.vectors import Vec3, dot, square
from tsim.driving.course import FleetOnCourse

_LAUNCH = 4.0  # m/s
_STEP = 0.13  # Metres that a car drives over.
_HEADROOM = 2.2  # Metres that it drives under.
_LIGHT = 0.1  # The share of its mass that it can push aside.


class Sighting(Record):
    block = 1
    along: Lanes
    """Metres round the lap, which alone are not scaled."""
    offset: Lanes
    line: Lanes
    """The racing line's offset there."""
    speed: Lanes
    coming_speed: Lanes
    """What it can be expected to do: a grid need not wait for each row to move."""
    pace: Lanes
    """The grip that its driver plans on, or 0 for a player or a body."""
    drift: Lanes
    """Its speed to the left."""
    half_length: Lanes
    """Along the road, as `half_width` is across it."""
    half_width: Lanes
    giving_way: Lanes
    pushable: Lanes


def sight_car(fleet: FleetOnCourse, seen: Any, car: Lanes) -> None:
    course, race, controls = fleet.course, fleet.states.item(car).race, fleet.controls.item(car)
    body, row = fleet.bodies.colliders.item(car), course.row(race.sample)
    there, nose, shrink = course.at(row), body.orientation.axes().x, 1 / Lanes(course.size)
    station, size, velocity = there.station, body.scale * shrink, body.velocity * sqrt(shrink)
    along = select(course.endless > 0, race.sample, row) * course.spacing + race.along
    seen.along = select(below(along, 1e9), along, -1e9)  # A NaN has no order.
    seen.offset, seen.line = race.offset * shrink, there.guide.offset * shrink
    speed = seen.speed = velocity.x * station.cosine + velocity.y * station.sine
    setting_off = (controls.computer > 0) & (race.speed_cap * sqrt(shrink) > speed + 1) & (race.stalled < 2)
    setting_off &= (race.finish < 0) & (race.giving_way == 0)
    seen.coming_speed = select(setting_off, maximum(speed, _LAUNCH), speed)
    seen.pace = race.grip_level * controls.computer
    seen.drift = velocity.y * station.cosine - velocity.x * station.sine
    askew = abs(nose.y * station.cosine - nose.x * station.sine)
    seen.half_length, seen.half_width = size.x / 2, mix(size.y, size.x, askew) / 2
    seen.giving_way = race.giving_way


def sight_body(fleet: FleetOnCourse, seen: Any, car: Lanes, slot: Lanes, horizon: Lanes) -> Lanes:
    """Gives whether the body stands in the way of a car on the road, within about `horizon` metres."""
    own, body = (fleet.bodies.colliders.item(each) for each in (car, slot))
    reach, found = horizon + fleet.bodies.properties.item(slot).reach, Variable[Any](0)
    near = square((body.anchor - own.anchor) + (body.offset - own.offset)) < reach * reach
    with when(near & (body.mode != Mode.OFF)):
        found.value = select(_measure_body(fleet, seen, car, slot), 1, 0)
    return found.value


def _measure_body(fleet: FleetOnCourse, seen: Any, car: Lanes, slot: Lanes) -> Lanes:
    course, body, shrink = fleet.course, fleet.bodies.colliders.item(slot), 1 / Lanes(fleet.course.size)

    def from_road(sample: Lanes) -> tuple[Any, Vec3, Vec3]:
        there = course.at(course.row(sample))
        away = (body.anchor - course.origin(there.station, sample)) + (body.offset - there.station.offset)
        return there, away, Vec3(there.station.cosine, there.station.sine, 0.0)

    sample = Variable(fleet.states.item(car).race.sample)
    for _ in loop(0, 4):
        _, away, forward = from_road(sample.value)
        sample.value = course.held(
            sample.value + floor(within(dot(away, forward) / course.spacing, 100.0) + 0.5)
        )
    there, away, forward = from_road(sample.value)
    directions = forward, Vec3(-forward.y, forward.x, 0.0), there.normal

    axes, solid = body.orientation.axes(), Solid.sized(fleet.shapes, body.shape, body.scale)

    def corner(index: Any) -> list[Lanes]:
        point = away + axes.to_world(solid.point(index))
        return [dot(point, direction) for direction in directions]

    box = Variable([corner(0), corner(0)])
    for index in loop(1, solid.outline.points):
        at = corner(index)
        box.value = [
            list(map(limit, ends, at)) for limit, ends in zip((minimum, maximum), box.value, strict=True)
        ]
    low, high = box.value
    # A ramp or a deck is told from a block by how tall it stands at its near end.
    face = Variable([high[2], low[2]])
    for index in loop(0, solid.outline.points):
        at, (bottom, top) = corner(index), face.value
        with when(at[0] <= mix(low[0], high[0], 0.4) + 1e-3):
            face.value = [minimum(bottom, at[2]), maximum(top, at[2])]
    bottom, top = (face.value[0] - solid.radius) * shrink, (face.value[1] + solid.radius) * shrink

    row = select(course.endless > 0, sample.value, course.row(sample.value))
    seen.along = row * course.spacing + (low[0] + high[0]) / 2
    seen.offset, seen.line = (low[1] + high[1]) / 2 * shrink, there.guide.offset * shrink
    seen.half_length, seen.half_width = (((high[at] - low[at]) / 2 + solid.radius) * shrink for at in (0, 1))
    seen.speed, seen.drift = (dot(body.velocity, each) * sqrt(shrink) for each in directions[:2])
    seen.coming_speed = seen.speed
    lightness = fleet.bodies.properties.item(slot).inverse_mass * fleet.parameters.item(car).mass
    seen.pushable = select(lightness * _LIGHT > 1, 1.0, 0.0)
    station = there.station
    on_road = (low[1] - solid.radius < station.width_left) & (high[1] + solid.radius > -station.width_right)
    return on_road & (top > _STEP) & (top - bottom > _STEP) & (bottom < _HEADROOM)
