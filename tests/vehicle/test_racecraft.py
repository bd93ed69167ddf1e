"""The computer driver among bodies, and at a crossing."""

import math

import numpy as np
import pytest
from driving import PRESETS, seconds, upness

import tsim

CAR = tsim.CarSetup.load("rally_awd")


@pytest.mark.parametrize("mass", [20, math.inf])
@pytest.mark.parametrize("shape", ["box", "sphere"])
def test_it_goes_round_a_body_on_its_line(shape, mass):
    stage = tsim.Stage.generate(1, length=900, biome="tarmac")
    scene = tsim.Scene(stage)
    scene.add_car(CAR, driver="auto")
    alone = scene.build()
    for _ in range(3):
        alone.step(seconds(8))
        x, y, _ = alone.cars.position[0, 0]
        add = scene.add_box if shape == "box" else scene.add_sphere
        add((1, 1, 1) if shape == "box" else 0.5, (x, y, stage.height(x, y) + 0.5), mass=mass)
    sim, nearest = scene.build(), np.inf
    while np.isnan(sim.cars.finish_time) and sim.time < 70:
        sim.step(2)
        nearest = min(nearest, np.linalg.norm(sim.bodies.position - sim.cars.position, axis=-1).min())
    assert np.isfinite(sim.cars.finish_time) and not sim.cars.recoveries and nearest > 0.9 + 0.5


def test_it_drives_over_a_ramp_and_through_its_own_group():
    scene = tsim.Scene(tsim.Stage.plane())
    scene.add_car(CAR, position=(0, 0), driver="auto", group=1)
    scene.add_box((1, 1, 1), (40, 0, 0.5), group=1)
    wedge = [(x, y, z) for x, z in ((80, 0), (88, 0), (88, 0.5)) for y in (-2, 2)]
    scene.add_hull(wedge, (0, 0, 0), mass=math.inf)
    sim = scene.build()
    with sim.record("position") as log:
        sim.step(seconds(8))
    _, y, z = log["position"][:, 0, 0].T
    assert np.abs(y).max() < 0.3 and z.max() > z[0] + 0.4


def test_a_full_field_gives_way_at_a_crossing(tmp_path):
    turn = np.linspace(0, math.tau, 200, endpoint=False)
    np.savetxt(
        tmp_path / "eight.csv",
        np.c_[200 * np.sin(turn), 90 * np.sin(2 * turn), 0 * turn + 8],
        delimiter=",",
        header="x,y,width",
    )
    scene, setups = (
        tsim.Scene(tsim.Stage.load(tmp_path / "eight.csv"), laps=2),
        list(map(tsim.CarSetup.load, PRESETS)),
    )
    for car in range(64):
        scene.add_car(setups[car % 3], driver="auto")
    sim = scene.build()
    while np.isnan(sim.cars.finish_time).any() and sim.time < 300:
        sim.step(30)
        assert upness(sim.cars).min() > 0.3
    assert np.isfinite(sim.cars.finish_time).all() and sim.cars.recoveries.sum() < 10


def test_it_covers_the_inside_when_an_equal_is_on_its_tail():
    stage, inside = tsim.Stage.generate(4, length=1500, biome="tarmac"), []
    for cars in (1, 2):
        scene = tsim.Scene(stage)
        for _ in range(cars):
            scene.add_car(CAR, driver="auto")
        sim, offsets = scene.build(), []
        for corner in np.flatnonzero(
            np.diff(np.abs(stage.road(np.arange(1500.0)).curvature) > 1 / 50, prepend=0) > 0
        ):
            if np.abs(stage.road(corner - np.arange(20.0, 70)).curvature).max() < 1 / 150:
                sim.cars.place(progress=[corner - 70 - 9 * np.arange(cars)], speed=17)
                sim.step(seconds(2.2))
                offsets.append(sim.cars.offset[0, 0] * np.sign(stage.road(corner + 1).curvature))
        inside.append(np.mean(offsets))
    assert inside[1] > inside[0] + 0.5
