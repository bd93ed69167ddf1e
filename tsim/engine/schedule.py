"""The phases of a frame, what they work on, and how a CPU's threads share the worlds."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tsim.collision.colliders import Layout
from tsim.compute.lanes.arithmetic import Lanes
from tsim.compute.runtime import device
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import Bundle
from tsim.constants import BATCH_BODIES, BLOCK, PARTICLES_TO_A_BODY, TEAM_BODIES
from tsim.driving.course import FleetOnCourse
from tsim.engine.model import Model
from tsim.particles.system import ParticleSystem
from tsim.rigid.bodies import Bodies
from tsim.rigid.colouring import Colouring
from tsim.rigid.solver import Solver
from tsim.vehicle import kinds
from tsim.vehicle.state import Fleet

_LINE = 16  # Integers in a cache line. Each counter has its own.
ParticlePhase = Callable[[ParticleSystem, Lanes], None]


class Phase(NamedTuple):
    """A function to call for every item of one sort, as if all those calls ended before the next phase's."""

    items: str
    """"bodies", "cars", "riders", "constraints", "sticks", or a member of the particles' `Counts`."""
    function: Callable[[Any, Lanes], None]


@dataclass
class Schedule:
    """The one reader of `step.advance`. It leaves out what a scene lacks, and hands on each other `Phase`.

    A phase for `bodies` or `cars` must keep to its own items, since a GPU runs those in a row without
    waiting. Neither may stand within `particle_substeps`.
    """

    take: Callable[[Phase], None]
    repeat: Callable[[Any, Any], Iterable]
    """`loop` in a kernel, and `range` on the host."""
    rigid: Bodies
    car_kind: str | None
    """That of all the cars, or "mixed", or None. Kernels hold no code for a kind that is absent."""
    system: ParticleSystem | None

    def bodies(self, function: Callable[[Bodies, Lanes], None]) -> None:
        """For each lane group of bodies, chassis included."""
        self.take(Phase("bodies", function))

    def cars(self, function: Callable[[FleetOnCourse, Lanes], None], kind: str = "") -> None:
        """For each lane group of cars, or for those cars that are "rally" or "classic"."""
        if self.car_kind and kind in ("", self.car_kind):
            self.take(Phase("cars", function))
        elif self.car_kind == "mixed":
            self.take(Phase("cars", kinds.only(kind, function)))

    def riders(self, function: Callable[[Fleet, Lanes], None]) -> None:
        """For each world, if it has bodies that wheels could stand on."""
        if self.car_kind:
            self.take(Phase("riders", function))

    def constraints(self, function: Callable[[Solver, Lanes], None]) -> None:
        """For each lane group of contacts and joints, colour by colour."""
        self.take(Phase("constraints", function))

    def particles(self, items: str, *functions: ParticlePhase) -> None:
        """Each in turn: for "sticks", colour by colour, or for the items that a member of `Counts` counts."""
        for function in functions if self.system else ():
            self.take(Phase(items, function))

    def substeps(self) -> Iterable:
        return self.repeat(0, self.rigid.substeps)

    def particle_substeps(self) -> Iterable:
        """Those in one rigid substep."""
        return self.repeat(0, self.system.substeps) if self.system else ()


@dataclass
class Work(Bundle):
    """What a frame works on, and how a CPU shares it out."""

    solver: Solver
    fleet: FleetOnCourse | None
    car_kind: str | None
    system: ParticleSystem | None
    colouring: Colouring
    team: Any
    """Threads that share each world batch."""
    counters: Buffer
    """(batches, team + 1, a cache line): the last phase claimed of each part, then the parts done."""

    def schedule(self, take: Callable[[Phase], None], repeat: Callable[[Any, Any], Iterable]) -> Schedule:
        return Schedule(take, repeat, self.solver.bodies, self.car_kind, self.system)

    @classmethod
    def of(cls, model: Model, sleep: bool) -> "Work":
        solver, system = model.solver, model.particles.system if model.particles else None
        layout, running = solver.bodies.layout, device.current()
        load = layout.movers + (system.counts.particles // PARTICLES_TO_A_BODY if system else 0)
        span = _span(layout, load, running.threads) if running.is_cpu else 1
        batches = -(-layout.worlds // span)
        useful = min(span, layout.worlds) * load // TEAM_BODIES
        team = max(min(running.threads // batches, useful), 1) if running.is_cpu else 1
        counters = Buffer((batches if team > 1 else 1, team + 1, _LINE), np.int32)
        colouring = Colouring.of(solver, span, sleep)
        return cls(solver, model.fleet, model.car_kind, system, colouring, team, counters)


def _span(layout: Layout, load: int, threads: int) -> int:
    """Worlds in a batch. Their cars and their bodies must each fill whole blocks."""
    least = BLOCK // math.gcd(BLOCK, layout.cars, layout.bodies)
    wanted = min(BATCH_BODIES // max(load, 1), layout.worlds // threads)
    return max((wanted + least // 2) // least, 1) * least


def sticks_of(system: ParticleSystem, colour: Any, worlds: tuple[Any, Any]) -> list[Lanes]:
    """Where those of one colour start and stop, for a range of worlds."""
    first, following = Lanes(system.colour_first[colour]), Lanes(system.colour_first[colour + 1])
    return [first * system.bodies.layout.worlds + (following - first) * world for world in worlds]
