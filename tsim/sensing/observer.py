"""The observations of every car in a simulation."""

import math
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsim.collision.rays.canopy import Canopy
from tsim.collision.rays.colliders import Targets
from tsim.compute.lanes.tables import Table, slot_of
from tsim.compute.runtime import device, memory
from tsim.compute.runtime.buffers import Buffer
from tsim.constants import MAX_OPPONENTS, MAX_RAYS
from tsim.errors import InputError
from tsim.io import arguments
from tsim.sensing import lidar, task
from tsim.sensing.tensors import Arrays
from tsim.simulation.simulation import Simulation

_OPPONENT_LIMITS = (100, 100, 100, 100, math.pi, 100)
"""Forward and left; its velocity against the car's own, likewise; its heading; its lead along the road."""
_NOBODY = (-100, 0, 0, 0, 0, -100)
_CROWDED = 256  # Cars on one stage, from which it pays to sort them.
_SORT_EVERY = 8  # Scans.


@dataclass(frozen=True)
class Sensors:
    """What is observed besides the car and the road."""

    rays: int = 0
    field_deg: float = 180.0
    road_edges: bool = False
    opponents: int = 0

    def __post_init__(self) -> None:
        arguments.whole_number("rays", self.rays, 0, MAX_RAYS)
        arguments.bounded("field_deg", arguments.shaped("field_deg", self.field_deg, (), math.inf), 0, 360)
        arguments.switch("road_edges", self.road_edges)
        arguments.whole_number("opponents", self.opponents, 0, MAX_OPPONENTS)

    def limits(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The least and the most of each observation."""
        others = _OPPONENT_LIMITS * self.opponents
        high = np.array([*task.LIMITS, *[lidar.RANGE] * self.rays, *others], np.float32)
        low = -high
        low[len(task.LIMITS) :][: self.rays] = 0
        return low, high

    def angles(self) -> NDArray[np.float64]:
        """Evenly from left to right. In a whole circle the last does not repeat the first."""
        half = math.radians(self.field_deg) / 2 * (self.rays > 1)
        return np.linspace(half, -half, self.rays, endpoint=self.field_deg < 360)


class Observer:
    def __init__(self, sim: Simulation, sensors: Sensors) -> None:
        fleet, collisions, count = sim._model.fleet, sim._model.collisions, sim.cars._slots.size
        if fleet is None:
            raise InputError("the simulation has no car to observe from")
        memory.require(count * 12 * len(sensors.limits()[0]), f"the observations of {count:,} cars")
        self._cars, self._sensors = sim.cars, sensors
        seen = Buffer((count, len(task.LIMITS) + sensors.rays))
        self.task = task.Task(
            fleet, Buffer((count, 3)), Table(task.Before, count), seen, Table(task.Outcome, count)
        )
        self.launches = [task.observe.bind(self.task, -(-count // device.current().width))]
        self._order = Buffer.of(np.arange(count), constant=True)
        self._scans = cycle(range(_SORT_EVERY))
        if sensors.rays:
            fan = Buffer.of(
                np.column_stack([np.cos(sensors.angles()), np.sin(sensors.angles())]), constant=True
            )
            edges = int(sensors.road_edges and not fleet.course.endless)
            world = Targets.of(collisions), fleet.ground, Canopy.of(fleet.ground, collisions.ground_bounds)
            self.launches.append(lidar.scan.bind(*world, self._order, fan, edges, seen))

    def __call__(self) -> NDArray[np.float32]:
        for launch in self.launches:
            launch()
        return self.read(Arrays()).copy()

    def read(self, exchange: Arrays) -> Any:
        """(worlds × cars, n), from one round of the `launches` to the next. Those update the outcomes too."""
        if self._sensors.rays:
            self._sort_cars()
        seen = exchange.whole(self.task.observations)
        if self._sensors.opponents:
            return exchange.library.hstack([seen, exchange.wrap(self._opponents())])
        return seen

    def outcomes(self) -> NDArray[np.float32]:
        """On the host, with a row for each slot of an `Outcome`."""
        table = self.task.outcomes
        return table.blocks().swapaxes(0, 1).reshape(table.slots, -1)[:, : table.count]

    def _sort_cars(self) -> None:
        """Along the road, for the next scans. Neighbours see the same trees, which so stay in the cache."""
        if next(self._scans) == 0 and self.task.outcomes.count >= _CROWDED and device.current().is_cpu:
            self._order.edit()[:] = self.outcomes()[slot_of(task.Outcome, "progress")].argsort()

    def _opponents(self) -> NDArray[np.float32]:
        """The nearest first, in level axes that turn with the car's nose."""
        cars, wanted = self._cars, self._sensors.opponents
        place, motion = (vectors[..., :2] @ (1, 1j) for vectors in (cars.position, cars.velocity))
        nose, worlds = np.exp(1j * cars.heading), np.arange(len(place))[:, None, None]
        apart = np.abs(place[:, None] - place[..., None])
        apart[:, np.eye(len(cars), dtype=bool)] = -1
        nearest = np.argsort(apart, kind="stable")[..., 1 : wanted + 1]
        back, progress = nose.conj()[..., None], cars.progress
        away, closing = ((each[worlds, nearest] - each[..., None]) * back for each in (place, motion))
        facing, lead = np.angle(nose[worlds, nearest] * back), progress[worlds, nearest] - progress[..., None]
        seen = np.tile(np.float32(_NOBODY), (*place.shape, wanted, 1))  # type: ignore[arg-type]
        found = np.stack([away.real, away.imag, closing.real, closing.imag, facing, lead], axis=-1)
        seen[:, :, : nearest.shape[-1]] = np.clip(np.nan_to_num(found), -100, 100)
        return seen.reshape(place.size, -1)


def observe(
    sim: Simulation, *, rays: int = 0, field_deg: float = 180.0, road_edges: bool = False, opponents: int = 0
) -> NDArray[np.float32]:
    """What the environments would observe of each car now, with the shape (worlds, cars, n).

    Args:
        sim: Any simulation that has cars.
        rays, field_deg, road_edges, opponents: As the environments' options of those names.
    """
    if not isinstance(sim, Simulation):
        raise InputError(f"observe takes a Simulation, as Scene.build gives, not {sim!r:.60}")
    sensors = Sensors(rays, field_deg, road_edges, opponents)
    with sim._turn:
        if sim._observer is None or sim._observer._sensors != sensors:
            sim._observer = Observer(sim, sensors)
        return sim._observer().reshape(sim.worlds, len(sim.cars), -1)
