"""Force feedback and rumble. A force starts gently, is limited, and ends unless it is asked for."""

from collections.abc import Mapping

from tsim.ui.window.joysticks import EFFECT_MS, Joystick

FADE_IN = 1.5
"""s over which a wheel's force comes up after any break."""
SLEW = 12.0
"""The most by which it changes in a second, in whole forces."""


class Forces:
    """In each picture, ask for what is wanted and then `send`. Whatever is not asked for falls to zero."""

    def __init__(self) -> None:
        self._pushes: dict[str, float] = {}
        self._rumbles: dict[str, tuple[float, float]] = {}
        self._pushing: dict[str, tuple[float, float]] = {}
        """Each wheel's last force, and for how long it has had one."""
        self._shaking: set[str] = set()

    def push(self, device: str, force: float) -> None:
        self._pushes[device] = min(max(force, -1), 1)

    def rumble(self, device: str, heavy: float, light: float) -> None:
        self._rumbles[device] = heavy, light

    def send(self, plugged: Mapping[str, Joystick], seconds: float, *, allowed: bool = True) -> None:
        """`seconds` have passed since the last call."""
        pushes, rumbles = (self._pushes, self._rumbles) if allowed else ({}, {})
        pushing, stalled = {}, seconds > EFFECT_MS / 1000
        for name, device in plugged.items():
            if name in pushes:
                last, age = (0.0, -seconds) if stalled else self._pushing.get(name, (0.0, -seconds))
                wanted, step = pushes[name] * min((age + seconds) / FADE_IN, 1), SLEW * seconds
                pushing[name] = min(max(wanted, last - step), last + step), age + seconds
                device.push(pushing[name][0])
            elif name in self._pushing:
                device.push(0.0)
            if name in rumbles or name in self._shaking:
                device.rumble(*rumbles.get(name, (0.0, 0.0)))
        self._pushing, self._shaking, self._pushes, self._rumbles = pushing, set(rumbles), {}, {}
