"""Cars by the thousand: `python -m tsim.apps.bench.cars`."""

import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Annotated, Any

import numpy as np
import typer

import tsim
from tsim.apps.bench.peers import PeerCommand, time_peer
from tsim.apps.options import Device, out
from tsim.compute import device as devices
from tsim.constants import FRAME_RATE


def _racers(device: str, worlds: int) -> tsim.Simulation:
    scene = tsim.Scene(tsim.Stage.load("forest"))
    scene.add_car(tsim.CarSetup.load("rally_awd"), driver="auto")
    return scene.build(worlds=worlds, device=device, seed=np.arange(worlds))


def start_up(device: str) -> float:
    """Seconds from a loaded stage to the end of the first frame."""
    tsim.Stage.load("forest")
    began = time.perf_counter()
    sim = _racers(device, 1)
    sim.step()
    _ = sim.cars.speed
    return time.perf_counter() - began


def _timed(sim: tsim.Simulation, seconds: float, each_frame: Callable[[], None] | None = None) -> float:
    """Car-seconds for each second of the clock."""
    frames, began = round(seconds * FRAME_RATE), time.perf_counter()
    for _ in range(frames if each_frame else 1):
        if each_frame:
            each_frame()
        sim.step(1 if each_frame else frames)
    cars = sim.cars.speed.size  # Reading waits for a GPU to finish.
    return cars * seconds / (time.perf_counter() - began)


def apart(device: str, worlds: int, seconds: float) -> tuple[float, str]:
    """One computer-driven car in each world. They start all along the stage, so as not to share its cache."""
    sim = _racers(device, worlds)
    sim.cars.place(progress=np.random.default_rng(0).uniform(0, 2500, worlds), speed=8)
    sim.step(30)
    rate = _timed(sim, seconds)
    return rate, f"{sim.cars.speed.mean() * 3.6:.0f} km/h, {sim.cars.recoveries.sum()} recoveries"


def together(device: str, count: int, seconds: float) -> tuple[float, str]:
    """Rows of cars, 3.5 m apart, weave into each other on one plane under controls set from Python."""
    scene, side = tsim.Scene(tsim.Stage.plane()), int(count**0.5)
    setup = tsim.CarSetup.load("rally_awd").without_assists()
    for car in range(count):
        scene.add_car(setup, position=(8.0 * (car // side), 3.5 * (car % side)))
    sim, phase = scene.build(device=device), np.random.default_rng(0).uniform(0, 2 * np.pi, count)
    sim.step(30)
    rate = _timed(
        sim, seconds, lambda: sim.cars.drive(throttle=0.5, steer=0.1 * np.sin(phase + 2 * sim.time))
    )
    sim.step(30)
    return rate, f"{sim.cars.speed.mean() * 3.6:.0f} km/h, {(sim.cars.impact > 0).sum()} touching at the end"


def alone(device: str, seconds: float) -> tuple[float, str]:
    sim = _racers(device, 1)
    sim.step(30)
    return _timed(sim, seconds, lambda: None), f"{sim.cars.speed.mean() * 3.6:.0f} km/h"


def _fresh(settings: dict[str, str], function: Callable[..., Any], *arguments: Any) -> Any:
    """In a process of its own, since the lanes, the threads and the cache are chosen once for each."""
    with ProcessPoolExecutor(1, get_context("spawn"), _adopt, (settings,)) as pool:
        return pool.submit(function, *arguments).result()


def _adopt(settings: dict[str, str]) -> None:
    os.environ.update(settings)


def main(
    worlds: Annotated[int, typer.Option(min=1)] = 16384,
    seconds: Annotated[float, typer.Option(min=0.1)] = 10.0,
    device: Device = "cpu",
    peers: PeerCommand = None,
    compile: Annotated[bool, typer.Option(help="Time a cold and a warm start.")] = True,
) -> None:
    running = devices.start(device)
    out.print(f"Device: {running}. Rates are car-seconds for each second.")

    def show(name: str, rate: float, remark: str) -> float:
        out.print(f"{name:<44}{rate:>10,.0f}   {remark}", soft_wrap=True)
        return rate

    def against_peers(ours: float, key: str, *scene: object) -> None:
        if peers:
            rates = {
                engine: time_peer(peers, "cars", "--engine", engine, "--threads", running.threads, *scene)[
                    key
                ]
                for engine in ("jolt", "rapier")
            }
            for engine, rate in rates.items():
                show(f"  {engine}", rate, f"tsim is {ours / rate:.1f}× as fast")

    lanes = show(f"{worlds:,} worlds of one car on forest", *apart(device, worlds, seconds))
    if running.is_cpu:
        for name, variable in (("width 1", "TSIM_LANES"), ("one thread", "TSIM_THREADS")):
            rate, remark = _fresh({variable: "1"}, apart, device, worlds, seconds)
            show(f"  {name}", rate, f"{remark}; the default is {lanes / rate:.1f}× as fast")
    against_peers(lanes, "unit_s_per_wall_s", "--n", 4096, "--terrain")
    crowd = show("4,096 cars in one world", *together(device, 4096, seconds))
    against_peers(crowd, "with_controls_unit_s_per_wall_s", "--n", 4096)
    show("One car, frame by frame", *alone(device, 6 * seconds))
    if compile:
        with tempfile.TemporaryDirectory() as folder:
            cold, warm = (_fresh({"TSIM_CACHE": folder}, start_up, device) for _ in range(2))
        out.print(f"To the first frame: {cold:.1f} s cold, {warm:.1f} s warm")


if __name__ == "__main__":
    typer.run(main)
