"""The keyboard, by the places of its keys. A place has the name of the key that a US keyboard has there.

A binding that is its action's default means a place, so that WASD lies under the left hand in every layout.
Any other means the key that types it, unless it begins with "us_".
"""

import string
from collections import deque
from typing import Any

import imgui_bundle  # noqa: F401

# isort: split
import glfw

from tsim.constants import MAX_VIEWS
from tsim.game.settings import DEFAULT_BINDINGS, Settings

US = "us_"
_SIGNS = {"`": "grave_accent", "-": "minus", "=": "equal", "[": "left_bracket", "]": "right_bracket"}
_SIGNS |= {"\\": "backslash", ";": "semicolon", "'": "apostrophe", ",": "comma", ".": "period", "/": "slash"}
_TYPED = {character: character for character in string.ascii_lowercase + string.digits} | _SIGNS
"""The name of each character that has a key of its own in the US."""
_RESPELT = {"kp_": "keypad_", "_control": "_ctrl", "world_2": "oem102"}


def _name(constant: str) -> str:
    """From glfw's name for a key to that of the settings file."""
    name = constant.removeprefix("KEY_").lower()
    for theirs, ours in _RESPELT.items():
        name = name.replace(theirs, ours)
    if name in ("left", "right", "up", "down"):
        return f"{name}_arrow"
    return name.replace("_", "") if name.startswith("keypad") and name[-1].isdigit() else name


_NOT_FOR_BINDING = ("KEY_UNKNOWN", "KEY_LAST", "KEY_ESCAPE", "KEY_WORLD_1")
_PLACES = {
    code: _name(constant)
    for constant, code in vars(glfw).items()
    if constant.startswith("KEY_") and constant not in _NOT_FOR_BINDING
} | {glfw.KEY_WORLD_1: "oem102"}
KEYS = sorted({*_PLACES.values(), "app_back", "app_forward"})


class Keyboard:
    def __init__(self) -> None:
        self.down: set[str] = set()
        """The places that are held in this frame."""
        self.layout: dict[str, str] = {}
        """The character that each place types."""
        self._events: deque[tuple[str, bool]] = deque()

    def attach(self, window: Any) -> None:
        """Before ImGui does, which passes each event on. Its own keys go by letter, and not by place."""
        self.down.clear()
        self._events.clear()
        glfw.set_key_callback(window, self._hear)
        self._read_layout()

    def _read_layout(self) -> None:
        typing = {code: place for code, place in _PLACES.items() if place in _TYPED.values()}
        self.layout = {place: (glfw.get_key_name(code, 0) or "").lower() for code, place in typing.items()}

    def _hear(self, _: Any, code: int, scancode: int, action: int, modifiers: int) -> None:
        if code in _PLACES and action != glfw.REPEAT:
            self._events.append((_PLACES[code], action == glfw.PRESS))
            if self.layout.get(_PLACES[code]) not in (None, (glfw.get_key_name(code, 0) or "").lower()):
                self._read_layout()

    def begin_frame(self) -> None:
        """A key changes at most once in a frame, so that the briefest tap is seen."""
        changed = set()
        while self._events and self._events[0][0] not in changed:
            place, pressed = self._events.popleft()
            changed.add(place)
            (self.down.add if pressed else self.down.discard)(place)

    def typing(self, name: str) -> str:
        """The place of the key that types this; or else its place in the US, as on a Russian keyboard."""
        return next((place for place, typed in self.layout.items() if _TYPED.get(typed) == name), name)

    def places(self, settings: Settings) -> list[dict[str, str]]:
        """For each player, each action's place, or "". A default gives way to a key that someone chose."""
        names = {
            (seat, action): (name, name == DEFAULT_BINDINGS[f"player{seat + 1}.keys.{action}"])
            for seat in range(MAX_VIEWS)
            for action, name in settings.player(seat).keys
        }
        chosen = {
            binding: name.removeprefix(US) if name.startswith(US) else self.typing(name)
            for binding, (name, usual) in names.items()
            if not usual
        }
        taken = {place for binding, place in chosen.items() if place != names[binding][0]}
        players: list[dict[str, str]] = [{} for _ in range(MAX_VIEWS)]
        for (seat, action), (name, _) in names.items():
            players[seat][action] = chosen.get((seat, action), "" if name in taken else name)
        return players

    def bind(self, settings: Settings, table: str, action: str, place: str) -> Settings:
        """Give an action the key in this place, which any action that had it loses."""
        key = f"{table}.{action}"
        name = _TYPED.get(self.layout.get(place, ""), place)
        if place == DEFAULT_BINDINGS[key]:
            name = place
        elif name == DEFAULT_BINDINGS[key] or self.typing(name) != place:
            name = US + place
        losers = [
            f"player{seat + 1}.keys.{other}"
            for seat, actions in enumerate(self.places(settings))
            for other, own in actions.items()
            if own == place
        ]
        return settings.replace(dict.fromkeys(losers, "") | {key: name})

    def label(self, place: str) -> str:
        """What is printed on the key there."""
        typed = self.layout.get(place, "")
        return spoken(_TYPED.get(typed, typed) or place)


def spoken(name: str) -> str:
    """A key or a pad's control as it is shown."""
    name = name.replace("left_stick", "stick").replace("right_stick", "r._stick").replace("keypad", "num ")
    name = name.replace("_subtract", "_-").replace("_add", "_+")
    return name.replace("_", " ").replace("  ", " ").capitalize() or "none"


keyboard = Keyboard()
"""That of the window that is open."""
