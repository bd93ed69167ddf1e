"""What follows from a setup without driving it. Curves come from the functions that the kernels run."""

import math
from types import SimpleNamespace
from typing import Any

import numpy as np

from tsim.compute.lanes.tables import Table
from tsim.constants import GRAVITY
from tsim.ground.surfaces import surface_index
from tsim.io.arguments import Array
from tsim.vehicle import drivetrain, suspension
from tsim.vehicle.deriving import derive, in_series, numbers_of
from tsim.vehicle.parameters import RPM, Parameters
from tsim.vehicle.setup import ENDS, CarSetup
from tsim.vehicle.tyres import curves, magic_formula
from tsim.vehicle.tyres.tyre_file import TyreForces

_SLIPS = np.linspace(0, 1, 201) ** 2


class Derived:
    """For a rally car's setup. Pairs are front and rear."""

    def __init__(self, setup: CarSetup) -> None:
        self._grips: dict[tuple[str, str], Any] = {}
        self._peaks: dict[tuple, tuple[float, float]] = {}
        self._car: Any = Table(Parameters, 1).host(0)
        derive(self._car, numbers_of(setup))
        car, axles = self._car, list(self._car.axles)
        self._axles, self._files = (
            dict(zip(ENDS, axles, strict=True)),
            dict(zip(ENDS, setup._tyres, strict=True)),
        )
        self.static_load = [float(axle.static_load) for axle in axles]
        """N on each wheel."""
        self.axle_mass = [2 * load / GRAVITY for load in self.static_load]
        """kg."""
        self.ride_frequency, self.hop_frequency, self.damping_ratio = [], [], []
        """Hz of the body with the tyre in series, and of the wheel; and for the body, of the slow damping."""
        for axle in axles:
            strut, sprung = axle.strut, axle.strut.preload / GRAVITY
            rate = in_series(strut.rate, axle.tyre_stiffness)
            self.ride_frequency.append(math.sqrt(rate / sprung) / math.tau)
            self.hop_frequency.append(
                math.sqrt((strut.rate + axle.tyre_stiffness) * strut.per_unsprung_mass) / math.tau
            )
            # The damper sees only the strut's part of the travel, and acts through the same lever.
            damping = (strut.bump_damping + strut.rebound_damping) / 2 * (rate / strut.rate) ** 2
            self.damping_ratio.append(float(damping / (2 * math.sqrt(rate * sprung))))
        self.roll_share = [float(axle.roll_rate / sum(each.roll_rate for each in axles)) for axle in axles]
        self.tipping_g = float(car.half_track / car.com_height)
        """The lateral acceleration at which a car with no suspension would lift its inner wheels."""
        ratios = list(car.gearbox.ratios)[: int(car.gearbox.gears)]
        self.gear_speeds = [float(car.engine.limit * car.radius / ratio) for ratio in ratios]
        """m/s at the limiter."""

    def torque(self, rpm: Any) -> Array:
        """At the crankshaft, at full throttle."""
        return np.asarray(drivetrain.full_torque(self._car.engine, np.multiply(rpm, RPM)))

    def spring_force(self, end: str, travel: Any) -> Array:
        """At the wheel, with the stops, beyond the static load."""
        return np.asarray(suspension.spring(self._axles[end].strut, travel)[0])

    def damper_force(self, end: str, rate: Any) -> Array:
        return np.asarray(suspension.damping(self._axles[end].strut, rate) * rate)

    def _grip(self, end: str, surface: str) -> Any:
        if (end, surface) not in self._grips:
            index: Any = np.array(surface_index(surface))
            self._grips[end, surface] = curves.grip_on(index, self._car, self._axles[end], -1.0)  # type: ignore[arg-type]
        return self._grips[end, surface]

    def tyre_forces(self, end: str, surface: str, load: Any, slip: Any, inclination: Any = 0.0) -> TyreForces:
        """The left wheel's, in a steady state. `slip` is the slip ratio and the slip angle's tangent."""
        grip, (load, inclination, *slip) = (
            self._grip(end, surface),
            np.broadcast_arrays(load, inclination, *slip),
        )
        if tyre := self._files[end]:
            formula = SimpleNamespace(**tyre._formula)
            response = magic_formula.on_wheel(
                formula, 1, load, slip, inclination, grip.friction, grip.stiffness
            )
        else:
            response = curves.respond(load, slip, inclination, grip, self._car, self._axles[end])
        found: Any = *response.forces(slip), response.moment
        return TyreForces(*found)

    def friction(self, end: str, surface: str, slip: Any, *, across: bool) -> Array:
        """Force over load, at the static load, for a slip ratio or else for the tangent of a slip angle."""
        load = self.static_load[ENDS.index(end)]
        forces = self.tyre_forces(end, surface, load, (0.0, slip) if across else (slip, 0.0))
        return (-forces.fy if across else forces.fx) / load

    def peak(self, end: str, surface: str, *, across: bool) -> tuple[float, float]:
        """Where that curve has its top, and how high that is."""
        if (key := (end, surface, across)) not in self._peaks:
            friction = self.friction(end, surface, _SLIPS, across=across)
            self._peaks[key] = (
                float(_SLIPS[np.argmax(friction >= friction.max() - 1e-6)]),
                float(friction.max()),
            )
        return self._peaks[key]

    def most_force(self, end: str, surface: str, load: float) -> tuple[float, float]:
        """What one tyre can give under this load, along the wheel and across it."""
        along, across = (self.peak(end, surface, across=across)[0] for across in (False, True))
        forces = self.tyre_forces(end, surface, load, ((along, 0.0), (0.0, across)))
        return float(forces.fx[0]), float(-forces.fy[1])

    def ideal_brake_bias(self, surface: str) -> float:
        """The front's share of the load in the hardest stop: with it, both axles lock together."""
        car, friction = self._car, float(self._grip("front", surface).friction)
        return min(self.axle_mass[0] / float(car.mass) + friction * float(car.com_height / car.wheelbase), 1)
