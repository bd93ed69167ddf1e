"""The last half minute of a drive: enough to show it, to plot it and to take it up again."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tsim.constants import FRAME, REWIND_FRAMES, SNAPSHOT_EVERY
from tsim.io.arguments import Array
from tsim.render.poses import Poses
from tsim.simulation.simulation import Simulation
from tsim.simulation.snapshots.snapshot import Snapshot
from tsim.vehicle.setup import CarSetup, spec_of

Inputs = Mapping[str, Any]
"""The keywords of `drive`."""
COMPUTER: Inputs = {"driver": "auto", "gear": "auto"}


@dataclass(frozen=True, eq=False)
class Moment:
    frame: int
    progress: float
    poses: tuple[Poses, ...]
    """Of car A, and of B if there is one."""
    inputs: Inputs
    """Those that led to it."""
    setup: CarSetup
    snapshot: Snapshot | None
    """Of car A's world."""


@dataclass(frozen=True, eq=False)
class Section:
    """A stretch of road as it was driven. Its first moment has a snapshot."""

    moments: Sequence[Moment]

    @property
    def start(self) -> Moment:
        return self.moments[0]

    @property
    def goal(self) -> float:
        return self.moments[-1].progress

    @property
    def length(self) -> float:
        return self.goal - self.start.progress

    @property
    def seconds(self) -> float:
        return (len(self.moments) - 1) * FRAME

    @property
    def patience(self) -> float:
        """Seconds after which a car that has not covered it is given up."""
        return 2 * self.seconds + 3


def numbers(setup: CarSetup, unlike: CarSetup | None = None) -> dict[str, float]:
    """What `tune` takes: all of a setup's numbers, or those in which another differs."""
    values = setup._values.items()
    return {k: v for k, v in values if spec_of(k).low is not None and not (unlike and unlike._values[k] == v)}


def take_up(
    sim: Simulation, snapshot: Snapshot, was: CarSetup, values: Mapping[str, Any], *, only_cars: bool = False
) -> None:
    """Restore every world, as a car with these values.

    The snapshot's position is that of the centre of mass as it `was`. Tuning afterwards keeps the body still.
    """
    sim.cars.tune(numbers(was))
    (sim._restore_cars if only_cars else sim.restore)(snapshot)
    sim.cars.tune(values)


def drive(sim: Simulation, inputs: Inputs) -> None:
    """A car with fewer gears than the inputs ask for stays in its top one."""
    if inputs["gear"] != "auto":
        inputs = {**inputs, "gear": np.minimum(inputs["gear"], sim.cars.parameter("gearbox.gears"))}
    sim.cars.drive(**inputs)


def when_passed(times: Array, progress: Array, mark: float) -> float:
    """The time at which a car first reached a mark, or NaN."""
    after = int(np.argmax(progress >= mark))
    if after == 0:
        return float(times[0]) if progress[0] == mark else math.nan
    return float(np.interp(mark, progress[after - 1 : after + 1], times[after - 1 : after + 1]))


class History:
    """A moment and a row of telemetry for each frame. The oldest always has a snapshot."""

    def __init__(self, columns: Sequence[str]) -> None:
        self.moments: list[Moment] = []
        self._index = {name: index for index, name in enumerate(columns)}
        self._rows = self._undone = np.zeros((0, len(columns)))

    def __len__(self) -> int:
        return len(self.moments)

    def __getitem__(self, column: str) -> Array:
        return self._rows[:, self._index[column]]

    def undone(self, column: str) -> Array:
        """The same column, of the drive that was last rewound."""
        return self._undone[:, self._index[column]]

    def add(self, moment: Moment, row: Array) -> None:
        stale = SNAPSHOT_EVERY * (len(self) >= REWIND_FRAMES + SNAPSHOT_EVERY)
        self.moments = [*self.moments[stale:], moment]
        self._rows = np.concatenate([self._rows[stale:], row[None]])

    def cut(self, frame: int) -> None:
        """Forget this frame and those after it."""
        kept = max(frame - self.moments[0].frame, 0) if self.moments else 0
        self._undone, self._rows, self.moments = self._rows[kept:], self._rows[:kept], self.moments[:kept]

    def clear(self) -> None:
        self.cut(0)
        self._undone = self._rows

    def resumable(self, index: int) -> int:
        """The nearest moment from which a drive can go on: one with a snapshot, or the latest."""
        last = len(self) - 1
        return last if index >= last else min(round(max(index, 0) / SNAPSHOT_EVERY) * SNAPSHOT_EVERY, last)
