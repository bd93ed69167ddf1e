"""Checking what users pass, before anything is changed."""

import math
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsim.errors import InputError
from tsim.io.values import floats

Array = NDArray[np.float64]
Colour = tuple[float, float, float]


def bounded(name: str, values: Array, low: float, high: float, unit: str = "") -> Array:
    """`values`, if all are from `low` to `high`. A NaN never is."""
    if values.size and not (low <= values.min() and values.max() <= high):
        wrong = values[~((values >= low) & (values <= high))].flat[0]
        raise InputError(f"{name} must be from {low:g} to {high:g}{unit and ' '}{unit}, not {wrong:g}")
    return values


def shaped(name: str, given: Any, shape: tuple[int, ...], limit: float) -> Array:
    """A number or an array of exactly this shape, within ±limit."""
    values = floats(name, given)
    if values.shape != shape:
        expected = f"{math.prod(shape)} numbers" if shape else "one number"
        raise InputError(f"{name} must be {expected}, not an array of shape {values.shape}")
    return bounded(name, values, -limit, limit)


def place_size(given: Any) -> int:
    """3 for a `position` of cars that has heights, and else 2."""
    return 3 if floats("position", given).shape[-1:] == (3,) else 2


def whole_number(name: str, given: Any, low: int, high: int) -> int:
    if not isinstance(given, Integral) or isinstance(given, bool) or not low <= int(given) <= high:
        raise InputError(f"{name} must be a whole number from {low} to {high:,}, not {given!r:.60}")
    return int(given)


def switch(name: str, given: Any) -> bool:
    if not isinstance(given, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {given!r:.60}")
    return bool(given)


def unit_quaternions(name: str, values: Array) -> Array:
    size = np.linalg.norm(bounded(name, values, -1e6, 1e6), axis=-1, keepdims=True)
    if (size < 1e-6).any():
        raise InputError(f"{name} must be a quaternion (x, y, z, w) that is not zero")
    return values / size


def colour_of(given: Any) -> Colour | None:
    """From red, green and blue between 0 and 1, or a CSS name or "#rrggbb". None leaves it to the viewer."""
    if given is None:
        return None
    if isinstance(given, str):
        from PIL import ImageColor

        try:
            given = np.array(ImageColor.getrgb(given)[:3]) / 255
        except ValueError:
            raise InputError(f'colour "{given}" is neither a CSS name nor like "#e0482c"') from None
    red, green, blue = bounded("colour", shaped("colour", given, (3,), math.inf), 0, 1).tolist()
    return red, green, blue


def chosen_worlds(given: Any, worlds: int) -> NDArray[np.intp]:
    """The indices that `worlds=` names, by a mask or by indices."""
    if given is None:
        return np.arange(worlds)
    values = floats("worlds", given)
    kind = np.asarray(given).dtype.kind
    if kind == "b":
        if values.shape != (worlds,):
            raise InputError(f"worlds, as a mask, must have the shape ({worlds},), not {values.shape}")
        return np.flatnonzero(values)
    if values.ndim > 1 or (kind == "f" and values.size):
        raise InputError(f"worlds must be a mask, an index or a list of indices, not {given!r:.60}")
    return bounded("an index in worlds", values, 0, worlds - 1).astype(np.intp).reshape(-1)


class Selection:
    """The cars or bodies that a setter's `where=` picks, and each one's share of the setter's arguments."""

    def __init__(self, shape: tuple[int, int], noun: str, where: Any = None) -> None:
        self._shape, self._noun = shape, noun
        self._mask = None
        if where is not None:
            mask = floats("where", where)
            if np.asarray(where).dtype != bool:
                raise InputError(f"where must be a mask of True and False, not {where!r:.60}")
            self._mask = self._spread("where", mask, ()) > 0

    @property
    def items(self) -> NDArray[np.intp]:
        """Flat indices into (worlds, count)."""
        return np.arange(math.prod(self._shape)) if self._mask is None else np.flatnonzero(self._mask)

    def _spread(self, name: str, values: Array, tail: tuple[int, ...]) -> Array:
        (worlds, count), given = self._shape, values.shape
        if values.ndim == len(tail) + 1 and len(values) > 1:
            if worlds > 1 and count > 1:
                each = "".join(f", {size}" for size in tail)
                raise InputError(
                    f"{name} of shape {given} is ambiguous with {worlds} worlds of {count} {self._noun}: "
                    f"give ({worlds}, 1{each}) for one in each world, or (1, {count}{each})"
                )
            values = values[:, None] if worlds > 1 else values
        full = self._shape + tail
        try:
            return values if values.shape == full else np.broadcast_to(values, full)
        except ValueError:
            raise InputError(f"{name} has the shape {given}, which does not broadcast to {full}") from None

    def take(
        self, name: str, given: Any, low: float, high: float, tail: tuple[int, ...] = (), unit: str = ""
    ) -> Array:
        """One value, of shape `tail`, for each of `items`."""
        values = self._spread(name, floats(name, given), tail)
        picked = values.reshape(-1, *tail) if self._mask is None else values[self._mask]
        return bounded(name, picked, low, high, unit)
