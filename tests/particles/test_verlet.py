"""Free particles and sticks, against closed forms."""

import math

import numpy as np
import pytest

import tsim

G = 9.81
WEIGHTLESS = {"gravity": (0, 0, 0)}


def track(sim, frames, particle):
    path = []
    for _ in range(frames):
        sim.step()
        path.append(sim.particles.position[0, particle])
    return np.array(path)


def test_a_particle_repeats_its_last_step():
    scene = tsim.Scene(**WEIGHTLESS)
    scene.add_particles([(20, 0, 0)], previous_positions=[(10, 0, 0)])
    sim = scene.build(substeps=1, particle_substeps=1)
    assert sim.particles.previous_position[0, 0].tolist() == [10, 0, 0]
    sim.step()
    assert sim.particles.position[0, 0].tolist() == [30, 0, 0]
    assert sim.particles.previous_position[0, 0].tolist() == [20, 0, 0]
    assert sim.particles.velocity[0, 0] == pytest.approx([600, 0, 0])


def test_particle_substeps_round_up_to_a_multiple():
    scene = tsim.Scene(**WEIGHTLESS)
    scene.add_particles((1, 0, 0), previous_positions=(0, 0, 0))
    sim = scene.build(substeps=4, particle_substeps=5)
    sim.step()
    assert sim.particles.position[0, 0, 0] == pytest.approx(1 + 8)


def test_a_particle_slides_along_the_bounds():
    scene = tsim.Scene(**WEIGHTLESS)
    scene.add_particles([(90, 20, 0), (5, 15, 0)], velocities=[(40, 30, 1), (-50, -50, 0)])
    scene.set_particle_bounds((0, 10), (100, 200))
    sim = scene.build()
    sim.step(60)
    assert sim.particles.position[0] == pytest.approx(np.array([(100, 50, 1), (0, 10, 0)]), abs=1e-3)
    assert sim.particles.velocity[0] == pytest.approx(np.array([(0, 30, 1), (0, 0, 0)]), abs=1e-3)


def test_a_fall_is_the_same_10_km_away():
    scene, starts = tsim.Scene(), np.array([(0, 0, 0), (1e4, -1e4, 1e4)])
    scene.add_particles(starts)
    sim = scene.build()
    sim.step(60)
    near, far = sim.particles.position[0] - starts
    assert np.abs(near - far).max() < 1e-3
    assert near[2] == pytest.approx(-G / 2 * (1 + 1 / 960), abs=1e-3)


def test_two_particles_at_one_point_part_about_their_centre_of_mass():
    scene = tsim.Scene(**WEIGHTLESS)
    scene.add_sticks(scene.add_particles([(1, 2, 3)] * 2, mass=[1, 3]), length=0.5)
    sim = scene.build()
    sim.step(30)
    a, b = sim.particles.position[0]
    assert math.dist(a, b) == pytest.approx(0.5, abs=1e-4)
    assert (a + 3 * b) / 4 == pytest.approx([1, 2, 3], abs=5e-3)


@pytest.mark.parametrize("x", [0, 8, 10_001.9])
def test_a_pendulum_keeps_time(x):
    scene = tsim.Scene()
    ends = scene.add_particles([(x, 0, 0), (x + math.sin(0.05), 0, -math.cos(0.05))], mass=[math.inf, 1])
    scene.add_sticks(ends)
    swing = track(scene.build(), 400, 1)[:, 0] - x
    at = np.flatnonzero((swing[:-1] > 0) & (swing[1:] <= 0))
    crossings = at + swing[at] / (swing[at] - swing[at + 1])
    assert np.diff(crossings) / 60 == pytest.approx(2.006, rel=0.01)
    assert swing[-130:].max() == pytest.approx(0.05, rel=0.05)


@pytest.mark.parametrize("substeps", [4, 16, 64])
def test_compliance_does_not_depend_on_the_substeps(substeps):
    scene = tsim.Scene()
    scene.add_sticks(
        scene.add_particles([(0, 0, 0), (0, 0, -1)], mass=[math.inf, 2], drag=10), compliance=0.005
    )
    sim = scene.build(particle_substeps=substeps)
    sim.step(240)
    assert -1 - sim.particles.position[0, 1, 2] == pytest.approx(
        2 * G * 0.005, rel=0.015 * 16 / min(substeps, 16)
    )


def test_a_range_is_slack_between_its_limits():
    scene = tsim.Scene(**WEIGHTLESS)
    pin, *movers = scene.add_particles(
        [(0, 0, 0), (1, 0, 0), (0, 1, 0)],
        mass=[math.inf, 1, 1],
        velocities=[(0, 0, 0), (1, 0, 0), (0, -1, 0)],
    )
    scene.add_sticks([(pin, mover) for mover in movers], min_length=0.5, max_length=1.5)
    sim = scene.build()
    for frames, expected in ((15, [1.25, 0.75]), (45, [1.5, 0.5])):
        sim.step(frames)
        assert np.linalg.norm(sim.particles.position[0, 1:], axis=1) == pytest.approx(expected, abs=1e-3)


def test_a_stick_breaks_past_its_strain_and_is_whole_after_a_reset():
    scene = tsim.Scene()
    scene.add_particles([(0, 0, 0), (0, 0, -1), (0, 0, -1)], mass=[math.inf, 0.9, 1.1], drag=20)
    sticks = scene.add_sticks([(0, 1), (0, 2)], compliance=0.01, breaking_strain=G * 0.01)
    sim = scene.build()
    sim.step(120)
    assert sim.particles.broken[0, sticks].tolist() == [False, True]
    assert sim.particles.position[0, 2, 2] < -1.5
    sim.reset()
    assert not sim.particles.broken.any()


def test_drag_brings_a_particle_to_the_winds_speed_less_its_fall():
    scene = tsim.Scene()
    scene.add_particles([(0, 0, 0)] * 2, drag=[4, 0])
    scene.set_wind((5, -2, 0))
    sim = scene.build()
    sim.step(180)
    assert sim.particles.velocity[0] == pytest.approx(np.array([(5, -2, -G / 4), (0, 0, -3 * G)]), abs=0.01)
    sim.particles.set_wind((0, 0, 0), gusts=3)
    sideways = np.diff(track(sim, 240, 0)[120:, :2], axis=0) * 60
    assert np.abs(sideways.mean(axis=0)).max() < 1 and sideways.std() > 0.3


@pytest.mark.parametrize("slope_deg", [21, 23])
def test_a_particle_holds_on_a_slope_up_to_the_grounds_static_friction(slope_deg):
    scene = tsim.Scene(tsim.Stage.plane(slope_deg=slope_deg, material=tsim.Material(0, 0.4, 0.3)))
    scene.add_particles((0, 0, 0))
    sim, angle = scene.build(), math.radians(slope_deg)
    sim.step(120)
    sliding = G * (math.sin(angle) - 0.3 * math.cos(angle)) * (math.tan(angle) > 0.4)
    assert np.linalg.norm(sim.particles.velocity) == pytest.approx(2 * sliding, rel=0.02, abs=1e-4)


def test_particles_come_to_rest_on_terrain_even_from_below_it():
    stage = tsim.Stage.generate(1, length=300)
    scene, spots = tsim.Scene(stage), stage.centreline[::20]
    scene.add_particles(spots + np.outer(np.resize([2, -1], len(spots)), (0, 0, 1)), radius=0.1)
    sim = scene.build()
    sim.step(90)
    x, y, z = sim.particles.position[0].T
    assert z - stage.height(x, y) == pytest.approx(0.1, abs=0.005)
    assert np.abs(sim.particles.velocity).max() < 1e-3


def test_particles_can_be_pinned_moved_and_freed():
    scene = tsim.Scene()
    scene.add_particles([(0, 0, 0), (1, 0, 0)])
    sim, first = scene.build(worlds=2), np.array([[True, False], [False, False]])
    sim.particles.set(position=(5, 5, 5), pinned=True, where=first)
    sim.step(30)
    assert sim.particles.position[0, 0].tolist() == [5, 5, 5]
    assert (sim.particles.pinned == first).all()
    sim.particles.set(pinned=False, velocity=(0, 0, G))
    sim.step(60)
    assert np.abs(sim.particles.velocity).max() < 1e-3
