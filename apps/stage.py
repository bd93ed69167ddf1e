"""`tsim stage`: inspect a road, or import it."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from tsim.apps import options
from tsim.apps.stage_loading import load_stage
from tsim.errors import InputError
from tsim.io.files import write_text
from tsim.stage import summary
from tsim.stage.design import FORMAT


def stage(
    name: Annotated[str, Argument(metavar="STAGE", help="A preset, or a stage or road file.")],
    route: options.Route = None,
    scale: options.Scale = 1.0,
    min_radius: options.MinRadius = None,
    plot: Annotated[
        Path | None, Option(metavar="PNG", help="Draw plan and profile: .png, .svg or .pdf.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="TOML", help="Write a self-contained stage file to edit.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Inspect a road, or import it as a stage file.

    Example: tsim stage ride.gpx --plot ride.png --out ride.toml
    """
    options.check_output("--plot", plot, (".png", ".svg", ".pdf"), name)
    options.check_output("--out", out, (".toml",), name)
    loaded = load_stage(name, route, scale, min_radius)
    if loaded._road is None:
        raise InputError(f"{name}: is a plane, with no road to inspect")
    if out:
        write_text(out, loaded._to_text(), FORMAT)
        options.notes.print(f"Wrote {out}", soft_wrap=True)
    if plot:
        summary.plot(loaded, plot)
        options.notes.print(f"Wrote {plot}", soft_wrap=True)
    figures = summary.figures(loaded)
    if json:
        options.print_json(figures | {"notes": loaded.notes})
    else:
        options.out.print(_summary(figures), soft_wrap=True)


def _summary(road: dict[str, Any]) -> str:
    grade, radius = road["steepest_grade"], road["tightest_radius_m"]
    widths = dict.fromkeys(f"{road[key]:.1f}" for key in ("min_width_m", "max_width_m"))
    rows = {
        "length": f"{road['length_m']:,.0f} m, {'closed' if road['closed'] else 'open'}",
        "climb": f"{road['climb_m']:,.0f} m from lowest to highest; {road['ascent_m']:,.0f} m uphill in all",
        "steepest grade": f"{grade:.1%} at {road['steepest_at_m']:,} m" if grade else "level",
        "tightest corner": f"radius {radius:,.1f} m at {road['tightest_at_m']:,} m" if radius else "straight",
        "width": f"{' to '.join(widths)} m",
        "surface": ", ".join(f"{name} {metres:,} m" for name, metres in road["surfaces_m"].items()),
        "biome": road["biome"],
    }
    return "\n".join([road["name"], *(f"  {label:<17}{value}" for label, value in rows.items())])
