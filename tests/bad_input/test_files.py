"""Each reader gets damaged copies of a small, good file. What it accepts is then used."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
import trimesh
from damage import Trials, damaged, damaged_members
from posing import short_stage, steady_run
from roads import csv, degrees, gpx, polyline
from scene_files import build, load_scene

import tsim
from tsim.game.director import Director
from tsim.game.records import Records
from tsim.game.replay import Replay
from tsim.game.settings import load_settings, save_settings, settings_file
from tsim.lab import stress
from tsim.lab.journal import Journal
from tsim.lab.trials import RESULT
from tsim.render.meshes.model_file import load_model
from tsim.stage import summary
from tsim.ui.tuner.draft import Draft

BEND = polyline([(0, 0, 5), (40, 0, 7), (70, 30, 9)], 20)
STAGE = """format = 1
name = "bend"
biome = "snow"
seed = 3
surface = "ice"
width = 7
hills = 1
scenery = 0.1
stretch = [{ start = 10, end = 30, surface = "dirt", width = 9 }]
pad = [{ x = 20, y = 30, radius = 10 }]
object = [{ kind = "cone", x = 5, y = 9, heading_deg = 20, count = 2, spacing = 3 }]
[road]
closed = false
exact = false
run_up = 0
points = [[0, 0], [40, 0, 1], [70, 30, 2, 4, 4, 0.1]]
"""
TILES = """name = "ring"
[tiles]
size = 8
map = [
"T######",
".==>==.",
".2...1.",
".:...~.",
".=====.",
]
"""
SCENE = """gravity = [0, 0, -9.8]
substeps = 2
wind = [1, 0, 0]
gusts = 1
seed = 1
camera = { eye = [5, 5, 5], target = [0, 0, 0] }
materials.rubber = { restitution = 0.8, static_friction = 1 }
ground = { surface = "ice", slope_deg = 3, material = "rubber" }
cars = [{ setup = "rally_awd", position = [0, 5], heading_deg = 5, speed = 3, colour = "red" }]
bodies = [
{ shape = "box", size = [1, 1, 1], position = [0, 0, 1], count = [2, 1, 2], pattern = "wall", bend_deg = 5 },
{ shape = "rock", size = [1, 1, 1], corners = 6, position = [4, 0, 1], jitter = 0.1, tumble = true },
{ shape = "capsule", radius = 0.2, length = 1, position = [6, 0, 1], rotation_deg = [0, 9, 0] },
{ shape = "hull", points = [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]], position = [8, 0, 0] },
{ shape = "sphere", radius = 0.5, position = [0, 9, 1], count = [2, 1, 1], spacing = [2, 0, 0] },
]
cloths = [{ corner = [0, 0, 3], u = [1, 0, 0], v = [0, 1, 0], shape = [2, 3], pinned = [[0, 0]] }]
ropes = [{ start = [0, 0, 2], end = [0, 2, 2], segments = 3, pinned = [1], end_on = { car = 0 } }]
soft_boxes = [{ size = [1, 1, 1], position = [3, 3, 1], shape = [2, 2, 2], compliance = 0.1 }]
ragdolls = [{ position = [5, 5, 0], height = 2, heading_deg = 9 }]
grains = [{ count = 4, position = [7, 7, 0], radius = 0.1 }]
"""
BOX = trimesh.creation.box((4, 1, 2))


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tsim.stage.cache.caches.folder", lambda name: tmp_path / name)


def crash(stage=None, setup=None):
    scene = tsim.Scene(stage or tsim.Stage.plane(), props=True)
    scene.add_car(setup or tsim.CarSetup.load("rally_awd"), driver="auto", speed=5)
    scene.add_box((1, 1, 1), (-1.6, 0, 0.5))
    scene.add_rope((0, 0, 1), (0, 1, 1), segments=2)
    sim = scene.build()
    sim.step(3)
    return sim


def use_stage(path):
    stage = tsim.Stage.load(path)
    assert crash(stage).finite.all()
    assert tsim.Stage._from_text(stage._to_text()).length == stage.length
    if stage._road:
        json.dumps(summary.figures(stage), allow_nan=False)


def use_setup(path):
    setup = tsim.CarSetup.load(path)
    assert crash(setup=setup).finite.all()
    setup.save(path)
    assert tsim.CarSetup.load(path) == setup


def use_model(path):
    assert np.isfinite(load_model(path).corners).all()


def saved_setup():
    tsim.CarSetup.load("rally_awd").save("whole.toml")
    return Path("whole.toml").read_text(encoding="utf-8")


def geojson():
    line = {
        "type": "MultiLineString",
        "coordinates": [degrees(part).tolist() for part in (BEND[:3], BEND[2:])],
    }
    return json.dumps({"type": "Feature", "properties": {"name": "bend"}, "geometry": line})


def gltf():
    return BOX.export(file_type="gltf", embed_buffers=True)["model.gltf"]


FILES = {
    "setup.toml": (saved_setup, use_setup),
    "variant.toml": (
        lambda: 'format = 1\nextends = "rally_rwd"\nbody.model = ""\nchassis.mass = 900\n',
        use_setup,
    ),
    "stage.toml": (lambda: STAGE, use_stage),
    "generated.toml": (lambda: "seed = 1\nscenery = 0\n[generate]\nlength = 300\nclosed = true\n", use_stage),
    "plane.toml": (lambda: '[plane]\nsurface = "ice"\nslope_deg = 5\nfriction = 1\n', use_stage),
    "tiles.toml": (lambda: TILES, use_stage),
    "road.csv": (lambda: csv(np.column_stack([BEND, [8] * len(BEND)]), "x,y,z,width"), use_stage),
    "road.gpx": (lambda: gpx(BEND), use_stage),
    "road.geojson": (geojson, use_stage),
    "scene.toml": (lambda: SCENE, lambda path: build(load_scene(path)).step(3)),
    "body.obj": (lambda: BOX.export(file_type="obj"), use_model),
    "body.gltf": (gltf, use_model),
    "body.glb": (lambda: BOX.export(file_type="glb"), use_model),
}


def try_damaged(path, use, count):
    """Gives how many of the copies were refused."""
    whole, trials, refused = path.read_bytes(), Trials(), 0
    use(path)
    for data, what in damaged(whole, count):
        path.write_bytes(data)
        with trials.of(what):
            use(path)
        refused += trials.refused
    trials.check()
    return refused


@pytest.mark.parametrize("name", FILES)
def test_a_users_damaged_file_is_refused_or_works(name):
    make, use = FILES[name]
    Path(name).write_bytes(content.encode() if isinstance(content := make(), str) else content)
    assert try_damaged(Path(name), use, 8)


def test_damaged_settings_stop_nothing():
    save_settings(load_settings([]), [])
    assert not try_damaged(settings_file(), lambda _: save_settings(load_settings([]), []), 10)


@pytest.mark.parametrize("suffix", [".toml", ".replay"])
def test_a_damaged_best_time_or_ghost_stops_nothing(suffix):
    run = steady_run()
    records = Records(short_stage(), 1, [])
    records.offer("car", 30.0, [10.0, 20.0], run.of_one_car(0))

    def find(_):
        assert records.find("car").best.time_s > 0

    assert not try_damaged(records.path("car").with_suffix(suffix), find, 20)


def test_damaged_unsaved_changes_stop_nothing():
    draft = Draft("rally_awd")
    draft.change({"chassis.mass": 999, "gearbox.gears": 4})
    draft.keep_safe()
    assert not try_damaged(draft._safe_place, lambda _: Draft("rally_awd"), 20)


def test_a_damaged_journal_is_passed_over():
    journal = Journal(Path("job.partial"))
    for first in (0, 2):
        journal.add("job", first + np.arange(2), np.ones(2, RESULT))

    def resume(path):
        results, known = Journal(path).recall("job", 4)
        assert np.isfinite(results["progress"][known]).all()

    try_damaged(journal.path, resume, 50)


def test_a_damaged_cached_stage_is_built_again(monkeypatch):
    monkeypatch.setattr("tsim.constants.SLOW_BUILD", 0)
    Path("stage.toml").write_text(STAGE)
    heights = tsim.Stage.load("stage.toml")._terrain.heights

    def load(_):
        assert np.array_equal(tsim.Stage.load("stage.toml")._terrain.heights, heights)

    assert not try_damaged(next(Path("stages").iterdir()), load, 2)


def members_of(path):
    """An archive's arrays and JSON."""
    with zipfile.ZipFile(path) as archive:
        data = {name: archive.read(name) for name in archive.namelist()}
    return {
        name: np.load(io.BytesIO(data[name])) if ".npy" in name else json.loads(data[name]) for name in data
    }


def write_members(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, member in members.items():
            with archive.open(name, "w") as file:
                if isinstance(member, np.ndarray):
                    np.save(file, member)
                else:
                    file.write(json.dumps(member).encode())


def snapshot_file(path):
    sim = crash(tsim.Stage.generate(3, length=400))
    sim.snapshot().save(path)

    def use():
        sim.restore(tsim.Snapshot.load(path))
        sim.step(3)
        sim.contacts()

    return use


def failure_file(path):
    scene = tsim.Scene(tsim.Stage.plane())
    scene.add_car(tsim.CarSetup.load("rally_awd"))
    sim = scene.build()
    stress.save_failure(sim, stress.Failure(0, "", 0, sim.snapshot()), path)
    return lambda: stress.load_failure(path, "auto").step(3)


def replay_file(path):
    run = steady_run(seconds=0.2)
    run.save(path)

    def use():
        replay = Replay.load(path)
        stage = short_stage() if replay.stage_text == run.stage_text else replay.stage()
        Director(replay, stage, 0, "chase").shot(0.1)

    return use


def older_snapshot_file(path):
    """Another release takes only the state that has public names."""
    use, members = snapshot_file(path), members_of(path)
    members["snapshot.json"]["release"] = "0.0.1"
    write_members(path, {name: member for name, member in members.items() if not name.startswith("exact.")})
    return use


@pytest.mark.parametrize("make", [snapshot_file, older_snapshot_file, failure_file, replay_file])
def test_an_archive_with_odd_contents_is_refused_or_works(make):
    path, trials = Path("archive"), Trials()
    use = make(path)
    write_members(path, members := members_of(path))
    use()
    for changed, what in damaged_members(members, 20):
        write_members(path, changed)
        with trials.of(what):
            use()
    trials.check()


@pytest.mark.parametrize(
    ("name", "text", "use", "cause"),
    [
        ("car.toml", 'extends =\xa0"rally_awd"', tsim.CarSetup.load, "line 1.*no-break spaces"),
        ("scene.toml", "", load_scene, "holds no scene"),
        ("body.gltf", '{\n"asset": {},}', load_model, "line 2"),
        ("stage.toml", "\n" * 300_000 + "?", tsim.Stage.load, "line 300001"),
    ],
    ids=["pasted", "empty", "trailing comma", "blank lines"],
)
def test_a_slip_in_saving_is_named(name, text, use, cause):
    Path(name).write_text(text, encoding="utf-8")
    with pytest.raises(tsim.InputError, match=cause):
        use(name)


def test_a_tile_map_and_a_plane_may_be_typed_as_loosely_as_a_road():
    Path("tiles.toml").write_text(f'biome = "Snow"\n{TILES}')
    Path("plane.toml").write_text('  [ plane ]\n  surface = "ICE"')
    assert [tsim.Stage.load(name).biome for name in ("tiles.toml", "plane.toml")] == ["snow", "snow"]
