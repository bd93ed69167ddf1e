"""Queues of launches that run side by side, each on one of a CPU's threads. It needs the native helpers.

A small simulation cannot keep the threads busy, and Python takes as long to launch its kernels as they run.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from tsim.compute.native import library
from tsim.compute.native.relaunch import Relaunch
from tsim.compute.native.task_lists import Runner, TaskList
from tsim.compute.runtime import device
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import Launch


class LaunchQueue:
    """Launches in order. On a CPU, one that sets the `flag` in its last task ends the queue there."""

    def __init__(self, launches: Sequence[Launch], flag: Buffer | None) -> None:
        self.launches, self._distinct = launches, set(launches)
        self._flag = flag.read() if flag else np.zeros(1, np.int32)
        self._ready: dict[Launch, Relaunch] = {}
        self._tasks: TaskList | None = None
        self._layouts = -1

    def tasks(self) -> TaskList | None:
        """None until each launch has been made with its buffers where they now are."""
        if self._layouts != Buffer.layouts:
            ready = {launch: again for launch in self._distinct if (again := launch.again())}
            if len(ready) < len(self._distinct):
                return None
            if ready != self._ready:
                self._tasks = TaskList([ready[launch] for launch in self.launches], self._flag)
            self._ready, self._layouts = ready, Buffer.layouts
        return self._tasks

    def run(self) -> int:
        """By itself, on all threads. It gives the number of the last launch that it made."""
        for number, launch in enumerate(self.launches):
            launch()
            if self._flag[0]:
                return number
        return len(self.launches) - 1


@cache
def _runner() -> Runner | None:
    inside = library.find()
    return Runner(inside, device.current().threads) if inside else None


device.before_restart.append(_runner.cache_clear)


def available() -> bool:
    return _runner() is not None


def run_side_by_side(queues: Sequence[LaunchQueue]) -> list[int]:
    """As `run` of each. Their flags must be clear, and no two may write the same buffer."""
    with device.using():
        device.use_threads(device.current().threads)
        runner = _runner()
        ready = {queue: tasks for queue in queues if runner and (tasks := queue.tasks())}
        lasts = dict(zip(ready, runner.run(list(ready.values())), strict=True)) if runner and ready else {}
        return [lasts[queue] if queue in lasts else queue.run() for queue in queues]
