"""Launching a kernel again, straight into its machine code.

At every launch Taichi copies a description of each parameter and fills in each array's address, which for a
bundle takes 15 to 60 µs. After one launch its context holds all that, and so can be used as it is.
"""

import ctypes
from collections.abc import Sequence
from typing import Any

from tsim.compute.native import library
from tsim.compute.native.library import WORD, cpp_object, word_at

_NUMBER_IN_CODE, _KERNELS_IN_LAUNCHER, _KERNEL_BYTES = 0x8, 0x18, 48
_TASK = ctypes.PYFUNCTYPE(None, WORD)


class Relaunch:
    """A kernel's tasks, one for each top-level loop, and the context that each is called with: by address."""

    def __init__(self, tasks: Sequence[int], context: int) -> None:
        self.tasks, self.context, self._calls = tasks, context, list(map(_TASK, tasks))

    def __call__(self) -> None:
        for call in self._calls:
            call(self.context)


def again(code: Any, context: Any) -> Relaunch | None:
    """For compiled `code` that has been launched with this `context`, which the caller keeps alive."""
    if not (inside := library.find()):
        return None
    number = ctypes.c_int.from_address(cpp_object(code) + _NUMBER_IN_CODE).value
    entry = word_at(inside.launcher + _KERNELS_IN_LAUNCHER).value + number * _KERNEL_BYTES
    tasks = [word_at(at).value for at in range(word_at(entry).value, word_at(entry + 8).value, 8)]
    return Relaunch(tasks, inside.call("runtime_context", cpp_object(context)))
