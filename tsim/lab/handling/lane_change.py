"""The double lane change of ISO 3888-2: its cones, a line through them, and drivers who follow that line."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from tsim.io.arguments import Array

RUN_UP, LENGTH, LIFT_OFF = 15.0, 61.0, 2.0
"""m before the first cones, from those to the last, and into the first lane, where the throttle is shut."""
_STATIONS = np.arange(-RUN_UP - 5, LENGTH + 30, 0.5)
_CLEARANCE = 0.12
"""m that the line leaves between the body and the cones, for the driver's errors."""


@dataclass(frozen=True, eq=False)
class Track:
    """x runs from the first cones, and y from the middle of the first lane."""

    length: float
    width: float
    """Of the car."""
    lanes: Array
    """Each one's start, end, right edge and left edge."""
    line: Array
    """y, its slope and its curvature at each station."""

    def at(self, x: Array) -> list[Array]:
        return [np.interp(x, _STATIONS, row) for row in self.line]

    def clearance(self, x: Array, y: Array, heading: Array) -> Array:
        """From the body's sides to the nearest row of cones beside them. Negative once a cone is hit."""
        least = np.full(x.shape, np.inf)
        for start, end, right, left in self.lanes:
            first, last = np.maximum(start - x, -self.length / 2), np.minimum(end - x, self.length / 2)
            for ahead in (first, last):
                middle = y + ahead * np.sin(heading)
                room = np.minimum(middle - right, left - middle) - self.width / 2
                least = np.where(first <= last, np.minimum(least, room), least)
        return np.where(np.cos(heading) > 0.5, least, -np.inf)


@lru_cache(8)
def track_for(length: float, width: float) -> Track:
    """The standard sizes its lanes by the car's width. The line is that of least squared curvature."""
    from scipy.linalg import solveh_banded

    edge, last = (1.1 * width + 0.25) / 2, max(1.3 * width + 0.25, 3.0)
    lanes = np.array(
        [(0, 12, -edge, edge), (25.5, 36.5, edge + 1, edge + width + 2), (49, LENGTH, -edge, last - edge)]
    )
    low, high = np.full((2, len(_STATIONS)), [[-10.0], [10.0]])
    low[_STATIONS < 0] = high[_STATIONS < 0] = 0
    for start, end, right, left in lanes:
        # The nose and the tail pass the cones too, so the centre keeps to the lane a little beyond its ends.
        beside = (start - length / 8 <= _STATIONS) & (end + length / 8 >= _STATIONS)
        low[beside], high[beside] = right + width / 2 + _CLEARANCE, left - width / 2 - _CLEARANCE

    # Each round pulls harder on whatever is out of its lane. The matrix is that of the fourth difference.
    middle, room, pull = (low + high) / 2, (high - low) / 2 + 0.01, np.full(len(low), 1e-9)
    bands = np.outer([1.0, -4.0, 6.0], np.ones(len(low)))
    bands[1, [1, -1]], bands[2, [0, 1, -2, -1]] = -2, (1, 5, 5, 1)
    for _ in range(150):
        y = solveh_banded(bands + np.outer([0, 0, 1], pull), pull * middle)
        pull *= np.clip(np.abs(y - middle) / room, 0.8, 1.3)
    slope = np.gradient(y, _STATIONS)
    return Track(length, width, lanes, np.array([y, slope, np.gradient(slope, _STATIONS)]))


def steer_along(track: Track, wheelbase: float, style: Array, pose: Array) -> Array:
    """The road wheels' angle. `pose` has rows of x, y, course, yaw rate and speed, and `style` of how many
    seconds ahead each driver steers for, and how hard each corrects the yaw rate."""
    (x, y, course, yaw_rate, speed), (preview, firmness) = pose, style
    (aim, slope, _), reach = track.at(x), np.maximum(0.5 * speed, 3.0)
    curvature = track.at(x + speed * preview)[2] + 2 / reach * (slope - course + (aim - y) / (2 * reach))
    return wheelbase * curvature + firmness * (curvature * speed - yaw_rate)
