"""A car's measurements, as it is drawn."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class CarShape:
    """A car's measurements, in metres."""

    length: float = 4.1
    width: float = 1.8
    height: float = 1.4
    ground_clearance: float = 0.2
    wheelbase: float = 2.55
    front_weight_fraction: float = 0.55
    com_height: float = 0.5
    track: float = 1.55
    tyre_radius: float = 0.32
    tyre_width: float = 0.22
    rear_tyre_radius: float | None = None
    """Unless it is the front's, as for the width."""
    rear_tyre_width: float | None = None
    style: str = "hatchback"

    @property
    def size(self) -> float:
        """Over that of a road car, which counts as 1."""
        return self.length / min(max(self.length, 3.7), 5.0)

    def of_size_one(self) -> "CarShape":
        lengths = (
            field.name for field in fields(self) if field.name not in ("style", "front_weight_fraction")
        )
        return replace(
            self, **{name: value / self.size for name in lengths if (value := getattr(self, name))}
        )

    @property
    def tyres(self) -> NDArray[np.float64]:
        """(4, 2): the radius and the width of each."""
        rear = self.rear_tyre_radius or self.tyre_radius, self.rear_tyre_width or self.tyre_width
        return np.repeat([(self.tyre_radius, self.tyre_width), rear], 2, axis=0)

    @property
    def middle(self) -> NDArray[np.float64]:
        """The point on the ground midway between the axles, from the centre of mass."""
        return np.array([self.wheelbase * (0.5 - self.front_weight_fraction), 0, -self.com_height])

    @cached_property
    def bonnet(self) -> NDArray[np.float64]:
        """Where that camera is, from the centre of mass."""
        return self.middle + np.array([0.21 * self.length, 0, 0.9 * self.height])

    @property
    def hubs(self) -> NDArray[np.float64]:
        """(4, 3): where the wheels are at rest, from the centre of mass."""
        corners = np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)]) / 2
        return self.middle + np.column_stack([corners * (self.wheelbase, self.track), self.tyres[:, 0]])
