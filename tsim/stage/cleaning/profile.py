"""A trace's heights: smooth, no steeper than a car can climb, and agreeing where the road meets itself."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.ndimage import maximum_filter1d, median_filter
from scipy.sparse.csgraph import dijkstra
from scipy.sparse.linalg import spsolve
from scipy.spatial import KDTree

from tsim.constants import MAX_BANK_SLOPE, MAX_GRADE, POINT_SPACING, SHOULDER
from tsim.stage.curves import LEFT, RIGHT, Floats, blur, looped

_LONGEST_WILD = 30  # Points.


class Meetings(NamedTuple):
    """Places where point `here` has another stretch beside or under it, `part` of a step after `there`."""

    here: NDArray[np.intp]
    there: NDArray[np.intp]
    part: Floats
    gap: Floats
    """Metres between the two roads' edges: negative where they overlap."""

    def allowed(self) -> Floats:
        """The difference in height that the ground between them can take up."""
        return MAX_BANK_SLOPE * np.maximum(self.gap - SHOULDER, 0) + 0.02 * np.maximum(self.gap + 4, 0)


def find_meetings(points: Floats, closed: bool) -> Meetings:
    plan, n = points[:, :2], len(points)
    half = points[:, [LEFT, RIGHT]].max(axis=1)
    steps = np.diff(looped(plan, True), axis=0)
    tree, found = KDTree(plan), []
    for here in np.array_split(np.arange(n), n // 8192 + 1):
        there = tree.query(plan[here], min(96, n), distance_upper_bound=2 * half.max() + 16)[1]
        here, there = np.broadcast_to(here[:, None], there.shape)[there < n], there[there < n]
        apart = np.minimum(abs(here - there), n - abs(here - there)) if closed else abs(here - there)
        offset = plan[here] - plan[there]
        distance = np.hypot(*offset.T)
        part = (offset * steps[there]).sum(axis=1) / ((steps[there] ** 2).sum(axis=1) + 1e-12)
        other = (apart * POINT_SPACING > 1.5 * distance + 10) & (closed | (there < n - 1))
        keep = np.flatnonzero(other & (part >= 0) & (part < 1))
        # In a log of many laps, tying each to its nearest few ties them all.
        keep = keep[np.arange(len(keep)) - np.searchsorted(here[keep], here[keep]) < 4]
        here, there, part = here[keep], there[keep], part[keep]
        across = np.hypot(*(offset[keep] - steps[there] * part[:, None]).T)
        found.append((here, there, part, across - half[here] - half[there]))
    return Meetings(*map(np.concatenate, zip(*found, strict=True)))


def wild(height: Floats, along: Floats) -> NDArray[np.bool_]:
    """The heights that a receiver gives before it has settled, or for a moment when it loses the sky.

    They are few, and cut off from the rest by steps that no road could climb.
    """
    known, found = np.flatnonzero(np.isfinite(height)), np.zeros(len(height), bool)
    steps = np.flatnonzero(np.abs(np.diff(height[known])) > 8 + 0.5 * np.diff(along[known])) + 1
    for run in np.split(known, steps) if len(steps) else ():
        found[run] = len(run) <= min(_LONGEST_WILD, len(known) / 10)
    return found if found.sum() < len(known) / 4 else found & False


def denoised(height: Floats, closed: bool, geographic: bool) -> Floats:
    """Smooth heights by as little as will stop them heaving."""
    if geographic:
        height = median_filter(height, 15, mode="wrap" if closed else "nearest")
    smooth = height
    for metres in (12, 18, 27, 40, 60) if geographic else (0, 1, 4, 8, 12, 18, 27, 40):
        smooth = blur(height, metres / POINT_SPACING, closed) if metres else height
        if np.quantile(np.abs(np.diff(smooth, 2)), 0.9) / POINT_SPACING**2 < (0.001 if geographic else 0.004):
            break
    return smooth


def drivable(height: Floats, meetings: Meetings, closed: bool, geographic: bool) -> Floats:
    """The nearest smooth heights that keep to the limits. NaN leaves a point free."""
    level = np.nanmean(height)
    limited = _within_limits(height - level, meetings, closed)
    moved = ~(np.abs(limited + level - height) < 0.05)
    return _eased(limited, moved, meetings, closed, geographic) + level


def _within_limits(height: Floats, meetings: Meetings, closed: bool) -> Floats:
    """Midway between the highest profile under `height`, and the lowest over it, that keep to the limits.

    Each is a shortest-path problem, on a graph whose edges are the greatest differences allowed.
    """
    n, known = len(height), np.flatnonzero(np.isfinite(height))
    this = np.arange(n if closed else n - 1)
    rise = 0.97 * MAX_GRADE * POINT_SPACING
    ends = [(this, (this + 1) % n, np.full(len(this), rise))]
    for step, part in enumerate([meetings.part, 1 - meetings.part]):
        ends.append((meetings.here, (meetings.there + step) % n, meetings.allowed() + rise * part + 1e-9))
    a, b, most = map(np.concatenate, zip(*ends, strict=True))
    once = np.unique(a * n + b, return_index=True)[1]
    a, b, most = a[once], b[once], most[once]

    def highest_under(values: Floats) -> Floats:
        # Paths start from an extra node, whose edges are too long to be short cuts.
        floor = values[known].min() - np.ptp(values[known]) - 1
        edges = np.append(most, values[known] - floor), (np.append(a, known * 0 + n), np.append(b, known))
        return dijkstra(sparse.csr_matrix(edges, shape=(n + 1, n + 1)), directed=False, indices=n)[:n] + floor

    return (highest_under(height) - highest_under(-height)) / 2


def _eased(
    height: Floats, moved: NDArray[np.bool_], meetings: Meetings, closed: bool, geographic: bool
) -> Floats:
    """Round off the kinks that limiting leaves, by least squares, while stretches that meet stay together."""
    n = len(height)

    def stencil(columns: list[NDArray], weights: list) -> sparse.csr_matrix:
        rows = np.arange(len(columns[0]))
        values = np.concatenate([np.broadcast_to(weight, rows.shape) for weight in weights])
        return sparse.csr_matrix(
            (values, (np.tile(rows, 3), np.concatenate(columns) % n)), shape=(len(rows), n)
        )

    inner = np.arange(n) if closed else np.arange(1, n - 1)
    bending = stencil([inner - 1, inner, inner + 1], [1.0, -2.0, 1.0])
    difference = stencil(
        [meetings.here, meetings.there, meetings.there + 1], [1.0, meetings.part - 1, -meetings.part]
    )
    found, allowed = difference @ height, meetings.allowed()
    tied = (np.abs(found) > 0.7 * allowed) | (meetings.gap < SHOULDER)
    difference, wanted = difference[tied], np.clip(found, -allowed, allowed)[tied] * (meetings.gap[tied] > 0)

    # A weight of (spacing / length)^4 against bending smooths over about that length.
    moved[meetings.here[tied]] = True
    length = np.where(
        maximum_filter1d(moved, 21, mode="wrap" if closed else "nearest"), 16.0, 2.0 if geographic else 0.4
    )
    hold, tie = (POINT_SPACING / length) ** 4, 0.05
    system = sparse.diags(hold) + bending.T @ bending + tie * difference.T @ difference
    return spsolve(system.tocsc(), hold * height + tie * difference.T @ wanted)
