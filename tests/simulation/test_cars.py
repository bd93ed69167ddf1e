"""`sim.cars`: shapes, signs, setters and refusals."""

import math
import subprocess
import sys

import numpy as np
import pytest
from driving import bare, on_plane, state_of
from scipy.spatial.transform import Rotation

import tsim
from tsim.compute.runtime.kernels import Kernel


def fleet(worlds, cars):
    scene = tsim.Scene(tsim.Stage.plane())
    for _ in range(cars):
        scene.add_car(bare())
    return scene.build(worlds=worlds)


def test_arrays_have_their_shapes_and_are_copies():
    cars = fleet(3, 2).cars
    tails = {
        (3,): "position velocity angular_velocity acceleration",
        (4, 3): "wheel_position",
        (4, 2): "wheel_force",
    }
    tails[4,] = "orientation controls wheel_load wheel_spin wheel_slip_ratio wheel_slip_angle wheel_travel"
    tails[()] = "speed heading sideslip steer_angle engine_rpm gear impact "
    tails[()] += "progress offset on_road finish_time recoveries"
    for tail, names in (tails | {(4, 4): "wheel_orientation"}).items():
        for name in names.split():
            before = getattr(cars, name).copy()
            assert before.shape == (3, 2, *tail), name
            getattr(cars, name)[...] = 1
            np.testing.assert_array_equal(getattr(cars, name), before)
    assert cars.position.dtype == np.float64


def test_signs_in_a_left_turn():
    sim = on_plane(speed=20)
    sim.cars.drive(speed=20, steer=0.08)
    sim.step(120)
    cars, left, right = sim.cars, slice(0, 4, 2), slice(1, 4, 2)
    assert (
        cars.heading > 0.3
        and cars.position[0, 0, 1] > 5
        and cars.offset == pytest.approx(cars.position[..., 1])
    )
    assert cars.acceleration[0, 0, 1] == pytest.approx(20 * cars.angular_velocity[0, 0, 2], rel=0.03)
    assert (cars.wheel_load[0, 0, right] > cars.wheel_load[0, 0, left]).all()
    assert (cars.wheel_travel[0, 0, right] > 0).all() and (cars.wheel_slip_angle < 0).all()
    assert cars.wheel_force[0, 0, :, 1].sum() == pytest.approx(1300 * cars.acceleration[0, 0, 1], rel=0.03)
    body = Rotation.from_quat(cars.orientation[0, 0]).inv()
    assert np.sign(body.apply(cars.wheel_position[0, 0] - cars.position[0, 0])[:, :2]).tolist() == [
        [1, 1],
        [1, -1],
        [-1, 1],
        [-1, -1],
    ]
    spindles = (body * Rotation.from_quat(cars.wheel_orientation[0, 0])).apply([0, 1, 0])
    assert np.arctan2(-spindles[:2, 0], spindles[:2, 1]).mean() == pytest.approx(cars.steer_angle[0, 0])
    static = 1300 * 9.81 / 2 * np.repeat([0.54, 0.46], 2)
    squash = (cars.wheel_load[0, 0] - static) / bare()["tyres.vertical_stiffness"]
    np.testing.assert_allclose(cars.wheel_position[0, 0, :, 2], bare()["tyres.radius"] - squash, atol=0.005)


@pytest.mark.parametrize("heading", [0, 1, math.pi, -2.5])
def test_a_car_is_set_down_rolling_at_its_ride_height(heading):
    sim = on_plane(position=(30, -7), heading=heading, speed=35, slope_deg=10)
    cars = sim.cars
    assert (
        cars.position[0, 0, :2] == pytest.approx((30, -7))
        and math.cos(cars.heading[0, 0] - heading) > 1 - 1e-9
    )
    assert cars.speed == pytest.approx(35) and 3 <= cars.gear <= 6 and 4000 < cars.engine_rpm < 6700
    sim.step()
    assert np.abs(cars.wheel_travel).max() < 0.001 and np.abs(cars.wheel_slip_ratio).max() < 0.01


def test_one_axis_runs_along_whichever_is_longer():
    for worlds, cars in ((3, 1), (1, 3)):
        sim = fleet(worlds, cars)
        sim.cars.tune({"chassis.mass": [900, 1000, 1100]})
        assert sim.cars.parameter("chassis.mass").ravel().tolist() == [900, 1000, 1100]
    with pytest.raises(tsim.InputError, match="ambiguous"):
        fleet(3, 3).cars.drive(steer=[0, 0.1, 0.2])


def test_controls_hold_and_reach_only_the_cars_picked():
    sim = fleet(2, 2)
    sim.cars.drive(throttle=0.5)
    sim.cars.drive(brake=[[0.1, 0.2]], where=[[True, True], [False, True]])
    sim.step(3)
    np.testing.assert_allclose(sim.cars.controls[..., :2], [[[0.5, 0.1], [0.5, 0.2]], [[0.5, 0], [0.5, 0.2]]])


def test_tuning_compiles_nothing_and_jolts_nothing(monkeypatch):
    sim = on_plane(speed=20)
    sim.cars.drive(speed=20)
    sim.step(200)
    monkeypatch.setattr(Kernel, "_compile", lambda *_: pytest.fail("a kernel was compiled"))
    hubs = sim.cars.wheel_position
    sim.cars.tune(
        {"chassis.com_height": 0.8, "chassis.front_weight_fraction": 0.4, "suspension.rear.wheel_rate": 6e4}
    )
    np.testing.assert_allclose(sim.cars.wheel_position, hubs, atol=1e-5)
    sim.step(10)
    assert np.abs(sim.cars.wheel_travel).max() < 0.01
    on_plane(worlds=100).step()


def test_a_force_lasts_through_one_call_of_step():
    sim = on_plane(bare().replace({"aerodynamics.drag_area": 0}), friction=0)
    sim.cars.push(force=(0, 1300, 0))
    sim.step(30)
    sim.step(30)
    assert sim.cars.velocity[0, 0, 1] == pytest.approx(0.5, rel=1e-3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda sim: sim.cars.drive(throttle=1, steer=math.nan), "steer must be from -1 to 1, not nan"),
        (lambda sim: sim.cars.drive(throttle=1, brake=-0.1), "brake must be from 0 to 1"),
        (lambda sim: sim.cars.drive(throttle="full"), "throttle must be a number"),
        (lambda sim: sim.cars.drive(throttle=np.ones((3, 5))), r"\(3, 5\).*\(2, 2\)"),
        (lambda sim: sim.cars.drive(throttle=1, gear=2.5), "gear must be a whole number"),
        (lambda sim: sim.cars.drive(throttle=1, speed=3), "not both"),
        (lambda sim: sim.cars.drive(throttle=1, where=[[0, 1]]), "mask"),
        (lambda sim: sim.cars.drive(throttle=1, driver="robot"), "unknown driver"),
        (lambda sim: sim.cars.tune({"chassis.mass": 900, "brakes.bais": 0.5}), 'Did you mean "brakes.bias"'),
        (lambda sim: sim.cars.tune({"chassis.mass": 900, "brakes.bias": [[0.5, 2]]}), "brakes.bias"),
        (lambda sim: sim.cars.tune({"body.model": "a.obj"}), "not a number"),
        (lambda sim: sim.cars.parameter("mass"), "unknown key"),
        (lambda sim: sim.cars.place(progress=5, position=(1, 2)), "not both"),
        (lambda sim: sim.cars.place(position=(1, 2, 3, 4)), "position"),
        (lambda sim: sim.cars.place(progress=5, heading=math.inf), "heading"),
        (lambda sim: sim.cars.push(impulse=(0, 0, 9000), point=(0, math.nan, 0)), "point"),
        (lambda sim: sim.step(-1), "frames"),
        (lambda sim: sim.step(0.5), "frames"),
        (lambda sim: sim.reset([0, 2]), "worlds"),
        (lambda sim: sim.reset(seed=1.5), "seed"),
        (lambda sim: sim.restore(fleet(1, 3).snapshot()), "another scene"),
        (lambda sim: sim.restore(fleet(3, 2).snapshot()), "cannot fill"),
        (lambda sim: tsim.Scene().add_car("rally_awd"), "CarSetup"),
        (lambda sim: tsim.Scene().add_car(bare(), colour="plaid"), "colour"),
        (lambda sim: sim.scene.add_car(bare()), "sim.scene cannot change"),
        (lambda sim: sim.scene.set_wind((1, 0, 0)), "sim.scene cannot change"),
        (lambda sim: sim.scene.build(worlds=0), "worlds"),
        (lambda sim: sim.scene.build(device="gpu"), "unknown device"),
        (lambda sim: tsim.Scene("forest"), "Stage.load"),
        (lambda sim: tsim.Scene(friction_rule="max"), "friction rule"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(call, message):
    sim, twin = fleet(2, 2), fleet(2, 2)
    for each in (sim, twin):
        each.cars.drive(throttle=0.3)
        each.step(5)
    with pytest.raises(tsim.InputError, match=message):
        call(sim)
    for each in (sim, twin):
        each.step(5)
    np.testing.assert_array_equal(state_of(sim), state_of(twin))


def test_importing_tsim_is_silent_and_loads_no_window_or_plotting_library():
    heavy = "{'glfw', 'OpenGL', 'imgui_bundle', 'matplotlib'}"
    done = subprocess.run(
        [sys.executable, "-c", f"import sys, tsim; tsim.Simulation; print({heavy} & set(sys.modules))"],
        capture_output=True,
        text=True,
    )
    assert (done.stdout, done.stderr) == ("set()\n", "")


def test_a_flying_start_in_a_slide():
    sim = on_plane(worlds=2)
    sim.cars.place(position=(0, 0), heading=1, speed=20, sideslip=[-0.3, 0], yaw_rate=[0.5, 0])
    assert sim.cars.sideslip[:, 0] == pytest.approx([-0.3, 0], abs=1e-5)
    assert sim.cars.angular_velocity[:, 0, 2] == pytest.approx([0.5, 0]) and sim.cars.speed == pytest.approx(
        20
    )
