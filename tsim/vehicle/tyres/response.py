"""What a tyre's curves give at one load and slip, in the form that its contact patch is solved in."""

from dataclasses import dataclass

from tsim.compute.lanes.arithmetic import Lanes

Pair = tuple[Lanes, Lanes]
"""Along the wheel, and across it."""


@dataclass(frozen=True)
class Response:
    """Slips are the slip ratio and the tangent of the slip angle, in ISO axes."""

    stiffness: Pair
    """The slope, never 0 or less, of the line from where a force vanishes to its present value."""
    shift: Pair
    """What is added to a slip to measure it from there."""
    limit: Pair
    """The half axes of the ellipse that the force may not leave until the curves are read again."""
    past_peak: Lanes
    """The slip over that of the peak. Above 1, the tyre slides."""
    moment: Lanes
    """The aligning moment, when it rolls forwards."""

    def forces(self, slip: Pair) -> Pair:
        along, across = (self.stiffness[axis] * (slip[axis] + self.shift[axis]) for axis in (0, 1))
        return along, -across
