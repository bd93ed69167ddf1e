"""Many bodies at once: repeatable to the bit, and sound on every device."""

import os
import subprocess
import sys

import numpy as np
import pytest

from tsim.simulation.scene_file import load_scene

SCRIPT = """
import sys
import numpy as np
from tsim.simulation.scene_file import make_scene, read_scene
name, layers, device, frames, out = sys.argv[1:]
tables, path = read_scene(name)
tables["bodies"][0]["count"][2] = int(layers)
sim = make_scene(tables, path).build(device=device)
sim.step(int(frames))
np.save(out, np.concatenate([sim.bodies.position, sim.bodies.orientation, sim.bodies.velocity], axis=-1)[0])
"""


def run_apart(out, *arguments, threads=1):
    command = [sys.executable, "-c", SCRIPT, *map(str, arguments), out]
    subprocess.run(command, check=True, env=os.environ | {"TSIM_THREADS": str(threads)})
    return np.load(out)


def state(sim, world=0):
    bodies = sim.bodies
    arrays = bodies.position, bodies.orientation, bodies.velocity, bodies.angular_velocity
    return np.concatenate([array[world] for array in arrays], axis=-1)


@pytest.fixture(scope="module")
def hulls():
    """The scene, and its state after three seconds."""
    file = load_scene("hulls")
    sim = file.build()
    sim.step(180)
    return file, state(sim)


def test_a_pile_is_the_same_in_any_world_whatever_the_others_do(hulls):
    file, expected = hulls
    sim = file.build(worlds=3)
    sim.bodies.push(impulse=(1, 0, 0), where=np.array([[True], [True], [False]]))
    sim.step(180)
    assert (state(sim, 2) == expected).all() and (state(sim, 0) != expected).any()


def test_a_pile_is_the_same_after_restore_and_after_reset(hulls):
    file, expected = hulls
    sim, other = file.build(), file.build(worlds=2)
    sim.step(120)
    snapshot = sim.snapshot()
    sim.step(20)
    for target in (sim, other):
        target.restore(snapshot)
        target.step(60)
        assert (state(target, -1) == expected).all()
    sim.reset()
    sim.step(180)
    assert (state(sim) == expected).all()


def test_a_pile_is_the_same_on_any_number_of_threads(tmp_path):
    one, *others = (run_apart(tmp_path / "pile.npy", "pile", 4, "cpu", 100, threads=n) for n in (1, 2, 3))
    assert all(other.tobytes() == one.tobytes() for other in others)
    assert one[:1600, 2].mean() < 2.5


def test_rocks_come_to_rest_without_sinking(hulls):
    sim = hulls[0].build()
    sim.step(600)
    assert sim.bodies.position[0, :, 2].min() > 0.1
    assert np.linalg.norm(sim.bodies.velocity[0, :300], axis=1).mean() < 0.01
