"""Gymnasium's contract in full: autoreset modes, seeds, copies, wrappers and processes."""

import copy
import pickle
import subprocess
import sys

import numpy as np
import pytest
from posing import short_stage

gymnasium = pytest.importorskip("gymnasium")
from gymnasium.vector import AutoresetMode  # noqa: E402
from gymnasium.wrappers import vector as wrappers  # noqa: E402

NAME = "tsim/Rally-v0"
CHANCY = {
    "start_speed": (0, 25),
    "start_offset": (-1, 1),
    "friction": (0.7, 1.1),
    "random_setup": {"chassis.mass": (1100, 1500)},
    "action_delay": 1,
    "action_noise": 0.1,
    "observation_noise": 0.01,
    "max_episode_steps": 35,
}


def swerving(count):
    return np.float32([(1, np.cos(car), 0) for car in range(count)])


@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_the_batch_is_just_what_gymnasium_makes_of_single_environments(mode):
    options = CHANCY | {"stage": short_stage()}
    ours = gymnasium.make_vec(NAME, 5, autoreset_mode=mode, **options)
    theirs = gymnasium.make_vec(NAME, 5, "sync", vector_kwargs={"autoreset_mode": mode}, **options)
    assert ours.metadata["autoreset_mode"] == mode
    assert np.array_equal(ours.reset(seed=7)[0], theirs.reset(seed=7)[0])
    endings = np.zeros(2)
    for _ in range(80):
        (*found, info), (*expected, their_info) = ours.step(swerving(5)), theirs.step(swerving(5))
        for one, other in zip(found, expected, strict=True):
            assert np.array_equal(one, other)
        over, endings = found[2] | found[3], endings + np.sum(found[2:], axis=1)
        assert ("final_obs" in info) == ("final_obs" in their_info)
        if "final_obs" in info:
            assert np.array_equal(np.stack(info["final_obs"][over]), np.stack(their_info["final_obs"][over]))
            assert np.array_equal(
                info["final_info"]["off_road"][over], their_info["final_info"]["off_road"][over]
            )
        if mode == AutoresetMode.DISABLED and over.any():
            with pytest.raises(gymnasium.error.ResetNeeded):
                ours.step(swerving(5))
            assert np.array_equal(*(each.reset(options={"reset_mask": over})[0] for each in (ours, theirs)))
    assert endings.all()


def test_a_cars_seed_alone_decides_its_episodes():
    def run(seeds, car):
        envs = gymnasium.make_vec(NAME, len(seeds), stage=short_stage(), **CHANCY)
        seen = [envs.reset(seed=seeds)[0][car]]
        return np.array(seen + [envs.step(np.tile(swerving(1), (len(seeds), 1)))[0][car] for _ in range(45)])

    assert np.array_equal(run([5, 1, 2], 0), run([*range(30, 50), 5, None], 20))
    assert not np.array_equal(run([5], 0), run([6], 0))


def test_reset_takes_the_car_back_from_the_computer_and_clears_its_controls():
    envs = gymnasium.make_vec(NAME, 2, stage=short_stage())

    def run():
        envs.reset(seed=0)
        return [envs.step(swerving(2))[0] for _ in range(10)]

    first, cars = run(), envs.unwrapped.sim.cars
    cars.drive(driver="auto", where=[True, False])
    cars.drive(brake=1, gear=0)
    cars.push(force=(1e4, 0, 0))
    assert np.array_equal(first, run())
    cars.drive(driver="auto")
    assert min(envs.step(np.zeros((2, 3)))[0][:, 0].min() for _ in range(30)) > 2


@pytest.mark.parametrize("twin_of", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("count", [None, 3])
def test_a_copy_carries_on_alike_and_apart(twin_of, count):
    options = CHANCY | {"stage": [short_stage(), short_stage("snow")], "rays": 3}
    env = gymnasium.make_vec(NAME, count, **options) if count else gymnasium.make(NAME, **options)
    actions = swerving(count) if count else swerving(1)[0]
    twin_of(env).reset()
    env.reset(seed=0)
    env.step(actions)
    twin = twin_of(env)
    assert np.array_equal(*([each.step(actions)[0] for _ in range(25)] for each in (env, twin)))


@pytest.mark.parametrize("tensors", [False, True])
@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize(
    "wrapper",
    [
        "RecordEpisodeStatistics",
        "NormalizeObservation",
        "NormalizeReward",
        "ClipAction",
        "DictInfoToList",
        "FlattenObservation",
    ],
)
def test_the_standard_wrappers_work(wrapper, mode, tensors):
    if tensors:
        pytest.importorskip("torch")

    def run(tensors):
        envs = gymnasium.make_vec(
            NAME, 3, stage=short_stage(), max_episode_steps=4, autoreset_mode=mode, tensors=tensors
        )
        try:
            envs = getattr(wrappers, wrapper)(envs)
        except (AssertionError, ValueError):
            pytest.skip("Gymnasium itself has this wrapper only for another mode")
        envs.reset(seed=0)
        steps = [envs.step(swerving(3)) for _ in range(9)]
        return [np.column_stack([np.asarray(part) for part in step[:4]]) for step in steps], steps[3][-1]

    found, info = run(tensors)
    assert np.allclose(found, run(False)[0], atol=1e-4)
    if wrapper == "RecordEpisodeStatistics":
        assert info["episode"]["r"] == pytest.approx(sum(step[:, -3] for step in found[:4]))


def test_every_car_of_twelve_has_a_picture_as_record_video_needs(vulkan):
    envs = gymnasium.make_vec(NAME, 12, stage=short_stage(), render_mode="rgb_array", size=(64, 48))
    envs.reset(seed=0)
    pictures = envs.render()
    envs.close()
    assert len({picture.tobytes() for picture in pictures if picture.std() > 10}) == 12


ASYNC = """
import gymnasium, numpy as np, tsim, tsim.gym
from tsim.compute.runtime import device

def forked():
    envs = gymnasium.make_vec("tsim/Rally-v0", 2, "async", vector_kwargs={"context": "fork"}, stage="tiles")
    try:
        envs.reset(seed=0)
        return envs.step(np.ones((2, 3), np.float32))[0]
    finally:
        envs.close(terminate=True)

seen = forked()
assert device._running is None, "the parent must not have started a device that its children cannot use"
envs = gymnasium.make_vec("tsim/Rally-v0", 2, stage="tiles")
envs.reset(seed=0)
assert np.array_equal(seen, envs.step(np.ones((2, 3), np.float32))[0])
assert np.array_equal(seen, forked()), "a child carries on with its parent's CPU"
device._running = device.Device("cuda", 1, 1)
try:
    forked()
except tsim.DeviceError as error:
    print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
def test_async_workers_start_their_own_device_and_refuse_their_parents_gpu(monkeypatch):
    monkeypatch.setenv("TSIM_THREADS", "2")
    monkeypatch.setenv("TSIM_DEVICE", "cpu")
    done = subprocess.run([sys.executable, "-c", ASYNC], capture_output=True, text=True, timeout=600)
    assert 'context="spawn"' in done.stdout, done.stderr
