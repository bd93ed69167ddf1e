"""Pictures with no window on the screen, and videos of them."""

from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from tsim.constants import MAX_PICTURE_SIDE
from tsim.errors import DeviceError, InputError
from tsim.game.director import Director
from tsim.game.soundtrack import write_sound
from tsim.io.extras import need
from tsim.io.files import replacing
from tsim.render.camera import View
from tsim.render.poses import Poses
from tsim.render.presenters import ggui
from tsim.render.renderer import Renderer
from tsim.ui.window.opening import check_renderer, open_window

if TYPE_CHECKING:
    from tsim.ui.window.window import Window

VIDEO_RATE = 30
"""Pictures a second."""
_CODECS = dict.fromkeys((".mp4", ".mov", ".mkv"), ("libx264", "aac")) | {".webm": ("libvpx-vp9", "libopus")}
"""Of the pictures and of the sound."""


def check_size(size: object) -> tuple[int, int]:
    sides = tuple(size) if isinstance(size, tuple | list | np.ndarray) else ()
    if len(sides) != 2 or not all(
        isinstance(n, int | np.integer) and 16 <= n <= MAX_PICTURE_SIDE for n in sides
    ):
        raise InputError(
            f"size must be a width and a height from 16 to {MAX_PICTURE_SIDE} pixels, not {size!r}"
        )
    return int(sides[0]), int(sides[1])


class Offscreen:
    """Draws with GGUI, which needs no display. Failing that, with OpenGL in a hidden window, which does."""

    def __init__(self, size: tuple[int, int], renderer: str = "auto", *, fine: bool = False) -> None:
        """With `fine`, GGUI draws four samples for each pixel."""
        check_renderer(renderer)
        self.size, self._with_ggui = check_size(size), renderer != "gl"
        self._samples = 2 if fine and 2 * max(self.size) <= MAX_PICTURE_SIDE else 1
        self._window: Window | None = None

    def image(self, renderer: Renderer, poses: Poses, views: Sequence[View]) -> NDArray[np.uint8]:
        """(height, width, 3) bytes."""
        vertices, why = renderer.draw(poses, views, self.size[0] / self.size[1]), ""
        if self._with_ggui:
            try:
                large = self._samples * self.size[0], self._samples * self.size[1]
                return np.array(
                    Image.fromarray(ggui.image(vertices, large, renderer.palette.haze)).reduce(self._samples)
                )
            except DeviceError as error:
                self._with_ggui, why = False, f"{error}; and for OpenGL, "
        if self._window is None:
            try:
                self._window = open_window("tsim", (64, 64), renderer="gl", visible=False)
            except DeviceError as error:
                self._with_ggui = bool(why)
                raise DeviceError(f"{why}{error}") from None
        self._window.display_target.present(vertices, renderer.palette.haze, self.size)
        return self._window.display_target.presenter.image()

    def close(self) -> None:
        if self._window:
            self._window.destroy()
        self._window = None


def write_video(
    path: Path,
    director: Director,
    times: NDArray,
    camera: Offscreen,
    progress: Callable[[], None] = lambda: None,
    *,
    muted: bool = False,
) -> None:
    """Film a replay at these times, VIDEO_RATE of them to the second."""
    if path.suffix.lower() not in _CODECS:
        raise InputError(f"{path}: a video's name must end in one of {', '.join(_CODECS)}")
    if camera.size[0] % 2 or camera.size[1] % 2:
        raise InputError(
            f"a video's width and height must be even, not {camera.size[0]} and {camera.size[1]}"
        )
    imageio_ffmpeg = need("imageio_ffmpeg", "video")
    with replacing(path) as scratch, TemporaryDirectory() as folder:
        scratch.touch()
        codec, audio_codec = _CODECS[path.suffix.lower()]
        encoding = {"codec": codec, "quality": 6, "macro_block_size": 2}
        if not muted:
            listener = Director(director.replay, director.stage, director.car, director.camera)
            write_sound(sound := Path(folder, "sound.wav"), listener, times[0], times[-1] + 1 / VIDEO_RATE)
            encoding |= {"audio_path": str(sound), "audio_codec": audio_codec}
        film = imageio_ffmpeg.write_frames(
            str(scratch), camera.size, fps=VIDEO_RATE, ffmpeg_log_level="error", **encoding
        )
        film.send(None)
        try:
            for time in times:
                poses, view = director.shot(float(time))
                film.send(camera.image(director.renderer, poses, [view]))
                progress()
        finally:
            film.close()
