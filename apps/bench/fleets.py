"""The size, soundness and overheads of large batches: `python -m tsim.apps.bench.fleets COMMAND`."""

import statistics
import time
import tracemalloc
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
import psutil
import typer

from tsim.apps.options import Device, out
from tsim.compute import device as devices
from tsim.constants import FRAME_RATE
from tsim.lab import stress
from tsim.simulation import memory as estimates
from tsim.stage.stage import Stage
from tsim.vehicle.setup import CarSetup

app = typer.Typer(no_args_is_help=True, add_completion=False)


@app.command()
def memory(cars: int = 100_000, seconds: float = 1.0, device: Device = "auto") -> None:
    """Bytes for each computer-driven car on forest, each in its own world."""
    stage, setups = Stage.load("forest"), [CarSetup.load("rally_awd")]
    stress.build(
        stage, setups, 1, 1, stress.Drivers.AUTO, 0, device
    ).step()  # The compiler's memory is apart.
    before = psutil.Process().memory_info().rss
    tracemalloc.start()
    sim = stress.build(stage, setups, 1, cars, stress.Drivers.AUTO, 0, device)
    sim.step(round(seconds * FRAME_RATE))
    held, peak = tracemalloc.get_traced_memory()
    resident = psutil.Process().memory_info().rss - before
    out.print(f"{cars:,} cars on {devices.current()}, at {sim.cars.speed.mean():.1f} m/s. Bytes for each:")
    figures = {"allocated": held, "at the peak": peak, "resident": resident}
    for label, size in (figures | {"estimated": cars * estimates.of_world(1)}).items():
        out.print(f"  {label:<12}{size / cars:6,.0f}")


@app.command()
def soak(car_seconds: int = 1_000_000, seed: int = 0, device: Device = "auto") -> None:
    """Random inputs and setups on each preset stage in turn, until so many car-seconds have passed."""
    worlds, seconds, setups = 2000, 25, [CarSetup.load("rally_awd")]
    failed = False
    out.print("  seed  stage   car-seconds  rollovers  deepest mm  not finite  under the ground")
    for turn in range(seed, seed - (-car_seconds // (worlds * seconds))):
        stage, random = Stage.load(("forest", "snow", "tarmac")[turn % 3]), np.random.default_rng(turn)
        sim = stress.build(stage, setups, 1, worlds, stress.Drivers.RANDOM, turn, device)
        stress.randomise_setups(sim, random)
        stress.launch(sim, stress.Drivers.RANDOM, random)
        run = stress.Stress(sim, stress.Drivers.RANDOM, random)
        for _ in range(seconds * FRAME_RATE):
            run.step()
        found, failed = run.report(), failed or run.failure is not None
        out.print(
            f"{turn:6}  {stage.name:<8}{worlds * seconds:11,}{found.rollovers:11}"
            f"{found.deepest_penetration_m * 1000:12.0f}{found.non_finite:12}{found.under_ground:18}"
        )
    raise typer.Exit(failed)


@app.command()
def gym(
    sizes: Annotated[list[int] | None, typer.Argument()] = None, steps: int = 40, device: Device = "auto"
) -> None:
    """The vector environment's speed over that of bare `sim.step`, on the same cars and controls."""
    variants: dict[str, dict[str, Any]] = {
        "default": {},
        "frame_skip=1": {"frame_skip": 1},
        "random_setup": {"random_setup": {"tyres.rear.grip": (0.8, 1.2), "chassis.mass": (1100, 1500)}},
        "rays=9": {"rays": 9},
    }
    out.print(
        f"On {devices.start(device)}\n   envs  options       steps per s  restarts per step  of raw speed"
    )
    for size in sizes or [256, 4096]:
        for name, options in variants.items():
            rate, restarts, ratio = _race_raw(size, steps, options)
            out.print(f"{size:7,}  {name:<13}{rate:12,.0f}{restarts:19.1f}{ratio:14.0%}")


def _race_raw(size: int, steps: int, options: dict[str, Any]) -> tuple[float, float, float]:
    import gymnasium

    import tsim.gym  # noqa: F401

    envs: Any = gymnasium.make_vec("tsim/Rally-v0", size, **options)
    seen, random, frames = envs.reset(seed=0)[0], np.random.default_rng(0), options.get("frame_skip", 4)
    sim, actions = envs.unwrapped.sim, np.zeros((size, 3), np.float32)

    def timed(action: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
        began = time.perf_counter()
        answer = action(*arguments)
        devices.ti.sync()
        return time.perf_counter() - began, answer

    samples = []
    for step in range(-300 // frames, steps):  # The first five seconds let episodes begin to end.
        actions[:, 0], actions[:, 1] = (
            1,
            seen[:, 30] / 2 + random.normal(0, 1, size),
        )  # A learner's erratic driving.
        whole, (seen, _, ended, *_) = timed(envs.step, actions)
        if step >= 0:
            samples.append((whole, ended.sum(), timed(sim.step, frames)[0] / whole))
    wholes, restarts, ratios = zip(*samples, strict=True)
    return size / statistics.median(wholes), float(np.mean(restarts)), statistics.median(ratios)


if __name__ == "__main__":
    app()
