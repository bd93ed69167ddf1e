import json

import numpy as np
import pytest
from desktop import App
from PIL import Image

import tsim
from tsim.compute.lanes.vectors import Vec3
from tsim.lab import stress as lab


@pytest.fixture
def stress(command):
    def run(arguments):
        status, out, err = command("stress", "--json", *arguments.split())
        return status, json.loads(out or "null"), err

    return run


def test_the_figures(stress):
    status, found, _ = stress("--cars 3 --worlds 5 --seconds 2 --car rally_fwd --car rally_rwd")
    assert (status, found["cars"], found["sim_seconds"]) == (0, 15, 2)
    assert (found["non_finite"], found["upright"], found["rollovers"], found["snapshot"]) == (0, 15, 0, None)
    assert found["car_seconds_per_second"] == pytest.approx(30 / found["wall_seconds"])
    assert sum(found["step_seconds"].values()) == pytest.approx(found["wall_seconds"])
    assert 1 < found["mean_speed"] < 9.81  # Half of what 1 g would reach.


def test_the_summary_names_the_device(command, running_device):
    status, out, _ = command("stress", "--worlds", 2, "--seconds", 0.1)
    assert (status, out.splitlines()[0]) == (0, "2 cars in 2 worlds on forest")
    assert str(running_device) in out


def test_more_cars_than_forest_holds_get_a_longer_stage(stress):
    status, found, err = stress("--cars 1100 --seconds 0.1")
    assert (status, found["cars"], found["worlds"]) == (0, 1100, 1)
    assert "generated circuit" in err


def test_a_pile_up_has_contacts_and_holds(stress):
    status, found, _ = stress("--drivers pileup --cars 6 --worlds 2 --seconds 2")
    assert status == 0
    assert 0 < found["deepest_penetration_m"] < 0.5
    assert found["mean_speed"] < 15  # They set off at 20 m/s with the throttle open.


def test_random_inputs_and_setups_hold_and_repeat(stress):
    runs = [stress(f"--drivers random --random-setups --worlds 48 --seconds 3 --seed {n}") for n in (1, 1, 2)]
    assert [status for status, _, _ in runs] == [0, 0, 0]
    assert runs[0][1]["mean_speed"] == runs[1][1]["mean_speed"] != runs[2][1]["mean_speed"]


def test_a_rollover_is_counted_once():
    scene = tsim.Scene(tsim.Stage.plane())
    scene.add_car(tsim.CarSetup.load("rally_awd"))
    sim = scene.build(worlds=2)
    body = sim._model.bodies.colliders.host(sim.cars._slots[1])
    body.orientation, body.offset = (1, 0, 0, 0), Vec3(0, 0, 1.2)
    run = lab.Stress(sim, None, np.random.default_rng(0))
    for _ in range(90):
        run.step()
    report = run.report()
    assert (report.rollovers, report.upright, report.under_ground) == (1, 1, 0)


@pytest.mark.parametrize(
    ("member", "fault", "counted"),
    [("velocity", Vec3(np.nan, 0, 0), "non_finite"), ("anchor", Vec3(0, 0, -40), "under_ground")],
)
def test_a_failure_exits_1_with_a_snapshot_that_repeats_it(stress, monkeypatch, member, fault, counted):
    drive, sims = lab._drive, []

    def spoil(sim, *arguments):
        drive(sim, *arguments)
        sims.append(sim)
        if len(sims) == 2:
            body = sim._model.bodies.colliders.host(sim.cars._slots[3, 1:])
            setattr(body, member, getattr(body, member) + fault)

    monkeypatch.setattr(lab, "_drive", spoil)
    status, found, err = stress("--cars 2 --worlds 5 --seconds 1 --drivers random --random-setups")
    assert (status, found[counted], found["snapshot"]) == (1, 1, "failure.npz")
    assert "world 3" in err
    status, found, _ = stress("--reproduce failure.npz")
    assert (status, found[counted], found["cars"]) == (1, 1, 2)

    if counted == "under_ground":  # Setups, inputs and all, it is the very same world.
        alone = lab.load_failure("failure.npz", "auto")
        alone.step(30)
        assert np.array_equal(alone.cars.position[0], sims[0].cars.position[3])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--cars 0", "--cars"),
        ("--worlds -1", "--worlds"),
        ("--seconds nan", "--seconds"),
        ("--seed -1", "--seed"),
        ("--car rally_awf", "rally_awf"),
        ("--cars 1 --drivers pileup", "two cars"),
        ("--cars 5000 --stage forest", "room for"),
        ("--cars 1000000 --worlds 1000000", "GB of memory"),
        ("--snapshot nowhere/a.npz", "no folder"),
        ("--reproduce missing.npz", "cannot be read"),
        ("--cars 1 --car rally_fwd --car classic", "never be used"),
        ("--frames 3", "--view"),
    ],
)
def test_bad_input_is_refused(stress, arguments, cause):
    status, found, err = stress(arguments)
    assert (status, found) == (2, None)
    assert cause in err


def test_the_view_shows_the_cars_of_many_worlds(display, tmp_path):
    picture = tmp_path / "crowd.png"
    with App(
        display, "stress", "--worlds", 300, "--view", "--renderer", "gl", "--screenshot", picture
    ) as app:
        app.frames(3)
        app.press("Escape")
        assert app.exit_code() == 0
        assert "300 cars in 300 worlds" in app.output
    red, green, blue = np.moveaxis(np.array(Image.open(picture).convert("RGB"), int), -1, 0)
    assert (red > green + 70).sum() > 20  # Paint, which no wood has.
    assert (blue > green + 40).sum() > 20
