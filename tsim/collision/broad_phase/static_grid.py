"""A grid over the scenery, built once and shared by all worlds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsim.collision.geometry import Scalar
from tsim.collision.solids import Bounds, Box
from tsim.compute.lanes.tables import Table
from tsim.compute.lanes.vectors import stack, unstack
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import Bundle
from tsim.compute.taichi import ti
from tsim.constants import SCENERY_CELL

_MOST_CELLS = 1024  # Along each side. Past that the grid repeats, and far places share a cell.


@dataclass
class Cells(Bundle):
    """Squares in x and y."""

    columns: int
    """A power of two, as is `rows`."""
    rows: int

    def cell(self, i: Scalar, j: Scalar) -> Scalar:
        return (i & (self.columns - 1)) * self.rows + (j & (self.rows - 1))


def sort_into_cells(box: Box, size: float) -> tuple[Cells, NDArray, NDArray]:
    """The cells, the boxes that overlap each in turn, and how many do."""
    start, end = (
        np.floor(stack(corner)[:, :2].astype(np.float32) / size).astype(int) for corner in (box.low, box.high)
    )
    across = end.max(axis=0) - start.min(axis=0) if len(start) else (0, 0)
    cells = Cells(*(min(1 << int(count).bit_length(), _MOST_CELLS) for count in across))
    spans = np.minimum(end - start + 1, (cells.columns, cells.rows))
    counts = spans.prod(axis=1)
    item = np.repeat(np.arange(len(start)), counts)
    i, j = np.divmod(np.arange(len(item)) - (np.cumsum(counts) - counts)[item], spans[item, 1])
    cell = cells.cell(start[item, 0] + i, start[item, 1] + j)
    return (
        cells,
        item[np.argsort(cell, kind="stable")],
        np.bincount(cell, minlength=cells.columns * cells.rows),
    )


@dataclass
class StaticGrid(Cells):
    """Each cell lists the bounds that overlap it."""

    entries: Table[Bounds]
    """Their `index` is a member number."""
    first: Buffer
    """(columns * rows + 1,): where each cell's entries begin."""
    extent: Table[Bounds]
    """One row, around all the scenery."""

    @classmethod
    def of(cls, box: Box, members: NDArray) -> "StaticGrid":
        low, high = (stack(corner).astype(np.float32) for corner in (box.low, box.high))
        extent = Table(Bounds, 1)
        extent.host().low = unstack(low.min(axis=0, initial=1e9))
        extent.host().high = unstack(high.max(axis=0, initial=-1e9))
        cells, item, counts = sort_into_cells(box, SCENERY_CELL)
        entries = Table(Bounds, len(item))
        host: Any = entries.host()
        host.low, host.high, host.index = unstack(low[item]), unstack(high[item]), members[item]
        entries.constant = extent.constant = True
        first = Buffer.of(np.r_[0, np.cumsum(counts)], constant=True)
        return cls(cells.columns, cells.rows, entries, first, extent)


def cell_of(coordinate: Scalar) -> Scalar:
    return ti.floor(coordinate * (1 / SCENERY_CELL), ti.i32)
