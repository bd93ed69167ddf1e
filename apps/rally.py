"""`tsim rally`: race in split screen, or watch computer drivers race in the terminal."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from rich.progress import Progress
from rich.table import Table
from typer import Option

from tsim.apps import logs, options
from tsim.apps.stage_loading import load_stage
from tsim.apps.windowed import compiling, saving
from tsim.constants import FRAME_RATE, MAX_OPPONENTS, MAX_RACE_LAPS, MAX_VIEWS
from tsim.errors import InputError

if TYPE_CHECKING:
    from tsim.game.race import Plan, Race
    from tsim.ui.window.window import Window

STAGE_HELP = "A preset, or a stage or road file. With it, there is no menu."
CAR_HELP = "A preset or a setup file. Repeat it: players, then opponents, take the cars in turn."


def rally(
    stage: Annotated[str | None, Option(help=STAGE_HELP)] = None,
    car: Annotated[list[str] | None, Option(help=CAR_HELP, show_default="rally_awd")] = None,
    players: Annotated[
        int | None, Option(min=0, max=MAX_VIEWS, help="People who drive.", show_default="2")
    ] = None,
    opponents: Annotated[
        int | None, Option(min=0, max=MAX_OPPONENTS, help="Computer drivers.", show_default="3")
    ] = None,
    laps: Annotated[
        int | None, Option(min=1, max=MAX_RACE_LAPS, help="Laps of a circuit.", show_default="1")
    ] = None,
    headless: Annotated[bool, Option("--headless", help="No window: the computer drives every car.")] = False,
    record: Annotated[Path | None, Option(metavar="FILE", help="Save the race, for tsim replay.")] = None,
    ghost: Annotated[str | None, Option(metavar="LOG", help="Race a log's ghost. It needs --stage.")] = None,
    channel: logs.Channels = None,
    route: options.Route = None,
    scale: options.Scale = 1.0,
    min_radius: options.MinRadius = None,
    device: options.Device = "auto",
    seed: options.Seed = 0,
    renderer: options.Renderer = "auto",
    frames: options.Frames = None,
    screenshot: options.Screenshot = None,
    json: options.Json = False,
) -> None:
    """Race in split screen, with a panel that tunes the car as it drives.

    Player 1 drives with W, A, S, D and Space; player 2 with the arrows and right Ctrl. Esc pauses.

    Example: tsim rally --stage snow --players 1 --opponents 7
    """
    from tsim.compute.runtime import device as devices
    from tsim.game.race import Plan
    from tsim.game.replay import SUFFIX
    from tsim.game.settings import LastRace
    from tsim.vehicle.setup import CarSetup

    options.check_output("--record", record, (SUFFIX,), stage or "")
    if headless and screenshot:
        raise InputError("--screenshot needs a window, so it cannot go with --headless")
    if ghost and not stage:
        raise InputError("--ghost needs --stage: give the log itself there, to race on its own road")
    flags = {"stage": stage, "cars": car and tuple(car), "laps": laps}
    flags |= {"players": players, "opponents": opponents}
    given = {name: value for name, value in flags.items() if value not in (None, [])}
    wishes = LastRace().model_copy(update=given)
    setups = tuple(CarSetup.load(name) for name in wishes.cars)

    def make_plan() -> Plan:
        road = load_stage(wishes.stage, route, scale, min_radius, setups)
        return Plan(
            road,
            setups,
            wishes.players,
            wishes.opponents,
            wishes.laps,
            seed,
            device,
            logs.on_stage(ghost, channel, road),
        )

    plan = None if stage is None else make_plan()
    options.notes.print(f"Simulating on {devices.start(device, small=True)}")
    window = None if headless else _open(renderer, frames, screenshot)
    with saving():
        if window is None:
            race: Race | None = _race_in_terminal(plan or make_plan(), record)
        else:
            with window:
                race = _play(window, plan, given, device, seed)
            _record(race, record)
    if json:
        options.print_json(_document(race))
    elif race and (window is None or race.over):
        options.out.print(_table(race))


def _open(renderer: str, frames: int | None, screenshot: Path | None) -> "Window | None":
    from tsim.errors import NoDisplayError
    from tsim.ui.window.opening import open_window

    try:
        return open_window("tsim rally", renderer=renderer, frames=frames, screenshot=screenshot)
    except NoDisplayError as error:
        if screenshot:
            raise
        options.notes.print(f"tsim: {error}. The computer drives every car, in the terminal.", soft_wrap=True)
        return None


def _play(
    window: "Window", plan: "Plan | None", given: dict[str, Any], device: str, seed: int
) -> "Race | None":
    """Gives the last race that was started."""
    from tsim.ui.game.menu_screen import MenuScreen, Options
    from tsim.ui.game.race_screen import RaceScreen
    from tsim.ui.session import Session

    session = Session(window)

    def menu() -> MenuScreen:
        wishes = session.settings.race.model_copy(update=given)
        return MenuScreen(session, wishes, Options(device, seed), plan.stage if plan else None)

    session.run(lambda: RaceScreen(session, plan, menu) if plan else menu())
    return session.race


def _record(race: "Race | None", path: Path | None) -> None:
    from tsim.game import storage

    if race and path:
        storage.keep(path, race.replay().save)
        options.notes.print(f"Wrote {path}", soft_wrap=True)


def _race_in_terminal(plan: "Plan", record: Path | None) -> "Race":
    """Ctrl-C ends it, with the recording saved as far as it got."""
    from tsim.game.race import Race

    with compiling("Getting ready"):
        race = Race(plan, driverless=True, recorded=record is not None, watched=False)
    try:
        with Progress(console=options.notes, transient=True, disable=not options.notes.is_terminal) as bar:
            task = bar.add_task("Racing", total=race.distance)
            while not race.over:
                for _ in range(FRAME_RATE):
                    race.step()
                bar.update(task, completed=max(float(race.dash.progress.mean()), 0))
    finally:
        _record(race, record)
    return race


def _document(race: "Race | None") -> dict[str, Any]:
    if race is None:
        return {"results": []}
    results = [asdict(result) for result in race.results()]
    plan = race.plan
    return {"stage": plan.stage.name, "laps": plan.laps, "length_m": race.distance, "results": results}


def _table(race: "Race") -> Table:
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
