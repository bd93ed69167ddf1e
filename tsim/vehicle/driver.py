"""The computer driver. It has the pedals and the wheel that a player has, and nothing else."""

from tsim.compute.flow import gather
from tsim.compute.lanes import Lanes, atan2, clamp, floor, maximum, minimum, ramp, select, sqrt, whole, within
from tsim.constants import GRAVITY
from tsim.ground.terrain import bilinear
from tsim.vehicle.controls import Feel, slide, steering_assists
from tsim.vehicle.course import Course
from tsim.vehicle.line import GRIP_LEVELS, GRIP_STEP
from tsim.vehicle.state import Car, Pedals

_PREVIEW = 0.22  # Seconds ahead at which it steers for a bend: about the car's own lag.
_REACTION = 0.3  # Seconds in which it means to reach the speed that the plan has that far ahead.
_RETURN = 0.55  # Seconds: the time constant of its way back to the line.


def _usable_grip(car: Car, motion: Feel) -> Lanes:
    """What this car can count on, as a factor on the surface's friction."""
    setup = car.setup
    front, rear = setup.axles
    weight, square = setup.mass * GRAVITY, motion.speed * motion.speed
    bare = motion.friction * 2 / (front.grip + rear.grip)

    # The weaker axle decides, helped by its downforce. Load that moves outwards costs grip.
    cornering = minimum(
        *(
            axle.grip * axle.lateral_grip * (1 + axle.downforce * square / (2 * axle.static_load))
            for axle in (front, rear)
        )
    )
    transfer = minimum(motion.friction * setup.com_height / setup.half_track, 1.0)
    cornering *= 1 - setup.load_sensitivity * transfer * transfer
    tipping = 0.8 * setup.half_track / setup.com_height / bare
    braking = 2 * (front.brake_torque + rear.brake_torque) / (setup.radius * weight * 0.75 * bare)
    off_line = 1 - 0.06 * minimum(abs(car.state.race.swerve), 3.0)
    return minimum(cornering, tipping, braking) * car.controls.pace * off_line


def _planned_speed(course: Course, car: Car, motion: Feel) -> Lanes:
    """The lower of the plan's speeds here and a moment ahead."""
    level = clamp(_usable_grip(car, motion) * (1 / GRIP_STEP), 0.0, GRIP_LEVELS - 1.001)

    def read(row: Lanes, below: Lanes) -> list[Lanes]:
        sample, lower = whole(row), whole(below)
        return [
            Lanes(course.speeds[sample, lower + higher, studded]) for studded in (0, 1) for higher in (0, 1)
        ]

    sample, below = car.state.race.sample, floor(level)
    rows = (
        course.row(floor(sample + abs(motion.speed) * lead / course.spacing + 1)) for lead in (0, _REACTION)
    )
    return sqrt(
        minimum(*(bilinear(gather(read, row, below), level - below, car.setup.studs)[0] for row in rows))
    )


def _steer(course: Course, car: Car, motion: Feel) -> Lanes:
    race, setup, speed = car.state.race, car.setup, maximum(motion.speed, 1.0)
    ahead = course.row(floor(race.sample + speed * _PREVIEW / course.spacing + 0.5))

    def read(here: Lanes, there: Lanes) -> tuple:
        station = course.at(here).station
        return (
            course.at(here).guide,
            station.width_left,
            station.width_right,
            course.at(there).guide.curvature,
        )

    guide, left, right, bend = gather(read, course.row(race.sample), ahead)
    aim = guide.offset + car.controls.habit + race.swerve
    aim = clamp(aim, minimum(1.2 - right, guide.offset), maximum(left - 1.2, guide.offset))
    astray = race.offset - select(aim * 0 + course.endless > 0, race.offset, aim)

    # The path that it wants: the line's own bend, and a critically damped return to the line.
    travel = car.body.velocity + motion.forward  # At a standstill, the way that the nose points.
    across, along = (
        travel.y * guide.cosine - travel.x * guide.sine,
        travel.x * guide.cosine + travel.y * guide.sine,
    )
    reach = maximum(speed * _RETURN, 3.0)
    curvature = bend - 2 / reach * (atan2(across, along) + atan2(within(astray, 6.0), reach + reach))
    curvature = within(curvature, 1.25 * motion.friction * GRAVITY / (speed * speed))

    # Steer for that yaw rate and into any slide, but never so far that the front tyres pass their peak.
    angle = setup.wheelbase * curvature + 0.2 * ramp(speed, 2.0, 8.0) * (curvature * speed - motion.yaw_rate)
    angle += slide(motion, 0.5)
    useful = 0.8 * motion.peak_slip + ramp(speed, 5.0, 2.0)
    angle = motion.front_course + within(angle - motion.front_course, useful)
    centre, span = steering_assists(car, motion)
    return within((angle - centre) / span, 1.0)


def drive(course: Course, car: Car, motion: Feel) -> Pedals:
    setup, peak = car.setup, motion.peak_slip
    target = minimum(_planned_speed(course, car, motion), car.state.race.speed_cap)
    wanted = (target - motion.speed) * (1 / _REACTION)

    # It feathers the throttle as wheels spin or the tail steps out, and the brake as a wheel locks.
    crawl = 1 / (1 + abs(motion.speed))
    composure = 1 - ramp(abs(motion.rear_course), 0.55 * peak, 1.2 * peak) * ramp(motion.speed, 4.0, 8.0)
    traction = 1 - ramp(motion.wheelspin, 0.45 * peak, 1.1 * peak + crawl)
    throttle = clamp(0.25 + wanted * 0.25, 0.0, 1.0) * traction * maximum(composure, 0.1)
    full_brake = 2 * (setup.axles[0].brake_torque + setup.axles[1].brake_torque) / (setup.radius * setup.mass)
    brake = clamp(minimum(-wanted - 0.8, motion.friction * GRAVITY) / full_brake, 0.0, 1.0)
    brake *= (1 - ramp(motion.lockup, 0.5 * peak, 1.3 * peak + crawl)) * maximum(composure, 0.3)
    throttle, brake = select(
        target < 0.5, (0.0, maximum(brake, ramp(motion.speed, 2.0, 1.0))), (throttle, brake)
    )
    return Pedals(throttle, brake, _steer(course, car, motion), 0.0)  # type: ignore[arg-type]
