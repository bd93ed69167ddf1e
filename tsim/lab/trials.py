"""Timing variants of one car over a stage, each alone in its world with the computer at the wheel.

A run's seed picks its driver and the waves in its road. The driver first practises in that car, untimed.
A run's figures depend on its own values and seed alone, so it does not matter how runs are batched.
"""

import dataclasses
import hashlib
import json
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from tsim.compute.lanes.arithmetic import Lanes, atan2, maximum, select
from tsim.compute.lanes.flow import parallel
from tsim.compute.lanes.tables import Record, Table
from tsim.compute.lanes.vectors import length
from tsim.compute.runtime import device, memory
from tsim.compute.runtime.kernels import lane_kernel
from tsim.constants import (
    BLOCK,
    CPU_BATCH,
    FRAME_RATE,
    GPU_BATCH,
    MAX_LAPS,
    PRACTICE,
    RECOVERY_PENALTY,
    SLOWEST_RUN,
)
from tsim.engine import memory_use
from tsim.errors import InputError
from tsim.io import arguments
from tsim.simulation.simulation import Scene, Simulation
from tsim.stage.stage import Stage
from tsim.vehicle.setup import CarSetup
from tsim.vehicle.state import Fleet
from tsim.vehicle.tyres.tyre_file import Tyre
from tsim.version import __version__

RESULT = np.dtype([(name, float) for name in ("time", "progress", "recoveries", "top_speed", "peak_slip")])
"""In SI units. `time` is NaN for a car that did not finish, and `progress` is from 0 to 1."""
_SAMPLE = 4  # Frames between looks at speed and slip.
_SLIDING = 5.0  # m/s. Below this a large angle of slip is only manoeuvring.


def costs(results: NDArray, time_limit: float) -> NDArray:
    """Seconds, with a penalty for each recovery. Of cars that do not finish, the further is the better."""
    times = np.where(np.isnan(results["time"]), time_limit * (2 - results["progress"]), results["time"])
    return times + RECOVERY_PENALTY * np.nan_to_num(results["recoveries"])


class Task(Protocol):
    """What a long job does with each of its runs. It is a dataclass of plain data."""

    def run(self, runs: "Runs", device_name: str, progress: Callable[[float], None] = ...) -> NDArray: ...


@dataclasses.dataclass(frozen=True)
class PlainSetup:
    """A setup as data that another machine can use."""

    values: dict[str, Any]
    tyres: dict[str, dict[str, float]]
    """The numbers of its tyre files, by their paths."""

    @classmethod
    def of(cls, setup: CarSetup) -> "PlainSetup":
        return cls(setup._values, {path: tyre._formula for path, tyre in setup._tyres_by_path.items()})

    def restored(self) -> CarSetup:
        tyres = {path: Tyre._of(formula, path) for path, formula in self.tyres.items()}
        return CarSetup._of(self.values, "trial", known=tyres)


@dataclasses.dataclass(frozen=True)
class Trial:
    """All that runs have in common, as plain data that another machine can use."""

    stage: str
    """The text of its file."""
    setup: PlainSetup
    keys: tuple[str, ...]
    laps: int
    time_limit: float

    @classmethod
    def of(cls, stage: Stage, setup: CarSetup, keys: tuple[str, ...], laps: int = 1) -> "Trial":
        if stage._road is None:
            raise InputError(f'the stage "{stage.name}" is a plane, with no finish to time a car to')
        if arguments.whole_number("--laps", laps, 1, MAX_LAPS) > 1 and not stage.closed:
            raise InputError(f'--laps: the stage "{stage.name}" is not a circuit')
        return cls(stage._to_text(), PlainSetup.of(setup), keys, laps, 60 + stage.length * laps / SLOWEST_RUN)

    def run(
        self, runs: "Runs", device_name: str, progress: Callable[[float], None] = lambda runs: None
    ) -> NDArray:
        return drive(self, runs, device_name, progress)


@dataclasses.dataclass(frozen=True)
class Runs:
    values: NDArray[np.float64]
    """(runs, keys)."""
    seeds: NDArray[np.int64]

    @classmethod
    def crossed(cls, values: NDArray, seeds: NDArray) -> "Runs":
        """Each row of values with each seed in turn."""
        return cls(np.repeat(values, len(seeds), axis=0), np.tile(seeds, len(values)))

    def __len__(self) -> int:
        return len(self.seeds)

    def __getitem__(self, rows: Any) -> "Runs":
        return Runs(self.values[rows], self.seeds[rows])


def fingerprint(trial: Any, runs: Runs) -> str:
    """Equal fingerprints promise equal results."""
    facts = json.dumps(
        [__version__, *dataclasses.astuple(trial)], default=lambda array: array.tobytes().hex()
    )
    digest = hashlib.sha256(facts.encode())
    digest.update(runs.values.astype("<f8").tobytes() + runs.seeds.astype("<i8").tobytes())
    return digest.hexdigest()[:12]


def capacity(device_name: str) -> int:
    """Runs in a batch: enough to keep this process's device busy, in a quarter of the free memory."""
    running = device.start(device_name)
    busy = CPU_BATCH * running.threads if running.is_cpu else GPU_BATCH
    return max(min(busy, memory.available() // (4 * memory_use.of_world(1))), BLOCK)


class Peaks(Record):
    """Up to the finish."""

    top_speed: Lanes
    peak_slip: Lanes
    recoveries: Lanes


@lane_kernel
def _look(fleet: Fleet, table: Table[Peaks], groups: Any) -> None:
    for group in parallel(0, groups, 64):
        car = fleet.group(group)
        peaks = table.group(group, only=car.state.race.finish < 0)
        velocity = car.body.orientation.axes().to_local(car.body.velocity)
        speed = length(velocity)
        peaks.top_speed = maximum(speed, peaks.top_speed)
        slip = select(speed > _SLIDING, atan2(abs(velocity.y), velocity.x), 0.0)
        peaks.peak_slip = maximum(slip, peaks.peak_slip)
        peaks.recoveries = car.state.race.recoveries


@lru_cache(maxsize=1)
def _stage_of(text: str) -> Stage:
    return Stage._from_text(text)


def _build(trial: Trial, runs: Runs, device_name: str) -> Simulation:
    scene = Scene(_stage_of(trial.stage), laps=trial.laps)
    scene.add_car(trial.setup.restored(), driver="auto")
    sim = scene.build(worlds=len(runs), device=device_name, seed=runs.seeds)
    sim.cars.tune(dict(zip(trial.keys, runs.values.T, strict=True)))
    return sim


def _line_up(sim: Simulation) -> None:
    sim.reset()  # At each car's own ride height.
    sim.cars._vary(sim._seeds)


def practise(sim: Simulation) -> None:
    """Let each driver find its car's limit, and take it back to the start with what it has learnt."""
    _line_up(sim)
    learnt, weights = np.zeros((2, sim.worlds)), np.full(sim.worlds, 1e-9)
    while sim.time < PRACTICE and (running := np.isnan(sim.cars.finish_time[:, 0])).any():
        sim.step(FRAME_RATE)
        weight = running * sim.time**2  # The latest counts for most, but no one corner decides.
        learnt, weights = learnt + weight * np.nan_to_num(sim.cars._found), weights + weight
    _line_up(sim)
    sim.cars._found = learnt / weights


def drive(
    trial: Trial, runs: Runs, device_name: str, progress: Callable[[float], None] = lambda runs: None
) -> NDArray:
    """A RESULT for each run. `progress` hears how many runs' worth of road has been covered.

    Once most have finished, the rest move to a smaller simulation: a straggler then costs only its own time.
    """
    results, rows = np.zeros(len(runs), RESULT), np.arange(len(runs))
    distance, sim = _stage_of(trial.stage).length * trial.laps, _build(trial, runs, device_name)
    practise(sim)
    while True:
        table = Table(Peaks, len(rows))
        look = _look.bind(sim._model.fleet, table, -(-len(rows) // device.current().width))
        running = np.ones(len(rows), bool)
        while running.sum() > (len(rows) // 2 if len(rows) > 4 * BLOCK else 0):
            for _ in range(FRAME_RATE // _SAMPLE):
                sim.step(_SAMPLE)
                look()
            times, covered = sim.cars.finish_time[:, 0], sim.cars.progress[:, 0] / distance
            results["time"][rows] = times
            results["progress"][rows] = np.where(times > 0, 1, np.clip(np.nan_to_num(covered), 0, 1))
            running = np.isnan(times) & (sim.world_time < trial.time_limit)
            progress(results["progress"].sum())
        for name in Peaks.__annotations__:
            results[name][rows] = np.maximum(results[name][rows], getattr(table.host(), name))
        if not running.any():
            return results
        stragglers, rows = sim.snapshot(running), rows[running]
        sim = _build(trial, runs[rows], device_name)
        sim.restore(stragglers, np.arange(len(rows)))
