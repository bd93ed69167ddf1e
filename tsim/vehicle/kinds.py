"""Running a phase for one kind of car, where a lane group may hold both."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, wraps
from typing import Any

from tsim.compute.lanes.arithmetic import Lanes
from tsim.compute.lanes.flow import any_lane, when
from tsim.compute.lanes.tables import Table
from tsim.vehicle.state import Fleet

Phase = Callable[[Any, Lanes], None]


@dataclass
class _Masked:
    """A table whose lane groups take stores in some lanes only."""

    table: Table
    lanes: Lanes

    def group(self, index: Lanes, only: Lanes | None = None) -> Any:
        return self.table.group(index, self.lanes if only is None else self.lanes & only)

    def item(self, index: Lanes) -> Any:
        return self.table.item(index)

    def skim(self, index: Lanes) -> Lanes:
        return self.table.skim(index)


@cache
def only(kind: str, phase: Phase) -> Phase:
    """`phase`, leaving cars of the other kind as they are."""

    @wraps(phase)
    def masked(fleet: Fleet, group: Lanes) -> None:
        top_speed = fleet.parameters.group(group).classic.top_speed
        lanes = top_speed > 0 if kind == "classic" else top_speed == 0
        some: Any = copy.copy(fleet)
        some.states, some.bodies = _Masked(fleet.states, lanes), copy.copy(fleet.bodies)
        some.bodies.colliders = _Masked(fleet.bodies.colliders, lanes)
        with when(any_lane(lanes)):
            phase(some, group)

    return masked
