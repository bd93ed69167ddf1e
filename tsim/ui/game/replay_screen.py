"""Watching a replay: a time line to scrub, and a choice of car, camera and speed."""

from collections.abc import Callable

from imgui_bundle import imgui

from tsim.constants import LONGEST_CATCH_UP
from tsim.game.dash import clock_text
from tsim.game.director import CAMERAS, Director
from tsim.ui.game.hud import Hud
from tsim.ui.session import Session
from tsim.ui.window.sheet import Sheet
from tsim.ui.window.theme import literal
from tsim.ui.window.widgets import pressed

SPEEDS = (0.1, 0.25, 0.5, 1.0, 2.0, 4.0)
SKIP = 5.0
"""s that an arrow key moves."""
BAR = "Replay"


class ReplayScreen:
    def __init__(
        self, session: Session, director: Director, leave: Callable[[], None], start: float = 0.0
    ) -> None:
        self._session, self.director, self._replay, self._leave = session, director, director.replay, leave
        self._hud = Hud(director.stage, self._replay.laps, self._replay.cast)
        self.time, self.playing, self._speed = start, True, SPEEDS.index(1.0)
        self._hud_shown = True
        session.window.dock(BAR, "strip")
        director.renderer.warm_up()

    def frame(self, seconds: float) -> None:
        window, replay, director = self._session.window, self._replay, self.director
        window.let_keys_navigate(False)
        self._keys()
        with window.panel(BAR, "strip"):
            scrubbing = self._bar()
        passed = min(seconds, LONGEST_CATCH_UP) * SPEEDS[self._speed] * (self.playing and not scrubbing)
        self.time = min(max(self.time + passed, 0), replay.duration)
        self.playing &= self.time < replay.duration
        with window.picture() as picture:
            if director.camera == "orbit":
                picture.steer(director.orbit)
            poses, view = director.shot(self.time)
            picture.draw(director.renderer, poses, [view])
            if passed and self._session.speaker.on:
                self._session.score = director.score(poses, view, self._session.settings.volume)
            if self._hud_shown:
                self._hud.update(replay.dash(self.time), poses)
                self._hud.draw(Sheet(picture, view.rect), director.car, replay.names[director.car])
            self._session.show_remarks(picture)

    def _toggle(self) -> None:
        self.playing = not self.playing
        self.time *= self.time < self._replay.duration

    def _keys(self) -> None:
        director, keys = self.director, imgui.Key
        if pressed(keys.space):
            self._toggle()
        if pressed(keys.escape):
            self._leave()
        self._hud_shown ^= pressed(keys.h)
        self.time += SKIP * (imgui.is_key_pressed(keys.right_arrow) - imgui.is_key_pressed(keys.left_arrow))
        director.car = (director.car + pressed(keys.down_arrow) - pressed(keys.up_arrow)) % len(
            self._replay.names
        )
        director.camera = CAMERAS[(CAMERAS.index(director.camera) + pressed(keys.c)) % len(CAMERAS)]

    def _bar(self) -> bool:
        """Gives whether the time line is being dragged."""
        director, em = self.director, imgui.get_font_size()
        if imgui.button("Pause###play" if self.playing else "Play###play", (4 * em, 0)):
            self._toggle()
        imgui.same_line()
        imgui.set_next_item_width(max(imgui.get_content_region_avail().x - 26 * em, 6 * em))
        flags = imgui.SliderFlags_.no_input | imgui.SliderFlags_.no_round_to_format
        text = clock_text(self.time)
        moved, time = imgui.slider_float("##time", self.time, 0, self._replay.duration, text, flags)
        self.time, scrubbing = time if moved else self.time, imgui.is_item_active()

        def pick(label: str, width: float, index: int, names: list[str]) -> int:
            imgui.same_line()
            imgui.set_next_item_width(width * em)
            return imgui.combo(label, index, names)[1]

        self._speed = pick("##speed", 5, self._speed, [f"{speed:g}×" for speed in SPEEDS])
        director.car = pick("##car", 8.5, director.car, [literal(name) for name in self._replay.names])
        director.camera = CAMERAS[pick("##camera", 6.5, CAMERAS.index(director.camera), list(CAMERAS))]
        imgui.same_line()
        if imgui.button("Close", (4 * em, 0)):
            self._leave()
        return scrubbing
