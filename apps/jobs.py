"""What the long jobs share: where they run, their files and their progress bar."""

import itertools
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Annotated

import numpy as np
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from typer import Argument, Option

from tsim.apps import options
from tsim.constants import MAX_RUNS
from tsim.errors import TsimError
from tsim.io.arguments import whole_number
from tsim.lab.jobs import InProcess, Job, Runner
from tsim.lab.journal import Journal
from tsim.lab.trials import RESULT

Car = Annotated[str, Argument(metavar="CAR", help="A preset or a setup file.")]
Laps = Annotated[int, Option(help="Of a circuit, from a standing start.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Spread the work over this Dask scheduler's workers.")
]
Batch = Annotated[
    int | None, Option(help="The most cars to drive at once. By default, what suits the device.")
]


def say(text: str) -> None:
    options.notes.print(text, soft_wrap=True)


def unused(stem: str, *suffixes: str) -> Path:
    """A name in this folder that is free with each of the suffixes, for output that the user did not name."""
    plain = "".join(letter if letter.isalnum() or letter in "-_" else "_" for letter in stem)[:100]
    names = (plain + (f"-{number}" if number > 1 else "") for number in itertools.count(1))
    free = next(name for name in names if not any(os.path.lexists(name + suffix) for suffix in suffixes))
    return Path(free + suffixes[0])


@contextmanager
def claiming(named: Path | None, stem: str, *suffixes: str) -> Iterator[Path]:
    """The file to write now: the one that the user `named`, or an unused one that no other job can take."""
    if named:
        yield named
        return
    while True:
        with suppress(FileExistsError):
            (path := unused(stem, *suffixes)).touch(exist_ok=False)
            break
    try:
        yield path
    finally:
        if not path.stat().st_size:
            path.unlink()


@contextmanager
def running(
    out: Path,
    name: str,
    runs: int,
    device: str,
    scheduler: str | None,
    batch: int | None,
    kind: np.dtype = RESULT,
) -> Iterator[Job]:
    """A job of so many runs. Its journal lies beside `out`, until the block ends with nothing gone wrong."""
    if batch is not None:
        whole_number("--batch", batch, 1, MAX_RUNS)
    journal = Journal(out.with_name(f"tsim-{name}.partial"), kind)
    with ExitStack() as stack:
        runner: Runner
        if scheduler is None:
            runner = InProcess(device)
        else:
            from tsim.lab.cluster import connect

            runner = stack.enter_context(connect(scheduler, device, say))
        say(f"{runs:,} runs on {runner}" + (f", resuming after {len(journal):,}" if len(journal) else ""))
        job = Job(runner, journal, batch)
        job.progress = stack.enter_context(_bar(runs))
        try:
            yield job
        except (KeyboardInterrupt, TsimError, OSError, MemoryError):
            if len(journal):
                say(f"Stopped. {journal.path} keeps {len(journal):,} runs, and the same command resumes")
            raise
    journal.discard()


@contextmanager
def _bar(runs: int) -> Iterator[Callable[[float], None]]:
    """In a log file, a line for each tenth."""
    columns = TextColumn("Driving"), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    live, tenths = options.notes.is_terminal, 0
    with Progress(
        *columns, console=options.notes, transient=True, disable=not live, redirect_stdout=False
    ) as bar:
        task = bar.add_task("", total=runs)

        def show(done: float) -> None:
            nonlocal tenths
            bar.update(task, completed=done)
            if not live and tenths < int(10 * done / runs) and bar.tasks[0].elapsed > 10:  # type: ignore[operator]
                tenths = int(10 * done / runs)
                say(f"{tenths}0% done")

        yield show
