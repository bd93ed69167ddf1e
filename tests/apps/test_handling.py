import json
from functools import partial

import pytest
from PIL import Image


@pytest.fixture
def handling(command, tmp_path, monkeypatch):
    monkeypatch.setenv("MPLCONFIGDIR", str(tmp_path))
    return partial(command, "handling")


def test_two_cars_side_by_side_with_a_page_of_plots(handling, tmp_path):
    (tmp_path / "_[b]$^$.toml").write_text('extends = "bmw_320i"\nchassis.mass = 1600\n')
    status, out, _ = handling("bmw_320i", "_[b]$^$.toml", "--json", "--plot", "page.png")
    document = json.loads(out)
    light, heavy = document["cars"]
    assert (status, heavy["name"]) == (0, "_[b]$^$")
    assert document.items() >= light.items()
    assert heavy["zero_to_100_s"] > 1.3 * light["zero_to_100_s"]
    assert heavy["roll_deg_per_g"] > 1.3 * light["roll_deg_per_g"]
    assert Image.open(tmp_path / "page.png").size == (1500, 900)


def test_the_table_gives_units(handling):
    status, out, _ = handling("rally_awd", "--surface", "gravel")
    assert status == 0
    assert all(words in out for words in ("On gravel", "rally_awd", "Understeer gradient", "°/g", "km/h"))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["raly_awd"], 'Did you mean "rally_awd"'),
        (["rally_awd", "--surface", "gravle"], 'Did you mean "gravel"'),
        (["rally_awd", "--plot", "nowhere/page.png"], "no folder"),
    ],
)
def test_bad_input_exits_2(handling, arguments, words):
    status, out, err = handling(*arguments)
    assert (status, out) == (2, "")
    assert words in err


def test_a_stage_adds_the_bound_and_the_computers_lap(handling):
    document = json.loads(
        handling("formula_student", "--stage", "autocross", "--json", "--plot", "page.png")[1]
    )
    assert document["bound_time_s"] < document["driver_time_s"] < 1.07 * document["bound_time_s"]
