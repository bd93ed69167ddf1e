"""A cloth, a fleet of classic cars and a cloud of particles: `python -m tsim.apps.bench.particles`."""

import time
from typing import Annotated

import numpy as np
import psutil
import typer

import tsim
from tsim.apps.bench.peers import PeerCommand, time_peer
from tsim.apps.bench.roads import peak_resident
from tsim.apps.options import Device, out
from tsim.compute import device as devices
from tsim.constants import FRAME_RATE

SIDE, PITCH, SECONDS = 128, 0.02, 5
PARTS = ("cloud", "cloth", "classic")


def timed(sim: tsim.Simulation, frames: int) -> float:
    """Seconds on the wall's clock."""
    began = time.perf_counter()
    sim.step(frames)
    return time.perf_counter() - began


def cloth(peers: str | None, substeps: int) -> None:
    """A sheet, pinned at two neighbouring corners, swings from the horizontal. Its drag is Jolt's."""
    scene, edge = tsim.Scene(), PITCH * (SIDE - 1)
    edges, corners = ((edge, 0, 0), (0, edge, 0)), [(0, 0), (0, -1)]
    grid = scene.add_cloth((0, 0, 0), *edges, shape=(SIDE, SIDE), mass=SIDE**2, pinned=corners, drag=0.1)
    sim, wall, strains = scene.build(particle_substeps=substeps), 0.0, []
    for _ in range(SECONDS * FRAME_RATE // 5):
        wall += timed(sim, 5)
        sheet = sim.particles.position[0, grid]
        strains += [np.linalg.norm(np.diff(sheet, axis=axis), axis=2).ravel() / PITCH - 1 for axis in (0, 1)]
    rate = SIDE**2 * SECONDS / wall
    out.print(
        f"cloth: {rate:,.0f} particle-seconds a second; "
        f"stretch {np.abs(strains).mean():.2%}, at most {np.max(strains):.0%}"
    )
    if peers:
        jolt = time_peer(
            peers, "cloth", "--engine", "jolt", "--substeps", 4, "--threads", devices.current().threads
        )
        theirs, quality = jolt["unit_s_per_wall_s"], jolt["quality"]
        stretch = f"stretch {quality['mean_abs_stretch']:.2%}, at most {quality['max_stretch']:.0%}"
        out.print(f"Jolt: {theirs:,.0f}; {stretch}. tsim is {rate / theirs:.2f}× as fast")


def classic(cars: int) -> None:
    """Each is alone in its world, and driven by the computer."""
    for stage in (tsim.Stage.plane(), tsim.Stage.load("tiles")):
        scene = tsim.Scene(stage, laps=10)
        scene.add_car(tsim.CarSetup.load("classic"), driver="auto")
        sim = scene.build(worlds=cars, seed=np.arange(cars))
        sim.cars.place(progress=np.linspace(0, min(stage.length, 1000), cars), speed=10)
        sim.step(10)
        pace = 3 / timed(sim, 3 * FRAME_RATE)
        out.print(
            f"{cars:,} classic cars on {stage.name}: {pace:.2f}× real time, "
            f"at {sim.cars.speed.mean():.0f} m/s"
        )
        del sim


def cloud(particles: int) -> None:
    """The memory is all that the process gains over a cloud of one, the caller's own arrays included."""

    def build(count: int) -> tsim.Simulation:
        scene, random = tsim.Scene(), np.random.default_rng(0)
        scene.add_particles(random.uniform(0, 100, (count, 3)), velocities=random.normal(size=(count, 3)))
        scene.set_particle_bounds((0, 0, 0), (100, 100, 100))
        return scene.build()

    build(1).step()
    before = psutil.Process().memory_info().rss
    sim = build(particles)
    frame, held = timed(sim, 10) / 10, psutil.Process().memory_info().rss - before
    peak = max(peak_resident() * 1e6 - before, held)
    out.print(
        f"{particles:,} free particles: {held / 1e6:.0f} MB ({peak / 1e6:.0f} at the peak) "
        f"on top of {before / 1e6:.0f} MB, {frame * 1000:.0f} ms a frame"
    )


def main(
    only: Annotated[str | None, typer.Option(help=f"One of {', '.join(PARTS)}.")] = None,
    cars: Annotated[int, typer.Option(min=1)] = 100_000,
    particles: Annotated[int, typer.Option(min=1)] = 1_000_000,
    substeps: Annotated[int, typer.Option(min=1, help="The cloth's, for each frame.")] = 16,
    peers: PeerCommand = None,
    device: Device = "auto",
) -> None:
    if only not in (None, *PARTS):
        raise typer.BadParameter(f"must be one of {', '.join(PARTS)}", param_hint="--only")
    out.print(str(devices.start(device)))
    if only in (None, "cloud"):  # First, since a process's peak of memory never falls.
        cloud(particles)
    if only in (None, "cloth"):
        cloth(peers, substeps)
    if only in (None, "classic"):
        classic(cars)


if __name__ == "__main__":
    typer.run(main)
