"""What a body is made of."""

from dataclasses import dataclass
from numbers import Real

from tsim.constants import MAX_FRICTION
from tsim.errors import InputError


@dataclass(frozen=True)
class Material:
    """How a body bounces and slides. A pair's frictions combine by the scene's `friction_rule`.

    Args:
        restitution: From 0 to 1: the share of its speed that a bounce keeps. A pair has the lesser.
        static_friction: The coefficient up to which a contact sticks.
        dynamic_friction: The coefficient at which it slides.
    """

    restitution: float = 0.0
    static_friction: float = 0.4
    dynamic_friction: float = 0.3

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            most = 1 if name == "restitution" else MAX_FRICTION
            if not isinstance(value, Real) or value < 0 or not value <= most:
                raise InputError(f"Material: {name} must be a number from 0 to {most}, not {value!r:.60}")
