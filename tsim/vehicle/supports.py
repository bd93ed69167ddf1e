"""The bodies and scenery that wheels meet: finding them for a frame, and pushing back on those that move.

Several wheels may share a body, so their reactions are applied in order, a world at a time.
"""

from collections.abc import Iterator
from typing import Any

from tsim.collision.colliders import Candidates, Mode
from tsim.collision.pipeline import Collisions
from tsim.compute.lanes.arithmetic import Lanes, maximum, minimum, select
from tsim.compute.lanes.flow import Variable, loop, parallel, when
from tsim.compute.lanes.vectors import ZERO, Vec3, cross, dot, length
from tsim.compute.runtime.kernels import Launch, kernel
from tsim.constants import FRAME, LIGHTEST_SUPPORT, WHEEL_TOUCHES
from tsim.ground.surfaces import SURFACES
from tsim.rigid.contacts import FRICTION_RULES
from tsim.vehicle.footing import Round, centre_from, gap_to_box, meet_solid, start_from, velocity_at
from tsim.vehicle.placement import set_rolling
from tsim.vehicle.state import NO_BODY, Fleet, Touch, hub_now, side_of
from tsim.vehicle.suspension import spindle_of

_LEEWAY = 0.5  # Of its radius: how far a wheel may stray from its course in a frame.
_STANDING = 0.25  # Of its radius: the gap within which a wheel counts as standing on a body.
_AXES = Vec3(1.0, 0.0, 0.0), Vec3(0.0, 1.0, 0.0), Vec3(0.0, 0.0, 1.0)


def finder(fleet: Fleet | None, collisions: Collisions) -> Launch | None:
    """To launch once the frame's candidates are known, unless there is nothing but the ground."""
    if fleet is None or not fleet.touches.count:
        return None
    launch = _find.bind(fleet, collisions.candidates)
    launch.rehearse()
    return launch


@kernel
def _find(fleet: Fleet, candidates: Candidates) -> None:
    layout = fleet.bodies.layout
    for car in parallel(0, layout.worlds * layout.cars, 256):
        world = car // layout.cars
        mover = car + world * layout.bodies
        first, stop = Lanes(candidates.first[mover]), Lanes(candidates.first[mover + 1])
        others = Variable[Any](0)  # The cars come first.
        with when(stop > first):
            others.value = select(Lanes(candidates.others[stop - 1]) >= layout.cars, 1, 0)
        with when(others.value):
            own, deck = fleet.item(car), Variable(ZERO)
            for index in loop(0, 4):
                touches, under = fleet.touches.item(car).wheels[index], Variable(ZERO)
                for touch in touches:
                    touch.body, touch.gap = NO_BODY, 1e3  # type: ignore[assignment]
                for candidate in loop(first, stop):
                    member = Lanes(candidates.others[candidate])
                    slot = layout.slot(world, member)
                    with when((member >= layout.cars) & (fleet.bodies.properties.item(slot).strength == 0)):
                        _try_body(fleet, car, index, slot, under)
                deck.value += under.value * 0.25
            own.state.deck_velocity = deck.value
            for touch, index in _touches_of(fleet, car):
                _weigh(fleet, car, touch, index)
                own.state.riding = 1.0  # type: ignore[assignment]
            with when((own.state.fresh > 0) & (length(deck.value) > 0)):
                set_rolling(own, dot(own.body.orientation.axes().x, own.body.velocity - deck.value))


def _try_body(fleet: Fleet, car: Lanes, index: Lanes, slot: Lanes, under: Variable[Vec3]) -> None:
    """Keep it if it is among the nearest within reach. Its velocity is `under` a wheel that stands on it."""
    own, body = fleet.item(car), fleet.bodies.colliders.item(slot)
    wheel, axle, axes = own.state.wheels[index], own.setup.axles[index >> 1], own.body.orientation.axes()
    arm = axes.to_world(hub_now(own.setup, wheel, index))
    hub = start_from(fleet, car, slot) + arm
    velocity = velocity_at(body, hub - axes.z * axle.radius)
    travel = (velocity_at(own.body, arm) - velocity) * FRAME
    shape = Round(spindle_of(wheel, axle.strut, side_of(index), axes), axle.free_radius, axle.half_width)
    midway, reach = hub + travel * 0.5, 0.5 * length(travel) + _LEEWAY * axle.radius
    with when(gap_to_box(fleet.shapes, body, midway, shape) < reach):
        plane = meet_solid(fleet.shapes, body, midway, shape)
        with when((plane.squash > -_STANDING * axle.radius) & (dot(plane.normal, axes.z) > 0.95)):
            under.value = velocity
        with when(-plane.squash < reach):
            touches, worst = fleet.touches.item(car).wheels[index], Variable[Any](0)
            for number in range(1, WHEEL_TOUCHES):
                worst.value = select(touches[number].gap > touches[worst.value].gap, number, worst.value)
            touch = touches[worst.value]
            with when(-plane.squash < touch.gap):
                touch.body, touch.gap, touch.share = slot, -plane.squash, 0.0  # type: ignore[assignment]


def _touches_of(fleet: Fleet, car: Lanes) -> Iterator[tuple[Touch, Lanes]]:
    """Each with the index of its wheel."""
    for index in loop(0, 4):
        for number in loop(0, WHEEL_TOUCHES):
            touch = fleet.touches.item(car).wheels[index][number]
            with when(touch.body != NO_BODY):
                yield touch, index


def _weigh(fleet: Fleet, car: Lanes, touch: Touch, index: Lanes) -> None:
    """Find the body's grip, and how readily it yields under all the wheels that are near. Keep it awake."""
    bodies, slot, own, sharing = fleet.bodies, touch.body, fleet.item(car), Variable[Any](0.0)
    tread = hub_now(own.setup, own.state.wheels[index], index) - Vec3(
        0.0, 0.0, own.setup.axles[index >> 1].radius
    )
    arm = start_from(fleet, car, slot) + own.body.orientation.axes().to_world(tread)
    arm *= minimum(bodies.properties.item(slot).reach / (length(arm) + 1e-9), 1.0)
    for other, _ in _touches_of(fleet, car):
        sharing.value += select(other.body == slot, 1.0, 0.0)
    properties = bodies.properties.item(slot)
    inverse_inertia = (
        bodies.colliders.item(slot).orientation.axes().tensor_to_world(properties.inverse_inertia)
    )
    turning = maximum(*(dot(inverse_inertia @ cross(arm, axis), cross(arm, axis)) for axis in _AXES))
    inverse_mass = (properties.inverse_mass + turning) * sharing.value
    taken = minimum(inverse_mass, 1 / (LIGHTEST_SUPPORT * own.setup.mass))
    touch.inverse_effective_mass, touch.yielding = taken, taken / maximum(inverse_mass, 1e-20)
    # To the scene's rule, a tyre's friction is that on tarmac. Nothing gives it more.
    tarmac = SURFACES["tarmac"].peak
    for number, rule in enumerate(FRICTION_RULES.values()):
        with when(fleet.friction_rule == number):
            touch.friction = minimum(rule(properties.static_friction, tarmac), tarmac)
    with when(properties.inverse_mass > 0):
        bodies.motions.item(slot).rest_time = 0.0  # type: ignore[assignment]


def _riders(fleet: Fleet, world: Lanes) -> Iterator[Lanes]:
    cars = fleet.bodies.layout.cars
    for car in loop(world * cars, (world + 1) * cars):
        with when(fleet.states.item(car).riding > 0):
            yield car


def follow(fleet: Fleet, world: Lanes) -> None:
    """Tell the wheels how their bodies now move."""
    for car in _riders(fleet, world):
        for wheel in fleet.states.item(car).wheels:
            wheel.support.velocity = ZERO
        for touch, index in _touches_of(fleet, car):
            wheel = fleet.states.item(car).wheels[index]
            arm = centre_from(fleet, car, touch.body) + wheel.tyre.arm
            wheel.support.velocity += velocity_at(fleet.bodies.colliders.item(touch.body), arm) * touch.share


def push_back(fleet: Fleet, world: Lanes) -> None:
    for car in _riders(fleet, world):
        for touch, index in _touches_of(fleet, car):
            wheel = fleet.states.item(car).wheels[index]
            body, motion = fleet.bodies.colliders.item(touch.body), fleet.bodies.motions.item(touch.body)
            with when((motion.inverse_mass > 0) & (body.mode == Mode.AWAKE)):
                arm, support = centre_from(fleet, car, touch.body) + wheel.tyre.arm, wheel.support
                impulse = (touch.normal * support.pressing + support.reaction * touch.share) * touch.yielding
                body.velocity -= impulse * motion.inverse_mass
                body.angular_velocity -= motion.inverse_inertia @ cross(arm, impulse)
