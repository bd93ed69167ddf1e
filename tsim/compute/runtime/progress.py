"""Keeping a window or a progress bar alive through long work."""

import gc
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
STEPS = "Compiling the picture", "Compiling the physics", "Loading the physics"
COMPILING_PICTURE, COMPILING_PHYSICS, LOADING_PHYSICS = STEPS
TICK, _RESTS, _LONGEST_REST = 0.02, 3, 0.3
"""s between updates at least; as many times as long as the last took, to slow the work little; s at most."""


class Progress:
    """How long a step will take is not known, since Taichi does not tell what its cache holds."""

    def __init__(self, show: Callable[["Progress"], None]) -> None:
        self._show, self._began = show, time.monotonic()
        self._due = self._began
        self.steps: list[str] = []
        """Those of STEPS that have begun. The last is under way."""

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    def __str__(self) -> str:
        return f"{self.steps[-1]}, {self.seconds:.0f} s" if self.steps else ""

    def tick(self, step: str = "") -> None:
        fresh = bool(step) and step not in self.steps
        self.steps += [step] * fresh
        if (began := time.monotonic()) >= self._due or fresh:
            self._show(self)
            self._due = time.monotonic() + min(_RESTS * (time.monotonic() - began), _LONGEST_REST)


watcher: ContextVar[Progress | None] = ContextVar("watcher", default=None)


@contextmanager
def watched(show: Callable[[Progress], None]) -> Iterator[Progress]:
    """Within the block `show` is called now and then. It must launch no kernel. It may raise, to give up."""
    outer, collecting = watcher.set(progress := Progress(show)), gc.isenabled()
    gc.disable()  # Tracing makes millions of objects, and little garbage.
    try:
        yield progress
    finally:
        watcher.reset(outer)
        if collecting:
            gc.enable()


def tick(step: str = "") -> None:
    """Bring this thread's watcher up to date, if it has one."""
    if progress := watcher.get():
        progress.tick(step)


def aside(work: Callable[[], T]) -> T:
    """Do long work that uses no kernel on another thread, and meanwhile keep the watcher up to date."""
    with ThreadPoolExecutor(1) as thread:
        future = thread.submit(work)
        while not wait([future], TICK).done:
            tick()
    return future.result()
