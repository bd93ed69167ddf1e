"""What follows from a setup without driving it. Curves come from the functions that the kernels run."""

import math
from typing import Any

import numpy as np

from tsim.compute.lanes.tables import Table
from tsim.compute.lanes.vectors import Quat
from tsim.constants import GRAVITY
from tsim.ground.surfaces import surface_index
from tsim.io.arguments import Array
from tsim.vehicle import drivetrain, tyre
from tsim.vehicle.parameters import RPM, Parameters, derive
from tsim.vehicle.setup import CarSetup

ENDS = ("front", "rear")


def attitude(orientation: Array) -> tuple[Array, Array, Array]:
    """Roll, pitch and heading, with the signs of ISO 8855: a car that turns left rolls the positive way."""
    axes: Any = Quat(*np.moveaxis(orientation, -1, 0)).axes()
    pitch = np.arcsin(np.clip(-axes.x.z, -1, 1))
    return np.arctan2(axes.y.z, axes.z.z), pitch, np.arctan2(axes.x.y, axes.x.x)


class Derived:
    """For a rally car's setup. Pairs are front and rear."""

    def __init__(self, setup: CarSetup) -> None:
        self._grips: dict[tuple[str, str], tuple[Any, Any]] = {}
        self._car: Any = Table(Parameters, 1).host(0)
        derive(self._car, setup._values)
        car, axles = self._car, list(self._car.axles)
        masses = [float(axle.static_load) / GRAVITY for axle in axles]
        rates = [float(axle.own_rate + axle.mate_rate) for axle in axles]
        rolls = [float((axle.own_rate - axle.mate_rate) * 2 * car.half_track**2) for axle in axles]
        self.axle_mass = [2 * mass for mass in masses]
        """kg."""
        self.ride_frequency = [math.sqrt(k / m) / math.tau for k, m in zip(rates, masses, strict=True)]
        """Hz, with the tyre in series."""
        self.damping_ratio = [
            float(axle.bump_damping + axle.rebound_damping) / (4 * math.sqrt(k * m))
            for axle, k, m in zip(axles, rates, masses, strict=True)
        ]
        """Of the mean of bump and rebound."""
        self.roll_share = [roll / sum(rolls) for roll in rolls]
        self.tipping_g = float(car.half_track / car.com_height)
        """The lateral acceleration at which a car with no suspension would lift its inner wheels."""
        ratios = list(car.gearbox.ratios)[: int(car.gearbox.gears)]
        self.gear_speeds = [float(car.engine.limit * car.radius / ratio) for ratio in ratios]
        """m/s at the limiter."""

    def torque(self, rpm: Any) -> Array:
        """At the crankshaft, at full throttle."""
        return np.asarray(drivetrain.full_torque(self._car.engine, np.multiply(rpm, RPM)))

    def _grip(self, end: str, surface: str) -> tuple[Any, Any]:
        if (end, surface) not in self._grips:
            axle, index = self._car.axles[ENDS.index(end)], np.array(surface_index(surface))
            self._grips[end, surface] = tyre.grip_on(index, self._car, axle, -1.0), axle  # type: ignore[arg-type]
        return self._grips[end, surface]

    def friction(self, end: str, surface: str, slip: Any, *, across: bool) -> Array:
        """Force over load, at the static load, for a slip ratio or else for the tangent of a slip angle."""
        grip, axle = self._grip(end, surface)
        amount = tyre.combined_slip((0 * slip, slip) if across else (slip, 0 * slip), axle)
        return tyre.curve(amount, grip) * grip.friction * (axle.lateral_grip if across else 1)

    def peak_slip(self, end: str, surface: str, *, across: bool) -> float:
        """Where that curve has its top."""
        grip, axle = self._grip(end, surface)
        unit: Any = (0.0, 1.0) if across else (1.0, 0.0)
        return float(grip.peak_slip / tyre.combined_slip(unit, axle))

    def most_force(self, end: str, surface: str, load: float) -> tuple[float, float]:
        """What one tyre can give under this load, along the wheel and across it."""
        grip, axle = self._grip(end, surface)
        along = float(grip.friction * tyre.gripping_load(np.array(load), self._car, axle))  # type: ignore[arg-type]
        return along, along * float(axle.lateral_grip)

    def ideal_brake_bias(self, surface: str) -> float:
        """The front's share of the load in the hardest stop: with it, both axles lock together."""
        car, friction = self._car, float(self._grip("front", surface)[0].friction)
        return min(self.axle_mass[0] / float(car.mass) + friction * float(car.com_height / car.wheelbase), 1)
