import json
import zipfile

import numpy as np
import pytest
from posing import BLUE, RED, short_stage, steady_run

import tsim
from tsim.game import replay as replays
from tsim.game.director import CAMERAS, Director
from tsim.game.replay import Replay
from tsim.render.meshes.car_shape import CarShape
from tsim.render.meshes.mesh import box, solid
from tsim.render.poses import CarLook, Cast


@pytest.fixture
def saved(tmp_path):
    steady_run().save(tmp_path / "run.replay")
    return tmp_path / "run.replay"


def rewrite_header(path, **changes):
    with zipfile.ZipFile(path) as file:
        members = {name: file.read(name) for name in file.namelist()}
    members["replay.json"] = json.dumps(json.loads(members["replay.json"]) | changes)
    with zipfile.ZipFile(path, "w") as file:
        for name, data in members.items():
            file.writestr(name, data)


def test_a_saved_replay_gives_back_the_run_between_its_frames_too(saved):
    replay = Replay.load(saved)
    assert (replay.names, replay.duration) == (("First", "Second"), 2.0)
    assert [look.colour for look in replay.cast.cars] == [RED, BLUE]
    assert replay.stage()._key == short_stage()._key
    expected = short_stage().road([20 * 1.01, 20 * 1.01 - 8]).position + np.array([0, 0, 0.5])
    assert replay.poses(1.01).position == pytest.approx(expected, abs=0.01)
    assert replay.dash(1.01).progress == pytest.approx([20, 12])


def test_before_the_start_and_after_the_end_all_stands_still():
    replay = steady_run()
    assert (replay.poses(-5).position == replay.poses(0).position).all()
    assert (replay.poses(99).position == replay.poses(2).position).all()


def test_a_replay_carries_the_users_own_body(tmp_path):
    body = solid(box((0, 0, 0), (4, 2, 1)), (0, 1, 0)) + solid(box((0, 0, 1), (1, 1, 2)), paint=1)
    steady_run(cast=Cast((CarLook(CarShape(length=5), RED, body),) * 2)).save(tmp_path / "own.replay")
    look = Replay.load(tmp_path / "own.replay").cast.cars[1]
    assert look.shape.length == 5
    assert all(
        (getattr(look.model, part) == getattr(body, part)).all() for part in ("corners", "colours", "paint")
    )


def test_surfaces_are_kept_by_name(saved):
    rewrite_header(saved, surfaces=["gravel"])
    assert (Replay.load(saved).poses(1).surface == list(replays.SURFACES).index("gravel")).all()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format": 3}, "Upgrade tsim"),
        ({"laps": 0}, "laps"),
        ({"cars": []}, "cars"),
        ({"surfaces": []}, "surface"),
    ],
)
def test_a_wrong_header_is_refused_with_its_cause(saved, changes, cause):
    rewrite_header(saved, **changes)
    with pytest.raises(tsim.InputError, match=f"run.replay: .*{cause}"):
        Replay.load(saved)


def test_any_damage_gives_the_replay_or_an_input_error(saved):
    whole, random, refused = saved.read_bytes(), np.random.default_rng(0), 0
    frames = Replay.load(saved).frames.tobytes()
    for trial in range(200):
        data = bytearray(whole)
        at = random.integers(len(whole) - 200 if trial % 2 else 0, len(whole))  # The directory is at the end.
        data[at] ^= random.integers(1, 256)
        saved.write_bytes(data[:at] if trial % 5 == 0 else data)
        try:
            assert Replay.load(saved).frames.tobytes() == frames
        except tsim.InputError:
            refused += 1
    assert refused > 100


def test_recording_stops_at_its_limit(monkeypatch):
    monkeypatch.setattr("tsim.game.replay_frames.MAX_REPLAY_BYTES", 10 * replays.frame_type(2, 0).itemsize)
    assert len(steady_run().frames) == 10


def test_one_car_can_be_taken_out():
    replay = steady_run()
    second = replay.of_one_car(1)
    assert second.names == ("Second",)
    assert (second.poses(1).position == replay.poses(1).position[1:]).all()


@pytest.mark.parametrize("camera", [name for name in CAMERAS if name != "bonnet"])
def test_every_camera_has_its_car_in_the_picture(camera):
    director = Director(steady_run(seconds=8), short_stage(), car=1, camera=camera)
    for time in np.arange(0, 8, 0.1):
        poses, view = director.shot(time)
        assert (np.abs(view.project(poses.position[1], 16 / 9) - 0.5) < 0.45).all()


def test_a_shape_that_cannot_be_drawn_is_refused(saved):
    car = {"name": "Flat", "colour": RED, "shape": {"height": 1e-30}, "model": None}
    rewrite_header(saved, cars=[car, car])
    with pytest.raises(tsim.InputError, match="damaged"):
        Replay.load(saved)
