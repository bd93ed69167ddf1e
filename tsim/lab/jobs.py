"""Cutting many runs into batches, and keeping each as it ends."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from tsim.compute.runtime.device import current
from tsim.lab import trials
from tsim.lab.journal import Journal
from tsim.lab.trials import Runs, Task

Progress = Callable[[float], None]


class Runner(Protocol):
    """Where batches are driven. `str` describes it."""

    def batch_size(self, runs: int) -> int: ...

    def drive(
        self, trial: Task, batches: Sequence[Runs], progress: Progress
    ) -> Iterator[tuple[int, NDArray]]:
        """Each batch's index and results, in any order. `progress` hears of runs that are part done."""


class InProcess:
    def __init__(self, device: str) -> None:
        self._device, self._capacity = device, trials.capacity(device)

    def __str__(self) -> str:
        return str(current())

    def batch_size(self, runs: int) -> int:
        return self._capacity

    def drive(
        self, trial: Task, batches: Sequence[Runs], progress: Progress
    ) -> Iterator[tuple[int, NDArray]]:
        for index, runs in enumerate(batches):
            yield index, trial.run(runs, self._device, progress)


class Job:
    """Drives only what its journal does not hold already. `batch` caps the runs that are driven at once."""

    def __init__(self, runner: Runner, journal: Journal, batch: int | None = None) -> None:
        self._runner, self.journal, self._batch = runner, journal, batch
        self.progress: Progress = lambda runs: None
        """Hears how many runs are done, over all calls of `run`."""
        self._done = 0

    def run(self, trial: Task, runs: Runs) -> NDArray:
        """A result of the journal's kind for each run."""
        fingerprint = trials.fingerprint(trial, runs)
        results, known = self.journal.recall(fingerprint, len(runs))
        self._count(int(known.sum()))
        if left := int((~known).sum()):
            size = self._runner.batch_size(left)
            parts = np.array_split(np.flatnonzero(~known), -(-left // min(size, self._batch or size)))
            batches = [runs[rows] for rows in parts]
            for index, found in self._runner.drive(
                trial, batches, lambda part: self.progress(self._done + part)
            ):
                self.journal.add(fingerprint, parts[index], found)
                results[parts[index]] = found
                self._count(len(found))
        return results

    def _count(self, runs: int) -> None:
        self._done += runs
        self.progress(self._done)
