import numpy as np
import pytest

import tsim
from tsim.compute.lanes.vectors import Vec3


@pytest.mark.parametrize("cars", [1, 3, 30])
@pytest.mark.parametrize("poison", [np.nan, np.inf, 1e30])
def test_a_bad_world_is_flagged_harms_no_other_and_can_be_reset(cars, poison):
    scene, setup = tsim.Scene(tsim.Stage.load("forest"), props=cars == 3), tsim.CarSetup.load("rally_awd")
    for _ in range(cars):
        scene.add_car(setup, driver="auto")
    sound, sim = (scene.build(worlds=5, seed=np.arange(5)) for _ in range(2))
    sim._model.bodies.colliders.host(sim.cars._slots[2, :1]).velocity = Vec3(poison, 0, -poison)
    for each in (sound, sim):
        each.step(40)
    others = [0, 1, 3, 4]
    assert sim.finite.tolist() == [True, True, False, True, True]
    assert np.array_equal(sim.cars.position[others], sound.cars.position[others])

    sim.reset(~sim.finite)
    sim.step(40)
    assert sim.finite.all()
    assert np.array_equal(sim.cars.position[2], sound.cars.position[2])
