"""`bmw_320i` against the multi-body model of commonroad-vehicle-models 3.0.2. See docs/validation.md."""

import json

import numpy as np
import pytest
from driving import G
from rigs import bmw, rig, steer_to, stopping_distance

from tsim.lab.handling.manoeuvres import first_crossing, measure
from tsim.simulation.readings import attitude

STEPS = np.array(
    [
        # m/s, rad; then that model's yaw rate, sideslip and roll in degrees, and its response time.
        (20, 0.02, 0.1518, -0.20, 2.76, 0.220),
        (15, 0.05, 0.2873, 0.36, 3.93, 0.188),
        (8, 0.2, 0.6284, 4.99, 4.58, 0.257),
        (10, 0.08, 0.3099, 1.69, 2.81, 0.151),
        (20, 0.04, 0.2974, -0.55, 5.45, 0.225),
        (25, 0.02, 0.1850, -0.70, 4.22, 0.258),
        (30, 0.008, 0.0888, -0.47, 2.42, 0.303),
    ]
)


@pytest.fixture(scope="module")
def step_steers():
    speed, angle = STEPS[:, :2].T
    sim = rig(bmw(), speed=speed)
    sim.cars.drive(speed=speed)
    sim.step(180)
    with sim.record(["angular_velocity", "sideslip", "orientation"]) as log:
        for frame in range(480):
            steer_to(sim, np.minimum(angle, 0.4 * (frame + 0.5) / 60))
            sim.step()
    yaw_rate = log["angular_velocity"][:, :, 0, 2].T
    risen = [first_crossing(run, 0.9 * run[-1], log.time - 3) for run in yaw_rate]
    roll = attitude(log["orientation"][-1, :, 0])[0]
    return np.column_stack(
        [yaw_rate[:, -1], np.degrees(log["sideslip"][-1, :, 0]), np.degrees(roll), risen - angle / 0.8]
    )


@pytest.mark.parametrize("row", range(len(STEPS)), ids=[f"{a:g} rad at {v:g}" for v, a in STEPS[:, :2]])
def test_step_steer(step_steers, row):
    yaw_rate, sideslip, roll, response = step_steers[row]
    assert yaw_rate == pytest.approx(STEPS[row, 2], rel=0.05)
    assert sideslip == pytest.approx(STEPS[row, 3], abs=0.3)
    assert roll == pytest.approx(STEPS[row, 4], rel=0.15)
    assert response == pytest.approx(STEPS[row, 5], rel=0.25)


def test_the_gap_at_high_speed_is_that_models_own_understeer():
    """It splits side force by a and b, but load by those and its unsprung masses: 54.56% in front against
    55.17%. That understeer, 0.06 °/g, makes 6% of the yaw rate at 35 m/s. Tyres that differ by as
    much close the gap."""
    shares = {"front": 0.5456 / 0.5517, "rear": 0.4544 / 0.4483}
    stiffness = {f"tyres.{end}.cornering_stiffness": [21.92, 21.92 * share] for end, share in shares.items()}
    sim = rig(bmw(), stiffness, speed=35)
    sim.cars.drive(speed=35)
    steer_to(sim, 0.01)
    sim.step(600)
    as_published, with_its_loads = sim.cars.angular_velocity[:, 0, 2]
    assert with_its_loads == pytest.approx(0.1246, rel=0.02)
    assert as_published > with_its_loads


def test_slow_ramp_as_the_handling_tests_measure_it():
    figures = measure([bmw()])[0].figures
    assert figures["max_lateral_g"] * G == pytest.approx(8.9, rel=0.12)
    assert figures["roll_deg_per_g"] == pytest.approx(8.9, rel=0.15)
    assert figures["understeer_deg_per_g"] == pytest.approx(0.1, abs=0.2)


def test_full_braking_locks_the_rears_and_stronger_brakes_lock_all_four():
    sim = rig(bmw(), {"brakes.torque": [4325, 20000]}, speed=100 / 3.6)
    with sim.record("wheel_slip_ratio") as log:
        own, locked = stopping_distance(sim)
    assert (log["wheel_slip_ratio"][90, :, 0] < -0.99).tolist() == [[False, False, True, True], [True] * 4]
    assert own == pytest.approx(41.4, rel=0.1)
    assert locked == pytest.approx(51, rel=0.05)


def test_the_preset_carries_the_published_parameters(public_data):
    p = json.loads((public_data / "reference" / "commonroad_bmw_320i.json").read_text())
    tyre, setup = p["tire"], bmw()
    published = {
        "chassis.mass": p["m"],
        "chassis.wheelbase": p["a"] + p["b"],
        "chassis.track": (p["T_f"] + p["T_r"]) / 2,
        "chassis.front_weight_fraction": p["b"] / (p["a"] + p["b"]),
        "chassis.com_height": p["h_cg"],
        "chassis.roll_inertia": p["I_Phi_s"],
        "chassis.pitch_inertia": p["I_y_s"],
        "chassis.yaw_inertia": p["I_z"],
        "tyres.radius": p["R_w"],
        "tyres.inertia": p["I_y_w"],
        "tyres.vertical_stiffness": p["K_zt"],
        "brakes.torque": p["m"] * p["R_w"] * p["longitudinal"]["a_max"],
        "brakes.bias": p["T_sb"],
    }
    for end in ("front", "rear"):
        published |= {
            f"suspension.{end}.wheel_rate": p[f"K_s{end[0]}"],
            f"suspension.{end}.bump_damping": p[f"K_sd{end[0]}"],
            f"suspension.{end}.rebound_damping": p[f"K_sd{end[0]}"],
            f"suspension.{end}.anti_roll": -p[f"K_ts{end[0]}"] / p[f"T_{end[0]}"] ** 2,
            f"tyres.{end}.grip": tyre["p_dx1"] / 1.17,
            f"tyres.{end}.lateral_grip": tyre["p_dy1"] / tyre["p_dx1"],
            f"tyres.{end}.cornering_stiffness": -tyre["p_ky1"],
            f"tyres.{end}.slip_stiffness": tyre["p_kx1"],
        }
    assert {key: setup[key] for key in published} == pytest.approx(published, rel=3e-4)
    assert setup == setup.without_assists()
