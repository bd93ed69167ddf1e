"""`tsim.Scene`, and the `Simulation` that it builds."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import cached_property
from typing import Any, ClassVar

from numpy.typing import ArrayLike

from tsim.collision.raycast import Raycaster
from tsim.compute.lanes.vectors import ZERO, Vec3, stack
from tsim.constants import MAX_SPEED
from tsim.driving import traffic
from tsim.engine.step import Stepper
from tsim.errors import InputError
from tsim.io import arguments
from tsim.io.arguments import Array
from tsim.io.interrupts import HeldInterrupt
from tsim.io.sealing import taking_turns
from tsim.scene.description import Description, counted
from tsim.simulation import contacts
from tsim.simulation.contacts import ContactPoints
from tsim.simulation.rays import RayHits, raycast
from tsim.simulation.recording import Recording
from tsim.simulation.snapshots import pickling, records, snapshot_file
from tsim.simulation.snapshots.snapshot import Snapshot
from tsim.simulation.views import wake
from tsim.simulation.worlds import Worlds


@taking_turns
class Simulation(Worlds):
    """Copies of a scene that advance together, frame by frame. `Scene.build` makes one.

    On one device, equal worlds give equal bits, whichever slot they have and however many threads run.
    """

    _INSTEAD: ClassVar = {
        "": "Of a simulation's attributes only gravity can be. Give the rest to Scene or to build",
        "dt": "A frame is always 1/60 s. For a finer step within it, give build more substeps",
    }

    def __init__(self, scene: Scene, *, sleep: bool, **options: Any) -> None:
        sleep = self._sleep = arguments.switch("sleep", sleep)
        super().__init__(scene, **options)
        self._stepper = Stepper(self._model, sleep, self._scene.damage)
        self._conditions = self._model.bodies.conditions.host(0)
        self._ends: tuple[bool, bool] | None = None
        """`first_frame` and `last_frame` of the conditions, which a GPU is sent only when they change."""
        self._recordings: list[Any] = []
        """Each has a `_take`, for after every frame."""
        self._observer: Any = None
        """The last that `tsim.gym.observe` made."""
        self.reset()  # Last, since the stepper rehearses its kernels on worlds that must still be empty.

    @property
    def scene(self) -> Scene:
        """As it was when this was built. It can be read and built again, but not changed."""
        return self._scene

    @property
    def gravity(self) -> Array:
        """(x, y, z) in m/s². It can be set."""
        return stack(self._conditions.gravity)

    @gravity.setter
    def gravity(self, value: ArrayLike) -> None:
        self._conditions.gravity = Vec3(*arguments.shaped("gravity", value, (3,), MAX_SPEED))
        wake(self._model, self._bodies._slots)

    def step(self, frames: int = 1) -> None:
        """Advance every world. Ctrl-C ends the call after a whole frame.

        Args:
            frames: How many, of 1/60 s each.
        """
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
        if self._may_recover_into_something():
            with self._cars._recovering_clear():
                self._stepper.frame()
        else:
            self._stepper.frame()
        self._frames += 1
        self._world_frames += 1
        for recording in self._recordings:
            recording._take()

    def _may_recover_into_something(self) -> bool:
        return self._cars._road_may_be_blocked and traffic.has_drivers(self._model.fleet)

    def _is_watched(self) -> bool:
        """Whether the host has something to do after each frame."""
        return bool(self._recordings) or self._may_recover_into_something()

    def _carry_on(self, begun: int, frames: int) -> None:
        """After the stepper's queued launches, which got as far as to begin so many of the frames."""
        self._stepper.resume()
        self._ends = None
        self._frames += begun
        self._world_frames += begun
        for frame in range(begun, frames):
            self._frame(frame, frames)

    def record(self, channels: str | Iterable[str] | None = None) -> Recording:
        """Keep some arrays after each frame of a `with` block.

            with sim.record(["speed", "bodies.position"]) as log:
                sim.step(600)

        Args:
            channels: Their names. A bare one is the cars', if there are any. By default, those of `tsim
                tune`.
        """
        return Recording(self, self._recordings, channels)

    def snapshot(self, worlds: ArrayLike | None = None) -> Snapshot:
        """Copy some worlds' state and controls, but not their parameters.

        Args:
            worlds: A mask, an index or indices. By default all.
        """
        return Snapshot(records.take(self, arguments.chosen_worlds(worlds, self.worlds)))

    def restore(self, snapshot: Snapshot, worlds: ArrayLike | None = None) -> None:
        """Bring back a snapshot from any simulation of the same scene.

        Args:
            snapshot: As from `snapshot` or `Snapshot.load`.
            worlds: A mask, an index or indices. One world's snapshot fills them all. One of several goes back
                where it came from, or into as many worlds in order. From a snapshot of every world, fewer
                worlds each take their own.
        """
        if not isinstance(snapshot, Snapshot):
            raise InputError(f"restore takes what snapshot() gave, not {snapshot!r:.60}")
        kept = snapshot._content
        records.put(
            self, kept if isinstance(kept, records.Records) else snapshot_file.unpack(kept, self), worlds
        )

    def _restore_cars(self, snapshot: Snapshot) -> None:
        """In every world: only the cars of a snapshot, whose scene may have had other things as well."""
        assert isinstance(snapshot._content, records.Records)
        records.put(self, snapshot._content, None, only_cars=True)

    def contacts(self) -> ContactPoints:
        """Where cars, bodies and the stage pushed on each other in the last frame. Tyres are not listed."""
        return contacts.contact_points(self._model)

    def raycast(
        self, origins: ArrayLike, directions: ArrayLike, max_distance: ArrayLike = math.inf
    ) -> RayHits:
        """Find the first car, body, piece of scenery or ground along each ray, in each world.

        A ray does not see what it starts inside, such as its own car.

        Args:
            origins: m. They broadcast to (worlds, rays, 3), so (rays, 3) casts the same rays in every world.
            directions: Of that shape too, and of any length.
            max_distance: m.
        """
        return raycast(self._raycaster, self._model.layout, origins, directions, max_distance)

    @cached_property
    def _raycaster(self) -> Raycaster:
        return Raycaster(self._model.collisions)

    def __reduce__(self) -> tuple:
        """A copy carries on to the bit, with all that was tuned and set."""
        with self._turn:
            return _rebuilt, (self._scene, self._asked | {"sleep": self._sleep}, pickling.contents_of(self))

    def __repr__(self) -> str:
        members = counted(
            car=len(self.cars), body=len(self.bodies), joint=len(self.joints), particle=len(self.particles)
        )
        return (
            f"<Simulation on {self.device} at {self.time:.2f} s: {counted(world=self.worlds)} of {members}>"
        )


def _rebuilt(scene: Scene, options: dict[str, Any], contents: pickling.Contents) -> Simulation:
    pickling.fill(sim := scene.build(**options), contents)
    return sim


class Scene(Description):
    """What each world of a simulation holds at its start. Add cars, bodies and particles, and then
    `build`.

        scene = tsim.Scene(tsim.Stage.load("forest"))
        scene.add_car(tsim.CarSetup.load("rally_awd"), driver="auto")
        sim = scene.build(worlds=100)

    Args:
        stage: The ground, road and scenery. With None there is no ground.
        laps: Of a circuit, to the finish.
        props: Whether to add the stage's cones and bales, as bodies after your own.
        damage: Whether blows dent the cars, which bends their steering, weakens dampers and costs power.
        gravity: (x, y, z) in m/s².
        friction_rule: How two frictions combine: "rss" (the root of their summed squares), "geometric", "min"
            or "mean".
    """

    def build(
        self,
        *,
        worlds: int = 1,
        device: str = "auto",
        substeps: int | None = None,
        particle_substeps: int | None = None,
        seed: ArrayLike = 0,
        sleep: bool = True,
    ) -> Simulation:
        """Make a simulation of copies of the scene, which never touch each other.

        Args:
            worlds: How many copies.
            device: "auto", "cpu", "cuda", "vulkan" or "metal". A process has one.
            substeps: Steps of cars and bodies in each frame of 1/60 s. By default 4, or as many more as
                the scene's small bodies, tall stacks and joints need.
            particle_substeps: The same for particles: 16, or more for ropes and cloth under load. It is
                rounded up to a multiple of `substeps`.
            seed: Varies the computer drivers. One whole number makes all worlds alike; an array has one for
                each.
            sleep: Whether bodies that have come to rest stop costing time until they are disturbed.
        """
        counts = {"worlds": worlds, "substeps": substeps, "particle_substeps": particle_substeps}
        return Simulation(self, device=device, seed=seed, sleep=sleep, **counts)
