import numpy as np
import pytest
from scene_files import build, load_scene
from scipy.spatial.transform import Rotation

import tsim
from tsim.io import presets

BOX = '[[bodies]]\nshape = "box"\nsize = [1, 2, 0.5]\nposition = [0, 0, 1]\n'


def load(tmp_path, text):
    (tmp_path / "mine.toml").write_text(text)
    return load_scene(tmp_path / "mine.toml")


def places(file):
    return [body.position.round(6).tolist() for body in file.scene.bodies]


def run(name, seconds):
    sim = build(load_scene(name))
    sim.step(round(60 * seconds))
    return sim


@pytest.mark.parametrize("name", presets.names("scene"))
def test_every_preset_loads_and_says_what_it_is(name):
    file = load_scene(name)
    assert file.top.description and file.top.camera


def test_every_domino_falls():
    up = Rotation.from_quat(run("dominoes", 20).bodies.orientation[0]).apply((0, 0, 1))[:, 2]
    assert up.max() < 0.5


def test_on_the_ramps_each_material_slides_as_coulomb_says():
    sine, cosine = np.sin(np.radians(25)), np.cos(np.radians(25))
    expected = 9.81 * np.array([sine - 0.05 * cosine, sine - 0.4 * cosine, 0, 5 / 7 * sine])
    np.testing.assert_allclose(
        np.linalg.norm(run("ramps", 1).bodies.velocity[0, 4:], axis=1), expected, atol=0.03
    )


def test_each_ball_bounces_to_the_square_of_its_restitution():
    sim, peak = run("bounce", 1.05), np.zeros(5)
    for _ in range(75):
        sim.step()
        peak = np.maximum(peak, sim.bodies.position[0, :, 2] - 0.4)
    np.testing.assert_allclose(peak, 5 * np.array([0, 0.5, 0.75, 0.9, 1]) ** 2, atol=0.1)


def test_the_car_comes_through_the_wall():
    sim = run("wall", 3)
    assert sim.cars.position[0, 0, 0] > 10 and (sim.bodies.position[0, :, 0] > 3).sum() > 4


def test_groups_are_centred_and_rise_from_their_position(tmp_path):
    assert places(load(tmp_path, BOX + "count = [2, 1, 2]")) == [
        [x, 0, z] for z in (1, 1.5) for x in (-0.5, 0.5)
    ]
    assert places(load(tmp_path, BOX + 'count = [1, 2, 3]\npattern = "wall"')) == [
        [0, y, z] for y, z in ((-1, 1), (1, 1), (0, 1.5), (-1, 2), (1, 2))
    ]
    assert len(places(load(tmp_path, BOX + 'count = [3, 3, 9]\npattern = "pyramid"'))) == 9 + 4 + 1
    ring = np.array(places(load(tmp_path, BOX + "count = [12, 1, 1]\nbend_deg = 30")))
    np.testing.assert_allclose(np.linalg.norm(ring - ring.mean(axis=0), axis=1), 12 / (2 * np.pi), atol=1e-5)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("format = 2", "Upgrade"),
        ("[[body]]", 'Did you mean "bodies"'),
        ("[bodies]", r"under \[\[bodies\]\]"),
        ("bodies = [1]", "must be a table"),
        (BOX + BOX + "mas = 2", 'number 2: unknown key "mas". Did you mean "mass"'),
        (BOX + "mass = 0", "mass"),
        (BOX + "mass = nan", "mass"),
        (BOX + "radius = 1", 'a box has no "radius"'),
        (BOX.replace("box", "sphere"), "sphere"),
        (BOX.replace("2, 0.5", "2"), "size"),
        (BOX + 'material = "ice"', 'unknown material "ice"'),
        (BOX + "count = [1000, 1000, 1000]", "limit"),
        (BOX + "count = [0, 1, 1]", "count"),
        (BOX + 'colour = "blurple"', "colour"),
        ("[materials.ice]\nrestitution = 2", r"\[materials.ice\].*from 0 to 1"),
        ('[ground]\nstage = "forest"\nslope_deg = 3', "is for the plane"),
        ('[[cars]]\nsetup = "rally_4wd"', "Did you mean"),
        ("camera = { eye = [0, 0, 0], target = [0, 0, 0] }", "apart"),
    ],
)
def test_a_bad_file_names_itself_and_the_fault(tmp_path, text, words):
    with pytest.raises(tsim.InputError, match=f"mine.toml.*{words}"):
        load(tmp_path, text)
