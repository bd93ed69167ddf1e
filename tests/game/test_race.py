from functools import cache

import numpy as np
import pytest
from posing import short_stage, straight_road

import tsim
from tsim.game.controls import Intent
from tsim.game.race import COUNTDOWN, Plan, Race

FLAT_OUT = Intent(throttle=1)


@cache
def car():
    return tsim.CarSetup.load("rally_awd")


def drive(race, seconds, intent=FLAT_OUT, manual=False):
    for _ in range(round(60 * seconds)):
        race.step([intent] * race.players, [manual] * race.players)


@pytest.fixture
def race(tmp_path):
    """One player and one opponent on a short straight, at the green light."""
    race = Race(Plan(tsim.Stage.load(straight_road(tmp_path)), (car(),), players=1, opponents=1))
    drive(race, COUNTDOWN / 60)
    assert race.time == 0 and not race.sim.world_time.any()
    return race


def test_splits_results_and_the_replay_agree(race):
    while not race.over:
        drive(race, 0.5)
    (mine,), replay = [result for result in race.results() if result.name == "Player 1"], race.replay()
    assert mine.finished and mine.time_s == race.sim.cars.finish_time[0, 0]
    for split, gate in zip([*race.splits[0], mine.time_s], [30, 60, 90], strict=True):
        assert replay.poses(split).position[0, 0] == pytest.approx(gate, abs=0.1)
    drive(race, 25)
    assert abs(race.dash.speed[0]) < 1, "the computer stops a car that has finished"


def test_a_restart_is_the_same_race_again(race):
    drive(race, 7)
    first = race.results()
    race.restart()
    drive(race, COUNTDOWN / 60 + 7)
    assert race.results() == first


def test_a_player_gets_back_on_the_road_with_no_gain(race):
    drive(race, 2.5, Intent(throttle=1, steer_key=1))
    progress = race.dash.progress[0]
    race.recover(0)
    drive(race, 0.2, Intent())
    assert race.sim.cars.on_road[0, 0] and abs(race.sim.cars.heading[0, 0]) < 0.01
    assert progress - 20 < race.dash.progress[0] < progress
    assert {result.name: result.recoveries for result in race.results()} == {"Player 1": 1, "Computer 1": 0}


def test_manual_gears_change_only_when_asked(race):
    drive(race, 3, manual=True)
    assert race.dash.gear[0] == 1 and race.dash.revs[0] > 0.95
    race.shift(0, 1)
    drive(race, 0.3, manual=True)
    assert race.dash.gear[0] == 2
    drive(race, 3, Intent(brake=1), manual=True)
    assert abs(race.dash.speed[0]) < 0.01
    for _ in range(9):
        race.shift(0, -1)
    drive(race, 1, manual=True)
    assert race.dash.gear[0] == -1 and race.dash.speed[0] < -1


def test_with_automatic_gears_the_brake_key_stops_and_then_reverses(race):
    drive(race, 1)
    drive(race, 0.3, Intent(brake=1))
    assert race.poses().braking[0]
    drive(race, 2, Intent(brake=1))
    assert race.dash.speed[0] < -1 and not race.poses().braking[0]


def test_a_tuned_car_has_its_own_name_and_shape_until_it_is_put_back(race):
    race.tune(0, {"chassis.wheelbase": 3.0})
    assert (race.car_name(0), race.car_name(1)) == ("rally_awd (tuned)", "rally_awd")
    assert [look.shape.wheelbase for look in race.cast.cars] == [3.0, car()["chassis.wheelbase"]]
    race.tune(0, {"chassis.wheelbase": car()["chassis.wheelbase"]})
    assert race.car_name(0) == "rally_awd (tuned)"
    race.restart()
    assert race.car_name(0) == "rally_awd"


def test_a_full_grid_of_opponents_differ_in_pace():
    race = Race(
        Plan(short_stage(), (car(),), players=4, opponents=63), driverless=True, recorded=False, watched=False
    )
    assert len({entry.skill for entry in race.sim.scene.cars[4:]}) == 63
    while not race.over:
        drive(race, 1)
    assert np.isfinite(race.dash.finish_time).all()
