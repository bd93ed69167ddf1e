"""One axis, button or hat of any joystick, as a player calibrated it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Annotated, NamedTuple

from pydantic import AfterValidator

HAT_WAYS = ("up", "right", "down", "left")
"""By the bit of each."""
_NUMBER = r"-?\d(?:\.\d+)?"
_SWITCH = rf"button \d{{1,3}}|hat \d (?:{'|'.join(HAT_WAYS)})"
_TEXT = re.compile(rf"(?:(axis \d{{1,3}}) from ({_NUMBER}) to ({_NUMBER})|({_SWITCH})) of (.+)")
_LEAST_TRAVEL = 0.05
"""Of an axis, which spans 2."""


class JoystickState(NamedTuple):
    axes: Sequence[float]
    """From −1 to 1."""
    buttons: Sequence[int]
    hats: Sequence[int]

    def inputs(self) -> Iterator[tuple[str, float]]:
        """Each by its name, such as "axis 0", "button 3" or "hat 0 up"."""
        yield from ((f"axis {number}", value) for number, value in enumerate(self.axes))
        yield from ((f"button {number}", float(down)) for number, down in enumerate(self.buttons))
        for number, bits in enumerate(self.hats):
            yield from ((f"hat {number} {way}", float(bits >> bit & 1)) for bit, way in enumerate(HAT_WAYS))


Readings = Mapping[tuple[str, str], float]
"""By device and input."""


def readings_of(joysticks: Mapping[str, JoystickState]) -> Readings:
    return {(device, name): value for device, state in joysticks.items() for name, value in state.inputs()}


@dataclass(frozen=True)
class Control:
    device: str
    input: str
    rest: float = 0.0
    full: float = 1.0

    def __str__(self) -> str:
        span = f" from {self.rest:.3f} to {self.full:.3f}" * self.input.startswith("axis")
        return f"{self.input}{span} of {self.device}"

    def value(self, readings: Readings) -> float:
        """0 at rest or unplugged, 1 at full travel, and down to −1 for as far the other way."""
        share = (readings.get((self.device, self.input), self.rest) - self.rest) / (self.full - self.rest)
        return min(max(share, -1.0), 1.0)


@cache
def control_of(text: str) -> Control:
    if not (parts := _TEXT.fullmatch(text)):
        raise ValueError(
            'must be like "axis 2 from 1 to -1 of NAME", "button 4 of NAME" or "hat 0 up of NAME"'
        )
    axis, rest, full, switch, device = parts.groups()
    if axis and abs(float(full) - float(rest)) < _LEAST_TRAVEL:
        raise ValueError("has too little travel between its two ends")
    return Control(device, axis, float(rest), float(full)) if axis else Control(device, switch)


ControlText = Annotated[str, AfterValidator(lambda text: text and str(control_of(text)))]


class Calibration:
    """Finds the control that a player moves all the way, and then lets go."""

    def __init__(self, *, axes_only: bool) -> None:
        self._axes_only, self._ends = axes_only, dict[tuple[str, str], tuple[float, float]]()

    def watch(self, readings: Readings) -> Control | None:
        """The one that has moved the furthest, with its rest where it is now.

        Where it was at first is no guide: many pedals read half way until they are first pressed.
        """
        for key, value in readings.items():
            if key[1].startswith("axis") or not self._axes_only:
                low, high = self._ends.get(key, (value, value))
                self._ends[key] = min(low, value), max(high, value)
        travels = {key: high - low for key, (low, high) in self._ends.items() if key in readings}
        if max(travels.values(), default=0) < 2.1 * _LEAST_TRAVEL:
            return None
        key = max(travels, key=travels.__getitem__)
        if not key[1].startswith("axis"):
            return Control(*key)
        rest = readings[key]
        return Control(*key, rest, max(self._ends[key], key=lambda end: abs(end - rest)))
