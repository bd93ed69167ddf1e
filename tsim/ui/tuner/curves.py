"""What stands above each group of sliders: curves that can be dragged, and figures that follow from them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from imgui_bundle import imgui

from tsim.ground.surfaces import SURFACES
from tsim.lab.derived import Derived
from tsim.ui.sliders import in_range
from tsim.ui.tuner import plots
from tsim.vehicle.parameters import RPM
from tsim.vehicle.setup import ENDS, CarSetup, spec_of
from tsim.vehicle.spans import idle_keys

_END_COLOURS = plots.WARM, plots.COOL


def figures(rows: Sequence[Sequence[str]], first: float = 0.52) -> None:
    """A small table: a label, then values that share the rest of the line."""
    width = imgui.get_window_width()
    for label, *values in rows:
        imgui.text_disabled(label)
        for index, value in enumerate(values):
            imgui.same_line(width * (first + (0.97 - first) * index / len(values)))
            imgui.text_unformatted(value)


def _either(first: str, second: str, chosen: bool) -> bool:
    """Two radio buttons. Gives whether the first is now chosen."""
    for choice, label in ((True, first), (False, second)):
        chosen = choice if imgui.radio_button(label, chosen == choice) else chosen
        imgui.same_line()
    imgui.new_line()
    return chosen


class Curves:
    def __init__(self) -> None:
        self._derived: dict[CarSetup, Derived] = {}
        self._across, self._dampers = True, True
        self._limits: dict[str, tuple[float, float]] = {}

    def derived(self, setup: CarSetup) -> Derived | None:
        """None for a kind of car that has no springs, gears or tyre curves."""
        if "gearbox.gears" not in setup._values:
            return None
        recent = self._derived.pop(setup, None) or Derived(setup)
        self._derived = dict(list(self._derived.items())[-2:]) | {setup: recent}
        return recent

    def above(self, heading: str, setup: CarSetup, saved: CarSetup, surface: str) -> dict[str, Any]:
        """Gives the values that were dragged."""
        now, was, wishes = self.derived(setup), self.derived(saved), {}
        if now is None or was is None:
            return {}
        if heading == "Engine":
            wishes = self._engine(setup, now, was)
        elif heading == "Tyres":
            wishes = self._tyres(setup, now, was, surface)
        else:
            wishes = self._struts(setup, now, was) if heading == "Suspension" else {}
            figures(_rows(heading, now, surface))
        return {
            key: in_range(spec_of(key), value) for key, value in wishes.items() if key not in idle_keys(setup)
        }

    def _steady(self, name: str, x: float, y: float) -> tuple[tuple[float, float], tuple[float, float]]:
        """Limits from zero that hold still during a drag, or the point would run from the mouse."""
        if name not in self._limits or not imgui.is_mouse_down(imgui.MouseButton_.left):
            self._limits[name] = x, y
        x, y = self._limits[name]
        return (-0.03 * x, x), (0, y)

    def _engine(self, setup: CarSetup, now: Derived, was: Derived) -> dict[str, float]:
        top, at, limit = (setup[f"engine.{name}"] for name in ("max_torque", "max_torque_rpm", "limit_rpm"))
        rpm, wishes = np.linspace(0, limit, 80), {}
        torque, idle = now.torque(rpm), idle_keys(setup)
        power = torque * rpm * RPM / 1000
        limits = self._steady("engine", 1.12 * max(limit, at), 1.4 * max(torque.max(), power.max()))
        with plots.plot("Against rpm", (-1, 11 * imgui.get_font_size()), *limits) as shown:
            if shown:
                plots.line("##saved", rpm, was.torque(rpm), plots.GREY, 0.6, 1)
                plots.line("torque, N m", rpm, torque, plots.WARM, weight=2)
                plots.line("power, kW", rpm, power, plots.COOL)
                if "engine.low_end" not in idle and (
                    to := plots.handle(0, 0, torque[0], plots.WARM, "Low end")
                ):
                    wishes["engine.low_end"] = to[1] / top
                if "engine.max_torque" not in idle and (
                    to := plots.handle(1, at, top, plots.WARM, "Most torque, and where")
                ):
                    wishes |= {"engine.max_torque_rpm": round(to[0], -1), "engine.max_torque": to[1]}
                if to := plots.handle(2, limit, power[-1], plots.COOL, "Rev limit, and most power"):
                    wishes |= {"engine.limit_rpm": round(to[0], -1), "engine.max_power_kw": to[1]}
        for_each_tonne = power.max() / setup["chassis.mass"] * 1000
        figures([("power reached", f"{power.max():.3g} kW, {for_each_tonne:.0f} kW/t")])
        return wishes

    def _struts(self, setup: CarSetup, now: Derived, was: Derived) -> dict[str, float]:
        self._dampers = _either("Dampers", "Springs and stops", self._dampers)
        knee = max(setup[f"suspension.{end}.damper_knee"] for end in ENDS)
        travel = max(setup[f"suspension.{end}.{way}_travel"] for end in ENDS for way in ("bump", "droop"))
        reach = max(1.0, 2 * knee) if self._dampers else 1.15 * travel
        x, wishes = np.linspace(-reach, reach, 81), {}
        curve = Derived.damper_force if self._dampers else Derived.spring_force
        top = (
            max(np.abs(curve(now, end, x)).max() for end in ENDS)
            if self._dampers
            else 3 * max(now.static_load)
        )
        title = "N by m/s of rise" if self._dampers else "N beyond the static load, by m of rise"
        (_, across), (_, up) = self._steady(title, reach, 1.3 * top)
        with plots.plot(
            f"{title}###struts", (-1, 11 * imgui.get_font_size()), (-across, across), (-up, up)
        ) as shown:
            for index, (end, colour) in enumerate(zip(ENDS if shown else (), _END_COLOURS, strict=False)):
                plots.line("##saved", x, curve(was, end, x), plots.GREY, 0.6, 1)
                plots.line(end, x, curve(now, end, x), colour, weight=2)
                share = 0.8 - 0.2 * index  # The axles' points stand apart.
                points = {"wheel_rate": share * setup[f"suspension.{end}.bump_travel"]}
                if self._dampers:
                    points = {"bump_damping": share * knee, "rebound_damping": -share * knee}
                    points |= {"fast_bump": share * reach, "fast_rebound": -share * reach}
                for number, (name, at) in enumerate(points.items()):
                    key, force = f"suspension.{end}.{name}", float(curve(now, end, np.array(at)))
                    if to := plots.handle(
                        4 * index + number, at, force, colour, f"{end} {name}".replace("_", " ")
                    ):
                        # A fast slope is a share, and may start from nothing.
                        gained = to[1] / force - 1
                        wishes[key] = setup[key] + gained * (
                            max(setup[key], 0.3) if "fast" in name else setup[key]
                        )
        return wishes

    def _tyres(self, setup: CarSetup, now: Derived, was: Derived, surface: str) -> dict[str, float]:
        self._across = _either("Cornering", "Drive and braking", self._across)
        across, wishes = self._across, {}

        def shown_as(slip: Any) -> Any:
            return np.degrees(np.arctan(slip)) if across else 100 * slip

        peaks, tops = zip(*(now.peak(end, surface, across=across) for end in ENDS), strict=True)
        slip = 2 * max(peaks) * np.linspace(0, 1, 60) ** 2
        title = (
            f"Force over load by slip {'angle, °' if across else 'ratio, %'}, on {surface.replace('_', ' ')}"
        )
        limits = self._steady("tyres", float(shown_as(slip[-1])), 1.45 * max(tops))
        with plots.plot(f"{title}###tyres", (-1, 11 * imgui.get_font_size()), *limits) as shown:
            for index, end in enumerate(ENDS if shown else ()):
                colour, peak, top = _END_COLOURS[index], peaks[index], tops[index]
                saved_curve = was.friction(end, surface, slip, across=across)
                plots.line("##saved", shown_as(slip), saved_curve, plots.GREY, 0.6, 1)
                plots.line(
                    end, shown_as(slip), now.friction(end, surface, slip, across=across), colour, weight=2
                )
                # The axles' points stand apart, so that each can be caught where the curves are alike.
                beyond = peak * (1 + 0.3 * index)
                height = float(now.friction(end, surface, np.array(beyond), across=across))
                key = f"tyres.{end}.grip"
                if to := plots.handle(
                    2 * index, float(shown_as(beyond)), height, colour, f"{end.capitalize()} grip"
                ):
                    wishes[key] = setup[key] * to[1] / height
                key = f"tyres.{end}.{'cornering' if across else 'slip'}_stiffness"
                if key in idle_keys(setup):
                    continue
                rise, slope = top * (1.15 - 0.3 * index), setup[key] * SURFACES[surface].stiffness
                plots.line("##slope", [0, shown_as(rise / slope)], [0, rise], colour, 0.4, 1)
                label = f"{end.capitalize()} stiffness"
                to = plots.handle(2 * index + 1, float(shown_as(rise / slope)), rise, colour, label)
                if to:
                    run = math.tan(math.radians(min(to[0], 80))) if across else to[0] / 100
                    wishes[key] = rise / max(run, 1e-4) / SURFACES[surface].stiffness
        figures([("peak friction, front and rear", *(f"{top:.2f}" for top in tops))], 0.62)
        return wishes


def _rows(heading: str, now: Derived, surface: str) -> list[tuple[str, ...]]:
    if heading == "Chassis":
        return [
            ("weight split", *(f"{mass / sum(now.axle_mass):.0%}" for mass in now.axle_mass)),
            ("on each axle", *(f"{mass:.0f} kg" for mass in now.axle_mass)),
            ("would tip over at", f"{now.tipping_g:.2f} g"),
        ]
    if heading == "Suspension":
        return [
            ("", *ENDS),
            ("ride frequency", *(f"{hertz:.2f} Hz" for hertz in now.ride_frequency)),
            ("wheel hop", *(f"{hertz:.1f} Hz" for hertz in now.hop_frequency)),
            ("damping ratio", *(f"{ratio:.2f}" for ratio in now.damping_ratio)),
            ("share of roll stiffness", *(f"{share:.0%}" for share in now.roll_share)),
        ]
    if heading == "Gearbox":
        speeds = [f"{3.6 * speed:.0f}" for speed in now.gear_speeds]
        rows = ((first, speeds[first : first + 4]) for first in range(0, len(speeds), 4))
        return [(f"km/h from gear {first + 1}", *[*row, "", "", ""][:4]) for first, row in rows]
    if heading == "Brakes":
        return [(f"even bias on {surface.replace('_', ' ')}", f"{now.ideal_brake_bias(surface):.2f}")]
    return []
