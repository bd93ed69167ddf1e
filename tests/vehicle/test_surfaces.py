"""Friction against slip on each surface, as a car on road tyres meets it."""

import numpy as np
import pytest
from driving import G
from rigs import bmw, rig, stopping_distance

from tsim.lab.derived import Derived

BURCKHARDT = {
    "tarmac": (1.17, 0.17, 0.76),
    "wet_tarmac": (0.80, 0.13, 0.51),
    "snow": (0.19, 0.06, 0.13),
    "ice": (0.05, None, 0.05),
}
"""Peak friction, the slip at which it peaks, and friction when locked."""


def front_tyre_under_rising_braking(surface):
    """Slip and friction. The wheel is heavy, so that it takes many frames to lock."""
    changes = {"brakes.bias": 1, "brakes.torque": 8000, "tyres.inertia": 8}
    sim = rig(bmw(), changes, speed=70, surface=surface)
    with sim.record(["wheel_slip_ratio", "wheel_force", "wheel_load"]) as log:
        while sim.cars.wheel_spin[0, 0, 0] > 1e-3:
            sim.cars.drive(brake=min(0.08 * sim.time**2, 1), gear=0)
            sim.step()
        sim.step(3)
    columns = log.columns()
    return -columns["wheel_slip_ratio_fl"], -columns["wheel_force_fl_x"] / columns["wheel_load_fl"]


@pytest.mark.parametrize("surface", BURCKHARDT)
def test_friction_peaks_and_falls_as_published(surface):
    peak, peak_slip, locked = BURCKHARDT[surface]
    slip, friction = front_tyre_under_rising_braking(surface)
    assert friction.max() == pytest.approx(peak, rel=0.02)
    assert friction[-1] == pytest.approx(locked, rel=0.02)
    if peak_slip:
        assert slip[friction.argmax()] == pytest.approx(peak_slip, abs=0.015)


def test_gravel_has_a_late_flat_peak():
    slip, friction = front_tyre_under_rising_braking("gravel")
    assert 0.6 <= friction.max() <= 0.85
    assert slip[friction.argmax()] > 0.25
    assert friction[-1] == pytest.approx(0.6, abs=0.05)
    assert friction[-1] > 0.8 * friction.max()


@pytest.mark.parametrize("surface", BURCKHARDT)
def test_locked_wheels_stop_in_the_textbook_distance(surface):
    speeds = np.array([12.0, 20.0])
    sim = rig(bmw(), {"brakes.torque": 25000}, speed=speeds, surface=surface)
    assert stopping_distance(sim) == pytest.approx(speeds**2 / (2 * G * BURCKHARDT[surface][2]), rel=0.03)


def test_studs_grip_far_more_on_snow_and_no_more_on_tarmac():
    def distances(surface):
        changes = {"brakes.torque": 25000, "tyres.studs": [0, 1]}
        return stopping_distance(rig(bmw(), changes, speed=15, surface=surface))

    bare, studded = distances("snow")
    assert studded < bare / 2
    assert np.ptp(distances("tarmac")) == 0


@pytest.mark.parametrize("surface", ["tarmac", "gravel"])
def test_the_curve_that_the_tuner_draws_is_the_one_that_the_car_feels(surface):
    slip, friction = front_tyre_under_rising_braking(surface)
    drawn = Derived(bmw()).friction("front", surface, slip, across=False)
    assert friction == pytest.approx(drawn, abs=0.02)
