"""Keys and gamepads, as each player's intent."""

import time
from collections.abc import Collection, Sequence
from typing import NamedTuple, Protocol

from imgui_bundle import imgui

# isort: split
import glfw

from tsim.constants import MAX_VIEWS
from tsim.errors import unknown
from tsim.game.controls import Intent, past_dead_zone
from tsim.game.settings import ACTIONS, Settings
from tsim.ui.window.keyboard import KEYS, US, keyboard, spoken

BUTTONS = (
    *("a", "b", "x", "y", "left_bumper", "right_bumper", "back", "start", "guide"),
    *("left_thumb", "right_thumb", "dpad_up", "dpad_right", "dpad_down", "dpad_left"),
)
"""In glfw's order."""
_STICKS = {
    f"{stick}_stick_{way}": (first + axis, sign)
    for stick, first in (("left", 0), ("right", 2))
    for way, axis, sign in (("left", 0, -1), ("right", 0, 1), ("up", 1, -1), ("down", 1, 1))
}
_TRIGGERS = {"left_trigger": 4, "right_trigger": 5}
PAD_CONTROLS = (*BUTTONS, *_STICKS, *_TRIGGERS)
_ONCE = ("gear_up", "gear_down", "recover", "camera")
_LOOK_EVERY = 0.25
"""s between looks for a pad that has been plugged in."""


class PadState(NamedTuple):
    buttons: Sequence[int]
    axes: Sequence[float]
    """From −1 to 1: the sticks' x and y, then the triggers, which rest at −1."""


class Devices(Protocol):
    def key_down(self, place: str) -> bool: ...

    def pads(self) -> dict[int, PadState]:
        """Those that are plugged in, by their number."""


class WindowDevices:
    """The real ones, of the window that is open."""

    def __init__(self) -> None:
        self._numbers: list[int] = []
        self._look_at = 0.0

    def key_down(self, place: str) -> bool:
        # Not `want_capture_keyboard`, which would also lift the throttle while a slider is dragged.
        return place in keyboard.down and not imgui.get_io().want_text_input

    def pads(self) -> dict[int, PadState]:
        if (now := time.monotonic()) >= self._look_at:
            self._numbers = [n for n in range(glfw.JOYSTICK_LAST + 1) if glfw.joystick_is_gamepad(n)]
            self._look_at = now + _LOOK_EVERY
        states = {number: glfw.get_gamepad_state(number) for number in self._numbers}
        return {number: PadState(state.buttons, state.axes) for number, state in states.items() if state}


def pad_value(pad: PadState, control: str, dead_zone: float) -> float:
    """How far one control is pressed or pushed, from 0 to 1."""
    if control in _TRIGGERS:
        return past_dead_zone((pad.axes[_TRIGGERS[control]] + 1) / 2, dead_zone / 2)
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
    """Every player has a set of keys, and may have a pad as well. One who plays alone has two sets."""

    def __init__(self, settings: Settings, players: int, devices: Devices | None = None) -> None:
        self.settings, self.devices = settings, devices or WindowDevices()
        self.seats: list[int | None] = [None] * players
        """Each player's pad."""
        self.plugged: list[int] = []
        self.unplugged: list[int] = []
        """The players who gained a pad, and who lost theirs, at the last poll."""
        self.start_pressed = False
        self._start_held = False
        self._held: list[frozenset[str]] = [frozenset()] * players
        self._placed = settings, keyboard.layout, keyboard.places(settings)
        self._ignoring: Collection[str] = ()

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
        if self.seats[player] is not None:
            return {action: spoken(control) for action, control in self.settings.pad}
        return {action: keyboard.label(place) for action, place in self.places[player].items()}

    def poll(self, ignoring: Collection[str] = ()) -> list[Intent]:
        """Call once for each picture. The keys in the places to ignore are wanted for something else."""
        self._ignoring = ignoring
        pads = self.devices.pads()
        self._seat(pads)
        held = any(pad_value(pad, "start", 0) for pad in pads.values())
        self.start_pressed, self._start_held = held and not self._start_held, held
        return [
            self._intent(player, None if pad is None else pads[pad]) for player, pad in enumerate(self.seats)
        ]

    def _seat(self, pads: dict[int, PadState]) -> None:
        """Nobody's pad changes when another comes or goes. Players 3 and 4, with the worst keys, go first."""
        self.unplugged = [
            player for player, pad in enumerate(self.seats) if pad is not None and pad not in pads
        ]
        for player in self.unplugged:
            self.seats[player] = None
        waiting = [
            player for player in (2, 3, 0, 1) if player < len(self.seats) and self.seats[player] is None
        ]
        spare = [pad for pad in sorted(pads) if pad not in self.seats]
        self.plugged = waiting[: len(spare)]
        for player, pad in zip(waiting, spare, strict=False):
            self.seats[player] = pad

    def _intent(self, player: int, pad: PadState | None) -> Intent:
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
        held = frozenset(action for action in _ONCE if amount[action] > 0.5)
        pressed, self._held[player] = held - self._held[player], held
        steer_key, stick = ("left" in keys) - ("right" in keys), analogue["left"] - analogue["right"]
        throttle, brake, handbrake = (float(amount[name]) for name in ("throttle", "brake", "handbrake"))
        return Intent(throttle, brake, handbrake, steer_key, stick, pressed)
