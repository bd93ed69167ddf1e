"""A tensor that Gymnasium's wrappers can work on. They are written for NumPy."""

from typing import Any

import numpy as np
import torch


def _arrays(given: Any) -> Any:
    if isinstance(given, list | tuple):
        return type(given)(map(_arrays, given))
    return given.detach().cpu().numpy() if isinstance(given, torch.Tensor) else given


class NumpyTensor(torch.Tensor):
    """PyTorch's functions make plain tensors of it, and NumPy's make arrays."""

    __torch_function__ = torch._C._disabled_torch_function_impl  # type: ignore[assignment, unused-ignore]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(_arrays(self), dtype, copy=copy)

    def __array_function__(self, function: Any, _: Any, arguments: tuple, keywords: dict[str, Any]) -> Any:
        return function(*_arrays(arguments), **{name: _arrays(value) for name, value in keywords.items()})

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *arguments: Any, **keywords: Any) -> Any:
        return self.__array_function__(getattr(ufunc, method), None, arguments, keywords)

    def __getitem__(self, index: Any) -> Any:
        return super().__getitem__(index).as_subclass(NumpyTensor)

    def __rsub__(self, other: Any) -> Any:
        """Wrappers write 1 − terminated, which PyTorch refuses for a mask."""
        return torch.rsub(self.float() if self.dtype == torch.bool else self, other).as_subclass(NumpyTensor)

    def __deepcopy__(self, memo: Any) -> Any:
        return self.clone().as_subclass(NumpyTensor)
