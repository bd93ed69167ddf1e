"""Contacts that must be right with default arguments, whatever the sizes and the masses."""

import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import tsim
from tsim.ground.terrain import Terrain

SMOOTH, ELASTIC = tsim.Material(0, 0, 0), tsim.Material(1, 0, 0)


def on_plane(surface="tarmac", **options):
    return tsim.Scene(tsim.Stage.plane(surface), **options)


def track(sim, read, frames):
    return np.array([(sim.step(), read())[1] for _ in range(frames)])


def only(sim, body):
    return np.arange(len(sim.bodies))[None] == body


@pytest.mark.parametrize(("count", "side"), [(12, 0.02), (6, 0.02), (12, 0.15), (12, 1), (20, 1), (20, 0.1)])
def test_a_column_stands(count, side):
    scene, askew = on_plane(), np.random.default_rng(0).normal(0, 0.01, (count, 2))
    scene.add_box((side,) * 3, np.column_stack([askew, np.arange(count) + 0.5]) * side)
    sim = scene.build(sleep=False)
    sim.step(900)
    assert sim.bodies.position[0, -1] / side == pytest.approx([*askew[-1], count - 0.5], abs=0.05)


@pytest.mark.parametrize("side", [0.02, 0.05, 0.3, 1])
@pytest.mark.parametrize(("ratio", "drop"), [(100, 0), (1000, 0), (1000, 1)])
def test_a_light_box_bears_a_heavy_one(side, ratio, drop):
    scene = on_plane()
    scene.add_box((side,) * 3, [(0, 0, side / 2), (0, 0, 1.5 * side + drop)], mass=[1, ratio])
    sim = scene.build()
    heights = track(sim, lambda: sim.bodies.position[0, 1, 2], 150)
    assert heights.min() > (1.5 - 1 / 20) * side
    assert sim.bodies.asleep.all()


def test_it_bears_a_mass_that_is_set_later_and_only_in_that_world():
    scene = on_plane()
    scene.add_box((0.3,) * 3, [(0, 0, 0.15), (0, 0, 0.45)])
    sim = scene.build(worlds=2, sleep=False)
    sim.bodies.set(mass=[[1, 1], [1, 500]])
    sim.step(120)
    assert sim.bodies.position[:, 1, 2] == pytest.approx([0.45] * 2, abs=0.015)
    touch = sim.contacts()
    weights = [
        touch.impulse[(touch.world == world) & (touch.kind_b == "ground")].sum() * 60 for world in (0, 1)
    ]
    assert weights == pytest.approx([2 * 9.81, 501 * 9.81], rel=0.01)


@pytest.mark.parametrize("pusher", ["gravity", "force", "heavy force", "platform"])
def test_a_light_box_holds_sideways_whatever_pushes(pusher):
    """It stands between the pusher and a wall, or for the platform a heavy block on rough ground."""
    scene = on_plane() if pusher == "platform" else tsim.Scene(gravity=(9.81 * (pusher == "gravity"), 0, 0))
    masses = {"gravity": 1000, "force": 1, "heavy force": 500, "platform": math.inf}
    scene.add_box(
        (0.5,) * 3, (-0.75, 0, 0.25), mass=masses[pusher], velocity=(0.3 * (pusher == "platform"), 0, 0)
    )
    scene.add_box((0.5,) * 3, (-0.25, 0, 0.25))
    scene.add_box((2, 2, 0.5), (1, 0, 0.25), mass=1000 if pusher == "platform" else math.inf)
    sim = scene.build()
    sim.bodies.push(force=(5000 * ("force" in pusher), 0, 0), where=only(sim, 0))
    sim.step(120)
    assert np.diff(sim.bodies.position[0, :, 0]) == pytest.approx([0.5, 1.25], abs=0.5 / 20)


def test_a_car_pushes_a_light_box_against_a_wall():
    scene = on_plane()
    scene.add_car(setup := tsim.CarSetup.load("rally_awd"), position=(0, 0))
    scene.add_box((0.6, 1.5, 1), (3, 0, 0.5))
    scene.add_box((1, 6, 3), (4, 0, 1.5), mass=math.inf)
    sim = scene.build()
    sim.cars.drive(throttle=1)
    sim.step(180)
    assert sim.bodies.position[0, 0] == pytest.approx([3.2, 0, 0.5], abs=0.04)
    assert sim.cars.position[0, 0, 0] < 2.9 - 0.4 * setup["chassis.length"]


def test_a_light_sledge_slides_as_far_under_a_heavy_load():
    scene = tsim.Scene(tsim.Stage.plane(material=tsim.Material(0, 0.2, 0.2)), friction_rule="min")
    rough = {"material": tsim.Material(0, 1, 1), "velocity": (5, 0, 0)}
    scene.add_box((1, 1, 0.2), (0, 0, 0.1), **rough)
    scene.add_box((0.8, 0.8, 0.4), (0, 0, 0.4), mass=1000, **rough)
    sim = scene.build()
    sim.step(240)
    assert sim.bodies.position[0, :, 0] == pytest.approx([5**2 / (2 * 0.2 * 9.81)] * 2, rel=0.02)


@pytest.mark.parametrize("count", [1, 3, 10])
def test_a_heavy_box_that_ploughs_into_free_light_ones_keeps_the_momentum(count):
    scene, masses = tsim.Scene(gravity=(0, 0, 0)), np.array([200] + [1] * count)
    scene.add_box((1, 1, 1), [(x, 0, 0) for x in (-1.5, *range(count))], mass=masses)
    sim = scene.build(worlds=2)
    sim.bodies.set(velocity=[[(2, 0, 0)], [(20, 0, 0)]], where=only(sim, 0))
    sim.step(90)
    assert sim.bodies.velocity[..., 0] @ masses == pytest.approx([400, 4000], rel=0.01)


@pytest.mark.parametrize("side", [0.1, 0.5])
@pytest.mark.parametrize(("wall", "asleep"), [(0.02, True), (0.02, False), (0.3, False)])
def test_a_struck_box_does_not_pass_a_wall(side, wall, asleep):
    scene = on_plane()
    scene.add_box((side,) * 3, [(-3, 0, side / 2), (-0.1 - side / 2, 0, side / 2)], mass=[50, 1])
    scene.add_box((wall, 4, 4), (wall / 2, 0, 2), mass=math.inf)
    sim = scene.build(worlds=16)
    sim.step(60 * asleep)
    sim.bodies.set(velocity=np.linspace(15, 30, 16)[:, None, None] * (1, 0, 0), where=only(sim, 0))
    heavy, light = track(sim, lambda: sim.bodies.position[:, :2, 0], 40).T
    assert light.max() < 0 and (heavy < light).all()


@pytest.mark.parametrize("floor_first", [False, True])
@pytest.mark.parametrize("shape", ["ball", "marble", "log", "box", "rock"])
def test_seams_are_invisible(shape, floor_first):
    scene, height = tsim.Scene(), 0.01 if shape == "marble" else 0.1
    material, rolls = (SMOOTH, 0) if shape in ("box", "rock") else (None, 1)
    tiles = {"position": [(x, 0, -0.25) for x in range(25)], "mass": math.inf, "material": material}
    if floor_first:
        scene.add_box((1, 2, 0.5), **tiles)
    start = {"position": (0, 0, height), "material": material}
    if shape == "log":
        body = scene.add_capsule(0.1, 0.4, orientation=(1, 0, 0, 1), **start)
    elif rolls:
        body = scene.add_sphere(height, **start)
    else:
        corners = np.array(np.meshgrid(*[(-0.1, 0.1)] * 3)).reshape(3, -1).T
        bevelled = np.vstack([corners, 1.5 * np.eye(3)[:2] * 0.1, -1.5 * np.eye(3)[:2] * 0.1])
        body = scene.add_box((0.2,) * 3, **start) if shape == "box" else scene.add_hull(bevelled, **start)
    if not floor_first:
        scene.add_box((1, 2, 0.5), **tiles)
    sim, speeds = scene.build(worlds=7), np.array([1, 2, 3, 5, 8, 13, 20.0])[:, None, None]
    sim.bodies.set(
        velocity=speeds * (1, 0, 0), angular_velocity=speeds * (0, rolls / height, 0), where=only(sim, body)
    )
    assert np.abs(track(sim, lambda: sim.bodies.position[:, body, 2], 70) - height).max() < 0.002
    assert sim.bodies.velocity[:, body, 0] == pytest.approx(speeds.ravel(), rel=0.005)


def test_a_box_that_rests_against_a_seam_can_be_pushed_over_it_but_not_over_a_step():
    for step, passes in ((0, True), (0.01, False)):
        scene = on_plane()
        scene.add_box((2, 2, 1), (1.1, 0, step - 0.5), mass=math.inf)
        scene.add_box((0.2, 0.2, 0.1), (0, 0, 0.05))
        sim = scene.build()
        sim.bodies.push(force=(7, 0, 0))
        sim.step(40)
        assert (sim.bodies.position[0, 1, 0] > 0.3) == passes


def test_a_ball_still_rolls_off_an_edge():
    scene = on_plane()
    scene.add_box((1, 1, 1), [(-0.5, 0, 0.5), (-1.5, 0, 0.5)], mass=math.inf)
    scene.add_sphere(0.1, (0.005, 0, 1.1))
    sim = scene.build()
    sim.step(90)
    assert sim.bodies.position[0, 2, 2] == pytest.approx(0.1, abs=0.01)


def test_a_tumbling_box_keeps_its_energy_and_angular_momentum_at_150_radians_a_second():
    scene, inertia = tsim.Scene(gravity=(0, 0, 0)), np.array([1.25, 1.01, 0.26])
    scene.add_box((0.1, 0.5, 1), (0, 0, 0), angular_velocity=(30, 141, 40))
    sim = scene.build()

    def invariants():
        turn = Rotation.from_quat(sim.bodies.orientation[0, 0])
        spin = turn.inv().apply(sim.bodies.angular_velocity[0, 0])
        return inertia @ spin**2, turn.apply(inertia * spin)

    energy, momentum = invariants()
    sim.step(600)
    assert invariants()[0] == pytest.approx(energy, rel=0.02)
    assert np.linalg.norm(invariants()[1] - momentum) < 0.02 * np.linalg.norm(momentum)


@pytest.mark.parametrize("radius", [0.02, 0.5])
def test_an_elastic_ball_keeps_its_height_whenever_in_a_substep_it_lands(radius):
    scene, heights = on_plane(), np.linspace(0.45, 0.55, 32)
    scene.add_sphere(radius, (0, 0, 1), material=tsim.Material(restitution=1))
    sim = scene.build(worlds=32)
    sim.bodies.set(position=(heights[:, None] + radius) * (0, 0, 1))
    sim.step(480)
    assert track(sim, lambda: sim.bodies.position[:, 0, 2], 45).max(axis=0) - radius == pytest.approx(
        heights, rel=0.1
    )


@pytest.mark.parametrize(
    ("radius", "gap", "fastest"), [(0.5, 0, 30), (0.1, 0, 15), (0.1, 0.001, 15), (0.02, 0, 4)]
)
def test_a_blow_travels_down_a_row_of_elastic_balls(radius, gap, fastest):
    scene, speeds = tsim.Scene(gravity=(0, 0, 0)), np.geomspace(1.2, fastest, 12)
    places = [(2 * radius + gap) * index for index in range(4)] + [-2 * radius - 0.1]
    scene.add_sphere(radius, np.outer(places, (1, 0, 0)), material=ELASTIC)
    sim = scene.build(worlds=12)
    sim.bodies.set(velocity=speeds[:, None, None] * (1, 0, 0), where=only(sim, 4))
    sim.step(30)
    energies = (sim.bodies.velocity[..., 0] / speeds[:, None]) ** 2
    assert energies[:, 3].min() > 0.9 and energies.sum(axis=1).max() < 1.01


@pytest.mark.parametrize("side", [0.1, 1])
def test_boxes_that_are_built_at_one_point_part_gently(side):
    scene = on_plane()
    scene.add_box((side,) * 3, np.tile((0, 0, side / 2), (200, 1)))
    sim = scene.build()
    assert track(sim, lambda: np.linalg.norm(sim.bodies.velocity, axis=-1).max(), 120).max() < 10
    assert np.ptp(sim.bodies.position[0], axis=0).max() > 4 * side


@pytest.mark.parametrize(("slope", "bed"), [(0.1, 0), (0.3, 1), (0.6, 0), (1, 0), (1, 1)])
def test_a_plank_across_a_ditch_rests_on_both_banks_and_sleeps(slope, bed):
    profile = np.clip(np.abs(np.arange(33) - 16.0) - bed, 0, 3) * slope
    heights = np.broadcast_to(profile[:, None], (1, 33, 33)).astype(np.float32)
    stage, random = tsim.Stage.plane(), np.random.default_rng(0)
    tiles = np.zeros((2, 2), np.float32), np.zeros((1, 1), np.int32)
    stage._terrain = Terrain.smooth(
        (-16.0, -16.0), *tiles, heights, heights * 0 + 1, (heights * 0).astype(np.uint8), land_surface=0
    )
    scene = tsim.Scene(stage)
    scene.add_box((3, 0.3, 0.05), (0, 0, 3), mass=10)
    sim = scene.build(worlds=24)
    places = np.column_stack([random.normal(0, 0.1, 24), np.zeros(24), np.full(24, 1.8 * slope + 0.1)])
    sim.bodies.set(
        position=places,
        orientation=Rotation.from_rotvec(random.normal(0, 0.2, (24, 1)) * (0, 0, 1)).as_quat(),
    )
    sim.step(600)
    assert sim.bodies.asleep.all()
    turns = Rotation.from_quat(sim.bodies.orientation[:, 0])
    for end in (-1.5, 1.5):
        corners = np.stack([sim.bodies.position[:, 0] + turns.apply((end, y, -0.025)) for y in (-0.15, 0.15)])
        gaps = corners[..., 2] - stage.height(corners[..., 0], corners[..., 1])
        assert np.abs(gaps.min(axis=0)).max() < 0.01


def test_friction_with_the_ground_follows_its_surface_unless_it_has_a_material():
    def slides(surface, **material):
        scene = tsim.Scene(tsim.Stage.plane(surface, **material))
        scene.add_box((1, 1, 1), (0, 0, 0.5), velocity=(2, 0, 0))
        scene.add_particles((0, 5, 0), velocities=(2, 0, 0))
        sim = scene.build()
        sim.step(1000)
        return np.array([sim.bodies.position[0, 0, 0], sim.particles.position[0, 0, 0]])

    assert slides("ice") / slides("tarmac") == pytest.approx([1.17 / 0.05] * 2, rel=0.03)
    assert slides("ice", material=tsim.Material()) == pytest.approx(slides("tarmac"))


@pytest.mark.parametrize("seed", range(24))
def test_a_random_stack_gains_no_energy_and_nothing_passes_through_anything(seed):
    random, scene, top = np.random.default_rng(seed), on_plane(), 0.0
    size, count = 10 ** random.uniform(math.log10(0.02), 1), random.integers(2, 7)
    masses = np.append(10 ** random.uniform(0, 3, count - 2), (1, 1000))
    masses = random.permutation(masses) * 10 * size**3
    widths, heights = size * np.cumprod(random.uniform(0.8, 1, count)), size * random.uniform(0.5, 1, count)
    for width, height, mass in zip(widths, heights, masses, strict=True):
        top += height + random.choice([0, 0, 0.1 * size])
        turn = Rotation.from_rotvec((0, 0, random.uniform(0, 1.5))).as_quat()
        place = (*random.uniform(-0.05, 0.05, 2) * width, top - height / 2)
        scene.add_box((width, width, height), place, mass=mass, orientation=turn)
    sim = scene.build()
    inertias = masses[:, None] / 12 * np.column_stack([*[widths**2 + heights**2] * 2, 2 * widths**2])

    def measure():
        position, velocity = sim.bodies.position[0], sim.bodies.velocity[0]
        spin = Rotation.from_quat(sim.bodies.orientation[0]).inv().apply(sim.bodies.angular_velocity[0])
        energy = (
            masses @ (9.81 * position[:, 2] + (velocity**2).sum(axis=1) / 2) + (inertias * spin**2).sum() / 2
        )
        gaps = np.diff(position[:, 2], prepend=0) - (heights + np.append(0, heights[:-1])) / 2
        return energy, gaps.min()

    start = measure()[0]
    energies, gaps = track(sim, measure, 150).T
    assert energies.max() < start * (1 + 1e-4) and gaps.min() > -size / 10


def test_substeps_are_chosen_from_the_scene_and_a_number_is_obeyed():
    def chosen(side, **options):
        scene = on_plane()
        scene.add_box((side,) * 3, np.outer(np.arange(12) + 0.5, (0, 0, side)))
        scene.add_particles((5, 0, 1), previous_positions=(4.99, 0, 1))
        sim = scene.build(**options)
        step = sim.particles.position - sim.particles.previous_position
        return sim.substeps, sim.particle_substeps, sim.particles.velocity[0, 0, 0], step[0, 0, 0]

    assert chosen(1) == pytest.approx((4, 16, 9.6, 0.01), rel=1e-3)
    small = chosen(0.02)
    assert small[0] > 16 and small[1] % small[0] == 0 and small[2:] == pytest.approx((9.6, 0.01), rel=1e-3)
    assert chosen(0.02, substeps=2, particle_substeps=6) == pytest.approx((2, 6, 3.6, 0.01), rel=1e-3)
    assert chosen(0.02, particle_substeps=16)[:2] == (16, 16)
