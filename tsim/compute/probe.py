"""Calling a function in a process of its own, since a driver may crash or hang."""

import json
import pkgutil
import signal
import subprocess
import sys
from typing import Any

from tsim.constants import PROBE_PATIENCE
from tsim.errors import DeviceError, TsimError

_MARK = "tsim probe: "
"""Begins the answer's line, since drivers print what they like."""


class Failure(DeviceError):
    """The probe crashed, hung or met an error that tsim has no words for."""


def is_inside() -> bool:
    """Whether this process is a probe."""
    return getattr(getattr(sys.modules["__main__"], "__spec__", None), "name", "") == __name__


def ask(function: str, *arguments: str, patience: float = PROBE_PATIENCE) -> dict[str, Any]:
    """What "module:function" gives within so many seconds. An error of tsim's own is a `DeviceError`."""
    words = [sys.executable, "-P", "-m", __name__, function, *arguments]
    try:
        done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, timeout=patience)
    except subprocess.TimeoutExpired:
        raise Failure(f"no answer in {patience:g} s") from None
    except OSError as error:
        raise Failure(f"Python would not start: {error.strerror}") from None
    lines = done.stdout.decode(errors="replace").partition(_MARK)[2].splitlines()
    answer = json.loads(lines[0]) if lines else None
    if answer and "error" in answer:
        raise DeviceError(answer["error"])
    if done.returncode or answer is None:
        last = done.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200]
        how = f"status {done.returncode}" if done.returncode >= 0 else signal.strsignal(-done.returncode)
        raise Failure(f"crashed ({how})" + f": {last}" * bool(last))
    return answer


if __name__ == "__main__":
    try:
        _answer = pkgutil.resolve_name(sys.argv[1])(*sys.argv[2:])
    except TsimError as _error:
        _answer = {"error": str(_error)}
    print(f"\n{_MARK}{json.dumps(_answer)}", flush=True)
