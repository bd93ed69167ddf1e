"""The numbers of the cars' setups in a running simulation, and how a change to them reaches the physics."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsim.compute.lanes.tables import pooled
from tsim.engine.model import Model
from tsim.io.arguments import Array
from tsim.vehicle import chassis, classic, classic_schema
from tsim.vehicle.deriving import Values, body_centre, derive, numbers_of
from tsim.vehicle.setup import SPECS, CarSetup

Indices = NDArray[np.intp]


class Tuning:
    """A car's *item* is its place among all the cars, world by world."""

    def __init__(self, model: Model, slots: Indices, setups: Sequence[CarSetup], is_classic: NDArray) -> None:
        self.model, self.slots, self.classic = model, slots, is_classic
        distinct = {id(setup): setup for setup in setups}
        known = [numbers_of(setup) for setup in distinct.values()]
        rows = {number: row for row, number in enumerate(distinct)}
        which = [rows[id(setup)] for setup in setups]
        keys = known[0] if known else [key for key, spec in SPECS.items() if spec.low is not None]
        keys = [key for key in keys if key not in classic_schema.OWN or self.classic.any()]
        self.values = {key: np.array([numbers[key] for numbers in known], float)[None, which] for key in keys}
        """Of shape (1, cars), until a key is tuned."""
        if setups:
            _fit([table.host(slots) for table in self.tables()], self.values, self.classic, model.bodies.h)

    def tables(self) -> list[Any]:
        """Those that follow from a setup."""
        fleet: Any = self.model.fleet
        return [fleet.parameters, self.model.bodies.colliders, self.model.bodies.properties]

    def each(self, key: str) -> Array:
        """Flat, with a value for each item."""
        return np.broadcast_to(self.values[key], self.slots.shape).reshape(-1)

    def exchange(self, items: Indices, changes: Values, old: Array) -> None:
        """Note new values, and put the former ones of all keys in `old`, which is (keys, items)."""
        cars = items % len(self.classic)
        for values, row in zip(self.values.values(), old, strict=True):
            values.take(items if len(values) > 1 else cars, out=row)
        for key, values in changes.items():
            self.values[key] = np.broadcast_to(self.values[key], self.slots.shape).copy()
            self.values[key].put(items, values)


def retune(chosen: Mapping[Tuning, Indices], changes: Values) -> None:
    """For some items of simulations that were built with the same cars, with their `changes` end to end.

    Deriving takes as long for one car as for a hundred, so it is done once for them all.
    """
    first, every = next(iter(chosen)), np.concatenate(list(chosen.values()))
    old, part = np.empty((len(first.values), len(every))), slice(0)
    with ExitStack() as held:
        for tuning, items in chosen.items():
            held.enter_context(tuning.model.turn)
            part = slice(part.stop, part.stop + len(items))
            tuning.exchange(items, {key: values[part] for key, values in changes.items()}, old[:, part])
        before = dict(zip(first.values, old, strict=True))
        after, slots = {**before, **changes}, [tuning.slots.take(items) for tuning, items in chosen.items()]
        alike = zip(*(tuning.tables() for tuning in chosen), strict=True)
        _, body, _ = records = [held.enter_context(pooled(tables, slots)) for tables in alike]
        _fit(records, after, first.classic[every % len(first.classic)], first.model.bodies.h)
        # The body stays where it is, so the centre of mass moves within it.
        body.offset += body.orientation.axes().to_world(body_centre(before) - body_centre(after))


def _fit(records: list[Any], values: Values, is_classic: NDArray, h: float) -> None:
    parameters, body, properties = records
    derive(parameters, values, h)
    chassis.fit(body, properties, values)
    if is_classic.any():
        classic.derive(parameters, properties, values, is_classic)
