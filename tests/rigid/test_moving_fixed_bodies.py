"""Fixed bodies that move, collision groups, and each world's own masses and materials."""

import math

import numpy as np
import pytest

import tsim

CAR = tsim.CarSetup.load("rally_awd")


def test_a_platform_wakes_and_carries_a_box_and_is_never_pushed_back():
    scene = tsim.Scene(tsim.Stage.plane())
    scene.add_box((20, 4, 1), (0, 0, 0), mass=math.inf)  # Half of it is in the ground.
    scene.add_box((1, 1, 1), (0, 0, 1), mass=1e4)
    sim = scene.build()
    sim.step(60)
    assert sim.bodies.asleep[0, 1]
    sim.bodies.set(velocity=(0.01, 0, 0.005), where=[[True, False]])  # Slower than anything may sleep at.
    sim.step(600)
    assert sim.bodies.position[0] == pytest.approx(np.array([(0.1, 0, 0.05), (0.1, 0, 1.05)]), abs=1e-3)
    sim.bodies.set(velocity=(0, 0, 0))
    sim.step(60)
    assert sim.bodies.asleep[0, 1]


def test_a_turntable_carries_a_box_a_parked_car_and_a_particle():
    scene = tsim.Scene()
    scene.add_box((30, 30, 1), (0, 0, -0.5), mass=math.inf, angular_velocity=(0, 0, 0.2))
    scene.add_box((1, 1, 1), (3, 0, 0.5), velocity=(0, 0.6, 0), angular_velocity=(0, 0, 0.2))
    scene.add_car(CAR, position=(-5, 0, CAR["chassis.com_height"]))
    scene.add_particles((0, 2, 0), velocities=(-0.4, 0, 0))
    sim = scene.build()
    sim.cars.drive(brake=1)
    sim.step(300)
    turn = np.array([[math.cos(1), math.sin(1)], [-math.sin(1), math.cos(1)]])
    assert sim.bodies.orientation[0, 0] == pytest.approx([0, 0, math.sin(0.5), math.cos(0.5)], abs=1e-4)
    assert sim.bodies.position[0, 1, :2] == pytest.approx((3, 0) @ turn, abs=0.02)
    assert sim.particles.position[0, 0, :2] == pytest.approx((0, 2) @ turn, abs=0.02)
    assert sim.cars.position[0, 0, :2] == pytest.approx(
        (-5, 0) @ turn, abs=0.15
    )  # It skids as it is set down.


@pytest.mark.parametrize("speed", [1, 30])
def test_a_moving_wall_sweeps_a_sleeper_along_and_passes_through_another_wall(speed):
    scene = tsim.Scene(tsim.Stage.plane())
    scene.add_box((0.05, 4, 2), (-speed * 1.0, 0, 1), mass=math.inf, velocity=(speed, 0, 0))
    scene.add_box((1, 4, 2), (-speed * 0.7, 0, 1), mass=math.inf)
    scene.add_box((0.3,) * 3, (0.2, 0, 0.15))
    sim = scene.build()
    sim.step(120)
    wall, _, box = sim.bodies.position[0, :, 0]
    assert wall == pytest.approx(speed, abs=1e-3) and box > wall + 0.16


def test_a_group_passes_through_itself_alone():
    scene = tsim.Scene(tsim.Stage.plane())
    scene.add_box((40, 6, 1), (0, 0, 0.5), mass=math.inf, group=7)
    for x, group in ((0, 7), (2, 8), (4, 0)):
        scene.add_box((1, 1, 1), (x, 0, 2), group=group)
    for x, group in ((-6, 7), (-12, 0)):
        scene.add_car(CAR, position=(x, 0), group=group)
    sim = scene.build()
    ride = CAR["chassis.com_height"]
    assert sim.cars.position[0, :, 2] == pytest.approx([ride, 1 + ride], abs=0.02)
    sim.step(120)
    assert sim.bodies.position[0, 1:, 2] == pytest.approx([0.5, 1.5, 1.5], abs=0.01)
    assert sim.cars.position[0, :, 2] == pytest.approx([ride, 1 + ride], abs=0.02)


def test_each_world_has_its_own_mass_and_material_which_outlast_a_reset():
    scene = tsim.Scene(tsim.Stage.plane(material=tsim.Material(1, 5, 5)), friction_rule="min")
    scene.add_box((1, 1, 0.2), (0, 0, 0.1))
    sim, masses, frictions = scene.build(worlds=3), np.array([1, 4, 10.0]), np.array([0.1, 0.2, 0.5])
    sim.bodies.set(mass=masses, static_friction=frictions, dynamic_friction=frictions, restitution=0.25)
    sim.reset()
    assert sim.bodies.mass[:, 0] == pytest.approx(masses) and (sim.bodies.restitution == 0.25).all()
    assert sim.bodies.static_friction[:, 0] == pytest.approx(frictions)
    sim.bodies.push(impulse=(4, 0, 0))
    sim.step(300)
    assert sim.bodies.position[:, 0, 0] == pytest.approx((4 / masses) ** 2 / (2 * frictions * 9.81), rel=0.06)
    sim.bodies.push(impulse=(0, 1, 0), point=sim.bodies.position + np.array([0.5, 0, 0]))
    assert sim.bodies.angular_velocity[:, 0, 2] == pytest.approx(0.5 / (masses / 6), rel=1e-3)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"mass": 0}, "mass"),
        ({"mass": math.inf}, "body 0 was added as a loose"),
        ({"mass": 2}, "body 1 was added as a fixed"),
        ({"mass": [2, math.inf], "restitution": 2}, "restitution"),
    ],
)
def test_a_change_that_makes_no_sense_changes_nothing(change, words):
    scene = tsim.Scene()
    scene.add_box((1, 1, 1), [(0, 0, 0), (5, 0, 0)], mass=[1, math.inf])
    sim = scene.build()
    with pytest.raises(tsim.InputError, match=words):
        sim.bodies.set(velocity=(1, 0, 0), **change)
    assert sim.bodies.mass.tolist() == [[1, math.inf]] and not sim.bodies.velocity.any()
