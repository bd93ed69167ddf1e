"""One window: the picture, and ImGui panels docked beside it.

with open_window("title") as window:
    for seconds in window.frames():
        with window.panel("Setup") as shown:
            ...
        with window.picture() as picture:
            picture.draw(renderer, poses, views)
"""

import ctypes
import math
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Self

from imgui_bundle import imgui, implot

# isort: split
import glfw
from OpenGL import GL

from tsim.game.clock import Governor
from tsim.io.files import replacing
from tsim.render.presenters.opengl import read_pixels
from tsim.ui.window import theme
from tsim.ui.window.display_target import DisplayTarget
from tsim.ui.window.docks import PICTURE, Docks
from tsim.ui.window.glfw_window import GlfwWindow
from tsim.ui.window.picture import Picture

_ASK_EVERY = 0.1
"""s between updates of the monitors, the density and the pointer's shape."""
_NAVIGATION = imgui.ConfigFlags_.nav_enable_keyboard | imgui.ConfigFlags_.nav_enable_gamepad


class Window(GlfwWindow):
    """Get one from `open_window`."""

    def __init__(
        self,
        title: str,
        size: tuple[int, int],
        renderer: str,
        frames: int | None,
        screenshot: Path | None,
        visible: bool,
    ) -> None:
        super().__init__(title, size, visible)
        self._frames_left, self._screenshot = frames or math.inf, screenshot
        self.remarks: list[str] = []
        """What the user should be told, such as that OpenGL stands in for GGUI. Take them from here."""
        self.scale = 0.0
        """The display's density: multiply sizes in ImGui's pixels by it."""
        self.closing = False
        """Whether this frame is the last."""
        self.governor = Governor(self.refresh_rate)
        self.display_target = DisplayTarget(renderer, self.remarks)
        self._docks, self._began = Docks(), time.perf_counter()
        self._navigating, self._asked = False, (-math.inf, self.framebuffer)

        imgui.create_context()
        implot.create_context()
        io = imgui.get_io()
        io.config_flags |= imgui.ConfigFlags_.docking_enable
        io.set_ini_filename("")
        self.fonts = theme.load_fonts()
        imgui.backends.glfw_init_for_opengl(ctypes.cast(self._handle, ctypes.c_void_p).value or 0, True)
        imgui.backends.opengl3_init("#version 150")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.destroy()

    def destroy(self) -> None:
        if self._handle:
            imgui.backends.opengl3_shutdown()
            imgui.backends.glfw_shutdown()
            implot.destroy_context()
            imgui.destroy_context()
            super().destroy()

    def let_keys_navigate(self, allowed: bool) -> None:
        """Whether arrows, Enter and a pad move through buttons, as in a menu. While driving they must not."""
        if allowed != self._navigating:
            self._navigating = allowed
            imgui.get_io().config_flags ^= _NAVIGATION

    # ---- Frames ----

    def frames(self) -> Iterator[float]:
        """Each turn is one frame to fill, and gives the seconds since the last. F11 goes fullscreen."""
        while not self.closing:
            yield self.begin_frame()
            self.end_frame()

    def begin_frame(self) -> float:
        seconds = self._new_frame()
        if not self.minimised:
            self.governor.observe(seconds)
        self._frames_left -= 1
        self.closing = self._frames_left <= 0 or self._should_close
        if self.closing and self._screenshot:
            self.governor.level = 0
        return seconds

    def end_frame(self) -> None:
        self._show(self._screenshot if self.closing else None)
        self.dropped.clear()

    @contextmanager
    def interlude(self) -> Iterator[Picture]:
        """A frame that does not count, shown in the middle of long work. Its picture fills the window."""
        self._new_frame()
        imgui.set_next_window_pos((0, 0))
        imgui.set_next_window_size(imgui.get_io().display_size)
        behind = imgui.WindowFlags_.no_inputs | imgui.WindowFlags_.no_focus_on_appearing
        with self._picture("##interlude", behind | imgui.WindowFlags_.no_docking) as picture:
            yield picture
        self._show()

    def abandon_if_closed(self) -> bool:
        """Gives whether the user has closed it. If so it vanishes now, though the work may end later."""
        if self._should_close:
            glfw.hide_window(self._handle)
            self.closing = True
        return self._should_close

    def _new_frame(self) -> float:
        self._take_events()
        now = time.perf_counter()
        seconds, self._began = now - self._began, now
        # Keys and the mouse come as events. The rest takes a dozen round trips to the display's server.
        if self._navigating or self.framebuffer != self._asked[1] or now > self._asked[0] + _ASK_EVERY:
            self._asked = now, self.framebuffer
            imgui.backends.glfw_new_frame()
            if (scale := self._density()) != self.scale and not (self.minimised and self.scale):
                self.scale = scale
                theme.apply(scale)
        imgui.get_io().delta_time = max(seconds, 1e-6)
        imgui.backends.opengl3_new_frame()
        imgui.new_frame()
        self._docks.lay_out(self.scale)
        if imgui.is_mouse_down(imgui.MouseButton_.left):
            imgui.internal.nav_move_request_cancel()  # An arrow that is still held would undo the click.
        if imgui.is_key_pressed(imgui.Key.f11, False):
            self.toggle_fullscreen()
        return seconds

    def _show(self, screenshot: Path | None = None) -> None:
        imgui.render()
        if self.minimised and not screenshot:
            return
        GL.glViewport(0, 0, *self.framebuffer)
        GL.glClearColor(*theme.INK, 1)
        GL.glClear(GL.GL_COLOR_BUFFER_BIT)
        imgui.backends.opengl3_render_draw_data(imgui.get_draw_data())
        if screenshot and 0 not in self.framebuffer:
            from PIL import Image

            with replacing(screenshot) as scratch:
                Image.fromarray(read_pixels(self.framebuffer)).save(scratch)
        glfw.swap_buffers(self._handle)

    # ---- What a frame holds ----

    def dock(self, title: str, side: str = "right") -> None:
        """Place a panel before its first frame: "right", "bottom" or a thin "strip". Several become tabs."""
        self._docks.sides.setdefault(title, side)

    @contextmanager
    def panel(self, title: str, side: str = "right") -> Iterator[bool]:
        """A docked panel to fill with widgets. Gives whether it can be seen."""
        self.dock(title, side)
        shown, _ = imgui.begin(
            title, None, imgui.WindowFlags_.no_nav | imgui.WindowFlags_.no_focus_on_appearing
        )
        try:
            yield shown
        finally:
            imgui.end()

    def picture(self) -> AbstractContextManager[Picture]:
        """All the room that the panels leave. What is drawn with ImGui in here lies over the picture."""
        return self._picture(PICTURE, 0)

    @contextmanager
    def _picture(self, title: str, more: int) -> Iterator[Picture]:
        flags = imgui.WindowFlags_
        imgui.push_style_var(imgui.StyleVar_.window_padding, (0, 0))
        bare = flags.no_decoration | flags.no_scroll_with_mouse | flags.no_nav | flags.no_move
        imgui.begin(title, None, bare | more)
        imgui.pop_style_var()
        (x, y), (width, height) = imgui.get_cursor_screen_pos(), imgui.get_content_region_avail()
        try:
            yield Picture(self, (x, y), (max(width, 16), max(height, 16)), imgui.is_window_hovered())
        finally:
            imgui.end()
