"""What a driver feels through the wheel, or through a pad."""

import math
from dataclasses import dataclass

import numpy as np

from tsim.constants import GRAVITY
from tsim.simulation.simulation import Simulation
from tsim.vehicle.setup import CarSetup

_PNEUMATIC_TRAIL = 0.06
"""Of a tyre's radius, near its limit."""
_HARD_BLOW, _ROUGH = 4.0, 0.9
"""m/s: the change of speed, and the speed of the dampers, at which a pad shakes its hardest."""
_RINGING = 0.85
"""The share of a blow's shaking that is left after each frame."""


@dataclass(frozen=True)
class Feedback:
    torque: float = 0.0
    """From −1 to 1, and positive to the left."""
    thud: float = 0.0
    """From 0 to 1, as is `buzz`: for a pad's heavy motor and its light one."""
    buzz: float = 0.0


class Feeling:
    """Of one car."""

    def __init__(self, car: int) -> None:
        self._car, self.now = car, Feedback()

    def follow(self, sim: Simulation, setup: CarSetup) -> None:
        """After each frame."""
        cars, own, mass = sim.cars, (0, self._car), setup._values.get("chassis.mass", 1000.0)
        blow = cars.impact[own] / mass / _HARD_BLOW
        torque = bumps = 0.0
        if setup.kind == "rally":
            # Against the torque of its front tyres at 1 g, so that every car fills the wheel's range alike.
            lever = abs(math.sin(math.radians(setup["steering.caster_deg"]))) + _PNEUMATIC_TRAIL
            usual = (
                mass * GRAVITY * setup["chassis.front_weight_fraction"] * setup["tyres.front.radius"] * lever
            )
            torque = math.tanh(cars.steering_torque[own] / usual)
            bumps = np.abs(cars.wheel_travel_rate[own]).mean() / _ROUGH
        values = np.nan_to_num([torque, max(blow - 0.1, self.now.thud * _RINGING), bumps - 0.05])
        self.now = Feedback(*np.clip(values, (-1, 0, 0), 1).tolist())
