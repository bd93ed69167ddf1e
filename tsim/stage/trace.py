"""A road as a file gives it, before any cleaning."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsim.constants import MAX_HEIGHT, MAX_ROAD_POINTS
from tsim.errors import InputError
from tsim.stage.curves import BANK, Floats, distances


@dataclass(frozen=True)
class Trace:
    points: Floats
    """(n, 6), with the columns that `curves` names. NaN where the file has no value."""
    geographic: bool
    """It comes from longitudes and latitudes, which x and y hold until it is projected."""
    name: str = ""
    closed: bool | None = None
    """None where the file does not say."""
    surfaces: NDArray[np.str_] | None = None
    """(n,) names."""
    times: Floats | None = None
    """(n,) seconds, or NaN. The next two are alike."""
    speeds: Floats | None = None
    """In a unit that need not be known. Only those of a table whose lengths have none are kept."""
    bearings: Floats | None = None
    """Degrees clockwise from north."""

    def picked(self, rows: Any) -> "Trace":
        """With only these of its points, in this order."""
        return replace(
            self, **{name: each[rows] for name, each in vars(self).items() if isinstance(each, np.ndarray)}
        )

    def length(self) -> float:
        """Metres along the points, before projection."""
        if not self.geographic:
            return float(distances(self.points)[-1]) if len(self.points) else 0.0
        from pyproj import Geod

        fixes = self.points[has_fix(self.points)]
        return Geod(ellps="WGS84").line_length(fixes[:, 0], fixes[:, 1]) if len(fixes) > 1 else 0.0


def padded(rows: list | Floats) -> Floats:
    """Rows of up to six values as points."""
    points = np.full((len(rows), BANK + 1), np.nan)
    if len(rows):
        points[:, : len(rows[0])] = rows
    return points


def has_fix(points: Floats) -> NDArray[np.bool_]:
    """A receiver that has no fix writes longitude and latitude 0, far from the rest of its log."""
    null = (points[:, :2] == 0).all(axis=1)
    return ~null | (np.abs(points[~null, :2]).max(axis=1).min(initial=np.inf) < 1)


def check_count(points: int) -> None:
    if points > MAX_ROAD_POINTS:
        raise InputError(f"has more than the limit of {MAX_ROAD_POINTS:,} points")


def check_place(where: str, longitude: float, latitude: float) -> None:
    """Some programs count longitude from 0 to 360."""
    if not -90 <= latitude <= 90:
        raise InputError(
            f"{where}: latitude {latitude:g} is off the globe: it must be from -90 to 90 degrees"
        )
    if not -180 <= longitude <= 360:
        raise InputError(f"{where}: longitude {longitude:g} is off the globe: it must be from -180 to 180")


def check_height(where: str, height: float) -> None:
    if abs(height) > MAX_HEIGHT:
        raise InputError(f"{where}: the height {height:g} m is past the limit of {MAX_HEIGHT:,.0f} m")


def metres_between(a: Floats, b: Floats) -> Floats:
    """Roughly, between nearby points in degrees."""
    east = ((a[..., 0] - b[..., 0] + 180) % 360 - 180) * np.cos(np.radians(a[..., 1]))
    return np.hypot(east, a[..., 1] - b[..., 1]) * 111_200


def join_parts(parts: list[Floats], name: str, longest_gap: float) -> list[Trace]:
    """One route for each run of parts that follow on from each other."""
    runs: list[list[Floats]] = []
    for part in filter(len, parts):
        if runs and metres_between(runs[-1][-1][-1], part[0]) <= longest_gap:
            runs[-1].append(part)
        else:
            runs.append([part])
    if len(runs) < 2:
        return [Trace(np.concatenate(runs[0]) if runs else padded([]), True, name)]
    return [Trace(np.concatenate(run), True, f"{name} part {i + 1}".strip()) for i, run in enumerate(runs)]
