"""A GPU's schedule: a thread for each item."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from tsim.compute import device
from tsim.compute.buffers import Buffer
from tsim.compute.flow import parallel, when
from tsim.compute.kernels import Kernel, lane_kernel
from tsim.compute.lanes import Lanes
from tsim.particles.swarm import Swarm
from tsim.rigid.bodies import Bodies
from tsim.rigid.constraints import Solver
from tsim.simulation.schedule import SwarmPhase, Work, sticks_of
from tsim.vehicle.state import Fleet

_FEW = 1024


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
        for stick in parallel(*sticks_of(swarm, colour, (0, swarm.bodies.layout.worlds))):
            phase(swarm, stick)

    run.__name__ = phase.__name__
    return lane_kernel(run)
