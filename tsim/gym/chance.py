"""Random numbers for thousands of worlds at once, in which each world's come from its own seed alone."""

import secrets
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsim.errors import InputError
from tsim.io.arguments import Array, whole_number

Bits = NDArray[np.uint64]
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def _mixed(bits: Bits) -> Bits:
    """SplitMix64's hash."""
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


def seeds_of(given: Any, count: int) -> list[int | None]:
    """As Gymnasium reads them: one number n gives n, n + 1 and so on, and None leaves a world's as it is."""
    if not (isinstance(given, list | tuple) or (isinstance(given, np.ndarray) and given.ndim)):
        first = None if given is None else whole_number("seed", given, 0, 2**128)
        return [None] * count if first is None else list(range(first, first + count))
    if len(given) != count:
        raise InputError(f"seed must be one whole number, or {count} of them, not {len(given)}")
    return [None if each is None else whole_number("seed", each, 0, 2**128) for each in given]


class Chance:
    def __init__(self, worlds: int) -> None:
        self._keys = _mixed(np.arange(worlds, dtype=np.uint64) + np.uint64(secrets.randbits(63)))

    def seed(self, seeds: dict[int, int]) -> None:
        """By world."""
        folded = [(seed + (seed >> 64) * int(_GOLDEN)) % 2**64 for seed in seeds.values()]
        self._keys[list(seeds)] = _mixed(np.array(folded, np.uint64) + _GOLDEN)

    def next_episode(self, worlds: NDArray[np.intp]) -> Bits:
        """What it draws does not depend on how long the last one was. Gives its keys."""
        keys = self._keys[worlds] = _mixed(self._keys[worlds] + _GOLDEN)
        return keys

    def uniform(self, worlds: Any, stream: Any, count: int) -> Array:
        """(worlds, count), between 0 and 1. Within an episode, the same `stream` gives the same numbers."""
        streams = _mixed(
            self._keys[worlds] ^ (np.atleast_1d(stream).astype(np.uint64) + np.uint64(1)) * _GOLDEN
        )
        bits = _mixed(streams[:, None] + np.arange(1, count + 1, dtype=np.uint64) * _GOLDEN)
        return ((bits >> np.uint64(11)) + 0.5) / 2**53

    def normal(self, stream: NDArray, count: int) -> Array:
        """For every world."""
        from scipy.special import ndtri

        return ndtri(np.minimum(self.uniform(slice(None), stream, count), 1 - 1e-16))
