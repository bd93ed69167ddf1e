"""Handing arrays to and from learning code: NumPy's, or PyTorch's tensors on the simulation's device."""

from functools import cache
from typing import Any

import numpy as np

from tsim.compute.lanes.tables import Table
from tsim.compute.runtime import device
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.taichi import ti
from tsim.errors import InputError
from tsim.io import arguments
from tsim.io.extras import MissingLibrary


def _check_shape(shape: tuple[int, ...], wanted: tuple[int, ...]) -> None:
    if shape != wanted:
        raise InputError(f"actions must have the shape {wanted}: throttle, steer, handbrake. Not {shape}")


class Arrays:
    """Whatever it gives out is the caller's to keep."""

    library: Any = np

    def put(self, actions: Any, shape: tuple[int, ...], buffer: Buffer) -> None:
        if hasattr(actions, "detach"):
            actions = actions.detach().float().cpu().numpy()
        values = (
            actions if getattr(actions, "dtype", None) == np.float32 else arguments.floats("actions", actions)
        )
        _check_shape(values.shape, shape)
        if np.isnan(values).any():
            raise InputError("actions must not hold a NaN")
        np.clip(values, -1, 1, out=buffer.edit().reshape(shape))

    def rows(self, table: Table) -> Any:
        """(records, slots)."""
        return table.blocks().swapaxes(1, 2).copy().reshape(-1, table.slots)[: table.count]

    def wrap(self, array: np.ndarray) -> Any:
        return array


class Tensors(Arrays):
    """On CUDA they never visit the host. PyTorch shares no memory with Vulkan or Metal, so there they do."""

    def __init__(self) -> None:
        try:
            import torch
        except ImportError:
            raise MissingLibrary("tensors=True needs PyTorch. Install it with: pip install torch") from None
        self.library, self._on_host = torch, device.current().is_cpu
        self._device = "cuda" if device.current().name == "cuda" and torch.cuda.is_available() else "cpu"

    def put(self, actions: Any, shape: tuple[int, ...], buffer: Buffer) -> None:
        if self._on_host or not self.library.is_tensor(actions):
            super().put(actions, shape, buffer)
        else:
            _check_shape(tuple(actions.shape), shape)
            tensor = actions.detach().to(self._device, self.library.float32).reshape(buffer.shape)
            self._transfer(tensor.contiguous(), buffer.for_launch())

    def rows(self, table: Table) -> Any:
        if self._on_host:
            return self.wrap(super().rows(table))
        flat = self.library.empty(table.shape, dtype=self.library.float32, device=self._device)
        self._transfer(table.for_launch(), flat)
        return (
            flat.reshape(-1, table.slots, table.block).swapaxes(1, 2).reshape(-1, table.slots)[: table.count]
        )

    def wrap(self, array: np.ndarray) -> Any:
        return self.library.from_numpy(array).to(self._device)

    @device.using()
    def _transfer(self, source: Any, target: Any) -> None:
        """The two libraries queue their work apart, so each must be done before the other begins."""
        if self._device == "cuda":
            self.library.cuda.synchronize()
        _copier()(source, target)
        ti.sync()


@cache
def _copier() -> Any:
    """One of Taichi's own kernels, since those take tensors."""

    @ti.kernel
    def copy(source: ti.types.ndarray(), target: ti.types.ndarray()):  # type: ignore[no-untyped-def, valid-type]
        for index in ti.grouped(source):
            target[index] = source[index]

    return copy
