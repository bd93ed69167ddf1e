import csv

import numpy as np
import pytest

import tsim
from tsim.lab.history import COMPUTER
from tsim.lab.slices import Sliced
from tsim.lab.what_if import spread, what_if
from tsim.lab.workbench import Workbench

CAR = tsim.CarSetup.load("rally_awd")


@pytest.fixture(scope="module")
def stage():
    return tsim.Stage.load("proving_ground")


@pytest.fixture
def bench(stage):
    return Workbench(stage, CAR)


def by_hand(frame):
    return {"driver": "manual", "gear": "auto", "throttle": 1.0, "steer": 0.05 * np.sin(frame / 15)}


def drive(bench, frames, inputs=by_hand):
    bench.resume()
    for _ in range(frames):
        bench.step(inputs(bench.history.moments[-1].frame))
    return bench.sim.cars.position[0, 0]


def test_a_rewound_drive_repeats_itself_to_the_bit_unless_a_value_is_changed(bench):
    first = drive(bench, 150)
    bench.hold(61)
    assert bench.cursor == 60
    assert np.array_equal(drive(bench, 90), first)
    assert len(bench.history) == 151

    bench.hold(60)
    bench.tune(CAR.replace({"engine.max_torque": 150}))
    assert drive(bench, 90)[0] < first[0] - 1
    assert bench.history.undone("speed")[-1] > bench.history["speed"][-1]


def test_moving_the_centre_of_mass_gives_no_jolt_even_across_a_rewind(bench):
    drive(bench, 30, lambda _: by_hand(0) | {"throttle": 0})
    bench.tune(CAR.replace({"chassis.com_height": 0.8}))
    bench.hold(12)
    drive(bench, 30, lambda _: by_hand(0) | {"throttle": 0})
    assert np.abs(bench.history["wheel_travel_fl"]).max() < 1e-4
    assert bench.history["position_z"][[0, -1]] == pytest.approx([0.5, 0.8], abs=1e-3)


def test_the_history_holds_thirty_seconds_and_all_of_it_can_be_taken_up(bench):
    drive(bench, 1900, lambda _: COMPUTER)
    assert 30 <= np.ptp(bench.history["time"]) <= 30.1
    bench.hold(0)
    then = bench.history["progress"][0]
    bench.resume()
    assert bench.sim.cars.progress[0, 0] == then


def test_a_loop_times_each_pass_with_the_setup_that_it_had(bench):
    drive(bench, 150, lambda _: COMPUTER)
    bench.hold(60)
    bench.start_loop()
    while len(bench.passes) < 3:
        bench.step(by_hand(0))
        if len(bench.passes) == 2:
            bench.tune(CAR.replace({"chassis.mass": 2500}))
    first, second, heavy = bench.passes
    assert first.seconds == second.seconds == pytest.approx(1.5)
    assert heavy.seconds > 1.6
    assert heavy.setup["chassis.mass"] == 2500


@pytest.mark.parametrize("inputs", [by_hand, lambda _: COMPUTER], ids=["same inputs", "same driver"])
def test_b_keeps_level_with_its_like_and_the_gap_is_the_time_between_them(bench, inputs):
    drive(bench, 30, inputs)
    bench.compare(CAR)
    drive(bench, 30, inputs)
    assert bench.history["gap"][-1] == 0
    bench.tune(CAR.replace({"engine.max_torque": 150}))
    drive(bench, 120, inputs)
    time, a, b, gap = (bench.history[name][40:] for name in ("time", "progress", "b_progress", "gap"))
    assert gap[-1] == pytest.approx(time[-1] - np.interp(a[-1], b, time))
    assert gap[-1] > 0.2


def test_the_export_has_the_channels_of_a_recording(bench, tmp_path):
    with bench.sim.record() as log:
        drive(bench, 10)
    bench.export(tmp_path / "tuner.csv")
    log.to_csv(tmp_path / "script.csv")
    tuner, script = (
        list(csv.reader(path.read_text().splitlines())) for path in sorted(tmp_path.glob("*.csv"))[::-1]
    )
    assert tuner[0] == script[0]
    assert tuner[-1][1:] == script[-1][1:]


def test_a_parked_car_has_no_section(bench):
    with pytest.raises(tsim.InputError, match="must cover 5 m"):
        bench.start_loop()
    assert bench.loop is None


@pytest.mark.parametrize("same_inputs", [True, False])
def test_a_what_if_agrees_with_really_adopting_the_value(bench, same_inputs):
    inputs = by_hand if same_inputs else lambda _: COMPUTER
    end = drive(bench, 180, inputs)
    bench.hold(60)
    section, values = bench.section(), spread("chassis.mass", 800, 2500, 64)
    work = what_if(bench.stage, bench.setup, section, "chassis.mass", values, same_inputs=same_inputs)
    outcome = Sliced(work).finish()
    assert len(outcome.values) >= 64
    assert outcome.seconds[outcome.present] == pytest.approx(2, abs=1e-3)
    assert outcome.paths[outcome.present, 20] == pytest.approx(end, abs=1e-4)
    assert outcome.values[outcome.best] < 1300
    assert np.array_equal(bench.sim.cars.position[0, 0], end), "the car itself is left alone"

    bench.tune(CAR.replace({"chassis.mass": outcome.values[50]}))
    assert drive(bench, 120, inputs) == pytest.approx(outcome.paths[50, 20], abs=1e-4)


def test_copies_that_cannot_finish_have_no_time_and_are_never_the_best(bench):
    drive(bench, 150)
    values = np.array([0.0, 0.2])
    held = CAR.replace({"clutch.max_torque": 50, "chassis.mass": 5000, "gearbox.final_drive": 1.5})
    outcome = Sliced(what_if(bench.stage, held, bench.section(), "drivetrain.front_share", values)).finish()
    assert np.isnan(outcome.seconds).all()
    assert outcome.best is None


def test_b_must_be_the_same_kind_of_car(bench):
    with pytest.raises(tsim.InputError, match="another kind of car"):
        bench.compare(tsim.CarSetup.load("classic"))
    assert bench.rival is None


def test_values_are_round_and_in_range():
    assert spread("gearbox.gears", 6, 1, 64).tolist() == [1, 2, 3, 4, 5, 6]
    assert spread("brakes.bias", 0, 1, 64)[[0, 1, -1]].tolist() == [0, 0.016, 1]
    assert spread("brakes.bias", 0.5, 0.5, 64).tolist() == [0.5]
