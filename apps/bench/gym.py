"""What the Gymnasium vector environment costs, over bare `sim.step` of as many cars."""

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
    "16 stages, friction": {"stage": 16, "friction": (0.8, 1.1)},
    "rays=9": {"rays": 9},
    "rays=9, road_edges": {"rays": 9, "road_edges": True},
}
_USUAL = "forest"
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


class _Driven:
    """An environment, and an erratic driver for it."""

    def __init__(self, size: int, **options: Any) -> None:
        self.envs = need("gymnasium", "gym").make_vec("tsim.gym:tsim/Rally-v0", size, **options)
        self._seen, self._random = self.envs.reset(seed=0)[0], np.random.default_rng(0)

    def step(self) -> tuple[float, int]:
        """Its seconds, and the episodes that ended."""
        steer = self._seen[:, 30] / 2 + self._random.normal(0, 1, len(self._seen))
        actions = np.column_stack([np.ones_like(steer), steer, np.zeros_like(steer)]).astype(np.float32)
        seconds, (self._seen, _, ended, *_) = _timed(self.envs.step, actions)
        return seconds, ended.sum()

    def step_bare(self, frames: int) -> float:
        """The seconds of its simulation alone, after an untimed step of the whole."""
        self.step()
        return _timed(self.envs.unwrapped.sim.step, frames)[0]


def _race_bare(size: int, options: dict[str, Any]) -> dict[str, float]:
    """They take turns, and each first makes an untimed step, so that all are timed with warm caches.

    Each stage has a bare simulation with all the cars. It is an environment's own, so its cars drive alike.
    """
    stages: list[Any] = [tsim.Stage.generate(seed) for seed in range(options.get("stage", 0))] or [_USUAL]
    frames, samples = options.get("frame_skip", 4), []
    whole = _Driven(size, **options | {"stage": stages})
    bare = {
        stage: _Driven(size, stage=stage, frame_skip=frames) for stage in dict.fromkeys([_USUAL, *stages])
    }
    for _ in range(_SETTLING // frames):
        for each in (whole, *bare.values()):
            each.step()
    for _ in range(_STEPS):
        whole.step()
        seconds, ended = whole.step()
        shares = {stage: each.step_bare(frames) / seconds for stage, each in bare.items()}
        samples.append((seconds, ended, statistics.mean(shares[stage] for stage in stages), shares[_USUAL]))
    wholes, restarts, own, usual = zip(*samples, strict=True)
    return {
        "steps_per_s": size / statistics.median(wholes),
        "restarts_per_step": float(np.mean(restarts)),
        "share_of_bare_speed": statistics.median(own),
        "share_of_bare_forest": statistics.median(usual),
    }
