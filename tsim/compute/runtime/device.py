"""Choosing a device and starting Taichi on it, once for the process."""

import contextlib
import ctypes
import io
import itertools
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tsim.compute.native import thread_pool
from tsim.compute.runtime import cuda, gpu_check, kernel_cache, probe, vulkan
from tsim.compute.runtime.tracing import core, program
from tsim.compute.taichi import ti
from tsim.constants import BLOCK, DRIVER_PATIENCE
from tsim.errors import DeviceError, InputError, gpu_fault, one_of
from tsim.io.extras import system_cure

NAMES = ("auto", "cpu", "cuda", "vulkan", "metal")
_NOMINAL_THREADS = 2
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
        with using():
            return f"cuda ({cuda.name()})" if self.is_cuda else self.name


_running: Device | None = None
_in_use, _forked = 0, False
_pinned: list[int] = []
turn = threading.RLock()
"""Held by whichever thread is in Taichi, which is not safe for two."""
before_restart: list[Callable[[], None]] = []
"""Each lets go of what it holds of the running Taichi."""


def _note_fork() -> None:
    global _forked
    _forked = bool(_running and not _running.is_cpu)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)


def _refuse_after_fork() -> None:
    if _forked:
        raise DeviceError(
            "this process was forked from one that had started its GPU, so it cannot use that. Start "
            'it afresh: give AsyncVectorEnv context="spawn", or use multiprocessing.get_context("spawn")'
        )


def available(name: str) -> bool:
    """Whether Taichi can start on a device of this kind, be it a software one."""
    if name == "vulkan":
        return bool(vulkan.adapters()) and core.with_vulkan()
    if name == "metal":
        return sys.platform == "darwin" and core.with_metal()
    if name == "cuda":
        return bool(cuda.driver()) and core.with_cuda()  # That alone prints a warning if there is no driver.
    return True


def current() -> Device:
    """The device that this process runs on. The first call picks one."""
    return _running or start()


def start(name: str = "auto", *, small: bool = False) -> Device:
    """Start Taichi on the named device, or return the running one if that is what was asked for.

    "auto" is what TSIM_DEVICE says. Without that it is the CPU for `small` scenes, whose frame takes less
    time there than a GPU's launches do, and otherwise what `gpu_check` chooses.
    """
    global _running
    one_of("device", name, NAMES)
    _refuse_after_fork()
    with turn:
        if _running and name not in ("auto", _running.name):
            raise InputError(
                f'device "{name}": this process already runs on "{_running.name}", and has but one'
            )
        if not _running:
            if name == "auto":
                name = one_of("TSIM_DEVICE", os.environ.get("TSIM_DEVICE") or name, NAMES)
            if name == "auto":
                name = "cpu" if small else gpu_check.choose()
            elif name == "cuda" and available(name) and not probe.is_inside():
                _start_elsewhere(name)
            _running = _start(name)
        return _running


def restart() -> None:
    """Start Taichi afresh on the CPU. Buffers stay as they are, and launches compile their kernels again."""
    global _in_use
    with turn:
        for let_go in (*before_restart, thread_pool.stop):
            let_go()
        _in_use = _start("cpu").threads


@contextlib.contextmanager
def using() -> Iterator[None]:
    """Around a call into Taichi: one thread at a time, and a GPU's fault is a `DeviceError`."""
    _refuse_after_fork()
    with turn:
        try:
            yield
        except RuntimeError as error:
            if type(error) not in (RuntimeError, cuda.DriverError) or current().is_cpu:
                raise
            raise failure(error) from None


def failure(cause: object) -> DeviceError:
    """The error for a GPU that has failed. Nothing on it is freed from now on.

    Every later call to its driver fails too, and in one of Taichi's destructors that aborts the process.
    """
    ti.lang._ndarray.ScalarNdarray.__del__ = lambda _: None
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(program()))
    return gpu_fault(cause)


def wait() -> None:
    """Until the launches so far have ended."""
    with using():
        ti.sync()


def _start_elsewhere(name: str) -> None:
    """If a launch fails while Taichi starts on CUDA, it aborts the process."""
    try:
        probe.ask(f"{__name__}:describe", name, patience=DRIVER_PATIENCE)
    except probe.Failure as error:
        raise gpu_fault(f"as Taichi started on it, {error}") from None


def describe(name: str) -> dict[str, str]:
    """For a probe."""
    return {"device": str(start(name))}


def _start(name: str) -> Device:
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
                log_level=ti.CRITICAL,  # It would print warnings and errors on standard output.
                cpu_max_num_threads=threads,
                cfg_optimization=False,  # It miscompiles a vector that is rebound after a branch.
                cache_loop_invariant_global_vars=False,  # It would hide one thread's writes from another.
                fast_math=False,  # With it, equal cars in different lanes end with different bits.
                make_cpu_multithreading_loop=False,  # With it, up to 512 iterations share one thread.
                **kernel_cache.settings(name),
                offline_cache_max_size_of_files=500 << 20,
            )
            ti.lang.impl.get_runtime().materialize()  # Only the thread that started Taichi may.
    except RuntimeError as error:
        raise (DeviceError(f"Taichi would not start: {error}") if name == "cpu" else failure(error)) from None
    helpers = thread_pool.take_over(threads) if name == "cpu" else None
    if helpers is not None:  # Those threads pay no heed to it, and every kernel's key would hold it.
        program().config().cpu_max_num_threads = _NOMINAL_THREADS
    if name == "cpu" and threads > 1:
        _pinned[:] = (helpers or sorted(_thread_ids() - before)) if threads == cores else []
        _pin(one_each=True)
    return Device(name, width, threads)


def use_threads(count: int) -> None:
    """Have a CPU's parallel loops use so many of its threads, and the others sleep."""
    global _in_use
    if count != (_in_use or current().threads):
        with turn:
            _in_use = count
            thread_pool.limit(count)
            _pin(one_each=count == current().threads)  # With fewer, they must be free to avoid a busy core.


def parallel_clock() -> Callable[[], float] | None:
    """A clock that runs only while a CPU's threads share a loop. It needs the native helpers."""
    if not (start := thread_pool.cycles()):
        return None
    began = time.perf_counter()

    def seconds() -> float:
        every, shared = thread_pool.cycles() or start
        return (shared - start[1]) / (every - start[0]) * (time.perf_counter() - began)

    return seconds


def _thread_ids() -> set[int]:
    """This process's threads, where the system lists them."""
    try:
        return set(map(int, os.listdir("/proc/self/task")))
    except OSError:
        return set()


def _pin(*, one_each: bool) -> None:
    """Give the threads a core each, or all the cores. Woken briefly, Linux often leaves them all on one."""
    with contextlib.suppress(OSError, AttributeError):
        cores = sorted(os.sched_getaffinity(0), reverse=True)
        for helper, own in zip(_pinned, itertools.cycle(cores)):
            os.sched_setaffinity(helper, {own} if one_each else cores)


def _setting(variable: str, default: int, allowed: range | tuple[int, ...]) -> int:
    text = os.environ.get(variable) or str(default)
    if not text.isdecimal() or int(text) not in allowed:
        word = "to" if isinstance(allowed, range) else "or"
        raise InputError(f'{variable} must be {allowed[0]} {word} {allowed[-1]}, not "{text}"')
    return int(text)
