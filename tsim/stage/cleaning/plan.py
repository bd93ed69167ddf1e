"""The plan of a trace: what to leave out, whether it is a loop, and a smooth line through the rest.

The functions take rows of x and y, and carry any further columns along.
"""

import math
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from tsim.constants import CORNER_CUT, GPS_ERROR, JITTER_RADIUS, LOOP_GAP, MIN_POINT_STEP, STRAY_DISTANCE
from tsim.stage.curves import Floats, blur, distances, interpolate, resample, turns


def without_repeats(rows: Floats, step: float = MIN_POINT_STEP) -> Floats:
    """Keep each row that lies `step` or more from the last one kept, and end where the trace does."""
    places = rows[:, :2].tolist()
    kept = [0]
    for index, place in enumerate(places):
        if math.dist(place, places[kept[-1]]) >= step:
            kept.append(index)
    if len(kept) > 2 and math.dist(places[-1], places[kept[-2]]) >= step:
        kept[-1] = len(rows) - 1
    return rows[kept]


def strays(rows: Floats) -> NDArray[np.bool_]:
    """Bad fixes: up to three points that leap far from a closely spaced log, which then carries on."""
    steps, stray = np.diff(distances(rows)), np.zeros(len(rows), bool)
    if len(rows) < 10:
        return stray
    leaps = np.flatnonzero(steps > max(STRAY_DISTANCE, 8 * np.median(steps)))
    for out, back in pairwise(leaps):
        missed = math.dist(rows[out, :2], rows[back + 1, :2])
        if back - out <= 3 and missed < 0.3 * min(steps[out], steps[back]):
            stray[out + 1 : back + 1] = True
    # At an end there is only one leap to go by, so it must dwarf every other.
    usual = max(10 * STRAY_DISTANCE, 10 * steps[1:-1][~(stray[1:-2] | stray[2:-1])].max(initial=0))
    stray[[0, -1]] = steps[[0, -1]] > usual
    return stray


def without_jitter(rows: Floats) -> tuple[Floats, int]:
    """Replace each tangle, drawn while the receiver stood still, by its middle. Also gives their number.

    A tangle reverses several times within a small circle. A hairpin, or a turn for home, does so once.
    """
    places, sharp = rows[:, :2].tolist(), np.abs(turns(rows, False)) > np.radians(100)
    keep, rows, tangles, free = np.ones(len(rows), bool), rows.copy(), 0, 0
    for index in np.flatnonzero(sharp).tolist():
        if index < free:
            continue
        first, last = index, index
        while last + 1 < len(rows) and math.dist(places[last + 1], places[index]) < JITTER_RADIUS:
            last += 1
        reversals = index + np.flatnonzero(sharp[index : last + 1])
        if len(reversals) > 1:
            last = reversals[-1]
            rows[first] = rows[first : last + 1].mean(axis=0)
            keep[first + 1 : last + 1], tangles, free = False, tangles + 1, last + 1
    if not tangles:
        return rows, 0
    # A long wait drifts, and leaves a smaller tangle of middles.
    return without_jitter(without_repeats(rows[keep]))[0], tangles


def loop_end(rows: Floats, geographic: bool) -> int | None:
    """How many of the rows make one loop, or None if the trace is not a loop."""
    along = distances(rows)
    length, plan = along[-1], rows[:, :2]
    if len(rows) < 4:
        return None
    reach = min(60, length / 8)
    ahead = interpolate(np.array([reach, 2 * reach]), along, plan)
    homeward = interpolate(length - np.arange(0, 4 * reach, reach / 30), along, plan)
    first, last = ahead[0] - plan[0], plan[-1] - homeward[30]
    retraced = np.linalg.norm(ahead[:, None] - homeward, axis=2).min(axis=1).max() < reach / 5
    if retraced and first @ last < 0:
        return None  # It comes home by the way it went out.

    # A lap that runs on past its start is cut where it passes.
    tail = np.arange(max(0.8 * length, length - 400), length, 1.0)
    from_start = np.linalg.norm(interpolate(tail, along, plan) - plan[0], axis=1)
    passing = tail[from_start.argmin()]
    rejoined = interpolate(np.array([length - passing]), along, plan)[0]
    if length - passing > 2 and max(from_start.min(), math.dist(rejoined, plan[-1])) < min(10, reach / 2):
        return int(np.searchsorted(along, passing - 2))

    gap = math.dist(plan[0], plan[-1])
    if gap <= min(LOOP_GAP if geographic else LOOP_GAP / 4, length / 25):
        return len(rows)
    # Otherwise the way back to the start must look like one more step.
    like_a_step = gap <= min(1.5 * np.quantile(np.diff(along), 0.9), length / 6)
    return len(rows) if like_a_step and np.abs(turns(rows, True)[[0, -1]]).max() < np.radians(100) else None


def rounded(rows: Floats, closed: bool) -> Floats:
    """Rows a metre apart, with each corner of the polyline replaced by a parabola within it.

    Unlike a spline, that cannot overshoot: a long gap between sharp corners stays straight.
    """
    legs, angle = np.diff(distances(rows, True)), np.abs(turns(rows, closed))
    before, after = np.roll(rows, 1, axis=0) - rows, np.roll(rows, -1, axis=0) - rows
    sine = np.sin(angle / 2)
    # A parabola that starts t from the corner passes t·sin(angle/2)/2 inside it.
    reach = np.minimum(2 * CORNER_CUT / (sine + 1e-9), 1.5 * np.minimum(legs, np.roll(legs, 1)))
    back, on = (np.minimum(reach / (leg + 1e-9), 0.5)[:, None] for leg in (np.roll(legs, 1), legs))
    if not closed:
        back[[0, -1]] = on[[0, -1]] = 0
    # Points on a real curve should stay on it, so first move each out by what will be cut, within reason.
    cut = (back * before + on * after)[:, :2] / 4
    moved = rows.copy()
    moved[:, :2] -= cut * np.minimum(1, 0.6 / (np.hypot(*cut.T) + 1e-9))[:, None]
    before, after = np.roll(moved, 1, axis=0) - moved, np.roll(moved, -1, axis=0) - moved

    counts = np.ceil(back[:, 0] * np.roll(legs, 1) + on[:, 0] * legs).astype(int) + 1
    corner = np.repeat(np.arange(len(rows)), counts)
    part = ((np.arange(len(corner)) - (np.cumsum(counts) - counts)[corner] + 0.5) / counts[corner])[:, None]
    curve = moved[corner] + (1 - part) ** 2 * (back * before)[corner] + part**2 * (on * after)[corner]
    return resample(curve, 1.0, closed)


def smoothed(rows: Floats, closed: bool, geographic: bool) -> tuple[Floats, float]:
    """Smooth rows a metre apart by as little as will stop them weaving. Also gives that length, in metres."""
    best = None
    for metres in (3.0, 4.5, 6.5, 9.0, 13.0, 18.0) if geographic else (2.0, 3.0, 4.5, 6.5, 9.0):
        once = blur(rows[:, :2], metres, closed)
        # Adding back the smoothed remainder keeps hairpins from shrinking (Tukey's twicing).
        plan = once + blur(rows[:, :2] - once, metres, closed)
        if best and np.quantile(np.hypot(*(plan - rows[:, :2]).T), 0.95) > GPS_ERROR:
            break  # Weaving this wide is the road's own.
        best = resample(np.column_stack([plan, rows[:, 2:]]), 1.0, closed), metres
        bend = turns(best[0], closed)
        if np.median(np.abs(bend - blur(bend, 6, closed))) < 0.003:
            break
    assert best
    return best
