"""Telling particles where the cars' wheels are, before each frame."""

from tsim.compute.lanes.arithmetic import Lanes
from tsim.compute.lanes.flow import parallel
from tsim.compute.lanes.vectors import Vec3
from tsim.compute.runtime.kernels import kernel
from tsim.compute.taichi import ti
from tsim.particles.system import ParticleSystem
from tsim.vehicle.state import Fleet, hub_now


@kernel
def place_wheels(system: ParticleSystem, fleet: Fleet) -> None:
    layout = fleet.bodies.layout
    for number in parallel(0, 4 * Lanes(layout.worlds) * layout.cars, 256):
        car, index = number >> 2, number & 3
        setup, wheel = fleet.parameters.item(car), fleet.states.item(car).wheels[index]
        obstacle = system.obstacles.item(number + layout.worlds * system.counts.movers + layout.scenery)
        axle = setup.axles[index >> 1]
        obstacle.shift, obstacle.half = (
            hub_now(setup, wheel, index),
            Vec3(axle.radius, axle.half_width, axle.radius),
        )
        obstacle.axle = Vec3(-Lanes(ti.sin(wheel.steer)), Lanes(ti.cos(wheel.steer)), 0.0)
        obstacle.rolling = wheel.spin
