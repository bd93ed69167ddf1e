"""The things that a scene lists."""

from dataclasses import KW_ONLY, dataclass

from tsim.collision.material import Material
from tsim.collision.shapes import Shape
from tsim.io.arguments import Array, Colour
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
    _prop_kind: str | None = None

    def __post_init__(self) -> None:
        _lock(self.position, self.orientation, self.velocity, self.angular_velocity)


def _lock(*arrays: Array | None) -> None:
    """A scene shares its entries with every simulation that was built from it."""
    for array in arrays:
        if array is not None:
            array.flags.writeable = False
