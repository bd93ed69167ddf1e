"""Holding, sliding and stopping."""

import math

import numpy as np
import pytest
from driving import PRESETS, G, bare, on_plane, seconds, trace

presets = pytest.mark.parametrize("name", PRESETS)
HEADINGS = np.radians([0, 180, 90, 35, -120])  # Up, down, across, and two between.


def braked_on_slope(name, friction):
    sim = on_plane(bare(name), worlds=len(HEADINGS), slope_deg=20, friction=friction)
    sim.cars.place(position=(0, 0), heading=HEADINGS)
    sim.cars.drive(brake=1)
    return sim


@presets
def test_braked_car_holds_on_a_slope(name):
    sim = braked_on_slope(name, friction=0.8)
    sim.step(seconds(5))
    start = sim.cars.position
    sim.step(seconds(60))
    assert np.linalg.norm(sim.cars.position - start, axis=-1).max() < 0.001


@presets
def test_braked_car_slides_down_a_slippery_slope(name):
    sim = braked_on_slope(name, friction=0.1)
    sim.step(seconds(1))
    before = sim.cars.velocity
    sim.step(seconds(1))
    gained = np.linalg.norm(sim.cars.velocity - before, axis=-1)
    expected = G * (math.sin(math.radians(20)) - 0.065 * math.cos(math.radians(20)))
    np.testing.assert_allclose(gained, expected, rtol=0.03)


@presets
@pytest.mark.parametrize("surface", ["tarmac", "gravel"])
def test_car_that_brakes_to_a_stop_stays_stopped(name, surface):
    sim = on_plane(bare(name), speed=5, heading=0.7, surface=surface)
    sim.cars.drive(brake=1)
    while sim.cars.speed > 0.05:
        sim.step()
    sim.step(seconds(3))
    speeds = trace(sim, seconds(3), lambda: np.linalg.norm(sim.cars.velocity))
    assert speeds.max() < 0.001
    assert sim.cars.heading == pytest.approx(0.7, abs=1e-4)


@presets
def test_wheel_loads_at_rest_split_by_the_centre_of_mass(name):
    sim = on_plane(bare(name), worlds=3)
    mass, front = np.array([900, 1400, 2500]), np.array([0.35, 0.5, 0.68])
    sim.cars.tune({"chassis.mass": mass, "chassis.front_weight_fraction": front})
    sim.step(seconds(4))
    shares = np.stack([front, front, 1 - front, 1 - front], axis=1) / 2
    np.testing.assert_allclose(sim.cars.wheel_load[:, 0], shares * mass[:, None] * G, rtol=0.005)
    np.testing.assert_allclose(sim.cars.position[..., 2], bare(name)["chassis.com_height"], atol=0.001)


@pytest.mark.parametrize(
    ("name", "driven"), [*zip(PRESETS, ([1, 1, 1, 1], [0, 0, 1, 1], [1, 1, 0, 0]), strict=True)]
)
def test_without_friction_the_driven_wheels_spin_and_the_car_stays(name, driven):
    sim = on_plane(bare(name), friction=0)
    start = sim.cars.position
    sim.cars.drive(throttle=1, steer=0.3)
    sim.step(seconds(5))
    assert (sim.cars.wheel_spin[0, 0] > 30).tolist() == list(map(bool, driven))
    assert np.linalg.norm(sim.cars.position - start) < 0.001
