import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

from tsim.game.policy import Policy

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


def test_a_few_steps_of_ppo_make_a_policy_that_can_be_raced(capsys, command, monkeypatch):
    pytest.importorskip("stable_baselines3")
    monkeypatch.setitem(sys.modules, "gym", None)  # It would take this folder for OpenAI's library.
    example("ppo.py", STAGES=2, LENGTH=500, CARS=16, EXAM_STEPS=5)(1024)
    assert "of its runs" in capsys.readouterr().out
    monkeypatch.setattr(sys, "path", list(sys.path))
    assert Policy.load(f"{EXAMPLES / 'ppo.py'}:drive").act(np.zeros(57, np.float32)).shape == (3,)
