"""Long work in short slices. A kernel holds the interpreter, so a thread would stall a window as much."""

import math
import time
from collections.abc import Generator
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Sliced(Generic[T]):
    """A generator that pauses often, and returns its result."""

    def __init__(self, work: Generator[Any, None, T]) -> None:
        self._work = work
        self.latest: Any = None
        """What it gave at its last pause."""

    def advance(self, seconds: float) -> T | None:
        """Work for about this long. Gives the result once it is done."""
        deadline = time.perf_counter() + seconds
        try:
            while True:
                self.latest = next(self._work)
                if time.perf_counter() >= deadline:
                    return None
        except StopIteration as done:
            return done.value

    def finish(self) -> T:
        result = self.advance(math.inf)
        assert result is not None
        return result
