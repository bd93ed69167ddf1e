"""How many threads a simulation should use, when other programs want the cores too.

Threads that share a world wait for each other many times in a frame, so one that has lost its core holds up
all the rest. Whether fewer would be quicker depends on the scene, and is found by trying. Results never
depend on the number of threads.
"""

_WINDOW = 0.05
"""Seconds of frames that make one measurement."""
_LOST_CORES = 0.25
"""Fewer threads are tried once so much of a core has gone to others."""
_FIRST_HOLD, _LONGEST_HOLD = 8, 128
"""Windows for which the winner of a trial stays. It doubles each time that the same number wins."""


class ThreadBudget:
    def __init__(self, most: int) -> None:
        self.threads = self._most = self._winner = most
        self._frames, self._seconds, self._processor_seconds = 0, 0.0, 0.0
        self._rival: tuple[int, float] | None = None
        """During a trial: the number of threads before it, and their seconds for a frame."""
        self._hold, self._held_for = _FIRST_HOLD // 2, 0
        self._losing_pace = 0.0

    def note(self, seconds: float, processor_seconds: float) -> None:
        """Add a frame's time by the clock, and that for which the process ran on all cores together."""
        self._frames += 1
        self._seconds += seconds
        self._processor_seconds += processor_seconds
        if self._seconds >= _WINDOW:
            self._judge(self._seconds / self._frames, self._processor_seconds / self._seconds)
            self._frames, self._seconds, self._processor_seconds = 0, 0.0, 0.0

    def _judge(self, pace: float, cores: float) -> None:
        starved = self.threads > 1 and cores < self.threads - _LOST_CORES
        if self._rival:
            (before, their_pace), self._rival = self._rival, None
            self.threads = before if their_pace < pace else self.threads
            self._hold = min(2 * self._hold, _LONGEST_HOLD) if self.threads == self._winner else _FIRST_HOLD
            self._winner, self._held_for = self.threads, self._hold
            self._losing_pace = max(pace, their_pace)
        elif self._held_for and not (starved and pace > self._losing_pace):  # It may have won by luck.
            self._held_for -= 1
        elif starved:
            self._rival, self.threads = (self.threads, pace), max(min(int(cores), self.threads - 1), 1)
        elif self.threads < self._most:
            self._rival, self.threads = (self.threads, pace), self._most
