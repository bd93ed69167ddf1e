"""What `sim.cars` and `sim.bodies` have in common: reading and pushing rigid bodies."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsim.collision.colliders import Mode
from tsim.compute.lanes.vectors import ZERO, cross, stack, unstack
from tsim.constants import MAX_COORDINATE, MAX_PUSH
from tsim.engine.model import Model
from tsim.errors import InputError
from tsim.io.arguments import Array, Selection
from tsim.io.sealing import Sealed, taking_turns


def wake(model: Model, slots: NDArray[np.intp]) -> None:
    """Their islands follow in the next frame."""
    body = model.bodies.colliders.host(slots)
    body.mode = np.where(body.mode == Mode.ASLEEP, Mode.AWAKE, body.mode)
    model.bodies.motions.host(slots).rest_time = 0.0


@taking_turns
class RigidView(Sealed):
    """Arrays have the shape (worlds, count, ...), are in world axes, and are copies."""

    def __init__(self, model: Model, members: range, noun: str) -> None:
        self._model, self._noun, self._turn = model, noun, model.turn
        self._slots = model.slots(np.arange(model.layout.worlds), members)
        self._body = model.bodies.colliders.host(self._slots)

    def __len__(self) -> int:
        """How many each world has."""
        return self._slots.shape[1]

    def __repr__(self) -> str:
        return f"<sim.{self._noun}: arrays of shape ({len(self._slots)}, {len(self)}, ...)>"

    @property
    def position(self) -> Array:
        """m, of the centre of mass."""
        return stack(self._body.anchor + self._body.offset)

    @property
    def orientation(self) -> Array:
        """Quaternions: x, y, z, w."""
        return stack(self._body.orientation)

    @property
    def velocity(self) -> Array:
        """m/s."""
        return stack(self._body.velocity)

    @property
    def angular_velocity(self) -> Array:
        """rad/s."""
        return stack(self._body.angular_velocity)

    def _select(self, where: Any) -> tuple[Selection, NDArray[np.intp]]:
        """The selection, and its slots."""
        chosen = Selection(self._slots.shape, self._noun, where)
        return chosen, self._slots.reshape(-1) if where is None else self._slots.reshape(-1)[chosen.items]

    def push(
        self,
        *,
        force: ArrayLike | None = None,
        torque: ArrayLike | None = None,
        impulse: ArrayLike | None = None,
        point: ArrayLike | None = None,
        where: ArrayLike | None = None,
    ) -> None:
        """Apply an impulse now, or a force or torque through the next call of `step`. Pushes add up.

        Args:
            force: (x, y, z) in N, in world axes.
            torque: The same in N m.
            impulse: The same in N s.
            point: Where in the world the force or impulse acts, in m. By default the centre of mass.
            where: A mask of shape (worlds, count), which picks those to change. By default all are.
        """
        chosen, slots = self._select(where)
        given = {"force": force, "torque": torque, "impulse": impulse}
        if point is not None and force is None and impulse is None:
            raise InputError("point needs a force or an impulse to act there")
        pushes = {
            name: chosen.take(name, 0 if value is None else value, -MAX_PUSH, MAX_PUSH, (3,))
            for name, value in given.items()
        }
        at = None if point is None else chosen.take("point", point, -MAX_COORDINATE, MAX_COORDINATE, (3,))

        bodies = self._model.bodies
        felt = np.any(list(pushes.values()), axis=(0, 2)) & (bodies.colliders.host(slots).mode >= Mode.ASLEEP)
        slots = slots[felt]
        steady, turning, sudden = (unstack(values[felt]) for values in pushes.values())
        body, properties, motion = (
            table.host(slots) for table in (bodies.colliders, bodies.properties, bodies.motions)
        )
        arm = ZERO if at is None else unstack(at[felt]) - body.anchor - body.offset
        motion.force += steady
        motion.torque += turning + cross(arm, steady)
        body.velocity += sudden * properties.inverse_mass
        body.angular_velocity += body.orientation.axes().tensor_to_world(properties.inverse_inertia) @ cross(
            arm, sudden
        )
        wake(self._model, slots)
