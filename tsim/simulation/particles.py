"""`sim.particles`."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsim.compute.vectors import Vec3, stack, unstack
from tsim.constants import ANCHOR_GRID, MAX_COORDINATE, MAX_SPEED
from tsim.errors import InputError
from tsim.simulation.arguments import Array, Selection
from tsim.simulation.model import Model
from tsim.simulation.particle_entries import Indices
from tsim.simulation.particle_scene import wind_of
from tsim.simulation.swarm_model import field

if TYPE_CHECKING:
    from tsim.simulation.scene import Scene

_CHUNK = 1 << 16  # Particles that are set down at once, so that the temporary arrays stay small.


class ParticleView:
    """Arrays have the shape (worlds, particles, ...), and are copies."""

    def __init__(self, model: Model, scene: "Scene") -> None:
        self._model, self._scene = model, scene
        self._shape = model.layout.worlds, scene._particle_count
        self._own: Any = model.particles
        self._tied = False

    def __len__(self) -> int:
        """How many each world has."""
        return self._shape[1]

    def _field(self, name: str, size: int = 3, *, edit: bool = False) -> NDArray[np.float32]:
        if not self._own:
            return np.zeros(self._shape + (size,) * bool(size), np.float32)
        return field(self._own.swarm.particles, name, self._shape[0], size, edit=edit)

    @property
    def previous_position(self) -> Array:
        """One particle substep ago."""
        return np.add(self._field("anchor"), self._field("previous"), dtype=np.float64)

    @property
    def position(self) -> Array:
        position = self.previous_position
        position += self._field("step")
        return position

    @property
    def velocity(self) -> Array:
        """The last substep's displacement over its time."""
        return np.divide(self._field("step"), self._own.swarm.h if self._own else 1, dtype=np.float64)

    @property
    def pinned(self) -> NDArray[np.bool_]:
        return self._field("inverse_mass", 0) == 0

    @property
    def broken(self) -> NDArray[np.bool_]:
        """(worlds, sticks): by the indices that `add_sticks` gave. A figure's own sticks are among them."""
        if not self._own:
            return np.zeros(self._shape, bool)
        return self._own.swarm.sticks.host(self._own.stick_rows.of(np.arange(self._shape[0]))).intact == 0

    def _of(self, world: int) -> tuple[Array, NDArray[np.bool_]]:
        """One world's `position` and `broken`."""
        if not self._own:
            return np.zeros((0, 3)), np.zeros(0, bool)
        anchor, previous, step = (self._field(name)[world] for name in ("anchor", "previous", "step"))
        sticks = self._own.swarm.sticks.host(self._own.stick_rows.of(np.array([world]))[0])
        return anchor.astype(np.float64) + previous + step, sticks.intact == 0

    def set(
        self,
        *,
        position: ArrayLike | None = None,
        velocity: ArrayLike | None = None,
        pinned: ArrayLike | None = None,
        where: ArrayLike | None = None,
    ) -> None:
        """Move particles, or pin and free them.

        A pinned one stays where it is put. Given `pinned=True` and a `velocity` in one call, it keeps that
        velocity whatever pulls on it, which is the way to drag something smoothly.
        """
        chosen = Selection(self._shape, "particles", where)
        at = np.divmod(chosen.items, max(len(self), 1))
        far = MAX_COORDINATE
        place = None if position is None else chosen.take("position", position, -far, far, (3,))
        speed = None if velocity is None else chosen.take("velocity", velocity, -MAX_SPEED, MAX_SPEED, (3,))
        pins = None if pinned is None else chosen.take("pinned", pinned, 0, 1) > 0
        if not len(at[0]):
            return
        inverse_mass = self._field("inverse_mass", 0, edit=True)
        if pins is not None:
            mass = self._own.cloud.mass[at[1]]
            for index in at[1][~pins & (mass == math.inf)][:1]:
                raise InputError(
                    f"particle {index} was added with infinite mass, so it cannot be freed. "
                    "Give it a mass, and pin it with set(pinned=True)"
                )
            inverse_mass[at] = np.where(pins, 0, 1 / mass)
        step = self._field("step")[at].astype(np.float64)
        if place is None:
            place = step + self._field("previous")[at] + self._field("anchor")[at]
        moving = (inverse_mass[at] > 0) | (pins is not None and speed is not None)
        self._write(at, place, step if speed is None else speed * self._own.swarm.h, moving)
        bodies = self._model.bodies
        if len(members := range(self._model.layout.movers)):  # What rested on them must notice.
            bodies.motions.host(self._model.slots(np.unique(at[0]), members)).rest_time = 0.0

    def _break(self, broken: NDArray[np.bool_]) -> None:
        """Set `broken`."""
        self._own.swarm.sticks.host(self._own.stick_rows.of(np.arange(self._shape[0]))).intact = ~broken

    def set_wind(self, velocity: ArrayLike, *, gusts: float = 0.0) -> None:
        """As `Scene.set_wind`, for all worlds, from the next frame on."""
        wind, strength = wind_of(velocity, gusts)
        if self._own:
            around = self._own.swarm.surroundings.host()
            around.wind, around.gusts = Vec3(*wind), strength

    def _write(self, at: Any, position: Array, step: Array, moving: NDArray[np.bool_]) -> None:
        step = (step * moving[..., None]).astype(np.float32)
        previous = position - step
        anchor = np.round(previous / ANCHOR_GRID) * ANCHOR_GRID
        for name, values in (("anchor", anchor), ("previous", previous - anchor), ("step", step)):
            self._field(name, edit=True)[at] = values

    def _reset(self, worlds: Indices) -> None:
        """After the cars and bodies."""
        if not self._own:
            return
        swarm, cloud = self._own.swarm, self._own.cloud
        for first in range(0, len(self), _CHUNK):
            some = slice(first, first + _CHUNK)
            inverse_mass = self._field("inverse_mass", 0, edit=True)[worlds, some] = 1 / cloud.mass[some]
            step = cloud.velocity[some] * swarm.h + cloud.last_step[some]
            self._write((worlds, some), cloud.position[some], step, inverse_mass > 0)
        swarm.clocks.host(worlds).frames, swarm.clocks.host(worlds).h = 0, swarm.h
        swarm.sticks.host(self._own.stick_rows.of(worlds)).intact = 1
        if swarm.counts.grains:
            field(swarm.grains, "count", self._shape[0])[worlds] = 0
        if swarm.counts.ties and not self._tied:
            self._find_tie_points()

    def _find_tie_points(self) -> None:
        """Only now is it known where the cars stand."""
        swarm, attachments = self._own.swarm, self._scene._attachments
        hosts = swarm.ties.host(np.arange(len(attachments))).obstacle
        body = swarm.bodies.colliders.host(swarm.obstacles.host(hosts).slot)
        starts = unstack(self._own.cloud.position[[tie.particle for tie in attachments]])
        found = stack(body.orientation.axes().to_local(starts - body.anchor - body.offset))
        points = [
            here if tie.point is None else tie.point for tie, here in zip(attachments, found, strict=True)
        ]
        field(swarm.ties, "point", self._shape[0], 3)[:] = points
        self._tied = True
