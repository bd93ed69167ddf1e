"""From a design with an exact road to the arrays that kernels and the renderer read."""

from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np
from numpy.typing import NDArray

from tsim.constants import PAD_REACH, POINT_SPACING, ROAD_SPACING
from tsim.errors import InputError
from tsim.ground.road import Road
from tsim.ground.surfaces import surface_index
from tsim.ground.terrain import Terrain
from tsim.stage.biomes import BIOMES
from tsim.stage.cache import Built
from tsim.stage.curves import (
    LEFT,
    RIGHT,
    Floats,
    Z,
    blur,
    direction,
    even,
    fineness,
    heading_and_curvature,
    smoothstep,
    spline,
)
from tsim.stage.design import Design, Pad
from tsim.stage.earthworks import CrossSections, amplitudes, cut_road
from tsim.stage.land import make_land
from tsim.stage.patches import lay_patches
from tsim.stage.roadside import Roadside

Progress = Callable[[float], None]
"""Is told how much is done, from 0 to 1."""
_TAPER = 15.0
"""m over which the road widens or narrows to a stretch's width."""
_ROUGHNESS_TAPER = 2.0
"""m over which one roughness blends into the next, or the longest waves would end in a step."""


def build(design: Design, notes: list[str], progress: Progress) -> Built:
    line, biome = design.road, BIOMES[design.biome]
    assert line is not None and line.exact
    closed = bool(line.closed)
    curve, total = spline(np.array(line.points), closed)
    start, length = (0.0, total) if closed else (line.run_up, total - line.run_up - line.run_off)

    for stretch in design.stretch:
        if stretch.start > total - start + POINT_SPACING:
            raise InputError(f"a stretch starts at {stretch.start:g} m, but the road is {length:.0f} m long")

    def cross_sections(spacing: float) -> tuple[CrossSections, NDArray[np.bool_]]:
        """With whether the roughness of each is natural."""
        at = even(total, spacing * fineness(total / (len(line.points) - 1)), closed)
        points = curve(at)
        surface, grade = _dress(design, at - start, points, length if closed else 0)
        waves = blur(
            np.column_stack(amplitudes(grade, surface, biome.land)), _ROUGHNESS_TAPER / at[1], closed
        )
        shape = *heading_and_curvature(curve, at), curve(at, 1)[:, Z]
        return CrossSections(points, *shape, surface, waves, float(at[1])), grade == "natural"

    coarse = cross_sections(POINT_SPACING)[0]
    coarse = coarse.joined([_pad(pad, coarse, design.surface or biome.road) for pad in design.pad])
    # A road that climbs far is among mountains.
    hills = np.clip(np.ptp(coarse.points[:, Z]) / 15, biome.hills, 2 * biome.hills)
    land = make_land(coarse.points, hills * design.hills, np.random.default_rng([design.seed % 2**64, 2]))
    terrain = cut_road(coarse, *land, surface_index(biome.land), lambda done: progress(0.85 * done))
    sections, natural = cross_sections(ROAD_SPACING)
    road = _lay(sections, terrain, start, length, closed)
    terrain = lay_patches(terrain, road, natural, design.seed)
    roadside = Roadside(road, terrain, np.random.default_rng([design.seed % 2**64, 3]))
    return Built(design, tuple(notes), terrain, road, *roadside.furnish(biome, design.scenery, design.object))


def _pad(pad: Pad, road: CrossSections, surface: str) -> CrossSections:
    """A disc, as cross-sections that fan out from its middle."""
    away = np.hypot(*(road.points[:, :2] - (pad.x, pad.y)).T)
    if away.min() - pad.radius > PAD_REACH:
        raise InputError(
            f"the pad at x = {pad.x:g}, y = {pad.y:g} is more than {PAD_REACH:g} m from the road"
        )
    angle = even(np.pi * pad.radius, 2 * POINT_SPACING, closed=True) / pad.radius
    each = np.ones_like(angle)
    section = [road.points[away.argmin(), Z], pad.radius, pad.radius, 0]
    points = np.column_stack([np.outer(each, (pad.x, pad.y)), np.outer(each, section)])
    surfaces = np.full(len(angle), surface_index(pad.surface or surface), np.uint8)
    roughness = np.outer(each, road.roughness[away.argmin()])
    return CrossSections(points, angle, 0 * each, 0 * each, surfaces, roughness, road.spacing)


def _dress(design: Design, progress: Floats, points: Floats, lap: float) -> tuple[NDArray[np.uint8], NDArray]:
    """Give the points the design's widths, and return their surfaces and roughness."""
    grade = np.full(len(points), design.roughness or "smooth", "<U8")
    surface = np.full(len(points), surface_index(design.surface or BIOMES[design.biome].road), np.uint8)
    if design.width:
        points[:, [LEFT, RIGHT]] = design.width / 2
    # On a circuit a stretch may run across the start line.
    for stretch, shift in product(design.stretch, {-lap, 0, lap}):
        start, end = stretch.start + shift, stretch.end + shift
        if stretch.surface:
            surface[slice(*np.searchsorted(progress, [start, end]))] = surface_index(stretch.surface)
        if stretch.roughness:
            grade[slice(*np.searchsorted(progress, [start, end]))] = stretch.roughness
        if stretch.width:
            near = slice(*np.searchsorted(progress, [start - _TAPER, end + _TAPER]))
            inside = np.minimum(progress[near] - start, end - progress[near])
            widths = points[near, LEFT : RIGHT + 1]
            widths += (stretch.width / 2 - widths) * smoothstep(inside, -_TAPER, 0)[:, None]
    return surface, grade


def _lay(sections: CrossSections, terrain: Terrain, start: float, length: float, closed: bool) -> Road:
    """The road as it lies on the finished ground."""
    plan, left = sections.points[:, :2], direction(sections.heading + np.pi / 2)
    height = partial(terrain.height, smooth=True)
    return Road(
        position=np.column_stack([plan, height(*plan.T)]),
        heading=sections.heading,
        curvature=sections.curvature,
        width_left=sections.points[:, LEFT].copy(),
        width_right=sections.points[:, RIGHT].copy(),
        bank=(height(*(plan + left).T) - height(*(plan - left).T)) / 2,
        surface=sections.surface,
        spacing=sections.spacing,
        start=start,
        length=length,
        closed=closed,
    )
