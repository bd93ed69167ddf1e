import csv

import numpy as np
import pytest

import tsim
from tsim.simulation.recording import _ARRAYS


@pytest.fixture
def sim():
    scene = tsim.Scene(tsim.Stage.plane())
    for speed in (5, 10):
        scene.add_car(tsim.CarSetup.load("rally_awd"), position=(0, speed * 10), speed=speed)
    scene.add_sphere(0.5, (0, 0, 50))
    return scene.build(worlds=3)


def test_each_frame_within_the_block_is_kept_however_it_is_stepped(sim):
    sim.step(2)
    with sim.record(["speed", "wheel_force", "bodies.velocity"]) as log:
        sim.step(10)
        sim.step()
        speed = sim.cars.speed
    sim.step(5)
    assert log.time == pytest.approx(np.arange(3, 14) / 60)
    assert log["wheel_force"].shape == (11, 3, 2, 4, 2)
    assert np.array_equal(log["speed"][-1], speed)
    assert log["bodies.velocity"][:, 0, 0, 2] == pytest.approx(-9.81 * log.time, rel=1e-4)


def test_columns_are_flat_and_of_one_car(sim):
    sim.cars.drive(steer=[[0.0], [0.0], [0.5]])
    with sim.record(["position", "wheel_force", "controls"]) as log:
        sim.step(20)
    columns = log.columns(world=2, car=1)
    assert {values.shape for values in columns.values()} == {(20,)}
    assert columns["position_y"][-1] == sim.cars.position[2, 1, 1]
    assert columns["wheel_force_fr_y"][-1] == sim.cars.wheel_force[2, 1, 1, 1] > 100
    assert columns["controls_steer"][-1] > 0 == log.columns()["controls_steer"][-1]


def test_every_array_of_the_cars_and_bodies_can_be_recorded(sim):
    names = [
        f"{group}.{name}"
        for group in ("cars", "bodies")
        for name in dir(getattr(sim, group))
        if not name.startswith("_") and isinstance(getattr(getattr(sim, group), name), np.ndarray)
    ]
    assert len(names) >= len(_ARRAYS["cars"])
    with sim.record(names) as log:
        assert len(log.columns()["time"]) == 0
        sim.step(2)
    assert log.columns().keys() == log.units.keys()


def test_bare_names_are_the_bodies_where_there_are_no_cars():
    scene = tsim.Scene()
    scene.add_sphere(0.5, [(0, 0, 0), (5, 0, 0)])
    sim = scene.build()
    with sim.record("position") as log:
        sim.step()
    assert log.columns(body=1)["position_x"] == [5]
    with pytest.raises(tsim.InputError, match="the scene has no cars"):
        sim.record("speed")


def test_a_csv_file_has_units_and_the_same_numbers(sim, tmp_path):
    with sim.record(["speed", "gear", "on_road", "finish_time"]) as log:
        sim.step(4)
    log.to_csv(tmp_path / "run.csv", car=1)
    heading, *rows = csv.reader((tmp_path / "run.csv").read_text().splitlines())
    assert heading == ["time [s]", "speed [m/s]", "gear", "on_road", "finish_time [s]"]
    assert [float(row[1]) for row in rows] == pytest.approx(log["speed"][:, 0, 1], rel=1e-8)
    assert rows[0][2:] == ["1", "1", ""]


def test_recordings_nest_and_an_error_ends_one(sim):
    with sim.record() as outer:
        with pytest.raises(ZeroDivisionError), sim.record("speed") as inner:
            sim.step(2)
            raise ZeroDivisionError
        sim.step(3)
    assert (len(inner), len(outer)) == (2, 5)


@pytest.mark.parametrize(
    ("use", "words"),
    [
        (lambda sim: sim.record(["sped"]), 'Did you mean "speed"'),
        (lambda sim: sim.record([]), "record takes names"),
        (lambda sim: sim.record(3), "record takes names"),
        (lambda sim: sim.record([["speed"]]), "channel"),
        (lambda sim: sim.record("speed")["gear"], "recorded channel"),
        (lambda sim: sim.record("speed").columns(world=3), "world must be"),
        (lambda sim: sim.record("speed").columns(car=2), "car must be"),
        (lambda sim: sim.record("speed").to_csv("/no/such/folder/run.csv"), "cannot be written"),
    ],
)
def test_bad_input_is_named(sim, use, words):
    with pytest.raises(tsim.InputError, match=words):
        use(sim)
