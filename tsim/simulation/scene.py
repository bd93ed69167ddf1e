"""The description of one world."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsim.collision import shapes
from tsim.collision.material import Material
from tsim.compute.vectors import Vec3, stack, unstack
from tsim.constants import GRAVITY, MAX_CAR_SPEED, MAX_COORDINATE, MAX_LAPS, MAX_MASS, MAX_SPEED
from tsim.errors import InputError, one_of, unknown
from tsim.rigid.contacts import FRICTION_RULES
from tsim.simulation import arguments
from tsim.simulation.arguments import Array
from tsim.simulation.entries import BodyEntry, CarEntry
from tsim.simulation.figure_scene import FigureScene
from tsim.simulation.scenery import props_of
from tsim.stage.stage import Stage
from tsim.vehicle.setup import CarSetup

if TYPE_CHECKING:
    from tsim.simulation.simulation import Simulation

DRIVERS = ("manual", "auto")
Indices = int | NDArray[np.intp]


class Scene(FigureScene):
    """What each world of a simulation holds at its start. With no `stage` there is no ground.

    `laps` sets the finish on a circuit. `props` adds the stage's cones and bales, as bodies after your own.
    `friction_rule` combines two materials' frictions: "rss" (the root of their summed squares),
    "geometric", "min" or "mean".
    """

    _INSTEAD: ClassVar = {
        "": "Change a scene with its add_ and set_ methods",
        **dict.fromkeys(("stage", "laps", "props", "friction_rule"), "Give it as Scene({name}=...)"),
        "gravity": "Give it as Scene(gravity=...), or set sim.gravity once the scene is built",
    }

    def __init__(
        self,
        stage: Stage | None = None,
        *,
        laps: int = 1,
        props: bool = False,
        gravity: ArrayLike = (0, 0, -GRAVITY),
        friction_rule: str = "rss",
    ) -> None:
        if stage is not None and not isinstance(stage, Stage):
            raise InputError(f'stage must be a Stage, such as Stage.load("forest"), not {stage!r:.60}')
        one_of("friction rule", friction_rule, FRICTION_RULES)
        super().__init__()
        self._stage, self._friction_rule = stage, friction_rule
        self._laps = arguments.whole_number("laps", laps, 1, MAX_LAPS)
        self._gravity = arguments.shaped("gravity", gravity, (3,), MAX_SPEED)
        self._props = props_of(stage) if arguments.switch("props", props) and stage else []
        self._cars: list[CarEntry] = []
        self._bodies: list[BodyEntry] = []

    @property
    def stage(self) -> Stage | None:
        return self._stage

    @property
    def laps(self) -> int:
        return self._laps

    @property
    def cars(self) -> tuple[CarEntry, ...]:
        """Each has its `setup`, `driver` and `colour`."""
        return tuple(self._cars)

    @property
    def bodies(self) -> tuple[BodyEntry, ...]:
        """Each has its `mass`, `material` and `colour`."""
        return (*self._bodies, *self._props)

    def add_car(
        self,
        setup: CarSetup,
        *,
        position: ArrayLike | None = None,
        heading: float = 0.0,
        speed: float = 0.0,
        driver: str = "manual",
        skill: float = 1.0,
        colour: Any = None,
    ) -> int:
        """A car at (x, y), on the ground at its ride height, its wheels rolling and in a fitting gear.

        If a fixed body is in the way there, it stands on top of that. (x, y, z) gives its centre of mass.
        With no `position` it takes the next slot of the grid, and `heading` counts from the road's.
        `driver="auto"` is the computer, which is slower the further `skill` is below 1.
        """
        if not isinstance(setup, CarSetup):
            raise InputError(
                f'setup must be a CarSetup, such as CarSetup.load("rally_awd"), not {setup!r:.60}'
            )
        one_of("driver", driver, DRIVERS)
        if position is not None:
            size = arguments.place_size(position)
            position = arguments.shaped("position, (x, y) or (x, y, z),", position, (size,), MAX_COORDINATE)
        entry = CarEntry(
            setup,
            position,
            float(arguments.shaped("heading", heading, (), MAX_COORDINATE)),
            float(arguments.shaped("speed", speed, (), MAX_CAR_SPEED)),
            driver,
            float(arguments.bounded("skill", arguments.shaped("skill", skill, (), math.inf), 0, 1)),
            arguments.colour_of(colour),
        )
        self._cars.append(entry)
        return len(self._cars) - 1

    def add_box(self, size: ArrayLike, position: ArrayLike, **options: Any) -> Indices:
        """A box of this full extent. An (n, 3) `position` adds n of them.

        Options, for every shape: `orientation` (x, y, z, w), `velocity`, `angular_velocity`, `mass` (1 kg;
        `math.inf` is fixed), `material`, `active` and `colour`. The first five may be given for each body.
        """
        return self._add(shapes.box(size), position, options)

    def add_sphere(self, radius: float, position: ArrayLike, **options: Any) -> Indices:
        """A ball. Options are those of `add_box`."""
        return self._add(shapes.sphere(radius), position, options)

    def add_capsule(self, radius: float, length: float, position: ArrayLike, **options: Any) -> Indices:
        """Along its own z, with `length` between the centres of its caps. Options as for `add_box`."""
        return self._add(shapes.capsule(radius, length), position, options)

    def add_hull(self, points: ArrayLike, position: ArrayLike, **options: Any) -> Indices:
        """The convex hull of (n, 3) points, whose origin goes to `position`. Options as for `add_box`."""
        return self._add(shapes.hull(points), position, options)

    def _add(self, shape: shapes.Shape, position: ArrayLike, options: dict[str, Any]) -> Indices:
        for name in options.keys() - _OPTIONS.keys():
            raise InputError(unknown("option", name, _OPTIONS))
        given = _OPTIONS | options
        origin = arguments.floats("position", position)
        if origin.ndim not in (1, 2) or origin.shape[-1] != 3:
            raise InputError(f"position must be (x, y, z), or n of those, not of shape {origin.shape}")
        batch = _Batch(origin.size // 3)
        turn = arguments.unit_quaternions(
            "orientation", batch.take("orientation", given["orientation"], 4, 1e6)
        )
        centre = batch.take("position", origin, 3, MAX_COORDINATE)
        if shape.centre.any():
            centre = centre + stack(unstack(turn).axes().to_world(Vec3(*shape.centre)))
        velocity, spin = (
            batch.take(name, given[name], 3, MAX_SPEED) for name in ("velocity", "angular_velocity")
        )
        mass, active = batch.masses(given["mass"]), batch.switches(given["active"])
        if (np.isinf(mass) & (velocity.any(axis=1) | spin.any(axis=1))).any():
            raise InputError("a body of infinite mass never moves, so it cannot be given a velocity")
        material = Material() if given["material"] is None else given["material"]
        if not isinstance(material, Material):
            raise InputError(f"material must be a tsim.Material, not {material!r:.60}")
        colour, first = arguments.colour_of(given["colour"]), len(self._bodies)
        rows: Any = zip(centre, turn, velocity, spin, mass.tolist(), active.tolist(), strict=True)
        self._bodies += [BodyEntry(shape, *row, material=material, colour=colour) for row in rows]
        return first if origin.ndim == 1 else np.arange(first, len(self._bodies))

    def build(
        self,
        *,
        worlds: int = 1,
        device: str = "auto",
        substeps: int = 4,
        particle_substeps: int = 16,
        seed: ArrayLike = 0,
        sleep: bool = True,
    ) -> "Simulation":
        """Make `worlds` copies of the scene, which never touch each other.

        `device` is "auto", "cpu", "cuda", "vulkan" or "metal"; a process has one. Both counts of substeps
        are for each frame, and the particles' is rounded up to a multiple of the other.
        `seed` varies the computer drivers: one number makes all worlds alike, an array gives one each.
        With `sleep`, bodies that have come to rest cost next to nothing until they are disturbed.
        """
        from tsim.simulation.simulation import Simulation

        return Simulation(
            self,
            worlds=worlds,
            device=device,
            substeps=substeps,
            particle_substeps=particle_substeps,
            seed=seed,
            sleep=sleep,
        )


_OPTIONS: dict[str, Any] = {
    "orientation": (0, 0, 0, 1),
    "velocity": (0, 0, 0),
    "angular_velocity": (0, 0, 0),
    "mass": 1.0,
    "active": True,
    "material": None,
    "colour": None,
}


@dataclass(frozen=True)
class _Batch:
    """Options for some new bodies: each is given once for all, or once for each."""

    count: int

    def _each(self, name: str, given: Any, tail: tuple[int, ...]) -> Array:
        values = arguments.floats(name, given)
        if values.shape not in (tail, (self.count, *tail)):
            one = f"{tail[0]} numbers" if tail else "one value"
            raise InputError(f"{name} must be {one}, or that for each body, not of shape {values.shape}")
        return np.broadcast_to(values, (self.count, *tail))

    def take(self, name: str, given: Any, size: int, limit: float) -> Array:
        return arguments.bounded(name, self._each(name, given, (size,)), -limit, limit)

    def masses(self, given: Any) -> Array:
        mass = self._each("mass", given, ())
        arguments.bounded(
            "mass, unless it is math.inf,", mass[mass != math.inf], 1 / MAX_MASS, MAX_MASS, "kg"
        )
        return mass

    def switches(self, given: Any) -> NDArray[np.bool_]:
        return arguments.bounded("active", self._each("active", given, ()), 0, 1) > 0
