"""Prefix sums, and loops too light to be worth waking a CPU's threads for."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tsim.compute import device, ti
from tsim.compute.buffers import Buffer
from tsim.compute.flow import Variable, loop, parallel, serial, spread
from tsim.compute.lanes import Lanes, minimum

_STRETCHES = 1024


def spread_on_gpu() -> None:
    """Make the next top-level loop a parallel one on a GPU, and a plain one on a CPU."""
    if device.current().is_cpu:
        ti.loop_config(serialize=True)
    else:
        spread(1)


def scan_scratch() -> Buffer:
    return Buffer(_STRETCHES, np.int32)


def scan(values: Buffer, count: Any, scratch: Buffer) -> None:
    """At a kernel's top level: replace each of the first `count` integers by the sum of those before it."""
    if device.current().is_cpu:
        _accumulate(values, serial(0, count))
        return
    count = Lanes(ti.cast(count, ti.i32))
    length = count // _STRETCHES + 1
    for stretch in parallel(0, _STRETCHES):
        scratch[stretch] = _accumulate(values, loop(stretch * length, minimum((stretch + 1) * length, count)))
    _accumulate(scratch, serial(0, _STRETCHES))
    for index in parallel(0, count):
        values[index] = Lanes(values[index]) + Lanes(scratch[index // length])


def _accumulate(values: Buffer, indices: Iterator[Lanes]) -> Lanes:
    total = Variable[Any](0)
    for index in indices:
        value = Lanes(values[index])
        values[index] = total.value
        total.value += value
    return total.value
