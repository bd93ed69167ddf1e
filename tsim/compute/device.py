"""Choosing a device and starting Taichi on it, once for the process."""

import contextlib
import io
import itertools
import os
import sys
from dataclasses import dataclass

from tsim.compute import cuda, kernel_cache, ti, vulkan, workers
from tsim.constants import BLOCK
from tsim.errors import DeviceError, InputError, one_of
from tsim.schema.extras import system_cure

NAMES = ("auto", "cpu", "cuda", "vulkan", "metal")
CURES = {
    "cuda": "It needs an NVIDIA GPU and its driver",
    "vulkan": f"It needs a Vulkan driver. {system_cure('vulkan')}",
    "metal": "It needs a Mac with Apple silicon",
}


@dataclass(frozen=True)
class Device:
    name: str
    width: int
    """Items in one turn of a lane loop."""
    threads: int

    @property
    def is_cpu(self) -> bool:
        return self.name == "cpu"

    @property
    def is_cuda(self) -> bool:
        return self.name == "cuda"

    @property
    def is_software(self) -> bool:
        """Whether it is a CPU that acts as a GPU."""
        return self.name == "vulkan" and not any(adapter.hardware for adapter in vulkan.adapters())

    def __str__(self) -> str:
        if self.is_cpu:
            return f"cpu (threads: {self.threads}, lanes: {self.width})"
        if self.name == "vulkan" and vulkan.adapters():
            return f"vulkan ({max(vulkan.adapters(), key=lambda adapter: adapter.hardware).name})"
        return f"cuda ({cuda.name()})" if self.is_cuda else self.name


_running: Device | None = None


def available(name: str) -> bool:
    """Whether Taichi can start on a device of this kind, be it a software one."""
    core = ti._lib.core
    if name == "vulkan":
        return bool(vulkan.adapters()) and core.with_vulkan()
    if name == "metal":
        return sys.platform == "darwin" and core.with_metal()
    if name == "cuda":
        return bool(cuda.driver()) and core.with_cuda()  # That alone prints a warning if there is no driver.
    return True


def best() -> str:
    """A real GPU, else the CPU, which is many times faster than software Vulkan."""
    for name in ("cuda", "metal"):
        if available(name):
            return name
    real = any(adapter.hardware for adapter in vulkan.adapters())
    return "vulkan" if real and available("vulkan") else "cpu"


def current() -> Device:
    """The device that this process runs on. The first call picks one."""
    return _running or start()


def start(name: str = "auto") -> Device:
    """Start Taichi on the named device, or return the running one if that is what was asked for."""
    global _running
    one_of("device", name, NAMES)
    if _running:
        if name not in ("auto", _running.name):
            raise InputError(
                f'device "{name}": this process already runs on "{_running.name}", and has but one'
            )
        return _running
    name = best() if name == "auto" else name
    if not available(name):
        raise InputError(f'device "{name}" is not available here. {CURES[name]}')
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    threads = _setting("TSIM_THREADS", cores, range(1, 1025))
    width = _setting("TSIM_LANES", BLOCK, (1, BLOCK)) if name == "cpu" else 1
    before = _thread_ids()
    try:
        with contextlib.redirect_stdout(io.StringIO()):  # It announces itself there.
            ti.init(
                arch=getattr(ti, name),
                enable_fallback=False,
                log_level=ti.ERROR,  # Its warnings, as of a busy cache, go to standard output.
                cpu_max_num_threads=threads,
                cfg_optimization=False,  # It miscompiles a vector that is rebound after a branch.
                cache_loop_invariant_global_vars=False,  # It would hide one thread's writes from another.
                fast_math=False,  # With it, equal cars in different lanes end with different bits.
                make_cpu_multithreading_loop=False,  # With it, up to 512 iterations share one thread.
                **kernel_cache.settings(),
                offline_cache_max_size_of_files=500 << 20,
            )
    except RuntimeError as error:
        raise DeviceError(f'device "{name}" would not start: {error}') from None
    if name == "cpu" and threads > 1:
        helpers = workers.take_over(threads) or sorted(_thread_ids() - before)
        if threads == cores:
            _pin(helpers)
    _running = Device(name, width, threads)
    return _running


def _thread_ids() -> set[int]:
    """This process's threads, where the system lists them."""
    try:
        return set(map(int, os.listdir("/proc/self/task")))
    except OSError:
        return set()


def _pin(helpers: list[int]) -> None:
    """Give the threads a core each. Woken for a millisecond, Linux often leaves them all on one."""
    with contextlib.suppress(OSError, AttributeError):
        for helper, core in zip(helpers, itertools.cycle(sorted(os.sched_getaffinity(0), reverse=True))):
            os.sched_setaffinity(helper, {core})


def _setting(variable: str, default: int, allowed: range | tuple[int, ...]) -> int:
    text = os.environ.get(variable) or str(default)
    if not text.isdecimal() or int(text) not in allowed:
        word = "to" if isinstance(allowed, range) else "or"
        raise InputError(f'{variable} must be {allowed[0]} {word} {allowed[-1]}, not "{text}"')
    return int(text)
