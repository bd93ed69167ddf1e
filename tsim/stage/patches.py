"""Laying washboard and potholes on loose roads, and kerbs on circuits."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import ndimage

from tsim.constants import TILE
from tsim.ground.relief import Patch, Relief
from tsim.ground.road import Road
from tsim.ground.surfaces import surface_index
from tsim.ground.terrain import Terrain
from tsim.stage.curves import Floats, direction

_PIECE = 2.0  # Metres along the road from one piece of a long patch to the next.
_LEEWAY = 1.8  # Metres round a piece in which cells name it: a cell, and a wheel's travel in half a frame.
_POTHOLES_APART = 130.0  # Metres, on average.
_CLEAR_START = 30.0  # Metres past the start line, up to which the road has none.
_KERB_WIDTH, _NARROWEST_KERBED = 1.0, 5.0  # Metres.


def lay_patches(terrain: Terrain, road: Road, natural: NDArray[np.bool_], seed: int) -> Terrain:
    """On those samples of the road whose roughness is `natural`."""
    random = np.random.default_rng([seed % 2**64, 5])
    loose, paved = (
        natural & np.isin(road.surface, [surface_index(name) for name in names])
        for names in (("gravel", "dirt"), ("tarmac", "wet_tarmac"))
    )
    loose &= np.arange(len(loose)) * road.spacing > road.start + _CLEAR_START
    rippled = _braking_zones(road) & loose
    clear = loose & ~ndimage.maximum_filter1d(rippled, round(16 / road.spacing))
    rows = [*_washboard(road, rippled, random), *_potholes(road, clear, random)]
    rows += _kerbs(road, paved) if road.closed else []
    patches = np.concatenate([Relief().patches, *rows], dtype=np.float32)
    return replace(terrain, patch=_index(terrain, patches), relief=Relief(seed, patches=patches))


def _runs(mask: NDArray[np.bool_], road: Road, shortest: float) -> list[slice]:
    runs = [run for (run,) in ndimage.find_objects(ndimage.label(mask)[0])]
    return [run for run in runs if (run.stop - run.start) * road.spacing >= shortest]


def _pieces(road: Road, samples: NDArray, left: Floats | float, *shape: Floats | float) -> Floats:
    """Rows of a patch so far `left` of the centre line. `shape` is its numbers from `half_length`."""
    heading, bend = road.heading[samples], road.curvature[samples]
    plan = road.position[samples, :2] + direction(heading + np.pi / 2) * np.reshape(left, (-1, 1))
    along = np.append(0, np.cumsum(np.hypot(*np.diff(plan, axis=0).T)))
    place = *plan.T, np.cos(heading), np.sin(heading), bend / np.maximum(1 - bend * left, 0.3)
    return np.column_stack(np.broadcast_arrays(*place, along - along[-1] / 2, *shape))


def _strip(road: Road, run: slice, left: Floats, *shape: float) -> Floats:
    """A patch along a run of samples. `shape` is its numbers from `half_width`."""
    samples = np.arange(run.start, run.stop, max(round(_PIECE / road.spacing), 1))
    rows = _pieces(road, samples, left[samples], 0.0, *shape)
    patch = Patch(*rows.T)  # Its members are views of the columns.
    patch.half_length[:] = patch.along[-1]
    return rows


def _braking_zones(road: Road) -> NDArray[np.bool_]:
    """The 30 m before each slow corner, where braking wheels ripple the road."""
    slow, reach = np.abs(road.curvature) > 1 / 45, round(15 / road.spacing)
    return ndimage.maximum_filter1d(slow, 2 * reach + 1, origin=-reach) & ~slow


def _washboard(road: Road, where: NDArray[np.bool_], random: Generator) -> list[Floats]:
    middle, half = (road.width_left - road.width_right) / 2, (road.width_left + road.width_right) / 2
    return [
        _strip(
            road,
            run,
            middle,
            min(half[run].min(), 3.5),
            1.0,
            0.0,
            *random.uniform((0.008, 0.6), (0.016, 0.9)),
        )
        for run in _runs(where, road, 15)
        if random.random() < 0.6
    ]


def _potholes(road: Road, where: NDArray[np.bool_], random: Generator) -> list[Floats]:
    samples = np.flatnonzero(where & (random.random(len(where)) < road.spacing / _POTHOLES_APART))
    rows = []
    for sample in samples[np.diff(samples, prepend=-np.inf) * road.spacing > 8]:
        left = 0.8 * random.uniform(-road.width_right[sample], road.width_left[sample])
        radius = random.uniform(0.4, 0.7)
        rows.append(_pieces(road, sample[None], left, radius, radius, radius, -0.1 * radius, 0.0, 1.0))
    return rows


def _kerbs(road: Road, where: NDArray[np.bool_]) -> list[Floats]:
    """Round the inside of each corner."""
    where = where & (road.width_left + road.width_right >= _NARROWEST_KERBED)
    return [
        _strip(road, run, side * (width + _KERB_WIDTH / 2), _KERB_WIDTH / 2, 0.3, 0.03, 0.008, 0.5)
        for side, width in ((1, road.width_left), (-1, road.width_right))
        for run in _runs(
            where & (side * road.curvature > 1 / 90) & (np.abs(road.curvature) * width < 0.7), road, 8
        )
    ]


def _index(terrain: Terrain, rows: NDArray) -> NDArray[np.int32]:
    """For each cell, the nearest piece that reaches it."""
    index, nearest = np.zeros_like(terrain.patch), np.full(terrain.patch.shape, np.inf, np.float32)
    for number, piece in enumerate((Patch(*row) for row in rows[1:].tolist()), 1):
        reach, middle = (
            np.hypot(piece.half_width, _PIECE / 2) + _LEEWAY,
            np.subtract((piece.x, piece.y), terrain.origin),
        )
        side = int(reach) + 1
        cells = np.mgrid[-side : side + 1, -side : side + 1].reshape(2, -1).T + np.floor(middle).astype(int)
        square, cell = np.divmod(cells, TILE)
        away, place = np.hypot(*(cells + 0.5 - middle).T), np.array([terrain.tile_at[*square.T], *cell.T])
        taken = (away < reach) & (place[0] >= 0) & (away < nearest[*place])
        index[*place[:, taken]], nearest[*place[:, taken]] = number, away[taken]
    return index
