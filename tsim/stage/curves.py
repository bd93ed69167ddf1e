"""Geometry of polylines: rows whose first two columns are x and y."""

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d

from tsim.constants import POINT_SPACING

Floats = NDArray[np.float64]

X, Y, Z, LEFT, RIGHT, BANK = range(6)
"""The columns of a road's points: position, metres to each edge, and rise for each metre to the left."""


def looped(rows: NDArray, closed: bool) -> NDArray:
    """The rows, with the first again at the end if they form a loop."""
    return np.concatenate([rows, rows[:1]]) if closed else rows


def distances(rows: Floats, closed: bool = False) -> Floats:
    """Metres in plan from the first row to each, and on a loop back to the first."""
    steps = np.diff(looped(rows[:, :2], closed), axis=0)
    return np.concatenate([[0], np.cumsum(np.hypot(*steps.T))])


def turns(rows: Floats, closed: bool) -> Floats:
    """The angle by which the polyline turns left at each row: none at open ends."""
    steps = np.diff(looped(rows[:, :2], closed), axis=0) @ np.array([1, 1j])
    change = steps * np.roll(steps, 1).conj()
    # Evenly spaced rows fall together only astride the tip of a road that doubles straight back.
    angle = np.where(change == 0, np.pi, np.angle(change))
    return angle if closed else np.pad(angle[1:], 1)


def even(length: float, spacing: float, closed: bool) -> Floats:
    """Equal steps of about `spacing` that cover `length`. A loop leaves out its end."""
    return np.linspace(0, length, max(round(length / spacing), 3) + (not closed), endpoint=not closed)


def interpolate(at: Floats, along: Floats, rows: NDArray) -> Floats:
    return np.column_stack([np.interp(at, along, column) for column in rows.T])


def resample(rows: Floats, spacing: float, closed: bool) -> Floats:
    """Evenly spaced rows on the polyline."""
    along = distances(rows, closed)
    return interpolate(even(along[-1], spacing, closed), along, looped(rows, closed))


def spline(rows: Floats, closed: bool) -> tuple[CubicSpline, float]:
    """A smooth curve through closely spaced rows, by distance along it, and its length."""
    along = distances(rows, closed)
    curve = CubicSpline(along, looped(rows, closed), bc_type="periodic" if closed else "natural")
    # Chords fall short of arcs, so measure the curve by Simpson's rule and fit it again.
    ends, middles = (np.hypot(*curve(at, 1)[:, :2].T) for at in (along, (along[1:] + along[:-1]) / 2))
    along = np.concatenate([[0], np.cumsum(np.diff(along) * (ends[1:] + 4 * middles + ends[:-1]) / 6)])
    curve = CubicSpline(along, looped(rows, closed), bc_type="periodic" if closed else "natural")
    return curve, float(along[-1])


def heading_and_curvature(curve: CubicSpline, at: Floats) -> tuple[Floats, Floats]:
    (dx, dy), (ddx, ddy) = curve(at, 1)[:, :2].T, curve(at, 2)[:, :2].T
    return np.unwrap(np.arctan2(dy, dx)), (dx * ddy - dy * ddx) / np.hypot(dx, dy) ** 3


def blur(values: Floats, samples: float, closed: bool) -> Floats:
    """A Gaussian mean along the first axis. It leaves open ends, and straight lines, where they are."""
    if closed:
        return gaussian_filter1d(values, samples, axis=0, mode="wrap")
    pad = int(4 * samples) + 1
    padded = np.pad(values, [(pad, pad)] + [(0, 0)] * (values.ndim - 1), "reflect", reflect_type="odd")
    return gaussian_filter1d(padded, samples, axis=0)[pad:-pad]


def direction(heading: Floats) -> Floats:
    return np.stack([np.cos(heading), np.sin(heading)], axis=-1)


def smoothstep(value: NDArray, low: float, high: float) -> NDArray:
    """0 up to `low` and 1 from `high`, with no kink between."""
    part = np.clip((value - low) / (high - low), 0, 1)
    return part * part * (3 - 2 * part)


def fineness(step: float) -> float:
    """The scale of a road whose points are so many metres apart: 1 for a road car's."""
    return 1.0 if step > 0.75 * POINT_SPACING else step / POINT_SPACING
