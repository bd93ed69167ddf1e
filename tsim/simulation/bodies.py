"""`sim.bodies`."""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsim.collision.colliders import Mode
from tsim.collision.material import Material
from tsim.compute.lanes.vectors import unstack
from tsim.constants import MAX_COORDINATE, MAX_SPEED
from tsim.engine.model import Model, set_material
from tsim.io import arguments
from tsim.io.sealing import taking_turns
from tsim.rigid.bodies import anchored
from tsim.scene.entries import BodyEntry
from tsim.simulation import contacts
from tsim.simulation.views import RigidView

_MOTION = ("position", "orientation", "velocity", "angular_velocity")


@taking_turns
class BodyView(RigidView):
    """What `add_box` and its kin added, in order, then any props. Indices and shapes never change."""

    _INSTEAD: ClassVar = {"": "Change bodies with sim.bodies.set or sim.bodies.push"}

    def __init__(self, model: Model, entries: tuple[BodyEntry, ...]) -> None:
        super().__init__(model, range(model.layout.cars, model.layout.movers), "bodies")
        self._fixed = np.array([entry.mass == math.inf for entry in entries], bool)
        self._start = {
            name: np.array([getattr(entry, name) for entry in entries]) for name in (*_MOTION, "active")
        }

    @property
    def active(self) -> NDArray[np.bool_]:
        """One that is not neither moves nor collides, and waits to be used again."""
        return self._body.mode != Mode.OFF

    @property
    def asleep(self) -> NDArray[np.bool_]:
        """Whether each has come to rest, and costs no time until it is disturbed."""
        return self._body.mode == Mode.ASLEEP

    def set(
        self,
        *,
        position: ArrayLike | None = None,
        orientation: ArrayLike | None = None,
        velocity: ArrayLike | None = None,
        angular_velocity: ArrayLike | None = None,
        active: ArrayLike | None = None,
        where: ArrayLike | None = None,
    ) -> None:
        """Move bodies, or switch them on and off. A fixed body can be moved, but takes no velocity.

        Args:
            position: (x, y, z) of the centre of mass, in m.
            orientation: A quaternion (x, y, z, w).
            velocity: (x, y, z) in m/s.
            angular_velocity: (x, y, z) in rad/s.
            active: Whether it moves and collides.
            where: A mask of shape (worlds, count), which picks those to change. By default all are.
        """
        chosen, slots = self._select(where)
        values: dict[str, NDArray] = {}
        for name, given, limit, tail in (
            ("position", position, MAX_COORDINATE, (3,)),
            ("orientation", orientation, 1e6, (4,)),
            ("velocity", velocity, MAX_SPEED, (3,)),
            ("angular_velocity", angular_velocity, MAX_SPEED, (3,)),
        ):
            if given is not None:
                values[name] = chosen.take(name, given, -limit, limit, tail)
        if orientation is not None:
            values["orientation"] = arguments.unit_quaternions("orientation", values["orientation"])
        if active is not None:
            values["active"] = chosen.take("active", active, 0, 1) > 0
        if not len(slots):
            return

        fixed = self._fixed[chosen.items % len(self)]
        self._write(slots, fixed, values)
        self._wake(slots)
        if values.keys() & {"position", "orientation", "active"}:
            # What rested on them must notice. A sleeper does not look for a fixed body that has come near.
            self._wake(contacts.partners(self._model, slots))
            self._wake(self._slots[np.unique(chosen.items[fixed] // len(self))])

    def _write(self, slots: NDArray[np.intp], fixed: NDArray[np.bool_], values: dict[str, NDArray]) -> None:
        body = self._model.bodies.colliders.host(slots)
        if "position" in values:
            body.anchor, body.offset = anchored(unstack(values["position"]))
        if "orientation" in values:
            body.orientation = unstack(values["orientation"])
        for name in values.keys() & {"velocity", "angular_velocity"}:
            setattr(body, name, unstack(np.where(fixed[:, None], 0, values[name])))
        if "active" in values:
            body.mode = np.where(values["active"], np.where(fixed, Mode.FIXED, Mode.AWAKE), Mode.OFF)

    def _set_material(self, material: Material, bodies: list[int], ground: bool) -> None:
        """For some bodies of every world, and perhaps the ground."""
        slots = np.append(self._slots[:, bodies], [self._model.layout.slots - 1] * ground).astype(int)
        set_material(self._model.bodies.properties.host(slots), [material])
        self._wake(self._slots)

    def _reset(self, worlds: NDArray[np.intp]) -> None:
        if len(self):
            self._model.bodies.motions.clear(self._slots[worlds].reshape(-1))
            self._write(self._slots[worlds], self._fixed, self._start)
