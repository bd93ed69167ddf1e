"""All that is seen and heard of a simulation: who is in it, and where they are at one moment."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tsim.render.instances import rotations
from tsim.render.meshes.car_shape import CarShape
from tsim.render.meshes.mesh import Colour, Mesh
from tsim.render.meshes.model_file import load_model
from tsim.render.meshes.palette import BODY_COLOURS, PAINTS
from tsim.vehicle.classic_schema import completed
from tsim.vehicle.setup import in_effect

if TYPE_CHECKING:
    from tsim.scene.description import Description
    from tsim.vehicle.setup import CarSetup

AIRBORNE = SHIFTING = -1.0
_JUMP = 8.0
"""m between two poses, past which a thing was set down elsewhere and has not travelled."""
_SHAPE_KEYS = {"style": "body.style"} | {
    f"{prefix}tyre_{name}": f"tyres.{end}.{name}"
    for prefix, end in (("", "front"), ("rear_", "rear"))
    for name in ("radius", "width")
}


@dataclass(frozen=True)
class EngineNote:
    """What an engine's sound depends on."""

    cylinders: int = 4
    """0 for an electric motor."""
    limit_rpm: float = 7200.0

    @staticmethod
    def of(setup: "CarSetup") -> "EngineNote":
        if setup.kind == "classic":
            return EngineNote()
        cylinders = setup["engine.cylinders"] * (setup["engine.kind"] != "electric")
        return EngineNote(cylinders, setup["engine.limit_rpm"])


@dataclass(frozen=True)
class CarLook:
    shape: CarShape
    colour: Colour
    model: Mesh | None = None
    """The user's own body."""
    engine: EngineNote = EngineNote()

    @staticmethod
    def shape_of(setup: "CarSetup") -> CarShape:
        """What the setup does not say is as on an ordinary rally car."""
        values = completed(setup._values)
        keys = {
            field.name: _SHAPE_KEYS.get(field.name, f"chassis.{field.name}") for field in fields(CarShape)
        }
        return CarShape(**{name: np.asarray(in_effect(values, key)).item() for name, key in keys.items()})

    @staticmethod
    def of(setup: "CarSetup") -> "CarLook":
        path = setup["body.model"] if "body.model" in set(setup) else ""
        return CarLook(
            CarLook.shape_of(setup), PAINTS[0], load_model(path) if path else None, EngineNote.of(setup)
        )


@dataclass(frozen=True, eq=False)
class BodyLook:
    points: NDArray[np.float64]
    """The shape is all within `radius` of the hull of these."""
    radius: float
    colour: Colour
    prop_kind: str | None = None


@dataclass(frozen=True, eq=False)
class Cast:
    cars: tuple[CarLook, ...] = ()
    bodies: tuple[BodyLook, ...] = ()

    @staticmethod
    def of(scene: "Description") -> "Cast":
        def chosen(colour: Any, index: int, defaults: tuple[Colour, ...]) -> Colour:
            return defaults[index % len(defaults)] if colour is None else (colour[0], colour[1], colour[2])

        setups = {id(car.setup): car.setup for car in scene.cars}
        looks = {key: CarLook.of(setup) for key, setup in setups.items()}
        cars = [
            replace(looks[id(car.setup)], colour=chosen(car.colour, index, PAINTS))
            for index, car in enumerate(scene.cars)
        ]
        bodies = [
            BodyLook(
                body._shape.points, body._shape.radius, chosen(body.colour, at, BODY_COLOURS), body._prop_kind
            )
            for at, body in enumerate(scene.bodies)
        ]
        return Cast(tuple(cars), tuple(bodies))


def _dot(a: NDArray, b: NDArray) -> NDArray:
    return np.add.reduce(a * b, axis=-1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Poses:
    """One world at one moment. With a leading axis on every field, it is a recording."""

    time: Any
    position: NDArray
    """(cars, 3)."""
    orientation: NDArray
    velocity: NDArray
    wheel_offset: NDArray
    """(cars, 4, 3) from the car's position, in world axes. NaN for a car that has no wheels of its own."""
    wheel_orientation: NDArray
    slide: NDArray
    """(cars, 4): 0 for a tyre that rolls, 1 for one that slides hard, or AIRBORNE."""
    surface: NDArray
    """(cars, 4) indices."""
    braking: NDArray
    """(cars,) bool."""
    strain: NDArray
    """(cars, 4): each tyre's slip, over that at which its grip peaks."""
    engine_rpm: NDArray
    """(cars,)."""
    engine_load: NDArray
    """(cars,): the throttle from 0 to 1, or SHIFTING."""
    damage: NDArray
    """(cars, 4)."""
    body_position: NDArray
    """(bodies, 3)."""
    body_orientation: NDArray
    body_active: NDArray

    @staticmethod
    def of_nobody() -> "Poses":
        of_cars = [np.zeros((0, *shape)) for shape in ((3,), (4,), (3,), (4, 3), (4, 4), (4,), (4,))]
        none, more = np.zeros(0, bool), [np.zeros((0, *shape)) for shape in ((4,), (), (), (4,), (3,), (4,))]
        return Poses(0.0, *of_cars, none, *more, none)  # type: ignore[call-arg]

    @cached_property
    def axes(self) -> NDArray[np.float64]:
        """(cars, 3, 3): each car's own axes, as columns."""
        return rotations(self.orientation)

    @cached_property
    def own_velocity(self) -> NDArray[np.float64]:
        """(cars, 3): in each car's own axes."""
        return (self.velocity[:, None] @ self.axes)[:, 0]

    def toward(self, later: "Poses", share: float) -> "Poses":
        """The moment that is a share of the way to a later one."""

        def line(a: Any, b: Any) -> Any:
            return a + (b - a) * share

        def travel(a: NDArray, b: NDArray) -> NDArray:
            step = b - a
            return np.where(_dot(step, step) < _JUMP**2, a + step * share, b)

        def turn(a: NDArray, b: NDArray) -> NDArray:
            between = a * np.copysign(1 - share, _dot(a, b)) + b * share
            return between / np.sqrt(_dot(between, between) + 1e-30)

        return Poses(
            line(self.time, later.time),
            travel(self.position, later.position),
            turn(self.orientation, later.orientation),
            line(self.velocity, later.velocity),
            line(self.wheel_offset, later.wheel_offset),
            turn(self.wheel_orientation, later.wheel_orientation),
            later.slide,
            later.surface,
            later.braking,
            later.strain,
            line(self.engine_rpm, later.engine_rpm),
            later.engine_load,
            later.damage,
            travel(self.body_position, later.body_position),
            turn(self.body_orientation, later.body_orientation),
            later.body_active,
        )
