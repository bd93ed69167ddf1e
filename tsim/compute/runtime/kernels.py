"""Turning functions into Taichi kernels, and launching them cheaply.

Taichi's own decorator takes only flat lists of arrays, and spends 10 to 20 µs on each at every launch. Here
an argument may be a `Bundle` of buffers, and a prepared launch on a CPU costs Python about 2 µs.
"""

import copy
import dataclasses
import enum
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from tsim.compute.native import kernel_keys, machine_code, relaunch
from tsim.compute.runtime import device, kernel_cache, progress
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.mirror import meter
from tsim.compute.runtime.tracing import core, declare, inside, program, spoil
from tsim.compute.taichi import ti
from tsim.constants import BLOCK

F = TypeVar("F", bound=Callable[..., Any])

if TYPE_CHECKING:
    Static = Any
else:
    Static = ti.template()
"""Annotates an argument of a `func` that is a compile-time constant, or is passed by reference."""


def func(function: F) -> F:
    """`ti.func`, for scalar code that branches. Annotations other than `Static` are for the reader alone."""
    function.__annotations__ = {
        name: kind for name, kind in function.__annotations__.items() if kind is Static
    }
    return ti.func(function)


class Bundle:
    """The base of dataclasses that a kernel takes as one argument.

    Its buffers, bundles, ints and floats reach the kernel at run time. Bools, strings, enums and None are
    compile-time constants. Other fields are for the host alone.
    """

    _data_oriented = True


def _translate(value: Any, leaf: Callable[[Any], Any]) -> Any:
    """A copy of an argument, in which `leaf` has replaced each buffer, number and constant."""
    if isinstance(value, Bundle):
        twin = copy.copy(value)
        for field in dataclasses.fields(value):  # type: ignore[arg-type]
            twin.__dict__[field.name] = _translate(getattr(value, field.name), leaf)
        return twin
    return leaf(value) if _is_constant(value) or isinstance(value, Buffer | int | float | np.number) else None


def _is_constant(value: Any) -> bool:
    return value is None or isinstance(value, bool | str | enum.Enum)


def _signature(leaf: Any) -> Any:
    if isinstance(leaf, Buffer):
        return leaf.signature
    if _is_constant(leaf):
        return leaf
    return float if isinstance(leaf, float | np.floating) else int


def _described(value: Any) -> str:
    """All of an argument that a trace can see, in words that are the same in every process."""
    if isinstance(value, tuple):
        return f"({', '.join(map(_described, value))})"
    if isinstance(value, Bundle):
        members = (getattr(value, field.name) for field in dataclasses.fields(value))  # type: ignore[arg-type]
        return f"{type(value)}{_described(tuple(members))}"
    if isinstance(value, Buffer):
        return f"{value.signature} {value.slots}"
    return repr(_translate(value, _signature))


@dataclasses.dataclass
class _Compiled:
    kernel: Any
    code: Any
    launched: bool = False


versions_of: "WeakKeyDictionary[Kernel, dict[tuple, _Compiled]]" = WeakKeyDictionary()
"""Each kernel's versions, by the signatures of their arguments."""


def _forget() -> None:
    versions_of.clear()
    Launch.restarted = Buffer.layouts = Buffer.layouts + 1  # Every launch then prepares itself again.


device.before_restart.append(_forget)


class Kernel:
    """A function whose top-level loops run on the device. It compiles once for all sizes of its buffers."""

    def __init__(self, function: Callable[..., None], lanes: bool, long: bool = False) -> None:
        self.function, self.lanes, self._long = function, lanes, long

    def bind(self, *arguments: Any) -> "Launch":
        """Prepare a launch that can be repeated. Numbers keep the values that they have now."""
        found: list[Any] = []
        for argument in arguments:
            _translate(argument, found.append)
        version = partial(self._version, tuple(map(_signature, found)), arguments)
        return Launch(version, [leaf for leaf in found if not _is_constant(leaf)], self._wide)

    def __call__(self, *arguments: Any) -> None:
        self.bind(*arguments)()

    @property
    def _wide(self) -> bool:
        return self.lanes and device.current().width > 1

    def _version(self, signature: tuple, arguments: tuple) -> _Compiled:
        with device.turn:
            versions = versions_of.setdefault(self, {})
            if signature not in versions:
                versions[signature] = self._compile(f"{self.function.__name__}_{len(versions)}", arguments)
            return versions[signature]

    def _parameter(self, leaf: Any) -> Any:
        if _is_constant(leaf):
            return leaf
        if not isinstance(leaf, Buffer):
            return declare.decl_scalar_arg(ti.f32 if _signature(leaf) is float else ti.i32, "", 0)
        element = (
            ti.types.vector(BLOCK, ti.f32).tensor_type if self._wide and leaf.lane_blocks else leaf.element
        )
        return leaf.traced(
            declare.decl_ndarray_arg(element, len(leaf.shape), "", False, core.BoundaryMode.UNSAFE)
        )

    def _key_place(self, arguments: tuple) -> Path | None:
        """Only a function at the top of one of tsim's modules is known by its name alone."""
        name = f"{self.function.__module__}:{self.function.__qualname__}"
        if not name.startswith("tsim.") or "<" in name:
            return None
        return kernel_keys.place(
            kernel_cache.folder, f"{name} {device.current().width} {_described(arguments)}"
        )

    @device.using()
    def _compile(self, name: str, arguments: tuple) -> _Compiled:
        def create(body: Callable[..., None]) -> Any:
            def trace(kernel: Any) -> None:
                with inside(kernel):
                    kernel.finalize_rets()
                    parameters = [_translate(argument, self._parameter) for argument in arguments]
                    kernel.finalize_params()
                    body(*parameters)

            return program().create_kernel(trace, name, core.AutodiffMode.NONE)

        def compiled(kernel: Any) -> _Compiled:
            return _Compiled(kernel, program().compile_kernel(config, program().get_device_caps(), kernel))

        progress.tick()
        wide, config = self._wide, program().config()
        # Left whole, Taichi's vectors become LLVM's, and so SIMD registers. Few operations survive that,
        # which is why only lane kernels ask for it.
        config.real_matrix_scalarize = not wide
        config.advanced_optimization = not wide  # LLVM then does as well alone, and sooner.
        # Taichi's search for common subexpressions takes minutes on long code, and LLVM repeats it anyway.
        config.opt_level = int(not (self.lanes or (self._long and device.current().is_cpu)))
        try:
            if (place := self._key_place(arguments)) and (key := kernel_keys.recall(place)):
                kernel_keys.give(stand_in := create(lambda *_: spoil()), key)
                with suppress(RuntimeError):  # Taichi did not find it after all.
                    return compiled(stand_in)
            made = compiled(create(self.function))
            if place:
                kernel_keys.keep(place, made.kernel)
            return made
        finally:
            config.real_matrix_scalarize, config.advanced_optimization, config.opt_level = True, True, 1


class Launch:
    """A compiled kernel with its arguments."""

    restarted = 0
    """`Buffer.layouts` when Taichi last started afresh."""

    def __init__(self, version: Callable[[], _Compiled], values: list[Any], wide: bool) -> None:
        self._version, self._values, self._wide, self._compiled = version, values, wide, version()
        self._context, self._layouts, self._on_cpu = None, -1, device.current().is_cpu
        self._buffers = [value for value in values if isinstance(value, Buffer)]
        self._again: relaunch.Relaunch | None = None

    def __call__(self) -> None:
        with device.turn if self._on_cpu else device.using():
            meter.count_launch()
            if not (self._on_cpu and self._is_prepared()):  # A GPU's launch uses its context up.
                self._context, self._layouts, self._again = self._prepare(), Buffer.layouts, None
                self._launch()
            else:
                (self._again or self.again() or self._launch)()

    def again(self) -> relaunch.Relaunch | None:
        """Its machine code, if it has been launched with its buffers where they now are."""
        if not self._is_prepared():
            return None
        self._again = self._again or relaunch.again(self._compiled.code, self._context)
        return self._again

    def _is_prepared(self) -> bool:
        if self._layouts != Buffer.layouts:
            if max([Launch.restarted] + [buffer.moved for buffer in self._buffers]) > self._layouts:
                return False
            self._layouts = Buffer.layouts
        return True

    def _launch(self) -> None:
        if self._compiled.launched:
            program().launch_kernel(self._compiled.code, self._context)
            return
        progress.tick()
        with machine_code.cached(kernel_cache.folder):
            program().launch_kernel(self._compiled.code, self._context)
        self._compiled.launched = True

    def rehearse(self) -> None:
        """Launch it now, while it has nothing to do, if it never has been.

        Taichi makes a kernel's machine code at its first launch. Unless it is cached that takes
        seconds on a CPU, which would stall the first frame, or that of the first contact.
        """
        if self._on_cpu and not self._compiled.launched:
            self()

    def _prepare(self) -> Any:
        self._compiled = self._version()
        context = self._compiled.kernel.make_launch_context()
        for index, value in enumerate(self._values):
            if isinstance(value, float | np.floating):
                context.set_arg_float((index,), float(value))
            elif not isinstance(value, Buffer):
                context.set_arg_int((index,), int(value))
            elif isinstance(memory := value.for_launch(), np.ndarray):
                shape = (memory.size // BLOCK,) if self._wide and value.lane_blocks else memory.shape
                context.set_arg_external_array_with_shape(
                    (index,), memory.ctypes.data, memory.nbytes, shape, 0
                )
            else:
                context.set_arg_ndarray((index,), memory.arr)
        return context


def kernel(function: Callable[..., None]) -> Kernel:
    """A kernel of scalars, from a `func` or a traced function."""
    return Kernel(function, lanes=False)


def long_kernel(function: Callable[..., None]) -> Kernel:
    """As `kernel`, but on a CPU it gives a few percent of its speed to compile in half the time."""
    return Kernel(function, lanes=False, long=True)


def lane_kernel(function: Callable[..., None]) -> Kernel:
    """A kernel that works on lane groups. It cannot use Taichi's own vectors and matrices."""
    return Kernel(function, lanes=True)
