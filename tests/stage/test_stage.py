import math
import subprocess
import sys

import numpy as np
import pytest
from roads import across, check_drivable, check_finished, csv, oval
from scipy.spatial import KDTree

from tsim import InputError, Stage
from tsim.ground.surfaces import SURFACES, surface_index
from tsim.stage.roadside import edge_distance
from tsim.stage.scenery import KINDS


@pytest.mark.parametrize(("name", "surface"), [("forest", "gravel"), ("snow", "snow"), ("tarmac", "tarmac")])
def test_presets_are_rally_stages(name, surface):
    stage = Stage.load(name)
    check_drivable(stage)
    road = stage._road
    assert (stage.name, stage.biome, stage.closed, stage.notes) == (name, name, False, ())
    assert stage.length == pytest.approx(3000, abs=1)
    assert np.bincount(road.surface).argmax() == surface_index(surface)
    assert len(set(road.surface)) > 1
    assert 7 <= (road.width_left + road.width_right).min() <= (road.width_left + road.width_right).max() <= 9
    assert np.ptp(road.position[:, 2]) > 15
    assert np.abs(road.curvature).max() > 1 / 20, "a hairpin"
    assert np.corrcoef(road.bank, road.curvature)[0, 1] < -0.5, "banked into the corners"
    assert -np.diff(road.position[:, 2], 2).min() * 30**2 > 9.81, "a crest that throws a car at 30 m/s"
    assert {KINDS[kind] for kind in stage._scenery.kind} == {"tree", "rock", "barrier", "post"}
    assert {KINDS[kind] for kind in stage._props.kind} == {"cone", "bale"}


@pytest.mark.parametrize("seed", range(12))
def test_generated_roads_never_meet_themselves(seed):
    closed, length = seed % 2 == 0, (300, 700, 2500)[seed % 3]
    stage = Stage.generate(seed, length=length, biome=("forest", "snow", "tarmac")[seed // 4], closed=closed)
    check_drivable(stage)
    assert stage.closed == closed
    assert stage.length == pytest.approx(length, rel=0.002)
    line = stage.centreline
    apart = np.diff(KDTree(line[:, :2]).query_pairs(18, output_type="ndarray")).ravel()
    assert (np.minimum(apart, len(line) - apart) if closed else apart).max() < 40


def test_a_seed_gives_one_stage():
    first, again, other = (Stage.generate(seed, length=400) for seed in (-5, np.int64(-5), 6))
    np.testing.assert_array_equal(first.centreline, again.centreline)
    assert first._key == again._key != other._key


def test_road_and_height_on_a_circle(load):
    stage = load(csv(np.column_stack([oval(200, 80, 80), np.full((200, 3), (7, 3, 5))]), "x,y,z,right,left"))
    assert stage.closed
    assert stage.length == pytest.approx(2 * np.pi * 80, abs=0.1)
    progress = np.array([[-30.0, 0], [200, 3 * stage.length - 0.2]])
    road, angle = stage.road(progress), progress / stage.length * 2 * np.pi
    expected = np.stack([80 * np.cos(angle), 80 * np.sin(angle), 7 + 0 * angle], axis=-1)
    np.testing.assert_allclose(road.position, expected, atol=0.05)
    np.testing.assert_allclose(np.exp(1j * road.heading), 1j * np.exp(1j * angle), atol=0.002)
    np.testing.assert_allclose(road.curvature, 1 / 80, rtol=0.03)
    np.testing.assert_allclose([road.width_left, road.width_right], np.full((2, 2, 2), [[[5]], [[3]]]))
    assert isinstance(stage.road(5).heading, float)
    assert isinstance(stage.height(80, 0), float)
    assert stage._terrain.height([[78], [82]], [0, 1, 2], smooth=True) == pytest.approx(
        np.full((2, 3), 7), abs=1e-4
    )


def test_the_terrain_knows_where_the_road_ends():
    stage = Stage.generate(3, length=900, biome="tarmac")
    for share, on_road in ((0, True), (0.93, True), (-0.93, True), (1.07, False), (-1.07, False)):
        edge = edge_distance(stage._terrain, across(stage, share))
        assert ((edge < 0) == on_road).all()


def test_an_open_road_goes_on_past_both_ends():
    stage = Stage.generate(0, length=400)
    ends = stage.road([-245, 0, stage.length, stage.length + 245]).position
    np.testing.assert_allclose(ends[[1, 2]], stage.centreline[[0, -1]])
    assert np.hypot(*np.diff(ends, axis=0)[[0, 2], :2].T) == pytest.approx([245, 245], abs=0.5)


def test_plane():
    plane = Stage.plane("ice", slope_deg=45, friction=0.3)
    assert (plane.length, plane.closed, plane.biome) == (math.inf, False, "snow")
    assert plane.height([-1e4, 2], 7) == pytest.approx([-1e4, 2])
    assert plane.road(3).position == pytest.approx([3, 0, 3])
    copy = Stage._from_text(plane._to_text())
    assert (copy._key, copy._friction, copy.height(2, 0)) == (plane._key, 0.3, plane.height(2, 0))


def test_proving_ground():
    stage = Stage.load("proving_ground")
    road, terrain = stage._road, stage._terrain
    assert (stage.closed, stage.notes, len(stage._scenery)) == (True, (), 0)
    assert set(road.surface) == set(range(len(SURFACES)))
    assert np.abs(road.curvature[road.surface != surface_index("tarmac")]).max() < 1e-4
    assert np.median(np.abs(road.position[:, 2])) < 1e-3
    assert -np.diff(road.position[:, 2], 2).min() * 25**2 > 9.81
    assert KDTree(stage.centreline).query(stage._props.position)[0].min() > 8, "the through lane is clear"
    pad = oval(60, 1, 1)[:, None] * np.array([0, 20, 40, 68])[:, None] + (500, 60)
    assert (edge_distance(terrain, pad.reshape(-1, 2)) < 0).all()
    assert np.abs(stage.height(*pad.T)).max() < 1e-3
    check_finished(stage)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: Stage.load("forrest"), 'Did you mean "forest"'),
        (lambda: Stage.load("nowhere.gpx"), "no such file"),
        (lambda: Stage.load("forest", route=2), "one road"),
        (lambda: Stage.load("forest", route=1.5), '"route"'),
        (lambda: Stage.load("forest", scale=0), '"scale"'),
        (lambda: Stage.load("forest", scale=math.nan), '"scale"'),
        (lambda: Stage.generate(1, biome="desert"), "biome"),
        (lambda: Stage.generate(1, length=5), '"length"'),
        (lambda: Stage.generate(1.5), '"seed"'),
        (lambda: Stage.generate(1, closed="no"), '"closed"'),
        (lambda: Stage.plane("gravle"), 'Did you mean "gravel"'),
        (lambda: Stage.plane(slope_deg=90), '"slope_deg"'),
        (lambda: Stage.plane(friction=-1), '"friction"'),
        (lambda: Stage.plane().height(math.nan, 0), "finite"),
        (lambda: Stage.plane().height([1, 2], [1, 2, 3]), "shape"),
        (lambda: Stage.plane().road("far"), "progress"),
        (lambda: Stage.plane(material="rubber"), "tsim.Material"),
        (lambda: Stage(), "Stage.load"),
    ],
)
def test_bad_arguments(call, words):
    with pytest.raises(InputError, match=words):
        call()


def test_heavy_libraries_wait_until_they_are_needed():
    script = "import sys, tsim; tsim.Stage.plane(); print({'pyproj', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()[-1] == "set()"
