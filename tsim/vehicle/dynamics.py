"""The rally car's phases of a frame, each for one lane group."""

import math
from typing import Any

from tsim.compute.lanes.arithmetic import Lanes, clamp, floor, map_leaves, maximum, ramp, select, total
from tsim.compute.lanes.flow import Variable, any_lane, when, widen
from tsim.compute.lanes.vectors import ZERO, Axes, Vec3, cross, dot, length, unit
from tsim.compute.runtime import device
from tsim.constants import FRAME, MAX_CAR_SPIN, SLIP_SPEED_FLOOR
from tsim.ground.surfaces import surface_index
from tsim.vehicle import drivetrain, suspension
from tsim.vehicle.footing import Round, find_footing
from tsim.vehicle.parameters import Axle, hub_at_rest
from tsim.vehicle.state import Car, Fleet, Wheel, hub_now, side_of
from tsim.vehicle.tyres import curves, magic_formula
from tsim.vehicle.tyres.response import Pair, Response

Push = tuple[Vec3, Vec3]
"""An impulse on the chassis, and its moment."""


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
    """Give a wheel the terrain's tangent plane at the middle of its path through this frame, and its grip."""
    body, support = car.body, wheel.support
    at = body.offset + hub + body.velocity * (FRAME / 2)
    ground = fleet.ground.smooth_under(body.anchor, at.x, at.y)
    support.height = ground.height - ground.slope_x * at.x - ground.slope_y * at.y
    support.slope_x, support.slope_y = ground.slope_x, ground.slope_y
    support.roughness, support.patch = ground.roughness, ground.patch
    on_body = support.body_share > 0.5
    surface = support.surface = select(on_body, surface_index("tarmac"), ground.surface)
    friction = select(on_body, support.body_friction / maximum(support.body_share, 0.5), fleet.friction)
    wheel.tyre.meet(surface, car.setup, axle, friction)


def find_ground(fleet: Fleet, group: Lanes) -> None:
    car = fleet.group(group)
    body, axes = car.body, car.body.orientation.axes()
    for index, wheel, axle in car.each_corner():
        find_support(fleet, car, wheel, axle, axes.to_world(hub_at_rest(car.setup, axle, side_of(index))))
    car.state.start_velocity = body.velocity
    drivetrain.begin_frame(car)


def _push(fleet: Fleet, group: Lanes, push: Push) -> Push:
    """Gives the changes in the chassis's velocity and angular velocity."""
    body, properties, motion = fleet.bodies.group(group)
    linear, angular = push[0] * properties.inverse_mass, motion.inverse_inertia @ push[1]
    body.velocity += linear
    body.angular_velocity += angular
    return linear, angular


def _add(push: Variable[Push], more: Push) -> None:
    push.value = push.value[0] + more[0], push.value[1] + more[1]


def _air(car: Car, axes: Axes, h: Lanes) -> Push:
    setup, velocity = car.setup, car.body.velocity
    slowing, onward = setup.drag * length(velocity) * h, maximum(dot(velocity, axes.x), 0.0)
    front, rear = (axle.downforce * onward * h for axle in setup.axles)
    up = cross(velocity, axes.y)  # Across the airflow, so that a wing does no work.
    drag = velocity * (-slowing * setup.mass / (setup.mass + slowing))
    return drag - up * (front + rear), axes.y * (
        (front * setup.axles[0].ahead + rear * setup.axles[1].ahead) * onward
    )


def _respond(fleet: Fleet, group: Lanes, index: Lanes, slip: Pair) -> Response:
    """The curves of a wheel's tyre: those of its file, or else of its setup."""
    car = fleet.group(group)
    wheel, axle = car.state.wheels[index], car.setup.axles[index >> 1]
    load, inclination, grip = wheel.load, wheel.tyre.inclination, wheel.tyre.grip
    own = curves.respond(load, slip, inclination, grip, car.setup, axle)
    if fleet.formulas is None:
        return own
    formula, found = fleet.formulas.group(group).axles[index >> 1], Variable(own)
    with when(any_lane(formula.side != 0)):
        filed = magic_formula.on_wheel(
            formula, side_of(index), load, slip, inclination, grip.friction, grip.stiffness
        )
        found.value = select(formula.side != 0, filed, own)
    return found.value


def _load_wheel(fleet: Fleet, group: Lanes, index: Lanes, axes: Axes, rolling: Lanes) -> Push:
    car, h, side = fleet.group(group), fleet.bodies.h, side_of(index)
    setup, body, sprung = car.setup, car.body, car.state.sprung
    wheel, axle = car.state.wheels[index], setup.axles[index >> 1]
    tyre, strut, place = wheel.tyre, axle.strut, hub_now(setup, wheel, index)

    hub, path = axes.to_world(place), suspension.path_of(strut, side, axes, rolling)
    shape = Round(suspension.spindle_of(wheel, strut, side, axes), axle.free_radius, axle.half_width)
    footing = find_footing(fleet, group, index, hub, shape)
    normal, squash = footing.plane.normal, footing.plane.squash
    arm = tyre.arm = hub - shape.furthest(normal) + normal * clamp(squash, 0.0, axle.radius)
    along = tyre.directions[0] = unit(cross(shape.spindle, normal))
    across = tyre.directions[1] = cross(normal, along)
    moving = body.velocity + cross(body.angular_velocity, arm) - footing.velocity + path * wheel.travel_rate

    leverage, slants = dot(path, normal), (dot(path, along), dot(path, across))
    jacking = (
        tyre.impulse[0] * slants[0] + tyre.impulse[1] * slants[1] - tyre.twist * (strut.bump_steer * side)
    )
    jacking *= 1 / h
    upright, level = dot(normal, axes.z), axle.inverse_effective_mass
    corner = suspension.Corner(
        squash,
        -dot(moving, normal),
        leverage,
        jacking,
        bar=sprung.bars[index >> 1] * side,
        falling=dot(axes.z, fleet.bodies.conditions.item(0).gravity) * h,
        carried=suspension.rise_at(sprung.change, place),
        yielding=footing.inverse_effective_mass + level * (1 - upright * upright),
    )
    change, relative = suspension.solve(wheel, axle, corner, h)
    rate, load = wheel.travel_rate + relative, wheel.load
    wheel.travel_rate += change  # `move_wheels` takes off the chassis's change, once that is known.

    tyre.inclination = dot(normal, shape.spindle) + suspension.lean_of(wheel, setup, strut, side)
    speed = dot(moving, along)
    slip, lag = tyre.take_slip((speed, dot(moving, across)), wheel.spin, load, axle, h)
    guess, moment = tyre.warm_start(
        _respond(fleet, group, index, slip), speed, lag, (rate * slants[0], rate * slants[1]), h
    )
    for axis, slant in enumerate(slants):
        wheel.inverse_masses[axis] = (
            level + footing.inverse_effective_mass + slant * slant * strut.per_unsprung_mass
        )
    wheel.spin += (wheel.brake_impulse - guess[0] * axle.radius) / setup.wheel_inertia

    # The chassis gets all the road's push but for what goes up the strut, and then the strut's own.
    pressing = wheel.support.pressing = load * h
    rubbing = wheel.support.reaction = along * guess[0] + across * guess[1]
    road, held = normal * pressing + rubbing, axes.z * ((wheel.strut_force - load * leverage - jacking) * h)
    return road + held, cross(arm, road) + cross(hub, held) + normal * moment


def load_wheels(fleet: Fleet, group: Lanes) -> None:
    """From the velocities as the substep begins: the air, each wheel's load, and how soft its tyre is.

    The last substep's tyre and brake impulses are applied again, as the best guess at this one's.
    """
    car, h = fleet.group(group), fleet.bodies.h
    body, sprung, wheels, axes = car.body, car.state.sprung, car.state.wheels, car.body.orientation.axes()
    for end, axle in enumerate(car.setup.axles):
        sprung.bars[end] = suspension.bar_force(wheels[2 * end], wheels[2 * end + 1], axle.strut, h)
    push = Variable(_air(car, axes, h))
    rolling = ramp(
        length(body.velocity - car.state.deck_velocity), 0.3 * SLIP_SPEED_FLOOR, 2 * SLIP_SPEED_FLOOR
    )
    for index, _, _ in car.each_corner():
        _add(push, _load_wheel(fleet, group, index, axes, rolling))

    # The body has the whole car's mass. Along the struts the wheels do not go with it, so it moves further.
    change = suspension.along_struts(*_push(fleet, group, push.value), axes)
    excess = suspension.sprung_excess(car.setup.sprung_gain, change + sprung.unshared)
    sprung.velocity = body.velocity = body.velocity + axes.z * excess.x
    sprung.angular_velocity = body.angular_velocity = (
        body.angular_velocity + axes.x * excess.y + axes.y * excess.z
    )
    sprung.change = change + excess


def turn_wheels(fleet: Fleet, group: Lanes) -> None:
    """Solve the drivetrain, the brakes and the tyres.

    All four tyres answer the same chassis velocity: one after another, they would make a straight stop yaw.
    """
    car, h = fleet.group(group), fleet.bodies.h
    setup, body, wheels = car.setup, car.body, list(car.state.wheels)
    for wheel, spin in zip(
        wheels, drivetrain.drive_wheels(car, [wheel.spin for wheel in wheels], h), strict=True
    ):
        wheel.spin = spin
    push, per_inertia = Variable(map_leaves(widen, (ZERO, ZERO))), 1 / setup.wheel_inertia
    for _, wheel, axle in car.each_corner():
        tyre, lever = wheel.tyre, axle.radius * per_inertia
        along, across = tyre.directions
        moving = body.velocity + cross(body.angular_velocity, tyre.arm) - wheel.support.velocity
        speed = dot(moving, along)
        spin = drivetrain.brake_wheel(wheel, setup, axle, speed, h)
        sliding = speed - spin * axle.radius, dot(moving, across)
        x, y = tyre.solve(sliding, (wheel.inverse_masses[0] + axle.radius * lever, wheel.inverse_masses[1]))
        wheel.spin = spin - x * lever
        wheel.angle += wheel.spin * h
        impulse = wheel.support.reaction = along * x + across * y
        wheel.support.pressing = 0.0  # type: ignore[assignment]
        _add(push, (impulse, cross(tyre.arm, impulse)))
    _push(fleet, group, push.value)


def move_wheels(fleet: Fleet, group: Lanes) -> None:
    """Once all else has worked on the chassis in this substep."""
    car, h = fleet.group(group), fleet.bodies.h
    body, sprung, axes = car.body, car.state.sprung, car.body.orientation.axes()
    since = suspension.along_struts(
        body.velocity - sprung.velocity, body.angular_velocity - sprung.angular_velocity, axes
    )
    since += suspension.centripetal(car.setup, axes.to_local(body.angular_velocity)) * h
    sprung.unshared = since - Vec3(dot(axes.z, fleet.bodies.conditions.item(0).gravity) * h, 0.0, 0.0)
    change = sprung.change = sprung.change + since
    for wheel, axle, rest in car.corners():
        rate, strut = wheel.travel_rate - suspension.rise_at(change, rest), axle.strut
        free = wheel.travel + rate * h
        travel = clamp(free, -strut.droop_travel - strut.stop_travel, strut.bump_travel + strut.stop_travel)
        wheel.travel, wheel.travel_rate = travel, select(travel == free, rate, 0.0)
        with when(any_lane(travel != free)):  # A stop that is crushed flat hands the wheel's momentum on.
            blow = axes.z * ((rate - wheel.travel_rate) / strut.per_unsprung_mass)
            _push(fleet, group, (blow, cross(axes.to_world(rest), blow)))


def end_frame(fleet: Fleet, group: Lanes) -> None:
    car = fleet.group(group)
    change = car.body.velocity - car.state.start_velocity
    car.state.acceleration = car.body.orientation.axes().to_local(change) * (1 / FRAME)
    car.body.angular_velocity *= MAX_CAR_SPIN / maximum(length(car.body.angular_velocity), MAX_CAR_SPIN)
    car.state.riding = car.state.fresh = 0.0  # type: ignore[assignment]
    car.state.deck_velocity = ZERO
    for wheel in car.state.wheels:
        wheel.angle -= math.tau * floor(wheel.angle * (1 / math.tau))
