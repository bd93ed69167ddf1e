"""Calling a function in a process of its own, where a driver may crash or a compile may take long."""

import json
import pkgutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from subprocess import DEVNULL, PIPE
from typing import Any

from tsim.compute.runtime import progress
from tsim.constants import PROBE_PATIENCE
from tsim.errors import DeviceError, TsimError

_MARK = "tsim probe: "
"""Begins the answer's line, since drivers print what they like."""


class Failure(DeviceError):
    """The probe crashed, hung or met an error that tsim has no words for."""


def is_inside() -> bool:
    """Whether this process is a probe."""
    return getattr(getattr(sys.modules["__main__"], "__spec__", None), "name", "") == __name__


def _output(process: subprocess.Popen) -> tuple[bytes, bytes] | None:
    try:
        return process.communicate(timeout=progress.TICK)
    except subprocess.TimeoutExpired:
        return None


def ask(function: str, *arguments: str, patience: float = PROBE_PATIENCE) -> dict[str, Any]:
    """What "module:function" gives within so many seconds. An error of tsim's own is a `DeviceError`."""
    with started(function, *arguments) as process:
        return answer_of(process, patience)


@contextmanager
def started(function: str, *arguments: str) -> Iterator[subprocess.Popen]:
    """A process that calls it, and ends with the block at the latest."""
    words = [sys.executable, "-P", "-m", __name__, function, *arguments]
    try:
        process = subprocess.Popen(words, stdin=DEVNULL, stdout=PIPE, stderr=PIPE)
    except OSError as error:
        raise Failure(f"Python would not start: {error.strerror}") from None
    with process:
        try:
            yield process
        finally:
            process.kill()


def answer_of(process: subprocess.Popen, patience: float = PROBE_PATIENCE) -> dict[str, Any]:
    deadline = time.monotonic() + patience
    while (said := _output(process)) is None:
        progress.tick()
        if time.monotonic() > deadline:
            raise Failure(f"no answer in {patience:g} s")
    lines = said[0].decode(errors="replace").partition(_MARK)[2].splitlines()
    answer = json.loads(lines[0]) if lines else None
    if answer and "error" in answer:
        raise DeviceError(answer["error"])
    if process.returncode or answer is None:
        last = said[1].decode(errors="replace").strip().rpartition("\n")[2][:200]
        status = process.returncode
        how = f"status {status}" if status >= 0 else signal.strsignal(-status)
        raise Failure(f"crashed ({how})" + f": {last}" * bool(last))
    return answer


if __name__ == "__main__":
    try:
        _answer = pkgutil.resolve_name(sys.argv[1])(*sys.argv[2:])
    except TsimError as _error:
        _answer = {"error": str(_error)}
    print(f"\n{_MARK}{json.dumps(_answer)}", flush=True)
