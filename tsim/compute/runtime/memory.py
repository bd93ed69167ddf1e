"""How much memory there is, refusing what would not fit, and giving back what is free."""

import contextlib
import ctypes
import gc
import math
import sys
from pathlib import Path

from tsim.compute.runtime import cuda, device
from tsim.constants import SMALL_MEMORY
from tsim.errors import InputError

_CONTROL_GROUPS = (
    ("memory.max", "memory.stat", "anon"),
    ("memory/memory.limit_in_bytes", "memory/memory.stat", "total_rss"),
)


def require(needed: int, what: str) -> None:
    if needed > SMALL_MEMORY and needed > (free := available()):
        raise InputError(f"{what} would take about {size(needed)} of memory, but only {size(free)} is free")


def give_back() -> None:
    """Return to the system what has been let go.

    A race is a few large arrays, too few objects to prompt the collector. And glibc keeps the gaps that they
    leave in its heap, so a process would seem to grow whenever a new stage did not fit the old gaps.
    """
    gc.collect()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def require_on_gpu(needed: int, what: str) -> None:
    """For arrays of which the running device has a copy."""
    if needed > SMALL_MEMORY and needed > (free := available_on_gpu()):
        raise InputError(f"{what} would take about {size(needed)}, but the GPU has only {size(free)} free")


def available_on_gpu() -> float:
    """Only CUDA tells."""
    if not device.current().is_cuda:
        return math.inf
    device.wait()  # Only then does Taichi's pool give back what it has freed.
    with device.using():
        return cuda.free_memory()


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
