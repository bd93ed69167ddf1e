"""The road as arrays: evenly spaced samples of its centre line."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Road:
    """Sample i lies at progress `i * spacing - start`, measured in plan.

    A closed road starts at sample 0 and does not repeat it: its length is `n * spacing`. An open one has a
    run-up for the grid before its start line, and a run-off to stop on after its finish.
    """

    position: NDArray[np.float64]
    """(n, 3), on the ground."""
    heading: NDArray[np.float64]
    """(n,) radians, unwrapped."""
    curvature: NDArray[np.float64]
    """(n,) 1/m, positive to the left."""
    width_left: NDArray[np.float64]
    """(n,) metres from the centre line to the edge."""
    width_right: NDArray[np.float64]
    bank: NDArray[np.float64]
    """(n,) the ground's rise for each metre to the left."""
    surface: NDArray[np.uint8]
    """(n,) as `surface_index` numbers them."""
    spacing: float
    """Metres between samples, about 1."""
    start: float
    """Metres from sample 0 to the start line."""
    length: float
    """Metres from the start line to the finish, or round one lap."""
    closed: bool
