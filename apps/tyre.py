"""`tsim tyre`: a tyre's figures and curves."""

from pathlib import Path
from typing import Annotated

from rich.table import Table
from rich.text import Text
from typer import Argument, Option

from tsim.apps import options
from tsim.errors import one_of
from tsim.ground.surfaces import SURFACES
from tsim.lab import tyre_report
from tsim.vehicle.setup import CarSetup
from tsim.vehicle.tyres.tyre_file import Tyre


def tyre(
    name: Annotated[str, Argument(metavar="FILE_OR_CAR", help="A .tir file, a preset, or a setup file.")],
    surface: Annotated[str, Option(help=f"For a car: one of {', '.join(SURFACES)}.")] = "tarmac",
    plot: Annotated[Path | None, Option(metavar="PNG", help="Draw the curves: .png, .svg or .pdf.")] = None,
    json: options.Json = False,
) -> None:
    """Show a tyre's figures and curves: a file's at its nominal load, or a car's at its static loads.

    Example: tsim tyre my_tyre.tir --plot my_tyre.png
    """
    options.check_output("--plot", plot, (".png", ".svg", ".pdf"), name)
    one_of("surface", surface, SURFACES)
    if Path(name).suffix.lower() == ".tir":
        tyres, title = [tyre_report.of_file(Tyre.load(name))], Path(name).name
    else:
        setup = CarSetup.load(name)
        tyres, title = tyre_report.of_car(setup, surface), f"{setup.name} on {surface.replace('_', ' ')}"
    if plot:
        tyre_report.plot(tyres, title, plot)
        options.notes.print(f"Wrote {plot}", soft_wrap=True)
    figures = [each.figures() for each in tyres]
    if json:
        options.print_json(
            {"tyres": [{"name": each.name} | own for each, own in zip(tyres, figures, strict=True)]}
        )
        return
    table = Table(box=None, pad_edge=False)
    table.add_column(Text(title))
    for each in tyres:
        table.add_column(Text(each.name if len(tyres) > 1 else ""), justify="right")
    for key, (label, form) in tyre_report.FIGURES.items():
        table.add_row(label, *(form.format(own[key]) for own in figures))
    options.out.print(table)
