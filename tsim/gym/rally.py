"""Many episodes of Rally-v0 in one simulation. Both environments are thin covers over this."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsim.collision.raycast import Ray, Raycaster
from tsim.compute.lanes.tables import Table, slot_of
from tsim.compute.runtime import device as devices
from tsim.compute.runtime import memory
from tsim.compute.runtime.buffers import Buffer
from tsim.constants import FRAME_RATE, MAX_RAYS
from tsim.engine import memory_use
from tsim.errors import InputError
from tsim.gym import task
from tsim.gym.tensors import Arrays, Tensors
from tsim.io import arguments
from tsim.io.files import PathLike
from tsim.lab.ranges import Range, between
from tsim.simulation.simulation import Scene
from tsim.stage.stage import Stage
from tsim.vehicle.setup import CarSetup

_LAST_START = 50.0  # Metres before an open road's finish.


class Rally:
    def __init__(
        self,
        count: int,
        *,
        stage: Stage | PathLike = "forest",
        car: CarSetup | PathLike = "rally_awd",
        laps: int = 1,
        frame_skip: int = 4,
        random_start: bool = True,
        random_setup: Mapping[str, tuple[float, float]] | None = None,
        rays: int = 0,
        tensors: bool = False,
        device: str = "auto",
    ) -> None:
        self.count = arguments.whole_number("num_envs", count, 1, 10**12)
        self.frame_skip = arguments.whole_number("frame_skip", frame_skip, 1, FRAME_RATE)
        self.rays = arguments.whole_number("rays", rays, 0, MAX_RAYS)
        self._random_start = arguments.switch("random_start", random_start)
        self._ranges = _ranges(random_setup)
        memory.require(count * (memory_use.of_world(1) + 100 * rays), f"{count:,} environments")
        self._stage = stage if isinstance(stage, Stage) else Stage.load(stage)
        scene = Scene(self._stage, laps=laps)
        setup = car if isinstance(car, CarSetup) else CarSetup.load(car)
        for each in self._ranges:
            setup._own(each.key)
        scene.add_car(setup)
        devices.start(device)
        self.exchange = Tensors() if arguments.switch("tensors", tensors) else Arrays()
        self.sim = scene.build(worlds=count, device=device)

        fleet: Any = self.sim._model.fleet
        fleet.controls.constant = False  # Here a kernel sets them.
        tables: Any = (Table(record, count) for record in (task.Before, task.Observation, task.Outcome))
        self._task = task.Task(fleet, Buffer((count, 3)), *tables)
        self._act = task.act.bind(self._task)
        self._observe = task.observe.bind(self._task, -(-count // devices.current().width))
        if rays:
            angles = np.linspace(np.pi / 2, -np.pi / 2, rays) if rays > 1 else np.zeros(1)
            fan = Buffer.of(np.column_stack([np.cos(angles), np.sin(angles)]))
            self._rays = Table(Ray, count * rays)
            self._aim = task.aim.bind(fleet, fan, self._rays, count * rays)
            self._caster = Raycaster(self.sim._model.collisions)

    def limits(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The least and the most of each observation."""
        high = np.array([*task.LIMITS, *[task.RAY_RANGE] * self.rays], np.float32)
        return np.where(np.arange(len(high)) < len(task.LIMITS), -high, 0), high

    def restart(self, worlds: NDArray[np.intp], random: np.random.Generator) -> None:
        """Begin new episodes in these worlds."""
        if not len(worlds):
            return
        if self._ranges:
            chosen, values = np.zeros((self.count, 1), bool), np.zeros((len(self._ranges), self.count, 1))
            chosen[worlds] = True
            for each, column in zip(self._ranges, values, strict=True):
                column[worlds, 0] = each.at(random.random(len(worlds)))
            self.sim.cars.tune(
                dict(zip((each.key for each in self._ranges), values, strict=True)), where=chosen
            )
        length = self._stage.length
        span = length if self._stage.closed else max(length - _LAST_START, 0)
        span = span if self._random_start and math.isfinite(length) else 0
        self.sim._reset(worlds, random.uniform(0, span, len(worlds)))

    def advance(self, actions: Any, shape: tuple[int, ...]) -> None:
        self.exchange.put(actions, shape, self._task.actions)
        self._act()
        self.sim.step(self.frame_skip)

    def observe(self) -> tuple[Any, Any, NDArray[np.bool_], dict[str, Any]]:
        """Observations, rewards, which episodes have ended, and the rest. Only the third is on the host."""
        self._observe()
        exchange = self.exchange
        seen = exchange.rows(self._task.observations)
        if self.rays:
            self._aim()
            self._caster.trace(self._rays, self._rays.count)
            ranges = exchange.rows(self._rays)[:, slot_of(Ray, "distance")].reshape(self.count, self.rays)
            seen = exchange.library.hstack([seen, ranges])
        reward, ended, finished, progress = exchange.rows(self._task.outcomes).T
        ended = ended > 0 if isinstance(ended, np.ndarray) else (ended > 0).cpu().numpy()
        return seen, reward + 0, ended, {"progress": progress + 0, "finished": finished > 0}


def _ranges(given: Any) -> list[Range]:
    if not isinstance(given, Mapping | None):
        raise InputError(f"random_setup must map keys to (low, high), not {given!r:.60}")
    limits = {
        key: arguments.shaped(f'random_setup["{key}"]', pair, (2,), math.inf)
        for key, pair in (given or {}).items()
    }
    return [between(key, *pair.tolist()) for key, pair in limits.items()]
