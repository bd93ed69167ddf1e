"""From a trace to a road that a car can drive, with a note of each change."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from tsim.constants import (
    DEFAULT_ROAD_WIDTH,
    EARTHWORKS_REACH,
    FAR_ORIGIN,
    LEAST_RADIUS,
    MAX_BANK,
    MAX_HEIGHT,
    MAX_LAND_AREA,
    MAX_ROAD_LENGTH,
    MAX_ROAD_WIDTH,
    MIN_POINT_STEP,
    MIN_RADIUS,
    MIN_ROAD_LENGTH,
    MIN_ROAD_WIDTH,
    MIN_RUN_OFF,
    MIN_RUN_UP,
    ORDINARY_ROAD_WIDTH,
    POINT_SPACING,
    RUN_OUT,
)
from tsim.errors import InputError
from tsim.stage.cleaning import plan
from tsim.stage.cleaning.corners import open_corners, too_tight, uncurled
from tsim.stage.cleaning.profile import denoised, drivable, find_meetings, wild
from tsim.stage.curves import BANK, LEFT, RIGHT, Floats, X, Y, Z, blur, distances, even, resample, spline
from tsim.stage.design import Line, Sizing, Stretch
from tsim.stage.trace import Trace

_INDEX, _PHASE = BANK + 1, slice(BANK + 2, BANK + 4)
"""Extra columns: the index of the trace's point, and its place round the loop as a unit vector."""


_FINEST_GPS = 0.4
"""The least unit for a GPS log, whose noise does not shrink with the car."""


@dataclass
class _Work:
    """The cleaning is written for a road car. For another, it works in a unit other than the metre."""

    trace: Trace
    scale: float
    unit: float
    notes: list[str] = field(default_factory=list)
    opened: bool = False
    """Whether it has opened a corner."""

    def metres(self, length: float) -> str:
        return f"{length * self.unit:,.0f}" if length * self.unit >= 10 else f"{length * self.unit:.2g}"


def clean(trace: Trace, sizing: Sizing, notes: list[str]) -> tuple[Line, list[Stretch]]:
    """The finished road, and its surfaces."""
    rows = _measured(trace, sizing.scale, notes)
    width = float(np.median(rows[:, LEFT] + rows[:, RIGHT]))
    unit = (sizing.min_radius or (MIN_RADIUS if width >= ORDINARY_ROAD_WIDTH else width / 2)) / MIN_RADIUS
    units = [max(unit, _FINEST_GPS if trace.geographic else LEAST_RADIUS / MIN_RADIUS)]
    # A road that suits a road car is the same road for every smaller one.
    for work in (_Work(trace, sizing.scale, each) for each in [1.0] * (unit < 1) + units):
        try:
            found = _finished(rows, work)
        except InputError:
            if work.unit == units[-1]:
                raise
        else:
            if not work.opened and width >= ORDINARY_ROAD_WIDTH:
                break
    notes += work.notes
    return found


def _finished(rows: Floats, work: _Work) -> tuple[Line, list[Stretch]]:
    trace, notes, unit, rows = work.trace, work.notes, work.unit, rows.copy()
    has_heights = bool(np.ptp(rows[:, Z]) > 0)
    narrowest, rows[:, :BANK] = _narrowest(rows) / unit, rows[:, :BANK] / unit
    rows, closed = _pruned(rows, work)
    first, rows = rows[0, :2], _curved(rows, closed, work)
    curve, length = spline(rows, closed)
    # A loop's start line goes exactly abreast of the first point.
    abreast = np.clip((first - rows[0, :2]) @ curve(0, 1)[:2], -1, 1) if closed else 0
    rows = curve(even(length, POINT_SPACING, closed) + abreast)
    stretches = [] if trace.surfaces is None else _stretches(trace.surfaces, rows, closed, unit)

    points = rows[:, : BANK + 1]
    points[:, LEFT:] = blur(points[:, LEFT:], 1.0, closed)
    points[:, [LEFT, RIGHT]] = points[:, [LEFT, RIGHT]].clip(narrowest, MAX_ROAD_WIDTH / 2 / unit)
    points[:, BANK] = points[:, BANK].clip(-MAX_BANK, MAX_BANK)
    raw = points[:, Z].copy()
    points[:, Z] = denoised(raw, closed, trace.geographic)
    before = points[:0] if closed else _run_out(points[::-1], MIN_RUN_UP)[::-1]
    after = points[:0] if closed else _run_out(points, MIN_RUN_OFF)
    points = np.concatenate([before, points, after])
    meetings = find_meetings(points, closed)
    points[:, Z] = drivable(points[:, Z], meetings, closed, trace.geographic)

    own = slice(len(before), len(before) + len(raw))
    if has_heights and (change := unit * np.abs(points[own, Z] - raw)).max() > 0.03:
        notes.append(
            f"Smoothed the heights, by {change.mean():.2f} m on average and {change.max():.2f} m at most."
        )
    shared = np.unique(meetings.here[meetings.gap < 0])
    if metres := np.count_nonzero((shared >= own.start) & (shared < own.stop)) * POINT_SPACING:
        notes.append(
            f"For {work.metres(metres)} m the road crosses or runs along itself, on the same ground."
        )
    points[:, :BANK] *= unit
    if unit > 1:  # Points may be closer than a road car's, but no further apart.
        curve, length = spline(points, closed)
        points = curve(even(length, POINT_SPACING, closed))
    ends = (len(run) * POINT_SPACING * unit for run in (before, after))
    return Line.finished(points, closed, *ends), stretches


def _narrowest(rows: Floats) -> float:
    """Metres from the centre line within which no edge may lie."""
    width = float(np.median(rows[:, LEFT] + rows[:, RIGHT]))
    return ORDINARY_ROAD_WIDTH / 2 if width >= ORDINARY_ROAD_WIDTH else width / 4


def check_size(points: Floats, closed: bool, spare: float = 0.0) -> None:
    with np.errstate(over="ignore", invalid="ignore"):
        length, (east, north) = distances(points, closed)[-1], np.ptp(points[:, :2], axis=0)
    if not length <= MAX_ROAD_LENGTH + spare:
        raise InputError(
            f"the road is {length / 1e3:,.6g} km long, past the limit of {MAX_ROAD_LENGTH / 1e3:g} km"
        )
    if (east - spare) * (north - spare) > MAX_LAND_AREA:
        raise InputError(
            f"the road spans {east / 1e3:.0f} by {north / 1e3:.0f} km, "
            f"past the limit of {MAX_LAND_AREA / 1e6:,.0f} km²"
        )


def _measured(trace: Trace, scale: float, notes: list[str]) -> Floats:
    """The trace at full size and near the origin, with a value in every column."""
    rows = np.column_stack([trace.points * ([scale] * 5 + [1]), np.arange(len(trace.points))])
    if np.abs(origin := rows[0, :2].round()).max() > FAR_ORIGIN:
        rows[:, :2] -= origin
        notes.append(f"Moved the road to the origin, from x = {origin[X]:.0f} m, y = {origin[Y]:.0f} m.")
    if (np.abs(rows[:, Z]) > MAX_HEIGHT).any():
        raise InputError(f"at this scale its heights are past the limit of {MAX_HEIGHT:,.0f} m")
    if trace.geographic and np.nanmedian(np.append(np.abs(rows[:, Z][rows[:, Z] != 0]), 0)) > 50:
        rows[rows[:, Z] == 0, Z] = np.nan  # Loggers write 0 for a height that they do not know.

    along = distances(rows)
    if trace.geographic and (unsettled := wild(rows[:, Z], along)).any():
        rows[unsettled, Z] = np.nan
        notes.append(f"Left out {unsettled.sum():,} heights, which leap far from the rest.")
    for column, default in (
        (Z, 0.0),
        (LEFT, DEFAULT_ROAD_WIDTH / 2),
        (RIGHT, DEFAULT_ROAD_WIDTH / 2),
        (BANK, 0.0),
    ):
        known = np.isfinite(rows[:, column])
        rows[~known, column] = (
            np.interp(along[~known], along[known], rows[known, column]) if known.any() else default
        )
        if column == Z and not known.any():
            notes.append("The file has no heights, so the road is level.")
        elif column == LEFT and not known.any():
            notes.append(f"The file has no widths, so the road is {DEFAULT_ROAD_WIDTH:g} m wide.")
        elif column in (Z, LEFT) and not known.all():
            notes.append(
                f"Filled in the {'height' if column == Z else 'width'} at {(~known).sum():,} of the points."
            )

    widths = rows[:, LEFT] + rows[:, RIGHT]
    if (usual := np.median(widths)) < MIN_ROAD_WIDTH:
        raise InputError(f"the road is {usual:.2g} m wide, too narrow for any car. {_enlarge(scale)}")
    if usual > MAX_ROAD_WIDTH:
        raise InputError(
            f"the road is {usual:,.4g} m wide, past the limit of {MAX_ROAD_WIDTH:g} m. "
            "If it is not in metres, use --scale"
        )
    if rows[:, [LEFT, RIGHT]].min() < _narrowest(rows) or rows[:, [LEFT, RIGHT]].max() > MAX_ROAD_WIDTH / 2:
        notes.append(
            f"Kept each edge {_narrowest(rows):.2g} to {MAX_ROAD_WIDTH / 2:g} m from the centre line."
        )
    if (
        not trace.geographic
        and np.abs(np.diff(rows[:, Z])).sum() > along[-1] / 2
        and np.ptp(rows[:, Z]) > max(50, 3 * np.ptp(rows[:, Y]))
    ):
        raise InputError('its heights are far too steep for a road. If y is up, swap the names "y" and "z"')
    return rows


def _enlarge(scale: float) -> str:
    return f"If it is a model, enlarge it with --scale (scale= in Python), such as --scale {10 * scale:g}"


def _pruned(rows: Floats, work: _Work) -> tuple[Floats, bool]:
    """The rows that belong to the road, and whether they form a loop."""
    trace, scale, notes = work.trace, work.scale, work.notes
    if (stray := plan.strays(rows) & trace.geographic).any():
        rows = rows[~stray]
        notes.append(f"Left out {stray.sum():,} of the points, which leap far from the rest.")
    check_size(rows, False)
    step = MIN_POINT_STEP * (2 if trace.geographic else 1)
    rows, tangles = plan.without_jitter(plan.without_repeats(rows, step))
    if tangles:
        notes.append(f"Removed jitter, as from standing still, in {_places(tangles)}.")
    if (length := distances(rows)[-1]) < MIN_ROAD_LENGTH:
        hint = "" if trace.geographic or not length else f". {_enlarge(scale)}"
        found, least = work.metres(length), work.metres(MIN_ROAD_LENGTH)
        raise InputError(f"the road is {found} m long, and needs at least {least} m{hint}")

    end = (
        plan.loop_end(rows, trace.geographic) if trace.closed is None else len(rows) if trace.closed else None
    )
    if end is not None:
        if (past := length - distances(rows[:end])[-1] - math.dist(rows[end - 1, :2], rows[0, :2])) > 10:
            notes.append(f"Left out the last {work.metres(past)} m, which run on past the start.")
        gap = math.dist(rows[end - 1, :2], rows[0, :2])
        rows = rows[: end - (gap < step)]
        if len(rows) < 3 or length + gap < 3 * np.pi * MIN_RADIUS:
            raise InputError(f"the loop is too small for a car to drive round. {_enlarge(scale)}")
        if trace.closed is None and gap > 2 * np.median(np.diff(distances(rows))):
            notes.append(
                f"Took the road for a loop, and joined its ends, which are {work.metres(gap)} m apart."
            )
    steps = np.diff(distances(rows))
    if trace.geographic and (gaps := steps[steps > max(100, 4 * np.median(steps))]).size:
        longest = work.metres(gaps.max())
        notes.append(f"Bridged long gaps between points in {_places(len(gaps))}; the longest is {longest} m.")
    return rows, end is not None


def _curved(rows: Floats, closed: bool, work: _Work) -> Floats:
    """A smooth line with rows a metre apart, which a car can follow."""
    geographic, scale, notes = work.trace.geographic, work.scale, work.notes
    rows = rows if closed else uncurled(rows)
    along = distances(rows, closed)
    phase = 2 * np.pi * along[: len(rows)] / along[-1]
    rows = np.column_stack([rows, np.cos(phase), np.sin(phase)])
    start, finely_spaced = rows[0, :2], np.median(np.diff(along)) < 1.5 * MIN_POINT_STEP
    rows, smoothing = plan.smoothed(plan.rounded(rows, closed), closed, geographic)
    if smoothing > 3:
        notes.append(f"Smoothed out weaving shorter than about {work.metres(4 * smoothing)} m.")
    tight = 0 if geographic or len(rows) < 100 else too_tight(rows, closed).mean()
    if tight > (0.12 if closed and finely_spaced else 0.4):
        raise InputError(f"much of the road bends too tightly for a car. {_enlarge(scale)}")
    if tight > 0.05 and closed:
        notes.append(f"{tight:.0%} of the road bends too tightly for a car. {_enlarge(scale)}.")

    rows, opened = open_corners(rows, closed)
    for _ in range(3 if len(opened) else 0):
        rows[:, :2] = blur(rows[:, :2], 1.5, closed)
        rows, again = open_corners(resample(rows, 1.0, closed), closed)
        if not len(again):
            break
    if closed:
        # Start where the trace does, and not where a later lap passes.
        miss = np.hypot(*(rows[:, :2] - start).T) + along[-1] / 20 * np.hypot(*(rows[:, _PHASE] - (1, 0)).T)
        rows = np.roll(rows, -miss.argmin(), axis=0)
    if len(opened):
        work.opened = True
        at = np.sort(
            [np.linalg.norm(rows[:, _PHASE] - place[_PHASE], axis=1).argmin() for place in opened[:200]]
        )
        at = at[np.diff(at, prepend=-np.inf) > 25]
        where = ", ".join(work.metres(metres) for metres in at[:8]) + (
            " m, and more" if len(at) > 8 else " m"
        )
        notes.append(
            f"Opened up corners to a radius of {work.metres(MIN_RADIUS)} m, for a car to fit: at {where}."
        )
    return rows


def _run_out(points: Floats, least: float) -> Floats:
    """A straight on from the last point, with its heights left open. It tries to stop short of the road."""
    reach = np.arange(1, round(RUN_OUT / POINT_SPACING) + 1) * POINT_SPACING
    end, inner = points[-1, :2], points[-2, :2]
    rows = np.tile(points[-1], (len(reach), 1))
    rows[:, :2] += np.outer(reach, end - inner) / math.dist(end, inner)
    rows[:, Z] = np.nan
    blocked = (reach > least) & (KDTree(points[:, :2]).query(rows[:, :2])[0] < 2 * EARTHWORKS_REACH)
    return rows[: blocked.argmax()] if blocked.any() else rows


def _stretches(surfaces: NDArray[np.str_], rows: Floats, closed: bool, unit: float) -> list[Stretch]:
    """A point's surface lasts until the next point."""
    index = np.clip(rows[:, _INDEX] + 0.01, 0, len(surfaces) - 1).astype(int)
    if closed:
        # Between the last point and the first, the index has run backward through all the others.
        top = index.argmax() if index.argmax() > len(index) / 2 else len(index) - 1
        index[top:], index[: index[: len(index) // 2 + 1].argmin()] = index.max(), 0
    names, along = surfaces[index], distances(rows, closed)
    changes = np.flatnonzero(names[1:] != names[:-1]) + 1
    before, after = (0, 0) if closed else (RUN_OUT, RUN_OUT + 1)
    bounds = [-before, *along[changes].round(), along[-1].round(1) + after]
    return [
        Stretch(start=float(start * unit), end=float(end * unit), surface=str(name))
        for start, end, name in zip(bounds[:-1], bounds[1:], names[[0, *changes]], strict=True)
        if end > start
    ]


def _places(count: int) -> str:
    return "one place" if count == 1 else f"{count:,} places"
