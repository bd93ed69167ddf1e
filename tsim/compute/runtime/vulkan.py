"""Asking the Vulkan loader what it has. Taichi does not tell a real GPU from a software one."""

import ctypes
import ctypes.util
import struct
import sys
from functools import cache
from typing import NamedTuple

_INSTANCE_CREATE_INFO = 1
_HARDWARE_TYPES = (1, 2, 3)  # Integrated, discrete and virtual GPUs.
_PROPERTIES = struct.Struct("4x I 8x i 256s")  # Of VkPhysicalDeviceProperties: driver, type and name.


class Adapter(NamedTuple):
    name: str
    hardware: bool
    driver_version: int


@cache
def adapters() -> tuple[Adapter, ...]:
    """Every Vulkan device here; none where the loader or its drivers are missing."""
    known = {"win32": "vulkan-1.dll", "linux": "libvulkan.so.1"}
    try:
        loader = ctypes.CDLL(known.get(sys.platform) or ctypes.util.find_library("vulkan") or "vulkan")
    except OSError:
        return ()
    request = (ctypes.c_int64 * 8)(_INSTANCE_CREATE_INFO)
    instance = ctypes.c_void_p()
    if loader.vkCreateInstance(request, None, ctypes.byref(instance)):
        return ()
    count, handles = ctypes.c_uint32(16), (ctypes.c_void_p * 16)()
    failed = loader.vkEnumeratePhysicalDevices(instance, ctypes.byref(count), handles) < 0
    found = []
    for handle in handles[: 0 if failed else count.value]:
        properties = ctypes.create_string_buffer(2048)
        loader.vkGetPhysicalDeviceProperties(ctypes.c_void_p(handle), properties)
        version, kind, name = _PROPERTIES.unpack_from(properties)
        found.append(Adapter(name.split(b"\0")[0].decode(errors="replace"), kind in _HARDWARE_TYPES, version))
    loader.vkDestroyInstance(instance, None)
    return tuple(found)
