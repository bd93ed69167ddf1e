"""The contact patch: a soft constraint on slip velocity, whose compliance vanishes at rest.

At speed its force follows the tyre's curves. At a standstill it holds like static friction, so a braked car
does not creep. The assists and the driver use only `ContactPatch` and the functions after it.
"""

from typing import Annotated, Any

from tsim.compute.lanes.arithmetic import Lanes, maximum, minimum, ramp, select, sqrt, total, within
from tsim.compute.lanes.tables import Many, Record
from tsim.compute.lanes.vectors import Vec3
from tsim.constants import FRAME, SLIP_SPEED_FLOOR
from tsim.vehicle.parameters import Axle, Parameters
from tsim.vehicle.tyres.curves import Grip, grip_on, gripping_share
from tsim.vehicle.tyres.response import Pair, Response

_RELAXING = 0.5, 2.0
"""m/s between which relaxation sets in. At rest it would be a spring with nothing to damp it."""


def _within_ellipse(impulse: tuple[Lanes, ...], limit: Many[Lanes]) -> Pair:
    along, across = (impulse[axis] / maximum(limit[axis], 1e-15) for axis in (0, 1))
    scale = 1 / maximum(sqrt(along * along + across * across), 1.0)
    return impulse[0] * scale, impulse[1] * scale


class ContactPatch(Record):
    """One tyre's state. Its pairs are along the wheel and across it."""

    arm: Vec3
    """From the car's centre of mass to the patch, in world axes."""
    directions: Annotated[Many[Vec3], 2]
    slip: Annotated[Many[Lanes], 2]
    """The slip ratio, and the tangent of the slip angle."""
    inclination: Lanes
    """The sine of the angle by which the wheel's top leans to its right, against the ground."""
    mean_force: Annotated[Many[Lanes], 2]
    """Over this frame, as is `mean_moment`."""
    mean_moment: Lanes
    # The rest is the model's own: use the properties and methods.
    grip: Grip
    relaxed_slip: Lanes
    """The slip across the wheel that the tread has taken up so far."""
    compliance: Annotated[Many[Lanes], 2]
    bias: Annotated[Many[Lanes], 2]
    """What is added to the slip velocity."""
    limit: Annotated[Many[Lanes], 2]
    impulse: Annotated[Many[Lanes], 2]
    twist: Lanes
    """The aligning moment's impulse."""

    @property
    def friction(self) -> Lanes:
        """The most force along the wheel, over the load, on the present surface."""
        return self.grip.friction

    @property
    def peak_slip(self) -> Lanes:
        """The slip ratio at which it gives that."""
        return self.grip.peak_slip

    @property
    def rolling_resistance(self) -> Lanes:
        return self.grip.rolling_resistance

    def traction(self, load: Lanes, car: Parameters, axle: Axle, share: Lanes, h: Lanes) -> Pair:
        """Its force along the wheel in the last substep; and the most that it could give there with a `share`
        of its grip, beside its side force."""
        grip = self.friction * load * gripping_share(load, car, axle) * share
        across = self.impulse[1] / (axle.lateral_grip * h)
        return self.impulse[0] / h, sqrt(maximum(grip * grip - across * across, 0.0))

    def assume(self, slip: Any, force: Any, h: Any) -> None:
        """Take up a state that is given from outside, as when the car is set down."""
        self.relaxed_slip, self.twist = slip[1], 0.0  # type: ignore[assignment]
        for axis in (0, 1):
            self.slip[axis] = slip[axis]
            self.mean_force[axis] = force[axis]
            self.impulse[axis] = force[axis] * h

    def meet(self, surface: Lanes, car: Parameters, axle: Axle, override: Lanes) -> None:
        """Begin a frame on a surface. The arguments are those of `grip_on`."""
        self.grip = grip_on(surface, car, axle, override)
        self.mean_force[0] = self.mean_force[1] = self.mean_moment = 0.0  # type: ignore[assignment]

    def take_slip(self, moving: Pair, spin: Lanes, load: Lanes, axle: Axle, h: Lanes) -> tuple[Pair, Lanes]:
        """Begin a substep, in which the patch is `moving` over the ground.

        Gives the slip at which to read the curves, and the relaxation length over the substep.
        """
        speed = abs(moving[0])
        scale = select(load > 0, 1 / maximum(speed, SLIP_SPEED_FLOOR), 0.0)
        ratio, self.slip[1] = (spin * axle.radius - moving[0]) * scale, moving[1] * scale
        self.slip[0] = ratio
        # An implicit step lags by half its own travel already.
        lag = maximum(axle.relaxation_length * ramp(speed, *_RELAXING) * (1 / h) - 0.5 * speed, 0.0)
        relaxed = self.relaxed_slip = (lag * self.relaxed_slip + moving[1]) / (
            lag + maximum(speed, SLIP_SPEED_FLOOR)
        )
        return (ratio, relaxed), lag

    def warm_start(
        self, response: Response, speed: Lanes, lag: Lanes, scrub: Pair, h: Lanes
    ) -> tuple[Pair, Lanes]:
        """Set the constraint by the curves' `response`. Gives the guess at its impulse, and the moment's.

        With compliance γ it settles at an impulse of −u/γ for a slip velocity u, which is on the curve if
        γ = |v| / (stiffness · h). While the tyre grips, |v| has no floor, and so γ is 0 at rest. `scrub` is
        the velocity that the suspension adds to the patch's.
        """
        # What only rolling makes fades out at rest, where it could otherwise set a car moving.
        rolling = within(speed * (1 / SLIP_SPEED_FLOOR), 1.0)
        moment = self.twist = response.moment * rolling * h
        speed = select(response.past_peak > 1, maximum(abs(speed), SLIP_SPEED_FLOOR), abs(speed))
        for axis, rolled in enumerate((speed, speed + lag)):
            self.compliance[axis] = rolled / maximum(response.stiffness[axis] * h, 1e-15)
            self.limit[axis] = response.limit[axis] * h
        self.bias[0] = scrub[0] - speed * abs(rolling) * response.shift[0]
        self.bias[1] = scrub[1] + (speed + lag) * abs(rolling) * response.shift[1] + lag * self.relaxed_slip
        self.mean_moment += moment * (1 / FRAME)
        guess = self.impulse[0], self.impulse[1] = _within_ellipse(tuple(self.impulse), self.limit)
        return guess, moment

    def solve(self, sliding: Pair, inverse_masses: Pair) -> Pair:
        """What to add to that guess, from how fast the tread is `sliding` and how readily that changes."""
        before = list(self.impulse)
        wanted = (
            impulse - (slip + bias + compliance * impulse) / (inverse_mass + compliance)
            for impulse, slip, bias, compliance, inverse_mass in zip(
                before, sliding, self.bias, self.compliance, inverse_masses, strict=True
            )
        )
        x, y = self.impulse[0], self.impulse[1] = _within_ellipse(tuple(wanted), self.limit)
        self.mean_force[0] += x * (1 / FRAME)
        self.mean_force[1] += y * (1 / FRAME)
        return x - before[0], y - before[1]


def knee(tyres: list[ContactPatch]) -> Lanes:
    """The slip at which their curves begin to flatten. On loose ground that is far below the peak."""
    return minimum(len(tyres) / total(tyre.grip.sigma_per_slip for tyre in tyres) + 0.005, 0.3)


def cornering_knee(knee: Lanes, axle: Axle) -> Lanes:
    """The slip angle that works an axle's tyres as hard as that slip ratio."""
    return minimum(knee * axle.lateral_grip / axle.cornering_ratio, 0.3)


def grip_factor(axle: Axle) -> Lanes:
    """An axle's friction over that of the surface."""
    return axle.grip


def cornering_factor(grip: Lanes, moved: Lanes, car: Parameters, axle: Axle) -> Lanes:
    """What that factor comes to sideways, once a share of the inner wheel's load has `moved` to the outer."""
    return grip * axle.lateral_grip * (1 - car.load_sensitivity * moved * moved)
