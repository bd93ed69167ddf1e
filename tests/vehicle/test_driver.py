"""The computer driver, progress and timing."""

import math

import numpy as np
import pytest
from driving import PRESETS, bare, each_preset, on_plane, race, seconds, trace

import tsim


def solo(stage, *, worlds=1, laps=1, driver="auto"):
    scene = tsim.Scene(stage, laps=laps)
    scene.add_car(tsim.CarSetup.load("rally_awd"), driver=driver)
    return scene.build(worlds=worlds)


def circuit(folder, x, y):
    path = folder / "circuit.csv"
    np.savetxt(
        path, np.c_[x, y, 0 * x + 5, 0 * x + 5], delimiter=",", header="x_m,y_m,w_tr_right_m,w_tr_left_m"
    )
    return tsim.Stage.load(path)


@pytest.fixture
def eight(tmp_path):
    turn = np.linspace(0, math.tau, 200, endpoint=False) + 0.7
    return circuit(tmp_path, 130 * np.sin(turn), 60 * np.sin(2 * turn))


@pytest.mark.parametrize("name", ["forest", "snow", "tarmac"])
def test_each_preset_finishes_each_stage(name):
    stage = tsim.Stage.load(name)
    sim = each_preset(stage)
    race(sim, 300)
    assert np.isfinite(sim.cars.finish_time).all() and not sim.cars.recoveries.any()
    if name == "forest":
        assert stage.length / sim.cars.finish_time[0, 0] * 3.6 > 70


@pytest.mark.parametrize("seed", range(20))
def test_each_preset_finishes_generated_stages(seed):
    biome = ("forest", "snow", "tarmac")[seed % 3]
    sim = each_preset(tsim.Stage.generate(seed, length=1200, biome=biome, closed=seed % 4 == 3))
    race(sim, 150)
    assert np.isfinite(sim.cars.finish_time).all() and not sim.cars.recoveries.any()


def test_driver_plans_for_its_own_grip_and_brakes():
    sim = solo(tsim.Stage.generate(5, length=900), worlds=5)
    grip = [0.4, 0.7, 1.05, 1.4, 1.05]
    sim.cars.tune({"tyres.front.grip": grip, "tyres.rear.grip": grip, "brakes.torque": [5600] * 4 + [1000]})
    race(sim, 150)
    times = sim.cars.finish_time[:, 0]
    assert (np.diff(times[:4]) < 0).all() and times[4] > times[2]
    assert not sim.cars.recoveries.any()


@pytest.mark.parametrize("name", PRESETS)
def test_driver_catches_a_slide(name):
    sim = on_plane(bare(name), speed=22, surface="gravel")
    sim.cars.drive(driver="auto")
    sim.cars.push(torque=(0, 0, 1.7 * 60 * bare(name)["chassis.yaw_inertia"]))
    slip = np.abs(trace(sim, seconds(8), lambda: sim.cars.sideslip[0, 0]))
    assert math.radians(10) < slip.max() < math.radians(45) and slip[-1] < 0.02
    assert abs(sim.cars.offset) < 0.5 and not sim.cars.recoveries


def test_only_the_computer_is_put_back_when_stuck(eight):
    sim = solo(eight, worlds=2)
    sim.cars.place(progress=100)
    sim.cars.drive(driver="manual", where=np.array([False, True]))
    sim.cars.push(impulse=(0, 0, 6400))
    forward = np.array([math.cos(sim.cars.heading[0, 0]), math.sin(sim.cars.heading[0, 0]), 0])
    sim.cars.push(torque=forward * 3.6 * 60 * bare()["chassis.roll_inertia"])
    sim.step()
    sim.step(seconds(10))
    assert sim.cars.recoveries[:, 0].tolist() == [1, 0]
    assert sim.cars.speed[0] > 10 and sim.cars.on_road[0] and not sim.cars.wheel_load[1].any()


def test_progress_runs_on_through_a_crossing_and_over_the_line(eight):
    sim = solo(eight, laps=2)
    assert -10 < sim.cars.progress < 0
    progress, time = [sim.cars.progress[0, 0]], [0.0]
    while np.isnan(sim.cars.finish_time) and sim.time < 120:
        sim.step()
        progress.append(sim.cars.progress[0, 0])
        time.append(sim.time)
    assert np.diff(progress).min() > -0.01 and np.diff(progress).max() < 0.7
    assert sim.cars.finish_time == pytest.approx(
        np.interp(2 * eight.length, progress[-2:], time[-2:]), abs=1e-4
    )


def test_reversing_over_the_line_gains_no_lap(eight):
    sim = solo(eight, driver="manual")
    sim.cars.place(progress=5)
    sim.cars.drive(speed=-3)
    sim.step(seconds(4.5))
    assert -12 < sim.cars.progress < -3
    sim.cars.drive(speed=3)
    sim.step(seconds(6))
    assert 0 < sim.cars.progress < 15 and np.isnan(sim.cars.finish_time)


def test_progress_and_offset_are_the_roads_own(eight):
    sim = solo(eight, worlds=50, driver="manual")
    progress, offset = np.linspace(-30, 2 * eight.length, 50), np.linspace(-7, 7, 50)
    sim.cars.place(progress=progress, offset=offset)
    sim.step()
    np.testing.assert_allclose(sim.cars.progress[:, 0], progress, atol=0.03)
    np.testing.assert_allclose(sim.cars.offset[:, 0], offset, atol=0.03)
    assert (sim.cars.on_road[:, 0] == (np.abs(offset) < 5)).all()


def test_a_quicker_driver_overtakes_and_both_go_round_a_parked_car():
    scene, setup = tsim.Scene(tsim.Stage.generate(1, length=1500)), tsim.CarSetup.load("rally_awd")
    for driver, skill in (("manual", 1), ("auto", 0), ("auto", 1)):
        scene.add_car(setup, driver=driver, skill=skill)
    sim = scene.build()
    sim.cars.place(progress=[90, 20, 0])
    sim.cars.drive(brake=1)
    places = trace(sim, seconds(60), lambda: sim.cars.position[0])
    parked, slow, quick = sim.cars.progress[0]
    assert quick > slow + 20 > parked + 500
    assert (
        np.linalg.norm(places - np.roll(places, 1, axis=1), axis=-1).min() > 1.9
        and not sim.cars.recoveries.any()
    )


def test_a_full_field_finishes_and_parks():
    stage = tsim.Stage.generate(2, length=700)
    scene = tsim.Scene(stage, props=True)
    for car in range(67):
        scene.add_car(tsim.CarSetup.load(PRESETS[car % 3]), driver="auto", skill=car * 7 % 10 / 9)
    sim = scene.build()
    assert sim.cars.progress.max() < 0
    race(sim, 120)
    assert np.isfinite(sim.cars.finish_time).all() and sim.cars.recoveries.sum() <= 2
