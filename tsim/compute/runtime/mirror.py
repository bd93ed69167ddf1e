"""A GPU's copy of a host array, and a count of all that passes between the two."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsim.compute.runtime import cuda, device
from tsim.compute.runtime.tracing import program
from tsim.compute.taichi import ti
from tsim.constants import WHOLE_COPY


@dataclass
class Meter:
    """Totals for this process. On a CPU they mean nothing."""

    launches: int = 0
    readbacks: int = 0
    uploads: int = 0
    copied: int = 0
    """Bytes, either way."""
    waits: int = 0
    """Times that a copy had to wait for launches to end."""
    _queued: bool = False

    def count_launch(self) -> None:
        self.launches += 1
        self._queued = True

    def count_copy(self, array: NDArray, *, to_host: bool) -> None:
        self.readbacks += to_host
        self.uploads += not to_host
        self.copied += array.nbytes
        self.waits += self._queued
        self._queued = False


meter = Meter()


class Mirror:
    """Each side is brought up to date only when it is used, and a large table only in the slots that are.

    So reading one number of each of a million cars copies 4 MB, and not their whole state.
    """

    def __init__(self, host: NDArray, element: Any, slots: int, block: int) -> None:
        self._host, self._slots, self._block = host, slots, block
        with device.using():
            self._remote = ti.ndarray(element, tuple(max(size, 1) for size in host.shape))
        self._by_slot = slots > 1 and host.nbytes > WHOLE_COPY
        # Sets of slots, as bits: all of them, those that are newer on the device, and those newer here.
        self._all, self._stale, self._edited = (1 << slots) - 1 if host.size else 0, 0, 0

    def _bits(self, slot: int | None) -> int:
        return 1 << int(slot) if self._by_slot and slot is not None else self._all

    def _column(self, slot: int) -> NDArray:
        return self._host.reshape(-1, self._slots, self._block)[:, slot]

    @device.using()
    def _copy_all(self, *, to_host: bool) -> None:
        if device.current().is_cuda:
            address = program().get_ndarray_data_ptr_as_int(self._remote.arr)
            cuda.copy(self._host, address, to_host=to_host)
        elif to_host:
            self._host[...] = self._remote.to_numpy()
        else:
            self._remote.from_numpy(self._host)

    @device.using()
    def _copy_column(self, values: NDArray, slot: int, *, to_host: bool) -> None:
        _column_copier()(self._remote, values, slot, self._slots, to_host)
        ti.sync()

    def fetch(self, slot: int | None) -> None:
        """Bring the host up to date in one slot, or in all."""
        if not self._stale & (bits := self._bits(slot)):
            return
        if slot is None or not self._by_slot:
            self._send()
            self._copy_all(to_host=True)
            values = self._host
        else:
            values = np.zeros_like(self._column(slot), order="C")
            self._copy_column(values, int(slot), to_host=True)
            self._column(slot)[...] = values
        self._stale &= ~bits
        meter.count_copy(values, to_host=True)

    def lend(self, slot: int | None) -> None:
        """As `fetch`, for the host to change."""
        self.fetch(slot)
        self._edited |= self._bits(slot)

    def for_launch(self, constant: bool) -> Any:
        if self._edited:
            self._send()
        if not constant:
            self._stale = self._all
        return self._remote

    def _send(self) -> None:
        if not self._edited:
            return
        if not self._stale and 2 * self._edited.bit_count() > self._slots:
            self._copy_all(to_host=False)
            meter.count_copy(self._host, to_host=False)
        else:
            for slot in range(self._slots):
                if self._edited >> slot & 1:
                    values = np.ascontiguousarray(self._column(slot))
                    self._copy_column(values, slot, to_host=False)
                    meter.count_copy(values, to_host=False)
        self._edited = 0


@cache
def _column_copier() -> Any:
    """One of Taichi's own kernels, since those take the host's arrays."""

    def copy(table: Any, column: Any, slot: int, slots: int, to_host: bool):  # type: ignore[no-untyped-def]
        for block, lane in column:
            cell = (block * slots + slot) * column.shape[1] + lane
            if ti.static(to_host):
                column[block, lane] = table[cell]
            else:
                table[cell] = column[block, lane]

    array = ti.types.ndarray()
    copy.__annotations__ = dict(table=array, column=array, slot=int, slots=int, to_host=ti.template())  # noqa: C408
    return ti.kernel(copy)
