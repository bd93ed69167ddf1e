"""How fast a car of any grip can follow a line. Worked out once for a road, on the host."""

import numpy as np
from numpy.typing import NDArray

from tsim.constants import GRAVITY, LANE_MARGIN, TOP_SPEED
from tsim.driving.racing_line import Array, Line, grade, of_surface, slope, smooth
from tsim.ground.road import Road

GRIP_STEP = 0.3
GRIP_LEVELS = 10
"""Speeds are planned for tyres of grip 0, GRIP_STEP and so on, bare and studded. Each limit is linear in
grip, so a car that reads between two levels errs on the safe side."""
BRAKING_LEVELS = 0.45, 1.25
"""And for these ratios of grip under braking to grip in corners."""
_FLIGHT = 30.0  # Metres that a jump may carry a car.
_LIFTING = (
    0.3  # g. A bend that needs more braking than this is the one that a car's wings must be judged for.
)


def inside_lane(road: Road, size: float) -> Line:
    """The slowest way that a car in traffic may have to take: the inside of every bend."""
    inside = np.where(road.curvature > 0, road.width_left, road.width_right) - LANE_MARGIN * size
    stretch = np.maximum(1 - np.abs(road.curvature) * np.maximum(inside, 0), 0.4)
    return Line(0 * inside, road.heading, smooth(road.curvature / stretch, 2.0, road), stretch)


def braking_for(limit: Array, deceleration: Array, road: Road) -> Array:
    """The highest squared speed from which every `limit` ahead can still be met."""
    laps = 2 if road.closed else 1
    shed = np.cumsum(np.tile(2 * deceleration * road.spacing, laps))
    return (np.minimum.accumulate((np.tile(limit, laps) + shed)[::-1])[::-1] - shed)[: len(limit)]


def dips(road: Road) -> Array:
    """The road's curvature upwards."""
    return smooth(slope(grade(road), road), 3.0, road)


def ceiling(road: Road, bend: Array) -> Array:
    """The squared speed that the road's shape allows, whatever the grip."""
    from scipy.ndimage import maximum_filter1d

    dip = dips(road)
    bottoming = 1.5 * GRAVITY / np.maximum(dip, 1e-6)
    # A car in the air cannot steer, so it may leave the ground only where the road runs straight after.
    span = 2 * round(_FLIGHT / 2 / road.spacing) + 1
    coming = maximum_filter1d(bend, span, origin=-(span // 2), mode="wrap" if road.closed else "nearest")
    flying = GRAVITY * np.interp(coming, (1e-3, 5e-3), (1.3, 0.9)) / np.maximum(-dip, 1e-6)
    return np.minimum(TOP_SPEED**2, np.minimum(bottoming, flying))


def apex_speeds(road: Road, line: Line) -> Array:
    """Squared, in the bend that comes next, for a tyre of grip 1 and no wings."""
    grip = GRAVITY * of_surface(road, "peak")
    return braking_for(
        np.minimum(grip / (np.abs(line.curvature) + 1e-6), TOP_SPEED**2), _LIFTING * grip, road
    )


def plan_speeds(road: Road, line: Line) -> NDArray[np.float32]:
    """Squared speeds for each level of grip, sample, bare or studded tyre, and level of braking."""
    climb, bend, crest = grade(road), np.abs(line.curvature), np.maximum(-dips(road), 0)
    highest, banking = ceiling(road, bend), np.clip(-road.bank * np.sign(line.curvature), -0.3, 0.3)
    bare, studs = of_surface(road, "peak"), of_surface(road, "stud_friction")
    if not road.closed:
        highest[-round(12 / road.spacing) :] = 0

    plan = np.zeros((GRIP_LEVELS, len(bend), 2, 2), np.float32)
    for level, studded, brakes in np.ndindex(GRIP_LEVELS, 2, 2):
        friction = (bare + studs * studded) * max(level * GRIP_STEP, 0.02)
        # A crest takes away load as speed rises.
        hold, turning = (
            GRAVITY * np.maximum(friction + banking, 0.3 * friction),
            bend + friction * crest,
        )
        speeds = limit = np.minimum(hold / (turning + 1e-6), highest)
        braking, usable = BRAKING_LEVELS[brakes] * friction, np.ones_like(bend)
        for _ in range(4):  # What is left for braking depends on the speed, as the last pass found it.
            slowing = GRAVITY * np.maximum(braking * usable + climb, 0.1 * braking)
            speeds = braking_for(limit, slowing * line.stretch, road)
            load = np.clip(1 - speeds * crest / GRAVITY, 0, 1)
            left = np.sqrt(np.maximum(load**2 - (speeds * bend / hold) ** 2, 0.02))
            usable += 0.75 * (left - usable)
        plan[level, :, studded, brakes] = np.maximum(speeds, 0)
    return plan
