"""Prefix sums, and loops too light to be worth waking a CPU's threads for."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tsim.compute.lanes.arithmetic import Lanes, minimum
from tsim.compute.lanes.flow import Variable, loop, parallel, serial, spread, when
from tsim.compute.runtime import device
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.taichi import ti

_FAN = 128
_STRETCHES = _FAN**2


def spread_on_gpu() -> None:
    """Make the next top-level loop a parallel one on a GPU, and a plain one on a CPU."""
    if device.current().is_cpu:
        ti.loop_config(serialize=True)
    else:
        spread(1)


def scan_scratch() -> Buffer:
    return Buffer(_STRETCHES + _FAN, np.int32)


def scan(values: Buffer, count: Any, scratch: Buffer) -> None:
    """At a kernel's top level: replace each of the first `count` integers by the sum of those before it.

    A GPU sums stretches of them, and then runs of those sums: of a million, no loop is longer than 128.
    """
    if device.current().is_cpu:
        _accumulate(values, serial(0, count))
        return
    count = Lanes(ti.cast(count, ti.i32))

    def length() -> Lanes:
        return count // _STRETCHES + 1

    def indices(stretch: Lanes) -> Iterator[Lanes]:
        return loop(stretch * length(), minimum((stretch + 1) * length(), count))

    for stretch in parallel(0, _STRETCHES):
        scratch[stretch] = _sum(values, indices(stretch))
    for run in parallel(0, _FAN):
        scratch[run + _STRETCHES] = _sum(scratch, loop(run * _FAN, (run + 1) * _FAN))
    for stretch in parallel(0, _STRETCHES):
        with when(stretch * length() < count):
            run = stretch // _FAN
            before = _sum(scratch, loop(_STRETCHES, run + _STRETCHES)) + _sum(
                scratch, loop(run * _FAN, stretch)
            )
            _accumulate(values, indices(stretch), before)


def _sum(values: Buffer, indices: Iterator[Lanes]) -> Lanes:
    """With no store among them, a GPU makes its loads at once."""
    total = Variable[Any](0)
    for index in indices:
        total.value += Lanes(values[index])
    return total.value


def _accumulate(values: Buffer, indices: Iterator[Lanes], start: Any = 0) -> None:
    total = Variable[Any](start)
    for index in indices:
        value = Lanes(values[index])
        values[index] = total.value
        total.value += value
