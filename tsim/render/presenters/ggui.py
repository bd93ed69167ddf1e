"""Drawing the triangle list with Taichi's GGUI, off screen. It needs Vulkan but no display."""

import atexit
from contextlib import chdir, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsim.compute.runtime import device
from tsim.compute.runtime.tracing import describe_array
from tsim.compute.runtime.unlit_window import unlit_window
from tsim.compute.taichi import ti
from tsim.errors import DeviceError
from tsim.io.extras import system_cure
from tsim.render.meshes.mesh import Colour

_RENEW_AFTER = 10_000
"""Pictures. A window keeps a little of each until it closes."""
_IDENTITY = np.eye(4, dtype=np.float32)[None]


class _Offscreen:
    """GGUI's window, which cannot change its size. Two at once would crash, so the process shares one."""

    def __init__(self) -> None:
        self._window: Any = None
        self._size, self._frames = (0, 0), 0

    def of_size(self, size: tuple[int, int]) -> Any:
        self._frames += 1
        if self._window is None or size != self._size or self._frames > _RENEW_AFTER:
            self.close()
            device.current()
            if not device.available("vulkan"):
                raise DeviceError(f"GGUI needs a Vulkan driver ({system_cure('vulkan')})")
            try:
                self._folder = TemporaryDirectory(prefix="tsim-")
                self._window = unlit_window(size, Path(self._folder.name))
            except (RuntimeError, OSError) as error:
                raise DeviceError(f"GGUI would not start: {error}") from None
            self._size, self._frames = size, 0
        return self._window

    def close(self) -> None:
        if self._window is not None:
            # As it closes, it leaves an "imgui.ini" in the current folder. At exit, `_folder` is gone.
            with suppress(OSError), self._folder, TemporaryDirectory() as scratch, chdir(scratch):
                self._window.destroy()
        self._window = None


_offscreen = _Offscreen()
release = _offscreen.close
"""Give GGUI's memory back. The next drawing takes it again."""
atexit.register(release)
device.before_restart.append(release)


def _screen_camera() -> Any:
    """The list is already projected: x and y go straight to the screen, and −z is the depth."""
    camera = ti.ui.Camera()
    camera.position(0, 0, 0)
    camera.lookat(0, 0, -1)
    camera.up(0, 1, 0)
    camera.projection_mode(ti.ui.ProjectionMode.Orthogonal)
    for plane, place in {"left": -1, "right": 1, "top": -1, "bottom": 1, "z_near": 1, "z_far": 0}.items():
        getattr(camera, plane)(place)
    return camera


def draw(vertices: NDArray[np.float32], size: tuple[int, int], background: Colour) -> NDArray[np.float32]:
    """The picture as GGUI gives it: (width, height, 4) floats from the bottom left."""
    window = _offscreen.of_size(size)
    scene, canvas = window.get_scene(), window.get_canvas()
    scene.set_camera(_screen_camera())
    scene.ambient_light((1, 1, 1))
    canvas.set_background_color(background)
    if count := len(vertices):
        # The public call would first copy the list into this same layout. A plain mesh, with no transform
        # of its own, is multiplied by a matrix that was never set.
        mesh = describe_array(vertices), True, describe_array(None), (1, 1, 1), False
        scene.scene.mesh_instance(*mesh, describe_array(_IDENTITY), 1, 0, count, 0, count, 0, False)
    canvas.scene(scene)
    return window.get_image_buffer_as_numpy()


def image(vertices: NDArray[np.float32], size: tuple[int, int], background: Colour) -> NDArray[np.uint8]:
    """The picture as (height, width, 3) bytes from the top left."""
    pixels = draw(vertices, size, background)
    return np.ascontiguousarray((pixels * 255 + 0.5).astype(np.uint8).transpose(1, 0, 2)[::-1, :, :3])
