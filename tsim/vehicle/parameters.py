"""A setup in the form that kernels use. Tuning rewrites it, and so never compiles anything."""

import math
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np

from tsim.compute.lanes.arithmetic import Lanes
from tsim.compute.lanes.tables import Many, Record
from tsim.compute.lanes.vectors import Symmetric, Vec3
from tsim.constants import AIR_DENSITY, GRAVITY
from tsim.vehicle.schema import MOST_GEARS
from tsim.vehicle.setup import in_effect

RPM = math.pi / 30
"""rad/s in one rpm."""
Values = Mapping[str, Any]
"""A number, or an array with one for each car, under each key of a setup."""


class Differential(Record):
    lock: Lanes
    preload: Lanes


class Axle(Record):
    ahead: Lanes
    """Of the centre of mass."""
    static_load: Lanes
    """On each wheel."""
    own_rate: Lanes
    """Load for each metre of this wheel's travel, as `mate_rate` is for the other wheel's."""
    mate_rate: Lanes
    bump_damping: Lanes
    rebound_damping: Lanes
    bump_travel: Lanes
    droop_travel: Lanes
    grip: Lanes
    lateral_grip: Lanes
    slip_stiffness: Lanes
    cornering_stiffness: Lanes
    inverse_effective_mass: Vec3
    """How fast a contact patch moves for a unit impulse on each of the four wheels, by the car's axes."""
    brake_torque: Lanes
    """On each wheel."""
    downforce: Lanes
    """Over speed squared."""
    differential: Differential


class Engine(Record):
    """Speeds are in rad/s."""

    max_torque: Lanes
    max_torque_speed: Lanes
    max_power: Lanes
    low_end: Lanes
    braking_torque: Lanes
    inertia: Lanes
    idle: Lanes
    limit: Lanes


class Gearbox(Record):
    gears: Lanes
    ratios: Annotated[Many[Lanes], MOST_GEARS]
    """With the final drive, as is `reverse`."""
    reverse: Lanes
    efficiency: Lanes
    shift_time: Lanes
    shift_up: Lanes
    shift_down: Lanes
    clutch_torque: Lanes
    clutch_engaged: Lanes


class Assists(Record):
    abs: Lanes
    traction_control: Lanes
    speed_sensitive_steering: Lanes
    countersteer: Lanes
    stability: Lanes


class Classic(Record):
    """All zero for a rally car. Rates are those at which sideways motion is lost, in 1/s."""

    acceleration: Lanes
    top_speed: Lanes
    braking: Lanes
    front_rate: Lanes
    rear_rate: Lanes
    handbrake_rate: Lanes


class Parameters(Record):
    mass: Lanes
    wheelbase: Lanes
    half_track: Lanes
    com_height: Lanes
    axles: Annotated[Many[Axle], 2]
    radius: Lanes
    wheel_inertia: Lanes
    tyre_stiffness: Lanes
    load_sensitivity: Lanes
    rolling_resistance: Lanes
    studs: Lanes
    lock: Lanes
    steering_rate: Lanes
    ackermann: Lanes
    engine: Engine
    gearbox: Gearbox
    front_share: Lanes
    centre: Differential
    handbrake_torque: Lanes
    """On each rear wheel."""
    drag: Lanes
    """Over speed squared."""
    assists: Assists
    classic: Classic


def hub_at_rest(car: Parameters, axle: Axle, side: Any) -> Vec3:
    """From the centre of mass, in the car's axes. `side` is 1 for the left wheel and -1 for the right."""
    return Vec3(axle.ahead, car.half_track * side, car.radius - car.com_height)


def inertia_of(values: Values) -> Symmetric:
    roll, pitch, yaw = (in_effect(values, f"chassis.{turn}_inertia") for turn in ("roll", "pitch", "yaw"))
    return Symmetric(roll, pitch, yaw, 0.0, 0.0, 0.0)


def body_centre(values: Values) -> Vec3:
    """The point on the ground midway between the axles, from the centre of mass, in the car's axes."""
    behind = values["chassis.wheelbase"] * (values["chassis.front_weight_fraction"] - 0.5)
    return Vec3(-behind, 0.0, -values["chassis.com_height"])


def _in_series(rate: Any, tyre: Any) -> Any:
    return rate * tyre / (rate + tyre)


def _derive_axle(axle: Axle, values: Values, end: str) -> None:
    mass, inertia, tyre = values["chassis.mass"], inertia_of(values), values["tyres.vertical_stiffness"]
    weight, braking = values["chassis.front_weight_fraction"], values["brakes.bias"]
    if end == "rear":
        weight, braking = 1 - weight, 1 - braking
    x = axle.ahead = values["chassis.wheelbase"] * (1 - weight) * (1 if end == "front" else -1)
    y, z = values["chassis.track"] / 2, values["chassis.com_height"]
    axle.static_load = mass * GRAVITY * weight / 2
    # All four tyres push at once, and each must allow for the others, or the solver overshoots. Yaw answers
    # pushes both along and across the car; and since wheels steer, the larger of the two serves both.
    yaw = (4 * y + 2 * values["chassis.wheelbase"]) / inertia.zz
    level = 4 / mass + np.maximum(4 * z * z / inertia.yy + y * yaw, 4 * z * z / inertia.xx + abs(x) * yaw)
    axle.inverse_effective_mass = Vec3(level, level, 4 * (1 / mass + y * y / inertia.xx + x * x / inertia.yy))

    # Softer than this, a heavy, tall and narrow car would topple onto its bump stops while parked.
    upright = 1.2 * mass * GRAVITY * z / np.minimum(2 * y, values["chassis.wheelbase"]) ** 2
    spring = np.maximum(values[f"suspension.{end}.wheel_rate"], upright * tyre / (tyre - upright))

    # The bar acts only when the wheels move apart, and the tyre is in series with either motion.
    together = _in_series(spring, tyre)
    apart = _in_series(spring + 2 * values[f"suspension.{end}.anti_roll"], tyre)
    axle.own_rate, axle.mate_rate = (together + apart) / 2, (together - apart) / 2
    # The damper sees only the strut's part of the travel, and acts through the same lever.
    axle.bump_damping = values[f"suspension.{end}.bump_damping"] * (together / spring) ** 2
    axle.rebound_damping = values[f"suspension.{end}.rebound_damping"] * (together / spring) ** 2
    axle.bump_travel = values[f"suspension.{end}.bump_travel"]
    axle.droop_travel = values[f"suspension.{end}.droop_travel"] + mass * GRAVITY * weight / 2 / tyre

    for name in ("grip", "lateral_grip", "slip_stiffness", "cornering_stiffness"):
        setattr(axle, name, values[f"tyres.{end}.{name}"])
    axle.brake_torque = values["brakes.torque"] * braking / 2
    axle.downforce = AIR_DENSITY / 2 * values[f"aerodynamics.{end}_downforce_area"]


def _derive_drive(car: Parameters, values: Values) -> None:
    engine, gearbox, limit = car.engine, car.gearbox, values["engine.limit_rpm"] * RPM
    for name in ("max_torque", "low_end", "braking_torque", "inertia"):
        setattr(engine, name, values[f"engine.{name}"])
    engine.max_torque_speed = values["engine.max_torque_rpm"] * RPM
    engine.max_power = values["engine.max_power_kw"] * 1000
    engine.idle, engine.limit = values["engine.idle_rpm"] * RPM, limit

    for name in ("gears", "efficiency", "shift_time"):
        setattr(gearbox, name, values[f"gearbox.{name}"])
    for gear in range(MOST_GEARS):
        gearbox.ratios[gear] = values[f"gearbox.ratio_{gear + 1}"] * values["gearbox.final_drive"]
    gearbox.reverse = values["gearbox.reverse"] * values["gearbox.final_drive"]
    gearbox.shift_up = np.minimum(values["gearbox.shift_up_rpm"] * RPM, 0.96 * limit)
    gearbox.shift_down = values["gearbox.shift_down_rpm"] * RPM
    gearbox.clutch_torque = values["clutch.max_torque"]
    gearbox.clutch_engaged = np.minimum(values["clutch.engage_rpm"] * RPM, 0.8 * limit)

    front = car.front_share = values["drivetrain.front_share"]
    for name, differential, fitted in (
        ("front", car.axles[0].differential, front > 0),
        ("rear", car.axles[1].differential, front < 1),
        ("centre", car.centre, (front > 0) & (front < 1)),
    ):
        differential.lock = values[f"drivetrain.{name}.lock"] * fitted
        differential.preload = values[f"drivetrain.{name}.preload"] * fitted


def derive(car: Parameters, values: Values) -> None:
    """Fill in `car`, a record on the host."""
    for name in ("mass", "wheelbase", "com_height"):
        setattr(car, name, values[f"chassis.{name}"])
    car.half_track = values["chassis.track"] / 2
    for axle, end in zip(car.axles, ("front", "rear"), strict=True):
        _derive_axle(axle, values, end)
    for name in ("radius", "load_sensitivity", "rolling_resistance", "studs"):
        setattr(car, name, values[f"tyres.{name}"])
    car.wheel_inertia, car.tyre_stiffness = values["tyres.inertia"], values["tyres.vertical_stiffness"]
    car.lock = np.radians(values["steering.lock_deg"])
    car.steering_rate = np.radians(values["steering.rate_deg_per_s"])
    car.ackermann = values["steering.ackermann"]
    _derive_drive(car, values)
    car.handbrake_torque = values["brakes.handbrake_torque"] / 2
    car.drag = AIR_DENSITY / 2 * values["aerodynamics.drag_area"]
    for name in Assists.__annotations__:
        setattr(car.assists, name, values[f"assists.{name}"])
