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
import sys
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from imgui_bundle import imgui, implot

# isort: split
# Only now, so that ImGui and these bindings load one and the same glfw library.
import glfw
import numpy as np
from numpy.typing import NDArray
from OpenGL import GL

from tsim.constants import GGUI_SPELL
from tsim.errors import DeviceError, InputError
from tsim.game.clock import Governor
from tsim.render import ggui
from tsim.render.camera import Orbit, View
from tsim.render.opengl import GguiPresenter, GlPresenter, Presenter, read_pixels
from tsim.render.poses import Poses
from tsim.render.renderer import Renderer
from tsim.schema.extras import system_cure
from tsim.schema.files import replacing
from tsim.ui import theme
from tsim.ui.display import NoDisplayError

_SETTLE = 0.2
"""s for which a new size must last before the picture is drawn at it."""
_PICTURE = "##picture"
_DOCKS = {"strip": (imgui.Dir.down, 50), "right": (imgui.Dir.right, 340), "bottom": (imgui.Dir.down, 230)}
"""Each side that a panel can take, and its size in pixels at the usual density."""
Point = tuple[float, float]


def _start_glfw() -> None:
    with warnings.catch_warnings(record=True) as faults:
        warnings.simplefilter("always")
        if not glfw.init():
            raise NoDisplayError(
                f"there is no display to open a window on ({faults[-1].message if faults else ''})"
            )


class Window:
    """Get one from `open_window`. Only one can be open."""

    _open = False

    def __init__(
        self,
        title: str,
        size: tuple[int, int],
        renderer: str,
        frames: int | None,
        screenshot: Path | None,
        visible: bool,
    ) -> None:
        if Window._open:
            raise InputError("a window is already open in this process: close it first")
        _start_glfw()
        self._handle = self._create(title, size, visible)
        Window._open = True
        self.renderer_name, self._frames_left, self._screenshot = renderer, frames or math.inf, screenshot
        self.remarks: list[str] = []
        """What the user should be told, such as that OpenGL stands in for GGUI. Take them from here."""
        self.dropped: list[str] = []
        """Files that were dropped on the window in this frame."""
        self.scale = 0.0
        """The display's density: multiply sizes in ImGui's pixels by it."""
        monitor = glfw.get_primary_monitor()
        self.governor = Governor(glfw.get_video_mode(monitor).refresh_rate or 60 if monitor else 60)
        self._presenter: Presenter | None = None
        self._size = self._wanted = (0, 0)
        self._opened = self._wanted_since = self._began = time.perf_counter()
        self._windowed: tuple[int, int, int, int] | None = None
        self.minimised = self._closing = False
        self._framebuffer = (0, 0)
        self._docked: dict[str, str] = {}
        self._layout: tuple | None = None

        imgui.create_context()
        implot.create_context()
        io = imgui.get_io()
        io.config_flags |= imgui.ConfigFlags_.docking_enable
        io.set_ini_filename("")
        self.fonts = theme.load_fonts()
        glfw.set_drop_callback(self._handle, self._take_dropped)
        imgui.backends.glfw_init_for_opengl(ctypes.cast(self._handle, ctypes.c_void_p).value or 0, True)
        imgui.backends.opengl3_init("#version 150")

    @staticmethod
    def _create(title: str, size: tuple[int, int], visible: bool) -> Any:
        hints = {glfw.CONTEXT_VERSION_MAJOR: 3, glfw.CONTEXT_VERSION_MINOR: 3, glfw.VISIBLE: visible}
        hints |= {glfw.OPENGL_PROFILE: glfw.OPENGL_CORE_PROFILE, glfw.OPENGL_FORWARD_COMPAT: True}
        hints |= {
            glfw.SCALE_TO_MONITOR: visible,
            glfw.AUTO_ICONIFY: False,
            glfw.DEPTH_BITS: 0,
            glfw.STENCIL_BITS: 0,
        }
        for hint, value in hints.items():
            glfw.window_hint(hint, value)
        if monitor := glfw.get_primary_monitor():
            room = np.array(glfw.get_monitor_workarea(monitor)[2:]) * 0.94
            room /= 1 if sys.platform == "darwin" else glfw.get_monitor_content_scale(monitor)[0]
            shrink = min(1, *(room / size))
            size = max(int(size[0] * shrink), 64), max(int(size[1] * shrink), 64)
        with warnings.catch_warnings(record=True) as faults:
            warnings.simplefilter("always")
            handle = glfw.create_window(*size, title, None, None)
        if not handle:
            glfw.terminate()
            raise NoDisplayError(
                f"a window needs OpenGL 3.3, which would not start ({faults[-1].message if faults else ''}). "
                f"{system_cure('opengl')}"
            )
        glfw.make_context_current(handle)
        glfw.swap_interval(int(visible))
        return handle

    def _take_dropped(self, *handle_and_paths: Any) -> None:
        self.dropped += handle_and_paths[1]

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
            glfw.terminate()
            self._handle, Window._open = None, False

    def close(self) -> None:
        """End `frames()` after the next one."""
        glfw.set_window_should_close(self._handle, True)

    def _take_events(self) -> None:
        """The window's state is asked for once a frame, since each question goes to the display's server."""
        if self.minimised:
            glfw.wait_events_timeout(0.1)
        else:
            glfw.poll_events()
        self._framebuffer = glfw.get_framebuffer_size(self._handle)
        self.minimised = bool(glfw.get_window_attrib(self._handle, glfw.ICONIFIED)) or 0 in self._framebuffer

    def toggle_fullscreen(self) -> None:
        if self._windowed:
            glfw.set_window_monitor(self._handle, None, *self._windowed, glfw.DONT_CARE)  # type: ignore[arg-type]
            self._windowed = None
        elif monitors := glfw.get_monitors():
            x, y, width, height = self._windowed = (
                *glfw.get_window_pos(self._handle),
                *glfw.get_window_size(self._handle),
            )
            areas = np.array([glfw.get_monitor_workarea(monitor) for monitor in monitors])
            apart = areas[:, :2] + areas[:, 2:] / 2 - (x + width / 2, y + height / 2)
            monitor = monitors[int(np.argmin(np.hypot(*apart.T)))]
            glfw.set_window_monitor(
                self._handle, monitor, 0, 0, *glfw.get_video_mode(monitor).size, glfw.DONT_CARE
            )

    def let_keys_navigate(self, allowed: bool) -> None:
        """Whether arrows, Enter and a pad move through buttons, as in a menu. While driving they must not."""
        io, flags = (
            imgui.get_io(),
            imgui.ConfigFlags_.nav_enable_keyboard | imgui.ConfigFlags_.nav_enable_gamepad,
        )
        io.config_flags = io.config_flags | flags if allowed else io.config_flags & ~int(flags)

    # ---- Frames ----

    def frames(self) -> Iterator[float]:
        """Each turn is one frame to fill, and gives the seconds since the last. F11 goes fullscreen."""
        while not self._closing:
            seconds = self.begin_frame()
            yield seconds
            self.end_frame()

    def begin_frame(self) -> float:
        self.dropped.clear()
        self._take_events()
        now = time.perf_counter()
        seconds, self._began = now - self._began, now
        if not self.minimised:
            self.governor.observe(seconds)
        self._frames_left -= 1
        self._closing = self._frames_left <= 0 or bool(glfw.window_should_close(self._handle))
        if self._closing and self._screenshot:
            self.governor.level = 0
        self._new_frame()
        if imgui.is_key_pressed(imgui.Key.f11, False):
            self.toggle_fullscreen()
        return seconds

    @property
    def closing(self) -> bool:
        """Whether this frame is the last."""
        return self._closing

    def _new_frame(self) -> None:
        # Where the framebuffer is denser than the window's own units, ImGui has already allowed for that.
        denser = max(self._framebuffer[0], 1) / max(glfw.get_window_size(self._handle)[0], 1)
        scale = glfw.get_window_content_scale(self._handle)[0] / denser
        if scale != self.scale and not (self.minimised and self.scale):
            self.scale = scale
            theme.apply(scale)
        imgui.backends.opengl3_new_frame()
        imgui.backends.glfw_new_frame()
        imgui.new_frame()
        while self._lay_out():
            # Windows take their places a frame after they are given them: let that frame pass unseen.
            for title in (*self._docked, _PICTURE):
                imgui.begin(title, None, imgui.WindowFlags_.no_focus_on_appearing)
                imgui.end()
            imgui.end_frame()
            imgui.new_frame()

    def _lay_out(self) -> bool:
        """Make the dock space. Gives whether its panels have just been arranged anew."""
        root = imgui.dock_space_over_viewport(0, None, imgui.DockNodeFlags_.auto_hide_tab_bar)
        layout, builder, size = (
            (*self._docked.items(), self.scale),
            imgui.internal,
            imgui.get_io().display_size,
        )
        if layout == self._layout or min(size.x, size.y) < 1:
            return False
        self._layout, rest = layout, root
        builder.dock_builder_remove_node_child_nodes(root)
        builder.dock_builder_set_node_size(root, size)
        for side, (direction, pixels) in _DOCKS.items():
            whole = size.x if direction == imgui.Dir.right else size.y
            if titles := [title for title, place in self._docked.items() if place == side]:
                split = builder.dock_builder_split_node(
                    rest, direction, min(pixels * self.scale / whole, 0.4)
                )
                rest = split.id_at_opposite_dir
                for title in titles:
                    builder.dock_builder_dock_window(title, split.id_at_dir)
        builder.dock_builder_dock_window(_PICTURE, rest)
        builder.dock_builder_finish(root)
        return True

    def end_frame(self) -> None:
        self._show(self._screenshot if self._closing else None)

    def _show(self, screenshot: Path | None = None) -> None:
        imgui.render()
        if self.minimised and not screenshot:
            return
        GL.glViewport(0, 0, *self._framebuffer)
        GL.glClearColor(*theme.INK, 1)
        GL.glClear(GL.GL_COLOR_BUFFER_BIT)
        imgui.backends.opengl3_render_draw_data(imgui.get_draw_data())
        if screenshot and 0 not in self._framebuffer:
            from PIL import Image

            with replacing(screenshot) as scratch:
                Image.fromarray(read_pixels(self._framebuffer)).save(scratch)
        glfw.swap_buffers(self._handle)

    def announce(self, text: str) -> None:
        """Between frames: show a line of text, before work that will hold the window up."""
        for _ in range(2):  # A window that has just opened may miss the first.
            self._take_events()
            self._new_frame()
            size, font_size = imgui.get_io().display_size, 26 * self.scale
            width = self.fonts.width(text, font_size)
            place = (size.x - width) / 2, (size.y - font_size) / 2
            imgui.get_foreground_draw_list().add_text(
                self.fonts.display, font_size, place, theme.packed(theme.PAPER), text
            )
            self._show()

    # ---- What a frame holds ----

    def dock(self, title: str, side: str = "right") -> None:
        """Place a panel before its first frame: "right", "bottom" or a thin "strip". Several become tabs."""
        self._docked.setdefault(title, side)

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

    @contextmanager
    def picture(self) -> Iterator["Picture"]:
        """All the room that the panels leave. What is drawn with ImGui in here lies over the picture."""
        flags = imgui.WindowFlags_
        imgui.push_style_var(imgui.StyleVar_.window_padding, (0, 0))
        imgui.begin(
            _PICTURE, None, flags.no_decoration | flags.no_scroll_with_mouse | flags.no_nav | flags.no_move
        )
        imgui.pop_style_var()
        (x, y), (width, height) = imgui.get_cursor_screen_pos(), imgui.get_content_region_avail()
        try:
            yield Picture(self, (x, y), (max(width, 16), max(height, 16)), imgui.is_window_hovered())
        finally:
            imgui.end()

    @property
    def presenter(self) -> Presenter:
        """Made at first use, by when a simulation has chosen Taichi's device."""
        if self._presenter is None:
            self._presenter = GlPresenter() if self.renderer_name == "gl" else GguiPresenter()
        return self._presenter

    def present(
        self, vertices: NDArray, renderer: Renderer, size: tuple[int, int], smooth: bool = True
    ) -> int:
        """Draw a triangle list into a texture. If GGUI fails or has had its spell, OpenGL takes over."""
        if self.renderer_name == "auto" and time.perf_counter() > self._opened + GGUI_SPELL:
            self.renderer_name, self._presenter = "gl", None
            ggui.release()
        try:
            return self.presenter.present(vertices, size, renderer.palette.haze, smooth)
        except DeviceError as error:
            self.remarks.append(f"{error}. Drawing with OpenGL instead.")
            print(f"tsim: {self.remarks[-1]}", file=sys.stderr)
            self.renderer_name, self._presenter = "gl", None
            return self.present(vertices, renderer, size, smooth)

    def _pixels_for(self, size: Point) -> tuple[int, int]:
        density = imgui.get_io().display_framebuffer_scale.x
        scale = (
            min(density, math.sqrt(self.presenter.most_pixels / (size[0] * size[1]))) * self.governor.scale
        )
        wanted, now = (max(round(size[0] * scale), 16), max(round(size[1] * scale), 16)), time.perf_counter()
        if wanted != self._wanted:
            self._wanted, self._wanted_since = wanted, now
        if self._size == (0, 0) or self._closing or now - self._wanted_since > _SETTLE:
            self._size = wanted
        return self._size


@dataclass(frozen=True)
class Picture:
    window: Window
    corner: Point
    """The top left, in ImGui's pixels."""
    size: Point
    hovered: bool
    """Whether the mouse is over it, and over no panel or menu."""

    @property
    def aspect(self) -> float:
        return self.size[0] / self.size[1]

    @property
    def mouse(self) -> Point:
        """The mouse's place as shares of the picture, for `View.ray`."""
        place = imgui.get_mouse_pos()
        return (place.x - self.corner[0]) / self.size[0], (place.y - self.corner[1]) / self.size[1]

    def area(self, rect: Sequence[float]) -> tuple[float, float, float, float]:
        """A view's left, top, width and height in ImGui's pixels."""
        (x, y), (width, height) = self.corner, self.size
        return x + rect[0] * width, y + rect[1] * height, rect[2] * width, rect[3] * height

    def draw(
        self,
        renderer: Renderer,
        poses: Poses,
        views: Sequence[View],
        ghosts: Sequence[tuple[int, int, Poses]] = (),
    ) -> None:
        """Draw the views, as finely as the machine can keep up with."""
        window = self.window
        renderer.detail = window.governor.detail
        vertices = renderer.draw(poses, views, self.aspect, ghosts)
        if window.minimised:
            return
        texture = window.present(vertices, renderer, window._pixels_for(self.size), window.governor.level < 3)
        (x, y), (width, height) = self.corner, self.size
        imgui.get_window_draw_list().add_image(
            imgui.ImTextureRef(texture), (x, y), (x + width, y + height), (0, 1), (1, 0)
        )

    def steer(self, orbit: Orbit, turn_with: int = imgui.MouseButton_.left) -> None:
        """Let the mouse move an orbit camera: one button turns it, the others pan, and the wheel zooms."""
        io = imgui.get_io()
        if not self.hovered:
            return
        drag = io.mouse_delta.x / self.size[1], io.mouse_delta.y / self.size[1]
        if imgui.is_mouse_down(turn_with):
            (orbit.pan if io.key_shift else orbit.turn)(*drag)
        elif imgui.is_mouse_down(imgui.MouseButton_.middle) or imgui.is_mouse_down(imgui.MouseButton_.right):
            orbit.pan(*drag)
        orbit.zoom(io.mouse_wheel)
