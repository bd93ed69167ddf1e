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

    def order(self) -> list[int]:
        """The cars from first to last: those that have finished by their time, then the rest by progress."""
        return np.lexsort((-self.progress, self.finish_time)).tolist()  # NaN sorts last.


def clock_text(seconds: float) -> str:
    """As 1:02.35."""
    minutes, hundredths = divmod(round(max(float(seconds), 0) * 100), 6000)
    return f"{minutes}:{hundredths // 100:02}.{hundredths % 100:02}"
