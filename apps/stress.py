"""`tsim stress`: run many cars, time them, and check that the physics holds."""

import dataclasses
from typing import Annotated

import numpy as np
from rich.progress import Progress
from tsim.apps import options
from tsim.apps.stages import load_stage
from typer import Exit, Option

from tsim.compute import device as devices
from tsim.constants import FRAME, FRAME_RATE, MAX_BODIES
from tsim.errors import InputError
from tsim.lab import stress as lab
from tsim.simulation.arguments import whole_number
from tsim.vehicle.setup import CarSetup


def stress(
    cars: Annotated[int | None, Option(help="Cars in each world. By default 1, or 16 for a pile-up.")] = None,
    worlds: Annotated[
        int | None, Option(help="By default 1 with --cars, else enough for 4,096 cars.")
    ] = None,
    seconds: Annotated[float, Option(help="Simulated time.")] = 10.0,
    stage: Annotated[
        str | None, Option(help="A preset or a road file. By default forest, if the cars fit on it.")
    ] = None,
    route: options.Route = None,
    scale: options.Scale = 1.0,
    car: Annotated[
        list[str] | None, Option(help="A preset or a setup file. Repeat it, and a world's cars take turns.")
    ] = None,
    drivers: Annotated[
        lab.Drivers, Option(help="The computer, random inputs, or everybody into the middle.")
    ] = lab.Drivers.AUTO,
    random_setups: Annotated[
        bool, Option("--random-setups", help="Draw each car's every value from its whole range.")
    ] = False,
    device: options.Device = "auto",
    seed: Annotated[int, Option(help="Varies the drivers, the inputs and the setups.")] = 0,
    json: options.Json = False,
) -> None:
    """Run many cars, time them, and check that the physics holds.

    Example: tsim stress --cars 8 --worlds 2000 --seconds 30
    """
    each = whole_number("--cars", (16 if drivers == "pileup" else 1) if cars is None else cars, 1, MAX_BODIES)
    if worlds is None:
        worlds = 4096 // each if cars is None else 1
    whole_number("--worlds", worlds, 1, MAX_BODIES)
    whole_number("--seed", seed, 0, 2**32 - 1)
    if not FRAME / 2 < seconds <= 1e6:
        raise InputError(f"--seconds must be from one frame (1/60) to a million, not {seconds:g}")
    if drivers == "pileup" and each < 2:
        raise InputError("a pile-up takes at least two cars in each world: give --cars 2 or more")
    setups = [CarSetup.load(name) for name in car or ["rally_awd"]]
    running = devices.start(device)
    ground = load_stage(stage or "forest", route, scale)
    if stage is None and not lab.has_room(ground, each):
        with options.notes.status("Generating a longer stage"):
            ground = lab.stage_with_room(each)
        where = f"a generated circuit of {ground.length / 1000:.0f} km" if ground.closed else "a gravel plane"
        options.notes.print(f"forest has no room for {each:,} cars, so they drive on {where}", soft_wrap=True)

    random, frames = np.random.default_rng(seed), round(seconds * FRAME_RATE)
    with options.notes.status("Building the worlds. The first run also compiles, for about half a minute"):
        sim = lab.build(ground, setups, each, worlds, drivers, seed, device)
        if random_setups:
            lab.randomise_setups(sim, random)
        lab.launch(sim, drivers, random)
    with Progress(console=options.notes, transient=True, disable=not options.notes.is_terminal) as bar:
        task = bar.add_task(f"{each * worlds:,} cars on {running}", total=frames)
        report = lab.run(sim, frames, drivers, random, lambda done: bar.update(task, completed=done))
    if json:
        options.print_json(dataclasses.asdict(report) | {"stage": ground.name})
    else:
        options.out.print(_summary(report, ground.name), soft_wrap=True)
    if report.non_finite or report.under_ground:
        raise Exit(1)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _summary(report: lab.Report, stage: str) -> str:
    pace = report.sim_seconds / report.wall_seconds
    rows = {
        "device": devices.current(),
        "time": f"{report.sim_seconds:g} s simulated in {report.wall_seconds:.2f} s: {pace:.3g}× real time",
        "throughput": f"{report.car_seconds_per_second:,.0f} car-seconds per second",
        "mean speed": f"{report.mean_speed:.1f} m/s ({report.mean_speed * 3.6:.0f} km/h)",
        "upright": f"{report.upright:,} at the end, after {_count(report.rollovers, 'rollover')}",
        "deepest overlap": f"{report.deepest_penetration_m * 1000:,.0f} mm",
        "not finite": _count(report.non_finite, "world"),
        "under the ground": _count(report.under_ground, "car"),
    }
    title = f"{_count(report.cars, 'car')} in {_count(report.worlds, 'world')} on {stage}"
    return "\n".join([title, *(f"  {label:<18}{value}" for label, value in rows.items())])
