"""The race as its players see it: split screen, HUD, the setup panel, pause and results."""

import math
import secrets
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from imgui_bundle import imgui

from tsim.errors import InputError
from tsim.game import storage
from tsim.game.clock import Clock
from tsim.game.controls import Intent
from tsim.game.dash import clock_text
from tsim.game.decoration_process import Setting
from tsim.game.director import Director
from tsim.game.feedback import Feeling
from tsim.game.hearing import Hearing, ear_of
from tsim.game.log_ghost import LogGhost
from tsim.game.plan import Plan
from tsim.game.race import Race
from tsim.game.records import Record, Records
from tsim.game.replay import SUFFIX
from tsim.io.folders import home_folder
from tsim.render.camera import Follow, along_the_road, split_screen
from tsim.render.meshes.mesh import Colour
from tsim.render.poses import Cast, Poses
from tsim.render.renderer import Renderer
from tsim.ui.game.controls_page import ControlsPage, Page
from tsim.ui.game.hud import Hud, draw_dividers, split_text
from tsim.ui.game.replay_screen import ReplayScreen
from tsim.ui.game.results import results_table
from tsim.ui.game.sound_page import SoundPage
from tsim.ui.session import Screen, Session
from tsim.ui.sliders import setup_sliders
from tsim.ui.window.input import Input
from tsim.ui.window.picture import Picture
from tsim.ui.window.sheet import Sheet
from tsim.ui.window.theme import ACCENT, GOOD, PAPER, packed
from tsim.ui.window.widgets import buttons, card, main_button, pressed

SPLIT_SHOWN, RESULTS_AFTER, STUCK_AFTER = 4.0, 1.5, 2.5
"""s."""
PANEL = "Setup"


class RaceScreen:
    PAUSE_BUTTONS: tuple[str, ...] = ("Restart", "Controls", "Sound", "Menu", "Quit")

    def __init__(self, session: Session, plan: Plan, menu: Callable[[], Screen]) -> None:
        """`menu` makes the screen to go back to."""
        self._session, self._menu = session, menu
        session.decoration_process.start()
        self._renderer = Renderer(plan.stage, Cast())
        self._renderer.warm_up()
        with session.window.interlude() as picture:  # The stage is there to look at while the physics loads.
            picture.draw(self._renderer, Poses.of_nobody(), [along_the_road(plan.stage, -4)])
        self.race = session.race = race = Race(plan)
        self._hud = Hud(plan.stage, plan.laps, race.cast)
        self._setting = Setting(plan.stage, race.cast, self._renderer.overlay)
        self.input = Input(session.settings, plan.players)
        self._records = Records(plan.stage, plan.laps, session.remarks)
        self._logged = [
            LogGhost(plan.ghost, plan.stage, setup) for setup in race.setups[: plan.players] if plan.ghost
        ]
        # Three players leave a quarter free, which follows the leader. So does the view of a race of none.
        self.cameras = [Follow(session.settings.player(seat).camera) for seat in range(plan.players)]
        self.cameras += [Follow("high" if plan.players else "chase")] * (plan.players in (0, 3))
        self._clock, self._panel_shown, self._tuning = Clock(), True, 0
        self._page: Page | None = None
        if not plan.leg:
            session.window.dock(PANEL)
        self._start()

    def _start(self) -> None:
        players = range(self.race.players)
        self.paused, self._over_for = False, 0.0
        self._to_beat = [self._best_of(car) for car in players]
        self._new_best: dict[int, bool] = {}
        self._moving_at = [0.0 for _ in players]
        self._feelings = [Feeling(car) for car in players]
        self._hearing = Hearing(self.race.plan.stage, self.race.plan.laps)

    def _best_of(self, car: int) -> Record | None:
        return self._records.find(self.race.car_name(car))

    def restart(self) -> None:
        self.race.restart()
        self._start()

    @property
    def showing_results(self) -> bool:
        return self._over_for > RESULTS_AFTER

    @property
    def _results_are_new(self) -> bool:
        return self._over_for < RESULTS_AFTER + 0.6

    def frame(self, seconds: float) -> None:
        window = self._session.window
        self.advance(seconds, self._read_input())
        window.let_keys_navigate(self.paused or self.showing_results)
        if self._panel_shown and not self._page and not self.race.plan.leg:
            with window.panel(PANEL) as shown:
                if shown:
                    self._panel()
        with window.picture() as picture:
            self._draw(picture, 0 if self.paused else seconds)
            if self._page:
                self._page = self._page if self._page.frame(picture) else None
            elif self.showing_results:
                self._results(picture)
            elif self.paused:
                self._pause_menu(picture)
            self._session.show_remarks(picture)

    # ---- Playing ----

    def _read_input(self) -> list[Intent]:
        session, race = self._session, self.race
        self.input.settings = session.settings
        intents = self.input.poll()
        session.remarks += [f"{race.names[player]} has a gamepad." for player in self.input.plugged]
        session.remarks += [
            f"{race.names[player]}'s controller was unplugged." for player in self.input.unplugged
        ]
        if self._page:
            return intents
        self._panel_shown ^= pressed(imgui.Key.f2)
        self.paused ^= pressed(imgui.Key.escape) or self.input.start_pressed
        self.paused |= bool(self.input.unplugged) or (session.window.minimised and race.players > 0)
        self.paused &= not self.showing_results
        if pressed(imgui.Key.f5):
            self.restart()
        for player, intent in enumerate([] if self.paused else intents):
            if "camera" in intent.pressed:
                self.cameras[player].next_mode()
                session.keep(
                    session.settings.replace({f"player{player + 1}.camera": self.cameras[player].mode})
                )
            if "recover" in intent.pressed:
                race.recover(player)
            if shift := ("gear_up" in intent.pressed) - ("gear_down" in intent.pressed):
                race.shift(player, shift)
        if not race.players and pressed(imgui.Key.c):
            self.cameras[0].next_mode()
        return intents

    def advance(self, seconds: float, intents: list[Intent]) -> None:
        if self.paused:
            return
        race, settings = self.race, self._session.settings
        manual = [settings.player(seat).manual_gears for seat in range(race.players)]
        feeling = [car for car in range(race.players) if self.input.feels(car) and race.driving(car)]
        for _ in range(self._clock.frames(seconds)):
            race.step(intents, manual)
            for car in feeling:
                self._feelings[car].follow(race.sim, race.setups[car])
            self._keep_results()  # At once, whatever may go wrong in the next step.
        for car in feeling:
            self.input.feed_back(car, self._feelings[car].now, self._session.forces)
        self._over_for += seconds * race.over
        for car in range(race.players):
            resting = intents[car].throttle + intents[car].brake == 0 and race.upright(car)
            if resting or abs(race.dash.speed[car]) > 2 or not race.driving(car):
                self._moving_at[car] = race.time

    def _keep_results(self) -> None:
        race = self.race
        for car in range(race.players):
            if car not in self._new_best and math.isfinite(finish := float(race.dash.finish_time[car])):
                splits, ghost = np.nan_to_num(race.splits[car]).tolist(), race.replay().of_one_car(car)
                self._new_best[car] = self._records.offer(race.car_name(car), finish, splits, ghost)

    # ---- The picture ----

    def _draw(self, picture: Picture, seconds: float) -> None:
        race, renderer = self.race, self._renderer
        if renderer.cast is not race.cast:
            renderer.recast(race.cast)
        poses, rects = race.poses(self._clock.share), split_screen(len(self.cameras))
        watched = [*range(race.players), race.dash.order()[0]][: len(self.cameras)]
        views = [
            replace(renderer.follow(camera, poses, car, seconds), rect=rect)
            for camera, car, rect in zip(self.cameras, watched, rects, strict=True)
        ]
        self._session.decoration_process.decorate(self._setting, poses, seconds, poses.position[watched])
        picture.draw(renderer, poses, views, self._ghosts(poses))
        draw_dividers(picture, len(views))
        if (session := self._session).speaker.on and not self.paused:
            ears, volumes = list(map(ear_of, views, watched)), session.settings.volume
            session.score = self._hearing.score(race.cast, poses, race.dash, ears, volumes, race.players or 1)
        if self.showing_results:
            return
        self._hud.update(race.dash, poses)
        for view, (car, rect) in enumerate(zip(watched, rects, strict=True)):
            sheet = Sheet(picture, rect)
            self._hud.draw(sheet, car, race.names[car], self._under_clock(car))
            if not self.paused:
                self._messages(sheet, car, view < race.players)

    def _ghosts(self, poses: Poses) -> list[tuple[int, int, Poses]]:
        best = [(car, record.ghost) for car, record in enumerate(self._to_beat) if record and record.ghost]
        runs: Any = list(enumerate(self._logged)) or best
        ghosts = [(car, car, run.poses(poses.time)) for car, run in runs if poses.time < run.duration]
        # One that is all but inside the player's own car would only blur it.
        return [ghost for ghost in ghosts if math.dist(ghost[2].position[0], poses.position[ghost[1]]) > 1]

    def _under_clock(self, car: int) -> tuple[str, Colour] | None:
        """For a while after a split, the gap to the best time or else to the quickest other car."""
        race, record = self.race, self._to_beat[car] if car < self.race.players else None
        times = [*race.splits[car].tolist(), float(race.dash.finish_time[car])]
        gate = sum(map(math.isfinite, times)) - 1
        if gate >= 0 and (race.dash.clock[car] - times[gate] < SPLIT_SHOWN or gate == len(race.gates)):
            marks = [*record.best.splits_s, record.best.time_s] if record else []
            others = np.delete(np.column_stack([race.splits, race.dash.finish_time])[:, gate], car)
            rival = marks[gate] if len(marks) == len(times) else np.fmin.reduce(others, initial=np.inf)
            unrivalled = f"split {clock_text(times[gate])}", PAPER
            return split_text(times[gate] - rival) if rival < np.inf else unrivalled
        return (f"best {clock_text(record.best.time_s)}", PAPER) if record else None

    def _messages(self, sheet: Sheet, car: int, is_player: bool) -> None:
        race, clock = self.race, self.race.dash.clock[car]
        if clock <= 0:
            sheet.headline(str(max(math.ceil(-clock - 1e-6), 1)), 110 if clock >= -3 else 64)
        elif clock < 0.8:
            sheet.headline("GO", 110, colour=packed(GOOD))
        elif math.isfinite(race.dash.finish_time[car]):
            best = self._new_best.get(car, False)
            sheet.headline("Best time" if best else "Finish", 64, colour=packed(GOOD if best else PAPER))
        if not is_player or math.isfinite(race.dash.finish_time[car]):
            return
        keys = self.input.labels(car)
        if clock <= 0:
            driving = ", ".join(
                dict.fromkeys(keys[action] for action in ("throttle", "left", "brake", "right"))
            )
            sheet.caption(driving.replace(" arrow", ""), 0.27 * sheet.height + 116)
            sheet.caption(f"{keys['handbrake']}: handbrake", 0.27 * sheet.height + 146, 13)
        elif race.time - self._moving_at[car] > STUCK_AFTER or race.lost(car):
            sheet.caption(f"{keys['recover']}: back to the road", 0.3 * sheet.height, 18)
        elif race.wrong_way(car):
            sheet.headline("Wrong way", 44, colour=packed(ACCENT))

    # ---- Panel and menus ----

    def _panel(self) -> None:
        race = self.race
        if imgui.begin_tab_bar("cars"):
            for car in range(max(race.players, 1)):
                if imgui.begin_tab_item(race.names[car])[0]:
                    self._tuning = car
                    imgui.end_tab_item()
            imgui.end_tab_bar()
        car = self._tuning
        imgui.text_unformatted(race.car_name(car))
        imgui.push_text_wrap_pos()
        imgui.text_disabled("Esc pause    F2 panel    F5 restart    F11 full")
        imgui.pop_text_wrap_pos()
        imgui.begin_child("sliders", window_flags=imgui.WindowFlags_.no_nav)
        imgui.push_id(car)
        changes = setup_sliders(race.setups[car], race.original(car))
        imgui.pop_id()
        imgui.end_child()
        try:
            if changes:
                race.tune(car, changes)
        except InputError as error:
            self._session.remarks.append(str(error))

    def _pause_menu(self, picture: Picture) -> None:
        with card(picture, "paused", "Paused", 300):
            self.paused = not main_button("Resume")
            for label in self.PAUSE_BUTTONS:
                self._act(buttons(label))

    def _results(self, picture: Picture) -> None:
        race = self.race
        with card(picture, "results", "Results", 600):
            imgui.text_disabled(f"{race.plan.stage.name}, {race.distance / 1000:.1f} km")
            results_table(race, self._new_best, picture.size[1], self._results_are_new)
            self._act("Restart" if main_button("Race again") else "")
            self._act(buttons("Watch replay", "Save replay", "Menu", "Quit"))

    def _act(self, action: str) -> None:
        session = self._session
        if action == "Restart":
            self.restart()
        elif action == "Controls":
            self._page = ControlsPage(session)
        elif action == "Sound":
            self._page = SoundPage(session)
        elif action == "Watch replay":
            director = Director(self.race.replay(), self.race.plan.stage)
            start = self.race.time - self.race.dash.clock[0]
            session.go(lambda: ReplayScreen(session, director, lambda: session.go(lambda: self), start))
        elif action == "Save replay":
            self._save_replay()
        elif action == "Menu":
            session.go(self._menu)
        elif action == "Quit":
            session.window.close()

    def _save_replay(self) -> None:
        # The letters keep two copies of the game that save in the same second apart.
        name = f"{time.strftime('%Y-%m-%d-%H%M%S')}-{secrets.token_hex(2)}{SUFFIX}"
        path = home_folder() / "replays" / name
        try:
            storage.keep(path, self.race.replay().save)
            self._session.remarks.append(f"Saved as {path}")
        except InputError as error:
            self._session.remarks.append(f"The replay is not saved yet: {error}")
