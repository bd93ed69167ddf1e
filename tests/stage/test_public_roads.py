"""Public files, as their authors saved them. Lengths are those of the raw lines."""

import os
from pathlib import Path

import numpy as np
import pytest
from roads import check_drivable, check_finished

from tsim import CarSetup, InputError, Scene, Stage

DATA = os.environ.get("TSIM_TEST_DATA")
pytestmark = pytest.mark.skipif(not DATA, reason="TSIM_TEST_DATA does not name a folder of public road files")


def public(name, **options):
    return Stage.load(Path(DATA) / "roads" / name, **options)


@pytest.mark.parametrize(
    ("name", "length"),
    [
        ("tum_Norisring.csv", 2296),
        ("tum_Suzuka.csv", 5803),
        ("tum_Norisring_raceline.csv", 2260),
        ("f1tenth_Oschersleben_centerline.csv", 2610),
        ("f1tenth_Oschersleben_raceline.csv", 2500),
        ("monaco_mc-1929.geojson", 3327),
        ("baku_az-2016.geojson", 5948),
    ],
)
def test_circuits(name, length):
    stage = public(name, scale=10 if name.startswith("f1tenth") else 1)
    assert stage.closed
    assert stage.length == pytest.approx(length, rel=0.02)
    check_drivable(stage)
    check_finished(stage)


@pytest.mark.parametrize(
    ("name", "length", "climb"),
    [
        ("sa_calobra_strava.gpx", 23_000, 680),
        ("around-visnjan-with-car.gpx", 2700, None),
        ("route.gpx", 6700, 0),
        ("cerknicko-jezero-without-elevations.gpx", 1900, 0),
        ("track-with-empty-segment.gpx", 86, None),
    ],
)
def test_gps_logs(name, length, climb):
    stage = public(name)
    assert stage.length == pytest.approx(length, rel=0.05)
    assert climb is None or np.ptp(stage.centreline[:, 2]) == pytest.approx(climb, rel=0.05, abs=0.01)
    check_drivable(stage)
    check_finished(stage)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("unicode_with_bom.gpx", "no track or route"),
        ("f1tenth_Oschersleben_centerline.csv", "too narrow.*--scale"),
        ("f1tenth_Oschersleben_raceline.csv", "too tightly.*--scale"),
    ],
)
def test_files_that_hold_no_road_for_a_car(name, words):
    with pytest.raises(InputError, match=words):
        Scene(public(name)).add_car(CarSetup.load("rally_awd"))


def test_min_radius_leaves_tight_corners_as_they_are():
    for options, radius in (({"min_radius": 4}, 4.5), ({}, 9)):
        stage = Stage.load(Path(DATA) / "inputs" / "autocross.csv", **options)
        assert 1 / abs(stage._road.curvature).max() == pytest.approx(radius, rel=0.12)
