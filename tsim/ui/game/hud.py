"""What lies over each view: speed, gear, revs, time, splits, position, the map, damage and pace notes."""

import math
from functools import cache

import numpy as np
from imgui_bundle import imgui
from numpy.typing import NDArray

from tsim.game.dash import Dash, clock_text
from tsim.game.pace_notes import CoDriver, Note
from tsim.render.meshes.mesh import WHITE, Colour, rgb
from tsim.render.poses import Cast, Poses
from tsim.stage.stage import Stage
from tsim.ui.window.picture import Picture
from tsim.ui.window.sheet import CENTRE, FAINT, RIGHT, TEXT, Sheet
from tsim.ui.window.theme import ACCENT, BAD, GOOD, INK, packed

_GRADES = [
    packed(rgb(code)) for code in ("ff6b5e", "ff7d57", "ffa04a", "ffcc4d", "e2e35a", "a9e070", "6fdc8c")
]
_MAP_POINTS, _MAP_SIZE, _MARGIN = 200, 104, 14
_paint = cache(packed)


def draw_gauges(sheet: Sheet, speed: float, gear: float, revs: float) -> None:
    """Speed, gear and revs, at the bottom right. A car without a gearbox shows only its speed."""
    x, y = -_MARGIN - 158, -_MARGIN - 74
    sheet.plate(x, y, 158, 74)
    sheet.text(x + 116, y + 5, f"{abs(speed) * 3.6:.0f}", 44, RIGHT)
    sheet.text(x + 120, y + 29, "km/h", 14, colour=FAINT)
    if math.isfinite(gear + revs):
        sheet.text(
            x + 22, y + 13, {-1: "R", 0: "N"}.get(int(gear), f"{gear:.0f}"), 32, CENTRE, _paint(ACCENT)
        )
        sheet.plate(x + 12, y + 55, 134, 8, _paint(WHITE, 0.22), 4)
        sheet.plate(x + 12, y + 55, 134 * min(max(revs, 0.06), 1), 8, _paint(BAD) if revs > 0.92 else TEXT, 4)


def _draw_damage(sheet: Sheet, dents: list[float]) -> None:
    """The car from above, over the gauges. Each corner goes from white through amber to red."""
    x, y = -_MARGIN - 46, -_MARGIN - 74 - 70
    sheet.plate(x, y, 46, 64)
    for corner, dent in enumerate(dents):
        grade = _GRADES[max(4 - math.ceil(dent * 4), 0)] if dent > 0.02 else _paint(WHITE, 0.35)
        sheet.plate(x + 9 + 15 * (corner % 2), y + 7 + 26 * (corner // 2), 13, 24, grade, 5)
    sheet.plate(x + 14, y + 23, 18, 19, _paint(INK, 0.9), 4)


def draw_dividers(picture: Picture, views: int) -> None:
    lines = [(0.5, 0, 0, 1)] * (views > 1) + [(0, 0.5, 1, 0)] * (views > 2)
    for x, y, width, height in map(picture.area, lines):
        imgui.get_window_draw_list().add_line(
            (x, y), (x + width, y + height), _paint(INK), 3 * picture.window.scale
        )


class Hud:
    def __init__(self, stage: Stage, laps: int, cast: Cast) -> None:
        self._stage, self._laps, self._co_driver = stage, laps, CoDriver(stage._road, laps)
        self._paints = [packed(look.colour) for look in cast.cars]
        line = stage.centreline[:, :2] if stage._road else np.array([(-1.0, 0), (1, 0)])
        self._centre = (line.min(axis=0) + line.max(axis=0)) / 2
        self._to_map = np.array([0.84, -0.84]) / np.ptp(line, axis=0).max()
        self._route = self._on_map(line[np.linspace(0, len(line) - 1, _MAP_POINTS).astype(int)])
        self._routes: dict[tuple, list[imgui.ImVec2Like]] = {}
        self._dots: list[list[float]] = []

    def _on_map(self, points: NDArray) -> NDArray:
        """From the world to shares of the map, with north up."""
        shares = (points[:, :2] - self._centre) * self._to_map + 0.5
        return np.fmin(np.fmax(shares, 0.03), 0.97)

    def update(self, dash: Dash, poses: Poses) -> None:
        """Once for each picture, before its views are drawn."""
        self._dash, self._damage, self._dots = dash, poses.damage, self._on_map(poses.position).tolist()

    def draw(self, sheet: Sheet, car: int, name: str, under_clock: tuple[str, Colour] | None = None) -> None:
        dash = self._dash
        speed = float(dash.speed[car])
        progress = float(dash.progress[car])
        finish, clock = float(dash.finish_time[car]), float(np.nan_to_num(dash.clock[car]))
        draw_gauges(sheet, speed, float(dash.gear[car]), float(dash.revs[car]))
        self._draw_clock(sheet, finish if math.isfinite(finish) else clock, under_clock)
        self._draw_standing(sheet, car, name, progress)
        self._draw_map(sheet, car)
        if self._damage[car].max() > 0:
            _draw_damage(sheet, self._damage[car].tolist())
        if not math.isfinite(finish) and clock > 0:
            _draw_notes(sheet, self._co_driver.ahead(progress, speed))

    @staticmethod
    def _draw_clock(sheet: Sheet, time: float, under: tuple[str, Colour] | None) -> None:
        x = -_MARGIN - 120
        sheet.plate(x, _MARGIN, 120, 58 if under else 40)
        sheet.text(x + 110, _MARGIN + 6, clock_text(time), 27, RIGHT)
        if under:
            sheet.text(x + 110, _MARGIN + 35, under[0], 15, RIGHT, _paint(under[1]))

    def _draw_standing(self, sheet: Sheet, car: int, name: str, progress: float) -> None:
        done = min(max(progress / self._stage.length, 0), self._laps) if math.isfinite(progress) else 0
        lap = f"lap {min(int(done) + 1, self._laps)}/{self._laps}" if self._laps > 1 else ""
        place = str(self._dash.place[car])
        sheet.plate(_MARGIN, _MARGIN, 120, 64)
        sheet.text(_MARGIN + 10, _MARGIN + 3, place, 32)
        sheet.text(
            _MARGIN + 13 + sheet.measure(place, 32), _MARGIN + 17, f"/{len(self._paints)}", 16, colour=FAINT
        )
        sheet.text(_MARGIN + 112, _MARGIN + 7, lap, 12, RIGHT, FAINT)
        sheet.text(_MARGIN + 10, _MARGIN + 35, name[:14], 14, colour=FAINT)
        sheet.plate(_MARGIN + 10, _MARGIN + 53, 100, 4, _paint(WHITE, 0.22), 2)
        sheet.plate(_MARGIN + 10, _MARGIN + 53, 4 + 96 * done / self._laps, 4, self._paints[car], 2)

    def _draw_map(self, sheet: Sheet, own: int) -> None:
        sheet.plate(_MARGIN, -_MARGIN - _MAP_SIZE, _MAP_SIZE, _MAP_SIZE)
        (left, top), size, unit = sheet.at(_MARGIN, -_MARGIN - _MAP_SIZE), _MAP_SIZE * sheet.unit, sheet.unit
        if (left, top, size) not in self._routes:
            if len(self._routes) > 8:
                self._routes.clear()
            self._routes[left, top, size] = [imgui.ImVec2(x, y) for x, y in self._route * size + (left, top)]
        sheet.list.add_polyline(self._routes[left, top, size], FAINT, thickness=2 * unit, flags=0)
        for (x, y), paint in zip(self._dots[::-1], self._paints[::-1], strict=True):
            sheet.list.add_circle_filled((left + x * size, top + y * size), 2.6 * unit, paint, 8)
        place = left + self._dots[own][0] * size, top + self._dots[own][1] * size
        sheet.list.add_circle_filled(place, 5.2 * unit, TEXT)
        sheet.list.add_circle_filled(place, 3.8 * unit, self._paints[own])


def split_text(gap: float) -> tuple[str, Colour]:
    return f"{gap:+.2f}", GOOD if gap <= 0 else BAD


@cache
def _bend(grade: int) -> list[tuple[float, float]]:
    """An arrow that bends left as sharply as the grade says, in a square of 2: shaft, then head."""
    turn = np.radians((180, 115, 92, 72, 55, 40, 26)[grade])
    heading = turn * np.clip(np.linspace(-0.5, 1.25, 12), 0, 1)
    shaft = np.cumsum(-np.sin(heading) - 1j * np.cos(heading))
    ahead = shaft[-1] - shaft[-2]
    points = np.concatenate([shaft, shaft[-1] + ahead * np.array([2.6j, 3.4, -2.6j])])
    points -= complex(points.real.min() + points.real.max(), points.imag.min() + points.imag.max()) / 2
    points /= max(np.abs(points.real).max(), np.abs(points.imag).max())
    return [(point.real, point.imag) for point in points.tolist()]


def _draw_notes(sheet: Sheet, notes: list[Note]) -> None:
    if not notes:
        return
    note, room = notes[0], sheet.width - 2 * (120 + _MARGIN + 8)
    icon = 38 if note.side else 0
    size = min(22, math.floor(22 * (room - icon - 24) / sheet.measure(note.text, 22)))
    width = sheet.measure(note.text, size) + icon + 24
    x = (sheet.width - width) / 2
    sheet.plate(x, _MARGIN, width, 40)
    sheet.text(x + 12 + icon, _MARGIN + 20 - size / 2, note.text, size)
    if note.side:
        (left, top), reach = sheet.at(x + 25, _MARGIN + 20), 13 * sheet.unit
        points: list[imgui.ImVec2Like] = [
            imgui.ImVec2(left + across * reach * note.side, top + down * reach)
            for across, down in _bend(note.grade)
        ]
        sheet.list.add_polyline(points[:-3], _GRADES[note.grade], thickness=4.5 * sheet.unit, flags=0)
        sheet.list.add_triangle_filled(points[-3], points[-2], points[-1], _GRADES[note.grade])
    if len(notes) > 1:
        sheet.caption(f"then {notes[1].text}", _MARGIN + 44, 14, FAINT)
