"""`sim.particles`."""

from __future__ import annotations

import math
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsim.compute.lanes.tables import Table
from tsim.compute.lanes.vectors import Vec3, stack, unstack
from tsim.constants import FRAME, MAX_COORDINATE, MAX_SPEED, PARTICLE_SUBSTEPS
from tsim.engine.model import Model
from tsim.errors import InputError
from tsim.io.arguments import Array, Selection
from tsim.io.sealing import Sealed, taking_turns
from tsim.particles.system import Particle
from tsim.rigid.bodies import anchored
from tsim.scene.description import Description
from tsim.scene.particle_entries import Indices
from tsim.scene.particle_scene import wind_of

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

    def __init__(self, model: Model, scene: Description, usual_past: bool) -> None:
        """With `usual_past`, "previous" means 1/960 s ago, whatever the substep is."""
        self._model, self._scene, self._turn = model, scene, model.turn
        self._shape = model.layout.worlds, scene._particle_count
        self._own: Any = model.particles
        """The `ParticleModel`, or None in a scene without particles."""
        self._tied = False
        self._past = FRAME / PARTICLE_SUBSTEPS / self._own.system.h if usual_past and self._own else 1.0
        """Substeps since the previous position."""

    def __len__(self) -> int:
        """How many each world has."""
        return self._shape[1]

    def __repr__(self) -> str:
        return f"<sim.particles: arrays of shape ({self._shape[0]}, {len(self)}, ...)>"

    def _records(self, rows: Indices | None = None) -> Particle:
        """Those in some rows of the table, or all of them by world and index."""
        if not self._own:
            return Table(Particle, 0).host(np.zeros(self._shape, np.intp))
        return self._own.system.particles.host(self._own.rows_of() if rows is None else rows)

    @property
    def previous_position(self) -> Array:
        """m, 1/960 s ago. If `build` was given `particle_substeps`, one of those ago."""
        particles = self._records()
        return stack(particles.anchor + particles.previous + particles.step * (1 - self._past))

    @property
    def position(self) -> Array:
        """m."""
        return _position(self._records())

    @property
    def velocity(self) -> Array:
        """m/s, over the last substep."""
        return stack(self._records().step) / (self._own.system.h if self._own else 1)

    @property
    def pinned(self) -> NDArray[np.bool_]:
        """Whether each stays put."""
        return self._records().inverse_mass == 0

    @property
    def broken(self) -> NDArray[np.bool_]:
        """(worlds, sticks): by the indices that `add_sticks` gave. A figure's own sticks are among them."""
        return self._broken(np.arange(self._shape[0]))

    def _broken(self, worlds: Indices) -> NDArray[np.bool_]:
        if not self._own:
            return np.zeros((len(worlds), 0), bool)
        return self._own.system.sticks.host(self._own.stick_rows.of(worlds)).intact == 0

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

        Args:
            position: (x, y, z) in m.
            velocity: (x, y, z) in m/s.
            pinned: A pinned one stays where it is put. With a `velocity` in the same call it keeps that
                velocity whatever pulls on it, which is the way to drag something smoothly.
            where: A mask of shape (worlds, count), which picks those to change. By default all are.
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
        particles: Any = self._records(worlds * own.system.counts.particles + own.rows.first[indices])
        if pins is not None:
            mass = own.cloud.mass[indices]
            for index in indices[~pins & (mass == math.inf)][:1]:
                raise InputError(
                    f"particle {index} was added with infinite mass, so it cannot be freed. "
                    "Give it a mass, and pin it with set(pinned=True)"
                )
            particles.inverse_mass = np.where(pins, 0, 1 / mass)
        step = stack(particles.step) if speed is None else speed * own.system.h
        moving = (particles.inverse_mass > 0) | (pins is not None and speed is not None)
        _set_down(particles, _position(particles) if place is None else place, step, moving)
        bodies = self._model.bodies
        if len(members := range(self._model.layout.movers)):  # What rested on them must notice.
            bodies.motions.host(self._model.slots(np.unique(worlds), members)).rest_time = 0.0

    def _break(self, broken: NDArray[np.bool_]) -> None:
        """Set `broken`."""
        self._own.system.sticks.host(self._own.stick_rows.of(np.arange(self._shape[0]))).intact = ~broken

    def set_wind(self, velocity: ArrayLike, *, gusts: float = 0.0) -> None:
        """Set the air of all worlds, from the next frame on.

        Args:
            velocity: (x, y, z) in m/s.
            gusts: m/s: the speed of the eddies that come on top of it.
        """
        wind, strength = wind_of(velocity, gusts)
        if self._own:
            around = self._own.system.surroundings.host()
            around.wind, around.gusts = Vec3(*wind), strength

    def _reset(self, worlds: Indices) -> None:
        """After the cars and bodies."""
        if not self._own:
            return
        system, cloud = self._own.system, self._own.cloud
        for first in range(0, len(self), _CHUNK):
            some = slice(first, first + _CHUNK)
            particles: Any = self._records(self._own.rows_of(some, worlds))
            particles.inverse_mass = 1 / cloud.mass[some]
            step = cloud.velocity[some] * system.h + cloud.last_step[some] / self._past
            _set_down(particles, cloud.position[some], step, cloud.mass[some] < math.inf)
        system.clocks.host(worlds).frames, system.clocks.host(worlds).h = 0, system.h
        system.sticks.host(self._own.stick_rows.of(worlds)).intact = 1
        if system.counts.grains:
            system.grains.host(self._own.rows.of(worlds)).count = 0
        if system.counts.ties and not self._tied:
            self._find_tie_points()

    def _find_tie_points(self) -> None:
        """Only now is it known where the cars stand."""
        system, attachments = self._own.system, self._scene._attachments
        hosts = system.ties.host(np.arange(len(attachments))).obstacle
        body = system.bodies.colliders.host(system.obstacles.host(hosts).slot)
        starts = unstack(self._own.cloud.position[[tie.particle for tie in attachments]])
        found = stack(body.orientation.axes().to_local(starts - body.anchor - body.offset))
        points = [
            here if tie.point is None else tie.point for tie, here in zip(attachments, found, strict=True)
        ]
        system.ties.host().point = unstack(np.tile(points, (self._shape[0], 1)))
        self._tied = True
