"""The page on which bindings and each player's preferences are changed."""

import re
from typing import Protocol

from imgui_bundle import imgui

from tsim.constants import MAX_VIEWS
from tsim.game.settings import ACTIONS, Settings
from tsim.io.values import flatten, validate
from tsim.ui.game.rig_page import RigPage
from tsim.ui.game.sound_page import share_slider
from tsim.ui.session import Session
from tsim.ui.window.input import PAD_CONTROLS, WindowDevices, pad_value
from tsim.ui.window.keyboard import keyboard, spoken
from tsim.ui.window.picture import Picture
from tsim.ui.window.widgets import buttons, card, pressed

_OWN = re.compile(r"\.keys\.|^pad\.|manual_gears|dead_zone")


class Page(Protocol):
    def frame(self, picture: Picture) -> bool:
        """Draw it over a screen. Gives whether it is still open."""


class ControlsPage:
    def __init__(self, session: Session) -> None:
        self._session, self._devices = session, WindowDevices()
        self._waiting: tuple[str, str] | None = None
        """The table and the action that the next press is for."""
        self._already_down: set[str] = set()
        self._rig_page: RigPage | None = None

    def frame(self, picture: Picture) -> bool:
        """Gives whether the page is still open."""
        if self._rig_page:
            self._rig_page = self._rig_page if self._rig_page.frame(picture) else None
            return True
        session, listening = self._session, self._waiting is not None
        session.window.let_keys_navigate(not listening)
        if listening:
            self._listen()
        with card(picture, "controls", "Controls", 760):
            self._table()
            share_slider(session, "Dead zone", "dead_zone", session.settings.dead_zone, 0.5)
            pads = len(self._devices.pads())
            imgui.text_disabled(
                f"Gamepads plugged in: {pads}. Click a binding, then press what it should be."
            )
            chosen = buttons("Done", "Wheels and pedals", "Restore defaults")
        if chosen == "Wheels and pedals":
            self._rig_page, self._waiting = RigPage(session), None
        elif chosen == "Restore defaults":  # Those of this page alone.
            usual = flatten(validate(Settings, {}).model_dump())
            session.keep(session.settings.replace({key: usual[key] for key in usual if _OWN.search(key)}))
        return chosen != "Done" and (listening or not pressed(imgui.Key.escape))

    def _table(self) -> None:
        settings = self._session.settings
        columns = {
            f"player{seat + 1}.keys": {action: keyboard.label(place) for action, place in places.items()}
            for seat, places in enumerate(keyboard.places(settings))
        }
        columns["pad"] = {action: spoken(control) for action, control in settings.pad}
        if not imgui.begin_table("bindings", MAX_VIEWS + 2, imgui.TableFlags_.sizing_stretch_same):
            return
        for title in ("", *(f"Player {seat + 1}" for seat in range(MAX_VIEWS)), "Gamepad"):
            imgui.table_next_column()
            imgui.text_disabled(title)
        for action in ACTIONS:
            self._row(spoken(action))
            for table, labels in columns.items():
                imgui.table_next_column()
                shown = "press…" if self._waiting == (table, action) else labels[action]
                if imgui.button(f"{shown}###{table}.{action}", (-imgui.FLT_MIN, 0)):
                    self._waiting = table, action
                    self._already_down = self._down(table)
        self._row("Gears")
        for seat in range(MAX_VIEWS):
            imgui.table_next_column()
            key, manual = f"player{seat + 1}.manual_gears", settings.player(seat).manual_gears
            if imgui.button(f"{'Manual' if manual else 'Automatic'}###{key}", (-imgui.FLT_MIN, 0)):
                self._session.keep(settings.replace({key: not manual}))
        imgui.end_table()

    @staticmethod
    def _row(label: str) -> None:
        imgui.table_next_row()
        imgui.table_next_column()
        imgui.align_text_to_frame_padding()
        imgui.text_disabled(label)

    def _down(self, table: str) -> set[str]:
        if table != "pad":
            return set(keyboard.down)
        pads = self._devices.pads().values()
        return {control for pad in pads for control in PAD_CONTROLS if pad_value(pad, control, 0.3) > 0.5}

    def _listen(self) -> None:
        assert self._waiting
        table, action = self._waiting
        down = self._down(table)
        fresh, self._already_down = down - self._already_down, down
        settings = self._session.settings
        if fresh and table == "pad":
            self._session.keep(settings.bind_pad(action, min(fresh)))
        elif fresh:
            self._session.keep(keyboard.bind(settings, table, action, min(fresh)))
        if fresh or pressed(imgui.Key.escape):
            self._waiting = None
