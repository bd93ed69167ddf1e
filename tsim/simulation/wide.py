"""A GPU's schedule: a thread for each item, and a launch wherever one item must wait for another."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from tsim.collision.colliders import Contacts
from tsim.compute import device
from tsim.compute.buffers import Buffer
from tsim.compute.flow import Variable, loop, parallel, when
from tsim.compute.gate import Gate
from tsim.compute.kernels import Bundle, Kernel, Launch, lane_kernel
from tsim.compute.lanes import Lanes, maximum, select
from tsim.particles.swarm import Swarm
from tsim.rigid.bodies import Bodies
from tsim.rigid.colouring import BY_WORLD
from tsim.rigid.constraints import Solver
from tsim.simulation.schedule import Schedule, SwarmPhase, Work, for_kind, sticks_of
from tsim.vehicle.state import Fleet

Advance = Callable[[Schedule], None]
Threads = Callable[[Any], Iterator[Lanes]]
"""Opens a kernel's loop, with a thread for each of so many items."""

_FEW = 512
_END = 1 << 30


@dataclass
class Slots(Bundle):
    """What the phases for bodies and for cars work on. Car i is also body i."""

    bodies: Bodies
    fleet: Fleet | None
    kind: str
    alone: Buffer
    """(slots,): 1 for a car that nothing else moves or feels in this frame."""


class Wide:
    """Follows the list of phases on the host, and launches them.

    Those for bodies and cars keep to their own slot, so it only counts them until a phase of another sort has
    work to do. All that are then due share one launch. With nothing touching, that is the whole frame.
    """

    def __init__(self, work: Work, gate: Gate, advance: Advance) -> None:
        self._work, self._gate, self._advance = work, gate, advance
        layout = self._layout = work.solver.bodies.layout
        self._slots = Slots(work.solver.bodies, work.fleet, work.kind, Buffer(layout.slots, np.int32))
        self._ridden = Buffer(layout.worlds, np.int32)
        self._launches: dict[tuple, Launch] = {}
        self._mark = work.fleet and _mark.bind(
            work.fleet, work.solver.contacts, self._slots.alone, self._ridden, int(work.swarm is None)
        )
        self._colours: Sequence[int] = ()
        self._done = self._due = 0
        self._compiling = True
        self.frame([BY_WORLD])  # So that the first contact does not hold up a run.
        self._compiling = False

    def frame(self, colours: Sequence[int]) -> None:
        """`colours` is empty if nothing touches anything, nor stands on it."""
        self._colours, self._done, self._due = colours, 0, 0
        if self._mark and colours and not self._compiling:
            self._mark()
        self._advance(self)
        self._catch_up()

    def _launch(self, kernel: Kernel, subjects: tuple, *numbers: int) -> None:
        key = kernel, numbers
        if key not in self._launches:
            self._launches[key] = kernel.bind(self._gate, *subjects, *numbers)
        if not self._compiling:
            self._launches[key]()

    def _catch_up(self) -> None:
        if self._due > self._done and (count := self._layout.first_scenery):
            self._launch(_over_slots(self._advance, _are_few(count)), (self._slots,), self._done, self._due)
        self._done = self._due

    def _run(self, phase: Callable, items: Callable, most: int, subjects: tuple, *numbers: int) -> None:
        self._catch_up()
        self._launch(_over(items, phase, _are_few(most)), subjects, *numbers)

    def bodies(self, phase: Callable[[Bodies, Lanes], None]) -> None:
        self._due += 1

    def cars(self, phase: Callable[[Fleet, Lanes], None], kind: str = "") -> None:
        self._due += 1

    def riders(self, phase: Callable[[Fleet, Lanes], None]) -> None:
        if self._work.fleet and self._layout.bodies and self._colours:
            self._run(phase, _ridden_worlds, self._layout.worlds, (self._work.fleet, self._ridden))

    def contacts(self, phase: Callable[[Solver, Lanes], None]) -> None:
        # No two of a colour share a moving body.
        if most := self._layout.worlds * self._layout.movers:
            solver, plan = self._work.solver, self._work.colouring
            for colour in self._colours:
                self._run(phase, _constraints, most, (solver, plan.groups, plan.colour_first), colour)

    def swarm(self, items: str, *phases: SwarmPhase) -> None:
        if (swarm := self._work.swarm) and (count := self._layout.worlds * getattr(swarm.counts, items)):
            for phase in phases:
                self._run(phase, _items, count, (swarm,), count)

    def sticks(self, phase: SwarmPhase) -> None:
        if swarm := self._work.swarm:
            sizes = np.diff(swarm.colour_first.read())
            most = self._layout.worlds * int(sizes.max(initial=0))
            for colour in range(len(sizes)):
                self._run(phase, _sticks, most, (swarm,), colour)

    def substeps(self) -> Iterator[Any]:
        return iter(range(self._work.solver.bodies.substeps))

    def particle_substeps(self) -> Iterator[Any]:
        return iter(range(self._work.swarm.substeps if self._work.swarm else 0))


class _Slot:
    """One thread follows the same list for its own body or car. It counts those phases as `Wide` does, and
    runs the ones from `first` up to `stop`. So one kernel serves every launch of them."""

    def __init__(self, slots: Slots, slot: Lanes, first: Any, stop: Any) -> None:
        self._slots, self._slot, self._count = slots, slot, Variable[Any](0)
        # A car that is alone waits for nobody, and goes through the whole frame in its first launch.
        whole_frame = 0, select(Lanes(first) == 0, _END, 0)
        self._first, self._stop = select(Lanes(slots.alone[slot]) > 0, whole_frame, (first, stop))

    def _is_due(self) -> Lanes:
        self._count.value += 1
        return (self._count.value > self._first) & (self._count.value <= self._stop)

    def bodies(self, phase: Callable[[Bodies, Lanes], None]) -> None:
        with when(self._is_due()):
            phase(self._slots.bodies, self._slot)

    def cars(self, phase: Callable[[Fleet, Lanes], None], kind: str = "") -> None:
        due, layout = self._is_due(), self._slots.bodies.layout
        if self._slots.fleet and (fitted := for_kind(self._slots.kind, kind, phase)):
            with when(due & (self._slot < layout.worlds * layout.cars)):
                fitted(self._slots.fleet, self._slot)

    def _pass(self, *arguments: Any, **named: Any) -> None:
        pass

    riders = contacts = swarm = sticks = _pass

    def substeps(self) -> Iterator[Any]:
        return loop(0, select(self._stop > 0, self._slots.bodies.substeps, 0))

    def particle_substeps(self) -> Iterator[Any]:
        return iter(())


@lane_kernel
def _mark(fleet: Fleet, contacts: Contacts, alone: Buffer, ridden: Buffer, may_be_alone: Any) -> None:
    """Find the cars that are alone, and the worlds in which a wheel stands on a body."""
    layout = fleet.bodies.layout
    for world in parallel(0, layout.worlds):
        ridden[world] = 0
    for car in parallel(0, layout.worlds * layout.cars):
        riding = fleet.states.item(car).riding > 0
        alone[car] = select(riding, 0, may_be_alone)
        with when(riding):
            ridden[car // layout.cars] = 1
    for row in parallel(0, contacts.first[layout.worlds * layout.movers]):
        manifold = contacts.manifolds.item(row)
        for member in (manifold.a, manifold.b):
            with when(member < layout.cars):
                alone[layout.slot(manifold.world, member)] = 0


def _are_few(count: int) -> bool:
    """On Vulkan, Taichi starts 131,072 threads for a loop of no constant length. A GPU drops the idle ones at
    once, but a software device takes them all through the code. There, short loops get a constant length."""
    return count <= _FEW and device.current().is_software


def _threads(gate: Gate, few: bool, count: Any) -> Iterator[Lanes]:
    count = gate.admit(count)
    for item in parallel(0, _FEW if few else count):
        with when(item < count):
            yield item


@cache
def _over_slots(advance: Advance, few: bool) -> Kernel:
    def advance_slots(gate: Gate, slots: Slots, first: Any, stop: Any) -> None:
        for slot in _threads(gate, few, slots.bodies.layout.first_scenery):
            advance(_Slot(slots, slot, first, stop))

    return lane_kernel(advance_slots)


@cache
def _over(items: Callable[..., Iterator[Lanes]], phase: Callable[[Any, Lanes], None], few: bool) -> Kernel:
    """A phase, for the items that one of the functions below gives each thread."""

    def run(gate: Gate, subject: Any, *details: Any) -> None:
        for item in items(partial(_threads, gate, few), subject, *details):
            phase(subject, item)

    run.__name__ = phase.__name__
    return lane_kernel(run)


def _items(threads: Threads, swarm: Swarm, count: Any) -> Iterator[Lanes]:
    return threads(count)


def _ridden_worlds(threads: Threads, fleet: Fleet, ridden: Buffer) -> Iterator[Lanes]:
    for world in threads(fleet.bodies.layout.worlds):
        with when(Lanes(ridden[world]) > 0):
            yield world


def _constraints(
    threads: Threads, solver: Solver, groups: Buffer, colour_first: Buffer, colour: Any
) -> Iterator[Lanes]:
    """One constraint of a colour, or all those of a small world."""
    by_world, worlds = Lanes(colour) == BY_WORLD, solver.bodies.layout.worlds
    first, stop = (Lanes(colour_first[maximum(Lanes(colour), 0) + end]) for end in (0, 1))
    for thread in threads(select(by_world, worlds, stop - first)):
        task = select(by_world, thread, 0)
        own = Lanes(groups[task, 0]), Lanes(groups[task, 1])
        yield from loop(*select(by_world, own, (first + thread, first + thread + 1)))


def _sticks(threads: Threads, swarm: Swarm, colour: Any) -> Iterator[Lanes]:
    first, stop = sticks_of(swarm, colour, (0, swarm.bodies.layout.worlds))
    for thread in threads(stop - first):
        yield first + thread
