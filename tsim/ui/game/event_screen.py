"""A rally in the window: its standings and service stops, and each of its stages."""

from collections.abc import Callable

from imgui_bundle import imgui

from tsim.compute.runtime.progress import aside
from tsim.errors import InputError
from tsim.game.event import PENALTY, Event
from tsim.game.plan import Plan
from tsim.game.records import Record
from tsim.render.camera import along_the_road
from tsim.render.poses import Cast, Poses
from tsim.render.renderer import Renderer
from tsim.ui.game.race_screen import RaceScreen
from tsim.ui.game.results import standings_table
from tsim.ui.session import Screen, Session
from tsim.ui.sliders import setup_sliders
from tsim.ui.window.picture import Picture
from tsim.ui.window.theme import GOOD, PAPER, literal
from tsim.ui.window.widgets import buttons, card, main_button, pressed, wrapped

_RETIRE = f"Retire: {PENALTY:g} s behind the slowest###Retire"


class EventScreen:
    """Before each stage, over its start line; and after the last."""

    def __init__(self, session: Session, event: Event, menu: Callable[[], Screen]) -> None:
        self._session, self.event, self._menu = session, event, menu
        session.event, self._stage = event, aside(event.stage)
        self._renderer = Renderer(self._stage, Cast())
        self._renderer.warm_up()
        self.servicing, self._car, self._frames = event.at_service and event.rules.players > 0, 0, 0

    def frame(self, seconds: float) -> None:
        window, self._frames = self._session.window, self._frames + 1
        window.let_keys_navigate(True)
        with window.picture() as picture:
            picture.draw(self._renderer, Poses.of_nobody(), [along_the_road(self._stage, -16)])
            (self._service if self.servicing else self._standings)(picture)
            self._session.show_remarks(picture)

    def _standings(self, picture: Picture) -> None:
        session, event, stage = self._session, self.event, self._stage
        title = "Final standings" if event.over else f"Stage {event.done + 1} of {event.rules.stages}"
        with card(picture, "standings", title, 640):
            if not event.over:
                imgui.text_disabled(f"{literal(stage.name)}, {event.rules.laps * stage.length / 1000:.1f} km")
            standings_table(event, picture.size[1], self._frames < 4)
            if not event.over and main_button("Start the stage"):
                session.go(self._drive, "To the start line")
            if event.over:
                chosen = "Menu" if main_button("Menu") else buttons("Quit")
            else:
                chosen = buttons(
                    *["Service"] * (event.at_service and event.rules.players > 0), "Leave for now", "Quit"
                )
        self.servicing = chosen == "Service"
        if chosen in ("Menu", "Leave for now"):
            session.go(self._menu)
        elif chosen == "Quit":
            session.window.close()

    def _drive(self) -> Screen:
        screen = StageScreen(self._session, self.event, self.event.plan(self._stage), self._menu)
        self.event.keep()
        return screen

    def _service(self, picture: Picture) -> None:
        event = self.event
        with card(picture, "service", "Service", 460):
            if event.rules.damage:
                wrapped("Every car is repaired.", GOOD)
            wrapped("Changes to a setup hold until the next service.", PAPER)
            if imgui.begin_tab_bar("cars"):
                for car in range(event.rules.players):
                    if imgui.begin_tab_item(event.names[car])[0]:
                        self._car = car
                        imgui.end_tab_item()
                imgui.end_tab_bar()
            imgui.begin_child("sliders", (0, 0.48 * picture.size[1]), imgui.ChildFlags_.nav_flattened)
            imgui.push_id(self._car)
            changes = setup_sliders(event.setups[self._car], event.originals[self._car])
            imgui.pop_id()
            imgui.end_child()
            self.servicing = not (main_button("Done") or pressed(imgui.Key.escape))
        try:
            if changes:
                event.tune(self._car, changes)
        except InputError as error:
            self._session.remarks.append(str(error))
        if not self.servicing:
            event.keep()


class StageScreen(RaceScreen):
    """Its times go to the rally, and not among the best times."""

    PAUSE_BUTTONS = "Restart", _RETIRE, "Controls", "Sound", "Leave for now", "Quit"

    def __init__(self, session: Session, event: Event, plan: Plan, menu: Callable[[], Screen]) -> None:
        self.event, self._concluded = event, False
        super().__init__(session, plan, menu)

    def _best_of(self, car: int) -> Record | None:
        return None

    def restart(self) -> None:
        if not self._concluded:
            super().restart()

    def _keep_results(self) -> None:
        if self.race.over and not self._concluded:
            self.event.conclude(self.race)
            self._concluded = True

    def _results(self, picture: Picture) -> None:
        event = self.event
        with card(picture, "stage", f"After stage {event.done}", 640):
            standings_table(event, picture.size[1], self._results_are_new)
            onward = "Final standings" if event.over else "To service" if event.at_service else "Next stage"
            if main_button(f"{onward}###Go on"):
                self._session.go(lambda: EventScreen(self._session, event, self._menu), "On the way")
            self._act(buttons("Watch replay", "Save replay", "Quit"))

    def _act(self, action: str) -> None:
        if action == _RETIRE:
            self.race.retire()
            self.paused = False
        super()._act("Menu" if action == "Leave for now" else action)
