"""Cloth collides by its triangles and ropes by their segments, with default arguments."""

import math

import numpy as np
import pytest
from scipy.interpolate import LinearNDInterpolator

import tsim

CAR = tsim.CarSetup.load("rally_awd")


def falls_through(sim, frames, within):
    """Which bodies are ever just under the cloth, and not near its edge, round which they may fairly go."""
    through = np.zeros(len(sim.bodies), bool)
    for _ in range(frames // 2):
        sim.step(2)
        cloth, bodies = sim.particles.position[0], sim.bodies.position[0]
        depth = LinearNDInterpolator(cloth[:, :2], cloth[:, 2])(bodies[:, :2]) - bodies[:, 2]
        through |= (depth > 0) & (depth < 0.5) & (np.abs(bodies[:, :2]).max(axis=1) < within)
    return through


@pytest.mark.parametrize("shape", ["box", "sphere", "capsule"])
@pytest.mark.parametrize(("size", "drop"), [(0.2, 0.5), (0.2, 3), (0.05, 1)])
def test_nine_bodies_do_not_pass_a_default_cloth(shape, size, drop):
    scene, random, edge = tsim.Scene(), np.random.default_rng(0), np.ones((16, 16), bool)
    edge[1:-1, 1:-1] = False
    scene.add_cloth((-1.5, -1.5, 2), (3, 0, 0), (0, 3, 0), shape=(16, 16), pinned=edge)
    spots = np.mgrid[-1:2, -1:2, 0:1].reshape(3, -1).T * 0.7 + random.uniform(-0.1, 0.1, (9, 3))
    sizes = {"box": [(size,) * 3], "sphere": [size / 2], "capsule": [size / 3, size]}[shape]
    getattr(scene, f"add_{shape}")(
        *sizes, spots + np.array([0, 0, 2 + drop]), orientation=random.normal(size=(9, 4))
    )
    sim = scene.build()
    assert not falls_through(sim, 100, 1.4).any()
    assert (sim.bodies.position[0, :, 2] > 1.8).sum() >= 7


def test_none_of_five_hundred_hulls_passes_through():
    scene, random = tsim.Scene(), np.random.default_rng(0)
    corners = [(0, 0), (0, -1), (-1, 0), (-1, -1)]
    scene.add_cloth((-3, -3, 2), (6, 0, 0), (0, 6, 0), shape=(31, 31), pinned=corners)
    spots = np.mgrid[-4.5:5, -4.5:5, 0:5].reshape(3, -1).T * 0.4 + (0, 0, 2.5)
    scene.add_hull(random.uniform(-0.18, 0.18, (16, 3)), spots)
    sim = scene.build()
    assert not falls_through(sim, 100, 2.5).any()
    assert (sim.bodies.position[0, :, 2] > 1).sum() > 480


@pytest.mark.parametrize("by_hand", [False, True])
def test_atwoods_machine(by_hand):
    """The masses are bodies on a rope, or the end particles of a chain of sticks."""
    scene, radius = tsim.Scene(), 0.3
    scene.add_capsule(
        radius, 2, (0, 0, 0), orientation=(1, 0, 0, 1), mass=math.inf, material=tsim.Material(0, 0, 0)
    )
    along = np.linspace(-1, 1, 21) * (2 + math.pi * radius / 2)
    angle, hanging = np.clip(along / radius, -math.pi / 2, math.pi / 2), np.abs(along) - math.pi * radius / 2
    draped = np.column_stack(
        [radius * np.sin(angle), 0 * along, radius * np.cos(angle) - np.maximum(hanging, 0)]
    )
    if by_hand:
        scene.add_particles(draped, mass=[30, *[1 / 19] * 19, 20])
        scene.add_sticks([(index, index + 1) for index in range(20)], length=along[1] - along[0])
    else:
        rope = scene.add_rope((along[0], 0, 1), (along[-1], 0, 1))
        for end, mass in ((0, 30), (-1, 20)):
            scene.attach(rope[end], body=scene.add_sphere(0.05, draped[end], mass=mass), point=(0, 0, 0))
    sim = scene.build()
    sim.particles.set(position=draped)
    sim.step(66)
    places = sim.particles.position[0]
    assert (places[-1, 2] - places[0, 2]) / sim.time**2 == pytest.approx(9.81 * 10 / 51, rel=0.15)
    assert np.linalg.norm(np.diff(places, axis=0), axis=1).sum() < 1.03 * np.ptp(along)


def test_a_rope_hangs_on_a_rod_that_is_thinner_than_its_segments():
    scene = tsim.Scene()
    scene.add_box((0.02, 2, 0.02), (0, 0, 0), mass=math.inf)
    scene.add_rope((-1, 0, 0.3), (1, 0, 0.3), segments=5, drag=2)
    sim = scene.build()
    sim.step(180)
    assert sim.particles.position[0, 2:4, 2] == pytest.approx([0.01] * 2, abs=0.05)


def test_a_torn_cloth_lets_a_body_through():
    scene, edge = tsim.Scene(), np.ones((8, 8), bool)
    edge[1:-1, 1:-1] = False
    scene.add_cloth(
        (-1, -1, 0), (2, 0, 0), (0, 2, 0), shape=(8, 8), pinned=edge, compliance=1e-3, breaking_strain=0.1
    )
    scene.add_sphere(0.2, (0, 0, 2), mass=50)
    sim = scene.build()
    sim.step(90)
    assert sim.particles.broken.any() and sim.bodies.position[0, 0, 2] < -2


def test_a_car_tears_a_tape_between_its_particles_and_rolls_over_a_low_cord():
    scene = tsim.Scene(tsim.Stage.plane())
    scene.add_car(CAR, position=(0, 0), speed=5)
    cord = scene.add_rope(
        (5, -4, 0.08), (5, 4, 0.08), segments=3, pinned=(0, -1), compliance=1e-3, mass=0.1, drag=5
    )
    scene.add_rope((12, -6, 0.6), (12, 6, 0.6), segments=3, pinned=(0, -1), breaking_strain=0.05, mass=0.1)
    sim = scene.build()
    sim.cars.drive(speed=5)
    sim.step(200)
    assert sim.particles.broken[0, 3:].any() and not sim.particles.broken[0, :3].any()
    assert sim.particles.position[0, cord, 0] == pytest.approx([5] * 4, abs=0.1)


def test_a_wheel_meets_a_particle_that_the_body_passes_over():
    """One lies in the track of the wheels, and one between them. Both are under the floor."""
    scene = tsim.Scene(tsim.Stage.plane(material=tsim.Material(0, 0, 0)))
    scene.add_car(CAR, position=(0, 0), speed=5)
    radius = CAR["chassis.ground_clearance"] / 3
    scene.add_particles([(5, CAR["chassis.track"] / 2, radius), (5, 0, radius)], radius=radius)
    sim = scene.build()
    sim.step(90)
    struck, spared = np.linalg.norm(
        sim.particles.position[0, :, :2] - scene._clouds[0].position[:, :2], axis=1
    )
    assert struck > 0.5 and spared == 0
