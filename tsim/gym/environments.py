"""Rally-v0 in Gymnasium's two forms. docs/fleets.md gives the options, actions and observations."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from tsim.constants import FRAME_RATE, MOST_FILMED
from tsim.errors import AssignmentError, InputError, one_of, unknown
from tsim.gym.rally import Rally
from tsim.io.arguments import whole_number
from tsim.simulation.simulation import Simulation

_OPTIONS = Rally.__init__.__kwdefaults__ or {}
_METADATA = {"render_modes": ["rgb_array"], "render_fps": FRAME_RATE // 4}


def _seed(given: Any, options: Any) -> int | None:
    """Checks the arguments of `reset`. Several seeds make one."""
    if not isinstance(options, dict | None) or options:
        raise InputError(f"reset takes no options, and was given {options!r:.60}")
    if isinstance(given, list | tuple) or (isinstance(given, np.ndarray) and given.ndim):
        seeds = [whole_number("seed", each, 0, 2**128) for each in given]
        return int(np.random.SeedSequence(seeds).generate_state(1)[0])
    return None if given is None else whole_number("seed", given, 0, 2**128)


class _Shared:
    """What the two forms have in common."""

    metadata: dict[str, Any]
    render_mode: str | None

    def _open(
        self, count: int, render_mode: str | None, size: Any, options: dict[str, Any]
    ) -> tuple[Box, Box]:
        """One environment's observation and action spaces."""
        if render_mode is not None:
            one_of("render mode", render_mode, ["rgb_array"])
            from tsim.ui.window.offscreen import check_size

            check_size(size)
        for name in options.keys() - _OPTIONS.keys():
            raise InputError(unknown("option", name, _OPTIONS))
        self._rally = Rally(count, **options)
        self.metadata = self.metadata | {"render_fps": FRAME_RATE / self._rally.frame_skip}
        self.render_mode, self._size, self._begun = render_mode, size, False
        self._viewers: list[Any] = []
        return Box(*self._rally.limits()), Box(-1.0, 1.0, (3,))

    if not TYPE_CHECKING:

        def __setattr__(self, name: str, value: Any) -> None:
            """Gymnasium and its wrappers set attributes of their own, so only the options are refused."""
            if name in _OPTIONS or name in ("size", "max_episode_steps"):
                raise AssignmentError(f'"{name}" cannot be set. Give it to gymnasium.make or make_vec')
            super().__setattr__(name, value)

    @property
    def sim(self) -> Simulation:
        """It has a world of one car for each environment."""
        return self._rally.sim

    def _begin(self, random: np.random.Generator) -> tuple[Any, dict[str, Any]]:
        self._rally.restart(np.arange(self._rally.count), random)
        self._begun = True
        seen, _, _, info = self._rally.observe()
        return seen, info

    def _advance(self, actions: Any, shape: tuple[int, ...]) -> None:
        if not self._begun:
            raise gymnasium.error.ResetNeeded("call reset() before the first step()")
        self._rally.advance(actions, shape)

    def _pictures(self) -> list[NDArray[np.uint8]]:
        if self.render_mode and not self._viewers:
            from tsim.ui.viewer import Viewer

            worlds = range(min(self._rally.count, MOST_FILMED))
            self._viewers = [Viewer(self.sim, world=world, size=self._size, show=False) for world in worlds]
        return [viewer.image() for viewer in self._viewers]

    def _close_viewers(self) -> None:
        while getattr(self, "_viewers", None):
            self._viewers.pop().close()


class RallyEnv(_Shared, gymnasium.Env):
    """One car. `gymnasium.make` adds the limit on an episode's steps."""

    metadata = _METADATA

    def __init__(
        self, render_mode: str | None = None, size: tuple[int, int] = (480, 270), **options: Any
    ) -> None:
        self.observation_space, self.action_space = self._open(1, render_mode, size, options)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=_seed(seed, options))
        seen, info = self._begin(self.np_random)
        return seen[0], {name: value.item() for name, value in info.items()}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self._advance(action, (3,))
        seen, reward, ended, info = self._rally.observe()
        scalars = {name: value.item() for name, value in info.items()}
        return seen[0], reward.item(), ended.item(), False, scalars

    def render(self) -> Any:
        return self._pictures()[0] if self.render_mode else None

    def close(self) -> None:
        self._close_viewers()


class RallyVectorEnv(_Shared, VectorEnv):
    """Many cars in one simulation. The step after an episode ends starts the next, and ignores its action."""

    metadata = _METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        size: tuple[int, int] = (480, 270),
        **options: Any,
    ) -> None:
        endless = isinstance(max_episode_steps, int | None) and max_episode_steps in (None, -1)
        self._most_steps = (
            2**62 if endless else whole_number("max_episode_steps", max_episode_steps, 1, 2**62)
        )
        self.single_observation_space, self.single_action_space = self._open(
            num_envs, render_mode, size, options
        )
        self.num_envs = num_envs
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._steps, self._over = np.zeros(num_envs, np.int64), np.zeros(0, np.intp)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """All environments share one generator, which a list of seeds seeds together."""
        super().reset(seed=_seed(seed, options))
        self._steps[:], self._over = 0, self._over[:0]
        seen, info = self._begin(self.np_random)
        return seen, self._with_masks(info)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        self._advance(actions, (self.num_envs, 3))
        self._steps += 1
        self._rally.restart(self._over, self.np_random)
        self._steps[self._over] = 0
        seen, reward, ended, info = self._rally.observe()
        truncated, wrap = self._steps >= self._most_steps, self._rally.exchange.wrap
        self._over = np.flatnonzero(ended | truncated)
        return seen, reward, wrap(ended), wrap(truncated), self._with_masks(info)

    def _with_masks(self, info: dict[str, Any]) -> dict[str, Any]:
        return info | {f"_{name}": np.ones(self.num_envs, bool) for name in info}

    def render(self) -> Any:
        """A picture of each of the first few environments."""
        return tuple(self._pictures()) if self.render_mode else None

    def close_extras(self, **_: Any) -> None:
        self._close_viewers()
