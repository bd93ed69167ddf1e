"""The car's envelope, and where along the road the drive left time unused."""

import time
from collections.abc import Generator

import numpy as np
from imgui_bundle import imgui

from tsim.constants import FRAME_RATE, GRAVITY
from tsim.ground.surfaces import SURFACES
from tsim.lab.handling import envelope, lap_bound
from tsim.lab.handling.envelope import Envelope
from tsim.lab.handling.lap_bound import Bound
from tsim.lab.slices import Sliced
from tsim.lab.workbench import Workbench
from tsim.ui.tuner import plots
from tsim.ui.window.theme import BAD, PAPER
from tsim.vehicle.setup import CarSetup

_CALM = 0.4  # Seconds for which the sliders must rest before the car is measured.
_STRETCH = FRAME_RATE // 2  # Frames over which unused time is summed.
Limits = tuple[Bound | None, Envelope]


class LimitsTab:
    def __init__(self, bench: Workbench) -> None:
        self._bench, self._since = bench, 0.0
        self._setup: CarSetup | None = None
        self._work: Sliced[Limits] | None = None
        self.limits: Limits | None = None

    def _measuring(self, setup: CarSetup) -> Generator[None, None, Limits]:
        stage, device = self._bench.stage, self._bench.device
        if stage._road:
            return (yield from lap_bound.measuring(setup, stage._road, device, self._bench.start))
        return None, (
            yield from envelope.measuring(setup, list(SURFACES)[stage._terrain.land_surface], device)
        )

    def advance(self, budget: float) -> None:
        if self._setup != self._bench.setup:
            self._setup, self._since = self._bench.setup, time.monotonic()
            self._work = Sliced(self._measuring(self._setup))
        if self._work and time.monotonic() - self._since > _CALM and (done := self._work.advance(budget)):
            self.limits, self._work = done, None

    def frame(self) -> None:
        if self.limits is None:
            imgui.text_disabled("Measuring the car's limits …")
            return
        (bound, limits), room = self.limits, imgui.get_content_region_avail()
        side = min(room.y, room.x / 4.5)
        if bound:
            self._along(bound, (room.x / 2 - side - 2 * imgui.get_style().item_spacing.x, room.y))
        history, shown = self._bench.history, self._bench.shown
        nearest = int(np.argmin(np.abs(limits.speeds - np.nan_to_num(history["speed"][shown]))))
        title = "Measuring …" if self._work else f"g-g at {3.6 * limits.speeds[nearest]:.0f} km/h"
        with plots.plot(f"{title}###gg", (side, room.y)) as visible:
            for index in range(len(limits.speeds) if visible else 0):
                plots.line("##limit", *limits.outline(index), plots.COOL, 1 if index == nearest else 0.25)
            if visible:
                recent = slice(max(shown - 3 * FRAME_RATE, 0), shown + 1, 3)
                across, along = (history[f"acceleration_{axis}"][recent] / GRAVITY for axis in "yx")
                plots.dots("##recent", np.clip(-across, -3, 3), np.clip(along, -3, 3), plots.WARM, 0.6, 1.5)
        imgui.same_line()
        with plots.plot("Yaw moment, by lateral g", (side, room.y)) as visible:
            for turned, colour in ((np.array, plots.COOL), (np.transpose, plots.WARM)) if visible else ():
                for lateral, moment in zip(turned(limits.moment_lateral), turned(limits.moment), strict=True):
                    plots.line("##carpet", lateral / GRAVITY, moment, colour, 0.7, 1)
        imgui.set_item_tooltip("Blue: at one sideslip. Orange: at one steering angle.")

    def _along(self, bound: Bound, size: tuple[float, float]) -> None:
        bench, history = self._bench, self._bench.history
        progress = np.nan_to_num(history["progress"])
        span = progress.min(), max(progress.max(), progress.min() + 50)
        lost = bound.unused(history["time"], progress)
        with plots.plot("Speed, km/h", size, span) as visible:
            if visible:
                plots.line("the limit", progress[::3], 3.6 * bound.at(progress[::3])[0], plots.COOL)
                plots.line("driven", progress[::3], 3.6 * history["speed"][::3], plots.WARM)
                plots.upright(progress[bench.shown], PAPER)
        imgui.same_line()
        rate = np.clip(np.diff(lost[::_STRETCH]) * (100 * FRAME_RATE / _STRETCH), 0, 100)
        with plots.plot(
            f"Time unused, %: {lost[-1]:z.1f} s in all###unused",
            size,
            span,
            (0, max(np.quantile(np.append(rate, 0), 0.9) * 1.5, 20)),
        ) as visible:
            if visible:
                plots.band(progress[_STRETCH // 2 :: _STRETCH][: len(rate)], 0 * rate, rate, BAD, 0.7)
                plots.upright(progress[bench.shown], PAPER)
        imgui.same_line()
