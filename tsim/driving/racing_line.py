"""The line of least time along a road, for a point mass of a rally car's power. Worked out once, on the host.

Offsets and speeds are found together, by Gauss and Newton's method. The limits of grip, power and lock are
steep penalties. A slight one on jerk keeps the line to what a car with a body can follow.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsim.constants import GRAVITY, LINE_MARGIN, MIN_RADIUS, SLIDING_MARGIN, TOP_SPEED
from tsim.ground.road import Road
from tsim.ground.surfaces import SURFACES

Array = NDArray[np.float64]

_KNOT = 4  # Samples between the points that the line is solved for.
_STENCIL = 4  # Knots that one term of the cost depends on.
_POWER = 130.0  # W/kg at the wheels.
_TRACTION = 0.7  # The share of its grip with which the point mass can speed up.
_JERK = 0.1  # s: turning in fully within this time doubles its cost.
_ROUNDS = 20
_BARRIER = 0.03, 1e-4  # The edges' weight in the first round and the last, over the time between knots.


@dataclass(frozen=True)
class Line:
    """One value for each sample of the road."""

    offset: Array
    heading: Array
    curvature: Array
    stretch: Array
    """Metres of line for each metre of road."""


def slope(values: Array, road: Road) -> Array:
    """The change for each metre along the road."""
    if road.closed:
        return (np.roll(values, -1) - np.roll(values, 1)) / (2 * road.spacing)
    return np.gradient(values, road.spacing)


def smooth(values: Array, samples: float, road: Road) -> Array:
    from scipy.ndimage import gaussian_filter1d

    return gaussian_filter1d(values, samples, mode="wrap" if road.closed else "nearest")


def grade(road: Road) -> Array:
    return slope(road.position[:, 2], road)


def of_surface(road: Road, name: str) -> Array:
    """One of the surfaces' numbers, at each sample."""
    return np.array([getattr(surface, name) for surface in SURFACES.values()])[road.surface]


def beside(road: Road, offset: Array) -> Line:
    """The line that keeps these offsets."""
    along, across = 1 - road.curvature * offset, slope(offset, road)
    turn, stretch = np.arctan2(across, along), np.hypot(along, across)
    return Line(offset, road.heading + turn, (road.curvature + slope(turn, road)) / stretch, stretch)


def _spline(places: Array, values: NDArray, period: float | None) -> Any:
    from scipy.interpolate import CubicSpline

    if period is None:
        return CubicSpline(places, values)
    return CubicSpline(np.append(places, period), np.append(values, values[0]), bc_type="periodic")


class _Lap:
    """The cost of a lap, as a sum of squares.

    Its unknowns are (2, knots): offsets, and logarithms of speed. Points in the plane are complex numbers.
    """

    def __init__(self, road: Road, size: float) -> None:
        samples = np.arange(len(road.heading), dtype=float)
        count = _STENCIL * max(len(samples) // (_KNOT * _STENCIL), 3)
        self.knots = np.linspace(0, len(samples) - (not road.closed), count, endpoint=not road.closed)
        self.closed, self.size, period = road.closed, size, len(samples) if road.closed else None

        def at_knots(values: NDArray) -> NDArray:
            return _spline(samples, values, period)(self.knots)

        self.centre = at_knots((road.position[:, :2] - road.position[0, :2]) @ [1, 1j])
        self.left = at_knots(1j * np.exp(1j * road.heading))
        self.bend = at_knots(smooth(road.curvature, 2.0, road))
        self.grip = GRAVITY * at_knots(
            smooth(of_surface(road, "peak") + of_surface(road, "stud_friction"), 4, road)
        )
        margin = LINE_MARGIN + SLIDING_MARGIN * smooth(of_surface(road, "looseness"), 4, road)
        margin *= np.maximum(
            size, np.minimum((road.width_left + road.width_right) / 12, 1)
        )  # A model goes fast on a wide road.
        middle = at_knots(road.width_left - road.width_right) / 2
        room = np.maximum(at_knots((road.width_left + road.width_right) / 2 - margin), 0.05 * size)
        self.tightest = max(np.abs(self.bend).max(), 1 / (MIN_RADIUS * size))
        # Near a corner's centre, places along the road crowd together and cannot be told apart.
        inside = np.maximum(0.6 / (np.abs(self.bend) + 1e-9), np.abs(middle))
        self.low = np.maximum(middle - room, np.where(self.bend < 0, -inside, -np.inf))
        self.high = np.minimum(middle + room, np.where(self.bend > 0, inside, np.inf))

    def start(self) -> Array:
        """The middle of the road, at speeds that are within the grip."""
        offset = (self.low + self.high) / 2
        length, curvature = self._shape(offset)
        if not self.closed:
            length[-1] = curvature[0] = curvature[-1] = 0
        squares = np.tile(np.minimum(0.7 * self.grip / (np.abs(curvature) + 1e-9), 0.3 * TOP_SPEED**2), 3)
        gain = np.cumsum(np.tile(np.minimum(0.5 * self.grip, 4.0) * length, 3))
        rising = np.minimum.accumulate(squares - gain) + gain
        falling = np.minimum.accumulate((squares + gain)[::-1])[::-1] - gain
        return np.stack([offset, np.log(np.minimum(rising, falling)[len(offset) : -len(offset)]) / 2])

    def _shape(self, offset: Array) -> tuple[Array, Array]:
        """The distance from each knot to the next, and the curvature at it."""
        points = self.centre + self.left * offset
        chord = np.roll(points, -1) - points
        length = np.abs(chord) + 1e-9
        return length, 2 * np.angle(chord * np.roll(chord, 1).conj()) / (length + np.roll(length, 1))

    def terms(self, unknowns: Array) -> Array:
        """(kinds, knots). Those of a knot depend on the one before it and the two after.

        The last two kinds are the accelerations, which only damp a step.
        """
        (length, curvature), speed = self._shape(unknowns[0]), np.exp(unknowns[1])
        time = 2 * length / (speed + np.roll(speed, -1))
        sideways, onward = curvature * speed**2 / self.grip, (np.roll(speed, -1) - speed) / time
        used = sideways**2 + (onward / self.grip / np.where(onward > 0, _TRACTION, 1)) ** 2
        power = np.maximum(onward * speed / _POWER + (speed / TOP_SPEED) ** 3, 0)
        jerk = (np.roll(sideways, -1) - sideways) / time * (_JERK * self.size**0.5)
        kinds = (
            np.ones_like(time),
            0.3 * used**3,
            0.25 * power**4,
            0.4 * (curvature / self.tightest) ** 6,
            jerk,
        )
        terms = np.sqrt(time) * np.stack([*kinds, sideways, onward / self.grip])
        if not self.closed:
            terms[:, [0, -2, -1]] = 0
        return terms

    def cost(self, unknowns: Array, barrier: float) -> float:
        gaps = (unknowns[0] - self.low) * (self.high - unknowns[0])
        return (self.terms(unknowns)[:-2] ** 2).sum() - barrier * np.log(gaps).sum()

    def newton_step(self, unknowns: Array, barrier: float, pushes: Array, damping: float) -> Array:
        """`pushes` is how hard each edge is taken to push on each knot."""
        from scipy.linalg import solveh_banded

        count, terms = len(self.knots), self.terms(unknowns)
        knots, slopes = np.arange(count), np.empty((_STENCIL, 2, *terms.shape))
        for colour, kind in np.ndindex(_STENCIL, 2):  # No term depends on two knots of one colour.
            nudged = unknowns.copy()
            nudged[kind, colour::_STENCIL] += 1e-6
            slopes[colour, kind] = (self.terms(nudged) - terms) * 1e6
        slopes = slopes.reshape(-1, *terms.shape)
        slopes[:, -2:] *= damping**0.5
        terms[-2:] = 0

        place = np.minimum(2 * knots, 2 * (count - knots) - 1)  # Folded in two, a circuit is banded as well.
        of_colour = (knots - 1 + (np.arange(_STENCIL)[:, None] - knots + 1) % _STENCIL) % count
        columns = (2 * place[of_colour][:, None] + np.arange(2)[:, None]).reshape(-1, count)
        first, second = np.triu_indices(len(slopes))
        cells = np.abs(columns[first] - columns[second]) * 2 * count + np.minimum(
            columns[first], columns[second]
        )
        products = 2 * np.einsum("atk,btk->abk", slopes, slopes)[first, second]
        matrix = np.bincount(cells.ravel(), products.ravel(), 8 * _STENCIL * count).reshape(-1, 2 * count)
        gradient = np.bincount(columns.ravel(), 2 * np.einsum("atk,tk->ak", slopes, terms).ravel(), 2 * count)

        own, gaps = 2 * place + np.arange(2)[:, None], self.gaps(unknowns)
        matrix[0] += 1e-7
        matrix[0, own[0]] += (pushes / gaps).sum(axis=0)
        gradient[own[0]] += barrier * (1 / gaps[1] - 1 / gaps[0])
        return -solveh_banded(matrix, gradient, lower=True, check_finite=False)[own]

    def gaps(self, unknowns: Array) -> Array:
        return np.stack([unknowns[0] - self.low, self.high - unknowns[0]])


def _solve(lap: _Lap) -> Array:
    """The offsets, by an interior-point method."""
    unknowns, damping = lap.start(), 1.0
    barriers = np.geomspace(*_BARRIER, _ROUNDS) * np.median(lap.terms(unknowns)[0] ** 2)
    pushes = barriers[0] / lap.gaps(unknowns)
    for barrier in barriers:
        gaps, step = lap.gaps(unknowns), lap.newton_step(unknowns, barrier, pushes, damping)
        closing = step[0] * np.array([[-1.0], [1.0]]) / gaps
        share, cost = 0.95 / max(closing.max(), 0.95), lap.cost(unknowns, barrier)
        damping *= 0.5
        while share > 1e-4 and not lap.cost(unknowns + step * share, barrier) < cost:
            share, damping = share / 2, min(damping * 3, 100)
        unknowns = unknowns + step * share
        pushes = np.maximum(barrier / gaps + pushes * closing, 0.2 * pushes)
    return unknowns[0]


def racing_line(road: Road, size: float) -> Line:
    """For a car of this size beside a road car's."""
    lap, samples = _Lap(road, size), np.arange(len(road.heading))
    points = lap.centre + lap.left * _solve(lap)
    metres = np.append(0, np.cumsum(np.abs(np.roll(points, -1) - points)))
    curve = _spline(metres[:-1], points, metres[-1] if road.closed else None)

    # Where the curve passes each of the road's samples.
    centre, unturn = (road.position[:, :2] - road.position[0, :2]) @ [1, 1j], np.exp(-1j * road.heading)
    along = np.interp(samples, np.append(lap.knots, len(samples)), metres)
    for _ in range(3):
        along -= ((curve(along) - centre) * unturn).real / np.maximum((curve(along, 1) * unturn).real, 0.3)
    offset, tangent = ((curve(along) - centre) * unturn).imag, curve(along, 1)
    curvature = (curve(along, 2) / tangent).imag / np.abs(tangent)
    turn = np.angle(tangent * unturn)
    stretch = (1 - road.curvature * offset) / np.maximum(np.cos(turn), 0.3)
    return Line(offset, road.heading + turn, smooth(curvature, 1.5, road), stretch)
