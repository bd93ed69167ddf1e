"""What `tsim.compute.native` buys: a quick start by keeping machine code, quick frames by its threads."""

import time
from typing import Any

import numpy as np

import tsim
from tsim.apps.bench import fresh


def measure(device: str, quick: bool) -> list[dict[str, Any]]:
    """On the CPU, whatever the device. The first run only fills the caches."""
    rows = [{"TSIM_NATIVE": on} | fresh.call(_race, 60 if quick else 1200, TSIM_NATIVE=on) for on in "110"]
    return rows[1:]


def _race(frames: int) -> dict[str, float]:
    scene = tsim.Scene(tsim.Stage.load("forest"), props=True)
    for _ in range(8):
        scene.add_car(tsim.CarSetup.load("rally_awd"), driver="auto")
    times = [time.perf_counter()]
    sim = scene.build(device="cpu")
    for _ in range(frames):
        times.append(time.perf_counter())
        sim.step()
    return {"build_s": times[1] - times[0], "frame_ms": float(np.median(np.diff(times))) * 1000}
