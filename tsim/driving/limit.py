"""The computer driver's idea of its car's limit: a first estimate, and what it has found since by driving.

The estimate knows the tyres, the car's shape and its brakes, and nothing of springs, dampers, bars or
differentials. Slips are counted in knees: the slip at which a tyre's curve begins to flatten.
"""

from dataclasses import dataclass

from tsim.compute.lanes.arithmetic import Lanes, clamp, floor, maximum, minimum, mix, ramp, select, sign, sqrt
from tsim.constants import FRAME, GRAVITY, TOP_SPEED
from tsim.driving.course import Course
from tsim.driving.path import Path
from tsim.vehicle.controls import Feel
from tsim.vehicle.state import Car
from tsim.vehicle.tyres.contact_patch import cornering_factor, grip_factor

_FIRST_CORNERING, _FIRST_BRAKING = (0.86, 0.96), (0.835, 0.93)
"""The shares of the estimate that it trusts at first, on firm ground and on loose."""
_CORNERING_FOUND, _BRAKING_FOUND = (-0.5, 0.3), (-0.5, 0.1)
_WITHOUT_ABS = 0.8
_TIPPING = 0.82  # The share that it dares of what would tip a rigid car over.
_FRONT_STRAIN, _REAR_STRAIN, _LOCKING = 2.55, (1.5, 5.1), 2.75
"""The knees that it takes for the limit. A tail may be much further out on loose ground."""
_WIDE = 0.63  # Metres outside its line that it takes for the limit.
_WORST_LAPSE = 0.55  # By so much of the limit a beginner may misjudge a corner.
_LAPSE_SPAN = 140.0  # Metres over which one misjudgement lasts.


@dataclass(frozen=True)
class Limit:
    """`cornering` and `braking` are factors on the surface's friction, without wings."""

    surface: Lanes
    """m/s² that the surface gives a tyre of grip 1."""
    cornering: Lanes
    braking: Lanes
    wings: Lanes
    """The share that downforce adds to the weight, over the speed squared."""
    brakes: Lanes
    """m/s² that the pedal gives when it is right down."""

    def sideways(self, square: Lanes) -> Lanes:
        """m/s² at this squared speed."""
        return self.surface * self.cornering * (1 + self.wings * square)

    def slowing(self, square: Lanes) -> Lanes:
        """m/s² from the brakes alone."""
        return minimum(self.surface * self.braking * (1 + self.wings * square), 0.95 * self.brakes)


@dataclass(frozen=True)
class Strain:
    """How hard each axle's tyres are worked sideways, in knees. Positive is towards the left."""

    front: Lanes
    rear: Lanes


def lapse(course: Course, car: Car) -> Lanes:
    """From 0 to 1 along the road, and mostly near 0. A driver's habit sets where its lapses fall."""
    place = car.state.race.sample * (course.spacing / (_LAPSE_SPAN * course.size)) + car.controls.habit * 97
    span, part = floor(place), place - floor(place)
    chance = span * 0.618034 - floor(span * 0.618034)
    chance = chance * (chance * 37 + 11)
    chance = ramp(chance - floor(chance), 0.5, 1.0)
    return chance * chance * ramp(minimum(part, 1 - part), 0.0, 0.25) * car.controls.lapses


def limit_of(course: Course, car: Car, motion: Feel, path: Path) -> Limit:
    setup, race, (front, rear) = car.setup, car.state.race, car.setup.axles
    bare = motion.friction * 2 / (grip_factor(front) + grip_factor(rear))
    brake_torque, height = front.brake_torque + rear.brake_torque, setup.com_height

    # The weaker axle decides. Under braking load moves forwards, and an axle locks when its share of the
    # braking outgrows its load.
    moved, by_axle = minimum(motion.friction * height / setup.half_track, 1.0), []
    for axle, gains in ((front, 1), (rear, -1)):
        demand = axle.brake_torque / brake_torque - gains * motion.friction * height / setup.wheelbase
        locking = grip_factor(axle) * 2 * axle.static_load / (setup.mass * GRAVITY * maximum(demand, 0.01))
        by_axle.append((cornering_factor(grip_factor(axle), moved, setup, axle), locking))
    cornering, braking = (minimum(*both) for both in zip(*by_axle, strict=True))
    cornering *= mix(*_FIRST_CORNERING, path.looseness)
    braking = minimum(braking, grip_factor(front)) * mix(*_FIRST_BRAKING, path.looseness)

    # Only the best drivers go looking for more.
    keen = ramp(car.controls.lapses, 0.2, 0.0)
    found = [1 + minimum(share, share * keen) for share in (race.cornering_found, race.braking_found)]
    daring = car.controls.pace + _WORST_LAPSE * lapse(course, car)
    return Limit(
        bare * GRAVITY,
        minimum(cornering * found[0], _TIPPING * setup.half_track / (height * bare)) * daring,
        braking * found[1] * mix(_WITHOUT_ABS, 1.0, setup.assists.abs) * daring,
        minimum(*(axle.downforce * 0.4 * axle.per_static_load for axle in setup.axles)),
        2 * brake_torque / (setup.radius * setup.mass),
    )


def learn(
    course: Course,
    car: Car,
    motion: Feel,
    path: Path,
    limit: Limit,
    strain: Strain,
    sliding: Lanes,
    wanted: Lanes,
) -> None:
    """While it corners or brakes at what it takes for the limit, move that up if the car is at ease, and
    down if the tyres slide or the car runs wide or late. Its plan asks for the `wanted` acceleration."""
    race, square, quick = car.state.race, motion.speed * motion.speed, sqrt(course.size)
    racing = (race.speed_cap >= TOP_SPEED) & ((race.finish < 0) | (course.closed > 0))
    heeded = (
        ramp(motion.speed, 3 * quick, 6 * quick)
        * select(racing, 1 - race.in_lane, 0.0)
        * car.controls.computer
    )

    def step(share: Lanes, trouble: Lanes) -> Lanes:
        """`share` of the limit is in use, and the `trouble` is 1 where the limit is right."""
        tested = select(trouble > 1, 0.85 * ramp(share, 0.6, 0.8), ramp(share, 0.87, 0.97))
        return heeded * tested * maximum(1 - trouble, -1.75) * FRAME

    turning = abs(path.curvature) * square / limit.sideways(square)
    wide = -path.astray * sign(path.curvature) / (course.size * _WIDE)
    tail = abs(strain.rear) / mix(*_REAR_STRAIN, sliding)
    # It must keep the lock to catch a slide with.
    tail = maximum(tail, abs(motion.rear_course) / (car.setup.lock * mix(0.4, 0.7, sliding)))
    found = race.cornering_found + 0.1 * step(turning, maximum(abs(strain.front) / _FRONT_STRAIN, tail, wide))
    race.cornering_found = clamp(found, *_CORNERING_FOUND)

    share = (-wanted - car.setup.drag * square / car.setup.mass) / limit.slowing(square)
    trouble = maximum(motion.lockup / (_LOCKING * motion.knee), tail, minimum(0.57 * share - 0.07, 2.0))
    share *= select(
        trouble > 1, 1.0, ramp(turning, 0.7, 0.4)
    )  # Only a straight stop shows that there is more.
    race.braking_found = clamp(race.braking_found + 0.06 * step(share, trouble), *_BRAKING_FOUND)
