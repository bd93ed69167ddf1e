"""The rally car's phases of a frame, each for one lane group."""

import math

from tsim.compute import device
from tsim.compute.flow import any_lane, when
from tsim.compute.lanes import Lanes, floor, maximum, select, total
from tsim.compute.vectors import ZERO, Vec3, cross, dot, length, unit
from tsim.constants import FRAME, SLIP_SPEED_FLOOR
from tsim.vehicle import controls, driver, drivetrain, suspension, tyre
from tsim.vehicle.parameters import Axle
from tsim.vehicle.state import NO_BODY, Car, Fleet, Wheel


def prefetch(fleet: Fleet, group: Lanes) -> None:
    """Read a group's records in order, which a CPU streams into its cache faster than it would serve the
    scattered reads that follow. The sum goes where `find_ground` overwrites it, or it would be dropped.
    """
    if device.current().width > 1:
        bodies = fleet.bodies
        tables = (
            bodies.colliders,
            bodies.builds,
            bodies.motions,
            fleet.controls,
            fleet.parameters,
            fleet.states,
        )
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
    support.normal, support.distance, support.surface, support.body, support.give = select(
        on_body,
        (support.normal, support.distance, support.surface, support.body, support.give),
        (normal, distance, ground.surface, NO_BODY, 0.0),
    )
    support.velocity = ZERO
    wheel.grip = tyre.grip_on(support.surface, car.setup, axle, select(on_body, -1.0, fleet.friction))


def find_ground(fleet: Fleet, group: Lanes) -> None:
    car = fleet.group(group)
    body, axes = car.body, car.body.orientation.axes()
    for wheel, axle, rest in car.corners():
        find_support(fleet, car, wheel, axle, axes.to_world(rest))
        wheel.patch.mean_force[0] = wheel.patch.mean_force[1] = 0.0  # type: ignore[assignment]
    car.state.start_velocity = body.velocity


def take_controls(fleet: Fleet, group: Lanes) -> None:
    car = fleet.group(group)
    motion, computer = controls.feel(car), car.controls.computer > 0
    car.state.applied = controls.cruise(car, motion)
    with when(any_lane(computer)):
        car.state.applied = select(computer, driver.drive(fleet.course, car, motion), car.state.applied)
    controls.apply(car, motion, car.state.applied, fleet.bodies.h)


def _patch_velocity(car: Car, wheel: Wheel) -> Vec3:
    return car.body.velocity + cross(car.body.angular_velocity, wheel.patch.arm) - wheel.support.velocity


def _push(fleet: Fleet, group: Lanes, impulses: list[tuple[Vec3, Vec3]]) -> None:
    """Give the chassis impulses, each at its arm. The last four are the wheels'."""
    with when(Lanes(fleet.bodies.layout.bodies) > 0):
        for wheel, (_, impulse) in zip(fleet.states.group(group).wheels, impulses[-4:], strict=True):
            wheel.support.reaction = impulse
    body, build, motion = fleet.bodies.group(group)
    moment = total(cross(arm, impulse) for arm, impulse in impulses)
    body.velocity += total(impulse for _, impulse in impulses) * build.inverse_mass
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
        wheel.travel, wheel.patch.arm = suspension.reach_ground(
            wheel, axle, setup, hub, axes, car.motion.moved
        )

    velocity = car.body.velocity
    onward = maximum(dot(velocity, axes.x), 0.0)
    impulses = [(ZERO, velocity * (-setup.drag * length(velocity) * h))]
    impulses += [
        (axes.x * axle.ahead, axes.z * (-axle.downforce * onward * onward * h)) for axle in setup.axles
    ]
    for index, (wheel, axle, _) in enumerate(corners):
        patch, normal, moving = wheel.patch, wheel.support.normal, _patch_velocity(car, wheel)
        mate = corners[index ^ 1][0]
        load = wheel.load = suspension.wheel_load(wheel, mate, axle, setup, -dot(moving, normal), axes.z, h)

        spindle = axes.y * wheel.steer_cosine - axes.x * wheel.steer_sine if index < 2 else axes.y
        along = patch.directions[0] = unit(cross(spindle, normal))
        across = patch.directions[1] = cross(normal, along)
        speed = dot(moving, along)
        scale = select(load > 0, 1 / maximum(abs(speed), SLIP_SPEED_FLOOR), 0.0)
        slip = patch.slip[0], patch.slip[1] = (
            (wheel.spin * setup.radius - speed) * scale,
            dot(moving, across) * scale,
        )
        pressure = tyre.gripping_load(load, setup, axle) * h
        (patch.compliance[0], patch.compliance[1]), patch.limit = tyre.soften(
            speed, slip, wheel.grip, axle, pressure
        )

        guess = tyre.within_ellipse((patch.impulse[0], patch.impulse[1]), patch.limit, axle)
        patch.impulse[0], patch.impulse[1] = guess
        wheel.spin += (wheel.brake_impulse - guess[0] * setup.radius) * per_inertia
        impulses.append((patch.arm, normal * (load * h) + along * guess[0] + across * guess[1]))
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
        patch, moving = wheel.patch, _patch_velocity(car, wheel)
        along, across = patch.directions
        speed = dot(moving, along)
        spin = drivetrain.brake_wheel(wheel, setup, spin, speed, h)

        slips = speed - spin * setup.radius, dot(moving, across)
        gives = axle.give.x + wheel.support.give + setup.radius * lever, axle.give.y + wheel.support.give
        before = list(patch.impulse)
        x, y = (
            impulse - (slip + compliance * impulse) / (give + compliance)
            for impulse, slip, compliance, give in zip(before, slips, patch.compliance, gives, strict=True)
        )
        x, y = patch.impulse[0], patch.impulse[1] = tyre.within_ellipse((x, y), patch.limit, axle)

        wheel.spin = spin - (x - before[0]) * lever
        wheel.angle += wheel.spin * h
        patch.mean_force[0] += x * (1 / FRAME)
        patch.mean_force[1] += y * (1 / FRAME)
        impulses.append((patch.arm, along * (x - before[0]) + across * (y - before[1])))
    _push(fleet, group, impulses)


def end_frame(fleet: Fleet, group: Lanes) -> None:
    car = fleet.group(group)
    change = car.body.velocity - car.state.start_velocity
    car.state.acceleration = car.body.orientation.axes().to_local(change) * (1 / FRAME)
    car.state.riding = 0.0  # type: ignore[assignment]
    for wheel in car.state.wheels:
        wheel.angle -= math.tau * floor(wheel.angle * (1 / math.tau))
