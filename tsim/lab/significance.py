"""Telling a real difference between setups from the scatter between drivers."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tsim.constants import CLEAR_ERRORS, LEAST_GAIN


def standard_error(times: NDArray) -> NDArray:
    """Of the mean along the last axis. NaN for a single run."""
    count = times.shape[-1]
    return times.std(axis=-1, ddof=1) / np.sqrt(count) if count > 1 else np.full(times.shape[:-1], np.nan)


@dataclass(frozen=True)
class Gain:
    """Of one setup over another, in seconds."""

    seconds: float
    error: float
    clear: bool

    @classmethod
    def of(cls, before: NDArray, after: NDArray) -> "Gain":
        """From the times of the same drivers in each."""
        seconds, error = float(np.mean(before - after)), float(standard_error(before - after))
        return cls(seconds, error, seconds > max(CLEAR_ERRORS * error, LEAST_GAIN * float(np.mean(after))))

    def __str__(self) -> str:
        return (
            f"{self.seconds:z.2f} ± {self.error:.2f} s"
            if self.error >= 0.005
            else f"{self.seconds:z.3f} ± {self.error:.3f} s"
        )
