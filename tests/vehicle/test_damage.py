"""Blows, and what they do to a car."""

import numpy as np
import pytest

import tsim
from tsim.render.meshes.car import body_model
from tsim.render.meshes.car_shape import CarShape
from tsim.render.meshes.dents import dented

CAR = tsim.CarSetup.load("rally_awd")


def at_a_wall(speeds, damage=True, aside=0, car=CAR):
    scene = tsim.Scene(tsim.Stage.plane(), damage=damage)
    scene.add_car(car, position=(0, 0))
    scene.add_box((1, 10, 4), [(3, aside, 2), (-9, aside, 2)], mass=np.inf)
    sim = scene.build(worlds=len(speeds))
    sim.cars.place(position=[[(0 if speed > 0 else -6, 0)] for speed in speeds], speed=np.c_[speeds])
    sim.step(40)
    return sim


def test_it_is_off_unless_asked_for():
    sim = at_a_wall([15], damage=False)
    assert sim.cars.impact.min() > 10_000 and not sim.cars.damage.any()
    with pytest.raises(tsim.InputError, match=r"Scene\(damage=True\)"):
        sim.cars.repair(0.5)


def test_crush_grows_in_step_with_speed_at_the_end_that_was_hit():
    dents = at_a_wall([1.5, 5, 8, 11, -8]).cars.damage[:, 0]
    nose, tail = dents[:, :2].mean(axis=1), dents[:, 2:].mean(axis=1)
    assert nose[0] == 0 and nose[2] - nose[1] == pytest.approx(nose[3] - nose[2], rel=0.1)
    assert (tail[1:4] < 0.2 * nose[1:4]).all() and dents[3, 0] == pytest.approx(dents[3, 1], abs=0.1)
    assert tail[4] == pytest.approx(nose[2], rel=0.15) and nose[4] < 0.2 * tail[4]


def test_a_blow_on_one_corner_dents_that_one_most():
    left, right, *rear = at_a_wall([12], aside=5.5).cars.damage[0, 0]
    assert left > 1.5 * right and left > 3 * max(rear)


def test_both_cars_of_a_crash_are_dented_and_the_lighter_more():
    scene = tsim.Scene(tsim.Stage.plane(), damage=True)
    scene.add_car(CAR, position=(0, 0), speed=18)
    scene.add_car(CAR.replace({"chassis.mass": 2000}), position=(6, 0))
    sim = scene.build()
    sim.step(30)
    light, heavy = sim.cars.damage[0]
    assert light[:2].mean() > heavy[2:].mean() > 0.1 and light[2:].max() < 0.1


@pytest.mark.parametrize("stage", ["forest", "snow"])
def test_a_clean_run_does_no_harm_and_changes_no_bit(stage):
    sims = []
    for damage in (False, True):
        scene = tsim.Scene(tsim.Stage.load(stage), damage=damage)
        scene.add_car(CAR, driver="auto")
        sims.append(scene.build())
        sims[-1].step(60 * 40)
    assert not sims[1].cars.damage.any() and np.array_equal(sims[0].cars.position, sims[1].cars.position)


def dented_cars(*dents, stage=None, car=CAR):
    scene = tsim.Scene(stage or tsim.Stage.plane(), damage=True)
    scene.add_car(car.without_assists(), position=(0, 0), speed=20)
    sim = scene.build(worlds=len(dents))
    sim.cars.repair(np.array(dents)[:, None])
    return sim


def test_a_car_pulls_towards_its_bent_wheel():
    sim = dented_cars((0, 0, 0, 0), (0.5, 0, 0, 0), (0, 0.5, 0, 0))
    sim.cars.drive(speed=20)
    sim.step(90)
    whole, left, right = sim.cars.yaw_rate[:, 0]
    assert abs(whole) < 1e-3 and left > 0.03 and right == pytest.approx(-left, rel=0.05)


@pytest.mark.parametrize("car", ["rally_awd", "classic"])
def test_a_crushed_nose_costs_power_and_a_crushed_tail_does_not(car):
    sim = dented_cars((0, 0, 0, 0), (1, 1, 0, 0), (0, 0, 1, 1), car=tsim.CarSetup.load(car))
    sim.cars.drive(throttle=0.6)
    sim.step(40)
    whole, nose, tail = sim.cars.speed[:, 0] - 20
    assert nose < 0.55 * whole and tail == pytest.approx(whole, rel=0.05)


def test_a_weakened_damper_lets_the_tail_bounce_for_longer():
    sim = dented_cars((0, 0, 0, 0), (0, 0, 1, 1))
    sim.cars.push(impulse=(0, 0, -600), point=(-1.3, 0, 0.5))
    sim.step(30)
    with sim.record("wheel_travel") as log:
        sim.step(60)
    whole, weak = np.ptp(log["wheel_travel"][:, :, 0, 2], axis=0)
    assert weak > 3 * whole


def test_snapshots_and_recoveries_keep_it_and_a_reset_or_a_repair_ends_it(tmp_path):
    sim = at_a_wall([10, 6])
    dents = sim.cars.damage
    sim.snapshot().save(tmp_path / "crash.npz")
    sim.cars.place(position=(-3, 0))
    assert np.array_equal(sim.cars.damage, dents)
    sim.cars.repair(where=[[True], [False]])
    assert sim.cars.damage.any(axis=(1, 2)).tolist() == [False, True]
    sim.reset()
    assert not sim.cars.damage.any()
    sim.restore(tsim.Snapshot.load(tmp_path / "crash.npz"))
    assert np.array_equal(sim.cars.damage, dents)


def test_only_the_corner_that_was_hit_is_drawn_crushed():
    whole = body_model(CarShape())
    corners = whole.near.corners - CarShape().middle
    moved = np.linalg.norm(
        dented(whole, CarShape(), np.array([1.0, 0, 0, 0])).near.corners - whole.near.corners, axis=-1
    )
    assert moved[(corners[..., 0] > 1.9) & (corners[..., 1] > 0.6)].min() > 0.2
    assert moved[(corners[..., 0] < 0) | (corners[..., 1] < -0.65)].max() < 1e-6
