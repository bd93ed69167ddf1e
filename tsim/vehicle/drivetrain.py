"""Engine, clutch, gearbox, differentials and brakes. Each coupling is an impulse with a bound."""

from tsim.compute.lanes.arithmetic import (
    Lanes,
    clamp,
    maximum,
    minimum,
    mix,
    ramp,
    select,
    sign,
    total,
    within,
)
from tsim.constants import FRAME
from tsim.vehicle.damage import power_left
from tsim.vehicle.parameters import Axle, Differential, Engine, Gearbox, Parameters
from tsim.vehicle.state import Car, Wheel

_SETTLE = 0.4  # Seconds after a change of gear before the automatic makes another.


def full_torque(engine: Engine, speed: Lanes) -> Lanes:
    """At full throttle: a parabola up to the top of the curve, then level until power limits it.

    A table starts level, and bends at each of its knots.
    """
    rise = minimum(speed / engine.max_torque_speed, 1.0)
    torque = engine.max_torque * mix(engine.low_end, 1.0, rise * (2 - rise))
    torque += total(knot.bend * maximum(speed - knot.speed, 0.0) for knot in engine.knots)
    return minimum(torque, engine.max_power / maximum(speed, 1.0))


def begin_frame(car: Car) -> None:
    torque = full_torque(car.setup.engine, abs(car.state.engine_speed))
    car.state.full_torque = torque * car.setup.gearbox.efficiency * power_left(car)


def ratio_of(gearbox: Gearbox, gear: Lanes) -> Lanes:
    """Engine turns for each turn of the wheels: negative in reverse, 0 in neutral."""
    ratio = select(gear < 0, -gearbox.reverse, 0.0)
    for number, forward in enumerate(gearbox.ratios, 1):
        ratio = select(gear == number, forward, ratio)
    return ratio


def fitting_gear(car: Parameters, speed: Lanes) -> Lanes:
    """The lowest gear that has room to accelerate from `speed`."""
    gearbox = car.gearbox
    too_low = total(
        select(speed / car.radius * ratio > 0.85 * gearbox.shift_up, 1.0, 0.0) for ratio in gearbox.ratios
    )
    return select(speed < 0, -1.0, minimum(1 + too_low, gearbox.gears))


def change_gear(car: Car, direction: Lanes, speed: Lanes, manual: Lanes) -> None:
    """Once a frame. The automatic goes by road speed, so that wheelspin does not send it up the box."""
    state, gearbox, gear = car.state, car.setup.gearbox, car.state.gear
    turning = abs(speed) / car.setup.radius
    revs = turning * state.ratio
    spinning = (state.engine_speed > gearbox.shift_up) & (revs > 0.8 * gearbox.shift_up)
    up = (revs > gearbox.shift_up) | spinning
    down = (revs < gearbox.shift_down) & (turning * ratio_of(gearbox, gear - 1) < 0.75 * gearbox.shift_up)
    step = select(state.since_shift > _SETTLE, select(up, 1.0, select(down, -1.0, 0.0)), 0.0)
    forward = select(gear < 1, fitting_gear(car.setup, abs(speed)), maximum(gear + step, 1.0))
    chosen = minimum(select(manual, car.controls.gear, select(direction < 0, -1.0, forward)), gearbox.gears)

    changed = chosen != gear
    state.shifting = select(changed, gearbox.shift_time, maximum(state.shifting - FRAME, 0.0))
    state.since_shift = select(changed, 0.0, minimum(state.since_shift + FRAME, 1.0))
    state.gear, state.ratio = chosen, ratio_of(gearbox, chosen)


def _torque_range(car: Car) -> tuple[Lanes, Lanes]:
    """What the engine gives at its present speed: with the throttle shut, and wide open."""
    engine, wide_open = car.setup.engine, car.state.full_torque
    # A motor takes back no more power than it can give.
    most = select(engine.electric > 0, minimum(engine.braking_torque, wide_open), 1e9)
    return -within(engine.braking_slope * car.state.engine_speed, most), wide_open


def torque_at(car: Car, throttle: Lanes) -> Lanes:
    return mix(*_torque_range(car), throttle)


def throttle_for(car: Car, torque: Lanes) -> Lanes:
    return ramp(torque, *_torque_range(car))


def _turn_engine(car: Car, shaft: Lanes, h: Lanes) -> Lanes:
    """The engine's speed after a substep on its own. The governor and the limiter hold it in its range."""
    engine, speed, shut = car.setup.engine, car.state.engine_speed, _torque_range(car)[0]
    torque = torque_at(car, abs(car.state.applied.throttle))
    coasting = speed + shut * h / engine.inertia
    # In a change of gear the revs are matched to the shaft's, so that the clutch closes without a kick.
    matched = mix(speed, shaft, minimum(4 * h / (car.setup.gearbox.shift_time + h), 1.0))
    speed = select(car.state.shifting > 0, matched, speed + torque * h / engine.inertia)
    return clamp(
        speed, select(engine.electric > 0, -engine.limit, engine.idle), maximum(engine.limit, coasting)
    )


def _limit_slip(differential: Differential, apart: Lanes, drive: Lanes, h: Lanes) -> Lanes:
    """The impulse that a differential moves from one side to the other, when `apart` would level them."""
    return within(apart, differential.preload * h + differential.lock * 0.5 * abs(drive))


def drive_wheels(car: Car, spins: list[Lanes], h: Lanes) -> list[Lanes]:
    """The four wheels' spins once the engine has worked on them for a substep."""
    setup, state, gearbox = car.setup, car.state, car.setup.gearbox
    inertia, engine_inertia, ratio = setup.wheel_inertia, setup.engine.inertia, state.ratio

    # The handbrake frees the rear axle from the drive, which in a rear-driven car opens the clutch.
    released = 1 - state.applied.handbrake
    front = select(setup.front_share > 0, mix(1.0, setup.front_share, released), 0.0)
    shares = [front * 0.5, front * 0.5, (1 - front) * 0.5, (1 - front) * 0.5]
    shaft = ratio * total(share * spin for share, spin in zip(shares, spins, strict=True))
    engine = _turn_engine(car, shaft, h)
    closed = ramp(maximum(engine, shaft), 1.1 * setup.engine.idle, gearbox.clutch_engaged)
    closed = select(setup.engine.electric > 0, 1.0, closed * closed)
    closed *= select(setup.front_share > 0, 1.0, released)
    capacity = select((state.shifting > 0) | (ratio == 0), 0.0, gearbox.clutch_torque * closed * h)

    # The impulse that brings the engine and the shaft to one speed, if the clutch can pass it.
    inverse_mass = 1 / engine_inertia + ratio * ratio * total(share * share for share in shares) / inertia
    clutch = within((engine - shaft) / inverse_mass, capacity)
    state.engine_speed = engine - clutch / engine_inertia
    drive = clutch * ratio
    spins = [spin + drive * share / inertia for spin, share in zip(spins, shares, strict=True)]

    apart = (spins[0] + spins[1] - spins[2] - spins[3]) * 0.5 * inertia
    to_rear = _limit_slip(setup.centre, apart, drive, h) * released
    turned = []
    for axle, left, right, share, gained in zip(
        setup.axles, spins[::2], spins[1::2], (front, 1 - front), (-to_rear, to_rear), strict=True
    ):
        to_right = _limit_slip(axle.differential, (left - right) * 0.5 * inertia, drive * share + gained, h)
        turned += [left + (gained * 0.5 - to_right) / inertia, right + (gained * 0.5 + to_right) / inertia]
    return turned


def brake_wheel(wheel: Wheel, car: Parameters, axle: Axle, speed: Lanes, h: Lanes) -> Lanes:
    """The spin once the brake, which rolling resistance adds to, has done what it can."""
    most = (wheel.brake_torque + wheel.tyre.rolling_resistance * wheel.load * axle.radius) * h
    spin, target, before = wheel.spin, speed / axle.radius * (1 - wheel.brake_slip), wheel.brake_impulse
    impulse = within(before + (target - spin) * car.wheel_inertia, most)
    # Aiming at a slip short of locking, it may let go but never drive.
    wheel.brake_impulse = select((wheel.brake_slip < 1) & (impulse * sign(speed) > 0), 0.0, impulse)
    return spin + (wheel.brake_impulse - before) / car.wheel_inertia
