import math

import numpy as np
import pytest
from driving import G
from rigs import bmw

from tsim.lab.derived import Derived
from tsim.lab.handling import lane_change
from tsim.lab.handling.manoeuvres import measure

SOFT_FRONT = {"tyres.front.cornering_stiffness": 12.0}
SLIPPERY = {"tyres.front.grip": 0.6, "tyres.rear.grip": 0.6, "brakes.torque": 20000.0}
FEEBLE = {"gearbox.gears": 1}


@pytest.fixture(scope="module")
def figures():
    setups = [bmw().replace(changes) for changes in ({}, SOFT_FRONT, SLIPPERY, FEEBLE)]
    return [report.figures for report in measure(setups)]


def test_understeer_is_that_of_the_bicycle_model(figures):
    assert figures[1]["understeer_deg_per_g"] == pytest.approx(math.degrees(1 / 12 - 1 / 21.92), rel=0.1)


def test_an_understeering_car_answers_sooner_and_overshoots(figures):
    plain, soft_front, *_ = figures
    assert soft_front["yaw_response_s"] < plain["yaw_response_s"]
    assert soft_front["yaw_overshoot_percent"] > plain["yaw_overshoot_percent"] + 2


def test_grip_sets_the_limits(figures):
    plain, _, slippery, _ = figures
    assert slippery["max_lateral_g"] == pytest.approx(0.6 * 1.17 * 0.8935, rel=0.06)
    ideal = (100 / 3.6) ** 2 / (
        2 * G * 0.6 * 1.17
    )  # With all four at their peak, which takes a perfect bias.
    assert ideal < slippery["braking_100_m"] < 1.2 * ideal
    assert slippery["lane_change_kmh"] == pytest.approx(plain["lane_change_kmh"] * math.sqrt(0.6), rel=0.12)


def test_acceleration_needs_the_energy_and_a_speed_out_of_reach_is_no_figure(figures):
    at_full_power = 1093.3 * (100 / 3.6) ** 2 / 2 / (0.9 * 92e3)
    assert at_full_power < figures[0]["zero_to_100_s"] < 2 * at_full_power
    assert math.isnan(figures[3]["zero_to_100_s"])


def test_the_lanes_are_those_of_the_standard_and_the_line_clears_them():
    track = lane_change.track_for(4.5, 1.8)
    start, end, right, left = track.lanes.T
    assert (end - start).tolist() == [12, 11, 12]
    assert left - right == pytest.approx([2.23, 2.8, 3.0])
    assert (right[1] - left[0], right[2]) == pytest.approx((1, right[0]))
    x = np.linspace(-10, 70, 200)
    y, slope, _ = track.at(x)
    assert track.clearance(x, y, np.arctan(slope)).min() > 0
    assert track.clearance(x, 0 * x, 0 * x).min() < -1


def test_derived_figures_by_hand():
    derived = Derived(bmw())
    mass, rate = 1093.3 * 0.5517 / 2, 1 / (1 / 24453 + 1 / 158294)
    assert derived.axle_mass[0] == pytest.approx(2 * mass)
    mass -= bmw()["suspension.front.unsprung_mass"]
    assert derived.ride_frequency[0] == pytest.approx(math.sqrt(rate / mass) / math.tau)
    assert derived.damping_ratio[0] == pytest.approx(
        1786.2 * (rate / 24453) ** 2 / (2 * math.sqrt(rate * mass))
    )
    assert derived.gear_speeds[3] == pytest.approx(6400 / 60 / 4.1 * math.tau * 0.344)
    assert len(derived.gear_speeds) == 5
    assert derived.torque([4000, 6000]) == pytest.approx([170, 92e3 / (200 * math.pi)])
