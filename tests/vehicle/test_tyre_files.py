"""Magic Formula files: their forces, their units and their faults, and a car that runs on them."""

import json
import re

import numpy as np
import pytest
from driving import G, on_plane, seconds
from pytest import approx
from rigs import TIR, bmw, both, rig, steer_to

import tsim


def saved(folder, text=TIR):
    (folder / "my.tir").write_text(text)
    return folder / "my.tir"


def test_forces_are_the_magic_formula(tmp_path):
    tyre, slip = tsim.Tyre.load(saved(tmp_path)), np.linspace(-0.3, 0.3, 13)
    cornering = 16 * np.sin(2 * np.arctan(1 / 1.5))
    assert tyre.forces(3000, slip, 0).fx == approx(2700 * np.sin(1.6 * np.arctan(20 / 1.44 * slip)), abs=10)
    assert tyre.forces(3000, 0, slip).fy == approx(
        -2400 * np.sin(1.3 * np.arctan(cornering / 1.04 * np.tan(slip))), abs=10
    )


def test_a_file_without_combined_slip_keeps_to_the_friction_ellipse(tmp_path):
    forces = tsim.Tyre.load(saved(tmp_path)).forces(3000, *np.meshgrid(*[np.linspace(-0.5, 0.5, 21)] * 2))
    assert np.hypot(forces.fx / 2700, forces.fy / 2400).max() < 1.01


def test_each_public_file_gives_its_table(public_data):
    files = sorted((public_data / "tyres").glob("*.tir"))
    assert len(files) >= 5
    for file in files:
        load, ratio, angle, camber, *known = np.loadtxt(file.with_suffix(".csv"), delimiter=",", skiprows=1).T
        found, pure = (
            tsim.Tyre.load(file).forces(load, ratio, angle, camber),
            (angle == 0, ratio == 0, ratio == 0),
        )
        x, y, moment = (
            (ours - theirs) / [abs(theirs[rows & (load == each)]).max() for each in load]
            for ours, theirs, rows in zip(found, known, pure, strict=True)
        )
        assert max(abs(x[pure[0]]).max(), abs(y[pure[1]]).max()) < 0.02, file.name
        if file.stem != "Sedan_Pac02Tire":  # Its table leaves the friction ellipse.
            assert np.sqrt(np.mean([x**2, y**2], axis=1)).max() < 0.06 and abs(moment[pure[2]]).max() < 0.15


def test_other_units_give_the_same_tyre(tmp_path):
    plain = tsim.Tyre.load(saved(tmp_path))
    text = TIR.replace("meter", "mm").replace("0.32", "320").replace("newton", "kN").replace("3000", "3")
    assert tsim.Tyre.load(saved(tmp_path, text)).forces(4000, 0.05, 0.05) == approx(
        plain.forces(4000, 0.05, 0.05)
    )


@pytest.mark.parametrize(
    ("was", "becomes", "message"),
    [
        ("0.9", "0,9", "line 12: PDX1.*point for decimals"),
        ("0.32", "320", "line 7: UNLOADED_RADIUS.*UNITS"),
        ("newton", "dyne", "line 3: FORCE"),
        ("PKY2 = 1.5\n", "", "no PKY2.*cut short"),
        ("PDY1 = 0.8", "PDY1 0.8", "line 16"),
        ("-16", "16", "line 17: PKY1"),
        ("= 6 ", "= 99 ", "line 5: FITTYP"),
    ],
)
def test_a_damaged_file_is_refused_by_line(tmp_path, was, becomes, message):
    with pytest.raises(tsim.InputError, match=message):
        tsim.Tyre.load(saved(tmp_path, TIR.replace(was, becomes)))


def test_a_car_takes_the_file_from_its_setups_folder_and_grip_scales_it(tmp_path):
    saved(tmp_path)
    (tmp_path / "car.toml").write_text(
        'extends = "bmw_320i"\ntyres.front.file = "my.tir"\ntyres.rear.file = "my.tir"\n'
    )
    sim = rig(
        tsim.CarSetup.load(tmp_path / "car.toml"),
        both("tyres.{}.grip", [1, 0.5]) | {"brakes.torque": 20000},
        speed=30,
    )
    sim.cars.drive(brake=1, gear=0)
    sim.step(60)
    locked = 0.9 * np.sin(1.6 * np.arctan(20 / 1.44 / np.array([1, 0.5]))) * [1, 0.5]
    assert -sim.cars.acceleration[:, 0, 0] / G == approx(locked, rel=0.08)


def test_a_braked_car_on_such_tyres_does_not_creep(tmp_path):
    sim = on_plane(bmw().replace(both("tyres.{}.file", str(saved(tmp_path)))), slope_deg=15, heading=0.7)
    sim.cars.drive(brake=1)
    sim.step(seconds(4))
    before = sim.cars.position
    sim.step(seconds(20))
    assert np.abs(sim.cars.position - before).max() < 1e-3


def test_side_force_lags_by_the_relaxation_length():
    """In each frame it closes a fixed share of its gap to the force that the slip angle asks for."""
    heavy = {"chassis.yaw_inertia": 25000, "steering.rate_deg_per_s": 1500}
    sim = rig(bmw().replace(heavy), both("tyres.{}.relaxation_length", [0, 1.5]), speed=30)
    sim.step(30)
    steer_to(sim, 0.01)
    with sim.record(["wheel_force", "wheel_slip_angle"]) as log:
        sim.step(3)
    prompt, force = log["wheel_force"][:, :, 0, :2, 1].sum(axis=-1).T
    prompt_slip, slip = log["wheel_slip_angle"][:, :, 0, :2].sum(axis=-1).T
    gap = prompt[1] / prompt_slip[:2].mean() * slip[:2] - force[:2]
    assert np.diff(force) / gap == approx(1 - np.exp(-30 / 60 / 1.5), rel=0.1)


def test_the_command_describes_a_file_and_a_car(command, tmp_path):
    status, out, _ = command("tyre", saved(tmp_path), "--plot", "tyre.png")
    assert status == 0 and re.search(r"0\.90", out) and (tmp_path / "tyre.png").stat().st_size > 10_000
    assert json.loads(command("tyre", "rally_awd", "--json")[1])
