"""`tsim.Tyre`."""

from __future__ import annotations

import os
from pathlib import Path
from types import SimpleNamespace
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tsim.errors import InputError
from tsim.io.arguments import Array, bounded
from tsim.io.files import PathLike, read_text
from tsim.io.sealing import Sealed
from tsim.io.values import floats
from tsim.vehicle.tyres import magic_formula, tir


class TyreForces(NamedTuple):
    """In ISO axes: x ahead, y to the left and z up."""

    fx: Array
    """N."""
    fy: Array
    """N."""
    mz: Array
    """N m."""


class Tyre(Sealed):
    """A Magic Formula tyre. Make one with `load`, and give its file to a car as "tyres.front.file"."""

    _INSTEAD: ClassVar = {"": "A tyre never changes. Edit its file, and load that again"}

    _name: str
    _formula: dict[str, float]
    """`magic_formula.NUMBERS`, and what `deriving` tells the assists."""

    def __init__(self) -> None:
        raise InputError('make a tyre with Tyre.load, as in Tyre.load("my_tyre.tir")')

    @classmethod
    def load(cls, path: PathLike) -> Tyre:
        """Load a tyre.

        Args:
            path: A .tir file in the format PAC2002, or Magic Formula 5.2 or 6.1.
        """
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"Tyre.load takes the path of a .tir file, not {path!r:.60}")
        formula = tir.read(read_text(path), str(path)) | {"peak_slip": 1.0, "peak_angle": 1.0}
        tyre, slips = cls._of(formula, Path(path).stem), np.linspace(-0.6, 0.6, 601)
        along = tyre.forces(formula["nominal_load"], slips, 0).fx / formula["nominal_load"]
        across = -tyre.forces(formula["nominal_load"], 0, np.arctan(slips)).fy / formula["nominal_load"]
        # The mean of both ways, from zero slip outwards.
        along, across = ((force - force[::-1])[300:] / 2 for force in (along, across))
        formula |= {"friction": along.max(), "lateral_grip": across.max() / along.max()}
        formula |= {"peak_slip": slips[300 + along.argmax()], "peak_angle": slips[300 + across.argmax()]}
        formula |= {"slip_stiffness": along[1] / slips[301], "cornering_stiffness": across[1] / slips[301]}
        return cls._of({name: float(value) for name, value in formula.items()}, tyre._name)

    @classmethod
    def _of(cls, formula: dict[str, float], name: str) -> Tyre:
        tyre = cls.__new__(cls)
        tyre._formula, tyre._name = formula, name
        return tyre

    def forces(
        self, load: ArrayLike, slip_ratio: ArrayLike, slip_angle: ArrayLike, camber: ArrayLike = 0.0
    ) -> TyreForces:
        """The steady `fx`, `fy` and `mz` that a car gets from it on dry tarmac, in the file's own ISO axes.

        The arguments are scalars, or arrays that broadcast together.

        Args:
            load: N.
            slip_ratio: Positive under drive, and -1 for a locked wheel.
            slip_angle: Radians, positive when the wheel slips to its left.
            camber: Radians, positive when its top leans to its right.
        """
        given = {"load": load, "slip_ratio": slip_ratio, "slip_angle": slip_angle, "camber": camber}
        limits = (0, 1e9), (-1e6, 1e6), (-np.pi / 2, np.pi / 2), (-np.pi / 2, np.pi / 2)
        arrays = [
            bounded(name, floats(name, given[name]), *limit)
            for name, limit in zip(given, limits, strict=True)
        ]
        try:
            values: Any = np.broadcast_arrays(*arrays)
        except ValueError:
            shapes = ", ".join(str(array.shape) for array in arrays)
            raise InputError(
                f"load, slip_ratio, slip_angle and camber have the shapes {shapes}, which do not broadcast"
            ) from None
        slip = values[1], np.tan(values[2])
        response = magic_formula.respond(SimpleNamespace(**self._formula), values[0], slip, np.sin(values[3]))
        return TyreForces(*(np.asarray(value)[()] for value in (*response.forces(slip), response.moment)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tyre) and self._formula == other._formula

    def __hash__(self) -> int:
        return hash(tuple(self._formula.values()))

    def __repr__(self) -> str:
        return f"<Tyre {self._name!r}>"
