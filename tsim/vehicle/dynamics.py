"""The rally car's phases of a frame, each for one lane group."""

import math
from typing import Any

from tsim.compute.lanes.arithmetic import Lanes, floor, maximum, select, total
from tsim.compute.lanes.flow import when
from tsim.compute.lanes.vectors import ZERO, Vec3, cross, dot, length, unit
from tsim.compute.runtime import device
from tsim.constants import FRAME
from tsim.vehicle import drivetrain, suspension
from tsim.vehicle.parameters import Axle
from tsim.vehicle.state import NO_BODY, Car, Fleet, Wheel


def prefetch(fleet: Fleet, group: Lanes) -> None:
    """Read a group's records in order, which a CPU streams into its cache faster than it would serve the
    scattered reads that follow. The sum goes where `find_ground` overwrites it, or it would be dropped.
    """
    if device.current().width > 1:
        bodies = fleet.bodies
        tables: list[Any] = [bodies.colliders, bodies.properties, bodies.motions]
        tables += fleet.controls, fleet.parameters, fleet.states
        fleet.states.group(group).start_velocity = Vec3(
            total(table.skim(group) for table in tables), 0.0, 0.0
        )


def find_support(fleet: Fleet, car: Car, wheel: Wheel, axle: Axle, hub: Vec3) -> None:
    """Give a wheel the terrain's tangent plane at the middle of its path through this frame.

    A wheel that was found to stand on a body keeps that, unless the terrain is higher.
    """
    body = car.body
    reach = hub + body.velocity * (FRAME / 2)
    ground = fleet.ground.under(body.anchor, body.offset.x + reach.x, body.offset.y + reach.y)
    normal = unit(Vec3(-ground.slope_x, -ground.slope_y, 1.0))
    distance = dot(normal, Vec3(-reach.x, -reach.y, body.offset.z - ground.height))

    support = wheel.support
    higher = support.distance + dot(support.normal, hub) < distance + dot(normal, hub)
    on_body = (car.state.riding > 0) & (support.body != NO_BODY) & higher
    support.normal, support.distance, support.surface, support.body, support.inverse_effective_mass = select(
        on_body,
        (support.normal, support.distance, support.surface, support.body, support.inverse_effective_mass),
        (normal, distance, ground.surface, NO_BODY, 0.0),
    )
    support.velocity = ZERO
    wheel.tyre.meet(support.surface, car.setup, axle, select(on_body, -1.0, fleet.friction))


def find_ground(fleet: Fleet, group: Lanes) -> None:
    car = fleet.group(group)
    body, axes = car.body, car.body.orientation.axes()
    for wheel, axle, rest in car.corners():
        find_support(fleet, car, wheel, axle, axes.to_world(rest))
    car.state.start_velocity = body.velocity


def _patch_velocity(car: Car, wheel: Wheel) -> Vec3:
    return car.body.velocity + cross(car.body.angular_velocity, wheel.tyre.arm) - wheel.support.velocity


def _push(fleet: Fleet, group: Lanes, impulses: list[tuple[Vec3, Vec3]]) -> None:
    """Give the chassis impulses, each at its arm. The last four are the wheels'."""
    with when(Lanes(fleet.bodies.layout.bodies) > 0):
        for wheel, (_, impulse) in zip(fleet.states.group(group).wheels, impulses[-4:], strict=True):
            wheel.support.reaction = impulse
    body, properties, motion = fleet.bodies.group(group)
    moment = total(cross(arm, impulse) for arm, impulse in impulses)
    body.velocity += total(impulse for _, impulse in impulses) * properties.inverse_mass
    body.angular_velocity += motion.inverse_inertia @ moment


def load_wheels(fleet: Fleet, group: Lanes) -> None:
    """From the velocities as the substep begins: the air, each wheel's load, and how soft its tyre is.

    The last substep's tyre and brake impulses are applied again, as the best guess at this one's.
    """
    car, h = fleet.group(group), fleet.bodies.h
    setup, axes, corners = car.setup, car.body.orientation.axes(), list(car.corners())
    per_inertia = 1 / setup.wheel_inertia
    for wheel, axle, rest in corners:
        hub = axes.to_world(rest)
        wheel.travel, wheel.tyre.arm = suspension.reach_ground(
            wheel, axle, setup, hub, axes, car.motion.moved
        )

    velocity = car.body.velocity
    onward = maximum(dot(velocity, axes.x), 0.0)
    impulses = [(ZERO, velocity * (-setup.drag * length(velocity) * h))]
    impulses += [
        (axes.x * axle.ahead, axes.z * (-axle.downforce * onward * onward * h)) for axle in setup.axles
    ]
    for index, (wheel, axle, _) in enumerate(corners):
        tyre, normal, moving = wheel.tyre, wheel.support.normal, _patch_velocity(car, wheel)
        mate = corners[index ^ 1][0]
        load = wheel.load = suspension.wheel_load(wheel, mate, axle, setup, -dot(moving, normal), axes.z, h)

        spindle = axes.y * wheel.steer_cosine - axes.x * wheel.steer_sine if index < 2 else axes.y
        along = tyre.directions[0] = unit(cross(spindle, normal))
        across = tyre.directions[1] = cross(normal, along)
        guess = tyre.warm_start((dot(moving, along), dot(moving, across)), wheel.spin, load, setup, axle, h)
        wheel.spin += (wheel.brake_impulse - guess[0] * setup.radius) * per_inertia
        impulses.append((tyre.arm, normal * (load * h) + along * guess[0] + across * guess[1]))
    _push(fleet, group, impulses)


def turn_wheels(fleet: Fleet, group: Lanes) -> None:
    """Solve the drivetrain, the brakes and the tyres.

    All four tyres answer the same chassis velocity: one after another, they would make a straight stop yaw.
    """
    car, h = fleet.group(group), fleet.bodies.h
    setup, impulses = car.setup, []
    spins = drivetrain.drive_wheels(car, [wheel.spin for wheel in car.state.wheels], h)
    lever = setup.radius / setup.wheel_inertia
    for (wheel, axle, _), spin in zip(car.corners(), spins, strict=True):
        tyre, moving = wheel.tyre, _patch_velocity(car, wheel)
        along, across = tyre.directions
        speed = dot(moving, along)
        spin = drivetrain.brake_wheel(wheel, setup, spin, speed, h)

        chassis, support = axle.inverse_effective_mass, wheel.support.inverse_effective_mass
        sliding = speed - spin * setup.radius, dot(moving, across)
        x, y = tyre.solve(sliding, (chassis.x + support + setup.radius * lever, chassis.y + support), axle)
        wheel.spin = spin - x * lever
        wheel.angle += wheel.spin * h
        impulses.append((tyre.arm, along * x + across * y))
    _push(fleet, group, impulses)


def end_frame(fleet: Fleet, group: Lanes) -> None:
    car = fleet.group(group)
    change = car.body.velocity - car.state.start_velocity
    car.state.acceleration = car.body.orientation.axes().to_local(change) * (1 / FRAME)
    car.state.riding = 0.0  # type: ignore[assignment]
    for wheel in car.state.wheels:
        wheel.angle -= math.tau * floor(wheel.angle * (1 / math.tau))
