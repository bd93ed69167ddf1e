"""Rally roads from a seed.

A road is a run of straights and corners whose heading swings about a guide: a slow wander on an open stage,
one whole turn on a circuit. It stays within a right angle of the guide, so it seldom comes back on itself;
one that does is thrown away.
"""

from itertools import count

import numpy as np
from numpy.random import Generator
from scipy.ndimage import uniform_filter1d
from scipy.spatial import KDTree

from tsim.constants import (
    GENERATED_CLEARANCE,
    GENERATED_GRADE,
    MIN_RADIUS,
    MIN_RUN_UP,
    POINT_SPACING,
    RUN_OUT,
)
from tsim.stage.biomes import Biome
from tsim.stage.curves import Floats, blur, direction, distances, interpolate, looped, smoothstep
from tsim.stage.design import Stretch

_SWING = np.radians(85)
"""The furthest that the heading strays from the guide. A hairpin goes from one extreme to the other."""
_EASING = 4.0
"""m over which curvature builds up, as on a road with transition curves."""


def generate_road(seed: int, length: float, biome: Biome, closed: bool) -> tuple[Floats, list[Stretch]]:
    """The points of a road, with run-up and run-off if it is open, and its changes of surface."""
    random = np.random.default_rng([seed % 2**64, 1])
    for attempt in count():
        # Each failure makes the next try tamer, so that even the shortest circuit ends as a plain ring.
        plan, curvature = _plan(random, length, biome, closed, wildness=0.97**attempt)
        if np.abs(curvature).max() < 1 / (MIN_RADIUS + 1) and _keeps_apart(plan, closed):
            break
    along = distances(plan, closed)
    step, progress = along[1], along[: len(plan)] - (0 if closed else RUN_OUT)
    # Level before the start and after the finish, where cars stand.
    from_start = np.minimum(progress, length - progress + (-MIN_RUN_UP if closed else 100))
    under_way = smoothstep(from_start, 10, 120)
    height = _hills(random, plan, biome, step, under_way, closed) + _jumps(
        random, progress, curvature, length
    )
    bend = blur(curvature, 8 / step, closed)
    half_width = 3.9 + 0.3 * np.tanh(_wander(random, len(plan), 60 / step)) + 0.3 * np.tanh(30 * np.abs(bend))
    bank = -0.06 * np.tanh(70 * bend) * (1 + 0.4 * np.tanh(_wander(random, len(plan), 80 / step)))
    points = np.column_stack([plan, height, half_width, half_width, bank])
    return points, _patches(random, progress, curvature, length, biome)


def _plan(
    random: Generator, length: float, biome: Biome, closed: bool, wildness: float
) -> tuple[Floats, Floats]:
    """Evenly spaced x and y, and the curvature at each."""
    lengths, turns = np.array(_pieces(random, length, biome, closed, wildness)).T
    ends, headings = np.append(0, np.cumsum(lengths)), np.append(0, np.cumsum(turns))
    total = length if closed else length + 2 * RUN_OUT
    steps = round(total / 0.5)
    step = total / steps
    at = np.arange(steps + 1) * step
    # A circuit is stretched to its length. An open road is cut off, and goes straight on past the finish.
    at = at * ends[-1] / length if closed else np.clip(at - RUN_OUT, 0, length - 20)
    heading = np.cumsum(blur(np.diff(np.interp(at, ends, headings)), _EASING / step, closed))
    if closed:
        heading = _close(heading)
    curvature = np.gradient(heading, step)
    plan = np.vstack([[0, 0], np.cumsum(direction(heading) * step, axis=0)])
    plan -= (plan[-1] * np.linspace(0, 1, steps + 1)[:, None]) if closed else (RUN_OUT, 0)
    kept = np.linspace(0, steps, round(total / POINT_SPACING) + 1)[: -1 if closed else None]
    return interpolate(kept, np.arange(steps + 1.0), plan), np.interp(kept, np.arange(steps), curvature)


def _pieces(
    random: Generator, length: float, biome: Biome, closed: bool, wildness: float
) -> list[tuple[float, float]]:
    """The length and the turn of each straight and corner."""
    pieces = [(min(90.0, length / 8), 0.0)]
    travelled, heading, guide, drift = pieces[0][0], 0.0, 0.0, 0.0
    whole_turn = random.choice([-2, 2]) * np.pi
    side, hairpins = random.choice([-1, 1]), 0
    home = MIN_RUN_UP + min(100, length / 5) if closed else 0
    since_hairpin = since_straight = 0.0

    while travelled < length - home:
        guide = (
            whole_turn * (travelled + home / 2) / length if closed else 0.985 * guide + random.normal(0, 0.16)
        )
        if (
            not hairpins
            and (random.random() < biome.hairpins or since_hairpin > 1500)
            and since_hairpin > 300
        ):
            hairpins = int(random.choice([2, 2, 3]))  # The first of them only turns across the guide.
        if hairpins:
            hairpins, side, since_hairpin = hairpins - 1, -side, 0
            swing = side * _SWING * random.uniform(0.88, 1)
            straight = random.uniform(55, 100)
        else:
            # Mostly swing to the other side, and always when the road has drifted far to this one.
            side = -np.sign(drift) if abs(drift) > length / 20 else side * random.choice([-1, -1, -1, 1])
            swing = side * _SWING * random.uniform(0.05, 0.75)
            straight = random.uniform(0, 45)
            if since_straight > 450 or random.random() < 0.1:
                straight, since_straight = random.uniform(150, 220), 0
        turn = guide + swing * wildness - heading
        if abs(turn) > np.radians(135):
            radius = random.uniform(12.5, 17)
        else:
            radius = np.clip(random.uniform(45, 115) / max(abs(turn), 0.1), 28, 220)
        shrink = min(1, length / 1200)
        corner, straight = max(radius * shrink, 12.5) * abs(turn), straight * shrink * wildness + 1
        pieces += [(corner, turn), (straight, 0.0)]
        heading += turn
        drift += straight * np.sin(heading - guide) + corner * np.sin(heading - turn / 2 - guide)
        travelled, since_hairpin, since_straight = (
            so_far + corner + straight for so_far in (travelled, since_hairpin, since_straight)
        )
    if closed:
        pieces += [(30 * abs(whole_turn - heading) + 1, whole_turn - heading), (MIN_RUN_UP + 10, 0.0)]
    return pieces


def _close(heading: Floats) -> Floats:
    """Bend a road as little as will make its ends meet (Newton's method), sparing the starting straight."""
    spared = np.sin(np.linspace(0, np.pi, len(heading))) ** 1.5
    shapes = uniform_filter1d(direction(heading), len(heading) // 12, axis=0, mode="wrap") * spared[:, None]
    for _ in range(8):
        gap = direction(heading).sum(axis=0)
        heading = heading - shapes @ np.linalg.lstsq(direction(heading + np.pi / 2).T @ shapes, gap)[0]
    return heading


def _keeps_apart(plan: Floats, closed: bool) -> bool:
    steps = np.diff(distances(plan, closed))
    first, second = KDTree(plan).query_pairs(GENERATED_CLEARANCE, output_type="ndarray").T
    apart = np.minimum(second - first, len(plan) - second + first) if closed else second - first
    return bool(np.ptp(steps) < 0.05 and apart.max() * POINT_SPACING < 2 * GENERATED_CLEARANCE)


def _wander(random: Generator, n: int, samples: float) -> Floats:
    """Smooth noise of unit size that joins up end to end."""
    return blur(random.normal(size=n), samples, closed=True) * np.sqrt(2 * np.sqrt(np.pi) * samples)


def _hills(
    random: Generator, plan: Floats, biome: Biome, step: float, under_way: Floats, closed: bool
) -> Floats:
    """Heights that depend on the place, so that neighbouring stretches agree, and swells along the road."""
    wavelengths = np.geomspace(420, 1900, 7)
    waves = direction(random.uniform(0, 2 * np.pi, 7)) * (2 * np.pi / wavelengths)[:, None]
    height = np.sin(plan @ waves.T + random.uniform(0, 2 * np.pi, 7)) @ (biome.hills * wavelengths / 1700)
    height = blur(height + 0.5 * _wander(random, len(plan), 22 / step), 10 / step, closed)
    grade = np.diff(looped(height, closed)) / step
    free = under_way[: len(grade)] + 1e-9
    grade = GENERATED_GRADE * np.tanh(grade / GENERATED_GRADE) * free
    if closed:
        grade -= free * grade.sum() / free.sum()
    return np.append(0, np.cumsum(grade * step))[: len(plan)]


def _straights(
    progress: Floats, curvature: Floats, length: float, radius: float
) -> list[tuple[float, float]]:
    """The stretches, clear of start and finish, that bend less than `radius`."""
    straight = (np.abs(curvature) < 1 / radius) & (progress > 120) & (progress < length - 80)
    return [(start, end) for start, end in progress[np.flatnonzero(np.diff(straight))].reshape(-1, 2)]


def _jumps(random: Generator, progress: Floats, curvature: Floats, length: float) -> Floats:
    """Crests early on the long straights, which leaves room to land and brake."""
    height = np.zeros_like(progress)
    for start, end in _straights(progress, curvature, length, radius=400):
        if end - start > 140:
            # A car leaves a crest of height h and half-length w at the speed w·sqrt(g/h).
            rise, take_off = random.uniform(0.8, 1.3), random.uniform(24, 28)
            near = slice(*np.searchsorted(progress, [start - 20, start + 120]))
            height[near] += rise * np.exp(
                -0.5 * ((progress[near] - start - 50) / take_off) ** 2 * 9.81 / rise
            )
    return height


def _patches(
    random: Generator, progress: Floats, curvature: Floats, length: float, biome: Biome
) -> list[Stretch]:
    """Changes of surface, which begin on an easy stretch so that a driver can read them."""
    patches, free = [], 200.0
    for start, end in _straights(progress, curvature, length, radius=150):
        if start > free and end - start > 50:
            extent = 25 if biome.patch == "ice" else random.uniform(120, 300)
            begin = round(start + 15)
            patches.append(
                Stretch(start=begin, end=round(min(begin + extent, length - 40)), surface=biome.patch)
            )
            free = begin + extent + random.uniform(500, 1100)
    return patches
