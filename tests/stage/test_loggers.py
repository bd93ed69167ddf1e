"""Roads from what loggers, watches and Google Earth write."""

import gzip
import io
import struct
import zipfile

import numpy as np
import pytest
from fitdecode.utils import compute_crc

from tsim import InputError, Stage

TURN = np.linspace(0, 2 * np.pi, 150, endpoint=False)
PLAN = 120 * np.cos(TURN) + 70j * np.sin(TURN) - 120
LENGTH = np.abs(PLAN - np.roll(PLAN, 1)).sum()
LAT, LON, TIME = (
    -35 + PLAN.imag / 110_941,
    -60 + PLAN.real / 91_288,
    np.cumsum(np.abs(np.gradient(PLAN))) / 20,
)
POINTS = list(zip(LON, LAT, TIME, strict=True))


def rows(header, pattern, points=POINTS):
    return "\n".join([header, *(pattern(*point) for point in points)])


def fit():
    fields = bytes([0x40, 0, 0, 20, 0, 3, 0, 4, 0x85, 1, 4, 0x85, 2, 2, 0x84])
    body = fields + b"".join(
        struct.pack("<BiiH", 0, *(round(each / 180 * 2**31) for each in (y, x)), 2750) for x, y, _ in POINTS
    )
    data = struct.pack("<BBHI4s", 12, 16, 100, len(body), b".FIT") + body
    return data + struct.pack("<H", compute_crc(data))


def kmz():
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("doc.kml", KML)
    return data.getvalue()


KML = (
    "<kml><Folder><Placemark><Point><coordinates>1,2</coordinates></Point></Placemark><Placemark><LineString>"
    + rows("<coordinates>", lambda x, y, _: f"{x:.7f}, {y:.7f},0")
    + "</coordinates></LineString></Placemark></Folder></kml>"
)
TCX = rows(
    "<TrainingCenterDatabase><Activities><Activity><Lap><Track><Trackpoint><Time>2020</Time></Trackpoint>",
    lambda x, y, _: (
        f"<Trackpoint><Position><LatitudeDegrees>{y}</LatitudeDegrees>"
        f"<LongitudeDegrees>{x}</LongitudeDegrees></Position></Trackpoint>"
    ),
)
FILES = {
    "kml": KML,
    "kmz": kmz(),
    "fit": fit(),
    "fit.gz": gzip.compress(fit()),
    "tcx": TCX + "</Track></Lap></Activity></Activities></TrainingCenterDatabase>",
    "vbo": rows(
        "[column names]\ntime lat long\n[data]",
        lambda x, y, t: f"{100000 + t:.2f} {y * 60:+.5f} {-x * 60:+.5f}",
    ),
    "hemispheres": rows("Lat,N/S,Lon,E/W", lambda x, y, _: f"{-y:.7f},S,{-x:.7f},W"),
    "nmea": rows(
        "LATITUDE N/S,LONGITUDE E/W",
        lambda x, y, _: ",".join(f"{v // 1 * 100 + v % 1 * 60:.5f}{s}" for v, s in ((-y, "S"), (-x, "W"))),
    ),
    "newest first": rows(
        "time,lat,lon", lambda x, y, t: f"2024-05-01T10:00:{t:06.3f}Z,{y},{x}", POINTS[::-1]
    ),
    "west positive": rows(
        "lat,lon,heading",
        lambda y, x, way: f"{y},{-x},{way}",
        zip(LAT, LON, 90 - np.angle(np.gradient(PLAN), True), strict=True),
    ),
    "centimetres": rows(
        "t,x,y,speed", lambda p, t: f"{t},{p.real * 100},{p.imag * 100},44.74", zip(PLAN, TIME, strict=True)
    ),
    "three laps": rows("lat,lon", lambda x, y, _: f"{y},{x}", (POINTS * 4)[:480]),
}


@pytest.fixture
def saved(tmp_path):
    def save(data):
        (tmp_path / "road").write_bytes(data if isinstance(data, bytes) else data.encode())
        return tmp_path / "road"

    return save


@pytest.mark.parametrize("kind", FILES)
def test_each_gives_the_same_anticlockwise_circuit(saved, kind):
    stage = Stage.load(saved(FILES[kind]))
    assert stage.closed and stage.length == pytest.approx(LENGTH, rel=0.005)
    assert stage.road(np.arange(stage.length)).curvature.min() > 0


def test_all_laps_can_still_be_one_road(saved):
    assert Stage.load(saved(FILES["three laps"]), route="all laps").length > 3 * LENGTH


def test_cones_in_any_order_mark_one_road(saved):
    inward = 1j * np.exp(1j * np.angle(np.gradient(PLAN)))
    cones = [(tag, place) for tag, side in (("blue", 2), ("yellow", -2)) for place in PLAN + side * inward]
    shuffled = [cones[at] for at in np.random.default_rng(0).permutation(len(cones))]
    stage = Stage.load(saved(rows("cone_type,X,Y", lambda tag, p: f"{tag},{p.real},{p.imag}", shuffled)))
    road = stage.road(np.arange(stage.length))
    assert stage.closed and stage.length == pytest.approx(LENGTH, rel=0.005) and road.curvature.mean() > 0
    assert road.width_left + road.width_right == pytest.approx(4, abs=0.3)


@pytest.mark.parametrize(
    ("data", "words"),
    [(fit()[:-300], "damaged FIT"), ("o a\nv 0 0 0\nv 9 0 0\n", r"mesh \(OBJ"), (KML[:900], "cut off")],
    ids=["fit", "obj", "kml"],
)
def test_what_is_no_road_is_named(saved, data, words):
    with pytest.raises(InputError, match=words):
        Stage.load(saved(data))


def test_the_public_samples(public_data):
    def load(name):
        return Stage.load(public_data / "inputs" / name)

    ovals = "three_header_rows hemisphere_columns hemisphere_suffix newest_first tenths_of_metres"
    for name in [
        *(f"{name}.csv" for name in ovals.split()),
        "minutes_west_positive.vbo",
        "oval.kml",
        "oval.tcx",
    ]:
        stage = load(name)
        assert stage.closed and stage.length == pytest.approx(969, abs=2) and stage.road(100).curvature > 0, (
            name
        )
    for name, length, climb in (("cold_start_heights", 4440, 0), ("cones", 157, 0), ("hump", 400, 0.3)):
        stage = load(f"{name}.csv")
        assert stage.length == pytest.approx(length, rel=0.01)
        assert np.ptp(stage.centreline[:, 2]) == pytest.approx(climb, abs=0.02)
