"""A road in figures and in a picture."""

from pathlib import Path
from typing import Any

import numpy as np

from tsim.constants import LAND_MARGIN
from tsim.ground.surfaces import SURFACES
from tsim.io.files import replacing
from tsim.stage.stage import Stage

_COLOURS = {"tarmac": "#30343b", "wet_tarmac": "#3f76b5", "gravel": "#c0782c", "dirt": "#6e3b1c"}
_COLOURS |= {"grass": "#3f9b3a", "snow": "#8f7fd6", "ice": "#19b9d4"}


def figures(stage: Stage) -> dict[str, Any]:
    """What a road book would say of the road from start to finish."""
    height = stage.centreline[:, 2]
    progress = np.linspace(0, stage.length, len(height))
    road, rise = stage.road(progress), np.diff(height)
    steepest, tightest = np.abs(rise).argmax(), np.abs(road.curvature).argmax()
    bend, width = abs(road.curvature[tightest]), road.width_left + road.width_right
    names, counts = np.unique(_surfaces(stage, progress), return_counts=True)
    return {
        "name": stage.name,
        "biome": stage.biome,
        "length_m": round(stage.length, 1),
        "closed": stage.closed,
        "climb_m": round(float(np.ptp(height)), 1),
        "ascent_m": round(float(rise[rise > 0].sum()), 1),
        "steepest_grade": round(float(abs(rise[steepest]) / progress[1]), 3),
        "steepest_at_m": round(float(progress[steepest])),
        "tightest_radius_m": round(float(1 / bend), 1) if bend > 1e-4 else None,
        "tightest_at_m": round(float(progress[tightest])),
        "min_width_m": round(float(width.min()), 1),
        "max_width_m": round(float(width.max()), 1),
        "surfaces_m": {
            str(names[i]): round(counts[i] / len(progress) * stage.length) for i in np.argsort(-counts)
        },
    }


def _surfaces(stage: Stage, progress: np.ndarray) -> np.ndarray:
    road = stage._road
    assert road
    return np.array(list(SURFACES))[
        road.surface[np.rint((progress + road.start) / road.spacing).astype(int) % len(road.surface)]
    ]


def plot(stage: Stage, path: Path) -> None:
    """Draw the plan over the land's contours, and the profile below it."""
    from matplotlib.figure import Figure

    from tsim.stage.roadside import edge_distance

    line = stage.centreline
    progress = np.linspace(0, stage.length, len(line))
    low, high = line[:, :2].min(axis=0), line[:, :2].max(axis=0)
    half = max(high - low) / 2 * 1.08 + 40
    # As square as the land allows.
    margin = np.minimum(half - (high - low) / 2, LAND_MARGIN - 1)
    x, y = np.meshgrid(*np.linspace(low - margin, high + margin, 500).T)

    tall = float(np.clip(9.2 * np.ptp(y) / np.ptp(x), 2.5, 8))
    figure = Figure(figsize=(10, 2.9 + tall), dpi=120, layout="constrained")
    plan, profile = figure.subplots(2, height_ratios=(tall, 1.8))
    land = stage.height(x, y)
    if np.ptp(land) > 3:
        plan.contourf(x, y, land, 24, cmap="gist_earth", alpha=0.25, vmin=land.min() - 0.6 * np.ptp(land))
    if half < 700:
        edge = edge_distance(stage._terrain, np.column_stack([x.ravel(), y.ravel()])).reshape(x.shape)
        plan.contourf(x, y, edge, [-np.inf, 0], colors="#b8b8b8")
    for objects, colour in ((stage._scenery, "#35683c"), (stage._props, "#f06000")):
        plan.plot(
            *objects.position[:, :2].T, ".", color=colour, markersize=min(1600 / half, 4), mew=0, alpha=0.6
        )
    surfaces = _surfaces(stage, progress)
    for name in np.unique(surfaces):
        hidden = np.where(surfaces == name, 0, np.nan)
        style: dict[str, Any] = {"color": _COLOURS.get(name, "black"), "linewidth": 2}
        plan.plot(line[:, 0] + hidden, line[:, 1], label=name.replace("_", " "), **style)
        profile.plot(progress / 1000, line[:, 2] + hidden, **style)

    every = next(step for step in (0.5, 1, 2, 5, 10, 20, 50) if stage.length / 1000 / step <= 12)
    for km in np.arange(every, stage.length / 1000 - every / 4, every):
        place = stage.road(km * 1000).position[:2]
        plan.plot(*place, "o", color="white", mec="black", markersize=4)
        plan.annotate(f"{km:g} km", tuple(place), (5, 5), textcoords="offset points", fontsize=8)
    arrow = (3, 0, float(np.degrees(stage.road(0).heading)) - 90)
    plan.plot(*line[0, :2], marker=arrow, linestyle="", color="#12a04b", markersize=13, label="start")
    if not stage.closed:
        plan.plot(*line[-1, :2], "s", color="#d12c2c", label="finish")

    plan.set(aspect="equal", xlabel="x, m", ylabel="y, m", xlim=x[0, [0, -1]], ylim=y[[0, -1], 0])
    plan.set_title(
        f"{stage.name}: {stage.length:,.0f} m, {'closed' if stage.closed else 'open'}", parse_math=False
    )
    plan.legend(fontsize=9)
    spare = max(0.08 * np.ptp(line[:, 2]), 2)
    profile.set(xlabel="distance, km", ylabel="height, m", xlim=(0, stage.length / 1000))
    profile.set_ylim(line[:, 2].min() - spare, line[:, 2].max() + spare)
    profile.grid(alpha=0.3)
    with replacing(path) as scratch:
        figure.savefig(scratch, format=path.suffix[1:].lower())
