"""A stage against the clock: cars start one by one, and are placed by their times along the road."""

import numpy as np
from numpy.typing import NDArray

from tsim.constants import FRAME_RATE
from tsim.game.dash import places
from tsim.game.plan import Plan
from tsim.io.arguments import Array
from tsim.simulation.simulation import Simulation

COUNTDOWN, INTERVAL = 3 * FRAME_RATE, 5 * FRAME_RATE
"""Frames: before a start, and between those of two cars."""
_MARK = 25.0
"""m between the points at which times are compared."""


class Intervals:
    def __init__(self, plan: Plan, sim: Simulation, computers: NDArray[np.bool_]) -> None:
        """For a simulation that has just been reset. The computer is to drive the cars of the mask."""
        assert plan.leg
        self._cars, self._computers, self._turn = sim.cars, computers, np.argsort(plan.leg.order)
        self._slots = plan.slots(len(self._turn))
        self.starts = self._turn * INTERVAL
        """The frame of each car's green light."""
        self._pace = np.full(int(plan.laps * plan.stage.length / _MARK) + 1, np.nan)
        """At each mark, the time of whoever came by first."""
        self._marks, self._gaps = np.zeros(len(self._turn), int), np.full(len(self._turn), np.nan)
        self._cars.drive(driver="manual", brake=1)
        self._line_up(0)

    def _line_up(self, turn: int) -> None:
        """Those that wait move up, so that all start from the same spot."""
        progress, offset = (row[np.maximum(self._turn - turn, 0)] for row in self._slots)
        self._cars.place(progress=progress, offset=offset, where=self._turn >= turn)

    def marshal(self, frame: int) -> None:
        """Before the step that follows so many frames."""
        turn, since = divmod(frame + COUNTDOWN, INTERVAL)
        if turn < len(self._turn) and since in (0, COUNTDOWN):
            self._line_up(turn)
            if since:
                self._cars.drive(brake=0, where=self._turn == turn)
                self._cars.drive(driver="auto", where=(self._turn == turn) & self._computers)

    def places(self, clock: Array, progress: Array, finish_time: Array) -> NDArray[np.intp]:
        """By each car's time at the last mark that it passed, against the others' there."""
        marks = np.clip(np.nan_to_num(progress) // _MARK, 0, len(self._pace) - 1).astype(int)
        finished = np.isfinite(finish_time)
        for car in np.flatnonzero((marks > self._marks) & (clock > 0)):
            if np.isnan(self._pace[marks[car]]):
                self._pace[marks[car]] = clock[car]
            self._marks[car], self._gaps[car] = marks[car], clock[car] - self._pace[marks[car]]
        if finished.any():
            self._gaps[finished] = (
                finish_time[finished] - finish_time[finished][self._turn[finished].argmin()]
            )
        return places(self._gaps, self._turn)
