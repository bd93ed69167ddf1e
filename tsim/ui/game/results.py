"""The tables of a race's results and of a rally's standings."""

from collections.abc import Mapping

from imgui_bundle import imgui

from tsim.game.dash import clock_text
from tsim.game.event import Event
from tsim.game.race import Race
from tsim.ui.window.theme import ACCENT, PAPER


def results_table(race: Race, new_best: Mapping[int, bool], room: float, scroll: bool) -> None:
    """In some of a picture that is `room` high. With `scroll`, Player 1's row is brought into sight."""
    results, rows = race.results(), {}
    for car, result in zip(race.dash.order(), results, strict=True):
        gap = result.time_s - results[0].time_s
        times = [clock_text(result.time_s), f"+{gap:.2f}" * (gap > 0)] if result.finished else ["running", ""]
        rows[car] = [
            str(result.position),
            result.name,
            result.car,
            *times,
            "best time" * new_best.get(car, False),
        ]
    _table({"Time": 3, "Gap": 3, " ": 3}, rows, race.players, room, scroll)


def standings_table(event: Event, room: float, scroll: bool) -> None:
    """Likewise, with each car's time and place in the last stage."""
    standings, rows = event.standings(), {}
    last = sorted(standing.stage_times_s[-1:] for standing in standings)
    for standing in standings:
        cells = ["", "", ""]
        if own := standing.stage_times_s[-1:]:
            gap, place = standing.time_s - standings[0].time_s, last.index(own) + 1
            stage = "retired" if event.done in standing.retired else f"{clock_text(own[0])}  ({place})"
            cells = [stage, clock_text(standing.time_s), f"+{gap:.2f}" * (gap > 0)]
        rows[event.names.index(standing.name)] = [str(standing.position), standing.name, standing.car, *cells]
    titles = {f"Stage {event.done}": 4, "Total": 3, "Gap": 3} if event.done else {" ": 1, "  ": 1, "   ": 1}
    _table(titles, rows, event.rules.players, room, scroll)


def _table(more: dict[str, int], rows: dict[int, list[str]], players: int, room: float, scroll: bool) -> None:
    """`more` has the widths of the columns after the car's, by their titles. The `rows` are by car."""
    row = imgui.get_text_line_height() + 2 * imgui.get_style().cell_padding.y
    flags = imgui.TableFlags_.row_bg | imgui.TableFlags_.scroll_y | imgui.TableFlags_.sizing_stretch_prop
    if not imgui.begin_table("results", 3 + len(more), flags, (0, min(row * (len(rows) + 1.3), 0.5 * room))):
        return
    for title, width in ({"": 1, "Driver": 4, "Car": 5} | more).items():
        imgui.table_setup_column(title, 0, width)
    imgui.table_setup_scroll_freeze(0, 1)
    imgui.table_headers_row()
    for car, cells in rows.items():
        imgui.push_style_color(imgui.Col_.text, (*(ACCENT if car < players else PAPER), 1))
        for text in cells:
            imgui.table_next_column()
            imgui.text_unformatted(text)
        imgui.pop_style_color()
        if car == 0 and scroll:
            imgui.set_scroll_here_y()
    imgui.end_table()
