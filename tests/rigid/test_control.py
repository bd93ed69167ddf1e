"""Sleep, the pool, pushes and queries, and what bad input leaves unchanged."""

import math

import numpy as np
import pytest

import tsim
from tsim.compute.runtime import kernels
from tsim.compute.runtime.buffers import Buffer

G = 9.81


def towers(worlds=1):
    """Two of three boxes each, and a ball in the pool."""
    scene = tsim.Scene(tsim.Stage.plane())
    scene.add_box((1, 1, 1), [(x, 0, z + 0.5) for x in (0, 5) for z in range(3)])
    scene.add_sphere(0.3, (0, 0, 9), active=False)
    return scene.build(worlds=worlds)


def only(index):
    return np.arange(7)[None] == index


def test_an_island_sleeps_and_wakes_alone_when_it_is_touched_or_pushed():
    sim = towers()
    sim.step(60)
    resting = sim.bodies.position
    sim.step(60)
    assert sim.bodies.asleep[0, :6].all() and (sim.bodies.position == resting).all()
    sim.bodies.set(position=(0, 0, 3.4), velocity=(0, 0, -3), active=True, where=only(6))
    sim.step(4)
    assert sim.bodies.asleep[0].tolist() == [False] * 3 + [True] * 3 + [False]
    sim.bodies.push(impulse=(0.5, 0, 0), where=only(5))
    sim.step()
    assert not sim.bodies.asleep[0, 3:6].any()


def test_sleepers_fall_when_what_held_them_is_switched_off():
    sim = towers()
    sim.step(60)
    sim.bodies.set(active=False, where=only(0))
    sim.step(90)
    np.testing.assert_allclose(sim.bodies.position[0, 1:3, 2], (0.5, 1.5), atol=0.01)


def test_a_sleeping_stack_is_not_pressed_into_the_ground_as_it_wakes():
    sim = towers()
    sim.step(60)
    resting = sim.bodies.position
    sim.gravity = sim.gravity
    sim.step(2)
    assert not sim.bodies.asleep.any()
    np.testing.assert_allclose(sim.bodies.position, resting, atol=1e-4)


def test_the_pool_is_reused_with_no_allocation_and_no_compile(monkeypatch):
    sim = towers()
    sim.step(5)
    monkeypatch.setattr(kernels.Kernel, "_compile", None)
    for shot in range(4):
        allocations = Buffer.layouts
        sim.bodies.set(position=(5, -3, 0.6), velocity=(0, 12, 0), active=True, where=only(6))
        sim.step(20)
        sim.bodies.set(active=False, where=only(6))
        parked = sim.bodies.position[0, 6]
        sim.step(5)
        assert (sim.bodies.position[0, 6] == parked).all()
        assert shot == 0 or Buffer.layouts == allocations
    assert sim.bodies.position[0, 3, 1] > 0.3


def test_pushes_follow_newton_in_each_world():
    scene = tsim.Scene(gravity=(0, 0, 0))
    scene.add_sphere(0.5, (0, 0, 0), mass=2)
    sim = scene.build(worlds=3)
    sim.bodies.push(force=[(0, 0, 0), (2, 0, 0), (4, 0, 0)], torque=(0, 0, 0.2))
    sim.step(60)
    sim.step(60)
    sim.bodies.push(impulse=(0, 1, 0), point=sim.bodies.position + np.array([0.5, 0, 0]))
    np.testing.assert_allclose(sim.bodies.velocity[:, 0], [(0, 0.5, 0), (1, 0.5, 0), (2, 0.5, 0)], atol=1e-4)
    np.testing.assert_allclose(sim.bodies.angular_velocity[:, 0, 2], (0.2 + 0.5) / 0.2, rtol=1e-4)


def test_contacts_carry_the_weight_above_them():
    sim = towers(worlds=2)
    sim.step(25)
    found = sim.contacts()
    for a, kind_b, above, height, up in ((0, "ground", 3, 0, -1), (0, "body", 2, 1, 1), (1, "body", 1, 2, 1)):
        rows = (found.world == 1) & (found.a == a) & (found.kind_b == kind_b)
        assert found.impulse[rows].sum() == pytest.approx(above * G / 60, rel=0.01)
        np.testing.assert_allclose(found.point[rows, 2], height, atol=0.005)
        np.testing.assert_allclose(found.normal[rows, 2], up, atol=1e-4)


def test_rays_name_what_they_hit_in_each_world():
    sim = towers(worlds=2)
    sim.bodies.set(active=[[False] * 7, [True] * 7])
    hits = sim.raycast((0, 0, 20), [(0, 0, -5), (0, 0, 1), (5, 0, -17)], [100, 100, 18])
    assert hits.kind.tolist() == [["ground", "none", "none"], ["body", "none", "body"]]
    assert hits.index[1].tolist() == [6, -1, 5]
    np.testing.assert_allclose(
        hits.distance, [(20, np.inf, np.inf), (10.7, np.inf, math.hypot(5, 17))], rtol=1e-5
    )
    np.testing.assert_allclose(hits.normal[1], [(0, 0, 1), (0, 0, 0), (0, 0, 1)], atol=1e-5)
    assert sim.raycast(np.zeros((0, 3)), (1, 0, 0)).distance.shape == (2, 0)


@pytest.mark.parametrize(
    ("add", "words"),
    [
        (lambda scene: scene.add_hull([], (0, 0, 0)), "empty"),
        (lambda scene: scene.add_hull([(0, 0, 0), (1, 0, 0), (0, 1, 0), (1, 1, 0)], (0, 0, 0)), "flat"),
        (lambda scene: scene.add_box((1, 0, 1), (0, 0, 0)), "size"),
        (lambda scene: scene.add_sphere(0, (0, 0, 0)), "radius"),
        (lambda scene: scene.add_box((1, 1, 1), (0, math.nan, 0)), "position"),
        (lambda scene: scene.add_box((1, 1, 1), [(0, 0, 0)] * 2, mass=[1, 0]), "mass"),
        (lambda scene: scene.add_box((1, 1, 1), (0, 0, 0), mass=math.nan), "mass"),
        (lambda scene: scene.add_capsule(1, 1, (0, 0, 0), orientation=(0, 0, 0, 0)), "orientation"),
        (lambda scene: scene.add_sphere(1, (0, 0, 0), velocity=(math.inf, 0, 0)), "velocity"),
    ],
)
def test_a_bad_body_is_refused_and_not_added(add, words):
    scene = tsim.Scene()
    with pytest.raises(tsim.InputError, match=words):
        add(scene)
    assert scene.add_sphere(1, (0, 0, 0)) == 0


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda sim: sim.bodies.set(position=(0, 0, 5), velocity=(math.nan, 0, 0)), "velocity"),
        (lambda sim: sim.bodies.set(position=(0, 0, 5), orientation=(0, 0, 0, 0)), "orientation"),
        (lambda sim: sim.bodies.set(active=False, where=np.ones((1, 8), bool)), "where"),
        (lambda sim: sim.bodies.set(active=False, where=[9]), "where"),
        (lambda sim: sim.bodies.push(impulse=(1, 0, 0), point=(0, math.nan, 0)), "point"),
        (lambda sim: sim.reset(worlds=[3]), "worlds"),
        (lambda sim: sim.raycast((0, 0, 1), (0, 0, 0)), "zero"),
        (lambda sim: sim.raycast((0, math.nan, 1), (0, 0, 1)), "origins"),
        (lambda sim: sim.raycast((0, 0, 1), (0, 0, 1), -1), "max_distance"),
        (lambda sim: sim.raycast(np.zeros((2, 1, 3)), (0, 0, 1)), "1 worlds"),
    ],
)
def test_a_bad_call_is_refused_and_changes_nothing(call, words):
    sim, twin = towers(), towers()
    sim.step(3)
    with pytest.raises(tsim.InputError, match=words):
        call(sim)
    sim.step(10)
    twin.step(13)
    assert (sim.bodies.position == twin.bodies.position).all()
