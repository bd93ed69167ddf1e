"""Cars that race each other, as a parallel environment of PettingZoo."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray
from pettingzoo import ParallelEnv

from tsim.constants import MAX_OPPONENTS
from tsim.errors import InputError
from tsim.game.dash import places
from tsim.gym.chance import seeds_of
from tsim.gym.environments import ACTIONS, MAX_EPISODE_STEPS, Shared, most_steps
from tsim.gym.episodes import Episodes
from tsim.gym.options import Options, Step
from tsim.io import arguments


class RaceEnv(Shared, ParallelEnv):
    """A learner whose episode has ended hands its car to the computer, so that it blocks nobody for long."""

    metadata = {"name": "tsim_race_v0", "render_modes": ["rgb_array"], "is_parallelizable": True}  # noqa: RUF012

    def __init__(
        self,
        cars: int = 4,
        *,
        worlds: int | None = None,
        computers: int = 0,
        skill: Any = 1.0,
        place_reward: float = 10.0,
        max_episode_steps: int | None = MAX_EPISODE_STEPS,
        render_mode: str | None = None,
        size: tuple[int, int] = (480, 270),
        **options: Any,
    ) -> None:
        cars = arguments.whole_number("cars", cars, 1, MAX_OPPONENTS + 1)
        learners = cars - arguments.whole_number("computers", computers, 0, cars - 1)
        skills = arguments.bounded("skill", arguments.floats("skill", skill), 0, 1)
        if skills.shape not in ((), (computers,)):
            raise InputError(f"skill must be one number, or one for each of the {computers} computers")
        self._place_reward = float(arguments.shaped("place_reward", place_reward, (), 1e6))
        self._most_steps, self._batched = most_steps(max_episode_steps), worlds is not None
        count = arguments.whole_number("worlds", 1 if worlds is None else worlds, 1, 10**12)
        checked = Options.of({"opponents": min(cars - 1, 3)} | options, without=["tensors"])
        self._open(checked, render_mode, size)
        self._episodes = Episodes(count, checked, [None] * learners + (skills * np.ones(computers)).tolist())
        self.possible_agents = [f"car_{car}" for car in range(learners)]
        self.agents: list[str] = []

        def spaces(*box: Any) -> dict[str, Any]:
            return {
                agent: batch_space(Box(*box), count) if self._batched else Box(*box)
                for agent in self.possible_agents
            }

        self.observation_spaces, self.action_spaces = spaces(*checked.sensors.limits()), spaces(*ACTIONS)
        self._racing, self._places = np.zeros((count, cars), bool), np.zeros((count, cars), int)

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def reset(self, seed: Any = None, options: Any = None) -> tuple[dict[str, Any], dict[str, Any]]:
        """Each world's seed decides its episodes alone. It takes no `options`, and passes over any."""
        count = self._episodes.worlds
        self._restart(np.arange(count), seeds_of(seed, count))
        self.agents, self._begun, step = list(self.possible_agents), True, self._observe()
        step.info["timed_out"] = np.zeros(self._racing.size, bool)
        return self._dealt(self._episodes.noisy(step.observation)), self._infos(step)

    def _restart(self, worlds: NDArray[np.intp], seeds: Any = ()) -> None:
        self._episodes.restart(worlds, seeds)
        self._racing[worlds, : len(self.possible_agents)] = True

    def _observe(self) -> Step:
        """With the places, and what a change in them is worth."""
        step, sims, before = self._episodes.observe(), self.sims, self._places
        finish, impact = (
            np.concatenate([getattr(sim.cars, name) for sim in sims]) for name in ("finish_time", "impact")
        )
        self._places = places(finish, -step.info["progress"].reshape(finish.shape))
        step.info.update(
            place=self._places.ravel(), impact=impact.ravel(), racing=self._racing.ravel().copy()
        )
        gained = (before - self._places).ravel() * self._place_reward
        return replace(step, reward=(step.reward + gained).astype(np.float32))

    def step(self, actions: Any) -> tuple[dict[str, Any], ...]:
        self._check_begun()
        episodes = self._episodes
        if not self.agents:
            return {}, {}, {}, {}, {}
        episodes.advance(self._gathered(actions))
        self._restart(np.flatnonzero(~self._racing.any(axis=1)))
        reward, ended = episodes.judge(step := self._observe())
        racing = step.info["racing"]
        truncated = step.info["timed_out"] = (
            np.repeat(episodes.steps >= self._most_steps, episodes.cars) & racing
        )
        self._retire(((ended | truncated) & racing).reshape(self._racing.shape))
        values = episodes.noisy(step.observation), reward * racing, ended & racing, truncated
        answer = *map(self._dealt, values), self._infos(step)
        if not self._batched:
            self.agents = [
                agent for agent, own in zip(self.possible_agents, self._racing[0], strict=False) if own
            ]
        return answer

    def _gathered(self, actions: Any) -> NDArray[np.float32]:
        if not isinstance(actions, Mapping) or not set(self.agents) <= set(actions) <= set(
            self.possible_agents
        ):
            given = list(actions) if isinstance(actions, Mapping) else actions
            raise InputError(
                f"actions must map each of {', '.join(self.agents)} to its own, not {given!r:.80}"
            )
        every, episodes = np.zeros((*self._racing.shape, 3), np.float32), self._episodes
        for agent in self.agents:
            shape = (episodes.worlds, 3) if self._batched else (3,)
            every[:, self.possible_agents.index(agent)] = episodes.exchange.actions(actions[agent], shape)
        return every.reshape(-1, 3)

    def _retire(self, ended: NDArray[np.bool_]) -> None:
        self._racing &= ~ended
        for sim, own in zip(
            self.sims, np.split(ended, np.cumsum([sim.worlds for sim in self.sims])[:-1]), strict=True
        ):
            if own.any():
                sim.cars.drive(driver="auto", where=own)

    def _dealt(self, values: NDArray) -> dict[str, Any]:
        """By agent."""
        table = values.reshape(*self._racing.shape, *values.shape[1:])
        own = {agent: table[:, car] for car, agent in enumerate(self.possible_agents) if agent in self.agents}
        if self._batched:
            return own
        return {agent: rows[0] if rows.ndim > 1 else rows.item() for agent, rows in own.items()}

    def _infos(self, step: Step) -> dict[str, dict[str, Any]]:
        dealt = {name: self._dealt(values) for name, values in step.info.items()}
        return {agent: {name: own[agent] for name, own in dealt.items()} for agent in self.agents}

    def render(self) -> Any:
        """The view from behind the first car: of each world, if there are `worlds`."""
        pictures = self._filming.pictures(self._episodes) if self.render_mode else None
        return pictures[0] if pictures and not self._batched else pictures

    def close(self) -> None:
        self._filming.close()
