"""Learn to drive by evolution strategies, in NumPy alone: `python docs/examples/learn.py [ROUNDS]`.

Each round tries 64 small changes to a linear policy, on 16 cars each, and moves towards those that went
furthest. The result is then tried on a road that it has never seen.
"""

import sys

import gymnasium
import numpy as np

import tsim
import tsim.gym

POLICIES, CARS, STEPS = 64, 16, 300
NOISE, LEARNING_RATE = 0.15, 0.1


def features(seen):
    """A few of the observations, each scaled to about ±1."""
    speed, points = seen[:, :1] / 20, seen[:, 25:57].reshape(-1, 8, 4)
    bearings = np.arctan2(points[:, :6, 1], points[:, :6, 0])
    for_steer = np.hstack([3 * bearings[:, :3], seen[:, 1:2] / 2, seen[:, 5:6]])
    bends = 30 * speed**2 * np.abs(points[:, :6, 3])  # About the cornering force that each would take.
    for_throttle = np.hstack([np.ones_like(speed), speed, bends[:, 1:]])
    return for_throttle, for_steer


def act(weights, seen):
    """`weights` has a row for each car."""
    for_throttle, for_steer = features(seen)
    actions = np.zeros((len(seen), 3), np.float32)
    actions[:, 0] = (weights[:, :7] * for_throttle).sum(axis=1)
    actions[:, 1] = (weights[:, 7:] * for_steer).sum(axis=1)
    return actions


def returns(envs, weights, steps, seed):
    """Metres that each car gains in its first episode, and whether it is still going."""
    seen, _ = envs.reset(seed=seed)
    gained, going = np.zeros(envs.num_envs), np.ones(envs.num_envs, bool)
    for _ in range(steps):
        seen, reward, terminated, _, info = envs.step(act(weights, seen))
        gained += reward * going
        going &= ~terminated | info["finished"]
    return gained, going


def main(rounds=30):
    random, weights = np.random.default_rng(0), np.zeros(12)
    envs = gymnasium.make_vec("tsim/Rally-v0", POLICIES * CARS, stage=tsim.Stage.generate(1, length=8000))
    for round_ in range(rounds):
        changes = random.normal(size=(POLICIES // 2, len(weights)))
        changes = np.concatenate([changes, -changes])
        gained, going = returns(envs, np.repeat(weights + NOISE * changes, CARS, axis=0), STEPS, round_)
        scores = (gained - 500 * ~going).reshape(POLICIES, CARS).mean(axis=1)
        ranks = scores.argsort().argsort() / (POLICIES - 1) - 0.5
        weights += LEARNING_RATE * (ranks @ changes) / (POLICIES * NOISE)
        if round_ % 5 == 0 or round_ == rounds - 1:
            print(f"round {round_:3}: {gained.mean():4.0f} m in 20 s, {going.mean():4.0%} stay on the road")

    exam = gymnasium.make_vec("tsim/Rally-v0", 64, stage=tsim.Stage.generate(7, closed=True))
    gained, going = returns(exam, weights[None], 900, 0)
    print(f"On a new road for a minute: {gained.mean() * 3.6 / 60:.0f} km/h, {going.mean():.0%} stay on it")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
