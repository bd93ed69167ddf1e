"""GPX 1.0 and 1.1.

Expat is used directly: it streams, knows its line, and lets entities be refused before any is expanded.
Times and extensions are never parsed, so a logger's odd ones do no harm.
"""

import math
from xml.parsers import expat

from tsim.constants import MAX_NESTING, MAX_SEGMENT_GAP
from tsim.errors import InputError
from tsim.stage.trace import Trace, check_count, check_height, check_place, join_parts, padded

_POINTS = ("trkpt", "rtept", "rpt")
"""The last is Garmin's: the shape of the road between two points of a route."""
_CUT_OFF = {
    expat.errors.codes[message]
    for message in (
        expat.errors.XML_ERROR_NO_ELEMENTS,
        expat.errors.XML_ERROR_UNCLOSED_TOKEN,
        expat.errors.XML_ERROR_UNCLOSED_CDATA_SECTION,
    )
}


def read_gpx(text: str) -> list[Trace]:
    check_count(text.count("<trkpt") + text.count("<rtept"))
    body = text.lstrip()
    reader = _Reader(first_line=text.count("\n", 0, len(text) - len(body)))
    try:
        reader.parser.Parse(body.rstrip("\0"), True)
    except expat.ExpatError as error:
        if error.code in _CUT_OFF:
            raise InputError(f"is cut off at {reader.line()}, before its closing </gpx>") from None
        raise InputError(f"{reader.line()}: is not valid XML: {expat.ErrorString(error.code)}") from None
    if not reader.routes:
        only = f", only {reader.waypoints} waypoint{'s' * (reader.waypoints > 1)}" if reader.waypoints else ""
        raise InputError(f"holds no track or route{only}")
    return reader.routes


class _Reader:
    def __init__(self, first_line: int) -> None:
        self.routes: list[Trace] = []
        self.waypoints = self.points = 0
        self.first_line = first_line
        self.open: list[str] = []
        self.segments: list[list[list[float]]] = [[]]
        self.name, self.text = "", [""]
        self.parser = expat.ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartElementHandler, self.parser.EndElementHandler = self.start, self.end
        self.parser.CharacterDataHandler = self.text.append
        self.parser.EntityDeclHandler = self.parser.SkippedEntityHandler = self.refuse_entity

    def line(self) -> str:
        return f"line {self.first_line + self.parser.CurrentLineNumber}"

    def refuse_entity(self, *_: object) -> None:
        raise InputError(f"{self.line()}: uses XML entities, which GPX has no need of. Remove its DOCTYPE")

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2].lower()
        if not self.open and tag != "gpx":
            raise InputError(
                f"is XML that starts with <{tag:.40}>, not GPX. Convert it to GPX, GeoJSON or CSV"
            )
        self.open.append(tag)
        self.text.clear()
        if len(self.open) > MAX_NESTING:
            raise InputError(f"{self.line()}: is nested deeper than the limit of {MAX_NESTING} levels")
        if len(self.open) == 2:
            self.name, self.segments = "", [[]]
            self.waypoints += tag == "wpt"
        elif tag == "trkseg":
            self.segments.append([])
        elif tag in _POINTS:
            given = {key.lower(): value for key, value in attributes.items()}
            longitude, latitude = (self.number(key, given.get(key)) for key in ("lon", "lat"))
            check_place(self.line(), longitude, latitude)
            self.segments[-1].append([longitude, latitude, math.nan])
            self.points += 1
            check_count(self.points)

    def end(self, _: str) -> None:
        tag = self.open.pop()
        if tag == "ele" and self.open[-1] in _POINTS and self.segments[-1] and "".join(self.text).strip():
            self.segments[-1][-1][2] = height = self.number("ele", "".join(self.text))
            check_height(self.line(), height)
        elif tag == "name" and len(self.open) == 2:
            self.name = " ".join("".join(self.text).split())
        elif tag in ("trk", "rte") and len(self.open) == 1:
            self.routes += join_parts([padded(rows) for rows in self.segments], self.name, MAX_SEGMENT_GAP)

    def number(self, name: str, text: str | None) -> float:
        if text is None:
            raise InputError(f'{self.line()}: a point has no "{name}"')
        try:
            value = float(text.replace(",", ".").replace("−", "-"))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise InputError(f'{self.line()}: "{name}" must be a finite number, not {text.strip()!r:.40}')
        return value
