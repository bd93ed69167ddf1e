"""Sounds that go on, each as one loop of unit loudness that can be played at any pitch."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

RATE = 48_000
"""Samples a second."""
LENGTH = 1 << 17
"""Samples in a loop."""
MOST_CYLINDERS = 16
_FIRINGS, _HARMONICS = 1024, 16
"""About as many as an engine's loop holds, and those of its firing rate."""
_POLES = 4
"""An electric motor's hums in each turn."""
_HERTZ = np.fft.rfftfreq(LENGTH, 1 / RATE)
Wave = NDArray[np.float64]


class Loop(IntEnum):
    SQUEAL = 0
    GRIT = 1
    """Loose ground under a tyre."""
    ROAR = 2
    """Hard ground."""
    STONES = 3
    WIND = 4
    ENGINES = 5
    """From here on, two for each number of cylinders: pulling, then coasting. None is an electric motor."""


COUNT = Loop.ENGINES + 2 * (MOST_CYLINDERS + 1)


def engine_pitch(cylinders: NDArray, rpm: NDArray) -> NDArray:
    """The speed at which its loops sound the firing rate. Each cylinder fires every second turn."""
    hertz, each = rpm / 60 * np.where(cylinders > 0, cylinders / 2, _POLES), np.maximum(cylinders, 1)
    return hertz * LENGTH / (_FIRINGS // each * each * RATE)


def band(hertz: NDArray, middle: float, octaves: float) -> Wave:
    """A bell on a scale of octaves."""
    return np.exp(-0.5 * (np.log2(np.maximum(hertz, 1e-9) / middle) / octaves) ** 2)


def loop(number: int) -> Wave:
    random = np.random.default_rng(number)

    def noise(spectrum: Wave) -> Wave:
        return _unit(np.fft.irfft(spectrum * np.exp(2j * np.pi * random.random(len(spectrum)))))

    def ticks(per_second: float, spectrum: Wave) -> Wave:
        sizes = (random.random(LENGTH) < per_second / RATE) * random.uniform(0.2, 1, LENGTH) ** 2
        return _unit(np.fft.irfft(np.fft.rfft(sizes) * spectrum))

    flutter = noise(band(_HERTZ, 9, 1.2))
    if number >= Loop.ENGINES:
        cylinders, coasting = divmod(number - Loop.ENGINES, 2)
        if not cylinders:
            return _whine(bool(coasting))
        pulses = _exhaust(cylinders, bool(coasting), random)
        rasp = noise(band(_HERTZ, 2200, 0.8)) * np.maximum(pulses, 0) * (0.05 if coasting else 0.2)
        return _unit(pulses * (1 + (0.25 if coasting else 0.1) * flutter) + rasp)
    if number == Loop.SQUEAL:
        tones = sum(band(_HERTZ, 880 * order, 0.02) / order**1.5 for order in (1, 2, 3))
        return _unit(noise(tones + 0.03 * band(_HERTZ, 1500, 1)) * (1 + 0.2 * flutter))
    if number == Loop.GRIT:
        return _unit(noise(band(_HERTZ, 350, 1.5)) * (1 + 0.25 * flutter) + ticks(900, band(_HERTZ, 1600, 1)))
    if number == Loop.STONES:
        return _unit(ticks(16, band(_HERTZ, 2600, 0.1)) + ticks(22, band(_HERTZ, 700, 0.25)))
    if number == Loop.ROAR:
        return noise(band(_HERTZ, 110, 1) + 0.25 * band(_HERTZ, 900, 0.7))
    return _unit(noise(band(_HERTZ, 300, 1.8)) * (1 + 0.25 * noise(band(_HERTZ, 1.2, 1))))


def _exhaust(cylinders: int, coasting: bool, random: np.random.Generator) -> Wave:
    """A pulse for each firing, which is sharper under load. No two cylinders are quite alike."""
    orders = np.arange(1, _HARMONICS * cylinders + 1)
    harmonic = orders / cylinders
    size = np.where(orders % cylinders, 0.3 * random.random(len(orders)), 1) / np.maximum(harmonic, 1)
    size *= np.exp((1 - harmonic) / (2.5 if coasting else 14))
    spectrum = np.zeros(len(_HERTZ), complex)
    spectrum[orders * (_FIRINGS // cylinders)] = size * np.exp(1j * random.normal(harmonic**1.5, 0.7))
    return _unit(np.fft.irfft(spectrum))


def _whine(coasting: bool) -> Wave:
    angle = 2 * np.pi * _FIRINGS * np.arange(LENGTH) / LENGTH
    overtones = 0.4 * np.sin(2 * angle) + 0.3 * np.sin(2.75 * angle) + 0.3 * np.sin(angle / _POLES)
    return _unit(np.sin(angle) + overtones * (0.4 if coasting else 1))


def _unit(wave: Wave) -> Wave:
    return wave / wave.std()
