"""The car of two particles."""

import math

import numpy as np
import pytest
from driving import on_plane

import tsim

CLASSIC, RALLY = tsim.CarSetup.load("classic"), tsim.CarSetup.load("rally_awd")


def test_it_accelerates_brakes_and_reverses_by_its_figures():
    sim, push, top = on_plane(CLASSIC), CLASSIC["classic.acceleration"], CLASSIC["classic.top_speed"]
    sim.cars.drive(throttle=1)
    sim.step(240)
    assert (fast := sim.cars.speed[0, 0]) == pytest.approx(top * math.tanh(4 * push / top), rel=0.01)
    sim.cars.drive(throttle=-1)
    sim.step(60)
    assert fast - sim.cars.speed[0, 0] == pytest.approx(CLASSIC["classic.braking"], rel=0.06)
    sim.step(600)
    assert -0.3 * top < sim.cars.speed[0, 0] < -8 and sim.cars.gear[0, 0] == -1
    sim.cars.drive(speed=15)
    sim.step(900)
    assert sim.cars.speed[0, 0] == pytest.approx(15, abs=0.1)


def test_each_end_keeps_its_share_of_sideways_motion():
    sim = on_plane(CLASSIC.without_assists(), speed=20, friction=10)
    sim.cars.push(impulse=(0, 0.5 * CLASSIC["chassis.mass"], 0))
    sim.step()
    swing = sim.cars.angular_velocity[0, 0, 2] * CLASSIC["chassis.wheelbase"] / 2
    kept = (sim.cars.velocity[0, 0, 1] + np.array([swing, -swing])) / 0.5
    assert kept == pytest.approx([CLASSIC["classic.front_slide"], CLASSIC["classic.rear_slide"]], abs=0.004)


@pytest.mark.parametrize("speed", [3, -3])
def test_at_a_crawl_it_turns_as_its_wheels_point(speed):
    sim = on_plane(CLASSIC.without_assists().replace({"classic.rear_slide": 0.84}), speed=speed)
    sim.cars.drive(speed=speed, steer=0.4)
    sim.step(240)
    expected = sim.cars.speed * np.tan(sim.cars.steer_angle) / CLASSIC["chassis.wheelbase"]
    assert sim.cars.angular_velocity[..., 2] == pytest.approx(expected, rel=0.05)


def test_a_looser_tail_and_the_handbrake_drift_wider_and_letting_go_straightens_it():
    sim = on_plane(CLASSIC, worlds=3, speed=22)
    sim.cars.tune({"classic.rear_slide": [0.85, 0.94, 0.94]})
    sim.cars.drive(throttle=0.6, steer=0.6, handbrake=[0, 0, 1])
    sim.step(40)
    tight, loose, pulled = -np.degrees(sim.cars.sideslip[:, 0])
    assert 0 < tight < loose - 4 and pulled > 25
    sim.cars.drive(steer=0, handbrake=0)
    sim.step(120)
    assert np.abs(sim.cars.sideslip).max() < 0.02 and (sim.cars.speed > 5).all()


@pytest.mark.parametrize("heading", [0, 1, math.pi / 2])
def test_braked_it_holds_on_a_slope(heading):
    sim = on_plane(CLASSIC, heading=heading, slope_deg=20, friction=0.8)
    sim.cars.drive(brake=1)
    sim.step(120)
    start = sim.cars.position
    sim.step(600)
    assert np.abs(sim.cars.position - start).max() < 1e-3


def test_it_bumps_a_car_and_a_wall_and_climbs_a_ramp():
    scene = tsim.Scene(tsim.Stage.plane(friction=0))
    for place, speed in (((0, 0), 10), ((6, 0), 0), ((0, 20), 50), ((-5, 40), 20)):
        scene.add_car(CLASSIC, position=place, speed=speed)
    scene.add_box((0.1, 10, 3), (15, 20, 1), mass=math.inf)
    scene.add_box(
        (10, 6, 0.2), (7, 40, 0.85), orientation=(0, -math.sin(0.1), 0, math.cos(0.1)), mass=math.inf
    )
    sim = scene.build()
    sim.step(50)
    first, second = sim.cars.speed[0, :2]
    assert first + second == pytest.approx(10, rel=0.01) and second >= first
    assert sim.cars.position[0, 2, 0] < 15
    assert sim.cars.position[0, 3, 2] > 1.8 and sim.cars.speed[0, 3] > 17


def test_the_computer_races_it_round_tiles_and_over_hills():
    for stage, laps in ((tsim.Stage.load("tiles"), 2), (tsim.Stage.generate(3, length=1200), 1)):
        scene = tsim.Scene(stage, laps=laps)
        for _ in range(4):
            scene.add_car(CLASSIC, driver="auto")
        sim = scene.build()
        sim.step(60 * 110 if stage.closed else 60 * 70)
        assert np.isfinite(sim.cars.finish_time).all() and not sim.cars.recoveries.any()


def test_kinds_in_one_lane_group_leave_each_other_alone():
    def run(*setups, worlds=1, steer=0.3):
        scene = tsim.Scene(tsim.Stage.plane())
        for setup in setups:
            scene.add_car(setup, position=(0, 500 * (setup is RALLY)), speed=15)
        sim = scene.build(worlds=worlds)
        sim.cars.drive(throttle=0.7, steer=steer)
        sim.step(60)
        snapshot = sim.snapshot(0)
        sim.step(30)
        sim.restore(snapshot)
        sim.step(60)
        return sim.cars

    both = run(CLASSIC, RALLY, worlds=9)
    for car, steer in enumerate(([[0.3, -1]], [[-1, 0.3]])):
        assert np.array_equal(both.position[8, car], run(CLASSIC, RALLY, steer=steer).position[0, car])
    # One kind alone has a kernel of its own, which a GPU's compiler may round differently.
    assert np.abs(both.position[8] - [run(CLASSIC).position[0, 0], run(RALLY).position[0, 0]]).max() < 1e-3
    for name in ("engine_rpm", "wheel_load", "wheel_position", "wheel_force", "wheel_slip_angle"):
        assert np.isnan(getattr(both, name)[:, 0]).all() and np.isfinite(getattr(both, name)[:, 1]).all()
    both.tune({"classic.top_speed": 20, "brakes.bias": 0.5})
    assert np.array_equal(both.parameter("classic.top_speed")[0], [20, np.nan], equal_nan=True)
    assert np.array_equal(both.parameter("brakes.bias")[0], [np.nan, 0.5], equal_nan=True)
    with pytest.raises(tsim.InputError, match=r'a classic car has no "brakes\.bias"'):
        both.tune({"brakes.bias": 0.6}, where=[[True, False]])


def test_its_setup_has_its_own_keys_and_saves_over_another_kind(tmp_path):
    path, changed = tmp_path / "mine.toml", CLASSIC.replace({"classic.top_speed": 30})
    RALLY.save(path)
    changed.save(path)
    assert tsim.CarSetup.load(path) == changed and changed.kind == "classic" and RALLY.kind == "rally"
    with pytest.raises(tsim.InputError, match=r'a classic car has no "engine\.max_torque"'):
        CLASSIC.replace({"engine.max_torque": 300})
    with pytest.raises(tsim.InputError, match=r'a rally car has no "classic\.top_speed"'):
        RALLY["classic.top_speed"]
    path.write_text('extends = "rally_awd"\n[classic]\ntop_speed = 30\n')
    with pytest.raises(tsim.InputError, match='Say extends = "classic"'):
        tsim.CarSetup.load(path)
