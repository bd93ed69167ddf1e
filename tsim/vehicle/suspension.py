"""Springs, dampers, bump stops and anti-roll bars. Wheels have no mass of their own to bounce with."""

from tsim.compute.lanes.arithmetic import Lanes, clamp, maximum, minimum, ramp, select
from tsim.compute.lanes.vectors import Axes, Vec3, dot, unit
from tsim.vehicle.parameters import Axle, Parameters
from tsim.vehicle.state import Wheel

_CRUSH = 0.25  # Metres past the bump stop, after which the floor is long since on the ground.
_STOP_DAMPING = 0.02  # Seconds: a bump stop's damping over its stiffness, which soaks up a landing.


def reach_ground(
    wheel: Wheel, axle: Axle, car: Parameters, hub: Vec3, axes: Axes, moved: Vec3
) -> tuple[Lanes, Vec3]:
    """The travel at which the wheel, a disc, touches its support; and the arm to that point.

    `hub` is where it rests, in world axes from the centre of mass.
    """
    normal = wheel.support.normal
    down = unit(axes.y * dot(normal, axes.y) - normal) * car.radius
    clearance = wheel.support.distance + dot(normal, moved + hub + down)
    upright = dot(normal, axes.z)
    travel = select(upright > 0.1, -clearance / maximum(upright, 0.1), -axle.droop_travel)
    travel = clamp(travel, -axle.droop_travel, axle.bump_travel + _CRUSH)
    return travel, hub + down + axes.z * travel


def wheel_load(
    wheel: Wheel, mate: Wheel, axle: Axle, car: Parameters, rate: Lanes, up: Vec3, h: Lanes
) -> Lanes:
    """The load in newtons, as the wheel rises at `rate`. A strut can push on the road, but never pull."""
    travel = wheel.travel
    crushed = maximum(travel - axle.bump_travel, 0.0)
    stop = car.tyre_stiffness * minimum(crushed * 50, 1.0)  # It firms up over its first 2 cm.
    damping = select(rate > 0, axle.bump_damping, axle.rebound_damping) + stop * _STOP_DAMPING
    spring = axle.static_load + axle.own_rate * travel + axle.mate_rate * mate.travel + stop * crushed

    # Go from the last load towards the new one as an implicit step would, so that no setup can ring.
    inverse_mass = axle.inverse_effective_mass.z + wheel.support.inverse_effective_mass
    load = wheel.load + (spring + damping * rate - wheel.load) / (
        1 + h * inverse_mass * (damping + h * (axle.own_rate + stop))
    )

    # At full droop only the tyre's own squeeze can bear load, and a car on its side stands on no strut.
    most = car.tyre_stiffness * (travel + axle.droop_travel) * ramp(dot(wheel.support.normal, up), 0.1, 0.4)
    return clamp(load, 0.0, most)
