"""The state of a scene's worlds."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsim.compute.runtime import device as devices
from tsim.compute.runtime import memory, progress, warm_up
from tsim.constants import FRAME_RATE
from tsim.engine import memory_use, saved_manifolds
from tsim.engine.model import Model
from tsim.engine.substeps import choose_substeps
from tsim.errors import InputError
from tsim.io import arguments
from tsim.io.arguments import Array
from tsim.io.interrupts import HeldInterrupt
from tsim.io.sealing import Sealed, taking_turns
from tsim.scene.description import Description
from tsim.simulation.bodies import BodyView
from tsim.simulation.cars import CarView
from tsim.simulation.joints import JointView
from tsim.simulation.particles import ParticleView


def _seeds(given: ArrayLike, count: int) -> NDArray[np.uint64]:
    try:
        seeds = np.asarray(given)
    except ValueError:
        seeds = np.array(None)
    if seeds.dtype.kind not in "iu" or seeds.shape not in ((), (count,)):
        raise InputError(
            f"seed must be a whole number, or {count} of them: one for each world; not {given!r:.60}"
        )
    return np.broadcast_to(seeds.astype(np.uint64), count).copy()


@taking_turns
class Worlds(Sealed):
    """The part of `Simulation` that can be read, set and reset, but not stepped. It needs a first `reset`."""

    def __init__(
        self,
        scene: Description,
        worlds: int,
        device: str,
        substeps: int | None,
        particle_substeps: int | None,
        seed: ArrayLike = 0,
    ) -> None:
        worlds = arguments.whole_number("worlds", worlds, 1, 10**18)
        needs = memory_use.of_scene(scene, worlds)
        memory.require(*needs)
        self._asked = {"worlds": worlds, "substeps": substeps, "particle_substeps": particle_substeps}
        self._substeps = choose_substeps(scene, substeps, particle_substeps)
        self._seeds, self._device = _seeds(seed, worlds), devices.start(device)
        memory.require_on_gpu(*needs)
        makeup = (
            "particles" * bool(scene._clouds),
            "joints" * bool(scene._joints),
            *sorted({car.setup.kind for car in scene.cars}),
        )
        parts = [f"tsim.simulation.rehearsal:compile_{part}" for part in ("collisions", "dynamics")]
        warm_up.ensure(progress.COMPILING_PHYSICS, parts, *makeup)
        progress.tick(progress.LOADING_PHYSICS)
        self._scene: Any = scene._frozen()
        model = self._model = Model.of(self._scene, worlds, *self._substeps)
        self._turn, self._particles = model.turn, ParticleView(model, self._scene, particle_substeps is None)
        self._joints = JointView(model, self._scene._joints)
        self._cars, self._bodies = CarView(model, self._scene), BodyView(model, self._scene.bodies)
        self._frames, self._world_frames = 0, np.zeros(worlds, np.int64)
        self._jumps = np.zeros(worlds, np.int32)
        """How often each world has been reset or restored."""

    @cached_property
    def _digest(self) -> str:
        return self._scene._digest()

    @property
    def cars(self) -> CarView:
        return self._cars

    @property
    def bodies(self) -> BodyView:
        return self._bodies

    @property
    def joints(self) -> JointView:
        return self._joints

    @property
    def substeps(self) -> int:
        """Steps of cars and bodies in each frame."""
        return self._substeps[0]

    @property
    def particle_substeps(self) -> int:
        """Steps of particles in each frame."""
        return self._substeps[1]

    @property
    def particles(self) -> ParticleView:
        return self._particles

    @property
    def worlds(self) -> int:
        return len(self._world_frames)

    @property
    def device(self) -> str:
        """ "cpu", "cuda", "vulkan" or "metal"."""
        return self._device.name

    @property
    def time(self) -> float:
        """Seconds that have been stepped since it was built."""
        return self._frames / FRAME_RATE

    @property
    def world_time(self) -> Array:
        """Seconds since each world's reset."""
        return self._world_frames / FRAME_RATE

    @property
    def finite(self) -> NDArray[np.bool_]:
        """For each world, whether its state is free of NaN and infinity. One that is not harms no other, and
        `reset` or `restore` mends it."""
        return self._model.finite()

    def reset(self, worlds: ArrayLike | None = None, *, seed: ArrayLike | None = None) -> None:
        """Take worlds back to the start, with their controls at zero. Tuned parameters stay.

        Args:
            worlds: A mask, an index or indices. By default all.
            seed: For the computer drivers: a whole number, or one for each world. By default it stays.
        """
        chosen = arguments.chosen_worlds(worlds, self.worlds)
        if seed is not None:
            every = np.shape(arguments.floats("seed", seed)) == (self.worlds,) != chosen.shape
            self._seeds[chosen] = _seeds(seed, self.worlds)[chosen] if every else _seeds(seed, len(chosen))
        with HeldInterrupt():
            self._bodies._reset(chosen)  # First, since a car may have to stand on one.
            self._cars._reset(chosen, self._seeds[chosen])
            self._joints._reset(chosen)
            self._particles._reset(chosen)
            self._begin_again(chosen)

    def _restart(self, worlds: NDArray[np.intp], starts: NDArray) -> None:
        """A quick reset of worlds that hold only cars. `starts` has a row of `timing.Start` for each car."""
        self._cars._restart(starts)
        self._begin_again(worlds)

    def _begin_again(self, worlds: NDArray[np.intp]) -> None:
        saved_manifolds.forget(self._model, worlds)
        self._world_frames[worlds] = 0
        self._jumps[worlds] += 1
