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
_SEARCHES, _CLOSE = 26, 1e-5  # The second is in metres.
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
class Targets(Bundle):
    layout: Layout
    colliders: Table[Collider]
    shapes: Shapes
    scenery: StaticGrid

    @classmethod
    def of(cls, collisions: Collisions) -> "Targets":
        return cls(collisions.layout, collisions.colliders, collisions.shapes, collisions.scenery)


class Raycaster:
    """It compiles at its first use."""

    def __init__(self, collisions: Collisions) -> None:
        self._targets = Targets.of(collisions)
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
        _cast_at_colliders(self._rays, count, self._targets)
        if self._ground:
            _cast_at_ground(self._rays, count, self._ground, self._cover, self._targets.layout.ground)
        hit = rays.member != MISS
        normal = np.where(hit[:, None], stack(rays.normal), 0)
        return np.where(hit, rays.distance, np.inf), normal, rays.member


@kernel
@func
def _cast_at_colliders(rays: Table[Ray], count: Scalar, targets: Targets) -> None:
    spread(64)
    for index in range(count):
        ray = rays[index]
        distance, normal, member = to_colliders(
            targets, ray.world, MISS, ray.anchor, ray.offset, ray.direction, ray.distance
        )
        ray.distance, ray.normal, ray.member = distance, normal, member


@kernel
@func
def _cast_at_ground(
    rays: Table[Ray], count: Scalar, ground: Ground, ground_bounds: GroundBounds, member: Scalar
) -> None:
    spread(64)
    for index in range(count):
        ray = rays[index]
        hit = to_ground(ground, ground_bounds, ray.anchor, ray.offset, ray.direction, ray.distance)
        if hit < ray.distance:
            ray.distance, ray.member = hit, member
            ray.normal = upward(probe(ground, ray.anchor, ray.offset + ray.direction * hit))


@func
def to_colliders(
    targets: Targets,
    world: Scalar,
    own: Scalar,
    anchor: Vector,
    offset: Vector,
    direction: Vector,
    reach: Scalar,
) -> tuple[Scalar, Vector, Scalar]:
    """The distance, normal and member of a ray's first hit other than `own`; or `reach`, zero and MISS."""
    nearest, found = vector(0, 0, 0, reach), MISS
    for member in range(targets.layout.movers):
        if member != own:
            hit = _try(targets, world, member, anchor, offset, direction, nearest.w)
            if hit.w < nearest.w:
                nearest, found = hit, member
    start, extent = anchor + offset, targets.scenery.extent[0]
    per_slope = 1 / ti.select(ti.abs(direction) < 1e-12, 1e-12, direction)
    near, far = (extent.low - start) * per_slope, (extent.high - start) * per_slope
    along = ti.select(extent.low.x <= extent.high.x, ti.max(ti.min(near, far).max(), 0.0), FAR)
    last = ti.max(near, far).min()
    # From cell to cell of the scenery's grid, as Amanatides and Woo do.
    cell = cell_of(start + direction * ti.min(along, reach))
    onward = ti.select(per_slope > 0, 1, -1)
    leaving = ((cell + (onward > 0)) * SCENERY_CELL - start) * per_slope
    while along < ti.min(nearest.w, last):
        place = targets.scenery.cell(cell.x, cell.y)
        for row in range(targets.scenery.first[place], targets.scenery.first[place + 1]):
            entry = targets.scenery.entries[row]
            low, high = (entry.low - MARGIN - start) * per_slope, (entry.high + MARGIN - start) * per_slope
            if ti.max(ti.min(low, high).max(), 0.0) <= ti.min(ti.max(low, high).min(), nearest.w):
                hit = _try(targets, world, entry.index, anchor, offset, direction, nearest.w)
                if hit.w < nearest.w:
                    nearest, found = hit, entry.index
        along = ti.min(leaving.x, leaving.y)
        step = vector(leaving.x <= leaving.y, leaving.x > leaving.y, 0)
        cell += onward * ti.cast(step, ti.i32)
        leaving += step * ti.abs(per_slope) * SCENERY_CELL
    return nearest.w, vector(nearest.x, nearest.y, nearest.z), found


@func
def _try(
    targets: Targets,
    world: Scalar,
    member: Scalar,
    anchor: Vector,
    offset: Vector,
    direction: Vector,
    reach: Scalar,
) -> Vector:
    """As `cast`."""
    collider, hit = targets.colliders[slot_of(targets.layout, world, member)], vector(0, 0, 0, reach)
    if collider.mode != OFF:
        solid = Solid.sized(targets.shapes, collider.shape, traced(collider.scale))
        origin = (anchor - collider.anchor) + (offset - collider.offset)
        core = ti.abs(native(solid.middle())) + native(solid.half())
        size = length(core) + length(collider.shift) + solid.radius
        if square(origin - direction * dot(origin, direction)) < (1.01 * size) ** 2:
            hit = cast(targets.shapes, collider, origin, direction, reach)
    return hit


@func
def _leave_cell(start: Vector, direction: Vector, along: Scalar, size: Scalar) -> Scalar:
    """How far along a ray it next crosses a line of a square grid. Rounding cannot hold it back."""
    along += 1e-4 + 1e-6 * along
    within = start + direction * along
    within -= ti.floor(within / size) * size
    left = ti.select(direction > 0, size - within, within) / ti.max(ti.abs(direction), 1e-12)
    return along + ti.min(left.x, left.y, MAX_RAY_LENGTH)


@func
def to_ground(
    ground: Ground,
    ground_bounds: GroundBounds,
    anchor: Vector,
    offset: Vector,
    direction: Vector,
    reach: Scalar,
) -> Scalar:
    """The distance at which a ray meets the ground, or `reach`."""
    limit = reach
    found, along, hit = probe(ground, anchor, offset), 0.0, FAR
    endless = ground_bounds.kind == _PLANE
    is_plane = endless and not ground.has_relief
    climb = direction.z - ground.slope * direction.x
    if is_plane and found.z >= 0 and climb < 0:
        hit = found.z / -climb
    if endless and not is_plane:  # Only the part of the ray below the highest relief is searched.
        over = anchor.z - ground_bounds.level + offset.z - ground.slope * (anchor.x + offset.x) - MARGIN
        if climb >= 0:
            limit = ti.min(limit, -over / ti.max(climb, 1e-9))
        elif over > 0 and found.z >= 0:
            along = ti.min(over / -climb, limit)
            found = probe(ground, anchor, offset + direction * along)
    start = anchor - vector(ground.origin_x, ground.origin_y, 0)
    start = start - ti.floor(start / TILE) * TILE + offset  # Small, and in step with both grids.
    while not is_plane and found.z >= 0 and along < limit and hit == FAR:
        clearance = anchor.z + offset.z + direction.z * along - ground_bounds.summit
        if clearance > 0 and direction.z >= 0:
            break
        begun = along
        along = skim(ground_bounds, anchor, offset, direction, along, limit)
        if along >= limit:
            break
        if along > begun:
            found = probe(ground, anchor, offset + direction * along)
        end = _leave_cell(start, direction, along, TILE)
        if endless or _is_fine(ground, anchor + offset + direction * ((along + ti.min(end, along + 1)) / 2)):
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
                for attempt in range(_SEARCHES):
                    at = probe(ground, anchor, offset + direction * hit)
                    if ti.abs(at.z) < _CLOSE:
                        break
                    along, end = ti.select(at.z > 0, hit, along), ti.select(at.z > 0, end, hit)
                    # Newton's step while that serves, and else the middle: a profile may have steps.
                    hit -= at.z / ti.min(direction.z - at.x * direction.x - at.y * direction.y, -1e-9)
                    hit = ti.select((along < hit) & (hit < end) & (attempt < 4), hit, (along + end) / 2)
        along = end
    return ti.select(hit < limit, hit, reach)


@func
def _is_fine(ground: Ground, point: Vector) -> Scalar:
    i = ti.floor((point.x - ground.origin_x) / TILE, ti.i32)
    j = ti.floor((point.y - ground.origin_y) / TILE, ti.i32)
    fine = False
    if 0 <= i < ground.tile_at.shape[0] and 0 <= j < ground.tile_at.shape[1]:
        fine = ground.tile_at[i, j] >= 0
    return fine
