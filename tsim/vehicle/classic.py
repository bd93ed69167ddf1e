"""The classic car: a front and a rear particle, joined by a stick.

Each end keeps its motion along its wheels, but only a share of its motion across them: that is all the
steering and all the drifting. The two particles are stored as the chassis body that lies between them, so
the contact solver bumps it like any other, and they take up whatever that did in the next substep.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tsim.compute.lanes.arithmetic import (
    Lanes,
    maximum,
    minimum,
    mix,
    ramp,
    select,
    sign,
    sin_cos,
    sqrt,
    within,
)
from tsim.compute.lanes.flow import widen
from tsim.compute.lanes.vectors import ZERO, Vec3, cross, dot, length, unit
from tsim.constants import FRAME, FRAME_RATE, GRAVITY, MAX_PUSH_OUT, REVERSING_SPEED
from tsim.particles.relations import tension
from tsim.vehicle import controls, dynamics
from tsim.vehicle.controls import Feel
from tsim.vehicle.damage import power_left
from tsim.vehicle.deriving import Values
from tsim.vehicle.footing import Round, find_footing
from tsim.vehicle.parameters import Axle, hub_at_rest
from tsim.vehicle.state import Car, Fleet, Pedals, Wheel

_REACH = 0.25  # Metres above the ground in which an end still grips, as on a suspension.
_SETTLING = 30.0  # 1/s at which a sunk end comes up, and at a third of which the body rolls level.
_REVERSE = 0.3  # Of the top speed.
_COASTING = 0.6  # m/s² that it loses with no throttle.
_HANDBRAKE = 0.25  # Of the full braking.
_PLOUGHING = 4.0  # 1/s of drag for each unit of rolling resistance past a road's: grass is slow.
_ROAD_RESISTANCE = 0.012
_REAR_RESERVE = 1.15  # The rear's limit over the front's, so that a slide comes back by itself.


def derive(setup: Any, properties: Any, values: Values, present: Any) -> None:
    """Fill in records on the host, once they are filled as for a rally car. `present` marks classic ones."""
    own = setup.classic
    for name in ("acceleration", "top_speed", "braking"):
        setattr(own, name, values[f"classic.{name}"] * present)
    for name in ("front", "rear", "handbrake"):
        setattr(
            own, f"{name}_rate", -FRAME_RATE * np.log(np.where(present, values[f"classic.{name}_slide"], 1))
        )
    # That of two points, given to every axis so that the body has no gyroscopic turn of its own.
    inertia = values["chassis.mass"] * values["chassis.wheelbase"] ** 2 / 4
    for name, moment in (("inertia", inertia), ("inverse_inertia", 1 / inertia)):
        old = getattr(properties, name)
        setattr(
            properties, name, [np.where(present, moment, part) for part in (old.xx, old.yy, old.zz)] + [0] * 3
        )


def _ends(car: Car) -> Iterator[tuple[Wheel, Axle]]:
    """The front, then the rear. Each keeps its ground in the record of its left wheel."""
    return ((car.state.wheels[2 * end], car.setup.axles[end]) for end in (0, 1))


def _feel(car: Car) -> Feel:
    """With no tyres, it has no slip curve, and no wheel to spin or lock."""
    friction, zero, one = minimum(*(wheel.tyre.friction for wheel, _ in _ends(car))), widen(0.0), widen(1.0)
    return Feel(*controls.travel(car), friction, peak_slip=one, knee=one, wheelspin=zero, lockup=zero)


def footing(friction: Lanes) -> Lanes:
    """A factor on how fast sideways motion is lost. On ice more of it is kept."""
    return minimum(sqrt(friction * 0.7), 1.0)


def steer_for(car: Car, motion: Feel, yaw_rate: Lanes) -> Lanes:
    """The angle from the rear's course at which the front wheels hold a yaw rate."""
    lag = 1 / (car.setup.classic.front_rate * footing(motion.friction))
    return yaw_rate * (car.setup.wheelbase / maximum(abs(motion.speed), 1.0) + lag)


def steering(car: Car, motion: Feel) -> tuple[Lanes, Lanes]:
    """The front wheels' angle is `centre + steer * span`."""
    setup, tightest = car.setup, motion.friction * GRAVITY / maximum(abs(motion.speed), 1.0)
    useful = minimum(steer_for(car, motion, tightest * 1.5), setup.lock)
    span = mix(setup.lock, useful, setup.assists.speed_sensitive_steering)
    return setup.assists.countersteer * motion.rear_course, span


def take_controls(fleet: Fleet, group: Lanes, computer: Callable[[Car, Feel], Pedals]) -> None:
    """Once a frame: find the ground under each end, and work the pedals and the wheel."""
    car = fleet.group(group)
    setup, state, forward = car.setup, car.state, car.body.orientation.axes().x
    for wheel, axle in _ends(car):
        dynamics.find_support(fleet, car, wheel, axle, forward * axle.ahead)
    state.start_velocity = car.body.velocity

    motion = _feel(car)
    pedals = controls.pedals_of(car, motion, computer)
    against = select(sign(pedals.throttle) * motion.speed < -REVERSING_SPEED, abs(pedals.throttle), 0.0)
    throttle = select(against > 0, 0.0, pedals.throttle)
    state.gear = select(throttle == 0, state.gear, sign(throttle))

    centre, span = steering(car, motion)
    steer = controls.turn_towards(car, centre + pedals.steer * span) / setup.lock
    state.applied = Pedals(throttle, maximum(pedals.brake, against), steer, pedals.handbrake)
    _show_wheels(car, motion)


def _show_wheels(car: Car, motion: Feel) -> None:
    """It has no wheels, but is drawn with them, and leaves marks where it slides."""
    setup, state = car.setup, car.state
    slips = motion.front_course - state.steer_angle, motion.rear_course
    for index, wheel in enumerate(state.wheels):
        axle = index // 2
        end = state.wheels[2 * axle]
        wheel.angle += motion.speed * FRAME / setup.radius
        wheel.tyre.slip[1], wheel.load, wheel.support.surface = slips[axle], end.load, end.support.surface
        if index < 2:
            wheel.steer = state.steer_angle


def _roll(
    car: Car, wheel: Wheel, normal: Vec3, velocity: Vec3, heading: Vec3, rate: Lanes, reserve: float, h: Lanes
) -> Vec3:
    """An end's velocity, after the ground has worked on it for a substep.

    It loses sideways motion at `rate`, in 1/s, up to `reserve` times what friction allows.
    """
    own, pedals, grip = car.setup.classic, car.state.applied, wheel.tyre
    across = unit(cross(normal, heading))
    along, moving = cross(across, normal), velocity - wheel.support.velocity
    onward, sideways = dot(moving, along), dot(moving, across)
    limit = grip.friction * (GRAVITY * h) * normal.z

    # Away from the limit the loss is a plain share. At a crawl it is all that friction can take, so it parks.
    lost = abs(sideways) * minimum(2 * rate * h / (2 + rate * h), 1.0) * footing(grip.friction)
    most = limit * reserve
    lost = maximum(
        lost * most / sqrt(lost * lost + most * most + 1e-20), most * ramp(length(moving), 2.0, 0.5)
    )

    share = onward / (own.top_speed * select(onward < 0, _REVERSE, 1.0))
    drive = within(pedals.throttle * own.acceleration * power_left(car) * h, limit)
    drive *= 1 - minimum(share * share, 1.0)
    ploughing = abs(onward) * _PLOUGHING * maximum(grip.rolling_resistance - _ROAD_RESISTANCE, 0.0)
    coasting = _COASTING * (1 - abs(pedals.throttle))
    slowing = own.braking * maximum(pedals.brake, _HANDBRAKE * pedals.handbrake) + coasting
    stopped = within(onward + drive, minimum(slowing * h, limit) + ploughing * h)
    return velocity + along * (drive - stopped) - across * within(sideways, lost)


def move(fleet: Fleet, group: Lanes) -> None:
    """A substep, once gravity has been added. Velocities here are the particles' steps over its time."""
    car, h = fleet.group(group), fleet.bodies.h
    setup, body, own, axes = car.setup, car.body, car.setup.classic, car.body.orientation.axes()
    sine, cosine = sin_cos(car.state.steer_angle)
    handbrake = car.state.applied.handbrake
    wheels = (
        (axes.x * cosine + axes.y * sine, own.front_rate, 1.0),
        (axes.x, mix(own.rear_rate, own.handbrake_rate, handbrake), _REAR_RESERVE),
    )
    velocities, up = [], ZERO
    for end, ((wheel, axle), (heading, rate, reserve)) in enumerate(zip(_ends(car), wheels, strict=True)):
        arm, shape = axes.x * axle.ahead, Round(axes.y, axle.radius, axle.half_width)
        hub = axes.to_world(hub_at_rest(setup, axle, 0))
        ground = find_footing(fleet, group, 2 * end, hub, shape, rolling=False).plane
        normal, gap = ground.normal, -ground.squash
        velocity = body.velocity + cross(body.angular_velocity, arm)
        slowest = minimum(-gap * select(gap > 0, 1 / h, minimum(_SETTLING, 1 / h)), MAX_PUSH_OUT)
        velocity += normal * maximum(slowest - dot(normal, velocity - wheel.support.velocity), 0.0)
        wheel.load = select(gap < _REACH, axle.static_load, 0.0)
        velocities.append(
            select(gap < _REACH, _roll(car, wheel, normal, velocity, heading, rate, reserve, h), velocity)
        )
        up += normal

    front, rear = velocities
    span = axes.x * setup.wheelbase + (front - rear) * h
    size = length(span)
    span -= tension(span, size, size - setup.wheelbase, 2.0) * 2.0
    body.velocity = (front + rear) * 0.5
    # Two points have no roll, so the body just leans as the ground does.
    levelling = dot(cross(axes.z, unit(up)), axes.x) * (_SETTLING / 3)
    body.angular_velocity = cross(axes.x, span) * (1 / (setup.wheelbase * h)) + axes.x * levelling
