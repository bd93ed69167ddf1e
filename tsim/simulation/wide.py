"""A GPU's schedule: a thread for each item, and a new stage wherever one item must wait for another."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from tsim.compute import device, relay
from tsim.compute.buffers import Buffer
from tsim.compute.flow import Variable, parallel, when
from tsim.compute.gate import Gate
from tsim.compute.kernels import Bundle, Kernel, Launch, lane_kernel
from tsim.compute.lanes import Lanes
from tsim.rigid.colouring import BY_WORLD
from tsim.simulation.schedule import Schedule, SwarmPhase, Work
from tsim.simulation.stages import Constraints, Riders, Roster, Slots, Sort, Stage, Sticks, SwarmItems, mark

Advance = Callable[[Schedule], None]
Menu = tuple[tuple[Any, Callable], ...]
"""The sorts and phases that a kernel holds."""

_FEW = 512


class Wide:
    """Launches the stages of a frame: on CUDA all at once, and elsewhere one by one."""

    def __init__(self, work: Work, gate: Gate, advance: Advance) -> None:
        self._work, self._gate, self._advance = work, gate, advance
        solver, fleet, plan, layout = work.solver, work.fleet, work.colouring, work.solver.bodies.layout
        company = Roster(layout.worlds * layout.cars) if fleet and not work.swarm else None
        slots = Slots(solver.bodies, fleet, work.kind, Buffer(layout.slots, np.int32), company)
        constraints = Constraints(solver, plan.groups, plan.colour_first, Roster(layout.worlds))
        ridden = Buffer(layout.worlds, np.int32)
        self._mark = mark.bind(slots, constraints, ridden)
        sorts = [slots, constraints]
        sorts += [Riders(fleet, ridden)] if fleet else []
        sorts += [SwarmItems(work.swarm), Sticks(work.swarm)] if work.swarm else []
        self._sorts = {type(sort): sort for sort in sorts}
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
            stages = _Lister(self._work, self._advance, colours).stages
            self._frames[colours] = (
                [self._relay(stages)] if relay.is_used() else list(map(self._alone, stages))
            )
        return self._frames[colours]

    def _alone(self, stage: Stage) -> Launch:
        compiled = _one_stage(stage.phase, stage.most <= _FEW and device.current().is_software)
        return compiled.bind(self._gate, self._sorts[stage.sort], stage.a, stage.b)

    def _relay(self, stages: list[Stage]) -> Launch:
        """Its kernel holds the phases that have no items too, and so serves every scene of this kind."""
        every = _Lister(self._work, self._advance, (BY_WORLD,), idle_too=True).stages
        menu: Menu = tuple(dict.fromkeys((stage.sort, stage.phase) for stage in every))
        rows = [(menu.index((stage.sort, stage.phase)), stage.a, stage.b) for stage in stages]
        program = _Program(
            Buffer.of(np.reshape(rows, (-1, 3)).astype(int), constant=True), relay.Baton(len(rows))
        )
        return _all_stages(menu).bind(self._gate, program, len(rows), *self._sorts.values())


class _Lister:
    """Follows the list of phases on the host, and notes the stages.

    Phases for bodies and cars keep to their own slot, so it only counts them until one of another sort has
    work to do. All that are then due share a stage. With nothing touching, that is the whole frame.
    """

    def __init__(self, work: Work, advance: Advance, colours: Sequence[int], idle_too: bool = False) -> None:
        self._work, self._advance, self._colours, self._idle_too = work, advance, colours, idle_too
        self._layout = work.solver.bodies.layout
        self._done = self._due = 0
        self.stages: list[Stage] = []
        advance(self)
        self._catch_up()

    def _catch_up(self) -> None:
        if self._due > self._done and (self._layout.first_scenery or self._idle_too):
            self.stages.append(Stage(Slots, self._advance, self._layout.first_scenery, self._done, self._due))
        self._done = self._due

    def _add(self, stage: Stage) -> None:
        if stage.most or self._idle_too:
            self._catch_up()
            self.stages.append(stage)

    def bodies(self, phase: Callable) -> None:
        self._due += 1

    def cars(self, phase: Callable, kind: str = "") -> None:
        self._due += 1

    def riders(self, phase: Callable) -> None:
        if self._work.fleet and self._colours:
            self._add(Stage(Riders, phase, self._layout.worlds if self._layout.bodies else 0))

    def contacts(self, phase: Callable) -> None:
        for colour in self._colours:  # No two of a colour share a moving body.
            self._add(Stage(Constraints, phase, self._layout.worlds * self._layout.movers, colour))

    def swarm(self, items: str, *phases: SwarmPhase) -> None:
        if swarm := self._work.swarm:
            count = self._layout.worlds * getattr(swarm.counts, items)
            for phase in phases:
                self._add(Stage(SwarmItems, phase, count, count))

    def sticks(self, phase: SwarmPhase) -> None:
        if swarm := self._work.swarm:
            sizes = np.diff(swarm.colour_first.read())
            for colour in range(max(len(sizes), 1)):
                self._add(Stage(Sticks, phase, self._layout.worlds * int(sizes.max(initial=0)), colour))

    def substeps(self) -> Iterator[Any]:
        return iter(range(self._work.solver.bodies.substeps))

    def particle_substeps(self) -> Iterator[Any]:
        return iter(range(self._work.swarm.substeps if self._work.swarm else 0))


@cache
def _one_stage(phase: Callable, few: bool) -> Kernel:
    """On Vulkan, Taichi starts 131,072 threads for a loop of no constant length. A GPU drops the idle ones at
    once, but a software device takes them all through the code. There, `few` items get a constant length."""

    def run(gate: Gate, sort: Sort, a: Any, b: Any) -> None:
        count = gate.admit(sort.count(a))
        for item in parallel(0, _FEW if few else count):
            with when(item < count):
                sort.run(phase, item, a, b)

    run.__name__ = phase.__name__
    return lane_kernel(run)


@dataclass
class _Program(Bundle):
    rows: Buffer
    """(stages, 3): each one's place in the menu, and its two numbers."""
    baton: relay.Baton


@cache
def _all_stages(menu: Menu) -> Kernel:
    def advance(gate: Gate, program: _Program, stages: Any, *sorts: Sort) -> None:
        by_type = {type(sort): sort for sort in sorts}

        def chosen(stage: Lanes) -> Iterator[tuple[Sort, Callable, Lanes, Lanes]]:
            choice, a, b = (Lanes(program.rows[stage, column]) for column in range(3))
            for number, (sort, phase) in enumerate(menu):
                with when(choice == number):
                    yield by_type[sort], phase, a, b

        def count(stage: Lanes) -> Lanes:
            items = Variable[Any](0)
            for sort, _, a, _ in chosen(stage):
                items.value = sort.count(a)
            return gate.admit(items.value)

        for stage, item in relay.relay(program.baton, stages, count):
            for sort, phase, a, b in chosen(stage):
                sort.run(phase, item, a, b)

    return lane_kernel(advance)
