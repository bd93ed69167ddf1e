"""Taichi's cache of compiled kernels, and the accidents that it does not recover from by itself."""

import os
import struct
import time
from contextlib import suppress
from pathlib import Path

from tsim.schema.files import try_folder
from tsim.schema.folders import cache_folder

_LONGEST_LOCK = 30.0  # Seconds. Taichi holds it for a fraction of one, as it starts and as it exits.
_HEADER = struct.Struct("<8xQQ64x")  # Of a kernel's file: the sizes of the two parts that follow.


def settings() -> dict[str, object]:
    """For `ti.init`. With nowhere to write, each start compiles again."""
    folder = cache_folder("kernels").absolute()
    _mend(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        try_folder(folder)
    except OSError:
        # Even so Taichi makes the folder as it exits, and crashes if it cannot. So it gets one that exists.
        nearest = next(filter(os.path.isdir, (folder, *folder.parents)), ".")
        return {"offline_cache": False, "offline_cache_file_path": str(nearest)}
    return {"offline_cache": True, "offline_cache_file_path": str(folder)}


def _mend(folder: Path) -> None:
    """A kill can leave the lock, and a full disk half a kernel. Either has every later start compile."""
    lock = folder / "ticache.lock"
    with suppress(OSError):
        if abs(time.time() - lock.stat().st_mtime) > _LONGEST_LOCK:
            lock.unlink()
    with suppress(OSError):
        kernels = list(folder.glob("*.tic"))
        cut = [path for path in kernels if not _is_whole(path)]
        # Taichi never writes a kernel again once its index lists it. But it may be writing it just now.
        if cut and not lock.exists() and not all(map(_is_whole, cut)):
            for path in (folder / "ticache.tcb", *kernels):
                path.unlink(missing_ok=True)


def _is_whole(path: Path) -> bool:
    with open(path, "rb", buffering=0) as file:
        header, size = file.read(_HEADER.size), file.seek(0, 2)
    return len(header) == _HEADER.size and size >= _HEADER.size + sum(_HEADER.unpack(header))
