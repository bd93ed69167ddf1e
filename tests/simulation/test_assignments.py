"""No public object takes an assignment that it then ignores."""

import pytest

import tsim


@pytest.fixture(scope="module")
def objects():
    scene = tsim.Scene(tsim.Stage.plane())
    scene.add_car(tsim.CarSetup.load("rally_awd"))
    scene.add_box((1, 1, 1), (9, 9, 9))
    sim = scene.build()
    found = [scene, scene.stage, scene.cars[0], scene.cars[0].setup, scene.bodies[0], tsim.Material(), sim]
    found += [sim.scene, sim.cars, sim.bodies, sim.particles, sim.snapshot(), sim.record(), sim.contacts()]
    return [*found, sim.raycast((0, 0, 9), (0, 0, -1)), scene.stage.road(0), tsim.Viewer(sim, show=False)]


def test_every_assignment_raises_but_that_of_gravity(objects):
    taken = []
    for thing in objects:
        for name in [name for name in dir(thing) if name[0] != "_"] + ["gravity", "throttle", "dt", "mass"]:
            try:
                setattr(thing, name, (0, 0, -1))
                taken.append((type(thing).__name__, name))
            except AttributeError:
                pass
    assert set(taken) == {("Simulation", "gravity")}


def test_the_error_says_what_to_do(objects):
    scene, sim = objects[0], objects[6]
    for thing, name, advice in (
        (scene, "gravity", "Scene.gravity="),
        (sim.cars, "throttle", "drive.throttle="),
        (sim, "dt", "substeps"),
    ):
        with pytest.raises(tsim.InputError, match=advice):
            setattr(thing, name, 1)


def test_a_subclass_may_have_attributes_of_its_own():
    class Yard(tsim.Scene):
        def __init__(self):
            super().__init__()
            self.crates = 3

    assert Yard().crates == 3
