"""The table of a race's results."""

from collections.abc import Mapping

from imgui_bundle import imgui

from tsim.game.dash import clock_text
from tsim.game.race import Race
from tsim.ui.window.theme import ACCENT, PAPER


def results_table(race: Race, new_best: Mapping[int, bool], room: float, scroll: bool) -> None:
    """In some of a picture that is `room` high. With `scroll`, Player 1's row is brought into sight."""
    results = race.results()
    row = imgui.get_text_line_height() + 2 * imgui.get_style().cell_padding.y
    flags = imgui.TableFlags_.row_bg | imgui.TableFlags_.scroll_y | imgui.TableFlags_.sizing_stretch_prop
    if not imgui.begin_table("results", 6, flags, (0, min(row * (len(results) + 1.3), 0.55 * room))):
        return
    for title, width in {"": 1, "Driver": 4, "Car": 5, "Time": 3, "Gap": 3, " ": 3}.items():
        imgui.table_setup_column(title, 0, width)
    imgui.table_setup_scroll_freeze(0, 1)
    imgui.table_headers_row()
    for result in results:
        car, gap = race.names.index(result.name), result.time_s - results[0].time_s
        cells = [str(result.position), result.name, result.car]
        cells += (
            [clock_text(result.time_s), f"+{gap:.2f}" * (gap > 0)] if result.finished else ["running", ""]
        )
        imgui.push_style_color(imgui.Col_.text, (*(ACCENT if car < race.players else PAPER), 1))
        for text in (*cells, "best time" * new_best.get(car, False)):
            imgui.table_next_column()
            imgui.text_unformatted(text)
        imgui.pop_style_color()
        if car == 0 and scroll:
            imgui.set_scroll_here_y()
    imgui.end_table()
