"""`sim.particles`."""

import math
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsim.compute.tables import Table
from tsim.compute.vectors import Vec3, stack, unstack
from tsim.constants import MAX_COORDINATE, MAX_SPEED
from tsim.errors import InputError
from tsim.particles.swarm import Particle
from tsim.rigid.bodies import anchored
from tsim.schema.public import Sealed, taking_turns
from tsim.simulation.arguments import Array, Selection
from tsim.simulation.model import Model
from tsim.simulation.particle_entries import Indices
from tsim.simulation.particle_scene import wind_of

if TYPE_CHECKING:
    from tsim.simulation.scene import Scene

_CHUNK = 1 << 16  # Particles that are set down at once, so that the temporary arrays stay small.


def _position(particles: Particle) -> Array:
    return stack(particles.anchor + particles.previous + particles.step)


def _set_down(particles: Particle, position: Array, step: Array, moving: NDArray[np.bool_]) -> None:
    step = (step * moving[..., None]).astype(np.float32)
    particles.anchor, particles.previous = anchored(unstack(position - step))
    particles.step = unstack(step)


@taking_turns
class ParticleView(Sealed):
    """Arrays have the shape (worlds, particles, ...), and are copies."""

    _INSTEAD: ClassVar = {"": "Change particles with sim.particles.set"}

    def __init__(self, model: Model, scene: "Scene") -> None:
        self._model, self._scene, self._turn = model, scene, model.turn
        self._shape = model.layout.worlds, scene._particle_count
        self._own: Any = model.particles
        """The `SwarmModel`, or None in a scene without particles."""
        self._tied = False

    def __len__(self) -> int:
        """How many each world has."""
        return self._shape[1]

    def _records(self, rows: Indices | None = None) -> Particle:
        """Those in some rows of the table, or all of them by world and index."""
        if not self._own:
            return Table(Particle, 0).host(np.zeros(self._shape, np.intp))
        return self._own.swarm.particles.host(self._own.rows_of() if rows is None else rows)

    @property
    def previous_position(self) -> Array:
        """One particle substep ago."""
        particles = self._records()
        return stack(particles.anchor + particles.previous)

    @property
    def position(self) -> Array:
        return _position(self._records())

    @property
    def velocity(self) -> Array:
        """The last substep's displacement over its time."""
        return stack(self._records().step) / (self._own.swarm.h if self._own else 1)

    @property
    def pinned(self) -> NDArray[np.bool_]:
        return self._records().inverse_mass == 0

    @property
    def broken(self) -> NDArray[np.bool_]:
        """(worlds, sticks): by the indices that `add_sticks` gave. A figure's own sticks are among them."""
        return self._broken(np.arange(self._shape[0]))

    def _broken(self, worlds: Indices) -> NDArray[np.bool_]:
        if not self._own:
            return np.zeros((len(worlds), 0), bool)
        return self._own.swarm.sticks.host(self._own.stick_rows.of(worlds)).intact == 0

    def _of(self, world: int) -> tuple[Array, NDArray[np.bool_]]:
        """One world's `position` and `broken`."""
        if not self._own:
            return np.zeros((0, 3)), np.zeros(0, bool)
        return _position(self._records(self._own.rows_of(worlds=world))), self._broken(np.array([world]))[0]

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
        worlds, indices = np.divmod(chosen.items, max(len(self), 1))
        far = MAX_COORDINATE
        place = None if position is None else chosen.take("position", position, -far, far, (3,))
        speed = None if velocity is None else chosen.take("velocity", velocity, -MAX_SPEED, MAX_SPEED, (3,))
        pins = None if pinned is None else chosen.take("pinned", pinned, 0, 1) > 0
        if not len(indices):
            return
        own = self._own
        particles: Any = self._records(worlds * own.swarm.counts.particles + own.rows.first[indices])
        if pins is not None:
            mass = own.cloud.mass[indices]
            for index in indices[~pins & (mass == math.inf)][:1]:
                raise InputError(
                    f"particle {index} was added with infinite mass, so it cannot be freed. "
                    "Give it a mass, and pin it with set(pinned=True)"
                )
            particles.inverse_mass = np.where(pins, 0, 1 / mass)
        step = stack(particles.step) if speed is None else speed * own.swarm.h
        moving = (particles.inverse_mass > 0) | (pins is not None and speed is not None)
        _set_down(particles, _position(particles) if place is None else place, step, moving)
        bodies = self._model.bodies
        if len(members := range(self._model.layout.movers)):  # What rested on them must notice.
            bodies.motions.host(self._model.slots(np.unique(worlds), members)).rest_time = 0.0

    def _break(self, broken: NDArray[np.bool_]) -> None:
        """Set `broken`."""
        self._own.swarm.sticks.host(self._own.stick_rows.of(np.arange(self._shape[0]))).intact = ~broken

    def set_wind(self, velocity: ArrayLike, *, gusts: float = 0.0) -> None:
        """As `Scene.set_wind`, for all worlds, from the next frame on."""
        wind, strength = wind_of(velocity, gusts)
        if self._own:
            around = self._own.swarm.surroundings.host()
            around.wind, around.gusts = Vec3(*wind), strength

    def _reset(self, worlds: Indices) -> None:
        """After the cars and bodies."""
        if not self._own:
            return
        swarm, cloud = self._own.swarm, self._own.cloud
        for first in range(0, len(self), _CHUNK):
            some = slice(first, first + _CHUNK)
            particles: Any = self._records(self._own.rows_of(some, worlds))
            particles.inverse_mass = 1 / cloud.mass[some]
            step = cloud.velocity[some] * swarm.h + cloud.last_step[some]
            _set_down(particles, cloud.position[some], step, cloud.mass[some] < math.inf)
        swarm.clocks.host(worlds).frames, swarm.clocks.host(worlds).h = 0, swarm.h
        swarm.sticks.host(self._own.stick_rows.of(worlds)).intact = 1
        if swarm.counts.grains:
            swarm.grains.host(self._own.rows.of(worlds)).count = 0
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
        swarm.ties.host().point = unstack(np.tile(points, (self._shape[0], 1)))
        self._tied = True
