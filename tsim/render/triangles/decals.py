"""Shadows and marks: the ground, painted again under a triangle."""

from typing import Any

from tsim.compute.runtime.kernels import Static, func
from tsim.compute.taichi import ti
from tsim.render.triangles.canvas import Vector, daylight, load, store, vec2, vec3
from tsim.render.triangles.land import SCRATCH_FLOATS, Spot, paint_ground, spot_at

_MOST_CUTS, _FLOATS = 5, 8
_Stored = ti.types.vector(_FLOATS, ti.f32)
"""A spot's offset, edge, mottle and surface, and the ground's slope."""


@func
def _place(pen: Static, row: int, column: int) -> int:
    return pen.task * SCRATCH_FLOATS + (row * (_MOST_CUTS + 1) + column) * _FLOATS


@func
def _sample(land: Static, pen: Static, a: Vector, b: Vector, c: Vector, pieces: Vector) -> None:
    """Put a grid of spots in the task's scratch. The sides ab, ac and bc are cut into so many `pieces`.

    Two triangles that share a side must cut it alike, or on uneven ground a crack would open between them.
    """
    cuts = int(pieces.max())
    for row in range(cuts + 1):
        for column in range(cuts + 1 - row):
            share = vec2(column, row) / cuts
            along_sides = ti.floor(share.xyy * pieces + 0.5) / pieces
            if row + column == cuts:
                share = vec2(1 - along_sides.z, along_sides.z)
            elif row * column == 0:
                share = along_sides.xy
            spot, slope = spot_at(land, pen, a * (1 - share.x - share.y) + b * share.x + c * share.y)
            numbers = _Stored(spot.offset, spot.edge, spot.mottle, spot.surface, slope)
            store(land.scratch, _place(pen, row, column), numbers)


@func
def _stored(land: Static, pen: Static, row: int, column: int) -> Any:
    numbers = load(land.scratch, _place(pen, row, column), _FLOATS)
    return Spot(numbers[:3], numbers[3], numbers[4], int(numbers[5]), 1), numbers[6:]


@func
def lay_on_ground(canvas: Static, land: Static, pen: Static, a: Vector, b: Vector, c: Vector, tint: Vector,
                  sunshine: float, rank: float) -> None:  # fmt: skip
    """Paint the ground again under a triangle, tinted or in shadow.

    It is opaque, so that overlaps neither darken nor flicker, and a higher rank lies over a lower. A large
    one is cut up to follow the ground.
    """
    lengths = vec3((b - a).xy.norm(), (c - a).xy.norm(), (c - b).xy.norm())
    distances = vec3((a + b).norm(), (a + c).norm(), (b + c).norm()) / 2
    pieces = ti.min(1 + ti.floor(land.roughness * lengths / (2.5 + 0.1 * distances)), _MOST_CUTS)
    _sample(land, pen, a, b, c, pieces)
    cuts = int(pieces.max())
    for row in range(cuts):
        for half in range(2 * (cuts - row) - 1):
            column, upper = half >> 1, half & 1
            p, slope_p = _stored(land, pen, row + upper, column + upper)
            q, slope_q = _stored(land, pen, row + upper, column + 1 - upper)
            r, slope_r = _stored(land, pen, row + 1 - upper, column + upper)
            if (q.offset - p.offset).cross(r.offset - p.offset).z != 0:
                normal = vec3(-(slope_p + slope_q + slope_r) / 3, 1).normalized()
                # Pulling it toward the eye has the effect of a lift, and does not move it in the picture.
                bumps = land.roughness * (0.02 + ti.select(p.edge > 0, 0.015, 0) * lengths.max() / cuts)
                lift = rank * (bumps + 3e-4 * p.offset.norm())
                pull = 1 + 0.001 * (1 + rank) + ti.min(lift / ti.max(-normal.dot(p.offset), 1e-3), 0.15)
                light = daylight(pen, normal, sunshine) * tint
                paint_ground(canvas, land, pen, (p, q, r), vec3(0), normal, light, pull)
