"""Running lists of kernels' tasks side by side: each list on one thread, with no Python between its tasks.

A kernel's tasks hand values to each other through scratch memory of Taichi's runtime, and reach the threads
through it too. So each seat has a copy of the runtime, with scratch of its own and loops that stay on it.
"""

import ctypes
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tsim.compute.native.library import WORD, Library
from tsim.compute.native.relaunch import Relaunch

_RUNTIME_WORDS, _LOOP_IN_RUNTIME, _SCRATCH_IN_RUNTIME = 4407, 1036, 4109
"""The size of an `LLVMRuntime`, and the words that are its `parallel_for` and its `temporaries`."""
_SCRATCH_BYTES = 1 << 20
_SOURCE = """
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128"
%share = type void (i8*, i32, i32)
%context = type { i8*, i8*, i32, i8* }  ; The second is the runtime.
%entry = type { void (%context*)*, %context* }
%list = type { %entry*, i32*, i64 }  ; The next entry, the flag, and how many entries are left.
%work = type { i8**, %list* }  ; A runtime for each seat, and the lists.

define void @loop_alone(i8* %pool, i32 %shares, i32 %threads, i8* %loop, %share* %share) {
start:
  br label %ask
ask:
  %turn = phi i32 [0, %start], [%next, %do]
  %more = icmp slt i32 %turn, %shares
  br i1 %more, label %do, label %end
do:
  call void %share(i8* %loop, i32 0, i32 %turn)
  %next = add i32 %turn, 1
  br label %ask
end:
  ret void
}

define void @run_list(%work* %shared, i32 %seat, i32 %number) {
start:
  %own = alloca %context
  %work = load %work, %work* %shared
  %runtimes = extractvalue %work %work, 0
  %runtime_at = getelementptr i8*, i8** %runtimes, i32 %seat
  %runtime = load i8*, i8** %runtime_at
  %lists = extractvalue %work %work, 1
  %list_at = getelementptr %list, %list* %lists, i32 %number
  %list = load %list, %list* %list_at
  %first = extractvalue %list %list, 0
  %flag = extractvalue %list %list, 1
  %count = extractvalue %list %list, 2
  br label %ask
ask:
  %entry_at = phi %entry* [%first, %start], [%next, %do]
  %left = phi i64 [%count, %start], [%fewer, %do]
  %halted = load volatile i32, i32* %flag
  %clear = icmp eq i32 %halted, 0
  %some = icmp ne i64 %left, 0
  %more = and i1 %clear, %some
  br i1 %more, label %do, label %end
do:
  %entry = load %entry, %entry* %entry_at
  %task = extractvalue %entry %entry, 0
  %context_at = extractvalue %entry %entry, 1
  %context = load %context, %context* %context_at
  %moved = insertvalue %context %context, i8* %runtime, 1
  store %context %moved, %context* %own
  call void %task(%context* %own)
  %next = getelementptr %entry, %entry* %entry_at, i32 1
  %fewer = sub i64 %left, 1
  br label %ask
end:
  %left_at = getelementptr %list, %list* %list_at, i32 0, i32 2
  store i64 %left, i64* %left_at
  ret void
}
"""
_SHARE_OUT = ctypes.PYFUNCTYPE(None, WORD, ctypes.c_int, ctypes.c_int, ctypes.c_void_p, WORD)


class TaskList:
    """It stops as soon as a task has set the `flag`."""

    def __init__(self, launches: Sequence[Relaunch], flag: NDArray[np.int32]) -> None:
        self._launch_of = [number for number, launch in enumerate(launches) for _ in launch.tasks]
        self._entries = np.array(
            [(task, each.context) for each in launches for task in each.tasks], np.uint64
        )
        self.header = self._entries.ctypes.data, flag.ctypes.data, len(self._entries)

    def last_launch(self, left: int) -> int:
        """The number of the one that was under way when so many tasks were left."""
        return self._launch_of[-1 - left]


class Runner:
    """For the running Taichi, once the thread pool has taken over."""

    def __init__(self, inside: Library, threads: int) -> None:
        loop_alone, self._run_list = inside.functions(_SOURCE, b"loop_alone", b"run_list")
        original = (WORD * _RUNTIME_WORDS).from_address(inside.runtime)
        self._share_out = _SHARE_OUT(original[_LOOP_IN_RUNTIME])
        self._scratch = np.zeros((threads, _SCRATCH_BYTES), np.uint8)
        self._copies = np.tile(np.array(original, np.uint64), (threads, 1))
        self._copies[:, _LOOP_IN_RUNTIME] = loop_alone
        self._copies[:, _SCRATCH_IN_RUNTIME] = [own.ctypes.data for own in self._scratch]
        self._runtimes = (WORD * threads)(*(own.ctypes.data for own in self._copies))

    def run(self, lists: Sequence[TaskList]) -> list[int]:
        """The last launch that each began. Their flags must be clear, and no two may write one buffer."""
        headers = np.array([each.header for each in lists], np.uint64)
        work = (WORD * 2)(ctypes.addressof(self._runtimes), headers.ctypes.data)
        self._share_out(0, len(lists), 0, work, self._run_list)
        return list(map(TaskList.last_launch, lists, headers[:, 2].tolist()))
