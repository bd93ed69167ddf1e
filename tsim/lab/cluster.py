"""Driving batches on the workers of a dask.distributed cluster."""

import importlib.metadata
import itertools
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from numpy.typing import NDArray

from tsim.constants import BLOCK, CLUSTER_TIMEOUT
from tsim.errors import DeviceError, InputError, TsimError
from tsim.io.extras import need
from tsim.lab import trials
from tsim.lab.jobs import Progress
from tsim.lab.trials import Runs, Task

_simulator = ThreadPoolExecutor(1, "tsim")
"""On a worker. Taichi must only ever be called from the thread that started it."""


def _on_worker(function: Callable[..., Any], *arguments: Any) -> Any:
    return _simulator.submit(function, *arguments).result()


@contextmanager
def connect(address: str, device: str, say: Callable[[str], None]) -> Iterator["Cluster"]:
    """Fail now unless the scheduler answers, and has workers that can all do the job."""
    dask = need("distributed", "cluster")
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # Its faults are reported here.
    try:
        client = dask.Client(address, timeout=CLUSTER_TIMEOUT, set_as_default=False)
    except (OSError, ValueError, RuntimeError, AssertionError, OverflowError) as error:
        raise InputError(f"--scheduler {address}: no Dask scheduler answers there ({error})") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=CLUSTER_TIMEOUT)
        except TimeoutError:
            raise InputError(
                f"--scheduler {address}: it has no workers. Start some: dask worker {address}"
            ) from None
        own = importlib.metadata.version("tsim-rally")
        for worker, found in client.run(importlib.metadata.version, "tsim-rally", on_error="return").items():
            if found != own:
                has = f"tsim {found}" if isinstance(found, str) else "no tsim"
                raise DeviceError(f"the worker {worker} has {has}. Install tsim {own} there")
        capacities = client.run(_on_worker, trials.capacity, device, on_error="return")
        for worker, found in capacities.items():
            if isinstance(found, Exception):
                raise DeviceError(f"the worker {worker} cannot start: {found}")
        yield Cluster(dask, client, device, list(capacities.values()), say)


class Cluster:
    """A `Runner`. The scheduler gives a lost worker's batches to others, and workers may join at any time."""

    def __init__(
        self, dask: Any, client: Any, device: str, capacities: list[int], say: Callable[[str], None]
    ) -> None:
        self._dask, self._client, self._device, self._say = dask, client, device, say
        self._capacity, self._workers = min(capacities), len(capacities)

    def __str__(self) -> str:
        return f"{self._workers} Dask worker{'s' * (self._workers != 1)}"

    def batch_size(self, runs: int) -> int:
        return min(max(-(-runs // self._workers), BLOCK), self._capacity)

    def drive(
        self, trial: Task, batches: Sequence[Runs], progress: Progress
    ) -> Iterator[tuple[int, NDArray]]:
        waiting = enumerate(batches)
        sent: dict[Any, int] = {}
        try:
            while True:
                # A few each, so that no worker idles and the scheduler never holds the whole job.
                for index, runs in itertools.islice(waiting, max(3 * self._count_workers() - len(sent), 0)):
                    task = _on_worker, trial.run, runs, self._device
                    sent[self._client.submit(*task, pure=False)] = index
                if not sent:
                    return
                for future in self._some_of(list(sent)):
                    yield sent.pop(future), future.result()
        except self._dask.KilledWorker:
            raise TsimError("one batch has killed several workers in turn. Try a smaller --batch") from None
        except (CancelledError, OSError, self._dask.client.ClosedClientError):
            raise TsimError("the connection to the scheduler was lost") from None

    def _count_workers(self) -> int:
        """At least one, so that work waits for them if there are none."""
        if self._client.status != "running":
            raise ConnectionError
        before, self._workers = self._workers, len(self._client.nthreads())
        if before and not self._workers:
            self._say("The cluster has no workers left. Waiting for one; Ctrl-C keeps what is done")
        return max(self._workers, 1)

    def _some_of(self, futures: list[Any]) -> list[Any]:
        """Those that have ended, as soon as one has, or none after a second."""
        for _ in range(50):
            if ended := [future for future in futures if future.done()]:
                return ended
            time.sleep(0.02)
        return []
