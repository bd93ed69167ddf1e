"""Keys, gamepads and wheels, as each player's intent."""

from collections.abc import Collection
from typing import Protocol

from imgui_bundle import imgui

from tsim.constants import MAX_VIEWS
from tsim.errors import unknown
from tsim.game.controls import Intent, past_dead_zone
from tsim.game.feedback import Feedback
from tsim.game.rig import Control, JoystickState, Readings, control_of, readings_of
from tsim.game.settings import ACTIONS, Settings
from tsim.ui.window.forces import Forces
from tsim.ui.window.joysticks import BUTTONS, PadState, joysticks
from tsim.ui.window.keyboard import KEYS, US, keyboard, spoken

_STICKS = {
    f"{stick}_stick_{way}": (first + axis, sign)
    for stick, first in (("left", 0), ("right", 2))
    for way, axis, sign in (("left", 0, -1), ("right", 0, 1), ("up", 1, -1), ("down", 1, 1))
}
_TRIGGERS = {"left_trigger": 4, "right_trigger": 5}
PAD_CONTROLS = (*BUTTONS, *_STICKS, *_TRIGGERS)
_ONCE = ("gear_up", "gear_down", "recover", "camera")
_PEDAL_PLAY = 0.02
"""The share of a pedal's travel that does nothing."""


class Devices(Protocol):
    def key_down(self, place: str) -> bool: ...

    def pads(self) -> dict[str, PadState]:
        """The gamepads that are plugged in, by name."""

    def joysticks(self) -> dict[str, JoystickState]:
        """Every device that is, gamepad or not."""


class WindowDevices:
    """The real ones, of the window that is open."""

    def key_down(self, place: str) -> bool:
        # Not `want_capture_keyboard`, which would also lift the throttle while a slider is dragged.
        return place in keyboard.down and not imgui.get_io().want_text_input

    def pads(self) -> dict[str, PadState]:
        return {name: state for name, each in joysticks.plugged().items() if (state := each.pad_state())}

    def joysticks(self) -> dict[str, JoystickState]:
        return {name: each.state() for name, each in joysticks.plugged().items()}


def pad_value(pad: PadState, control: str, dead_zone: float) -> float:
    """How far one control is pressed or pushed, from 0 to 1."""
    if control in _TRIGGERS:
        return past_dead_zone(pad.axes[_TRIGGERS[control]], dead_zone / 2)
    if control in _STICKS:
        axis, sign = _STICKS[control]
        return past_dead_zone(max(pad.axes[axis] * sign, 0), dead_zone)
    return float(control in BUTTONS and pad.buttons[BUTTONS.index(control)])


def unknown_bindings(settings: Settings) -> list[str]:
    """Words for each binding that names no key or control, as after a slip in a text editor."""
    tables = [("key", settings.player(seat).keys, KEYS) for seat in range(MAX_VIEWS)] + [
        ("control", settings.pad, PAD_CONTROLS)
    ]
    return [
        f"Settings: {unknown(kind, name, known)}"
        for kind, bindings, known in tables
        for _, name in bindings
        if name and name.removeprefix(US) not in known
    ]


class Input:
    """Every player has a set of keys, and may have a pad and a rig too. One who plays alone has two sets."""

    def __init__(self, settings: Settings, players: int, devices: Devices | None = None) -> None:
        self.settings, self.devices = settings, devices or WindowDevices()
        self.seats: list[str | None] = [None] * players
        """Each player's pad."""
        self.plugged: list[int] = []
        self.unplugged: list[int] = []
        """The players who gained a pad, and who lost any device, at the last poll."""
        self.start_pressed = False
        self._start_held = False
        self._held: list[frozenset[str]] = [frozenset()] * players
        self._placed = settings, keyboard.layout, keyboard.places(settings)
        self._ignoring: Collection[str] = ()
        self._present: Collection[str] = ()

    def seat_at_least(self, players: int) -> None:
        more = players - len(self.seats)
        self.seats += [None] * more
        self._held += [frozenset()] * more

    @property
    def places(self) -> list[dict[str, str]]:
        """Where each player's keys are."""
        if self._placed[0] is not self.settings or self._placed[1] is not keyboard.layout:
            self._placed = self.settings, keyboard.layout, keyboard.places(self.settings)
        return self._placed[2]

    def labels(self, player: int) -> dict[str, str]:
        """What a player presses for each action, as it is shown."""
        labels = {action: keyboard.label(place) for action, place in self.places[player].items()}
        if self.seats[player] is not None:
            labels = {action: spoken(control) for action, control in self.settings.pad}
        for action, control in self._rig(player).items():
            if control.device in self._present:
                part = {"steer": "Wheel", "throttle": "Pedals", "brake": "Pedals"}.get(action, control.input)
                labels |= dict.fromkeys(
                    ("left", "right") if action == "steer" else [action], part.capitalize()
                )
        return labels

    def _rig(self, player: int) -> dict[str, Control]:
        return {action: control_of(text) for action, text in self.settings.player(player).rig if text}

    def poll(self, ignoring: Collection[str] = ()) -> list[Intent]:
        """Call once for each picture. The keys in the places to ignore are wanted for something else."""
        self._ignoring, rigs = ignoring, [self._rig(player) for player in range(len(self.seats))]
        owned = [{control.device for control in rig.values()} for rig in rigs]
        claimed = set().union(*owned)
        sticks = self.devices.joysticks() if claimed else {}
        pads = {name: pad for name, pad in self.devices.pads().items() if name not in claimed}
        self._seat(pads)
        gone, self._present, readings = set(self._present) - set(sticks), set(sticks), readings_of(sticks)
        self.unplugged = sorted(
            {*self.unplugged, *(player for player, own in enumerate(owned) if own & gone)}
        )
        held = any(pad_value(pad, "start", 0) for pad in pads.values())
        held |= any(rig["pause"].value(readings) > 0.5 for rig in rigs if "pause" in rig)
        self.start_pressed, self._start_held = held and not self._start_held, held
        return [
            self._intent(player, None if pad is None else pads[pad], rigs[player], readings)
            for player, pad in enumerate(self.seats)
        ]

    def feels(self, player: int) -> bool:
        """Whether a player holds something that may push or shake."""
        wheel = self._rig(player).get("steer")
        return self.seats[player] is not None or bool(wheel and wheel.device in self._present)

    def feed_back(self, player: int, felt: Feedback, forces: Forces) -> None:
        own = self.settings.player(player)
        if wheel := self._rig(player).get("steer"):
            forces.push(wheel.device, felt.torque * (-own.force if own.force_reversed else own.force))
        if (pad := self.seats[player]) is not None:
            forces.rumble(pad, felt.thud * own.rumble, felt.buzz * own.rumble)

    def _seat(self, pads: dict[str, PadState]) -> None:
        """Nobody's pad changes when another comes or goes. Players 3 and 4, with the worst keys, go first."""
        self.unplugged = [
            player for player, pad in enumerate(self.seats) if pad is not None and pad not in pads
        ]
        for player in self.unplugged:
            self.seats[player] = None
        waiting = [
            player for player in (2, 3, 0, 1) if player < len(self.seats) and self.seats[player] is None
        ]
        spare = [pad for pad in pads if pad not in self.seats]
        self.plugged = waiting[: len(spare)]
        for player, pad in zip(waiting, spare, strict=False):
            self.seats[player] = pad

    def _intent(
        self, player: int, pad: PadState | None, rig: dict[str, Control], readings: Readings
    ) -> Intent:
        settings = self.settings
        keys = {
            action
            for seat in ((0, 1) if len(self.seats) == 1 else (player,))
            for action, place in self.places[seat].items()
            if self.devices.key_down(place) and place not in self._ignoring
        }
        analogue = dict.fromkeys(ACTIONS, 0.0)
        if pad:
            analogue = {action: pad_value(pad, name, settings.dead_zone) for action, name in settings.pad}
        amount = {action: max(analogue[action], action in keys) for action in ACTIONS}
        for action in amount.keys() & rig.keys():
            amount[action] = max(amount[action], past_dead_zone(rig[action].value(readings), _PEDAL_PLAY))
        wheel = rig["steer"].value(readings) if "steer" in rig else 0.0
        held = frozenset(action for action in _ONCE if amount[action] > 0.5)
        pressed, self._held[player] = held - self._held[player], held
        steer_key, stick = ("left" in keys) - ("right" in keys), analogue["left"] - analogue["right"]
        throttle, brake, handbrake = (float(amount[name]) for name in ("throttle", "brake", "handbrake"))
        return Intent(throttle, brake, handbrake, steer_key, stick, pressed, wheel)
