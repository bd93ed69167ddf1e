"""Cars for short driving stories."""

import numpy as np

import tsim

PRESETS = ("rally_awd", "rally_rwd", "rally_fwd")
G = 9.81


def seconds(time):
    return round(time * 60)


def bare(name="rally_awd"):
    return tsim.CarSetup.load(name).without_assists()


def on_plane(setup=None, *, speed=0.0, heading=0.0, position=(0, 0), worlds=1, substeps=4, **plane):
    scene = tsim.Scene(tsim.Stage.plane(**plane))
    scene.add_car(setup or bare(), position=position, heading=heading, speed=speed)
    return scene.build(worlds=worlds, substeps=substeps)


def each_preset(stage, laps=1):
    """A world for each rally preset, with the computer driving."""
    setups = [tsim.CarSetup.load(name) for name in PRESETS]
    scene = tsim.Scene(stage, laps=laps)
    scene.add_car(setups[0], driver="auto")
    sim = scene.build(worlds=len(setups))
    numbers = [key for key in setups[0] if not isinstance(setups[0][key], str)]
    sim.cars.tune({key: [setup[key] for setup in setups] for key in numbers})
    sim.reset()
    return sim


def race(sim, limit):
    """Step until every car has finished, or for `limit` seconds."""
    while np.isnan(sim.cars.finish_time).any() and sim.time < limit:
        sim.step(60)


def trace(sim, frames, read):
    """What `read()` gives after each of so many frames."""
    return np.array([sim.step() or read() for _ in range(frames)])


def upness(view):
    """The height of each body's own z axis: 1 upright, -1 on its roof."""
    x, y = np.moveaxis(view.orientation[..., :2], -1, 0)
    return 1 - 2 * (x * x + y * y)


def state_of(sim, world=0):
    cars = sim.cars
    arrays = cars.position, cars.orientation, cars.velocity, cars.wheel_spin, cars.engine_rpm, cars.progress
    return np.concatenate([array[world].ravel() for array in arrays])


def short_run(device="cpu", worlds=1):
    """Two seconds on a hilly stage: one car slides, and one is thrown on its roof. Gives the last world."""
    scene = tsim.Scene(tsim.Stage.generate(3, length=400))
    scene.add_car(tsim.CarSetup.load("rally_awd"), driver="auto")
    scene.add_car(bare("rally_rwd"))
    sim = scene.build(worlds=worlds, device=device)
    sim.cars.place(
        progress=[[150, 60]], speed=[[15, 0]], heading=sim.scene.stage.road([[150, 60]]).heading + 0.3
    )
    forward = np.array([np.cos(sim.cars.heading[0, 1]), np.sin(sim.cars.heading[0, 1]), 0])
    sim.cars.push(impulse=(0, 0, 5200), torque=forward * 75_000, where=[[False, True]])
    sim.step()
    sim.step(seconds(2))
    return sim.cars.position[-1], sim.cars.velocity[-1], upness(sim.cars)[-1], state_of(sim, -1)


def first_and_second_race():
    """In a new process, where the first build is the one that rehearses the kernels."""
    scene, found = tsim.Scene(tsim.Stage.generate(3, length=400)), []
    for _ in range(8):
        scene.add_car(tsim.CarSetup.load("rally_awd"), driver="auto")
    for sim in (scene.build(), scene.build()):
        sim.step(30)
        found.append(sim.cars.position)
    return found
