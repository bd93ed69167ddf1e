"""The look of panels and menus: fonts, colours and spacing."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import imgui_bundle
from imgui_bundle import imgui

from tsim.render.meshes.mesh import Colour, rgb

FONT_SIZE = 16.0
ACCENT, INK, PAPER = rgb("f2a03d"), rgb("1b1f27"), rgb("f4f1ea")
GOOD, BAD, GREY = rgb("6fdc8c"), rgb("ff6b5e"), rgb("959cab")


def packed(colour: Colour, opacity: float = 1.0) -> int:
    """A colour as ImGui's draw lists take it."""
    return int.from_bytes(bytes(round(255 * min(max(part, 0), 1)) for part in (*colour, opacity)), "little")


def literal(text: str) -> str:
    """A user's text as a label. ImGui would hide what follows "##", and refuse a name's stray bytes."""
    return text.replace("##", "# #").encode(errors="replace").decode()


@dataclass(frozen=True, eq=False)
class Fonts:
    text: imgui.ImFont
    display: imgui.ImFont

    @lru_cache(1024)  # noqa: B019
    def width(self, text: str, size: float) -> float:
        """Of text in the display font, at a size in ImGui's pixels."""
        imgui.push_font(self.display, size / imgui.get_style().font_scale_dpi)
        width = imgui.calc_text_size(text).x
        imgui.pop_font()
        return width


def load_fonts() -> Fonts:
    folder, atlas = Path(imgui_bundle.__file__).parent / "assets" / "fonts" / "Roboto", imgui.get_io().fonts
    names = ("Roboto-Regular.ttf", "Roboto-BoldItalic.ttf")
    return Fonts(*(atlas.add_font_from_file_ttf(str(folder / name), FONT_SIZE) for name in names))


def apply(scale: float) -> None:
    """Set the style for a display with `scale` times the usual density. It can be set again."""
    style = imgui.get_style()
    sizes = {"window_rounding": 8, "frame_rounding": 4, "grab_rounding": 3, "popup_rounding": 4}
    sizes |= {"grab_min_size": 10, "scrollbar_size": 12, "indent_spacing": 14}
    for name, size in sizes.items():
        setattr(style, name, size * scale)
    pairs = {"window_padding": (12, 12), "frame_padding": (8, 4), "item_spacing": (8, 6)}
    for name, (x, y) in (pairs | {"item_inner_spacing": (6, 4)}).items():
        setattr(style, name, imgui.ImVec2(x * scale, y * scale))
    style.window_border_size, style.font_scale_dpi = 0, scale
    colours = {
        (*INK, 0.96): "window_bg popup_bg title_bg title_bg_active",
        (*PAPER, 1): "text",
        (*GREY, 1): "text_disabled",
        (*rgb("2c323e"), 1): "frame_bg header tab tab_dimmed table_header_bg",
        (*rgb("39414f"), 1): "button frame_bg_hovered separator tab_selected tab_dimmed_selected",
        (*rgb("4b5567"), 1): "button_hovered header_hovered frame_bg_active tab_hovered",
        (*ACCENT, 0.5): "slider_grab button_active header_active",
        (*ACCENT, 0.75): "slider_grab_active",
        (*ACCENT, 1): "check_mark nav_cursor plot_histogram",
    }
    for colour, names in colours.items():
        for name in names.split():
            style.set_color_(getattr(imgui.Col_, name), imgui.ImVec4(*colour))
