"""What if: choosing a value and a range, the plot of the answers, and the copies' paths on the road."""

import numpy as np
from imgui_bundle import imgui, implot

from tsim.constants import FRAME, MAX_COPIES
from tsim.lab.history import Section
from tsim.lab.slices import Sliced
from tsim.lab.what_if import SAMPLE, Outcome, spread, what_if
from tsim.lab.workbench import Workbench
from tsim.render.camera import Orbit, View
from tsim.render.meshes.mesh import Colour
from tsim.ui.sliders import in_range
from tsim.ui.tuner import plots
from tsim.ui.tuner.draft import Draft
from tsim.ui.window.picture import Picture
from tsim.ui.window.theme import BAD, GOOD, PAPER
from tsim.ui.window.widgets import field
from tsim.vehicle.setup import spec_of
from tsim.vehicle.spans import span_of

_FIRST_KEY = "drivetrain.front_share"
_MOST_PATHS = 130
_CLOSE = 22.0
"""m from the camera to the copies, while it follows them."""
_NEAR = 14
"""Pixels within which the mouse points at a copy."""


class WhatIfTab:
    def __init__(self, bench: Workbench, draft: Draft) -> None:
        self._bench, self._draft = bench, draft
        self._keys = [key for key in draft.setup if spec_of(key).low is not None]
        self.choose(_FIRST_KEY if _FIRST_KEY in self._keys else self._keys[0])
        self.copies, self.same_inputs = 64, False
        self.work: Sliced[Outcome] | None = None
        self.outcome: Outcome | None = None
        self.showing = self.following = False
        """Whether the picture is of the paths, and whether its camera goes with the copies."""
        self._orbit: Orbit | None = None
        self._section: Section | None = None
        self._pointed: int | None = None
        self._pointing: int | None = None
        self._clock, self._search = 0.0, ""

    def choose(self, key: str) -> None:
        """With a range around its present value: all of it for a share, else from half to double."""
        spec, value = spec_of(key), self._draft.setup[key]
        assert spec.high is not None
        ends = span_of(self._draft.setup, key)
        ends = (
            ends
            if (spec.high <= 1 and not spec.usual) or value == 0 or ends[0] < 0
            else (value / 2, value * (1.5 if spec.high <= 2 else 2))
        )
        self.key, self.range = key, [in_range(spec, end) for end in ends]

    def start(self) -> None:
        bench = self._bench
        section = self._section = bench.section()
        values = spread(self.key, self.range[0], self.range[1], self.copies)
        options = {"same_inputs": self.same_inputs, "device": bench.device}
        self.work = Sliced(what_if(bench.stage, bench.setup, section, self.key, values, **options))  # type: ignore[arg-type]
        bench.hold(section.start.frame - bench.history.moments[0].frame)

    def advance(self, seconds: float, budget: float) -> None:
        self._clock += seconds
        self._pointed, self._pointing = self._pointing, None
        if self.work and (outcome := self.work.advance(budget)):
            self.work, self.outcome, self._clock = None, outcome, 0.0
            self._pointed, self._orbit, self.showing = None, None, True
        self.showing &= self._bench.cursor is not None

    def _colour(self, outcome: Outcome, copy: int) -> Colour:
        """From blue at the lowest value to orange at the highest."""
        share = round(32 * copy / max(len(outcome.values) - 1, 1)) / 32
        red, green, blue = (
            low + (high - low) * share for low, high in zip(plots.COOL, plots.WARM, strict=True)
        )
        return red, green, blue

    def _point_at(self, outcome: Outcome, copy: int) -> None:
        """Name it, and adopt its value on a click."""
        spec, value, seconds = spec_of(outcome.key), outcome.values[copy], outcome.seconds[copy]
        gain = seconds - outcome.seconds[outcome.present]
        result = f"{seconds:.3f} ± {outcome.errors[copy]:.3f} s" + f" ({gain:+.3f})" * bool(np.isfinite(gain))
        result = result if np.isfinite(seconds) else "did not get there"
        left = "" if outcome.on_road[copy] else ", left the road"
        imgui.set_tooltip(f"{value:g} {spec.unit}\n{result}{left}\nClick to adopt")
        self._pointing = copy
        button = imgui.MouseButton_.left
        if imgui.is_mouse_released(button) and imgui.get_mouse_drag_delta(button) == imgui.ImVec2(0, 0):
            self._adopt(outcome, copy)

    def _adopt(self, outcome: Outcome, copy: int) -> None:
        self._draft.change({outcome.key: spec_of(outcome.key).kind(outcome.values[copy])})

    # ---- The tab ----

    def frame(self) -> None:
        imgui.begin_child(
            "question", (min(21 * imgui.get_font_size(), imgui.get_content_region_avail().x / 2), 0)
        )
        run = self._buttons()
        self._question()
        imgui.end_child()
        imgui.same_line()
        if self.outcome:
            self._plot(self.outcome)
        else:
            imgui.push_text_wrap_pos(0)
            imgui.text_disabled(
                "Copies of the car, each with another value, drive the last ten seconds from the same state. "
                "Rewind first, and they start from there instead."
            )
            imgui.pop_text_wrap_pos()
        if run:
            self.start()

    def _question(self) -> None:
        if imgui.begin_combo(field("Value"), self.key, imgui.ComboFlags_.height_large):
            if imgui.is_window_appearing():
                self._search = ""
                imgui.set_keyboard_focus_here()
            self._search = imgui.input_text_with_hint("##find", "Search", self._search)[1]
            for key in self._keys:
                found = all(word in key for word in self._search.lower().split())
                if found and imgui.selectable(key, key == self.key)[0]:
                    self.choose(key)
            imgui.end_combo()
        spec = spec_of(self.key)
        _, ends = imgui.input_float2(field("From, to"), self.range, "%g")
        if np.isfinite(ends).all():
            self.range = [in_range(spec, end) for end in ends]
        self.copies = imgui.slider_int(
            field("Copies"), self.copies, 64, MAX_COPIES, "%d", imgui.SliderFlags_.always_clamp
        )[1]
        self.same_inputs = (
            imgui.combo(field("Driver"), int(self.same_inputs), ["the computer", "the same inputs"])[1] == 1
        )

    def _buttons(self) -> bool:
        """Gives whether the question is to be asked."""
        if self.work:
            imgui.progress_bar(self.work.latest or 0.0)
            return False
        run = imgui.button("Run", (imgui.get_content_region_avail().x / 2, 0))
        if self.outcome and (best := self.outcome.best) is not None:
            imgui.same_line()
            if imgui.button("Adopt best", (-imgui.FLT_MIN, 0)):
                self._adopt(self.outcome, best)
        return run

    def _plot(self, outcome: Outcome) -> None:
        assert self._section
        values, seconds, finished = outcome.values, outcome.seconds, np.isfinite(outcome.seconds)
        low, usual, high = np.quantile(seconds[finished], (0, 0.85, 1)) if finished.any() else (0, 1, 1)
        high = min(
            high, low + 2 * (usual - low) + 0.02
        )  # One spin must not flatten the rest: it sits at the top.
        room = max(high - low, 0.02)
        height = np.fmin(seconds, high + 0.12 * room)
        unit = spec_of(outcome.key).unit
        title = (
            f"Seconds for {self._section.length:.0f} m, by {outcome.key}{f', {unit}' * bool(unit)}###answers"
        )
        limits = low - 0.12 * room, high + 0.45 * room
        with plots.plot(title, (-1, -1), None, limits, flags=implot.Flags_.no_mouse_text) as shown:
            if not shown:
                return
            plots.upright(self._draft.setup[outcome.key], PAPER)
            plots.line("##curve", values, height, plots.GREY, 0.4, 1)
            plots.band(values, height - outcome.errors, height + outcome.errors, plots.GREY)
            for label, chosen, colour in (
                ("did not get there", ~finished, plots.GREY),
                ("left the road", finished & ~outcome.on_road, BAD),
            ):
                if chosen.any():
                    plots.dots(label, values[chosen], height[chosen], colour, 0.9, 2.5)
            for copy in np.flatnonzero(finished & outcome.on_road).tolist():
                plots.dots("##copy", [values[copy]], [height[copy]], self._colour(outcome, copy))
            if (best := outcome.best) is not None:
                verdict = f"best: {values[best]:g}" if outcome.clear else "no clear difference"
                plots.dots(
                    f"{verdict}###best",
                    [values[best]],
                    [height[best]],
                    GOOD if outcome.clear else plots.GREY,
                    size=5,
                )
            if self._pointed is not None:
                plots.dots("##pointed", [values[self._pointed]], [height[self._pointed]], PAPER, size=5)
            if implot.is_plot_hovered():
                self._point_at(outcome, int(np.argmin(np.abs(values - implot.get_plot_mouse_pos().x))))

    # ---- The paths ----

    def toggle_following(self) -> None:
        self.following, self._orbit = not self.following, None

    def _places(self, outcome: Outcome) -> np.ndarray:
        """Where the copies are now, in a showing that starts again after a second's rest."""
        count = outcome.paths.shape[1]
        whole, part = divmod(min(self._clock / (SAMPLE * FRAME) % (count + 10), count - 1.001), 1)
        return outcome.paths[:, int(whole)] * (1 - part) + outcome.paths[:, int(whole) + 1] * part

    def view(self, picture: Picture) -> View:
        outcome = self.outcome
        assert outcome
        if self._orbit is None:
            self._orbit = _overview(outcome.paths[outcome.present], picture.aspect)
            self._orbit.distance = _CLOSE if self.following else self._orbit.distance
        picture.steer(self._orbit)
        if self.following:
            self._orbit.target = np.nan_to_num(self._places(outcome)[outcome.present])
        return self._orbit.view()

    def draw_paths(self, picture: Picture, view: View) -> None:
        """Over the picture, so that they stay crisp at any distance and trees do not hide them."""
        if not (outcome := self.outcome):
            return
        shares = view.project(outcome.paths, picture.aspect)
        x, y, cars = shares[..., 0], 1 - shares[..., 1], view.project(self._places(outcome), picture.aspect)
        imgui.set_cursor_screen_pos(picture.corner)
        with plots.canvas(picture.size) as shown:
            if not shown:
                return
            for copy in range(0, len(x), -(-len(x) // _MOST_PATHS)):
                plots.line("##path", x[copy], y[copy], self._colour(outcome, copy), 0.6, 1.2)
            for one, colour in ((outcome.present, PAPER), (outcome.best, GOOD), (self._pointed, PAPER)):
                if one is not None:
                    plots.line("##marked", x[one], y[one], colour, 1, 3 if one == self._pointed else 1.5)
            for copy in range(0, len(x), -(-len(x) // _MOST_PATHS)):
                plots.dots("##car", cars[copy, :1], 1 - cars[copy, 1:], self._colour(outcome, copy), size=3.5)
        if picture.hovered:
            apart = np.linalg.norm((shares - picture.mouse) * picture.size, axis=-1)
            nearest = np.nan_to_num(apart, nan=np.inf).min(axis=1)
            if nearest.min() < _NEAR * picture.window.scale:
                self._point_at(outcome, int(nearest.argmin()))


def _overview(path: np.ndarray, aspect: float) -> Orbit:
    """From high up, with the drive running across the picture and filling it."""
    orbit, (x, y, _) = Orbit.around(path, 8), path[-1] - path[0]
    orbit.heading, orbit.pitch = float(np.nan_to_num(np.arctan2(x, -y))), 0.95
    for _ in range(3):
        reach = np.nan_to_num(np.abs(orbit.view().project(path, aspect) - 0.5)).max()
        orbit.distance = min(max(orbit.distance * reach / 0.44, _CLOSE), 1200)
    return orbit
