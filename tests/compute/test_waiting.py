import sys
import threading
import time

import numpy as np
import pytest

from tsim.compute import device, waiting
from tsim.compute.buffers import Buffer
from tsim.compute.flow import serial
from tsim.compute.kernels import kernel


def test_the_watcher_goes_on_while_work_is_done_aside():
    seen, enough = [], threading.Event()

    def show(progress):
        seen.append(progress.seconds)
        if len(seen) == 3:
            enough.set()

    with waiting.watched(show):
        assert waiting.aside(lambda: enough.wait(60))
    assert seen == sorted(seen)


def test_a_watcher_that_gives_up_still_waits_for_the_work():
    begun, done = threading.Event(), []

    def show(progress):
        begun.set()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), waiting.watched(show):
        waiting.aside(lambda: (begun.wait(60), time.sleep(0.05), done.append(True)))
    assert done


def test_a_watched_kernel_is_compiled_aside_and_runs_once(monkeypatch):
    def add(values):
        for index in serial(0, values.shape[0]):
            values[index] = values[index] + index

    add.__module__, values, asides, usual = "tsim.simulation.step", Buffer(4, np.int32), [], waiting.aside
    monkeypatch.setattr(waiting, "aside", lambda work: asides.append(usual(work)))
    with waiting.watched(lambda progress: None) as progress:
        kernel(add)(values)
    assert values.read().tolist() == [0, 1, 2, 3]
    assert progress.steps == ["Compiling the physics", "Making machine code"]
    if sys.platform == "linux" and device.current().is_cpu:
        assert len(asides) == 2, "Taichi's symbols were found"
