"""Launching a whole frame without waiting for the device.

The host guesses how much room and how many launches the frame will need. A kernel that finds the guess too
small sets the `OverflowFlag`, and those after it then change nothing. Once the frame is over the host reads
what was needed, and launches the rest again. So a guess shows in the time of a frame, never in its results.
"""

from typing import Any

import numpy as np

from tsim.compute.lanes.arithmetic import Lanes, select
from tsim.compute.runtime.buffers import Buffer
from tsim.constants import FORECAST_FRAMES


class OverflowFlag(Buffer):
    """One flag on the device: 0 while all guesses have held."""

    def __init__(self) -> None:
        super().__init__(1, np.int32)

    def unless_set(self, count: Any) -> Lanes:
        """In a kernel: the length of a loop, or 0 while the flag is set."""
        return select(Lanes(self[0]) == 0, count, 0)

    def clear(self) -> None:
        self.edit()[0] = 0


class Forecast:
    """How many of something the next frame will need: the most that recent frames did."""

    def __init__(self, expected: int = 0) -> None:
        self.expected, self._peak, self._age = expected, 0, 0

    def note(self, needed: int) -> None:
        self.expected, self._peak = max(self.expected, needed), max(self._peak, needed)
        self._age += 1
        if self._age == FORECAST_FRAMES:
            self.expected, self._peak, self._age = self._peak, 0, 0
