"""Simulations that step side by side end with the bits that each has when it steps alone."""

import numpy as np
import pytest
from posing import short_stage

import tsim
from tsim.compute.runtime import device, launch_queue
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import kernel
from tsim.engine.step import Stepper
from tsim.simulation.lockstep import Lockstep

CAR = tsim.CarSetup.load("rally_awd")


@kernel
def count_step(steps):
    steps[0] = steps[0] + 1


def pile_up(seed):
    """Cars that crash into each other and into crates, so that every buffer has to grow on the way."""
    scene = tsim.Scene(short_stage("snow") if seed % 2 else short_stage(), damage=True)
    for driver in ("auto", "manual", "manual"):
        scene.add_car(CAR, driver=driver)
    scene.add_box(
        (1, 1, 1), scene.stage.road(np.array([70.0, 72.0])).position + np.array([0, 0, 0.6]), mass=30
    )
    sim = scene.build(worlds=40)
    speeds = np.random.default_rng(seed).uniform(5, 30, (40, 3)) * (1, 0.1, -1)
    sim.cars.place(progress=[[60, 75, 90]], speed=speeds)
    return sim


def state(sim):
    arrays = sim.cars.position, sim.cars.impact, sim.cars.damage, sim.bodies.position, sim.contacts().impulse
    return [array.tolist() for array in (*arrays, sim.world_time)], sim.time


@pytest.mark.parametrize("frames", [1, 5])
def test_crashes_end_alike_though_buffers_grow_in_the_middle_of_a_step(frames, monkeypatch):
    together, alone = ([pile_up(seed) for seed in range(4)] for _ in range(2))
    counts, stops, resume = [Buffer(1, np.int32) for _ in together], set(), Stepper.resume

    def noting(stepper):
        collisions = stepper._model.collisions
        if collisions.overflow.read()[0]:
            stops.add("contacts" if collisions._search.tally.read()[-1] & 1 else "colours")
        resume(stepper)

    monkeypatch.setattr(Stepper, "resume", noting)
    monkeypatch.setattr("tsim.simulation.lockstep._pays", lambda sims: True)
    lockstep = Lockstep(together, frames, [count_step.bind(count) for count in counts])
    with together[3].record("speed") as log:
        for turn in range(100 // frames):
            lockstep.step()
            for sim in alone:
                sim.step(frames)
            for sim in (together[0], alone[0]) if turn % 7 == 3 else ():
                sim.step(2)
            assert list(map(state, together)) == list(map(state, alone))
    assert len(log["speed"]) == 100 and [count.read()[0] for count in counts] == [100 // frames] * 4
    assert together[1].cars.damage.any()
    assert stops == (
        {"contacts", "colours"} if device.current().is_cpu and launch_queue.available() else set()
    )
