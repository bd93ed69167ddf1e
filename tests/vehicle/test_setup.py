"""Setups and their files."""

import pytest
from driving import PRESETS

import tsim
from tsim.vehicle.setup import SPECS

AWD = tsim.CarSetup.load("rally_awd")


def written(folder, text, name="mine.toml", encoding="utf-8"):
    (folder / name).write_text(text, encoding=encoding)
    return folder / name


def test_every_value_has_help_and_every_number_a_range_that_holds_its_default():
    for spec in SPECS.values():
        assert spec.help
        if spec.kind in (int, float):
            assert spec.low <= spec.default <= spec.high or (spec.automatic and spec.default == 0)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_gives_only_what_differs(tmp_path, encoding):
    text = '# réglage\nextends = "rally_rwd"\ntyres.rear.grip = 0.9\n[chassis]\nmass = 999\n'
    mine = tsim.CarSetup.load(written(tmp_path, text, encoding=encoding))
    assert mine == tsim.CarSetup.load("rally_rwd").replace({"tyres.rear.grip": 0.9, "chassis.mass": 999})
    assert mine.name == "mine"


def test_a_parent_is_found_beside_its_child(tmp_path):
    written(tmp_path, 'extends = "rally_fwd"\nbrakes.bias = 0.5\nbody.model = "car.obj"', "parent.toml")
    child = tsim.CarSetup.load(written(tmp_path, 'extends = "parent.toml"\nchassis.mass = 900'))
    assert (child["brakes.bias"], child["chassis.mass"], child["drivetrain.front_share"]) == (0.5, 900, 1)
    assert child["body.model"] == str(tmp_path / "car.obj")


@pytest.mark.parametrize("name", PRESETS)
def test_saving_loses_nothing(tmp_path, name):
    setup = tsim.CarSetup.load(name).replace({"chassis.yaw_inertia": 1234.5, "brakes.bias": 1 / 3})
    setup.save(tmp_path / "car.toml")
    assert tsim.CarSetup.load(tmp_path / "car.toml") == setup


def test_saving_over_a_setup_keeps_its_comments_and_order(tmp_path):
    text = (
        '# For Sunday\nextends = "rally_awd"\n\n[tyres.rear]\ngrip = 0.9 # worn\n\n[chassis]\nmass = 1200\n'
    )
    path = written(tmp_path, text)
    changed = tsim.CarSetup.load(path).replace({"tyres.rear.grip": 0.8, "brakes.bias": 0.6})
    changed.save(path)
    assert path.read_text().startswith(text.replace("0.9", "0.8"))
    assert tsim.CarSetup.load(path) == changed


def test_inertias_follow_mass_and_size_unless_given():
    heavy = AWD.replace({"chassis.mass": 2 * AWD["chassis.mass"]})
    assert heavy["chassis.yaw_inertia"] == pytest.approx(2 * AWD["chassis.yaw_inertia"])
    assert AWD.replace({"chassis.wheelbase": 3.0})["chassis.yaw_inertia"] > AWD["chassis.yaw_inertia"]
    assert heavy.replace({"chassis.yaw_inertia": 1500})["chassis.yaw_inertia"] == 1500


def test_without_assists_changes_only_the_assists():
    plain = AWD.without_assists()
    assert {key for key in AWD if plain[key] != AWD[key]} == {
        key for key in AWD if key.startswith("assists.")
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tyres.rear.gripp = 1", 'unknown key "tyres.rear.gripp". Did you mean "tyres.rear.grip"'),
        ("chassis = 3", 'unknown key "chassis"'),
        ("chassis.mass = -5", '"chassis.mass" must be a number from 2 to 20000 kg, not -5'),
        ("chassis.mass = nan", "chassis.mass"),
        ("chassis.mass = true", "chassis.mass"),
        ('chassis.mass = "heavy"', "chassis.mass"),
        ("chassis.yaw_inertia = -3", "chassis.yaw_inertia"),
        ("gearbox.gears = 4.5", "whole number"),
        ("\nchassis.mass = 1,2", "line 2"),
        ('extends = "rally_awe"', 'Did you mean "rally_awd"'),
        ('extends = "mine.toml"', "extends itself"),
        ("extends = 3", "extends"),
        ("format = 99", "Upgrade"),
        ("", "holds no setup"),
    ],
)
def test_a_wrong_file_is_named_with_its_fault(tmp_path, text, message):
    with pytest.raises(tsim.InputError, match=message) as error:
        tsim.CarSetup.load(written(tmp_path, text))
    assert "mine.toml" in str(error.value)


def test_wrong_names_and_paths(tmp_path):
    for call, message in (
        (lambda: tsim.CarSetup.load("rally"), "Did you mean"),
        (lambda: tsim.CarSetup.load(tmp_path / "none.toml"), "no such file"),
        (lambda: tsim.CarSetup.load(tmp_path), "cannot be read"),
        (lambda: AWD["mass"], "unknown key"),
        (lambda: AWD.save(tmp_path / "nowhere" / "car.toml"), "cannot be written"),
    ):
        with pytest.raises(tsim.InputError, match=message):
            call()
