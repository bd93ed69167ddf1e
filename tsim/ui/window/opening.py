"""Opening a window where there may be no display, nor the libraries for one."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from tsim.errors import InputError, NoDisplayError, unknown
from tsim.io.extras import system_cure

if TYPE_CHECKING:
    from tsim.ui.window.window import Window

RENDERERS = ("auto", "ggui", "gl")


def check_renderer(name: str) -> None:
    if name not in RENDERERS:
        raise InputError(unknown("renderer", name, RENDERERS))


def open_window(
    title: str,
    size: tuple[int, int] = (1440, 810),
    *,
    renderer: str = "auto",
    frames: int | None = None,
    screenshot: Path | None = None,
    visible: bool = True,
) -> "Window":
    """A window, to use in a `with`. `frames` ends it after that many, and the last is saved to `screenshot`.

    Call this before importing the rest of `tsim.ui`, which needs the window libraries.
    """
    check_renderer(renderer)
    if screenshot and (screenshot.suffix.lower() != ".png" or not screenshot.parent.is_dir()):
        raise InputError(
            f"{screenshot}: a screenshot needs a name that ends in .png, in a folder that exists"
        )
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise NoDisplayError("there is no display to open a window on")
    try:
        from tsim.ui.window.window import Window
    except (ImportError, OSError) as error:
        raise NoDisplayError(
            f"a library that windows need would not load ({error}). {system_cure('opengl')}"
        ) from None
    return Window(title, size, renderer, frames, screenshot, visible)
