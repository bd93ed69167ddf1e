"""Endless ground, as `Stage.plane` and a stage file's [plane] describe it."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsim.constants import MAX_COORDINATE, MAX_HEIGHT, MAX_PROFILE_POINTS
from tsim.errors import InputError
from tsim.ground.relief import AMPLITUDES, Relief
from tsim.ground.surfaces import SURFACES, surface_index
from tsim.ground.terrain import Terrain
from tsim.io.arguments import bounded
from tsim.io.values import Section, floats, number, option
from tsim.stage.design import Roughness, SurfaceName


class Plane(Section):
    surface: SurfaceName = option(..., "Of all the ground")
    slope_deg: float = number(0.0, "degrees", -80, 80, "The rise along +x")
    friction: float | None = number(None, "", 0, 10, "The tyres' peak friction")
    roughness: Roughness = option("smooth", 'Or "natural", or a class from "A" to "E"')
    profile: list[list[float]] | None = option(None, "Rows of x, and the heights where y > 0 and y < 0")

    def terrain(self) -> Terrain:
        grade = SURFACES[self.surface].roughness if self.roughness == "natural" else self.roughness
        relief = Relief(roughness=AMPLITUDES[grade])
        if self.profile is not None:
            relief = replace(relief, profile=Relief.endless(np.array(self.profile)))
        level = Terrain.plane(surface_index(self.surface), math.tan(math.radians(self.slope_deg)))
        return replace(level, relief=relief)


class PlaneFile(Section):
    plane: Plane


def profile_rows(given: ArrayLike) -> list[list[float]]:
    rows = finite("profile", given)
    if rows.ndim != 2 or rows.shape[1] != 3 or not 2 <= len(rows) <= MAX_PROFILE_POINTS:
        raise InputError(
            f"profile must have 2 to {MAX_PROFILE_POINTS:,} rows of x, left height and right height, "
            f"not the shape {rows.shape}"
        )
    bounded("profile's x", rows[:, 0], -MAX_COORDINATE, MAX_COORDINATE, "m")
    bounded("profile's heights", rows[:, 1:], -MAX_HEIGHT, MAX_HEIGHT, "m")
    for row in np.flatnonzero(np.diff(rows[:, 0]) < 0)[:1]:
        raise InputError(f"profile's x must not fall, but does from row {row} to row {row + 1}")
    return rows.tolist()


def finite(name: str, values: ArrayLike) -> NDArray[np.float64]:
    if not np.isfinite(array := floats(name, values)).all():
        raise InputError(f"{name} must be finite")
    return array
