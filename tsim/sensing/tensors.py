"""Handing arrays to and from learning code: NumPy's, or PyTorch's tensors on the simulation's device."""

from functools import cache
from typing import Any

import numpy as np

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
    library: Any = np

    def actions(self, given: Any, shape: tuple[int, ...]) -> Any:
        """As (cars, 3) floats from −1 to 1."""
        if hasattr(given, "detach"):
            given = given.detach().float().cpu().numpy()
        values = given if getattr(given, "dtype", None) == np.float32 else arguments.floats("actions", given)
        _check_shape(values.shape, shape)
        if np.isnan(values).any():
            raise InputError("actions must not hold a NaN")
        return np.clip(values, -1, 1).astype(np.float32, copy=False).reshape(-1, 3)

    def put(self, values: Any, buffer: Buffer) -> None:
        buffer.edit()[...] = values

    def whole(self, buffer: Buffer) -> Any:
        """It holds only until the next launch."""
        return buffer.read()

    def wrap(self, array: np.ndarray) -> Any:
        return array

    def on_host(self, values: Any) -> np.ndarray:
        return values

    def hand_out(self, values: Any) -> Any:
        """The last step before the caller gets it."""
        return values


class Tensors(Arrays):
    """On CUDA they never visit the host. PyTorch shares no memory with Vulkan or Metal, so there they do."""

    def __init__(self) -> None:
        try:
            import torch
        except ImportError:
            raise MissingLibrary("tensors=True needs PyTorch. Install it with: pip install torch") from None
        self.library, self._on_host = torch, device.current().is_cpu
        self._device = "cuda" if device.current().name == "cuda" and torch.cuda.is_available() else "cpu"

    def __reduce__(self) -> tuple:
        return Tensors, ()

    def actions(self, given: Any, shape: tuple[int, ...]) -> Any:
        if self._on_host or not self.library.is_tensor(given):
            return self.wrap(super().actions(given, shape))
        _check_shape(tuple(given.shape), shape)
        values = given.detach().to(self._device, self.library.float32)
        if values.isnan().any():
            raise InputError("actions must not hold a NaN")
        return values.clamp(-1, 1).reshape(-1, 3)

    def put(self, values: Any, buffer: Buffer) -> None:
        if self._on_host:
            super().put(values.numpy(), buffer)
        else:
            self._transfer(values.contiguous(), buffer.for_launch())

    def whole(self, buffer: Buffer) -> Any:
        if self._on_host:
            return self.wrap(buffer.read())
        copy = self.library.empty(buffer.shape, dtype=self.library.float32, device=self._device)
        self._transfer(buffer.for_launch(), copy)
        return copy

    def wrap(self, array: np.ndarray) -> Any:
        return self.library.from_numpy(array).to(self._device)

    def on_host(self, values: Any) -> np.ndarray:
        return values.detach().cpu().numpy() if self.library.is_tensor(values) else values

    def hand_out(self, values: Any) -> Any:
        from tsim.sensing.numpy_tensor import NumpyTensor

        return (self.wrap(values) if isinstance(values, np.ndarray) else values).as_subclass(NumpyTensor)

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
