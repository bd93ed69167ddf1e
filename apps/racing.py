"""Races and rallies in the terminal, and their results."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.progress import Progress
from rich.table import Table

from tsim.apps import options
from tsim.apps.windowed import compiling
from tsim.constants import FRAME_RATE

if TYPE_CHECKING:
    from tsim.game.event import Event
    from tsim.game.plan import Plan
    from tsim.game.race import Race


def record(race: "Race | None", path: Path | None) -> None:
    from tsim.game import storage

    if race and path:
        storage.keep(path, race.replay().save)
        options.notes.print(f"Wrote {path}", soft_wrap=True)


def run_race(plan: "Plan", path: Path | None, title: str = "Racing") -> "Race":
    """Ctrl-C ends it, with the recording saved as far as it got."""
    from tsim.game.race import Race

    with compiling("Getting ready"):
        race = Race(plan, driverless=True, recorded=path is not None, watched=False)
    try:
        with Progress(console=options.notes, transient=True, disable=not options.notes.is_terminal) as bar:
            task = bar.add_task(title, total=race.distance)
            while not race.over:
                for _ in range(FRAME_RATE):
                    race.step()
                bar.update(task, completed=max(float(race.dash.progress.mean()), 0))
    finally:
        record(race, path)
    return race


def race_document(race: "Race | None") -> dict[str, Any]:
    if race is None:
        return {"results": []}
    results = [asdict(result) for result in race.results()]
    plan = race.plan
    return {"stage": plan.stage.name, "laps": plan.laps, "length_m": race.distance, "results": results}


def race_table(race: "Race") -> Table:
    from tsim.game.dash import clock_text

    title = f"{race.plan.stage.name}, {race.distance / 1000:.2f} km"
    table = Table("", "driver", "car", title=title, title_justify="left", box=None)
    for heading in ("time", "km/h", "recoveries"):
        table.add_column(heading, justify="right")
    for result in race.results():
        time, speed = "did not finish", ""
        if result.finished:
            time, speed = clock_text(result.time_s), f"{3.6 * race.distance / result.time_s:.1f}"
        table.add_row(str(result.position), result.name, result.car, time, speed, str(result.recoveries))
    return table


def run_event(make: "Callable[[list[str], bool], Event]", path: Path | None) -> "Event":
    """Only the last stage is recorded."""
    remarks: list[str] = []

    def tell() -> None:
        while remarks:
            options.notes.print(f"tsim: {remarks.pop(0)}", soft_wrap=True)

    event = make(remarks, True)
    remarks += [f"going on with this rally after stage {event.done}"] * (event.done > 0)
    tell()
    while not event.over:
        number, stages = event.done + 1, event.rules.stages
        plan = event.plan(event.stage())
        event.conclude(run_race(plan, path if number == stages else None, f"Stage {number} of {stages}"))
        tell()
    return event


def event_document(event: "Event") -> dict[str, Any]:
    results = [asdict(standing) for standing in event.standings()]
    return {"stages": event.rules.stages, "stages_done": event.done, "results": results}


def event_table(event: "Event") -> Table:
    from tsim.game.dash import clock_text

    title = f"Standings after stage {event.done} of {event.rules.stages}"
    table, shown = (
        Table("", "driver", "car", title=title, title_justify="left", box=None),
        range(event.done)[-4:],
    )
    for heading in (*(f"stage {index + 1}" for index in shown), "total"):
        table.add_column(heading, justify="right")
    for each in event.standings():
        times = ["retired" if at + 1 in each.retired else clock_text(each.stage_times_s[at]) for at in shown]
        table.add_row(str(each.position), each.name, each.car, *times, clock_text(each.time_s))
    return table
