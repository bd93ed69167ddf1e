"""The system's window and its OpenGL context, through glfw."""

import sys
import warnings
from collections.abc import Callable
from typing import Any

import imgui_bundle  # noqa: F401

# isort: split
# Only now, so that ImGui and these bindings load one and the same glfw library.
import glfw
import numpy as np

from tsim.errors import InputError, NoDisplayError
from tsim.ui.window.joysticks import joysticks
from tsim.ui.window.keyboard import keyboard

_HINTS = {
    glfw.CONTEXT_VERSION_MAJOR: 3,
    glfw.CONTEXT_VERSION_MINOR: 3,
    glfw.OPENGL_PROFILE: glfw.OPENGL_CORE_PROFILE,
    glfw.OPENGL_FORWARD_COMPAT: True,
    glfw.AUTO_ICONIFY: False,
    glfw.DEPTH_BITS: 0,
    glfw.STENCIL_BITS: 0,
}


def _attempt(start: Callable[[], Any], complaint: str) -> Any:
    """glfw gives its reason for a failure as a warning, which goes in the complaint's braces."""
    with warnings.catch_warnings(record=True) as faults:
        warnings.simplefilter("always")
        started = start()
    if not started:
        glfw.terminate()
        raise NoDisplayError(complaint.format(faults[-1].message if faults else "no reason was given"))
    return started


def _fitted(size: tuple[int, int]) -> tuple[int, int]:
    """No larger than the screen has room for."""
    if not (monitor := glfw.get_primary_monitor()):
        return size
    room = np.array(glfw.get_monitor_workarea(monitor)[2:]) * 0.94
    room /= 1 if sys.platform == "darwin" else glfw.get_monitor_content_scale(monitor)[0]
    shrink = min(1, *(room / size))
    return max(int(size[0] * shrink), 64), max(int(size[1] * shrink), 64)


class GlfwWindow:
    """Only one can be open. Its state follows from events, since each question would go to the display."""

    _open = False

    def __init__(self, title: str, size: tuple[int, int], visible: bool) -> None:
        if GlfwWindow._open:
            raise InputError("a window is already open in this process: close it first")
        _attempt(glfw.init, "there is no display to open a window on ({})")
        for hint, value in (_HINTS | {glfw.VISIBLE: visible, glfw.SCALE_TO_MONITOR: visible}).items():
            glfw.window_hint(hint, value)
        handle = self._handle = _attempt(
            lambda: glfw.create_window(*_fitted(size), title, None, None),
            "a window needs OpenGL 3.3, which would not start ({}). "
            "On Debian and Ubuntu: apt install libgl1 libgl1-mesa-dri",
        )
        GlfwWindow._open = True
        glfw.make_context_current(handle)
        glfw.swap_interval(int(visible))
        monitor = glfw.get_primary_monitor()
        self.refresh_rate: float = (glfw.get_video_mode(monitor).refresh_rate if monitor else 0) or 60
        self.dropped: list[str] = []
        """Files that were dropped on the window since the last frame."""
        self.framebuffer: tuple[int, int] = glfw.get_framebuffer_size(handle)
        self._size: tuple[int, int] = glfw.get_window_size(handle)
        self._iconified = self._should_close = False
        self._windowed: tuple[int, int, int, int] | None = None
        self.focused = bool(glfw.get_window_attrib(handle, glfw.FOCUSED))
        keyboard.attach(handle)
        glfw.set_window_focus_callback(handle, lambda _, gained: setattr(self, "focused", bool(gained)))
        glfw.set_drop_callback(handle, lambda *handle_and_paths: self.dropped.extend(handle_and_paths[-1]))
        glfw.set_framebuffer_size_callback(handle, lambda _, *size: setattr(self, "framebuffer", size))
        glfw.set_window_size_callback(handle, lambda _, *size: setattr(self, "_size", size))
        glfw.set_window_iconify_callback(handle, lambda _, down: setattr(self, "_iconified", bool(down)))
        glfw.set_window_close_callback(handle, lambda _: self.close())

    @property
    def minimised(self) -> bool:
        return self._iconified or 0 in self.framebuffer

    def _density(self) -> float:
        """Less that by which the framebuffer is denser than the window's units, which ImGui allows for."""
        denser = max(self.framebuffer[0], 1) / max(self._size[0], 1)
        return glfw.get_window_content_scale(self._handle)[0] / denser

    def _take_events(self) -> None:
        if self.minimised:
            glfw.wait_events_timeout(0.1)
        else:
            glfw.poll_events()
        keyboard.begin_frame()
        joysticks.poll()

    def close(self) -> None:
        """Make the next frame the last."""
        self._should_close = True

    def destroy(self) -> None:
        joysticks.close()
        glfw.terminate()
        self._handle, GlfwWindow._open = None, False

    def toggle_fullscreen(self) -> None:
        if self._windowed:
            glfw.set_window_monitor(self._handle, None, *self._windowed, glfw.DONT_CARE)  # type: ignore[arg-type]
            self._windowed = None
        elif monitors := glfw.get_monitors():
            x, y, width, height = self._windowed = (*glfw.get_window_pos(self._handle), *self._size)
            areas = np.array([glfw.get_monitor_workarea(monitor) for monitor in monitors])
            apart = areas[:, :2] + areas[:, 2:] / 2 - (x + width / 2, y + height / 2)
            monitor = monitors[int(np.argmin(np.hypot(*apart.T)))]
            size = glfw.get_video_mode(monitor).size
            glfw.set_window_monitor(self._handle, monitor, 0, 0, *size, glfw.DONT_CARE)
