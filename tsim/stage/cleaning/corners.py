"""Opening corners that are too tight for a car.

Each is replaced by the Dubins path (arcs of the least radius, and straights) that strays least from it. So a
kink gets an arc, a hairpin stays a hairpin, and a road that doubles back on itself gets a turning loop.
"""

import numpy as np
from numpy.typing import NDArray

from tsim.constants import MIN_RADIUS
from tsim.stage.curves import Floats, direction, distances, even, interpolate, resample, turns

_RADIUS = 1.04 * MIN_RADIUS
"""m. Easing into the arcs afterwards tightens them a little."""
_MARGINS = np.array([0, 2, 4, 6, 8, 10, 13, 16, 19, 22, 26, 30, 35, 41, 50])
"""Metres before and after a corner at which its replacement may begin and end."""
_LONGEST = 45
"""m. A longer tight stretch is taken piece by piece."""
_TURN_COST = 25.0
"""m³ of squared straying that a radian of steering is worth. Without it, every corner would swing wide."""
_TIP = 14
"""m. A corner this near an open end has no road to rejoin."""


def too_tight(rows: Floats, closed: bool) -> NDArray[np.bool_]:
    """For rows about a metre apart."""
    return np.abs(turns(rows, closed)) > distances(rows)[-1] / (len(rows) - 1) / MIN_RADIUS


def open_corners(rows: Floats, closed: bool) -> tuple[Floats, Floats]:
    """Rows a metre apart with no corner tighter than a car can take, and the rows at which one was opened."""
    tight = too_tight(rows, closed)
    if not tight.any():
        return rows, rows[:0]
    places = rows[tight & ~np.roll(tight, 1) | tight.all()]
    if closed:
        # Cut the loop in the middle of its longest easy stretch.
        at = np.flatnonzero(tight)
        easy = np.diff(at, append=at[0] + len(rows))
        rows = np.roll(rows, -(at[easy.argmax()] + easy.max() // 2), axis=0)
    return resample(_replace_corners(rows), 1.0, closed), places


def uncurled(rows: Floats) -> Floats:
    """An open line whose first and last few metres keep their length, but bend no faster than a car."""
    for _ in range(2):
        along = distances(rows)
        at = np.linspace(max(along[-1] - _TIP - 6, 0), along[-1], _TIP + 7)
        if np.abs(turns(rows, False)[along > along[-1] - _TIP]).sum() > 1:
            tip, step = interpolate(at, along, rows), at[1] - at[0]
            heading = np.unwrap(np.angle(np.diff(tip[:, :2], axis=0) @ np.array([1, 1j])))
            for index in range(1, len(heading)):
                heading[index] = np.clip(
                    heading[index], *(heading[index - 1] + np.array([-step, step]) / _RADIUS)
                )
            tip[1:, :2] = tip[0, :2] + np.cumsum(direction(heading) * step, axis=0)
            rows = np.concatenate([rows[along < at[0] - step], tip[::2]])
        rows = rows[::-1]
    return rows


def _replace_corners(rows: Floats) -> Floats:
    tight = np.flatnonzero(too_tight(rows, False))
    done, recent, taken = [], rows[:0], 0
    for first in tight.tolist():
        if first < taken:
            continue
        run = tight[slice(*np.searchsorted(tight, [first, first + _LONGEST]))]
        last = run[np.argmax(np.diff(run, append=np.inf) > 3)]
        # A replacement may reach back into the one before it.
        behind = np.concatenate([recent, rows[taken:first]])
        done.append(behind[: -_MARGINS[-1] - 2])
        behind = behind[-_MARGINS[-1] - 2 :]
        window = np.concatenate([behind, rows[first : last + _MARGINS[-1] + 3]])
        start, end, path = _best_path(window, len(behind) - 1, len(behind) + last - first + 1)
        recent, taken = np.concatenate([window[:start], path]), first + end - len(behind) + 1
    return np.concatenate([*done, recent, rows[taken:]])


def _best_path(rows: Floats, first: int, last: int) -> tuple[int, int, Floats]:
    """The indices that a replacement for rows `first` to `last` joins, and its own rows."""
    along = distances(rows)
    tangent = np.gradient(rows[:, :2], axis=0)
    heading = np.arctan2(tangent[:, 1], tangent[:, 0])
    starts = np.unique(np.maximum(first - _MARGINS, 0))
    ends = np.unique(np.minimum(last + _MARGINS, len(rows) - 1))
    start, end = (grid.ravel() for grid in np.meshgrid(starts, ends))
    bends, lengths = _dubins(rows[start, :2], heading[start], rows[end, :2], heading[end])

    # Only the shortest few for each pair of ends can be the best.
    word = np.argsort(lengths.sum(axis=2), axis=0)[:3].ravel()
    pair = np.tile(np.arange(len(start)), 3)
    bends, lengths, start, end = bends[word], lengths[word, pair], start[pair], end[pair]
    parts = np.linspace(0, 1, 14)[1:-1]
    path = _follow(rows[start, :2], heading[start], bends, lengths, parts)
    at = along[start, None] + parts * (along[end] - along[start])[:, None]
    original = interpolate(at.ravel(), along, rows[:, :2]).reshape(path.shape)
    straying = ((path - original) ** 2).sum(axis=2).mean(axis=1) * lengths.sum(axis=1)
    steered = np.append(0, np.cumsum(np.abs(turns(rows, False))))
    steering = (np.abs(bends) * lengths).sum(axis=1) - (steered[end] - steered[start + 1])
    best = np.argmin(straying + _TURN_COST * steering)

    parts = even(lengths[best].sum(), 1.0, False) / lengths[best].sum()
    new = interpolate(along[start[best]] + parts * (along[end[best]] - along[start[best]]), along, rows)
    new[:, :2] = _follow(
        rows[start[[best]], :2], heading[start[[best]]], bends[[best]], lengths[[best]], parts
    )[0]
    return start[best], end[best], new


def _dubins(start: Floats, out: Floats, end: Floats, into: Floats) -> tuple[Floats, Floats]:
    """Every path of three pieces between two poses: curvatures (8, 3) and lengths (8, n, 3).

    A path that does not exist is given a length that rules it out.
    """

    def arc(side: int, turn: Floats) -> Floats:
        return _RADIUS * ((side * turn + 1e-9) % (2 * np.pi))

    bends, lengths = [], []
    for first in (1, -1):
        for last in (1, -1):
            centres = end + last * _RADIUS * direction(into + np.pi / 2)
            centres -= start + first * _RADIUS * direction(out + np.pi / 2)
            apart, bearing = np.hypot(*centres.T), np.arctan2(centres[:, 1], centres[:, 0])
            across = (first - last) * _RADIUS
            straight = np.sqrt(np.maximum(apart**2 - across**2, 0))
            course = bearing + np.arctan2(across, straight)
            straight[apart < abs(across)] = 1e6
            bends.append((first, 0, last))
            lengths.append((arc(first, course - out), straight, arc(last, into - course)))
            for way in (1, -1) if first == last else ():
                # A third circle touches both, on one side or the other.
                spread = way * np.arccos(np.minimum(apart / (4 * _RADIUS), 1)) + first * np.pi / 2
                enter, leave = bearing + spread, bearing - spread
                middle = np.where(apart > 4 * _RADIUS, 1e6, arc(-first, leave - enter))
                bends.append((first, -first, last))
                lengths.append((arc(first, enter - out), middle, arc(last, into - leave)))
    return np.array(bends) / _RADIUS, np.array(lengths).transpose(0, 2, 1)


def _follow(start: Floats, heading: Floats, bends: Floats, lengths: Floats, parts: Floats) -> Floats:
    """(paths, parts, 2): the places at those fractions of the way along each path."""
    place, heading = start[:, None], heading[:, None]
    left = parts * lengths.sum(axis=1, keepdims=True)
    for bend, length in zip(bends.T, lengths.T, strict=True):
        run = np.minimum(left, length[:, None])
        turn = run * bend[:, None]
        place = place + direction(heading + turn / 2) * (run * np.sinc(turn / (2 * np.pi)))[..., None]
        heading, left = heading + turn, left - run
    return place
