"""Copies of a car, each with another value of one key, that drive one section from the same state."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsim.constants import FRAME, LEAST_GAIN, MAX_LAPS, SNAPSHOT_EVERY
from tsim.io.arguments import Array
from tsim.lab.history import COMPUTER, Section, drive, numbers, take_up, when_passed
from tsim.lab.significance import standard_error
from tsim.simulation.simulation import Scene, Simulation
from tsim.stage.stage import Stage
from tsim.vehicle.setup import CarSetup, spec_of

SAMPLE = SNAPSHOT_EVERY
"""Frames between the points of a path. A time read between two is good to a millisecond."""
RUNS = 4
"""Of each copy, each with another driver and other waves in the road. The first has the road as it is."""


@dataclass(frozen=True, eq=False)
class Outcome:
    """Arrays have one entry for each copy, in the order of their values."""

    key: str
    values: Array
    present: int
    """The copy whose value is the setup's own."""
    seconds: Array
    """To cover the section, as the mean of its runs. NaN if in one it did not, or had to be put back."""
    errors: Array
    """The standard errors of those."""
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

    @property
    def clear(self) -> bool:
        """Whether the best beats the present value by more than chance would give the best of so many."""
        if (best := self.best) is None or not np.isfinite(present := self.seconds[self.present]):
            return best is not None
        scatter = np.sqrt(2 * np.nanmedian(self.errors**2))
        luck = (1 + np.sqrt(2 * np.log(len(self.values)))) * scatter
        return bool(present - self.seconds[best] > max(luck, LEAST_GAIN * present))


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
    sim, start = scene.build(worlds=RUNS * len(values), device=device), section.start
    yield 0.0
    passes, found = 1 if same_inputs else 2, None
    for number in range(passes):  # The computer's first pass is practice.
        assert start.snapshot
        take_up(
            sim, start.snapshot, start.setup, numbers(setup) | {key: np.tile(values, RUNS)}, only_cars=True
        )
        drive(sim, COMPUTER)
        sim.cars._vary(np.repeat(np.arange(RUNS, dtype=np.uint64), len(values)))
        if found is not None:
            sim.cars._found = found
        runs = yield from _drive(sim, section, same_inputs, (number / passes, (number + 1) / passes))
        found = sim.cars._found
    seconds, on_road = (each.reshape(RUNS, -1).T for each in runs[:2])
    present = int(np.searchsorted(values, setup[key]))
    return Outcome(
        key,
        values,
        present,
        seconds.mean(axis=1),
        standard_error(seconds),
        np.asarray(on_road.all(axis=1)),
        runs[2][: len(values)],
    )


def _drive(
    sim: Simulation, section: Section, same_inputs: bool, shares: tuple[float, float]
) -> Generator[float, None, tuple[Array, Any, Array]]:
    """Each world's seconds, whether it kept to the road, and its path. The work done spans `shares`."""
    cars, inputs = sim.cars, [moment.inputs for moment in section.moments[1:]]
    paths, progress, recoveries = [cars.position[:, 0]], [cars.progress[:, 0]], cars.recoveries[:, 0]
    (running, on_road), failed = np.ones((2, sim.worlds), bool), np.zeros(sim.worlds, bool)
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
        yield float(np.interp(frame, (0, len(inputs)), shares))

    times = np.arange(len(progress), dtype=float) * SAMPLE * FRAME
    seconds = np.array([when_passed(times, own, section.goal) for own in np.transpose(progress)])
    return np.where(failed, np.nan, seconds), on_road, np.stack(paths, axis=1)
