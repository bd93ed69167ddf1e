"""Gamepads, wheels, pedals and any other joystick, through SDL."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

from tsim.game.rig import JoystickState
from tsim.io.sdl import sdl2

BUTTONS = (
    *("a", "b", "x", "y", "back", "guide", "start", "left_thumb", "right_thumb"),
    *("left_bumper", "right_bumper", "dpad_up", "dpad_down", "dpad_left", "dpad_right"),
)
"""Of a gamepad, in SDL's order."""
EFFECT_MS = 150
"""How long a force or a rumble lasts unless it is renewed: the device itself lets go if the game stalls."""
_FULL = 32767


class PadState(NamedTuple):
    buttons: Sequence[int]
    axes: Sequence[float]
    """The sticks' x and y from −1 to 1, then the triggers from 0 to 1."""


class Joystick:
    """One that is open. SDL ignores every call on it once it has been unplugged."""

    def __init__(self, index: int, taken: set[str]) -> None:
        self._stick = sdl2.SDL_JoystickOpen(index)
        self._pad = sdl2.SDL_GameControllerOpen(index) if sdl2.SDL_IsGameController(index) else None
        own = " ".join((sdl2.SDL_JoystickNameForIndex(index) or b"").decode(errors="replace").split())
        names = ((own or "Joystick") + f" #{number}" * (number > 1) for number in itertools.count(1))
        self.name = next(name for name in names if name not in taken)
        self._haptic: Any = None
        self._effect, self._effect_id = sdl2.SDL_HapticEffect(), -1
        self._tried_haptic = False

    def state(self) -> JoystickState:
        stick = self._stick
        return JoystickState(
            [sdl2.SDL_JoystickGetAxis(stick, at) / _FULL for at in range(sdl2.SDL_JoystickNumAxes(stick))],
            [sdl2.SDL_JoystickGetButton(stick, at) for at in range(sdl2.SDL_JoystickNumButtons(stick))],
            [sdl2.SDL_JoystickGetHat(stick, at) for at in range(sdl2.SDL_JoystickNumHats(stick))],
        )

    def pad_state(self) -> PadState | None:
        """If SDL knows it as a gamepad."""
        if not self._pad:
            return None
        buttons = [sdl2.SDL_GameControllerGetButton(self._pad, at) for at in range(len(BUTTONS))]
        return PadState(buttons, [sdl2.SDL_GameControllerGetAxis(self._pad, at) / _FULL for at in range(6)])

    def rumble(self, heavy: float, light: float) -> None:
        sdl2.SDL_JoystickRumble(self._stick, round(heavy * 2 * _FULL), round(light * 2 * _FULL), EFFECT_MS)

    def push(self, force: float) -> None:
        """A share of a wheel's greatest force, positive to the left. A device that has none is left alone."""
        self._effect.constant.level = round(force * _FULL)
        if not self._tried_haptic:
            self._open_haptic()
        if self._effect_id >= 0:
            sdl2.SDL_HapticUpdateEffect(self._haptic, self._effect_id, self._effect)
            sdl2.SDL_HapticRunEffect(self._haptic, self._effect_id, 1)

    def _open_haptic(self) -> None:
        self._tried_haptic, self._haptic = True, sdl2.SDL_HapticOpenFromJoystick(self._stick)
        if self._haptic and sdl2.SDL_HapticQuery(self._haptic) & sdl2.SDL_HAPTIC_CONSTANT:
            self._effect.type, self._effect.constant.length = sdl2.SDL_HAPTIC_CONSTANT, EFFECT_MS
            self._effect.constant.direction.type = sdl2.SDL_HAPTIC_STEERING_AXIS
            sdl2.SDL_HapticSetAutocenter(self._haptic, 0)
            self._effect_id = sdl2.SDL_HapticNewEffect(self._haptic, self._effect)

    def close(self) -> None:
        if self._haptic:
            sdl2.SDL_HapticClose(self._haptic)
        if self._pad:
            sdl2.SDL_GameControllerClose(self._pad)
        sdl2.SDL_JoystickClose(self._stick)


class Joysticks:
    def __init__(self) -> None:
        self._open: dict[int, Joystick] = {}
        self._started = False

    def plugged(self) -> dict[str, Joystick]:
        """By name, as of the last `poll`."""
        return {each.name: each for each in self._open.values()}

    def poll(self) -> None:
        if not self._started:
            self._started = True
            sdl2.SDL_InitSubSystem(sdl2.SDL_INIT_GAMECONTROLLER)
            sdl2.SDL_InitSubSystem(sdl2.SDL_INIT_HAPTIC)
            sdl2.SDL_JoystickEventState(sdl2.SDL_IGNORE)
            sdl2.SDL_GameControllerEventState(sdl2.SDL_IGNORE)
        sdl2.SDL_JoystickUpdate()
        present = {sdl2.SDL_JoystickGetDeviceInstanceID(at): at for at in range(sdl2.SDL_NumJoysticks())}
        for gone in self._open.keys() - present.keys():
            self._open.pop(gone).close()
        for new in sorted(present.keys() - self._open.keys()):
            self._open[new] = Joystick(present[new], set(self.plugged()))

    def close(self) -> None:
        """Which also ends every force."""
        while self._open:
            self._open.popitem()[1].close()


joysticks = Joysticks()
"""The process's own."""
