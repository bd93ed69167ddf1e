"""`sim.raycast`."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsim.collision.colliders import Layout
from tsim.collision.raycast import Raycaster
from tsim.collision.rays.colliders import MISS
from tsim.compute.runtime import memory
from tsim.constants import MAX_COORDINATE
from tsim.errors import InputError
from tsim.io import arguments
from tsim.io.arguments import Array
from tsim.simulation.contacts import name_members

_RAY_BYTES = 300  # At the peak, with NumPy's temporaries.


class RayHits(NamedTuple):
    """What each ray met first, as arrays of shape (worlds, rays, ...)."""

    distance: Array
    """Infinite for a miss."""
    normal: Array
    """Out of what was hit; zero for a miss."""
    kind: NDArray[np.str_]
    """"car", "body", "scenery" or "ground"; "none" for a miss."""
    index: NDArray[np.intp]  # type: ignore[assignment]
    """Among that kind; -1 for a miss."""


def raycast(
    caster: Raycaster, layout: Layout, origins: ArrayLike, directions: ArrayLike, max_distance: ArrayLike
) -> RayHits:
    start, along = _vectors("origins", origins), _vectors("directions", directions)
    reach = arguments.bounded(
        "max_distance", arguments.floats("max_distance", max_distance), 0, math.inf, "m"
    )
    size = np.linalg.norm(along, axis=-1, keepdims=True)
    if not size.all():
        raise InputError("directions must not be zero")
    try:
        shape = np.broadcast_shapes((layout.worlds, 1), start.shape[:-1], along.shape[:-1], reach.shape)
    except ValueError:
        shape = ()
    if len(shape) != 2 or shape[0] != layout.worlds:
        raise InputError(
            f"origins {start.shape}, directions {along.shape} and max_distance {reach.shape} must broadcast "
            f"to (worlds, rays), with 3 after that for the first two; there are {layout.worlds} worlds"
        )
    memory.require(math.prod(shape) * _RAY_BYTES, f"{shape[1]:,} rays in each of {shape[0]:,} worlds")
    start, along = (np.broadcast_to(vectors, (*shape, 3)).reshape(-1, 3) for vectors in (start, along / size))
    worlds = np.repeat(np.arange(layout.worlds), shape[1])
    distance, normal, member = caster.cast(worlds, start, along, np.broadcast_to(reach, shape).reshape(-1))
    kind, index = name_members(layout, member.reshape(shape))
    missed = member.reshape(shape) == MISS
    kind, index = np.where(missed, "none", kind), np.where(missed, -1, index)
    return RayHits(distance.reshape(shape), normal.reshape(*shape, 3), kind, index)


def _vectors(name: str, given: ArrayLike) -> Array:
    vectors = arguments.floats(name, given)
    if vectors.shape[-1:] != (3,):
        raise InputError(f"{name} must end in an axis of 3, not have the shape {vectors.shape}")
    return arguments.bounded(name, vectors, -MAX_COORDINATE, MAX_COORDINATE)
