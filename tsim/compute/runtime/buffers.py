"""Arrays on the device. On a CPU they are NumPy's own memory, so reading and editing them copies nothing."""

import copy
import math
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tsim.compute.runtime import device
from tsim.compute.runtime.mirror import Mirror
from tsim.compute.runtime.tracing import assign, part_of
from tsim.compute.taichi import ti

_ALIGNMENT = 64  # Bytes: lane registers are loaded whole.


class Buffer:
    """An array of float32 or int32, at first all zero.

    On the host, use `read()` and `edit()`. In a kernel, index it, and take sizes from `shape`.
    """

    _data_oriented = True  # Taichi then hands it through functions as it is.
    layouts = 0
    """Counts moves, by which a prepared launch knows that its addresses may be out of date."""
    moved = 0
    """That count at its own last move."""
    lane_blocks = False
    """Whether a lane kernel sees whole registers in it, and not single floats."""
    slots = block = 1
    """The flat array is (blocks, slots, block). A `Table` has more than one slot."""

    def __init__(self, shape: int | tuple[int, ...], dtype: DTypeLike = np.float32) -> None:
        self.dtype = np.dtype(dtype)
        self.argument: Any = None
        """What stands for it while a kernel is traced."""
        self.constant = False
        """No kernel writes it, so the host's copy is never out of date."""
        self._make(shape)

    @staticmethod
    def of(values: NDArray, *, constant: bool = False) -> "Buffer":
        buffer = Buffer(values.shape, np.float32 if values.dtype.kind == "f" else np.int32)
        buffer.edit()[...] = values
        buffer.constant = constant
        return buffer

    def allocate(self, shape: int | tuple[int, ...]) -> None:
        """Start again from zeros of another shape."""
        with device.turn:
            self._make(shape)
            self.moved = Buffer.layouts = Buffer.layouts + 1

    def _make(self, shape: int | tuple[int, ...]) -> None:
        shape = tuple(int(size) for size in np.atleast_1d(shape))
        size = math.prod(shape) * self.dtype.itemsize
        raw = np.zeros(size + _ALIGNMENT, np.uint8)
        start = -raw.ctypes.data % _ALIGNMENT
        self._host = raw[start : start + size].view(self.dtype).reshape(shape)
        self._mirror = (
            None if device.current().is_cpu else Mirror(self._host, self.element, self.slots, self.block)
        )

    @property
    def element(self) -> Any:
        return ti.f32 if self.dtype == np.float32 else ti.i32

    @property
    def signature(self) -> Any:
        """Buffers for which this is equal can share a compiled kernel."""
        return self.dtype, self._host.ndim

    def traced(self, argument: Any) -> Self:
        """Its twin within a kernel."""
        twin = copy.copy(self)
        twin.argument = argument
        return twin

    @property
    def shape(self) -> Any:
        return self._host.shape if self.argument is None else self.argument.shape

    @property
    def nbytes(self) -> int:
        return self._host.nbytes

    def read(self, slot: int | None = None) -> NDArray:
        """The present contents. They must not be changed, and hold only until the next launch.

        Given a `slot`, only that one need be up to date, which spares a GPU the copying of the others.
        """
        if self._mirror:
            self._mirror.fetch(slot)
        return self._host

    def edit(self, slot: int | None = None) -> NDArray:
        """The present contents, to be changed before the next launch: all of them, or only one `slot`."""
        if self._mirror:
            self._mirror.lend(slot)
        return self._host

    def for_launch(self) -> Any:
        """The memory that a kernel is given, brought up to date."""
        return self._mirror.for_launch(self.constant) if self._mirror else self._host

    def __getitem__(self, index: Any) -> Any:
        """In a kernel: an element, which is read when it is used. `Lanes(buffer[i])` reads it now."""
        return part_of(self.argument, *(index if isinstance(index, tuple) else (index,)))

    def __setitem__(self, index: Any, value: Any) -> None:
        assign(self[index], value)
