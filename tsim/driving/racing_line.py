"""The racing line, and how fast any car can drive it. Worked out once for a road, on the host."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tsim.constants import GRAVITY, LANE_MARGIN, LINE_MARGIN, TOP_SPEED
from tsim.ground.road import Road
from tsim.ground.surfaces import SURFACES

GRIP_STEP = 0.25
GRIP_LEVELS = 9
"""Speeds are planned for tyres of grip 0, GRIP_STEP and so on, bare and studded. Each limit is linear in
grip, so a car that reads between two levels errs on the safe side."""
BRAKING_LEVELS = 0.4, 1.2
"""And for these ratios of grip under braking to grip in corners."""
_CORNERING = 0.86  # The share of the friction that is planned on in corners. The rest is for corrections.
_BRAKING = 0.76  # And under braking.
_FLIGHT = 30.0  # Metres that a jump may carry a car.
_KNOT = 3  # Samples between the points that the line is solved for.

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Line:
    """One value for each sample of the road."""

    offset: Array
    heading: Array
    curvature: Array


def _slope(values: Array, road: Road) -> Array:
    """The change for each metre along the road."""
    if road.closed:
        return (np.roll(values, -1) - np.roll(values, 1)) / (2 * road.spacing)
    return np.gradient(values, road.spacing)


def _smooth(values: Array, metres: float, road: Road) -> Array:
    from scipy.ndimage import gaussian_filter1d

    return gaussian_filter1d(values, metres / road.spacing, mode="wrap" if road.closed else "nearest")


def grade(road: Road) -> Array:
    return _slope(road.position[:, 2], road)


def racing_line(road: Road) -> Line:
    """The line of least squared curvature that keeps its margin from both edges."""
    from scipy import sparse
    from scipy.sparse.linalg import spsolve

    n = len(road.heading)
    count = max(n // _KNOT, 4)
    knots = np.linspace(0, n, count, endpoint=False) if road.closed else np.linspace(0, n - 1, count)
    step, samples = (knots[1] - knots[0]) * road.spacing, np.arange(n)
    middle, room = (road.width_left - road.width_right) / 2, (road.width_left + road.width_right) / 2
    room = np.maximum(np.minimum(room - LINE_MARGIN, 0.4 / np.maximum(np.abs(road.curvature), 1e-3)), 0)
    curvature, middle, room = (np.interp(knots, samples, values) for values in (road.curvature, middle, room))

    # At an offset o the curvature is about κ + κ²o + o″. Each round pulls harder on what is off the road.
    wrap = [1.0, 1.0] if road.closed else [0.0, 0.0]
    bend = sparse.diags([1.0, -2.0, 1.0, *wrap], [-1, 0, 1, count - 1, 1 - count], (count, count)) / step**2
    bend = bend + sparse.diags(0.5 * curvature**2)
    normal, goal, pull = (bend.T @ bend).tocsc(), -(bend.T @ curvature), np.full(count, 2e-7)
    for _ in range(12):
        offset = spsolve(normal + sparse.diags(pull), goal + pull * middle)
        pull *= np.clip(np.abs(offset - middle) / (room + 1e-3), 1, 2) ** 3
    offset = np.clip(offset, middle - room, middle + room)
    offset = _smooth(np.interp(samples, knots, offset, period=n if road.closed else None), 2.5, road)

    along, across = 1 - road.curvature * offset, _slope(offset, road)
    turn = np.arctan2(across, along)
    return Line(offset, road.heading + turn, (road.curvature + _slope(turn, road)) / np.hypot(along, across))


def worst_lane(road: Road) -> Array:
    """The curvature of the inside lane, which a car in traffic may have to take."""
    inside = np.maximum(np.where(road.curvature > 0, road.width_left, road.width_right) - LANE_MARGIN, 0)
    return road.curvature / np.maximum(1 - np.abs(road.curvature) * inside, 0.4)


def _braking_for(limit: Array, deceleration: Array, road: Road) -> Array:
    """The highest squared speed from which every `limit` ahead can still be met."""
    laps = 2 if road.closed else 1
    shed = np.cumsum(np.tile(2 * deceleration * road.spacing, laps))
    return (np.minimum.accumulate((np.tile(limit, laps) + shed)[::-1])[::-1] - shed)[: len(limit)]


def _ceiling(road: Road, bend: Array, dip: Array) -> Array:
    """The squared speed that the road's shape allows, whatever the grip."""
    from scipy.ndimage import maximum_filter1d

    bottoming = 1.5 * GRAVITY / np.maximum(dip, 1e-6)
    # A car in the air cannot steer, so it may leave the ground only where the road runs straight after.
    span = 2 * round(_FLIGHT / 2 / road.spacing) + 1
    coming = maximum_filter1d(bend, span, origin=-(span // 2), mode="wrap" if road.closed else "nearest")
    flying = GRAVITY * np.interp(coming, (1e-3, 5e-3), (1.3, 0.9)) / np.maximum(-dip, 1e-6)
    ceiling = np.minimum(TOP_SPEED**2, np.minimum(bottoming, flying))
    if not road.closed:
        ceiling[-round(6 / road.spacing) :] = 0
    return ceiling


def plan_speeds(road: Road, curvature: Array) -> NDArray[np.float32]:
    """Squared speeds for each level of grip, sample, bare or studded tyre, and level of braking."""
    climb = grade(road)
    bend, dip = np.abs(_smooth(curvature, 2.0, road)), _smooth(_slope(climb, road), 3.0, road)
    crest, ceiling = np.maximum(-dip, 0), _ceiling(road, bend, dip)
    banking = np.clip(-road.bank * np.sign(curvature), -0.3, 0.1)
    bare, studs = np.transpose([(surface.peak, surface.stud_friction) for surface in SURFACES.values()])

    plan = np.zeros((GRIP_LEVELS, len(bend), 2, 2), np.float32)
    for level, studded, brakes in np.ndindex(GRIP_LEVELS, 2, 2):
        friction = (bare + studs * studded)[road.surface] * max(level * GRIP_STEP, 0.02)
        # A crest takes away load as speed rises, but only for a moment.
        hold = np.maximum(_CORNERING * friction + banking, 0.3 * friction)
        limit = np.minimum(GRAVITY * hold / (bend + 0.5 * friction * crest + 1e-6), ceiling)
        braking, usable = _BRAKING * BRAKING_LEVELS[brakes] * friction, np.ones_like(bend)
        for _ in range(2):  # What is left for braking depends on the speed, as the first pass finds it.
            speeds = _braking_for(limit, GRAVITY * np.maximum(braking * usable + climb, 0.15 * braking), road)
            load, cornering = np.clip(1 - speeds * crest / GRAVITY, 0, 1), speeds * bend / GRAVITY / friction
            usable = np.sqrt(np.maximum(load**2 - cornering**2, 0.04))
        plan[level, :, studded, brakes] = np.maximum(speeds, 0)
    return plan
