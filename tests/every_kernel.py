"""Brings every kernel in the package to a CUDA driver that computes nothing."""

import gc
import importlib
import pkgutil

import numpy as np

import tsim
from tsim.compute.runtime import device, kernels


def _scenes():
    stage = tsim.Stage.generate(3, length=400)
    mixed, lone, bare = (
        tsim.Scene(stage, props=True, damage=True),
        tsim.Scene(stage),
        tsim.Scene(tsim.Stage.plane()),
    )
    for name in ("rally_awd", "classic") * 20:
        mixed.add_car(tsim.CarSetup.load(name), driver="auto")
    mixed.add_box((1, 1, 1), [(0, 0, z) for z in range(30)])
    mixed.attach(mixed.add_rope((0, 0, 1), (1, 0, 1))[0], body=0)
    mixed.add_box((1, 1, 1), (9, 9, 9), mass=np.inf)
    mixed.add_hinge(1, (0, 0, 1), (0, 1, 0), car=0)
    mixed.add_grains(50, (5, 5, 5))
    for _ in range(2):
        lone.add_car(tsim.CarSetup.load("rally_awd"), driver="auto")
    bare.add_box((1, 1, 1), (0, 0, 0.5))
    return mixed, lone, bare


def _use_everything():
    import gymnasium

    from tsim.compute.lanes.tables import Table
    from tsim.lab import trials
    from tsim.lab.extremes import Watch
    from tsim.lab.fitting import rig
    from tsim.render.camera import along_the_road
    from tsim.render.pose_reader import PoseReader
    from tsim.render.poses import Cast, Poses
    from tsim.render.renderer import Renderer
    from tsim.rigid import bodies
    from tsim.simulation import self_test

    for scene in _scenes():
        sim = scene.build(worlds=2)
        sim.raycast((0, 0, 9), (0, 0, -1))
        sim._model.collisions.contacts.first.edit()[1:] = 1  # As if something touched.
        sim.restore(sim.snapshot())
        PoseReader(sim)()
        if len(sim.cars):
            Watch(sim)
            trials._look(sim._model.fleet, Table(trials.Peaks, 100), 0)
            rig._follow(sim._model.fleet, Table(rig.Cue, 100), 0)
    stage = _scenes()[1].stage
    Renderer(stage, Cast()).draw(Poses.of_nobody(), [along_the_road(stage, 0)], 1.5)
    gymnasium.make_vec("tsim/Rally-v0", num_envs=2, stage=stage, rays=3).reset()
    self_test._square(tsim.compute.runtime.buffers.Buffer(4, np.int32))
    bodies.mark_frame(sim._model.bodies, 1, 1)


def compile_all():
    """Gives the names of the kernels that reached the driver, and of those that were never compiled."""
    device.start("cuda")
    for module in pkgutil.walk_packages(tsim.__path__, "tsim."):
        if not module.name.startswith(("tsim.ui", "tsim.apps")):
            importlib.import_module(module.name)
    bind, launched = kernels.Kernel.bind, set()

    def bind_and_launch(kernel, *arguments):
        """A kernel goes to the driver at its first launch, which may else wait for a contact."""
        launch = bind(kernel, *arguments)
        launch()
        launched.add(kernel.function.__name__)
        return launch

    kernels.Kernel.bind = bind_and_launch
    _use_everything()
    every = [each for each in gc.get_objects() if isinstance(each, kernels.Kernel)]
    return sorted(launched), sorted(
        each.function.__name__ for each in every if each not in kernels.versions_of
    )
