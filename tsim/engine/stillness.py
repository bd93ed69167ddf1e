"""Telling that a frame would find nothing new, since everything sleeps where it did."""

import numpy as np
from numpy.typing import NDArray

from tsim.collision.colliders import Collider, Mode
from tsim.compute.lanes.tables import slot_of
from tsim.constants import SLEEP_TIME
from tsim.engine.model import Model
from tsim.rigid.bodies import Motion


class Stillness:
    """It looks at the state itself, so no setter has to tell it anything. That is free only on a CPU."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._last: tuple[NDArray, ...] | None = None

    def holds(self) -> bool:
        """Before each frame: whether the last one began just as this does, with nothing awake."""
        bodies, last = self._model.bodies, self._last
        colliders = bodies.colliders.blocks()
        modes, rest = (
            colliders[:, slot_of(Collider, "mode")],
            bodies.motions.blocks()[:, slot_of(Motion, "rest_time")],
        )
        if ((modes == Mode.AWAKE) | ((modes == Mode.ASLEEP) & (rest < SLEEP_TIME))).any():
            self._last = None
            return False
        now = colliders, self._model.collisions.contacts.first.read()
        if last and all(map(np.array_equal, now, last)):
            return True
        self._last = tuple(array.copy() for array in now)
        return False
