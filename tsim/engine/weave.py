"""Which triangles and segments of a scene collide."""

import numpy as np
from numpy.typing import NDArray

from tsim.scene.description import Description
from tsim.scene.particle_entries import column


def weave_of(scene: Description) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """For each facet: three particles, and the sticks along its edges. A segment repeats its last of each.

    Segments are the edges of sheets, and any stick that is drawn and is no slack tether, if it lies in a
    chain. One that is part of a denser structure may be a brace, round which something is meant to lie.
    """
    if not scene._links:
        return np.zeros((0, 3), np.intp), np.zeros((0, 3), np.intp)
    pairs, count = np.sort(column(scene._links, "pairs"), axis=1), scene._particle_count
    drawn = np.concatenate([(links.shortest > 0) & (links.thickness > 0) for links in scene._links])
    joined = np.bincount(pairs[drawn].ravel(), minlength=count)
    chained = np.flatnonzero(drawn & (joined[pairs].min(axis=1) <= 2))
    triangles = column(scene._sheets, "triangles") if scene._sheets else np.zeros((0, 3), np.intp)
    sides = np.sort(np.stack([triangles, np.roll(triangles, -1, axis=1)], axis=-1))
    keys, firsts = np.unique(pairs @ (count, 1), return_index=True)
    edges = firsts[np.searchsorted(keys, sides @ (count, 1))]
    segments = np.union1d(chained, edges)
    particles = np.concatenate([triangles, pairs[segments][:, [0, 1, 1]]])
    return particles, np.concatenate([edges, np.repeat(segments[:, None], 3, axis=1)])
