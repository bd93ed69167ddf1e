"""Keeping the game's speed whatever the display's rate: a fixed step, and detail that gives way first."""

import statistics

from tsim.constants import FRAME, LONGEST_CATCH_UP


class Clock:
    """Turns the time between pictures into whole frames of physics."""

    def __init__(self) -> None:
        self.share = 0.0
        """How far the picture is from the last frame but one to the last."""

    def frames(self, seconds: float) -> int:
        """How many frames are due after this much time. A stall is not made up for."""
        due, self.share = divmod(self.share + min(seconds, LONGEST_CATCH_UP) / FRAME, 1)
        return int(due)


class Governor:
    """Chooses how fine a picture the machine can keep up with."""

    LEVELS = ((1.0, 1.0), (0.7, 1.0), (0.5, 0.8), (0.25, 0.65), (0.0, 0.5))
    """The renderer's detail, and the picture's scale."""
    SPAN = 0.75
    """s of frames on which each choice rests."""

    def __init__(self, refresh_rate: float = 60) -> None:
        self.level = 0
        period = 1 / min(max(refresh_rate, 24), 60)
        self._slow, self._quick = 1.5 * period, 1.1 * period
        self._times: list[float] = []
        self._calm, self._patience = 0, 4
        self._on_trial = False

    @property
    def detail(self) -> float:
        return self.LEVELS[self.level][0]

    @property
    def scale(self) -> float:
        return self.LEVELS[self.level][1]

    @property
    def smooth(self) -> bool:
        """Whether edges are smoothed."""
        return self.level < 3

    def observe(self, seconds: float) -> None:
        self._times.append(seconds)
        if len(self._times) < 5 or sum(self._times) < self.SPAN:
            return
        usual, self._times = statistics.median(self._times), []
        self._calm = self._calm + 1 if usual < self._quick else 0
        if usual > self._slow:
            self.level = min(self.level + 1 + (usual > 2.5 * self._slow), len(self.LEVELS) - 1)
            # A finer level that failed is tried again ever more seldom, so that the picture does not pulse.
            self._patience *= 4 if self._on_trial else 1
            self._on_trial = False
        elif self._calm >= self._patience and self.level > 0:
            self.level, self._calm, self._on_trial = self.level - 1, 0, True
