"""Rally-v0 in Gymnasium's two forms. docs/learning.md gives the options, actions and observations."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from tsim.constants import FRAME_RATE
from tsim.errors import AssignmentError, InputError, unknown
from tsim.gym.chance import seeds_of
from tsim.gym.episodes import Episodes
from tsim.gym.filming import Filming
from tsim.gym.options import NAMES, Options
from tsim.io.arguments import whole_number
from tsim.simulation.simulation import Simulation

MAX_EPISODE_STEPS = 4500
_METADATA = {"render_modes": ["rgb_array"], "render_fps": FRAME_RATE // 4}
ACTIONS = -1.0, 1.0, (3,)
"""For a `Box`."""


def most_steps(given: Any) -> int:
    endless = isinstance(given, int | None) and given in (None, -1)
    return 2**62 if endless else whole_number("max_episode_steps", given, 1, 2**62)


class Shared:
    """What all the environments have in common."""

    metadata: dict[str, Any]
    render_mode: str | None
    _episodes: Episodes

    def _open(self, options: Options, render_mode: str | None, size: Any) -> None:
        self._filming, self.render_mode, self._begun = Filming(render_mode, size), render_mode, False
        self.metadata = self.metadata | {"render_fps": FRAME_RATE / options.frame_skip}

    if not TYPE_CHECKING:

        def __setattr__(self, name: str, value: Any) -> None:
            """Gymnasium and its wrappers set attributes of their own, so only the options are refused."""
            if name in NAMES or name in ("size", "max_episode_steps", "autoreset_mode"):
                raise AssignmentError(f'"{name}" cannot be set. Give it to gymnasium.make or make_vec')
            super().__setattr__(name, value)

    def __copy__(self) -> Any:
        """Two that shared a simulation would spoil each other's episodes."""
        return copy.deepcopy(self)

    @property
    def sims(self) -> tuple[Simulation, ...]:
        """One for each stage, with its share of the worlds in order."""
        return self._episodes.sims

    @property
    def sim(self) -> Simulation:
        """With one stage: it has a world for each environment."""
        if len(self.sims) > 1:
            raise InputError("each of several stages has a simulation of its own: take one of sims")
        return self.sims[0]

    def _check_begun(self) -> None:
        if not self._begun:
            raise gymnasium.error.ResetNeeded("call reset() before the first step()")


class RallyEnv(Shared, gymnasium.Env):
    """One car. `gymnasium.make` adds the limit on an episode's steps. Each episode draws its stage."""

    metadata = _METADATA

    def __init__(
        self, render_mode: str | None = None, size: tuple[int, int] = (480, 270), **options: Any
    ) -> None:
        checked = Options.of(options)
        self._open(checked, render_mode, size)
        self.observation_space, self.action_space = Box(*checked.sensors.limits()), Box(*ACTIONS)
        self._each = [Episodes(1, checked.on(stage)) for stage in checked.stages]
        self._episodes, self._stage = self._each[0], 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if not isinstance(options, dict | None) or options:
            raise InputError(f"reset takes no options, and was given {options!r:.60}")
        seeds = seeds_of(seed, 1)
        super().reset(seed=seeds[0])
        if len(self._each) > 1:
            self._stage, seeds = (
                int(self.np_random.integers(len(self._each))),
                [int(self.np_random.integers(2**63))],
            )
        episodes = self._episodes = self._each[self._stage]
        episodes.restart(np.arange(1), seeds)
        self._begun, step = True, episodes.observe()
        return self._own(step)

    def _own(self, step: Any) -> tuple[Any, dict[str, Any]]:
        info = {name: values.item() for name, values in step.info.items()} | {"stage": self._stage}
        return self._episodes.exchange.hand_out(self._episodes.noisy(step.observation)[0]), info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self._check_begun()
        episodes = self._episodes
        episodes.advance(episodes.exchange.actions(action, (3,)))
        reward, ended = episodes.judge(step := episodes.observe())
        seen, info = self._own(step)
        return seen, reward.item(), ended.item(), False, info

    def render(self) -> Any:
        return self._filming.pictures(self._episodes)[0] if self.render_mode else None

    def close(self) -> None:
        self._filming.close()


class RallyVectorEnv(Shared, VectorEnv):
    """Many cars, each in a world of its own."""

    metadata = _METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        size: tuple[int, int] = (480, 270),
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **options: Any,
    ) -> None:
        self._most_steps, self._mode = most_steps(max_episode_steps), _mode_of(autoreset_mode)
        self.num_envs, checked = whole_number("num_envs", num_envs, 1, 10**12), Options.of(options)
        self._open(checked, render_mode, size)
        self.metadata["autoreset_mode"], self._episodes = self._mode, Episodes(self.num_envs, checked)
        self.single_observation_space, self.single_action_space = (
            Box(*checked.sensors.limits()),
            Box(*ACTIONS),
        )
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._over = np.zeros(self.num_envs, bool)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """`options={"reset_mask": mask}` resets only some. Each car's seed decides its episodes alone."""
        seeds, mask, episodes = seeds_of(seed, self.num_envs), self._mask_of(options), self._episodes
        if not mask.all():
            self._check_begun()
        super().reset(seed=seeds[0])
        episodes.restart(np.flatnonzero(mask), seeds)
        self._over, self._begun, step = self._over & ~mask, True, episodes.observe()
        return episodes.exchange.hand_out(episodes.noisy(step.observation)), self._masked(step.info, mask)

    def _mask_of(self, options: Any) -> NDArray[np.bool_]:
        if not isinstance(options, dict | None) or set(options or ()) - {"reset_mask"}:
            raise InputError(f'the only option of reset is "reset_mask", and it was given {options!r:.60}')
        if not options:
            return np.ones(self.num_envs, bool)
        mask = self._episodes.exchange.on_host(options["reset_mask"])
        if not isinstance(mask, np.ndarray) or (mask.dtype, mask.shape) != (bool, (self.num_envs,)):
            raise InputError(
                f"reset_mask must be an array of {self.num_envs} True or False, not {mask!r:.60}"
            )
        return mask

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        self._check_begun()
        episodes, out = self._episodes, self._episodes.exchange.hand_out
        if self._mode == AutoresetMode.DISABLED and self._over.any():
            raise gymnasium.error.ResetNeeded(
                f'the episode of car {self._over.argmax()} has ended: reset it, with the option "reset_mask"'
            )
        episodes.advance(episodes.exchange.actions(actions, (self.num_envs, 3)))
        episodes.restart(np.flatnonzero(self._over))
        self._over = np.zeros_like(self._over)
        reward, ended = episodes.judge(step := episodes.observe())
        truncated = step.info["timed_out"] = episodes.steps >= self._most_steps
        over, seen, info = ended | truncated, episodes.noisy(step.observation), step.info
        final: dict[str, Any] = {}
        if self._mode != AutoresetMode.SAME_STEP:
            self._over = over
        elif over.any():
            last = np.full(self.num_envs, None, object)
            for car in np.flatnonzero(over):
                last[car] = out(seen[car] + 0)
            final = {
                "final_obs": last,
                "_final_obs": over,
                "final_info": self._masked(info, over),
                "_final_info": over,
            }
            episodes.restart(np.flatnonzero(over))
            step = episodes.observe()
            seen, info = episodes.noisy(step.observation), step.info
        return out(seen), out(reward), out(ended), out(truncated.copy()), self._masked(info) | final

    def _masked(self, info: dict[str, Any], mask: NDArray[np.bool_] | None = None) -> dict[str, Any]:
        """With Gymnasium's masks, which say for which cars each key holds."""
        mask = np.ones(self.num_envs, bool) if mask is None else mask
        info = {"timed_out": np.zeros(self.num_envs, bool)} | info
        return info | {f"_{name}": mask.copy() for name in info}

    def render(self) -> Any:
        return self._filming.pictures(self._episodes) if self.render_mode else None

    def close_extras(self, **_: Any) -> None:
        if hasattr(self, "_filming"):
            self._filming.close()


def _mode_of(given: Any) -> AutoresetMode:
    """By itself, or by its name in any spelling."""
    modes = {mode.name.lower(): mode for mode in AutoresetMode}
    for name, mode in modes.items():
        if given is mode or (isinstance(given, str) and given.lower() in (name, mode.value.lower())):
            return mode
    raise InputError(unknown("autoreset_mode", given, modes))
