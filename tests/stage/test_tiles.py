import numpy as np
import pytest

import tsim

RING = """
#########
#==:::==#
#=.....=#
#=..T..~#
#===>===#
#########
"""
EIGHT = """
==3==....
=...=....
=...=....
=>=====1=
....=...=
....=...=
....==2==
"""


def load(folder, rows, size=10, **options):
    path = folder / "mine.toml"
    path.write_text(f'[tiles]\nsize = {size}\nmap = """{rows}"""\n')
    return tsim.Stage.load(path, **options)


def test_the_road_runs_round_the_map_the_way_that_the_start_points(tmp_path):
    stage = load(tmp_path, RING)
    start = stage.road(0)
    assert stage.closed and stage.name == "mine"
    assert 180 - 4 * 8 < stage.length < 180  # A rectangle of 60 by 30 m, with its corners rounded.
    assert start.position == pytest.approx([45, 15, 0], abs=1)
    assert start.heading == pytest.approx(0, abs=0.02)
    assert start.width_left + start.width_right == pytest.approx(10, abs=1)
    assert abs(load(tmp_path, RING.replace(">", "<")).road(0).heading) == pytest.approx(np.pi, abs=0.02)
    assert load(tmp_path, RING, scale=2).road(0).position == pytest.approx([90, 30, 0], abs=2)


def test_each_tile_has_its_surface_and_a_wall_stops_a_car(tmp_path):
    scene = tsim.Scene(load(tmp_path, RING))
    scene.add_car(tsim.CarSetup.load("rally_awd"))
    sim = scene.build(worlds=4)
    sim.cars.place(position=[(25, 15), (45, 45), (75, 25), (30, 30)], heading=0)
    sim.step()
    names = np.array(list(tsim.ground.surfaces.SURFACES))
    assert names[sim.cars.wheel_surface[:, 0, 0]].tolist() == ["tarmac", "dirt", "ice", "grass"]
    sim.cars.place(position=(60, 15), heading=0, speed=30)
    sim.step(90)
    assert (sim.cars.position[..., 0] < 80).all() and sim.cars.impact.min() > 1000


def test_checkpoints_lead_over_a_crossing(tmp_path):
    stage = load(tmp_path, EIGHT, size=12)
    assert stage.length == pytest.approx(28 * 12, rel=0.1)
    assert stage.road(np.arange(stage.length)).curvature.sum() == pytest.approx(0, abs=0.1)
    assert stage.road(np.arange(stage.length)).width_left.max() < 10


def test_a_map_may_be_indented_or_a_list_and_its_stored_text_is_the_same_stage(tmp_path):
    plain, path = load(tmp_path, RING), tmp_path / "list.toml"
    path.write_text(f"format = 1\ntiles.size = 10\ntiles.map = {RING.split()}", encoding="utf-16")
    indented = load(tmp_path, RING.replace("\n", "  \r\n\t"))
    for other in (indented, tsim.Stage.load(path), tsim.Stage._from_text(plain._to_text())):
        assert other._key == plain._key and np.array_equal(other.centreline, plain.centreline)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (RING.replace("#=.....=#", "#=....=#"), "ragged: row 3 has 8 tiles, where others have 9"),
        (RING.replace("T", "?"), r"row 4, column 5 is the unknown tile '\?'"),
        (RING.replace(">", "="), "has no start"),
        ("", "has no start"),
        (RING.replace(":::", ":>:"), "start in two places: at row 5, column 5, and at row 2, column 5"),
        (RING.replace(">=", "><"), "points two ways"),
        (RING.replace(":::", ":#:"), "no road, dirt or ice leads from the start at row 5, column 5"),
        (EIGHT.replace("==3==....", "==3==..4."), "to checkpoint 4 at row 1, column 8"),
        (RING.replace("~", "2").replace("#=..T", "#1..T"), "doubles back near row"),
        (">", "no road, dirt or ice leads"),
        ("=" * 300 + ">", "past the limit"),
    ],
)
def test_a_bad_map_is_refused_with_its_place(tmp_path, rows, message):
    with pytest.raises(tsim.InputError, match=rf"mine\.toml: .*{message}"):
        load(tmp_path, rows)
