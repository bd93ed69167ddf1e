"""A co-driver's notes, read from the road: "left 3, over crest"."""

import bisect
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise

import numpy as np
from numpy.typing import NDArray

from tsim.ground.road import Road
from tsim.ground.surfaces import SURFACES

GRADE_RADII = (20.0, 32.0, 50.0, 80.0, 130.0, 220.0)
"""m. The widest radius of grades 1 to 6. Anything wider is a straight."""
LEAST_TURN, HAIRPIN_TURN = np.radians(14), np.radians(130)
CREST_RADIUS, JUMP_RADIUS = 220.0, 70.0
"""m, in profile. A car leaves the ground at √(g·radius): 94 km/h for a jump."""
WARNING, LEAST_WARNING = 4.0, 60.0
"""A note is shown this many seconds ahead, and at least this many metres."""


@dataclass(frozen=True)
class Note:
    start: float
    """Progress at which it begins."""
    until: float
    """Progress after which it is of no more use."""
    text: str
    side: int = 0
    """1 for a corner to the left, −1 to the right."""
    grade: int = 6
    """From 0 for a hairpin to 6 for the fastest."""


def _runs(labels: NDArray) -> list[slice]:
    """The stretches over which a label stays the same and is not zero."""
    cuts = [0, *(np.flatnonzero(np.diff(labels)) + 1), len(labels)]
    return [slice(int(a), int(b)) for a, b in pairwise(cuts) if labels[a]]


def _smooth(values: NDArray, samples: int) -> NDArray:
    window = np.hanning(2 * samples + 3)[1:-1]
    return np.convolve(np.pad(values, samples, "edge"), window / window.sum(), "valid")


def _grade(curvature: NDArray) -> int:
    return min(bisect.bisect_left(GRADE_RADII, 1 / np.abs(curvature).max()) + 1, 6)


def _corner(curvature: NDArray, along: NDArray, spacing: float) -> Note:
    side, turn, grade = int(np.sign(curvature[0])), abs(curvature.sum()) * spacing, _grade(curvature)
    word = "left" if side > 0 else "right"
    if turn > HAIRPIN_TURN and grade <= 2:
        return Note(along[0], along[len(along) // 2], f"hairpin {word}", side, 0)
    entry = _grade(curvature[: len(curvature) // 2 + 1])
    length = " long" if len(curvature) * spacing > 70 and turn > np.radians(75) else ""
    text = f"{word} {entry} tightens {grade}" if entry > grade + 1 else f"{word} {grade}{length}"
    return Note(along[0], along[len(along) // 2], text, side, grade)


def read_road(road: Road) -> list[Note]:
    """The notes from start to finish, or for one lap."""
    # A circuit is read three times round, so that a corner across the line is seen whole.
    copies = 3 if road.closed else 1
    along = np.arange(copies * len(road.heading)) * road.spacing - (
        road.length if road.closed else road.start
    )
    curvature = _smooth(np.tile(road.curvature, copies), 5)
    height = _smooth(np.tile(road.position[:, 2], copies), 6)
    brow = -np.gradient(np.gradient(height, road.spacing), road.spacing)

    bends = np.sign(curvature) * (np.abs(curvature) > 1 / GRADE_RADII[-1])
    corners = [run for run in _runs(bends) if abs(curvature[run].sum()) * road.spacing > LEAST_TURN]
    notes = [_corner(curvature[run], along[run], road.spacing) for run in corners]
    spans = [(along[run][0] - 12, along[run][-1]) for run in corners]
    for run in _runs((brow > 1 / CREST_RADIUS).astype(int)):
        if brow[run].sum() * road.spacing < 0.05:
            continue
        top, word = along[run][brow[run].argmax()], "jump" if brow[run].max() > 1 / JUMP_RADIUS else "crest"
        index = bisect.bisect(spans, (top,)) - 1
        if index < 0 or top > spans[index][1]:
            notes.append(Note(top, top, word))
        elif ", over" not in (note := notes[index]).text:
            notes[index] = Note(note.start, note.until, f"{note.text}, over {word}", note.side, note.grade)
    surface, names = np.tile(road.surface, copies).astype(int), list(SURFACES)
    for at in np.flatnonzero(np.diff(surface)) + 1:
        notes.append(Note(along[at], along[at], f"onto {names[surface[at]].replace('_', ' ')}"))
    return sorted((note for note in notes if 0 <= note.until < road.length), key=lambda note: note.until)


class CoDriver:
    def __init__(self, road: Road | None, laps: int = 1) -> None:
        self._lap, self._length = (read_road(road), road.length) if road else ([], 0.0)
        self._laps, self._ends = laps, [note.until for note in self._lap]
        self._finish = [Note(laps * self._length, laps * self._length, "finish")] if road else []

    def _notes_from(self, progress: float) -> Iterator[Note]:
        """Those that are still of use."""
        lap = (
            int(max(progress, 0) // self._length) if self._length and math.isfinite(progress) else self._laps
        )
        for done in range(lap, min(lap + 2, self._laps)):
            shift = done * self._length
            for note in self._lap[bisect.bisect(self._ends, progress - shift) :]:
                yield Note(note.start + shift, note.until + shift, note.text, note.side, note.grade)
        yield from (note for note in self._finish if note.until > progress)

    def ahead(self, progress: float, speed: float) -> list[Note]:
        """The next note, and the one after it, as far as they are near enough to call."""
        horizon = progress + max(WARNING * speed, LEAST_WARNING)
        return [note for note in islice(self._notes_from(progress), 2) if note.start < horizon]
