"""Setting a car down on the ground: for the user on the host, and for a stuck driver in a kernel."""

from typing import Any

from tsim.compute.lanes.arithmetic import Lanes, clamp, maximum, select, sqrt
from tsim.compute.lanes.vectors import ZERO, Quat, Vec3, unit
from tsim.constants import TOP_SPEED
from tsim.rigid.bodies import anchored
from tsim.vehicle.drivetrain import fitting_gear, ratio_of
from tsim.vehicle.state import Car


def _standing(normal: Vec3, forward: Vec3) -> Quat:
    """The orientation with these z and x axes: a turn about the vertical, then the least tilt."""
    scale = 1 / sqrt(2 + 2 * normal.z)
    tilt = Quat(-normal.y * scale, normal.x * scale, 0.0, (1 + normal.z) * scale)
    level = tilt.axes().to_local(forward)
    half = unit(select(level.x > 0, Vec3(1 + level.x, level.y, 0.0), Vec3(level.y, 1 - level.x, 0.0)))
    return tilt * Quat(0.0, 0.0, half.y, half.x)


def set_down(
    car: Car, anchor: Vec3, ground: Vec3, normal: Vec3, cosine: Lanes, sine: Lanes, speed: Any
) -> None:
    """At its ride height above `anchor + ground`, on that heading, rolling and in a fitting gear."""
    setup, body = car.setup, car.body
    state: Any = car.state
    speed = cosine * 0 + speed
    forward = unit(Vec3(cosine, sine, -(normal.x * cosine + normal.y * sine) / normal.z))
    body.anchor, rest = anchored(anchor)
    step, body.offset = anchored(rest + ground + Vec3(0.0, 0.0, setup.com_height / normal.z))
    body.anchor += step
    body.orientation = _standing(normal, forward)
    body.velocity, body.angular_velocity = forward * speed, ZERO

    state.applied, state.acceleration = (0.0, 0.0, 0.0, 0.0), ZERO
    state.race.giving_way = state.race.trim = state.steer_angle = state.shifting = state.cruise_effort = 0.0
    state.since_shift, state.fresh = 0.0, 1.0
    state.race.stalled, state.race.in_lane, state.race.speed_cap = 0.0, 0.0, TOP_SPEED
    state.sprung.change = state.sprung.unshared = ZERO
    wheel: Any
    for wheel, axle, _ in car.corners():
        wheel.load, wheel.strut_force = axle.static_load * maximum(normal.z, 0.0), axle.strut.preload
        wheel.travel = wheel.travel_rate = wheel.rate_change = wheel.brake_impulse = 0.0
        wheel.steer = wheel.steer_sine = wheel.support.body_share = 0.0
        wheel.steer_cosine = 1.0
        wheel.tyre.assume((0.0, 0.0), (0.0, 0.0), 0.0)
    set_rolling(car, speed)


def set_rolling(car: Car, speed: Lanes) -> None:
    """Give the wheels, the gearbox and the engine what fits a speed over the ground."""
    setup, state = car.setup, car.state
    state.gear = fitting_gear(setup, speed)
    state.ratio = ratio_of(setup.gearbox, state.gear)
    state.engine_speed = clamp(speed / setup.radius * state.ratio, setup.engine.idle, setup.engine.limit)
    for wheel, axle, _ in car.corners():
        wheel.spin = speed / axle.radius
