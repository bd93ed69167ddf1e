"""Particles against bodies and cars."""

import math

import numpy as np
import pytest

import tsim

G = 9.81
SHAPES = {
    "box": lambda scene, **options: scene.add_box((1, 1.5, 1), (0, 0, 0), **options),
    "sphere": lambda scene, **options: scene.add_sphere(0.7, (0, 0, 0), **options),
    "capsule": lambda scene, **options: scene.add_capsule(0.5, 1, (0, 0, 0), **options),
    "hull": lambda scene, **options: scene.add_hull(np.vstack([np.eye(3), -np.eye(3)]), (0, 0, 0), **options),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("mass", "body_mass"), [(0.05, 5), (2, 0.5), (0.001, 1000)])
def test_momentum_is_kept_and_energy_is_not_gained(shape, mass, body_mass):
    scene, rng = tsim.Scene(gravity=(0, 0, 0)), np.random.default_rng(1)
    SHAPES[shape](scene, mass=body_mass)
    scene.add_particles(
        rng.uniform((-1.3, -0.1, -0.2), (-1.2, 0.3, 0.2), (100, 3)), velocities=(8, 0, 0), mass=mass
    )
    sim = scene.build()
    sim.step(40)
    own, body = sim.particles.velocity[0], sim.bodies.velocity[0, 0]
    assert mass * own.sum(axis=0) + body_mass * body == pytest.approx([800 * mass, 0, 0], abs=0.8 * mass)
    assert body[0] > 0.2 * 800 * mass / (100 * mass + body_mass)
    assert mass * (own**2).sum() + body_mass * body @ body < 6400 * mass


def test_a_blow_off_centre_keeps_angular_momentum():
    scene = tsim.Scene(gravity=(0, 0, 0))
    scene.add_box((1, 1, 1), (0, 0, 0), mass=6)  # Its inertia is 1 kg m².
    scene.add_particles((-0.6, 0.3, 0), velocities=(2, 0, 0), mass=1)
    sim = scene.build()
    sim.step(10)
    body, own = sim.bodies, np.cross(sim.particles.position, sim.particles.velocity)
    total = own + 6 * np.cross(body.position, body.velocity) + body.angular_velocity
    assert total[0, 0] == pytest.approx([0, 0, -0.6], abs=0.006)
    assert body.angular_velocity[0, 0, 2] < -0.3


def test_a_fast_particle_stops_at_a_thin_wall_and_an_inactive_one_lets_it_by():
    scene = tsim.Scene(gravity=(0, 0, 0))
    scene.add_box((0.002, 2, 2), [(5, 0, 0), (5, 4, 0)], mass=math.inf, active=[True, False])
    scene.add_particles([(0, 0, 0), (0, 4, 0)], velocities=(200, 0, 0), radius=0.01)
    sim = scene.build()
    sim.step(6)
    assert sim.particles.position[0, :, 0] == pytest.approx([4.989, 20], abs=1e-3)


def test_each_of_many_bodies_catches_its_own_particle():
    scene, spots = tsim.Scene(), np.mgrid[:10, :10, :1].reshape(3, -1).T * 7.3 + 9000 * np.eye(3)[0]
    scene.add_box((1, 1, 1), spots, mass=math.inf)
    scene.add_particles(spots + np.array([0.2, 0.1, 1]))
    sim = scene.build(worlds=2)
    sim.step(40)
    assert sim.particles.position[..., 2] == pytest.approx(0.5, abs=1e-4)


def test_scenery_stops_a_particle():
    stage = tsim.Stage.generate(1, length=300)
    trees = stage._scenery.position[stage._scenery.kind == 0][:20] + np.array([0, 0, 1.5])
    scene = tsim.Scene(stage, gravity=(0, 0, 0))
    scene.add_particles(trees - np.array([1, 0, 0]), velocities=(10, 0, 0))
    sim = scene.build(worlds=2)
    sim.step(8)
    assert (sim.particles.position[..., 0] < trees[:, 0] - 0.15).all()


def test_a_sleeping_body_is_woken_in_time_to_take_the_blow():
    smooth = tsim.Material(0, 0, 0)
    scene = tsim.Scene(tsim.Stage.plane(material=smooth))
    scene.add_box((1, 1, 1), (0, 0, 0.5), mass=3, material=smooth)
    scene.add_particles((-8, 0, 0.5), velocities=(4, 0, 0), radius=0.5)
    sim = scene.build()
    sim.step(80)
    assert sim.bodies.asleep.all()
    sim.step(60)
    assert sim.bodies.velocity[0, 0, 0] == pytest.approx(1, rel=0.01)


def test_a_ball_sags_a_cloth_and_is_held_by_it():
    scene = tsim.Scene()
    corners = [(0, 0), (0, -1), (-1, 0), (-1, -1)]
    scene.add_cloth(
        (-1, -1, 0), (2, 0, 0), (0, 2, 0), shape=(21, 21), compliance=1e-3, pinned=corners, drag=30
    )
    scene.add_sphere(0.3, [(0, 0, 0.4)], mass=3)
    sim = scene.build(worlds=2)
    sim.bodies.set(active=[True, False])
    sim.step(300)
    loaded, bare = sim.particles.position[:, 220, 2]
    assert loaded < bare - 0.1
    x, y, z = sim.bodies.position[0, 0]
    assert math.hypot(x, y) < 0.1  # It settles into one of the squares at the middle.
    assert z == pytest.approx(loaded + 0.3, abs=0.01)
    assert np.linalg.norm(sim.bodies.velocity[0]) < 0.05


def test_a_cloth_on_four_pins_catches_500_hulls_and_holds_them():
    scene, rng = tsim.Scene(), np.random.default_rng(0)
    corners = [(0, 0), (0, -1), (-1, 0), (-1, -1)]
    fabric = {"radius": 0.1, "mass": 25, "compliance": 1e-5, "drag": 2}
    grid = scene.add_cloth((-3, -3, 2), (6, 0, 0), (0, 6, 0), shape=(31, 31), pinned=corners, **fabric)
    spots = np.mgrid[-4.5:5, -4.5:5, 0:5].reshape(3, -1).T * 0.4 + (0, 0, 2.5)
    scene.add_hull(rng.uniform(-0.18, 0.18, (16, 3)), spots)
    sim = scene.build()
    sim.step(180)
    sheet, hulls = sim.particles.position[0, grid], sim.bodies.position[0]
    nearest = np.linalg.norm(hulls[:, None, :2] - sheet.reshape(-1, 3)[:, :2], axis=2).argmin(axis=1)
    assert (hulls[:, 2] > sheet.reshape(-1, 3)[nearest, 2]).all()
    assert np.linalg.norm(sim.bodies.velocity[0], axis=1).max() < math.sqrt(2 * G * 2.1)  # The longest drop.
    assert np.linalg.norm(np.diff(sheet, axis=0), axis=2).mean() == pytest.approx(0.2, rel=0.05)


def test_a_body_hangs_on_a_stick_by_its_weight():
    scene = tsim.Scene()
    crate = scene.add_box((0.4, 0.4, 0.4), (0, 0, -1.2), mass=40)
    ends = scene.add_particles([(0, 0, 0), (0, 0, -1)], mass=[math.inf, 0.01])
    scene.add_sticks(ends, compliance=1e-4)
    scene.attach(ends[1], body=crate)
    sim, heights = scene.build(), []
    for _ in range(238):  # Ten periods.
        sim.step()
        heights.append(sim.bodies.position[0, 0, 2])
    assert -1.2 - np.mean(heights) == pytest.approx(40 * G * 1e-4, rel=0.02)


def test_a_pinned_particle_is_a_nail_for_a_compound_pendulum():
    scene, tilt = tsim.Scene(), 0.1
    rod = scene.add_box(
        (0.02, 0.02, 1),
        (-0.5 * math.sin(tilt), 0, -0.5 * math.cos(tilt)),
        orientation=(0, math.sin(tilt / 2), 0, math.cos(tilt / 2)),
    )
    scene.attach(scene.add_particles((0, 0, 0), mass=math.inf), body=rod)
    sim = scene.build()
    sim.step(round(60 * math.pi * math.sqrt(2 / 3 / G)))
    assert sim.bodies.position[0, 0] == pytest.approx(
        [0.5 * math.sin(tilt), 0, -0.5 * math.cos(tilt)], abs=2e-3
    )


def test_a_car_tows_a_crate_on_a_light_rope():
    scene = tsim.Scene(tsim.Stage.plane())
    car = scene.add_car(tsim.CarSetup.load("rally_awd"), position=(0, 0))
    crate = scene.add_box((1, 1, 1), (-6.7, 0, 0.5), mass=200)
    rope = scene.add_rope((-2.2, 0, 0.5), (-6.2, 0, 0.5), length=5)
    scene.attach(rope[0], car=car)
    scene.attach(rope[-1], body=crate)
    sim = scene.build(worlds=2)
    sim.bodies.set(active=[True, False])
    sim.step(60)
    sim.cars.drive(throttle=0.5)
    sim.step(240)
    ends, (towing, free) = sim.particles.position[0, rope[[0, -1]]], sim.cars.speed[:, 0]
    assert math.dist(*ends) == pytest.approx(5, abs=0.05)
    assert math.dist(ends[1], sim.bodies.position[0, 0]) == pytest.approx(0.5, abs=0.01)
    assert sim.bodies.velocity[0, 0, 0] == pytest.approx(towing, rel=0.05)
    assert 3 < towing < 0.9 * free


def test_grains_slow_a_car_and_far_particles_change_no_bit_of_it():
    def drive(heap_at):
        scene = tsim.Scene(tsim.Stage.plane())
        scene.add_car(tsim.CarSetup.load("rally_awd"), position=(0, 0), speed=10)
        if heap_at:
            scene.add_grains(300, heap_at, radius=0.12, mass=900)
        sim = scene.build()
        sim.step(70)
        return sim

    alone, beside, through = drive(None), drive((6, 4, 0)), drive((6, 0, 0))
    assert np.array_equal(drive((6, 400, 0)).cars.position, beside.cars.position)
    assert np.abs(alone.cars.position - beside.cars.position).max() < 1e-3  # From another kernel.
    assert 1 < through.cars.speed[0, 0] < alone.cars.speed[0, 0] - 1
    assert np.abs(through.particles.velocity).max() < 25
