"""The private parts of Taichi with which a kernel is built from Python. Hence its pinned version."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from types import SimpleNamespace
from typing import Any

from tsim.compute.taichi import ti

core, _impl = ti._lib.core, ti.lang.impl
Expr: Any = ti.lang.expr.Expr
NOWHERE = core.DebugInfo("")
hold, make_vector, count_bits = _impl.expr_init, ti.lang.matrix.make_matrix, ti.lang.ops.popcnt
call_internal, declare = _impl.call_internal, ti.lang.kernel_arguments


def _position(context: Any, node: Any) -> str:
    return f'File "{context.file}", line {node.lineno + context.lineno_offset}:\n'


# Taichi word-wraps a source excerpt for every node that it reads, which is half of a warm start.
ti.lang.ast.ast_transformer_utils.ASTTransformerContext.get_pos_info = _position
# And it looks for a function's source again at every call of it.
ti.lang.kernel_impl.getsourcelines = cache(ti.lang.kernel_impl.getsourcelines)
ti.lang.kernel_impl.getsourcefile = cache(ti.lang.kernel_impl.getsourcefile)


def program() -> Any:
    """The running Taichi's, which compiles and launches kernels."""
    return _impl.get_runtime().prog


def builder() -> Any:
    """That of the kernel that is being traced."""
    return _impl.get_runtime().compiling_callable.ast_builder()


def part_of(value: Any, *index: Any) -> Any:
    """An element of an array or a vector, to read or to `assign` to."""
    return _impl.subscript(None, value, *index)


def assign(place: Any, value: Any) -> None:
    place._assign(Expr(value))


def spoil() -> None:
    """Make the kernel that is being traced one that cannot be compiled: it breaks out of no loop."""
    builder().insert_break_stmt(NOWHERE)


def describe_array(array: Any) -> Any:
    """As GGUI's own scene takes it."""
    return import_module("taichi.ui.utils").get_field_info(array)


@contextmanager
def inside(kernel: Any) -> Iterator[None]:
    """Let Taichi's functions add to `kernel`."""
    runtime = _impl.get_runtime()
    runtime.inside_kernel, runtime.compiling_callable = True, kernel
    runtime.current_kernel = SimpleNamespace(ast_builder=kernel.ast_builder)
    try:
        with runtime.src_info_guard(""), warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*Calling non-taichi function")
            yield
    finally:
        runtime.inside_kernel, runtime.compiling_callable, runtime.current_kernel = False, None, None
