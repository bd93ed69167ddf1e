"""The computer driver of a classic car. It takes the same line and plan of speeds as that of a rally car."""

from functools import partial

from tsim.compute.lanes.arithmetic import Lanes, clamp, maximum, minimum, ramp, select, sqrt, within
from tsim.constants import GRAVITY
from tsim.driving.course import Course, FleetOnCourse
from tsim.driving.path import path_of, planned_square
from tsim.vehicle import classic
from tsim.vehicle.classic import footing, steer_for, steering
from tsim.vehicle.controls import Feel
from tsim.vehicle.state import Car, Pedals
from tsim.vehicle.tyres.contact_patch import grip_factor

_DARING = 0.66  # The share of its grip that the computer driver plans on.
_PREVIEW = 0.3  # Seconds ahead at which that driver steers for a bend: early, since its course follows late.
_RETURN = 0.55  # Seconds in which it means to turn back towards its path.


def take_controls(fleet: FleetOnCourse, group: Lanes) -> None:
    classic.take_controls(fleet, group, partial(_drive, fleet.course))


def _drive(course: Course, car: Car, motion: Feel) -> Pedals:
    setup, own, speed = car.setup, car.setup.classic, maximum(motion.speed, 1.0)
    tyres = minimum(*map(grip_factor, setup.axles))
    brakes = own.braking * tyres / (0.87 * GRAVITY * motion.friction)
    # A loose tail needs a wide angle for its force, and long to swing from one side to the other.
    grip = minimum(tyres * _DARING * minimum(sqrt(minimum(own.front_rate, own.rear_rate) / 4), 1.0), brakes)
    grip *= car.controls.pace
    squares = (planned_square(course, car, speed * lead, grip, grip * 0.9) for lead in (0, _PREVIEW))
    target = sqrt(minimum(*squares))
    wanted = (target - motion.speed) * 3

    curvature = path_of(course, car, motion, speed * _PREVIEW).returning(maximum(speed * _RETURN, 2.0), 1.6)
    turn = within(curvature * speed, 1.4 * motion.friction * GRAVITY / speed)
    # Its course follows its nose late, so it turns the nose further, until the tail is far enough out.
    drift = turn / (own.rear_rate * footing(motion.friction)) * ramp(speed, 3.0, 8.0)
    yaw_rate = turn + 3 * (within(drift, 0.6) + motion.rear_course)
    centre, span = steering(car, motion)
    steer = within((motion.rear_course + steer_for(car, motion, yaw_rate) - centre) / span, 1.0)
    throttle = select(target < 0.5, 0.0, clamp(0.3 + wanted / own.acceleration, 0.0, 1.0))
    brake = select(target < 0.5, 1.0, clamp((-wanted - 1) / own.braking, 0.0, 1.0))
    return Pedals(throttle, brake, steer, 0.0)  # type: ignore[arg-type]
