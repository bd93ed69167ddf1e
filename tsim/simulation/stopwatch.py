"""Timing the stages of a frame."""

import time
from collections import defaultdict

from tsim.compute.runtime import device
from tsim.simulation.simulation import Simulation


class Stopwatch:
    """Steps a simulation, and adds up the seconds of each stage. On a GPU it waits for each to end."""

    def __init__(self, sim: Simulation) -> None:
        self._sim, self._waits, self._last = sim, not device.current().is_cpu, 0.0
        self.seconds: dict[str, float] = defaultdict(float)

    def step(self, frames: int = 1) -> None:
        stepper = self._sim._stepper
        untimed, stepper.lap, self._last = stepper.lap, self._lap, self._now()
        try:
            self._sim.step(frames)
        finally:
            stepper.lap = untimed

    def _now(self) -> float:
        if self._waits:
            device.wait()
        return time.perf_counter()

    def _lap(self, stage: str) -> None:
        began, self._last = self._last, self._now()
        self.seconds[stage] += self._last - began
