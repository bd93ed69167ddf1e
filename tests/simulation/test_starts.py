"""Where cars start: behind the line, clear of each other, and never inside anything fixed."""

import math

import numpy as np
import pytest
from driving import seconds, upness
from roads import csv
from scipy.spatial.transform import Rotation

import tsim
from tsim.game.plan import Plan
from tsim.game.race import Race

CAR = tsim.CarSetup.load("rally_awd")
HEIGHT = CAR["chassis.com_height"]


@pytest.fixture(scope="module")
def hairpins(tmp_path_factory):
    """A climb 4 m wide, whose legs lie so close that the road behind the line is cut short."""
    points = []
    for leg in range(6):
        way, turn = (-1) ** leg, np.linspace(0, math.pi, 8)[1:-1]
        points += [(75 - 75 * way + way * x, 22 * leg) for x in range(0, 151, 5)]
        points += [(75 + way * (75 + 11 * math.sin(a)), 22 * leg + 11 - 11 * math.cos(a)) for a in turn]
    path = tmp_path_factory.mktemp("road") / "hairpins.csv"
    path.write_text(csv([(x, y, 0.3 * n, 4) for n, (x, y) in enumerate(points)], "x,y,z,width"))
    return tsim.Stage.load(path)


@pytest.mark.parametrize(("name", "cars"), [("rally_awd", 64), ("bmw_320i", 67), ("classic", 50)])
def test_a_full_race_on_a_narrow_road_starts_behind_the_line_with_no_two_touching(hairpins, name, cars):
    players = max(cars - 63, 0)
    sim = Race(Plan(hairpins, [tsim.CarSetup.load(name)], players, cars - players)).sim
    assert sim.cars.progress.max() < 0
    sim.step(2)
    assert "car" not in sim.contacts().kind_b and "scenery" not in sim.contacts().kind_b
    assert upness(sim.cars).min() > 0.9


def parked(scene, position=(0, 0), setup=CAR):
    scene.add_car(setup, position=position)
    sim = scene.build()
    start = sim.cars.position[0, 0]
    sim.cars.drive(brake=1, handbrake=1)
    sim.step(seconds(1))
    return start, sim


@pytest.mark.parametrize("tops", [[0.1], [2], [30], [1, 2, 3]])
def test_a_car_starts_on_top_of_fixed_boxes(tops):
    scene = tsim.Scene(tsim.Stage.plane())
    for bottom, top in zip([0, *tops], tops, strict=False):
        scene.add_box((8, 6, top - bottom), (0, 0, (top + bottom) / 2), mass=math.inf)
    start, sim = parked(scene)
    for place in (start, sim.cars.position[0, 0]):
        assert place == pytest.approx((0, 0, tops[-1] + HEIGHT), abs=0.02)
    sim.cars.place(position=(20, 0))
    assert sim.cars.position[0, 0, 2] == pytest.approx(HEIGHT, abs=0.01)
    sim.cars.place(position=(0, 0))
    assert sim.cars.position[0, 0, 2] == pytest.approx(tops[-1] + HEIGHT, abs=0.01)


def test_a_car_starts_along_a_ramp_and_under_a_bridge():
    scene = tsim.Scene(tsim.Stage.plane())
    tilt = Rotation.from_euler("y", -15, degrees=True).as_quat()
    scene.add_box((20, 6, 1), (0, 0, 1), orientation=tilt, mass=math.inf)
    scene.add_box((20, 6, 1), (0, 0, 8), mass=math.inf)
    start, sim = parked(scene)
    assert start[2] == pytest.approx(1 + (0.5 + HEIGHT) / math.cos(math.radians(15)), abs=0.05)
    assert math.dist(start, sim.cars.position[0, 0]) < 0.1


def test_no_fixed_shape_anywhere_near_throws_or_swallows_a_car():
    random = np.random.default_rng(0)
    for shape in range(24):
        scene, size = tsim.Scene(tsim.Stage.plane()), random.uniform(0.3, 3, 3)
        add, measures = [
            (scene.add_box, [size]),
            (scene.add_sphere, size[:1]),
            (scene.add_capsule, size[:2] / 2),
            (scene.add_hull, [random.uniform(-1, 1, (12, 3)) * size]),
        ][shape % 4]
        turn = Rotation.random(random_state=shape).as_quat()
        add(*measures, random.uniform((-2, -1, 0), (2, 1, 1)), orientation=turn, mass=math.inf)
        scene.add_car(CAR, position=(0, 0), heading=random.uniform(0, 6))
        sim = scene.build()
        sim.step(2)
        assert (
            sim.cars.position[0, 0, 2] > HEIGHT - 0.02 and sim.cars.impact.max() < 0.5 * CAR["chassis.mass"]
        ), shape


def test_a_height_can_be_given():
    start, _ = parked(tsim.Scene(tsim.Stage.plane()), position=(1, 2, 7))
    assert start == pytest.approx((1, 2, 7), abs=1e-4)
