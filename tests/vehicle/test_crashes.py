"""Cars against walls, posts, each other, and things to drive over."""

import math

import numpy as np
import pytest
from driving import PRESETS, G, bare, seconds, trace, upness

import tsim


def yard(setup=None, **car):
    scene = tsim.Scene(tsim.Stage.plane())
    scene.add_car(setup or bare(), position=(0, 0), **car)
    return scene


@pytest.mark.parametrize("name", PRESETS)
def test_fast_car_stays_on_the_near_side_of_a_thin_wall(name):
    scene = yard(bare(name))
    scene.add_box((0.1, 200, 6), (12, 0, 3), mass=math.inf)
    sim = scene.build(worlds=12)
    start = np.c_[np.linspace(0, 1, 12), np.zeros(12)]
    sim.cars.place(position=start, heading=np.tile([0, 0.3, -0.7], 4), speed=np.repeat([60, 90], 6))
    assert trace(sim, seconds(1.5), lambda: sim.cars.position[:, 0, 0]).max() < 12 - 0.5
    assert np.isfinite(sim.cars.velocity).all()


@pytest.mark.parametrize("heading", [0, 0.6, math.pi / 4, 2.5])
@pytest.mark.parametrize(("clearance", "touches"), [(0.05, False), (-0.05, True)])
def test_fast_car_passes_a_post_that_it_clears(heading, clearance, touches):
    scene = yard(heading=heading, speed=40)
    aside = bare()["chassis.width"] / 2 + clearance + 0.1
    x, y = (
        20 * math.cos(heading) - aside * math.sin(heading),
        20 * math.sin(heading) + aside * math.cos(heading),
    )
    scene.add_capsule(0.1, 2, (x, y, 1), mass=math.inf)
    sim = scene.build()
    sim.step(seconds(1))
    assert (sim.cars.impact[0, 0] > 0) == touches


def test_cars_that_collide_keep_their_momentum():
    scene = tsim.Scene(tsim.Stage.plane(friction=0))
    setups = [bare(name).replace({"aerodynamics.drag_area": 0}) for name in PRESETS[:2]]
    scene.add_car(setups[0], position=(0, 0), speed=10)
    scene.add_car(setups[1], position=(10, 0.5), heading=1.0)
    sim = scene.build()
    sim.step(seconds(1.5))
    mass = sim.cars.parameter("chassis.mass")[0]
    np.testing.assert_allclose(
        mass @ sim.cars.velocity[0, :, :2], (10 * mass[0], 0), atol=0.01 * 10 * mass[0]
    )
    assert sim.cars.velocity[0, 1, 0] > 3
    assert sim.cars.impact[0, 0] == sim.cars.impact[0, 1] > 1000


def aim_at(stage, objects, index, **options):
    scene = tsim.Scene(stage, **options)
    x, y, _ = objects.position[index]
    line = stage.centreline[:, :2]
    nearest = line[np.linalg.norm(line - (x, y), axis=1).argmin()]
    scene.add_car(bare(), position=nearest, heading=math.atan2(y - nearest[1], x - nearest[0]), speed=12)
    return scene.build(), np.linalg.norm(nearest - (x, y))


def test_a_tree_stops_a_car():
    stage = tsim.Stage.load("forest")
    scenery, line = stage._scenery, stage.centreline[::5]
    trees = np.flatnonzero(scenery.kind == 0)
    tree = trees[np.linalg.norm(scenery.position[trees, None] - line, axis=-1).min(axis=1).argmin()]
    sim, distance = aim_at(stage, scenery, tree)
    start = sim.cars.position
    sim.step(seconds(1))
    assert sim.cars.impact > 5000 and np.linalg.norm(sim.cars.position - start) < distance


def test_a_prop_flies_and_the_car_goes_on():
    stage = tsim.Stage.load("forest")
    sim, distance = aim_at(stage, stage._props, 0, props=True)
    start = sim.bodies.position
    sim.step(seconds(distance / 12))
    assert np.linalg.norm(sim.bodies.position - start, axis=-1)[0, 0] > 1 and sim.cars.speed > 8


def test_car_climbs_a_ramp_and_jumps_off_it():
    scene, tilt = yard(speed=15), 0.15
    scene.add_box(
        (10, 4, 0.2),
        (15, 0, 5 * math.sin(tilt) - 0.1),
        orientation=(0, -math.sin(tilt / 2), 0, math.cos(tilt / 2)),
        mass=math.inf,
    )
    sim = scene.build()
    sim.cars.drive(speed=15)
    height, load = trace(sim, seconds(4), lambda: (sim.cars.position[0, 0, 2], sim.cars.wheel_load.sum())).T
    assert height.max() > 10 * math.sin(tilt) + 0.5 and (load == 0).sum() > 20
    assert upness(sim.cars) > 0.99 and sim.cars.speed > 12


@pytest.mark.parametrize("mass", [1, 20, 300])
def test_car_drives_over_a_loose_plank(mass):
    scene = yard(speed=5)
    scene.add_box((6, 0.5, 0.08), (8, 0.8, 0.04), mass=mass, material=tsim.Material(0, 0.9, 0.8))
    sim = scene.build()
    sim.cars.drive(speed=5)
    hubs = trace(sim, seconds(3.5), lambda: sim.cars.wheel_position[0, 0, 0])
    on_it = (hubs[:, 0] > 7) & (hubs[:, 0] < 10)
    np.testing.assert_allclose(hubs[on_it, 2], 0.08 + bare()["tyres.radius"], atol=0.015)
    assert np.linalg.norm(sim.bodies.position[0, 0] - (8, 0.8, 0.04)) < 0.3 and abs(sim.cars.heading) < 0.05


def test_wheels_push_back_on_a_raft():
    ice = tsim.Material(0, 0, 0)
    scene = tsim.Scene(tsim.Stage.plane(material=ice))
    scene.add_car(bare().replace({"aerodynamics.drag_area": 0}), position=(0, 0))
    scene.add_box((40, 4, 0.1), (10, 0, 0.05), mass=2000, material=ice)
    sim, mass = scene.build(), bare()["chassis.mass"]
    sim.step(seconds(3))
    assert sim.contacts().impulse.sum() == pytest.approx((mass + 2000) * G / 60, rel=0.01)
    sim.cars.drive(throttle=0.5)
    sim.step(seconds(1.5))
    assert sim.cars.speed > 2
    assert 2000 * sim.bodies.velocity[0, 0, 0] == pytest.approx(-mass * sim.cars.velocity[0, 0, 0], rel=0.01)


@pytest.mark.parametrize("name", ["rally_awd", "rally_rwd", "classic"])
def test_a_marker_post_gives_way_and_a_tree_does_not(tmp_path, name):
    def speeds_after(kind):
        things = f'[[object]]\nkind = "{kind}"\nx = 100\ny = 0\n' * bool(kind)
        (tmp_path / "road.toml").write_text(f"scenery = 0\n{things}[road]\npoints = [[0, 0], [400, 0]]")
        scene = tsim.Scene(tsim.Stage.load(tmp_path / "road.toml"))
        scene.add_car(tsim.CarSetup.load(name))
        sim = scene.build(worlds=4)
        sim.cars.place(
            position=[(94, 0), (94, 0.6), (94.2, -0.8), (96.5, 0)], heading=0, speed=[30, 30, 50, 8]
        )
        sim.step(40)
        return sim.cars.velocity[:, 0, 0]

    free = speeds_after("")
    assert (free - speeds_after("post") < 2).all() and (speeds_after("tree")[:2] < free[:2] / 2).all()
