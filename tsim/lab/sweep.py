"""How a sweep's setups did, as a table and a picture."""

import csv
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsim.io.files import replacing
from tsim.lab.handling.ramp import spins
from tsim.lab.ranges import Range
from tsim.lab.significance import standard_error
from tsim.vehicle.setup import CarSetup

_MOST_DOTS = 20_000  # In a panel of the plot. More only hide each other.
_MOST_BARS = 1000
_TRIED = 1024  # Setups in one ramp steer.


@dataclass(frozen=True)
class Sweep:
    ranges: list[Range]
    values: NDArray[np.float64]
    results: NDArray
    """A `trials.RESULT` for each setup, over all its drivers."""
    errors: NDArray[np.float64]
    spins: NDArray[np.float64]
    """1 for a setup that spins in the ramp steer, else 0. NaN where that was not tried."""

    @classmethod
    def of(cls, ranges: list[Range], values: NDArray[np.float64], runs: NDArray) -> "Sweep":
        """From (setups, drivers) results. A setup has finished only if all its drivers did."""
        results = np.zeros(len(runs), runs.dtype)
        for name in runs.dtype.names or ():
            results[name] = (np.sum if name == "recoveries" else np.mean)(runs[name], axis=1)
        return cls(ranges, values, results, standard_error(runs["time"]), np.full(len(runs), np.nan))

    def try_ramp_steer(self, setup: CarSetup, device: str) -> None:
        """With the quickest setups, until one is found that does not spin."""
        order, keys = self.ranking(), [each.key for each in self.ranges]
        for first in range(0, len(order), _TRIED):
            rows = order[first : first + _TRIED]
            self.spins[rows] = spins(setup, dict(zip(keys, self.values[rows].T, strict=True)), device)
            if not self.spins[rows].all():
                break

    def ranking(self) -> NDArray[np.intp]:
        """Finishers by their recoveries, whether they spin, and their time; the rest by how far they got."""
        found = self.results
        finished = np.isfinite(found["time"])
        return np.lexsort(
            (
                found["time"],
                self.spins > 0,
                np.where(finished, found["recoveries"], 0),
                -found["progress"],
                ~finished,
            )
        )

    def row(self, index: int) -> dict[str, Any]:
        time, _, recoveries, top_speed, slip = self.results[index].item()
        values = zip(self.ranges, self.values[index].tolist(), strict=True)
        return {each.key: int(value) if each.whole else value for each, value in values} | {
            "time_s": round(time, 3) if math.isfinite(time) else None,
            "time_error_s": round(error, 4) if math.isfinite(error := float(self.errors[index])) else None,
            "finished": math.isfinite(time),
            "recoveries": int(np.nan_to_num(recoveries)),
            "top_speed_m_s": round(top_speed, 2),
            "peak_slip_deg": round(math.degrees(slip), 1),
            "spins": None if np.isnan(self.spins[index]) else bool(self.spins[index]),
        }

    def write(self, path: Path) -> None:
        with replacing(path) as scratch, open(scratch, "w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file)
            writer.writerow(self.row(0))
            writer.writerows(self.row(index).values() for index in range(len(self.values)))

    def plot(self, path: Path, title: str, baseline: float) -> None:
        """Time against each key, and for two keys a map as well. The slowest twentieth is off the scale."""
        from matplotlib.figure import Figure

        varied = [key for key in range(len(self.ranges)) if np.ptp(self.values[:, key])] or [0]
        panels = len(varied) + (len(varied) == 2)
        across = min(panels, 4 if panels > 6 else 3)
        down = -(-panels // across)
        figure = Figure(figsize=(max(4.4 * across, 7.5), 3.6 * down + 1), dpi=120, layout="constrained")
        axes = figure.subplots(down, across, squeeze=False).ravel()
        times = self.results["time"][np.isfinite(self.results["time"])]
        low, high = (times.min(), np.quantile(times, 0.95, method="higher")) if len(times) else (0, 1)
        margin = 0.06 * (high - low) + 0.01 + np.median(np.nan_to_num(self.errors))
        for panel, key in zip(axes, varied, strict=False):
            self._against(panel, key, high + margin, joined=len(varied) == 1)
            if low - margin < baseline < high + 2 * margin:
                panel.axhline(baseline, color="grey", linestyle="--", linewidth=1, label="unchanged")
            panel.set(xlabel=self.ranges[key].label, ylim=(low - margin, high + 2 * margin))
            panel.grid(alpha=0.3)
        for panel in axes[:panels:across]:
            panel.set_ylabel("stage time, s")
        if len(varied) == 2:
            figure.colorbar(self._map(axes[2], varied, low, high), label="stage time, s")
        for panel in axes[panels:]:
            panel.remove()
        figure.legend(
            *axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=6, frameon=False
        )
        figure.suptitle(title, parse_math=False)
        with replacing(path) as scratch:
            figure.savefig(scratch, format=path.suffix[1:].lower())

    def _shown(self) -> NDArray[np.intp]:
        return np.sort(np.random.default_rng(0).permutation(len(self.values))[:_MOST_DOTS])

    def _against(self, panel: Any, key: int, top: float, joined: bool) -> None:
        shown = self._shown()
        shown = shown[np.argsort(self.values[shown, key])]
        x = self.values[shown, key]
        time = self.results["time"][shown]
        recovered = self.results["recoveries"][shown] > 0
        spinning = self.spins[shown] > 0
        size = float(np.clip(60 / math.sqrt(len(x)), 1.5, 6))
        if joined:
            panel.plot(x, np.where(time <= top, time, np.nan), color="#2a6fb0", linewidth=1, alpha=0.4)
        if len(x) <= _MOST_BARS:
            inside = np.where(time <= top, time, np.nan)
            panel.errorbar(
                x,
                inside,
                self.errors[shown],
                fmt="none",
                ecolor="#2a6fb0",
                lw=1,
                alpha=0.5,
                label="standard error",
            )
        for mask, style, colour, label in (
            ((time <= top) & ~recovered & ~spinning, "o", "#2a6fb0", "clean runs"),
            ((time <= top) & ~recovered & spinning, "D", "#8e44ad", "spins in the ramp steer"),
            ((time <= top) & recovered, "o", "#e08a1e", "put back on the road"),
            (time > top, "^", "grey", "slower still"),
            (np.isnan(time), "X", "#c62828", "did not finish"),
        ):
            if mask.any():
                panel.plot(
                    x[mask], np.fmin(time[mask], top), style, color=colour, ms=size, mew=0, label=label
                )
        best = self.ranking()[0]
        if np.isfinite(self.results["time"][best]):
            place = self.values[best, key], min(self.results["time"][best], top)
            panel.plot(*place, "*", color="#12a04b", markersize=14, mec="white", label="best")

    def _map(self, panel: Any, keys: list[int], low: float, high: float) -> Any:
        x, y = self.values[:, keys].T
        (xs, column), (ys, row) = (np.unique(values, return_inverse=True) for values in (x, y))
        colours = {"cmap": "viridis_r", "vmin": low, "vmax": high}
        if len(xs) * len(ys) <= len(x):
            times = np.full((len(ys), len(xs)), np.nan)
            times[row, column] = self.results["time"]
            drawn = panel.pcolormesh(xs, ys, times, rasterized=True, **colours)
        else:
            shown = self._shown()
            drawn = panel.scatter(x[shown], y[shown], c=self.results["time"][shown], s=12, **colours)
        panel.plot(*self.values[self.ranking()[0], keys], "*", color="#12a04b", markersize=14, mec="white")
        panel.set(xlabel=self.ranges[keys[0]].label, ylabel=self.ranges[keys[1]].label)
        return drawn
