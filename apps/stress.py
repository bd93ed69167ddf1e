"""`tsim stress`: run many cars, time them, and check that the physics holds."""

import dataclasses
import math
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import numpy as np
from rich.progress import Progress
from typer import Exit, Option

from tsim.apps import jobs, options
from tsim.apps.stage_loading import load_stage
from tsim.apps.windowed import compiling
from tsim.compute.runtime import device as devices
from tsim.compute.runtime import memory
from tsim.constants import FRAME, FRAME_RATE, MAX_SEED, MAX_STRESS_TIME
from tsim.errors import InputError
from tsim.io.arguments import whole_number
from tsim.io.interrupts import HeldInterrupt
from tsim.lab import stress as lab
from tsim.simulation.simulation import Simulation
from tsim.stage.stage import Stage
from tsim.vehicle.setup import CarSetup

_CARS, _CARS_IN_VIEW, _CARS_IN_PILE = 4096, 2000, 16


def stress(
    cars: Annotated[int | None, Option(help="Cars in each world. By default 1, or 16 in a pile-up.")] = None,
    worlds: Annotated[
        int | None, Option(help="By default 1 with --cars, else enough for 4,096 cars.")
    ] = None,
    seconds: Annotated[
        float | None, Option(help="Simulated time. By default 10, or until the window is closed.")
    ] = None,
    stage: Annotated[
        str | None, Option(help="A preset or a road file. By default forest, if the cars fit on it.")
    ] = None,
    route: options.Route = None,
    scale: options.Scale = 1.0,
    min_radius: options.MinRadius = None,
    car: Annotated[
        list[str] | None, Option(help="A preset or a setup file. Repeat it, and a world's cars take turns.")
    ] = None,
    drivers: Annotated[
        lab.Drivers, Option(help="The computer, random inputs, or everybody into the middle.")
    ] = lab.Drivers.AUTO,
    random_setups: Annotated[
        bool, Option("--random-setups", help="Draw each car's every value from all of its slider.")
    ] = False,
    snapshot: Annotated[
        Path | None, Option(metavar="NPZ", help="Where a failing world is saved. By default failure.npz.")
    ] = None,
    reproduce: Annotated[
        Path | None, Option(metavar="NPZ", help="Run the world in such a file, in place of new ones.")
    ] = None,
    view: Annotated[bool, Option("--view", help="Watch. By default 2,000 cars in one world.")] = False,
    renderer: options.Renderer = "auto",
    frames: options.Frames = None,
    screenshot: options.Screenshot = None,
    device: options.Device = "auto",
    seed: Annotated[int, Option(help="Varies the drivers, the inputs and the setups.")] = 0,
    json: options.Json = False,
) -> None:
    """Run many cars, time them, and check that the physics holds. It exits with 1 if it does not.

    Example: tsim stress --cars 8 --worlds 2000 --seconds 30
    """
    random = np.random.default_rng(whole_number("--seed", seed, 0, MAX_SEED))
    if seconds is not None and not FRAME / 2 < seconds <= MAX_STRESS_TIME:
        raise InputError(
            f"--seconds must be from one frame (1/60) to {MAX_STRESS_TIME:,.0f}, not {seconds:g}"
        )
    if (frames or screenshot) and not view:
        raise InputError("--frames and --screenshot need --view. For the length of a run, give --seconds")
    if reproduce and (cars or worlds or stage or car or random_setups or snapshot or drivers != "auto"):
        raise InputError("--reproduce takes its cars, stage and drivers from the file: leave those flags out")
    options.check_output("--snapshot", snapshot, (".npz",))
    cars, worlds = _sizes(cars, worlds, len(car or [None]), drivers, view)
    lab.check_memory(cars, worlds, random_setups)
    setups = [CarSetup.load(name) for name in car or ["rally_awd"]]
    devices.start(device)
    ground = (
        None
        if reproduce
        else load_stage("forest" if stage is None else stage, route, scale, min_radius, setups)
    )
    ground = _with_room(ground, cars) if ground and stage is None else ground

    with ExitStack() as stack:
        if view:
            from tsim.ui.window.opening import open_window

            window = stack.enter_context(
                open_window("tsim stress", renderer=renderer, frames=frames, screenshot=screenshot)
            )
            from tsim.ui.window.loading import loading

        with loading(window, "Building the worlds") if view else compiling("Building the worlds"):
            if reproduce:
                run = lab.Stress(lab.load_failure(reproduce, device), None, random)
            else:
                assert ground
                sim = lab.build(ground, setups, cars, worlds, drivers, seed, device)
                if random_setups:
                    lab.randomise_setups(sim, random)
                lab.launch(sim, drivers, random, spread=view)
                run = lab.Stress(sim, drivers, random)
        wanted = round(seconds * FRAME_RATE) if seconds else lab.SPELL if reproduce else 10 * FRAME_RATE
        if view:
            from tsim.ui.stress_screen import watch

            watch(window, run, wanted if seconds else math.inf)
        else:
            _run_in_terminal(run, wanted)

    report, name = run.report(), run.sim.scene.stage.name  # type: ignore[union-attr]
    saved = _save(run.sim, run.failure, snapshot) if run.failure and not reproduce else None
    if json:
        options.print_json(dataclasses.asdict(report) | {"stage": name, "snapshot": saved and str(saved)})
    else:
        options.out.print(_summary(report, name), soft_wrap=True)
    if run.failure:
        again = f". To see it again: tsim stress --reproduce {saved}" if saved else ""
        jobs.say(f"tsim: by {run.failure.seconds:g} s, world {run.failure.world} {run.failure.what}{again}")
        raise Exit(1)
    if run.frames < wanted and not view:
        raise Exit(130)


def _save(sim: Simulation, failure: lab.Failure, named: Path | None) -> Path | None:
    """If it cannot be written, the report is still worth having."""
    try:
        with jobs.claiming(named, "failure", ".npz") as path:
            lab.save_failure(sim, failure, path)
    except (InputError, OSError) as error:
        jobs.say(f"tsim: the failing world was not saved: {error}")
        return None
    return path


def _sizes(
    cars: int | None, worlds: int | None, setups: int, drivers: lab.Drivers, view: bool
) -> tuple[int, int]:
    if worlds is None and (view or cars is not None):
        worlds, cars = 1, _CARS_IN_VIEW if cars is None and drivers != "pileup" else cars
    if cars is None:
        cars = max(_CARS_IN_PILE * (drivers == "pileup"), setups)
    if whole_number("--cars", cars, 1, 10**12) < 2 and drivers == "pileup":
        raise InputError("a pile-up takes at least two cars in each world: give --cars 2 or more")
    if cars < setups:
        raise InputError(f"--car is given {setups} times, but with --cars {cars} some would never be used")
    return cars, whole_number("--worlds", _CARS // cars if worlds is None else worlds, 1, 10**12)


def _with_room(ground: Stage, cars: int) -> Stage:
    if not lab.has_room(ground, cars):
        with options.notes.status("Generating a longer stage"):
            ground = lab.stage_with_room(cars)
        where = f"a generated circuit of {ground.length / 1000:.0f} km" if ground.closed else "a gravel plane"
        jobs.say(f"forest has no room for {cars:,} cars, so they drive on {where}")
    return ground


def _run_in_terminal(run: lab.Stress, frames: int) -> None:
    """Ctrl-C ends it between frames, so that it can still report."""
    bar = Progress(console=options.notes, transient=True, disable=not options.notes.is_terminal)
    with bar, HeldInterrupt() as interrupt:
        task = bar.add_task(
            f"{run.sim.worlds * len(run.sim.cars):,} cars on {devices.current()}", total=frames
        )
        while run.frames < frames:
            run.step()
            bar.advance(task)
            if interrupt.take():
                break


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _summary(report: lab.Report, stage: str) -> str:
    pace, frames = report.sim_seconds / report.wall_seconds, report.sim_seconds * FRAME_RATE
    held = report.memory_bytes
    rows = {
        "device": devices.current(),
        "time": f"{report.sim_seconds:.6g} s simulated in {report.wall_seconds:.2f} s: {pace:.3g}× real time",
        "throughput": f"{report.car_seconds_per_second:,.0f} car-seconds per second",
        "each frame": ", ".join(
            f"{name} {1000 * spent / frames:.2f} ms" for name, spent in report.step_seconds.items()
        ),
        "memory": f"{memory.size(held)}: {memory.size(held / report.cars)} a car",
        "mean speed": f"{report.mean_speed:.1f} m/s ({report.mean_speed * 3.6:.0f} km/h)",
        "upright": f"{report.upright:,} at the end, after {_count(report.rollovers, 'rollover')}",
        "deepest overlap": f"{report.deepest_penetration_m * 1000:,.0f} mm",
        "not finite": _count(report.non_finite, "world"),
        "under the ground": _count(report.under_ground, "car"),
    }
    title = f"{_count(report.cars, 'car')} in {_count(report.worlds, 'world')} on {stage}"
    return "\n".join([title, *(f"  {label:<18}{value}" for label, value in rows.items())])
