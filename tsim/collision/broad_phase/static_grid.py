"""A grid over the scenery, built once and shared by all worlds."""

from dataclasses import dataclass
from typing import Any

import numpy as np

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
class StaticGrid(Bundle):
    """Square cells in x and y. Each lists the bounds that overlap it."""

    entries: Table[Bounds]
    """Their `index` is a member number."""
    first: Buffer
    """(columns * rows + 1,): where each cell's entries begin."""
    columns: int
    """A power of two, as is `rows`."""
    rows: int
    extent: Table[Bounds]
    """One row, around all the scenery."""

    @classmethod
    def of(cls, box: Box, members: np.ndarray) -> "StaticGrid":
        low, high = (stack(corner).astype(np.float32) for corner in (box.low, box.high))
        extent = Table(Bounds, 1)
        extent.host().low = unstack(low.min(axis=0, initial=1e9))
        extent.host().high = unstack(high.max(axis=0, initial=-1e9))
        start, end = (np.floor(corner[:, :2] / SCENERY_CELL).astype(int) for corner in (low, high))
        across = end.max(axis=0) - start.min(axis=0) if len(members) else (0, 0)
        columns, rows = (min(1 << int(cells).bit_length(), _MOST_CELLS) for cells in across)
        spans = np.minimum(end - start + 1, (columns, rows))
        counts = spans.prod(axis=1)
        item = np.repeat(np.arange(len(members)), counts)
        i, j = np.divmod(np.arange(len(item)) - (np.cumsum(counts) - counts)[item], spans[item, 1])
        cell = (start[item, 0] + i) % columns * rows + (start[item, 1] + j) % rows
        item = item[np.argsort(cell, kind="stable")]
        entries = Table(Bounds, len(item))
        host: Any = entries.host()
        host.low, host.high, host.index = unstack(low[item]), unstack(high[item]), members[item]
        entries.constant = extent.constant = True
        first = np.concatenate([[0], np.cumsum(np.bincount(cell, minlength=columns * rows))])
        return cls(entries, Buffer.of(first, constant=True), columns, rows, extent)

    def cell(self, i: Scalar, j: Scalar) -> Scalar:
        return (i & (self.columns - 1)) * self.rows + (j & (self.rows - 1))


def cell_of(coordinate: Scalar) -> Scalar:
    return ti.floor(coordinate * (1 / SCENERY_CELL), ti.i32)
