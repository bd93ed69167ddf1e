"""The XML formats: GPX 1.0 and 1.1, Garmin's TCX and Google Earth's KML.

Expat is used directly: it streams, knows its line, and lets entities be refused before any is expanded.
Of times only the order counts, and extensions are never parsed, so a logger's odd ones do no harm.
"""

import math
import re
from xml.parsers import expat

from tsim.constants import MAX_NESTING, MAX_PART_GAP, MAX_SEGMENT_GAP
from tsim.errors import InputError
from tsim.stage.readers.motion import NEWEST_FIRST
from tsim.stage.trace import Trace, check_count, check_height, check_place, join_parts, padded

_FORMATS = {"gpx": "GPX", "trainingcenterdatabase": "TCX", "kml": "KML"}
"""By the name of the outermost element."""
_ROUTES = {"GPX": ("trk", "rte"), "TCX": ("activity", "course"), "KML": ("placemark",)}
_SEGMENTS = "trkseg", "track", "linestring", "linearring"
_POINTS = "trkpt", "rtept", "rpt"
"""The last is Garmin's: the shape of the road between two points of a route."""
_OF_TRACKPOINT = {"longitudedegrees": 0, "latitudedegrees": 1, "altitudemeters": 2}
_CUT_OFF = {
    expat.errors.codes[message]
    for message in (
        expat.errors.XML_ERROR_NO_ELEMENTS,
        expat.errors.XML_ERROR_UNCLOSED_TOKEN,
        expat.errors.XML_ERROR_UNCLOSED_CDATA_SECTION,
    )
}


def read_markup(text: str, notes: list[str]) -> list[Trace]:
    check_count(text.count("<trkpt") + text.count("<rtept") + text.count("<Trackpoint"))
    body = text.lstrip()
    reader = _Reader(text.count("\n", 0, len(text) - len(body)), notes)
    try:
        reader.parser.Parse(body.rstrip("\0"), True)
    except expat.ExpatError as error:
        if error.code in _CUT_OFF:
            raise InputError(f"is cut off at {reader.line()}, before its closing </{reader.root}>") from None
        raise InputError(f"{reader.line()}: is not valid XML: {expat.ErrorString(error.code)}") from None
    if not reader.routes:
        only = f", only {reader.waypoints} waypoint{'s' * (reader.waypoints > 1)}" if reader.waypoints else ""
        raise InputError(f"holds no track or route{only}")
    return reader.routes


class _Reader:
    def __init__(self, first_line: int, notes: list[str]) -> None:
        self.routes: list[Trace] = []
        self.waypoints = self.points = self.falling = self.depth = 0
        """`falling` counts the times that go back, less those that go on. `depth` is the route's."""
        self.first_line, self.notes = first_line, notes
        self.open: list[str] = []
        self.segments: list[list[list[float]]] = [[]]
        self.root, self.format, self.name, self.time, self.text = "gpx", "GPX", "", "", [""]
        self.parser = expat.ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartElementHandler, self.parser.EndElementHandler = self.start, self.end
        self.parser.CharacterDataHandler = self.text.append
        self.parser.EntityDeclHandler = self.parser.SkippedEntityHandler = self.refuse_entity

    def line(self) -> str:
        return f"line {self.first_line + self.parser.CurrentLineNumber}"

    def refuse_entity(self, *_: object) -> None:
        raise InputError(f"{self.line()}: uses XML entities, which a road has no need of. Remove its DOCTYPE")

    def start(self, whole_tag: str, attributes: dict[str, str]) -> None:
        tag = whole_tag.rpartition(":")[2].lower()
        if not self.open:
            if tag not in _FORMATS:
                raise InputError(
                    f"is XML that starts with <{tag:.40}>, not GPX, TCX or KML. Convert it to one of those"
                )
            self.root, self.format = whole_tag, _FORMATS[tag]
        self.open.append(tag)
        self.text.clear()
        if len(self.open) > MAX_NESTING:
            raise InputError(f"{self.line()}: is nested deeper than the limit of {MAX_NESTING} levels")
        self.waypoints += tag in ("wpt", "point")
        if tag in _ROUTES[self.format] and not self.depth:
            self.name, self.time, self.segments, self.falling, self.depth = "", "", [[]], 0, len(self.open)
        elif tag in _SEGMENTS:
            self.segments.append([])
        elif tag in _POINTS:
            given = {key.lower(): value for key, value in attributes.items()}
            self.add([*(self.number(key, given.get(key)) for key in ("lon", "lat")), math.nan])
        elif tag == "trackpoint":
            self.segments[-1].append([math.nan] * 3)

    def add(self, point: list[float]) -> None:
        check_place(self.line(), *point[:2])
        check_height(self.line(), point[2])
        self.segments[-1].append(point)
        self.points += 1
        check_count(self.points)

    def end(self, _: str) -> None:
        tag, text, points = self.open.pop(), "".join(self.text).strip(), self.segments[-1]
        parent = self.open[-1] if self.open else ""
        if tag == "ele" and parent in _POINTS and points and text:
            points[-1][2] = height = self.number("ele", text)
            check_height(self.line(), height)
        elif tag in _OF_TRACKPOINT and "trackpoint" in self.open and points and text:
            points[-1][_OF_TRACKPOINT[tag]] = self.number(tag, text)
        elif tag == "trackpoint" and points and not math.isnan(sum((point := points.pop())[:2])):
            self.add(point)
        elif tag == "coord" or (
            tag == "coordinates" and parent in _SEGMENTS and "innerboundaryis" not in self.open
        ):
            for place in (
                re.sub(r"\s*,\s*", ",", text).split() if tag != "coord" else [",".join(text.split())]
            ):
                if not 1 <= place.strip(",").count(",") <= 2:
                    raise InputError(
                        f"{self.line()}: {place!r:.40} is not a longitude, a latitude and a height"
                    )
                self.add([*(self.number(tag, each) for each in place.strip(",").split(",")), math.nan][:3])
        elif tag in ("time", "when") and parent in (*_POINTS, "trackpoint", "track"):
            self.falling += (text < self.time) - (text > self.time) if re.match(r"\d{4}-", self.time) else 0
            self.time = text
        elif tag == "name" and len(self.open) == self.depth:
            self.name = " ".join(text.split())
        elif len(self.open) == self.depth - 1:
            self.end_route()

    def end_route(self) -> None:
        parts, self.depth = [padded(rows) for rows in self.segments], 0
        if self.falling > 0:
            parts = [part[::-1] for part in parts[::-1]]
            self.notes.append(NEWEST_FIRST)
        if self.format != "KML" or any(map(len, parts)):
            self.routes += join_parts(
                parts, self.name, MAX_PART_GAP if self.format == "KML" else MAX_SEGMENT_GAP
            )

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
