"""Wheels that stand on bodies, such as a ramp or a plank, and push back on them.

Several wheels may share a body, so their reactions are applied in order, a world at a time.
"""

from collections.abc import Iterator

from tsim.collision import ray_intersection
from tsim.collision.colliders import Candidates, Mode
from tsim.collision.pipeline import Collisions
from tsim.collision.shapes import Shapes
from tsim.compute.lanes.arithmetic import Lanes, leaves, maximum, minimum, select, total
from tsim.compute.lanes.flow import Variable, loop, parallel, when
from tsim.compute.lanes.vectors import Vec3, cross, dot
from tsim.compute.runtime.kernels import Launch, kernel
from tsim.compute.runtime.tracing import make_vector, part_of
from tsim.constants import FRAME, SUPPORT_INVERSE_MASS
from tsim.ground.surfaces import surface_index
from tsim.vehicle.parameters import hub_at_rest
from tsim.vehicle.state import NO_BODY, Fleet, Support

_STEEPEST = 0.5  # The cosine of the steepest face that a wheel stands on.
_AXES = Vec3(1.0, 0.0, 0.0), Vec3(0.0, 1.0, 0.0), Vec3(0.0, 0.0, 1.0)


def finder(fleet: Fleet | None, collisions: Collisions) -> Launch | None:
    """To launch once the frame's candidates are known, unless there is nothing to stand on."""
    if fleet is None or not collisions.layout.bodies:
        return None
    launch = _find.bind(fleet, collisions.shapes, collisions.candidates)
    launch.rehearse()
    return launch


@kernel
def _find(fleet: Fleet, shapes: Shapes, candidates: Candidates) -> None:
    layout = fleet.bodies.layout
    for car in parallel(0, layout.worlds * layout.cars, 256):
        world = car // layout.cars
        mover = car + world * layout.bodies
        first, stop = Lanes(candidates.first[mover]), Lanes(candidates.first[mover + 1])
        with when(stop > first):
            state = fleet.states.item(car)
            for index in loop(0, 4):
                state.wheels[index].support.body = NO_BODY  # type: ignore[assignment]
            for candidate in loop(first, stop):
                member = Lanes(candidates.others[candidate])
                with when((member >= layout.cars) & (member < layout.movers)):
                    for index in loop(0, 4):
                        _try_body(fleet, shapes, car, index, layout.slot(world, member))
            for index in loop(0, 4):
                support = state.wheels[index].support
                with when(support.body != NO_BODY):
                    sharing = total(
                        select(wheel.support.body == support.body, 1.0, 0.0) for wheel in state.wheels
                    )
                    _weigh(fleet, support, sharing)
                    state.riding = 1.0  # type: ignore[assignment]


def _try_body(fleet: Fleet, shapes: Shapes, car: Lanes, index: Lanes, slot: Lanes) -> None:
    """Cast a ray down from where a hub rests, at mid-frame, and keep the highest face that it meets."""
    colliders, setup = fleet.bodies.colliders, fleet.parameters.item(car)
    chassis, body, axle = colliders.item(car), colliders.item(slot), setup.axles[index >> 1]
    axes, support = chassis.orientation.axes(), fleet.states.item(car).wheels[index].support
    hub = axes.to_world(hub_at_rest(setup, axle, 1 - 2 * (index & 1)))
    centre = (chassis.anchor - body.anchor) + (chassis.offset - body.offset)
    origin = centre + hub + (chassis.velocity - body.velocity) * (FRAME / 2)
    reach = 2 * setup.radius + axle.droop_travel
    start, direction = (make_vector(leaves(vector)) for vector in (origin, -axes.z))
    hit = ray_intersection.cast(shapes, colliders[slot], start, direction, reach)
    x, y, z, depth = (Lanes(part_of(hit, k)) for k in range(4))
    normal, point = Vec3(x, y, z), origin - axes.z * depth
    distance = dot(normal, centre - point)
    higher = (support.body == NO_BODY) | (
        distance + dot(normal, hub) < support.distance + dot(support.normal, hub)
    )
    with when((depth < reach) & (dot(normal, axes.z) > _STEEPEST) & higher):
        support.body, support.surface = slot, surface_index("tarmac")  # type: ignore[assignment]
        support.normal, support.distance, support.start_distance = normal, distance, distance
        support.arm = centre + hub - axes.z * depth


def _weigh(fleet: Fleet, support: Support, sharing: Lanes) -> None:
    """Find how readily the body yields under `sharing` wheels, and keep it awake."""
    bodies, slot = fleet.bodies, support.body
    properties = bodies.properties.item(slot)
    inverse_inertia = (
        bodies.colliders.item(slot).orientation.axes().tensor_to_world(properties.inverse_inertia)
    )
    moments = [cross(support.arm, axis) for axis in _AXES]
    inverse_mass = (
        properties.inverse_mass + maximum(*(dot(inverse_inertia @ moment, moment) for moment in moments))
    ) * sharing
    support.inverse_effective_mass, support.share = (
        minimum(inverse_mass, SUPPORT_INVERSE_MASS),
        minimum(inverse_mass, SUPPORT_INVERSE_MASS) / maximum(inverse_mass, 1e-20),
    )
    with when(properties.inverse_mass > 0):
        bodies.motions.item(slot).rest_time = 0.0  # type: ignore[assignment]


def _on_moving_bodies(fleet: Fleet, world: Lanes) -> Iterator[tuple[Support, Vec3]]:
    """Each support in a world that is a body and not asleep, with the arm from that body to the wheel."""
    bodies, cars = fleet.bodies, fleet.bodies.layout.cars
    for car in loop(world * cars, (world + 1) * cars):
        state = fleet.states.item(car)
        with when(state.riding > 0):
            for index in loop(0, 4):
                support, moves = state.wheels[index].support, Variable(0)
                with when(support.body != NO_BODY):
                    moves.value = select(bodies.colliders.item(support.body).mode != Mode.ASLEEP, 1, 0)
                with when(moves.value):
                    ours, theirs = (bodies.motions.item(slot).moved for slot in (car, support.body))
                    yield support, support.arm + ours - theirs


def follow(fleet: Fleet, world: Lanes) -> None:
    for support, arm in _on_moving_bodies(fleet, world):
        body, motion = fleet.bodies.colliders.item(support.body), fleet.bodies.motions.item(support.body)
        support.velocity = body.velocity + cross(body.angular_velocity, arm)
        support.distance = support.start_distance - dot(
            support.normal, motion.moved + cross(motion.turned, arm)
        )


def push_back(fleet: Fleet, world: Lanes) -> None:
    bodies = fleet.bodies
    for support, arm in _on_moving_bodies(fleet, world):
        body, motion = bodies.colliders.item(support.body), bodies.motions.item(support.body)
        with when(motion.inverse_mass > 0):
            impulse = support.reaction * support.share
            body.velocity -= impulse * motion.inverse_mass
            body.angular_velocity -= motion.inverse_inertia @ cross(arm, impulse)
