"""Small scenes that use the kernels of any other. `warm_up` has a process run each, side by side."""

import math
from typing import Any

from tsim.compute.runtime import device
from tsim.constants import PARTICLE_SUBSTEPS, SUBSTEPS
from tsim.driving import traffic
from tsim.engine.model import Model
from tsim.simulation.simulation import Scene
from tsim.stage.stage import Stage
from tsim.vehicle import supports
from tsim.vehicle.setup import CarSetup


def _add_cars(scene: Scene, kinds: tuple[str, ...]) -> None:
    for kind in kinds:
        scene.add_car(CarSetup.load("classic" if kind == "classic" else "rally_awd"))


def compile_dynamics(particles: str, joints: str, *kinds: str) -> dict[str, Any]:
    """Of a scene with these kinds of car, particles and joints. It has as little to collide as it can."""
    scene = Scene()
    _add_cars(scene, kinds)
    if joints or not kinds:
        scene.add_box((1, 1, 1), (0, 9, 0))
    if joints:
        scene.add_weld(0)
    if particles:
        scene.add_particles((0, 0, 0))
    scene.build(device="cpu").step()
    return {}


def compile_collisions(particles: str, joints: str, *kinds: str) -> dict[str, Any]:
    """Of that scene. A model compiles them as it is made."""
    device.start("cpu")
    scene = Scene(Stage.load("tiles"))
    _add_cars(scene, kinds * 2)
    scene.add_box((1, 1, 1), [(0, 0, 0.5), (0, 0, 1.5), (0, 0, -9)], mass=[1, 1, math.inf])
    model = Model.of(scene._frozen(), 1, SUBSTEPS, PARTICLE_SUBSTEPS)
    supports.finder(model.fleet, model.collisions)
    traffic.lookout(model.fleet, model.collisions.filter)
    return {}
