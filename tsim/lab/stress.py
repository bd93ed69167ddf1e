"""Running many cars hard, and checking after every frame that the physics holds."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np

from tsim.compute import device, ti
from tsim.constants import FRAME_RATE, GRID_ROW, MAX_GENERATED_LENGTH, MAX_LAPS, UPRIGHT
from tsim.errors import InputError
from tsim.lab.watch import Watch
from tsim.simulation import start
from tsim.simulation.scene import Scene
from tsim.simulation.simulation import Simulation
from tsim.stage.stage import Stage
from tsim.vehicle.setup import SPECS, CarSetup

SPELL = FRAME_RATE // 2
"""Frames for which inputs are held."""
_RAMMING_SPEED = 20.0  # m/s, so two cars meet at 144 km/h.
_FASTEST_START = 40.0  # m/s, for random inputs.


class Drivers(StrEnum):
    AUTO = "auto"
    RANDOM = "random"
    PILEUP = "pileup"


def has_room(stage: Stage, cars: int) -> bool:
    try:
        start._grid(stage, cars)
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
    """Draw every number of every car's setup from the whole of its range, however absurd the car."""
    shape = sim.worlds, len(sim.cars)
    changes: dict[str, Any] = {}
    spec: Any
    for key, spec in SPECS.items():
        if spec.kind is int:
            changes[key] = random.integers(spec.low, spec.high, shape, endpoint=True)
        elif spec.low is not None and not spec.automatic:
            changes[key] = random.uniform(spec.low, spec.high, shape)
    sim.cars.tune(changes)
    sim.reset()


def launch(sim: Simulation, drivers: Drivers, random: np.random.Generator) -> None:
    """Give cars that the computer does not drive a flying start."""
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
    car_seconds_per_second: float
    mean_speed: float
    upright: int
    rollovers: int
    deepest_penetration_m: float
    non_finite: int
    under_ground: int


def run(
    sim: Simulation,
    frames: int,
    drivers: Drivers,
    random: np.random.Generator,
    progress: Callable[[int], None] = lambda frames: None,
) -> Report:
    """Only `sim.step` is timed: not the inputs, nor the checks."""
    watch, wall = Watch(sim), 0.0
    for frame in range(frames):
        if frame % SPELL == 0:
            _drive(sim, drivers, random)
        began = time.perf_counter()
        sim.step()
        if not device.current().is_cpu:
            ti.sync()
        wall += time.perf_counter() - began
        watch.look()
        progress(frame + 1)
    marks, count, seconds = watch.marks, sim.worlds * len(sim.cars), frames / FRAME_RATE
    distance = marks.distance
    return Report(
        cars=count,
        worlds=sim.worlds,
        device=sim.device,
        sim_seconds=seconds,
        wall_seconds=wall,
        car_seconds_per_second=count * seconds / wall,
        mean_speed=float(distance[np.isfinite(distance)].sum() / (count * seconds)),
        upright=int((sim.cars._body.orientation.axes().z.z > UPRIGHT).sum()),
        rollovers=int(marks.rollovers.sum()),
        deepest_penetration_m=float(marks.penetration.max()),
        non_finite=int((~sim.finite).sum()),
        under_ground=int((marks.buried > 0).sum()),
    )
