"""The computer driver among other cars and bodies: which lane to take, and how fast it may go.

Each world's cars are kept in order along the road, so a driver looks only at its neighbours in that order.
Lengths and speeds are scaled as a `Sighting`'s are.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tsim.collision.filtering import Filter
from tsim.compute.lanes.arithmetic import Lanes
from tsim.compute.lanes.flow import spread
from tsim.compute.lanes.tables import Table, slot_of
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import Bundle, Launch, func, kernel
from tsim.compute.scan import spread_on_gpu
from tsim.compute.taichi import ti
from tsim.constants import FRAME, GRAVITY, LANE_MARGIN, PASSING_ROOM, TOP_SPEED
from tsim.driving.course import FleetOnCourse
from tsim.driving.sightings import Sighting, sight_body, sight_car
from tsim.vehicle.state import Controls

_AHEAD, _BEHIND = 8, 3  # Neighbours that a driver watches.
_MOST_BODIES = 32  # That it heeds at once.
_LANES = 11  # Offsets that it weighs against the racing line.
_VERGE = 0.6  # Metres past the edge that it will go, slowly, when the road is blocked.
_CLEARLY = 1.06  # How much quicker a driver must be to attack, and to be let by.
_CREEP = 2.5  # m/s at which it edges round a car that has stopped.
_TURN = 12.0  # Seconds for which one stretch has the right of way at a crossing.


@dataclass
class Field(Bundle):
    sightings: Table[Sighting]
    """A row for each car, and then one for the body that each is looking at."""
    order: Buffer
    """(worlds, cars): from the front. Last frame's only saves sorting time, so it is no part of the state."""
    watched: Buffer
    """(worlds,): whether the computer drives any car there."""
    filter: Filter


def lookout(fleet: FleetOnCourse | None, pair_filter: Filter) -> Launch | None:
    """To launch before each frame in which the computer drives, unless every car is alone."""
    if fleet is None or (layout := fleet.bodies.layout).movers < 2:
        return None
    order = Buffer.of(np.arange(layout.worlds * layout.cars).reshape(layout.worlds, layout.cars))
    sightings = Table(Sighting, order.read().size * (1 + bool(layout.bodies)))
    launch = _look_out.bind(fleet, Field(sightings, order, Buffer(layout.worlds, np.int32), pair_filter))
    launch.rehearse()
    return launch


def has_drivers(fleet: FleetOnCourse | None) -> bool:
    """Whether the computer drives any car."""
    return fleet is not None and bool(fleet.controls.blocks()[:, slot_of(Controls, "computer")].any())


@kernel
@func
def _look_out(fleet: FleetOnCourse, field: Field) -> None:
    layout = fleet.bodies.layout
    spread_on_gpu()
    for world in range(layout.worlds):
        field.watched[world] = 0
    spread(256)
    for car in range(layout.worlds * layout.cars):
        sight_car(fleet, field.sightings.item(car), Lanes(car))
        if fleet.controls[car].computer > 0:
            field.watched[car // layout.cars] = 1
    spread(16)
    for world in range(layout.worlds):
        if field.watched[world]:
            _sort(field, world)
    spread(128)
    for index in range(layout.worlds * layout.cars):
        world = index // layout.cars
        if field.watched[world]:
            rank = index - world * layout.cars
            if fleet.controls[field.order[world, rank]].computer > 0:
                _decide(fleet, field, world, rank)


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
    """What a car or a body adds to the cost of each choice of offset. The line moves `sweep` a second."""
    gap, closing, room = _gap(me, them, ahead), me.speed - them.speed, me.half_width + them.half_width
    side = ti.select(them.offset > me.offset, 1.0, -1.0)
    costs = choices * 0.0
    if gap < 1 + 0.5 * ti.max(ti.select(ahead > 0, closing, -closing), 0):  # Alongside: keep to this side.
        past = (choices - them.offset) * side + room + PASSING_ROOM * ti.select(them.pace > 0, 1.0, 0.3)
        costs += ti.select(ti.abs(them.offset - me.offset) > 0.5 * room, 4.0, 0.0) * ti.max(past, 0)
        costs[_LANES] += 4 * ti.max(past[_LANES] + sweep * side * ti.select(them.pace > 0, 1.0, 0.0), 0)
    slower = them.coming_speed < ti.max(me.speed - 2, 1) or (me.pace > _CLEARLY * them.pace and me.speed > 8)
    if ahead > 0 and slower and them.coming_speed < flat_out and them.giving_way == 0:
        # To be passed: keep out of its lane.
        horizon = 10 + 0.5 * me.speed + ti.max(closing, 0) * (2.5 + closing / (2 * braking))
        there = choices
        there[_LANES] += them.line - me.line
        wanted = room + PASSING_ROOM * ti.select(
            ti.abs(them.offset - them.line) > room and them.pace == 0, 0.0, 1.0
        )
        overlap = ti.max(1 - ti.abs(there - them.offset) / wanted, 0)
        costs += 6 * ti.sqrt(overlap) * ti.max(1 - ti.max(gap, 0) / horizon, 0)
    return costs


@func
def _allowance(me: Any, them: Any, ahead: float, lane: float, in_lane: float, braking: float) -> Any:
    """The speed that a car or a body allows; that at which this car may edge round it regardless; and 0 if it
    is next in a queue for a crossing."""
    gap, room, aside = _gap(me, them, ahead), me.half_width + them.half_width, them.offset - me.offset
    cap, creep, free = TOP_SPEED, _CREEP, 1.0
    until = ti.abs(gap) / ti.max(me.speed - them.speed, 1)
    soon = aside + (them.drift - me.drift) * ti.math.clamp(until, 0.6, 1.0)
    if ti.abs(them.speed) < 1 and me.speed > 8:  # What counts is where this car will be when it gets there.
        aside = them.offset - ti.math.mix(
            me.offset, ti.math.mix(them.line, lane, in_lane), ti.min(until, 1.0)
        )
        soon, room = aside, room - 0.2
    if ahead <= 0:
        if gap < 12 and them.pace > _CLEARLY * me.pace and ti.abs(aside) > room and them.speed > 10:
            cap = ti.max(them.speed - 3, 9)  # Let a quicker driver by.
    elif ti.min(ti.abs(aside), ti.abs(soon)) < room + 0.2 or aside * soon < 0:
        # In its path: be able to stop behind it, should it brake as hard.
        spare = gap - ti.select(them.coming_speed < 1, 4.0, 1.5) - 0.3 * ti.max(me.speed, 0)
        cap = ti.sqrt(ti.max(ti.max(them.coming_speed, 0) ** 2 + 2 * braking * spare, 0))
        cap = ti.max(cap, 2 * _CREEP * them.pushable)
        blocked = gap < 5 and ti.abs(lane - them.offset) < them.half_width + 1
        free = ti.select(gap < 15, 1 - them.giving_way, 1.0)
        creep = ti.select(blocked, 0.0, ti.max(gap, 1.0)) * free
    return ti.Vector([cap, creep, free])


@func
def _nearing(car: Any, short: float, braking: float) -> Any:
    """For a car whose nose is `short` of a crossing: whether it cannot stop, and whether it is near."""
    speed = ti.max(car.speed, 0)
    stopping = speed * speed / (2 * braking)
    return ti.Vector([short < 0.8 * stopping, short < 1.5 * stopping + speed + 6])


@func
def _crossing_speed(fleet: FleetOnCourse, field: Field, world: int, car: int, braking: float) -> float:
    """That at which a car can stop short of a crossing, if it must give way there.

    It gives way to a car that cannot stop. Otherwise the two stretches have the right of way by turns.
    """
    course, cars, me, race = fleet.course, field.order.shape[1], field.sightings[car], fleet.states[car].race
    crossing, allowed = course.at(course.row(race.sample)).crossing, TOP_SPEED
    short = (crossing.ahead - race.along - crossing.half_length) / course.size - me.half_length
    own, their_turn = (
        _nearing(me, short, braking),
        int(race.clock * (FRAME / _TURN) + crossing.first) % 2 == 0,
    )
    if short > -0.5 and own[1] and (not own[0] or me.giving_way > 0):
        for other in range(world * cars, (world + 1) * cars):
            them = field.sightings[other]
            before = course.between(them.along, crossing.other) / course.size
            shared = crossing.half_length / course.size + them.half_length
            theirs = _nearing(them, before - shared, braking)
            if before > -shared and other != car and (theirs[0] or (theirs[1] and their_turn)):
                allowed = ti.sqrt(1.3 * braking * ti.max(short - 1.5 - 0.3 * me.speed, 0))
    return allowed


@func
def _decide(fleet: FleetOnCourse, field: Field, world: int, rank: int) -> None:
    course, layout, car = fleet.course, fleet.bodies.layout, field.order[world, rank]
    me, race, controls = field.sightings[car], fleet.states[car].race, fleet.controls[car]
    row, size, quick = course.row(race.sample), course.size, ti.sqrt(course.size)
    station, lane, speed_cap = course.at(row).station, race.lane / size, race.speed_cap / quick
    braking = 0.5 * GRAVITY * fleet.states.item(car).wheels[0].tyre.friction
    plan = course.plans.item(int(course.plan_row(1.0, ti.floor(race.grip_level + 0.5), row)))
    flat_out = ti.sqrt(plan.studs[int(fleet.parameters[car].studs + 0.5)].good) / quick

    # The last choice is the racing line itself. On wide ground the others lie either side of the car.
    line, second = me.line + (controls.habit + race.home) / size, ti.floor(me.speed * size / course.spacing)
    sweep = course.at(course.row(race.sample + second)).guide.offset / size - me.line
    held_up = speed_cap <= _CREEP or (race.in_lane > 0 and me.speed < 6 and race.stalled > 0.7)
    margin = ti.select(held_up and race.giving_way == 0, -_VERGE, LANE_MARGIN)
    low = ti.min(ti.max(margin - station.width_right / size, me.offset - 5), line)
    high = ti.max(ti.min(station.width_left / size - margin, me.offset + 5), line)
    choices = ti.Vector([low + (high - low) * (k / (_LANES - 1)) for k in ti.static(range(_LANES))] + [line])
    costs = 0.1 * ti.abs(choices - line) + 0.15 * ti.abs(choices - me.offset)
    # Leaving the line costs time, and is unsafe above the speed at which a lane is flat out.
    costs[_LANES] -= ti.select(race.in_lane > 0.5, 0.1, 0.4) + ti.max(me.speed - flat_out - 1, 0)

    allowed, neighbours = ti.Vector([TOP_SPEED, _CREEP, 1.0]), ti.min(_AHEAD + _BEHIND, layout.cars - 1)
    horizon = size * (15 + 2 * ti.abs(me.speed) + me.speed * me.speed / (2 * braking))
    chased, bodies, own = 0.0, 0, car - world * layout.cars
    for step in range(neighbours + layout.bodies):
        seen, member, heeded = layout.worlds * layout.cars + car, layout.cars + step - neighbours, 1
        if step < neighbours:
            seen = field.order[
                world, (rank + ti.select(step < _AHEAD, -1 - step, step - _AHEAD + 1)) % layout.cars
            ]
            member = seen - world * layout.cars
        elif bodies < _MOST_BODIES:
            slot = layout.slot(Lanes(world), Lanes(member))
            heeded = sight_body(fleet, field.sightings.item(seen), Lanes(car), slot, Lanes(horizon))
        else:
            break
        if heeded:
            them = field.sightings[seen]
            ahead = course.between(me.along, them.along) / size
            behind = step >= neighbours and ahead < -them.half_length - me.half_length
            if field.filter.lets_collide(world, ti.min(own, member), ti.max(own, member)) and not behind:
                costs += _hindrance(me, them, ahead, choices, sweep, braking, flat_out)
                allowed = ti.min(allowed, _allowance(me, them, ahead, lane, race.in_lane, braking))
                bodies += step >= neighbours
                close = (
                    ahead < 0 and 1 < _gap(me, them, ahead) < 6 + 0.4 * me.speed and them.speed > me.speed - 6
                )
                chased = ti.select(close and them.pace < _CLEARLY * me.pace, 1.0, chased)

    # With an equal on its tail, a good driver covers the inside of the next corner.
    corner = course.at(course.row(race.sample + 3 * second)).station.curvature * size
    if chased > 0 and ti.abs(corner) > 1 / 60 and ti.abs(station.curvature) * size < 1 / 150:
        inside = ti.select(corner > 0, high, low)
        costs += 0.9 * controls.flair * ti.max(ti.abs(choices - inside) - 0.4 * (high - low), 0)

    best, goal = costs[_LANES], line
    for k in ti.static(range(_LANES)):
        goal, best = ti.select(costs[k] < best, choices[k], goal), ti.min(costs[k], best)
    leaving, crossing = best < costs[_LANES], _crossing_speed(fleet, field, world, car, braking)
    start, change = ti.select(race.in_lane > 0, lane, me.offset), FRAME / quick
    race.lane = (start + ti.math.clamp(goal - start, -3 * change, 3 * change)) * size
    race.in_lane = ti.math.clamp(race.in_lane + ti.select(leaving, 3 * change, -change), 0.0, 1.0)
    cap = ti.min(ti.max(allowed[0], ti.select(leaving, allowed[1], 0.0)), crossing)
    race.speed_cap = ti.select(cap < TOP_SPEED, cap * quick, TOP_SPEED)
    race.giving_way = ti.select(crossing < TOP_SPEED or allowed[2] == 0, 1.0, 0.0)
