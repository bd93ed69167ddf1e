"""A scene with every kind of joint, for tests that run it in other processes."""

import numpy as np

import tsim


def contraption(links=4):
    """A car tows a sledge, a chain falls on a crate, a motor lifts a slider, and a weld breaks."""
    scene = tsim.Scene(tsim.Stage.plane())
    car = scene.add_car(tsim.CarSetup.load("rally_awd"), position=(0, -10), speed=2)
    sledge = scene.add_box((1, 1, 0.4), (-3.5, -10, 0.2), mass=100)
    scene.add_ball_joint(sledge, (-2.2, -10, 0.3), car=car, limits=1)
    lift, shelf = scene.add_box((1, 1, 0.2), [(0, 5, 1), (0, 8, 1)], mass=10)
    scene.add_slider(lift, (0, 1, 1), limits=(0, 0.2))
    scene.add_weld(shelf, breaking_force=50)
    chain = scene.add_box((0.5, 0.1, 0.1), [(0.25 + link / 2, 0, 0.7) for link in range(links)])
    for place, link in enumerate(chain):
        scene.add_hinge(link, (place / 2, 0, 0.7), (0, 1, 0), to=link - 1 if place else None)
    scene.add_box((0.6, 0.6, 0.6), (1.3, 0, 0.3), mass=20)
    return scene


def state(sim):
    arrays = (
        sim.cars.position,
        sim.bodies.position,
        sim.bodies.orientation,
        sim.joints.position,
        sim.joints.broken,
    )
    return np.concatenate([array.reshape(sim.worlds, -1) for array in arrays], axis=1)


def run(device, worlds=1, links=4, frames=20, substeps=None):
    sim = contraption(links).build(worlds=worlds, device=device, substeps=substeps)
    sim.joints.drive(speed=1, max_force=500, where=np.arange(len(sim.joints))[None] == 1)
    sim.step(frames)
    return state(sim)
