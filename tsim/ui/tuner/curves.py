"""What stands above each group of sliders: curves that can be dragged, and figures that follow from them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from imgui_bundle import imgui

from tsim.ground.surfaces import SURFACES
from tsim.lab.derived import ENDS, Derived
from tsim.ui.sliders import in_range
from tsim.ui.tuner import plots
from tsim.vehicle.parameters import RPM
from tsim.vehicle.setup import CarSetup, spec_of

_END_COLOURS = plots.WARM, plots.COOL


def figures(rows: Sequence[Sequence[str]], first: float = 0.52) -> None:
    """A small table: a label, then values that share the rest of the line."""
    width = imgui.get_window_width()
    for label, *values in rows:
        imgui.text_disabled(label)
        for index, value in enumerate(values):
            imgui.same_line(width * (first + (0.97 - first) * index / len(values)))
            imgui.text_unformatted(value)


class Curves:
    def __init__(self) -> None:
        self._derived: dict[CarSetup, Derived] = {}
        self._across = True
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
            figures(_rows(heading, now, surface))
        return {key: in_range(spec_of(key), value) for key, value in wishes.items()}

    def _steady(self, name: str, x: float, y: float) -> tuple[tuple[float, float], tuple[float, float]]:
        """Limits from zero that hold still during a drag, or the point would run from the mouse."""
        if name not in self._limits or not imgui.is_mouse_down(imgui.MouseButton_.left):
            self._limits[name] = x, y
        x, y = self._limits[name]
        return (-0.03 * x, x), (0, y)

    def _engine(self, setup: CarSetup, now: Derived, was: Derived) -> dict[str, float]:
        top, at, limit = (setup[f"engine.{name}"] for name in ("max_torque", "max_torque_rpm", "limit_rpm"))
        rpm, wishes = np.linspace(0, limit, 80), {}
        torque = now.torque(rpm)
        power = torque * rpm * RPM / 1000
        limits = self._steady("engine", 1.12 * max(limit, at), 1.4 * max(top, power.max()))
        with plots.plot("Against rpm", (-1, 11 * imgui.get_font_size()), *limits) as shown:
            if shown:
                plots.line("##saved", rpm, was.torque(rpm), plots.GREY, 0.6, 1)
                plots.line("torque, N m", rpm, torque, plots.WARM, weight=2)
                plots.line("power, kW", rpm, power, plots.COOL)
                if to := plots.handle(0, 0, torque[0], plots.WARM, "Low end"):
                    wishes["engine.low_end"] = to[1] / top
                if to := plots.handle(1, at, top, plots.WARM, "Most torque, and where"):
                    wishes |= {"engine.max_torque_rpm": round(to[0], -1), "engine.max_torque": round(to[1])}
                if to := plots.handle(2, limit, power[-1], plots.COOL, "Rev limit, and most power"):
                    wishes |= {"engine.limit_rpm": round(to[0], -1), "engine.max_power_kw": round(to[1])}
        for_each_tonne = power.max() / setup["chassis.mass"] * 1000
        figures([("power reached", f"{power.max():.0f} kW, {for_each_tonne:.0f} kW/t")])
        return wishes

    def _tyres(self, setup: CarSetup, now: Derived, was: Derived, surface: str) -> dict[str, float]:
        for across, label in ((True, "Cornering"), (False, "Drive and braking")):
            self._across = across if imgui.radio_button(label, self._across == across) else self._across
            imgui.same_line()
        imgui.new_line()
        across, wishes = self._across, {}

        def shown_as(slip: Any) -> Any:
            return np.degrees(np.arctan(slip)) if across else 100 * slip

        peaks = [now.peak_slip(end, surface, across=across) for end in ENDS]
        tops = [
            float(now.friction(end, surface, np.array(p), across=across))
            for end, p in zip(ENDS, peaks, strict=True)
        ]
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
            ("damping ratio", *(f"{ratio:.2f}" for ratio in now.damping_ratio)),
            ("share of roll stiffness", *(f"{share:.0%}" for share in now.roll_share)),
        ]
    if heading == "Gearbox":
        speeds = [f"{3.6 * speed:.0f}" for speed in now.gear_speeds]
        higher = [*speeds[3:], "", "", ""][:3]
        return [("km/h in gears 1 to 3", *speeds[:3]), ("km/h in gears 4 to 6", *higher)]
    if heading == "Brakes":
        return [(f"even bias on {surface.replace('_', ' ')}", f"{now.ideal_brake_bias(surface):.2f}")]
    return []
