"""Runs for tests/simulation/test_threads.py."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

import tsim


def heap(seed, boxes=40):
    scene = tsim.Scene(tsim.Stage.plane())
    scene.add_car(tsim.CarSetup.load("rally_awd"), position=(-8, 0), speed=10)
    side = (boxes / 2) ** (1 / 3) * 2
    scene.add_box((0.5, 0.5, 0.5), np.random.default_rng(seed).uniform(0.5, side, (boxes, 3)))
    return scene.build()


def run(seed):
    sim = heap(seed)
    for _ in range(60):
        sim.step()
        sim.raycast((0, 0, 9), (0, 0, -1))
    return sim.bodies.position


def own_simulations():
    with ThreadPoolExecutor(3) as pool:
        return list(pool.map(run, range(3))), list(map(run, range(3)))


def one_simulation():
    shared, alone = heap(0), heap(0)

    def step(_):
        for _ in range(40):
            shared.step()
            assert np.isfinite(shared.cars.position).all() and len(shared.snapshot()) == 1

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(step, range(3)))
    alone.step(120)
    return shared.bodies.position, alone.bodies.position, shared.time


def changing_budget():
    changing, steady = heap(0, 900), heap(0, 900)
    for threads in np.random.default_rng(0).integers(1, 4, 40).tolist():
        changing._stepper._budget.threads = threads
        changing.step()
    steady.step(40)
    return changing.bodies.position, steady.bodies.position
