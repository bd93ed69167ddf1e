"""Drive by model predictive path integral control: `python docs/examples/mppi.py [SECONDS]`.

Five times a second, the car's state is copied into 1,000 worlds. Each tries its own variation of the plan for
the next two seconds, and the plan moves towards those that did best.
"""

import sys

import numpy as np

import tsim

WORLDS, HOLD, HORIZON = 1000, 12, 10  # A plan is HORIZON controls, each held for HOLD frames.
NOISE = np.array([0.45, 0.3])  # Of throttle and steer.
TEMPERATURE = 2.0  # Metres of progress that make a variation e times as good.


def drive(sim, controls):
    """Throttle below zero is the brake."""
    pedal, steer = controls.T
    sim.cars.drive(throttle=np.maximum(pedal, 0), brake=np.maximum(-pedal, 0), steer=steer)
    sim.step(HOLD)


def improve(plan, car, planner, random):
    stage, cars = planner.scene.stage, planner.cars
    noise = random.normal(size=(HORIZON + 2, WORLDS, 2)) * NOISE * random.random((WORLDS, 1))
    tries = np.clip(plan[:, None] + noise[:-2] + noise[1:-1] + noise[2:], -1, 1)  # Smooth in time.
    planner.restore(car.snapshot())
    cost = np.zeros(WORLDS)
    for controls in tries:
        drive(planner, controls)
        offset, road = cars.offset[:, 0], stage.road(cars.progress[:, 0])
        room = np.minimum(road.width_left - offset, road.width_right + offset)
        cost += 10 * np.maximum(1.2 - room, 0) ** 2 + 3 * cars.sideslip[:, 0] ** 2
    # A plan must end slowly enough for the bends beyond it, at half a g of cornering or braking.
    beyond = np.arange(0, 100, 5)
    bends = np.abs(stage.road(cars.progress + beyond).curvature) + 1e-4
    safe = np.sqrt(5 / bends + 2 * 5 * beyond).min(axis=1)
    cost += 5 * np.maximum(cars.speed[:, 0] - safe, 0) - cars.progress[:, 0]
    weights = np.exp((cost.min() - cost) / TEMPERATURE)
    return np.einsum("w,twc->tc", weights / weights.sum(), tries)


def main(seconds=30):
    scene = tsim.Scene(tsim.Stage.load("forest"))
    scene.add_car(tsim.CarSetup.load("rally_awd"))
    car, planner, rival = scene.build(), scene.build(worlds=WORLDS), scene.build()
    rival.cars.drive(driver="auto")
    random, plan = np.random.default_rng(0), np.tile([0.8, 0.0], (HORIZON, 1))
    while car.time < seconds:
        plan = improve(plan, car, planner, random)
        drive(car, plan[0])
        rival.step(HOLD)
        plan = np.vstack([plan[1:], plan[-1] * (1, 0.5)])
        if car.time % 2 == 0:
            progress, lead = car.cars.progress.item(), (car.cars.progress - rival.cars.progress).item()
            where = "on the road" if car.cars.on_road.item() else "off the road"
            speed = car.cars.speed.item() * 3.6
            print(
                f"{car.time:3.0f} s {progress:5.0f} m {speed:4.0f} km/h {where}, {lead:+.0f} m on its rival"
            )


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
