"""The way round a tile map: from the start through each checkpoint, keeping to the middle of the track.

Grids are indexed [x, y], and places are counted in tiles from the map's bottom left corner.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, sparse
from scipy.sparse.csgraph import dijkstra

from tsim.errors import InputError
from tsim.stage.curves import Floats
from tsim.stage.tiles.tile_map import CHECKPOINTS, STARTS, SURFACES, place

_FINE = 3  # Steps of the search along a tile.
_STEPS = (1, 0), (0, 1), (1, 1), (1, -1)


@dataclass(frozen=True)
class Grid:
    tiles: NDArray[np.str_]

    @classmethod
    def of(cls, rows: tuple[str, ...]) -> "Grid":
        return cls(np.array([list(row) for row in rows[::-1]]).T)

    @property
    def track(self) -> NDArray[np.bool_]:
        return np.isin(self.tiles, [*SURFACES, *STARTS, *CHECKPOINTS])

    def name(self, point: Floats) -> str:
        """Where the user finds it."""
        return place(self.tiles.shape[1] - 1 - int(point[1]), int(point[0]))

    def mark(self, tiles: str, noun: str) -> Floats:
        """The middle of one tile, or of several that touch."""
        patches, count = ndimage.label(np.isin(self.tiles, list(tiles)), np.ones((3, 3)))
        if count > 1:
            first, second = (self.name(np.argwhere(patches == patch)[0]) for patch in (1, 2))
            raise InputError(f"the map has {noun} in two places: at {first}, and at {second}")
        return np.argwhere(patches).mean(axis=0) + 0.5


def _graph(cost: Floats) -> sparse.csr_array:
    """Between neighbouring cells of finite cost. No step slips between two corners."""
    number, edges = np.arange(cost.size, dtype=np.int32).reshape(cost.shape), []  # As SciPy 1.13 needs.
    x, y = np.nonzero(np.isfinite(cost))
    for dx, dy in _STEPS:
        weight = np.hypot(dx, dy) * (cost[x, y] + cost[x + dx, y + dy])
        free = np.isfinite(weight + cost[x + dx, y] + cost[x, y + dy])
        edges.append((weight[free], number[x, y][free], number[x + dx, y + dy][free]))
    weights, starts, ends = map(np.concatenate, zip(*edges, strict=True))
    return sparse.csr_array((weights, (starts, ends)), shape=(cost.size, cost.size))


def find_route(grid: Grid) -> Floats:
    """(n, 2) places round one lap, the first on the start line."""
    start = grid.mark("".join(STARTS), "its start")
    arrows = sorted(set(STARTS) & set(grid.tiles.flat))
    if len(arrows) > 1:
        raise InputError(f"the start at {grid.name(start)} points two ways: {' and '.join(arrows)}")
    onward = np.array(STARTS[arrows[0]])
    track = np.pad(np.kron(grid.track, np.ones((_FINE, _FINE), bool)), 1)
    room = ndimage.distance_transform_edt(track)
    cells = np.argwhere(track)

    def middle(point: Floats, way: NDArray | None = None) -> tuple[NDArray, NDArray]:
        """The cells of a line across the track near a point, and its middle one. Without a `way`, the
        shortest such line."""
        cell = cells[np.linalg.norm(cells - 0.5 - point * _FINE, axis=1).argmin()]
        lines = []
        for step in np.array(_STEPS) if way is None else [way[::-1]]:
            ends = [0, 0]
            for side, direction in enumerate((-1, 1)):
                while track[tuple(cell + (ends[side] + direction) * step)]:
                    ends[side] += direction
            lines.append(cell + np.outer(np.arange(ends[0], ends[1] + 1), step))
        line = min(lines, key=lambda line: np.linalg.norm(line[-1] - line[0]))
        return line, line[len(line) // 2]

    line, origin = middle(start, onward)
    cost = np.where(track, 0.02 + 1 / np.maximum(room, 1) ** 2, np.inf)
    cost[tuple(line.T)] = np.inf  # So the only way back to the start is round.
    stops = [(f"the start at {grid.name(start)}", origin + onward)]
    for digit in (digit for digit in CHECKPOINTS if digit in grid.tiles):
        point = grid.mark(digit, f"checkpoint {digit}")
        stops.append((f"checkpoint {digit} at {grid.name(point)}", middle(point)[1]))
    stops.append((f"the back of the start at {grid.name(start)}", origin - onward))

    graph, route = _graph(cost), [int(np.ravel_multi_index(tuple(origin), cost.shape))]
    for (source, here), (target, there) in pairwise(stops):
        first, leg = (int(np.ravel_multi_index(tuple(cell), cost.shape)) for cell in (here, there))
        before, steps = dijkstra(graph, directed=False, indices=first, return_predecessors=True)[1], [leg]
        while steps[-1] != first:
            if before[steps[-1]] < 0:
                raise InputError(f"no road, dirt or ice leads from {source} to {target}")
            steps.append(before[steps[-1]])
        route += steps[:0:-1]
    return (np.column_stack(np.unravel_index([*route, leg], cost.shape)) - 0.5) / _FINE
