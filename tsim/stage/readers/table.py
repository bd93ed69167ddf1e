"""CSV files of a centre line, in metres or in degrees."""

import re
import unicodedata

import numpy as np
from numpy.typing import NDArray

from tsim.constants import MAX_HEIGHT, MAX_ROAD_POINTS, ORDINARY_ROAD_WIDTH
from tsim.errors import InputError, unknown
from tsim.ground.surfaces import SURFACES
from tsim.stage.curves import LEFT, RIGHT, Floats, X, Y, Z
from tsim.stage.readers.csv_rows import Row, is_blank, is_number, read_numbers, split_rows
from tsim.stage.trace import Trace, check_count, check_height, check_place, padded

_HEADINGS = {
    "x": "x|east|easting",
    "y": "y|north|northing",
    "longitude": "lon|lng|long|longitude|longitud|longitudine|langengrad|laengengrad",
    "latitude": "lat|latitude|latitud|latitudine|breitengrad",
    "z": "z|ele|elev|elevation|alt|altitude|altitud|height|hohe|hoehe",
    "width": "w|width|breite|largeur",
    "width_left": "(w|width|d)(l|left)|(l|left)(w|width)|left",
    "width_right": "(w|width|d)(r|right)|(r|right)(w|width)|right",
    "surface": "surface|surfacetype",
    "route": "route|routeid|routename|trackfid|trackid|trackname",
}
"""What each column may be called, once its case, punctuation, unit and filler words are gone."""
_FILLERS = re.compile(
    "pos|position|coord|coords|coordinate|gps|gnss|utm|world|ref|cent(er|re)(line)?|point|location|enhanced|tr|road"
    "|in|deg|degrees?|decimal|dd|wgs|84|msl"
)
_UNITS = {"km": 1000.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "feet": 0.3048, "yd": 0.9144}
_UNITS |= dict.fromkeys(["m", "metre", "metres", "meter", "meters"], 1.0)
_SURFACE_WORDS = {"asphalt": "tarmac", "paved": "tarmac", "concrete": "tarmac", "wet": "wet_tarmac"}
_SURFACE_WORDS |= dict.fromkeys(("unpaved", "compacted", "fine_gravel"), "gravel")
_SURFACE_WORDS["wet_asphalt"] = "wet_tarmac"
_SURFACE_WORDS |= dict.fromkeys(["ground", "earth", "mud", "sand"], "dirt")
_ADD_HEADER = 'Name them in a first line, such as "x,y,z,width" or "lat,lon,ele"'


def read_table(text: str, notes: list[str]) -> list[Trace]:
    check_count(text.count("\n") - MAX_ROAD_POINTS // 100)
    rows, separator = split_rows(text)
    header = next((row for row in rows[:200] if _has_position(_roles(row))), None)
    if header:
        columns, units, rows = _under_header(header, rows, notes)
    else:
        rows = _without_header(rows)
        columns, units = _guess_columns(rows, separator, notes), {}
    surface, route = columns.pop("surface", None), columns.pop("route", None)
    values = read_numbers(rows, columns, separator)
    points, geographic = _points(rows, {name: values[name] * units.get(name, 1) for name in values}, notes)

    surfaces = None if surface is None else _surfaces(rows, surface)
    placed = ~np.isnan(points[:, X])
    members: dict[str, list[int]] = {}
    name = ""
    for index in np.flatnonzero(placed).tolist():
        name = name if route is None else rows[index].cell(route) or name
        members.setdefault(name, []).append(index)
    if not members:
        raise InputError("has a header but no points")
    return [
        Trace(points[own], geographic, name, surfaces=None if surfaces is None else surfaces[own])
        for name, own in members.items()
    ]


def _words(cell: str) -> list[str]:
    plain = unicodedata.normalize("NFKD", cell[:80]).encode("ascii", "ignore").decode()
    return re.findall(r"[a-z]+|\d+", re.sub("(?<=[a-z])(?=[A-Z])", " ", plain).lower())


def _roles(row: Row) -> list[str | None]:
    """What each cell would mean as a heading."""
    roles = []
    for cell in row.cells[:1000]:
        words = [word for word in _words(cell) if word not in _UNITS and not _FILLERS.fullmatch(word)]
        names = ["".join(words), "".join(word for word in words if word != "track")]
        fitting = (role for name in names for role, known in _HEADINGS.items() if re.fullmatch(known, name))
        roles.append(next(fitting, None))
    return roles


def _has_position(roles: list[str | None]) -> bool:
    return {"x", "y"} <= set(roles) or {"longitude", "latitude"} <= set(roles)


def _under_header(
    header: Row, rows: list[Row], notes: list[str]
) -> tuple[dict[str, int], dict[str, float], list[Row]]:
    """The columns by role, their units in metres, and the rows of data."""
    roles = _roles(header)
    place = ("longitude", "latitude") if {"longitude", "latitude"} <= set(roles) else ("x", "y")
    unused = {"x", "y", "longitude", "latitude"} - set(place)
    columns: dict[str, int] = {}
    for column, role in enumerate(roles):
        if role in columns:
            both = f'"{header.cells[columns[role]]}" and "{header.cells[column]}"'
            if role in place:
                raise InputError(f"line {header.line}: {both} could each be {role}. Rename or remove one")
            notes.append(f"The columns {both} could each be {role}: took the first.")
        elif role and role not in unused:
            columns[role] = column
    ignored = [cell for cell, role in zip(header.cells, roles, strict=False) if cell and not role]
    if ignored:
        notes.append(f"Columns not used: {', '.join(ignored):.200}.")

    rows = [row for row in rows if row.line > header.line and not row.comment and row.cells != header.cells]
    labels = [header]
    if rows and not any(map(is_number, rows[0].cells)) and len(rows) > 1:
        labels.append(rows.pop(0))
    units = {
        role: _UNITS[word]
        for label in labels
        for role, column in columns.items()
        for word in _words(label.cell(column))
        if word in _UNITS and role not in ("longitude", "latitude")
    }
    if len(rows) > 1 and re.match(r"(total|sum|summe|average|mean)s?\b", rows[-1].cells[0], re.IGNORECASE):
        notes.append(f"Line {rows.pop().line} sums up the others, and is left out.")
    for row in rows:
        if len(row.cells) > len(header.cells) and any(row.cells[len(header.cells) :]):
            raise InputError(
                f"line {row.line}: has {len(row.cells)} values, but the header names {len(header.cells)}. "
                "If commas mark decimals, separate the columns with semicolons"
            )
    _check_whole(rows)
    return columns, units, rows


def _check_whole(rows: list[Row]) -> None:
    if len(rows) > 2 and len(rows[-1].cells) < min(len(_filled(row)) for row in rows[:-1]):
        raise InputError(f"is cut off: line {rows[-1].line} has fewer values than those before it")


def _filled(row: Row) -> list[str]:
    cells = list(row.cells)
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _without_header(rows: list[Row]) -> list[Row]:
    rows = [row for row in rows if not row.comment]
    first = next((index for index, row in enumerate(rows) if sum(map(is_number, row.cells)) > 1), None)
    if first is None:
        raise InputError("holds no rows of coordinates")
    if first and len(above := _filled(rows[first - 1])) >= len(_filled(rows[first])):
        if any(map(is_number, above)):
            first -= 1  # A point with a bad value, which is reported as that.
        elif all(above):
            raise InputError(
                f'line {rows[first - 1].line}: needs columns named "x" and "y", or "lat" and "lon", '
                f"but has {', '.join(above):.100}"
            )
    _check_whole(rows[first:])
    return rows[first:]


def _guess_columns(rows: list[Row], separator: str, notes: list[str]) -> dict[str, int]:
    """The columns of a file with no header, where only one reading is likely."""
    count = max(len(_filled(row)) for row in rows)
    unclear = InputError(f"has no header, and it is unclear what its {count} columns are. {_ADD_HEADER}")
    if count > 20:
        raise unclear
    numeric = [column for column in range(count) if any(is_number(row.cell(column)) for row in rows[:20])]
    worded = [column for column in range(count) if _surface(rows[0].cell(column)) in SURFACES]
    values = list(
        read_numbers(rows, {f"column {column + 1}": column for column in numeric}, separator).values()
    )

    def could_be_width(column: Floats, least: float) -> bool:
        return bool(least <= column.min() and column.max() <= 30)

    names = ["x", "y"]
    if _look_like_degrees(values[0], values[1]) or _look_like_degrees(values[1], values[0]):
        beyond_poles = [bool(np.nanmax(np.abs(column)) > 90) for column in values[:2]]
        if not any(beyond_poles):
            raise InputError(
                "has no header, and seems to be in degrees: it is unclear which column is the latitude. "
                'Add a first line, "lat,lon" or "lon,lat" (or "x,y" for metres)'
            )
        names = ["longitude", "latitude"] if beyond_poles[0] else ["latitude", "longitude"]
    numbered = len(rows) > 3 and (np.diff(values[0]) == 1).all()
    if len(values) == 3 and not numbered and not could_be_width(values[2], ORDINARY_ROAD_WIDTH):
        names.append("z")
    elif len(values) == 4 and not numbered and all(could_be_width(column, 0.1) for column in values[2:]):
        names += ["width_right", "width_left"]
    elif len(values) != 2:
        raise unclear
    columns = dict(zip(names, numeric, strict=True)) | ({"surface": worded[0]} if worded else {})
    notes.append(f"The file has no header: its columns are taken as {', '.join(columns)}.")
    return columns


def _look_like_degrees(x: Floats, y: Floats) -> bool:
    """On the globe, too small for a road in metres, and not about the origin as a model would be."""
    x, y = x[np.isfinite(x + y)], y[np.isfinite(x + y)]
    if not len(x) or np.abs(x).max() > 180 or np.abs(y).max() > 90:
        return False
    extent = np.hypot(np.ptp(x), np.ptp(y))
    return bool(0 < extent < 3 and np.hypot(x, y).min() > 2 * extent)


def _points(rows: list[Row], values: dict[str, Floats], notes: list[str]) -> tuple[Floats, bool]:
    """The points, with NaN for a row that has no position, and whether they are in degrees."""
    geographic = "longitude" in values
    names = ("longitude", "latitude") if geographic else ("x", "y")
    points = padded(np.column_stack([values[name] for name in names]))
    missing = np.isnan(points[:, :2])
    for index in np.flatnonzero(missing[:, X] != missing[:, Y])[:1]:
        raise InputError(f"line {rows[index].line}: has no {names[int(missing[index, Y])]}")
    if missing.any():
        notes.append(f"Left out {missing[:, X].sum():,} of the rows, which have no position.")
    if not geographic and _look_like_degrees(points[:, X], points[:, Y]):
        geographic = True
        notes.append("x and y are too close together to be metres: they are taken as longitude and latitude.")

    absent = np.full(len(rows), np.nan)
    points[:, Z], width = values.get("z", absent), values.get("width", absent)
    left, right = values.get("width_left", absent), values.get("width_right", absent)
    right = -right if (right < 0).all() else right  # Some files measure both edges to the left.
    for column, own, other in ((LEFT, left, right), (RIGHT, right, left)):
        rest = np.where(np.isnan(other), width / 2, np.where(np.isnan(width), other, width - other))
        points[:, column] = np.where(np.isnan(own), rest, own)

    for index in np.flatnonzero((points[:, [LEFT, RIGHT]] < 0).any(axis=1))[:1]:
        raise InputError(f"line {rows[index].line}: a width is negative")
    for index in np.flatnonzero(np.abs(points[:, Z]) > MAX_HEIGHT)[:1]:
        check_height(f"line {rows[index].line}", points[index, Z])
    for index in np.flatnonzero(geographic & (np.abs(points[:, :2]) > (180, 90)).any(axis=1)):
        check_place(f"line {rows[index].line}", *points[index, :2])
    return points, geographic


def _surface(cell: str) -> str:
    name = "_".join(_words(cell))
    return _SURFACE_WORDS.get(name, name)


def _surfaces(rows: list[Row], column: int) -> NDArray[np.str_]:
    """A blank cell carries on the surface before it."""
    names, name, known = [], "tarmac", {}
    for row in rows:
        if not is_blank(cell := row.cell(column)):
            if cell not in known:
                known[cell] = _surface(cell)
            if (name := known[cell]) not in SURFACES:
                raise InputError(f"line {row.line}: {unknown('surface', cell[:40], SURFACES)}")
        names.append(name)
    return np.array(names)
