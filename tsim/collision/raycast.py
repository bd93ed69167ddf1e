"""Many rays at once, each against one world's members, the scenery and the ground."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsim.collision.pipeline import Collisions
from tsim.collision.rays.canopy import Canopy
from tsim.collision.rays.colliders import MISS, Hit, Targets, to_colliders
from tsim.collision.rays.ground import to_ground
from tsim.collision.rays.walk import Ray
from tsim.compute.lanes.arithmetic import Lanes, select
from tsim.compute.lanes.flow import parallel, widen
from tsim.compute.lanes.tables import Record, Table
from tsim.compute.lanes.vectors import stack, unit, unstack
from tsim.compute.runtime import device
from tsim.compute.runtime.kernels import lane_kernel
from tsim.constants import ANCHOR_GRID, MAX_RAY_LENGTH
from tsim.ground.query import Ground

_CLOSE = 1e-5  # Metres.


class Cast(Record):
    world: Lanes
    ray: Ray
    hit: Hit
    """At first its distance is the ray's length."""


class Raycaster:
    """It compiles at its first use."""

    def __init__(self, collisions: Collisions) -> None:
        self._targets, ground = Targets.of(collisions), collisions.ground
        self._land = ground and (ground, Canopy.of(ground, collisions.ground_bounds))
        self._casts = Table(Cast, 0)

    def cast(
        self, worlds: NDArray, origins: NDArray, directions: NDArray, reach: NDArray | float
    ) -> tuple[NDArray, NDArray, NDArray]:
        """The distance (n,), outward normal (n, 3) and member (n,) of each ray's first hit.

        `worlds` is (n,), `origins` and the unit `directions` are (n, 3), and all are finite but `reach`.
        A miss gives infinity, zero and MISS. A ray does not see what it starts inside, the ground included.
        """
        count = len(origins)
        if count > self._casts.count:
            self._casts.resize(count)
        casts: Any = self._casts.host(np.arange(count))
        anchor = np.round(origins / ANCHOR_GRID) * ANCHOR_GRID
        casts.world, casts.ray = worlds, Ray(*map(unstack, (anchor, origins - anchor, directions)))
        casts.hit = np.minimum(reach, MAX_RAY_LENGTH), 0, 0, 0, MISS
        groups = -(-count // device.current().width)
        _cast_at_colliders(self._casts, groups, self._targets)
        if self._land:
            _cast_at_ground(self._casts, groups, *self._land, self._targets.layout.ground)
        hit = casts.hit
        return np.where(hit.member != MISS, hit.distance, np.inf), stack(hit.normal), hit.member.astype(int)


@lane_kernel
def _cast_at_colliders(casts: Table[Cast], groups: Any, targets: Targets) -> None:
    for group in parallel(0, groups, 4):
        cast = casts.group(group)
        cast.hit = to_colliders(targets, cast.world, widen(MISS), cast.ray, cast.hit.distance)


@lane_kernel
def _cast_at_ground(casts: Table[Cast], groups: Any, ground: Ground, canopy: Canopy, member: Any) -> None:
    for group in parallel(0, groups, 4):
        cast = casts.group(group)
        distance, up = to_ground(ground, canopy, cast.ray, cast.hit.distance, _CLOSE)
        cast.hit = select(distance < cast.hit.distance, Hit(distance, unit(up), widen(member)), cast.hit)
