"""A running record of the worst that has happened to each car."""

from typing import Any

from tsim.collision.colliders import Contacts
from tsim.compute.lanes.arithmetic import Lanes, maximum, select
from tsim.compute.lanes.flow import Variable, loop, parallel
from tsim.compute.lanes.tables import Record, Table
from tsim.compute.lanes.vectors import length
from tsim.compute.runtime.kernels import kernel
from tsim.constants import FRAME, UPRIGHT
from tsim.simulation.simulation import Simulation
from tsim.vehicle.state import Fleet


class Marks(Record):
    distance: Lanes
    """Metres travelled."""
    overturned: Lanes
    """1 from when it passes its side until it is upright again."""
    rollovers: Lanes
    penetration: Lanes
    """The deepest overlap with anything, in metres."""
    buried: Lanes
    """The furthest that the middle of its body has been under the ground."""


@kernel
def _watch(fleet: Fleet, contacts: Contacts, table: Table[Marks]) -> None:
    layout = fleet.bodies.layout
    for car in parallel(0, layout.worlds * layout.cars, 512):
        body, marks = fleet.bodies.colliders.item(car), table.item(car)
        axes = body.orientation.axes()
        marks.distance += length(body.velocity) * FRAME
        overturned = select(axes.z.z < 0, 1.0, select(axes.z.z > UPRIGHT, 0.0, marks.overturned))
        marks.rollovers += maximum(overturned - marks.overturned, 0.0)
        marks.overturned = overturned
        middle = body.offset + axes.to_world(body.shift)
        depth = fleet.ground.under(body.anchor, middle.x, middle.y).height - middle.z
        marks.buried = maximum(depth, marks.buried)

        deepest, mover = Variable(marks.penetration), car // layout.cars * layout.movers + car % layout.cars
        for row in loop(Lanes(contacts.first[mover]), Lanes(contacts.first[mover + 1])):
            manifold = contacts.manifolds.item(row)
            for point in loop(0, manifold.count):
                deepest.value = maximum(-manifold.points[point].separation, deepest.value)
        marks.penetration = deepest.value


class Watch:
    """Call `look` after each frame. The members of `marks` have the shape (worlds, cars)."""

    def __init__(self, sim: Simulation) -> None:
        model, table = sim._model, Table(Marks, sim.worlds * len(sim.cars))
        self.look = _watch.bind(model.fleet, model.collisions.contacts, table)
        self.marks: Any = table.host(sim.cars._slots)
