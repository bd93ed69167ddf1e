"""A running scene."""

import hashlib
import math
from collections.abc import Iterable
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsim.collision.raycast import Raycaster
from tsim.compute import device as devices
from tsim.compute.interrupts import HeldInterrupt
from tsim.compute.vectors import ZERO, Vec3, stack
from tsim.constants import FRAME_RATE, MAX_PARTICLE_SUBSTEPS, MAX_SPEED, MAX_SUBSTEPS
from tsim.errors import InputError
from tsim.schema.public import Sealed, taking_turns
from tsim.simulation import (
    arguments,
    footprint,
    health,
    manifolds,
    memory,
    saved_manifolds,
    snapshot_file,
    snapshots,
)
from tsim.simulation.arguments import Array
from tsim.simulation.bodies import BodyView
from tsim.simulation.built_scene import BuiltScene
from tsim.simulation.cars import CarView
from tsim.simulation.manifolds import ContactPoints
from tsim.simulation.model import Model
from tsim.simulation.particles import ParticleView
from tsim.simulation.rays import RayHits, raycast
from tsim.simulation.recording import Recording
from tsim.simulation.scene import Scene
from tsim.simulation.snapshots import Recipe, Snapshot
from tsim.simulation.step import Stepper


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
class Simulation(Sealed):
    """Copies of a scene that advance together, frame by frame. `Scene.build` makes one.

    On one device, equal worlds give equal bits, whichever slot they have and however many threads run.
    """

    _INSTEAD: ClassVar = {
        "": "Of a simulation's attributes only gravity can be. Give the rest to Scene or to build",
        "dt": "A frame is always 1/60 s. For a finer step within it, give build more substeps",
    }

    def __init__(
        self,
        scene: Scene,
        *,
        worlds: int,
        device: str,
        substeps: int,
        particle_substeps: int,
        seed: ArrayLike,
        sleep: bool,
    ) -> None:
        worlds = arguments.whole_number("worlds", worlds, 1, 10**18)
        needs = footprint.of_scene(scene, worlds)
        memory.require(*needs)
        substeps = arguments.whole_number("substeps", substeps, 1, MAX_SUBSTEPS)
        particle_substeps = arguments.whole_number(
            "particle_substeps", particle_substeps, 1, MAX_PARTICLE_SUBSTEPS
        )
        self._seeds, sleep = _seeds(seed, worlds), arguments.switch("sleep", sleep)
        self._device = devices.start(device)
        memory.require_on_gpu(*needs)
        self._scene: Scene = BuiltScene(scene)
        self._recipe = Recipe(
            self._scene, {"substeps": substeps, "particle_substeps": particle_substeps, "sleep": sleep}
        )
        self._model = Model.of(self._scene, worlds, substeps, particle_substeps)
        self._turn = self._model.turn
        self._particles = ParticleView(self._model, self._scene)
        self._cars, self._bodies = (
            CarView(self._model, self._scene),
            BodyView(self._model, self._scene.bodies),
        )
        self._stepper = Stepper(self._model, sleep)
        self._conditions = self._model.bodies.conditions.host(0)
        self._ends = False, False
        """`first_frame` and `last_frame` of the conditions, which a GPU is sent only when they change."""
        self._frames, self._world_frames = 0, np.zeros(worlds, np.int64)
        self._jumps = np.zeros(worlds, np.int32)
        """How often each world has been reset or restored."""
        self._recordings: list[Recording] = []
        self.reset()

    @property
    def cars(self) -> CarView:
        return self._cars

    @property
    def bodies(self) -> BodyView:
        return self._bodies

    @property
    def particles(self) -> ParticleView:
        return self._particles

    @property
    def scene(self) -> Scene:
        """As it was when this was built. It can be read and built again, but not changed."""
        return self._scene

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
        return health.finite_worlds(self._model)

    @property
    def gravity(self) -> Array:
        """It can be set."""
        return stack(self._conditions.gravity)

    @gravity.setter
    def gravity(self, value: ArrayLike) -> None:
        self._conditions.gravity = Vec3(*arguments.shaped("gravity", value, (3,), MAX_SPEED))
        self._bodies._wake(self._bodies._slots)

    def step(self, frames: int = 1) -> None:
        """Advance by frames of 1/60 s. Ctrl-C ends the call after a whole frame."""
        frames = arguments.whole_number("frames", frames, 0, 2**40)
        try:
            with HeldInterrupt() as interrupt:
                for frame in range(frames):
                    self._frame(frame, frames)
                    interrupt.deliver()
        except KeyboardInterrupt:
            motions = self._model.bodies.motions.host()
            motions.force = motions.torque = ZERO  # The last frame would have ended them.
            raise

    def _frame(self, frame: int, frames: int) -> None:
        if (ends := (frame == 0, frame == frames - 1)) != self._ends:
            self._conditions.first_frame, self._conditions.last_frame = self._ends = ends
        if self._cars._road_may_be_blocked and self._cars._all_controls.computer.any():
            with self._cars._recovering_clear():
                self._stepper.frame()
        else:
            self._stepper.frame()
        self._frames += 1
        self._world_frames += 1
        for recording in self._recordings:
            recording._take()

    def record(self, channels: str | Iterable[str] | None = None) -> Recording:
        """`with sim.record(["speed", "bodies.position"]) as log:` keeps those arrays for each frame.

        A bare name is that of the cars, if there are any. The default is the telemetry of `tsim tune`.
        """
        return Recording(self, channels)

    def reset(self, worlds: ArrayLike | None = None, *, seed: ArrayLike | None = None) -> None:
        """Take worlds (a mask or indices; by default all) back to the start, with their controls at zero.

        Tuned parameters stay, and so does the seed unless one is given: for all, or for each of those worlds.
        """
        chosen = arguments.chosen_worlds(worlds, self.worlds)
        if seed is not None:
            every = np.shape(arguments.floats("seed", seed)) == (self.worlds,) != chosen.shape
            self._seeds[chosen] = _seeds(seed, self.worlds)[chosen] if every else _seeds(seed, len(chosen))
        with HeldInterrupt():
            self._bodies._reset(chosen)  # First, since a car may have to stand on one.
            self._cars._reset(chosen, self._seeds[chosen])
            self._particles._reset(chosen)
            saved_manifolds.forget(self._model, chosen)
            self._world_frames[chosen] = 0
            self._jumps[chosen] += 1

    def snapshot(self, worlds: ArrayLike | None = None) -> Snapshot:
        """A copy of these worlds' state and controls, but not of their parameters."""
        chosen = arguments.chosen_worlds(worlds, self.worlds)
        clocks = self._world_frames[chosen], self._seeds[chosen]
        return Snapshot(self._digest, chosen, *clocks, *snapshots.take(self._model, chosen), self._recipe)

    def restore(self, snapshot: Snapshot, worlds: ArrayLike | None = None) -> None:
        """Bring back a snapshot from any simulation of the same scene.

        One world's snapshot fills all of `worlds`. One of several goes back where it came from, or into as
        many `worlds` in order. From a snapshot of every world, fewer `worlds` each take their own.
        """
        if not isinstance(snapshot, Snapshot):
            raise InputError(f"restore takes what snapshot() gave, not {snapshot!r:.60}")
        if not isinstance(snapshot._origin, Recipe):
            snapshot = snapshot_file.unpack(snapshot, self)
        if snapshot._scene != self._digest:
            raise InputError(
                "the snapshot is of another scene: its stage, bodies, particles or number of cars differ"
            )
        chosen, sources = snapshots.match(snapshot, worlds, self.worlds)
        with HeldInterrupt():
            snapshots.put(self._model, snapshot, chosen, sources)
            self._world_frames[chosen] = snapshot._frames[sources]
            self._seeds[chosen] = snapshot._seeds[sources]
            self._jumps[chosen] += 1

    def contacts(self) -> ContactPoints:
        """Where cars, bodies and the stage pushed on each other in the last frame. Tyres are not listed."""
        return manifolds.contact_points(self._model)

    def raycast(
        self, origins: ArrayLike, directions: ArrayLike, max_distance: ArrayLike = math.inf
    ) -> RayHits:
        """The first car, body, piece of scenery or ground along each ray, in each world.

        `origins` and `directions` broadcast to (worlds, rays, 3), so (rays, 3) casts the same in every world.
        Directions need not be of unit length. A ray does not see what it starts inside, such as its own car.
        """
        return raycast(self._raycaster, self._model.layout, origins, directions, max_distance)

    @cached_property
    def _raycaster(self) -> Raycaster:
        return Raycaster(self._model.collisions)

    @cached_property
    def _digest(self) -> str:
        """Of what must be alike in two scenes for their records to fit each other, within one release."""
        stage, bodies = self._scene.stage, self._scene.bodies
        digest = hashlib.sha256(f"{stage._key if stage else None} {len(self._scene.cars)}".encode())
        sizes = [(*body._shape.stretch, body._shape.radius, body.mass) for body in bodies]
        digest.update(np.array(sizes, "<f4").tobytes())
        digest.update(self._scene._particle_outline())
        digest.update(np.flatnonzero(self._cars._classic).astype("<i4").tobytes())
        return digest.hexdigest()[:16]

    def __repr__(self) -> str:
        members = f"{len(self.cars)} cars, {len(self.bodies)} bodies"
        members += f", {len(self.particles):,} particles" * bool(self.particles)
        return f"<Simulation on {self.device}: {self.worlds:,} × ({members})>"
