"""What lies over the terrain's grid: ISO 8608 roughness, patches such as potholes, and a given profile."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

AMPLITUDES = {"smooth": 0.0, "A": 1.0, "B": 2.0, "C": 4.0, "D": 8.0, "E": 16.0}
"""Of each class of ISO 8608, over that of class A."""
WAVE_SAMPLES = 8192
DIRECTIONS = (16, 0), (7, 14), (7, -14)
"""Samples for each metre of x and y, in each of three trains of waves. Along any line, their spectra add up
to that of the class within 11%. Whole numbers keep the sums exact, far from the origin too."""
VARIANTS = 16
"""Of the waves. The first is the ground's own. The others, which only wheels feel, share its long waves."""
_LONG = 0.1  # Cycles a metre. The waves above this are too low for a chassis to miss them.
_CLASS_A = 16e-6 * 0.1**2
"""m³ times the square of cycles a metre: the spectrum of heights is this over the frequency squared."""
_BAND = 0.011, 5.0
"""Cycles a metre. The standard ends at 2.83, but a wheel that crosses waves at a slant feels them longer."""
_FAR = 1e8  # Metres to which a profile goes on level.


@dataclass(frozen=True)
class Patch:
    """A piece of a pothole, a kerb or washboard. It follows an arc, and fades out towards its rim."""

    x: Any
    y: Any
    cosine: Any
    """Of its heading."""
    sine: Any
    curvature: Any
    along: Any
    """Metres from the middle of the whole thing to this piece."""
    half_length: Any
    half_width: Any
    fade: Any
    lift: Any
    ripple: Any
    """From trough to crest."""
    wavelength: Any


PATCH_NUMBERS = len(fields(Patch))


@lru_cache(4)
def waves_of(seed: int) -> NDArray[np.float32]:
    """(VARIANTS, trains, WAVE_SAMPLES + 1): heights of class A, which repeat."""
    (random, others), trains = (np.random.default_rng([seed % 2**64, stream]) for stream in (4, 40)), []
    for direction in DIRECTIONS:
        density = np.hypot(*direction)
        cycles = np.fft.rfftfreq(WAVE_SAMPLES, 1 / density)[1:]
        # Crossed at an angle, a train's spectrum is weaker by the cosine, whose mean is 2/π.
        power = _CLASS_A / cycles**2 * cycles[0] / (len(DIRECTIONS) * 2 / np.pi)
        # Straight lines between the samples will weaken the shortest waves.
        size = np.sqrt(2 * power) / np.sinc(cycles / density) ** 2 * (cycles > _BAND[0]) * (cycles < _BAND[1])
        turns = random.random(len(cycles)) + np.pad(
            others.random((VARIANTS - 1, len(cycles))), ((1, 0), (0, 0))
        ) * (cycles > _LONG)
        spectra = np.pad(size * np.exp(2j * np.pi * turns), ((0, 0), (1, 0)))
        trains.append(np.fft.irfft(spectra) * WAVE_SAMPLES / 2)
    return np.pad(np.stack(trains, axis=1), ((0, 0), (0, 0), (0, 1)), "wrap").astype(np.float32)


@dataclass(frozen=True, eq=False)
class Relief:
    seed: int = 0
    roughness: float = 0.0
    """The amplitude of the waves where the terrain has no tile."""
    patches: NDArray[np.float32] = field(default_factory=lambda: np.ones((1, PATCH_NUMBERS), np.float32))
    """Rows of a `Patch`. The first stands for none."""
    profile: NDArray[np.float32] = field(default_factory=lambda: np.zeros((1, 3), np.float32))
    """Rows of x, the height where y > 0, and the height elsewhere. A single row stands for none."""

    @staticmethod
    def endless(profile: NDArray) -> NDArray[np.float32]:
        """A profile that goes on level from both its ends."""
        rows = np.pad(profile, ((1, 1), (0, 0)), "edge").astype(np.float32)
        rows[[0, -1], 0] = -_FAR, _FAR
        return rows

    @property
    def highest(self) -> float:
        """Nothing is higher than this, where the terrain has no tile."""
        return float(self.roughness * waves_of(self.seed)[0].max(axis=1).sum() + self.profile[:, 1:].max())


Rise = tuple[Any, Any, Any]
"""A height, and its slopes along x and y."""


def waves_at(grids: Any, anchor: Sequence[Any], x: Any, y: Any, amplitude: Any, *variant: Any) -> Rise:
    """The arguments are those of `terrain.ground_under`."""

    def wrapped(sample: Any) -> Any:
        return sample - grids.floor(sample * (1 / WAVE_SAMPLES)) * WAVE_SAMPLES

    places = [x * a + y * b for a, b in DIRECTIONS]
    floors = [grids.floor(place) for place in places]
    starts = [wrapped(anchor[0] * a + anchor[1] * b) for a, b in DIRECTIONS]
    pairs = grids.wave_samples(
        [wrapped(start + floor) for start, floor in zip(starts, floors, strict=True)], *variant
    )
    height = slope_x = slope_y = 0.0
    for (a, b), (before, after), place, floor in zip(DIRECTIONS, pairs, places, floors, strict=True):
        step = after - before
        height = height + before + step * (place - floor)
        slope_x, slope_y = slope_x + step * a, slope_y + step * b
    return height * amplitude, slope_x * amplitude, slope_y * amplitude


def patch_at(grids: Any, patch: Patch, anchor: Sequence[Any], x: Any, y: Any) -> Rise:
    def hump(away: Any, half: Any, fade: Any) -> tuple[Any, Any]:
        """1 in the middle, and 0 from `half` on either side; and its slope."""
        inside = (half - abs(away)) / fade
        inside = grids.select(inside < 0, 0.0, grids.select(inside < 1, inside, 1.0))
        slope = grids.select(away < 0, 6.0, -6.0) * inside * (1 - inside) / fade
        return inside * inside * (3 - 2 * inside), slope

    x, y = x + (anchor[0] - patch.x), y + (anchor[1] - patch.y)
    ahead, left = x * patch.cosine + y * patch.sine, y * patch.cosine - x * patch.sine
    along = patch.along + ahead * (1 + patch.curvature * left)
    lengthwise, onward = hump(along, patch.half_length, patch.fade)
    crosswise, sideways = hump(left - 0.5 * patch.curvature * ahead * ahead, patch.half_width, patch.fade)
    cycles = along / patch.wavelength
    crest, steepness = hump(cycles - grids.floor(cycles) - 0.5, 0.5, 0.5)
    size = patch.lift + patch.ripple * (crest - 0.5)
    onward = (onward * size + lengthwise * steepness * patch.ripple / patch.wavelength) * crosswise
    sideways = sideways * lengthwise * size
    slopes = onward * patch.cosine - sideways * patch.sine, onward * patch.sine + sideways * patch.cosine
    return size * lengthwise * crosswise, *slopes


def profile_at(grids: Any, anchor: Sequence[Any], x: Any, y: Any) -> Rise:
    (start, first), (end, last) = grids.profile_segment(anchor[0] + x, anchor[1] + y > 0)
    slope = (last - first) / (end - start + 1e-20)
    return first + slope * (x + (anchor[0] - start)), slope, 0 * slope


def added(one: Rise, other: Rise) -> Rise:
    return one[0] + other[0], one[1] + other[1], one[2] + other[2]
