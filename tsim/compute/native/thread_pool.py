"""The threads of a CPU's parallel loops, in place of Taichi's own.

Taichi wakes its threads at every such loop and sleeps until they end, which takes 25 to 60 µs, and any thread
may get any share. Here the caller works too, and the others watch for the next loop for a while before they
sleep. Each has a *seat*, with a run of the shares that it takes first, so its data stays in its own cache
from loop to loop. Then it takes what is left of the other runs, so nobody waits for a thread that is late.
"""

import atexit
import ctypes
import threading
from typing import Any

from tsim.compute.native import library

_PATIENCE = 3_000_000
"""Clock cycles, about 1 ms, for which a thread watches: enough for Python to set a frame's controls."""
_RUNTIME_WORDS = 1100
"""The runtime's pointer to the function that wakes the threads lies within so many."""
_SOURCE = """
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128"
%task = type void (i8*, i32, i32)
%run = type {{ i64, [7 x i64] }}  ; A seat's next share in the low half, and its end in the high.
@loops = internal global i32 0, align 64  ; How many have begun.
@seats = internal global i32 {threads}  ; Those in use.
@dismissed = internal global i32 0
@shared_cycles = internal global i64 0  ; Spent in loops of several shares.
@sleepers = internal global i32 0
@loop = internal global i8* null
@task = internal global %task* null
@unfinished = internal global i32 0, align 64
@runs = internal global [{threads} x %run] zeroinitializer, align 64
declare i64 @llvm.readcyclecounter()

define internal void @futex(i32* %word, i64 %operation, i32 %value) {{
  call i64 (i64, ...) inttoptr (i64 {syscall} to i64 (i64, ...)*)
    (i64 202, i32* %word, i64 %operation, i32 %value, i64 0)
  ret void
}}

define internal void @give_way() {{
  call i32 inttoptr (i64 {sched_yield} to i32 ()*)()
  ret void
}}

define internal i64* @run_of(i32 %seat) {{
  %run = getelementptr [{threads} x %run], [{threads} x %run]* @runs, i32 0, i32 %seat, i32 0
  ret i64* %run
}}

; A share that is claimed keeps its loop alive, so the loop is read only then.
define internal void @work(i32 %seat) {{
start:
  br label %claim
claim:
  %turn = phi i32 [0, %start], [%turn, %do], [%next_turn, %move_on]
  %done = phi i32 [0, %start], [%one_more, %do], [%done, %move_on]
  %ahead = add i32 %seat, %turn
  %owner = urem i32 %ahead, {threads}
  %run = call i64* @run_of(i32 %owner)
  %halves = atomicrmw add i64* %run, i64 1 seq_cst
  %high = lshr i64 %halves, 32
  %share = trunc i64 %halves to i32
  %end = trunc i64 %high to i32
  %claimed = icmp ult i32 %share, %end
  br i1 %claimed, label %do, label %move_on
do:
  %task = load %task*, %task** @task
  %loop = load i8*, i8** @loop
  call void %task(i8* %loop, i32 %seat, i32 %share)
  %one_more = add i32 %done, 1
  br label %claim
move_on:
  %next_turn = add i32 %turn, 1
  %more = icmp ult i32 %next_turn, {threads}
  br i1 %more, label %claim, label %report
report:
  atomicrmw sub i32* @unfinished, i32 %done seq_cst
  ret void
}}

define void @run_loop(i8* %pool, i32 %shares, i32 %threads, i8* %loop, %task* %task) {{
  switch i32 %shares, label %many [i32 0, label %end  i32 1, label %one]
one:
  call void %task(i8* %loop, i32 0, i32 0)
  br label %end
many:
  %began = call i64 @llvm.readcyclecounter()
  store i8* %loop, i8** @loop
  store %task* %task, %task** @task
  store atomic i32 %shares, i32* @unfinished seq_cst, align 4
  %count = zext i32 %shares to i64
  %seats = load atomic i32, i32* @seats acquire, align 4
  %among = zext i32 %seats to i64
  %spare = sub i64 %among, 1
  br label %deal
deal:
  %seat = phi i32 [0, %many], [%next_seat, %deal]
  %first = phi i64 [0, %many], [%stop, %deal]
  %next_seat = add i32 %seat, 1
  %dealt = zext i32 %next_seat to i64
  %scaled = mul i64 %count, %dealt
  %rounded = add i64 %scaled, %spare
  %stop = udiv i64 %rounded, %among
  %high = shl i64 %stop, 32
  %halves = or i64 %high, %first
  %run = call i64* @run_of(i32 %seat)
  store atomic i64 %halves, i64* %run release, align 8
  %more = icmp ult i32 %next_seat, %seats
  br i1 %more, label %deal, label %begin
begin:
  call void @announce()
  call void @work(i32 0)
  br label %look
look:
  %left = load atomic i32, i32* @unfinished acquire, align 4
  %finished = icmp eq i32 %left, 0
  br i1 %finished, label %count_time, label %wait
count_time:
  %ended = call i64 @llvm.readcyclecounter()
  %took = sub i64 %ended, %began
  atomicrmw add i64* @shared_cycles, i64 %took monotonic
  br label %end
wait:
  call void @give_way()
  br label %look
end:
  ret void
}}

define internal void @announce() {{
  atomicrmw add i32* @loops, i32 1 seq_cst
  %sleepers = load atomic i32, i32* @sleepers seq_cst, align 4
  %any = icmp ne i32 %sleepers, 0
  br i1 %any, label %wake, label %end
wake:
  call void @futex(i32* @loops, i64 129, i32 {threads})  ; FUTEX_WAKE_PRIVATE
  br label %end
end:
  ret void
}}

define void @serve(i32 %seat) {{
start:
  br label %serve
serve:
  %seen = load atomic i32, i32* @loops acquire, align 4
  %dismissed = load atomic i32, i32* @dismissed acquire, align 4
  %over = icmp ne i32 %dismissed, 0
  br i1 %over, label %end, label %ask
ask:
  %seats = load atomic i32, i32* @seats acquire, align 4
  %wanted = icmp ult i32 %seat, %seats
  br i1 %wanted, label %help, label %rest
rest:
  call void @futex(i32* @seats, i64 128, i32 %seats)
  br label %serve
help:
  call void @work(i32 %seat)
  %since = call i64 @llvm.readcyclecounter()
  br label %watch
watch:
  call void @give_way()
  %loops = load atomic i32, i32* @loops acquire, align 4
  %another = icmp ne i32 %loops, %seen
  br i1 %another, label %serve, label %idle
idle:
  %now = call i64 @llvm.readcyclecounter()
  %waited = sub i64 %now, %since
  %patient = icmp ult i64 %waited, {patience}
  br i1 %patient, label %watch, label %sleep
sleep:
  atomicrmw add i32* @sleepers, i32 1 seq_cst
  call void @futex(i32* @loops, i64 128, i32 %seen)  ; FUTEX_WAIT_PRIVATE
  atomicrmw sub i32* @sleepers, i32 1 seq_cst
  br label %serve
end:
  ret void
}}

define void @limit(i32 %seats) {{
  store atomic i32 %seats, i32* @seats seq_cst, align 4
  call void @futex(i32* @seats, i64 129, i32 {threads})
  ret void
}}

define i64 @cycles(i32 %only_shared) {{
  %all = call i64 @llvm.readcyclecounter()
  %shared = load i64, i64* @shared_cycles
  %only = icmp ne i32 %only_shared, 0
  %answer = select i1 %only, i64 %shared, i64 %all
  ret i64 %answer
}}

define void @dismiss(i32 %unused) {{
  store atomic i32 1, i32* @dismissed seq_cst, align 4
  call void @limit(i32 {threads})
  call void @announce()
  ret void
}}
"""


_entries: dict[str, Any] = {}
_helpers: list[threading.Thread] = []


def take_over(threads: int) -> list[int] | None:
    """Start all but the first of so many threads, and give their ids; or None if Taichi keeps its own."""
    if not (inside := library.find()):
        return None
    words = (library.WORD * _RUNTIME_WORDS).from_address(inside.runtime)
    place, libc = list(words).index(inside.symbols["wake_threads"]), ctypes.CDLL(None)
    system = {name: ctypes.cast(libc[name], ctypes.c_void_p).value for name in ("syscall", "sched_yield")}
    source = _SOURCE.format(threads=threads, patience=_PATIENCE, **system)
    names = ("serve", "limit", "dismiss", "cycles")
    words[place], *addresses = inside.functions(source, b"run_loop", *map(str.encode, names))
    _entries.update(zip(names, map(ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int), addresses), strict=True))
    for seat in range(1, threads):
        _helpers.append(threading.Thread(target=_entries["serve"], args=(seat,), daemon=True))
        _helpers[-1].start()
    return [helper.native_id or 0 for helper in _helpers]


def limit(threads: int) -> None:
    """Between loops: use only so many from now on. Taichi's own threads cannot be told."""
    if _helpers:
        _entries["limit"](threads)


def cycles() -> tuple[int, int] | None:
    """The processor's clock, and how much of it has passed in loops that the threads shared."""
    return (_entries["cycles"](0), _entries["cycles"](1)) if _helpers else None


@atexit.register
def stop() -> None:
    """Before Taichi frees the code that they run."""
    if _helpers:
        _entries["dismiss"](0)
    while _helpers:
        _helpers.pop().join()
