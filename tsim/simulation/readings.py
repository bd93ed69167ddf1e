"""The arrays of `sim.cars`."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsim.compute.lanes.tables import Table
from tsim.compute.lanes.vectors import Quat, dot, stack
from tsim.constants import FRAME
from tsim.engine.model import Model
from tsim.io.arguments import Array
from tsim.io.sealing import taking_turns
from tsim.simulation.views import RigidView
from tsim.vehicle.parameters import RPM, Parameters
from tsim.vehicle.state import Car, CarState, Controls, Wheel, hub_now, side_of
from tsim.vehicle.suspension import lean_of, toe_of

_WHEELS = np.arange(4)


def wheel_turn(
    setup: Parameters, wheel: Wheel, index: Any, sin_cos: Callable[[Any], tuple[Any, Any]]
) -> Quat:
    """A wheel's steer, toe, camber and spin, in the car's axes."""
    strut, side = setup.axles[index >> 1].strut, side_of(index)
    angles = wheel.steer + toe_of(wheel, strut, side), lean_of(wheel, setup, strut, side), wheel.angle
    steer, lean, spin = (sin_cos(angle / 2) for angle in angles)
    return Quat(0.0, 0.0, *steer) * Quat(lean[0], 0.0, 0.0, lean[1]) * Quat(0.0, spin[0], 0.0, spin[1])


def attitude(orientation: Array) -> tuple[Array, Array, Array]:
    """Roll, pitch and heading, with the signs of ISO 8855: a car that turns left rolls the positive way."""
    axes: Any = Quat(*np.moveaxis(orientation, -1, 0)).axes()
    pitch = np.arcsin(np.clip(-axes.x.z, -1, 1))
    return np.arctan2(axes.y.z, axes.z.z), pitch, np.arctan2(axes.x.y, axes.x.x)


def _rally_only(read: Callable[[Any], Array]) -> Callable[[Any], Array]:
    @wraps(read)
    def masked(cars: CarReadings) -> Array:
        values = read(cars)
        if cars._lacking is not None:
            values[:, cars._lacking] = np.nan
        return values

    return masked


@taking_turns
class CarReadings(RigidView):
    """Wheels go front left, front right, rear left, rear right. What a classic car lacks reads NaN."""

    def __init__(self, model: Model, classic: NDArray[np.bool_] | None = None) -> None:
        self._lacking = classic if classic is not None and classic.any() else None
        super().__init__(model, range(model.layout.cars), "cars")
        self._car: Any
        if fleet := model.fleet:
            self._car = fleet.host(self._slots)
            self._spacing = fleet.course.spacing
            self._run_up = fleet.course.start
        else:
            records = (Table(record, 0).host(self._slots) for record in (Parameters, Controls, CarState))
            self._car = Car(*records, self._body, model.bodies.motions.host(self._slots))  # type: ignore[call-arg]
            self._spacing = self._run_up = 0.0
        self._state, self._race = self._car.state, self._car.state.race
        # With a last axis, along which all four wheels are read at once.
        each = self._slots[..., None]
        self._chassis = model.bodies.colliders.host(each)
        self._setup = (fleet.parameters if fleet else Table(Parameters, 0)).host(each)
        self._wheel = (fleet.states if fleet else Table(CarState, 0)).host(each).wheels[_WHEELS]

    # ---- Motion ----

    @property
    def speed(self) -> Array:
        """m/s along the car's nose: negative when it goes backwards."""
        return dot(self._body.orientation.axes().x, self._body.velocity)

    @property
    def heading(self) -> Array:
        """Radians left of +x, from -π to π."""
        forward = self._body.orientation.axes().x
        return np.arctan2(forward.y, forward.x)

    @property
    def roll(self) -> Array:
        """Radians against the level, positive when the right side is lower, as in a left turn."""
        return attitude(self.orientation)[0]

    @property
    def pitch(self) -> Array:
        """Radians against the level, positive when the nose is lower."""
        return attitude(self.orientation)[1]

    @property
    def sideslip(self) -> Array:
        """Radians from the nose, or the tail in reverse, to the direction of travel: positive to the left."""
        velocity = self._body.orientation.axes().to_local(self._body.velocity)
        return np.where(
            np.hypot(velocity.x, velocity.y) > 0.05, np.arctan2(velocity.y, np.abs(velocity.x)), 0.0
        )

    @property
    def yaw_rate(self) -> Array:
        """rad/s to the left, about the car's own vertical axis."""
        return dot(self._body.orientation.axes().z, self._body.angular_velocity)

    @property
    def acceleration(self) -> Array:
        """m/s² over the last frame, in the car's axes. It is zero at rest: gravity is not added."""
        return stack(self._state.acceleration)

    @property
    def steer_angle(self) -> Array:
        """Radians to the left: the mean of the front road wheels."""
        return self._state.steer_angle

    @property
    @_rally_only
    def steering_torque(self) -> Array:
        """N m from the road about both steering axes together, to the left: the last frame's mean."""
        setup, tyres = self._car.setup, [self._state.wheels[index].tyre for index in (0, 1)]
        trail = setup.axles[0].radius * setup.caster_sine
        upright = np.sqrt(1 - setup.caster_sine**2)
        left, right = (tyre.mean_moment * upright - tyre.mean_force[1] * trail for tyre in tyres)
        return left + right

    @property
    @_rally_only
    def engine_rpm(self) -> Array:
        """Revolutions a minute."""
        return self._state.engine_speed / RPM

    @property
    def gear(self) -> NDArray[np.int_]:
        """-1 is reverse and 0 is neutral."""
        return self._state.gear.astype(int)

    @property
    def controls(self) -> Array:
        """Throttle, brake, steer and handbrake as they were applied, after the driver and the assists."""
        return stack(self._state.applied)

    @property
    def impact(self) -> Array:
        """The largest impulse of a contact on the body in one frame of the last call of `step`, in N s."""
        return self._car.motion.impact

    @property
    def damage(self) -> Array:
        """From 0 to 1 for each corner, in the order of the wheels. It needs `Scene(damage=True)`."""
        return self._wheel.dent

    # ---- Wheels ----

    @property
    @_rally_only
    def wheel_position(self) -> Array:
        """m, of the hubs."""
        chassis, hub = self._chassis, hub_now(self._setup, self._wheel, _WHEELS)
        return stack(chassis.anchor + chassis.offset + chassis.orientation.axes().to_world(hub))

    @property
    @_rally_only
    def wheel_orientation(self) -> Array:
        """With steer, toe, camber and spin. A wheel turns about its own y."""
        own = wheel_turn(self._setup, self._wheel, _WHEELS, lambda angle: (np.sin(angle), np.cos(angle)))
        return stack(self._chassis.orientation * own)

    @property
    @_rally_only
    def wheel_load(self) -> Array:
        """N."""
        return self._wheel.load

    @property
    @_rally_only
    def wheel_force(self) -> Array:
        """N from the ground, along the wheel and to its left: the mean over the last frame."""
        return stack(list(self._wheel.tyre.mean_force))

    @property
    @_rally_only
    def wheel_spin(self) -> Array:
        """rad/s, positive when rolling forwards."""
        return self._wheel.spin

    @property
    @_rally_only
    def wheel_slip_ratio(self) -> Array:
        """Tread speed less ground speed, over the ground speed or 1 m/s. 0 in the air."""
        return self._wheel.tyre.slip[0]

    @property
    @_rally_only
    def wheel_slip_angle(self) -> Array:
        """Radians, positive when the wheel slips to its left. 0 in the air."""
        return np.arctan(self._wheel.tyre.slip[1])

    @property
    @_rally_only
    def wheel_travel(self) -> Array:
        """Metres up from the ride height."""
        return self._wheel.travel

    @property
    @_rally_only
    def wheel_travel_rate(self) -> Array:
        """m/s upwards: the speed of the damper, at the wheel."""
        return self._wheel.travel_rate

    @property
    @_rally_only
    def wheel_camber(self) -> Array:
        """Radians against the road, negative when the wheel's top leans in."""
        wheel, strut = self._wheel, self._setup.axles[_WHEELS >> 1].strut
        resting = lean_of(wheel, self._setup, strut, side_of(_WHEELS))
        return np.where(self._state.fresh[..., None] > 0, resting, wheel.tyre.inclination) * -side_of(_WHEELS)

    @property
    def wheel_surface(self) -> NDArray[np.int_]:
        """What each wheel is on, counting from 0 in the order of configs/surfaces.toml."""
        return self._wheel.support.surface.astype(int)

    # ---- The race ----

    @property
    def progress(self) -> Array:
        """Metres along the road from the start line: negative on the grid, and it never wraps."""
        return self._race.sample * self._spacing + self._race.along - self._run_up

    @property
    def offset(self) -> Array:
        """Metres left of the centre line."""
        return self._race.offset

    @property
    def on_road(self) -> NDArray[np.bool_]:
        """Whether the centre of mass is between the road's edges."""
        return self._race.on_road > 0

    @property
    def finish_time(self) -> Array:
        """The `world_time` at which the centre of mass crossed the finish line, and NaN until then."""
        finish = self._race.finish
        return np.where(finish >= 0, finish * FRAME, np.nan)

    @property
    def recoveries(self) -> NDArray[np.int_]:
        """How often the computer driver was put back on the road."""
        return self._race.recoveries.astype(int)
