"""Running a parallel loop that has only one share on the calling thread.

Taichi wakes its threads and waits for them at every parallel loop, however short: 25 to 60 µs. A race's frame
has a dozen such loops, each a few µs of work. A serial twin of each kernel would double the compiling.
"""

from tsim.compute import internals

_SOURCE = """
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128"
%task = type void (i8*, i32, i32)
%waker = type void (i8*, i32, i32, i8*, %task*)

define void @run_loop(i8* %pool, i32 %shares, i32 %threads, i8* %loop, %task* %run_share) {{
  switch i32 %shares, label %many [i32 0, label %done  i32 1, label %one]
one:
  call void %run_share(i8* %loop, i32 0, i32 0)
  br label %done
many:
  %wake = inttoptr i64 {wake_threads} to %waker*
  call void %wake(i8* %pool, i32 %shares, i32 %threads, i8* %loop, %task* %run_share)
  br label %done
done:
  ret void
}}
"""
_RUNTIME_WORDS = 1100
"""The runtime's pointer to the function that wakes the threads lies within so many."""


def keep_on_calling_thread() -> None:
    if inside := internals.find():
        usual = inside.symbols["wake_threads"]
        for index, word in enumerate(words := (internals.WORD * _RUNTIME_WORDS).from_address(inside.runtime)):
            if word == usual:
                words[index] = inside.function(_SOURCE.format(wake_threads=usual), b"run_loop")
