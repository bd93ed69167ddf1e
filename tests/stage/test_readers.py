"""Road files as people save them."""

import json

import numpy as np
import pytest
from roads import csv, degrees, fixes, gpx, oval, polyline

from tsim import InputError
from tsim.stage.readers.routes import read_trace

PLAIN = "x,y,z,width\n0,0,12.5,7\n-40.25,3.5,13,7.5\n1080.5,-9,14,8\n"
POINTS = [[0, 0, 12.5, 3.5, 3.5], [-40.25, 3.5, 13, 3.75, 3.75], [1080.5, -9, 14, 4, 4]]
LINE = np.array([(0.0, 0, 100), (300, 0, 110), (300, 400, 120)])
COORDINATES = degrees(LINE).tolist()


def read(content, route=None, notes=None):
    data = content if isinstance(content, bytes) else content.encode()
    return read_trace(data, route, [] if notes is None else notes)


def feature(kind, coordinates, **properties):
    return {
        "type": "Feature",
        "properties": properties,
        "geometry": {"type": kind, "coordinates": coordinates},
    }


def collection(*features, **more):
    return json.dumps({"type": "FeatureCollection", "features": features, **more})


TABLES = {
    "plain": PLAIN,
    "two-line cell": PLAIN.replace("width", "width,note").replace(",7\n", ',7,"keep\nleft"\n'),
    "code fence": f"```csv\n{PLAIN}```\n",
    "tabs": PLAIN.replace(",", "\t"),
    "spaces": PLAIN.replace(",", "   "),
    "bars": PLAIN.replace(",", " | "),
    "decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "decimal commas and spaces": PLAIN.replace(",", " ").replace(".", ","),
    "quoted decimal commas": 'x,y,z,width\n0,0,"12,5",7\n"-40,25","3,5",13,"7,5"\n"1.080,5",-9,14,8',
    "thousands": PLAIN.replace("1080.5", '"1,080.5"'),
    "excel": ("sep=;\n" + PLAIN.replace(",", ";")).replace("\n", ";;\r\n").encode("utf-8-sig"),
    "utf-16": PLAIN.encode("utf-16"),
    "code page": PLAIN.replace("z", "Höhe").encode("cp1252"),
    "title and gaps": "My road, 2024\n\n" + PLAIN.replace("7\n", "7\n,,,\n# a remark, 1, 2\n\n"),
    "header in a comment": "# made by hand\n# " + PLAIN,
    "wordy header": PLAIN.replace("x,y,z,width", "Pos X [m],POS_Y,Elevation (m),trackWidth"),
    "units row": PLAIN.replace("width\n", "width\nm,m,m,m\n"),
    "units in cells": PLAIN.replace("3.5", "3.5 m").replace("-9", "−9"),
    "other units": "x_km,y_cm,z,width\n0,0,12.5,7\n-0.04025,350,13,7.5\n1.0805,-900,14,8\n",
    "any order": "#,note,width,Y,z,X\n1,a,7,0,12.5,0\n2,,7.5,3.5,13,-40.25\n3,c,8,-9,14,1080.5\n",
}


@pytest.mark.parametrize("name", TABLES)
def test_tables_give_the_same_points(name):
    np.testing.assert_allclose(read(TABLES[name]).points[:, :5], POINTS)


def test_a_table_without_a_header_says_how_it_was_read():
    notes = []
    assert read("0,0,3,4\n50,7,3,5\n", notes=notes).points[1, [0, 1, 3, 4]].tolist() == [50, 7, 5, 3]
    assert "x, y, width_right, width_left" in notes[0]
    assert read("139.700 35.600\n139.700 35.601").points[1, :2] == pytest.approx([0, 111], abs=0.1)


GEOGRAPHIC = {
    "track": gpx(LINE),
    "route": f'<gpx version="1.0" xmlns="urn:gpx"><rte>{fixes(LINE, "rtept")}</rte></gpx>',
    "segments": gpx(LINE).replace("</trkpt>", "</trkpt></trkseg><trkseg/><trkseg>"),
    "utf-16 that says utf-8": ("\n" + gpx(LINE).replace("?>", ' encoding="UTF-8"?>')).encode("utf-16"),
    "table": csv(degrees(LINE)[:, [1, 2, 0]], "Latitude (°),ALT,Longitude (°)"),
    "table from a GIS": csv(degrees(LINE), "X,Y,Z"),
    "bare line": json.dumps({"type": "LineString", "coordinates": COORDINATES}),
    "feature": collection(feature("Point", [1, 2]), feature("LineString", COORDINATES), {"geometry": None}),
    "polygon": json.dumps(feature("Polygon", [COORDINATES])),
    "feature lines": json.dumps(feature("Point", [1, 2]))
    + "\n"
    + json.dumps(feature("LineString", COORDINATES)),
}


@pytest.mark.parametrize("name", GEOGRAPHIC)
def test_degrees_become_metres_east_and_north(name):
    np.testing.assert_allclose(read(GEOGRAPHIC[name]).points[:, :3], LINE, atol=0.05)


def test_the_date_line_is_no_gap():
    assert read("lat,lon\n0,179.999\n0,-179.999").points[1, 0] == pytest.approx(222.6, abs=0.1)


def test_a_projected_geojson_is_read_in_its_own_system():
    crs = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::32632"}}
    points = read(collection(feature("LineString", [[5e5, 5e6], [5e5, 5.001e6]]), crs=crs)).points
    assert points[1, :2] == pytest.approx([0, 1000 / 0.9996], abs=0.01)


def test_parts_of_a_multi_line_are_chained_in_any_order():
    a, b, c, d, e, f = degrees([(0, 0), (500, 0), (500, 500), (900, 500), (0, 3000), (100, 3000)]).tolist()
    text = json.dumps(feature("MultiLineString", [[b, c], [e, f], [b, a], [d, c]]))
    assert np.hypot(*np.diff(read(text).points[:, :2], axis=0).T).sum() == pytest.approx(1400, abs=0.5)
    assert read(text, route=1).points[-1, :2] == pytest.approx([100, 0], abs=0.1)


def test_routes_are_chosen_by_length_name_or_index():
    lines = degrees([(0, 0), (100, 0), (0, 0), (900, 0), (0, 0), (400, 0)]).reshape(3, 2, 2).tolist()
    named = zip(lines, ["Short", "Long", "Middle"], strict=True)
    text = collection(*(feature("LineString", line, name=name) for line, name in named))
    notes = []
    assert read(text, notes=notes).name == "Long"
    assert '0 "Short" (100 m), 2 "Middle" (400 m)' in notes[1]
    assert [read(text, route).name for route in (0, "2", "short")] == ["Short", "Middle", "Short"]
    for route, words in ((3, "It has: 0"), (-1, "It has: 0"), ("Midle", 'Did you mean "Middle"')):
        with pytest.raises(InputError, match=words):
            read(text, route)


BAD = {
    "is empty": " \n",
    "no rows of coordinates": "x,y\n",
    "a single point": gpx(LINE[:1]),
    "no track or route": '<gpx><wpt lat="1" lon="2"/></gpx>',
    "cut off at line 5": gpx(LINE)[:-40],
    "cut off at line 1": collection(feature("LineString", COORDINATES))[:-30],
    "cut off: line 4": PLAIN[:-7],
    "XML entities": '<!DOCTYPE gpx [<!ENTITY a "a"><!ENTITY b "&a;">]><gpx><trk><name>&b;</name></trk></gpx>',
    "starts with <osm>": "<osm></osm>",
    "workbook": b"PK\x03\x04...",
    'line 3: "ele" must be a finite number': gpx(LINE).replace("100.00", "NaN"),
    "line 3: y must be a finite number": PLAIN.replace("3.5", "nan"),
    "point 1 must be": '{"type": "LineString", "coordinates": [[1, 2], [NaN, 2]]}',
    "line 1: has no x": ",0\n50,0\n90,5\n",
    "line 3: a quotation mark": 'x,y,note\n0,0,a\n50,0,"b\n90,5,c\n',
    "line 3: has no y": PLAIN.replace("3.5", ""),
    "line 3: latitude 95 is off the globe": "lat,lon\n45,7\n95,7",
    "longitude 400 is off the globe": '<gpx><rte><rtept lat="1" lon="400"/></rte></gpx>',
    "longitude comes first": '{"type": "LineString", "coordinates": [[35, 139], [35.1, 139]]}',
    "no LineString": json.dumps(feature("Point", [1, 2])),
    "which column is the latitude": "45.001,7.001\n45.002,7.003\n",
    "what its 3 columns are": "0,0,8\n50,0,8\n",
    "decimals or thousands": "x;y\n995;10\n1,005;20\n",
    "If commas mark decimals": "x,y\n1,5,2,5\n30,5,4,5\n",
    "could each be x": "x,X,y\n1,2,3\n4,5,6\n",
    'columns named "x" and "y"': "a,b\n1,2\n300,4\n",
    "line 2: unknown surface": "x,y,surface\n0,0,lava\n50,0,ice\n",
    "line 2: a width is negative": PLAIN.replace(",7\n", ",-7\n"),
    "line 1: is nested deeper": "<gpx>" + "<a>" * 200,
    "^is nested deeper": "[" * 100_000,
    "limit of 1,000,000 points": "1,2\n" * 1_100_000,
}


@pytest.mark.parametrize("words", BAD)
def test_bad_files_get_a_short_message_with_the_cause(words):
    with pytest.raises(InputError, match=words) as caught:
        read(BAD[words])
    assert len(str(caught.value)) < 250


def test_a_huge_file_is_refused(load, monkeypatch):
    monkeypatch.setattr("tsim.stage.stage.MAX_ROAD_BYTES", 1000)
    with pytest.raises(InputError, match=r"road\.csv: is larger than the limit"):
        load(csv(oval()))


@pytest.mark.parametrize("kind", ["table", "track", "feature"])
def test_damage_gives_a_road_or_an_input_error(kind):
    random, whole, refused = np.random.default_rng(0), GEOGRAPHIC[kind].encode(), 0
    for _ in range(300):
        at, cut = random.integers(len(whole)), random.integers(4)
        junk = bytes(random.choice(list(b'\0\xff"<>[]{},;.-e9 \n#'), random.integers(3)).tolist())
        try:
            assert np.isfinite(read(whole[:at] + junk + whole[at + cut :]).points[:, :2]).all()
        except InputError:
            refused += 1
    assert refused > 30


def test_the_extension_may_be_in_any_case(load):
    assert load(gpx(polyline(LINE)), "RIDE.GPX").length == pytest.approx(700, rel=0.01)
