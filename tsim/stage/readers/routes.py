"""Choosing the reader for a file, and the route within it."""

import re
from dataclasses import replace

from tsim.errors import InputError, unknown
from tsim.io.files import decode
from tsim.stage.readers.geojson import read_geojson
from tsim.stage.readers.gpx import read_gpx
from tsim.stage.readers.table import read_table
from tsim.stage.trace import Trace, has_fix

_LISTED = 20


def read_trace(data: bytes, route: str | int | None, notes: list[str]) -> Trace:
    """One route of a road file, in metres. The content, not the extension, says what kind of file it is."""
    if data.startswith((b"PK\x03\x04", b"\x1f\x8b", b"\xd0\xcf\x11\xe0")):
        raise InputError("is a workbook or an archive. Unpack it, or save it as GPX, GeoJSON or CSV")
    text = decode(data)
    # Text from a web page may come in a code fence, and hand-written JSON with remarks.
    text = re.sub(r"(?m)^[ \t]*(?:```|//(?![^\n]*[,;\t])).*", "", text.lstrip("\ufeff"))
    start = text.lstrip(" \t\n\x1e")[:200]
    if not start:
        raise InputError("is empty")
    if len(re.findall("[\0-\x08]", text[:2000])) > 8:
        raise InputError("is not text. Convert it to GPX, GeoJSON or CSV")
    if start[0] == "<":
        routes = read_gpx(text)
    elif re.match(r"\{|\[\s*[\[{\]]", start):
        routes = read_geojson(text)
    else:
        routes = read_table(text, notes)
    trace = _choose(routes, route, notes)
    if len(trace.points) < 2:
        subject = "has" if route is None else f"route {route} has"
        raise InputError(
            f"{subject} {'a single point' if len(trace.points) else 'no points'}: a road needs two"
        )
    return _projected(trace, notes) if trace.geographic else trace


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
    """Metres east and north of the first point. At 100 km from it, lengths are out by 0.004%."""
    from pyproj import Proj

    fixed = has_fix(trace.points)
    if not fixed.any():
        raise InputError("has all its points at latitude and longitude 0: the receiver had no fix")
    if not fixed.all():
        notes.append(f"Left out {(~fixed).sum():,} of the points, at latitude and longitude 0.")
    points = trace.points[fixed]
    projection = Proj(proj="aeqd", ellps="WGS84", lon_0=points[0, 0], lat_0=points[0, 1])
    points[:, 0], points[:, 1] = projection(points[:, 0], points[:, 1])
    return replace(trace, points=points, surfaces=None if trace.surfaces is None else trace.surfaces[fixed])
