"""Rally-v0 as a vector environment of Stable-Baselines3."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import VecEnv

from tsim.errors import InputError
from tsim.gym.environments import MAX_EPISODE_STEPS, RallyVectorEnv


class RallyVecEnv(VecEnv):
    """A car's `info` is filled in only at the end of its episode, since a dict for each would be slow."""

    def __init__(
        self, num_envs: int, max_episode_steps: int | None = MAX_EPISODE_STEPS, **options: Any
    ) -> None:
        for name in options.keys() & {"tensors", "autoreset_mode"}:
            raise InputError(f'Stable-Baselines3 has its own way, so sb3_env takes no "{name}"')
        envs = self.envs = RallyVectorEnv(
            num_envs, max_episode_steps, autoreset_mode=AutoresetMode.SAME_STEP, **options
        )
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        self.metadata: dict[str, Any] = envs.metadata
        self._returns, self._lengths = np.zeros(self.num_envs), np.zeros(self.num_envs, int)
        self._actions: Any = None

    def reset(self) -> np.ndarray:
        seen, _ = self.envs.reset(seed=self._seeds)
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = self._lengths[:] = 0
        return seen

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, Any, Any, list[dict[str, Any]]]:
        seen, rewards, ended, truncated, info = self.envs.step(self._actions)
        self._returns += rewards
        self._lengths += 1
        over, infos = ended | truncated, [{"TimeLimit.truncated": False} for _ in range(self.num_envs)]
        for car in np.flatnonzero(over):
            last = {name: values[car].item() for name, values in info["final_info"].items() if name[0] != "_"}
            infos[car] = last | {
                "terminal_observation": info["final_obs"][car],
                "TimeLimit.truncated": bool(truncated[car] and not ended[car]),
                "episode": {"r": self._returns[car].item(), "l": self._lengths[car].item()},
                "is_success": last["finished"],
            }
        self._returns[over] = self._lengths[over] = 0
        return seen, rewards, over, infos

    def close(self) -> None:
        self.envs.close()

    def get_images(self) -> Any:
        return self.envs.render() or [None] * self.num_envs

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        """The cars share one environment, and so its attributes."""
        return [getattr(self.envs, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self.envs, attr_name, value)

    def env_method(
        self, method_name: str, *arguments: Any, indices: Any = None, **keywords: Any
    ) -> list[Any]:
        """It is called once, for all the cars."""
        return [getattr(self.envs, method_name)(*arguments, **keywords)] * len(
            list(self._get_indices(indices))
        )

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        """It reports episodes as a `Monitor` does."""
        return [wrapper_class.__name__ == "Monitor" for _ in self._get_indices(indices)]
