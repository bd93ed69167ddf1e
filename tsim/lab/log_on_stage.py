"""Where on a stage a log was at each moment."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import KDTree

from tsim.constants import LAP_TOLERANCE
from tsim.errors import InputError
from tsim.io.arguments import Array
from tsim.logs.log import Log
from tsim.stage.stage import Stage

_STEP = 0.05  # Seconds between its moments.


@dataclass(frozen=True, eq=False)
class LogOnStage:
    """From the start line on. On a circuit it begins with the log's quickest lap."""

    log: Log
    time: Array
    """In the log."""
    progress: Array
    """It never falls."""
    plan: Array
    """x + iy, in the stage's axes."""

    def at(self, channel: str, progress: Array) -> Array:
        """NaN where the log did not go."""
        time = np.interp(progress, self.progress, self.time, np.nan, np.nan)
        return np.interp(time, self.log.time, self.log[channel])


def _pairs(plan: Array) -> Array:
    return np.column_stack([plan.real, plan.imag])


def _aligned(plan: Array, road: Array) -> NDArray | None:
    """The path, moved onto the road. Both have north up, but each has its own origin."""
    tree, length = KDTree(_pairs(road)), np.cumsum(np.abs(np.diff(plan, prepend=plan[0])))
    some = plan[np.searchsorted(length, np.linspace(0, length[-1], 60)).clip(0, len(plan) - 1)]

    def miss(shift: complex) -> float:
        return float(np.median(tree.query(_pairs(some + shift))[0]))

    def refined(shift: complex) -> complex:
        for _ in range(30):
            apart = road[tree.query(_pairs(some + shift))[1]] - some - shift
            shift += np.mean(apart[np.abs(apart) <= np.quantile(np.abs(apart), 0.8)])
        return shift

    shifts = sorted(road[:: max(len(road) // 1500, 5)] - some[30], key=miss)
    shift = 0 if miss(0) < LAP_TOLERANCE / 4 else min(map(refined, shifts[:5]), key=miss)
    return plan + shift if miss(shift) < LAP_TOLERANCE / 2 else None


def locate(log: Log, stage: Stage) -> LogOnStage:
    """By its positions; or, if it has none or the stage is a plane, by the distance from its first row."""
    time, road = np.arange(0, min(log.time[-1], 1e5) + _STEP, _STEP), stage._road

    def even(channel: str) -> Array:
        known = np.isfinite(values := log[channel])
        return np.interp(time, log.time[known], values[known]) if known.any() else 0 * time

    if not (road and "position_x" in set(log)):
        if "speed" not in set(log):
            raise InputError(f'the log "{log.name}" has no speed, nor positions on a road')
        progress = np.cumsum(np.abs(even("speed"))) * _STEP
        return LogOnStage(log, time, progress, stage.road(progress).position[:, :2] @ [1, 1j])

    line = road.position[:, :2] @ [1, 1j]
    if (plan := _aligned(gaussian_filter1d(even("position_x") + 1j * even("position_y"), 4), line)) is None:
        raise InputError(
            f'the log "{log.name}" was not driven on "{stage.name}". For its own road, give it as --stage too'
        )
    # The heading tells two stretches apart where they cross.
    headings = np.exp(1j * road.heading), np.exp(1j * np.angle(np.gradient(plan)))
    known, asked = (
        np.hstack([_pairs(each), 5 * _pairs(way)]) for each, way in zip((line, plan), headings, strict=True)
    )
    nearest = KDTree(known).query(asked)[1]
    progress = nearest * road.spacing - road.start + ((plan - line[nearest]) / headings[0][nearest]).real
    progress, start = (
        np.maximum.accumulate(np.unwrap(progress, period=road.length) if road.closed else progress),
        0.0,
    )
    if road.closed:
        lines = road.length * np.arange(
            np.ceil((progress[0] - LAP_TOLERANCE) / road.length), progress[-1] / road.length
        )
        laps = np.diff(np.interp(lines, progress, time))
        start = lines[laps.argmin() if len(laps) else 0] if len(lines) else 0.0
    first = max(int(np.searchsorted(progress, start)) - 1, 0)
    return LogOnStage(log, time[first:], progress[first:] - start, plan[first:])
