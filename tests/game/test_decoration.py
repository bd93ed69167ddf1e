import os
import time

import numpy as np
import pytest
from desktop import PATIENCE
from posing import RED, cast_of, short_stage, standing

import tsim
from tsim.constants import FRAME
from tsim.game.decoration import Decoration
from tsim.game.decoration_process import DecorationProcess, Setting
from tsim.render.instances import Instances
from tsim.render.overlay import Overlay
from tsim.render.pose_reader import PoseReader
from tsim.render.poses import Cast


def drive(sim, decoration, frames):
    for _ in range(frames):
        sim.step()
        if decoration:
            decoration.follow(PoseReader(sim)(), FRAME)


def drawn(decoration, sim):
    overlay = Overlay(lambda model: 0)
    decoration.draw(overlay, sim.cars.position[0])
    return sum(map(len, overlay.take()))


def test_a_car_tears_the_tape_and_does_not_feel_it():
    scene = tsim.Scene(stage := tsim.Stage.load("tiles"))
    scene.add_car(tsim.CarSetup.load("classic"))
    decorated, plain, decoration = scene.build(), scene.build(), Decoration(stage, Cast.of(scene))
    particles = decoration.sim.particles
    before = particles.position
    drive(decorated, decoration, 120)
    assert not particles.broken.any()
    assert np.abs(particles.position - before)[0, -1].max() > 0.02  # A flag's corner.

    a, b = particles.position[0, decoration._strips[4], :2]
    across = (b - a)[::-1] * (1, -1) / np.linalg.norm(b - a)
    decorated.reset()
    for sim, shown in ((decorated, decoration), (plain, None)):
        sim.cars.place(position=a - 4 * across, heading=np.arctan2(across[1], across[0]), speed=15)
        drive(sim, shown, 30)
    assert particles.broken[0, decoration.tape[:8]].any()
    assert np.array_equal(decorated.cars.position, plain.cars.position)
    decoration.restart()
    assert not particles.broken.any()


@pytest.mark.parametrize("surface", ["gravel", "tarmac"])
def test_sliding_wheels_throw_only_loose_ground(surface):
    scene = tsim.Scene(stage := tsim.Stage.plane(surface))
    scene.add_car(tsim.CarSetup.load("classic"), speed=20)
    sim, decoration = scene.build(), Decoration(stage, Cast.of(scene))
    sim.cars.drive(throttle=1, steer=1, handbrake=1)
    drive(sim, decoration, 45)
    assert (drawn(decoration, sim) > 20) == (surface == "gravel")


def test_another_process_decorates_without_being_waited_for_and_its_death_stops_nothing(
    tmp_path, monkeypatch
):
    # At its own low priority, it would get no time to compile while other tests fill the cores.
    (tmp_path / "sitecustomize.py").write_text("import os\nos.nice = lambda increment: 0\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    stage, remarks, overlay = short_stage(), [], Overlay(lambda model: 0)
    poses, decoration_process = standing(stage.road(0).position), DecorationProcess(remarks)
    setting, deadline = Setting(stage, cast_of(RED), overlay), time.monotonic() + PATIENCE

    def decorate_until(done):
        while not done():
            assert time.monotonic() < deadline
            time.sleep(0.01)
            overlay.take()
            decoration_process.decorate(setting, poses, 0, poses.position)
        return Instances.join(overlay.take()).rows

    try:
        decoration_process.decorate(setting, poses, 0, poses.position)
        assert overlay.take() == []
        there = decorate_until(lambda: decoration_process.shown or remarks)
        here = Decoration(stage, setting.cast)
        here.draw(overlay, poses.position)
        np.testing.assert_allclose(there, Instances.join(overlay.take()).rows, atol=1e-4)
        decoration_process._process.kill()
        assert len(decorate_until(lambda: remarks)) == 0 and "left out" in remarks[0]
    finally:
        decoration_process.close()
