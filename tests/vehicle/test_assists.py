"""Each assist, off in world 0 and full in world 1."""

import math

import numpy as np
from driving import bare, on_plane, seconds, trace


def compare(assist, name="rally_awd", **start):
    sim = on_plane(bare(name), worlds=2, **start)
    sim.cars.tune({f"assists.{assist}": [0, 1]})
    return sim


def test_abs_keeps_the_wheels_turning_and_stops_sooner():
    sim = compare("abs", speed=30, surface="wet_tarmac")
    sim.cars.drive(brake=1)
    sim.step(seconds(1.5))
    off, on = sim.cars.wheel_slip_ratio.min(axis=(1, 2))
    assert off < -0.95 and on > -0.13
    sim.step(seconds(6))
    off, on = sim.cars.position[:, 0, 0]
    assert on < 0.8 * off and np.abs(sim.cars.speed).max() < 0.01


def test_traction_control_limits_wheelspin():
    sim = compare("traction_control", "rally_rwd", speed=8, surface="wet_tarmac", friction=0.4)
    sim.cars.drive(throttle=1)
    sim.step(seconds(1))
    off, on = sim.cars.wheel_slip_ratio.max(axis=(1, 2))
    assert off > 0.6 and on < 0.35


def test_speed_sensitive_steering_narrows_the_lock_only_at_speed():
    sim = compare("speed_sensitive_steering", speed=35)
    sim.cars.drive(steer=1)
    sim.step(12)
    off, on = sim.cars.steer_angle[:, 0]
    assert on < 0.3 * off
    sim.cars.place(position=(0, 0))
    sim.step(12)
    np.testing.assert_allclose(sim.cars.steer_angle, math.radians(bare()["steering.lock_deg"]), rtol=1e-5)


def test_countersteer_and_stability_each_shorten_a_slide():
    for assist in ("countersteer", "stability"):
        sim = compare(assist, "rally_rwd", speed=20, surface="gravel")
        sim.cars.push(torque=(0, 0, 1.6 * 60 * bare("rally_rwd")["chassis.yaw_inertia"]))
        sim.cars.drive(throttle=0.5)
        off, on = np.abs(trace(sim, seconds(3), lambda sim=sim: sim.cars.sideslip[:, 0])).max(axis=0)
        assert on < 0.7 * off, assist
