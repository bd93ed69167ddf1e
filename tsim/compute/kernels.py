"""Turning functions into Taichi kernels, and launching them cheaply.

Taichi's own decorator takes only flat lists of arrays, and spends 10 to 20 µs on each at every launch. Here
an argument may be a `Bundle` of buffers, and a prepared launch on a CPU costs about 2 µs in all.
"""

import copy
import dataclasses
import enum
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from tsim.compute import device, waiting
from tsim.compute.buffers import Buffer
from tsim.compute.mirror import meter
from tsim.compute.tables import Table
from tsim.compute.taichi import ti
from tsim.constants import BLOCK

F = TypeVar("F", bound=Callable[..., Any])
_core, _declare = ti._lib.core, ti.lang.kernel_arguments

if TYPE_CHECKING:
    Static = Any
else:
    Static = ti.template()
"""Annotates an argument of a `func` that is a compile-time constant, or is passed by reference."""


def _position(context: Any, node: Any) -> str:
    return f'File "{context.file}", line {node.lineno + context.lineno_offset}:\n'


# Taichi word-wraps a source excerpt for every node that it reads, which is half of a warm start.
ti.lang.ast.ast_transformer_utils.ASTTransformerContext.get_pos_info = _position
# And it looks for a function's source again at every call of it.
ti.lang.kernel_impl.getsourcelines = cache(ti.lang.kernel_impl.getsourcelines)
ti.lang.kernel_impl.getsourcefile = cache(ti.lang.kernel_impl.getsourcefile)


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
        return leaf.record if isinstance(leaf, Table) else (leaf.dtype, len(leaf.shape))
    if _is_constant(leaf):
        return leaf
    return float if isinstance(leaf, float | np.floating) else int


class Kernel:
    """A function whose top-level loops run on the device. It compiles once for all sizes of its buffers."""

    def __init__(self, function: Callable[..., None], lanes: bool, long: bool = False) -> None:
        self.function, self.lanes, self._long = function, lanes, long
        self._compiled: dict[tuple, tuple[Any, Any]] = {}

    def bind(self, *arguments: Any) -> "Launch":
        """Prepare a launch that can be repeated. Numbers keep the values that they have now."""
        found: list[Any] = []
        for argument in arguments:
            _translate(argument, found.append)
        key = tuple(map(_signature, found))
        if key not in self._compiled:
            with device.using():
                self._compiled[key] = self._compiled.get(key) or self._compile(arguments)
        return Launch(*self._compiled[key], [leaf for leaf in found if not _is_constant(leaf)], self._wide)

    def __call__(self, *arguments: Any) -> None:
        self.bind(*arguments)()

    @property
    def _wide(self) -> bool:
        return self.lanes and device.current().width > 1

    def _parameter(self, leaf: Any) -> Any:
        if _is_constant(leaf):
            return leaf
        if not isinstance(leaf, Buffer):
            return _declare.decl_scalar_arg(ti.f32 if _signature(leaf) is float else ti.i32, "", 0)
        element = leaf.element
        if self._wide and leaf.lane_blocks:
            element = ti.types.vector(BLOCK, ti.f32).tensor_type
        twin = copy.copy(leaf)
        twin.argument = _declare.decl_ndarray_arg(
            element, len(leaf.shape), "", False, _core.BoundaryMode.UNSAFE
        )
        if isinstance(twin, Table):
            twin.count = None  # It would be frozen into the kernel.
        return twin

    def _compile(self, arguments: tuple) -> tuple[Any, Any]:
        def trace(kernel: Any) -> None:
            with _inside(kernel):
                kernel.finalize_rets()
                parameters = [_translate(argument, self._parameter) for argument in arguments]
                kernel.finalize_params()
                self.function(*parameters)

        waiting.announce(self.function)
        wide, program = self._wide, ti.lang.impl.get_runtime().prog
        # Left whole, Taichi's vectors become LLVM's, and so SIMD registers. Few operations survive that,
        # which is why only lane kernels ask for it.
        program.config().real_matrix_scalarize = not wide
        program.config().advanced_optimization = not wide  # LLVM then does as well alone, and sooner.
        # Taichi's search for common subexpressions takes minutes on long code, and LLVM repeats it anyway.
        program.config().opt_level = int(not (self.lanes or (self._long and device.current().is_cpu)))
        try:
            name = f"{self.function.__name__}_{len(self._compiled)}"
            kernel = program.create_kernel(trace, name, _core.AutodiffMode.NONE)
            return kernel, waiting.compile_kernel(program, kernel)
        finally:
            program.config().real_matrix_scalarize, program.config().opt_level = True, 1
            program.config().advanced_optimization = True


@contextmanager
def _inside(kernel: Any) -> Iterator[None]:
    """Let Taichi's functions add to `kernel`."""
    runtime = ti.lang.impl.get_runtime()
    runtime.inside_kernel, runtime.compiling_callable = True, kernel
    runtime.current_kernel = SimpleNamespace(ast_builder=kernel.ast_builder)
    try:
        with runtime.src_info_guard(""), warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*Calling non-taichi function")
            yield
    finally:
        runtime.inside_kernel, runtime.compiling_callable, runtime.current_kernel = False, None, None


_rehearsed: set[Any] = set()


class Launch:
    """A compiled kernel with its arguments."""

    def __init__(self, kernel: Any, compiled: Any, values: list[Any], wide: bool) -> None:
        self._kernel, self._compiled, self._values, self._wide = kernel, compiled, values, wide
        self._program = ti.lang.impl.get_runtime().prog
        self._context, self._layouts, self._on_cpu = None, -1, device.current().is_cpu

    def __call__(self) -> None:
        with device.turn if self._on_cpu else device.using():
            first = self._context is None
            if not self._on_cpu or self._layouts != Buffer.layouts:  # A GPU's launch uses its context up.
                self._context, self._layouts = self._prepare(), Buffer.layouts
            meter.count_launch()
            if first:
                waiting.first_launch(self._program, self._compiled, self._context)
            else:
                self._program.launch_kernel(self._compiled, self._context)

    def rehearse(self) -> None:
        """Launch it now, while it has nothing to do, if it never has been.

        Taichi makes a kernel's machine code at its first launch. Unless it is cached that takes
        seconds on a CPU, which would stall the first frame, or that of the first contact.
        """
        if device.current().is_cpu and self._compiled not in _rehearsed:
            _rehearsed.add(self._compiled)
            self()

    def _prepare(self) -> Any:
        context = self._kernel.make_launch_context()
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
