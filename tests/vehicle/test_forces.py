"""Single terms of the car's forces, each against its own formula."""

import numpy as np
import pytest
from driving import G, bare, on_plane
from rigs import bmw, both, rig, steer_to
from scipy.spatial.transform import Rotation


def test_bump_damping_resists_a_push_down_and_rebound_damping_a_push_up():
    """A blow gives the body 0.2 m/s. Three dampers are tried: soft, firm in bump, and firm in rebound."""
    dampers = both("suspension.{}.bump_damping", [500, 5000, 500])
    dampers |= both("suspension.{}.rebound_damping", [500, 500, 5000])
    travels = []
    for way in (-1, 1):
        sim = rig(bmw(), dampers)
        sim.cars.push(impulse=(0, 0, 0.2 * way * bmw()["chassis.mass"]))
        sim.step(4)
        travels.append(np.abs(sim.cars.wheel_travel[:, 0].mean(axis=1)))
    (soft, bump, rebound), (soft_up, bump_up, rebound_up) = travels
    assert bump < 0.85 * soft and rebound == pytest.approx(soft, rel=0.01)
    assert rebound_up < 0.85 * soft_up and bump_up == pytest.approx(soft_up, rel=0.01)


def test_wings_press_the_car_down_by_half_rho_area_speed_squared():
    areas = np.array([0.0, 0.4, 0.8])
    sim = rig(bmw(), both("aerodynamics.{}_downforce_area", areas), speed=30)
    sim.cars.drive(speed=30)
    sim.step(300)
    extra = sim.cars.wheel_load[:, 0].sum(axis=1) - bmw()["chassis.mass"] * G
    assert extra == pytest.approx(0.5 * 1.2 * 2 * areas * 30**2, abs=15)


def test_the_front_wheels_turn_about_one_point_with_full_ackermann():
    setup = bmw()
    sim = rig(setup, {"steering.ackermann": 1})
    steer_to(sim, 0.3)
    sim.step(60)
    spindles = Rotation.from_quat(sim.cars.wheel_orientation[0, 0, :2]).apply((0, 1, 0))
    inner, outer = spindles[:, 1] / -spindles[:, 0]  # The cotangents of their angles.
    assert outer - inner == pytest.approx(setup["chassis.track"] / setup["chassis.wheelbase"], rel=0.02)


def test_a_pressed_tyre_grips_less_for_its_load():
    """With its weight doubled, a locked wheel's friction falls by the load sensitivity."""
    setup, sensitivity = bmw(), np.array([0.0, 0.2])
    sim = rig(
        setup,
        {"tyres.load_sensitivity": sensitivity, "chassis.com_height": 0.2, "brakes.torque": 2e4},
        speed=30,
    )
    sim.cars.drive(brake=1, gear=0)
    sim.cars.push(force=(0, 0, -setup["chassis.mass"] * G))
    sim.step(60)
    plain, sensitive = -sim.cars.wheel_force[:, 0, :, 0].sum(axis=1) / sim.cars.wheel_load[:, 0].sum(axis=1)
    assert sensitive / plain == pytest.approx(1 - sensitivity[1], rel=0.02)


@pytest.mark.parametrize("downforce", [0, 2.05])
def test_a_coast_down_measures_the_drag_area_whatever_the_downforce(downforce):
    wings = {f"aerodynamics.{axle}_downforce_area": downforce for axle in ("front", "rear")}
    setup = bare().replace(wings | {"aerodynamics.drag_area": 1.4, "tyres.rolling_resistance": 0})
    sim = on_plane(setup, speed=50)
    sim.cars.drive(gear=0)
    sim.step(60)
    before = sim.cars.speed[0, 0]
    sim.step(180)
    mass = setup["chassis.mass"] + 4 * setup["tyres.inertia"] / setup["tyres.radius"] ** 2
    assert 2 * mass * (1 / sim.cars.speed[0, 0] - 1 / before) / (1.2 * 3) == pytest.approx(1.4, rel=0.02)
