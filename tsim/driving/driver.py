"""The computer driver. It has the pedals and the wheel that a player has, and nothing else.

Its gains came from a search over generated stages, circuits and varied setups, for pace without leaving the
road. Slips are counted in knees, as in `limit`.
"""

from dataclasses import dataclass
from functools import partial

from tsim.compute.lanes.arithmetic import (
    Lanes,
    clamp,
    maximum,
    minimum,
    mix,
    ramp,
    select,
    sign,
    sqrt,
    within,
)
from tsim.constants import FRAME, GRAVITY
from tsim.driving.course import Course, FleetOnCourse
from tsim.driving.limit import Limit, Strain, learn, limit_of
from tsim.driving.path import Path, path_of, planned_square
from tsim.vehicle import controls
from tsim.vehicle.controls import Feel, steering_assists, traction_limit
from tsim.vehicle.drivetrain import throttle_for, torque_at
from tsim.vehicle.state import Car, Pedals
from tsim.vehicle.tyres.contact_patch import cornering_knee

_WHEELBASE = 2.55  # m, of the car for which times and speeds are given. They go with the root of it.
_REACTION = 0.267  # Seconds in which it means to reach the speed that the plan has that far ahead.
_FAST_BENDS = 0.08  # The share of its grip that it keeps in hand at 45 m/s, where a mistake cannot be undone.
_WIDEST_SLIDE = 0.3  # Radians.
_HAIRPIN = 47.0  # Metres: the radius below which it pulls the handbrake on loose ground.


@dataclass(frozen=True)
class _Bend:
    """How it is turning."""

    quick: Lanes
    """The factor on times and speeds for a car of this size."""
    lag: Lanes
    """Seconds by which the car's course follows its nose."""
    pace: Lanes
    """0 at a crawl, where slip angles mean nothing, and 1 at speed."""
    effort: Lanes
    """The share of its limit that it turns with: positive to the left."""
    sliding: Lanes
    """From 0 for a tidy corner to 1 for a rally driver's."""
    strain: Strain


def _spinning(car: Car, motion: Feel) -> Lanes:
    """The angle by which the tail is further out than any slide that it wants."""
    return motion.rear_course - within(motion.rear_course, minimum(_WIDEST_SLIDE, 0.65 * car.setup.lock))


def _steer(car: Car, motion: Feel, bend: _Bend, curvature: Lanes) -> Lanes:
    """For that curvature, and for the slip angles that go with it: which also catches a slide."""
    setup, race, speed = car.setup, car.state.race, maximum(motion.speed, bend.quick)
    front, rear = (cornering_knee(motion.knee, axle) for axle in setup.axles)
    cube = bend.effort * bend.effort * bend.effort
    knees, pace = 1.26 * bend.effort + 0.89 * cube, ramp(speed, 2 * bend.quick, 7 * bend.quick)
    tail = motion.rear_course + rear * (knees + 1.76 * bend.sliding * cube)
    turning = curvature * speed - motion.yaw_rate
    correction = tail + 0.35 * within(tail, 4.3 * rear) + (0.098 * bend.quick + 0.084 * bend.lag) * turning
    correction += 1.5 * _spinning(car, motion)
    angle = setup.wheelbase * curvature + pace * ((front - rear) * knees + correction + race.trim)

    useful = 3.07 * front + 1 - pace  # Any further, the front tyres would only scrub.
    beyond = angle - motion.front_course
    race.trim += FRAME * (select(abs(beyond) < useful, 0.29 * turning * pace, 0.0) - 2.1 * race.trim)
    # Its hands do not follow every bump.
    angle = mix(
        car.state.steer_angle,
        motion.front_course + within(beyond, useful),
        minimum(0.31 / sqrt(bend.quick), 1.0),
    )
    centre, span = steering_assists(car, motion)
    return within((angle - centre) / span, 1.0)


def _plan(
    course: Course, car: Car, motion: Feel, path: Path, limit: Limit, quick: Lanes
) -> tuple[Lanes, Lanes]:
    """The acceleration that brings it to its planned speed in a moment, and the square of that speed."""
    square, lead = motion.speed * motion.speed, maximum(motion.speed, 2 * quick) * _REACTION * quick
    # Wings count at the speed of the coming bend, and under braking at half way there.
    apex = path.apex * limit.cornering
    apex = minimum(apex / maximum(1 - limit.wings * apex, 0.3), square)
    cornering, mean = (
        limit.sideways(apex) * (1 - _FAST_BENDS * ramp(apex, 20.0**2, 45.0**2)),
        (apex + square) / 2,
    )
    braking = limit.slowing(mean) + car.setup.drag * mean / car.setup.mass
    target = planned_square(
        course, car, lead / path.stretch, cornering / limit.surface, braking / limit.surface
    )
    return (target - square * sign(motion.speed)) / (2 * lead), target


def _throttle(car: Car, motion: Feel, bend: _Bend, torque: Lanes, h: Lanes) -> Lanes:
    """For a torque at the wheels. It feathers the throttle as they spin, or as either end lets go."""
    front_share, tail = car.setup.front_share, abs(bend.strain.rear)
    spin = motion.knee * (3.03 - 1.5 * bend.effort * bend.effort * bend.pace) * (1 + 0.7 * bend.sliding)
    throttle = minimum(
        throttle_for(car, torque / maximum(car.state.ratio, 0.1)), traction_limit(car, motion, spin, h)
    )
    throttle *= 1 - 0.94 * ramp(tail - 4.2 * bend.sliding, 3.17, 4.3) * minimum(2 - 2 * front_share, 1.0)
    throttle *= 1 - 0.62 * ramp(abs(bend.strain.front), 2.0, 3.0)
    # Nor does it let the engine's braking drag the tail round.
    neutral = throttle_for(car, torque * 0) * ramp(tail - 1.2 * bend.sliding, 1.13, 2.13) * (1 - front_share)
    pulling = (
        0.5 * front_share * ramp(abs(_spinning(car, motion)), 0.12, 0.3)
    )  # Driven front wheels end a slide.
    return maximum(throttle, neutral, pulling)


def _brake(car: Car, motion: Feel, bend: _Bend, limit: Limit, slowing: Lanes) -> Lanes:
    """For a deceleration. It eases off as a wheel locks, and as the tail steps out unless it is very late."""
    most, crawl = (
        1.39 * limit.slowing(motion.speed * motion.speed) / car.controls.pace,
        1 / (1 + abs(motion.speed)),
    )
    brake = clamp(minimum(slowing, most) / limit.brakes, 0.0, 1.0)
    brake *= 1 - ramp(motion.lockup, 3.95 * motion.knee, 4.67 * motion.knee + crawl)
    easing = 0.7 - 0.28 * ramp(slowing / most, 1.0, 3.0)
    return brake * (1 - easing * ramp(abs(bend.strain.rear) - 1.2 * bend.sliding, 2.0, 3.5))


def _handbrake(car: Car, bend: _Bend, path: Path) -> Lanes:
    """On loose ground it brings the tail round, into a tight bend: all the more if the throttle cannot."""
    radius = _HAIRPIN * bend.quick * bend.quick * (1 + 0.2 * ramp(car.setup.front_share, 0.5, 1.0))
    tight = ramp(abs(path.curvature) * radius, 0.7, 1.3) * ramp(abs(bend.effort), 0.6, 0.9)
    short = 2.93 - (bend.strain.rear - 2 * path.astray) * sign(bend.effort)
    return clamp(0.55 * short * tight * bend.sliding * bend.pace, 0.0, 1.0)


def drive(course: Course, h: Lanes, car: Car, motion: Feel) -> Pedals:
    setup, quick = car.setup, sqrt(car.setup.wheelbase * (1 / _WHEELBASE))
    speed = maximum(motion.speed, quick)
    square, lag = speed * speed, minimum(motion.knee * speed / (motion.friction * GRAVITY), 1.0)
    path = path_of(course, car, motion, speed * (0.043 * quick + 0.85 * lag))
    limit, pace = limit_of(course, car, motion, path), ramp(speed, 3 * quick, 8 * quick)
    slips = car.state.steer_angle - motion.front_course, -motion.rear_course
    strain = Strain(
        *(
            slip * pace / cornering_knee(motion.knee, axle)
            for slip, axle in zip(slips, setup.axles, strict=True)
        )
    )

    reach = maximum(speed * (0.164 * quick + 0.5 * lag), 1.8 * setup.wheelbase)
    tightest = limit.sideways(square) / (square * car.controls.pace)
    asked = path.returning(reach, 5.0) / tightest
    sliding = path.looseness * car.controls.flair * (1 - 0.5 * ramp(speed, 22.0, 32.0))
    bend = _Bend(quick, lag, pace, within(asked, 1.03), sliding, strain)
    steer = _steer(car, motion, bend, bend.effort * tightest)

    planned, target = _plan(course, car, motion, path, limit, quick)
    learn(course, car, motion, path, limit, strain, sliding, planned)
    # A car that cannot turn enough must slow down.
    wanted = minimum(planned, maximum(3 * (1.1 - abs(asked)), -0.4) * limit.surface + 100 * (1 - pace))
    torque = (setup.mass * wanted + setup.drag * square) * setup.radius
    throttle = _throttle(car, motion, bend, torque, h)
    slowing = (torque_at(car, throttle) * car.state.ratio - torque) / (setup.mass * setup.radius)
    brake = select(torque < 0, _brake(car, motion, bend, limit, slowing), 0.0)

    pull = select(planned < 0, _handbrake(car, bend, path) * ramp(speed / quick, 21.0, 16.0), 0.0)
    halt = 0.0, maximum(brake, ramp(motion.speed, 2.0, 1.0))
    throttle, brake = select(target < 0.25 * quick * quick, halt, (throttle, brake))
    return Pedals(throttle, brake, steer, pull)


def take_controls(fleet: FleetOnCourse, group: Lanes) -> None:
    """Once a frame: work each rally car as its user or this driver asks."""
    car, h = fleet.group(group), fleet.bodies.h
    motion = controls.feel(car)
    controls.apply(car, motion, controls.pedals_of(car, motion, partial(drive, fleet.course, h)), h)
