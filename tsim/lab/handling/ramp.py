"""The ramp steer of ISO 4138 at constant speed, and whether cars spin in it."""

import math
from collections import deque
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from tsim.constants import FRAME, FRAME_RATE
from tsim.io.arguments import Array
from tsim.simulation.simulation import Scene
from tsim.stage.stage import Stage
from tsim.vehicle.setup import CarSetup

SPEED = 20.0
LINEAR_RANGE = (1.0, 4.0)
"""m/s² on dry tarmac, and less in proportion on other surfaces. Gradients are fitted over it, and the step
steer aims at its top."""
SETTLE, PATIENCE = 1.0, 3.0
"""s before any steering, and without a gain after which a car has found its limit."""
SPIN = math.radians(20)
"""The sideslip at which steady cornering has ended."""
_RATE, _WIDEST = 0.005, 0.45  # At the road wheels: rad/s on dry tarmac, and radians.


def unaided(setup: CarSetup) -> CarSetup:
    """Without the assists that are there for a keyboard."""
    aids = "assists.speed_sensitive_steering", "assists.countersteer"
    return setup.replace({key: 0.0 for key in aids if key in set(setup)})


class Ramp:
    """A slow turn of the wheel, which quickens once past the linear range. Arrays are by car."""

    def __init__(self, lock: Array, grip: float) -> None:
        """`grip` is the surface's, over that of tarmac."""
        self._lock, self._grip, self._time = lock, grip, 0.0
        self.angle, self._rate = 0 * lock, np.full(len(lock), _RATE * grip)
        self.done, self.spun, self._past_linear = np.zeros((3, len(lock)), bool)
        self._laterals: deque[Array] = deque(maxlen=round(PATIENCE * FRAME_RATE))

    def advance(self, lateral: Array, sideslip: Array, roll: Array) -> None:
        """Take the readings after one frame, and set the angle for the next."""
        self._time += FRAME
        self._laterals.append(lateral)
        self.spun |= ~self.done & ~((np.abs(sideslip) < SPIN) & (np.abs(roll) < 1))
        fading = self._past_linear & (lateral < self._laterals[0]) & (self._time > SETTLE + PATIENCE)
        self.done |= self.spun | fading | (self.angle > np.minimum(self._lock, _WIDEST))
        if self._time > SETTLE:
            self._past_linear |= lateral > 1.1 * LINEAR_RANGE[1] * self._grip
            self._rate *= np.where(self._past_linear | (self._time > 30), 2 ** (FRAME / 4), 1)
            self.angle = self.angle + self._rate * FRAME


def spins(setup: CarSetup, variants: Mapping[str, Array], device: str) -> NDArray[np.bool_]:
    """For each variant of a setup, whether it spins or overturns on dry tarmac, or comes close to a spin."""
    count = len(next(iter(variants.values())))
    if setup.kind == "classic":  # It slides by design, and cannot spin.
        return np.zeros(count, bool)
    scene = Scene(Stage.plane())
    scene.add_car(unaided(setup))
    sim = scene.build(worlds=count, device=device)
    cars = sim.cars
    cars.tune(variants)
    cars.place(speed=SPEED)
    cars.drive(speed=SPEED)
    lock = np.radians(cars.parameter("steering.lock_deg")[:, 0])
    ramp, velocity = Ramp(lock, 1.0), cars.velocity[:, 0]
    while not ramp.done.all():
        cars.drive(steer=np.minimum(ramp.angle / lock, 1))
        sim.step()
        before, velocity = velocity, cars.velocity[:, 0]
        turned = before[:, 0] * velocity[:, 1] - before[:, 1] * velocity[:, 0]
        lateral = turned / (FRAME * np.hypot(velocity[:, 0], velocity[:, 1]) + 1e-9)
        ramp.advance(lateral, 1.5 * cars.sideslip[:, 0], cars.roll[:, 0])
    return ramp.spun
