"""The kernels of Rally-v0: what an action does, what is observed, and what it is worth.

Trained policies depend on all of this. A change of order, unit or meaning makes a new version.
"""

import math
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike

from tsim.compute.lanes.arithmetic import (
    Lanes,
    atan2,
    below,
    clamp,
    floor,
    leaves,
    maximum,
    select,
    total,
    whole,
    within,
)
from tsim.compute.lanes.flow import gather, items_of, parallel, scatter, when
from tsim.compute.lanes.tables import Many, Record, Table
from tsim.compute.lanes.vectors import Vec3, unit
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import Bundle, kernel, lane_kernel
from tsim.driving.course import FleetOnCourse
from tsim.vehicle.controls import feel
from tsim.vehicle.state import Car

AHEAD = (5.0, 10.0, 20.0, 30.0, 45.0, 60.0, 85.0, 120.0)
"""Metres along the road to each point that is observed."""
OFF_ROAD = 3.0
"""Metres from the road's edge to the centre of mass, at which an episode ends."""
LIMITS = (
    *(100, 100, 100),  # Velocity: forward, left, up.
    *(20, 20, 20),  # Angular velocity.
    *(1, 1, 1),  # The vertical, in the car's axes.
    *(1.2, 1600, 6),  # The road wheels' angle, engine speed and gear.
    *(10,) * 4,  # Slip ratios.
    *(math.pi / 2,) * 4,  # Slip angles.
    *(100, math.pi, 100, 100, 5),  # Offset, heading from the road's, room to left and right, and friction.
    *(250, 250, 250, 1) * len(AHEAD),  # Each point ahead: forward, left, up, and its curvature.
)
"""Each observation is held within ± this."""
ENDINGS = ("finished", "off_road", "overturned", "diverged")
"""Why an episode terminates."""


class Outcome(Record):
    reward: Lanes
    progress: Lanes
    endings: Annotated[Many[Lanes], len(ENDINGS)]
    """Each is 1 if it holds."""


class Before(Record):
    """Where the step began."""

    sample: Lanes
    along: Lanes


@dataclass
class Task(Bundle):
    fleet: FleetOnCourse
    actions: Buffer
    """(cars, 3): throttle, steer and handbrake."""
    before: Table[Before]
    observations: Buffer
    """(cars, n). The lidar's follow those of LIMITS."""
    outcomes: Table[Outcome]


def controls_for(action: ArrayLike) -> dict[str, Any]:
    """What `act` does, as keywords for `drive`."""
    throttle, steer, handbrake = np.clip(action, (-1, -1, 0), 1).tolist()
    return {"throttle": throttle, "steer": steer, "handbrake": handbrake}


@kernel
def act(task: Task) -> None:
    fleet = task.fleet
    for car in parallel(0, task.actions.shape[0], 2048):
        controls, race, before = fleet.controls.item(car), fleet.states.item(car).race, task.before.item(car)
        controls.throttle, controls.steer = (within(Lanes(task.actions[car, axis]), 1.0) for axis in (0, 1))
        controls.handbrake = clamp(Lanes(task.actions[car, 2]), 0.0, 1.0)
        before.sample, before.along = race.sample, race.along


@lane_kernel
def observe(task: Task, groups: Any) -> None:
    for group in parallel(0, groups, 4):
        car, course = task.fleet.group(group), task.fleet.course
        body, state, race, axes = car.body, car.state, car.state.race, car.body.orientation.axes()
        velocity, nose = axes.to_local(body.velocity), unit(Vec3(axes.x.x, axes.x.y, 0.0))
        seen = [velocity, axes.to_local(body.angular_velocity), axes.x.z, axes.y.z, axes.z.z]
        seen += state.steer_angle, state.engine_speed, state.gear
        slips = [list(wheel.tyre.slip) for wheel in state.wheels]
        seen += [ratio for ratio, _ in slips], [atan2(tangent, tangent * 0 + 1) for _, tangent in slips]
        here = gather(lambda row: task.fleet.course.at(row).station, course.row(race.sample))
        left, right = here.width_left - race.offset, here.width_right + race.offset
        heading = atan2(nose.y * here.cosine - nose.x * here.sine, nose.x * here.cosine + nose.y * here.sine)
        seen += race.offset, heading - here.curvature * race.along, left, right, feel(car).friction
        seen += [_road_ahead(task.fleet, car, nose, distance) for distance in AHEAD]
        _note(task.observations, group, leaves(seen))

        before, outcome = task.before.group(group), task.outcomes.group(group)
        gained = (race.sample - before.sample) * course.spacing + (race.along - before.along)
        gained = select(race.clock > 0, gained, 0.0)  # Or the episode has just begun.
        sound = below(gained + total(leaves(velocity)), 1e30)
        outcome.reward = select(sound, gained, 0.0)
        for slot, ending in enumerate((race.finish >= 0, maximum(-left, -right) >= OFF_ROAD, axes.z.z <= 0)):
            outcome.endings[slot] = select(sound & ending, 1.0, 0.0)
        outcome.endings[ENDINGS.index("diverged")] = select(sound, 0.0, 1.0)
        outcome.progress = select(sound, race.sample * course.spacing + race.along - course.start, 0.0)


def _note(observations: Buffer, group: Lanes, values: list[Lanes]) -> None:
    def write(car: Lanes, row: list[Lanes]) -> None:
        with when(whole(car) < observations.shape[0]):
            for column, value in enumerate(row):
                observations[whole(car), column] = value

    held = zip(values, map(float, LIMITS), strict=True)
    scatter(
        write,
        items_of(group),
        [select(below(value, 1e30), within(value, limit), 0.0) for value, limit in held],
    )


def _road_ahead(fleet: FleetOnCourse, car: Car, nose: Vec3, distance: float) -> tuple[Vec3, Lanes]:
    """A point of the centre line from the car, in level axes that turn with its nose, and the curvature."""
    course, race = fleet.course, car.state.race
    exact = (race.along + distance) / course.spacing
    sample = course.held(race.sample + floor(exact + 0.5))
    station = gather(lambda row: course.at(row).station, course.row(sample))
    away = (course.origin(station, sample) - car.body.anchor) + (station.offset - car.body.offset)
    away += Vec3(station.cosine, station.sine, 0.0) * ((exact - (sample - race.sample)) * course.spacing)
    return Vec3(
        away.x * nose.x + away.y * nose.y, away.y * nose.x - away.x * nose.y, away.z
    ), station.curvature
