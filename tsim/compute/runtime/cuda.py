"""NVIDIA's driver, for what Taichi does slowly or not at all."""

import ctypes
import os
import sys
from functools import cache
from typing import TYPE_CHECKING, Any

from tsim.errors import DeviceError

if TYPE_CHECKING:  # A probe that only asks for the driver's name need not wait for NumPy.
    from numpy.typing import NDArray

_Pointer = ctypes.c_void_p
_MULTIPROCESSOR_COUNT = 16  # The driver's number for that attribute.


class DriverError(DeviceError):
    """A call of the driver failed."""


@cache
def driver() -> Any:
    """NVIDIA's library, or None."""
    try:
        return ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so")
    except OSError:
        return None


def _complaint(status: int) -> str:
    text = ctypes.c_char_p(b"unknown error")
    driver().cuGetErrorString(status, ctypes.byref(text))
    return (text.value or b"").decode()


def _call(function: str, *arguments: Any) -> None:
    if status := getattr(driver(), function)(*arguments):
        raise DriverError(f"{_complaint(status)}, in {function}")


def identity() -> str:
    """Words that change with the GPU and with its driver. It raises if the driver has no GPU to offer."""
    import psutil

    if status := driver().cuInit(0):
        raise DeviceError(_complaint(status))
    version = ctypes.c_int()
    _call("cuDriverGetVersion", ctypes.byref(version))
    # That is CUDA's version, which many drivers share.
    paths = [each.path for each in psutil.Process().memory_maps() if "cuda" in os.path.basename(each.path)]
    files = [(found.st_size, found.st_mtime) for found in map(os.stat, filter(os.path.exists, paths))]
    return f"{name()} {version.value} {sorted(files)}"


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
    """Bytes."""
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    _call("cuCtxSetCurrent", _context())
    _call("cuMemGetInfo_v2", ctypes.byref(free), ctypes.byref(total))
    return free.value


def copy(host: "NDArray", address: int, *, to_host: bool) -> None:
    """All of a contiguous array, after the launches so far. Taichi would copy it both ways, and once more."""
    ends = _Pointer(host.ctypes.data), _Pointer(address)
    _call("cuCtxSetCurrent", _context())
    if to_host:
        _call("cuMemcpyDtoH_v2", *ends, ctypes.c_size_t(host.nbytes))
    else:
        _call("cuMemcpyHtoD_v2", *reversed(ends), ctypes.c_size_t(host.nbytes))
