"""Filling the kernel cache from another process, so that a window stays alive.

Taichi holds Python's lock while it compiles, which for a CPU's step takes half a minute. It reads its cache's
index only once, so it is then started again to see what the other process has added. That would lose a GPU's
arrays, so a GPU compiles in its own process.
"""

import hashlib
import os
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

from tsim.compute.runtime import device, kernel_cache, probe, progress
from tsim.compute.runtime.tracing import program
from tsim.errors import DeviceError
from tsim.io import caches


@cache
def _edition() -> float:
    """It changes with any of the package's source."""
    return max(map(os.path.getmtime, Path(__file__).parents[2].rglob("*.py")))


def ensure(step: str, functions: list[str], *arguments: str) -> None:
    """While someone watches, have each "module:function" compile in a process of its own, unless it has."""
    if not (progress.watcher.get() and device.current().is_cpu and kernel_cache.folder):
        return
    target = device.current().width, program().config().cpu_max_num_threads
    digest = hashlib.sha256(f"{_edition()} {target} {functions} {arguments}".encode()).hexdigest()
    if caches.recall(stamp := kernel_cache.folder / f"{digest}.warm") is None:
        progress.tick(step)
        with suppress(DeviceError), ExitStack() as stack:  # After an error they are compiled here.
            for process in [stack.enter_context(probe.started(each, *arguments)) for each in functions]:
                probe.answer_of(process)
            caches.keep(stamp, b"", 1 << 13)
            device.restart()
