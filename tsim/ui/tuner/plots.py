"""ImPlot, in the tuner's style."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np
from imgui_bundle import imgui, implot

from tsim.render.meshes.mesh import Colour, rgb
from tsim.ui.window import theme

WARM, COOL, GREY = theme.ACCENT, rgb("5cb3ff"), theme.GREY
WHEEL_COLOURS = WARM, theme.BAD, COOL, theme.GOOD
Limits = tuple[float, float] | None


@contextmanager
def plot(
    title: str,
    size: tuple[float, float],
    x: Limits = None,
    y: Limits = None,
    *,
    flags: int = 0,
    bare: bool = False,
    shade: float = 0.22,
) -> Iterator[bool]:
    """Gives whether it can be seen. An axis without limits fits what is plotted. A `bare` one has no axes."""
    scale = imgui.get_style().font_scale_dpi
    imgui.push_font(None, 13)
    implot.push_style_color(implot.Col_.plot_bg, (0, 0, 0, shade))
    implot.push_style_color(implot.Col_.plot_border, (1, 1, 1, shade / 2))
    implot.push_style_color(implot.Col_.legend_bg, (0, 0, 0, 0.35))
    implot.push_style_color(implot.Col_.axis_grid, (1, 1, 1, 0.08))
    implot.push_style_color(implot.Col_.axis_text, (*GREY, 1))
    implot.push_style_var(implot.StyleVar_.plot_min_size, imgui.ImVec2(40, 40))
    implot.push_style_var(implot.StyleVar_.plot_padding, imgui.ImVec2(2, 2))
    implot.push_style_var(implot.StyleVar_.legend_padding, imgui.ImVec2(3 * scale, 3 * scale))
    implot.push_style_var(implot.StyleVar_.legend_inner_padding, imgui.ImVec2(3 * scale, scale))
    implot.push_style_var(implot.StyleVar_.fit_padding, imgui.ImVec2(0.06, 0.2))
    flags |= implot.Flags_.no_menus | implot.Flags_.no_box_select | implot.Flags_.no_frame
    shown = implot.begin_plot(title, size, flags | (implot.Flags_.no_mouse_text if bare else 0))
    try:
        if shown:
            for axis, limits in ((implot.ImAxis_.x1, x), (implot.ImAxis_.y1, y)):
                fit = 0 if limits else implot.AxisFlags_.auto_fit
                implot.setup_axis(axis, None, fit | (implot.AxisFlags_.no_decorations if bare else 0))
                if limits:
                    implot.setup_axis_limits(axis, *limits, imgui.Cond_.always)
            implot.setup_legend(implot.Location_.north_west, implot.LegendFlags_.horizontal)
        yield shown
    finally:
        if shown:
            implot.end_plot()
        implot.pop_style_var(5)
        implot.pop_style_color(5)
        imgui.pop_font()


@lru_cache(2048)
def _spec(colour: Colour, opacity: float, weight: float, size: float = 0) -> implot.Spec:
    shade: Any = imgui.ImVec4(*colour, opacity)
    if not size:
        return implot.Spec(line_color=shade, line_weight=weight)
    return implot.Spec(shade, 0, shade, 1, implot.Marker_.circle, size, shade, shade)


def _arrays(x: Any, y: Any) -> tuple[Any, Any]:
    return np.ascontiguousarray(x, np.float64), np.ascontiguousarray(y, np.float64)


def line(label: str, x: Any, y: Any, colour: Colour, opacity: float = 1, weight: float = 1.5) -> None:
    """A label that starts with ## stays out of the legend."""
    implot.plot_line(label, *_arrays(x, y), _spec(colour, opacity, weight * imgui.get_style().font_scale_dpi))


def dots(label: str, x: Any, y: Any, colour: Colour, opacity: float = 1, size: float = 3) -> None:
    scale = imgui.get_style().font_scale_dpi
    implot.plot_scatter(label, *_arrays(x, y), _spec(colour, opacity, 0, size * scale))


def band(x: Any, low: Any, high: Any, colour: Colour, opacity: float = 0.3) -> None:
    """Shaded between two curves, where both are known."""
    known, spec = np.isfinite(low + high), implot.Spec(fill_color=imgui.ImVec4(*colour, opacity))
    implot.plot_shaded(
        "##band", *_arrays(x[known], low[known]), np.ascontiguousarray(high[known], np.float64), spec
    )


def upright(x: float, colour: Colour, opacity: float = 0.7) -> None:
    implot.plot_inf_lines("##upright", np.array([x], float), _spec(colour, opacity, 1))


def ellipse(x: float, y: float, across: float, up: float, colour: Colour, opacity: float = 1) -> None:
    turn = np.linspace(0, 2 * np.pi, 33)
    line("##ellipse", x + across * np.cos(turn), y + up * np.sin(turn), colour, opacity, 1.2)


def handle(number: int, x: float, y: float, colour: Colour, hint: str) -> tuple[float, float] | None:
    """A point that can be dragged. Gives where to, while it is."""
    size, shade = 5 * imgui.get_style().font_scale_dpi, imgui.ImVec4(*colour, 1)
    moved, x, y, _, hovered, held = implot.drag_point(number, x, y, shade, size, 0, False, False, False)
    if hovered or held:
        imgui.set_tooltip(hint)
    return (x, y) if moved else None


@contextmanager
def canvas(size: tuple[float, float]) -> Iterator[bool]:
    """A clear sheet from 0 to 1 each way, for drawing arrays over the picture."""
    with plot("##canvas", size, (0, 1), (0, 1), flags=implot.Flags_.no_inputs, bare=True, shade=0) as shown:
        yield shown
