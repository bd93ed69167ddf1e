"""The page on which wheels, pedals and other joysticks are calibrated."""

from imgui_bundle import imgui

from tsim.constants import MAX_VIEWS
from tsim.game.rig import Calibration, Control, Readings, control_of, readings_of
from tsim.ui.game.sound_page import share_slider
from tsim.ui.session import Session
from tsim.ui.window.input import WindowDevices
from tsim.ui.window.keyboard import spoken
from tsim.ui.window.picture import Picture
from tsim.ui.window.theme import ACCENT, PAPER, literal
from tsim.ui.window.widgets import buttons, card, field, pressed, wrapped

_TRIAL = 0.5
"""The share of a player's force with which its direction is tried."""
_TURN = "Turn it left to where full lock should be, bring it back to the middle, and click Keep."
_PRESS = "Press a button. Or push a pedal or a lever all the way, let it go, and click Keep."


class RigPage:
    def __init__(self, session: Session) -> None:
        self._session, self._devices, self._seat = session, WindowDevices(), 0
        self._learning: tuple[str, Calibration] | None = None

    def frame(self, picture: Picture) -> bool:
        """Gives whether the page is still open."""
        was_learning, plugged = self._learning is not None, self._devices.joysticks()
        self._session.window.let_keys_navigate(not was_learning)
        readings = readings_of(plugged)
        with card(picture, "rig", "Wheels and pedals", 640):
            self._tabs()
            self._table(readings)
            if self._learning:
                self._learn(*self._learning, readings)
                chosen = ""
            else:
                self._forces()
                wrapped(literal(f"Plugged in: {', '.join(plugged) or 'nothing'}."), PAPER)
                chosen = buttons("Done")
        if pressed(imgui.Key.escape):
            self._learning = None
        return chosen != "Done" and (was_learning or not pressed(imgui.Key.escape))

    def _tabs(self) -> None:
        if imgui.begin_tab_bar("players"):
            for seat in range(MAX_VIEWS):
                if imgui.begin_tab_item(f"Player {seat + 1}")[0]:
                    self._seat, self._learning = seat, self._learning if seat == self._seat else None
                    imgui.end_tab_item()
            imgui.end_tab_bar()

    def _table(self, readings: Readings) -> None:
        em = imgui.get_font_size()
        for action, text in self._session.settings.player(self._seat).rig:
            field(spoken(action))
            control = control_of(text) if text else None
            shown = (
                f"{control.input} of {literal(control.device)}".replace("#", "no. ") if control else "none"
            )
            shown = "move it…" if self._learning and self._learning[0] == action else shown
            if imgui.button(f"{shown}###rig.{action}", (-7 * em, 0)):
                self._learning = action, Calibration(axes_only=action == "steer")
            imgui.same_line()
            value = control.value(readings) if control else 0.0
            absent = control and (control.device, control.input) not in readings
            filled = (1 - value) / 2 if control and action == "steer" else value
            imgui.progress_bar(filled * (not absent), (-imgui.FLT_MIN, 0), "unplugged" if absent else "")

    def _learn(self, action: str, calibration: Calibration, readings: Readings) -> None:
        found = calibration.watch(readings)
        wrapped(_TURN if action == "steer" else _PRESS, ACCENT)
        imgui.text_disabled(literal(f"Found {found}." if found else "Nothing has moved yet."))
        chosen = buttons("Keep", "Clear", "Cancel")
        if found and (chosen == "Keep" or not found.input.startswith("axis")):
            self._bind(action, found)
        elif chosen == "Clear":
            self._bind(action, None)
        elif chosen == "Cancel":
            self._learning = None

    def _bind(self, action: str, control: Control | None) -> None:
        session, self._learning = self._session, None
        session.keep(session.settings.replace({f"player{self._seat + 1}.rig.{action}": str(control or "")}))

    def _forces(self) -> None:
        session, table = self._session, f"player{self._seat + 1}"
        own = session.settings.player(self._seat)
        share_slider(session, "Force", f"{table}.force", own.force)
        field("")
        imgui.button("Hold: it should pull left###try")
        if imgui.is_item_active() and own.rig.steer:
            force = _TRIAL * (-own.force if own.force_reversed else own.force)
            session.forces.push(control_of(own.rig.steer).device, force)
        imgui.same_line()
        if imgui.checkbox("Reversed", own.force_reversed)[0]:
            session.keep(session.settings.replace({f"{table}.force_reversed": not own.force_reversed}))
        share_slider(session, "Pad's rumble", f"{table}.rumble", own.rumble)
