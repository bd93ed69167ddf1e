"""The handling tests as one page of plots."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tsim.constants import GRAVITY
from tsim.io.files import replacing
from tsim.lab.handling.envelope import Envelope
from tsim.lab.handling.lap import Lap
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
    "frequency": ("Hz", 1),
    "spectrum": ("vertical acceleration, (m/s²)²/Hz", 1),
}
_PLOTS = (
    ("Acceleration", "acceleration", "time", "speed", "zero_to_100_s"),
    ("Braking", "braking", "distance", "speed", "braking_100_m"),
    ("Step steer at 80 km/h", "step_steer", "time", "yaw_rate", "yaw_response_s"),
    ("Cornering at 72 km/h: steer", "cornering", "lateral", "understeer", "understeer_deg_per_g"),
    ("Cornering: roll", "cornering", "lateral", "roll", "roll_deg_per_g"),
    ("Cornering: sideslip", "cornering", "lateral", "sideslip", "max_lateral_g"),
    ("Double lane change: the fastest clean run", "lane_change", "x", "y", "lane_change_kmh"),
    ("Ride on a class C road at 72 km/h", "ride", "frequency", "spectrum", "ride_rms_m_per_s2"),
)
"""The title, the test, the two readings, and the figure that the legend gives."""
_COLOURS = ("#d9731a", "#2272b5")


def figure_text(report: Report, key: str) -> str:
    """With its unit, or a dash for a test that the car could not do."""
    value, (_, unit, decimals) = report.figures[key], FIGURES[key]
    return f"{value:z.{decimals}f} {unit}" if np.isfinite(value) else "–"


def _draw_envelopes(diagram: Any, moments: Any, envelopes: Sequence[Envelope]) -> None:
    diagram.set(title="g-g-v: darker is faster", xlabel="lateral, g", ylabel="longitudinal, g")
    speeds = " and ".join(f"{limits.moment_speed / KMH:.0f}" for limits in envelopes)
    moments.set(title=f"Yaw moment at {speeds} km/h", xlabel="lateral, g", ylabel="over weight × wheelbase")
    for limits, colour in zip(envelopes, _COLOURS, strict=False):
        for index, alpha in enumerate(np.linspace(0.25, 1, len(limits.speeds))):
            diagram.plot(*limits.outline(index), color=colour, alpha=alpha, linewidth=1.2)
        lateral = limits.moment_lateral * _G
        moments.plot(lateral, limits.moment, lateral.T, limits.moment.T, color=colour, linewidth=0.5)


def _draw_laps(speeds: Any, unused: Any, laps: Sequence[Lap]) -> None:
    speeds.set(title="The computer's lap; dotted, the envelope's", xlabel="progress, m", ylabel="speed, km/h")
    unused.set(title="Time left unused", xlabel="progress, m", ylabel="s")
    for lap, colour in zip(laps, _COLOURS, strict=False):
        speeds.plot(
            lap.bound.progress, lap.bound.speed / KMH, ":", lap.progress, lap.speed / KMH, color=colour
        )
        unused.plot(lap.progress, lap.unused, color=colour)


def plot(
    reports: Sequence[Report], envelopes: Sequence[Envelope], laps: Sequence[Lap], surface: str, path: Path
) -> None:
    """One car, or two together. The file's ending chooses its format."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}):
        page = Figure(figsize=(15, 9 + 3 * bool(laps)), layout="constrained")
        page.suptitle(
            f"{' against '.join(report.name for report in reports)}, on {surface.replace('_', ' ')}"
        )
        layout: Any = [[0, 1, 2, 7], [3, 4, 5, 8], [6, 6, 6, 9]] + [[10, 10, 10, 11]] * bool(laps)
        panels = [axes for _, axes in sorted(page.subplot_mosaic(layout).items())]
        _draw_envelopes(panels[8], panels[9], envelopes)
        if laps:
            _draw_laps(panels[10], panels[11], laps)
        for axes in panels:
            axes.grid(alpha=0.25)
        for axes, (title, test, x, y, key) in zip(panels, _PLOTS, strict=False):
            axes.set(title=title, xlabel=_AXES[x][0], ylabel=_AXES[y][0])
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
            elif test == "ride":
                axes.set_xscale("log")
                axes.xaxis.set_major_formatter("{x:g}")
        with replacing(path) as scratch:
            page.savefig(scratch, dpi=100)
