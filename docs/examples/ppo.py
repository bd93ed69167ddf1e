"""Train a driver with Stable-Baselines3's PPO, and try it on roads that it has never seen.

    python docs/examples/ppo.py [STEPS]
    tsim rally --policy docs/examples/ppo.py:drive

It needs the `sb3` extra, and leaves ppo_driver.zip and ppo_driver.pkl in the current folder.
"""

import pickle
import sys
from functools import cache
from pathlib import Path

import gymnasium
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

import tsim
import tsim.gym

STAGES, LENGTH, CARS, EXAM_STEPS = 16, 2000, 512, 4500


def stages(first_seed, count):
    biomes = "forest", "tarmac", "snow", "forest"
    return [tsim.Stage.generate(first_seed + n, length=LENGTH, biome=biomes[n % 4]) for n in range(count)]


def reward(step):
    """Metres gained up to 21 m/s, less a little for the verge and a lot for a crash."""
    near_the_edge = np.maximum(1 - step.observation[:, 22:24].min(axis=1), 0)
    return np.minimum(step.reward, 21 / 15) - near_the_edge - 150 * (step.terminated & ~step.info["finished"])


def train(steps):
    """A start at speed shows it early what too fast is."""
    options = {"start_speed": (0, 15), "start_offset": (-1.5, 1.5), "max_episode_steps": 450}
    envs = VecNormalize(tsim.gym.sb3_env(CARS, stage=stages(100, STAGES), reward=reward, **options))
    model = PPO(
        "MlpPolicy",
        envs,
        n_steps=32,
        batch_size=4 * CARS,
        n_epochs=4,
        learning_rate=lambda left: 1.5e-3 * left,
        policy_kwargs={"log_std_init": -1.0},
        device="cpu",
        seed=0,
    )
    model.learn(steps).save("ppo_driver")
    envs.save("ppo_driver.pkl")


@cache
def trained():
    torch.set_num_threads(1)
    return PPO.load("ppo_driver", device="cpu"), pickle.loads(Path("ppo_driver.pkl").read_bytes())


def drive(observation):
    """For one car or for many."""
    model, scaling = trained()
    return model.predict(scaling.normalize_obs(observation), deterministic=True)[0]


def exam(roads, computer):
    """From the start line: the seconds of each run, or NaN."""
    envs = gymnasium.make_vec(
        "tsim/Rally-v0", 8 * len(roads), stage=roads, random_start=False, start_offset=(-1, 1)
    )
    seen, _ = envs.reset(seed=0)
    for sim in envs.unwrapped.sims if computer else ():
        sim.cars.drive(driver="auto")
    times, going = np.full(envs.num_envs, np.nan), np.ones(envs.num_envs, bool)
    for step in range(1, EXAM_STEPS):
        seen, _, ended, _, info = envs.step(drive(seen))
        times[going & info["finished"]] = step / 15
        going &= ~ended
        if not going.any():
            break
    return times


def main(steps=12_000_000):
    torch.set_num_threads(1)  # Its idle threads would keep a core from the simulation.
    train(steps)
    roads = stages(500, STAGES)
    own, computers = exam(roads, computer=False), exam(roads, computer=True)
    print(f"On {len(roads)} new stages it finishes {np.isfinite(own).mean():.0%} of its runs.")
    if (both := np.isfinite(own + computers)).any():
        print(
            f"They take {own[both].mean():.1f} s, and the computer driver's {computers[both].mean():.1f} s."
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
