"""From what a player presses to a car's controls."""

import math
from dataclasses import dataclass

TURN_IN, CATCH, CENTRE = 3.2, 7.0, 4.5
"""Full locks a second: into a corner, against a slide or across the middle, and back when let go."""
SLIDE = math.radians(8)
"""The sideslip from which steering toward the direction of travel is a catch."""


@dataclass(frozen=True)
class Intent:
    """What one player's keys and pad say now."""

    throttle: float = 0.0
    brake: float = 0.0
    handbrake: float = 0.0
    steer_key: int = 0
    """1 for left, −1 for right."""
    stick: float = 0.0
    pressed: frozenset[str] = frozenset()
    """The actions whose key or button has just gone down."""


def past_dead_zone(value: float, dead_zone: float) -> float:
    """An axis that reads zero near its rest, and still reaches its ends."""
    return math.copysign(min(max(abs(value) - dead_zone, 0) / (1 - dead_zone), 1), value)


class Hands:
    """Turns a player's intent into the keywords of `drive`, frame after frame.

    A key is on or off, but a slide is held with part of the lock. So a key moves the wheel at a rate, and
    taps hold it in between. It moves faster toward the direction of travel, where a late catch is a spin.
    """

    def __init__(self) -> None:
        self._wheel = 0.0

    def controls(
        self, intent: Intent, sideslip: float, seconds: float, *, manual: bool = False
    ) -> dict[str, float]:
        key = intent.steer_key
        catching = key * self._wheel < 0 or (key * sideslip > SLIDE and abs(sideslip) < math.pi / 2)
        reach = seconds * (CENTRE if key == 0 else CATCH if catching else TURN_IN)
        self._wheel += min(max(key - self._wheel, -reach), reach)
        # A stick is finer near its middle, where straights are driven.
        steer = min(max(self._wheel + intent.stick * (0.45 + 0.55 * abs(intent.stick)), -1), 1)
        # With automatic gears the brake alone stops the car and then reverses it.
        both = manual or intent.throttle > 0
        return {
            "throttle": intent.throttle if both else -intent.brake,
            "brake": intent.brake if both else 0.0,
            "steer": steer,
            "handbrake": intent.handbrake,
        }
