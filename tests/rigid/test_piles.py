"""Many bodies at once: repeatable to the bit, and sound on every device."""

import os
import subprocess
import sys

import numpy as np
import pytest
from scene_files import build, load_scene

import tsim
from tsim.simulation.stopwatch import Stopwatch

PILE = """
import sys
import numpy as np
from tsim.scene.scene_file import make_scene, read_scene
from tsim import Scene
tables, path = read_scene("pile")
tables["bodies"][0]["count"][2] = 4
sim = (file := make_scene(tables, path, Scene)).scene.build(**file.options, device="cpu")
sim.step(90)
bodies = sim.bodies
np.save(sys.argv[1], np.concatenate([bodies.position, bodies.orientation, bodies.velocity], axis=-1)[0])
"""
HEAP = """
import sys
import numpy as np
import tsim
scene = tsim.Scene(tsim.Stage.plane())
rock = np.random.default_rng(0).normal(0, 0.15, (12, 3)) * (1, 1, 2)
tops = [("box", (0.6, 0.6, 0.6)), ("sphere", 0.3), ("capsule", 0.3, 0.2), ("hull", rock)]
for row in range(40):
    scene.add_box((1, 1, 0.6), (3 * row, 0, 0.3))
    shape, *size = tops[row % 4]
    getattr(scene, f"add_{shape}")(*size, (3 * row, 0.1, 1.3), velocity=(0, 0, -6 - row / 10))
sim = scene.build(device=sys.argv[1], substeps=2)
sim.step(6)
np.save(sys.argv[2], sim.bodies.position[0])
"""


def run_apart(out, threads):
    command = [sys.executable, "-c", PILE, out]
    subprocess.run(command, check=True, env=os.environ | {"TSIM_THREADS": str(threads)})
    return np.load(out)


def state(sim, world=0):
    bodies = sim.bodies
    arrays = bodies.position, bodies.orientation, bodies.velocity, bodies.angular_velocity
    return np.concatenate([array[world] for array in arrays], axis=-1)


@pytest.fixture(scope="module")
def hulls():
    """The scene, and its state after two seconds."""
    file = load_scene("hulls")
    sim = build(file)
    sim.step(120)
    return file, state(sim)


def test_a_pile_is_the_same_in_any_world_whatever_the_others_do(hulls):
    file, expected = hulls
    sim = build(file, worlds=2)
    sim.bodies.push(impulse=(1, 0, 0), where=np.array([[True], [False]]))
    sim.step(120)
    assert (state(sim, 1) == expected).all() and (state(sim, 0) != expected).any()


def test_a_pile_is_the_same_after_restore_and_after_reset(hulls):
    file, expected = hulls
    sim, other = build(file), build(file, worlds=2)
    sim.step(90)
    snapshot = sim.snapshot()
    sim.step(20)
    for target in (sim, other):
        target.restore(snapshot)
        target.step(30)
        assert (state(target, -1) == expected).all()
    sim.reset()
    sim.step(120)
    assert (state(sim) == expected).all()


def test_a_pile_is_the_same_on_one_thread_and_on_two(tmp_path):
    one, two = (run_apart(tmp_path / "pile.npy", threads=n) for n in (1, 2))
    assert two.tobytes() == one.tobytes()
    assert one[:1600, 2].mean() < 2.5


def test_rocks_come_to_rest_without_sinking(hulls):
    sim = build(hulls[0])
    sim.step(420)
    assert sim.bodies.position[0, :, 2].min() > 0.1
    assert np.linalg.norm(sim.bodies.velocity[0, :300], axis=1).mean() < 0.01


def test_bodies_dropped_on_a_stage_stay_above_its_ground():
    stage, random = tsim.Stage.load("forest"), np.random.default_rng(0)
    scene = tsim.Scene(stage)
    places = stage.road(np.linspace(0, stage.length, 120)).position + random.uniform(-25, 25, (120, 3))
    places[:, 2] = stage.height(places[:, 0], places[:, 1]) + 3
    options = {"velocity": (10, 0, -20), "angular_velocity": (3, 5, 0)}
    scene.add_box((3, 0.5, 0.2), places[0::4], **options)
    scene.add_sphere(0.1, places[1::4], **options)
    scene.add_capsule(0.1, 2, places[2::4], **options)
    scene.add_box((0.2, 0.2, 0.2), places[3::4], **options)
    sim = scene.build()
    for _ in range(60):
        sim.step(8)
        x, y, z = sim.bodies.position[0].T
        assert (z - stage.height(x, y)).min() > 0.03
    assert sim.bodies.asleep[0, :30].mean() > 0.7


def test_vulkan_drops_every_shape_on_a_heap_as_the_cpu_does(vulkan, tmp_path):
    """It is short, because software Vulkan takes most of a second for each frame."""
    results = []
    for name in ("cpu", "vulkan"):
        subprocess.run([sys.executable, "-c", HEAP, name, tmp_path / "heap.npy"], check=True)
        results.append(np.load(tmp_path / "heap.npy"))
    np.testing.assert_allclose(*results, atol=0.01)
    assert results[1][:, 2].min() > 0.25 and results[1][1::2, 2].min() > 0.6 + 0.1


@pytest.mark.parametrize(
    "disturb",
    [
        lambda sim: sim.bodies.push(impulse=(3, 0, 0), where=[False, False, True]),
        lambda sim: sim.bodies.set(active=False, where=[False, True, False]),
        lambda sim: sim.bodies.set(velocity=(1, 0, 0), where=[True, False, False]),
        lambda sim: sim.bodies.set(position=(9, 0, 0.5), where=[True, False, False]),
        lambda sim: sim.reset(),
    ],
)
def test_a_settled_pile_looks_for_no_contacts_and_wakes_just_as_if_it_had(disturb):
    scene = tsim.Scene(tsim.Stage.plane())
    scene.add_box((1, 1, 1), [(0, 0, 0.5), (0, 0, 1.5), (0, 0, 2.5)], mass=[np.inf, 1, 1])
    lazy, diligent = scene.build(), scene.build()
    diligent._stepper._stillness = None
    lazy.step(120), diligent.step(120)
    (stopwatch := Stopwatch(lazy)).step(), diligent.step()
    assert list(stopwatch.seconds) == ["dynamics"] or lazy.device != "cpu"
    for sim in (lazy, diligent):
        disturb(sim)
        sim.step(20)
    assert np.array_equal(lazy.bodies.position, diligent.bodies.position) and lazy.bodies.velocity[0, 2].any()
