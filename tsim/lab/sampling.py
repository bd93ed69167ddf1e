"""The setups that a sweep tries: a grid, or an even scatter."""

import math
import warnings

import numpy as np
from numpy.typing import NDArray

from tsim.compute.runtime import memory
from tsim.constants import MAX_RUNS
from tsim.errors import InputError
from tsim.lab.ranges import Range


def _check_size(count: int, ranges: list[Range]) -> None:
    if not 1 <= count <= MAX_RUNS:
        raise InputError(f"a sweep takes from 1 to {MAX_RUNS:,} setups, not {count:,}")
    memory.require(count * (48 * len(ranges) + 200), f"the table of {count:,} setups")


def grid(ranges: list[Range]) -> NDArray[np.float64]:
    """Every combination, of shape (setups, keys). The last key changes fastest."""
    for each in ranges:
        if not each.values:
            example = f"{each.key}={each.low:g}:{each.high:g}:5"
            raise InputError(f"--vary {each.key}: needs a count, as in {example}, or else --samples")
    _check_size(math.prod(len(each.values) for each in ranges), ranges)
    columns = [np.array(each.values) for each in ranges]
    rows = np.arange(math.prod(map(len, columns)))
    for place in reversed(range(len(columns))):
        rows, index = np.divmod(rows, len(columns[place]))
        columns[place] = columns[place][index]
    return np.column_stack(columns)


def sobol(ranges: list[Range], count: int, seed: int) -> NDArray[np.float64]:
    """Points that fill the ranges more evenly than random ones. A key with a count or a list keeps to it."""
    from scipy.stats import qmc

    _check_size(count, ranges)
    with warnings.catch_warnings(action="ignore"):  # That a power of two would be more even still.
        fractions = qmc.Sobol(len(ranges), seed=seed).random(count).T
    return np.column_stack(
        [
            np.array(each.values)[(part * len(each.values)).astype(int)] if each.values else each.at(part)
            for each, part in zip(ranges, fractions, strict=True)
        ]
    )
