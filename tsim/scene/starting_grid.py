"""The starting grid."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tsim.constants import GRID_LANE, GRID_ROW, MAX_OPPONENTS, MAX_VIEWS, SCENERY_CLEARANCE
from tsim.errors import InputError
from tsim.io.arguments import Array
from tsim.stage.stage import Stage
from tsim.vehicle.spans import size_of

_POLE = 4.0  # Metres from the start line back to the first car's centre.
_LEAST_GAP = 0.4  # Metres between the cars of a tight grid.
_TIGHTEST = 0.08  # The curvature, in 1/m, from which cars stand in single file.


@dataclass(frozen=True)
class _Cars:
    """The largest length and width in a field. The grid of small cars is a model of the usual one."""

    length: float
    width: float

    @property
    def size(self) -> float:
        return size_of(self.width)

    @property
    def row(self) -> float:
        return max(GRID_ROW * self.size, 1.1 * self.length)


def slots(stage: Stage | None, count: int, length: float = 4.1, width: float = 1.8) -> tuple[Array, Array]:
    """Progress and offset of each slot, for cars of up to this size.

    A race's field closes up, if that is what it takes to stand behind the line. Where the road behind the
    line is still too short, the grid goes on past it.
    """
    cars = _Cars(length, width)
    pole, usual_lane = _POLE * cars.row / GRID_ROW, GRID_LANE * cars.size
    if stage is None or (road := stage._road) is None:
        slot, files = np.arange(count), int(np.ceil(np.sqrt(2 * count))) if count > 8 else min(count, 2)
        return -pole - cars.row * (slot // files), usual_lane * ((files - 1) / 2 - slot % files)

    rows = _behind(stage, cars, cars.row)
    if _usual_files(stage, cars, rows).sum() < count <= MAX_VIEWS + MAX_OPPONENTS:
        for close_rows, abreast, lane in _tight(stage, cars):
            if abreast.sum() >= count:
                return _deal(stage, close_rows, abreast, lane, count)
    if not road.closed:
        rows = np.concatenate([rows, np.arange(cars.row - pole, road.length - cars.row, cars.row)])
    abreast = np.minimum(_usual_files(stage, cars, rows), count)
    if count > abreast.sum():
        raise InputError(f'the road of "{stage.name}" has room for {abreast.sum():,} cars, not {count:,}')
    return _deal(stage, rows, abreast, usual_lane, count)


def _behind(stage: Stage, cars: _Cars, pitch: float) -> Array:
    """The progress of each row that there is road for."""
    assert stage._road
    room = stage.length if stage.closed else stage._road.start
    return -np.arange(_POLE * cars.row / GRID_ROW, room - pitch / 2, pitch)


def _usual_files(stage: Stage, cars: _Cars, rows: Array) -> Array:
    point = stage.road(rows)
    wide = point.width_left + point.width_right >= (2 * GRID_LANE - 0.6) * cars.size
    return np.where(wide & (np.abs(point.curvature) * cars.size < _TIGHTEST), 2, 1)


def _tight(stage: Stage, cars: _Cars) -> Iterator[tuple[Array, NDArray, float]]:
    """Ever closer grids: the rows, how many stand abreast in each, and the metres between those.

    On an open road's run-up the outer files may use the verge, which is clear of scenery.
    """
    length, gap = cars.length, _LEAST_GAP * cars.size
    lane, verge = cars.width + gap, 0 if stage.closed else SCENERY_CLEARANCE
    for files in range(2, 9):
        for pitch in np.linspace(cars.row, min(length + gap, cars.row), 4):
            point = stage.road(rows := _behind(stage, cars, pitch))
            room = np.clip((point.width_left + point.width_right + 2 * verge) // lane, 1, files)
            # On the inside of a bend the rows come closer.
            fit = pitch * (1 - np.abs(point.curvature) * lane * room / 2) >= length + gap / 2
            yield rows, np.where(fit, room, 1).astype(int), lane


def _deal(stage: Stage, rows: Array, abreast: NDArray, lane: float, count: int) -> tuple[Array, Array]:
    row = np.repeat(np.arange(len(rows)), abreast)[:count]
    file, point = np.arange(count) - (np.cumsum(abreast) - abreast)[row], stage.road(rows[row])
    return rows[row], (point.width_left - point.width_right) / 2 + ((abreast[row] - 1) / 2 - file) * lane
