"""A persistent kernel: many dispatches in one launch, each of which waits for the one before it.

On CUDA a launch costs as much as ten small dispatches. So dispatches are cut into parts, which are numbered
in order, and each warp takes the next number until none is left. A part waits only for lower numbers, which
running warps hold: so it cannot wait for ever, however few of the warps the device has room for.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from tsim.compute.lanes.arithmetic import Lanes, minimum
from tsim.compute.lanes.flow import Variable, as_long_as, loop, parallel, when
from tsim.compute.runtime import cuda, device
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import Kernel, Launch, kernel
from tsim.compute.taichi import ti

_ITEMS, _DONE, _TICKETS, _LINE = 0, 8, 16, 32  # Each counter has a sector of the cache to itself.
_WARP, _WARPS_TO_A_PROCESSOR = 32, 8
_PARTS_TO_A_WARP = 8
"""At most, in one dispatch. More would even out the load, but each has its fences."""
_BLOCK = 64


def is_used() -> bool:
    """Taichi has the fences for it on CUDA alone. Other GPUs take a launch for each dispatch."""
    return device.current().is_cuda


class DispatchCounters(Buffer):
    """For each dispatch: its number of items, and how many of its parts are taken and finished."""

    def __init__(self, dispatches: int) -> None:
        super().__init__((max(dispatches, 1), _LINE), np.int32)


def _all_lanes() -> Any:
    return ti.cast(-1, ti.u32)


@dataclass(frozen=True)
class _Warp:
    """Threads that act as one. On a CPU, where the tests run it, that is a single thread."""

    counters: DispatchCounters
    lane: Lanes

    def _meet(self) -> None:
        """All that any of them has written or waited for, all threads of the device now see."""
        if device.current().is_cuda:
            ti.simt.warp.sync(_all_lanes())
            ti.simt.grid.memfence()
            ti.simt.warp.sync(_all_lanes())

    def take_ticket(self) -> Lanes:
        ticket = Variable[Any](0)
        with when(self.lane == 0):
            ticket.value = Lanes(ti.atomic_add(self.counters[0, _TICKETS], 1))
        if device.current().is_cuda:
            return Lanes(ti.simt.warp.shfl_sync_i32(_all_lanes(), ticket.value, 0))
        return ticket.value

    def wait_for(self, dispatch: Lanes, parts: Lanes) -> None:
        with when(self.lane == 0):
            for _ in as_long_as(lambda: Lanes(ti.atomic_or(self.counters[dispatch, _DONE], 0)) < parts):
                pass
        self._meet()

    def finish(self, dispatch: Lanes) -> None:
        self._meet()
        with when(self.lane == 0):
            Lanes(ti.atomic_add(self.counters[dispatch, _DONE], 1))


def persistent_loop(
    counters: DispatchCounters, dispatches: Any, count: Callable[[Lanes], Any]
) -> Iterator[tuple[Lanes, Lanes]]:
    """At a kernel's top level: each dispatch with each of its items. None may change another's `count`."""
    running = device.current()
    width, warps = 1, running.threads
    if running.is_cuda:
        width, warps = _WARP, _WARPS_TO_A_PROCESSOR * cuda.processors()
    for each in parallel(0, dispatches):
        counters[each, _ITEMS], counters[each, _DONE], counters[each, _TICKETS] = count(each), 0, 0
    ti.loop_config(block_dim=_BLOCK if running.is_cuda else 1)
    for thread in loop(0, warps * width):
        warp = _Warp(counters, thread % width)
        ticket, place, before = Variable(warp.take_ticket()), Variable[Any]((0, 0)), Variable[Any]((0, 0))
        for _ in as_long_as(lambda: place.value[0] < dispatches):  # noqa: B023
            dispatch, first_ticket = place.value
            items = Lanes(counters[dispatch, _ITEMS])
            turns = items // (width * warps * _PARTS_TO_A_WARP) + 1
            parts = (items + (turns * width - 1)) // (turns * width)
            with when(ticket.value < first_ticket + parts):
                warp.wait_for(*before.value)
                start = (ticket.value - first_ticket) * turns * width + warp.lane
                for turn in loop(0, minimum(turns, (items - start + (width - 1)) // width)):
                    yield dispatch, start + turn * width
                warp.finish(dispatch)
                ticket.value = warp.take_ticket()
            with when(ticket.value >= first_ticket + parts):
                place.value = dispatch + 1, first_ticket + parts
                with when(parts > 0):
                    before.value = dispatch, parts


class Rounds:
    """Calls `step(*subjects, item, turn)` for `count(*subjects)` items, in one round after another."""

    def __init__(self, step: Callable[..., None], count: Callable[..., Any], *subjects: Any) -> None:
        self._counters = DispatchCounters(1)
        together = _rounds(step, count, is_used())
        self._bind: Callable[[int], Launch] = cache(
            lambda last: together.bind(self._counters, last, *subjects)
        )
        self._bind(1)  # So that no frame has to compile it.

    def run(self, rounds: int) -> None:
        """Turns are counted from 1."""
        if is_used() and rounds > self._counters.shape[0]:
            self._counters.allocate((2 * rounds, _LINE))
        for last in range(rounds if is_used() else 1, rounds + 1):
            self._bind(last)()


@cache
def _rounds(step: Callable[..., None], count: Callable[..., Any], persistent: bool) -> Kernel:
    def run(counters: DispatchCounters, last: Any, *subjects: Any) -> None:
        if persistent:
            for dispatch, item in persistent_loop(counters, last, lambda _: count(*subjects)):
                step(*subjects, item, dispatch + 1)
        else:
            for item in parallel(0, count(*subjects)):
                step(*subjects, item, last)

    run.__name__ = step.__name__
    return kernel(run)
