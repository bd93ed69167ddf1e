import re
import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"


def example(name, **smaller):
    main = runpy.run_path(str(EXAMPLES / name))["main"]
    main.__globals__.update(smaller)
    return main


def test_the_learner_gets_further_each_time(capsys):
    pytest.importorskip("gymnasium")
    example("learn.py", POLICIES=32, CARS=2, STEPS=60)(6)
    first, last = map(int, re.findall(r"(-?\d+) m in", capsys.readouterr().out))
    assert last > first + 10


def test_the_planner_keeps_to_the_road(capsys):
    example("mppi.py", WORLDS=64)(6)
    out = capsys.readouterr().out
    assert out.count("on the road") == 3
    assert int(re.findall(r"s +(\d+) m", out)[-1]) > 50


def test_the_manuals_snippets_run(tmp_path, monkeypatch):
    pytest.importorskip("gymnasium")
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in re.findall(
        r"```python\n(.*?)```", (EXAMPLES.parent / "fleets.md").read_text("utf-8"), re.DOTALL
    ):
        exec(code, names)
    assert names["observations"].shape == (256, 57)
    assert (names["many"].cars.position == names["sim"].cars.position).all()
