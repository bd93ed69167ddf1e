"""What the game's screens share: the window, the settings, remarks, and the way from one to the next."""

import gc
import time
from collections.abc import Callable
from typing import Protocol

from imgui_bundle import imgui

from tsim.errors import TsimError
from tsim.game.race import Race
from tsim.game.settings import Settings, load_settings, save_settings
from tsim.ui.input import unknown_bindings
from tsim.ui.window import Picture, Window

REMARK_LIFE = 7.0
"""s on the screen."""


class Screen(Protocol):
    def frame(self, seconds: float) -> None:
        """Fill one frame of the window."""


class Session:
    def __init__(self, window: Window) -> None:
        self.window, self.remarks = window, window.remarks
        self.settings = load_settings(self.remarks)
        self.remarks += unknown_bindings(self.settings)
        self.screen: Screen | None = None
        self.race: Race | None = None
        """The last one that was started."""
        self._next: tuple[str, Callable[[], Screen]] | None = None
        self._showing: list[tuple[float, str]] = []

    def keep(self, settings: Settings) -> None:
        """Use these settings from now on, and save them."""
        self.settings = settings
        save_settings(settings, self.remarks)

    def go(self, make: Callable[[], Screen], meanwhile: str = "") -> None:
        """Change to another screen after this frame. If it cannot be made, this one stays and says why."""
        self._next = meanwhile, make

    def run(self) -> None:
        """Until the window closes."""
        while not self.window.closing:
            self.frame()

    def frame(self) -> None:
        self._change_screen()
        seconds = self.window.begin_frame()
        assert self.screen
        self.screen.frame(seconds)
        self.window.end_frame()

    def _change_screen(self) -> None:
        if self._next:
            (meanwhile, make), self._next = self._next, None
            if meanwhile:
                self.window.announce(meanwhile)
            try:
                self.screen = make()
            except TsimError as error:
                if self.screen is None:
                    raise
                self.remarks.append(str(error))
            gc.collect()  # A race is a few large arrays, too few objects to prompt the collector.

    def show_remarks(self, picture: Picture) -> None:
        """The latest few, at the foot of the picture."""
        now = time.monotonic()
        fresh = [(now + REMARK_LIFE, text) for text in dict.fromkeys(self.remarks)]
        self._showing = [
            (end, text) for end, text in self._showing if end > now and text not in self.remarks
        ] + fresh
        self.remarks.clear()
        if self._showing:
            x, y, _, _ = picture.area((0.5, 0.86, 0, 0))
            flags = imgui.WindowFlags_
            quiet = flags.no_decoration | flags.no_inputs | flags.no_focus_on_appearing | flags.no_docking
            imgui.set_next_window_pos((x, y), imgui.Cond_.always, (0.5, 1))
            imgui.begin("##remarks", None, quiet | flags.always_auto_resize)
            imgui.internal.bring_window_to_display_front(imgui.internal.get_current_window())
            imgui.push_text_wrap_pos(min(0.8 * picture.size[0], 620 * self.window.scale))
            for _, text in self._showing[-3:]:
                imgui.text_unformatted(text)
            imgui.pop_text_wrap_pos()
            imgui.end()
