"""Many rays at once, each against one world's members, the scenery and the ground."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsim.collision.broad_phase.pairing import OFF, slot_of
from tsim.collision.broad_phase.static_grid import StaticGrid, cell_of
from tsim.collision.colliders import Collider, Layout
from tsim.collision.geometry import FAR, Scalar, Vector, dot, length, native, square, traced, vector
from tsim.collision.ground_bounds import GroundBounds, GroundKind, skim
from tsim.collision.narrow_phase.ground import probe, upward
from tsim.collision.pipeline import Collisions
from tsim.collision.ray_intersection import cast
from tsim.collision.shapes import Shapes
from tsim.collision.solids import Solid
from tsim.compute.lanes.arithmetic import Lanes
from tsim.compute.lanes.flow import spread
from tsim.compute.lanes.tables import Index, Record, Table
from tsim.compute.lanes.vectors import Vec3, stack, unstack
from tsim.compute.runtime.kernels import Bundle, func, kernel
from tsim.compute.taichi import ti
from tsim.constants import ANCHOR_GRID, MARGIN, MAX_RAY_LENGTH, SCENERY_CELL, TILE
from tsim.ground.query import Ground

MISS = -1
_HALVINGS = 22
_PLANE = int(GroundKind.PLANE)


class Ray(Record):
    block = 1
    world: Index
    anchor: Vec3
    offset: Vec3
    direction: Vec3
    distance: Lanes
    """To the nearest hit so far. At first, the ray's length."""
    normal: Vec3
    member: Index


@dataclass
class _Targets(Bundle):
    layout: Layout
    colliders: Table[Collider]
    shapes: Shapes
    scenery: StaticGrid


class Raycaster:
    """It compiles at its first use."""

    def __init__(self, collisions: Collisions) -> None:
        self._targets = _Targets(
            collisions.layout, collisions.colliders, collisions.shapes, collisions.scenery
        )
        self._ground, self._cover = collisions.ground, collisions.ground_bounds
        self._rays = Table(Ray, 0)

    def cast(
        self, worlds: NDArray, origins: NDArray, directions: NDArray, reach: NDArray | float
    ) -> tuple[NDArray, NDArray, NDArray]:
        """The distance (n,), outward normal (n, 3) and member (n,) of each ray's first hit.

        `worlds` is (n,), `origins` and the unit `directions` are (n, 3), and all are finite but `reach`.
        A miss gives infinity, zero and MISS. A ray does not see what it starts inside, the ground included.
        """
        count = len(origins)
        if count > self._rays.count:
            self._rays.resize(count)
        rays: Any = self._rays.host(np.arange(count))
        anchor = np.round(origins / ANCHOR_GRID) * ANCHOR_GRID
        rays.anchor, rays.offset, rays.direction = map(unstack, (anchor, origins - anchor, directions))
        rays.world, rays.distance, rays.member = worlds, np.minimum(reach, MAX_RAY_LENGTH), MISS
        self.trace(self._rays, count)
        hit = rays.member != MISS
        normal = np.where(hit[:, None], stack(rays.normal), 0)
        return np.where(hit, rays.distance, np.inf), normal, rays.member

    def trace(self, rays: Table[Ray], count: int) -> None:
        """Shorten rays that are already on the device to their first hits."""
        if self._ground:
            _cast_at_ground(rays, count, self._ground, self._cover, self._targets.layout.ground)
        _cast_at_colliders(rays, count, self._targets)


@kernel
@func
def _cast_at_colliders(rays: Table[Ray], count: Scalar, targets: _Targets) -> None:
    scenery = targets.scenery
    spread(64)
    for index in range(count):
        ray = rays[index]
        for member in range(targets.layout.movers):
            _try(targets, ray, member)
        start, direction, extent = ray.anchor + ray.offset, ray.direction, scenery.extent[0]
        slope = ti.select(ti.abs(direction) < 1e-12, 1e-12, direction)
        near, far = (extent.low - start) / slope, (extent.high - start) / slope
        along = ti.select(extent.low.x <= extent.high.x, ti.max(ti.min(near, far).max(), 0.0), FAR)
        while along < ti.min(ray.distance, ti.max(near, far).min()):
            end = _leave_cell(start, direction, along, SCENERY_CELL)
            middle = cell_of(start + direction * ((along + end) / 2))
            cell = scenery.cell(middle.x, middle.y)
            for row in range(scenery.first[cell], scenery.first[cell + 1]):
                entry = scenery.entries[row]
                low, high = (entry.low - MARGIN - start) / slope, (entry.high + MARGIN - start) / slope
                if ti.min(low, high).max() <= ti.min(ti.max(low, high).min(), ray.distance):
                    _try(targets, ray, entry.index)
            along = end


@func
def _try(targets: _Targets, ray: Any, member: Scalar) -> None:
    collider = targets.colliders[slot_of(targets.layout, ray.world, member)]
    if collider.mode != OFF:
        solid, direction = Solid.sized(targets.shapes, collider.shape, traced(collider.scale)), ray.direction
        origin = (ray.anchor - collider.anchor) + (ray.offset - collider.offset)
        core = ti.abs(native(solid.middle())) + native(solid.half())
        size = length(core) + length(collider.shift) + solid.radius
        if square(origin - direction * dot(origin, direction)) < (1.01 * size) ** 2:
            hit = cast(targets.shapes, collider, origin, direction, ray.distance)
            if hit.w < ray.distance:
                ray.distance, ray.normal, ray.member = hit.w, vector(hit.x, hit.y, hit.z), member


@func
def _leave_cell(start: Vector, direction: Vector, along: Scalar, size: Scalar) -> Scalar:
    """How far along a ray it next crosses a line of a square grid. Rounding cannot hold it back."""
    along += 1e-4 + 1e-6 * along
    within = start + direction * along
    within -= ti.floor(within / size) * size
    left = ti.select(direction > 0, size - within, within) / ti.max(ti.abs(direction), 1e-12)
    return along + ti.min(left.x, left.y, MAX_RAY_LENGTH)


@kernel
@func
def _cast_at_ground(
    rays: Table[Ray], count: Scalar, ground: Ground, ground_bounds: GroundBounds, member: Scalar
) -> None:
    spread(64)
    for index in range(count):
        ray = rays[index]
        anchor, offset, direction, reach = ray.anchor, ray.offset, ray.direction, ray.distance
        found, along, hit = probe(ground, anchor, offset), 0.0, FAR
        endless = ground_bounds.kind == _PLANE
        is_plane = endless and not ground.has_relief
        climb = direction.z - ground.slope * direction.x
        if is_plane and found.z >= 0 and climb < 0:
            hit = found.z / -climb
        if endless and not is_plane:  # Only the part of the ray below the highest relief is searched.
            over = anchor.z - ground_bounds.level + offset.z - ground.slope * (anchor.x + offset.x) - MARGIN
            if climb >= 0:
                reach = ti.min(reach, -over / ti.max(climb, 1e-9))
            elif over > 0 and found.z >= 0:
                along = ti.min(over / -climb, reach)
                found = probe(ground, anchor, offset + direction * along)
        start = anchor - vector(ground.origin_x, ground.origin_y, 0)
        start = start - ti.floor(start / TILE) * TILE + offset  # Small, and in step with both grids.
        while not is_plane and found.z >= 0 and along < reach and hit == FAR:
            clearance = anchor.z + offset.z + direction.z * along - ground_bounds.summit
            if clearance > 0 and direction.z >= 0:
                break
            begun = along
            along = skim(ground_bounds, anchor, offset, direction, along, reach)
            if along >= reach:
                break
            if along > begun:
                found = probe(ground, anchor, offset + direction * along)
            end = _leave_cell(start, direction, along, TILE)
            if endless or _is_fine(
                ground, anchor + offset + direction * ((along + ti.min(end, along + 1)) / 2)
            ):
                end = _leave_cell(start, direction, along, 1.0)
            if direction.z < 0:  # Straight down, no cell would end before all precision was lost.
                end = ti.min(end, along + (ti.max(clearance, 0.0) + TILE) / -direction.z)
            # Over one bilinear cell the height above it is a parabola, which three probes fix.
            before = found.z
            middle = probe(ground, anchor, offset + direction * ((along + end) / 2)).z
            found = probe(ground, anchor, offset + direction * end)
            a, b = 2 * (before + found.z) - 4 * middle, 4 * middle - 3 * before - found.z
            divisor = ti.sqrt(ti.max(b * b - 4 * a * before, 0.0)) - b
            if found.z < 0 or (b * b >= 4 * a * before and divisor > 2 * before):
                hit = along + (end - along) * ti.min(2 * before / ti.max(divisor, 1e-20), 1.0)
                if ground.has_relief and found.z < 0:  # That is finer than a cell.
                    for _ in range(_HALVINGS):
                        hit = (along + end) / 2
                        above = probe(ground, anchor, offset + direction * hit).z > 0
                        along, end = ti.select(above, hit, along), ti.select(above, end, hit)
            along = end
        if hit < reach:
            ray.distance, ray.member = hit, member
            ray.normal = upward(probe(ground, anchor, offset + direction * hit))


@func
def _is_fine(ground: Ground, point: Vector) -> Scalar:
    i = ti.floor((point.x - ground.origin_x) / TILE, ti.i32)
    j = ti.floor((point.y - ground.origin_y) / TILE, ti.i32)
    fine = False
    if 0 <= i < ground.tile_at.shape[0] and 0 <= j < ground.tile_at.shape[1]:
        fine = ground.tile_at[i, j] >= 0
    return fine
