"""Test rigs: variants of one car on level ground, a world for each."""

import tempfile
from pathlib import Path

import numpy as np
from driving import on_plane

import tsim

TIR = """[UNITS]
LENGTH = 'meter'
FORCE = 'newton'
[MODEL]
FITTYP = 6   $ Magic Formula 5.2
[DIMENSION]
UNLOADED_RADIUS = 0.32
[VERTICAL]
FNOMIN = 3000
[LONGITUDINAL_COEFFICIENTS]
PCX1 = 1.6
PDX1 = 0.9
PKX1 = 20
[LATERAL_COEFFICIENTS]
PCY1 = 1.3
PDY1 = 0.8
PKY1 = -16
PKY2 = 1.5
"""


def bmw():
    return tsim.CarSetup.load("bmw_320i")


def both(template, value):
    """One value under a key of each axle."""
    return {template.format(end): value for end in ("front", "rear")}


def rig(setup, changes=None, *, speed=0.0, **plane):
    """`changes` and `speed` may have a value for each world."""
    changes = changes or {}
    sim = on_plane(setup, worlds=max(np.size(values) for values in (speed, *changes.values())), **plane)
    sim.cars.tune(changes)
    sim.cars.place(position=(0, 0), speed=speed)
    return sim


def steer_to(sim, angle):
    """Set the road wheels' angle, in radians: one for all, or one for each world."""
    sim.cars.drive(steer=angle / np.radians(sim.cars.parameter("steering.lock_deg")[:, 0]))


def stopping_distance(sim):
    start = sim.cars.position
    sim.cars.drive(brake=1, gear=0)
    while sim.cars.speed.max() > 0.01 and sim.time < 60:
        sim.step(10)
    return np.linalg.norm(sim.cars.position - start, axis=-1)[:, 0]


def short_log():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "log.csv").write_text("time,speed\n0,1\n1,2\n")
        return tsim.Log.load(Path(folder, "log.csv"))
