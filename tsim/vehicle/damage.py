"""Damage: how a blow dents a car's four corners, and what the dents do to it.

A dent runs from 0 to 1. As in Campbell's model of crush, it grows in proportion to the blow's change of speed
past a harmless one, and the energies of several blows add up.
"""

from typing import Any

from tsim.collision.colliders import Contacts
from tsim.compute.lanes.arithmetic import Lanes, maximum, minimum, select, sqrt, total, within
from tsim.compute.lanes.flow import loop, parallel, when
from tsim.compute.lanes.vectors import Vec3
from tsim.compute.runtime.kernels import kernel
from tsim.vehicle.state import Car, Fleet, Wheel, side_of

_HARMLESS, _WRECKING = 2.5, 14.0
"""m/s of change in the car's speed: what a bumper takes, and what crushes one corner altogether."""
_MOST_BEND = 0.06  # Radians of toe-out.
_DAMPING_LOST, _POWER_LOST = 0.75, 0.5


def bend(wheel: Wheel, index: int) -> Lanes:
    """What a bent track rod adds to a front wheel's steer. The car pulls towards the side that was hit."""
    return wheel.dent * (_MOST_BEND * side_of(index))


def damping_left(wheel: Wheel) -> Lanes:
    return 1 - wheel.dent * _DAMPING_LOST


def power_left(car: Car) -> Lanes:
    """The radiator is in the nose."""
    return 1 - (car.state.wheels[0].dent + car.state.wheels[1].dent) * (_POWER_LOST / 2)


@kernel
def take_blows(fleet: Fleet, contacts: Contacts) -> None:
    """After a frame. Cars are a world's first members, so its first manifolds are all those that have one."""
    layout = fleet.bodies.layout
    for world in parallel(0, layout.worlds, 256):
        first = world * layout.movers
        for row in loop(Lanes(contacts.first[first]), Lanes(contacts.first[first + layout.cars])):
            manifold = contacts.manifolds.item(row)
            points = list(manifold.points)
            blows = [select(manifold.count > at, point.frame_impulse, 0.0) for at, point in enumerate(points)]
            for member, side in ((manifold.a, "arm_a"), (manifold.b, "arm_b")):
                with when((member < layout.cars) & (total(blows) > 0)):
                    arms: list[Any] = [
                        getattr(point, side) * blow for point, blow in zip(points, blows, strict=True)
                    ]
                    _dent(fleet.item(world * layout.cars + member), total(arms), total(blows))


def _dent(car: Car, moment: Vec3, impulse: Lanes) -> None:
    """`moment` is the blow's place from the centre of mass, times its `impulse`."""
    body = car.body
    place = body.orientation.axes().to_local(moment * (1 / impulse)) - body.shift
    ahead, left = within(2 * place.x / body.scale.x, 1.0), within(2 * place.y / body.scale.y, 1.0)
    crush = maximum(impulse / car.setup.mass - _HARMLESS, 0.0) / (_WRECKING - _HARMLESS)
    with when(crush > 0):
        for index, wheel in enumerate(car.state.wheels):
            share = (1 + ahead * (1 if index < 2 else -1)) * (1 + left * side_of(index)) / 4
            wheel.dent = minimum(sqrt(wheel.dent * wheel.dent + crush * crush * share), 1.0)
