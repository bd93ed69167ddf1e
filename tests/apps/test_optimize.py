import json
import sys

import numpy as np
import pytest
from fleets import SHORT_STAGE, count_batches

import tsim
from tsim.lab import optimize as lab
from tsim.lab import trials

pytest.importorskip("cmaes")
SMALL = "--generations 4 --population 8 --repeats 2"


@pytest.fixture
def optimize(command, tmp_path, monkeypatch):
    """For a car whose gearing is far too long."""
    monkeypatch.setattr(lab, "CHECK_SEEDS", 4)
    (tmp_path / "short.toml").write_text(SHORT_STAGE)
    (tmp_path / "long.toml").write_text(
        'extends = "rally_awd"\ngearbox.final_drive = 1.5\nengine.max_torque = 200\n'
    )
    return lambda arguments: command("optimize", "long.toml", "--stage", "short.toml", *arguments.split())


def test_it_mends_the_gearing_and_is_judged_by_fresh_drivers(optimize, monkeypatch):
    seeds, drive = [], trials.drive
    monkeypatch.setattr(
        trials, "drive", lambda trial, runs, *rest: seeds.append(set(runs.seeds)) or drive(trial, runs, *rest)
    )
    status, out, _ = optimize(f"{SMALL} --vary gearbox.final_drive --out best.toml --json")
    found, best, old = json.loads(out), tsim.CarSetup.load("best.toml"), tsim.CarSetup.load("long.toml")
    assert status == 0
    assert best == old.replace(found["changes"])
    assert best["gearbox.final_drive"] > 2
    assert found["best_time_s"] < 0.95 * found["baseline_time_s"]
    assert found["effects"].keys() == found["changes"].keys()
    assert all(effect["gain_s"] > 3 * effect["error_s"] > 0 for effect in found["effects"].values())
    assert seeds[-1].isdisjoint(set.union(*seeds[:-1]))

    scene = tsim.Scene(tsim.Stage.load("short.toml"))
    scene.add_car(best, driver="auto")
    sim = scene.build(worlds=4, seed=sorted(seeds[-1]))
    trials.practise(sim)
    sim.step(60 * 30)
    assert sim.cars.finish_time.mean() == pytest.approx(found["best_time_s"], abs=1e-3)


def test_a_stopped_search_resumes_to_the_same_setup(optimize, monkeypatch):
    whole = count_batches(monkeypatch)
    optimize(f"{SMALL} --out whole.toml")
    count_batches(monkeypatch, 3)
    assert optimize(f"{SMALL} --out a.toml")[0] == 130
    rest = count_batches(monkeypatch)
    status, out, _ = optimize(f"{SMALL} --out a.toml")
    assert (status, rest, "faster" in out) == (0, whole[3:], True)
    assert tsim.CarSetup.load("a.toml") == tsim.CarSetup.load("whole.toml")


def test_with_no_gain_nothing_is_changed(optimize):
    status, out, _ = optimize(
        "--generations 1 --population 4 --repeats 1 --vary gearbox.reverse --out same.toml"
    )
    assert (status, "No clear difference" in out) == (0, True)
    assert tsim.CarSetup.load("same.toml") == tsim.CarSetup.load("long.toml")


@pytest.mark.parametrize("name", ["rally_awd", "rally_rwd", "rally_fwd", "classic"])
def test_by_default_it_is_the_same_car(name):
    setup = tsim.CarSetup.load(name)
    varied = {each.key: each for each in lab.adjustable(setup)}
    assert not [key for key in varied if key.endswith(("grip", "mass", "max_torque", "power_kw"))]
    assert ("drivetrain.front_share" in varied) == (name == "rally_awd")
    for key, each in varied.items():
        assert each.low <= setup[key] <= each.high
        assert [setup.replace({key: end})[key] for end in each.at(np.array([0, 1]))] == [each.low, each.high]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--vary brakes.bais", "Did you mean"),
        ("--vary brakes.bias=0:1:5", "KEY=LOW:HIGH"),
        ("--vary brakes.bias=1:1", "LOW below HIGH"),
        ("--vary classic.top_speed", "a rally car has no"),
        ("--population 1", "--population"),
        ("--out long.toml", "overwrite"),
        ("--out short.toml", "overwrite"),
        ("--out nowhere/a.toml", "no folder"),
    ],
)
def test_bad_input_is_refused_before_any_work(optimize, monkeypatch, arguments, cause):
    driven = count_batches(monkeypatch)
    status, out, err = optimize(arguments)
    assert (status, out, driven) == (2, "", [])
    assert cause in err


def test_a_missing_library_names_its_extra(optimize, monkeypatch):
    monkeypatch.setitem(sys.modules, "cmaes", None)
    status, _, err = optimize(SMALL)
    assert (status, "tsim-rally[optimize]" in err) == (1, True)


def test_a_wing_that_it_adds_costs_drag(optimize, monkeypatch):
    seen, drive = [], trials.drive
    monkeypatch.setattr(
        trials,
        "drive",
        lambda trial, runs, *rest: seen.append((trial.keys, runs.values)) or drive(trial, runs, *rest),
    )
    assert optimize(f"{SMALL} --vary aerodynamics.rear_downforce_area=0.3:2 --out best.toml")[0] == 0
    car = tsim.CarSetup.load("long.toml")
    front, rear = (car[f"aerodynamics.{axle}_downforce_area"] for axle in ("front", "rear"))
    assert {keys for keys, _ in seen} == {("aerodynamics.rear_downforce_area", "aerodynamics.drag_area")}
    wing, drag = np.concatenate([values for _, values in seen]).T
    induced = ((front + wing) ** 2 - (front + rear) ** 2) / (np.pi * car["chassis.width"] ** 2)
    assert np.ptp(wing) > 0.3 and drag == pytest.approx(car["aerodynamics.drag_area"] + induced, abs=1e-3)
