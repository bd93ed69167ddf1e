"""A user's function in an opponent's seat, and a script's run as a replay."""

import json
import sys

import numpy as np
import pytest
from posing import straight_road

import tsim
from tsim.game.replay import Replay

DRIVERS = """
def steady(seen):
    return [min(12 - seen[0], 1), seen[30] / 2, 0]

def with_rays(seen):
    assert seen.shape == (57 + 5 + 6,)
    return steady(seen)

with_rays.options = {"rays": 5, "opponents": 1}

def into_the_trees(seen):
    return [1, 0.3, 0]

def raises(seen):
    return steady(seen) if seen[0] < 5 else 1 / 0

def exits(seen):
    raise SystemExit

nan = lambda seen: [1, float("nan"), 0]
short = lambda seen: [1, 0]
words = lambda seen: "left"
number = 3
"""


@pytest.fixture
def race(command, tmp_path, monkeypatch):
    (tmp_path / "my_drivers.py").write_text(DRIVERS)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delitem(sys.modules, "my_drivers", raising=False)
    words = "rally", "--headless", "--stage", straight_road(tmp_path), "--players", 0, "--opponents", 2
    return lambda *more: command(*words, "--json", "--policy", *more)


@pytest.mark.parametrize("policy", ["my_drivers:steady", "my_drivers.py:with_rays"])
@pytest.mark.parametrize("event", [(), ("--event", 1)])
def test_it_drives_at_its_own_pace(race, policy, event):
    status, out, _ = race(policy, *event)
    computer, own = json.loads(out)["results"]
    assert status == 0 and (computer["name"], own["name"]) == ("Computer 1", policy.split(":")[1])
    assert own["time_s"] == pytest.approx(94 / 12 + 1.3, abs=0.6)


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        ("my_drivers:raises", "ZeroDivisionError: division by zero ("),
        ("my_drivers:exits", "SystemExit"),
        ("my_drivers:nan", "NaN"),
        ("my_drivers:short", "shape (2,)"),
        ("my_drivers:words", "'left'"),
        ("my_drivers:number", "not a function"),
        ("my_drivers:missing", "no attribute 'missing'"),
        ("nowhere:drive", "No module named 'nowhere'"),
        ("nowhere.py:drive", "no file"),
        ("my_drivers", "MODULE:FUNCTION"),
    ],
)
def test_a_bad_one_ends_with_its_cause(race, policy, cause):
    status, out, err = race(policy)
    assert (status, out) == (2, "") and cause in err and "Traceback" not in err


def test_the_recording_is_kept_up_to_its_fault(race):
    assert race("my_drivers:raises", "--record", "run.replay")[0] == 2
    assert Replay.load("run.replay").frames["speed"][-1, 0] == pytest.approx(5, abs=0.7)


def test_a_script_saves_one_world_as_a_replay_through_a_reset(tmp_path):
    scene = tsim.Scene(tsim.Stage.plane())
    scene.add_car(tsim.CarSetup.load("rally_awd"), position=(0, 0))
    scene.add_box((1, 1, 1), (0, 9, 3))
    sim = scene.build(worlds=3)
    with tsim.record_replay(sim, tmp_path / "run.replay", world=2):
        sim.cars.drive(throttle=[0, 0, 1])
        sim.step(60)
        there = sim.cars.position[2], sim.bodies.position[2]
        sim.reset()
        sim.step(30)
    replay = Replay.load(tmp_path / "run.replay")
    assert replay.duration == 1.5 and there[0][0, 0] > 1 > replay.poses(1.5).position[0, 0]
    assert np.allclose([replay.poses(1).position, replay.poses(1).body_position], there, atol=1e-4)
    with (
        pytest.raises(tsim.InputError, match="cannot be written"),
        tsim.record_replay(sim, tmp_path / "no" / "a"),
    ):
        pass
