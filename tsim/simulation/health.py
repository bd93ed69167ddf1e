"""Finding worlds whose state is no longer made of numbers."""

import numpy as np
from numpy.typing import NDArray

from tsim.simulation import snapshots
from tsim.simulation.model import Model


def finite_worlds(model: Model) -> NDArray[np.bool_]:
    """Whether all that a snapshot would hold of each world is free of NaN and infinity."""
    worlds = np.arange(model.layout.worlds)
    finite = np.ones(len(worlds), bool)
    for table, members, slots in snapshots._parts(model).values():
        with np.errstate(all="ignore"):  # One such value spoils its record's sum, and no mask is made.
            records = np.isfinite(table.blocks()[:, :slots].sum(axis=1)).reshape(-1)
        finite &= records[model.slots(worlds, members)].all(axis=1)
    return finite
