"""`tsim rally`: race in split screen, or watch computer drivers race in the terminal."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from tsim.apps import logs, options, racing
from tsim.apps.stage_loading import load_stage
from tsim.apps.windowed import saving
from tsim.constants import MAX_EVENT_STAGES, MAX_OPPONENTS, MAX_RACE_LAPS, MAX_VIEWS
from tsim.errors import InputError, one_of

if TYPE_CHECKING:
    from tsim.game.event import Event
    from tsim.game.plan import Plan
    from tsim.ui.game.menu_screen import Options
    from tsim.ui.session import Screen, Session
    from tsim.ui.window.window import Window

EVENT_HELP = "A rally of so many stages against the clock. The same command goes on with one that was left."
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
    event: Annotated[int | None, Option(metavar="N", min=1, max=MAX_EVENT_STAGES, help=EVENT_HELP)] = None,
    difficulty: Annotated[
        str | None, Option(help="Of the opponents: easy, medium, hard or mixed.", show_default="mixed")
    ] = None,
    damage: Annotated[bool, Option("--damage", help="Blows harm the cars.")] = False,
    policy: Annotated[
        str | None, Option(metavar="MODULE:FUNCTION", help="Your function drives the first opponent's car.")
    ] = None,
    mute: options.Mute = False,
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
    from tsim.game.event import Event, Rules, absolute
    from tsim.game.plan import DIFFICULTIES, Plan
    from tsim.game.policy import Policy
    from tsim.game.replay import SUFFIX
    from tsim.game.settings import LastRace
    from tsim.io.values import validate
    from tsim.vehicle.setup import CarSetup

    options.check_output("--record", record, (SUFFIX,), stage or "")
    if headless and screenshot:
        raise InputError("--screenshot needs a window, so it cannot go with --headless")
    if ghost and not stage:
        raise InputError("--ghost needs --stage: give the log itself there, to race on its own road")
    if ghost and event:
        raise InputError("--ghost is for a single race, so it cannot go with --event")
    flags = {"stage": stage, "cars": car and tuple(car), "laps": laps, "damage": damage or None}
    flags |= {"players": players, "opponents": opponents, "difficulty": difficulty}
    given = {name: value for name, value in flags.items() if value not in (None, [])}
    wishes = LastRace().model_copy(update=given)
    one_of("difficulty", wishes.difficulty, DIFFICULTIES)
    setups = tuple(CarSetup.load(name) for name in wishes.cars)
    learnt = None if policy is None else Policy.load(policy)
    field = wishes.model_dump(include={"players", "opponents", "laps", "damage", "difficulty"}) | {
        "seed": seed
    }

    def make_plan() -> Plan:
        road = load_stage(wishes.stage, route, scale, min_radius, setups)
        return Plan(
            road, setups, **field, device=device, ghost=logs.on_stage(ghost, channel, road), policy=learnt
        )

    def make_event(remarks: list[str], driverless: bool) -> Event:
        rules = field | {"stages": event, "cars": [absolute(name, "car") for name in wishes.cars]}
        rules |= {"policy": learnt.source if learnt else "", "driverless": driverless}
        if stage:
            rules |= {"road": absolute(stage, "stage"), "route": route or "", "scale": scale}
            rules |= {"min_radius": min_radius or 0.0}
        return Event(validate(Rules, rules), remarks, device)

    plan = None if stage is None else make_plan()
    options.notes.print(f"Simulating on {devices.start(device, small=True)}")
    window = None if headless else _open(renderer, frames, screenshot)
    with saving():
        if window is None and event:
            race, rally = None, racing.run_event(make_event, record)
        elif window is None:
            race, rally = racing.run_race(plan or make_plan(), record), None
        else:
            with window:
                from tsim.ui.game.menu_screen import Options
                from tsim.ui.session import Session

                session = Session(window, muted=mute)
                try:
                    _play(session, plan, make_event if event else None, given, Options(device, seed, learnt))
                finally:
                    racing.record(session.race, record)
            race = session.race
            rally = session.event if race is None or race.plan.leg else None
    if json:
        options.print_json(racing.event_document(rally) if rally else racing.race_document(race))
    elif rally and rally.done:
        options.out.print(racing.event_table(rally))
    elif race and (window is None or race.over):
        options.out.print(racing.race_table(race))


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
    session: "Session",
    plan: "Plan | None",
    make_event: "Callable[[list[str], bool], Event] | None",
    given: dict[str, Any],
    fixed: "Options",
) -> None:
    from tsim.ui.game.event_screen import EventScreen
    from tsim.ui.game.menu_screen import MenuScreen
    from tsim.ui.game.race_screen import RaceScreen

    def menu() -> MenuScreen:
        wishes = session.settings.race.model_copy(update=given)
        return MenuScreen(session, wishes, fixed, plan.stage if plan else None)

    def first() -> "Screen":
        if make_event:
            return EventScreen(session, make_event(session.remarks, False), menu)
        return RaceScreen(session, plan, menu) if plan else menu()

    session.run(first)
