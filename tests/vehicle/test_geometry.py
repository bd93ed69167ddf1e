"""Camber, toe, caster, roll centres and anti-pitch, each against its textbook effect."""

import numpy as np
from driving import G, seconds
from pytest import approx
from rigs import bmw, both, rig, steer_to

import tsim


def turning(changes, angle=0.02, speed=20):
    sim = rig(bmw(), changes, speed=speed)
    sim.cars.drive(speed=speed)
    steer_to(sim, angle)
    sim.step(seconds(6))
    return sim.cars


def test_toe_in_and_negative_camber_push_the_wheels_inwards():
    changes = {
        "suspension.front.toe_deg": [0.3, 0],
        "suspension.front.camber_deg": [0, -2],
        "tyres.front.camber_stiffness": 1,
    }
    cars = turning(changes, angle=0)
    left, right = (cars.wheel_force[:, 0, :2, 1] / cars.wheel_load[:, 0, :2]).T
    assert right == approx([21.92 * np.radians(0.3), np.radians(2)], rel=0.1) and left == approx(
        -right, rel=0.02
    )
    assert np.degrees(cars.wheel_camber[1, 0, :2]) == approx([-2, -2], abs=0.1)


def test_a_higher_roll_centre_shortens_the_lever_that_rolls_the_body():
    cars = turning(both("suspension.{}.roll_centre_height", [0, 0.25]))
    travel = cars.wheel_travel[:, 0, 1] - cars.wheel_travel[:, 0, 0]
    low, high = travel / cars.acceleration[:, 0, 1]
    assert high / low == approx(1 - 0.25 / bmw()["chassis.com_height"], abs=0.08)


def test_full_anti_dive_keeps_the_front_springs_from_the_braking():
    sim = rig(bmw(), {"suspension.front.anti_pitch": [0, 0.5, 1]}, speed=30)
    sim.cars.drive(brake=0.3, gear=0)
    sim.step(seconds(3))
    dive = sim.cars.wheel_travel[:, 0, 0]
    assert dive / dive[0] == approx([1, 0.5, 0], abs=0.12)


def test_toe_out_in_bump_at_the_front_adds_understeer():
    toe_out, plain, toe_in = turning({"suspension.front.bump_steer_deg_per_m": [-5, 0, 5]}).angular_velocity[
        :, 0, 2
    ]
    assert toe_out < 0.95 * plain < plain / 0.95 < toe_in


def test_caster_adds_its_trail_to_the_steering_torque():
    cars = turning({"steering.caster_deg": [0, 6]})
    trail = -cars.steering_torque[:, 0] / cars.wheel_force[:, 0, :2, 1].sum(axis=-1)
    assert trail[1] - trail[0] == approx(bmw()["tyres.radius"] * np.sin(np.radians(6)), rel=0.15)


def test_an_electric_car_pulls_from_rest_and_regenerates():
    setup = tsim.CarSetup.load("electric_saloon").replace(
        {"aerodynamics.drag_area": 0, "tyres.rolling_resistance": 0}
    )
    sim, ratio, radius = rig(setup, speed=[0, 15]), setup["gearbox.final_drive"], setup["tyres.radius"]
    sim.cars.drive(throttle=[0.5, 0])
    sim.step(60)
    mass = (
        setup["chassis.mass"] + (4 * setup["tyres.inertia"] + setup["engine.inertia"] * ratio**2) / radius**2
    )
    most, back = setup["engine.max_torque"] * setup["gearbox.efficiency"], setup["engine.braking_torque"]
    assert sim.cars.acceleration[:, 0, 0] == approx(
        np.array([(most - back) / 2, -back]) * ratio / radius / mass, rel=0.08
    )


def test_a_table_gives_the_torque_curve():
    setup = bmw().replace(
        {"engine.torque_curve": "1000 60, 3000 60, 5000 160", "tyres.rolling_resistance": 0}
    )
    ratio = setup["gearbox.ratio_4"] * setup["gearbox.final_drive"]
    sim = rig(setup, speed=np.array([2500, 4000]) * np.pi / 30 / ratio * setup["tyres.radius"])
    sim.cars.drive(throttle=1, gear=4)
    sim.step(60)
    torque = np.interp(sim.cars.engine_rpm[:, 0], (3000, 5000), (60, 160))
    low, high = sim.cars.acceleration[:, 0, 0] / torque
    assert low == approx(high, rel=0.03) and low > 0.001 * G / 10
