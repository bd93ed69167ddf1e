"""Text and plates over a view."""

import math
from collections.abc import Sequence

from imgui_bundle import imgui

from tsim.render.meshes.mesh import WHITE
from tsim.ui.window.picture import Picture
from tsim.ui.window.theme import INK, packed

LEFT, CENTRE, RIGHT = 0.0, 0.5, 1.0
TEXT, FAINT, PLATE, SHADOW = packed(WHITE), packed(WHITE, 0.72), packed(INK, 0.64), packed(INK, 0.45)


class Sheet:
    """Draws within one view, in units that shrink with it so that nothing is cut off.

    A negative x or y counts from the right or the bottom.
    """

    def __init__(self, picture: Picture, rect: Sequence[float]) -> None:
        self._left, self._top, width, height = picture.area(rect)
        # Whole steps, so that the font is not rasterised anew for every size that a resize passes through.
        fit = min(width / 540, height / 470, 0.55 + height / 1200)
        self.unit = max(math.floor(fit * 10) / 10, 0.1)
        self.width, self.height = width / self.unit, height / self.unit
        self.list, self._fonts = imgui.get_window_draw_list(), picture.window.fonts

    def at(self, x: float, y: float) -> tuple[float, float]:
        return self._left + x % self.width * self.unit, self._top + y % self.height * self.unit

    def measure(self, text: str, size: float) -> float:
        return self._fonts.width(text, max(size * self.unit, 1)) / self.unit

    def text(
        self, x: float, y: float, text: str, size: float, align: float = LEFT, colour: int = TEXT
    ) -> None:
        left, top = self.at(x, y)
        if align:
            left -= align * self.measure(text, size) * self.unit
        self.list.add_text(self._fonts.display, max(size * self.unit, 1), (left, top), colour, text)

    def plate(
        self, x: float, y: float, width: float, height: float, colour: int = PLATE, radius: float = 8
    ) -> None:
        left, top = self.at(x, y)
        corner = left + width * self.unit, top + height * self.unit
        self.list.add_rect_filled((left, top), corner, colour, radius * self.unit)

    def headline(self, text: str, size: float, height: float = 0.27, colour: int = TEXT) -> None:
        """Large words across the middle."""
        size = min(size, math.floor(size * 0.9 * self.width / max(self.measure(text, size), 1)))
        x, y = self.width / 2, self.height * height
        self.text(x + size / 28, y + size / 22, text, size, CENTRE, SHADOW)
        self.text(x, y, text, size, CENTRE, colour)

    def caption(self, text: str, y: float, size: float = 15, colour: int = TEXT) -> None:
        """A line on a plate, in the middle."""
        size = min(size, math.floor(size * 0.9 * self.width / max(self.measure(text, size), 1)))
        width = self.measure(text, size) + 24
        self.plate((self.width - width) / 2, y, width, size + 12)
        self.text(self.width / 2, y + 6, text, size, CENTRE, colour)
