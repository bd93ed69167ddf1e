"""What the HUD shows of each car at one moment."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Dash:
    """Each array has one value for each car."""

    speed: NDArray
    gear: NDArray
    """NaN for a car without a gearbox."""
    revs: NDArray
    """The share of the engine's limit."""
    progress: NDArray
    finish_time: NDArray
    clock: NDArray
    """Seconds since the car's own start, and negative before it."""
    place: NDArray
    """From 1 for the leader."""

    def order(self) -> list[int]:
        """The cars from first to last."""
        return np.argsort(self.place, kind="stable").tolist()


def places(*keys: NDArray) -> NDArray[np.intp]:
    """From 1, along the last axis, by the first key and then the next. Less is better, and NaN is worst."""
    return np.argsort(np.lexsort(keys[::-1])) + 1


def clock_text(seconds: float) -> str:
    """As 1:02.35."""
    minutes, hundredths = divmod(round(max(float(seconds), 0) * 100), 6000)
    return f"{minutes}:{hundredths // 100:02}.{hundredths % 100:02}"
