"""Piles of boxes, and a crowd of cars in one world: `python -m tsim.apps.bench.pile`."""

import math
import time
from collections.abc import Callable
from typing import Annotated

import numpy as np
import typer

import tsim
from tsim.apps.bench.peers import PeerCommand, time_peer
from tsim.apps.bench.roads import peak_resident
from tsim.apps.options import Device, out
from tsim.compute import device as devices
from tsim.constants import FRAME_RATE
from tsim.simulation.scene_file import make_scene, read_scene

SECONDS = 5


def pile(boxes: int, worlds: int = 1) -> tuple[tsim.Simulation, float]:
    """The `pile` scene, ten layers high and as wide as it must be; and the half width of its bin."""
    tables, path = read_scene("pile")
    group, *walls = tables["bodies"]
    side = math.ceil(math.sqrt(boxes / 10))
    reach = side * group["spacing"][0] / 2
    group["count"] = [side, side, 10]
    for axis, wall in enumerate(walls):
        wall["spacing"][axis], wall["size"][1 - axis] = 2 * reach + 2, 2 * reach + 4
    return make_scene(tables, path).build(worlds=worlds, sleep=False), reach


def crowd(cars: int) -> tsim.Simulation:
    """Rows of cars at 15 m/s, close enough that weaving makes neighbours touch."""
    scene, setup, side = tsim.Scene(tsim.Stage.plane()), tsim.CarSetup.load("rally_awd"), math.isqrt(cars)
    for car in range(cars):
        scene.add_car(setup, position=(car // side * 8.0, car % side * 3.5), speed=15)
    return scene.build()


def timed(sim: tsim.Simulation, seconds: int, each_frame: Callable[[int], None] = lambda _: None) -> float:
    """Milliseconds of wall time for a frame, on average."""
    sim.step()
    began = time.perf_counter()
    for frame in range(seconds * FRAME_RATE):
        each_frame(frame)
        sim.step()
    return 1000 * (time.perf_counter() - began) / (seconds * FRAME_RATE)


def time_pile(boxes: int, worlds: int) -> float:
    sim, reach = pile(boxes, worlds)
    frame = timed(sim, SECONDS)
    position, velocity = sim.bodies.position[:, :-4], sim.bodies.velocity[:, :-4]
    escaped = ~((np.abs(position[..., :2]) < reach).all(axis=-1) & (position[..., 2] > 0))
    out.print(
        f"{worlds:,} × {position.shape[1]:,} boxes: {frame:.2f} ms a frame, {escaped.sum()} escaped, "
        f"at the end {np.linalg.norm(velocity, axis=-1).mean():.3f} m/s and {position[..., 2].mean():.2f} m "
        f"high on average, peak {peak_resident():.0f} MB",
        soft_wrap=True,
    )
    return frame


def time_crowd(cars: int) -> None:
    sim, bumped = crowd(cars), np.zeros(cars, bool)
    phase = np.random.default_rng(0).uniform(0, math.tau, cars)

    def weave(frame: int) -> None:
        sim.cars.drive(throttle=0.3, steer=0.15 * np.sin(phase + 2 * frame / FRAME_RATE))
        bumped[sim.cars.impact[0] > 0] = True

    frame = timed(sim, 2 * SECONDS, weave)
    out.print(
        f"{cars:,} cars in one world: {frame:.2f} ms a frame, {1000 / FRAME_RATE / frame:.1f} × real time, "
        f"{bumped.sum():,} were bumped, {np.isfinite(sim.cars.position).all(axis=-1).sum():,} finite",
        soft_wrap=True,
    )


def main(
    boxes: Annotated[int, typer.Option(min=0, help="In each world's pile. 0 leaves it out.")] = 4000,
    worlds: Annotated[int, typer.Option(min=1, help="Copies of the pile.")] = 1,
    cars: Annotated[int, typer.Option(min=0, help="In the crowd. 0 leaves it out.")] = 4096,
    peers: PeerCommand = None,
    device: Device = "auto",
) -> None:
    """Drop tumbled boxes into a bin for 5 s, with sleep off. Then let a crowd of cars weave for 10 s."""
    running = devices.start(device)
    out.print(f"On {running}")
    if boxes:
        ours = time_pile(boxes, worlds)
        for engine in ("jolt", "rapier") if peers else ():
            scene = "pile", "--engine", engine, "--n", boxes, "--threads", running.threads
            report = time_peer(peers or "", *scene)
            theirs = 1000 * report["wall_s"] / (report["sim_s"] * FRAME_RATE) * worlds
            out.print(f"  {engine}: {theirs:.2f} ms a frame, so tsim runs at {theirs / ours:.2f} × its speed")
    if cars:
        time_crowd(cars)


if __name__ == "__main__":
    typer.run(main)
