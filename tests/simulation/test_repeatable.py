"""Worlds, resets, snapshots, threads and devices."""

import numpy as np
import pytest
from driving import bare, first_and_second_race, seconds, short_run, state_of
from elsewhere import elsewhere

import tsim

STAGE = tsim.Stage.generate(3, length=400)


def two_cars(**build):
    scene = tsim.Scene(STAGE, props=True)
    scene.add_car(tsim.CarSetup.load("rally_awd"), driver="auto")
    scene.add_car(bare("rally_rwd"))
    return scene.build(**build)


def crash(sim):
    sim.cars.drive(throttle=1, steer=0.3, gear=2)
    sim.cars.push(impulse=(0, 0, 5000), torque=(60_000, 40_000, 0))
    sim.step()
    sim.step(70)
    assert sim.cars.impact.min() > 0 and len(sim.contacts().world)


def test_a_car_is_bit_equal_in_any_world_and_on_any_threads():
    alone = short_run("auto")[3]
    np.testing.assert_array_equal(short_run("auto", 4096)[3], alone)
    on_cpu = [elsewhere({"TSIM_THREADS": threads}, short_run, "cpu", 300)[3] for threads in "12"]
    np.testing.assert_array_equal(*on_cpu)


def test_software_vulkan_agrees_with_the_cpu(vulkan):
    """Within 1 cm and 1 cm/s after 2 s. They round differently, and a landing enlarges that."""
    here, there = short_run("auto"), elsewhere({}, short_run, "vulkan")
    assert here[2][0] > 0.9 and here[2][1] < -0.9
    np.testing.assert_allclose(there[0], here[0], atol=0.01, rtol=0)
    np.testing.assert_allclose(there[1], here[1], atol=0.01, rtol=0)


def test_a_reset_after_a_crash_is_bit_equal_to_a_fresh_run():
    fresh, used = two_cars(), two_cars(worlds=3)
    crash(used)
    untouched = state_of(used, 0)
    used.reset([1])
    np.testing.assert_array_equal(state_of(used, 0), untouched)
    for sim in (fresh, used):
        sim.step(500)
    np.testing.assert_array_equal(state_of(used, 1), state_of(fresh))
    np.testing.assert_array_equal(used.bodies.position[1], fresh.bodies.position[0])
    assert used.world_time * 60 == pytest.approx([571, 500, 571]) and used.time * 60 == pytest.approx(571)


def test_a_snapshot_in_mid_crash_plays_on_bit_equal_in_another_simulation():
    first, second = two_cars(worlds=2, seed=[4, 5]), two_cars(worlds=40)
    crash(first)
    second.step(20)
    second.restore(first.snapshot(worlds=[1]), worlds=np.arange(40) > 2)
    for sim in (first, second):
        sim.step(200)
    for world in (3, 39):
        np.testing.assert_array_equal(state_of(second, world), state_of(first, 1))
        assert second.world_time[world] == first.world_time[1]
    assert second.world_time[0] * 60 == pytest.approx(220)


def test_a_snapshot_of_several_worlds_goes_back_where_it_came_from():
    sim = two_cars(worlds=4, seed=np.arange(4))
    sim.step(100)
    before, whole, part = sim.cars.position, sim.snapshot(), sim.snapshot([3, 1])
    for snapshot, worlds, restored in ((part, None, [1, 3]), (whole, [2], [2]), (whole, None, [0, 1, 2, 3])):
        sim.step(10)
        sim.restore(snapshot, worlds)
        assert np.flatnonzero((sim.cars.position == before).all(axis=(1, 2))).tolist() == restored


def test_tuned_parameters_outlast_reset_and_restore():
    sim = two_cars()
    snapshot = sim.snapshot()
    sim.cars.tune({"chassis.mass": 2000, "chassis.com_height": 0.7})
    sim.restore(snapshot)
    sim.reset()
    sim.cars.drive(driver="manual", brake=1)
    sim.step(seconds(2))
    assert (sim.cars.parameter("chassis.mass") == 2000).all()
    assert sim.cars.wheel_load.sum(axis=-1) == pytest.approx(2000 * 9.81, rel=0.005)


def test_one_seed_makes_worlds_alike_and_several_make_them_differ():
    alike, varied = two_cars(worlds=3, seed=7), two_cars(worlds=3, seed=[7, 8, 7])
    for sim in (alike, varied):
        sim.step(300)
    assert len(set(alike.cars.progress[:, 0])) == 1
    assert (varied.cars.progress[:, 0] == alike.cars.progress[:, 0]).tolist() == [True, False, True]
    varied.reset([1], seed=7)
    varied.step(300)
    assert varied.cars.progress[1, 0] == alike.cars.progress[1, 0]


def test_the_first_simulation_of_a_process_is_like_any_other():
    np.testing.assert_array_equal(*elsewhere({}, first_and_second_race))
