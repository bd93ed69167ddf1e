"""`bmw_e90` against Project Chrono's multibody model. See docs/validation.md."""

import multibody
import numpy as np
import pytest
from pytest import approx
from rigs import both

import tsim


def check_step(degrees, setup=None):
    found, (yaw_rate, roll, sideslip, response) = (
        multibody.step_figures(multibody.step(degrees, setup)),
        multibody.STEPS[degrees],
    )
    assert found[:2] == approx((yaw_rate, roll), rel=0.08)
    assert found[2] == approx(sideslip, abs=0.15 + 0.15 * abs(sideslip))
    assert found[3] == approx(response, rel=0.2)


@pytest.mark.parametrize("degrees", multibody.STEPS)
def test_step_steer(degrees):
    check_step(degrees)


def test_step_steer_on_that_models_own_tyre_file(public_data):
    file = str(public_data / "tyres" / "Sedan_Pac02Tire.tir")
    check_step(1, tsim.CarSetup.load("bmw_e90").replace(both("tyres.{}.file", file)))


def test_ramp_steer():
    found, known = multibody.ramp_figures(multibody.ramp()), multibody.RAMP
    assert found["understeer"] == approx(known["understeer"], abs=0.12)
    assert found["peak"] == approx(known["peak"], rel=0.04)
    assert found["roll"] == approx(known["roll"], rel=0.05)


def test_braking():
    run = multibody.stop()
    steady = (run["speed"] > 8) & (run["speed"] < 22)
    assert np.degrees(run["pitch"][steady].mean()) == approx(multibody.BRAKING["pitch"], rel=0.12)
    assert np.ptp(run["position"][:, 0]) + 27.846 / 60 == approx(multibody.BRAKING["distance"], rel=0.02)


@pytest.mark.parametrize("size", multibody.BUMPS)
def test_bumps(size):
    run, known = multibody.bump(*size), multibody.BUMPS[size]
    assert (run["heave"].min(), run["heave"].max()) == approx(known["heave"], rel=0.15)
    assert np.ptp(run["pitch"]) == approx(known["pitch"], rel=0.1)
    for end in ("front", "rear"):  # The swing from the static load.
        static = run[end][0, 0]
        assert (run[end].min() - static, run[end].max() - static) == approx(
            np.subtract(known[end], static), rel=0.15
        )
