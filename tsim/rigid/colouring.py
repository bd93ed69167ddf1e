"""Ordering constraints so that those solved side by side share no moving body.

An edge's colour depends on its own world alone, and each body meets its edges in order of colour. So
results never depend on how colours are then shared among lanes and threads.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tsim.collision.colliders import Mode
from tsim.compute.lanes.flow import spread
from tsim.compute.overflow import OverflowFlag
from tsim.compute.runtime import device
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import Bundle, Launch, func, kernel
from tsim.compute.taichi import ti
from tsim.rigid.graph import Edges
from tsim.rigid.islands import settle
from tsim.rigid.solver import Solver

_MASK_COLOURS = 30
"""The colours that a bit mask keeps track of. A body with more contacts takes further ones, in turn."""
_TAKEN, _NEXT = 0, 1
BY_WORLD = -1
"""Stands for all the colours, where a GPU gives each world one thread that takes them in turn."""


@dataclass
class Colouring(Bundle):
    """A world batch is `span` worlds in a row. Its constraints are packed into lane groups, by colour."""

    span: Any
    sleep: Any
    notes: Buffer
    """(worlds * movers, 2): scratch."""
    colours: Buffer
    """(edges,): -1 for one that sleeps."""
    tally: Buffer
    """Scratch for each batch's colours."""
    groups: Buffer
    """(batches, 2): where each batch's lane groups start and stop."""
    colour_stop: Buffer
    """For the first group of a colour: where that colour stops."""
    handed_out: Buffer
    """(1,): the groups that batches have taken."""
    colour_first: Buffer
    """Where each colour's constraints begin, if `parallel_colouring` has sorted them."""

    @classmethod
    def of(cls, solver: Solver, span: int, sleep: bool) -> "Colouring":
        layout = solver.bodies.layout
        shapes = (layout.worlds * layout.movers, 2), 1, 1, (-(-layout.worlds // span), 2), 1, 1, 2
        return cls(span, int(sleep and layout.bodies > 0), *(Buffer(shape, np.int32) for shape in shapes))

    def reserve(self, edges: int) -> None:
        if edges > self.colours.shape[0] or self.tally.shape[0] == 1:
            self.colours.allocate(2 * edges)
            self.tally.allocate(2 * edges + self.groups.shape[0] * _MASK_COLOURS)


@func
def moving_pair(solver: Solver, edge: int) -> tuple[int, int]:
    """An edge's two movers. If only one is awake, that one twice; and if neither, -1."""
    layout = solver.bodies.layout
    world, a, b = solver.ends(edge)
    a_moves = solver.bodies.colliders[layout.slot(world, a)].mode == int(Mode.AWAKE)
    b_moves = solver.bodies.colliders[layout.slot(world, b)].mode == int(Mode.AWAKE)
    one = world * layout.movers + ti.select(a_moves, a, b)
    other = world * layout.movers + ti.select(b_moves, b, a)
    return ti.select(a_moves | b_moves, one, -1), other


@func
def forget_colours(notes: Buffer, node: int) -> None:
    notes[node, _TAKEN], notes[node, _NEXT] = 0, _MASK_COLOURS


@func
def take_colour(notes: Buffer, one: int, other: int) -> int:
    """The first that neither has. Contacts with fixed bodies go from the top down, to have the last word."""
    free, colour = ~(notes[one, _TAKEN] | notes[other, _TAKEN]) & ((1 << _MASK_COLOURS) - 1), 0
    if free:
        colour = 31 - ti.math.clz(ti.select(one == other, free, free & -free))
        notes[one, _TAKEN] = notes[one, _TAKEN] | (1 << colour)
        notes[other, _TAKEN] = notes[other, _TAKEN] | (1 << colour)
    else:
        colour = ti.max(notes[one, _NEXT], notes[other, _NEXT])
        notes[one, _NEXT], notes[other, _NEXT] = colour + 1, colour + 1
    return colour


@func
def _colour_world(solver: Solver, plan: Colouring, world: int) -> int:
    """Greedily, in the order of its edges."""
    movers, edges, highest = solver.bodies.layout.movers, solver.edges_of(world, world + 1), -1
    for node in range(world * movers, (world + 1) * movers):
        forget_colours(plan.notes, node)
    for rank in range(edges.count):
        one, other = moving_pair(solver, edges.at(rank))
        colour = -1
        if one >= 0:
            colour = take_colour(plan.notes, one, other)
        plan.colours[edges.at(rank)] = colour
        highest = ti.max(highest, colour)
    return highest


@func
def _pack(solver: Solver, plan: Colouring, batch: int, edges: Edges, colours: int) -> None:
    """A counting sort by colour, each colour padded to whole groups. It stops short if they do not fit."""
    width, tally = ti.static(device.current().width), edges.before + batch * _MASK_COLOURS
    for colour in range(colours):
        plan.tally[tally + colour] = 0
    for rank in range(edges.count):
        own = plan.colours[edges.at(rank)]
        if own >= 0:
            plan.tally[tally + own] = plan.tally[tally + own] + 1
    needed = 0
    for colour in range(colours):
        needed += (plan.tally[tally + colour] + width - 1) // width
    group = 0
    if needed:
        group = ti.atomic_add(plan.handed_out[0], needed)
    plan.groups[batch, 0], plan.groups[batch, 1] = group, group + needed
    if group + needed <= plan.colour_stop.shape[0]:
        for colour in range(colours):
            count = plan.tally[tally + colour]
            if count:
                stop = group + (count + width - 1) // width
                for padding in range(group * width + count, stop * width):
                    solver.constraints[padding].edge = -1
                plan.tally[tally + colour], plan.colour_stop[group] = group * width, stop
                group = stop
        for rank in range(edges.count):
            own = plan.colours[edges.at(rank)]
            if own >= 0:
                place = plan.tally[tally + own]
                plan.tally[tally + own] = place + 1
                solver.constraints[place].edge = edges.at(rank)


@kernel
@func
def _colour_batches(solver: Solver, plan: Colouring, overflow: OverflowFlag) -> None:
    layout = solver.bodies.layout
    plan.handed_out[0] = 0
    spread(1)
    for batch in range(overflow.unless_set(plan.groups.shape[0])):
        start, stop = batch * plan.span, ti.min((batch + 1) * plan.span, layout.worlds)
        highest = -1
        for world in range(start, stop):
            if solver.edges_of(world, world + 1).count > 0:
                if plan.sleep:
                    settle(solver, plan.notes, world)
                highest = ti.max(highest, _colour_world(solver, plan, world))
        _pack(solver, plan, batch, solver.edges_of(start, stop), highest + 1)
    if plan.handed_out[0] > plan.colour_stop.shape[0]:
        overflow[0] = 1


class Colourer:
    """Each frame: lets islands sleep or wake, then colours the contacts of those that are awake.

    One thread does so for a whole batch.
    """

    def __init__(self, solver: Solver, plan: Colouring, overflow: OverflowFlag) -> None:
        self._solver, self._plan, self._overflow = solver, plan, overflow
        self._launch = _colour_batches.bind(solver, plan, overflow)
        plan.reserve(solver.joint_count + 1)
        self._launch.rehearse()
        self.colours: Sequence[int] = ()
        """Those that a GPU's solver must launch in this frame."""

    def launch(self, edges: int) -> None:
        """`edges` is the most that there can be."""
        plan, running = self._plan, device.current()
        if not edges:
            if self.colours and running.is_cpu:
                plan.groups.edit()[:] = 0
            self.colours = ()
            return
        self.colours = (BY_WORLD,)
        plan.reserve(edges)
        groups = 0 if running.is_cpu else edges  # Without lanes there is no padding to find room for.
        while True:
            if groups > plan.colour_stop.shape[0]:
                plan.colour_stop.allocate(groups + groups // 2 * running.is_cpu)
                self._solver.make_room(plan.colour_stop.shape[0] * running.width)
            self._launch()
            if not running.is_cpu or (groups := int(plan.handed_out.read()[0])) <= plan.colour_stop.shape[0]:
                return
            self._overflow.clear()

    def queued(self, edges: int) -> Launch:
        """For a queue on a CPU. It sets the overflow flag if the constraints do not fit."""
        self.colours = (BY_WORLD,)
        self._plan.reserve(edges)
        self._overflow.clear()  # A refused frame leaves it set.
        return self._launch

    def review(self) -> bool:
        """Whether the last `launch` succeeded, which it always has."""
        return True
