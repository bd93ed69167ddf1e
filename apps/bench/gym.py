"""What the Gymnasium vector environment costs, over bare `sim.step` on the same cars and controls."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from tsim.compute.runtime import device as devices
from tsim.constants import FRAME_RATE
from tsim.io.extras import need

_OPTIONS: dict[str, dict[str, Any]] = {
    "default": {},
    "frame_skip=1": {"frame_skip": 1},
    "random_setup": {"random_setup": {"tyres.rear.grip": (0.8, 1.2), "chassis.mass": (1100, 1500)}},
    "rays=9": {"rays": 9},
}
_STEPS = 40
_SETTLING = 5 * FRAME_RATE
"""Frames before the clock starts, in which episodes begin to end."""


def measure(device: str, quick: bool) -> list[dict[str, Any]]:
    devices.start(device)
    return [
        {"environments": size, "options": name} | _race_bare(size, options)
        for size in ((16,) if quick else (256, 4096))
        for name, options in _OPTIONS.items()
    ]


def _timed(action: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    began = time.perf_counter()
    answer = action(*arguments)
    devices.wait()
    return time.perf_counter() - began, answer


def _race_bare(size: int, options: dict[str, Any]) -> dict[str, float]:
    envs = need("gymnasium", "gym").make_vec("tsim.gym:tsim/Rally-v0", size, **options)
    seen, random, frames = envs.reset(seed=0)[0], np.random.default_rng(0), options.get("frame_skip", 4)
    actions, samples = np.tile(np.float32([1, 0, 0]), (size, 1)), []  # type: ignore[arg-type]
    for step in range(-_SETTLING // frames, _STEPS):
        actions[:, 1] = seen[:, 30] / 2 + random.normal(0, 1, size)  # A learner's erratic steering.
        whole, (seen, _, ended, *_) = _timed(envs.step, actions)
        if step >= 0:
            samples.append((whole, ended.sum(), _timed(envs.unwrapped.sim.step, frames)[0] / whole))
    wholes, restarts, shares = zip(*samples, strict=True)
    return {
        "steps_per_s": size / statistics.median(wholes),
        "restarts_per_step": float(np.mean(restarts)),
        "share_of_bare_speed": statistics.median(shares),
    }
