"""The things that a scene lists."""

from dataclasses import KW_ONLY, dataclass

from tsim.collision.material import Material
from tsim.collision.shapes import Shape
from tsim.io.arguments import Array, Colour
from tsim.rigid.joint_frames import JointKind
from tsim.vehicle.setup import CarSetup


@dataclass(frozen=True, eq=False)
class CarEntry:
    setup: CarSetup
    position: Array | None
    """(x, y), the centre of mass (x, y, z), or None for a slot of the grid."""
    heading: float
    speed: float
    driver: str
    skill: float
    colour: Colour | None
    group: int

    def __post_init__(self) -> None:
        _lock(self.position)


@dataclass(frozen=True, eq=False)
class BodyEntry:
    _shape: Shape
    position: Array
    """Of the centre of mass."""
    orientation: Array
    velocity: Array
    angular_velocity: Array
    mass: float
    active: bool
    _: KW_ONLY
    material: Material
    colour: Colour | None
    group: int = 0
    _prop_kind: str | None = None

    def __post_init__(self) -> None:
        _lock(self.position, self.orientation, self.velocity, self.angular_velocity)


@dataclass(frozen=True, eq=False)
class JointEntry:
    kind: JointKind
    body: int
    to: int | None
    """A body, or with `on_car` a car. None is the world."""
    on_car: bool
    anchor: Array
    axis: Array
    limits: tuple[float, float]
    breaking_force: float
    motor: tuple[float, float] = (0.0, 0.0)
    """Its speed and its greatest force at the start, which only a scene file gives."""


def _lock(*arrays: Array | None) -> None:
    """A scene shares its entries with every simulation that was built from it."""
    for array in arrays:
        if array is not None:
            array.flags.writeable = False
