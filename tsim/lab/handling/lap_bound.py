"""The lap that a car's envelope allows: a point mass on the racing line, always at the envelope's edge.

It takes crests and dips no faster than the computer driver, since it cannot fly.
"""

from collections.abc import Generator, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tsim.constants import GRAVITY, TOP_SPEED
from tsim.driving.racing_line import Line, grade, racing_line
from tsim.driving.speed_plan import ceiling, dips
from tsim.ground.road import Road
from tsim.ground.surfaces import SURFACES
from tsim.io.arguments import Array
from tsim.lab.handling import envelope
from tsim.lab.handling.envelope import SHARES, Envelope
from tsim.vehicle.setup import CarSetup
from tsim.vehicle.spans import size_of

_SPEEDS = np.linspace(0, TOP_SPEED, 281)
_SHARES = np.linspace(0, 1, 201)
_SLICE = 2000  # Samples between pauses.


@dataclass(frozen=True, eq=False)
class Bound:
    """A flying lap of a circuit, or an open road from a standing start."""

    progress: Array
    speed: Array
    time: Array
    """When it passes each progress."""
    closed: bool

    @property
    def seconds(self) -> float:
        return float(self.time[-1])

    def at(self, progress: Array) -> tuple[Array, Array]:
        """Its speed and its time at any progress, through the laps."""
        laps, within = np.divmod(progress, self.progress[-1]) if self.closed else (0, progress)
        speed, time = (np.interp(within, self.progress, values) for values in (self.speed, self.time))
        return speed, time + laps * self.seconds

    def unused(self, time: Array, progress: Array) -> Array:
        """The seconds that a drive has lost to it since the drive's first moment."""
        lost = time - self.at(progress)[1]
        return lost - lost[0]


def _tables(limits: Envelope) -> tuple[Array, Array, Array]:
    """On fine grids: the most across at each speed; and the least and most along at each share of it."""

    def by_speed(values: Array) -> Array:
        return np.interp(_SPEEDS**2, limits.speeds**2, values)  # Wings and drag go with the square.

    braking, driving = (
        np.transpose(
            [by_speed(column) for column in np.transpose([np.interp(_SHARES, SHARES, row) for row in rows])]
        )
        for rows in (limits.braking, limits.driving)
    )
    straight = np.interp(_SPEEDS, *limits.launch)[:, None]
    driving = np.where(driving > 0, driving * straight / np.maximum(driving[:, :1], 1e-6), driving)
    return by_speed(limits.lateral), braking, driving


def bounding(
    road: Road, line: Line, envelopes: Mapping[int, Envelope], start: float = 0.0
) -> Generator[None, None, Bound]:
    """`envelopes` are by the index of their surface. An open road is driven from the progress `start`."""
    count, tables = len(road.heading), {surface: _tables(limits) for surface, limits in envelopes.items()}
    bend, banking = np.abs(line.curvature), -GRAVITY * road.bank * np.sign(line.curvature)
    dip, slope, metres = dips(road) / GRAVITY, GRAVITY * grade(road), line.stretch * road.spacing

    def load(at: int | slice, square: Array) -> Array:
        return np.clip(1 + square * dip[at], 0.3, 1.5)

    square, highest = np.zeros(count), ceiling(road, bend)
    for _ in range(30):  # Up to the speed at which each bend takes all the grip.
        grip = np.zeros(count)
        for surface, (lateral, *_) in tables.items():
            grip = np.where(road.surface == surface, np.interp(square, _SPEEDS**2, lateral), grip)
        grip = np.maximum(grip * load(slice(None), square) + banking, 1e-3)
        square = (square + np.minimum(grip / (bend + 1e-9), highest)) / 2

    def change(at: int, square: float, kind: int) -> float:
        """Of the squared speed over one sample, braking or driving."""
        table, row, pressed = (
            tables[road.surface[at]],
            round(square**0.5 / _SPEEDS[1]),
            min(max(1 + square * dip[at], 0.3), 1.5),
        )
        share = abs(square * bend[at] - banking[at]) / (table[0][row] * pressed)
        along = table[kind][row, round(min(share, 1) / _SHARES[1])]
        return 2 * metres[at] * (along * (pressed if kind == 1 else 1) - slope[at])

    first = 0 if road.closed else round((road.start + start) / road.spacing)
    order = np.arange(2 * count + 1) % count if road.closed else np.arange(first, count)
    if not road.closed:
        square[first] = 0
    for kind, steps, sense in ((1, order[::-1].tolist(), -1), (2, order.tolist(), 1)):
        for index, (at, following) in enumerate(pairwise(steps)):
            square[following] = min(
                square[following], max(square[at] + sense * change(at, square[at], kind), 0.01)
            )
            if index % _SLICE == 0:
                yield

    rows = (
        order[: count + 1]
        if road.closed
        else order[: round((road.start + road.length) / road.spacing) - first + 1]
    )
    speed = np.sqrt(square[rows])
    time = np.append(0, np.cumsum((metres[rows[1:]] + metres[rows[:-1]]) / (speed[1:] + speed[:-1])))
    return Bound((first + np.arange(len(rows))) * road.spacing - road.start, speed, time, road.closed)


def measuring(
    setup: CarSetup, road: Road, device: str, start: float = 0.0
) -> Generator[None, None, tuple[Bound, Envelope]]:
    """The bound, and the envelope on the road's main surface."""
    envelopes = {}
    for surface in np.unique(road.surface).tolist():
        envelopes[surface] = yield from envelope.measuring(setup, list(SURFACES)[surface], device)
    bound = yield from bounding(road, racing_line(road, size_of(setup["chassis.width"])), envelopes, start)
    return bound, envelopes[int(np.bincount(road.surface).argmax())]
