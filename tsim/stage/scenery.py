"""What stands beside the road."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

FIXED_KINDS = ("tree", "rock", "barrier", "post")
LOOSE_KINDS = ("cone", "bale")
KINDS = FIXED_KINDS + LOOSE_KINDS


@dataclass(frozen=True, eq=False)
class Objects:
    """Upright things on the ground: a stage's fixed scenery, or its loose props."""

    kind: NDArray[np.uint8]
    """(n,) indices into KINDS."""
    position: NDArray[np.float64]
    """(n, 3): the middle of the base, on the ground."""
    heading: NDArray[np.float64]
    """(n,) radians."""
    size: NDArray[np.float64]
    """(n, 3): full length, width and height. A tree's is its crown's."""

    def __len__(self) -> int:
        return len(self.kind)
