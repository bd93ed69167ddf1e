"""A tyre's steady curves, from the numbers of its setup and of the surface.

Slip is measured as σ: the force that a linear tyre would give, over the most that this one can.
"""

from dataclasses import dataclass
from typing import Any

from tsim.compute.lanes.arithmetic import Lanes, clamp, maximum, minimum, ramp, select, sign, sqrt
from tsim.ground.surfaces import SURFACES
from tsim.vehicle.parameters import Axle, Parameters
from tsim.vehicle.tyres.response import Pair, Response

_CAMBER_GRIP = 0.45, 3.0
"""Over the camber stiffness: the side grip that a radian of leaning into the turn gains, and that its square
loses. Measured tyres are near these, and so grip best at about 4°."""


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


def _tanh_and_sech(sigma: Lanes) -> tuple[Any, Any]:
    """From two terms of sinh."""
    sinh = sigma * (1 + sigma * sigma * (1 / 6))
    sech = 1 / sqrt(1 + sinh * sinh)
    return sinh * sech, sech


def grip_on(surface: Lanes, car: Parameters, axle: Axle, override: Lanes) -> Grip:
    """`override`, unless negative, takes the place of the surface's peak friction."""
    bare, studs = _of_surface(surface, "peak"), _of_surface(surface, "stud_friction") * car.studs
    friction = maximum(select(override < 0, bare + studs, override) * axle.grip, 1e-9)
    stiffness = _of_surface(surface, "stiffness")
    sigma_per_slip = axle.slip_stiffness * stiffness / friction
    # Studs dig in, and so peak later. No curve can peak before a linear tyre would have reached its top.
    peak_slip = (_of_surface(surface, "peak_slip") + 0.5 * studs) * axle.peak_slip
    peak_slip = clamp(peak_slip, 1.6 / sigma_per_slip, 0.9)
    locked = (_of_surface(surface, "locked") + 0.9 * studs) / (bare + studs)
    return Grip(
        friction,
        stiffness,
        sigma_per_slip,
        peak_slip,
        1 - _tanh_and_sech(minimum(peak_slip * sigma_per_slip, 1e3))[0],
        1 - (1 - locked) * axle.fall_off,
        _of_surface(surface, "rolling_resistance") * car.rolling_resistance,
    )


def gripping_share(load: Lanes, car: Parameters, axle: Axle) -> Lanes:
    """Friction at a load over that at the static load: rubber gives less as it is pressed harder."""
    return maximum(1 - car.load_sensitivity * (load * axle.per_static_load - 1), 0.5)


def respond(load: Lanes, slip: Pair, inclination: Lanes, grip: Grip, car: Parameters, axle: Axle) -> Response:
    """The force rises like tanh σ to its peak, and then falls straight to that of a locked wheel.

    `inclination` is positive when the wheel's top leans to its right.
    """
    overload, share = load * axle.per_static_load - 1, gripping_share(load, car, axle)
    cornering = axle.cornering_ratio * maximum(1 - car.stiffness_sensitivity * overload, 0.3) / share
    shift = axle.camber_slip * inclination
    angle = slip[1] + shift
    leaning = inclination * (_CAMBER_GRIP[0] * sign(angle) - _CAMBER_GRIP[1] * inclination)
    lateral = axle.lateral_grip * maximum(1 + axle.camber_stiffness * leaning, 0.5)

    # The slip ratio that would work the tyre as hard as both slips together do.
    across = angle * cornering / lateral
    amount = sqrt(slip[0] * slip[0] + across * across + 1e-20)
    past_peak = amount / grip.peak_slip
    rising, sticking = _tanh_and_sech(minimum(minimum(amount, grip.peak_slip) * grip.sigma_per_slip, 1e3))
    used = rising + grip.shortfall * minimum(past_peak * past_peak, 1.0)
    used -= (1 - grip.plateau) * ramp(amount, grip.peak_slip, 1.0)

    peak = grip.friction * load * share
    stiffness = peak * used / amount
    limit = peak * select(past_peak > 1, used, 1.0)
    # The patch grows with the load. Its rear lets go first, which brings the side force forward.
    trail = axle.trail * minimum((overload + 1) * share, 2.0) * sticking * ramp(past_peak, 1.0, 0.5)
    sideways = stiffness * cornering
    return Response(
        (stiffness, sideways),
        (0 * shift, shift),
        (limit, limit * lateral),
        past_peak,
        trail * sideways * angle,
    )
