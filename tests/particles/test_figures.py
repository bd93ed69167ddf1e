"""Ropes, cloth, soft boxes, ragdolls and grains."""

import math

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.spatial.distance import pdist

import tsim


def test_a_slack_rope_hangs_as_a_catenary():
    scene = tsim.Scene()
    rope = scene.add_rope((-1, 0, 0), (1, 0, 0), length=3, segments=30, pinned=(0, -1), drag=3)
    sim = scene.build()
    sim.step(300)
    a = brentq(lambda a: 2 * a * math.sinh(1 / a) - 3, 0.1, 10)
    x, _, z = sim.particles.position[0, rope].T
    assert z == pytest.approx(a * (np.cosh(x / a) - math.cosh(1 / a)), abs=0.015)


@pytest.mark.parametrize(
    "pinned", [[(0, 0), (0, -1)], [0, 23], np.isin(np.arange(768), (0, 23)).reshape(32, 24)]
)
def test_a_cloth_hangs_from_its_pins_without_stretching(pinned):
    scene = tsim.Scene()
    scene.add_particles((9, 9, 9))
    grid = scene.add_cloth((0, 0, 0), (1.55, 0, 0), (0, 1.15, 0), shape=(32, 24), pinned=pinned, drag=3)
    sim = scene.build()
    assert sim.particles.position[0, grid[-1, 0]] == pytest.approx([1.55, 0, 0])
    sim.step(180)
    sheet = sim.particles.position[0, grid]
    assert sheet[0, [0, -1]] == pytest.approx(np.array([(0, 0, 0), (0, 1.15, 0)]))
    assert sheet[-1, :, 2] == pytest.approx(-1.55, abs=0.05)
    assert np.linalg.norm(np.diff(sheet, axis=0), axis=2) == pytest.approx(0.05, rel=0.02)


def test_bending_sticks_make_a_cloth_stiffer():
    def reach(**options):
        scene = tsim.Scene()
        clamped = [(i, j) for i in (0, 1) for j in range(4)]
        grid = scene.add_cloth(
            (0, 0, 0), (0.5, 0, 0), (0, 0.3, 0), shape=(6, 4), pinned=clamped, drag=5, **options
        )
        sim = scene.build()
        sim.step(120)
        return sim.particles.position[0, grid[-1], 0].mean()

    assert reach(bending=0) > reach() + 0.2


def test_a_ball_tears_through_a_weak_cloth():
    scene = tsim.Scene()
    rim = np.pad(np.zeros((13, 13), bool), 1, constant_values=True)
    scene.add_cloth(
        (-1, -1, 0), (2, 0, 0), (0, 2, 0), shape=(15, 15), pinned=rim, compliance=1e-3, breaking_strain=0.2
    )
    scene.add_sphere(0.3, (0, 0, 3), mass=50)
    sim = scene.build()
    sim.step(30)
    assert not sim.particles.broken.any()
    sim.step(60)
    assert 0 < sim.particles.broken.mean() < 0.5 and sim.bodies.position[0, 0, 2] < -2


def test_a_soft_box_squashes_and_recovers():
    scene = tsim.Scene(tsim.Stage.plane())
    scene.add_soft_box((1, 1, 1), (0, 0, 2), mass=10, compliance=0.003, drag=1)
    sim, heights = scene.build(), []
    for _ in range(300):
        sim.step()
        heights.append(np.ptp(sim.particles.position[0, :, 2]))
    assert min(heights) < 0.9 and heights[-1] == pytest.approx(1, abs=0.03)


def test_thrown_ragdolls_bend_their_knees_and_elbows_the_right_way():
    scene, worlds = tsim.Scene(tsim.Stage.plane()), 24
    scene.add_box((2, 6, 0.5), (1, 0, 0.25), mass=math.inf)
    scene.add_ragdoll((0, 0, 1), heading=0.7)
    sim, rng = scene.build(worlds=worlds), np.random.default_rng(2)
    sim.particles.set(velocity=rng.normal(0, 3, (worlds, 1, 3)) + rng.normal(0, 2, (worlds, 15, 3)))
    bends = []
    for _ in range(80):
        sim.step(3)
        shoulder, elbow, hand, hip, knee, foot = (
            sim.particles.position[:, 3:].reshape(-1, 6, 2, 3).swapaxes(0, 1)
        )
        for root, joint, tip, way in ((hip, knee, foot, 1), (shoulder, elbow, hand, -1)):
            upper, lower, left = (
                span / np.linalg.norm(span, axis=-1, keepdims=True)
                for span in (joint - root, tip - joint, root[:, :1] - root[:, 1:])
            )
            bends.append(way * (np.cross(upper, lower) * left).sum(axis=-1))
    assert np.min(bends) > -math.sin(math.radians(3)) and np.max(bends) > 0.9
    assert np.linalg.norm(knee - hip, axis=-1) == pytest.approx(0.24 * 1.75, rel=0.02)
    assert np.median(np.abs(sim.particles.velocity)) < 0.01 and sim.particles.position[..., 2].max() < 1.3


def test_only_particles_with_a_radius_meet():
    scene = tsim.Scene(gravity=(0, 0, 0))
    starts, speeds = [(0, 0, 0), (1, 0, 0), (2, 0, 0)], [(4, 0, 0), (0, 0, 0), (0, 0, 0)]
    scene.add_particles(starts, velocities=speeds, mass=[1, 1, 3], radius=[0.1, 0, 0.2])
    sim = scene.build()
    sim.step(60)
    assert sim.particles.velocity[0, :, 0] == pytest.approx([1, 0, 1], abs=0.01)
    assert np.ptp(sim.particles.position[0, ::2, 0]) == pytest.approx(0.3, abs=0.005)


def test_a_heap_stands_by_friction_and_flows_without():
    def settle(friction):
        scene = tsim.Scene(tsim.Stage.plane(material=tsim.Material(0, 0.8, 0.7)))
        scene.add_grains(500, (0, 0, 0), friction=friction)
        scene.add_sphere(0.3, (0, 0, 1.5), mass=60, velocity=(2, 0, -4))
        sim = scene.build()
        sim.step(25)
        sim.bodies.set(active=False)
        sim.step(150)
        return sim

    rough = settle(0.6)
    before = rough.particles.position[0]
    rough.step(120)
    assert np.quantile(np.linalg.norm(rough.particles.position[0] - before, axis=1), 0.98) < 1e-3
    assert pdist(before).min() > 2 * 0.05 * 0.85 * 0.97
    assert before[:, 2].max() > 0.35
    assert settle(0).particles.position[0, :, 2].mean() < 0.9 * before[:, 2].mean()
