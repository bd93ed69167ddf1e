"""A tyre in figures and in a picture."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tsim.errors import InputError
from tsim.io.files import replacing
from tsim.lab.derived import Derived
from tsim.vehicle.setup import ENDS, CarSetup
from tsim.vehicle.tyres.tyre_file import Tyre, TyreForces

FIGURES = {
    "load_n": ("Load", "{:,.0f} N"),
    "friction_along": ("Peak friction, drive and braking", "{:.2f}"),
    "friction_across": ("Peak friction, cornering", "{:.2f}"),
    "friction_locked": ("Friction when locked", "{:.2f}"),
    "peak_slip_ratio": ("Slip ratio at the peak", "{:.3f}"),
    "peak_slip_angle_deg": ("Slip angle at the peak", "{:.1f}°"),
    "slip_stiffness_n": ("Slip stiffness", "{:,.0f} N"),
    "cornering_stiffness_n_per_rad": ("Cornering stiffness", "{:,.0f} N/rad"),
    "camber_stiffness_n_per_rad": ("Camber stiffness", "{:z,.0f} N/rad"),
    "pneumatic_trail_mm": ("Pneumatic trail", "{:z.1f} mm"),
}
"""Each one's label, and how it is written."""
_SMALL = 0.002  # Of slip or camber: where slopes are taken.
_LOADS = {0.5: "#2272b5", 1.0: "#30343b", 1.5: "#d9731a"}


@dataclass(frozen=True)
class Curves:
    name: str
    load: float
    forces: Callable[..., TyreForces]
    """As `Tyre.forces`."""

    def figures(self) -> dict[str, float]:
        """Each is the mean of both ways."""

        def both_ways(force: str, ratio: Any = 0.0, angle: Any = 0.0, camber: Any = 0.0) -> Any:
            one, other = (self.forces(self.load, way * ratio, way * angle, way * camber) for way in (1, -1))
            return (getattr(one, force) - getattr(other, force)) / 2

        slips = np.linspace(0, 0.8, 801)
        along, across = both_ways("fx", ratio=slips) / self.load, -both_ways("fy", angle=slips) / self.load
        cornering = -both_ways("fy", angle=_SMALL) / _SMALL
        found = [self.load, along.max(), across.max(), -self.forces(self.load, -1.0, 0.0, 0.0).fx / self.load]
        found += [slips[along.argmax()], np.degrees(slips[across.argmax()])]
        found += [both_ways("fx", ratio=_SMALL) / _SMALL, cornering, -both_ways("fy", camber=_SMALL) / _SMALL]
        found += [1e3 * both_ways("mz", angle=_SMALL) / _SMALL / cornering]
        return {key: float(f"{value:.4g}") for key, value in zip(FIGURES, found, strict=True)}


def of_file(tyre: Tyre) -> Curves:
    return Curves(tyre._name, tyre._formula["nominal_load"], tyre.forces)


def of_car(setup: CarSetup, surface: str) -> list[Curves]:
    if setup.kind == "classic":
        raise InputError(f'"{setup.name}" is a classic car, which has no tyres')
    derived = Derived(setup)

    def forces(end: str, load: Any, ratio: Any, angle: Any, camber: Any) -> TyreForces:
        return derived.tyre_forces(end, surface, load, (ratio, np.tan(angle)), np.sin(camber))

    return [
        Curves(end, load, partial(forces, end)) for end, load in zip(ENDS, derived.static_load, strict=True)
    ]


def plot(tyres: Sequence[Curves], title: str, path: Path) -> None:
    """A row of plots for each. The file's ending chooses its format."""
    from matplotlib.figure import Figure

    page = Figure(figsize=(15, 3.7 * len(tyres) + 0.4), layout="constrained")
    page.suptitle(title, parse_math=False)
    ratios, angles = np.linspace(-1, 1, 401), np.linspace(-20, 20, 201)
    for tyre, (along, across, moment, combined) in zip(
        tyres, page.subplots(len(tyres), 4, squeeze=False), strict=True
    ):
        for share, colour in _LOADS.items():
            load = share * tyre.load
            along.plot(ratios, tyre.forces(load, ratios, 0.0, 0.0).fx, color=colour, label=f"{load:,.0f} N")
            cornering = tyre.forces(load, 0.0, np.radians(angles), 0.0)
            across.plot(angles, cornering.fy, color=colour)
            moment.plot(angles, cornering.mz, color=colour)
        leaning = tyre.forces(tyre.load, 0.0, np.radians(angles), np.radians(4))
        across.plot(angles, leaning.fy, "--", color=_LOADS[1.0], linewidth=1, label="4° of camber")
        for angle in (1, 2, 4, 8, 16):
            forces = tyre.forces(tyre.load, ratios, np.radians(-angle), 0.0)
            combined.plot(forces.fx, forces.fy, label=f"−{angle}°")
        name = f"{tyre.name.capitalize()}: " * (len(tyres) > 1)
        along.set(title=f"{name}drive and braking", xlabel="slip ratio", ylabel="Fx, N")
        across.set(title=f"{name}cornering", xlabel="slip angle, °", ylabel="Fy, N")
        moment.set(title=f"{name}aligning moment", xlabel="slip angle, °", ylabel="Mz, N m")
        combined.set(title=f"{name}both at once, by slip angle", xlabel="Fx, N", ylabel="Fy, N")
        for axes in (along, across, moment, combined):
            axes.grid(alpha=0.25)
            if axes is not moment:
                axes.legend(frameon=False, fontsize="small")
    with replacing(path) as scratch:
        page.savefig(scratch, dpi=100)
