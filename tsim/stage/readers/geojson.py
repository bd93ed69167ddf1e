"""GeoJSON: lines, multi-lines and polygons, bare, in features or in collections."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from tsim.constants import MAX_NESTING, MAX_PART_GAP, MAX_ROAD_POINTS
from tsim.errors import InputError
from tsim.stage.curves import Floats
from tsim.stage.trace import Trace, check_count, check_height, check_place, join_parts, padded

_STRING = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?')


def read_geojson(text: str) -> list[Trace]:
    routes = [route for document in _documents(text) for route in _routes(document, "", None)]
    if not routes:
        raise InputError("holds no LineString, MultiLineString or Polygon")
    return routes


def _documents(text: str) -> Iterator[Any]:
    """The file's value, or its several where it has a feature on each line."""
    marks = np.frombuffer(_STRING.sub("", text).encode(errors="replace"), np.uint8)
    marks = marks[np.isin(marks, list(b"[]{}"))]
    depth = np.cumsum(np.where(np.isin(marks, list(b"[{")), 1, -1).astype(np.int32))
    if depth.max(initial=0) > MAX_NESTING:
        raise InputError(f"is nested deeper than the limit of {MAX_NESTING} levels")
    check_count(int((marks == ord("[")).sum()) - MAX_ROAD_POINTS // 100)
    decoder, blank, at = json.JSONDecoder(strict=False, parse_int=float), re.compile(r"[\s\x1e]*"), 0
    while (at := blank.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        try:
            document, at = decoder.raw_decode(text, at)
        except json.JSONDecodeError as error:
            if (len(depth) and depth[-1] > 0 and not text.rstrip().endswith("}")) or error.pos >= len(
                text.rstrip()
            ):
                raise InputError(f"is cut off at line {error.lineno}, before its closing brace") from None
            raise InputError(
                f"line {error.lineno}, column {error.colno}: is not valid JSON: {error.msg}"
            ) from None
        yield document


def _lowered(node: Any) -> dict[str, Any]:
    return {key.strip().lower(): value for key, value in node.items()} if isinstance(node, dict) else {}


def _routes(node: Any, name: str, crs: Any) -> Iterator[Trace]:
    if isinstance(node, list):
        for item in node:
            yield from _routes(item, name, crs)
        return
    if not (node := _lowered(node)):
        return
    properties = _lowered(node.get("properties"))
    name = next(
        (given for key in ("name", "title", "ref") if isinstance(given := properties.get(key), str)), name
    )
    name, crs = " ".join(name.split()), node.get("crs") or crs
    for key in ("features", "geometry", "geometries"):
        yield from _routes(node.get(key), name, crs)

    kind, coordinates = str(node.get("type")).strip().lower(), node.get("coordinates")
    if kind == "linestring":
        yield Trace(_line(coordinates, crs), True, name)
    elif kind == "multilinestring":
        yield from join_parts(
            _in_order([_line(part, crs) for part in _list(coordinates)]), name, MAX_PART_GAP
        )
    elif kind in ("polygon", "multipolygon"):
        for polygon in _list(coordinates) if kind == "multipolygon" else [coordinates]:
            for index, ring in enumerate(_list(polygon)):
                yield Trace(
                    _line(ring, crs), True, f"{name} hole {index}".strip() if index else name, closed=True
                )
    elif coordinates is not None and kind not in ("point", "multipoint"):
        raise InputError(
            f'has coordinates whose "type" is {node.get("type")!r:.40}, not LineString or the like'
        )


def _list(coordinates: Any) -> list:
    if not isinstance(coordinates, list):
        raise InputError(f'"coordinates" must hold lists, not {json.dumps(coordinates):.40}')
    return coordinates


def _line(coordinates: Any, crs: Any) -> Floats:
    points = padded([_position(index, position) for index, position in enumerate(_list(coordinates))])
    if crs and len(points):
        points[:, 0], points[:, 1] = _to_degrees(crs, points[:, 0], points[:, 1])
    for index, (longitude, latitude, height) in enumerate(points[:, :3].tolist()):
        where = f"point {index} (longitude comes first)"
        check_place(where, longitude, latitude)
        check_height(f"point {index}", height)
    return points


def _position(index: int, position: Any) -> list[float]:
    try:
        values = position[:2] if position[2:3] in ([], [None]) else position[:3]
        numbers = [float(value) for value in values if not isinstance(value, bool)]
        if (
            isinstance(position, list)
            and len(numbers) == len(values) > 1
            and all(map(math.isfinite, numbers))
        ):
            return [*numbers, math.nan][:3]
    except (TypeError, ValueError, KeyError):
        pass
    raise InputError(
        f"point {index} must be [longitude, latitude] in finite numbers, not {json.dumps(position):.60}"
    )


def _to_degrees(crs: Any, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Before 2016 a file could name its own coordinate system, and GIS programs still write such files."""
    name = str(_lowered(_lowered(crs).get("properties")).get("name", "")).strip()
    if not name or name.upper().endswith(("CRS84", ":4326")):
        return x, y
    from pyproj import Transformer
    from pyproj.exceptions import ProjError

    try:
        # Only a code is passed on: PROJ would also take a pipeline that names files.
        if code := re.search(r"EPSG\D+(?:[\d.]*[:/])?(\d+)$", name.upper()):
            return Transformer.from_crs(f"EPSG:{code[1]}", "EPSG:4326", always_xy=True).transform(x, y)
    except ProjError:
        pass
    raise InputError(f"has the unknown coordinate system {name!r:.60}. Export it in WGS 84")


def _in_order(parts: list[Floats]) -> list[Floats]:
    """Map data lists a road's pieces in any order and either way round. Chain those that share an end."""
    parts = [part for part in parts if len(part)]
    at: dict[tuple[float, ...], list[int]] = {}
    for index, part in enumerate(parts):
        for end in (part[0], part[-1]):
            at.setdefault(tuple(end[:2].round(6)), []).append(index)
    unused = set(range(len(parts)))

    def follow(end: Floats) -> Iterator[Floats]:
        while waiting := at[key := tuple(end[:2].round(6))]:
            if (index := waiting.pop(0)) in unused:
                unused.remove(index)
                part = parts[index] if tuple(parts[index][0, :2].round(6)) == key else parts[index][::-1]
                end = part[-1]
                yield part

    ordered: list[Floats] = []
    for index, part in enumerate(parts):
        if index in unused:
            unused.remove(index)
            after, before = list(follow(part[-1])), list(follow(part[0]))
            ordered += [*(earlier[::-1] for earlier in reversed(before)), part, *after]
    return ordered
