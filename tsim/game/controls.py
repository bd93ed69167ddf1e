"""From what a player presses to a car's controls."""

import math
from dataclasses import dataclass

TURN_IN, TURN_BACK = 4.0, 8.0
"""Full locks a second: away from the middle, and toward it."""
EASE_FROM, EASE_OVER = math.radians(7), math.radians(15)
"""A held key eases off from this sideslip, is spent this much further on, and then steers the other way."""
FORESIGHT = 0.3
"""s ahead that the sideslip is judged, which damps the slide."""


@dataclass(frozen=True)
class Intent:
    """What one player's keys, pad and wheel say now."""

    throttle: float = 0.0
    brake: float = 0.0
    handbrake: float = 0.0
    steer_key: int = 0
    """1 for left, −1 for right."""
    stick: float = 0.0
    pressed: frozenset[str] = frozenset()
    """The actions whose key or button has just gone down."""
    wheel: float = 0.0
    """A steering wheel's turn, which is taken as it is."""


def past_dead_zone(value: float, dead_zone: float) -> float:
    """An axis that reads zero near its rest, and still reaches its ends."""
    return math.copysign(min(max(abs(value) - dead_zone, 0) / (1 - dead_zone), 1), value)


class Hands:
    """Turns a player's intent into the keywords of `drive`, frame after frame.

    A key is on or off, but a slide is held with part of the lock. So a key turns the wheel at a rate, and
    as the car slides further its way, it eases the wheel back as a driver would: holding the key holds the
    slide. With no key down, and for a stick, the wheel is left alone.
    """

    def __init__(self) -> None:
        self._wheel = self._sideslip = self._growth = 0.0

    def _keys(self, key: int, sideslip: float, seconds: float) -> float:
        reach = seconds * (TURN_IN if key and key * self._wheel >= 0 else TURN_BACK)
        self._wheel += min(max(key - self._wheel, -reach), reach)
        if seconds > 0:
            self._growth, self._sideslip = (sideslip - self._sideslip) / seconds, sideslip
        slide = -math.copysign(1, self._wheel) * (sideslip + FORESIGHT * self._growth)
        return self._wheel * min(max(1 - (slide - EASE_FROM) / EASE_OVER, -1), 1)

    def controls(
        self,
        intent: Intent,
        sideslip: float,
        seconds: float,
        *,
        speed: float = math.inf,
        manual: bool = False,
    ) -> dict[str, float]:
        """`sideslip` and `speed` are the car's. At a walk, or in reverse, sideslip is no slide."""
        sliding = sideslip * min(max(speed / 2 - 1, 0), 1)
        wheel = self._keys(intent.steer_key, sliding if math.isfinite(sliding) else 0.0, seconds)
        # A stick is finer near its middle, where straights are driven.
        steer = min(max(wheel + intent.stick * (0.45 + 0.55 * abs(intent.stick)) + intent.wheel, -1), 1)
        # With automatic gears the brake alone stops the car and then reverses it.
        both = manual or intent.throttle > 0
        throttle, brake = (intent.throttle, intent.brake) if both else (-intent.brake, 0.0)
        return {"throttle": throttle, "brake": brake, "steer": steer, "handbrake": intent.handbrake}
