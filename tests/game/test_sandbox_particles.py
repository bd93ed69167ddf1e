"""The sandbox's scenes of particles, and the hand that plays with them."""

import numpy as np
import pytest
from scene_files import build, load_scene

import tsim
from tsim.game.sandbox import Sandbox
from tsim.render.overlay import Overlay
from tsim.render.particles import ParticleLooks


def ray(eye, target):
    direction = np.subtract(target, eye)
    return np.array(eye, float), direction / np.linalg.norm(direction)


def play(sandbox, frames):
    for _ in range(frames):
        sandbox.step()


def test_the_curtain_follows_the_hand_then_tears_and_the_hole_is_drawn():
    sandbox, eye = Sandbox(load_scene("cloth")), (-2.7, -8, 2)
    particles, looks = sandbox.sim.particles, ParticleLooks(sandbox.sim.scene)

    def triangles():
        looks.draw(overlay := Overlay(lambda model: 0), *sandbox.particles)
        return sum(map(len, overlay.take()))

    assert triangles() == 2 * (30 * 24 + 20 * 20 + 15 * 10)
    assert sandbox.grab(*ray(eye, (-2.7, 0, 0.8)))
    sandbox.move_hand(*ray(eye, (-2.4, 0, 1.3)))
    play(sandbox, 40)
    assert sandbox.held_point(sandbox.grip) == pytest.approx(sandbox.grip.hand, abs=0.01)
    assert not particles.broken.any()
    sandbox.move_hand(*ray(eye, (-9, 0, 0.5)))
    play(sandbox, 30)
    sandbox.release()
    assert particles.broken.any() and triangles() < 2 * (30 * 24 + 20 * 20 + 15 * 10)
    assert particles.pinned.sum() == 7 + 4 + 3


def test_ragdolls_go_down_the_steps_and_one_can_be_thrown():
    sandbox = Sandbox(load_scene("ragdolls"))
    play(sandbox, 300)
    dolls = sandbox.sim.particles.position[0].reshape(3, 15, 3)
    assert dolls[..., 2].mean(axis=1).max() < 1.5
    eye = dolls[0, 0] + (4, -1, 3)
    assert sandbox.grab(*ray(eye, dolls[0, 0]))
    sandbox.move_hand(*ray(eye, dolls[0, 0] + (0, 0, 6)))
    play(sandbox, 10)
    sandbox.release()
    play(sandbox, 10)
    assert sandbox.sim.particles.position[0, :15, 2].mean() > 2


def test_the_rope_tows_its_crate():
    sim = build(load_scene("ropes"))
    sim.cars.drive(throttle=0.4)
    sim.step(150)
    assert sim.bodies.position[0, 0, 0] > 0 and sim.finite.all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "[[ropes]]\nstart = [0, 0, 0]\nend = [1, 0, 0]\nend_on = { car = 0 }",
            r"\[\[ropes\]\] number 1: attach",
        ),
        (
            "[[cloths]]\ncorner = [0, 0, 0]\nu = [1, 0, 0]\nv = [0, 1, 0]\nshape = [900, 900]",
            "past its limit",
        ),
        ("[[grains]]\ncount = 5\nposition = [0, 0, 0]\nradios = 1", 'Did you mean "radius"'),
    ],
)
def test_a_bad_figure_is_named(tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(tsim.InputError, match=message):
        load_scene(tmp_path / "bad.toml")
