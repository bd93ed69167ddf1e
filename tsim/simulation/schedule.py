"""Two ways to run the phases of a frame: in tasks on a CPU, and wide on a GPU. The results are the same."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol

import numpy as np

from tsim.collision.colliders import Layout
from tsim.compute import device, ti
from tsim.compute.buffers import Buffer
from tsim.compute.flow import Variable, as_long_as, loop, parallel, when
from tsim.compute.kernels import Bundle, Kernel, lane_kernel
from tsim.compute.lanes import Lanes, minimum, select
from tsim.constants import BLOCK, CREW_BODIES, PARTICLES_TO_A_BODY, TASK_BODIES
from tsim.particles.swarm import Swarm
from tsim.rigid.bodies import Bodies
from tsim.rigid.colouring import Colouring
from tsim.rigid.constraints import Solver
from tsim.vehicle import kinds
from tsim.vehicle.state import Fleet

_FEW = 1024
_LINE = 16  # Integers in a cache line. Each counter has its own.
SwarmPhase = Callable[[Swarm, Lanes], None]


class Schedule(Protocol):
    """Each call runs one phase over all of its items, and ends before the next begins."""

    def bodies(self, phase: Callable[[Bodies, Lanes], None]) -> None:
        """For each lane group of bodies, chassis included."""

    def cars(self, phase: Callable[[Fleet, Lanes], None], kind: str = "") -> None:
        """For each lane group of cars, or for those cars that are "rally" or "classic"."""

    def riders(self, phase: Callable[[Fleet, Lanes], None]) -> None:
        """For each world, if it has bodies that wheels could stand on."""

    def contacts(self, phase: Callable[[Solver, Lanes], None]) -> None:
        """For each lane group of contacts, colour by colour."""

    def swarm(self, items: str, *phases: SwarmPhase) -> None:
        """Each in turn, for every one of the items that a member of `Counts` names."""

    def sticks(self, phase: SwarmPhase) -> None:
        """For each stick, colour by colour."""

    def substeps(self) -> Iterator[Any]: ...

    def particle_substeps(self) -> Iterator[Any]:
        """Those in one rigid substep. Without particles there are none."""


@dataclass
class Work(Bundle):
    """What a frame works on, and how a CPU shares it out."""

    solver: Solver
    fleet: Fleet | None
    kind: str
    """That of all the cars, or "mixed". Kernels hold no code for a kind that is absent."""
    swarm: Swarm | None
    colouring: Colouring
    crew: Any
    """Threads that share each task."""
    counters: Buffer
    """(tasks, crew + 1, a cache line): the last stage claimed of each part, then the parts done."""

    @classmethod
    def of(cls, solver: Solver, fleet: Fleet | None, kind: str, swarm: Swarm | None, sleep: bool) -> "Work":
        layout, running = solver.bodies.layout, device.current()
        load = layout.movers + (swarm.counts.particles // PARTICLES_TO_A_BODY if swarm else 0)
        span = _span(layout, load, running.threads) if running.is_cpu else 1
        tasks = -(-layout.worlds // span)
        useful = min(span, layout.worlds) * load // CREW_BODIES
        crew = max(min(running.threads // tasks, useful), 1) if running.is_cpu else 1
        counters = Buffer((tasks if crew > 1 else 1, crew + 1, _LINE), np.int32)
        return cls(solver, fleet, kind, swarm, Colouring.of(solver, span, sleep), crew, counters)

    def for_kind(self, kind: str, phase: kinds.Phase) -> kinds.Phase | None:
        if kind in ("", self.kind):
            return phase
        return kinds.only(kind, phase) if self.kind == "mixed" else None


def _span(layout: Layout, load: int, threads: int) -> int:
    """Worlds in a task. Their cars and their bodies must each fill whole blocks."""
    least = BLOCK // math.gcd(BLOCK, layout.cars, layout.bodies)
    wanted = min(TASK_BODIES // max(load, 1), layout.worlds // threads)
    return max(wanted // least, 1) * least


class Task:
    """On a CPU, a thread takes some worlds through the whole frame, so that they stay in its cache.

    A large world has a crew of threads. Each stage is then cut into parts, which they claim: first their
    own, then any that nobody has begun. So a thread that is late, or never comes, holds nobody up.
    """

    def __init__(self, work: Work, worker: Lanes) -> None:
        self._work, self._task, self._seat = work, worker // work.crew, worker % work.crew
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
        if self._work.fleet and (fitted := self._work.for_kind(kind, phase)):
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
                for stick in self._share(*_sticks_of(swarm, colour, self._worlds)):
                    phase(swarm, stick)

    def substeps(self) -> Iterator[Any]:
        return loop(0, self._work.solver.bodies.substeps)

    def particle_substeps(self) -> Iterator[Any]:
        return loop(0, self._work.swarm.substeps) if self._work.swarm else iter(())


def _sticks_of(swarm: Swarm, colour: Any, worlds: tuple[Any, Any]) -> list[Lanes]:
    """Where those of one colour start and stop, for a range of worlds."""
    first, following = Lanes(swarm.colour_first[colour]), Lanes(swarm.colour_first[colour + 1])
    return [first * swarm.bodies.layout.worlds + (following - first) * world for world in worlds]


class Wide:
    """On a GPU, each phase is a launch of its own, with a thread for each item."""

    def __init__(self, work: Work) -> None:
        self._work, self._layout = work, work.solver.bodies.layout
        self._launches: dict[tuple, Callable[[], None]] = {}
        self.colours: list[int] = []
        """Those in use in this frame."""

    def _run(self, kernel: Kernel, *arguments: Any) -> None:
        key = kernel, arguments[-1]
        if key not in self._launches:
            self._launches[key] = kernel.bind(*arguments)
        self._launches[key]()

    def _each(self, phase: Callable[[Any, Lanes], None], subject: Any, count: int) -> None:
        self._run(_over_items(phase, _are_few(count)), subject, count)

    def bodies(self, phase: Callable[[Bodies, Lanes], None]) -> None:
        if self._layout.first_scenery:
            self._each(phase, self._work.solver.bodies, self._layout.first_scenery)

    def cars(self, phase: Callable[[Fleet, Lanes], None], kind: str = "") -> None:
        if self._work.fleet and (fitted := self._work.for_kind(kind, phase)):
            self._each(fitted, self._work.fleet, self._layout.worlds * self._layout.cars)

    def riders(self, phase: Callable[[Fleet, Lanes], None]) -> None:
        if self._work.fleet and self._layout.bodies:
            self._each(phase, self._work.fleet, self._layout.worlds)

    def contacts(self, phase: Callable[[Solver, Lanes], None]) -> None:
        colours = self._work.colouring.colours
        for colour in self.colours:
            self._run(_over_colour(phase, _are_few(colours.shape[0])), self._work.solver, colours, colour)

    def swarm(self, items: str, *phases: SwarmPhase) -> None:
        if (swarm := self._work.swarm) and (count := getattr(swarm.counts, items)):
            for phase in phases:
                self._each(phase, swarm, self._layout.worlds * count)

    def sticks(self, phase: SwarmPhase) -> None:
        if swarm := self._work.swarm:
            for colour in range(swarm.colour_first.shape[0] - 1):
                self._run(_over_sticks(phase), swarm, colour)

    def substeps(self) -> Iterator[Any]:
        return iter(range(self._work.solver.bodies.substeps))

    def particle_substeps(self) -> Iterator[Any]:
        return iter(range(self._work.swarm.substeps if self._work.swarm else 0))


def _are_few(count: int) -> bool:
    """On Vulkan, Taichi starts 131,072 threads for a loop of no constant length. A GPU drops the idle
    ones at once, but a software device runs them all, for 30 ms. There, short loops get a constant length."""
    return count <= _FEW and device.current().is_software


def _threads(count: Any, few: bool) -> Iterator[Lanes]:
    for item in parallel(0, _FEW if few else count):
        with when(item < count):
            yield item


@cache
def _over_items(phase: Callable[[Any, Lanes], None], few: bool) -> Kernel:
    def run(subject: Any, count: Any) -> None:
        for item in _threads(count, few):
            phase(subject, item)

    run.__name__ = phase.__name__
    return lane_kernel(run)


@cache
def _over_colour(phase: Callable[[Solver, Lanes], None], few: bool) -> Kernel:
    def run(solver: Solver, colours: Buffer, colour: Any) -> None:
        first = solver.contacts.first
        for row in _threads(Lanes(first[first.shape[0] - 1]), few):
            with when(Lanes(colours[row]) == colour):
                phase(solver, row)

    run.__name__ = phase.__name__
    return lane_kernel(run)


@cache
def _over_sticks(phase: SwarmPhase) -> Kernel:
    def run(swarm: Swarm, colour: Any) -> None:
        for stick in parallel(*_sticks_of(swarm, colour, (0, swarm.bodies.layout.worlds))):
            phase(swarm, stick)

    run.__name__ = phase.__name__
    return lane_kernel(run)
