"""Playing sound, from a process of its own.

A kernel holds Python's lock, and a picture may take long. That process goes on with the last score that it
was sent, so the sound never waits for the game.
"""

import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from contextlib import suppress

from tsim.sound.loops import RATE
from tsim.sound.synthesiser import BLOCK, Score, Synthesiser

_AHEAD = 3
"""Blocks that wait in the device's queue."""
_PATIENCE = 3.0
"""s without a score, after which the game is taken to hang, and the sound fades."""
_BACKLOG = 60
"""Scores. More are dropped, should that process not keep up."""


def _environment() -> dict[str, str]:
    variables = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    # Importing PettingZoo or an older Gymnasium, as a policy may, picks this driver, which few systems have.
    if variables.get("SDL_AUDIODRIVER") == "dsp":
        del variables["SDL_AUDIODRIVER"]
    return variables


class Speaker:
    def __init__(self, remarks: list[str], *, muted: bool = False) -> None:
        """If there is nothing to play on, it is silent, and says why once: in `remarks` and the terminal."""
        self._remarks, self.on = remarks, not muted
        self._process: subprocess.Popen | None = None
        self._scores: queue.Queue[Score | None] = queue.Queue()
        self._sender = threading.Thread(target=self._send, name="tsim-sound", daemon=True)

    def play(self, score: Score) -> None:
        """It never waits."""
        if not self.on or (self._process is None and not len(score.loops)):
            return
        if self._process is None:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,  # ALSA fills it when there is no sound card.
                env=_environment(),
                start_new_session=True,  # Ctrl-C is for the game, which then ends this.
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
            self._sender.start()
        if self._process.poll() is not None:
            assert self._process.stdout
            cause = self._process.stdout.read().decode(errors="replace").strip() or "its process ended"
            self._remarks.append(f"There is no sound: {cause}.")
            print(f"tsim: {self._remarks[-1]}", file=sys.stderr)
            self.close()
        elif self._scores.qsize() < _BACKLOG:
            self._scores.put(score)

    def _send(self) -> None:
        assert self._process and self._process.stdin
        with suppress(OSError), self._process.stdin as pipe:
            while score := self._scores.get():
                pipe.write(pickle.dumps(score))
                pipe.flush()

    def close(self) -> None:
        if self.on and (process := self._process):
            self._scores.put(None)
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.5)
            process.kill()
            process.wait()
            assert process.stdout
            process.stdout.close()
        self.on = False


def _serve() -> None:
    """Play the scores on standard input, until the game has gone."""
    from tsim.io.sdl import sdl2

    wanted = sdl2.SDL_AudioSpec(RATE, sdl2.AUDIO_F32SYS, 2, 512)
    if sdl2.SDL_InitSubSystem(sdl2.SDL_INIT_AUDIO) or not (
        device := sdl2.SDL_OpenAudioDevice(None, 0, wanted, None, 0)
    ):
        print(f"no sound device would open ({sdl2.SDL_GetError().decode(errors='replace')})")
        return
    scores: queue.SimpleQueue[Score] = queue.SimpleQueue()

    def listen() -> None:
        with suppress(EOFError, pickle.UnpicklingError), open(0, "rb") as pipe:
            while True:
                scores.put(pickle.load(pipe))

    listener = threading.Thread(target=listen, daemon=True)
    listener.start()
    synthesiser, heard = Synthesiser(), time.monotonic()

    def refill() -> None:
        block = synthesiser.render()
        sdl2.SDL_QueueAudio(device, block.ctypes.data, block.nbytes)

    while listener.is_alive():
        while not scores.empty():
            synthesiser.play(scores.get())
            heard = time.monotonic()
        if time.monotonic() > heard + _PATIENCE:
            synthesiser.play(Score())
        while sdl2.SDL_GetQueuedAudioSize(device) < _AHEAD * BLOCK * 8:
            refill()
        sdl2.SDL_PauseAudioDevice(device, 0)
        time.sleep(0.004)
    synthesiser.play(Score())
    for _ in range(6):  # It fades out.
        refill()
    time.sleep((6 + _AHEAD) * BLOCK / RATE)
    sdl2.SDL_Quit()


if __name__ == "__main__":
    _serve()
