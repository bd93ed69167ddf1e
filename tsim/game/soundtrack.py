"""A replay's sound as a file."""

import wave
from collections.abc import Callable
from pathlib import Path

import numpy as np

from tsim.game.director import Director
from tsim.io.files import replacing
from tsim.sound.loops import RATE
from tsim.sound.soundscape import Volumes
from tsim.sound.synthesiser import BLOCK, Synthesiser

_FADE = np.linspace(1, 0, BLOCK)[:, None]


def write_sound(
    path: Path, director: Director, start: float, end: float, progress: Callable[[], None] = lambda: None
) -> None:
    """A WAV file of 16 bits, in stereo, at the usual volumes. `progress` is called for each frame."""
    synthesiser, blocks = Synthesiser(), max(round((end - start) * RATE / BLOCK), 1)
    with replacing(path) as scratch, scratch.open("wb") as raw, wave.open(raw, "wb") as file:
        file.setparams((2, 2, RATE, 0, "NONE", ""))
        for block in range(blocks):
            time = start + block * BLOCK / RATE
            synthesiser.play(director.score(*director.shot(time), Volumes()))
            samples = synthesiser.render() * (_FADE if block == blocks - 1 else 1)
            file.writeframes(np.rint(samples * 32767).astype(np.int16).tobytes())
            progress()
