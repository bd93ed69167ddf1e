"""From a preset, a seed or a user's file to a design with an exact road."""

from collections import Counter
from pathlib import Path

import numpy as np

from tsim.constants import (
    FAR_ORIGIN,
    LEAST_RADIUS,
    MAX_BANK,
    MAX_HEIGHT,
    MAX_ROAD_LENGTH,
    MAX_ROAD_WIDTH,
    MIN_RADIUS,
    MIN_ROAD_LENGTH,
    MIN_ROAD_WIDTH,
    POINT_SPACING,
    RUN_OUT,
)
from tsim.errors import InputError
from tsim.stage.biomes import BIOMES
from tsim.stage.cleaning.clean import check_size, clean
from tsim.stage.curves import BANK, LEFT, RIGHT, Floats, Z, distances, fineness, looped, turns
from tsim.stage.design import Design, Line, Sizing
from tsim.stage.generator import generate_road
from tsim.stage.readers.routes import read_trace
from tsim.stage.trace import Trace, check_count, padded


def import_road(path: Path, data: bytes, route: str | int | None, sizing: Sizing, notes: list[str]) -> Design:
    """The stage of a road file."""
    trace = read_trace(data, route, notes, scaled=sizing.scale != 1)
    line, stretches = clean(trace, sizing, notes)
    extent: Counter[str] = Counter()
    for stretch in stretches:
        extent[stretch.surface or "tarmac"] += round(stretch.end - stretch.start)
    surface = max(extent, key=extent.__getitem__, default="tarmac")
    return Design(
        name=path.stem if route is None or not trace.name else f"{path.stem}: {trace.name}",
        biome={"tarmac": "tarmac", "wet_tarmac": "tarmac", "snow": "snow", "ice": "snow"}.get(
            surface, "forest"
        ),  # type: ignore[arg-type]
        surface=None if surface in ("tarmac", "gravel", "snow") else surface,
        stretch=tuple(stretch for stretch in stretches if stretch.surface != surface),
        roughness="natural",
        road=line,
    )


def settle(design: Design, sizing: Sizing, notes: list[str]) -> Design:
    """The same stage, with its road worked out point by point."""
    if not design.roughness and not (design.road and design.road.exact):
        design = design.model_copy(update={"roughness": "natural"})
    if plan := design.generate:
        points, patches = generate_road(design.seed, plan.length, BIOMES[design.biome], plan.closed)
        run_out = 0.0 if plan.closed else RUN_OUT
        line = Line.finished(points, plan.closed, run_out, run_out)
        stretches = (*patches, *design.stretch)
        design = design.model_copy(update={"generate": None, "road": line, "stretch": stretches})
    assert design.road
    line, points = design.road, _points(design.road)
    if line.exact:
        _check_exact(line, points)
        if sizing.scale == 1:
            return design
    along = distances(points)
    points = points[
        line.closed or (along > line.run_up - 0.1) & (along < along[-1] - line.run_off + 0.1)
    ].reshape(-1, 6)
    if len(points) < 2:
        raise InputError('"road.run_up" and "road.run_off" leave no road between them')
    if design.min_radius:
        sizing = sizing._replace(min_radius=design.min_radius * sizing.scale)
    if design.width:
        points[:, [LEFT, RIGHT]] = design.width / 2
    line, _ = clean(Trace(points, geographic=False, closed=line.closed), sizing, notes)
    return design.scaled(sizing.scale).model_copy(update={"road": line})


def _points(line: Line) -> Floats:
    check_count(len(line.points))
    if len(line.points) < 2:
        raise InputError('"road.points" needs at least two points')
    for index, row in enumerate(line.points):
        if len(row) not in ((6,) if line.exact else (2, 3, 5, 6)):
            expected = "6, as the road is exact" if line.exact else "2, 3, 5 or 6"
            raise InputError(f'"road.points[{index}]" has {len(row)} numbers, and needs {expected}')
    points = padded([row + [0.0, np.nan, np.nan, 0.0][len(row) - 2 :] for row in line.points])
    for index in np.flatnonzero((np.abs(points) > 1e9).any(axis=1))[:1]:
        raise InputError(f'"road.points[{index}]" is out of range: it must be in metres')
    return points


def _check_exact(line: Line, points: Floats) -> None:
    """Points that were edited by hand may no longer be a road. These loose bounds catch only that."""
    closed = bool(line.closed)
    check_size(points, closed, spare=MAX_ROAD_LENGTH / 50)
    steps, widths = np.diff(distances(points, closed)), points[:, [LEFT, RIGHT]]
    unit = 1.0 if steps.min() >= POINT_SPACING / 2 else fineness(float(np.median(steps)))
    spacing = POINT_SPACING * max(unit, LEAST_RADIUS / MIN_RADIUS / 2)
    faults = {
        "is too far from the origin": (
            np.abs(points[:, :3]) > (*[FAR_ORIGIN + 2 * MAX_ROAD_LENGTH] * 2, 2 * MAX_HEIGHT)
        ).any(axis=1),
        f"is not about {spacing:.2g} m from the next": np.abs(steps / spacing - 1) > 0.5,
        "is at too sharp a corner": np.abs(turns(points, closed)) > 2 * POINT_SPACING / MIN_RADIUS,
        "is far above or below the next": np.abs(np.diff(looped(points[:, Z], closed))) > spacing,
        "has a width out of range": ((widths < MIN_ROAD_WIDTH / 4) | (widths > MAX_ROAD_WIDTH / 2)).any(
            axis=1
        ),
        "has too steep a bank": np.abs(points[:, BANK]) > MAX_BANK,
    }
    for fault, where in faults.items():
        if where.any():
            raise InputError(
                f'"road.points[{where.argmax()}]" {fault}. Set exact = false to have the road smoothed'
            )
    if steps.sum() - (0 if closed else line.run_up + line.run_off) < unit * MIN_ROAD_LENGTH / 4:
        raise InputError("the road is too short: there is next to nothing between its run-up and its run-off")
