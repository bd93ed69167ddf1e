"""The description of one world."""

from __future__ import annotations

import copy
import hashlib
import math
from dataclasses import dataclass
from typing import Any, ClassVar, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsim.collision import shapes
from tsim.collision.material import Material
from tsim.compute.lanes.vectors import Vec3, stack, unstack
from tsim.constants import GRAVITY, MAX_CAR_SPEED, MAX_COORDINATE, MAX_LAPS, MAX_MASS, MAX_SPEED
from tsim.errors import InputError, one_of, unknown
from tsim.io import arguments
from tsim.io.arguments import Array
from tsim.rigid.contacts import FRICTION_RULES
from tsim.scene.entries import BodyEntry, CarEntry
from tsim.scene.joint_scene import JointScene
from tsim.scene.scenery_colliders import props_of
from tsim.stage.stage import Stage
from tsim.vehicle.setup import CarSetup

DRIVERS = ("manual", "auto")
Indices = Any
"""An int for one body, and an array for several. As a union it would fail a type check in either use."""


class Description(JointScene):
    """All of `tsim.Scene` but `build`."""

    _INSTEAD: ClassVar = {
        "": "Change a scene with its add_ and set_ methods",
        **dict.fromkeys(
            ("stage", "laps", "props", "damage", "friction_rule"), "Give it as Scene({name}=...)"
        ),
        "gravity": "Give it as Scene(gravity=...), or set sim.gravity once the scene is built",
    }

    def __init__(
        self,
        stage: Stage | None = None,
        *,
        laps: int = 1,
        props: bool = False,
        damage: bool = False,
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
        self._damage = arguments.switch("damage", damage)
        self._cars: list[CarEntry] = []
        self._bodies: list[BodyEntry] = []

    @property
    def stage(self) -> Stage | None:
        return self._stage

    @property
    def laps(self) -> int:
        return self._laps

    @property
    def damage(self) -> bool:
        return self._damage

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
        group: int = 0,
    ) -> int:
        """Add a car at its ride height, with its wheels rolling and in a fitting gear. Gives its index.

        Args:
            setup: As from `CarSetup.load`.
            position: (x, y) in m, on the ground or on top of whatever is fixed there; or (x, y, z) of its
                centre of mass. None takes the next slot of the grid.
            heading: Radians left of +x, or on the grid left of the road's own heading.
            speed: m/s along its nose.
            driver: "manual", or "auto" for the computer.
            skill: From 0 to 1. The computer is slower the lower it is.
            colour: Red, green and blue from 0 to 1, a CSS name or "#rrggbb".
            group: Cars and bodies that share one, other than 0, pass through each other.
        """
        if not isinstance(setup, CarSetup):
            raise InputError(
                f'setup must be a CarSetup, such as CarSetup.load("rally_awd"), not {setup!r:.60}'
            )
        one_of("driver", driver, DRIVERS)
        if self._stage:
            self._stage._check_fits(setup["chassis.width"], setup.name)
        if position is not None:
            size = arguments.place_size(position)
            position = arguments.shaped("position, (x, y) or (x, y, z),", position, (size,), MAX_COORDINATE)
        heading = float(arguments.shaped("heading", heading, (), MAX_COORDINATE))
        speed = float(arguments.shaped("speed", speed, (), MAX_CAR_SPEED))
        skill = float(arguments.bounded("skill", arguments.shaped("skill", skill, (), math.inf), 0, 1))
        entry = CarEntry(
            setup, position, heading, speed, driver, skill, arguments.colour_of(colour), _group(group)
        )
        self._cars.append(entry)
        return len(self._cars) - 1

    def add_box(self, size: ArrayLike, position: ArrayLike, **options: Any) -> Indices:
        """Add a box, or several. Gives their indices.

        The options from `orientation` on serve every shape. Those up to `active` may be given for each body.

        Args:
            size: Its full extent along x, y and z, in m.
            position: (x, y, z) in m, or an (n, 3) array for n of them.
            orientation: A quaternion (x, y, z, w).
            velocity: (x, y, z) in m/s.
            angular_velocity: (x, y, z) in rad/s.
            mass: kg, by default 1. With `math.inf` it is fixed: it keeps whatever velocities it is given.
            active: False keeps it out of the world until `sim.bodies.set` switches it on.
            material: A `tsim.Material`.
            colour: Red, green and blue from 0 to 1, a CSS name or "#rrggbb".
            group: Cars and bodies that share one, other than 0, pass through each other.
        """
        return self._add(shapes.box(size), position, options)

    def add_sphere(self, radius: float, position: ArrayLike, **options: Any) -> Indices:
        """Add a ball, or several. Gives their indices.

        Args:
            radius: m.
            position: (x, y, z) in m, or an (n, 3) array for n of them.
            options: Those of `add_box`.
        """
        return self._add(shapes.sphere(radius), position, options)

    def add_capsule(self, radius: float, length: float, position: ArrayLike, **options: Any) -> Indices:
        """Add a capsule along its own z, or several. Gives their indices.

        Args:
            radius: m.
            length: m between the centres of its caps.
            position: (x, y, z) in m, or an (n, 3) array for n of them.
            options: Those of `add_box`.
        """
        return self._add(shapes.capsule(radius, length), position, options)

    def add_hull(self, points: ArrayLike, position: ArrayLike, **options: Any) -> Indices:
        """Add the convex hull of some points, or several of it. Gives their indices.

        Args:
            points: (n, 3) in m.
            position: Where the points' origin goes: (x, y, z) in m, or an (n, 3) array for n of them.
            options: Those of `add_box`.
        """
        return self._add(shapes.hull(points), position, options)

    def _frozen(self) -> Self:
        """A copy that refuses every change, since no simulation could follow one."""
        twin = copy.copy(self)
        vars(twin).update({name: list(value) for name, value in vars(self).items() if type(value) is list})
        vars(twin).update(
            {name: _refuse for name in dir(self) if name.startswith(("add_", "set_", "attach"))}
        )
        return twin

    def _digest(self, *, only_cars: bool = False) -> str:
        """Of what must be alike in two scenes for their records to fit each other, within one release."""
        digest = hashlib.sha256(f"{self.stage._key if self.stage else None} {len(self.cars)}".encode())
        if not only_cars:
            sizes = [(*body._shape.stretch, body._shape.radius, body.mass) for body in self.bodies]
            digest.update(np.array(sizes, "<f4").tobytes() + self._particle_outline())
            digest.update(self._joint_outline().astype("<i4").tobytes())
        digest.update(
            np.flatnonzero([car.setup.kind == "classic" for car in self.cars]).astype("<i4").tobytes()
        )
        return digest.hexdigest()[:16]

    def __repr__(self) -> str:
        counts = counted(
            car=len(self.cars), body=len(self.bodies), joint=len(self._joints), particle=self._particle_count
        )
        return f"<Scene of {counts} on {self.stage!r}>" if self.stage else f"<Scene of {counts}>"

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
        material = Material() if given["material"] is None else given["material"]
        if not isinstance(material, Material):
            raise InputError(f"material must be a tsim.Material, not {material!r:.60}")
        colour, first = arguments.colour_of(given["colour"]), len(self._bodies)
        rows: Any = zip(centre, turn, velocity, spin, mass.tolist(), active.tolist(), strict=True)
        alike: dict[str, Any] = {"material": material, "colour": colour, "group": _group(given["group"])}
        self._bodies += [BodyEntry(shape, *row, **alike) for row in rows]
        return first if origin.ndim == 1 else np.arange(first, len(self._bodies))


def counted(**counts: int) -> str:
    """Such as "1 car, 2 bodies"."""
    plurals = {
        noun: noun if count == 1 else noun.replace("dy", "die") + "s" for noun, count in counts.items()
    }
    return ", ".join(f"{count:,} {plurals[noun]}" for noun, count in counts.items() if count) or "nothing"


def _group(given: Any) -> int:
    return arguments.whole_number("group", given, 0, 2**31 - 1)


def _refuse(*_: Any, **__: Any) -> NoReturn:
    raise InputError(
        "sim.scene cannot change: change the scene that it was built from, and build that again. "
        "For bodies that come and go, add them with active=False and use sim.bodies.set"
    )


_OPTIONS: dict[str, Any] = {
    "orientation": (0, 0, 0, 1),
    "velocity": (0, 0, 0),
    "angular_velocity": (0, 0, 0),
    "mass": 1.0,
    "active": True,
    "material": None,
    "colour": None,
    "group": 0,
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
