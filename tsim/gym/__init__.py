"""Importing this registers the Gymnasium environment `tsim/Rally-v0`, for `make` and `make_vec`."""

from tsim.io.extras import need

need("gymnasium", "gym").register(
    "tsim/Rally-v0",
    entry_point="tsim.gym.environments:RallyEnv",
    vector_entry_point="tsim.gym.environments:RallyVectorEnv",
    max_episode_steps=4500,
)
