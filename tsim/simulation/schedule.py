"""What runs the phases of a frame, and what they work on. A CPU has a `Task` for that, and a GPU `Wide`."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from tsim.collision.colliders import Layout
from tsim.compute import device
from tsim.compute.buffers import Buffer
from tsim.compute.kernels import Bundle
from tsim.compute.lanes import Lanes
from tsim.constants import BLOCK, CREW_BODIES, PARTICLES_TO_A_BODY, TASK_BODIES
from tsim.particles.swarm import Swarm
from tsim.rigid.bodies import Bodies
from tsim.rigid.colouring import Colouring
from tsim.rigid.constraints import Solver
from tsim.vehicle import kinds
from tsim.vehicle.state import Fleet

_LINE = 16  # Integers in a cache line. Each counter has its own.
SwarmPhase = Callable[[Swarm, Lanes], None]


class Schedule(Protocol):
    """Each call runs one phase over all of its items, as if it ended before the next began.

    A phase for `bodies` or `cars` must keep to its own items, since a GPU runs those in a row without
    waiting. Neither may stand within `particle_substeps`.
    """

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


def for_kind(present: str, kind: str, phase: kinds.Phase) -> kinds.Phase | None:
    """A phase that is for one `kind` of car or for all, fitted to the kind that is `present`."""
    if kind in ("", present):
        return phase
    return kinds.only(kind, phase) if present == "mixed" else None


def _span(layout: Layout, load: int, threads: int) -> int:
    """Worlds in a task. Their cars and their bodies must each fill whole blocks."""
    least = BLOCK // math.gcd(BLOCK, layout.cars, layout.bodies)
    wanted = min(TASK_BODIES // max(load, 1), layout.worlds // threads)
    return max((wanted + least // 2) // least, 1) * least


def sticks_of(swarm: Swarm, colour: Any, worlds: tuple[Any, Any]) -> list[Lanes]:
    """Where those of one colour start and stop, for a range of worlds."""
    first, following = Lanes(swarm.colour_first[colour]), Lanes(swarm.colour_first[colour + 1])
    return [first * swarm.bodies.layout.worlds + (following - first) * world for world in worlds]
