"""From what is to be heard to samples."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from tsim.sound import loops
from tsim.sound.loops import LENGTH, RATE
from tsim.sound.shots import shot

BLOCK = RATE // 60
"""Samples that are made at a time: those of a frame."""
CEILING = 0.95
_GLIDE = 0.6
"""The share of the way to a new pitch or gain that a voice goes in one block."""
_INAUDIBLE = 1e-4
_RAMP = np.arange(BLOCK, dtype=np.float32) / BLOCK
_TRAVEL = np.stack([_RAMP, _RAMP * _RAMP / 2]) * BLOCK
"""How far a voice has got: for each unit of pitch, and for each unit of change in that."""
Shot = tuple[str, NDArray]
"""Its name, and its gains to the left and the right."""


@dataclass(frozen=True, eq=False)
class Score:
    """What is to be heard now. A voice keeps its row from score to score. The default is silence."""

    loops: NDArray[np.intp] = field(default_factory=lambda: np.zeros(0, np.intp))
    pitches: NDArray = field(default_factory=lambda: np.zeros(0))
    """The speed at which each voice plays its loop."""
    gains: NDArray = field(default_factory=lambda: np.zeros((0, 2)))
    """(voices, 2): left and right."""
    shots: tuple[Shot, ...] = ()


class Synthesiser:
    """Pitches and gains only ever glide, so nothing clicks, however seldom or suddenly the score changes."""

    def __init__(self) -> None:
        self._bank = np.zeros((loops.COUNT, LENGTH + 1), np.float32)
        self._made: set[int] = set()
        self._loops, self._phases, self._pitches = np.zeros(0, np.intp), np.zeros(0), np.zeros(0)
        self._gains, self._score = np.zeros((0, 2)), Score()
        self._ringing = np.zeros((0, 2))
        """What is left to play of the shots."""

    def play(self, score: Score) -> None:
        """It holds until the next, but its shots sound once."""
        for number in set(score.loops.tolist()) - self._made:
            self._bank[number] = np.resize(loops.loop(number), LENGTH + 1)
            self._made.add(number)
        if (more := len(score.loops) - len(self._loops)) > 0:
            self._loops, self._pitches = np.pad(self._loops, (0, more)), np.pad(self._pitches, (0, more))
            self._gains = np.pad(self._gains, ((0, more), (0, 0)))
            # Apart, or equal cars would sound as one.
            self._phases = np.append(self._phases, (len(self._phases) + np.arange(more)) * 0.382 % 1 * LENGTH)
        for name, gains in score.shots:
            wave = shot(name)
            self._ringing = np.pad(self._ringing, ((0, max(len(wave) - len(self._ringing), 0)), (0, 0)))
            self._ringing[: len(wave)] += wave[:, None] * gains
        self._score = score

    def render(self) -> NDArray[np.float32]:
        """The next (BLOCK, 2) samples, within ±CEILING."""
        score, count, before = self._score, len(self._score.loops), self._gains
        # A voice falls silent before it takes another loop, and needs no glide to its pitch while it is.
        silent = before[:count].max(axis=1, initial=0) == 0
        self._loops[:count][silent], self._pitches[:count][silent] = (
            score.loops[silent],
            score.pitches[silent],
        )
        wanted, bend = np.zeros_like(before), np.zeros_like(self._pitches)
        wanted[:count] = score.gains * (self._loops[:count] == score.loops)[:, None]
        bend[:count] = (score.pitches - self._pitches[:count]) * _GLIDE
        after = self._gains = before + (wanted - before) * _GLIDE
        after[np.maximum(after, wanted) < _INAUDIBLE] = 0

        live = np.flatnonzero((before + after).any(axis=1))
        waves = self._waves(live, bend[live])
        self._phases = (self._phases + (self._pitches + bend / 2) * BLOCK) % LENGTH
        self._pitches += bend
        sums = np.hstack([before[live], after[live] - before[live]]).T.astype(np.float32) @ waves
        mixed = (sums[:2] + sums[2:] * _RAMP).T
        ringing, self._ringing = self._ringing[:BLOCK], self._ringing[BLOCK:]
        mixed[: len(ringing)] += ringing
        return np.ascontiguousarray(CEILING * np.tanh(mixed), np.float32)

    def _waves(self, voices: NDArray[np.intp], bend: NDArray) -> NDArray[np.float32]:
        start, part = np.divmod(self._phases[voices, None], 1)
        ahead = np.column_stack([self._pitches[voices], bend]).astype(np.float32) @ _TRAVEL
        ahead += part.astype(np.float32)
        whole = np.floor(ahead)
        cells = (whole.astype(np.intp) + start.astype(np.intp)) & (LENGTH - 1)
        cells += self._loops[voices, None] * (LENGTH + 1)
        bank = self._bank.reshape(-1)
        this = bank.take(cells)
        return this + (bank[1:].take(cells) - this) * (ahead - whole)
