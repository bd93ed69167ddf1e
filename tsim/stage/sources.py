"""From a preset, a seed or a user's file to a design with an exact road."""

from pathlib import Path

import numpy as np

from tsim.constants import MAX_ROAD_BYTES, POINT_SPACING, RUN_OFF, RUN_UP
from tsim.schema.files import read_text, read_toml
from tsim.schema.values import validate
from tsim.stage.biomes import BIOMES
from tsim.stage.curves import Floats, distances, even, spline
from tsim.stage.design import FORMAT, Design, Line
from tsim.stage.generator import generate_road


def read_design(path: Path, route: str | int | None, scale: float, notes: list[str]) -> Design:
    if path.suffix.lower() == ".toml":
        return settle(
            validate(Design, {"name": path.stem} | read_toml(path, FORMAT, MAX_ROAD_BYTES), str(path))
        )
    rows = np.loadtxt(read_text(path, MAX_ROAD_BYTES).splitlines(), delimiter=",") * scale
    widths = rows[:, [3, 2]] if rows.shape[1] == 4 else np.full((len(rows), 2), 4.0)
    points = np.column_stack([rows[:, :2], np.zeros(len(rows)), widths, np.zeros(len(rows))])
    closed = bool(np.hypot(*(rows[0, :2] - rows[-1, :2])) < 3 * np.diff(distances(rows)).max())
    curve, length = spline(points, closed)
    return Design(
        name=path.stem, biome="tarmac", road=_exact(curve(even(length, POINT_SPACING, closed)), closed)
    )


def settle(design: Design) -> Design:
    """The same stage, with its road worked out point by point."""
    if plan := design.generate:
        points, patches = generate_road(design.seed, plan.length, BIOMES[design.biome], plan.closed)
        stretches = (*patches, *design.stretch)
        return design.model_copy(
            update={"generate": None, "road": _exact(points, plan.closed), "stretch": stretches}
        )
    return design


def _exact(points: Floats, closed: bool) -> Line:
    """Rounded as a file holds it, so that a stage and its saved copy are the same to the last bit."""
    run_up, run_off = (0.0, 0.0) if closed else (RUN_UP, RUN_OFF)
    rows = (points.round(4) + 0.0).tolist()
    return Line(closed=closed, exact=True, run_up=run_up, run_off=run_off, points=rows)
