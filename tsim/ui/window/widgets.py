"""Pieces that the menus share."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from imgui_bundle import imgui

from tsim.ui.window.picture import Picture
from tsim.ui.window.theme import ACCENT, FONT_SIZE, INK, literal

_LEAST_FONT = 9


def pressed(key: imgui.Key) -> bool:
    """Whether a key has just gone down, and not to type with."""
    return imgui.is_key_pressed(key, False) and not imgui.get_io().want_text_input


@contextmanager
def card(picture: Picture, name: str, title: str, width: float, across: float = 0.5) -> Iterator[None]:
    """A menu that floats over the picture, a share of the way `across` it.

    In a narrow picture its text is smaller, and in a low one it scrolls.
    """
    flags, scale = imgui.WindowFlags_, picture.window.scale
    x, y, _, _ = picture.area((across, 0.5, 0, 0))
    wide = min(width * scale, picture.size[0])
    imgui.set_next_window_pos((x, y), imgui.Cond_.always, (across, 0.5))
    imgui.set_next_window_size_constraints((wide, 0), (wide, 0.96 * picture.size[1]))
    imgui.begin(
        f"##{name}", None, flags.no_title_bar | flags.no_move | flags.no_docking | flags.always_auto_resize
    )
    imgui.push_font(picture.window.fonts.display, 34)
    imgui.text_unformatted(title)
    imgui.pop_font()
    imgui.push_font(None, max(math.floor(FONT_SIZE * wide / (width * scale) + 1e-6), _LEAST_FONT))
    try:
        yield
    finally:
        imgui.pop_font()
        imgui.end()


def main_button(label: str) -> bool:
    """The one that Enter presses when a menu has just opened."""
    for colour in (imgui.Col_.button, imgui.Col_.button_hovered):
        imgui.push_style_color(colour, (*ACCENT, 1 if colour == imgui.Col_.button_hovered else 0.9))
    imgui.push_style_color(imgui.Col_.text, (*INK, 1))
    clicked = imgui.button(label, (-imgui.FLT_MIN, 1.5 * imgui.get_frame_height()))
    imgui.pop_style_color(3)
    if imgui.is_window_appearing():
        imgui.set_item_default_focus()
        imgui.set_nav_cursor_visible(True)
    return clicked


def buttons(*labels: str) -> str:
    """A row that fills the width. Gives the label of the one that was pressed, if any."""
    gap = imgui.get_style().item_spacing.x
    width, chosen = (imgui.get_content_region_avail().x + gap) / len(labels) - gap, ""
    for index, label in enumerate(labels):
        if index:
            imgui.same_line()
        chosen = label if imgui.button(label, (width, 0)) else chosen
    return chosen


def wrapped(text: str, colour: tuple[float, float, float]) -> None:
    imgui.push_style_color(imgui.Col_.text, (*colour, 1))
    imgui.push_text_wrap_pos(0)
    imgui.text_unformatted(text)
    imgui.pop_text_wrap_pos()
    imgui.pop_style_color()


def typed_path(text: str) -> Path:
    """As people paste one: with spaces or quotes around it, or a ~ at its start."""
    return Path(os.path.abspath(os.path.expanduser(text.strip().strip("\"'"))))


def field(label: str) -> str:
    """Put a label before the next widget, which fills the line. Gives that widget's own hidden label."""
    imgui.align_text_to_frame_padding()
    imgui.text_disabled(label)
    imgui.same_line(6.6 * imgui.get_font_size())
    imgui.set_next_item_width(-imgui.FLT_MIN)
    return f"##{label}"


def choice(label: str, value: str, options: Sequence[str], names: Sequence[str] | None = None) -> str:
    """A list to pick one of the options from, which may be shown by other names."""
    _, index = imgui.combo(field(label), options.index(value), [literal(name) for name in names or options])
    return options[index]


def count(label: str, value: int, low: int, high: int) -> int:
    """A whole number, with buttons that step it."""
    return min(max(imgui.input_int(field(label), value, 1, 10)[1], low), high)
