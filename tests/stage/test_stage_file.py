"""Stage files, and the cache."""

from dataclasses import asdict

import numpy as np
import pytest
from roads import check_drivable, csv, gpx, oval, polyline

from tsim import InputError, Stage
from tsim.ground.surfaces import surface_index

STRAIGHT = "[road]\npoints = [[0, 0], [300, 0]]\n"


def assert_same(a, b):
    assert (a.name, a.biome, a._key) == (b.name, b.biome, b._key)
    for part in ("_terrain", "_road", "_scenery", "_props"):
        np.testing.assert_equal(asdict(getattr(a, part)), asdict(getattr(b, part)))


def test_a_written_stage_is_the_same_stage(load):
    imported = load(gpx(polyline([(0, 0, 100), (200, 0, 110), (200, 150, 105)])), "Col d'été.gpx")
    for stage in (imported, Stage.generate(4, length=600, closed=True), Stage.load("proving_ground")):
        assert_same(load(stage._to_text(), "copy.toml"), stage)


def test_a_written_stage_can_be_edited(load):
    stage = load(csv(oval()))
    text = (
        stage._to_text()
        .replace('biome = "tarmac"', 'biome = "snow"')
        .replace("# width = 8.0", "width = 12.0")
    )
    edited = load(text + '[[stretch]]\nstart = 100\nend = 200\nsurface = "ice"\nwidth = 6\n', "edited.toml")
    road = edited._road
    assert edited.biome == "snow"
    assert edited._key != stage._key
    assert list(road.surface[[95, 105, 195, 205]]) == [
        surface_index(name) for name in ("snow", "ice", "ice", "snow")
    ]
    assert (road.width_left + road.width_right)[[50, 150, 250]] == pytest.approx([12, 6, 12])
    check_drivable(edited)
    assert load(stage._to_text().replace('"road"', '"renamed"'), "renamed.toml")._key == stage._key


def test_a_stretch_may_cross_a_circuits_start_line(load):
    text = "[generate]\nlength = 400\nclosed = true\n[[stretch]]\nstart = -20\nend = 20\nsurface = 'Ice'"
    ice = load(text, "s.toml")._road.surface == surface_index("ice")
    assert list(ice[[-25, -15, 15, 25]]) == [False, True, True, False]


def test_scale_enlarges_a_stage_file(load):
    stage = load('width = 5\n[[object]]\nkind = "cone"\nx = 10\ny = 20\n' + STRAIGHT, "s.toml", scale=2)
    assert (stage.length, stage.road(0).width_left) == pytest.approx((600, 5))
    assert stage._props.position[-1, :2] == pytest.approx([20, 40])
    assert load("[generate]\nlength = 400", "g.toml", scale=2).length == pytest.approx(800, rel=0.01)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "is empty"),
        ("format = 2\n" + STRAIGHT, "Upgrade tsim"),
        ('biome = "snow"', r"\[road\]"),
        ('boime = "snow"\n' + STRAIGHT, 'Did you mean "biome"'),
        ('surface = "lava"\n' + STRAIGHT, "unknown surface"),
        ("[[stretch]]\nstart = 9\nend = 1\n" + STRAIGHT, "after its start"),
        ("[[stretch]]\nstart = 900\nend = 950\n" + STRAIGHT, "the road is 300 m long"),
        ('[[object]]\nkind = "cone"\nx = 9000\ny = 0\n' + STRAIGHT, "too far from the road"),
        ("[[pad]]\nx = 9000\ny = 0\nradius = 10\n" + STRAIGHT, "from the road"),
        ("[road]\npoints = [[0, 0], [nan, 0]]", "finite"),
        ("[road]\npoints = [[0, 0], [9]]", r"points\[1\]"),
        ("[road]\npoints = [[0, 0], [9, 9", "not valid TOML"),
        ("[road]\nexact = true\npoints = [[0, 0, 0, 4, 4, 0], [90, 0, 0, 4, 4, 0]]", "exact = false"),
    ],
)
def test_a_bad_stage_file_is_named_with_its_fault(load, text, words):
    with pytest.raises(InputError, match=f"bad.toml: .*{words}"):
        load(text, "bad.toml")


class TestCache:
    @pytest.fixture(autouse=True)
    def every_build_is_slow(self, monkeypatch):
        monkeypatch.setattr("tsim.constants.SLOW_BUILD", 0)

    def test_a_second_load_builds_nothing(self, load, monkeypatch):
        first = load(csv(oval()))
        monkeypatch.delattr("tsim.stage.build.build")
        second = load(csv(oval()))
        assert_same(first, second)
        assert (second.notes, second._to_text()) == (first.notes, first._to_text())

    def test_other_content_or_options_are_another_stage(self, load):
        lengths = load(csv(oval())).length, load(csv(2 * oval())).length, load(csv(oval()), scale=3).length
        assert np.divide(lengths, lengths[0]) == pytest.approx([1, 2, 3], rel=0.002)

    def test_a_damaged_file_is_built_again(self, load, stage_cache):
        first = load(csv(oval()))
        (path,) = stage_cache.iterdir()
        whole = path.read_bytes()
        middle = len(whole) // 2
        for damaged in (b"", whole[:middle], whole[:middle] + b"\xff" * 8 + whole[middle + 8 :]):
            path.write_bytes(damaged)
            assert_same(load(csv(oval())), first)

    def test_an_unwritable_folder_does_no_harm(self, load, stage_cache):
        stage_cache.parent.write_text("a file where the folder should be")
        assert load(csv(oval())).closed

    def test_old_stages_make_room(self, load, stage_cache, monkeypatch):
        monkeypatch.setattr("tsim.constants.STAGE_CACHE_BYTES", 1)
        load(csv(oval()))
        load(csv(oval()), scale=2)
        assert len(list(stage_cache.iterdir())) == 1
