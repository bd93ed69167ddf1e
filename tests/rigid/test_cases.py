"""Situations whose right answers come from mechanics."""

import math
from itertools import combinations_with_replacement

import numpy as np
import pytest
from scene_files import load_scene
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation

import tsim
from tsim.collision import shapes

G = 9.81
ROCK = np.random.default_rng(3).normal(0, 0.35, (14, 3))
SHAPES = {
    "sphere": (0.5,),
    "box": ((1.0, 0.8, 0.6),),
    "capsule": (0.3, 0.8),
    "hull": (ROCK - shapes.hull(ROCK).centre,),
}
FRICTIONLESS = {"static_friction": 0, "dynamic_friction": 0}


def add(scene, kind, position, **options):
    return getattr(scene, f"add_{kind}")(*SHAPES[kind], position, **options)


def space():
    return tsim.Scene(gravity=(0, 0, 0))


def norm(vectors):
    return np.linalg.norm(vectors, axis=-1)


def totals(sim):
    """Each world's momentum, angular momentum about its centre of mass, and kinetic energy."""
    bodies, entries = sim.bodies, sim.scene.bodies
    mass = np.array([entry.mass for entry in entries])[:, None]
    axes = Rotation.from_quat(bodies.orientation.reshape(-1, 4)).as_matrix().reshape(sim.worlds, -1, 3, 3)
    inertia = (
        axes @ np.array([entry.mass * entry._shape.unit_inertia for entry in entries]) @ axes.swapaxes(-1, -2)
    )
    spin, momentum = np.einsum("wbij,wbj->wbi", inertia, bodies.angular_velocity), mass * bodies.velocity
    arms = bodies.position - (mass * bodies.position).sum(axis=1, keepdims=True) / mass.sum()
    energy = (momentum * bodies.velocity + spin * bodies.angular_velocity).sum(axis=(1, 2)) / 2
    return momentum.sum(axis=1), (np.cross(arms, momentum) + spin).sum(axis=1), energy


def on_slope(degrees, material, gap):
    """A scene whose ground rises along x, the place `gap` above it, and the turn that lies on it."""
    turn = Rotation.from_euler("y", -degrees, degrees=True)
    return tsim.Scene(tsim.Stage.plane(slope_deg=degrees, material=material)), turn.apply((0, 0, gap)), turn


@pytest.mark.parametrize("substeps", [1, 4, 16])
def test_free_fall_matches_the_closed_form_of_semi_implicit_euler(substeps):
    scene = tsim.Scene()
    scene.add_box((1, 1, 1), (0, 0, 0), velocity=(1, 0, 0))
    sim = scene.build(substeps=substeps)
    sim.step(60)
    np.testing.assert_allclose(
        sim.bodies.position[0, 0], (1, 0, -G / 2 * (1 + 1 / (60 * substeps))), atol=1e-4
    )
    np.testing.assert_allclose(sim.bodies.velocity[0, 0], (1, 0, -G), atol=2e-4)


@pytest.mark.parametrize("kinds", list(combinations_with_replacement(SHAPES, 2)), ids="-".join)
@pytest.mark.parametrize(
    "material",
    [
        tsim.Material(0),
        tsim.Material(0.5, **FRICTIONLESS),
        tsim.Material(1, **FRICTIONLESS),
        tsim.Material(0.6),
    ],
    ids=["rough-dead", "smooth", "smooth-elastic", "rough-bouncy"],
)
def test_an_off_centre_collision_keeps_momentum_and_makes_no_energy(kinds, material):
    scene, worlds, random = space(), 48, np.random.default_rng(0)
    add(scene, kinds[0], (0, 0, 0), mass=2, material=material)
    add(scene, kinds[1], (0, 0, 0), mass=3, material=material)
    sim = scene.build(worlds=worlds)
    speed = np.exp(random.uniform(np.log(1.5), np.log(10), worlds))
    position, velocity = np.zeros((2, worlds, 2, 3))
    position[:, 1], velocity[:, 0, 0] = random.uniform((2, -0.3, -0.3), (2.7, 0.3, 0.3), (worlds, 3)), speed
    orientation = Rotation.random(2 * worlds, random_state=random).as_quat().reshape(worlds, 2, 4)
    sim.bodies.set(position=position, velocity=velocity, orientation=orientation)
    momentum, angular, energy = totals(sim)
    radii = sum(norm(body._shape.points).max() + body._shape.radius for body in scene.bodies)
    for _ in range(24):
        sim.step(4)
        now = totals(sim)
        assert (norm(now[0] - momentum) / norm(momentum)).max() < 1e-4
        assert (norm(now[1] - angular) / (6 / 5 * speed * radii)).max() < 0.01
        if material.restitution == 0 or material.static_friction == 0:
            assert (now[2] / energy).max() < 1 + 1e-4
    assert (norm(sim.bodies.velocity[:, 1]) > 0.02 * speed).mean() > 0.9


@pytest.mark.parametrize("speed", [1.5, 7, 80])
def test_equal_elastic_spheres_swap_velocities(speed):
    scene = space()
    scene.add_sphere(
        0.5, [(0, 0, 0), (2.03, 0, 0)], velocity=[(speed, 0, 0), (-0.5, 0, 0)], material=tsim.Material(1)
    )
    sim = scene.build()
    sim.step(60)
    np.testing.assert_allclose(sim.bodies.velocity[0], [(-0.5, 0, 0), (speed, 0, 0)], atol=1e-3)


def test_the_lesser_restitution_sets_a_bounce():
    scene = tsim.Scene(tsim.Stage.plane(material=tsim.Material(0.5)))
    heights = np.linspace(2, 12, 30)
    scene.add_sphere(0.2, [(i, 0, 0.2 + h) for i, h in enumerate(heights)], material=tsim.Material(0.9))
    sim, peak = scene.build(), np.zeros(30)
    for _ in range(160):
        sim.step()
        rise, height = sim.bodies.velocity[0, :, 2], sim.bodies.position[0, :, 2] - 0.2
        peak = np.where((peak == 0) & (rise > 0), np.sqrt(rise**2 + 2 * G * abs(height)), peak)
    np.testing.assert_allclose(peak, np.sqrt(2 * G * heights) / 2, rtol=0.015)


@pytest.mark.parametrize("heading", [0, 30])
@pytest.mark.parametrize("mass", [0.01, 1000])
def test_a_box_holds_below_the_static_limit_and_slides_at_the_dynamic_one(heading, mass):
    def slide(degrees):
        material = tsim.Material(0, 0.4, 0.3)
        scene, place, turn = on_slope(degrees, material, 0.25)
        orientation = (turn * Rotation.from_euler("z", heading, degrees=True)).as_quat()
        scene.add_box((1, 1, 0.5), place, orientation=orientation, mass=mass, material=material)
        sim = scene.build(sleep=False)
        sim.step(60)
        before = norm(sim.bodies.velocity[0, 0])
        sim.step(60)
        return norm(sim.bodies.position[0, 0] - place), norm(sim.bodies.velocity[0, 0]) - before

    assert slide(28.5)[0] < 0.002
    angle = math.radians(30.5)
    assert slide(30.5)[1] == pytest.approx(G * (math.sin(angle) - 0.424 * math.cos(angle)), rel=0.03)


def test_a_spinning_box_is_slowed_by_friction_at_its_corners():
    """The torque is μ·m·g times half the diagonal, and the inertia m·a²/6."""
    material = tsim.Material(0, 0.3, 0.3)
    scene = tsim.Scene(tsim.Stage.plane(material=material), friction_rule="min")
    scene.add_box((1, 1, 0.2), (0, 0, 0.1), angular_velocity=(0, 0, 5), material=material)
    sim = scene.build()
    sim.step(12)
    slowing = (5 - sim.bodies.angular_velocity[0, 0, 2]) / sim.time
    assert slowing == pytest.approx(0.3 * G * math.sqrt(0.5) * 6, rel=0.02)


def test_a_spinning_box_glides_further():
    """Each corner's friction opposes that corner's own slip, which on a fast spin is nearly all sideways."""
    material = tsim.Material(0, 0.1, 0.1)
    scene = tsim.Scene(tsim.Stage.plane(material=material), friction_rule="min")
    scene.add_box((1, 1, 0.1), (0, 0, 0.05), velocity=(0.5, 0, 0), material=material)
    sim = scene.build(worlds=2)
    sim.bodies.set(angular_velocity=[(0, 0, 0), (0, 0, 8)])
    sim.step(120)
    plain, spinning = sim.bodies.position[:, 0, 0]
    assert plain == pytest.approx(0.5**2 / (2 * 0.1 * G), rel=0.02)
    assert spinning > 3 * plain


@pytest.mark.parametrize(("degrees", "radius"), [(5, 1), (20, 0.3), (35, 0.05)])
def test_a_sphere_rolls_down_a_slope_at_five_sevenths(degrees, radius):
    scene, place, _ = on_slope(degrees, None, radius)
    scene.add_sphere(radius, place)
    sim = scene.build()
    sim.step(120)
    assert norm(sim.bodies.velocity[0, 0]) / 2 == pytest.approx(
        5 / 7 * G * math.sin(math.radians(degrees)), rel=0.01
    )


@pytest.mark.parametrize("nudge", [0.01, 0.01 + 1e-6, 0.003, 0.1])
def test_a_box_spun_about_its_middle_axis_tumbles_and_keeps_its_momentum(nudge):
    scene = space()
    scene.add_box((1, 2, 3), (0, 0, 0), angular_velocity=(nudge, 10, 0.01))
    sim, upright = scene.build(), []
    _, angular, energy = totals(sim)
    for _ in range(60):
        sim.step(10)
        assert norm(totals(sim)[1] - angular) < 0.001 * norm(angular)
        assert totals(sim)[2] == pytest.approx(energy, rel=0.001)
        upright.append(Rotation.from_quat(sim.bodies.orientation[0, 0]).apply((0, 1, 0))[1])
    assert min(upright) < -0.9


def test_boxes_that_meet_edge_to_edge_push_along_the_edges_cross_product():
    scene = space()
    turns = Rotation.from_euler("xyz", [(45, 0, 0), (0, 45, 25)], degrees=True)
    whole = Rotation.random(random_state=2)
    places, velocities = whole.apply([(0, 0, 0), (0.1, 0.1, 1.6)]), whole.apply([(0, 0, 0), (0, 0, -2)])
    scene.add_box((1, 1, 1), places, orientation=(whole * turns).as_quat(), velocity=velocities)
    sim = scene.build()
    while not len(sim.contacts().normal) and sim.time < 1:
        sim.step()
    across = np.cross(*(whole * turns).apply([(1, 0, 0), (0, 1, 0)]))
    np.testing.assert_allclose(sim.contacts().normal, [across / norm(across)], atol=1e-3)


def stack(masses):
    material = tsim.Material(0, 0.5, 0.5)
    scene = tsim.Scene(tsim.Stage.plane(material=material), friction_rule="geometric")
    scene.add_box(
        (1, 1, 1), [(0, 0, row + 0.5) for row in range(len(masses))], mass=masses, material=material
    )
    return scene


@pytest.mark.parametrize(
    ("make", "substeps", "limit"),
    [
        (lambda: load_scene("pyramid").scene, 4, 0.03),
        (lambda: stack([1, 100]), 4, 0.04),
        (lambda: stack([1] * 20), 8, 0.05),
    ],
    ids=["pyramid", "heavy", "column"],
)
def test_stacks_stand_for_ten_seconds_without_sleep(make, substeps, limit):
    sim = make().build(substeps=substeps, sleep=False)
    top = sim.bodies.position[0, -1]
    sim.step(600)
    assert norm(sim.bodies.position[0, -1] - top) < limit


@pytest.mark.parametrize("kinds", list(combinations_with_replacement(SHAPES, 2)), ids="-".join)
@pytest.mark.parametrize("apart", [0, 0.2])
def test_bodies_built_inside_each_other_part_gently(kinds, apart):
    scene = space()
    add(scene, kinds[0], (0, 0, 0))
    add(scene, kinds[1], (apart, apart / 2, 0))
    sim = scene.build()
    for _ in range(30):
        sim.step(4)
        assert norm(sim.bodies.velocity).max() < 3
    assert norm(sim.bodies.velocity).max() < 0.5
    assert norm(np.diff(sim.bodies.position[0], axis=0)) > 0.5


def test_a_dozen_built_at_one_point_part_gently():
    scene = space()
    for kind in SHAPES:
        add(scene, kind, np.zeros((3, 3)))
    sim = scene.build()
    for _ in range(30):
        sim.step(6)
        assert norm(sim.bodies.velocity).max() < 3
    assert pdist(sim.bodies.position[0]).min() > 0.5


def test_an_infinite_mass_never_moves():
    scene = tsim.Scene()
    scene.add_box((1, 1, 1), (0.1, 0.2, 0.3), mass=math.inf)
    scene.add_sphere(0.5, (-5, 0.3, 0.4), mass=1e6, velocity=(50, 0, 0))
    sim = scene.build()
    start = sim.bodies.position[0, 0]
    sim.bodies.push(force=(0, 1e3, 0), impulse=(0, 0, 1e3), torque=(1e3, 0, 0))
    sim.step(30)
    assert (sim.bodies.position[0, 0] == start).all() and sim.bodies.orientation[0, 0].tolist() == [
        0,
        0,
        0,
        1,
    ]
    assert sim.bodies.position[0, 1, 0] < 0


@pytest.mark.parametrize("kind", SHAPES)
def test_fast_spinning_bodies_stay_on_the_near_side_of_a_thin_wall(kind):
    scene, worlds, random = space(), 128, np.random.default_rng(1)
    add(scene, kind, (-4, 0, 0))
    scene.add_box((0.1, 400, 400), (0, 0, 0), mass=math.inf)
    sim = scene.build(worlds=worlds)
    sim.bodies.set(
        position=random.uniform((-5, -1, -1), (-2, 1, 1), (worlds, 1, 3)),
        orientation=Rotation.random(worlds, random_state=random).as_quat()[:, None],
        velocity=random.uniform((20, -30, -30), (200, 30, 30), (worlds, 1, 3)),
        angular_velocity=random.normal(0, 10, (worlds, 1, 3)),
        where=np.array([[True, False]]),
    )
    for _ in range(30):
        sim.step()
        assert sim.bodies.position[:, 0, 0].max() < 0


def test_a_bullet_does_not_pass_through_a_loose_sheet():
    scene = space()
    scene.add_sphere(0.01, (-10, 0.1, 0), mass=0.01, velocity=(400, 0, 0))
    scene.add_box((0.01, 1, 1), (0, 0, 0), mass=10)
    sim = scene.build()
    sim.step(10)
    assert sim.bodies.position[0, 0, 0] < sim.bodies.position[0, 1, 0]
    assert sim.bodies.velocity[0, 1, 0] == pytest.approx(0.4, rel=0.01)


@pytest.mark.parametrize("kind", SHAPES)
def test_a_near_miss_at_speed_changes_nothing(kind):
    scene = space()
    add(scene, kind, (-5, 0, 0), velocity=(40, 0, 0))
    shape = scene.bodies[0]._shape
    scene.add_box((0.2, 0.2, 3), (0, shape.points[:, 1].max() + shape.radius + 0.15, 0), mass=math.inf)
    sim = scene.build(worlds=64)
    sim.bodies.set(
        position=np.linspace((-5, 0, 0), (-4.3, 0, 0), 64)[:, None], where=np.array([[True, False]])
    )
    sim.step(20)
    assert (sim.bodies.velocity[:, 0] == (40, 0, 0)).all()


@pytest.mark.parametrize("kind", SHAPES)
@pytest.mark.parametrize("restitution", [0, 0.9])
def test_a_fast_body_stays_in_a_box_of_thin_walls(kind, restitution):
    scene, worlds, random = space(), 128, np.random.default_rng(2)
    material = tsim.Material(restitution, 0.1, 0.1)
    add(scene, kind, (0, 0, 0), material=material)
    for axis in np.eye(3):
        scene.add_box(6.05 - 6 * axis, [3 * axis, -3 * axis], mass=math.inf, material=material)
    sim = scene.build(worlds=worlds)
    sim.bodies.set(velocity=random.normal(0, 50, (worlds, 1, 3)), where=np.arange(7)[None] == 0)
    for _ in range(60):
        sim.step()
        assert np.abs(sim.bodies.position[:, 0]).max() < 3


def test_a_box_slides_over_the_seams_of_a_floor_of_boxes():
    scene, smooth, speeds = tsim.Scene(), tsim.Material(0, **FRICTIONLESS), np.geomspace(0.3, 20, 32)
    scene.add_box((0.6, 0.6, 0.6), (0, 0, 0.3), material=smooth)
    scene.add_box((1, 2, 1), [(x, 0, -0.5) for x in range(45)], mass=math.inf, material=smooth)
    sim = scene.build(worlds=32)
    sim.bodies.set(velocity=np.outer(speeds, (1, 0, 0))[:, None], where=np.arange(46)[None] == 0)
    sim.step(120)
    np.testing.assert_allclose(sim.bodies.velocity[:, 0, 0], speeds, rtol=0.01)
