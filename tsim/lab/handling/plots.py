"""The handling tests as one page of plots."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tsim.constants import GRAVITY
from tsim.io.files import replacing
from tsim.lab.handling.manoeuvres import FIGURES, KMH, Report

_DEGREES, _G = 180 / np.pi, 1 / GRAVITY
_AXES = {
    "time": ("time, s", 1),
    "distance": ("distance, m", 1),
    "speed": ("speed, km/h", 1 / KMH),
    "lateral": ("lateral acceleration, g", _G),
    "understeer": ("steer beyond the geometric, °", _DEGREES),
    "roll": ("roll, °", _DEGREES),
    "sideslip": ("sideslip, °", _DEGREES),
    "yaw_rate": ("yaw rate, °/s", _DEGREES),
    "x": ("along, m", 1),
    "y": ("across, m", 1),
}
_PLOTS = (
    ("Acceleration", "acceleration", "time", "speed", "zero_to_100_s"),
    ("Braking", "braking", "distance", "speed", "braking_100_m"),
    ("Step steer at 80 km/h", "step_steer", "time", "yaw_rate", "yaw_response_s"),
    ("Cornering at 72 km/h: steer", "cornering", "lateral", "understeer", "understeer_deg_per_g"),
    ("Cornering: roll", "cornering", "lateral", "roll", "roll_deg_per_g"),
    ("Cornering: sideslip", "cornering", "lateral", "sideslip", "max_lateral_g"),
    ("Double lane change: the fastest clean run", "lane_change", "x", "y", "lane_change_kmh"),
)
"""The title, the test, the two readings, and the figure that the legend gives."""
_COLOURS = ("#d9731a", "#2272b5")


def figure_text(report: Report, key: str) -> str:
    """With its unit, or a dash for a test that the car could not do."""
    value, (_, unit, decimals) = report.figures[key], FIGURES[key]
    return f"{value:z.{decimals}f} {unit}" if np.isfinite(value) else "–"


def plot(reports: Sequence[Report], surface: str, path: Path) -> None:
    """One car, or two together. The file's ending chooses its format."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}):
        page = Figure(figsize=(12, 9), layout="constrained")
        page.suptitle(
            f"{' against '.join(report.name for report in reports)}, on {surface.replace('_', ' ')}"
        )
        layout: Any = [[0, 1, 2], [3, 4, 5], [6, 6, 6]]
        for axes, (title, test, x, y, key) in zip(page.subplot_mosaic(layout).values(), _PLOTS, strict=True):
            axes.set(title=title, xlabel=_AXES[x][0], ylabel=_AXES[y][0])
            axes.grid(alpha=0.25)
            lines = []
            for report, colour in zip(reports, _COLOURS, strict=False):
                run = report.curves[test]
                lines += axes.plot(run[x] * _AXES[x][1], run[y] * _AXES[y][1], color=colour)
                for start, end, *edges in report.track.lanes if test == "lane_change" else ():
                    axes.plot(
                        *np.meshgrid(np.linspace(start, end, 5), edges), "^", color=colour, markersize=4
                    )
            axes.legend(
                lines, [f"{report.name}: {figure_text(report, key)}" for report in reports], frameon=False
            )
            if test == "step_steer":
                axes.set_xlim(-0.2, 2)
        with replacing(path) as scratch:
            page.savefig(scratch, dpi=100)
