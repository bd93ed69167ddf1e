"""The computer's lap of a stage, beside the one that the car's envelope allows."""

from dataclasses import dataclass

import numpy as np

from tsim.constants import SLOWEST_RUN
from tsim.errors import InputError
from tsim.io.arguments import Array
from tsim.lab import trials
from tsim.lab.handling import lap_bound
from tsim.lab.handling.lap_bound import Bound
from tsim.lab.history import when_passed
from tsim.lab.slices import Sliced
from tsim.simulation.simulation import Scene
from tsim.stage.stage import Stage
from tsim.vehicle.setup import CarSetup

FIGURES = {"bound_time_s": "Lap at the envelope's edge", "driver_time_s": "The computer's lap"}
_LOOK = 3  # Frames between samples.


@dataclass(frozen=True, eq=False)
class Lap:
    """A flying lap of a circuit, or an open road from a standing start. The driver has practised."""

    bound: Bound
    seconds: float
    """NaN if it did not finish."""
    progress: Array
    speed: Array
    unused: Array
    """The seconds that it has lost to the bound so far."""

    @property
    def figures(self) -> dict[str, float]:
        return dict(zip(FIGURES, (self.bound.seconds, self.seconds), strict=True))


def measure(setup: CarSetup, stage: Stage, device: str, seed: int) -> Lap:
    if stage._road is None:
        raise InputError(f'the stage "{stage.name}" is a plane, with no lap to time')
    scene = Scene(stage, laps=1 + stage.closed)
    scene.add_car(setup, driver="auto")
    sim = scene.build(device=device, seed=seed)
    cars = sim.cars
    bound = Sliced(lap_bound.measuring(setup, stage._road, device, float(cars.progress[0, 0]))).finish()[0]
    trials.practise(sim)
    rows = [(0.0, cars.progress[0, 0], 0.0)]
    while np.isnan(cars.finish_time[0, 0]) and rows[-1][0] < 60 + scene.laps * stage.length / SLOWEST_RUN:
        sim.step(_LOOK)
        rows.append((sim.world_time[0], cars.progress[0, 0], cars.speed[0, 0]))
    time, progress, speed = np.transpose(rows)
    seconds = float(cars.finish_time[0, 0]) - (
        when_passed(time, progress, stage.length) if stage.closed else 0
    )
    progress = progress - stage.length * stage.closed
    timed = progress >= min(0, progress.max()) if stage.closed else time >= 0
    return Lap(bound, seconds, progress[timed], speed[timed], bound.unused(time[timed], progress[timed]))
