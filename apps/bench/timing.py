"""One timed run of one scene in one engine."""

import time
from typing import Any

import psutil

from tsim.apps.bench.layout import Engine
from tsim.apps.bench.ours import Tsim
from tsim.apps.bench.peers import PEERS
from tsim.apps.bench.scenes import Trial
from tsim.compute.runtime import device as devices
from tsim.compute.runtime.kernels import versions_of
from tsim.constants import FRAME_RATE
from tsim.engine import memory_use

Run = dict[str, Any]
_BREAK = 20
"""The most frames that pass between two stops of the clock. Every stride divides it."""
_REHEARSAL, _LEAST_REHEARSED = 16, 128
"""tsim first plays the scene at this fraction of its size, after which it should compile nothing."""


def play(trial: Trial, engine: Engine) -> dict[str, float]:
    """Run a warmed-up engine to the scene's end. Gives the seconds that count, by what took them."""
    stepping = driving = 0.0
    for frame in range(0, trial.seconds * FRAME_RATE, trial.stride):
        controls, reached = trial.controls(frame), frame + trial.stride
        looks = trial.look_every and reached % trial.look_every == 0
        began = time.perf_counter()
        if controls:
            engine.drive(*controls)
        driven = time.perf_counter()
        engine.step(trial.stride)
        if looks or reached % _BREAK == 0:
            engine.wait()
        stepping, driving = stepping + time.perf_counter() - driven, driving + driven - began
        if looks:
            trial.look(engine)
        if reached % _BREAK == 0:
            engine.rouse()
    return {"step": stepping} | ({"controls": driving} if controls and trial.controls_timed else {})


def _run(trial: Trial, engine: Engine) -> Run:
    seconds = play(trial, engine)
    wall, frames = sum(seconds.values()), trial.seconds * FRAME_RATE
    return {
        "items": trial.layout.items,
        "rate": trial.layout.items * trial.seconds / wall,
        "frame_ms": 1000 * wall / frames,
        "stages_ms": {name: 1000 * part / frames for name, part in seconds.items()},
        "quality": trial.judge(engine),
    }


def time_peer(name: str, scene: type[Trial], size: int, seed: int, threads: int) -> Run:
    trial, most = scene(size, seed), PEERS[name].most_joints
    if size * trial.layout.links > most:
        trial = scene(most // trial.layout.links, seed)
    engine = PEERS[name](trial.layout, threads)
    for _ in range(trial.warm_up):
        engine.step(1)
        engine.rouse()
    return _run(trial, engine)


def _warmed(trial: Trial, seed: int, staged: bool) -> Tsim:
    engine = Tsim(trial.layout, seed, staged)
    engine.sim.step(trial.warm_up)
    engine.wait()
    return engine


def _compiled() -> int:
    """Kernels that this process has compiled, or loaded from the cache."""
    return sum(map(len, versions_of.values()))


def time_tsim(scene: type[Trial], size: int, seed: int, device: str) -> Run:
    """On a GPU, timing the stages holds it up, so they are taken from a second run."""
    on_cpu = devices.start(device).is_cpu
    rehearsal = scene(max(size // _REHEARSAL, min(size, _LEAST_REHEARSED)), seed)
    _run(rehearsal, _warmed(rehearsal, seed, on_cpu))

    before, trial = _compiled(), scene(size, seed)
    engine = _warmed(trial, seed, on_cpu)
    parallel = devices.parallel_clock()
    run = _run(trial, engine)
    if parallel:
        run["serial_ms"] = run["frame_ms"] - 1000 * parallel() / (trial.seconds * FRAME_RATE)
    run["memory_bytes"] = memory_use.held_by(engine.sim)
    run["process_bytes"] = psutil.Process().memory_info().rss
    run["new_compiles"] = _compiled() - before
    if trial.layout.racer:
        run["quality"]["recoveries"] = int(engine.sim.cars.recoveries.sum())
    if not on_cpu:
        del engine
        play(trial, engine := _warmed(trial, seed, True))
    del run["stages_ms"]["step"]
    frames = trial.seconds * FRAME_RATE
    run["stages_ms"] |= {name: 1000 * part / frames for name, part in engine.stopwatch.seconds.items()}
    return run
