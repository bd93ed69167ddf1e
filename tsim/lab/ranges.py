"""What `--vary` says: a key of the setup, and the values to try."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsim.constants import MAX_RUNS
from tsim.errors import InputError
from tsim.vehicle.setup import CarSetup, spec_of
from tsim.vehicle.spans import span_of


@dataclass(frozen=True)
class Range:
    key: str
    low: float
    high: float
    values: tuple[float, ...] = ()
    """Those of a grid, if a count or a list was given."""

    @property
    def whole(self) -> bool:
        return spec_of(self.key).kind is int

    @property
    def label(self) -> str:
        return ", ".join(filter(None, (self.key, spec_of(self.key).unit)))

    def at(self, fraction: NDArray) -> NDArray:
        """Evenly from `low` to `high`, as `fraction` goes from 0 to 1."""
        if self.whole:
            return np.minimum(np.floor(self.low + fraction * (self.high - self.low + 1)), self.high)
        return np.clip(rounded(self.low + fraction * (self.high - self.low), 9), self.low, self.high)


def rounded(values: NDArray, digits: int) -> NDArray:
    """To significant digits, so that the number which is written down is the one that was driven."""
    scale = 10.0 ** (digits - 1 - np.floor(np.log10(np.where(np.abs(values) > 1e-12, np.abs(values), 1))))
    return np.where(scale >= 1, np.rint(values * scale) / scale, np.rint(values * scale) * np.rint(1 / scale))


def parse(texts: Iterable[str], setup: CarSetup) -> list[Range]:
    """Each is KEY (all that suits the car), KEY=LOW:HIGH, KEY=LOW:HIGH:COUNT or KEY=A,B,C."""
    ranges: dict[str, Range] = {}
    for text in texts:
        try:
            found = _parse(text, setup)
        except InputError as error:
            raise InputError(f"--vary {text}: {error}") from None
        if ranges.setdefault(found.key, found) is not found:
            raise InputError(f'--vary: "{found.key}" is given twice')
    return list(ranges.values())


def _parse(text: str, setup: CarSetup) -> Range:
    key, equals, given = (part.strip() for part in text.partition("="))
    _check(key, [])
    if not equals:
        return Range(key, *span_of(setup, key))
    span = ":" in given
    try:
        numbers = [float(part) for part in given.split(":" if span else ",")]
    except ValueError:
        numbers = []
    if not numbers or (span and len(numbers) > 3):
        raise InputError("write KEY=LOW:HIGH:COUNT or KEY=A,B,C, with a point for decimals")
    if span:
        limits = between(key, *numbers[:2])
        if len(numbers) == 2:
            return limits
        numbers = _spaced(*numbers)
    _check(key, numbers)
    return Range(key, min(numbers), max(numbers), tuple(dict.fromkeys(numbers)))


def between(key: str, low: float, high: float) -> Range:
    _check(key, [low, high])
    if low > high:
        raise InputError(f'the range of "{key}" runs backwards, from {low:g} to {high:g}')
    return Range(key, low, high)


def _check(key: str, values: list[float]) -> None:
    spec: Any = spec_of(key)
    if spec.low is None:
        raise InputError(f'"{key}" is not a number')
    for value in values:
        if not spec.low <= value <= spec.high:
            limits = f"{spec.low:g} to {spec.high:g} {spec.unit}".rstrip()
            raise InputError(f'"{key}" must be from {limits}, not {value:g}')
        if spec.kind is int and value % 1:
            raise InputError(f'"{key}" takes only whole numbers, and this gives {value:g}')


def _spaced(low: float, high: float, count: float) -> list[float]:
    if not math.isfinite(count) or count % 1 or not 1 + (low < high) <= count <= MAX_RUNS:
        raise InputError(f"COUNT must be a whole number from 2 to {MAX_RUNS:,}, not {count:g}")
    return np.clip(rounded(np.linspace(low, high, int(count)), 9), low, high).tolist()


class Cube:
    """Maps the unit cube to the ranges: by ratio for springs and the like, which span orders of magnitude."""

    def __init__(self, ranges: list[Range]) -> None:
        self._ranges = ranges
        self._by_ratio = [0 < 4 * each.low <= each.high and not each.whole for each in ranges]

    def values(self, points: NDArray, digits: int = 3) -> NDArray:
        """To so many significant digits of each range."""
        columns = []
        for each, by_ratio, part in zip(self._ranges, self._by_ratio, points.T, strict=False):
            exact = each.low * (each.high / each.low) ** part if by_ratio else each.at(part)
            kept = digits + max(math.floor(math.log10(each.high / (each.high - each.low))), 0)
            columns.append(np.clip(rounded(exact, kept), each.low, each.high))
        return np.column_stack(columns)

    def point(self, values: NDArray) -> NDArray:
        parts = []
        for each, by_ratio, value in zip(self._ranges, self._by_ratio, values, strict=True):
            low, held, high = each.low, np.clip(value, each.low, each.high), each.high
            parts.append(math.log(held / low, high / low) if by_ratio else (held - low) / (high - low))
        return np.array(parts)
