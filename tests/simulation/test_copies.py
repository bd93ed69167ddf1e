"""A simulation that is pickled or copied carries on to the bit."""

import copy
import pickle

import numpy as np
import pytest

import tsim


@pytest.mark.parametrize("twin_of", [copy.copy, copy.deepcopy, lambda sim: pickle.loads(pickle.dumps(sim))])
def test_with_all_that_was_tuned_and_set(twin_of):
    scene = tsim.Scene(tsim.Stage.plane(roughness="B"), damage=True)
    scene.add_car(tsim.CarSetup.load("rally_awd"), position=(0, 0), speed=15)
    scene.add_box((1, 1, 1), [(8, 0, 0.5), (8, 0, 1.5), (0, 9, 2)], mass=300)
    scene.add_hinge(2, (0, 9, 3), (0, 1, 0))
    rope = scene.add_rope((0, -5, 3), (2, -5, 3), segments=4, pinned=[0])
    scene.attach(rope[-1], body=2)
    sim = scene.build(worlds=2, seed=[3, 4])
    sim.cars.tune({"chassis.mass": [1000, 1600]})
    sim.bodies.set(mass=[[100], [500]], dynamic_friction=0.1)
    sim.joints.drive(speed=1, max_force=500)
    sim.particles.set_wind((3, 0, 0), gusts=0.5)
    sim.gravity = 0, 0.5, -9
    sim.step(25)
    sim.cars.push(force=(0, 900, 0))
    twin = twin_of(sim)
    sim.step(30)
    assert twin.time * 60 == pytest.approx(25)
    for step in (lambda: twin.step(30), lambda: [(each.reset(), each.step(30)) for each in (sim, twin)]):
        step()
        for group in ("cars", "bodies", "particles"):
            assert np.array_equal(getattr(sim, group).position, getattr(twin, group).position)
    assert twin.cars.parameter("chassis.mass").tolist() == [[1000], [1600]]
