"""The values of a classic car's setup: its own, and those that it shares with a rally car."""

from collections.abc import Mapping
from typing import Any

from tsim.io.values import Section, flatten, number, specs
from tsim.vehicle.schema import Car


class Classic(Section):
    acceleration: float = number(9.0, "m/s²", 1, 30, "From rest, where the ground allows")
    top_speed: float = number(42.0, "m/s", 5, 70, "Where the drive has faded to nothing")
    braking: float = number(14.0, "m/s²", 2, 40, "At full pedal, where the ground allows")
    front_slide: float = number(
        0.84,
        "",
        0.3,
        0.995,
        "The share of its sideways motion that the front keeps each frame. Less is sharper",
    )
    rear_slide: float = number(0.93, "", 0.3, 0.995, "The same for the rear. More drifts wider")
    handbrake_slide: float = number(0.985, "", 0.3, 0.999, "What the rear keeps under the handbrake")


class ClassicCar(Car):
    classic: Classic = Classic()


OWN = {spec.key: spec for spec in specs(Classic, "classic.")}
KEYS = (
    *OWN,
    *(f"chassis.{name}" for name in ("mass", "wheelbase", "length", "width", "height")),
    *("tyres.front.grip", "tyres.rear.grip", "steering.lock_deg", "steering.rate_deg_per_s"),
    *("assists.speed_sensitive_steering", "assists.countersteer", "body.style", "body.model"),
)
_STAND_INS = flatten(ClassicCar().model_dump()) | {"chassis.front_weight_fraction": 0.5, "tyres.studs": 1.0}


def is_classic(values: Mapping[str, Any]) -> bool:
    return any(key in OWN for key in values)


def completed(values: Mapping[str, Any]) -> dict[str, Any]:
    """With the keys of both kinds of car. A classic one is set down, timed and drawn as if it had wheels."""
    return _STAND_INS | dict(values)
