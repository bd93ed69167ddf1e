"""Calling a function in a process of its own.

Threads, lanes and the device are chosen once for each process, and no engine should find the caches or the
heap as another left them.
"""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import psutil

from tsim.errors import TsimError

T = TypeVar("T")
PYTHON = (sys.executable, "-P")
"""With no imports from the current folder."""


def last_words(done: subprocess.CompletedProcess) -> str:
    lines = done.stderr.decode(errors="replace").strip().splitlines()
    return lines[-1].removeprefix("tsim: ") if lines else f"its process ended with status {done.returncode}"


def call(function: Callable[..., T], *arguments: Any, **variables: object) -> T:
    """With these environment variables. It is held to TSIM_THREADS cores, on systems that can do so."""
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder) / "answer"
        question, command = pickle.dumps((function, arguments)), [*PYTHON, "-m", __name__, str(answer)]
        done = subprocess.run(command, input=question, capture_output=True, env=environment)
        if not answer.exists():
            raise TsimError(f"a measurement failed: {last_words(done)}")
        result = pickle.loads(answer.read_bytes())
    if isinstance(result, TsimError):
        raise result
    return result


def _answer(path: Path) -> None:
    process, threads = psutil.Process(), os.environ.get("TSIM_THREADS", "")
    if hasattr(process, "cpu_affinity") and threads.isdecimal():
        process.cpu_affinity(process.cpu_affinity()[-int(threads) :])
    function, arguments = pickle.load(sys.stdin.buffer)
    try:
        result = function(*arguments)
    except TsimError as error:
        result = error
    path.write_bytes(pickle.dumps(result))


if __name__ == "__main__":
    _answer(Path(sys.argv[1]))
