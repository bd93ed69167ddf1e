"""`tsim rally` in the terminal."""

import json
import os
import sys
from pathlib import Path

import pytest
from posing import straight_road
from roads import csv, oval

from tsim.game.replay import Replay


@pytest.mark.skipif(
    "TSIM_TEST_DATA" not in os.environ, reason="TSIM_TEST_DATA names no folder of public files"
)
def test_eight_computer_drivers_finish_a_real_circuit(command):
    road = Path(os.environ["TSIM_TEST_DATA"]) / "roads" / "tum_Norisring.csv"
    status, out, _ = command(
        "rally", "--stage", road, "--headless", "--players", 0, "--opponents", 8, "--json"
    )
    assert status == 0
    assert [result["finished"] for result in json.loads(out)["results"]] == [True] * 8


def test_results_are_in_order_and_cars_are_taken_in_turn(command, tmp_path):
    (tmp_path / "ring.csv").write_text(csv(oval(60, 30, 40)))
    cars = "--car", "rally_fwd", "--car", "rally_rwd"
    status, out, _ = command(
        "rally", "--stage", "ring.csv", "--headless", "--players", 1, "--laps", 2, *cars, "--json"
    )
    race = json.loads(out)
    times = [result["time_s"] for result in race["results"]]
    assert status == 0 and times == sorted(times)
    assert all(8 < race["length_m"] / time < 30 for time in times)
    assert {result["name"]: result["car"][-3:] for result in race["results"]} == {
        "Player 1": "fwd",
        "Computer 1": "rwd",
        "Computer 2": "fwd",
        "Computer 3": "rwd",
    }


@pytest.mark.skipif(sys.platform != "linux", reason="only on Linux can a variable take the display away")
def test_with_no_display_it_says_so_and_races_in_the_terminal(command, tmp_path, home):
    status, out, err = command("rally", "--stage", straight_road(tmp_path), "--record", "race.replay")
    assert status == 0 and "no display" in err
    assert "Player 2" in out and "did not finish" not in out
    assert len(Replay.load(tmp_path / "race.replay").names) == 5
    assert not home.exists(), "the computer sets no best times"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--stage", "forrest"], 'Did you mean "forest"'),
        (["--car", "rally_awk"], 'Did you mean "rally_awd"'),
        (["--players", 5], "--players"),
        (["--opponents", 64], "--opponents"),
        (["--players", 0, "--opponents", 0], "at least one"),
        (["--laps", 2], "not a circuit"),
        (["--renderer", "metal"], 'unknown renderer "metal"'),
        (["--device", "abacus"], 'unknown device "abacus"'),
        (["--record", "straight.csv"], "must end in .replay"),
        (["--screenshot", "nowhere/a.png"], "folder that exists"),
    ],
)
def test_bad_input_exits_2_with_its_cause(command, tmp_path, arguments, cause):
    status, out, err = command("rally", "--stage", straight_road(tmp_path), *arguments)
    assert (status, out) == (2, "")
    assert cause in err
