"""`tsim handling`: the standard tests, for one car or two side by side."""

from pathlib import Path
from typing import Annotated

from rich.table import Table
from rich.text import Text
from typer import Argument, Option

from tsim.apps import options
from tsim.apps.stage_loading import load_stage
from tsim.compute.runtime import device as devices
from tsim.constants import MAX_SEED
from tsim.ground.surfaces import SURFACES
from tsim.io.arguments import whole_number
from tsim.lab.handling import envelope, lap, plots
from tsim.lab.handling.manoeuvres import FIGURES, measure
from tsim.lab.slices import Sliced
from tsim.vehicle.setup import CarSetup


def handling(
    car: Annotated[str, Argument(metavar="CAR", help="A preset, or a .toml file.")],
    other: Annotated[str | None, Argument(metavar="[CAR]", help="Another, to set beside it.")] = None,
    surface: Annotated[str, Option(help=f"One of {', '.join(SURFACES)}.")] = "tarmac",
    stage: Annotated[
        str | None, Option(help="Add the lap that the car's limits allow here, and the computer's.")
    ] = None,
    route: options.Route = None,
    scale: options.Scale = 1.0,
    min_radius: options.MinRadius = None,
    plot: Annotated[
        Path | None, Option(metavar="PNG", help="Draw a page of plots: .png, .svg or .pdf.")
    ] = None,
    device: options.Device = "auto",
    seed: Annotated[int, Option(help="Picks the driver for --stage. Nothing else is left to chance.")] = 0,
    json: options.Json = False,
) -> None:
    """Measure acceleration, braking, cornering, step steer, the lane change, ride and the envelope.

    Example: tsim handling rally_awd my_car.toml --plot handling.png
    """
    options.check_output("--plot", plot, (".png", ".svg", ".pdf"), car)
    setups = [CarSetup.load(name) for name in (car, other) if name is not None]
    ground = None if stage is None else load_stage(stage, route, scale, min_radius, setups)
    whole_number("--seed", seed, 0, MAX_SEED)
    device = devices.start(device, small=True).name
    laps = [lap.measure(setup, ground, device, seed) for setup in setups] if ground else []
    reports = measure(setups, surface, device)
    if plot:
        envelopes = [Sliced(envelope.measuring(setup, surface, device)).finish() for setup in setups]
        plots.plot(reports, envelopes, laps, surface, plot)
        options.notes.print(f"Wrote {plot}", soft_wrap=True)
    if json:
        cars = [{"name": report.name, **report.figures, "spins": report.spins} for report in reports]
        for figures, driven in zip(cars, laps, strict=False):
            figures.update(driven.figures)
        options.print_json(cars[0] | {"surface": surface, "cars": cars})
        return
    table = Table(f"On {surface.replace('_', ' ')}", box=None, pad_edge=False)
    for report in reports:
        table.add_column(Text(report.name), justify="right")
    for key, (label, _, _) in FIGURES.items():
        table.add_row(label, *(plots.figure_text(report, key) for report in reports))
    table.add_row("Past the limit, it", *("spins" if report.spins else "runs wide" for report in reports))
    if ground:
        table.add_row(Text(f"On {ground.name}", "bold"))
        for key, label in lap.FIGURES.items():
            table.add_row(label, *(f"{each.figures[key]:.2f} s".replace("nan s", "–") for each in laps))
    options.out.print(table)
