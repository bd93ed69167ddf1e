"""A log, with the cars that drove by it."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from tsim.io.arguments import Array
from tsim.io.files import replacing
from tsim.lab.fitting.windows import Windows


def plot(windows: Windows, cars: Mapping[str, Array], title: str, path: Path) -> None:
    """`cars` has what `rig.drive` gave for each. The last is the boldest."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    def joined(values: Array) -> Array:
        return np.where(windows.scored, values, np.nan).T.ravel()

    time = joined(windows.time)
    rows = {"speed, km/h": 3.6 * windows.speed, "road wheels, °": np.degrees(windows.steer)}
    rows |= {"yaw rate, °/s": np.degrees(windows.yaw_rate), "sideslip, °": np.degrees(windows.sideslip)}
    with rc_context({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}):
        page = Figure(figsize=(12, 7.5), layout="constrained")
        panels = page.subplots(4, sharex=True, height_ratios=(1, 1, 2.2, 2.2))
        for panel, (label, values) in zip(panels, rows.items(), strict=True):
            panel.plot(time, joined(values), color="#222222", linewidth=1)
            panel.set_ylabel(label)
            panel.grid(alpha=0.25)
        for driven, colour in zip(cars.values(), ("#8db8dd", "#d9731a")[-len(cars) :], strict=True):
            for panel, values in zip(panels[2:], driven[:, :, 0], strict=True):
                panel.plot(time, joined(np.degrees(values)), color=colour, linewidth=1)
        panels[-1].set_xlabel("time in the log, s")
        page.legend(panels[2].lines, ["the log", *cars], loc="outside lower center", ncols=3, frameon=False)
        page.suptitle(title)
        with replacing(path) as scratch:
            page.savefig(scratch, dpi=100)
