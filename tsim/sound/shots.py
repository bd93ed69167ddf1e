"""Sounds that happen once. Each begins and ends at zero, and peaks at 1."""

from functools import cache

import numpy as np

from tsim.sound.loops import RATE, Wave, band

_TUNES = {
    "count": ([0], 0.16),
    "go": ([12], 0.5),
    "crest": ([7, 12, 7], 0.06),
    "jump": ([7, 12, 19], 0.06),
    "onto": ([2, 2, 2], 0.06),
    "finish": ([3, 7, 10, 15], 0.08),
}
"""Semitones above 440 Hz, and the seconds of each."""
_KNOCKS = {"shift": (0.09, 140, 900, 0.3), "landing": (0.3, 55, 300, 0.5), "crash": (0.7, 70, 1100, 1.2)}
"""Seconds; the pitch of the thud and of the clatter, in Hz; and the clatter's size."""


@cache
def shot(name: str) -> Wave:
    """By a name above, or a corner such as "left 3". A left falls, a right rises, and tighter is higher."""
    if name in _KNOCKS:
        wave = _knock(*_KNOCKS[name])
    elif name in _TUNES:
        wave = _tune(*_TUNES[name])
    else:
        side, grade = name.split()
        pitch = 17 - 2 * int(grade)
        wave = _tune([pitch + 4, pitch][:: 1 if side == "left" else -1], 0.075)
    return wave / np.abs(wave).max()


def _faded(wave: Wave) -> Wave:
    edge = np.minimum(np.arange(len(wave)), np.arange(len(wave))[::-1]) / (0.005 * RATE)
    return wave * np.sin(np.minimum(edge, 1) * np.pi / 2) ** 2


def _tune(semitones: list[int], seconds: float) -> Wave:
    time = np.arange(round(seconds * RATE)) / RATE
    angles = (2 * np.pi * 440 * 2 ** (step / 12) * time for step in semitones)
    decay = np.exp(-time / seconds)
    return np.concatenate([_faded((np.sin(angle) + 0.2 * np.sin(2 * angle)) * decay) for angle in angles])


def _knock(seconds: float, thud: float, clatter: float, size: float) -> Wave:
    count, random = round(seconds * RATE), np.random.default_rng(0)
    time, hertz = np.arange(count) / RATE, np.fft.rfftfreq(count, 1 / RATE)
    panels = sum(band(hertz, clatter * ratio, 0.02) for ratio in (0.31, 0.53, 0.87, 1.4))
    rattle = np.fft.irfft(
        (band(hertz, clatter, 1) + 3 * panels) * np.exp(2j * np.pi * random.random(len(hertz)))
    )
    body = np.sin(2 * np.pi * thud * time * (1 - 0.25 * time / seconds))
    return _faded((body + 0.5 * size * rattle / rattle.std()) * np.exp(-5.5 * time / seconds))
