"""How much memory there is, and refusing what would not fit."""

import contextlib
from pathlib import Path

from tsim.constants import SMALL_MEMORY
from tsim.errors import InputError

_CONTROL_GROUPS = (
    ("memory.max", "memory.stat", "anon"),
    ("memory/memory.limit_in_bytes", "memory/memory.stat", "total_rss"),
)


def require(needed: int, what: str) -> None:
    if needed > SMALL_MEMORY and needed > (free := available()):
        raise InputError(f"{what} would take about {size(needed)} of memory, but only {size(free)} is free")


def available() -> int:
    """Bytes that this process could still take without swapping, within any container's limit."""
    import psutil

    free, root = psutil.virtual_memory().available, Path("/sys/fs/cgroup")
    for limit, usage, field in _CONTROL_GROUPS:
        with contextlib.suppress(OSError, ValueError, KeyError):  # No such file, or no limit.
            used = dict(line.split() for line in (root / usage).read_text().splitlines())[field]
            free = min(free, int((root / limit).read_text()) - int(used))
    if hasattr(psutil, "RLIMIT_AS") and (cap := psutil.Process().rlimit(psutil.RLIMIT_AS)[0]) > 0:
        free = min(free, cap - psutil.Process().memory_info().vms)
    return max(free, 0)


def size(count: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6)):
        if count >= scale:
            return f"{count / scale:,.1f} {unit}"
    return f"{count / 1e3:.1f} KB"
