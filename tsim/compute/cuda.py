"""What Taichi does slowly on CUDA, done through the driver or past Taichi's Python."""

import ctypes
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

from numpy.typing import NDArray

from tsim.compute import ti
from tsim.compute.internals import cpp_object
from tsim.errors import DeviceError

_Pointer = ctypes.c_void_p
_MULTIPROCESSOR_COUNT = 16  # The driver's number for that attribute.


@cache
def driver() -> Any:
    """NVIDIA's library, or None."""
    try:
        return ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so")
    except OSError:
        return None


def _call(function: str, *arguments: Any) -> None:
    if status := getattr(driver(), function)(*arguments):
        text = ctypes.c_char_p(b"unknown error")
        driver().cuGetErrorString(status, ctypes.byref(text))
        raise DeviceError(f"CUDA failed in {function}: {(text.value or b'').decode()}")


@cache
def _context() -> _Pointer:
    """The one that Taichi works in."""
    context = _Pointer()
    _call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    return context


def processors() -> int:
    """The GPU's streaming multiprocessors."""
    count = ctypes.c_int()
    _call("cuDeviceGetAttribute", ctypes.byref(count), _MULTIPROCESSOR_COUNT, 0)
    return count.value


def name() -> str:
    text = ctypes.create_string_buffer(256)
    _call("cuDeviceGetName", text, len(text), 0)
    return text.value.decode()


def free_memory() -> int:
    """Bytes. Taichi's pool gives back what it has freed when it next waits."""
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    ti.sync()
    _call("cuCtxSetCurrent", _context())
    _call("cuMemGetInfo_v2", ctypes.byref(free), ctypes.byref(total))
    return free.value


def copy(host: NDArray, address: int, *, to_host: bool) -> None:
    """All of a contiguous array, after the launches so far. Taichi would copy it both ways, and once more."""
    ends = _Pointer(host.ctypes.data), _Pointer(address)
    _call("cuCtxSetCurrent", _context())
    if to_host:
        _call("cuMemcpyDtoH_v2", *ends, ctypes.c_size_t(host.nbytes))
    else:
        _call("cuMemcpyHtoD_v2", *reversed(ends), ctypes.c_size_t(host.nbytes))


def rewinder(launch_context: Any) -> Callable[[], None] | None:
    """What makes a fresh launch context fit to be launched again, which spares setting all its arguments.

    A launch points it at a copy of the arguments on the device, and then frees that. In Taichi 1.7.4 the C++
    object begins with four pointers: to the kernel, twice to the struct whose first member is so changed,
    and to the host's arguments. If that is not what it holds, this gives None.
    """
    _, owned, used, arguments = (_Pointer * 4).from_address(cpp_object(launch_context))
    if not owned or owned != used or (member := _Pointer.from_address(used)).value != arguments:
        return None
    return lambda: setattr(member, "value", arguments)
