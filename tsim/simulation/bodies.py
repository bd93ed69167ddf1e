"""`sim.bodies`."""

from __future__ import annotations

import math
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsim.collision.colliders import Mode
from tsim.collision.material import Material
from tsim.compute.lanes.vectors import unstack
from tsim.constants import MAX_COORDINATE, MAX_FRICTION, MAX_MASS, MAX_SPEED
from tsim.engine.model import Model, set_material
from tsim.errors import InputError
from tsim.io import arguments
from tsim.io.arguments import Array, Selection
from tsim.io.sealing import taking_turns
from tsim.rigid.bodies import anchored
from tsim.scene.entries import BodyEntry
from tsim.simulation import contacts
from tsim.simulation.views import RigidView, wake

_MOTION = ("position", "orientation", "velocity", "angular_velocity")


@taking_turns
class BodyView(RigidView):
    """What `add_box` and its kin added, in order, then any props. Indices and shapes never change."""

    _INSTEAD: ClassVar = {"": "Change bodies with sim.bodies.set or sim.bodies.push"}

    def __init__(self, model: Model, entries: tuple[BodyEntry, ...]) -> None:
        super().__init__(model, range(model.layout.cars, model.layout.movers), "bodies")
        self._fixed = np.array([entry.mass == math.inf for entry in entries], bool)
        self._properties = model.bodies.properties.host(self._slots)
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

    @property
    def mass(self) -> Array:
        """kg, or infinity for a fixed body."""
        with np.errstate(divide="ignore"):
            return 1 / self._properties.inverse_mass

    @property
    def restitution(self) -> Array:
        """As `Material` has it."""
        return self._properties.restitution

    @property
    def static_friction(self) -> Array:
        """As `Material` has it."""
        return self._properties.static_friction

    @property
    def dynamic_friction(self) -> Array:
        """As `Material` has it."""
        return self._properties.dynamic_friction

    def set(
        self,
        *,
        position: ArrayLike | None = None,
        orientation: ArrayLike | None = None,
        velocity: ArrayLike | None = None,
        angular_velocity: ArrayLike | None = None,
        active: ArrayLike | None = None,
        mass: ArrayLike | None = None,
        restitution: ArrayLike | None = None,
        static_friction: ArrayLike | None = None,
        dynamic_friction: ArrayLike | None = None,
        where: ArrayLike | None = None,
    ) -> None:
        """Move bodies, switch them on and off, or change what they are made of. `reset` leaves the last.

        A fixed body keeps the velocities that it is given, and carries what is on it.

        Args:
            position: (x, y, z) of the centre of mass, in m.
            orientation: A quaternion (x, y, z, w).
            velocity: (x, y, z) in m/s.
            angular_velocity: (x, y, z) in rad/s.
            active: Whether it moves and collides.
            mass: kg. Its inertia follows. A fixed body keeps `math.inf`, and no other can take that.
            restitution, static_friction, dynamic_friction: As `Material` has them.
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
        fixed = self._fixed[chosen.items % max(len(self), 1)]
        material = {
            name: chosen.take(name, given, 0, most)
            for name, given, most in (
                ("restitution", restitution, 1),
                ("static_friction", static_friction, MAX_FRICTION),
                ("dynamic_friction", dynamic_friction, MAX_FRICTION),
            )
            if given is not None
        }
        if mass is not None:
            self._set_mass(chosen, slots, fixed, mass)  # The last to refuse, so the first to write.
        if not len(slots):
            return

        for name, value in material.items():
            setattr(self._model.bodies.properties.host(slots), name, value)
        self._write(slots, fixed, values)
        wake(self._model, slots)
        if material:
            wake(self._model, contacts.partners(self._model, slots))
        if values.keys() & {"position", "orientation", "active"}:
            # What rested on them must notice. A sleeper does not look for a fixed body that has come near.
            wake(self._model, contacts.partners(self._model, slots))
            wake(self._model, self._slots[np.unique(chosen.items[fixed] // len(self))])

    def _set_mass(
        self, chosen: Selection, slots: NDArray[np.intp], fixed: NDArray[np.bool_], given: Any
    ) -> None:
        mass = chosen.take("mass", given, 1 / MAX_MASS, math.inf, unit="kg")
        for item in chosen.items[(mass == math.inf) != fixed][:1]:
            was = "fixed" if self._fixed[item % len(self)] else "loose"
            raise InputError(
                f"body {item % len(self)} was added as a {was} one, and must stay so. Use where="
            )
        mass = arguments.bounded("mass", mass[~fixed], 1 / MAX_MASS, MAX_MASS, "kg")
        properties = self._model.bodies.properties.host(slots[~fixed])
        factor = mass * properties.inverse_mass
        properties.inertia *= factor
        properties.inverse_inertia *= 1 / factor
        properties.inverse_mass = 1 / mass

    def _write(self, slots: NDArray[np.intp], fixed: NDArray[np.bool_], values: dict[str, NDArray]) -> None:
        body = self._model.bodies.colliders.host(slots)
        if "position" in values:
            body.anchor, body.offset = anchored(unstack(values["position"]))
        if "orientation" in values:
            body.orientation = unstack(values["orientation"])
        for name in values.keys() & {"velocity", "angular_velocity"}:
            setattr(body, name, unstack(values[name]))
        if "active" in values:
            body.mode = np.where(values["active"], np.where(fixed, Mode.FIXED, Mode.AWAKE), Mode.OFF)

    def _set_material(self, material: Material, bodies: list[int], ground: bool) -> None:
        """For some bodies of every world, and perhaps the ground."""
        slots = np.append(self._slots[:, bodies], [self._model.layout.slots - 1] * ground).astype(int)
        set_material(self._model.bodies.properties.host(slots), [material])
        wake(self._model, self._slots)

    def _reset(self, worlds: NDArray[np.intp]) -> None:
        if len(self):
            self._model.bodies.motions.clear(self._slots[worlds].reshape(-1))
            self._write(self._slots[worlds], self._fixed, self._start)
