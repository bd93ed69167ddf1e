"""Write session.csv: a noisy log of a car that is not quite `rally_awd`."""

import numpy as np

import tsim

SECRET = {
    "tyres.front.cornering_stiffness": 15.0,
    "tyres.rear.cornering_stiffness": 26.0,
    "tyres.front.grip": 0.9,
    "tyres.rear.grip": 0.95,
    "chassis.yaw_inertia": 2300.0,
}
NOISE = {"speed": 0.05, "steer_angle": 0.0005, "yaw_rate": 0.005, "sideslip": 0.002}

scene = tsim.Scene(tsim.Stage.plane())
scene.add_car(tsim.CarSetup.load("rally_awd").without_assists().replace(SECRET), speed=15)
sim = scene.build()
with sim.record(list(NOISE)) as log:
    for time in np.arange(0, 90, 1 / 60):
        speed = 19 + 6 * np.sin(time / 5)
        weave = np.sin(0.7 * time) + 0.4 * np.sin(3.1 * time)
        sim.cars.drive(speed=speed, steer=weave * 40 / speed**2)
        sim.step()

columns, random = log.columns(), np.random.default_rng(0)
rows = np.column_stack([random.normal(values, NOISE.get(name, 0)) for name, values in columns.items()])
np.savetxt("session.csv", rows, "%.5f", ",", header=",".join(columns), comments="")
