import numpy as np
import pytest

import tsim
from tsim.render.pose_reader import PoseReader
from tsim.render.poses import AIRBORNE


@pytest.fixture(scope="module")
def sim():
    """The second world's car is in a handbrake turn, far from the origin; the first's rolls straight on."""
    scene = tsim.Scene(tsim.Stage.plane("gravel"))
    scene.add_car(tsim.CarSetup.load("rally_awd"), position=(9000, 0), speed=20)
    scene.add_box((1, 1, 1), (0, 0, 5), angular_velocity=(1, 2, 3))
    scene.add_box((1, 1, 1), (5, 0, 5), active=False)
    sim = scene.build(worlds=2)
    sim.cars.drive(steer=[0, 1], handbrake=[0, 1], brake=[0, 0.3])
    sim.step(30)
    return sim


def test_poses_agree_with_the_public_arrays(sim):
    poses, cars, bodies = PoseReader(sim, 1)(), sim.cars, sim.bodies
    for seen, read in (
        (poses.position, cars.position),
        (poses.orientation, cars.orientation),
        (poses.velocity, cars.velocity),
        (poses.position[:, None] + poses.wheel_offset, cars.wheel_position),
        (poses.wheel_orientation, cars.wheel_orientation),
        (poses.surface, cars.wheel_surface),
        (poses.body_position, bodies.position),
        (poses.body_orientation, bodies.orientation),
        (poses.body_active, bodies.active),
    ):
        np.testing.assert_allclose(seen, read[1], atol=1e-6, rtol=0)


def test_only_the_car_that_brakes_and_slides_shows_it(sim):
    poses = PoseReader(sim, range(2))()
    assert poses.braking.tolist() == [False, True]
    assert poses.slide[0].tolist() == [0] * 4 and poses.slide[1, 2:].tolist() == [1, 1]
    sim.cars.push(impulse=(0, 0, 10_000))
    sim.step(30)
    assert (PoseReader(sim)().slide == AIRBORNE).all()
