"""A layout in tsim."""

import math

import numpy as np

import tsim
from tsim.apps.bench.layout import CLOTH_DRAG, FRICTION, LINK, Layout, State
from tsim.compute.runtime import device
from tsim.io.arguments import Array
from tsim.particles import figures
from tsim.simulation.stopwatch import Stopwatch

_POWER = 0.46
"""The share of the throttle at which our car gains speed as the peers' weaker ones do."""
_CLOTH_SUBSTEPS = 30
"""Those at which the bare sticks stretch no more than Jolt's."""


class Tsim:
    """Nothing sleeps, and all else but the cloth is as by default. `staged` times each stage of the step."""

    def __init__(self, layout: Layout, seed: int, staged: bool) -> None:
        self._layout, self._car = layout, tsim.CarSetup.load("rally_awd").without_assists()
        self.car_size = self._car["chassis.length"], self._car["chassis.width"], self._car["chassis.height"]
        self.sim = self._scene().build(
            worlds=layout.worlds,
            seed=seed + np.arange(layout.worlds),
            sleep=False,
            particle_substeps=None if layout.cloth is None else _CLOTH_SUBSTEPS,
        )
        if layout.racer:
            self.sim.cars.place(progress=layout.racer.progress, speed=8)
        self.stopwatch = Stopwatch(self.sim)
        self._step = self.stopwatch.step if staged else self.sim.step

    def _scene(self) -> tsim.Scene:
        layout = self._layout
        if layout.racer:
            scene = tsim.Scene(tsim.Stage.load(layout.racer.stage), laps=10)
            scene.add_car(tsim.CarSetup.load(layout.racer.car), driver="auto")
        elif (grid := layout.cloth) is not None:
            # Jolt's sticks. `add_cloth` would slacken the diagonals, and tie every particle to the pins.
            scene, mass = tsim.Scene(), np.ones(grid.shape[:2])
            mass[0, [0, -1]] = math.inf
            sheet = scene.add_particles(grid.reshape(-1, 3), mass=mass.ravel(), drag=CLOTH_DRAG)
            scene.add_sticks(figures.links(sheet.reshape(mass.shape), (1, 1), (1, -1), (1, 0), (0, 1)))
        elif layout.links:
            scene = tsim.Scene()
            for link in scene.add_box(LINK, layout.link_centres()):
                scene.add_ball_joint(link, (link * LINK[0], 0, 0), to=link - 1 if link else None)
        elif layout.cloud is not None:
            scene, (positions, velocities) = tsim.Scene(), layout.cloud
            scene.add_particles(positions, velocities=velocities)
            scene.set_particle_bounds(positions.min(axis=0), positions.max(axis=0))
        else:
            material = tsim.Material(static_friction=FRICTION, dynamic_friction=FRICTION)
            scene = tsim.Scene(tsim.Stage.plane(material=material), friction_rule="geometric")
            for place in layout.cars:
                scene.add_car(self._car, position=place)
            if len(layout.cubes):
                scene.add_box((1, 1, 1), layout.cubes, orientation=layout.turns, material=material)
            for wall in layout.walls:
                scene.add_box(wall.size, wall.centre, mass=math.inf, material=material)
        return scene

    def drive(self, throttle: float, steer: Array) -> None:
        self.sim.cars.drive(throttle=throttle * _POWER, steer=steer)

    def step(self, frames: int) -> None:
        self._step(frames)

    def wait(self) -> None:
        device.wait()

    def rouse(self) -> None:
        """Sleep is off."""

    def state(self) -> State:
        sim = self.sim
        if len(sim.particles):
            return State(sim.particles.position)
        view, count = (
            (sim.cars, len(sim.cars))
            if len(sim.cars)
            else (sim.bodies, len(self._layout.cubes) + self._layout.links)
        )
        return State(*(array[:, :count] for array in (view.position, view.velocity, view.orientation)))
