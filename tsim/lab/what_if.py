"""Copies of a car, each with another value of one key, that drive one section from the same state."""

from collections.abc import Generator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tsim.constants import FRAME, MAX_LAPS, SNAPSHOT_EVERY
from tsim.io.arguments import Array
from tsim.lab.history import COMPUTER, Section, drive, numbers, take_up, when_passed
from tsim.simulation.simulation import Scene
from tsim.stage.stage import Stage
from tsim.vehicle.setup import CarSetup, spec_of

SAMPLE = SNAPSHOT_EVERY
"""Frames between the points of a path. A time read between two is good to a millisecond."""


@dataclass(frozen=True, eq=False)
class Outcome:
    """Arrays have one entry for each copy, in the order of their values."""

    key: str
    values: Array
    present: int
    """The copy whose value is the setup's own."""
    seconds: Array
    """To cover the section. NaN for a copy that did not, or that had to be put back on the road."""
    on_road: NDArray[np.bool_]
    """Whether it stayed there all the way."""
    paths: Array
    """(copies, samples, 3). A copy stays at the point where it finished."""

    @property
    def best(self) -> int | None:
        """The quickest copy; of those that kept to the road, if any did."""
        finished = np.isfinite(self.seconds)
        fair = finished & self.on_road if (finished & self.on_road).any() else finished
        return int(np.argmin(np.where(fair, self.seconds, np.inf))) if fair.any() else None


def spread(key: str, low: float, high: float, count: int) -> Array:
    """Evenly spaced values that the key can take, rounded as a person would write them."""
    spec, values = spec_of(key), np.linspace(low, high, count)
    step = abs(high - low) / max(count - 1, 1)
    decimals = 0 if spec.kind is int else 1 - int(np.floor(np.log10(step))) if step else 6
    return np.unique(np.clip(np.round(values, decimals), spec.low, spec.high))


def what_if(
    stage: Stage,
    setup: CarSetup,
    section: Section,
    key: str,
    values: Array,
    *,
    same_inputs: bool = False,
    device: str = "auto",
) -> Generator[float, None, Outcome]:
    """Pauses after every few frames, to give the share that is done.

    The computer drives, unless each copy is to get the `same_inputs` as the section had. The copies meet the
    stage's scenery but not its loose props, which would cost many times more than the cars do.
    """
    values = np.union1d(values, [setup[key]])
    scene = Scene(stage, laps=MAX_LAPS if stage.closed else 1)
    scene.add_car(setup)
    sim, start = scene.build(worlds=len(values), device=device), section.start
    yield 0.0
    assert start.snapshot
    take_up(sim, start.snapshot, start.setup, numbers(setup) | {key: values[:, None]}, only_cars=True)
    drive(sim, COMPUTER)

    cars, inputs = sim.cars, [moment.inputs for moment in section.moments[1:]]
    paths, progress, recoveries = [cars.position[:, 0]], [cars.progress[:, 0]], cars.recoveries[:, 0]
    running = np.ones(len(values), bool)
    on_road = np.ones(len(values), bool)
    failed = np.zeros(len(values), bool)
    for frame in range(0, round(section.patience / FRAME), SAMPLE):
        if same_inputs and frame < len(inputs):
            for index in range(frame, frame + SAMPLE):
                drive(sim, inputs[min(index, len(inputs) - 1)])
                sim.step()
        else:
            sim.step(SAMPLE)
        failed |= running & (cars.recoveries[:, 0] > recoveries)
        running &= ~failed
        paths.append(np.where(running[:, None], cars.position[:, 0], paths[-1]))
        progress.append(cars.progress[:, 0])
        on_road &= cars.on_road[:, 0] | ~running
        running &= progress[-1] < section.goal
        if not running.any():
            break
        yield min(frame / len(inputs), 1.0)

    times = np.arange(len(progress), dtype=float) * SAMPLE * FRAME
    seconds = np.array([when_passed(times, own, section.goal) for own in np.transpose(progress)])
    present = int(np.searchsorted(values, setup[key]))
    return Outcome(key, values, present, np.where(failed, np.nan, seconds), on_road, np.stack(paths, axis=1))
