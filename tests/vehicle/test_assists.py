"""Each assist, off in world 0 and full in world 1."""

import math

import numpy as np
import pytest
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


PICKUP = {
    "chassis.mass": 3000,
    "chassis.wheelbase": 4,
    "chassis.length": 6.35,
    "chassis.com_height": 0.8,
    "chassis.front_weight_fraction": 0.58,
    "chassis.height": 2.07,
    "tyres.radius": 0.41,
    "tyres.inertia": 3.5,
    "tyres.front.grip": 0.72,
    "tyres.rear.grip": 0.72,
    "suspension.front.wheel_rate": 50000,
    "suspension.rear.wheel_rate": 65000,
    "engine.max_torque": 1424,
    "engine.max_torque_rpm": 1600,
    "engine.max_power_kw": 354,
    "engine.low_end": 0.5,
    "engine.inertia": 0.6,
    "engine.idle_rpm": 600,
    "engine.limit_rpm": 3500,
    "engine.braking_torque": 214,
    "clutch.max_torque": 2136,
    "clutch.engage_rpm": 2000,
    "gearbox.ratio_1": 4.615,
    "gearbox.final_drive": 3.31,
    "gearbox.shift_up_rpm": 3000,
    "gearbox.shift_down_rpm": 1500,
    "brakes.torque": 14000,
}


def reversals(signal, size=0.1):
    """How often it turns round by more than `size` in a frame, for each world."""
    change = np.diff(signal, axis=0)
    large = np.abs(change) > size
    return (large[1:] & large[:-1] & (change[1:] * change[:-1] < 0)).sum(axis=0)


@pytest.mark.parametrize(
    ("setup", "surface", "grade"),
    [
        (bare("rally_rwd").replace(PICKUP), "tarmac", 0.3),
        (bare("rally_fwd"), "gravel", 0.2),
        (bare(), "snow", 0.1),
    ],
)
def test_traction_control_climbs_as_far_as_the_best_steady_throttle(setup, surface, grade):
    sim = on_plane(setup, worlds=41, surface=surface, slope_deg=math.degrees(math.atan(grade)))
    sim.cars.tune({"assists.traction_control": np.arange(41) == 40})
    sim.cars.drive(throttle=[*np.linspace(0.025, 1, 40), 1])
    throttle = trace(sim, seconds(10), lambda: sim.cars.controls[40, 0, 0])
    climbed = sim.cars.position[:, 0, 0]
    assert climbed[40] > 0.9 * climbed[:40].max() > 5 and reversals(throttle) <= 4


@pytest.mark.parametrize("surface", ["tarmac", "gravel", "snow", "ice"])
@pytest.mark.parametrize(
    "setup", [bare(), bare("rally_rwd"), bare("rally_fwd"), bare("rally_rwd").replace(PICKUP)]
)
def test_no_assist_hunts(setup, surface):
    """Each world has one assist, or all, in a manoeuvre that calls on it. The last two cruise."""
    names = "traction_control", "abs", "stability", "countersteer", "speed_sensitive_steering"
    sim = on_plane(setup, worlds=8, surface=surface)
    sim.cars.tune(
        {f"assists.{name}": np.isin(np.arange(8), (world, 5, 7)) for world, name in enumerate(names)}
    )
    sim.cars.place(position=(0, 0), speed=[0, 30, 20, 20, 20, 15, 0, 10])
    sim.cars.drive(
        throttle=[1, 0, 0.4, 0.4, 0.4, 1, 0, 0], brake=np.arange(8) == 1, steer=[0, 0, 0.3, 0.3, 1, 0.5, 0, 0]
    )
    sim.cars.drive(speed=15, where=np.arange(8) > 5)
    signals = trace(sim, seconds(6), lambda: np.column_stack([sim.cars.controls[:, 0], sim.cars.steer_angle]))
    assert reversals(signals).max() <= 6, "a change of gear may make one"
