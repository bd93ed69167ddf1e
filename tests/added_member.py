"""A release in which records have gained members. It needs a process that has not yet laid them out."""

import numpy as np

import tsim
from tsim.collision.colliders import Collider
from tsim.compute.lanes.arithmetic import Lanes
from tsim.particles.system import Particle
from tsim.rigid.bodies import Motion
from tsim.vehicle.state import Controls, Wheel


def _added(sim):
    """For each of those records, the ones of all worlds' cars, bodies or particles."""
    for name, (table, members) in sim._model.state().items():
        if name in ("colliders", "motions", "controls", "cars", "particles"):
            rows = table.host(sim._model.slots(np.arange(sim.worlds), members))
            yield rows.wheels[2] if name == "cars" else rows


def build():
    scene = tsim.Scene(tsim.Stage.plane())
    scene.add_car(tsim.CarSetup.load("rally_awd"), speed=5)
    scene.add_box((1, 1, 1), (0, 9, 3))
    scene.add_particles([(0, 5, 1), (0, 6, 1)])
    return scene.build(worlds=2)


def round_trips(older_file, new_file, age):
    """Gives the members as restored from memory, a file, that file after `age`, and an older file."""
    for record in (Collider, Motion, Controls, Wheel, Particle):
        record.__annotations__["added"] = Lanes
    sim = build()
    for rows in _added(sim):
        rows.added = np.array([[3.0], [4.0]])
    kept = sim.snapshot()
    kept.save(new_file)
    found = []
    for snapshot in (kept, tsim.Snapshot.load(new_file), age(new_file), tsim.Snapshot.load(older_file)):
        other = build()
        other.restore(snapshot)
        found.append([rows.added[:, 0].tolist() for rows in _added(other)])
    return found, other.bodies.position


def renumbered(path):
    """The file as a later release would see it."""
    from tsim.simulation.snapshots import snapshot_file

    snapshot_file.__version__ = "99.0"
    return tsim.Snapshot.load(path)
