"""The scenery as rays first see it: an upright cylinder round each piece, in a grid of large cells."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsim.collision.broad_phase.static_grid import Cells, sort_into_cells
from tsim.collision.rays.walk import Ray, Walk, between, slowness_of
from tsim.collision.solids import Bounds, Sweep
from tsim.compute.lanes.arithmetic import (
    Lanes,
    floor,
    leaves,
    map_leaves,
    maximum,
    minimum,
    select,
    sqrt,
    whole,
)
from tsim.compute.lanes.flow import any_lane, as_long_as, loop, when, widen
from tsim.compute.lanes.picking import Lane, lanes_where
from tsim.compute.lanes.tables import Record, Table, fill
from tsim.compute.lanes.vectors import Vec3, stack
from tsim.compute.runtime import device
from tsim.compute.runtime.buffers import Buffer
from tsim.constants import MARGIN

_CELL = 32.0  # Metres. In a forest, a cell's trees about fill a lane group.


class Column(Record):
    x: Lanes
    """From its cell's corner, as is y."""
    y: Lanes
    radius: Lanes
    """This, `bottom` and `top` are MARGIN outside the piece. Padding has a negative radius."""
    bottom: Lanes
    top: Lanes
    trunk: Lanes
    """Half the core of an upright capsule, such as a tree, of which the column tells all. Else -1."""
    member: Lanes


@dataclass
class Columns(Cells):
    first_i: float
    """Of the first cell that holds any, as is `first_j`."""
    first_j: float
    table: Table[Column]
    groups: Buffer
    """(cells, 2): where each one's lane groups start and stop. Empty cells share one of padding."""
    extent: Table[Bounds]

    @classmethod
    def of(cls, sweep: Sweep, members: NDArray, extent: Table[Bounds]) -> "Columns":
        box, width = sweep.box().moved(sweep.anchor), device.current().width
        middle, core = (box.low + box.high) * 0.5, map_leaves(abs, sweep.axes).to_world(sweep.half)
        radius, half = np.hypot(core.x, core.y) + sweep.radius + MARGIN, core.z + sweep.radius + MARGIN
        trunk = np.where((sweep.radius > 0) & (core.x + core.y == 0), core.z, -1)
        cells, item, counts = sort_into_cells(box, _CELL)
        bounds = np.cumsum(np.r_[1, -(-counts // width)])
        groups = Buffer.of(np.where(counts[:, None], np.c_[bounds[:-1], bounds[1:]], (0, 1)), constant=True)
        first = np.floor(stack(extent.host(0).low)[:2] / _CELL).tolist()
        made = cls(
            cells.columns, cells.rows, first[0], first[1], Table(Column, bounds[-1] * width), groups, extent
        )
        cell = np.repeat(np.arange(len(counts)), counts)
        corner = made.corner(*np.divmod(cell, cells.rows))
        x, y, z, radius, half, trunk, members = stack((middle, radius, half, trunk, members))[item].T
        made.table.host().radius, made.table.constant = -1, True
        rows = (bounds[:-1] * width - np.cumsum(counts) + counts)[cell] + np.arange(len(item))
        fill(made.table.host(rows), [x - corner.x, y - corner.y, radius, z - half, z + half, trunk, members])
        return made

    def corner(self, i: Any, j: Any) -> Vec3:
        """Where the grid repeats, it is that of the first of the places that share a cell."""
        axes = (i, self.first_i, self.columns), (j, self.first_j, self.rows)
        x, y = ((at - floor((at - first) / count) * count) * _CELL for at, first, count in axes)
        return Vec3(x, y, 0.0)

    def crossed(self, ray: Ray, reach: Lanes) -> Iterator[tuple[Lane, Column, Vec3]]:
        """A loop at run time along a lane group of rays. `reach` is a variable's cell, and may be cut.

        Each turn has one ray's lane, a column that it crosses, and its start from the corner of that cell.
        The rays walk from cell to cell abreast. In a cell they take turns, with a column in each lane.
        """
        start, direction, extent = ray.anchor + ray.offset, ray.direction, self.extent.item(0)
        span = widen(0.0), select(widen(extent.low.x) <= extent.high.x, reach, 0.0)
        for low, high, at, speed in zip(
            *map(leaves, (extent.low, extent.high, start, direction)), strict=True
        ):
            span = between((at - low) * -slowness_of(speed), (at - high) * -slowness_of(speed), span)
        slowness: Any = 1 / sqrt(maximum(direction.x * direction.x + direction.y * direction.y, 1e-12))
        course = _Course(direction.x * slowness, direction.y * slowness, slowness, slowness_of(direction.z))
        walk, width = Walk(start, direction, minimum(*span), _CELL), device.current().width
        for _ in as_long_as(lambda: any_lane(walk.along < minimum(span[1], reach))):
            cell, enter, _ = walk.step()
            start = (ray.anchor - self.corner(*cell)) + ray.offset
            for lane in lanes_where(enter < minimum(span[1], reach)):
                number = self.cell(*map(whole, lane.of(cell)))
                for group in loop(*(Lanes(self.groups[number, end]) for end in (0, 1))):
                    for found in _in_the_way(self.table.group(group), lane, start, course, reach):
                        yield lane, self.table.item(group * width + found.number), lane.of(start)


@dataclass(frozen=True)
class _Course:
    cosine: Lanes
    """Of a ray's heading."""
    sine: Lanes
    slowness: Lanes
    """Metres along it for each metre across the map, and `upward` for each metre up."""
    upward: Lanes


def _in_the_way(column: Column, lane: Lane, start: Vec3, course: _Course, reach: Lanes) -> Iterator[Lane]:
    """A loop at run time over those of a lane group of columns that the ray in one `lane` crosses."""
    cosine, sine, radius = lane.of(course.cosine), lane.of(course.sine), column.radius
    x, y = column.x - lane.of(start.x), column.y - lane.of(start.y)
    with when(any_lane(in_line := abs(y * cosine - x * sine) <= radius)):
        ahead, (z, own, furthest) = x * cosine + y * sine, lane.of((start.z, course, reach))
        passing = (
            maximum((ahead - radius) * own.slowness, 0.0),
            minimum((ahead + radius) * own.slowness, furthest),
        )
        enter, leave = between((column.bottom - z) * own.upward, (column.top - z) * own.upward, passing)
        yield from lanes_where(in_line & (enter <= leave))
