"""From a triangle list to a window's texture: by which presenter, and with how many pixels."""

import math
import sys
import time

from numpy.typing import NDArray

from tsim.errors import DeviceError
from tsim.render.meshes.mesh import Colour
from tsim.render.presenters.opengl import GguiPresenter, GlPresenter, Presenter, Size

_SETTLE = 0.2
"""s for which a new size must last before the picture is drawn at it."""


class DisplayTarget:
    def __init__(self, renderer: str, remarks: list[str]) -> None:
        self._renderer, self._remarks = renderer, remarks
        self._presenter: Presenter | None = None
        self.texture: int | None = None
        """It holds the last picture, which has the `size`."""
        self.size = self._wanted = (0, 0)
        self._wanted_since = time.perf_counter()

    @property
    def presenter(self) -> Presenter:
        """Made at first use, by when a simulation has chosen Taichi's device."""
        if self._presenter is None:
            self._presenter = GlPresenter() if self._renderer == "gl" else GguiPresenter()
        return self._presenter

    def present(self, vertices: NDArray, background: Colour, size: Size, smooth: bool = True) -> None:
        """Draw a triangle list into the texture. If GGUI fails, OpenGL takes over."""
        try:
            self.texture, self.size = self.presenter.present(vertices, size, background, smooth), size
        except DeviceError as error:
            self._remarks.append(f"{error}. Drawing with OpenGL instead.")
            print(f"tsim: {self._remarks[-1]}", file=sys.stderr)
            self._renderer, self._presenter = "gl", None
            self.present(vertices, background, size, smooth)

    def pixels_for(self, size: tuple[float, float], share: float, *, at_once: bool) -> Size:
        """For a picture of this many of the display's pixels, drawn at a share of their fineness."""
        scale = min(1, math.sqrt(self.presenter.most_pixels / (size[0] * size[1]))) * share
        wanted, now = (max(round(size[0] * scale), 16), max(round(size[1] * scale), 16)), time.perf_counter()
        if wanted != self._wanted:
            self._wanted, self._wanted_since = wanted, now
        return wanted if at_once or self.texture is None or now - self._wanted_since > _SETTLE else self.size
