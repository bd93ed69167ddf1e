"""The options that shape the task: stages, starts, the user's functions, delay, noise and the lidar."""

import numpy as np
import pytest
from posing import short_stage, straight_road
from scipy.spatial.transform import Rotation

import tsim

gymnasium = pytest.importorskip("gymnasium")
import tsim.gym  # noqa: E402

CAR, PLANE = tsim.CarSetup.load("rally_awd"), tsim.Stage.plane()


def make(count, **options):
    envs = gymnasium.make_vec("tsim/Rally-v0", count, **options)
    return envs, *envs.reset(seed=0)


def throttle(count, amount=1.0):
    return np.tile(np.float32([amount, 0, 0]), (count, 1))


def test_cars_on_several_stages_drive_as_on_each_alone():
    stages = [short_stage(), short_stage("snow"), "tiles"]
    envs, _, info = make(7, stage=stages, rays=3)
    assert info["stage"].tolist() == [0, 0, 0, 1, 1, 2, 2]
    found = np.array([envs.step(throttle(7))[0] for _ in range(60)])
    for index, stage in enumerate(stages):
        cars = np.flatnonzero(info["stage"] == index)
        alone = make(len(cars), stage=stage, rays=3)[0]
        alone.reset(seed=cars.tolist())
        assert np.array_equal(found[:, cars], [alone.step(throttle(len(cars)))[0] for _ in range(60)])
    single = gymnasium.make("tsim/Rally-v0", stage=stages)
    assert {single.reset(seed=seed)[1]["stage"] for seed in range(20)} == {0, 1, 2}


@pytest.mark.parametrize("car", ["rally_awd", "classic"])
def test_drawn_setups_reach_the_cars_of_several_stages_as_tune_sets_them(car):
    stages = [short_stage(), short_stage("snow")]
    ranges = {"chassis.mass": (900, 1500), "chassis.wheelbase": (2.3, 2.9)}
    drawn, given = (make(40, stage=stages, car=car, **more)[0] for more in ({"random_setup": ranges}, {}))
    for envs in (drawn, given):
        envs.unwrapped.sims[1].cars.tune({"steering.lock_deg": np.linspace(20, 40, 20)})
    mask = np.arange(40) % 3 == 0
    drawn.reset(seed=5)
    info = drawn.reset(seed=7, options={"reset_mask": mask})[1]
    for sim, own in zip(given.unwrapped.sims, np.split(np.arange(40), 2), strict=True):
        sim.cars.tune({key: np.array(info[key])[own] for key in ranges})
    given.reset(seed=(np.arange(40) + np.where(mask, 7, 5)).tolist())
    for _ in range(8):
        assert np.array_equal(*(envs.step(np.tile((1, 0.5, 0), (40, 1)))[0] for envs in (drawn, given)))


def test_info_says_what_was_drawn():
    options = {"start_speed": (5, 20), "start_offset": (-1, 1), "friction": (0.5, 1)}
    envs, _, info = make(40, stage=short_stage(), random_setup={"tyres.rear.grip": (0.9, 1.1)}, **options)
    cars = envs.unwrapped.sim.cars
    for name, (low, high) in options.items():
        assert (
            low < info[name].min() < low + 0.2 * (high - low)
            and high - 0.2 * (high - low) < info[name].max() < high
        )
    assert np.c_[cars.speed, cars.offset] == pytest.approx(
        np.c_[info["start_speed"], info["start_offset"]], abs=0.02
    )
    assert cars.progress[:, 0] == pytest.approx(info["start_progress"], abs=0.51)
    assert cars.parameter("tyres.front.grip")[:, 0] == pytest.approx(
        CAR["tyres.front.grip"] * info["friction"]
    )
    assert cars.parameter("tyres.rear.grip")[:, 0] == pytest.approx(
        info["tyres.rear.grip"] * info["friction"]
    )


def test_info_says_why_an_episode_ended():
    envs, *_ = make(5, stage=short_stage(), random_start=False, max_episode_steps=1)
    cars = envs.unwrapped.sim.cars
    cars.place(
        progress=[short_stage().length - 0.5, 99, 0, 0, 0], offset=[0, 9, 0, 0, 0], speed=[20, 0, 0, 0, 0]
    )
    bodies = envs.unwrapped.sim._model.bodies.colliders
    bodies.host(cars._slots[2]).orientation, bodies.host(cars._slots[3]).velocity = (
        (1, 0, 0, 0),
        (np.nan,) * 3,
    )
    info = envs.step(throttle(5, 0))[-1]
    assert np.array_equal(
        [info[name] for name in ("finished", "off_road", "overturned", "diverged")], np.eye(4, 5)
    )
    assert info["timed_out"].all()


def test_the_users_functions_replace_reward_and_termination():
    envs, *_ = make(
        3,
        stage=PLANE,
        reward=lambda step: step.observation[:, 0] - step.action[:, 0] + 7,
        termination=lambda step: step.terminated | (step.info["progress"] > 1),
    )
    actions = throttle(3) * [[0], [0.5], [1]]
    seen, reward, ended, *_ = envs.step(actions)
    while not ended.any():
        assert reward == pytest.approx(seen[:, 0] - actions[:, 0] + 7)
        seen, reward, ended, *_ = envs.step(actions)
    seen, reward, *_ = envs.step(actions)
    assert ended.tolist() == [False, False, True] and seen[2, 0] == reward[2] == 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"reward": lambda step: 1.0}, r"shape \(2,\)"),
        ({"reward": lambda step: step.reward * np.nan}, "NaN"),
        ({"termination": lambda step: step.reward + 0.5}, "True or False"),
        ({"reward": 3}, "function"),
        ({"stage": ["tiles"] * 3}, "3 stages"),
        ({"stage": []}, "at least one"),
        ({"friction": (0.01, 1)}, "friction times"),
        ({"start_speed": (9, 3)}, "low, high"),
        ({"observation_noise": [1, 2]}, "57"),
        ({"autoreset_mode": "sometimes"}, "next_step"),
        ({"rays": 1081}, "1,080"),
    ],
)
def test_what_is_wrong_is_named(options, cause):
    with pytest.raises(tsim.InputError, match=cause):
        make(2, **{"stage": PLANE} | options)[0].step(throttle(2))


def test_a_delayed_action_arrives_so_many_steps_later():
    prompt, late = (make(1, stage=PLANE, action_delay=delay)[0] for delay in (0, 2))
    expected = [prompt.step(throttle(1, step >= 2))[0] for step in range(8)]
    assert np.array_equal([late.step(throttle(1))[0] for _ in range(8)], expected)


def test_noise_has_the_deviation_that_is_asked_and_leaves_the_reward_alone():
    deviations = np.r_[0.5, np.zeros(56)]
    clean, noisy = (make(500, stage=PLANE, observation_noise=each)[0] for each in (0, deviations))
    steps = [(noisy.step(throttle(500)), clean.step(throttle(500))) for _ in range(4)]
    errors = np.array([one[0] - other[0] for one, other in steps])
    assert errors.std(axis=(0, 1)) == pytest.approx(deviations, rel=0.05) and abs(errors.mean()) < 1e-3
    assert abs(np.corrcoef(errors[0, :, 0], errors[1, :, 0])[0, 1]) < 0.15
    assert np.array_equal(steps[-1][0][1], steps[-1][1][1])


def test_observe_gives_what_the_environment_does():
    envs, *_ = make(4, stage=short_stage(), rays=7)
    seen = envs.step(throttle(4))[0]
    assert np.array_equal(tsim.gym.observe(envs.unwrapped.sim, rays=7)[:, 0], seen)
    assert np.array_equal(tsim.gym.observe(envs.unwrapped.sim)[:, 0], seen[:, :57])


def test_the_lidar_sees_other_cars_and_if_asked_the_roads_edges(tmp_path):
    scene = tsim.Scene(tsim.Stage.load(straight_road(tmp_path, 400), roughness="smooth"))
    scene.add_car(CAR), scene.add_car(CAR)
    sim = scene.build()
    sim.cars.place(progress=[100, 120], offset=2)
    ranges = tsim.gym.observe(sim, rays=1080, field_deg=360, road_edges=True)[0, 0, 57:]
    angles = np.radians(180 - np.arange(1080) / 3)
    to_edge = np.where(np.sin(angles) > 0, 5, 9) / np.maximum(np.abs(np.sin(angles)), 1e-9)
    wide = np.abs(np.sin(angles)) > 0.2
    assert ranges[wide] == pytest.approx(to_edge[wide], rel=0.02)
    assert ranges[540] == pytest.approx(20 - CAR["chassis.length"] / 2, abs=0.5)
    assert (tsim.gym.observe(sim, rays=3)[0, 0, [57, 59]] > (6, 10)).all()


def test_each_ray_ends_where_it_first_meets_the_ground_or_something_on_it():
    envs, *_ = make(24, stage=short_stage(), rays=31, start_speed=10)
    ranges, sim = envs.step(throttle(24))[0][:, 57:], envs.unwrapped.sim
    angles, turn = (
        np.radians(np.linspace(90, -90, 31)),
        Rotation.from_quat(sim.cars.orientation[:, 0]).as_matrix(),
    )
    shift = sim.cars._body.shift
    origins = sim.cars.position + (turn @ np.stack([shift.x, shift.y, shift.z], axis=1)).swapaxes(1, 2)
    directions = np.c_[np.cos(angles), np.sin(angles), 0 * angles] @ turn.swapaxes(1, 2)
    hits = sim.raycast(origins, directions, 100)
    assert np.median(np.abs(np.minimum(hits.distance, 100) - ranges)) < 1e-3 and {"ground", "scenery"} < set(
        hits.kind.flat
    )
    x, y, z = (origins + directions * ranges[..., None] * np.linspace(0, 1, 300)[:, None, None, None]).T
    clearance = (z - short_stage().height(x, y)).T
    assert clearance.min() > -0.05 and np.quantile(np.abs(clearance[-1][hits.kind == "ground"]), 0.95) < 0.01


def test_the_order_in_which_a_crowd_is_scanned_changes_no_ray():
    envs, *_ = make(300, stage=short_stage(), rays=20)
    for _ in range(10):
        seen = envs.step(throttle(300))[0]
    order = envs.unwrapped._episodes._batches[0].observer._order.read()
    assert (np.diff(order) < 0).any() or envs.unwrapped.sim.device != "cpu"
    assert np.array_equal(seen, tsim.gym.observe(envs.unwrapped.sim, rays=20)[:, 0])
