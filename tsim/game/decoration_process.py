"""The decoration, in a process of its own.

In the game's, its kernels would hold up each start by seconds, and its steps would add a third to each frame.
Here they use a core that is idle while Python runs. The game never waits: it draws the last answer.
"""

import os
import pickle
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from tsim.compute.runtime import device
from tsim.render.instances import Instances
from tsim.render.overlay import Overlay
from tsim.render.poses import Cast, Poses
from tsim.stage.stage import Stage

_PARTING = 5.0
"""s that it gets to store its kernels."""


@dataclass(frozen=True, eq=False)
class Setting:
    """What is to be decorated, and the overlay that the decoration is drawn in."""

    stage: Stage
    cast: Cast
    overlay: Overlay


class DecorationProcess:
    def __init__(self, remarks: list[str]) -> None:
        """If it fails, the game goes on without, and the cause is added to `remarks`."""
        self._remarks, self._thread = remarks, ThreadPoolExecutor(1, "tsim-decoration")
        self._process: subprocess.Popen | None = None
        self._setting: Setting | None = None
        self._answer: Future | None = None
        self._owed, self.fault = 0.0, ""
        self.shown: Instances | None = None
        """The last answer for the present setting, once there is one."""

    def start(self) -> None:
        """Let it load its kernels already."""
        if self._answer is None:
            self._answer = self._thread.submit(self._ask, None)

    def decorate(self, setting: Setting, poses: Poses, seconds: float, watched: NDArray) -> None:
        """Add to the overlay what is in sight of the (n, 3) `watched` places, `seconds` later."""
        self._owed += seconds
        if not self.fault and (self._answer is None or self._answer.done()):
            try:
                self.shown = self._answer.result() if self._answer else None
            except (OSError, EOFError, pickle.UnpicklingError) as error:
                self.fault = f"Tape, flags and stones are left out: their process ended ({error})"
                self.shown = None
                self._remarks.append(self.fault)
                return
            fresh = None if setting is self._setting else setting
            self._answer = self._thread.submit(self._ask, (fresh, poses, self._owed, watched))
            self._setting, self._owed, self.shown = setting, 0.0, None if fresh else self.shown
        if self.shown and setting is self._setting:
            setting.overlay.add(self.shown)

    def _ask(self, question: Any) -> Instances | None:
        if self._process is None:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | {"TSIM_THREADS": "1"},
                # Ctrl-C is for the game, which then ends this. Each system has its own way to say so.
                # In a session of its own, Linux would give it half the time however nice it was.
                process_group=0 if os.name == "posix" else None,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        assert self._process.stdin and self._process.stdout
        self._process.stdin.write(pickle.dumps(question))
        self._process.stdin.flush()
        return pickle.load(self._process.stdout)

    def close(self) -> None:
        with suppress(Exception):
            assert self._answer
            self._answer.result(0.2)
        if process := self._process:
            if self._answer and not self._answer.done():
                process.kill()
            self._thread.shutdown()
            try:
                process.communicate(timeout=_PARTING)
            except subprocess.TimeoutExpired:
                process.kill()


def _serve() -> None:
    """Answer each question on standard input, until the game has gone."""
    from tsim.game.decoration import Decoration

    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints must not get among them.
    if hasattr(os, "nice"):
        os.nice(19)
    device.start("cpu")
    with suppress(EOFError, OSError, pickle.UnpicklingError), answers:
        while True:
            answer = None
            if question := pickle.load(sys.stdin.buffer):
                setting, poses, seconds, watched = question
                if setting:
                    decoration, overlay = Decoration(setting.stage, setting.cast), setting.overlay
                    overlay.take()
                decoration.follow(poses, seconds)
                decoration.draw(overlay, watched)
                answer = Instances.join(overlay.take())
            else:
                Decoration.rehearse()
            answers.write(pickle.dumps(answer))
            answers.flush()


if __name__ == "__main__":
    _serve()
