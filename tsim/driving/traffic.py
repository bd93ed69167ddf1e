"""The computer driver among other cars: which lane to take, and how fast it may follow.

Each world's cars are kept in order along the road, so a driver looks only at its neighbours in that order.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tsim.compute.lanes.arithmetic import Lanes, below, maximum, mix, select
from tsim.compute.lanes.flow import spread
from tsim.compute.lanes.tables import Record, Table, slot_of
from tsim.compute.runtime import device
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import Bundle, func, kernel
from tsim.compute.scan import spread_on_gpu
from tsim.compute.taichi import ti
from tsim.constants import FRAME, GRAVITY, LANE_MARGIN, PASSING_ROOM, TOP_SPEED
from tsim.driving.course import FleetOnCourse
from tsim.vehicle.state import Controls

_AHEAD, _BEHIND = 8, 3  # Neighbours that a driver watches.
_LANES = 11  # Offsets that it weighs against the racing line.
_VERGE = 0.6  # Metres past the edge that it will go, slowly, when the road is blocked.
_LAUNCH = 4.0  # m/s
_CLEARLY = 1.04  # How much quicker a driver must be to attack, and to be let by.
_CREEP = 2.5  # m/s at which it edges round a car that has stopped.


class Sighting(Record):
    """A car as others see it."""

    block = 1
    along: Lanes
    """Metres round the lap."""
    offset: Lanes
    speed: Lanes
    coming_speed: Lanes
    """What it can be expected to do: a grid need not wait for each row to move."""
    pace: Lanes
    """The grip that its driver plans on, or 0 for a player."""
    drift: Lanes
    """Its speed to the left."""
    half_length: Lanes
    """Along the road, as `half_width` is across it."""
    half_width: Lanes


@dataclass
class Field(Bundle):
    sightings: Table[Sighting]
    order: Buffer
    """(worlds, cars): from the front. Last frame's only saves sorting time, so it is no part of the state."""
    watched: Buffer
    """(worlds,): whether the computer drives any car there."""


def lookout(fleet: FleetOnCourse | None) -> Callable[[], None] | None:
    """To call before each frame, unless every car is alone."""
    if fleet is None or (layout := fleet.bodies.layout).cars < 2:
        return None
    order = Buffer.of(np.arange(layout.worlds * layout.cars).reshape(layout.worlds, layout.cars))
    field = Field(Table(Sighting, order.read().size), order, Buffer(layout.worlds, np.int32))
    launch = _look_out.bind(fleet, field)
    launch.rehearse()
    if not device.current().is_cpu:
        return launch
    computers = fleet.controls.blocks()[:, slot_of(Controls, "computer")]  # A view, and so always up to date.
    return lambda: launch() if computers.any() else None


@kernel
@func
def _look_out(fleet: FleetOnCourse, field: Field) -> None:
    layout = fleet.bodies.layout
    spread_on_gpu()
    for world in range(layout.worlds):
        field.watched[world] = 0
    spread_on_gpu()
    for car in range(layout.worlds * layout.cars):
        if fleet.controls[car].computer > 0:
            field.watched[car // layout.cars] = 1
    spread(16)
    for world in range(layout.worlds):
        if field.watched[world]:
            for car in range(world * layout.cars, (world + 1) * layout.cars):
                _sight(fleet, field, Lanes(car))
            _sort(field, world)
    spread(128)
    for index in range(layout.worlds * layout.cars):
        world = index // layout.cars
        if field.watched[world]:
            rank = index - world * layout.cars
            if fleet.controls[field.order[world, rank]].computer > 0:
                _decide(fleet, field, world, rank)


def _sight(fleet: FleetOnCourse, field: Field, car: Lanes) -> None:
    course, race, seen = fleet.course, fleet.states.item(car).race, field.sightings.item(car)
    body, row = fleet.bodies.colliders.item(car), course.row(race.sample)
    station, nose, size = course.at(row).station, body.orientation.axes().x, body.scale
    along = select(course.endless > 0, race.sample, row) * course.spacing + race.along
    seen.along, seen.offset = select(below(along, 1e9), along, -1e9), race.offset  # A NaN has no order.
    speed = seen.speed = body.velocity.x * station.cosine + body.velocity.y * station.sine
    setting_off = (fleet.controls.item(car).computer > 0) & (race.speed_cap > speed) & (race.stalled < 2)
    seen.coming_speed = select(setting_off & (race.finish < 0), maximum(speed, _LAUNCH), speed)
    seen.pace = race.grip_level * fleet.controls.item(car).computer
    seen.drift = body.velocity.y * station.cosine - body.velocity.x * station.sine
    askew = abs(nose.y * station.cosine - nose.x * station.sine)
    seen.half_length, seen.half_width = size.x / 2, mix(size.y, size.x, askew) / 2


@func
def _sort(field: Field, world: int) -> None:
    """By insertion, since the order seldom changes."""
    for rank in range(1, field.order.shape[1]):
        car, place = field.order[world, rank], rank
        along = field.sightings[car].along
        while place > 0:
            other = field.order[world, place - 1]
            theirs = field.sightings[other].along
            if theirs > along or (theirs == along and other < car):
                break
            field.order[world, place] = other
            place -= 1
        field.order[world, place] = car


@func
def _gap(me: Any, them: Any, ahead: float) -> float:
    """Between bumpers."""
    return ti.abs(ahead) - me.half_length - them.half_length


@func
def _hindrance(
    me: Any, them: Any, ahead: float, choices: Any, sweep: float, braking: float, flat_out: float
) -> Any:
    """What another car adds to the cost of each choice of offset. The line moves by `sweep` in a second."""
    gap, closing, room = _gap(me, them, ahead), me.speed - them.speed, me.half_width + them.half_width
    side = ti.select(them.offset > me.offset, 1.0, -1.0)
    costs = choices * 0.0
    if gap < 1 + 0.5 * ti.max(ti.select(ahead > 0, closing, -closing), 0):  # Alongside: keep to this side.
        past = (choices - them.offset) * side + room + PASSING_ROOM
        costs += ti.select(ti.abs(them.offset - me.offset) > 0.5 * room, 4.0, 0.0) * ti.max(past, 0)
        costs[_LANES] += 4 * ti.max(past[_LANES] + sweep * side, 0)
    slower = them.coming_speed < ti.max(me.speed - 2, 1) or (me.pace > _CLEARLY * them.pace and me.speed > 8)
    if ahead > 0 and slower and them.coming_speed < flat_out:  # To be passed: keep out of its lane.
        horizon = 10 + 0.5 * me.speed + ti.max(closing, 0) * (2.5 + closing / (2 * braking))
        overlap = ti.max(1 - ti.abs(choices - them.offset) / (room + PASSING_ROOM), 0)
        costs += 6 * ti.sqrt(overlap) * ti.max(1 - ti.max(gap, 0) / horizon, 0)
    return costs


@func
def _allowance(me: Any, them: Any, ahead: float, lane: float, braking: float) -> Any:
    """The speed that another car allows, and the speed at which this one may edge round it regardless."""
    gap, room, aside = _gap(me, them, ahead), me.half_width + them.half_width, them.offset - me.offset
    cap, creep = TOP_SPEED, _CREEP
    until = ti.math.clamp(ti.abs(gap) / ti.max(me.speed - them.speed, 1), 0.6, 1.0)
    soon = aside + (them.drift - me.drift) * until
    if ahead <= 0:
        if gap < 12 and them.pace > _CLEARLY * me.pace and ti.abs(aside) > room and them.speed > 10:
            cap = ti.max(them.speed - 3, 9)  # Let a quicker driver by.
    elif ti.min(ti.abs(aside), ti.abs(soon)) < room + 0.2 or aside * soon < 0:
        # In its path: be able to stop behind it, should it brake as hard.
        spare = gap - ti.select(them.coming_speed < 1, 4.0, 1.5) - 0.3 * ti.max(me.speed, 0)
        cap = ti.sqrt(ti.max(ti.max(them.coming_speed, 0) ** 2 + 2 * braking * spare, 0))
        blocked = gap < 5 and ti.abs(lane - them.offset) < them.half_width + 1
        creep = ti.select(blocked, 0.0, ti.max(gap, 1.0))
    return ti.Vector([cap, creep])


@func
def _decide(fleet: FleetOnCourse, field: Field, world: int, rank: int) -> None:
    course, cars, car = fleet.course, field.order.shape[1], field.order[world, rank]
    me, race = field.sightings[car], fleet.states[car].race
    row = course.row(race.sample)
    sample, lap = course.at(row), course.count * course.spacing
    braking = 0.5 * GRAVITY * fleet.states.item(car).wheels[0].tyre.friction
    plan = course.plans.item(int(course.plan_row(1.0, ti.floor(race.grip_level), row)))
    flat_out = ti.sqrt(plan.studs[int(fleet.parameters[car].studs + 0.5)].good)

    # The last choice is the racing line itself. On wide ground the others lie either side of the car.
    line = sample.guide.offset + fleet.controls[car].habit + race.home
    sweep = course.at(course.row(race.sample + ti.floor(me.speed))).guide.offset - sample.guide.offset
    held_up = race.speed_cap <= _CREEP or (race.in_lane > 0 and me.speed < 6 and race.stalled > 0.7)
    margin = ti.select(held_up, -_VERGE, LANE_MARGIN)
    low = ti.min(ti.max(margin - sample.station.width_right, me.offset - 5), line)
    high = ti.max(ti.min(sample.station.width_left - margin, me.offset + 5), line)
    choices = ti.Vector([low + (high - low) * (k / (_LANES - 1)) for k in ti.static(range(_LANES))] + [line])
    costs = 0.1 * ti.abs(choices - line) + 0.15 * ti.abs(choices - me.offset)
    # Leaving the line costs time, and is unsafe above the speed at which a lane is flat out.
    costs[_LANES] -= ti.select(race.in_lane > 0.5, 0.1, 0.4) + ti.max(me.speed - flat_out - 1, 0)

    allowed = ti.Vector([TOP_SPEED, _CREEP])
    for step in range(ti.min(_AHEAD + _BEHIND, cars - 1)):
        neighbour = (rank + ti.select(step < _AHEAD, -1 - step, step - _AHEAD + 1)) % cars
        them = field.sightings[field.order[world, neighbour]]
        ahead = them.along - me.along
        ahead -= ti.select(course.closed > course.endless, lap * ti.floor(ahead / lap + 0.5), 0.0)
        costs += _hindrance(me, them, ahead, choices, sweep, braking, flat_out)
        allowed = ti.min(allowed, _allowance(me, them, ahead, race.lane, braking))

    best, lane = costs[_LANES], line
    for k in ti.static(range(_LANES)):
        lane, best = ti.select(costs[k] < best, choices[k], lane), ti.min(costs[k], best)
    leaving = best < costs[_LANES]
    start = ti.select(race.in_lane > 0, race.lane, me.offset)
    race.lane = start + ti.math.clamp(lane - start, -3 * FRAME, 3 * FRAME)
    race.in_lane = ti.math.clamp(race.in_lane + ti.select(leaving, 3 * FRAME, -FRAME), 0.0, 1.0)
    race.speed_cap = ti.max(allowed[0], ti.select(leaving, allowed[1], 0.0))
