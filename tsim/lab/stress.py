"""Running many cars hard, and checking after every frame that the physics holds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

import numpy as np

from tsim.compute.runtime import memory
from tsim.constants import FRAME_RATE, GRID_ROW, MAX_GENERATED_LENGTH, MAX_LAPS, UPRIGHT
from tsim.engine import memory_use
from tsim.errors import InputError
from tsim.lab.extremes import Watch
from tsim.scene import starting_grid
from tsim.simulation.simulation import Scene, Simulation
from tsim.simulation.snapshots import snapshot_file
from tsim.simulation.snapshots.snapshot import Snapshot
from tsim.simulation.stopwatch import Stopwatch
from tsim.stage.stage import Stage
from tsim.vehicle.setup import SPECS, CarSetup, spec_of
from tsim.vehicle.spans import span_of

SPELL = FRAME_RATE // 2
"""Frames for which inputs are held."""
_RAMMING_SPEED = 20.0  # m/s, so two cars meet at 144 km/h.
_FASTEST_START = 40.0  # m/s, for random inputs.


class Drivers(StrEnum):
    AUTO = "auto"
    RANDOM = "random"
    PILEUP = "pileup"


def check_memory(cars: int, worlds: int, random_setups: bool) -> None:
    """Before the scene is described. Random setups hold four copies of each value at their peak."""
    extra = cars * len(SPECS) * 32 * random_setups
    memory.require(worlds * (memory_use.of_world(cars) + extra), f"{cars * worlds:,} cars")


def has_room(stage: Stage, cars: int) -> bool:
    try:
        starting_grid.slots(stage, cars)
    except InputError:
        return False
    return True


def stage_with_room(cars: int) -> Stage:
    """A generated circuit whose grid holds this many, or the plane if none is long enough."""
    length = 1000 * math.ceil(cars * GRID_ROW * 0.6 / 1000)  # Two abreast, except in the tightest bends.
    if length <= MAX_GENERATED_LENGTH and has_room(stage := Stage.generate(length=length, closed=True), cars):
        return stage
    return Stage.plane("gravel")


def build(
    stage: Stage, setups: Sequence[CarSetup], cars: int, worlds: int, drivers: Drivers, seed: int, device: str
) -> Simulation:
    """The cars of a world take the setups in turn. Every world has its own seed."""
    scene = Scene(stage, laps=MAX_LAPS)
    for car in range(cars):
        scene.add_car(setups[car % len(setups)], driver="auto" if drivers is Drivers.AUTO else "manual")
    return scene.build(worlds=worlds, device=device, seed=seed + np.arange(worlds))


def randomise_setups(sim: Simulation, random: np.random.Generator) -> None:
    """Draw every number of every car's setup from the whole of its slider, however absurd the car."""
    shape = sim.worlds, len(sim.cars)
    changes: dict[str, Any] = {}
    spec: Any
    kinds = {car.setup.kind: car.setup for car in sim.scene.cars}
    for key, owner in {key: setup for setup in kinds.values() for key in setup}.items():
        spec = spec_of(key)
        if spec.kind is int:
            changes[key] = random.integers(spec.low, spec.high, shape, endpoint=True)
        elif spec.low is not None and not spec.automatic:
            changes[key] = random.uniform(*span_of(owner, key), shape)
    sim.cars.tune(changes)
    sim.reset()


def launch(sim: Simulation, drivers: Drivers, random: np.random.Generator, spread: bool = False) -> None:
    """Give cars that the computer does not drive a flying start. `spread` strings out its own lone cars."""
    cars, stage, shape = sim.cars, sim.scene.stage, (sim.worlds, len(sim.cars))
    assert stage
    if drivers is Drivers.PILEUP:
        ahead = cars.progress > np.median(cars.progress, axis=1, keepdims=True)
        heading = cars.heading + np.pi * ahead + random.uniform(-0.1, 0.1, shape)
        cars.place(position=cars.position[..., :2], heading=heading, speed=_RAMMING_SPEED)
    elif drivers is Drivers.RANDOM:
        speed = random.uniform(0, _FASTEST_START, shape)
        if len(cars) == 1 and math.isfinite(stage.length):
            cars.place(progress=random.uniform(0, stage.length, shape), speed=speed)
        else:
            cars.place(offset=cars.offset, speed=speed)
    elif spread and len(cars) == 1 and sim.worlds > 1 and math.isfinite(stage.length):
        along = np.linspace(0, stage.length, sim.worlds, endpoint=False)
        cars.place(progress=along, offset=random.uniform(-1.5, 1.5, sim.worlds))


def _drive(sim: Simulation, drivers: Drivers, random: np.random.Generator) -> None:
    cars, shape = sim.cars, (sim.worlds, len(sim.cars))
    if drivers is Drivers.RANDOM:
        cars.drive(
            throttle=np.minimum(random.uniform(-1, 3, shape), 1),
            steer=random.uniform(-1, 1, shape) ** 3,
            brake=np.clip(random.uniform(-9, 1.5, shape), 0, 1),
            handbrake=random.random(shape) < 0.05,
        )
    elif drivers is Drivers.PILEUP:
        position = cars.position
        x, y, _ = np.moveaxis(position.mean(axis=1, keepdims=True) - position, -1, 0)
        cars.drive(throttle=1, steer=np.nan_to_num(np.sin(np.arctan2(y, x) - cars.heading)))
    elif not sim.scene.stage.closed and (done := np.isfinite(cars.finish_time).all(axis=1)).any():  # type: ignore[union-attr]
        sim.reset(done)  # Parked cars would flatter the throughput.


@dataclass(frozen=True)
class Report:
    cars: int
    worlds: int
    device: str
    sim_seconds: float
    wall_seconds: float
    """In the step alone: not in the inputs, the checks or the picture."""
    car_seconds_per_second: float
    step_seconds: dict[str, float]
    memory_bytes: int
    mean_speed: float
    upright: int
    rollovers: int
    deepest_penetration_m: float
    non_finite: int
    """Worlds, where `under_ground` counts cars."""
    under_ground: int


@dataclass(frozen=True)
class Failure:
    """The first broken invariant, with its world as it was at most a spell before."""

    world: int
    what: str
    seconds: float
    snapshot: Snapshot


class Stress:
    """A run. With no `drivers`, the controls stay as they are."""

    def __init__(self, sim: Simulation, drivers: Drivers | None, random: np.random.Generator) -> None:
        self.sim, self._drivers, self._random = sim, drivers, random
        self._watch, self._stopwatch = Watch(sim), Stopwatch(sim)
        self._spoilt = np.zeros(sim.worlds, bool)
        self._checkpoint: Snapshot | None = None
        self.frames = 0
        self.failure: Failure | None = None

    def step(self) -> None:
        """One frame."""
        if self.frames % SPELL == 0:
            if self._drivers:
                _drive(self.sim, self._drivers, self._random)
            if not self.failure:
                self._checkpoint = self.sim.snapshot()
        self._stopwatch.step()
        self._watch.look()
        self.frames += 1
        if self.frames % SPELL == 0:
            self._check()

    def _check(self) -> None:
        """A world that is not finite is counted, and starts again."""
        sim, marks = self.sim, self._watch.marks
        distance = marks.distance
        spoilt, buried = ~(sim.finite & np.isfinite(distance).all(axis=1)), (marks.buried > 0).any(axis=1)
        if self._checkpoint and (spoilt | buried).any():
            world = int((spoilt | buried).argmax())
            what = "was no longer finite" if spoilt[world] else "had a car under the ground"
            present = sim.snapshot(world)
            sim.restore(self._checkpoint, world)
            self.failure = Failure(world, what, self.frames / FRAME_RATE, sim.snapshot(world))
            sim.restore(present, world)
        self._checkpoint = None
        if spoilt.any():
            self._spoilt |= spoilt
            for name in ("distance", "penetration", "buried"):
                setattr(marks, name, np.where(spoilt[:, None], 0, getattr(marks, name)))
            sim.reset(spoilt)

    def report(self) -> Report:
        self._check()
        sim, marks, stages = self.sim, self._watch.marks, dict(self._stopwatch.seconds)
        count, seconds, wall = sim.worlds * len(sim.cars), self.frames / FRAME_RATE, sum(stages.values())
        return Report(
            cars=count,
            worlds=sim.worlds,
            device=sim.device,
            sim_seconds=seconds,
            wall_seconds=wall,
            car_seconds_per_second=count * seconds / wall,
            step_seconds=stages,
            memory_bytes=memory_use.held_by(sim),
            mean_speed=float(marks.distance.mean() / seconds),
            upright=int((sim.cars._body.orientation.axes().z.z > UPRIGHT).sum()),
            rollovers=int(marks.rollovers.sum()),
            deepest_penetration_m=float(marks.penetration.max()),
            non_finite=int(self._spoilt.sum()),
            under_ground=int((marks.buried > 0).sum()),
        )


def save_failure(sim: Simulation, failure: Failure, path: Path) -> None:
    """A snapshot file whose notes hold the rest of its world: each car's setup."""
    kinds: dict[int, Any] = {id(car.setup): car.setup._values for car in sim.scene.cars}
    number = {kind: index for index, kind in enumerate(kinds)}
    notes = {
        "setups": list(kinds.values()),
        "cars": [number[id(car.setup)] for car in sim.scene.cars],
        "tuned": {
            key: values[failure.world % len(values)].tolist()
            for key, values in sim.cars._tuning.values.items()
            if any(key in kind for kind in kinds.values())
        },
    }
    snapshot_file.write(failure.snapshot._content, path, {"stress": notes})


def load_failure(path: Path, device: str) -> Simulation:
    """That one world, about to fail again."""
    stored = snapshot_file.read(path)
    snapshot, notes = Snapshot(stored), stored.header.notes
    try:
        notes = notes["stress"]
        stage, setups = snapshot.stage, [CarSetup._of(each, "car") for each in notes["setups"]]
        cars, tuned = [setups[number] for number in notes["cars"]], dict(notes["tuned"])
    except (TypeError, KeyError, IndexError, AttributeError):
        raise InputError(f"{path}: is a snapshot, but not one that tsim stress wrote") from None
    if stage is None:
        raise InputError(f"{path}: has no stage, so tsim stress did not write it")
    sim = build(stage, cars, len(cars), 1, Drivers.RANDOM, 0, device)
    sim.cars.tune(tuned)
    sim.restore(snapshot)
    return sim
