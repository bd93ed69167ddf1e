"""The tyre: a soft constraint on slip velocity, whose compliance vanishes at rest.

At speed its force follows the slip curve. At a standstill it holds like static friction, so a braked car
does not creep. Slip is measured as σ: the force that a linear tyre would give, over the most that this can.
"""

from dataclasses import dataclass

from tsim.compute.lanes import Lanes, clamp, maximum, minimum, ramp, select, sqrt
from tsim.constants import SLIP_SPEED_FLOOR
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


def soften(speed: Lanes, slip: Pair, grip: Grip, axle: Axle, pressure: Lanes) -> tuple[Pair, Lanes]:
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


def within_ellipse(impulse: Pair, limit: Lanes, axle: Axle) -> Pair:
    along, across = impulse[0] * axle.lateral_grip, impulse[1]
    scale = minimum(limit * axle.lateral_grip / sqrt(along * along + across * across + 1e-30), 1.0)
    return impulse[0] * scale, impulse[1] * scale
