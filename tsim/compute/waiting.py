"""Keeping a window or a progress bar alive while kernels compile.

Taichi holds Python's lock while it compiles, and again while a first launch makes machine code: half a minute
for a CPU's step kernel. So while someone watches, its own C++ functions are called through ctypes, which lets
the lock go. They run on another thread, and the caller does nothing meanwhile but update the watcher.
"""

import ctypes
import gc
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any, TypeVar

from tsim.compute import device, machine_code
from tsim.compute.internals import WORD, cpp_object
from tsim.compute.taichi import ti

T = TypeVar("T")
STEPS = ("Compiling the picture", "Compiling collisions", "Compiling the physics", "Making machine code")
_STEP_OF = dict(zip(("tsim.render.triangles", "tsim.collision", "tsim.simulation"), STEPS, strict=False))
"""By a kernel's module. Those of other modules are small."""
_TICK, _RESTS = 0.02, 3
"""s between updates at least; and as many times as long as the last took, to slow the work little."""
_LONGEST_REST = 0.3
_SYMBOLS = {
    "compile_kernel": "_ZN6taichi4lang7Program14compile_kernelERKNS0_13CompileConfigE"
    "RKNS0_22DeviceCapabilityConfigERKNS0_6KernelE",
    "launch_kernel": "_ZN6taichi4lang7Program13launch_kernelERKNS0_18CompiledKernelDataE"
    "RNS0_20LaunchContextBuilderE",
}


class Progress:
    """How long a step will take is not known, since Taichi does not tell what its cache holds."""

    def __init__(self, show: Callable[["Progress"], None]) -> None:
        self._show, self._began = show, time.monotonic()
        self._due = self._began
        self.steps: list[str] = []
        """Those of STEPS that have begun. The last is under way."""

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    def __str__(self) -> str:
        return f"{self.steps[-1]}, {self.seconds:.0f} s" if self.steps else ""

    def tick(self, step: str = "") -> None:
        fresh = bool(step) and step not in self.steps
        self.steps += [step] * fresh
        if (began := time.monotonic()) >= self._due or fresh:
            self._show(self)
            self._due = time.monotonic() + min(_RESTS * (time.monotonic() - began), _LONGEST_REST)


_progress: Progress | None = None
_thread = ThreadPoolExecutor(1, "tsim-waiting")


@contextmanager
def watched(show: Callable[[Progress], None]) -> Iterator[Progress]:
    """Within the block `show` is called now and then. It must launch no kernel. It may raise, to give up."""
    global _progress
    outer, _progress = _progress, Progress(show)
    collecting = gc.isenabled()
    gc.disable()  # Tracing makes millions of objects, and little garbage.
    try:
        yield _progress
    finally:
        _progress = outer
        if collecting:
            gc.enable()


def aside(work: Callable[[], T]) -> T:
    """Do long work that uses no kernel, and keep the watcher up to date. Nothing cuts the work short."""
    if _progress is None:
        return work()
    future = _thread.submit(work)
    try:
        while not wait([future], _TICK).done:
            _progress.tick()
    finally:
        while not future.done():  # The caller would pull Taichi's settings from under a compile.
            try:  # noqa: SIM105
                wait([future])
            except KeyboardInterrupt:
                pass
    return future.result()


def announce(function: Callable) -> None:
    """Before a kernel is traced."""
    if _progress:
        steps = (step for module, step in _STEP_OF.items() if function.__module__.startswith(module))
        _progress.tick(next(steps, ""))


@cache
def _unlocked(method: str) -> Any:
    """None but on Linux, where alone this was tried; and on a GPU, whose kernels keep to one thread."""
    if sys.platform != "linux" or not device.current().is_cpu:
        return None
    return getattr(ctypes.CDLL(ti._lib.core.__file__), _SYMBOLS[method], None)


def _call_aside(
    method: str, *objects: Any, within: Callable[[], AbstractContextManager] = nullcontext
) -> bool:
    """Gives whether it could."""
    if _progress is None or (function := _unlocked(method)) is None:
        return False

    def call() -> None:
        with within():
            function(*(WORD(cpp_object(each)) for each in objects))

    aside(call)
    return True


def compile_kernel(program: Any, kernel: Any) -> Any:
    arguments = program.config(), program.get_device_caps(), kernel
    _call_aside("compile_kernel", program, *arguments)
    return program.compile_kernel(*arguments)  # At once, if that has just been done.


_launched: set[Any] = set()


def first_launch(program: Any, compiled: Any, context: Any) -> None:
    """Of a context. If it is the kernel's first too, a CPU makes or fetches its machine code now."""
    if compiled in _launched:
        program.launch_kernel(compiled, context)
        return
    if _progress and STEPS[2] in _progress.steps:
        _progress.tick(STEPS[3])
    if not _call_aside("launch_kernel", program, compiled, context, within=machine_code.cached):
        with machine_code.cached():
            program.launch_kernel(compiled, context)
    _launched.add(compiled)
