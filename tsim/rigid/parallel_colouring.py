"""Colouring the constraints of large worlds on a GPU, with a thread for each.

Jones and Plassmann's method: each edge has a priority, which is a hash of its place in its own world. In
each round, those that rank first among the uncoloured at both of their bodies take a colour. That is greedy
colouring in order of priority, so the timing of threads cannot show. The constraints are then sorted by
colour, and the threads of one launch read them side by side.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from tsim.compute import persistent_kernel
from tsim.compute.lanes.arithmetic import Lanes
from tsim.compute.lanes.flow import spread
from tsim.compute.overflow import Forecast, OverflowFlag
from tsim.compute.persistent_kernel import Rounds
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import Bundle, Launch, func, kernel
from tsim.compute.taichi import ti
from tsim.rigid import islands
from tsim.rigid.colouring import Colouring, forget_colours, moving_pair, take_colour
from tsim.rigid.solver import Solver

_JOINS, _ROUNDS, _COLOURS, _HIGHEST, _COUNTERS = range(5)
_UNDECIDED = -2
_NO_BID = -1
_BITS = 0x7FFFFFFF


@dataclass
class Auction(Bundle):
    bids: Buffer
    """(worlds * movers, 3): the highest priority at each. A round reads one column, fills the next, and
    clears the third, so that it takes one dispatch."""
    needed: Buffer
    """What this frame takes: rounds of joining islands, rounds of colouring, and colours."""


@func
def _priority(solver: Solver, edge: int) -> int:
    """Each step maps 31 bits one to one, so no two of a world are equal."""
    bits = solver.rank(edge)
    for factor in ti.static((506832829, 739982445)):
        bits = bits * factor & _BITS
        bits = bits ^ bits >> 15
    return bits


@func
def _bid(auction: Auction, one: int, other: int, priority: int, turn: int) -> None:
    ti.atomic_max(auction.bids[one, turn % 3], priority)
    ti.atomic_max(auction.bids[other, turn % 3], priority)
    auction.bids[one, (turn + 1) % 3], auction.bids[other, (turn + 1) % 3] = _NO_BID, _NO_BID
    auction.needed[_ROUNDS] = turn


@kernel
@func
def _begin(auction: Auction) -> None:
    for counter in ti.static(range(_COUNTERS)):
        auction.needed[counter] = 0
    spread(1)
    for node in range(auction.bids.shape[0]):
        auction.bids[node, 1] = _NO_BID


@kernel
@func
def _open_bidding(solver: Solver, plan: Colouring, auction: Auction) -> None:
    spread(1)
    for node in range(plan.notes.shape[0]):
        forget_colours(plan.notes, node)
    spread(1)
    for colour in range(plan.tally.shape[0]):
        plan.tally[colour] = 0
    spread(1)
    for edge in range(solver.edge_count()):
        one, other = moving_pair(solver, edge)
        plan.colours[edge] = ti.select(one < 0, -1, _UNDECIDED)
        if one >= 0:
            _bid(auction, one, other, _priority(solver, edge), 1)


@func
def _contend(solver: Solver, plan: Colouring, auction: Auction, edge: int, turn: int) -> None:
    if plan.colours[edge] == _UNDECIDED:
        one, other = moving_pair(solver, edge)
        priority = _priority(solver, edge)
        if auction.bids[one, turn % 3] == priority and auction.bids[other, turn % 3] == priority:
            colour = take_colour(plan.notes, one, other)
            plan.colours[edge] = colour
            ti.atomic_add(plan.tally[colour], 1)
            ti.atomic_max(auction.needed[_HIGHEST], colour)
        else:
            _bid(auction, one, other, priority, turn + 1)


def _join(solver: Solver, plan: Colouring, auction: Auction, edge: int, turn: int) -> None:
    islands.join(solver, plan.notes, auction.needed, _JOINS, edge, turn)


def _edges(solver: Solver, plan: Colouring, auction: Auction) -> Lanes:
    return solver.edge_count()


@kernel
@func
def _sort(
    solver: Solver, plan: Colouring, auction: Auction, overflow: OverflowFlag, rounds: int, launches: int
) -> None:
    """By counting. It sets `overflow` if the rounds were too few, or the solver's launches will be."""
    used, place = 0, 0
    ti.loop_config(serialize=True)
    for colour in range(auction.needed[_HIGHEST] + 1):
        count = plan.tally[colour]
        if count > 0:
            plan.tally[colour] = place
            plan.colour_first[ti.min(used, launches)] = place
            used, place = used + 1, place + count
    ti.loop_config(serialize=True)
    for spare in range(used, launches + 1):
        plan.colour_first[spare] = place
    auction.needed[_COLOURS] = used
    if auction.needed[_ROUNDS] > rounds or used > launches:
        overflow[0] = 1
    spread(1)
    for edge in range(overflow.unless_set(solver.edge_count())):
        if plan.colours[edge] >= 0:
            solver.constraints[ti.atomic_add(plan.tally[plan.colours[edge]], 1)].edge = edge


class ParallelColourer:
    """As `Colourer`. How many rounds and colours a frame takes is guessed from the frames before it."""

    def __init__(self, solver: Solver, plan: Colouring, overflow: OverflowFlag) -> None:
        self._solver, self._plan, self._overflow = solver, plan, overflow
        auction = Auction(Buffer((plan.notes.shape[0], 3), np.int32), Buffer(_COUNTERS, np.int32))
        self._needed, forest = auction.needed, (solver, plan.notes)
        self._begin, self._open = _begin.bind(auction), _open_bidding.bind(solver, plan, auction)
        self._part = islands.part.bind(plan.notes)
        self._join = Rounds(_join, _edges, solver, plan, auction)
        self._settle = _numbered(islands.settle_joined.bind, *forest, overflow, auction.needed, _JOINS)
        self._contend = Rounds(_contend, _edges, solver, plan, auction)
        self._sort = _numbered(_sort.bind, solver, plan, auction, overflow)
        self._settle(1)  # So that no frame has to compile them.
        self._sort(1, 1)
        self._forecasts = Forecast(2), Forecast(8), Forecast(4)
        self._launched: list[int] = []
        """The rounds of each sort and the colours of the last `launch`, as `_retry` is for the next."""
        self._retry: list[int] = []
        self.colours = range(0)
        """Those that the solver must launch in this frame, as indices into `Colouring.colour_first`."""

    def launch(self, edges: int) -> None:
        """`edges` is the most that there can be."""
        if not edges:
            self._launched, self.colours = [], range(0)
            return
        plan = self._plan
        joins, rounds, colours = self._launched = self._retry or self._guess()
        self.colours = range(colours)
        plan.reserve(edges)
        if edges > self._solver.constraints.count:
            self._solver.make_room(edges)
        if colours >= plan.colour_first.shape[0]:
            plan.colour_first.allocate(2 * colours + 1)
        self._begin()
        if plan.sleep:
            self._part()
            self._join.run(joins)
            self._settle(joins)()
        self._open()
        self._contend.run(rounds)
        self._sort(rounds, colours)()

    def _guess(self) -> list[int]:
        """A spare round is one dispatch, and a spare colour one in each phase. On CUDA those are cheap."""
        joins, rounds, colours = (forecast.expected for forecast in self._forecasts)
        if persistent_kernel.is_used():
            colours = (colours + 10) // 8 * 8
        return [joins + 1 + joins // 4, rounds + 1 + rounds // 4, max(colours, 1)]

    def review(self) -> bool:
        """Whether the last `launch` succeeded. If not, the flag is cleared for a longer one."""
        if not self._launched:
            return True
        needs = self._needed.read()[:_HIGHEST].tolist()
        short = np.greater(needs, self._launched)
        if short.any():
            # Rounds that were cut short do not tell how many were still to come.
            self._retry = np.where(short, np.multiply(needs, (2, 2, 1)), self._launched).tolist()
            self._overflow.clear()
            return False
        for forecast, needed in zip(self._forecasts, needs, strict=True):
            forecast.note(needed)
        self._retry = []
        return True


def _numbered(bind: Callable[..., Launch], *arguments: object) -> Callable[..., Launch]:
    """A kernel's launches, by the numbers that are its last arguments."""
    return cache(lambda *numbers: bind(*arguments, *numbers))
