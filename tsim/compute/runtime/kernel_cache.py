"""Taichi's cache of compiled kernels, which it trusts blindly: so it is checked before Taichi starts.

A damaged index aborts every start. A damaged or missing kernel is compiled at every start, since Taichi
never writes one again once its index lists it.
"""

import hashlib
import os
import struct
import time
from contextlib import suppress
from pathlib import Path

from tsim.compute.taichi import ti
from tsim.io import caches
from tsim.io.files import try_folder

_LONGEST_LOCK = 30.0  # Seconds. Taichi holds it for a fraction of one, as it starts and as it exits.
_TRUST = 24 * 3600.0  # Seconds for which a kernel that was whole, and has not been written since, is trusted.
_INDEX = struct.Struct("<Q3HQQ")  # Its own size, Taichi's version, the kernels' total size, and their number.
_ENTRY = struct.Struct("<Q65sQ65sQqq")  # A kernel's key twice, each after its length; its size; two times.
_KERNEL = struct.Struct("<4sIQQ")  # A mark, the architecture, and the sizes of two digested parts.
_DIGEST_BYTES = 64


folder: Path | None = None
"""The one in use. With nowhere private to write there is none, and each start compiles again."""


def settings(device: str) -> dict[str, object]:
    """For `ti.init`."""
    global folder
    folder = wanted = caches.folder("kernels" if device == "cpu" else f"kernels-{device}").absolute()
    try:
        caches.make_private(folder)
        try_folder(folder)
        _heal(folder, getattr(ti, device).value)
    except OSError:
        folder = None
    # Even unused, Taichi makes the folder as it exits, and crashes if it cannot. It also reads the index.
    place = folder or next(filter(os.path.isdir, wanted.parents), ".")
    return {"offline_cache": bool(folder), "offline_cache_file_path": str(place)}


def _heal(folder: Path, architecture: int) -> None:
    lock, index = folder / "ticache.lock", folder / "ticache.tcb"
    with suppress(FileNotFoundError):
        if abs(time.time() - lock.stat().st_mtime) > _LONGEST_LOCK:  # A kill has left it.
            caches.discard(lock)
    # Another process may be writing just now, and Taichi reads nothing while that holds the lock.
    if not _is_sound(folder, architecture) and not lock.exists() and not _is_sound(folder, architecture):
        for path in (index, *folder.glob("*.tic"), *folder.glob("*.warm")):
            caches.discard(path)


def _is_sound(folder: Path, architecture: int) -> bool:
    stamp, now = folder / "checked", time.time()
    checked = float(caches.recall(stamp) or 0)
    since = checked if now // _TRUST == checked // _TRUST else 0
    try:
        listed = _listed(folder / "ticache.tcb")
        kernels = {path.stem: path for path in folder.glob("*.tic")}
        fresh = [path for path in kernels.values() if path.stat().st_ctime > since - 2]
        if not (listed <= kernels.keys() and all(_is_whole(path, architecture) for path in fresh)):
            return False
    except (OSError, ValueError, struct.error):
        return False
    if fresh:
        caches.keep(stamp, str(now).encode())
    return True


def _listed(index: Path) -> set[str]:
    """The keys in an index, or a `ValueError` if Taichi would trip over it."""
    if not os.path.lexists(index):
        return set()
    data = index.read_bytes()
    size, *version, total, count = _INDEX.unpack_from(data)
    entries = list(_ENTRY.iter_unpack(data[_INDEX.size :]))
    if (size, tuple(version), count) != (len(data), ti.__version__, len(entries)):
        raise ValueError(index)
    if total != sum(entry[4] for entry in entries):
        raise ValueError(index)
    if any(not entry[:2] == entry[2:4] == (len(entry[1]), entry[1]) for entry in entries):
        raise ValueError(index)
    return {entry[1].decode() for entry in entries}


def _is_whole(path: Path, architecture: int) -> bool:
    data = memoryview(path.read_bytes())
    mark, made_for, *sizes = _KERNEL.unpack_from(data)
    parts, digest = data[_KERNEL.size : -_DIGEST_BYTES], data[-_DIGEST_BYTES:]
    whole = sum(sizes) == len(parts) and hashlib.sha256(parts).hexdigest().encode() == digest
    return whole and (mark, made_for) == (b"TIC\0", architecture)
