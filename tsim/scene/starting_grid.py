"""The starting grid."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from tsim.constants import GRID_LANE, GRID_ROW, MAX_OPPONENTS, MAX_VIEWS, SCENERY_CLEARANCE
from tsim.errors import InputError
from tsim.io.arguments import Array
from tsim.stage.stage import Stage

_POLE = 4.0  # Metres from the start line back to the first car's centre.
_LEAST_GAP = 0.4  # Metres between the cars of a tight grid.
_TIGHTEST = 0.08  # The curvature, in 1/m, from which cars stand in single file.


def slots(stage: Stage | None, count: int, length: float = 0.0, width: float = 0.0) -> tuple[Array, Array]:
    """Progress and offset of each slot, for cars of up to this size.

    A race's field closes up, if that is what it takes to stand behind the line. Where the road behind the
    line is still too short, the grid goes on past it.
    """
    if stage is None or (road := stage._road) is None:
        slot, files = np.arange(count), int(np.ceil(np.sqrt(2 * count))) if count > 8 else min(count, 2)
        return -_POLE - GRID_ROW * (slot // files), GRID_LANE * ((files - 1) / 2 - slot % files)

    rows = _behind(stage, GRID_ROW)
    if _usual_files(stage, rows).sum() < count <= MAX_VIEWS + MAX_OPPONENTS:
        for close_rows, abreast, lane in _tight(stage, length, width):
            if abreast.sum() >= count:
                return _deal(stage, close_rows, abreast, lane, count)
    if not road.closed:
        rows = np.concatenate([rows, np.arange(GRID_ROW - _POLE, road.length - GRID_ROW, GRID_ROW)])
    abreast = np.minimum(_usual_files(stage, rows), count)
    if count > abreast.sum():
        raise InputError(f'the road of "{stage.name}" has room for {abreast.sum():,} cars, not {count:,}')
    return _deal(stage, rows, abreast, GRID_LANE, count)


def _behind(stage: Stage, pitch: float) -> Array:
    """The progress of each row that there is road for."""
    assert stage._road
    return -np.arange(_POLE, (stage.length if stage.closed else stage._road.start) - pitch / 2, pitch)


def _usual_files(stage: Stage, rows: Array) -> Array:
    point = stage.road(rows)
    wide = point.width_left + point.width_right >= 2 * GRID_LANE - 0.6
    return np.where(wide & (np.abs(point.curvature) < _TIGHTEST), 2, 1)


def _tight(stage: Stage, length: float, width: float) -> Iterator[tuple[Array, NDArray, float]]:
    """Ever closer grids: the rows, how many stand abreast in each, and the metres between those.

    On an open road's run-up the outer files may use the verge, which is clear of scenery.
    """
    lane, verge = width + _LEAST_GAP, 0 if stage.closed else SCENERY_CLEARANCE
    for files in range(2, 9):
        for pitch in np.linspace(GRID_ROW, min(length + _LEAST_GAP, GRID_ROW), 4):
            point = stage.road(rows := _behind(stage, pitch))
            room = np.clip((point.width_left + point.width_right + 2 * verge) // lane, 1, files)
            # On the inside of a bend the rows come closer.
            fit = pitch * (1 - np.abs(point.curvature) * lane * room / 2) >= length + _LEAST_GAP / 2
            yield rows, np.where(fit, room, 1).astype(int), lane


def _deal(stage: Stage, rows: Array, abreast: NDArray, lane: float, count: int) -> tuple[Array, Array]:
    row = np.repeat(np.arange(len(rows)), abreast)[:count]
    file, point = np.arange(count) - (np.cumsum(abreast) - abreast)[row], stage.road(rows[row])
    return rows[row], (point.width_left - point.width_right) / 2 + ((abreast[row] - 1) / 2 - file) * lane
