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
