"""`tsim compare` and `tsim fit`, and a log in the game and the tuner."""

import json
import runpy
from pathlib import Path

import bicycle
import numpy as np
import pytest

import tsim
from tsim.game.log_ghost import LogGhost
from tsim.lab.fitting import rig
from tsim.lab.fitting.windows import cut
from tsim.lab.log_on_stage import locate

CAR = tsim.CarSetup.load("rally_awd").without_assists()
FERRARI = "[chassis]\nmass = 982\nwheelbase = 2.4\nfront_weight_fraction = 0.4458\ntrack = 1.35\n"
MODEL = 'extends = "model_car"\nchassis.mass = 5.1\n'


@pytest.fixture
def secret(command):
    """The values of the car that drove session.csv, where they are not those of car.toml."""
    CAR.save("car.toml")
    return runpy.run_path(Path(__file__).parents[2] / "docs" / "examples" / "make_log.py")["SECRET"]


def answer(command, line):
    status, out, err = command(*line.split(), "--json")
    assert status == 0, err
    return json.loads(out)


def test_the_car_that_drove_a_log_misses_it_only_by_its_noise(command, secret):
    CAR.replace(secret).save("true.toml")
    true, other = (
        answer(command, f"compare {name}.toml session.csv --plot a.png") for name in ("true", "car")
    )
    assert true["yaw_rate_rms_deg_per_s"] < 1.5 * np.degrees(0.005) < other["yaw_rate_rms_deg_per_s"] / 3
    assert true["sideslip_rms_deg"] < 1.5 * np.degrees(0.002)

    rows = np.loadtxt("session.csv", delimiter=",", skiprows=1) * [1, 3.6, -np.degrees(16), np.degrees(1), 1]
    np.savetxt(
        "wheel.csv",
        rows[:, :4],
        delimiter=";",
        header="Time;Speed (km/h);Steering wheel (deg);Yaw rate (deg/s)",
    )
    given, found = (
        answer(command, f"compare true.toml wheel.csv {flag}") for flag in ("--steering-ratio 16", "")
    )
    assert "sideslip_rms_deg" not in given and given["yaw_rate_rms_deg_per_s"] < 0.5
    assert found["yaw_rate_rms_deg_per_s"] < 1


def test_it_recovers_a_known_car(command, secret):
    found = answer(command, "fit car.toml session.csv --out fitted.toml --generations 20")
    fitted = tsim.CarSetup.load("fitted.toml")
    assert {key: fitted[key] for key in secret} == pytest.approx(secret, rel=0.05)
    assert fitted == CAR.replace(found["changes"]) and not set(found["undetermined"]) & set(secret)
    assert found["after"]["yaw_rate_rms_deg_per_s"] < found["before"]["yaw_rate_rms_deg_per_s"] / 3


def test_straight_driving_determines_nothing(command):
    time, random = np.arange(0, 40, 0.02), np.random.default_rng(1)
    rows = np.c_[time, 20 + 5 * np.sin(time / 4), random.normal(0, (0.0005, 0.005, 0.002), (len(time), 3))]
    np.savetxt("straight.csv", rows, delimiter=",", header="time,speed,steer_angle,yaw_rate,sideslip")
    status, out, _ = command("fit", "rally_awd", "straight.csv", "--generations", 5, "--out", "same.toml")
    assert status == 0 and "cannot determine any" in out
    assert tsim.CarSetup.load("same.toml") == tsim.CarSetup.load("rally_awd")


def test_a_stopped_fit_resumes(command, secret, monkeypatch):
    line, run, calls = (
        "fit car.toml session.csv --vary tyres.front.grip --generations 4 --out a.toml",
        rig.Trial.run,
        [],
    )

    def stopping(*arguments):
        calls.append(1)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return run(*arguments)

    monkeypatch.setattr(rig.Trial, "run", stopping)
    assert command(*line.split())[0] == 130
    assert "tyres.front.grip" in answer(command, line)["changes"] and len(calls) == 5


@pytest.mark.parametrize(
    ("known", "name"), [(FERRARI, "ferrari_250lm"), (MODEL, "model_car_drift")], ids=["ferrari", "model"]
)
def test_a_real_car_is_predicted_better_than_by_a_linear_model(command, public_data, known, name):
    Path("car.toml").write_text(known)
    setup, log = tsim.CarSetup.load("car.toml"), public_data / "logs" / f"{name}.csv"
    after = answer(command, f"fit car.toml {log} --generations 40")["after"]
    linear = bicycle.figures(setup, cut(tsim.Log.load(log), setup, None, []))
    assert np.mean([(after[key] / linear[key]) ** 2 for key in after]) < 0.85
    assert known == MODEL or (after["yaw_rate_rms_deg_per_s"] < 2 and after["sideslip_rms_deg"] < 0.6)


def test_a_log_is_found_on_its_road_whatever_its_origin_and_drives_as_a_ghost(tmp_path):
    stage = tsim.Stage.generate(3, length=700, biome="tarmac", closed=True)
    scene = tsim.Scene(stage, laps=2)
    scene.add_car(CAR, driver="auto")
    sim = scene.build()
    with sim.record(["position", "speed", "progress"]) as run:
        sim.step(60 * 80)
    time, x, y, _, speed, progress = run.columns().values()
    np.savetxt(
        tmp_path / "laps.csv", np.c_[time, x + 900, y - 400, speed], delimiter=",", header="time,x,y,speed"
    )
    log = tsim.Log.load(tmp_path / "laps.csv")
    located = locate(log, stage)
    start = np.interp(located.time[0] + time[0], time, progress)
    assert start == pytest.approx(stage.length, abs=4)  # The flying lap.
    assert located.at("speed", np.array([300.0])) == pytest.approx(
        np.interp(stage.length + 300, progress, speed), abs=0.5
    )
    ghost, then = LogGhost(located, stage, CAR).poses(10), round((located.time[0] + 10) * 60)
    assert ghost.position[0] == pytest.approx(run["position"][then, 0, 0], abs=3.5)  # Within the road.
    with pytest.raises(tsim.InputError, match="not driven on"):
        locate(log, tsim.Stage.load("forest"))
