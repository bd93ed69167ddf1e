"""Drawing the ground: squares of terrain at several levels of detail, with the road across them.

The ground is drawn from every second vertex of the terrain: the lattice. A square takes every 1st, 2nd, 4th,
8th or 16th lattice point, by its distance. Toward the far end of a level its odd points sink onto the next
level's triangles, so that levels meet without a crack and change without a jump (Strugar's CDLOD).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsim.compute.lanes.arithmetic import Lanes
from tsim.compute.lanes.tables import Index, Record, Table
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import Bundle, Static, func
from tsim.compute.taichi import ti
from tsim.constants import EARTHWORKS_REACH, MAX_ROAD_WIDTH, TILE
from tsim.ground.road import Road
from tsim.ground.surfaces import SURFACES
from tsim.ground.terrain import Terrain
from tsim.render.instances import POSITION, Instances
from tsim.render.meshes.palette import PALETTES, SURFACE_LOOKS, Palette
from tsim.render.triangles.canvas import (
    Corner,
    Vector,
    add_triangle,
    daylight,
    fog_at,
    in_sight,
    load,
    store,
    vec2,
    vec3,
    vec4,
)

STEP = 2
"""m between lattice points."""
CELLS = TILE // STEP
LEVELS = CELLS.bit_length()
FINEST_REACH = 36.0
"""m."""
SINK_FROM = 0.75
"""The share of its reach at which a level starts to sink onto the next."""
LEAST_ROAD_REACH = (FINEST_REACH + TILE * 2**0.5) / SINK_FROM + 1
"""m. The second level must not start to sink within a square's diagonal of the first."""
BANDS = (0.9, 0.0, -0.22)
"""m outside the road's edge at which its verge, rim and middle begin."""
NO_ROAD = 30.0
_WIDEST = 2.0 * MAX_ROAD_WIDTH
"""m. Widths and distances from the edge are shares of this where they must stay under 1."""
_MOTTLE = 128
_POINT_FLOATS = 6
SCRATCH_FLOATS = (CELLS + 1) ** 2 * _POINT_FLOATS
_SHIFT = LEVELS - 1
_LAND_COLOURS = 3

Point = ti.types.vector(_POINT_FLOATS, ti.f32)
"""x and y from the eye, then what `_lattice` gives."""
Spot = ti.types.struct(offset=vec3, edge=float, mottle=float, surface=int, half=float)
"""A point of the ground: where it is from the eye, and what decides its colour.

`half` is the width of the nearer half of the road: positive on its left, and negative on its right.
"""


class Square(Record):
    """One TILE × TILE square of the terrain."""

    block = 1
    corner_height: Lanes
    tile: Index
    low: Lanes
    high: Lanes
    first_object: Index
    last_object: Index


@dataclass
class Land(Bundle):
    squares: Table[Square]
    """((nx + 1) × (ny + 1)): the last row and column only close the ones before."""
    points: Buffer
    """(tiles × CELLS × CELLS × 3,): height, edge, and surface with `Spot.half` in its fraction."""
    mottle: Buffer
    """(_MOTTLE²,): smooth noise from 0 to 1, which repeats."""
    colours: Buffer
    """The land's two colours and the cliff's, then the bands of each surface."""
    scratch: Buffer
    """For each task, the points of the square or the shadow that it is drawing."""
    nx: int
    ny: int
    origin_x: float
    origin_y: float
    slope: float
    roughness: float
    """0 on a plane, where a shadow lies exactly on the ground."""
    chequer: float
    """The contrast of a pattern that gives a bare plane its scale."""


def build_land(
    terrain: Terrain, road: Road | None, palette: Palette, objects: Instances, tasks: int
) -> tuple[Land, Instances]:
    """The land, and its fixed objects in the order of its squares."""
    nx, ny = terrain.tile_at.shape
    place = np.clip((objects.rows[:, POSITION][:, :2] - terrain.origin) // TILE, 0, (nx - 1, ny - 1))
    square = place.astype(int) @ (ny + 1, 1)
    order = np.argsort(square, kind="stable")
    firsts = np.searchsorted(square[order], np.arange((nx + 1) * (ny + 1) + 1))

    tile = np.pad(terrain.tile_at, (0, 1), constant_values=-1)
    around = np.lib.stride_tricks.sliding_window_view(np.pad(terrain.coarse, (0, 1), "edge"), (2, 2))
    low, high = around.min(axis=(2, 3)), around.max(axis=(2, 3))
    low[tile >= 0] = terrain.heights.min(axis=(1, 2))[tile[tile >= 0]]
    high[tile >= 0] = terrain.heights.max(axis=(1, 2))[tile[tile >= 0]]
    squares = Table(Square, tile.size)
    columns: list[NDArray] = [terrain.coarse, tile, low, high, firsts[:-1], firsts[1:]]
    squares.edit()[:] = np.stack([column.ravel() for column in columns], axis=1).ravel()
    squares.constant = True

    edge, at = np.minimum(terrain.edge, NO_ROAD), slice(0, TILE, STEP)
    surface = terrain.road_surface[:, at, at] + 0.5 + _half_widths(terrain, road) / _WIDEST
    points = np.stack([terrain.heights[:, at, at], edge[:, at, at], surface], axis=-1, dtype=np.float32)
    flat = len(points) == 0 and np.ptp(terrain.coarse) == 0
    land = Land(
        squares,
        Buffer.of(points.ravel(), constant=True),
        Buffer.of(_mottle().ravel(), constant=True),
        Buffer.of(_colours(palette, list(SURFACES)[terrain.land_surface]).ravel(), constant=True),
        Buffer(tasks * SCRATCH_FLOATS),
        nx,
        ny,
        float(terrain.origin[0]),
        float(terrain.origin[1]),
        float(terrain.slope),
        roughness=0.0 if flat else 1.0,
        chequer=0.035 if flat else 0.0,
    )
    return land, Instances(objects.rows[order])


def _half_widths(terrain: Terrain, road: Road | None) -> NDArray[np.float64]:
    """`Spot.half` at each tile's lattice points. Far from the road its side does not matter."""
    from scipy.spatial import KDTree

    edge = terrain.edge[:, :TILE:STEP, :TILE:STEP]
    half = np.full(edge.shape, NO_ROAD)
    if road:
        corners = np.zeros((len(edge), 2))
        corners[terrain.tile_at[terrain.tile_at >= 0]] = (
            np.argwhere(terrain.tile_at >= 0) * TILE + terrain.origin
        )
        tile, u, v = near = np.nonzero(edge < EARTHWORKS_REACH)
        places = corners[tile] + np.column_stack([u, v]) * STEP
        at = KDTree(road.position[::4, :2]).query(places)[1] * 4
        x, y = (places - road.position[at, :2]).T
        left = y * np.cos(road.heading)[at] > x * np.sin(road.heading)[at]
        half[near] = np.where(left, road.width_left[at], -road.width_right[at])
    return half


def _mottle() -> NDArray[np.float64]:
    frequency = np.hypot(*np.meshgrid(*[np.fft.fftfreq(_MOTTLE, STEP)] * 2))
    white = np.fft.fft2(np.random.default_rng(1).normal(size=frequency.shape))
    noise = np.fft.ifft2(white * np.exp(-((frequency / 0.09) ** 2)) / (frequency + 0.012) ** 1.3).real
    return 0.5 + 0.5 * np.tanh(noise / noise.std())


def _colours(palette: Palette, land_surface: str) -> NDArray[np.float64]:
    bare = np.multiply.outer([0.55, 0.58], SURFACE_LOOKS[land_surface].middle) + 0.36
    grass = PALETTES["forest"].land if palette is PALETTES["snow"] else palette.land
    land = {"grass": grass, "snow": PALETTES["snow"].land}.get(land_surface, bare)
    looks = [SURFACE_LOOKS[name] for name in SURFACES]
    bands = [colour for look in looks for colour in (look.verge, look.rim, look.middle)]
    return np.array([*land, palette.cliff, *bands])


@func
def _lattice(land: Static, i: int, j: int) -> Vector:
    """The height, edge, mottle and surface at a lattice point. Past the border the ground goes on level."""
    x, y = ti.math.clamp(i, 0, land.nx * CELLS), ti.math.clamp(j, 0, land.ny * CELLS)
    square, u, v = (x >> _SHIFT) * (land.ny + 1) + (y >> _SHIFT), x & (CELLS - 1), y & (CELLS - 1)
    tile = int(land.squares[square].tile)
    point = vec3(0, NO_ROAD, 0.5 + NO_ROAD / _WIDEST)
    if tile >= 0 and x == i and y == j:
        point = load(land.points, ((tile * CELLS + u) * CELLS + v) * 3, 3)
    else:
        right, far = ti.select(u > 0, land.ny + 1, 0), ti.select(v > 0, 1, 0)
        a, b = land.squares[square].corner_height, land.squares[square + right].corner_height
        c, d = land.squares[square + far].corner_height, land.squares[square + right + far].corner_height
        point.x = ti.math.mix(ti.math.mix(a, b, u / CELLS), ti.math.mix(c, d, u / CELLS), v / CELLS)
    mottle = land.mottle[(i & (_MOTTLE - 1)) * _MOTTLE + (j & (_MOTTLE - 1))]
    return vec4(point.x + land.slope * (land.origin_x + i * STEP), point.y, mottle, point.z)


@func
def spot_at(land: Static, pen: Static, offset: Vector) -> Any:
    """The ground as it is drawn nearby, under a point given from the eye; and its slope along x and y."""
    place = (offset.xy + (pen.eye.xy - vec2(land.origin_x, land.origin_y))) / STEP
    cell = ti.floor(place, int)
    part = place - cell
    along_x = part.x > part.y
    corners = ti.Matrix.zero(float, 3, 4)
    for k in ti.static(range(3)):
        corners[k, :] = _lattice(land, cell.x + (k + along_x) // 2, cell.y + (k + 1 - along_x) // 2)
    first, second = corners[1, :] - corners[0, :], corners[2, :] - corners[1, :]
    point = corners[0, :] + first * part.max() + second * part.min()
    slope = ti.select(along_x, vec2(first.x, second.x), vec2(second.x, first.x)) / STEP
    return Spot(vec3(offset.xy, point.x - pen.eye.z), point.y, point.z, int(corners[1, 3]), NO_ROAD), slope


@func
def _colour(land: Static, index: int) -> Vector:
    return load(land.colours, 3 * index, 3)


@func
def _across(spots: Static) -> Vector:
    """How far each corner is to the left of the road's middle, if that runs between them; else zeros.

    `edge` folds there. Drawn from that, a road narrower than the triangle would be notched or missing.
    """
    half, across = vec3([spot.half for spot in ti.static(spots)]), vec3(0)
    if half.min() < 0 < half.max():
        edge = vec3([spot.edge for spot in ti.static(spots)])
        left = ti.math.sign(half) * ti.max(edge + ti.abs(half), 0)
        sides = vec3([(spots[k].offset - spots[k - 1].offset).xy.norm_sqr() for k in ti.static(range(3))])
        # If they are further apart than the triangle is long, it lies between two roads.
        if edge.max() > BANDS[-1] and left.max() - left.min() < ti.sqrt(sides.max()) + 1:
            across = left
    return across


@func
def paint_ground(canvas: Static, land: Static, pen: Static, spots: Static, across: Vector, normal: Vector,
                 light: Vector, pull: float) -> None:  # fmt: skip
    """Add a triangle of ground: the land, and over it each band of road that crosses it."""
    spanned = across.any()
    nearest = ti.select(spanned, -1, ti.min(spots[0].edge, spots[1].edge, spots[2].edge))
    furthest = ti.max(spots[0].edge, spots[1].edge, spots[2].edge)
    bands = vec3(BANDS)
    cliff = ti.math.smoothstep(0.86, 0.72, normal.z)
    for layer in range((furthest < bands).cast(int).sum(), (nearest < bands).cast(int).sum() + 1):
        corners = ti.Matrix.zero(float, 3, 8)
        for k in ti.static(range(3)):
            colour, beyond = vec3(0), -1.0
            if layer == 0:
                colour = ti.math.mix(_colour(land, 0), _colour(land, 1), spots[k].mottle)
                colour = ti.math.mix(colour, _colour(land, 2), cliff)
            else:
                colour = _colour(land, _LAND_COLOURS + 3 * spots[k].surface + layer - 1)
                colour, band = colour * (0.97 + 0.06 * spots[k].mottle), bands[layer - 1]
                from_middle = across[k] / (ti.abs(spots[k].half) + band) - 1
                beyond = ti.select(spanned, from_middle, (spots[k].edge - band) / _WIDEST)
            fogged = ti.math.mix(colour * light, pen.haze, fog_at(pen, spots[k].offset))
            corners[k, :] = Corner(pen.to_clip @ spots[k].offset, fogged, 1, beyond)
        # Each layer lies over the last by just enough that no rasteriser confuses them.
        over = 1 + layer * (6e-4 + 3e-5 * ti.abs(corners[0, 2]))
        add_triangle(canvas, pen, corners[0, :], corners[1, :], corners[2, :], pull * over)


@func
def _reach(pen: Static, level: int) -> float:
    return ti.select(level == 0, FINEST_REACH, pen.road_reach * 0.5 * (1 << level))


@func
def _sample_square(land: Static, pen: Static, square: Vector, level: int) -> None:
    """Put the square's points at this level in the task's scratch."""
    side, reach = (CELLS >> level) + 1, _reach(pen, level)
    first = pen.task * SCRATCH_FLOATS
    for u in range(side):
        for v in range(side):
            i, j = square.x * CELLS + (u << level), square.y * CELLS + (v << level)
            flat = vec2(land.origin_x + i * STEP, land.origin_y + j * STEP) - pen.eye.xy
            point = _lattice(land, i, j)
            store(land.scratch, first + (u * side + v) * _POINT_FLOATS, Point(flat, point))
    for u in range(side if level < LEVELS - 1 else 0):
        for v in range(side):
            at, apart = first + (u * side + v) * _POINT_FLOATS, ((u & 1) * side + (v & 1)) * _POINT_FLOATS
            own = load(land.scratch, at, _POINT_FLOATS)
            sunk = (vec3(own[0], own[1], pen.altitude).norm() / reach - SINK_FROM) / (1 - SINK_FROM)
            if apart > 0 and sunk > 0:
                before = load(land.scratch, at - apart, _POINT_FLOATS)
                after = load(land.scratch, at + apart, _POINT_FLOATS)
                # The edge stays: between neighbours on either side of the road, its mean would be no road.
                mean = ti.math.mix(own, (before + after) / 2, sunk)
                own[2], own[4] = mean[2], mean[4]
                # Once wholly sunk it joins its neighbour: the same ground, in fewer triangles.
                store(land.scratch, at, ti.select(sunk < 1, own, before))


@func
def _stored_spot(land: Static, pen: Static, index: int) -> Any:
    point = load(land.scratch, pen.task * SCRATCH_FLOATS + index * _POINT_FLOATS, _POINT_FLOATS)
    offset, surface = vec3(point[0], point[1], point[2] - pen.eye.z), int(point[5])
    return Spot(offset, point[3], point[4], surface, (point[5] - surface - 0.5) * _WIDEST)


@func
def draw_square(canvas: Static, land: Static, pen: Static, square: Vector, distance: float) -> None:
    """Add one square of the ground, whose nearest point is `distance` from the eye."""
    level = 0
    while level < LEVELS - 1 and distance >= _reach(pen, level):
        level += 1
    _sample_square(land, pen, square, level)
    cells = CELLS >> level
    for u in range(cells):
        for half in range(2 * cells):
            v, upper = half >> 1, half & 1
            at = u * (cells + 1) + v
            a = _stored_spot(land, pen, at)
            if not in_sight(pen, a.offset, 4 * STEP << level):
                continue
            b = _stored_spot(land, pen, at + cells + 1 + upper)
            c = _stored_spot(land, pen, at + ti.select(upper, 1, cells + 2))
            normal = (b.offset - a.offset).cross(c.offset - a.offset)
            # Where only some corners have joined their neighbours, a sliver without area closes the seam.
            sliver = ti.abs(normal.z) < 0.1
            distinct = (
                (a.offset != b.offset).any() and (b.offset != c.offset).any() and (c.offset != a.offset).any()
            )
            if ti.select(sliver, distinct, normal.dot(a.offset) < 0):
                normal = ti.select(sliver, vec3(0, 0, 1), normal).normalized()
                dark = (((u << level) >> 1) + ((v << level) >> 1)) & 1
                pattern = land.chequer * (0.5 - dark) * ti.max(2 - a.offset.norm() / 60, 0) * (level < 2)
                light = daylight(pen, normal, 1) * (1 + pattern)
                paint_ground(canvas, land, pen, (a, b, c), _across((a, b, c)), normal, light, 1)
