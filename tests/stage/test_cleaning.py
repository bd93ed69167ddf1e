"""From traces with known faults to roads."""

import numpy as np
import pytest
from roads import check_drivable, check_finished, csv, gpx, oval, polyline
from scipy.spatial import KDTree

from tsim import CarSetup, InputError, Scene
from tsim.ground.surfaces import surface_index


def strayed(stage, points):
    """The furthest that the road gets from the polyline."""
    return KDTree(polyline(points, 0.5)[:, :2]).query(stage.centreline[:, :2])[0].max()


def said(stage, words):
    return any(words in note for note in stage.notes)


def test_long_gaps_between_sharp_corners_do_not_overshoot(load):
    corners = [(0, 0), (400, 0), (400, 40), (700, 40), (700, 400), (0, 400), (0, 0)]
    stage = load(csv(corners))
    assert stage.closed
    assert strayed(stage, corners) < 3
    assert stage.length == pytest.approx(2200, rel=0.02)
    check_drivable(stage)


@pytest.mark.parametrize(("radius", "opened"), [(11, False), (4, True)])
def test_a_hairpin_is_kept_and_opened_only_if_it_must_be(load, radius, opened):
    angle = np.linspace(-np.pi / 2, np.pi / 2, 12)
    bend = np.column_stack([200 + radius * np.cos(angle), radius * np.sin(angle)])
    points = np.concatenate(
        [polyline([(0, -radius), (197, -radius)]), bend, polyline([(197, radius), (50, radius)])]
    )
    stage = load(csv(points))
    assert said(stage, "Opened up") == opened
    assert stage.centreline[:, 0].max() == pytest.approx(200 + radius, abs=6 if opened else 0.3)
    assert strayed(stage, points) < (8 if opened else 0.3)
    check_drivable(stage)


def test_standing_jitter_and_bad_fixes_are_dropped(load):
    random = np.random.default_rng(0)
    standing = random.normal(0, 3, (2, 200, 2))
    points = np.concatenate(
        [standing[0], polyline([(0, 0), (300, 0)]), standing[1] + (300, 0), polyline([(300, 0), (600, 0)])]
    )
    points[230] += (40, 900)
    stage = load(gpx(points).replace("</trkseg>", '<trkpt lat="0" lon="0"/></trkseg>'), "log.gpx")
    assert stage.length == pytest.approx(600, rel=0.03)
    assert np.ptp(stage.centreline[:, 1]) < 12
    assert said(stage, "jitter") and said(stage, "leap") and said(stage, "longitude 0")


def test_a_noisy_climb_keeps_its_length_and_its_grade(load):
    true = polyline([(0, 0, 500), (1500, 0, 590)], step=6)
    noisy = true + np.random.default_rng(1).normal(0, (1.5, 1.5, 3), true.shape)
    stage = load(gpx(noisy), "log.gpx")
    assert stage.length == pytest.approx(1500, rel=0.01)
    assert np.diff(stage.centreline[:, 2])[100:-100] == pytest.approx(0.06, abs=0.05)
    assert np.abs(stage._road.curvature).max() < 1 / 50


def test_a_cliff_becomes_a_hill(load):
    stage = load(csv(polyline([(0, 0, 0), (300, 0, 0), (310, 0, 40), (600, 0, 40)]), "x,y,z"))
    check_drivable(stage)
    assert stage.centreline[[0, -1], 2] == pytest.approx([0, 40], abs=0.1)
    assert said(stage, "heights")


def test_a_bridge_becomes_a_level_crossing(load):
    angle = np.linspace(0, 2 * np.pi, 300, endpoint=False)
    stage = load(
        csv(np.column_stack([300 * np.cos(angle), 150 * np.sin(2 * angle), 4 * np.sin(angle)]), "x,y,z")
    )
    check_drivable(stage, bump=0.015)
    assert stage.height(0, 0) == pytest.approx(0, abs=0.3)
    assert said(stage, "crosses")
    check_finished(stage)


def test_out_and_back_shares_one_ground_and_turns_in_a_loop(load):
    stage = load(gpx(polyline([(0, 0, 100), (600, 0, 140), (0, 2, 108)])), "log.gpx")
    assert not stage.closed
    assert stage.length == pytest.approx(1200, rel=0.03)
    out, back = stage.road([300, stage.length - 300]).position
    assert out == pytest.approx(back, abs=2.5)
    assert out[2] == pytest.approx(122, abs=1)
    check_drivable(stage)
    check_finished(stage)


@pytest.mark.parametrize(("apart", "rise"), [(7, 16), (12, 16), (20, 16), (20, 6)])
def test_switchbacks_side_by_side_have_no_step(load, apart, rise):
    corners = [
        (200 * (leg % 2 == end), apart * leg, rise * (leg + 1 - end)) for leg in range(4) for end in (1, 0)
    ]
    stage = load(csv(polyline(corners, 3), "x,y,z"))
    check_drivable(stage)
    check_finished(stage)
    if rise == 6:  # A bank of 45° lies between these legs, so they keep their heights.
        assert np.ptp(stage.centreline[:, 2]) == pytest.approx(24, abs=0.5)


@pytest.mark.parametrize(
    ("points", "laps"),
    [(oval(), 1), (oval(14), 1), (np.tile(oval(), (2, 1))[:121], 1), (np.tile(oval(), (2, 1))[:130], 1),
     (np.tile(oval(), (3, 1)), 1), (oval()[:100], None), (oval()[:60], None)],
)  # fmt: skip
def test_loops_are_told_from_open_roads(load, points, laps):
    stage = load(csv(points))
    assert stage.closed == bool(laps)
    assert stage.centreline[0, :2] == pytest.approx(points[0], abs=3)
    if laps:
        assert stage.length == pytest.approx(968.8 * laps, rel=0.02)


@pytest.mark.parametrize("seed", range(8))
def test_any_scribble_becomes_drivable(load, seed):
    random = np.random.default_rng(seed)
    step = (6, 15, 40, 90)[seed % 4]
    heading = np.cumsum(random.normal(0, 1.0, 1200 // step))
    points = np.cumsum(
        np.column_stack([np.cos(heading), np.sin(heading), random.normal(0, 0.1, len(heading))]), axis=0
    )
    points = np.concatenate([points, points[:1]]) if seed > 3 else points
    check_drivable(load(gpx(points * step + (0, 0, 300)), "walk.gpx"), grade=0.22, bump=0.05)


@pytest.mark.parametrize("closed", [False, True])
def test_surfaces_lie_where_the_file_puts_them(load, closed):
    points = oval(100, 100, 100)[: 100 if closed else 70]
    names = ["Asphalt"] * 20 + ["gravel"] * 10 + ["wet tarmac"] * 70
    stage = load(
        "x,y,surface\n" + "\n".join(f"{x},{y},{name}" for (x, y), name in zip(points, names, strict=False))
    )
    road = stage._road
    found = road.surface[np.array([1, 120, 131, 183, 194, int(stage.length) - 2]) + round(road.start)]
    assert list(found) == [surface_index(name) for name in np.repeat(["tarmac", "gravel", "wet_tarmac"], 2)]


def test_map_coordinates_are_moved_to_the_origin(load):
    stage = load(csv(oval() + np.array([500_000, 5_400_000]), "Easting,Northing"))
    assert stage.length == pytest.approx(968.8, rel=0.002)
    assert np.abs(stage.centreline).max() < 500


def test_a_model_needs_a_scale(load):
    model = csv(np.column_stack([oval() / 10, np.full(120, 1.0)]), "x,y,width")
    Scene(load(model)).add_car(CarSetup.load("model_car"))
    with pytest.raises(InputError, match=r"too narrow.*--scale 10"):
        Scene(load(model)).add_car(CarSetup.load("rally_awd"))
    stage = load(model, scale=10)
    assert (stage.length, stage.road(0).width_left) == pytest.approx((968.8, 5), rel=0.002)


@pytest.mark.parametrize(
    ("points", "words"),
    [
        ([(0, 0), (0, 0), (0, 0)], "0 m long"),
        ([(0, 0), (6e5, 0)], "limit of 500 km"),
        ([(0, 0), (2e5, 2e5)], "km²"),
        ([(0, 0), (1e300, 0)], "must be in metres"),
        (oval(40, 6, 6), "--scale"),
    ],
)
def test_roads_that_cannot_be_built(load, points, words):
    with pytest.raises(InputError, match=words):
        load("x,y\n" + "\n".join(f"{x},{y}" for x, y in points))


@pytest.mark.parametrize("reach", [100, 100.5, 101])
def test_a_planned_route_that_retraces_itself_exactly(load, reach):
    stage = load(csv([(0, 0), (reach, 0), (0, 0)]))
    assert not stage.closed
    assert stage.centreline[:, 0].max() == pytest.approx(reach, abs=10)
    check_drivable(stage)
