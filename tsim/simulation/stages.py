"""What a GPU's threads work on: for each sort of phase, how many items it has, and what a thread does."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tsim.compute.buffers import Buffer
from tsim.compute.flow import Variable, loop, parallel, when
from tsim.compute.kernels import Bundle, lane_kernel
from tsim.compute.lanes import Lanes, clamp, maximum, select
from tsim.compute.taichi import ti
from tsim.particles.swarm import Swarm
from tsim.rigid.bodies import Bodies
from tsim.rigid.colouring import BY_WORLD
from tsim.rigid.constraints import Solver
from tsim.simulation.schedule import for_kind, sticks_of
from tsim.vehicle.state import Fleet

_END = 1 << 30


class Roster(Buffer):
    """The few items that have work in this frame, in no order, after their count. Left among the idle, each
    would hold up a whole warp."""

    def __init__(self, most: int) -> None:
        super().__init__(most + 1, np.int32)

    def count(self) -> Lanes:
        return Lanes(self[0])

    def item(self, index: Lanes) -> Lanes:
        return Lanes(self[clamp(index, 0, self.shape[0] - 2) + 1])

    def add(self, item: Lanes) -> None:
        self[Lanes(ti.atomic_add(self[0], 1)) + 1] = item


class Sort(Bundle):
    """`a` and `b` are a stage's own numbers."""

    def count(self, a: Any) -> Any:
        raise NotImplementedError

    def run(self, phase: Callable, item: Lanes, a: Any, b: Any) -> None:
        raise NotImplementedError


class Stage(NamedTuple):
    """All its items can run at once, when those of the stage before it have ended."""

    sort: type[Sort]
    phase: Callable
    most: int
    """Items."""
    a: int = 0
    b: int = 0


@dataclass
class Slots(Sort):
    """Bodies and cars; car i is also body i. The phase is the whole list, of which `a` up to `b` are due."""

    bodies: Bodies
    fleet: Fleet | None
    kind: str
    alone: Buffer
    """(slots,): 1 for a car that nothing else moves or feels in this frame. It goes through the whole
    frame in the first stage. With particles about, none does."""
    company: Roster | None
    """The other cars."""

    def count(self, a: Any) -> Any:
        every = self.bodies.layout.first_scenery
        if not self.company:
            return every
        return select(Lanes(a) == 0, every, self.company.count() + every - self.bodies.layout.first_body)

    def run(self, phase: Callable, item: Lanes, a: Any, b: Any) -> None:
        if self.company:
            layout, body = self.bodies.layout, item + self.bodies.layout.first_body
            listed = select(body < layout.first_scenery, body, self.company.item(body - layout.first_scenery))
            item = select(Lanes(a) == 0, item, listed)
            b = select(Lanes(self.alone[item]) > 0, _END, b)
        phase(_Slot(self, item, a, b))


@dataclass
class Riders(Sort):
    """The worlds in which a wheel stands on a body."""

    fleet: Fleet
    ridden: Buffer

    def count(self, a: Any) -> Any:
        return self.fleet.bodies.layout.worlds

    def run(self, phase: Callable, item: Lanes, a: Any, b: Any) -> None:
        with when(Lanes(self.ridden[item]) > 0):
            phase(self.fleet, item)


@dataclass
class Constraints(Sort):
    """Each constraint of the colour `a`, or else all those of each small world."""

    solver: Solver
    groups: Buffer
    colour_first: Buffer
    worlds: Roster
    """Those with contacts."""

    def _first(self, colour: Any, later: int = 0) -> Lanes:
        return Lanes(self.colour_first[maximum(Lanes(colour), 0) + later])

    def count(self, a: Any) -> Any:
        return select(Lanes(a) == BY_WORLD, self.worlds.count(), self._first(a, 1) - self._first(a))

    def run(self, phase: Callable, item: Lanes, a: Any, b: Any) -> None:
        by_world, single = Lanes(a) == BY_WORLD, self._first(a) + item
        task = select(by_world, self.worlds.item(item), 0)
        own = Lanes(self.groups[task, 0]), Lanes(self.groups[task, 1])
        for constraint in loop(*select(by_world, own, (single, single + 1))):
            phase(self.solver, constraint)


@dataclass
class SwarmItems(Sort):
    """`a` of whatever the phase takes."""

    swarm: Swarm

    def count(self, a: Any) -> Any:
        return a

    def run(self, phase: Callable, item: Lanes, a: Any, b: Any) -> None:
        phase(self.swarm, item)


@dataclass
class Sticks(Sort):
    """Those of the colour `a`."""

    swarm: Swarm

    def _bounds(self, colour: Any) -> list[Lanes]:
        return sticks_of(self.swarm, colour, (0, self.swarm.bodies.layout.worlds))

    def count(self, a: Any) -> Any:
        first, stop = self._bounds(a)
        return stop - first

    def run(self, phase: Callable, item: Lanes, a: Any, b: Any) -> None:
        phase(self.swarm, self._bounds(a)[0] + item)


class _Slot:
    """One thread follows the same list for its own body or car. It counts those phases as the host does, and
    runs the ones from `first` up to `stop`. So one kernel serves every stage of them."""

    def __init__(self, slots: Slots, slot: Lanes, first: Any, stop: Any) -> None:
        self._slots, self._slot, self._count = slots, slot, Variable[Any](0)
        self._first, self._stop = first, stop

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
        return loop(0, self._slots.bodies.substeps)

    def particle_substeps(self) -> Iterator[Any]:
        return iter(())


@lane_kernel
def mark(slots: Slots, constraints: Constraints, ridden: Buffer) -> None:
    """Find the worlds with contacts, those in which a wheel stands on a body, and the cars that are alone."""
    layout, contacts, fleet, company = (
        slots.bodies.layout,
        constraints.solver.contacts,
        slots.fleet,
        slots.company,
    )
    for roster in filter(None, (constraints.worlds, company)):
        roster[0] = 0
    for world in parallel(0, layout.worlds):
        ridden[world] = 0
        with when(Lanes(contacts.first[(world + 1) * layout.movers]) > contacts.first[world * layout.movers]):
            constraints.worlds.add(world)
    if fleet:
        for car in parallel(0, layout.worlds * layout.cars):
            riding = fleet.states.item(car).riding > 0
            slots.alone[car] = select(riding, 0, 1)
            with when(riding):
                ridden[car // layout.cars] = 1
    if company:
        for row in parallel(0, contacts.first[layout.worlds * layout.movers]):
            manifold = contacts.manifolds.item(row)
            for member in (manifold.a, manifold.b):
                with when(member < layout.cars):
                    slots.alone[layout.slot(manifold.world, member)] = 0
        for car in parallel(0, layout.worlds * layout.cars):
            with when(Lanes(slots.alone[car]) == 0):
                company.add(car)
