"""Files as people typed them and as each release wrote them. Every later release must open them whole."""

import json
import shutil
import tomllib
import zipfile
from pathlib import Path

import numpy as np
import pytest
from scene_files import build, load_scene

import tsim
from tsim.game.event import Event, latest_unfinished
from tsim.game.records import Records
from tsim.game.replay import Replay
from tsim.game.settings import load_settings, save_settings
from tsim.io.values import flatten
from tsim.lab import stress
from tsim.lab.journal import Journal
from tsim.simulation.snapshots import snapshot_file
from tsim.ui.tuner.draft import Draft

TYPED = Path(__file__).parent / "typed"
RELEASES = sorted((TYPED.parent / "written").iterdir())
after_the_first = pytest.mark.parametrize(
    "written", RELEASES[1:], ids=lambda folder: folder.name, indirect=True
)


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def written(request, tmp_path, home, monkeypatch):
    """A copy in the test's own folder, as a later release meets it."""
    monkeypatch.setattr(snapshot_file, "__version__", "later")
    return shutil.copytree(request.param, tmp_path, dirs_exist_ok=True)


def values(path):
    tables = tomllib.loads(path.read_text(encoding="utf-8"))
    return flatten({key: value for key, value in tables.items() if key not in ("format", "extends")})


def holds(model, given):
    """Whether all that is given is in the model, which may have gained keys."""
    if isinstance(given, dict):
        return all(holds(flatten(model)[key], value) for key, value in given.items())
    if isinstance(given, list):
        return len(model) == len(given) and all(map(holds, model, given))
    return model == given


def test_setups(written):
    for path in (written / "setup.toml", written / "classic.toml", TYPED / "extends.toml"):
        assert holds(tsim.CarSetup.load(path)._values, values(path))


def test_a_written_stage_is_the_same_road(written):
    stage, given = tsim.Stage.load(written / "stage.toml"), values(written / "stage.toml")
    assert holds(stage._source.model_dump(), given)
    points = np.array(given["road.points"])
    assert stage.height(*points[:, :2].T) == pytest.approx(points[:, 2], abs=0.1)
    assert stage.road(30).width_left == pytest.approx(6)


def test_typed_stages():
    road, generated, tiles, plane = (
        tsim.Stage.load(TYPED / f"{name}.toml") for name in ("road", "generated", "tiles", "plane")
    )
    assert road.closed and road.road(100).width_left == pytest.approx(4.5)
    assert [10, 12] in road._props.position[:, :2].round(3).tolist()
    assert (generated.biome, generated.length) == ("snow", pytest.approx(300, abs=2))
    assert tiles.closed and 180 < tiles.length < 220  # The corners of 80 by 30 m are rounded.
    assert plane.height(10, 0) == pytest.approx(10 * np.tan(np.radians(5)))


def test_a_scene_and_its_snapshot(written):
    sim = build(load_scene(TYPED / "scene.toml"), worlds=2)
    sim.restore(tsim.Snapshot.load(written / "snapshot.npz"))
    with np.load(written / "snapshot.npz") as file:
        public = [name for name in file if name.partition(".")[0] in ("cars", "bodies", "particles")]
        found = {name: getattr(getattr(sim, name.split(".")[0]), name.split(".")[1], None) for name in public}
        found = {name: array for name, array in found.items() if array is not None}
        assert len(found) >= 24
        for name, array in found.items():
            np.testing.assert_allclose(array, file[name], rtol=1e-4, atol=1e-3, err_msg=name)
        assert sim.particles.broken.sum() == len(file["sticks.broken"]) > 0
    assert sim.world_time * 60 == pytest.approx([40, 40])


def test_a_stress_runs_failure(written):
    cars = stress.load_failure(written / "failure.npz", "auto").cars
    assert cars.progress[0] == pytest.approx([50, 80], abs=0.1) and cars.speed[0] == pytest.approx([10, 10])
    assert (cars.parameter("brakes.bias") == 0.25).all()


def test_a_replay(written):
    replay = Replay.load(written / "race.replay")
    assert (replay.names, replay.laps, replay.duration, replay.stage().name) == (
        ("Player 1",),
        2,
        0.5,
        "Sample",
    )
    assert len(replay.cast.cars[0].model) == 12 and len(replay.cast.bodies) == 7
    assert replay.poses(0).body_position[3] == pytest.approx([0, 14, 2])
    with np.load(written / "race.replay") as file:
        for name in set(file["frames"].dtype.names) - {"surface"}:
            np.testing.assert_array_equal(replay.frames[name], file["frames"][name])


def test_the_games_own_files(written, home):
    remarks = []
    assert holds(load_settings(remarks).model_dump(), values(home / "settings.toml"))
    record = Records(tsim.Stage.load(written / "stage.toml"), 2, remarks).find("rally_awd")
    assert (record.best.time_s, record.best.splits_s) == (30.5, (10, 20))
    assert record.ghost.dash(1).finish_time == [30.5] and remarks == []
    assert Draft("rally_awd").unsaved == {"brakes.bias": 0.25}


@after_the_first
def test_a_scene_with_joints_and_its_snapshot(written):
    sim = build(load_scene(written / "jointed.toml"))
    sim.restore(tsim.Snapshot.load(written / "jointed.npz"))
    with np.load(written / "jointed.npz") as file:
        assert sim.bodies.position == pytest.approx(file["bodies.position"], abs=1e-3)
    assert len(sim.joints) and not sim.joints.broken.any()


@after_the_first
def test_an_unfinished_rally(written):
    remarks = []
    rally = Event(latest_unfinished(remarks), remarks)
    assert [(entry.times_s, entry.retired) for entry in rally.entries] == [((100.5,), ()), ((160.5,), (1,))]
    assert rally.entries[0].damage == (0.5, 0, 0, 0.25) and rally.setups[0]["brakes.bias"] == 0.25
    assert remarks == []


def test_a_journal(written):
    results, known = Journal(written / "journal.partial").recall("job", 3)
    assert known.tolist() == [True, False, True]
    assert results[2].tolist() == (61.5, 1, 0, 40, 0.5) and np.isnan(results["time"][0])


# ---- Files from a newer release ----


def make_newer(path):
    """With a part that this release cannot parse, besides. Gives its bytes."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            (name,) = (name for name in archive.namelist() if name.endswith(".json"))
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr(name, json.dumps({"format": 99}))
    elif path.suffix == ".toml":
        path.write_text("format = 99\nsyntax = <new>\n")
    else:
        path.write_text('{"format": 99}')
    return path.read_bytes()


def test_a_newer_file_is_refused_by_name_and_never_replaced(written, command):
    setup, replay = tsim.CarSetup.load("rally_awd"), Replay.load(written / "race.replay")
    snapshot = tsim.Snapshot.load(written / "snapshot.npz")
    uses = {
        "setup.toml": (tsim.CarSetup.load, setup.save, load_scene),
        "stage.toml": (tsim.Stage.load,),
        "snapshot.npz": (tsim.Snapshot.load, snapshot.save),
        "race.replay": (Replay.load, replay.save),
        "journal.partial": (Journal,),
    }
    for name, calls in uses.items():
        newer = make_newer(written / name)
        for call in calls:
            with pytest.raises(tsim.InputError, match=f"{name}: has format 99.*Upgrade"):
                call(written / name)
        assert (written / name).read_bytes() == newer
    status, _, err = command("stage", "tiles", "--out", "stage.toml")
    assert status == 2 and "stage.toml: has format 99" in err


def test_the_game_plays_on_among_newer_files_and_leaves_them(written, home):
    def files():
        return {path: path.read_bytes() for path in home.rglob("?*.*")}

    before, remarks = {path: make_newer(path) for path in files()}, []
    save_settings(load_settings(remarks), remarks)
    records = Records(tsim.Stage.load(written / "stage.toml"), 2, remarks)
    assert records.offer("rally_awd", 20.0, [], Replay.load(written / "race.replay"))
    draft = Draft("rally_awd")
    for edit in (lambda: draft.change({"brakes.bias": 0.5}), draft.undo):
        edit()
        draft.keep_safe()
    if any(path.parent.name == "rallies" for path in before):
        assert latest_unfinished(remarks) is None
    assert files() == before
    assert all(
        any(f"{path.name}: has format 99" in text for text in remarks + draft.remarks) for path in before
    )
