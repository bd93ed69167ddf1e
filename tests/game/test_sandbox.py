import numpy as np
import pytest
from scene_files import load_scene

import tsim
from tsim.game.sandbox import BALLS, Sandbox

SCENE = """
[ground]
[[bodies]]
shape = "box"
size = [1, 1, 1]
position = [0, 0, 0.5]
mass = {mass}
[[bodies]]
shape = "box"
size = [4, 0.2, 4]
position = [0, -3, 2]
mass = inf
hidden = true
"""
EYE, AHEAD = np.array([0.2, -10, 0.8]), np.array([0.0, 1, 0])


def play(tmp_path, mass=1.0):
    (tmp_path / "one.toml").write_text(SCENE.format(mass=mass))
    return Sandbox(load_scene(tmp_path / "one.toml"))


def run(sandbox, frames):
    for _ in range(frames):
        sandbox.step()


@pytest.mark.parametrize("mass", [0.01, 5000.0])
def test_a_held_body_hangs_from_the_hand_and_flies_on_when_let_go(tmp_path, mass):
    sandbox = play(tmp_path, mass)
    assert not sandbox.grab(EYE, -AHEAD)
    assert sandbox.grab(EYE, AHEAD) and sandbox.grip.body == 0
    sandbox.move_hand(EYE + np.array([0, 0, 3]), AHEAD)
    run(sandbox, 150)
    np.testing.assert_allclose(sandbox.held_point(sandbox.grip), (0.2, -0.5, 3.8), atol=0.02)
    for frame in range(120):
        sandbox.move_hand(EYE + np.array([frame / 6, 0, 3]), AHEAD)
        sandbox.step()
    sandbox.release()
    run(sandbox, 5)
    assert sandbox.sim.bodies.velocity[0, 0, 0] == pytest.approx(10, rel=0.05)


def test_shots_reuse_the_pool_and_restart_takes_them_away(tmp_path):
    sandbox = play(tmp_path)
    for _ in range(BALLS + 3):
        sandbox.shoot(np.array([-8, 0, 0.8]), np.array([1.0, 0, 0]), 40)
        run(sandbox, 3)
    assert sandbox.poses.body_active.all() and sandbox.poses.body_position[0, 0] > 2
    sandbox.restart()
    assert sandbox.poses.body_active.sum() == 2 and sandbox.poses.body_position[0, 0] == 0


def test_time_follows_the_pace_and_stops_when_paused(tmp_path):
    sandbox = play(tmp_path)
    sandbox.pace = 0.25
    assert sum(sandbox.advance(1 / 16) for _ in range(17)) == 15
    sandbox.paused = True
    assert sandbox.advance(1) == 0


def test_a_change_of_material_lets_a_sleeper_slide():
    sandbox = Sandbox(load_scene("ramps"))
    run(sandbox, 60)
    assert sandbox.sim.bodies.asleep[0, 6]
    sandbox.set_material("rubber", tsim.Material(0, 0, 0))
    run(sandbox, 30)
    speed = np.linalg.norm(sandbox.sim.bodies.velocity[0, 6])
    assert speed == pytest.approx(9.81 * np.sin(np.radians(25)) / 2, rel=0.01)
