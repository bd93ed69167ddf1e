"""The computer driver. It has the pedals and the wheel that a player has, and nothing else.

Its gains came from a search over generated stages and varied setups, for pace without leaving the road.
Slips are counted in knees: the slip at which the tyre's curve begins to flatten.
"""

from functools import partial

from tsim.compute.lanes.arithmetic import (
    Lanes,
    atan2,
    clamp,
    clamp_index,
    floor,
    maximum,
    minimum,
    mix,
    ramp,
    select,
    sqrt,
    whole,
    within,
)
from tsim.compute.lanes.flow import gather
from tsim.constants import GRAVITY
from tsim.driving.course import Course, FleetOnCourse, Guide
from tsim.driving.racing_line import BRAKING_LEVELS, GRIP_LEVELS, GRIP_STEP
from tsim.ground.terrain import bilinear
from tsim.vehicle import controls, tyre
from tsim.vehicle.controls import Feel, steering_assists
from tsim.vehicle.state import Car, Pedals

_PREVIEW = 0.1  # Seconds ahead at which it steers for a bend.
_REACTION = 0.3  # Seconds in which it means to reach the speed that the plan has that far ahead.
_RETURN = 0.7  # Seconds in which it means to turn back towards its path.


def _usable_grip(car: Car, motion: Feel) -> tuple[Lanes, Lanes]:
    """What this car can count on in corners and under braking, as factors on the surface's friction."""
    setup = car.setup
    front, rear = setup.axles
    weight, square = setup.mass * GRAVITY, motion.speed * motion.speed
    bare = motion.friction * 2 / (tyre.grip_factor(front) + tyre.grip_factor(rear))
    roll_rate = front.own_rate - front.mate_rate + rear.own_rate - rear.mate_rate
    brake_torque = front.brake_torque + rear.brake_torque

    # The weaker axle decides. In a corner, the one that is stiffer in roll moves more load, which costs grip.
    # Under braking load moves forwards, and an axle locks when its share of the braking outgrows its load.
    cornering, braking = [], []
    for axle, gains in ((front, 1), (rear, -1)):
        grip = tyre.grip_factor(axle) * (1 + axle.downforce * square / (2 * axle.static_load))
        rolling = (
            weight * setup.com_height / (2 * setup.half_track) * (axle.own_rate - axle.mate_rate) / roll_rate
        )
        moved = minimum(motion.friction * rolling / axle.static_load, 1.0)
        cornering.append(tyre.cornering_factor(grip, moved, setup, axle))
        demand = (
            axle.brake_torque / brake_torque - gains * motion.friction * setup.com_height / setup.wheelbase
        )
        braking.append(grip * 2 * axle.static_load / weight / maximum(demand, 0.01))
    tipping = 0.8 * setup.half_track / setup.com_height / bare
    strength = 2 * brake_torque / (setup.radius * weight * bare)
    return minimum(*cornering, tipping) * car.controls.pace, minimum(*braking, strength) * car.controls.pace


def planned_speed(course: Course, car: Car, motion: Feel, grip: Lanes, braking: Lanes | None = None) -> Lanes:
    """The lower of the plan's speeds here and a moment ahead, on the racing line or in a lane."""
    braking = grip if braking is None else braking
    grip = minimum(grip, braking / BRAKING_LEVELS[0])
    level = clamp_index(grip * (1 / GRIP_STEP), 0.0, GRIP_LEVELS - 1.001)
    brakes = ramp(braking / grip, *BRAKING_LEVELS)

    def read(row: Lanes) -> list[list[Lanes]]:
        lower, upper = (course.plans.item(whole(at)) for at in (row, row + course.count))
        corners = [plan.studs[studs] for studs in (0, 1) for plan in (lower, upper)]
        return [[corner.poor for corner in corners], [corner.good for corner in corners]]

    race, below, squares = car.state.race, floor(level), []
    for lead in (0, _REACTION):
        row = course.row(floor(race.sample + abs(motion.speed) * lead / course.spacing + 1))
        plans = gather(read, course.plan_row(select(race.in_lane > 0.3, 1.0, 0.0), below, row))
        poor, good = (bilinear(corners, level - below, car.setup.studs)[0] for corners in plans)
        squares.append(mix(poor, good, brakes))
    race.grip_level = level
    return sqrt(minimum(*squares))


def _path(course: Course, car: Car, lead: Lanes) -> Guide:
    """The racing line or, in traffic, a lane beside the centre line. Its curvature is `lead` m ahead."""
    race = car.state.race

    def read(row: Lanes, ahead: Lanes) -> tuple:
        here, there = course.at(row), course.at(ahead)
        line = Guide(here.guide.offset, here.guide.cosine, here.guide.sine, there.guide.curvature)
        return line, here.station.cosine, here.station.sine, there.station.curvature

    ahead = course.row(floor(race.sample + lead / course.spacing + 0.5))
    line, cosine, sine, bend = gather(read, course.row(race.sample), ahead)
    offset = mix(line.offset + car.controls.habit + race.home, race.lane, race.in_lane)
    curvature = mix(line.curvature, bend / maximum(1 - bend * race.lane, 0.4), race.in_lane)
    cosine, sine = mix(line.cosine, cosine, race.in_lane), mix(line.sine, sine, race.in_lane)
    turn = curvature * within(race.along, 1.0)  # Since the sample: without it the steering would saw.
    return Guide(offset, cosine - sine * turn, sine + cosine * turn, curvature)


def wanted_curvature(course: Course, car: Car, motion: Feel, reach: Lanes, preview: float) -> Lanes:
    """Its path's own, and a damped return to that path over about `reach` metres.

    It steers for the bend that it will be in `preview` seconds from now.
    """
    path = _path(course, car, maximum(motion.speed, 1.0) * preview)
    travel = car.body.velocity + motion.forward  # At a standstill, the way that the nose points.
    askew = atan2(
        travel.y * path.cosine - travel.x * path.sine, travel.x * path.cosine + travel.y * path.sine
    )
    astray = atan2(within(car.state.race.offset - path.offset, 6.0), reach * 1.6)
    return path.curvature - (askew + astray) / reach


def _steer(course: Course, car: Car, motion: Feel) -> tuple[Lanes, Lanes]:
    """The steering, and the share of the tyres' grip that it asks for."""
    speed = maximum(motion.speed, 1.0)
    reach, tightest = maximum(speed * _RETURN, 1.5), motion.friction * GRAVITY / (speed * speed)
    effort = within(wanted_curvature(course, car, motion, reach, _PREVIEW) / tightest, 2.5)
    curvature = effort * tightest

    # Steer for that yaw rate, and for the rear slip angle that goes with it: which also catches a slide.
    pace = ramp(speed, 2.0, 8.0)
    sliding = motion.rear_course + 1.75 * effort * motion.knee
    angle = car.setup.wheelbase * curvature + pace * (0.1 * (curvature * speed - motion.yaw_rate) + sliding)
    useful = 2.8 * motion.knee + 1 - pace  # Any further, the front tyres would only scrub.
    angle = motion.front_course + within(angle - motion.front_course, useful)
    centre, span = steering_assists(car, motion)
    return within((angle - centre) / span, 1.0), minimum(abs(effort), 1.0)


def drive(course: Course, car: Car, motion: Feel) -> Pedals:
    setup, knee = car.setup, motion.knee
    steer, cornering = _steer(course, car, motion)
    target = minimum(planned_speed(course, car, motion, *_usable_grip(car, motion)), car.state.race.speed_cap)
    wanted = (target - motion.speed) * (1 / _REACTION)

    # It feathers the throttle as wheels spin or the tail steps out, and the brake as a wheel locks.
    crawl, pace = 1 / (1 + abs(motion.speed)), ramp(motion.speed, 4.0, 10.0)
    composure = 1 - 0.9 * ramp(abs(motion.rear_course), 2.2 * knee, 4.4 * knee) * pace
    spin = knee * (1 - 0.65 * cornering * pace)
    traction = 1 - ramp(motion.wheelspin, 2.6 * spin, 4.1 * spin + crawl * crawl)
    throttle = clamp(0.25 + wanted * 0.25, 0.0, 1.0) * traction * composure

    braking = 2 * (setup.axles[0].brake_torque + setup.axles[1].brake_torque) / (setup.radius * setup.mass)
    brake = clamp(minimum(-wanted - 0.8, motion.friction * GRAVITY) / braking, 0.0, 1.0)
    brake *= 1 - ramp(motion.lockup, 1.8 * knee, 2.4 * knee + crawl)
    halt = 0.0, maximum(brake, ramp(motion.speed, 2.0, 1.0))
    throttle, brake = select(target < 0.5, halt, (throttle, brake))
    return Pedals(throttle, brake, steer, 0.0)  # type: ignore[arg-type]


def take_controls(fleet: FleetOnCourse, group: Lanes) -> None:
    """Once a frame: work each rally car as its user or this driver asks."""
    car = fleet.group(group)
    motion = controls.feel(car)
    controls.apply(car, motion, controls.pedals_of(car, motion, partial(drive, fleet.course)), fleet.bodies.h)
