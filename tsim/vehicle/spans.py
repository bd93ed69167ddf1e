"""What suits the car at hand: the part of each range, the keys that matter, and the tightest corner."""

import math
from collections.abc import Iterable
from typing import Any

from tsim.constants import LEAST_RADIUS, MIN_RADIUS
from tsim.vehicle.schema import MOST_GEARS
from tsim.vehicle.setup import ENDS, SPECS, CarSetup, spec_of

_POWERS = {
    "kg": (1, 0),
    "m": (0, 1),
    "m²": (0, 2),
    "kg m²": (1, 2),
    "N/m": (1, -1),
    "N s/m": (1, -0.5),
    "N m": (1, 1),
    "kW": (1, 0.5),
    "degrees/m": (0, -1),
}
"""How a value of each unit goes with mass and with length, between cars that are alike under one gravity."""
_OF_CURVES = (
    "lateral_grip cornering_stiffness slip_stiffness camber_stiffness pneumatic_trail peak_slip fall_off"
)
_SMALL_TURN = 4.6  # Metres. A car that needs more is given a road car's corners.


def size_of(width: float) -> float:
    """A car's size, over a road car's. Any road car is of size 1."""
    return 1.0 if 1.5 <= width <= 2.2 else round(width / 1.8, 2)


def span_of(setup: CarSetup, key: str) -> tuple[float, float]:
    """The part of a number's range that is sensible for this car. It takes in the car's own value."""
    spec: Any = spec_of(key)
    if spec.usual is None:
        return spec.low, spec.high
    by_mass, by_length = _POWERS.get(spec.unit, (0, 0))
    mass, length = (setup[name] / SPECS[name].default for name in ("chassis.mass", "chassis.wheelbase"))
    low, high = (end * mass**by_mass * length**by_length for end in spec.usual)
    if not low <= (value := setup[key]) <= high:
        low, high = min(low, value / 2, value * 2), max(high, value * 2)
    return min(max(float(f"{low:.2g}"), spec.low), value), max(min(float(f"{high:.2g}"), spec.high), value)


def idle_keys(setup: CarSetup) -> set[str]:
    """Those that have no effect on this car."""
    values = setup._values
    if setup.kind == "classic":
        return set()
    idle = {f"gearbox.ratio_{gear + 1}" for gear in range(values["gearbox.gears"], MOST_GEARS)}
    if values["engine.kind"] == "electric":
        idle |= {
            "engine.max_torque_rpm",
            "engine.low_end",
            "engine.idle_rpm",
            "clutch.max_torque",
            "clutch.engage_rpm",
        }
    if values["engine.torque_curve"]:
        idle |= {f"engine.{name}" for name in ("max_torque", "max_torque_rpm", "max_power_kw", "low_end")}
    idle |= {
        f"tyres.{end}.{name}" for end in ENDS if values[f"tyres.{end}.file"] for name in _OF_CURVES.split()
    }
    return idle | ({"tyres.load_sensitivity", "tyres.stiffness_sensitivity"} if all(setup._tyres) else set())


def min_radius_for(setups: Iterable[CarSetup]) -> float | None:
    """The tightest corner that all these cars can take with room to spare, or None for a road car's."""
    locks = ((setup["chassis.wheelbase"], min(max(setup["steering.lock_deg"], 20), 35)) for setup in setups)
    radius = max(1.25 * wheelbase / math.sin(math.radians(lock)) for wheelbase, lock in locks)
    return None if _SMALL_TURN < radius <= MIN_RADIUS else max(round(radius, 1), LEAST_RADIUS)
