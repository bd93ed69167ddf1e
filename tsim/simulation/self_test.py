"""Runs whose outcome is known, by which `tsim doctor` and "auto" judge a device."""

from typing import Any

import numpy as np

from tsim.collision.material import Material
from tsim.compute.lanes.flow import parallel
from tsim.compute.runtime import device as devices
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import kernel
from tsim.constants import FRAME_RATE, GRAVITY
from tsim.errors import DeviceError
from tsim.simulation.simulation import Scene
from tsim.stage.stage import Stage
from tsim.vehicle.setup import CarSetup

_WORLDS = 33  # More than two blocks of lanes, the last one part full.
_SLIDE, _FRICTION, _DROP = 4.0, 0.5, 20.0  # m/s, a coefficient, and metres.


@kernel
def _square(numbers: Buffer) -> None:
    for index in parallel(0, numbers.shape[0]):
        numbers[index] = index * index


def count(device: str) -> dict[str, Any]:
    """Raise a `DeviceError` unless the device starts, and gets the simplest kernel right."""
    devices.start(device)
    _square(numbers := Buffer(1000, np.int32))
    if not np.array_equal(numbers.read(), np.arange(1000) ** 2):
        raise DeviceError("it gets the simplest sums wrong")
    return {}


def _scene() -> Scene:
    rough = Material(0, _FRICTION, _FRICTION)
    scene = Scene(Stage.plane(material=rough), friction_rule="min")
    setup = CarSetup.load("rally_awd")
    scene.add_car(setup, position=(0, 0))
    scene.add_car(setup, position=(0, 10), speed=10)
    scene.add_sphere(0.5, (0, -10, _DROP))
    scene.add_box((1, 1, 0.5), (0, -15, 0.25), velocity=(_SLIDE, 0, 0), material=rough)
    scene.add_box((1, 1, 1), [(0, -20, 0.5), (0, -20, 1.5), (0, -20, 2.5)])
    scene.add_rope((0, -25, 3), (0.6, -25, 2.2), segments=4, pinned=[0])
    return scene


def run(device: str) -> dict[str, Any]:
    """A second of cars, bodies and particles.

    `laws` has what was measured and what mechanics says, and `positions` are for comparing devices.
    """
    sim = _scene().build(worlds=_WORLDS, device=device)
    sim.cars.drive(throttle=0.5, steer=0.2, where=[[False, True]])
    sim.step(FRAME_RATE)
    bodies, rope = sim.bodies.position[0], sim.particles.position[0]
    weight = sim.cars.parameter("chassis.mass")[0, 0] * GRAVITY
    laws = {
        "a parked car's load on its wheels": (sim.cars.wheel_load[0, 0].sum(), weight),
        "a ball's fall": (_DROP - bodies[0, 2], GRAVITY / 2),
        "a box's slide": (bodies[1, 0], _SLIDE**2 / (2 * _FRICTION * GRAVITY)),
        "a stack's height": (bodies[4, 2], 2.5),
        "a swinging rope's length": (np.linalg.norm(np.diff(rope, axis=0), axis=1).sum(), 1.0),
    }
    positions = np.concatenate([sim.cars.position, sim.bodies.position, sim.particles.position], axis=1)
    return {
        "laws": {name: [float(value) for value in pair] for name, pair in laws.items()},
        "worlds_alike": bool((positions == positions[0]).all()),
        "positions": positions[0].tolist(),
    }
