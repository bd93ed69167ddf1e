"""A table under its header: the one reader of CSV and VBO files, for roads and logs alike."""

import math
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from datetime import UTC, datetime

import numpy as np

from tsim.constants import MAX_ROAD_POINTS
from tsim.errors import InputError
from tsim.io.arguments import Array
from tsim.logs.headings import role_of, unit_in
from tsim.logs.rows import Row, is_blank, is_number, read_numbers, split_rows

_TOP = 200  # Rows within which the header must stand.
_CLOCK = re.compile(r"(?:(\d+) days?,? )?(?:(\d+):)?(\d+):(\d+(?:[.,]\d*)?)Z?")


@dataclass
class Sheet:
    header: Row
    labels: list[Row]
    """The rows under the header, which give units and sources."""
    rows: list[Row]
    separator: str
    vbox: bool
    """Whether it is a VBO file, whose times and places have their own forms."""
    candidates: dict[str, list[tuple[int, int]]] = field(default_factory=dict)
    """For each role, the rank and the index of each column that could have it, best first."""

    def heading(self, column: int) -> str:
        return self.header.cell(column)

    def below(self, column: int) -> str:
        return self.labels[0].cell(column) if self.labels else ""

    def columns(self, roles: Collection[str]) -> dict[str, int]:
        """The best for each of these roles that has any."""
        return {role: found[0][1] for role, found in self.candidates.items() if role in roles}

    def unit(self, role: str, column: int) -> float | None:
        """In SI units, if the header names one."""
        return unit_in(self.below(column), role) or unit_in(self.heading(column), role)

    def numbers(self, columns: dict[str, int], *, lax: bool = False) -> dict[str, Array]:
        """As the file has them, but for latitude and longitude, which become signed degrees."""
        found = read_numbers(self.rows, columns, self.separator, lax=lax)
        for role, side, negative in (("latitude", "north_south", "S"), ("longitude", "east_west", "W")):
            if role in found and self.vbox:
                found[role] /= 60 if role == "latitude" else -60
            elif role in found:
                column = self.columns([side]).get(side, columns[role] + 1)
                south = np.array([row.cell(column).upper() == negative for row in self.rows], bool)
                found[role] = np.where(south, -np.abs(found[role]), found[role])
        if {"latitude", "longitude"} <= found.keys() and _in_minutes(found["latitude"], found["longitude"]):
            for role in ("latitude", "longitude"):
                found[role] = np.trunc(found[role] / 100) + np.fmod(found[role], 100) / 60
        return found

    def seconds(self, column: int) -> Array:
        """Of a column of times, in any usual form. NaN for a blank."""
        cells = [row.cell(column) for row in self.rows]
        first = next((cell for cell in cells if not is_blank(cell)), "")
        if first and not is_number(first):
            times = np.array([seconds_of(cell) for cell in cells])
            for index in np.flatnonzero(np.isinf(times))[:1]:
                raise InputError(f"line {self.rows[index].line}: {cells[index]!r:.40} is not a time")
            return _past_midnight(times)
        times = self.numbers({"time": column}, lax=True)["time"]
        if unit := self.unit("time", column):
            return times * unit
        known = times[np.isfinite(times)]
        steps = np.abs(np.diff(known, prepend=known[:1]))
        if self.vbox or _on_a_clock(known, steps):
            return _past_midnight(times // 10_000 * 3600 + times // 100 % 100 * 60 + times % 100)
        since_1970 = int(np.log10(max(np.abs(known).max(initial=0), 1) / 1e8) // 3)
        counts_milliseconds = since_1970 < 0 and not (known % 1).any() and np.median(steps[-1000:]) >= 5
        return times / 1000 ** max(since_1970, int(counts_milliseconds))


def seconds_of(cell: str) -> float:
    """From a clock's time or a date. NaN for a blank, and infinity for anything else."""
    if clock := _CLOCK.fullmatch(cell):
        parts = (float((part or "0").replace(",", ".")) for part in clock.groups())
        return sum(part * size for part, size in zip(parts, (86_400, 3600, 60, 1), strict=True))
    try:
        moment = datetime.fromisoformat(cell.replace("/", "-"))
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except ValueError:
        return math.nan if is_blank(cell) else math.inf


def _past_midnight(times: Array) -> Array:
    known = np.isfinite(times)
    times[known] += 86_400 * np.cumsum(np.abs(np.diff(times[known], prepend=times[known][:1]) + 86_400) < 600)
    return times


def _on_a_clock(times: Array, steps: Array) -> bool:
    """Whether numbers are hours, minutes and seconds, run together: they leap by 40 with each minute."""
    return bool(((steps > 40) & (steps < 45)).any() and (times % 100 < 60).all() and times.max() < 240_000)


def _in_minutes(latitude: Array, longitude: Array) -> bool:
    """Whether places are as NMEA gives them: 4530.5 for 45° 30.5′."""
    places = np.abs(np.column_stack([latitude, longitude])[np.isfinite(latitude + longitude)])
    off_the_globe = (places > (90, 360)).any(axis=1)
    return bool(
        off_the_globe.sum() > len(places) / 2
        and (places % 100 < 60).all()
        and (places < (9000, 18_000)).all()
    )


def _of_vbox(text: str) -> str | None:
    """A VBO file's table, with each row on its own line still."""
    names = re.search(r"(?im)^\[column names\]\s*^(.*)$", text[:100_000])
    data = re.search(r"(?im)^\[data\].*$", text[:100_000])
    if not (names and data):
        return None
    speed = re.search(r"(?im)^velocity (kmh|mph|knots)", text[: data.start()])
    header = re.sub(r"(?i)\bvelocity\b", f"velocity_{speed[1] if speed else 'kmh'}", names[1], count=1)
    return "\n" * text.count("\n", 0, data.start()) + header + text[data.end() :]


def split(text: str) -> tuple[list[Row], str, bool]:
    """A file's rows, its separator, and whether it is a VBO file."""
    if text.count("\n") > MAX_ROAD_POINTS * 1.01:
        raise InputError(f"has more than the limit of {MAX_ROAD_POINTS:,} points")
    table = _of_vbox(text)
    return *split_rows(table or text), table is not None


def roles_in(row: Row) -> set[str]:
    return {found[1] for cell in row.cells[:1000] if not is_number(cell) and (found := role_of(cell))}


def find_sheet(
    rows: list[Row], separator: str, vbox: bool, fit: Callable[[Row], int], notes: list[str]
) -> Sheet | None:
    """Under the first of the rows that `fit` best as a header, if any fits at all."""
    header = max(rows[:_TOP], key=fit, default=None)
    if header is None or not fit(header):
        return None
    rows = [row for row in rows if row.line > header.line and not row.comment and row.cells != header.cells]
    labels: list[Row] = []
    while len(rows) > 1 and len(labels) < 3 and _is_label(rows[0], len(labels)):
        labels.append(rows.pop(0))
    if len(rows) > 1 and re.match(r"(total|sum|summe|average|mean)s?\b", rows[-1].cells[0], re.IGNORECASE):
        notes.append(f"Line {rows.pop().line} sums up the others, and is left out.")
    for row in rows:
        if len(row.cells) > len(header.cells) and any(row.cells[len(header.cells) :]):
            raise InputError(
                f"line {row.line}: has {len(row.cells)} values, but the header names {len(header.cells)}. "
                "If commas mark decimals, separate the columns with semicolons"
            )
    sheet = Sheet(header, labels, rows, separator, vbox)
    for column, cell in enumerate(header.cells[:1000]):
        if found := role_of(cell, sheet.below(column)):
            sheet.candidates[found[1]] = sorted([*sheet.candidates.get(found[1], []), (found[0], column)])
    return sheet


def _is_label(row: Row, labels_before: int) -> bool:
    """A row of units or sources; or under those, one that numbers the columns."""
    numbered = labels_before > 0 and row.cells[:4] == ["", "1", "2", "3"][: len(row.cells)]
    return numbered or not any(map(is_number, row.cells))


def filled(row: Row) -> list[str]:
    cells = list(row.cells)
    while cells and not cells[-1]:
        cells.pop()
    return cells


def is_cut_off(rows: list[Row]) -> bool:
    return len(rows) > 2 and all(len(rows[-1].cells) < len(filled(row)) for row in rows[:-1])


def metres_from(longitude: Array, latitude: Array, origin: Array) -> tuple[Array, Array]:
    """East and north of a longitude and latitude. At 100 km from it, lengths are out by 0.004%."""
    from pyproj import Proj

    return Proj(proj="aeqd", ellps="WGS84", lon_0=origin[0], lat_0=origin[1])(longitude, latitude)
