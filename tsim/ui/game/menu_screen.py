"""The start menu, over a race that the computer drives on the chosen stage."""

import os
import secrets
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from imgui_bundle import imgui

from tsim.compute.runtime.progress import aside
from tsim.constants import MAX_EVENT_STAGES, MAX_OPPONENTS, MAX_RACE_LAPS, MAX_VIEWS, ORDINARY_ROAD_WIDTH
from tsim.errors import InputError
from tsim.game.clock import Clock
from tsim.game.decoration_process import Setting
from tsim.game.event import Event, Rules, absolute, latest_unfinished
from tsim.game.plan import DIFFICULTIES, Plan
from tsim.game.policy import Policy
from tsim.game.race import Race
from tsim.game.settings import LastRace
from tsim.io import presets
from tsim.render.camera import Follow, View, along_the_road
from tsim.render.poses import Cast, Poses
from tsim.render.renderer import Renderer
from tsim.stage.biomes import BIOMES
from tsim.stage.stage import Stage
from tsim.ui.game.controls_page import ControlsPage, Page
from tsim.ui.game.event_screen import EventScreen
from tsim.ui.game.race_screen import RaceScreen
from tsim.ui.game.sound_page import SoundPage
from tsim.ui.session import Screen, Session
from tsim.ui.window.file_picker import FilePicker
from tsim.ui.window.picture import Picture
from tsim.ui.window.theme import literal
from tsim.ui.window.widgets import buttons, card, choice, count, field, main_button, typed_path
from tsim.vehicle.setup import CarSetup
from tsim.vehicle.spans import min_radius_for

_GENERATED, _FILE = "", "\0"
_STAGE_KEYS = {"stage", "seed", "biome", "length", "closed"}
_ROAD_FILES = (".gpx", ".kml", ".kmz", ".tcx", ".fit", ".geojson", ".csv", ".vbo", ".toml")


@dataclass(frozen=True)
class Options:
    """What the command line says and the menu does not ask."""

    device: str = "auto"
    seed: int = 0
    policy: Policy | None = None


def _title(name: str) -> str:
    return Path(name).name if Path(name).is_absolute() else name.replace("_", " ")


class MenuScreen:
    def __init__(
        self, session: Session, wishes: LastRace, options: Options, stage: Stage | None = None
    ) -> None:
        """`stage` is the one that the wishes name, if it is at hand."""
        self._session, self._options = session, options
        self.wishes = wishes.model_copy(update={"cars": tuple(absolute(car, "car") for car in wishes.cars)})
        self._cars = list(
            dict.fromkeys([*presets.names("car"), *self.wishes.cars, *filter(None, [wishes.opponent_car])])
        )
        self._page: Page | None = None
        self._unfinished = latest_unfinished(session.remarks)
        self._backdrop: Race | None = None
        self._clock, self._camera = Clock(), Follow()
        try:
            self._show(self.wishes, stage)
        except InputError as error:
            session.remarks.append(str(error))
            self._show(self.wishes.model_copy(update={"stage": LastRace().stage}))

    def _show(self, wishes: LastRace, stage: Stage | None = None) -> Screen:
        """Load the stage that is wished for. Until that has worked, nothing changes."""
        stage = stage or aside(lambda: self._build(wishes))
        extra = LastRace().cars[0] if stage._usual_width >= ORDINARY_ROAD_WIDTH else "model_car"
        plan = Plan(stage, (CarSetup.load(extra),), 0, 4, device=self._options.device)
        self._plan, self._renderer = plan, Renderer(stage, Cast())
        self._renderer.warm_up()
        if self._backdrop:
            self._start_backdrop()
        self.stage, self._loaded = stage, wishes.model_dump(include=_STAGE_KEYS)
        self.wishes = wishes.model_copy(update={"stage": wishes.stage and absolute(wishes.stage, "stage")})
        is_file = self.wishes.stage not in (_GENERATED, *presets.names("stage"))
        self._kind, self._path = (_FILE, literal(self.wishes.stage)) if is_file else (self.wishes.stage, "")
        return self

    def _build(self, wishes: LastRace) -> Stage:
        if wishes.stage == _GENERATED:
            return Stage.generate(wishes.seed, length=wishes.length, biome=wishes.biome, closed=wishes.closed)
        radius = None
        with suppress(InputError):  # A car's own fault is told when the race is to start.
            radius = min_radius_for([CarSetup.load(name) for name in wishes.cars])
        stage = Stage.load(wishes.stage, min_radius=radius)
        self._session.remarks += stage.notes
        return stage

    def _start_backdrop(self) -> Screen:
        """The first time this loads the physics, for which the menu does not wait."""
        self._session.decoration_process.start()
        race = self._backdrop = Race(self._plan, driverless=True, recorded=False)
        race.frame = 0
        self._renderer.recast(race.cast)
        self._setting = Setting(self._plan.stage, race.cast, self._renderer.overlay)
        return self

    def _wish(self, **changes: Any) -> None:
        self.wishes = self.wishes.model_copy(update=changes)

    def _load(self, **changes: Any) -> None:
        wishes = self.wishes.model_copy(update=changes)

        def attempt() -> Screen:
            self._wish(**self._loaded)  # What stays if it fails.
            return self._show(wishes)

        self._session.go(attempt, "Building the stage")

    def frame(self, seconds: float) -> None:
        session = self._session
        for path in session.window.dropped:
            self._take(path)
        poses, view = self._film(seconds)
        with session.window.picture() as picture:
            across = view.axes(picture.aspect)[0] * 2.2  # The car keeps clear of the menu.
            picture.draw(self._renderer, poses, [replace(view, target=view.target - across)])
            self._menu(picture)
        if not (self._backdrop or session.leaving):
            session.go(self._start_backdrop, "Getting the cars ready", self._menu)

    def _film(self, seconds: float) -> tuple[Poses, View]:
        if not (race := self._backdrop):
            return Poses.of_nobody(), along_the_road(self.stage, -16)
        for _ in range(self._clock.frames(seconds)):
            race.step()
        if race.over:
            race.restart()
            race.frame = 0
        poses = race.poses(self._clock.share)
        self._session.decoration_process.decorate(self._setting, poses, seconds, poses.position[-1:])
        return poses, self._renderer.follow(self._camera, poses, len(race.names) - 1, seconds)

    def _menu(self, picture: Picture) -> None:
        session, page = self._session, self._page
        if session.leaving:
            return
        session.window.let_keys_navigate(True)
        if page is None:
            with card(picture, "menu", "tsim rally", 380, across=0.05):
                self._stage_fields()
                imgui.separator()
                self._driver_fields()
                imgui.spacing()
                self._actions()
        elif not page.frame(picture):
            self._page = None
            if isinstance(page, FilePicker) and page.chosen:
                self._take(str(page.chosen))
        session.show_remarks(picture)

    def _take(self, path: str) -> None:
        """A file that was dropped or picked is Player 1's car if it reads as one, and else the stage."""
        try:
            CarSetup.load(path)
        except InputError:
            self._kind = _FILE
            self._load(stage=path)
        else:
            self._cars += [path] * (path not in self._cars)
            self._wish(cars=(path, *self._players_cars()[1:]))

    def _stage_fields(self) -> None:
        wishes, names = self.wishes, presets.names("stage")
        labels = [*map(_title, names), "from a seed", "from a file"]
        kind = choice("Stage", self._kind, [*names, _GENERATED, _FILE], labels)
        if kind != self._kind:
            self._kind = kind
            if kind != _FILE:
                self._load(stage=kind)
        elif kind == _FILE:
            _, self._path = imgui.input_text_with_hint(
                field("File"), "type a path, or drop a file here", self._path
            )
            if imgui.is_item_deactivated_after_edit() and self._path.strip():
                self._load(stage=str(typed_path(self._path)))
            field("")
            if buttons("Browse…"):
                folder = Path(wishes.stage).parent if os.path.isabs(wishes.stage) else typed_path(".")
                self._page = FilePicker("Choose a road", _ROAD_FILES, folder)
        elif kind == _GENERATED:
            self._wish(
                seed=count("Seed", wishes.seed, 0, 999_999),
                biome=choice("Biome", wishes.biome, list(BIOMES)),
                length=1000.0 * count("Kilometres", round(wishes.length / 1000), 1, 20),
                closed=imgui.checkbox(field("Circuit"), wishes.closed)[1],
            )
            if self.wishes.model_dump(include=_STAGE_KEYS) != self._loaded and not imgui.is_any_item_active():
                self._load()
        if self.stage.closed:
            self._wish(laps=count("Laps", wishes.laps, 1, MAX_RACE_LAPS))
        self._wish(stages=count("Stages", wishes.stages, 1, MAX_EVENT_STAGES))
        about = f"{literal(self.stage.name[:22])}, {self.stage.length / 1000:.1f} km"
        if wishes.stages > 1:
            about = "a rally on this road" if kind == _FILE else "a rally on new roads"
        field("")
        imgui.text_disabled(about)

    def _players_cars(self) -> list[str]:
        return [
            self.wishes.cars[seat % len(self.wishes.cars)]
            for seat in range(max(MAX_VIEWS, len(self.wishes.cars)))
        ]

    def _driver_fields(self) -> None:
        wishes, titles, cars = self.wishes, [*map(_title, self._cars)], self._players_cars()
        self._wish(players=count("Players", wishes.players, 0, MAX_VIEWS))
        for seat in range(wishes.players):
            if (car := choice(f"Player {seat + 1}", cars[seat], self._cars, titles)) != cars[seat]:
                self._wish(cars=(*cars[:seat], car, *cars[seat + 1 :]))
        self._wish(
            opponents=count("Opponents", wishes.opponents, int(self.wishes.players == 0), MAX_OPPONENTS)
        )
        if wishes.opponents:
            labels = ["as above, in turn", *titles]
            self._wish(opponent_car=choice("Their car", wishes.opponent_car, ["", *self._cars], labels))
            self._wish(difficulty=choice("Their skill", wishes.difficulty, list(DIFFICULTIES)))
        self._wish(damage=imgui.checkbox(field("Damage"), wishes.damage)[1])

    def _actions(self) -> None:
        session = self._session
        if main_button("Start"):
            session.go(self._start, "To the start line")
        if (rules := self._unfinished) and buttons(
            f"Go on with your rally of {rules.stages} stages###Resume"
        ):
            session.go(lambda: self._rally(rules), "Back to the rally")
        chosen = buttons("Controls", "Sound", "Quit")
        if chosen == "Quit":
            session.window.close()
        elif chosen:
            self._page = (ControlsPage if chosen == "Controls" else SoundPage)(session)

    def _come_back(self) -> Screen:
        self._unfinished = latest_unfinished(self._session.remarks)
        return self

    def _rally(self, rules: Rules) -> Screen:
        return EventScreen(
            self._session, Event(rules, self._session.remarks, self._options.device), self._come_back
        )

    def _start(self) -> Screen:
        session, wishes, options = self._session, self.wishes, self._options
        if wishes.stage == _GENERATED and wishes.model_dump(include=_STAGE_KEYS) != self._loaded:
            self._show(wishes)  # A seed was still being typed.
        mine = self._players_cars()[: wishes.players] or list(wishes.cars)
        theirs = [wishes.opponent_car] if wishes.opponent_car else mine
        names = [*mine[: wishes.players], *(theirs[car % len(theirs)] for car in range(wishes.opponents))]
        laps = wishes.laps if self.stage.closed else 1
        field = wishes.model_dump(include={"players", "opponents", "damage", "difficulty"})
        if wishes.stages > 1:
            roads: dict[str, Any] = {"length": wishes.length} if wishes.stage == _GENERATED else {}
            roads |= {"road": wishes.stage, "laps": laps} if self._kind == _FILE else {}
            field |= {
                "seed": secrets.randbelow(10**6),
                "policy": options.policy.source if options.policy else "",
            }
            screen = self._rally(Rules(stages=wishes.stages, cars=tuple(names), **field, **roads))
        else:
            setups = {name: CarSetup.load(name) for name in dict.fromkeys(names)}
            plan = Plan(
                self.stage, tuple(setups[name] for name in names), laps=laps, **field, **vars(options)
            )
            screen = RaceScreen(session, plan, self._come_back)
        session.keep(session.settings.model_copy(update={"race": wishes}))
        return screen
