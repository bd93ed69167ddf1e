"""What some cars sound like to those who listen. It follows from poses alone, so a replay has it too."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tsim.ground.surfaces import SURFACES
from tsim.io.values import Section, number
from tsim.render.poses import AIRBORNE, SHIFTING, Cast, Poses
from tsim.sound.loops import Loop, engine_pitch
from tsim.sound.synthesiser import Score, Shot

SPEED_OF_SOUND = 343.0
MOST_HEARD = 8
"""Cars."""
_NEAR = 6.0
"""m. From here on, a car's sound falls with its distance."""
_LIMITER_HERTZ = 13.0
_LONGEST_GAP = 0.5
"""s between two looks, past which nothing is made of what changed."""
_GROUNDS = {
    "tarmac": (1.0, 0.0, 1.0, 0.0),
    "wet_tarmac": (0.35, 0.35, 1.8, 0.0),
    "gravel": (0.0, 1.0, 1.0, 1.0),
    "dirt": (0.0, 0.8, 0.7, 0.4),
    "grass": (0.0, 0.5, 0.55, 0.05),
    "snow": (0.0, 0.7, 0.45, 0.0),
    "ice": (0.1, 0.3, 1.5, 0.0),
}
"""How much a tyre squeals on each, how much it grinds and at what pitch, and how many stones it throws."""
_OF_SURFACE = np.array([_GROUNDS[name] for name in SURFACES])


class Volumes(Section):
    master: float = number(0.8, "", 0, 1, "Of all sound")
    engines: float = number(1.0, "", 0, 1, "Engines and gear changes")
    tyres: float = number(1.0, "", 0, 1, "Tyres and stones")
    effects: float = number(1.0, "", 0, 1, "Wind, landings and crashes")
    calls: float = number(0.7, "", 0, 1, "The countdown and the pace notes' cues")


@dataclass(frozen=True, eq=False)
class Ear:
    """One who listens: from a `car`, or else standing at a `position`."""

    right: NDArray
    """The direction of the picture's right."""
    car: int | None = None
    position: NDArray | None = None
    pan: float = 0.0
    """Where its view is on the screen, from −1 at the left to 1."""


def stereo(gain: NDArray | float, pan: NDArray | float) -> NDArray:
    """Left and right along a last axis, with the same power at every pan."""
    return np.asarray(gain)[..., None] * np.sqrt(1 + np.asarray(pan)[..., None] * (-1, 1))


class Soundscape:
    def __init__(self) -> None:
        self._last: Poses | None = None
        self._flying = np.zeros(0)
        """Seconds for which each car has been in the air."""

    def hear(
        self,
        cast: Cast,
        poses: Poses,
        ears: Sequence[Ear],
        volumes: Volumes,
        calls: Iterable[tuple[str, float]] = (),
    ) -> Score:
        """`calls` are the names of shots that come from no car, each with its pan."""
        with np.errstate(all="ignore"):
            reach, doppler, aboard = _paths(poses, ears)
            reach *= volumes.master
            loops, pitches, levels = _voices(cast, poses, aboard)
            levels *= (volumes.engines,) * 2 + (volumes.tyres,) * 4 + (volumes.effects,)
            shots = self._events(poses, reach, volumes)
            gains = np.fmax(levels[..., None] * reach[:, None], 0)
            pitches = np.fmin(np.fmax(pitches * doppler[:, None], 0), 16)
        loudness = 0.22 * volumes.master * volumes.calls
        shots += [(name, stereo(loudness, pan)) for name, pan in calls]
        return Score(loops.ravel(), pitches.ravel(), gains.reshape(-1, 2), tuple(shots))

    def _events(self, poses: Poses, reach: NDArray, volumes: Volumes) -> list[Shot]:
        last, self._last = self._last, poses
        seconds = poses.time - last.time if last and len(last.position) == len(poses.position) else -1.0
        if last is None or not 0 <= seconds < _LONGEST_GAP:
            self._flying = np.zeros(len(poses.position))
            return []
        # A car that was set down elsewhere has hit nothing.
        carried = poses.position - last.position - (poses.velocity + last.velocity) * (seconds / 2)
        jolt = _length(poses.velocity - last.velocity)
        blow = (jolt - 0.6 - 20 * seconds) * (_length(carried) < 0.3 + jolt * seconds)
        aloft = (poses.slide == AIRBORNE).all(axis=1)
        landing = (self._flying > 0.12) & ~aloft
        self._flying = (self._flying + seconds) * aloft
        shifted = (poses.engine_load == SHIFTING) & (last.engine_load != SHIFTING)
        sizes = {
            "crash": np.minimum(np.sqrt(blow / 8), 1) * (0.7 * volumes.effects),
            "landing": landing * np.clip(0.3 - last.velocity[:, 2] / 6, 0.3, 1) * (0.5 * volumes.effects),
            "shift": shifted * (0.12 * volumes.engines),
        }
        return [
            (name, size[car] * reach[car])
            for name, size in sizes.items()
            for car in np.flatnonzero(size * reach.sum(axis=1) > 0.003)
        ]


def _length(vectors: NDArray) -> NDArray:
    return np.sqrt((vectors * vectors).sum(axis=-1))


def _paths(poses: Poses, ears: Sequence[Ear]) -> tuple[NDArray, NDArray, NDArray]:
    """For each car: its gains to left and right, the factor on its pitch, and whether someone is aboard.

    All listeners' own cars are equally loud. Another car is as loud as its nearest listener finds it.
    """
    own = [ear.car for ear in ears if ear.car is not None]
    places = np.array([ear.position if ear.car is None else poses.position[ear.car] for ear in ears])
    motions = np.array([np.zeros(3) if ear.car is None else poses.velocity[ear.car] for ear in ears])
    away = poses.position - places[:, None]
    distance = _length(away) + 1e-6
    away /= distance[..., None]
    heard = (0.6 if own else 1.6) * _NEAR / np.maximum(distance, _NEAR)
    closing = np.clip((away * motions[:, None]).sum(axis=-1), -150, 150)
    receding = np.clip((away * poses.velocity).sum(axis=-1), -150, 150)
    sides = 0.8 * (away * np.array([ear.right for ear in ears])[:, None]).sum(axis=-1)
    sides *= np.minimum(distance / 2, 1)
    weights = heard**4 / (heard**4).sum(axis=0)
    doppler = (weights * (SPEED_OF_SOUND + closing) / (SPEED_OF_SOUND + receding)).sum(axis=0)
    gain, pan, aboard = heard.max(axis=0), (weights * sides).sum(axis=0), np.zeros(len(doppler), bool)
    gain[own], doppler[own], aboard[own] = 1, 1, True
    pan[own] = [ear.pan for ear in ears if ear.car is not None]
    gain[np.argsort(-gain)[MOST_HEARD:]] = 0
    return stereo(gain / np.sqrt(len(ears)), pan), doppler, aboard


def _voices(cast: Cast, poses: Poses, aboard: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """Loops, pitches and levels, of shape (cars, 7): two for the engine, four for the tyres, and wind."""
    cylinders = np.array([look.engine.cylinders for look in cast.cars])
    revs = poses.engine_rpm / [look.engine.limit_rpm for look in cast.cars]
    load = np.clip(poses.engine_load, 0, 1)
    load *= (revs < 0.99) | (cylinders == 0) | (poses.time * _LIMITER_HERTZ % 1 < 0.5)
    revs, note = np.minimum(revs, 1), engine_pitch(cylinders, poses.engine_rpm)
    engine = np.where(cylinders > 0, 0.07 + 0.1 * revs, 0.06 * np.sqrt(revs))
    bright = load * np.clip(3.5 - note, 0, 1)  # Higher still, its harmonics would fold back as noise.

    pace, down = np.minimum(_length(poses.velocity) / 30, 2), poses.slide != AIRBORNE
    working = np.clip((poses.strain - 0.35) / 0.65, 0, 1) * np.minimum(6 * pace, 1)[:, None]
    slip = down * (0.35 * working + 0.65 * np.clip(poses.slide, 0, 1))
    grounds = _OF_SURFACE[poses.surface.astype(int)]
    squeal, grit, _, stones = (slip[..., None] * grounds).sum(axis=1).T / 4
    hard, loose, _, stony = (down[..., None] * grounds).sum(axis=1).T / 4
    grain, slip, rolling = grounds[..., 2].sum(axis=1) / 4, slip.sum(axis=1) / 4, np.minimum(pace, 1.2)

    pitches = note, note, 1.08 - 0.25 * slip, grain * (0.7 + 0.4 * pace), 0.6 + 0.5 * pace
    levels = engine * bright, engine * (0.45 + 0.4 * load) * (1 - bright), 0.17 * squeal
    levels += 0.04 * loose * rolling + 0.13 * grit, 0.035 * hard * rolling  # type: ignore[assignment]
    throwing, wind = 0.014 * stony * rolling + 0.03 * stones, 0.028 * pace * pace * aboard
    loops = np.tile([Loop.ENGINES, Loop.ENGINES + 1, *range(Loop.ENGINES)], (len(note), 1))
    loops[:, :2] += 2 * cylinders[:, None]
    return (
        loops,
        np.array([*pitches, 0.8 + 0.4 * pace, 0.6 + 0.8 * pace]).T,
        np.array([*levels, throwing, wind]).T,
    )
