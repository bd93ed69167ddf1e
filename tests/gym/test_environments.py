import sys
import warnings

import numpy as np
import pytest

import tsim
from tsim.compute.lanes.vectors import Vec3
from tsim.io.extras import need

gymnasium = pytest.importorskip("gymnasium")
import tsim.gym  # noqa: E402

NAME = "tsim/Rally-v0"
AHEAD = np.array([5, 10, 20, 30, 45, 60, 85, 120])
GRIPS = {"tyres.rear.grip": (0.7, 1.2), "chassis.com_height": (0.4, 0.7)}


def wrapped(angle):
    return (angle + np.pi) % (2 * np.pi) - np.pi


def follow(seen, speed=12):
    """A policy that steers at the point 10 m ahead."""
    actions = np.zeros((len(seen), 3), np.float32)
    actions[:, 0], actions[:, 1] = np.clip(speed - seen[:, 0], -1, 0.7), np.clip(seen[:, 30] / 2, -1, 1)
    return actions


@pytest.mark.parametrize("options", [{}, {"rays": 5, "random_setup": GRIPS, "frame_skip": 1}])
def test_it_passes_gymnasiums_check(options):
    from gymnasium.utils.env_checker import check_env

    with warnings.catch_warnings():
        warnings.filterwarnings("error", module="gymnasium")
        check_env(gymnasium.make(NAME, **options).unwrapped, skip_render_check=True)


def test_observations_are_what_the_manual_says():
    from scipy.spatial.transform import Rotation

    envs = gymnasium.make_vec(NAME, 21)
    seen, _ = envs.reset(seed=1)
    cars, stage = envs.unwrapped.sim.cars, envs.unwrapped.sim.scene.stage
    first, earned = cars.progress[:, 0], 0
    for _ in range(40):
        seen, reward, ended, _, info = envs.step(follow(seen))
        earned += reward
        assert not ended.any()
    progress, heading, offset = cars.progress[:, 0], cars.heading[:, 0], cars.offset[:, 0]
    assert earned == pytest.approx(progress - first, abs=0.01)
    assert earned.min() > 5
    assert info["progress"] == pytest.approx(progress, abs=0.01)

    inward, road = Rotation.from_quat(cars.orientation[:, 0]).inv(), stage.road(progress)
    motion = [
        inward.apply(v)
        for v in (cars.velocity[:, 0], cars.angular_velocity[:, 0], np.tile([0, 0, 1], (21, 1)))
    ]
    machine = [cars.steer_angle, cars.engine_rpm * np.pi / 30, cars.gear]
    slips = [cars.wheel_slip_ratio[:, 0], cars.wheel_slip_angle[:, 0]]
    assert seen[:, :20] == pytest.approx(np.hstack(motion + machine + slips), abs=1e-3)
    place = offset, wrapped(heading - road.heading), road.width_left - offset, road.width_right + offset
    assert seen[:, 20:24] == pytest.approx(np.column_stack(place), abs=0.03)
    assert ((seen[:, 24] > 0.3) & (seen[:, 24] < 1.3)).all()

    ahead = stage.road(progress[:, None] + AHEAD)
    away = ahead.position - cars.position
    level = (away[..., 0] + 1j * away[..., 1]) * np.exp(-1j * heading)[:, None]
    points = seen[:, 25:].reshape(21, 8, 4)
    assert points[..., :3] == pytest.approx(np.stack([level.real, level.imag, away[..., 2]], -1), abs=0.1)
    assert points[..., 3] == pytest.approx(ahead.curvature, abs=0.01)


def test_actions_work_the_controls_in_order():
    envs = gymnasium.make_vec(NAME, 4, stage=tsim.Stage.plane())
    envs.reset(seed=0)
    for _ in range(15):
        envs.step([[1, 0, -1], [-1, 0, 0], [0.5, 9, 0], [0, 0, 1]])
    cars = envs.unwrapped.sim.cars
    assert cars.speed[0, 0] > 1 > -1 > cars.speed[1, 0]
    assert cars.heading[2, 0] > 0.1
    assert cars.controls[:, 0, 3].tolist() == [0, 0, 0, 1]


def test_rays_measure_the_way_to_a_slope():
    """A car that faces up a 10° slope, tipped level, meets it at height / tan 10°."""
    envs = gymnasium.make_vec(NAME, 1, stage=tsim.Stage.plane(slope_deg=10), rays=3, frame_skip=1)
    seen, _ = envs.reset(seed=0)
    assert seen[0, -3:].tolist() == [100, 100, 100]
    body = envs.unwrapped.sim.cars._body
    body.orientation, body.offset = (0, 0, 0, 1), body.offset + Vec3(0, 0, 2)
    seen = envs.step(np.zeros((1, 3)))[0]
    middle = body.anchor + body.offset + body.shift
    assert seen[0, -3:] == pytest.approx(
        [100, (middle.z / np.tan(np.radians(10)) - middle.x).item(), 100], abs=0.02
    )


def test_the_step_after_an_ending_starts_afresh():
    """One leaves the road, one finishes, one goes bad, and the last runs out of time."""
    envs = gymnasium.make_vec(NAME, 4, random_start=False, max_episode_steps=5, rays=2)
    first, _ = envs.reset(seed=0)
    sim, still = envs.unwrapped.sim, np.zeros((4, 3))
    sim.cars.place(
        progress=[100, sim.scene.stage.length - 0.5, 0, 0], offset=[9, 0, 0, 0], speed=[0, 20, 0, 0]
    )
    sim._model.bodies.colliders.host(sim.cars._slots[2]).velocity = Vec3(np.nan, 0, 0)
    seen, reward, ended, _, info = envs.step(still)
    assert (ended.tolist(), info["finished"].tolist()) == ([1, 1, 1, 0], [0, 1, 0, 0])
    assert seen in envs.observation_space
    assert reward == pytest.approx([0, 20 * 4 / 60, 0, 0], abs=0.05)

    seen, reward, ended, truncated, _ = envs.step(still + 1)
    assert np.array_equal(seen[:3], first[:3])
    assert not (reward[:3].any() or ended.any() or truncated.any() or sim.world_time[:3].any())
    assert sim.finite.all()
    assert [envs.step(still)[3].tolist() for _ in range(3)][1:] == [[0, 0, 0, 0], [0, 0, 0, 1]]


def test_a_seed_repeats_starts_and_setups_which_change_with_each_episode():
    envs = gymnasium.make_vec(NAME, 8, random_setup=GRIPS, max_episode_steps=3)

    def run(seed):
        seen, grips = envs.reset(seed=seed)[0], []
        for _ in range(6):
            seen = envs.step(follow(seen))[0]
            grips.append(envs.unwrapped.sim.cars.parameter("tyres.rear.grip"))
        return seen, np.unique(grips)

    (seen, grips), (again, _), (other, _) = run(3), run(3), run(4)
    assert np.array_equal(seen, again)
    assert not np.array_equal(seen, other)
    assert len(grips) == 16
    assert 0.7 <= grips.min() < grips.max() <= 1.2


def test_the_single_and_the_vector_form_agree():
    env, envs = gymnasium.make(NAME), gymnasium.make_vec(NAME, 1)
    env.reset(seed=5)
    seen, _ = gymnasium.wrappers.vector.RecordEpisodeStatistics(envs).reset(seed=5)
    for _ in range(20):
        actions = follow(seen)
        alone, (seen, reward, *_) = env.step(actions[0]), envs.step(actions)
        assert np.array_equal(alone[0], seen[0])
        assert alone[1] == reward[0]


def test_pictures(vulkan):
    envs = gymnasium.make_vec(NAME, 2, render_mode="rgb_array", size=(96, 64))
    envs.reset(seed=0)
    one, other = envs.render()
    envs.close()
    assert (one.shape, one.dtype) == ((64, 96, 3), np.uint8)
    assert one.std() > 10
    assert not np.array_equal(one, other)


def test_tensors_in_and_out():
    torch = pytest.importorskip("torch")
    plain, envs = (gymnasium.make_vec(NAME, 20, rays=2, tensors=tensors) for tensors in (False, True))
    seen, _ = plain.reset(seed=0)
    envs.reset(seed=0)
    for _ in range(3):
        found = envs.step(torch.tensor(follow(seen), requires_grad=True))[:4]
        seen, *_ = expected = plain.step(follow(seen))[:4]
        for tensor, array in zip(found, expected, strict=True):
            assert np.array_equal(tensor.cpu().numpy(), array)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"rayz": 3}, 'Did you mean "rays"'),
        ({"rays": -1}, "rays"),
        ({"frame_skip": 0}, "frame_skip"),
        ({"random_setup": {"tyres.rear.gripp": (1, 2)}}, "Did you mean"),
        ({"random_setup": {"tyres.rear.grip": (1, 9)}}, "from 0.2 to 2"),
        ({"random_setup": {"tyres.rear.grip": 1}}, "2 numbers"),
        ({"render_mode": "human"}, "rgb_array"),
        ({"num_envs": 10**11}, "GB of memory"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(tsim.InputError, match=cause):
        gymnasium.make_vec(NAME, **options)


def test_bad_actions_change_nothing():
    envs = gymnasium.make_vec(NAME, 2)
    with pytest.raises(gymnasium.error.ResetNeeded):
        envs.step(np.zeros((2, 3)))
    envs.reset(seed=0)
    for actions in (np.zeros(3), np.zeros((3, 2)), np.full((2, 3), np.nan), "left"):
        with pytest.raises(tsim.InputError, match="actions"):
            envs.step(actions)
    assert envs.unwrapped.sim.time == 0


def test_a_missing_library_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    with pytest.raises(ImportError, match=r"tsim-rally\[gym\]"):
        need("gymnasium", "gym")


@pytest.mark.parametrize("laps", [1, 2])
def test_a_random_start_on_a_circuit_finishes_after_whole_laps(laps):
    stage = tsim.Stage.generate(2, length=600, closed=True, biome="tarmac")
    envs = gymnasium.make_vec(NAME, num_envs=16, stage=stage, laps=laps)
    seen, _ = envs.reset(seed=0)
    driven, ended, finished = np.zeros(16), np.zeros(16, bool), np.zeros(16, bool)
    while not ended.all():
        seen, reward, terminated, truncated, info = envs.step(follow(seen, 10))
        driven += reward * ~ended
        finished |= info["finished"] & ~ended
        ended |= terminated | truncated
    assert finished.sum() > 12 and driven[finished] == pytest.approx(laps * stage.length, abs=1.5)


def test_the_same_seed_and_actions_give_equal_pixels(vulkan):
    env = gymnasium.make(NAME, render_mode="rgb_array", size=(160, 90))

    def film(seed):
        env.reset(seed=seed)
        return [env.step(np.array([1, 0.6, step > 20], np.float32)) and env.render() for step in range(30)]

    first, other, again = film(1), film(2), film(1)
    assert (
        np.array_equal(first, again) and np.array_equal(again, film(1)) and not np.array_equal(first, other)
    )
    env.close()


def test_an_option_cannot_be_assigned():
    with pytest.raises(tsim.InputError, match="make_vec"):
        gymnasium.make(NAME).unwrapped.frame_skip = 2
