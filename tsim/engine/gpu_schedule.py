"""A GPU's schedule: a thread for each item, and a new dispatch wherever one item must wait for another."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from tsim.compute import persistent_kernel
from tsim.compute.lanes.arithmetic import Lanes
from tsim.compute.lanes.flow import Variable, parallel, when
from tsim.compute.overflow import OverflowFlag
from tsim.compute.runtime import device
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import Bundle, Kernel, Launch, lane_kernel
from tsim.engine.dispatches import (
    Constraints,
    Dispatch,
    Domain,
    ParticleItems,
    Riders,
    Slots,
    Sticks,
    WorkList,
    mark,
)
from tsim.engine.schedule import Phase, Schedule, Work
from tsim.rigid.colouring import BY_WORLD

Advance = Callable[[Schedule], None]
Menu = tuple[tuple[Any, Callable], ...]
"""The domains and phases that a kernel holds."""

_FEW = 512


class GpuSchedule:
    """Launches the dispatches of a frame: on CUDA all at once, and elsewhere one by one."""

    def __init__(self, work: Work, overflow: OverflowFlag, advance: Advance) -> None:
        self._work, self._overflow, self._advance = work, overflow, advance
        solver, fleet, plan, layout = work.solver, work.fleet, work.colouring, work.solver.bodies.layout
        company = WorkList(layout.worlds * layout.cars) if fleet and not work.system else None
        slots = Slots(solver.bodies, fleet, work.car_kind, Buffer(layout.slots, np.int32), company)
        constraints = Constraints(solver, plan.groups, plan.colour_first, WorkList(layout.worlds))
        ridden = Buffer(layout.worlds, np.int32)
        self._mark = mark.bind(slots, constraints, ridden)
        domains = [slots, constraints]
        domains += [Riders(fleet, ridden)] if fleet else []
        domains += [ParticleItems(work.system), Sticks(work.system)] if work.system else []
        self._domains = {type(domain): domain for domain in domains}
        self._frames: dict[Sequence[int], list[Launch]] = {}
        self._launches((BY_WORLD,))  # So that the first contact does not hold up a run.

    def frame(self, colours: Sequence[int]) -> None:
        """`colours` is empty if nothing touches anything, nor stands on it."""
        if colours:
            self._mark()
        for launch in self._launches(colours):
            launch()

    def _launches(self, colours: Sequence[int]) -> list[Launch]:
        if colours not in self._frames:
            dispatches = _list_dispatches(self._work, self._advance, colours)
            together = persistent_kernel.is_used()
            self._frames[colours] = (
                [self._together(dispatches)] if together else [*map(self._alone, dispatches)]
            )
        return self._frames[colours]

    def _alone(self, dispatch: Dispatch) -> Launch:
        compiled = _one_dispatch(dispatch.phase, dispatch.most <= _FEW and device.current().is_software)
        return compiled.bind(self._overflow, self._domains[dispatch.domain], dispatch.a, dispatch.b)

    def _together(self, dispatches: list[Dispatch]) -> Launch:
        """Its kernel holds the phases that have no items too, and so serves every scene of this kind."""
        every = _list_dispatches(self._work, self._advance, (BY_WORLD,), idle_too=True)
        menu: Menu = tuple(dict.fromkeys((dispatch.domain, dispatch.phase) for dispatch in every))
        rows = [
            (menu.index((dispatch.domain, dispatch.phase)), dispatch.a, dispatch.b) for dispatch in dispatches
        ]
        program = _Program(
            Buffer.of(np.reshape(rows, (-1, 3)).astype(int), constant=True),
            persistent_kernel.DispatchCounters(len(rows)),
        )
        return _all_dispatches(menu).bind(self._overflow, program, len(rows), *self._domains.values())


def _list_dispatches(
    work: Work, advance: Advance, colours: Sequence[int], idle_too: bool = False
) -> list[Dispatch]:
    """Phases for bodies and cars keep to their own slot, so they are only counted until one of another sort
    has work to do. All that are then due share a dispatch. With nothing touching, that is the whole frame."""
    phases: list[Phase] = []
    advance(work.schedule(phases.append, range))
    listed, done, due = [], 0, 0
    slots = work.solver.bodies.layout.first_scenery
    for phase in (*phases, None):
        if phase and phase.items in ("bodies", "cars"):
            due += 1
            continue
        own = (
            [each for each in _dispatches_of(work, phase, colours) if each.most or idle_too] if phase else []
        )
        if (own or not phase) and due > done:
            listed += [Dispatch(Slots, advance, slots, done, due)] * bool(slots or idle_too)
            done = due
        listed += own
    return listed


def _dispatches_of(work: Work, phase: Phase, colours: Sequence[int]) -> list[Dispatch]:
    (items, function), layout = phase, work.solver.bodies.layout
    if items == "riders":
        return [Dispatch(Riders, function, layout.worlds if layout.bodies else 0)] * bool(colours)
    if items == "constraints":
        return [Dispatch(Constraints, function, layout.worlds * layout.movers, colour) for colour in colours]
    assert work.system
    if items == "sticks":
        sizes = np.diff(work.system.colour_first.read())
        most = layout.worlds * int(sizes.max(initial=0))
        return [Dispatch(Sticks, function, most, colour) for colour in range(max(len(sizes), 1))]
    count = layout.worlds * getattr(work.system.counts, items)
    return [Dispatch(ParticleItems, function, count, count)]


@cache
def _one_dispatch(phase: Callable, few: bool) -> Kernel:
    """On Vulkan, Taichi starts 131,072 threads for a loop of no constant length. A GPU drops the idle ones at
    once, but a software device takes them all through the code. There, `few` items get a constant length."""

    def run(overflow: OverflowFlag, domain: Domain, a: Any, b: Any) -> None:
        count = overflow.unless_set(domain.count(a))
        for item in parallel(0, _FEW if few else count):
            with when(item < count):
                domain.run(phase, item, a, b)

    run.__name__ = phase.__name__
    return lane_kernel(run)


@dataclass
class _Program(Bundle):
    rows: Buffer
    """(dispatches, 3): each one's place in the menu, and its two numbers."""
    counters: persistent_kernel.DispatchCounters


@cache
def _all_dispatches(menu: Menu) -> Kernel:
    def advance(overflow: OverflowFlag, program: _Program, dispatches: Any, *domains: Domain) -> None:
        by_type = {type(domain): domain for domain in domains}

        def chosen(dispatch: Lanes) -> Iterator[tuple[Domain, Callable, Lanes, Lanes]]:
            choice, a, b = (Lanes(program.rows[dispatch, column]) for column in range(3))
            for number, (domain, phase) in enumerate(menu):
                with when(choice == number):
                    yield by_type[domain], phase, a, b

        def count(dispatch: Lanes) -> Lanes:
            items = Variable[Any](0)
            for domain, _, a, _ in chosen(dispatch):
                items.value = domain.count(a)
            return overflow.unless_set(items.value)

        for dispatch, item in persistent_kernel.persistent_loop(program.counters, dispatches, count):
            for domain, phase, a, b in chosen(dispatch):
                domain.run(phase, item, a, b)

    return lane_kernel(advance)
