import json
import sys

import pytest
from PIL import Image
from roads import csv, fixes, oval, polyline

from tsim.apps.main import main


@pytest.fixture
def tsim(tmp_path, monkeypatch, capsys):
    """Run the command in a scratch folder, and give its exit status, output and errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TSIM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("MPLCONFIGDIR", str(tmp_path / "matplotlib"))

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["tsim", "stage", *arguments])
        with pytest.raises(SystemExit) as stopped:
            main()
        return (stopped.value.code, *capsys.readouterr())

    return run


def test_figures_plot_and_stage_file(tsim, tmp_path):
    points = oval(200, 100, 100)
    (tmp_path / "ring $x^$.csv").write_text(csv([(x, y, x / 20) for x, y in points], "x,y,z"))
    status, out, err = tsim("ring $x^$.csv", "--json", "--plot", "ring.PNG", "--out", "ring.toml")
    found = json.loads(out)
    expected = {
        "length_m": 628.3,
        "climb_m": 10,
        "ascent_m": 10,
        "steepest_grade": 0.05,
        "tightest_radius_m": 100,
    }
    assert (status, found["closed"]) == (0, True)
    assert {key: found[key] for key in expected} == pytest.approx(expected, rel=0.03)
    assert "no widths" in err
    with Image.open(tmp_path / "ring.PNG") as picture:
        assert len(picture.getcolors(1 << 20)) > 100
    assert json.loads(tsim("ring.toml", "--json")[1]) == found | {"notes": []}


def test_routes_are_listed_and_chosen(tsim, tmp_path):
    routes = (
        f"<rte><name>[{x}]</name>{fixes(polyline([(0, 0), (x, 0)]), 'rtept')}</rte>" for x in (200, 500)
    )
    (tmp_path / "two.gpx").write_text(f"<gpx>{''.join(routes)}</gpx>")
    _, out, err = tsim("two.gpx")
    assert "500 m, open" in out
    assert '--route: 0 "[200]"' in err
    assert "400 m, open" in tsim("two.gpx", "--route", "0", "--scale", "2")[1]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["missing.gpx"], "no such file"),
        (["."], "cannot be read"),
        (["forest", "--plot", "a.doc"], "must end in .png"),
        (["forest", "--out", "nowhere/a.toml"], "no folder"),
        (["mine.toml", "--out", "mine.toml"], "would overwrite"),
    ],
)
def test_bad_input_exits_2_and_changes_nothing(tsim, tmp_path, arguments, words):
    (tmp_path / "mine.toml").write_text("[generate]")
    status, out, err = tsim(*arguments)
    assert (status, out) == (2, "")
    assert words in err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["[generate]"]
