"""Steering, sliding, jumping and rolling over."""

import math

import numpy as np
import pytest
from driving import PRESETS, G, bare, on_plane, seconds, trace, upness
from scipy.spatial.transform import Rotation

import tsim
from tsim.compute.lanes.vectors import stack
from tsim.vehicle import chassis

presets = pytest.mark.parametrize("name", PRESETS)


def road_file(folder, heights, length=400):
    """A straight road along x whose heights are taken as they are."""
    x = np.arange(0, length + 1, 2.0)
    points = np.c_[x, 0 * x, heights(x)].tolist()
    path = folder / "road.toml"
    path.write_text(f'biome = "tarmac"\n[road]\npoints = {points}\n')
    return tsim.Stage.load(path, roughness="smooth")


@presets
@pytest.mark.parametrize("speed", [-3, 3])
def test_slow_turn_follows_the_steering_geometry(name, speed):
    setup = bare(name)
    sim = on_plane(setup, speed=speed)
    sim.cars.drive(speed=speed, steer=0.3 / math.radians(setup["steering.lock_deg"]))
    sim.step(seconds(6))
    assert sim.cars.speed == pytest.approx(speed, rel=0.03)
    assert sim.cars.steer_angle == pytest.approx(0.3)
    expected = speed * math.tan(0.3) / setup["chassis.wheelbase"]
    assert sim.cars.angular_velocity[0, 0, 2] == pytest.approx(expected, rel=0.1)


@presets
def test_substeps_do_not_change_the_handling(name):
    def lap(substeps):
        sim, rows = on_plane(bare(name), speed=12, substeps=substeps), []
        for frame in range(seconds(10)):
            braking = frame > seconds(7)
            sim.cars.drive(
                throttle=0.35 * (not braking), brake=0.15 * braking, steer=0.04 * math.sin(frame / 30)
            )
            sim.step()
            rows.append([sim.cars.speed[0, 0], sim.cars.angular_velocity[0, 0, 2]])
        return np.array(rows)

    fine = lap(16)
    for substeps in (2, 4):
        assert (np.abs(lap(substeps) - fine).max(axis=0) < 0.03 * np.abs(fine).max(axis=0)).all()


@presets
def test_substeps_do_not_change_the_bounce(name):
    def bounces(substeps):
        sim = on_plane(bare(name), substeps=substeps)
        rest = sim.cars.position[0, 0, 2]
        sim.cars.push(impulse=(0, 0, -0.8 * bare(name)["chassis.mass"]))
        height = trace(sim, seconds(2), lambda: sim.cars.position[0, 0, 2] - rest)
        return height[np.flatnonzero(np.diff(np.sign(np.diff(height))))[:3] + 1]

    for substeps in (2, 4):
        np.testing.assert_allclose(bounces(substeps), bounces(16), rtol=0.1)


def test_loads_are_even_across_the_seams_of_tiles(tmp_path):
    stage = road_file(tmp_path, lambda x: 0 * x + 40)
    scene = tsim.Scene(stage)
    scene.add_car(bare())
    sim = scene.build()
    sim.cars.place(progress=0, speed=30)
    sim.cars.drive(speed=30)
    sim.step(seconds(6))
    loads = trace(sim, seconds(5), lambda: sim.cars.wheel_load[0, 0])
    assert sim.cars.on_road
    assert (np.ptp(loads, axis=0) < 0.01 * loads.mean(axis=0)).all()


@presets
def test_car_drives_on_through_a_sharp_dip(name, tmp_path):
    def dip(x):  # An arc of 20 m radius between two slopes of 20%.
        away = np.abs(x - 200)
        return np.where(away < 4, away**2 / 40, 0.2 * away - 0.4)

    stage = road_file(tmp_path, dip)
    scene = tsim.Scene(stage)
    scene.add_car(bare(name))
    sim = scene.build()
    sim.cars.place(progress=180, speed=30)
    sim.cars.drive(throttle=0.5)
    position = trace(sim, seconds(3), lambda: sim.cars.position[0, 0])
    floor = bare(name)["chassis.com_height"] - bare(name)["chassis.ground_clearance"]
    assert (position[:, 2] - stage.height(position[:, 0], position[:, 1])).min() > floor - 0.03
    assert sim.cars.speed > 20 and upness(sim.cars) > 0.95 and sim.cars.on_road


@presets
def test_car_drives_on_after_a_drop(name):
    setup = bare(name)
    sim = on_plane(setup, speed=10)
    sim.cars.push(impulse=(0, 0, setup["chassis.mass"] * math.sqrt(2 * G * 3.2)))
    sim.cars.drive(speed=10)
    height = trace(sim, seconds(5), lambda: sim.cars.position[0, 0, 2])
    assert height.max() > 3 + setup["chassis.com_height"]
    assert height.min() > setup["chassis.com_height"] - setup["chassis.ground_clearance"] - 0.03
    assert sim.cars.speed == pytest.approx(10, abs=1) and upness(sim.cars) > 0.99


@presets
def test_car_rolls_over_and_rests_on_its_roof(name):
    setup = bare(name)
    sim = on_plane(setup)
    mass, flight = setup["chassis.mass"], 1.0
    sim.cars.push(
        impulse=(0, 0, mass * G * flight / 2), torque=(setup["chassis.roll_inertia"] * 3.6 * 60, 0, 0)
    )
    sim.step()
    sim.step(seconds(6))
    # A car that is heavy in front may tip on from its roof to its windscreen.
    body, turn = sim.cars._body, Rotation.from_quat(sim.cars.orientation[0, 0])
    corners = turn.apply(chassis.unit_hull().points * stack(body.scale)[0] + stack(body.shift)[0])
    heights = np.sort(corners[:, 2]) + sim.cars.position[0, 0, 2]
    assert upness(sim.cars) < -0.9 and heights[:4] == pytest.approx(0, abs=0.01)
    assert np.linalg.norm(sim.cars.velocity) < 0.001
    assert not sim.cars.wheel_load.any()
    assert sim.contacts().impulse.sum() == pytest.approx(mass * G / 60, rel=0.01)


@presets
def test_handbrake_starts_a_slide_that_countersteer_catches(name):
    sim = on_plane(bare(name), speed=15, surface="gravel")
    sim.cars.drive(handbrake=1, steer=0.5)
    while abs(sim.cars.sideslip) < math.radians(20):
        sim.step()
        assert sim.time < 2
    lock, slips = math.radians(bare(name)["steering.lock_deg"]), []
    for _ in range(seconds(4)):
        sim.cars.drive(handbrake=0, throttle=0.3, steer=np.clip(1.2 * sim.cars.sideslip / lock, -1, 1))
        sim.step()
        slips.append(abs(sim.cars.sideslip[0, 0]))
    assert max(slips) < math.radians(60)
    assert slips[-1] < math.radians(3) and sim.cars.speed > 5


def test_a_run_is_the_same_ten_kilometres_away():
    def run(start):
        sim = on_plane(position=start, heading=0.4, surface="gravel")
        for frame in range(0, seconds(10), 10):
            sim.cars.drive(throttle=0.6, steer=0.15 * math.sin(frame / 50))
            sim.step(10)
        return sim.cars.position[0, 0] - (*start, 0)

    assert np.linalg.norm(run((10_001.3, -7_000.7)) - run((0, 0))) < 0.01


def test_throttle_against_the_travel_brakes_and_then_reverses():
    sim = on_plane(speed=10)
    sim.cars.drive(throttle=-0.5)
    sim.step(10)
    assert sim.cars.controls[0, 0, :2].tolist() == [0, 0.5] and sim.cars.speed < 9.5
    sim.step(seconds(4))
    assert sim.cars.gear == -1 and sim.cars.speed < -2


def test_a_held_gear_stops_at_the_limiter_and_the_automatic_goes_on():
    setup = bare()
    sim = on_plane(setup)
    sim.cars.drive(throttle=1, gear=2)
    sim.step(seconds(8))
    ratio = setup["gearbox.ratio_2"] * setup["gearbox.final_drive"]
    assert sim.cars.speed == pytest.approx(
        setup["engine.limit_rpm"] * math.pi / 30 / ratio * setup["tyres.radius"], rel=0.03
    )
    sim.cars.drive(gear="auto")
    sim.step(seconds(6))
    assert sim.cars.gear >= 4
    sim.cars.drive(gear=0)
    sim.step(30)
    assert sim.cars.acceleration[0, 0, 0] < 0


def test_top_speed_balances_power_against_drag_and_rolling():
    setup = bare().replace({"aerodynamics.drag_area": 2.0, "aerodynamics.rear_downforce_area": 1.85})
    drag_area = 2.0
    sim = on_plane(setup, speed=45)
    sim.cars.drive(throttle=1)
    sim.step(seconds(30))
    speed = sim.cars.speed[0, 0]
    losses = (0.5 * 1.2 * drag_area * speed**2 + 0.012 * sim.cars.wheel_load.sum()) * speed
    assert losses == pytest.approx(
        setup["engine.max_power_kw"] * 1000 * setup["gearbox.efficiency"], rel=0.03
    )
    downforce = 0.6 * speed**2 * sum(setup[f"aerodynamics.{end}_downforce_area"] for end in ("front", "rear"))
    assert sim.cars.wheel_load.sum() - setup["chassis.mass"] * G == pytest.approx(downforce, rel=0.02)


def test_presets_differ_in_character():
    def under_power(name):
        sim = on_plane(bare(name), speed=10, surface="gravel")
        sim.cars.drive(throttle=1, steer=0.2)
        sim.step(seconds(1.2))
        return abs(sim.cars.sideslip[0, 0]), np.linalg.norm(sim.cars.velocity)

    (awd_slip, awd_speed), (rwd_slip, rwd_speed), (fwd_slip, fwd_speed) = map(under_power, PRESETS)
    assert fwd_slip < awd_slip < rwd_slip and rwd_slip > math.radians(20)
    assert awd_speed > max(rwd_speed, fwd_speed)
