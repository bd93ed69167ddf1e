"""The tyre: a soft constraint on slip velocity, whose compliance vanishes at rest.

At speed its force follows the slip curve. At a standstill it holds like static friction, so a braked car
does not creep. Slip is measured as σ: the force that a linear tyre would give, over the most that this can.

The rest of the car, its assists and its driver use only `Tyre` and the three functions after it.
"""

from dataclasses import dataclass
from typing import Annotated, Any

from tsim.compute.lanes.arithmetic import Lanes, clamp, maximum, minimum, ramp, select, sqrt, total
from tsim.compute.lanes.tables import Many, Record
from tsim.compute.lanes.vectors import Vec3
from tsim.constants import FRAME, SLIP_SPEED_FLOOR
from tsim.ground.surfaces import SURFACES
from tsim.vehicle.parameters import Axle, Parameters

Pair = tuple[Lanes, Lanes]
"""Along the wheel, and across it."""


@dataclass(frozen=True)
class Grip:
    """One tyre on one surface."""

    friction: Lanes
    """The peak, along the wheel."""
    stiffness: Lanes
    """A factor on the axle's slip and cornering stiffness."""
    sigma_per_slip: Lanes
    peak_slip: Lanes
    shortfall: Lanes
    """How far below 1 the rising curve would be at the peak."""
    plateau: Lanes
    """Friction under a locked wheel, over the peak."""
    rolling_resistance: Lanes


def _of_surface(surface: Lanes, name: str) -> Lanes:
    first, *others = (getattr(kind, name) for kind in SURFACES.values())
    value = first
    for index, other in enumerate(others, 1):
        value = select(surface == index, other, value)
    return value


def _rise_over_sigma(sigma: Lanes) -> Lanes:
    """tanh(σ)/σ, from tanh = sinh/√(1 + sinh²) with two terms of sinh."""
    stretch = 1 + sigma * sigma * (1 / 6)
    return stretch / sqrt(1 + sigma * sigma * stretch * stretch)


def grip_on(surface: Lanes, car: Parameters, axle: Axle, override: Lanes) -> Grip:
    """`override`, unless negative, takes the place of the surface's peak friction."""
    bare, studs = _of_surface(surface, "peak"), _of_surface(surface, "stud_friction") * car.studs
    friction = maximum(select(override < 0, bare + studs, override) * axle.grip, 1e-9)
    stiffness = _of_surface(surface, "stiffness")
    sigma_per_slip = axle.slip_stiffness * stiffness / friction
    # Studs dig in, and so peak later. No curve can peak before a linear tyre would have reached its top.
    peak_slip = clamp(_of_surface(surface, "peak_slip") + 0.5 * studs, 1.6 / sigma_per_slip, 0.9)
    peak = minimum(peak_slip * sigma_per_slip, 1e3)
    return Grip(
        friction,
        stiffness,
        sigma_per_slip,
        peak_slip,
        1 - peak * _rise_over_sigma(peak),
        (_of_surface(surface, "locked") + 0.9 * studs) / (bare + studs),
        _of_surface(surface, "rolling_resistance") * car.rolling_resistance,
    )


def combined_slip(slip: Pair, axle: Axle) -> Lanes:
    """The slip ratio that would work the tyre as hard as this slip along and across it does."""
    across = slip[1] * (axle.cornering_stiffness / (axle.slip_stiffness * axle.lateral_grip))
    return sqrt(slip[0] * slip[0] + across * across + 1e-20)


def curve(slip: Lanes, grip: Grip) -> Lanes:
    """Force over its peak. It rises like tanh σ to 1 at the peak, then falls straight to the plateau."""
    share = minimum(slip / grip.peak_slip, 1.0)
    sigma = minimum(minimum(slip, grip.peak_slip) * grip.sigma_per_slip, 1e3)
    rising = sigma * _rise_over_sigma(sigma) + grip.shortfall * (share * share)
    return rising - (1 - grip.plateau) * ramp(slip, grip.peak_slip, 1.0)


def gripping_load(load: Lanes, car: Parameters, axle: Axle) -> Lanes:
    """The load that friction and stiffness are proportional to: rubber gives less as it is pressed harder."""
    return load * maximum(1 - car.load_sensitivity * (load * (1 / axle.static_load) - 1), 0.5)


def _soften(speed: Lanes, slip: Pair, grip: Grip, axle: Axle, pressure: Lanes) -> tuple[Pair, Lanes]:
    """The compliances, and the largest impulse along the wheel. `pressure` is gripping load times substep.

    With compliance γ the constraint settles at an impulse of −u/γ for a slip velocity u. That is the curve's
    force if γ = |v|·σ / (f(σ)·C·pressure). While the tyre grips, |v| has no floor, and so γ is 0 at rest.
    """
    amount = combined_slip(slip, axle)
    share, sliding = curve(amount, grip), amount > grip.peak_slip
    speed = select(sliding, maximum(abs(speed), SLIP_SPEED_FLOOR), abs(speed))
    along = speed * amount / (share * grip.friction * maximum(pressure, 1e-6))
    across = along * (axle.slip_stiffness / axle.cornering_stiffness)
    return (along, across), grip.friction * pressure * select(sliding, share, 1.0)


def _within_ellipse(impulse: tuple[Lanes, ...], limit: Lanes, axle: Axle) -> Pair:
    along, across = impulse[0] * axle.lateral_grip, impulse[1]
    scale = minimum(limit * axle.lateral_grip / sqrt(along * along + across * across + 1e-30), 1.0)
    return impulse[0] * scale, impulse[1] * scale


class Tyre(Record):
    """One tyre's state. Its pairs are along the wheel and across it."""

    arm: Vec3
    """From the car's centre of mass to the contact patch, in world axes."""
    directions: Annotated[Many[Vec3], 2]
    slip: Annotated[Many[Lanes], 2]
    """The slip ratio, and the tangent of the slip angle."""
    mean_force: Annotated[Many[Lanes], 2]
    """Over this frame."""
    # The rest is the model's own: use the properties and methods.
    grip: Grip
    compliance: Annotated[Many[Lanes], 2]
    limit: Lanes
    """The largest impulse along the wheel."""
    impulse: Annotated[Many[Lanes], 2]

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
        grip = self.friction * gripping_load(load, car, axle) * share
        across = self.impulse[1] / (axle.lateral_grip * h)
        return self.impulse[0] / h, sqrt(maximum(grip * grip - across * across, 0.0))

    def assume(self, slip: Any, force: Any, h: Any) -> None:
        """Take up a state that is given from outside, as when the car is set down."""
        for axis in (0, 1):
            self.slip[axis] = slip[axis]
            self.mean_force[axis] = force[axis]
            self.impulse[axis] = force[axis] * h

    def meet(self, surface: Lanes, car: Parameters, axle: Axle, override: Lanes) -> None:
        """Begin a frame on a surface. The arguments are those of `grip_on`."""
        self.grip = grip_on(surface, car, axle, override)
        self.mean_force[0] = self.mean_force[1] = 0.0  # type: ignore[assignment]

    def warm_start(
        self, moving: Pair, spin: Lanes, load: Lanes, car: Parameters, axle: Axle, h: Lanes
    ) -> Pair:
        """Begin a substep, in which the patch is `moving` over the ground. Gives the guess at its impulse."""
        scale = select(load > 0, 1 / maximum(abs(moving[0]), SLIP_SPEED_FLOOR), 0.0)
        slip = self.slip[0], self.slip[1] = (spin * car.radius - moving[0]) * scale, moving[1] * scale
        pressure = gripping_load(load, car, axle) * h
        (self.compliance[0], self.compliance[1]), self.limit = _soften(
            moving[0], slip, self.grip, axle, pressure
        )
        guess = self.impulse[0], self.impulse[1] = _within_ellipse(tuple(self.impulse), self.limit, axle)
        return guess

    def solve(self, sliding: Pair, inverse_masses: Pair, axle: Axle) -> Pair:
        """What to add to that guess, from how fast the tread is `sliding` and how readily that changes."""
        before = list(self.impulse)
        wanted = (
            impulse - (slip + compliance * impulse) / (inverse_mass + compliance)
            for impulse, slip, compliance, inverse_mass in zip(
                before, sliding, self.compliance, inverse_masses, strict=True
            )
        )
        x, y = self.impulse[0], self.impulse[1] = _within_ellipse(tuple(wanted), self.limit, axle)
        self.mean_force[0] += x * (1 / FRAME)
        self.mean_force[1] += y * (1 / FRAME)
        return x - before[0], y - before[1]


def knee(tyres: list[Tyre]) -> Lanes:
    """The slip at which their curves begin to flatten. On loose ground that is far below the peak."""
    return minimum(len(tyres) / total(tyre.grip.sigma_per_slip for tyre in tyres) + 0.005, 0.3)


def grip_factor(axle: Axle) -> Lanes:
    """An axle's friction over that of the surface."""
    return axle.grip


def cornering_factor(grip: Lanes, moved: Lanes, car: Parameters, axle: Axle) -> Lanes:
    """What that factor comes to sideways, once a share of the inner wheel's load has `moved` to the outer."""
    return grip * axle.lateral_grip * (1 - car.load_sensitivity * moved * moved)
