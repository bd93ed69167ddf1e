"""Checking a trace's positions against its times, speeds and bearings, and finding its laps."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from tsim.constants import LAP_TOLERANCE
from tsim.logs import plausibility
from tsim.stage.curves import BANK, X, Z, distances, interpolate
from tsim.stage.trace import Trace

NEWEST_FIRST = "Its times fall down the file, so the road runs from the last point to the first."
_LEAST_LAP = 12.0  # Tolerances. A shorter loop is a roundabout or a turn.


def in_order_of_time(trace: Trace, notes: list[str]) -> Trace:
    if trace.times is None or np.nansum(np.sign(np.diff(trace.times))) > -0.5 * len(trace.times):
        return trace
    notes.append(NEWEST_FIRST)
    return trace.picked(slice(None, None, -1))


def in_metres(trace: Trace, notes: list[str]) -> Trace:
    """By its speeds, which may be in any usual unit."""
    if trace.times is None or trace.speeds is None or trace.geographic:
        return trace
    steps, seconds = np.diff(distances(trace.points)), np.diff(trace.times)
    driven = (trace.speeds[1:] + trace.speeds[:-1]) / 2 * seconds
    usable = (driven > 0) & (seconds > 0) & (seconds < 3 * np.median(np.nan_to_num(seconds)))
    if usable.sum() < 10:
        return trace
    ratio = steps[usable].sum() / driven[usable].sum()
    for name, size in plausibility.LENGTHS.items():
        if any(
            abs(ratio * size / speed - 1) < (0.06 if size == 1 else 0.025)
            for speed in plausibility.SPEEDS.values()
        ):
            if size != 1:
                notes.append(f"Its speeds and times show that its positions are in {name}.")
            return replace(trace, points=trace.points * np.where(np.arange(BANK + 1) <= Z, size, 1))
    notes.append(
        "Its positions do not agree with its speeds and times. If they are not in metres, use --scale."
    )
    return trace


def unmirrored(trace: Trace, notes: list[str]) -> Trace:
    """Some loggers count longitude to the west, or leave out its sign. Their bearings show it."""
    if trace.bearings is None or not trace.geographic:
        return trace
    travel, bearing = (
        np.diff(trace.points[:, :2] @ [1, 1j]),
        np.nan_to_num(1j * np.exp(-1j * np.radians(trace.bearings[1:]))),
    )
    for axis, mirrored in enumerate((-travel.conj(), travel.conj())):
        fit, own = (
            (each * bearing.conj()).real.sum() / (np.abs(travel).sum() + 1e-9) for each in (mirrored, travel)
        )
        if fit > 0.85 and own < 0.5:
            notes.append(
                f"By its bearings, its {'longitudes' if axis == X else 'latitudes'} have the wrong sign."
            )
            return replace(trace, points=trace.points * np.where(np.arange(BANK + 1) == axis, -1, 1))
    return trace


def one_lap(trace: Trace, notes: list[str]) -> Trace:
    """Of a trace that goes round and round one circuit: the lap of middling length. Else the trace."""
    along, plan = distances(trace.points), trace.points[:, :2]
    tolerance = min(LAP_TOLERANCE, float(np.hypot(*np.ptp(plan, axis=0))) / 30)
    if not 0 < along[-1] < 1e6 * tolerance / 4:
        return trace
    marks = np.arange(0, along[-1], tolerance / 4)
    line = interpolate(marks, along, plan)
    heading = (np.roll(line, -4, axis=0) - np.roll(line, 4, axis=0)) @ [1, 1j]

    def passes(at: int) -> np.ndarray:
        """The marks at which the trace comes by this one, going the same way."""
        miss = np.linalg.norm(line - line[at], axis=1)
        near = np.flatnonzero(
            (miss < tolerance)
            & (
                ((heading * heading[at].conj()).real > 0)
                | (miss < tolerance / 4) & ((marks < tolerance) | (marks > marks[-1] - tolerance))
            )
        )
        visits = np.split(near, np.flatnonzero(np.diff(near) > 4 * _LEAST_LAP) + 1)
        return np.array([visit[miss[visit].argmin()] for visit in visits if len(visit)])

    def lap_between(ends: np.ndarray) -> slice:
        middling = np.argsort(np.diff(ends), kind="stable")[(len(ends) - 2) // 2]
        return slice(ends[middling], ends[middling + 1])

    if len(ends := max((passes(int(share * len(line))) for share in (0.5, 0.3, 0.7)), key=len)) < 2:
        return trace
    lap = line[lap_between(ends)]
    on_it = KDTree(lap).query(line)[0] < tolerance
    laps = on_it.sum() / len(lap)
    if on_it.mean() < 0.75 or laps < 1.5:
        return trace
    # The start is where the trace joins the circuit, unless it comes by there but once.
    starts = (passes(at) for at in np.flatnonzero(on_it)[: len(lap) : 4].tolist())
    ends = next(
        (
            found
            for found in starts
            if len(found) > 1 and abs(len(line[lap_between(found)]) / len(lap) - 1) < 0.05
        ),
        ends,
    )
    chosen = lap_between(ends)
    first, last = np.searchsorted(along, marks[[chosen.start, chosen.stop]] - tolerance / 8)
    if last - first < 4:
        return trace
    notes.append(
        f'Took one of its {laps:.1f} laps as a circuit. For all as one road, give --route "all laps".'
    )
    return replace(trace.picked(slice(first, last)), closed=True)
