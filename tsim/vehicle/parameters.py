"""A setup in the form that kernels use. Tuning rewrites it, and so never compiles anything."""

import math
from typing import Annotated, Any

from tsim.compute.lanes.arithmetic import Lanes
from tsim.compute.lanes.tables import Many, Record
from tsim.compute.lanes.vectors import Vec3
from tsim.vehicle.schema import MOST_GEARS
from tsim.vehicle.torque_curve import KNOTS

RPM = math.pi / 30
"""rad/s in one rpm."""


class Differential(Record):
    lock: Lanes
    preload: Lanes


class Strut(Record):
    """All that is between a wheel and the chassis. Angles are in radians."""

    per_unsprung_mass: Lanes
    per_sprung_mass: Lanes
    """At most how fast the chassis rises here for a unit impulse from each of the four struts."""
    preload: Lanes
    rate: Lanes
    stiffening: Lanes
    """The share by which the spring's force outgrows its rate, for each metre."""
    bump_travel: Lanes
    droop_travel: Lanes
    stop_travel: Lanes
    """How far a stop can be crushed."""
    per_stop_travel: Lanes
    bump_stop_rate: Lanes
    droop_stop_rate: Lanes
    bump_damping: Lanes
    rebound_damping: Lanes
    fast_bump: Lanes
    fast_rebound: Lanes
    damper_knee: Lanes
    anti_roll: Lanes
    anti_roll_damping: Lanes
    camber: Lanes
    camber_gain: Lanes
    toe: Lanes
    bump_steer: Lanes
    path_ahead: Lanes
    """How far the contact patch moves forwards for each metre that it rises; `path_out` is outwards."""
    path_out: Lanes


class Axle(Record):
    ahead: Lanes
    """Of the centre of mass."""
    static_load: Lanes
    """On each wheel."""
    per_static_load: Lanes
    roll_rate: Lanes
    """Load for each metre by which the body rolls down onto a wheel, with the bar and the tyre."""
    strut: Strut
    radius: Lanes
    free_radius: Lanes
    """Without load."""
    half_width: Lanes
    tyre_stiffness: Lanes
    tyre_damping: Lanes
    grip: Lanes
    lateral_grip: Lanes
    slip_stiffness: Lanes
    cornering_ratio: Lanes
    """Cornering stiffness over slip stiffness."""
    camber_stiffness: Lanes
    camber_slip: Lanes
    """The slip angle that pushes as hard as a radian of camber."""
    trail: Lanes
    """Metres."""
    peak_slip: Lanes
    fall_off: Lanes
    relaxation_length: Lanes
    inverse_effective_mass: Lanes
    """At most how fast a contact patch slides for a unit impulse on each of the four wheels."""
    brake_torque: Lanes
    """On each wheel."""
    downforce: Lanes
    """Over speed squared."""
    differential: Differential


class Knot(Record):
    """From this speed on, the torque curve is steeper by `bend`."""

    speed: Lanes
    bend: Lanes


class Engine(Record):
    """Speeds are in rad/s."""

    electric: Lanes
    max_torque: Lanes
    """With a table: the torque up to its first knot."""
    max_torque_speed: Lanes
    max_power: Lanes
    low_end: Lanes
    knots: Annotated[Many[Knot], KNOTS]
    braking_torque: Lanes
    braking_slope: Lanes
    """The braking torque for each rad/s, until it has reached all that."""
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


class SprungGain(Record):
    """How much further an impulse moves the sprung mass than it would the whole car, as a share."""

    heave: Lanes
    roll: Lanes
    pitch: Lanes
    heave_by_pitch: Lanes
    pitch_by_heave: Lanes


class Parameters(Record):
    mass: Lanes
    wheelbase: Lanes
    half_track: Lanes
    com_height: Lanes
    sprung_gain: SprungGain
    axles: Annotated[Many[Axle], 2]
    radius: Lanes
    """Of the driven wheels."""
    wheel_inertia: Lanes
    load_sensitivity: Lanes
    stiffness_sensitivity: Lanes
    rolling_resistance: Lanes
    studs: Lanes
    lock: Lanes
    steering_rate: Lanes
    ackermann: Lanes
    caster_sine: Lanes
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
    return Vec3(axle.ahead, car.half_track * side, axle.radius - car.com_height)
