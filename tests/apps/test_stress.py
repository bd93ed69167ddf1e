import json

import pytest
from fleets import command


@pytest.fixture
def stress(tmp_path, monkeypatch, capsys):
    return command("stress", tmp_path, monkeypatch, capsys)


def test_json_holds_the_figures(stress):
    status, out, _ = stress("--cars 3 --worlds 5 --seconds 2 --car rally_fwd --car rally_rwd --json")
    found = json.loads(out)
    assert (status, found["cars"], found["sim_seconds"]) == (0, 15, 2)
    assert (found["non_finite"], found["upright"]) == (0, 15)
    assert found["car_seconds_per_second"] == pytest.approx(30 / found["wall_seconds"])
    assert 1 < found["mean_speed"] < 9.81  # Half of what 1 g would reach.


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--cars 0", "--cars"),
        ("--worlds -1", "--worlds"),
        ("--seconds nan", "--seconds"),
        ("--seed -1", "--seed"),
        ("--car rally_awf", "rally_awf"),
        ("--cars 1 --drivers pileup", "two cars"),
        ("--cars 5000 --stage forest", "room for"),
    ],
)
def test_bad_input_is_refused(stress, arguments, cause):
    status, out, err = stress(arguments)
    assert (status, out) == (2, "")
    assert cause in err
