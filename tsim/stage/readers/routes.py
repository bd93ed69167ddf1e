"""Choosing the reader for a file, and the route within it."""

import gzip
import io
import re
import zipfile
from dataclasses import replace

from tsim.constants import MAX_ROAD_BYTES
from tsim.errors import InputError, unknown
from tsim.io.files import decode
from tsim.logs.sheet import metres_from
from tsim.stage.readers import motion
from tsim.stage.readers.fit import read_fit
from tsim.stage.readers.geojson import read_geojson
from tsim.stage.readers.markup import read_markup
from tsim.stage.readers.table import read_table
from tsim.stage.trace import Trace, has_fix

_LISTED = 20
_ALL_LAPS = "all laps"
_FORMATS = "GPX, KML, TCX, GeoJSON or CSV"
_MESHES = {
    "OBJ": r"(?m)^v +\S+ +\S+ +\S+.*\nv ",
    "STL": r"\Asolid\b.*\s+facet ",
    "PLY": r"\Aply\s+format ",
    "glTF": r'\AglTF|\A\s*\{[^\0]*"asset"\s*:\s*\{[^}]*"version"',
}


def read_trace(data: bytes, route: str | int | None, notes: list[str], *, scaled: bool = False) -> Trace:
    """One route of a road file, in metres. If the user has `scaled` it, its own unit is not questioned."""
    all_laps = route == _ALL_LAPS
    trace = _choose(_routes(_unpacked(data), notes), None if all_laps else route, notes)
    if len(trace.points) < 2:
        subject = "has" if route is None else f"route {route} has"
        raise InputError(
            f"{subject} {'a single point' if len(trace.points) else 'no points'}: a road needs two"
        )
    trace = motion.in_order_of_time(trace, notes)
    trace = _projected(trace, notes) if trace.geographic else trace
    if abs(trace.points[:, :2]).max() > 1e9:
        raise InputError("has coordinates of more than a million kilometres. They must be in metres")
    trace = motion.unmirrored(trace if scaled else motion.in_metres(trace, notes), notes)
    return trace if all_laps or trace.closed else motion.one_lap(trace, notes)


def _unpacked(data: bytes) -> bytes:
    """What a KMZ or a gzipped file holds; or else the file itself."""
    refusal = InputError(f"is a workbook or an archive. Unpack it, or save it as {_FORMATS}")
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise refusal
    try:
        if data.startswith(b"PK\x03\x04"):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                data = archive.open(
                    next(name for name in archive.namelist() if name.lower().endswith(".kml"))
                ).read(MAX_ROAD_BYTES + 1)
        elif data.startswith(b"\x1f\x8b"):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_ROAD_BYTES + 1)
    except Exception:  # zipfile and zlib have a dozen ways to refuse a file.
        raise refusal from None
    if len(data) > MAX_ROAD_BYTES:
        raise InputError(f"unpacks to more than the limit of {MAX_ROAD_BYTES >> 20} MB")
    return data


def _routes(data: bytes, notes: list[str]) -> list[Trace]:
    """The content, not the extension, says what kind of file it is."""
    if data[8:12] == b".FIT":
        return read_fit(data)
    # Text from a web page may come in a code fence, and hand-written JSON with remarks.
    text = re.sub(r"(?m)^[ \t]*(?:```|//(?![^\n]*[,;\t])).*", "", decode(data).lstrip("\ufeff"))
    start = text.lstrip(" \t\n\x1e")[:200]
    if not start:
        raise InputError("is empty")
    for kind in (kind for kind, mark in _MESHES.items() if re.search(mark, text[:4000])):
        raise InputError(
            f"is a mesh ({kind}), and a stage needs a road's centre line: give that as {_FORMATS}"
        )
    if len(re.findall("[\0-\x08]", text[:2000])) > 8:
        raise InputError(f"is not text. Convert it to {_FORMATS}")
    if start[0] == "<":
        return read_markup(text, notes)
    return read_geojson(text) if re.match(r"\{|\[\s*[\[{\]]", start) else read_table(text, notes)


def _choose(routes: list[Trace], route: str | int | None, notes: list[str]) -> Trace:
    if route is None and len(routes) == 1:
        return routes[0]
    lengths = [trace.length() for trace in routes]

    def describe(index: int) -> str:
        name = f' "{routes[index].name:.60}"' if routes[index].name else ""
        return f"{index}{name} ({lengths[index]:,.0f} m)"

    def listing(indices: list[int]) -> str:
        longest = sorted(sorted(indices, key=lambda index: -lengths[index])[:_LISTED])
        more = f", and {len(indices) - _LISTED} shorter" if len(indices) > _LISTED else ""
        return ", ".join(map(describe, longest)) + more

    every = list(range(len(routes)))
    if route is None:
        chosen = lengths.index(max(lengths))
        every.remove(chosen)
        notes.append(f"Took the longest of {len(routes)} routes, {describe(chosen)}.")
        notes.append(f"The others, for --route: {listing(every)}.")
        return routes[chosen]

    wanted = " ".join(str(route).split())
    named = [index for index in every if routes[index].name == wanted]
    named = named or [index for index in every if routes[index].name.casefold() == wanted.casefold()]
    # The command line gives an index as text, and the listing promises that it works.
    if re.fullmatch(r"[0-9]{1,9}", wanted) and int(wanted) < len(routes):
        return routes[int(wanted)]
    if isinstance(route, str) and len(named) == 1:
        return routes[named[0]]
    if isinstance(route, str) and named:
        raise InputError(f'has several routes named "{wanted}". Give the index of one: {listing(named)}')
    hint = unknown("route", wanted, [trace.name for trace in routes if trace.name])
    nearest = hint[hint.index(" Did you mean") :] if " Did you mean" in hint else ""
    raise InputError(f'has no route "{wanted}".{nearest} It has: {listing(every)}')


def _projected(trace: Trace, notes: list[str]) -> Trace:
    """Metres east and north of the first point."""
    fixed = has_fix(trace.points)
    if not fixed.any():
        raise InputError("has all its points at latitude and longitude 0: the receiver had no fix")
    if not fixed.all():
        notes.append(f"Left out {(~fixed).sum():,} of the points, at latitude and longitude 0.")
    trace = trace.picked(fixed)
    points = trace.points.copy()
    points[:, 0], points[:, 1] = metres_from(points[:, 0], points[:, 1], points[0])
    return replace(trace, points=points)
