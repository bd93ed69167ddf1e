"""Mending Taichi's cache of compiled kernels, which does not recover from a kill or a full disk by itself."""

import struct
import time
from contextlib import suppress
from pathlib import Path

_LONGEST_LOCK = 30.0  # Seconds. Taichi holds it for a fraction of one, as it starts and as it exits.
_HEADER = struct.Struct("<8xQQ64x")  # Of a kernel's file: the sizes of the two parts that follow.


def mend(folder: Path) -> None:
    """Either fault would have every later start compile again."""
    lock = folder / "ticache.lock"
    with suppress(OSError):
        if abs(time.time() - lock.stat().st_mtime) > _LONGEST_LOCK:
            lock.unlink()
    with suppress(OSError):
        kernels = list(folder.glob("*.tic"))
        # Taichi never writes a kernel again once its index lists it. Under the lock, one may be half written.
        if not all(map(_is_whole, kernels)) and not lock.exists():
            for path in (folder / "ticache.tcb", *kernels):
                path.unlink(missing_ok=True)


def _is_whole(path: Path) -> bool:
    with open(path, "rb", buffering=0) as file:
        header, size = file.read(_HEADER.size), file.seek(0, 2)
    return len(header) == _HEADER.size and size >= _HEADER.size + sum(_HEADER.unpack(header))
