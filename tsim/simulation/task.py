"""A CPU's schedule: the whole frame in one launch."""

from collections.abc import Callable, Iterator
from typing import Any

from tsim.compute import device
from tsim.compute.flow import Variable, as_long_as, loop, thread_number, when
from tsim.compute.lanes import Lanes, minimum, select
from tsim.compute.taichi import ti
from tsim.rigid.bodies import Bodies
from tsim.rigid.constraints import Solver
from tsim.simulation.schedule import SwarmPhase, Work, for_kind, sticks_of
from tsim.vehicle.state import Fleet


class Task:
    """On a CPU, a thread takes some worlds through the whole frame, so that they stay in its cache.

    A large world has a crew of threads. Each stage is then cut into parts, which they claim: first their
    own, which is the same in every frame, then any that nobody has begun. So a thread that is late, or
    never comes, holds nobody up.
    """

    def __init__(self, work: Work, worker: Lanes) -> None:
        self._work, self._task, self._seat = work, worker // work.crew, thread_number() % work.crew
        self._stage: Variable[Any] = Variable(0)
        layout, span, width = work.solver.bodies.layout, work.colouring.span, device.current().width
        self._worlds = self._task * span, minimum((self._task + 1) * span, layout.worlds)
        self._cars, self._bodies = (
            [(world * count + first + (width - 1)) // width for world in self._worlds]
            for first, count in ((0, layout.cars), (layout.first_body, layout.bodies))
        )

    def _share(self, start: Lanes, stop: Lanes) -> Iterator[Lanes]:
        work, count = self._work, stop - start
        crew, shared = work.crew, Lanes(work.crew) > 1

        def counter(index: Any) -> Any:
            return work.counters[self._task, index, 0]

        with when(count > 0):
            self._stage.value += 1
            for turn in loop(0, crew):
                mine, bounds = Variable(Lanes(work.crew) == 1), Variable((start, stop))
                with when(shared):
                    part, stage = (self._seat + turn) % crew, self._stage.value
                    mine.value = Lanes(ti.atomic_max(counter(part), stage)) < stage
                    bounds.value = start + count * part // crew, start + count * (part + 1) // crew
                with when(mine.value):
                    yield from loop(*bounds.value)
                    with when(shared):
                        Lanes(ti.atomic_add(counter(crew), 1))
            with when(shared):
                for _ in as_long_as(lambda: Lanes(ti.atomic_or(counter(crew), 0)) < self._stage.value * crew):
                    pass

    def bodies(self, phase: Callable[[Bodies, Lanes], None]) -> None:
        (start, stop), (first, last) = self._cars, self._bodies
        for group in self._share(start, stop + last - first):
            phase(self._work.solver.bodies, select(group < stop, group, group - stop + first))

    def cars(self, phase: Callable[[Fleet, Lanes], None], kind: str = "") -> None:
        if self._work.fleet and (fitted := for_kind(self._work.kind, kind, phase)):
            for group in self._share(*self._cars):
                fitted(self._work.fleet, group)

    def riders(self, phase: Callable[[Fleet, Lanes], None]) -> None:
        if self._work.fleet:
            with when(self._bodies[1] > self._bodies[0]):
                for world in self._share(*self._worlds):
                    phase(self._work.fleet, world)

    def contacts(self, phase: Callable[[Solver, Lanes], None]) -> None:
        plan = self._work.colouring
        start, end = Variable(Lanes(plan.groups[self._task, 0])), Lanes(plan.groups[self._task, 1])
        for _ in as_long_as(lambda: start.value < end):
            stop = select(Lanes(self._work.crew) > 1, Lanes(plan.colour_stop[start.value]), end)
            for group in self._share(start.value, stop):
                phase(self._work.solver, group)
            start.value = stop

    def swarm(self, items: str, *phases: SwarmPhase) -> None:
        if swarm := self._work.swarm:
            for phase in phases:
                for item in self._share(*(world * getattr(swarm.counts, items) for world in self._worlds)):
                    phase(swarm, item)

    def sticks(self, phase: SwarmPhase) -> None:
        if swarm := self._work.swarm:
            for colour in loop(0, swarm.colour_first.shape[0] - 1):
                for stick in self._share(*sticks_of(swarm, colour, self._worlds)):
                    phase(swarm, stick)

    def substeps(self) -> Iterator[Any]:
        return loop(0, self._work.solver.bodies.substeps)

    def particle_substeps(self) -> Iterator[Any]:
        return loop(0, self._work.swarm.substeps) if self._work.swarm else iter(())
