"""The episodes of many worlds, on one stage or several. Every environment is a thin cover over this."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsim.compute.runtime import device as devices
from tsim.compute.runtime import memory
from tsim.engine import memory_use
from tsim.errors import InputError
from tsim.gym.chance import Chance
from tsim.gym.options import GRIPS, Options, Step
from tsim.io import arguments
from tsim.io.interrupts import HeldInterrupt
from tsim.scene import starting_grid
from tsim.sensing import task
from tsim.sensing.observer import Observer, Sensors
from tsim.sensing.tensors import Arrays, Tensors
from tsim.simulation.cars import temper
from tsim.simulation.lockstep import Lockstep
from tsim.simulation.simulation import Scene, Simulation
from tsim.simulation.tuning import retune
from tsim.vehicle.spans import size_of

_LAST_START = 50.0  # Metres before an open road's finish.
_DRAWN = "start_speed", "start_offset", "friction"
Indices = NDArray[np.intp]


class _Batch:
    """The worlds of one stage."""

    def __init__(self, sim: Simulation, sensors: Sensors) -> None:
        self.sim, self._sensors, self.observer = sim, sensors, Observer(sim, sensors)
        self.observer.task.fleet.controls.constant = False  # Here a kernel sets them.
        self.act = task.act.bind(self.observer.task)

    def __reduce__(self) -> tuple:
        return _Batch, (self.sim, self._sensors)


class Episodes:
    """Arrays of cars are flat, world by world. Nothing starts a device before the first use, so that
    `AsyncVectorEnv` can fork after it has looked at the spaces."""

    def __init__(self, worlds: int, options: Options, skills: Sequence[float | None] = (None,)) -> None:
        """`skills` has one for each car of a world, which is None for a learner's."""
        self.worlds, self.cars, self.options, stages = worlds, len(skills), options, options.stages
        if worlds < len(stages):
            raise InputError(
                f"{len(stages)} stages need at least as many worlds or environments, not {worlds}"
            )
        count, self._limits = worlds * self.cars, options.sensors.limits()
        each = memory_use.of_world(self.cars) + self.cars * (
            12 * len(self._limits[0]) + 12 * options.action_delay
        )
        memory.require(worlds * each, f"{worlds:,} environments")
        self._firsts = -(-np.arange(len(stages) + 1) * worlds // len(stages))
        self._stage = np.repeat(np.arange(len(stages)), np.diff(self._firsts))
        self._computer = np.array([skill is not None for skill in skills])
        self._skills = np.array([1.0 if skill is None else skill for skill in skills])
        size = options.setup["chassis.length"], options.setup["chassis.width"]
        grids = [starting_grid.slots(stage, self.cars, *size) for stage in stages]
        self._grids = np.array(grids) * (self.cars > 1)
        """(stages, 2, cars): progress and offset."""
        spans = [stage.length if stage.closed else max(stage.length - _LAST_START, 0) for stage in stages]
        self._spans = np.array([span if options.random_start and span < math.inf else 0 for span in spans])
        self._chance, self.steps = Chance(worlds), np.zeros(worlds, np.int64)
        names = "start_progress", *_DRAWN, *(each.key for each in options.ranges)
        self._drawn = {name: np.zeros(count) for name in names} | {"stage": np.repeat(self._stage, self.cars)}
        self._queued: Any = None
        """(delay, cars, 3): the actions that have yet to reach the cars."""
        self._applied: Any = None

    @cached_property
    def exchange(self) -> Arrays:
        devices.start(self.options.device)
        return Tensors() if self.options.tensors else Arrays()

    @cached_property
    def _batches(self) -> list[_Batch]:
        options, batches = self.options, []
        for stage, worlds in zip(options.stages, np.diff(self._firsts).tolist(), strict=True):
            scene = Scene(stage, laps=options.laps, damage=options.damage)
            for computer, skill in zip(self._computer, self._skills, strict=True):
                scene.add_car(options.setup, driver="auto" if computer else "manual", skill=skill)
            batches.append(_Batch(scene.build(worlds=worlds, device=options.device), options.sensors))
        return batches

    @cached_property
    def _lockstep(self) -> Lockstep:
        return Lockstep(self.sims, self.options.frame_skip, [batch.act for batch in self._batches])

    @cached_property
    def _look(self) -> Callable[[], object]:
        return self._lockstep.launcher([batch.observer.launches for batch in self._batches])

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_lockstep", "_look")}

    @property
    def sims(self) -> tuple[Simulation, ...]:
        return tuple(batch.sim for batch in self._batches)

    def locate(self, world: int) -> tuple[Simulation, int]:
        """Its simulation, and its index there."""
        return self._batches[self._stage[world]].sim, int(world - self._firsts[self._stage[world]])

    def cars_of(self, worlds: Indices) -> Indices:
        return (worlds[:, None] * self.cars + np.arange(self.cars)).ravel()

    def restart(self, worlds: Indices, seeds: Sequence[int | None] = ()) -> None:
        """Begin new episodes in these worlds, given in order. `seeds` is for every world, or empty."""
        if not len(worlds):
            return
        if seeds:
            self._chance.seed(
                {world: seed for world in worlds.tolist() if (seed := seeds[world]) is not None}
            )
        keys, cars, stage = self._chance.next_episode(worlds), self.cars_of(worlds), self._stage[worlds]
        drawn, slots = self._draw(worlds)
        progress, offset = (self._grids[stage[:, None], part, slots].ravel() for part in (0, 1))
        line, skill = drawn["start_progress"], np.tile(self._skills, len(worlds))
        drawn["start_progress"], size = line + progress, size_of(self.options.setup["chassis.width"])
        for name, values in drawn.items():
            self._drawn[name][cars] = values
        own = worlds - self._firsts[stage]
        where = self.cars_of(own), line + progress, line, offset + drawn["start_offset"], drawn["start_speed"]
        driver = np.tile(self._computer, len(worlds)), *temper(skill, keys, self.cars, size)
        starts, tuned = np.array([*where, *driver], np.float32).T, self._setups(drawn)
        bounds = zip(self.sims, pairwise(np.searchsorted(worlds, self._firsts).tolist()), strict=True)
        shares = [(sim, first, stop) for sim, (first, stop) in bounds if stop > first]
        with HeldInterrupt():
            if tuned:
                chosen = {sim.cars._tuning: self.cars_of(own[first:stop]) for sim, first, stop in shares}
                retune(chosen, tuned)
            for sim, first, stop in shares:
                sim._restart(own[first:stop], starts[first * self.cars : stop * self.cars])
            self.steps[worlds] = 0
            if self._queued is not None:
                self._queued[:, cars] = 0

    def _draw(self, worlds: Indices) -> tuple[dict[str, Any], Indices]:
        """Each car's values, and its slot on the grid. A world's cars share all but their setups."""
        options, count = self.options, len(self.options.ranges)
        chances = self._chance.uniform(worlds, 0, 4 + self.cars * (1 + count))
        shared = np.repeat(chances[:, :4], self.cars, axis=0).T
        own = chances[:, 4:].reshape(len(worlds), self.cars, 1 + count)
        drawn = {"start_progress": shared[0] * np.repeat(self._spans[self._stage[worlds]], self.cars)}
        for name, (low, high), chance in zip(_DRAWN, options.drawn, shared[1:], strict=True):
            drawn[name] = low + (high - low) * chance
        drawn |= {each.key: each.at(own[..., 1 + at].ravel()) for at, each in enumerate(options.ranges)}
        return drawn, np.argsort(own[..., 0])

    def _setups(self, drawn: dict[str, Any]) -> dict[str, Any]:
        options = self.options
        values = {each.key: drawn[each.key] for each in options.ranges}
        for key in GRIPS if options.has_friction else ():
            values[key] = values.get(key, options.setup[key]) * drawn["friction"]
        return values

    def advance(self, actions: Any) -> None:
        """`actions` are as `exchange.actions` gives them, for every car."""
        options, exchange = self.options, self.exchange
        if options.action_delay:
            if self._queued is None:
                self._queued = exchange.wrap(np.zeros((options.action_delay, *actions.shape), np.float32))
            line = exchange.library.concatenate([self._queued, actions[None]])
            actions, self._queued = line[0], line[1:]
        if options.action_noise.any():
            actions = (actions + self._noise(1, options.action_noise)).clip(-1, 1)
        self._applied = actions
        with HeldInterrupt():
            for batch, (first, stop) in zip(self._batches, pairwise(self._firsts * self.cars), strict=True):
                exchange.put(actions[first:stop], batch.observer.task.actions)
            self._lockstep.step()
            self.steps += 1

    def _noise(self, stream: int, deviations: NDArray) -> Any:
        normal = self._chance.normal(2 * self.steps + stream, self.cars * len(deviations))
        return self.exchange.wrap((normal.reshape(-1, len(deviations)) * deviations).astype(np.float32))

    def observe(self) -> Step:
        """By the environment's own rules. All but the observation and the action are on the host."""
        exchange = self.exchange
        self._look()
        seen = [batch.observer.read(exchange) for batch in self._batches]
        reward, progress, *flags = np.hstack([batch.observer.outcomes() for batch in self._batches])
        endings = np.array(flags) > 0
        info = {"progress": progress, **dict(zip(task.ENDINGS, endings, strict=True))}
        info |= {name: values.copy() for name, values in self._drawn.items()}
        observation = exchange.library.concatenate(seen)
        return Step(observation, self._applied, reward, endings.any(axis=0), info)

    def judge(self, step: Step) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """The reward and the termination, by any functions of the user's. A new episode has neither."""
        options, reward, ended = self.options, step.reward, step.terminated
        if options.reward or options.termination:
            out, sound = self.exchange.hand_out, ~step.info["diverged"]
            info = {name: out(values) for name, values in step.info.items()}
            given = Step(step.observation, step.action, out(reward.copy()), out(ended.copy()), info)
            if options.reward:
                reward = self._answer("reward", options.reward(given)).astype(np.float32)
                if not np.isfinite(reward[sound]).all():
                    raise InputError("the reward function gave NaN or infinity")
                reward = np.where(sound, reward, np.float32(0))
            if options.termination:
                flags = self._answer("termination", options.termination(given))
                if not np.isin(flags, (0, 1)).all():
                    raise InputError("the termination function must give True or False for each car")
                ended = (flags > 0) | ~sound
        begun = np.repeat(self.steps > 0, self.cars)
        return reward * begun, ended & begun

    def _answer(self, name: str, given: Any) -> NDArray:
        values = arguments.floats(f"the answer of the {name} function", self.exchange.on_host(given))
        if values.shape != (count := self.worlds * self.cars,):
            raise InputError(
                f"the {name} function must give a value for each car, of shape ({count},), not {values.shape}"
            )
        return values

    def noisy(self, observation: Any) -> Any:
        if not self.options.observation_noise.any():
            return observation
        return (observation + self._noise(2, self.options.observation_noise)).clip(
            *map(self.exchange.wrap, self._limits)
        )
