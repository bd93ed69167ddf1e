"""Learning to drive. Importing this registers `tsim/Rally-v0` with Gymnasium, for `make` and `make_vec`."""

from typing import Any as _Any

from tsim.io.extras import need as _need

_gymnasium = _need("gymnasium", "gym")

from tsim.gym.environments import MAX_EPISODE_STEPS as _MAX_EPISODE_STEPS  # noqa: E402
from tsim.sensing.observer import observe  # noqa: E402

__all__ = ["observe", "race_env", "sb3_env"]

_gymnasium.register(
    "tsim/Rally-v0",
    entry_point="tsim.gym.environments:RallyEnv",
    vector_entry_point="tsim.gym.environments:RallyVectorEnv",
    max_episode_steps=_MAX_EPISODE_STEPS,
)


def sb3_env(num_envs: int, **options: _Any) -> _Any:
    """Make a `VecEnv` of Stable-Baselines3 over one batch.

    Args:
        num_envs: How many cars.
        options: Those of `tsim/Rally-v0`, but for `tensors` and `autoreset_mode`.
    """
    _need("stable_baselines3", "sb3")
    from tsim.gym.sb3 import RallyVecEnv

    return RallyVecEnv(num_envs, **options)


def race_env(cars: int = 4, **options: _Any) -> _Any:
    """Make a `ParallelEnv` of PettingZoo, in which cars race each other.

    Args:
        cars: In each world.
        options: Those of `tsim/Rally-v0`, and these. `computers` of the cars are the computer's, with a
            `skill`. `place_reward` is given for each place gained. With `worlds`, each agent's arrays gain a
            leading axis of that length.
    """
    _need("pettingzoo", "pettingzoo")
    from tsim.gym.racing import RaceEnv

    return RaceEnv(cars, **options)
