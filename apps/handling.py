"""`tsim handling`: the standard tests, for one car or two side by side."""

from pathlib import Path
from typing import Annotated

from rich.table import Table
from rich.text import Text
from typer import Argument, Option

from tsim.apps import options
from tsim.compute.runtime import device as devices
from tsim.ground.surfaces import SURFACES
from tsim.lab.handling import plots
from tsim.lab.handling.manoeuvres import FIGURES, measure
from tsim.vehicle.setup import CarSetup


def handling(
    car: Annotated[str, Argument(metavar="CAR", help="A preset, or a .toml file.")],
    other: Annotated[str | None, Argument(metavar="[CAR]", help="Another, to set beside it.")] = None,
    surface: Annotated[str, Option(help=f"One of {', '.join(SURFACES)}.")] = "tarmac",
    plot: Annotated[
        Path | None, Option(metavar="PNG", help="Draw a page of plots: .png, .svg or .pdf.")
    ] = None,
    device: options.Device = "auto",
    seed: Annotated[int, Option(help="Has no effect: nothing in these tests is left to chance.")] = 0,
    json: options.Json = False,
) -> None:
    """Measure acceleration, braking, steady cornering, step steer and the double lane change.

    Example: tsim handling rally_awd my_car.toml --plot handling.png
    """
    options.check_output("--plot", plot, (".png", ".svg", ".pdf"), car)
    setups = [CarSetup.load(name) for name in (car, other) if name is not None]
    reports = measure(setups, surface, devices.start(device, small=True).name)
    if plot:
        plots.plot(reports, surface, plot)
        options.notes.print(f"Wrote {plot}", soft_wrap=True)
    if json:
        cars = [{"name": report.name, **report.figures} for report in reports]
        options.print_json(cars[0] | {"surface": surface, "cars": cars})
        return
    table = Table(f"On {surface.replace('_', ' ')}", box=None, pad_edge=False)
    for report in reports:
        table.add_column(Text(report.name), justify="right")
    for key, (label, _, _) in FIGURES.items():
        table.add_row(label, *(plots.figure_text(report, key) for report in reports))
    options.out.print(table)
