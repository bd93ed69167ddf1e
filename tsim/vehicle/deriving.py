"""From a setup's numbers to `Parameters`, on the host.

The ranges let sliders ask for what no car could be, such as a lorry's springs under a model. Such values are
held at the nearest that can be built and stepped. No real car comes near these bounds.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tsim.compute.lanes.vectors import Symmetric, Vec3
from tsim.constants import AIR_DENSITY, FRAME, GRAVITY, SUBSTEPS
from tsim.ground.surfaces import SURFACES
from tsim.vehicle import torque_curve
from tsim.vehicle.classic_schema import completed
from tsim.vehicle.parameters import RPM, Assists, Parameters
from tsim.vehicle.schema import MOST_GEARS
from tsim.vehicle.setup import ENDS, CarSetup, in_effect, spec_of

Values = Mapping[str, Any]
"""What `numbers_of` gives. Each is a number, or an array with one for each car."""

_GYRATION = 0.35, 2.5  # Its radius, over the distance from the axis to a contact patch.
_SLIMMEST = 0.03  # Its least inertia over its greatest.
_MOST_UNSPRUNG = 0.45  # Of the car's mass, and of its inertia in roll and in pitch.
_LEAST_WHEEL_INERTIA = 0.001  # Of the car's mass times the radius squared.
_FASTEST_BOUNCE = 300.0  # rad/s of the body on its springs or its tyres.
_MOST_SQUASH = 0.15  # Of a tyre's radius, under the static load.
_STOP_TRAVEL = 0.3  # Of a tyre's radius.
_STEEPEST_PATH = 1.0  # Metres that a contact patch moves over the ground for each that it rises.
_MOST_CAMBER_SLIP = 0.3  # Camber stiffness over cornering stiffness.
_MOST_WING = 0.03  # m² at an axle for each kilogram.
_LEAST_SHARE = 0.3  # Of the braking or the drive, that an axle's anti-pitch is reckoned for.
_OF_FILES = ("friction", "lateral_grip", "slip_stiffness", "cornering_stiffness", "peak_slip")


def numbers_of(setup: CarSetup) -> dict[str, float]:
    """Those of every key of both kinds of car, and further ones that stand for its words and files."""
    values = completed(setup._values)
    numbers = {key: value for key, value in values.items() if spec_of(key).low is not None}
    numbers["electric"] = float(values["engine.kind"] == "electric")
    table = torque_curve.knots(text) if (text := values["engine.torque_curve"]) else np.zeros((1, 2))
    slopes = np.diff(table[:, 1]) / np.diff(table[:, 0] * RPM)
    knots = np.zeros((torque_curve.KNOTS, 2))
    knots[: len(table)] = np.column_stack([table[:, 0] * RPM, np.diff(slopes, prepend=0, append=0)])
    numbers |= {"table": float(bool(text)), "table.torque": table[0, 1]}
    for index, (speed, bend) in enumerate(knots):
        numbers |= {f"table.{index}.speed": speed, f"table.{index}.bend": bend}
    for end, tyre in zip(ENDS, setup._tyres, strict=True):
        numbers |= {f"file.{end}.{name}": tyre._formula[name] if tyre else 0.0 for name in _OF_FILES}
    return numbers


def _radius(values: Values, end: str) -> Any:
    return np.minimum(in_effect(values, f"tyres.{end}.radius"), 0.45 * values["chassis.wheelbase"])


def _tallest_lever(values: Values) -> Any:
    """How far above or below the centre of mass a tyre can touch."""
    height = values["chassis.com_height"]
    return np.maximum(height, 2 * np.maximum(*(_radius(values, end) for end in ENDS)) - height)


def inertia_of(values: Values) -> Symmetric:
    along, across, up = values["chassis.wheelbase"], values["chassis.track"], _tallest_lever(values)
    levers = {"roll": across**2 / 4 + up**2, "pitch": along**2 / 4 + up**2, "yaw": (along**2 + across**2) / 4}
    roll, pitch, yaw = (
        np.clip(
            in_effect(values, f"chassis.{turn}_inertia"),
            *(values["chassis.mass"] * lever * share**2 for share in _GYRATION),
        )
        for turn, lever in levers.items()
    )
    least = _SLIMMEST * np.maximum(np.maximum(roll, pitch), yaw)
    roll, pitch, yaw = (np.maximum(each, least) for each in (roll, pitch, yaw))
    # No real body has one inertia above the sum of the other two, and the gyroscopic term would diverge.
    whole = roll + pitch + yaw
    roll, pitch, yaw = (np.minimum(each, 1.1 * (whole - each)) for each in (roll, pitch, yaw))
    return Symmetric(roll, pitch, yaw, 0.0, 0.0, 0.0)


def body_centre(values: Values) -> Vec3:
    """The point on the ground midway between the axles, from the centre of mass, in the car's axes."""
    behind = values["chassis.wheelbase"] * (values["chassis.front_weight_fraction"] - 0.5)
    return Vec3(-behind, 0.0, -values["chassis.com_height"])


def in_series(rate: Any, other: Any) -> Any:
    return rate * other / (rate + other)


def _share(values: Values, key: str, end: str) -> Any:
    """This axle's, of what a key gives the front's share of."""
    return values[key] if end == "front" else 1 - values[key]


def _derive_masses(car: Any, values: Values) -> None:
    """The chassis is a body with the whole car's mass. Along the struts, it has all but the wheels'."""
    mass, inertia, y = values["chassis.mass"], inertia_of(values), values["chassis.track"] / 2
    wheelbase, z = values["chassis.wheelbase"], _tallest_lever(values)
    weights = [_share(values, "chassis.front_weight_fraction", end) for end in ENDS]
    aheads = wheelbase * weights[1], -wheelbase * weights[0]
    wheels = [
        np.clip(
            in_effect(values, f"suspension.{end}.unsprung_mass"),
            0.005 * mass,
            _MOST_UNSPRUNG * mass * weight / 2,
        )
        for end, weight in zip(ENDS, weights, strict=True)
    ]

    def moment(power: int) -> Any:
        return 2 * sum(wheel * x**power for wheel, x in zip(wheels, aheads, strict=True))

    share = np.maximum(moment(0) * y * y / inertia.xx, moment(2) / inertia.yy)
    wheels = [wheel * np.minimum(_MOST_UNSPRUNG / share, 1) for wheel in wheels]
    heave, coupling, pitch, roll = (
        mass - moment(0),
        moment(1),
        inertia.yy - moment(2),
        inertia.xx - moment(0) * y * y,
    )
    determinant, gain = heave * pitch - coupling**2, car.sprung_gain
    gain.heave, gain.heave_by_pitch = pitch * mass / determinant - 1, -coupling * inertia.yy / determinant
    gain.pitch, gain.pitch_by_heave = heave * inertia.yy / determinant - 1, -coupling * mass / determinant
    gain.roll = inertia.xx / roll - 1

    # All four wheels push at once, and each must allow for the others, or the solver overshoots. Yaw answers
    # pushes both along and across the car; and since wheels steer, the larger of the two serves both.
    yaw = (4 * y + 2 * wheelbase) / inertia.zz
    # The sprung mass takes its excess a substep late, which counts where that is large.
    caution = 1 + 3 * np.maximum(np.maximum(gain.roll, gain.pitch) - 0.3, 0)
    for axle, x, weight, wheel in zip(car.axles, aheads, weights, wheels, strict=True):
        axle.ahead, axle.static_load = x, mass * GRAVITY * weight / 2
        axle.per_static_load = 2 / (mass * GRAVITY * weight)
        turning = np.maximum(4 * z * z * heave / determinant + y * yaw, 4 * z * z / roll + abs(x) * yaw)
        axle.inverse_effective_mass = (4 / mass + turning) * caution
        rises = ((pitch + coupling * (x + other) + heave * x * other) / determinant for other in aheads)
        axle.strut.per_sprung_mass = 2 * sum(np.maximum(abs(rise), y * y / roll) for rise in rises)
        axle.strut.per_unsprung_mass, axle.strut.preload = 1 / wheel, (mass * weight / 2 - wheel) * GRAVITY


def _derive_strut(axle: Any, values: Values, end: str, h: float) -> None:
    def value(name: str) -> Any:
        return in_effect(values, f"suspension.{end}.{name}")

    strut, load = axle.strut, axle.static_load
    mass, z, wheelbase = (values[f"chassis.{name}"] for name in ("mass", "com_height", "wheelbase"))
    sprung, reduced = 1 / strut.per_sprung_mass, 1 / (strut.per_sprung_mass + strut.per_unsprung_mass)
    stiffest = sprung * _FASTEST_BOUNCE**2

    # At 100%, the force along the road carries the whole load that it moves, and leaves the spring alone.
    pushing = values["brakes.bias"] if end == "front" else 1 - values["drivetrain.front_share"]
    ahead = value("anti_pitch") * z / (wheelbase * np.maximum(pushing, _LEAST_SHARE)) * np.sign(axle.ahead)
    out = value("roll_centre_height") * 2 / values["chassis.track"]
    strut.path_ahead, strut.path_out = (
        np.clip(slope, -_STEEPEST_PATH, _STEEPEST_PATH) for slope in (ahead, out)
    )

    # Softer than this, a heavy, tall and narrow car would topple onto its bump stops while parked.
    upright = 1.3 * mass * GRAVITY * z / np.minimum(values["chassis.track"], wheelbase) ** 2
    softest = np.maximum(2 * upright, load / (_MOST_SQUASH * axle.radius))
    tyre = axle.tyre_stiffness = np.maximum(np.minimum(values["tyres.vertical_stiffness"], stiffest), softest)
    axle.tyre_damping = np.minimum(in_effect(values, "tyres.vertical_damping"), reduced * _FASTEST_BOUNCE)
    axle.free_radius = axle.radius + load / tyre
    spring = strut.rate = np.maximum(
        np.minimum(value("wheel_rate"), stiffest), upright * tyre / (tyre - upright)
    )

    for name in ("bump_travel", "droop_travel"):
        setattr(strut, name, np.minimum(value(name), 2 * axle.radius))
    for name in ("fast_bump", "fast_rebound", "damper_knee"):
        setattr(strut, name, value(name))
    strut.stop_travel, strut.per_stop_travel = _STOP_TRAVEL * axle.radius, 1 / (_STOP_TRAVEL * axle.radius)
    strut.stiffening = value("progression") / (2 * np.maximum(strut.bump_travel, 0.05 * axle.radius))
    for name in ("bump_stop_rate", "droop_stop_rate"):
        setattr(strut, name, np.minimum(value(name), stiffest))
    for name in ("bump_damping", "rebound_damping"):
        setattr(strut, name, np.minimum(value(name), sprung * _FASTEST_BOUNCE))
    # The bar joins two wheels that are solved apart, so it must not be too stiff for an explicit step.
    bar = strut.anti_roll = np.minimum(value("anti_roll"), 0.6 * reduced / h**2)
    strut.anti_roll_damping = np.minimum(value("anti_roll_damping"), 0.2 * reduced / h)
    axle.roll_rate = in_series(spring + 2 * bar, tyre)

    strut.camber, strut.camber_gain = (
        np.radians(value("camber_deg")),
        np.radians(value("camber_gain_deg_per_m")),
    )
    strut.toe, strut.bump_steer = np.radians(value("toe_deg")), np.radians(value("bump_steer_deg_per_m"))


def _derive_tread(axle: Any, values: Values, end: str) -> None:
    """With a file, these only tell the assists and the driver what to expect of it."""
    own = {name: values[f"tyres.{end}.{name}"] for name in _OF_FILES[1:]}
    filed, tarmac = values[f"file.{end}.friction"] > 0, SURFACES["tarmac"]
    found = {name: np.where(filed, values[f"file.{end}.{name}"], own[name]) for name in own}
    axle.grip = values[f"tyres.{end}.grip"] * np.where(filed, values[f"file.{end}.friction"] / tarmac.peak, 1)
    axle.peak_slip = found["peak_slip"] / np.where(filed, tarmac.peak_slip, 1)
    axle.lateral_grip, axle.slip_stiffness = found["lateral_grip"], found["slip_stiffness"]
    axle.cornering_ratio = found["cornering_stiffness"] / found["slip_stiffness"]
    for name in ("camber_stiffness", "fall_off", "relaxation_length"):
        setattr(axle, name, values[f"tyres.{end}.{name}"])
    axle.camber_slip = np.minimum(axle.camber_stiffness / found["cornering_stiffness"], _MOST_CAMBER_SLIP)
    axle.trail = np.minimum(
        values[f"tyres.{end}.pneumatic_trail"] * axle.radius, 0.1 * values["chassis.wheelbase"]
    )


def _derive_engine(car: Any, values: Values) -> None:
    engine, limit = car.engine, values["engine.limit_rpm"] * RPM
    electric, table = values["electric"] > 0, values["table"] > 0
    engine.electric, engine.inertia, engine.limit = values["electric"], values["engine.inertia"], limit
    engine.idle = np.where(electric, 0, np.minimum(values["engine.idle_rpm"] * RPM, 0.55 * limit))
    engine.max_torque = np.where(table, values["table.torque"], values["engine.max_torque"])
    engine.max_torque_speed = values["engine.max_torque_rpm"] * RPM
    engine.max_power = np.where(table, 1e12, values["engine.max_power_kw"] * 1000)
    engine.low_end = np.where(table | electric, 1, values["engine.low_end"])
    for index, knot in enumerate(engine.knots):
        knot.speed, knot.bend = values[f"table.{index}.speed"], values[f"table.{index}.bend"]
    # A motor regenerates in full down to a walking pace.
    engine.braking_torque = values["engine.braking_torque"]
    slope = values["engine.braking_torque"] / (limit * np.where(electric, 0.03, 1))
    engine.braking_slope = np.minimum(slope, values["engine.inertia"] * SUBSTEPS / FRAME)


def _derive_transmission(car: Any, values: Values) -> None:
    gearbox, limit = car.gearbox, car.engine.limit
    for name in ("gears", "efficiency", "shift_time"):
        setattr(gearbox, name, values[f"gearbox.{name}"])
    for gear in range(MOST_GEARS):
        gearbox.ratios[gear] = values[f"gearbox.ratio_{gear + 1}"] * values["gearbox.final_drive"]
    gearbox.reverse = values["gearbox.reverse"] * values["gearbox.final_drive"]
    gearbox.shift_up = np.minimum(values["gearbox.shift_up_rpm"] * RPM, 0.96 * limit)
    gearbox.shift_down = values["gearbox.shift_down_rpm"] * RPM
    gearbox.clutch_torque = np.where(values["electric"] > 0, 1e9, values["clutch.max_torque"])
    gearbox.clutch_engaged = np.clip(values["clutch.engage_rpm"] * RPM, 1.2 * car.engine.idle, 0.8 * limit)

    front = car.front_share = values["drivetrain.front_share"]
    car.radius = car.axles[0].radius * front + car.axles[1].radius * (1 - front)
    for name, differential, fitted in (
        ("front", car.axles[0].differential, front > 0),
        ("rear", car.axles[1].differential, front < 1),
        ("centre", car.centre, (front > 0) & (front < 1)),
    ):
        differential.lock = values[f"drivetrain.{name}.lock"] * fitted
        differential.preload = values[f"drivetrain.{name}.preload"] * fitted


def derive(car: Parameters, values: Values, h: float = FRAME / SUBSTEPS) -> None:
    """Fill in `car`, a record on the host, for substeps of `h` seconds."""
    for name in ("mass", "wheelbase", "com_height"):
        setattr(car, name, values[f"chassis.{name}"])
    mass, car.half_track = values["chassis.mass"], values["chassis.track"] / 2
    _derive_masses(car, values)
    for axle, end in zip(car.axles, ENDS, strict=True):
        axle.radius, width = (
            _radius(values, end),
            np.minimum(in_effect(values, f"tyres.{end}.width"), car.half_track),
        )
        axle.half_width = np.clip(width / 2, 0.1 * axle.radius, axle.radius)
        _derive_strut(axle, values, end, h)
        _derive_tread(axle, values, end)
        axle.brake_torque = values["brakes.torque"] * _share(values, "brakes.bias", end) / 2
        wing = np.clip(values[f"aerodynamics.{end}_downforce_area"], -_MOST_WING * mass, _MOST_WING * mass)
        axle.downforce = AIR_DENSITY / 2 * wing
    for name in ("load_sensitivity", "stiffness_sensitivity", "rolling_resistance", "studs"):
        setattr(car, name, in_effect(values, f"tyres.{name}"))
    largest = np.maximum(*(axle.radius for axle in car.axles))
    car.wheel_inertia = np.maximum(values["tyres.inertia"], _LEAST_WHEEL_INERTIA * mass * largest**2)
    car.lock = np.radians(values["steering.lock_deg"])
    car.steering_rate = np.radians(values["steering.rate_deg_per_s"])
    car.ackermann, car.caster_sine = (
        values["steering.ackermann"],
        np.sin(np.radians(values["steering.caster_deg"])),
    )
    _derive_engine(car, values)
    _derive_transmission(car, values)
    car.handbrake_torque = values["brakes.handbrake_torque"] / 2
    car.drag = AIR_DENSITY / 2 * values["aerodynamics.drag_area"]
    for name in Assists.__annotations__:
        setattr(car.assists, name, values[f"assists.{name}"])
