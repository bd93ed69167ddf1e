"""One corner of the car: a wheel's mass between its strut and its tyre, and the geometry that guides it.

Each corner is solved by Newmark's method, with γ = 0.6 and β = 0.3. Velocities stand between the positions,
so a spring's force is k (x + h (0.3 v₊ − 0.2 v₋)) and a damper's c (0.6 v₊ + 0.4 v₋).
"""

from dataclasses import dataclass
from typing import Any

from tsim.compute.lanes.arithmetic import Lanes, clamp, maximum, select, within
from tsim.compute.lanes.vectors import Axes, Vec3, dot
from tsim.vehicle.damage import damping_left
from tsim.vehicle.parameters import Axle, Parameters, SprungGain, Strut
from tsim.vehicle.state import Wheel

_GAMMA, _BETA, _BEHIND = 0.6, 0.3, 0.2
_HYSTERESIS = 0.7  # s/m: a stop's damping over its force, which soaks up a landing. So does a rim.
_SIDEWALL, _RIM_STIFFNESS = 0.3, 6.0  # Past this share of its radius, a tyre is stiffer by so many times.
_MOST_TOE = 0.4  # Radians.


def toe_of(wheel: Wheel, strut: Strut, side: Any) -> Lanes:
    """What it adds to the wheel's steer, which is positive to the left."""
    return within(strut.toe + strut.bump_steer * wheel.travel, _MOST_TOE) * -side


def lean_of(wheel: Wheel, car: Parameters, strut: Strut, side: Any) -> Lanes:
    """Radians by which the wheel's top leans to its right, against the chassis."""
    return (strut.camber + strut.camber_gain * wheel.travel) * -side - car.caster_sine * wheel.steer_sine


def spindle_of(wheel: Wheel, strut: Strut, side: Any, axes: Axes) -> Vec3:
    """The wheel's axle, pointing left, as steer and toe turn it. Camber acts on the tyre's forces alone."""
    toe = toe_of(wheel, strut, side)
    straight, sine, cosine = 1 - 0.5 * toe * toe, wheel.steer_sine, wheel.steer_cosine
    return axes.y * (cosine * straight - sine * toe) - axes.x * (sine * straight + cosine * toe)


def path_of(strut: Strut, side: Any, axes: Axes, rolling: Lanes) -> Vec3:
    """How the contact patch moves for each metre of travel. A force along this does work on the spring.

    Unless the car is `rolling` it goes straight up, or tyres that do not yield at rest would lock the struts.
    """
    return axes.z + axes.x * (strut.path_ahead * rolling) + axes.y * (strut.path_out * rolling * side)


def spring(strut: Strut, travel: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """The force of the spring and the stops beyond the preload, its slope, and the stops' part of it."""
    growth = maximum(strut.stiffening * travel, -0.25)
    crushed = travel - clamp(travel, -strut.droop_travel, strut.bump_travel)
    rate = select(crushed > 0, strut.bump_stop_rate, select(crushed < 0, strut.droop_stop_rate, 0.0))
    depth = 2 * crushed * strut.per_stop_travel
    stop = rate * crushed * (1 + depth * depth)
    slope = strut.rate * (1 + 2 * growth) + rate * (1 + 3 * depth * depth)
    return strut.rate * travel * (1 + growth) + stop, slope, stop


def damping(strut: Strut, rate: Lanes) -> Lanes:
    """The damper's force over the `rate` at which the wheel rises."""
    slow, fast = select(
        rate > 0, (strut.bump_damping, strut.fast_bump), (strut.rebound_damping, strut.fast_rebound)
    )
    return slow * (fast + (1 - fast) * strut.damper_knee / (strut.damper_knee + abs(rate)))


def bar_force(left: Wheel, right: Wheel, strut: Strut, h: Lanes) -> Lanes:
    parting = left.travel_rate - right.travel_rate
    twist = left.travel - right.travel + parting * ((_BETA - _BEHIND) * h)
    return strut.anti_roll * twist + strut.anti_roll_damping * parting


@dataclass(frozen=True)
class Corner:
    """What acts on a wheel in a substep, besides its strut. Changes of velocity are along that."""

    squash: Lanes
    """Of the tyre. It is negative in the air."""
    squash_rate: Lanes
    leverage: Lanes
    """The force up the strut for each newton of load."""
    jacking: Lanes
    """That of the tyre's forces along the ground, and of its aligning moment."""
    bar: Lanes
    falling: Lanes
    """The change that gravity makes."""
    carried: Lanes
    """The chassis's change in the last substep, which is the best guess at this one's."""
    yielding: Lanes
    """How readily the tyre's squash eases other than by the wheel's travel: an inverse mass."""


def solve(wheel: Wheel, axle: Axle, corner: Corner, h: Lanes) -> tuple[Lanes, Lanes]:
    """Set the wheel's load and strut force. Gives the changes in its velocity and in its rate of travel."""
    strut, rate = axle.strut, wheel.travel_rate
    unsprung, sprung = strut.per_unsprung_mass * h, strut.per_sprung_mass * h

    # The strut's force is `force + slope · load`, and the wheel's change of velocity `change + gain · load`.
    elastic, stiffness, stop = spring(strut, wheel.travel)
    viscous = damping(strut, rate + 0.5 * wheel.rate_change) * damping_left(wheel) + _HYSTERESIS * abs(stop)
    present = strut.preload + elastic + corner.bar + (stiffness * ((_BETA - _BEHIND) * h) + viscous) * rate
    resistance = stiffness * (_BETA * h) + viscous * _GAMMA
    # The chassis's response is only an estimate, and one that made the spring lag would set it ringing.
    coupling = viscous * _GAMMA + select(stop == 0, 0.0, stiffness * (_BETA * h))
    free = corner.falling + unsprung * corner.jacking
    relief = 1 / (1 + resistance * unsprung + coupling * sprung)
    force = (present + resistance * free + coupling * (sprung * wheel.strut_force - corner.carried)) * relief
    slope = resistance * unsprung * corner.leverage * relief
    change, gain = free - unsprung * force, unsprung * (corner.leverage - slope)

    # The tyre can push on the road, but never pull.
    bottomed = maximum(corner.squash - _SIDEWALL * axle.radius, 0.0) * _RIM_STIFFNESS
    stiffness = axle.tyre_stiffness * select(bottomed > 0, 1 + _RIM_STIFFNESS, 1.0)
    viscous = select(corner.squash > 0, axle.tyre_damping + axle.tyre_stiffness * bottomed * _HYSTERESIS, 0.0)
    resistance = stiffness * (_BETA * h) + viscous * _GAMMA
    before = viscous * (1 - _GAMMA) - stiffness * (_BEHIND * h)
    present = axle.tyre_stiffness * (corner.squash + bottomed) + before * corner.squash_rate
    closing = corner.squash_rate - corner.leverage * change + corner.yielding * h * wheel.load
    load = maximum(present + resistance * closing, 0.0) / (
        1 + resistance * (corner.leverage * gain + corner.yielding * h)
    )

    force, change = force + slope * load, change + gain * load
    relative = change - corner.carried - sprung * (force - wheel.strut_force)
    wheel.load, wheel.strut_force, wheel.rate_change = load, force, relative
    return change, relative


def along_struts(velocity: Vec3, angular_velocity: Vec3, axes: Axes) -> Vec3:
    """A change of the chassis's velocities, as heave, roll and pitch."""
    return Vec3(dot(velocity, axes.z), dot(angular_velocity, axes.x), dot(angular_velocity, axes.y))


def centripetal(car: Parameters, spin: Vec3) -> Vec3:
    """The same for the acceleration that the hubs have by turning with the car."""
    return Vec3(
        (car.com_height - car.radius) * (spin.x * spin.x + spin.y * spin.y), spin.z * spin.y, -spin.z * spin.x
    )


def rise_at(change: Vec3, hub: Vec3) -> Lanes:
    """What such a change is at a point in the car's axes."""
    return change.x + change.y * hub.y - change.z * hub.x


def sprung_excess(gain: SprungGain, change: Vec3) -> Vec3:
    """What to add to such a change of the whole car's, for the same impulse on the sprung mass alone."""
    heave = gain.heave * change.x + gain.heave_by_pitch * change.z
    return Vec3(heave, gain.roll * change.y, gain.pitch * change.z + gain.pitch_by_heave * change.x)
