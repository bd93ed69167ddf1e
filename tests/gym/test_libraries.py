"""Stable-Baselines3 and PettingZoo."""

import copy
import sys
import warnings

import numpy as np
import pytest
from posing import short_stage, straight_road

import tsim

gymnasium = pytest.importorskip("gymnasium")
import tsim.gym  # noqa: E402


@pytest.mark.parametrize(
    ("module", "make", "extra"),
    [("stable_baselines3", "sb3_env", "sb3"), ("pettingzoo", "race_env", "pettingzoo")],
)
def test_a_missing_library_is_named(module, make, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=rf"tsim-rally\[{extra}\]"):
        getattr(tsim.gym, make)(2)


def test_sb3_gets_what_its_own_vector_of_single_environments_gives():
    vec_env = pytest.importorskip("stable_baselines3.common.vec_env")
    options = {"stage": short_stage(), "max_episode_steps": 20, "start_speed": 15}
    ours, endings = tsim.gym.sb3_env(4, **options), set()
    theirs = vec_env.DummyVecEnv([lambda: gymnasium.make("tsim/Rally-v0", **options)] * 4)
    ours.seed(3), theirs.seed(3)
    assert np.array_equal(ours.reset(), theirs.reset())
    actions = np.float32([(1, 1, 0), (1, -1, 0), (-1, 0, 0), (0, 0, 0)])
    for _ in range(45):
        (*found, infos), (*expected, their_infos) = ours.step(actions), theirs.step(actions)
        assert all(map(np.array_equal, found, expected))
        for car in np.flatnonzero(found[2]):
            for key in ("terminal_observation", "TimeLimit.truncated", "progress"):
                assert np.array_equal(infos[car][key], their_infos[car][key])
            endings.add(infos[car]["TimeLimit.truncated"])
    assert endings == {True, False}


@pytest.fixture
def race_env():
    pytest.importorskip("pettingzoo")
    return tsim.gym.race_env


@pytest.mark.parametrize(
    "options", [{}, {"computers": 2, "skill": [0.2, 1], "rays": 5, "max_episode_steps": 30}]
)
def test_it_passes_pettingzoos_checks(race_env, options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        from pettingzoo.test import parallel_api_test, parallel_seed_test
    with warnings.catch_warnings():
        warnings.filterwarnings("error", module="pettingzoo")
        parallel_api_test(race_env(stage=short_stage(), start_speed=15, **options), 150)
        parallel_seed_test(lambda: race_env(stage=short_stage(), **options), 30)


def test_opponents_are_observed_passed_for_a_reward_and_hit(race_env, tmp_path):
    env = race_env(2, stage=straight_road(tmp_path, 400), random_start=False)
    env.reset(seed=0)
    cars, still = env.sim.cars, dict.fromkeys(env.agents, (0, 0, 0))
    cars.place(progress=[20, 40], offset=[2, -2], speed=[20, 0])
    seen, *_, info = env.step(still)
    ahead = np.diff(cars.progress[0])[0]
    assert seen["car_0"][57:] == pytest.approx([ahead, -4, -20, 0, 0, ahead], abs=0.3)
    assert (info["car_0"]["place"], info["car_1"]["place"]) == (2, 1)
    start, rewards = cars.progress[0], np.sum([list(env.step(still)[1].values()) for _ in range(25)], axis=0)
    assert rewards - (cars.progress[0] - start) == pytest.approx([10, -10], abs=0.01)
    cars.place(progress=[20, 30], speed=[20, 0])
    assert max(env.step(still)[-1]["car_1"]["impact"] for _ in range(8)) > 5000


def test_many_worlds_are_each_as_one_alone_and_start_again_by_themselves(race_env):
    options = {"stage": short_stage(), "computers": 1, "start_speed": 15, "max_episode_steps": 60}
    many, one = race_env(3, worlds=20, **options), race_env(3, **options)
    seen, actions = many.reset(seed=0)[0], {"car_0": (1, 1, 0), "car_1": (-0.1, 0, 0)}
    assert seen["car_1"] in many.observation_space("car_1") and seen["car_1"].shape == (20, 69)
    assert np.array_equal(seen["car_0"][17], one.reset(seed=17)[0]["car_0"])
    spread, many = {agent: np.tile(action, (20, 1)) for agent, action in actions.items()}, copy.deepcopy(many)
    left = set()
    while agents := one.agents:
        found, expected = many.step(spread), one.step({agent: actions[agent] for agent in agents})
        for agent in agents:
            assert all(np.array_equal(found[part][agent][17], expected[part][agent]) for part in range(4))
        for agent in set(actions) - set(agents):
            left.add(agent)
            assert found[1][agent][17] == 0 and not (found[2][agent][17] or found[4][agent]["racing"][17])
    assert left == {"car_0"} and np.array_equal(many.step(spread)[0]["car_0"][17], one.reset()[0]["car_0"])
