"""Ordering contacts so that those solved side by side share no moving body.

A manifold's colour depends on its own world alone, and each body meets its contacts in order of colour. So
results never depend on how colours are then shared among lanes and threads.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tsim.collision.colliders import Mode
from tsim.compute import device, ti
from tsim.compute.buffers import Buffer
from tsim.compute.flow import spread
from tsim.compute.kernels import Bundle, func, kernel
from tsim.rigid.constraints import Solver
from tsim.rigid.islands import settle

_MASK_COLOURS = 30
"""The colours that a bit mask keeps track of. A body with more contacts takes further ones, in turn."""
_TAKEN, _NEXT = 0, 1
_GROUPS, _LOW_COLOURS, _HIGHEST = range(3)


@dataclass
class Colouring(Bundle):
    """A *task* is `span` worlds in a row. On a CPU its contacts are packed into lane groups, by colour."""

    span: Any
    sleep: Any
    notes: Buffer
    """(worlds * movers, 2): scratch."""
    colours: Buffer
    """(manifolds,): -1 for one that sleeps."""
    tally: Buffer
    """Scratch for each task's colours."""
    groups: Buffer
    """(tasks, 2): where each task's lane groups start and stop."""
    colour_stop: Buffer
    """For the first group of a colour: where that colour stops."""
    totals: Buffer

    @classmethod
    def of(cls, solver: Solver, span: int, sleep: bool) -> "Colouring":
        layout = solver.bodies.layout
        shapes = (layout.worlds * layout.movers, 2), 1, 1, (-(-layout.worlds // span), 2), 1, 3
        return cls(span, int(sleep and layout.bodies > 0), *(Buffer(shape, np.int32) for shape in shapes))


@func
def _colour_world(solver: Solver, plan: Colouring, world: int) -> int:
    """Greedily, and contacts with fixed bodies from the top down, so that they have the last word."""
    layout, contacts, notes = solver.bodies.layout, solver.contacts, plan.notes
    base, highest = world * layout.movers, -1
    for node in range(base, base + layout.movers):
        notes[node, _TAKEN], notes[node, _NEXT] = 0, _MASK_COLOURS
    for row in range(contacts.first[base], contacts.first[base + layout.movers]):
        a, b = contacts.manifolds[row].a, contacts.manifolds[row].b
        a_moves = solver.bodies.colliders[layout.slot(world, a)].mode == int(Mode.AWAKE)
        b_moves = solver.bodies.colliders[layout.slot(world, b)].mode == int(Mode.AWAKE)
        colour = -1
        if a_moves or b_moves:
            one, other = base + ti.select(a_moves, a, b), base + ti.select(b_moves, b, a)
            free = ~(notes[one, _TAKEN] | notes[other, _TAKEN]) & ((1 << _MASK_COLOURS) - 1)
            if free:
                colour = 31 - ti.math.clz(ti.select(one == other, free, free & -free))
                notes[one, _TAKEN] = notes[one, _TAKEN] | (1 << colour)
                notes[other, _TAKEN] = notes[other, _TAKEN] | (1 << colour)
            else:
                colour = ti.max(notes[one, _NEXT], notes[other, _NEXT])
                notes[one, _NEXT], notes[other, _NEXT] = colour + 1, colour + 1
        plan.colours[row] = colour
        highest = ti.max(highest, colour)
    return highest


@func
def _pack(solver: Solver, plan: Colouring, task: int, first_row: int, stop_row: int, colours: int) -> None:
    """A counting sort by colour, each colour padded to whole groups. It stops short if they do not fit."""
    width, tally = ti.static(device.current().width), first_row + task * _MASK_COLOURS
    for colour in range(colours):
        plan.tally[tally + colour] = 0
    for row in range(first_row, stop_row):
        if plan.colours[row] >= 0:
            plan.tally[tally + plan.colours[row]] = plan.tally[tally + plan.colours[row]] + 1
    needed = 0
    for colour in range(colours):
        needed += (plan.tally[tally + colour] + width - 1) // width
    group = 0
    if needed:
        group = ti.atomic_add(plan.totals[_GROUPS], needed)
    plan.groups[task, 0], plan.groups[task, 1] = group, group + needed
    if group + needed <= plan.colour_stop.shape[0]:
        for colour in range(colours):
            count = plan.tally[tally + colour]
            if count:
                stop = group + (count + width - 1) // width
                for padding in range(group * width + count, stop * width):
                    solver.constraints[padding].manifold = -1
                plan.tally[tally + colour], plan.colour_stop[group] = group * width, stop
                group = stop
        for row in range(first_row, stop_row):
            if plan.colours[row] >= 0:
                place = plan.tally[tally + plan.colours[row]]
                plan.tally[tally + plan.colours[row]] = place + 1
                solver.constraints[place].manifold = row


@kernel
@func
def _arrange(solver: Solver, plan: Colouring) -> None:
    layout, first = solver.bodies.layout, solver.contacts.first
    spread(1)
    for task in range(plan.groups.shape[0]):
        start, stop = task * plan.span, ti.min((task + 1) * plan.span, layout.worlds)
        first_row, stop_row = first[start * layout.movers], first[stop * layout.movers]
        highest = -1
        for world in range(start, stop):
            if first[(world + 1) * layout.movers] > first[world * layout.movers]:
                if plan.sleep:
                    settle(solver.bodies, solver.contacts, plan.notes, world)
                highest = ti.max(highest, _colour_world(solver, plan, world))
        if ti.static(device.current().is_cpu):
            _pack(solver, plan, task, first_row, stop_row, highest + 1)
        else:
            used = 0
            for row in range(first_row, stop_row):
                solver.constraints[row].manifold = row
                if 0 <= plan.colours[row] < _MASK_COLOURS:
                    used = used | (1 << plan.colours[row])
            ti.atomic_or(plan.totals[_LOW_COLOURS], used)
            ti.atomic_max(plan.totals[_HIGHEST], highest)


class Arranger:
    """Each frame: lets islands sleep or wake, then colours the contacts of those that are awake."""

    def __init__(self, solver: Solver, plan: Colouring) -> None:
        self._solver, self._plan = solver, plan
        self._launch = _arrange.bind(solver, plan)
        self._idle = True

    def __call__(self, manifolds: int) -> None:
        plan, constraints, running = self._plan, self._solver.constraints, device.current()
        if not manifolds:
            if not self._idle:
                plan.groups.edit()[:] = plan.totals.edit()[:] = 0
            self._idle = True
            return
        self._idle = False
        if manifolds > plan.colours.shape[0] or plan.tally.shape[0] == 1:
            plan.colours.allocate(2 * manifolds)
            plan.tally.allocate(2 * manifolds + plan.groups.shape[0] * _MASK_COLOURS)
        groups = 0 if running.is_cpu else manifolds
        while True:
            if groups > plan.colour_stop.shape[0]:
                plan.colour_stop.allocate(groups + groups // 2)
                constraints.resize(plan.colour_stop.shape[0] * running.width)
            plan.totals.edit()[:] = 0
            self._launch()
            groups = int(plan.totals.read()[_GROUPS])
            if groups <= plan.colour_stop.shape[0]:
                return

    def colours(self) -> list[int]:
        """On a GPU: those in use, in order."""
        _, low, highest = self._plan.totals.read().tolist()
        return [colour for colour in range(highest + 1) if colour >= _MASK_COLOURS or low >> colour & 1]
