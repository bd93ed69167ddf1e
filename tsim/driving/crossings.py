"""Where a road crosses itself."""

from dataclasses import dataclass

import numpy as np

from tsim.compute.lanes.arithmetic import Lanes
from tsim.ground.road import Road

NONE_AHEAD = 1e9
_SHALLOWEST = 0.2  # The sine of the least angle between two stretches that cross, and do not merely touch.
_SPARE = 1.0  # Metres between a car that waits and the other road.


@dataclass(frozen=True)
class Crossing:
    """The next one along the road, until it has been left behind."""

    _data_oriented = True
    ahead: Lanes
    """Metres to its middle, or NONE_AHEAD."""
    other: Lanes
    """Metres from the road's first sample to its middle, along the other stretch."""
    half_length: Lanes
    """Of the ground that both stretches share."""
    first: Lanes
    """1 on the stretch that comes first, and 0 on the other."""


def crossings_ahead(road: Road, size: float) -> tuple[np.ndarray, ...]:
    """The members of a `Crossing` for each sample."""
    from scipy.spatial import KDTree

    count, half_width = len(road.heading), np.maximum(road.width_left, road.width_right)
    pairs = KDTree(road.position[:, :2]).query_pairs(road.spacing, output_type="ndarray")
    pairs = pairs[np.abs(np.sin(np.subtract(*road.heading[pairs.T]))) > _SHALLOWEST]
    meetings: list[np.ndarray] = []
    for pair in sorted(pairs, key=tuple):
        apart = min(pair[1] - pair[0], count - (pair[1] - pair[0]))
        if apart > 10 and not any((np.abs((pair - met + 5) % count) <= 10).all() for met in meetings):
            meetings.append(pair)

    found = np.zeros((4, count))
    found[0] = NONE_AHEAD
    for pair in meetings:
        angle, widest = np.subtract(*road.heading[pair]), half_width[pair].max()
        half_length = widest * (1 + abs(np.cos(angle))) / abs(np.sin(angle)) + _SPARE * size
        for here, other, first in ((*pair, 1), (*pair[::-1], 0)):
            left = (here - np.arange(count)) * road.spacing + half_length
            ahead = (left % (count * road.spacing) if road.closed else left) - half_length
            nearest = (ahead >= -half_length) & (ahead < found[0])
            found[0, nearest] = ahead[nearest]
            found[1:, nearest] = [[other * road.spacing], [half_length], [first]]
    return tuple(found)
