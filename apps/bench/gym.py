"""What the Gymnasium vector environment costs, over bare `sim.step` on as many cars of one stage."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import tsim
from tsim.compute.runtime import device as devices
from tsim.constants import FRAME_RATE
from tsim.io.extras import need

_OPTIONS: dict[str, dict[str, Any]] = {
    "default": {},
    "frame_skip=1": {"frame_skip": 1},
    "random_setup": {"random_setup": {"tyres.rear.grip": (0.8, 1.2), "chassis.mass": (1100, 1500)}},
    "16 stages": {"stage": 16},
    "rays=9": {"rays": 9},
    "rays=9, road_edges": {"rays": 9, "road_edges": True},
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
    """The two take turns, and each first makes an untimed step, so that both are timed with warm caches.

    The bare one is an environment's own simulation, so its cars drive alike.
    """
    if "stage" in options:
        options = options | {"stage": [tsim.Stage.generate(seed) for seed in range(options["stage"])]}
    make, frames = need("gymnasium", "gym").make_vec, options.get("frame_skip", 4)
    envs, bare = (make("tsim.gym:tsim/Rally-v0", size, **each) for each in (options, {"frame_skip": frames}))
    random, samples = np.random.default_rng(0), []

    def erratic(seen: Any) -> Any:
        steer = seen[:, 30] / 2 + random.normal(0, 1, size)
        return np.column_stack([np.ones(size), steer, np.zeros(size)]).astype(np.float32)

    seen, bare_seen = envs.reset(seed=0)[0], bare.reset(seed=0)[0]
    for _ in range(_SETTLING // frames):
        seen, bare_seen = envs.step(erratic(seen))[0], bare.step(erratic(bare_seen))[0]
    for _ in range(_STEPS):
        seen = envs.step(erratic(seen))[0]
        whole, (seen, _, ended, *_) = _timed(envs.step, erratic(seen))
        bare_seen = bare.step(erratic(bare_seen))[0]
        samples.append((whole, ended.sum(), _timed(bare.unwrapped.sim.step, frames)[0] / whole))
    wholes, restarts, shares = zip(*samples, strict=True)
    return {
        "steps_per_s": size / statistics.median(wholes),
        "restarts_per_step": float(np.mean(restarts)),
        "share_of_bare_speed": statistics.median(shares),
    }
