"""What the game's screens share: the window, settings, sound, remarks, and the way from one to the next."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Protocol

from imgui_bundle import imgui

from tsim.compute.runtime import memory
from tsim.errors import TsimError
from tsim.game.decoration_process import DecorationProcess
from tsim.game.event import Event
from tsim.game.race import Race
from tsim.game.settings import Settings, load_settings, save_settings
from tsim.sound.speaker import Speaker
from tsim.sound.synthesiser import Score
from tsim.ui.window.forces import Forces
from tsim.ui.window.input import unknown_bindings
from tsim.ui.window.joysticks import joysticks
from tsim.ui.window.loading import Abandoned, loading
from tsim.ui.window.picture import Picture
from tsim.ui.window.theme import literal
from tsim.ui.window.window import Window

REMARK_LIFE = 7.0
"""s on the screen."""


class Screen(Protocol):
    def frame(self, seconds: float) -> None:
        """Fill one frame of the window."""


@contextmanager
def _closing_on_signals(window: Window) -> Iterator[None]:
    """Ctrl-C and its kin close the window after a whole frame, so all is saved. A second does not wait."""
    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]

    def hear(number: int, _: object) -> None:
        window.close()
        signal.signal(number, usual[number])

    heeded = [number for number in numbers if signal.getsignal(number) not in (signal.SIG_IGN, None)]
    usual = {number: signal.signal(number, hear) for number in heeded}
    try:
        yield
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)


class Session:
    def __init__(self, window: Window, *, muted: bool = False) -> None:
        self.window, self.remarks = window, window.remarks
        self.settings = load_settings(self.remarks)
        self.remarks += unknown_bindings(self.settings)
        self._kept = self.settings
        self.screen: Screen | None = None
        self.race: Race | None = None
        self.event: Event | None = None
        """The last ones that were started."""
        self.decoration_process = DecorationProcess(self.remarks)
        self.speaker, self.forces = Speaker(self.remarks, muted=muted), Forces()
        self.score = Score()
        """What is heard. Like the `forces`, it is nothing unless the screen sets it in every frame."""
        self._next: tuple[Callable[[], Screen], str, Callable[[Picture], None] | None] | None = None
        self._showing: list[tuple[float, str]] = []

    def keep(self, settings: Settings) -> None:
        """Use these settings from now on, and save them."""
        save_settings(settings, self.remarks, self._kept)
        self.settings = self._kept = settings

    def go(
        self,
        make: Callable[[], Screen],
        title: str = "Loading",
        fill: Callable[[Picture], None] | None = None,
    ) -> None:
        """Change to another screen after this frame. If it cannot be made, this one stays and says why.

        Meanwhile the window shows the `title` and the progress, and what `fill` draws.
        """
        self._next = make, title, fill

    @property
    def leaving(self) -> bool:
        """Whether `go` has been called, and that screen is yet to be begun."""
        return self._next is not None

    def run(self, make: Callable[[], Screen]) -> None:
        """From this screen on, until the window closes."""
        self.go(make, "Getting ready")
        try:
            with _closing_on_signals(self.window), suppress(Abandoned):
                while not self.window.closing:
                    self.frame()
        finally:
            self.close()

    def close(self) -> None:
        self._play(0)
        self.speaker.close()
        self.decoration_process.close()

    def _play(self, seconds: float) -> None:
        self.forces.send(joysticks.plugged(), seconds, allowed=self.window.focused and seconds > 0)
        self.speaker.play(self.score)
        self.score = Score()

    def frame(self) -> None:
        while self._next:
            self._change_screen(*self._next)
        seconds = self.window.begin_frame()
        assert self.screen
        self.screen.frame(seconds)
        self._play(seconds)
        self.window.end_frame()

    def _change_screen(
        self, make: Callable[[], Screen], title: str, fill: Callable[[Picture], None] | None
    ) -> None:
        self._next = None
        self._play(0)
        try:
            with loading(self.window, title, fill):
                self.screen = make()
        except TsimError as error:
            if self.screen is None:
                raise
            self.remarks.append(str(error))
        memory.give_back()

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
                imgui.text_unformatted(literal(text))
            imgui.pop_text_wrap_pos()
            imgui.end()
