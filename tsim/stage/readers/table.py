"""A centre line from a CSV or VBO file, in metres or in degrees."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsim.constants import MAX_HEIGHT, ORDINARY_ROAD_WIDTH
from tsim.errors import InputError, unknown
from tsim.ground.surfaces import SURFACES
from tsim.logs.headings import KIND_OF, words
from tsim.logs.rows import Row, is_blank, is_number, read_numbers
from tsim.logs.sheet import Sheet, filled, find_sheet, is_cut_off, roles_in, split
from tsim.stage.curves import LEFT, RIGHT, Floats, X, Y, Z
from tsim.stage.readers.cones import between_cones
from tsim.stage.trace import Trace, check_height, check_place, padded

_OF_A_ROAD = "z", "width", "width_left", "width_right", "surface", "route"
_SURFACE_WORDS = {"asphalt": "tarmac", "paved": "tarmac", "concrete": "tarmac", "wet": "wet_tarmac"}
_SURFACE_WORDS |= dict.fromkeys(("unpaved", "compacted", "fine_gravel"), "gravel")
_SURFACE_WORDS["wet_asphalt"] = "wet_tarmac"
_SURFACE_WORDS |= dict.fromkeys(["ground", "earth", "mud", "sand"], "dirt")
_ADD_HEADER = 'Name them in a first line, such as "x,y,z,width" or "lat,lon,ele"'


def read_table(text: str, notes: list[str]) -> list[Trace]:
    rows, separator, vbox = split(text)
    if sheet := find_sheet(rows, separator, vbox, lambda row: bool(_place_in(roles_in(row))), notes):
        rows, columns = sheet.rows, _columns(sheet, notes)
        _check_whole(rows)
    else:
        rows = _without_header(rows)
        columns = _guess_columns(rows, separator, notes)
    surface, route = columns.pop("surface", None), columns.pop("route", None)
    values = sheet.numbers(columns) if sheet else read_numbers(rows, columns, separator)
    for role in (role for role in values if sheet and KIND_OF[role] == "length"):
        values[role] *= (sheet and sheet.unit(role, columns[role])) or 1
    points, geographic = _points(rows, values, notes)
    whole = Trace(points, geographic, surfaces=None if surface is None else _surfaces(rows, surface))
    if sheet:
        for column in sheet.columns(["cone"]).values():
            if road := between_cones(whole, ["_".join(words(row.cell(column))) for row in rows], notes):
                return [road]
        whole = replace(whole, **_motion(sheet, columns))

    members: dict[str, list[int]] = {}
    name = ""
    for index in np.flatnonzero(~np.isnan(points[:, X])).tolist():
        name = name if route is None else rows[index].cell(route) or name
        members.setdefault(name, []).append(index)
    if not members:
        raise InputError("has a header but no points")
    return [replace(whole.picked(own), name=name) for name, own in members.items()]


def _place_in(roles: Collection[str]) -> tuple[str, ...]:
    return next((pair for pair in (("longitude", "latitude"), ("x", "y")) if set(pair) <= set(roles)), ())


def _columns(sheet: Sheet, notes: list[str]) -> dict[str, int]:
    if not (place := _place_in(sheet.candidates)):
        raise InputError(
            f"line {sheet.header.line}: its columns of lat and lon are accelerations, not places"
        )
    columns = sheet.columns([*place, *_OF_A_ROAD])
    for role in columns:
        for _, column in sheet.candidates[role][1:2]:
            both = f'"{sheet.heading(columns[role])}" and "{sheet.heading(column)}"'
            if role in place:
                raise InputError(
                    f"line {sheet.header.line}: {both} could each be {role}. Rename or remove one"
                )
            notes.append(f"The columns {both} could each be {role}: took the first.")
    checks = "time", "north_south", "east_west", "cone", "x", "y", *columns
    used = {column for role in checks for _, column in sheet.candidates.get(role, ())}
    if ignored := [cell for column, cell in enumerate(sheet.header.cells) if cell and column not in used]:
        notes.append(f"Columns not used: {', '.join(ignored):.200}.")
    return columns


def _motion(sheet: Sheet, place: dict[str, int]) -> dict[str, Any]:
    """The times, speeds and bearings that the positions can be checked against. A road needs none of them."""
    found, columns = {}, sheet.columns(["time", "speed", "bearing"])
    if "x" not in place or sheet.unit("x", place["x"]):
        columns.pop("speed", None)
    for role, column in columns.items():
        with suppress(InputError):
            found[f"{role}s"] = (
                sheet.seconds(column) if role == "time" else sheet.numbers({role: column})[role]
            )
    return found


def _check_whole(rows: list[Row]) -> None:
    if is_cut_off(rows):
        raise InputError(f"is cut off: line {rows[-1].line} has fewer values than those before it")


def _without_header(rows: list[Row]) -> list[Row]:
    rows = [row for row in rows if not row.comment]
    first = next((index for index, row in enumerate(rows) if sum(map(is_number, row.cells)) > 1), None)
    if first is None:
        raise InputError("holds no rows of coordinates")
    if first and len(above := filled(rows[first - 1])) >= len(filled(rows[first])):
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
    count = max(len(filled(row)) for row in rows)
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
    name = "_".join(words(cell))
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
