"""Questions for the machine's drivers. Each has a process of its own, since a driver may crash or hang."""

import os
import sys
import warnings
from typing import Any

from tsim.errors import DeviceError


def taichi() -> dict[str, Any]:
    from tsim.compute.taichi import ti

    return {"version": ".".join(map(str, ti.__version__))}


def vulkan() -> dict[str, Any]:
    """Its adapters, and whether GGUI can clear a picture with one."""
    import numpy as np

    from tsim.compute.runtime import device
    from tsim.compute.runtime.vulkan import adapters
    from tsim.render.presenters import ggui

    found: dict[str, Any] = {"adapters": [adapter._asdict() for adapter in adapters()]}
    if adapters():
        device.start("cpu")
        found["draws"] = bool((ggui.image(np.zeros(0, np.float32), (16, 16), (1, 0, 0)) == (255, 0, 0)).all())
    return found


def display() -> dict[str, Any]:
    """Its monitors, and the gamepads and wheels."""
    import glfw

    from tsim.ui.window.joysticks import joysticks

    with warnings.catch_warnings(record=True) as faults:
        warnings.simplefilter("always")
        named = sys.platform != "linux" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
        if not (named and glfw.init()):
            raise DeviceError("none" + "".join(f" ({fault.message})" for fault in faults[-1:]))
    joysticks.poll()
    return {
        "monitors": [list(glfw.get_video_mode(monitor).size) for monitor in glfw.get_monitors()],
        "pads": [(name, each.pad_state() is not None) for name, each in joysticks.plugged().items()],
    }


def opengl() -> dict[str, Any]:
    from tsim.ui.window.opening import open_window

    with open_window("tsim doctor", (64, 64), renderer="gl", visible=False):
        from OpenGL import GL

        return {
            "version": GL.glGetString(GL.GL_VERSION).decode(),
            "by": GL.glGetString(GL.GL_RENDERER).decode(),
        }


def physics(name: str) -> dict[str, Any]:
    """With no more than a `cure` where there is no such device."""
    from tsim.compute.runtime import device
    from tsim.simulation.self_test import run

    if not device.available(name):
        return {"cure": device.CURES[name]}
    return run(name) | {"device": str(device.current()), "software": device.current().is_software}
