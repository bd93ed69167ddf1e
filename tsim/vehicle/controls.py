"""From a driver's pedals and wheel to the car's throttle, brakes and road wheels, through the assists."""

from collections.abc import Callable
from dataclasses import dataclass

from tsim.compute.lanes.arithmetic import (
    Lanes,
    atan2,
    clamp,
    maximum,
    minimum,
    mix,
    ramp,
    select,
    sign,
    sin_cos,
    total,
    within,
)
from tsim.compute.lanes.flow import any_lane, when
from tsim.compute.lanes.vectors import Vec3, dot
from tsim.constants import FRAME, GRAVITY, REVERSING_SPEED, SLIP_SPEED_FLOOR
from tsim.vehicle import damage
from tsim.vehicle.drivetrain import change_gear, throttle_for
from tsim.vehicle.state import Car, Pedals
from tsim.vehicle.tyres.contact_patch import knee

_TRACTION_TIME = 0.1  # Seconds in which traction control means to reach its slip.


@dataclass(frozen=True)
class Feel:
    """What a driver, or an assist, can tell of the car's motion over whatever it stands on."""

    forward: Vec3
    speed: Lanes
    yaw_rate: Lanes
    front_course: Lanes
    """The angle at which the front axle travels, left of the nose. It fades out at walking pace."""
    rear_course: Lanes
    friction: Lanes
    peak_slip: Lanes
    knee: Lanes
    """The slip at which the tyres' curve begins to flatten. On loose ground that is far below its peak."""
    wheelspin: Lanes
    """The largest slip ratio of a wheel in the direction of the gear, and `lockup` the largest against it."""
    lockup: Lanes


def travel(car: Car) -> tuple[Vec3, Lanes, Lanes, Lanes, Lanes]:
    """The members of `Feel` up to `rear_course`, which the chassis alone gives."""
    axes = car.body.orientation.axes()
    velocity, yaw_rate = (
        axes.to_local(car.body.velocity - car.state.deck_velocity),
        dot(axes.z, car.body.angular_velocity),
    )
    onward = ramp(velocity.x + abs(velocity.y), 1.0, 4.0)
    front, rear = (
        atan2(velocity.y + yaw_rate * axle.ahead, abs(velocity.x)) * onward for axle in car.setup.axles
    )
    return axes.x, velocity.x, yaw_rate, front, rear


def feel(car: Car) -> Feel:
    wheels = list(car.state.wheels)
    slips = [wheel.tyre.slip[0] * sign(car.state.gear) for wheel in wheels]
    return Feel(
        *travel(car),
        total(wheel.tyre.friction for wheel in wheels) * 0.25,
        total(wheel.tyre.peak_slip for wheel in wheels) * 0.25,
        knee([wheel.tyre for wheel in wheels]),
        maximum(slips[0] + slips[1], slips[2] + slips[3]) * 0.5,
        -minimum(*slips),
    )


def slide(motion: Feel, share: float) -> Lanes:
    """How far the rear's slip angle is past `share` of the tyre's peak."""
    return motion.rear_course - within(motion.rear_course, share * motion.peak_slip)


def steering_assists(car: Car, motion: Feel) -> tuple[Lanes, Lanes]:
    """The road wheels' angle is `centre + steer * span`."""
    setup, assists = car.setup, car.setup.assists
    tightest = setup.wheelbase * motion.friction * GRAVITY / (motion.speed * motion.speed + 1e-3)
    # In a slide, the span widens by whatever countersteer the assist leaves to the driver.
    sliding = slide(motion, 0.3)
    useful = minimum(
        tightest + 0.6 * motion.peak_slip + abs(sliding) * (1 - assists.countersteer), setup.lock
    )
    return assists.countersteer * sliding, mix(setup.lock, useful, assists.speed_sensitive_steering)


def cruise(car: Car, motion: Feel) -> Pedals:
    """The user's pedals, with the cruise control's foot on them while it is set."""
    controls = car.controls
    direction = sign(controls.cruise_speed)
    shortfall = (controls.cruise_speed - motion.speed) * direction
    effort = car.state.cruise_effort + select(abs(shortfall) < 2, shortfall * (0.4 * FRAME), 0.0)
    car.state.cruise_effort = within(effort, 1.0) * controls.cruising
    demand = select(controls.cruise_speed == 0, -1.0, within(effort + 0.4 * shortfall, 1.0))
    held = maximum(demand, 0.0) * direction, maximum(-demand, controls.brake)
    throttle, brake = select(controls.cruising > 0, held, (controls.throttle, controls.brake))
    return Pedals(throttle, brake, controls.steer, controls.handbrake)


def pedals_of(car: Car, motion: Feel, computer: Callable[[Car, Feel], Pedals]) -> Pedals:
    """The user's, or the computer's where it drives."""
    driven = car.controls.computer > 0
    car.state.applied = cruise(car, motion)
    with when(any_lane(driven)):
        car.state.applied = select(driven, computer(car, motion), car.state.applied)
    return car.state.applied


def turn_towards(car: Car, wanted: Lanes) -> Lanes:
    """Set and give the road wheels' angle: as near to this as the lock and the steering's rate allow."""
    setup, state = car.setup, car.state
    state.steer_angle += within(within(wanted, setup.lock) - state.steer_angle, setup.steering_rate * FRAME)
    return state.steer_angle


def _steer(car: Car, motion: Feel, steer: Lanes) -> None:
    setup, state = car.setup, car.state
    centre, span = steering_assists(car, motion)
    angle = turn_towards(car, centre + steer * span)
    # Ackermann's rule to second order: the inner wheel turns further by as much as the outer turns less.
    sine = sin_cos(angle)[0]
    toe_out = within(setup.ackermann * sine * sine * setup.half_track / setup.wheelbase, 0.4)
    for index, aimed in enumerate((angle + toe_out, angle - toe_out)):
        wheel = state.wheels[index]
        turned = wheel.steer = aimed + damage.bend(wheel, index)
        wheel.steer_sine, wheel.steer_cosine = sin_cos(turned)


def _brake(car: Car, motion: Feel, pedal: Lanes, handbrake: Lanes, steadying: Lanes) -> None:
    """`steadying` is the stability assist's demand: positive brakes the left front wheel."""
    anti_lock = car.setup.assists.abs * ramp(abs(motion.speed), 1.0, 3.0)
    for index, (wheel, axle, _) in enumerate(car.corners()):
        slip = mix(1.0, 0.5 * wheel.tyre.peak_slip, anti_lock)
        if index < 2:
            hold = maximum(-steadying if index else steadying, 0.0) * wheel.tyre.friction * wheel.load
            wheel.brake_torque = maximum(axle.brake_torque * pedal, hold * axle.radius)
            wheel.brake_slip = slip
        else:
            wheel.brake_torque = axle.brake_torque * pedal + car.setup.handbrake_torque * handbrake
            wheel.brake_slip = select(handbrake > 0, 1.0, slip)


def traction_limit(car: Car, motion: Feel, allowed: Lanes, h: Lanes) -> Lanes:
    """The throttle that brings the driven wheels to the slip that is `allowed`, and holds it.

    It asks for the torque that the road and the brakes took in the last substep, and as much more as closes
    the gap. Going by slip alone would hunt, since a wheel past its peak runs away within one frame.
    """
    setup, state, direction = car.setup, car.state, sign(car.state.gear)
    speed = maximum(abs(motion.speed), SLIP_SPEED_FLOOR)
    margin = mix(0.94, 1.0, ramp(speed, 1.0, 4.0))  # At a crawl, a tyre lets go with no slip to warn of it.
    reserve, torques = 1 - ramp(motion.wheelspin, 0.0, 0.7 * motion.peak_slip), []
    for index, (wheel, axle, _) in enumerate(car.corners()):
        along, most = wheel.tyre.traction(wheel.load, setup, axle, margin, h)
        force = mix(along * direction, most, reserve)
        driven = setup.front_share > 0 if index < 2 else setup.front_share < 1
        torques.append(select(driven, force * axle.radius - wheel.brake_impulse * direction / h, 0.0))

    ratio = maximum(abs(state.ratio), 0.1)
    # While the clutch slips, the wheels have only their own inertia to steady them.
    turning = maximum(state.engine_speed, 1.0)
    coupled = maximum(
        ramp(speed / setup.radius * ratio, 0.8 * turning, 0.95 * turning), setup.engine.electric
    )
    inertia = 2 * setup.wheel_inertia + coupled * setup.engine.inertia * ratio * ratio
    gain = (allowed - motion.wheelspin) * speed * (1 / _TRACTION_TIME) + state.acceleration.x * direction
    throttle = throttle_for(car, (total(torques) + inertia * gain / setup.radius) / ratio)
    return select(state.ratio == 0, 1.0, throttle)


def apply(car: Car, motion: Feel, pedals: Pedals, h: Lanes) -> None:
    """Work the car as a driver asks, once a frame."""
    state, assists, speed = car.state, car.setup.assists, motion.speed
    manual = (car.controls.manual_gears > 0) & (car.controls.computer == 0)

    # Throttle against the direction of travel brakes, and then reverses. A held forward gear only brakes.
    backwards = -sign(pedals.throttle) * speed
    # A car that slips back down a hill in the right gear goes over to the brake by degrees, or it would hunt.
    slipping = ramp(backwards, REVERSING_SPEED, REVERSING_SPEED + 2)
    against = select(
        pedals.throttle * state.gear > 0, slipping, select(backwards > REVERSING_SPEED, 1.0, 0.0)
    )
    against = select(manual, select((pedals.throttle < 0) & (car.controls.gear >= 0), 1.0, 0.0), against)
    throttle = abs(pedals.throttle) * (1 - against)
    brake = maximum(pedals.brake, abs(pedals.throttle) * against)
    change_gear(car, select(throttle > 0, pedals.throttle, state.gear), speed, manual)

    # The stability assist stands back while the handbrake asks for a slide.
    steadying = within(slide(motion, 0.7) * 4, 1.0) * assists.stability * (1 - pedals.handbrake)
    # The cruise control spins no wheel, whatever the setup.
    strictness = maximum(assists.traction_control, car.controls.cruising * (1 - car.controls.computer))
    allowed = motion.peak_slip * (0.7 + 2 * (1 - strictness) * ramp(abs(speed), 3.0, 10.0))
    held = minimum(throttle, traction_limit(car, motion, allowed, h))
    throttle = mix(throttle, held, strictness) * (1 - abs(steadying))

    _steer(car, motion, pedals.steer)
    _brake(car, motion, brake, pedals.handbrake, steadying)
    steer = clamp(state.steer_angle / car.setup.lock, -1.0, 1.0)
    state.applied = Pedals(throttle * sign(state.gear), brake, steer, pedals.handbrake)
