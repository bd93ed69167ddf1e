"""A rally of several stages, with no window."""

import json

import numpy as np
import pytest
from posing import short_stage, straight_road

import tsim
from tsim.game.controls import Intent
from tsim.game.event import PENALTY, Event, Rules, latest_unfinished
from tsim.game.intervals import INTERVAL
from tsim.game.plan import Plan
from tsim.game.race import Race

CAR = tsim.CarSetup.load("rally_awd")


@pytest.fixture
def rules(tmp_path):
    return Rules(
        stages=4, road=str(straight_road(tmp_path)), cars=("rally_awd",), players=1, opponents=2, damage=True
    )


def drive(event, retire=False, dent=0.0):
    race = Race(event.plan(event.stage()))
    if dent:
        race.sim.cars.repair(dent, where=[True, False, False])
    while not race.over:
        race.step([Intent(throttle=1)], [False])
        if retire:
            race.retire()
    event.conclude(race)
    return race


def test_cars_start_at_intervals_and_equal_runs_get_equal_times(rules):
    event = Event(rules.model_copy(update={"players": 2, "opponents": 1}), [])
    race = Race(event.plan(event.stage()))
    assert race.dash.clock * 60 == pytest.approx([-180, -180 - INTERVAL, INTERVAL - 180])
    while not race.over:
        race.step([Intent(throttle=1)] * 2, [False] * 2)
        assert np.abs(race.dash.speed[race.dash.clock <= 0]).max(initial=0) < 0.1
    assert race.dash.finish_time[0] == pytest.approx(race.dash.finish_time[1], abs=0.01)
    assert race.dash.finish_time[0] == pytest.approx(race.dash.clock[1], abs=0.02)
    assert race.dash.order() == np.argsort(race.dash.finish_time, kind="stable").tolist()


def test_running_places_go_by_time_and_not_by_who_is_ahead_on_the_road(rules):
    event = Event(rules.model_copy(update={"opponents": 1, "difficulty": "easy"}), [])
    event.setups[1] = CAR.replace({"engine.max_torque": 100})
    race = Race(event.plan(event.stage()))
    while race.dash.progress[0] < 30:
        race.step([Intent(throttle=1)], [False])
    assert race.dash.progress[1] > 30 and race.dash.place.tolist() == [1, 2]


def test_damage_and_setups_carry_over_and_service_repairs(rules):
    event = Event(rules, [])
    drive(event, dent=0.25)
    assert not event.at_service
    assert Race(event.plan(event.stage())).sim.cars.damage[0, :, 0].tolist() == [0.25, 0, 0]
    drive(event)
    event.tune(0, {"brakes.bias": 0.5})
    event.keep()
    resumed = Event(latest_unfinished([]), [])
    assert resumed.at_service and resumed.standings() == event.standings()
    cars = Race(resumed.plan(resumed.stage())).sim.cars
    assert not cars.damage.any() and cars.parameter("brakes.bias")[0, 0] == 0.5


def test_retiring_costs_a_penalty_and_the_others_still_get_their_times(rules):
    event, whole = Event(rules, []), Event(rules.model_copy(update={"stages": 3}), [])
    drive(event, retire=True), drive(whole)
    *others, player = event.standings()
    assert player.retired == [1] and player.time_s == pytest.approx(others[-1].time_s + PENALTY)
    assert event.entries[1:] == whole.entries[1:]


@pytest.mark.parametrize("which", [0, 1])
def test_no_damage_to_one_file_loses_a_result(rules, home, which):
    event = Event(rules, [])
    drive(event), drive(event)
    path, random = sorted(home.glob("rallies/*.toml"))[which], np.random.default_rng(0)
    sound = path.read_bytes()
    harmed = [sound[:end] for end in random.integers(0, len(sound) - 3, 15)] + [b"", random.bytes(300)]
    for content in [*harmed, sound.replace(b"times_s = [", b"times_s = [1")]:
        path.write_bytes(content)
        assert latest_unfinished([]) == rules
        assert Event(rules, remarks := []).standings() == event.standings() and path.name in remarks[0]
    drive(event)
    assert [each.read_bytes() for each in home.glob("rallies/*.kept")] == [content]


def test_with_both_files_damaged_it_says_so_and_keeps_them(rules, home):
    drive(Event(rules, []))
    for path in home.glob("rallies/*.toml"):
        path.write_text("[rules")
    assert latest_unfinished(remarks := []) is None and remarks
    drive(Event(rules, []))
    assert len(list(home.glob("rallies/*.kept"))) == 2


def test_harder_opponents_are_quicker():
    times = []
    for difficulty in ("easy", "medium", "hard"):
        race = Race(Plan(short_stage(), (CAR,), 0, 1, difficulty=difficulty), recorded=False)
        while not race.over:
            race.step()
        times.append(race.dash.finish_time[0])
    assert times[0] > 1.02 * times[1] > 1.02**2 * times[2]


def test_the_command_goes_on_after_a_crash_and_then_starts_afresh(command, tmp_path, home, monkeypatch):
    words = "rally", "--headless", "--event", 3, "--stage", straight_road(tmp_path), "--players", 0, "--json"
    conclude = Event.conclude

    def crash(event, race):
        conclude(event, race)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Event, "conclude", crash)
        assert command(*words)[0] == 130
    (_, resumed, remark), (_, whole, silence) = command(*words), command(*words)
    assert resumed == whole and "after stage 1" in remark and "after stage" not in silence
    results = json.loads(whole)["results"]
    assert [each["time_s"] for each in results] == pytest.approx(
        sorted(sum(each["stage_times_s"]) for each in results)
    )
    assert all(each["finished"] and len(each["stage_times_s"]) == 3 for each in results)
    assert not list(home.glob("rallies/*.toml")) and list(home.glob("rallies/finished/*.toml"))


def test_stages_from_the_seed_differ_and_a_car_without_studs_gets_no_snow():
    for car, third in (("rally_awd", "snow"), ("bmw_e90", "forest")):
        event, stages = Event(Rules(stages=3, length=500, cars=(car,), players=1, opponents=0), []), []
        for done in range(3):
            event._update(0, times_s=(1.0,) * done)
            stages.append(event.stage())
        assert [each.biome for each in stages] == ["forest", "tarmac", third]
        assert len({each._key for each in stages}) == 3
