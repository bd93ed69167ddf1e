"""Many stages in one launch, each of which waits for the one before it.

On CUDA a launch costs as much as ten small stages. So stages are cut into parts, which are numbered in order,
and each warp takes the next number until none is left. A part waits only for lower numbers, which running
warps hold: so it cannot wait for ever, however few of the warps the device has room for.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from tsim.compute import cuda, device
from tsim.compute.buffers import Buffer
from tsim.compute.flow import Variable, as_long_as, loop, parallel, when
from tsim.compute.kernels import Kernel, Launch, kernel
from tsim.compute.lanes import Lanes, minimum
from tsim.compute.taichi import ti

_ITEMS, _DONE, _TICKETS, _LINE = 0, 8, 16, 32  # Each counter has a sector of the cache to itself.
_WARP, _WARPS_TO_A_PROCESSOR = 32, 8
_PARTS_TO_A_WARP = 8
"""At most, in one stage. More would even out the load, but each has its fences."""
_BLOCK = 64


def is_used() -> bool:
    """Taichi has the fences for it on CUDA alone. Other GPUs take a launch for each stage."""
    return device.current().is_cuda


class Baton(Buffer):
    """The counters for up to so many stages."""

    def __init__(self, stages: int) -> None:
        super().__init__((max(stages, 1), _LINE), np.int32)


def _all_lanes() -> Any:
    return ti.cast(-1, ti.u32)


@dataclass(frozen=True)
class _Warp:
    """Threads that act as one. On a CPU, where the tests run it, that is a single thread."""

    baton: Baton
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
            ticket.value = Lanes(ti.atomic_add(self.baton[0, _TICKETS], 1))
        if device.current().is_cuda:
            return Lanes(ti.simt.warp.shfl_sync_i32(_all_lanes(), ticket.value, 0))
        return ticket.value

    def wait_for(self, stage: Lanes, parts: Lanes) -> None:
        with when(self.lane == 0):
            for _ in as_long_as(lambda: Lanes(ti.atomic_or(self.baton[stage, _DONE], 0)) < parts):
                pass
        self._meet()

    def finish(self, stage: Lanes) -> None:
        self._meet()
        with when(self.lane == 0):
            Lanes(ti.atomic_add(self.baton[stage, _DONE], 1))


def relay(baton: Baton, stages: Any, count: Callable[[Lanes], Any]) -> Iterator[tuple[Lanes, Lanes]]:
    """At a kernel's top level: each stage with each of its items. No stage may change another's `count`."""
    running = device.current()
    width, warps = 1, running.threads
    if running.is_cuda:
        width, warps = _WARP, _WARPS_TO_A_PROCESSOR * cuda.processors()
    for each in parallel(0, stages):
        baton[each, _ITEMS], baton[each, _DONE], baton[each, _TICKETS] = count(each), 0, 0
    ti.loop_config(block_dim=_BLOCK if running.is_cuda else 1)
    for thread in loop(0, warps * width):
        warp = _Warp(baton, thread % width)
        ticket, place, before = Variable(warp.take_ticket()), Variable[Any]((0, 0)), Variable[Any]((0, 0))
        for _ in as_long_as(lambda: place.value[0] < stages):  # noqa: B023
            stage, first_ticket = place.value
            items = Lanes(baton[stage, _ITEMS])
            turns = items // (width * warps * _PARTS_TO_A_WARP) + 1
            parts = (items + (turns * width - 1)) // (turns * width)
            with when(ticket.value < first_ticket + parts):
                warp.wait_for(*before.value)
                start = (ticket.value - first_ticket) * turns * width + warp.lane
                for turn in loop(0, minimum(turns, (items - start + (width - 1)) // width)):
                    yield stage, start + turn * width
                warp.finish(stage)
                ticket.value = warp.take_ticket()
            with when(ticket.value >= first_ticket + parts):
                place.value = stage + 1, first_ticket + parts
                with when(parts > 0):
                    before.value = stage, parts


class Rounds:
    """Calls `step(*subjects, item, turn)` for `count(*subjects)` items, in one round after another."""

    def __init__(self, step: Callable[..., None], count: Callable[..., Any], *subjects: Any) -> None:
        self._baton = Baton(1)
        together = _rounds(step, count, is_used())
        self._bind: Callable[[int], Launch] = cache(lambda last: together.bind(self._baton, last, *subjects))
        self._bind(1)  # So that no frame has to compile it.

    def run(self, rounds: int) -> None:
        """Turns are counted from 1."""
        if is_used() and rounds > self._baton.shape[0]:
            self._baton.allocate((2 * rounds, _LINE))
        for last in range(rounds if is_used() else 1, rounds + 1):
            self._bind(last)()


@cache
def _rounds(step: Callable[..., None], count: Callable[..., Any], relayed: bool) -> Kernel:
    def run(baton: Baton, last: Any, *subjects: Any) -> None:
        if relayed:
            for stage, item in relay(baton, last, lambda _: count(*subjects)):
                step(*subjects, item, stage + 1)
        else:
            for item in parallel(0, count(*subjects)):
                step(*subjects, item, last)

    run.__name__ = step.__name__
    return kernel(run)
