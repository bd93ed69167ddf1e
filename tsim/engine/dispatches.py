"""What a GPU's threads work on: for each domain of items, how many there are and what a thread does."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tsim.compute.lanes.arithmetic import Lanes, clamp, maximum, select
from tsim.compute.lanes.flow import Variable, loop, parallel, when
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import Bundle, lane_kernel
from tsim.compute.taichi import ti
from tsim.engine.schedule import Phase, Schedule, sticks_of
from tsim.particles.system import ParticleSystem
from tsim.rigid.bodies import Bodies
from tsim.rigid.colouring import BY_WORLD
from tsim.rigid.solver import Solver
from tsim.vehicle.state import Fleet

_END = 1 << 30


class WorkList(Buffer):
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


class Domain(Bundle):
    """One sort of item. `a` and `b` are a dispatch's own numbers."""

    def count(self, a: Any) -> Any:
        raise NotImplementedError

    def run(self, phase: Callable, item: Lanes, a: Any, b: Any) -> None:
        raise NotImplementedError


class Dispatch(NamedTuple):
    """Items that can all run at once, when those of the dispatch before it have ended."""

    domain: type[Domain]
    phase: Callable
    most: int
    """Items."""
    a: int = 0
    b: int = 0


@dataclass
class Slots(Domain):
    """Bodies and cars; car i is also body i. The phase is the whole list, of which `a` up to `b` are due."""

    bodies: Bodies
    fleet: Fleet | None
    car_kind: str | None
    alone: Buffer
    """(slots,): 1 for a car that nothing else moves or feels in this frame. It goes through the whole
    frame in the first dispatch. With particles about, none does."""
    company: WorkList | None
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
        passed = Variable[Any](0)

        def take(own: Phase) -> None:
            """It counts these phases as the host does, so one kernel serves every dispatch of them."""
            if own.items in ("bodies", "cars"):
                passed.value += 1
                due, layout = (passed.value > a) & (passed.value <= b), self.bodies.layout
                with when(due if own.items == "bodies" else due & (item < layout.worlds * layout.cars)):
                    own.function(self.bodies if own.items == "bodies" else self.fleet, item)

        phase(Schedule(take, loop, self.bodies, self.car_kind, None))


@dataclass
class Riders(Domain):
    """The worlds in which a wheel stands on a body."""

    fleet: Fleet
    ridden: Buffer

    def count(self, a: Any) -> Any:
        return self.fleet.bodies.layout.worlds

    def run(self, phase: Callable, item: Lanes, a: Any, b: Any) -> None:
        with when(Lanes(self.ridden[item]) > 0):
            phase(self.fleet, item)


@dataclass
class Constraints(Domain):
    """Each constraint of the colour `a`, or else all those of each small world."""

    solver: Solver
    groups: Buffer
    colour_first: Buffer
    worlds: WorkList
    """Those with contacts."""

    def _first(self, colour: Any, later: int = 0) -> Lanes:
        return Lanes(self.colour_first[maximum(Lanes(colour), 0) + later])

    def count(self, a: Any) -> Any:
        return select(Lanes(a) == BY_WORLD, self.worlds.count(), self._first(a, 1) - self._first(a))

    def run(self, phase: Callable, item: Lanes, a: Any, b: Any) -> None:
        by_world, single = Lanes(a) == BY_WORLD, self._first(a) + item
        batch = select(by_world, self.worlds.item(item), 0)
        own = Lanes(self.groups[batch, 0]), Lanes(self.groups[batch, 1])
        for constraint in loop(*select(by_world, own, (single, single + 1))):
            phase(self.solver, constraint)


@dataclass
class ParticleItems(Domain):
    """`a` of whatever the phase takes."""

    system: ParticleSystem

    def count(self, a: Any) -> Any:
        return a

    def run(self, phase: Callable, item: Lanes, a: Any, b: Any) -> None:
        phase(self.system, item)


@dataclass
class Sticks(Domain):
    """Those of the colour `a`."""

    system: ParticleSystem

    def _bounds(self, colour: Any) -> list[Lanes]:
        return sticks_of(self.system, colour, (0, self.system.bodies.layout.worlds))

    def count(self, a: Any) -> Any:
        first, stop = self._bounds(a)
        return stop - first

    def run(self, phase: Callable, item: Lanes, a: Any, b: Any) -> None:
        phase(self.system, self._bounds(a)[0] + item)


@lane_kernel
def mark(slots: Slots, constraints: Constraints, ridden: Buffer) -> None:
    """Find the worlds with constraints, those where a wheel stands on a body, and the cars that are alone."""
    layout, graph, fleet, company = slots.bodies.layout, constraints.solver, slots.fleet, slots.company
    for work_list in filter(None, (constraints.worlds, company)):
        work_list[0] = 0
    for world in parallel(0, layout.worlds):
        ridden[world] = 0
        with when(graph.edges_of(world, world + 1).count > 0):
            constraints.worlds.add(world)
    if fleet:
        for car in parallel(0, layout.worlds * layout.cars):
            riding = fleet.states.item(car).riding > 0
            slots.alone[car] = select(riding, 0, 1)
            with when(riding):
                ridden[car // layout.cars] = 1
    if company:
        for edge in parallel(0, graph.edge_count()):
            world, *members = graph.ends(edge)
            for member in members:
                with when(member < layout.cars):
                    slots.alone[layout.slot(world, member)] = 0
        for car in parallel(0, layout.worlds * layout.cars):
            with when(Lanes(slots.alone[car]) == 0):
                company.add(car)
