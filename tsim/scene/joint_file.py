"""The table of a scene file that makes joints."""

import math
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from tsim.constants import MAX_PUSH, MAX_SCENE_BODIES, MAX_SPEED
from tsim.errors import InputError
from tsim.io.values import Section, option
from tsim.scene.description import Description

Triple = tuple[float, float, float]
_MOTOR = "speed", "max_force"
_KEYS = {
    "hinge": ("anchor", "axis", "limits_deg", *_MOTOR),
    "ball": ("anchor", "swing_deg"),
    "slider": ("axis", "limits", *_MOTOR),
    "weld": (),
}


class JointTable(Section):
    """One joint, or a row of like ones."""

    kind: Literal["hinge", "ball", "slider", "weld"] = option(..., "How the body may still move.")
    body: int = option(..., "Counting from 0, through every table of bodies.")
    to: int | None = option(None, "Another body. With neither this nor a car, the world.")
    car: int | None = option(None, "Counting from 0.")
    anchor: Triple | None = option(None, "The point of a hinge or a ball joint.")
    axis: Triple | None = option(None, "A hinge's or a slider's.")
    limits_deg: tuple[float, float] | None = option(None, "A hinge's least and greatest angle.")
    limits: tuple[float, float] | None = option(None, "A slider's, in m.")
    swing_deg: float | None = option(None, "The most that a ball joint turns.")
    breaking_force: float = Field(math.inf, allow_inf_nan=True, strict=True, description="N.")
    speed: Annotated[float, Field(ge=-MAX_SPEED, le=MAX_SPEED)] | None = option(
        None, "Of a motor, in rad/s or m/s."
    )
    max_force: Annotated[float, Field(ge=0, le=MAX_PUSH)] | None = option(None, "Its limit, in N m or N.")
    count: Annotated[int, Field(ge=1, le=MAX_SCENE_BODIES, strict=True)] = option(
        1, "Each further one adds 1 to `body` and to `to`, which makes a chain."
    )
    spacing: Triple = option((0, 0, 0), "From each anchor to the next.")

    def add_to(self, scene: Description) -> None:
        own = _KEYS[self.kind]
        for key in dict.fromkeys(key for keys in _KEYS.values() for key in keys):
            if key in own and key in ("anchor", "axis") and getattr(self, key) is None:
                raise InputError(f'a {self.kind} needs "{key}"')
            if key not in own and key in self.model_fields_set:
                raise InputError(f'a {self.kind} has no "{key}"')
        options: dict[str, Any] = {"car": self.car, "breaking_force": self.breaking_force}
        options |= {"axis": self.axis} if self.axis else {}
        for angles in (self.limits_deg, self.swing_deg):
            options |= {} if angles is None else {"limits": np.radians(angles)}
        options |= {"limits": self.limits} if self.limits else {}
        strongest = MAX_PUSH * (self.speed is not None) if self.max_force is None else self.max_force
        add = getattr(scene, "add_ball_joint" if self.kind == "ball" else f"add_{self.kind}")
        for step in range(self.count):
            options |= {"anchor": np.multiply(self.spacing, step) + self.anchor} if self.anchor else {}
            index = add(self.body + step, to=None if self.to is None else self.to + step, **options)
            scene._joints[index] = replace(scene._joints[index], motor=(self.speed or 0.0, strongest))
