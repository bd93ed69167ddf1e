"""A tyre's steady curves by Pacejka's Magic Formula, in editions 5.2 (PAC2002) and 6.1.

The coefficients have the names that .tir files give them. Their scale factors and the tyre's pressure are
already worked into them, and each edition leaves at zero those that only the other has.
"""

import math
from typing import Any

from tsim.compute.lanes.arithmetic import (
    Lanes,
    atan,
    exp,
    maximum,
    minimum,
    mix,
    select,
    sign,
    sin_cos,
    sqrt,
    within,
)
from tsim.compute.lanes.tables import Record
from tsim.vehicle.tyres.response import Pair, Response

COEFFICIENTS = tuple(
    f"{stem}{number}"
    for stem, numbers in {
        "PCX": [1],
        "PDX": [1, 2, 3],
        "PEX": [1, 2, 3, 4],
        "PKX": [1, 2, 3],
        "PHX": [1, 2],
        "PVX": [1, 2],
        "RBX": [1, 2, 3],
        "RCX": [1],
        "REX": [1, 2],
        "RHX": [1],
        "PCY": [1],
        "PDY": [1, 2, 3],
        "PEY": range(1, 6),
        "PKY": range(1, 8),
        "PHY": [1, 2, 3],
        "PVY": range(1, 5),
        "RBY": range(1, 5),
        "RCY": [1],
        "REY": [1, 2],
        "RHY": [1, 2],
        "RVY": range(1, 7),
        "QBZ": [1, 2, 3, 4, 5, 9, 10],
        "QCZ": [1],
        "QDZ": [1, 2, 3, 4, *range(6, 12)],
        "QEZ": range(1, 6),
        "QHZ": range(1, 5),
        "SSZ": range(1, 5),
    }.items()
    for number in numbers
)
NUMBERS = (
    *COEFFICIENTS,
    *("nominal_load", "radius", "friction", "peak_slip", "peak_angle"),
    *("edition_6", "elliptic", "side"),
)
"""`friction` and the peaks are those at the nominal load. The flags are 0 or 1: `elliptic` marks a file that
says nothing of combined slip. `side` is 1 for a left tyre, -1 for a right one, and 0 for no tyre."""
Formula: Any = type("Formula", (Record,), {"__annotations__": dict.fromkeys(NUMBERS, Lanes)})

_MOST_LOAD = 3.0  # Times the nominal one. Past it the polynomials mean nothing, and the forces grow no more.
_MOST_CAMBER = 0.27  # Likewise: 15°, which is the most that files are fitted for.
_LEAST_STIFFNESS = 0.01  # Over the load. A fit may cross zero where it was not measured, but no tyre does.


def _sin_cos(angle: Lanes) -> tuple[Any, Any]:
    """Up to a half turn either way."""
    sine, cosine = sin_cos(angle * 0.5)
    return 2 * sine * cosine, 1 - 2 * sine * sine


def _magic(stretched: Lanes, shape: Lanes, curvature: Lanes) -> Pair:
    """The sine and the cosine of C atan(Bx − E(Bx − atan Bx)), from Bx, C and E."""
    return _sin_cos(shape * atan(stretched - minimum(curvature, 1.0) * (stretched - atan(stretched))))


def _cos_atan(value: Lanes) -> Any:
    return 1 / sqrt(1 + value * value)


def _off_zero(value: Lanes) -> Lanes:
    return value + sign(value) * 1e-7


def _weight(slip: Lanes, shift: Lanes, stretch: Lanes, shape: Lanes, curvature: Lanes) -> Lanes:
    """The share of one force that is left at the other direction's slip."""
    there, without = (_magic(stretch * at, shape, curvature)[1] for at in (slip + shift, shift))
    return there / maximum(without, 0.1)


class _Cornering:
    """Pure side force, over the load. `grip` and `firmness` are the surface's factors."""

    def __init__(
        self, c: Any, more: Lanes, angle: Lanes, camber: Lanes, grip: Lanes, firmness: Lanes
    ) -> None:
        square, load = camber * camber, more + 1
        self.peak = _off_zero((c.PDY1 + c.PDY2 * more) * (1 - c.PDY3 * square) * grip)
        rise = _sin_cos(c.PKY4 * atan(load / _off_zero(c.PKY2 + c.PKY5 * square)))[0]
        self.slope = minimum(c.PKY1 * (1 - c.PKY3 * abs(camber)) * rise / load * firmness, -1e-3)
        lean = (c.PVY3 + c.PVY4 * more) * camber * grip
        thrust = c.edition_6 * ((c.PKY6 + c.PKY7 * more) * camber * firmness - lean) / self.slope
        self.shift = c.PHY1 + c.PHY2 * more + c.PHY3 * camber + thrust
        self.offset = (c.PVY1 + c.PVY2 * more) * grip + lean
        self.slip = _off_zero(angle + self.shift)
        lopsided = 1 + c.PEY5 * square - (c.PEY3 + c.PEY4 * camber) * sign(self.slip)
        self.stretch = self.slope / (c.PCY1 * self.peak)
        self.force = (
            self.peak * _magic(self.stretch * self.slip, c.PCY1, (c.PEY1 + c.PEY2 * more) * lopsided)[0]
        )


def respond(c: Any, load: Lanes, slip: Pair, camber: Lanes, grip: Any = 1.0, firmness: Any = 1.0) -> Response:
    """In the file's own axes. `camber` is the sine of the inclination, and `grip` and `firmness` are factors
    on the friction and the stiffness. Forces are worked out over the load."""
    (ratio, angle), camber = slip, within(camber, _MOST_CAMBER)
    square = camber * camber
    load = minimum(load, c.nominal_load * _MOST_LOAD)
    more = maximum(load / c.nominal_load, 1e-3) - 1

    peak = _off_zero((c.PDX1 + c.PDX2 * more) * (1 - c.PDX3 * square) * grip)
    slope = maximum((c.PKX1 + c.PKX2 * more) * exp(c.PKX3 * more) * firmness, 1e-3)
    shift, offset = c.PHX1 + c.PHX2 * more, (c.PVX1 + c.PVX2 * more) * grip
    shifted = _off_zero(ratio + shift)
    curvature = (c.PEX1 + more * (c.PEX2 + c.PEX3 * more)) * (1 - c.PEX4 * sign(shifted))
    along = peak * _magic(slope / (c.PCX1 * peak) * shifted, c.PCX1, curvature)[0] / shifted
    side = _Cornering(c, more, angle, camber, grip, firmness)
    across = -side.force / side.slip

    # Each slip weakens the other force: by the file's own functions, or else to keep within the ellipse.
    stretch = (c.RBX1 + c.RBX3 * square) * _cos_atan(c.RBX2 * ratio)
    kept_along = _weight(angle, c.RHX1, stretch, c.RCX1, c.REX1 + c.REX2 * more)
    stretch = (c.RBY1 + c.RBY4 * square) * _cos_atan(c.RBY2 * (angle - c.RBY3))
    kept_across = _weight(ratio, c.RHY1 + c.RHY2 * more, stretch, c.RCY1, c.REY1 + c.REY2 * more)
    elliptic = _cos_atan(side.slip * along / side.peak), _cos_atan(shifted * across / peak)
    kept_along, kept_across = select(c.elliptic > 0, elliptic, (kept_along, kept_across))
    induced = side.peak * (c.RVY1 + c.RVY2 * more + c.RVY3 * camber) * _cos_atan(c.RVY4 * angle)
    induced *= _sin_cos(c.RVY5 * atan(c.RVY6 * ratio))[0]

    along, across = (
        maximum(each, _LEAST_STIFFNESS * minimum(grip, 1.0))
        for each in (along * kept_along, across * kept_across)
    )
    shifts = shift + offset * kept_along / along, side.shift - (side.offset * kept_across + induced) / across
    forces = along * (ratio + shifts[0]), -across * (angle + shifts[1])

    # Edition 6 gives the trail only the side force that an upright wheel would have.
    upright = _Cornering(c, more, angle, camber * 0, grip, firmness)
    trailing = mix(forces[1] - induced, (upright.force + upright.offset) * kept_across, c.edition_6)
    moment = _moment(c, more, camber, slip, side, trailing, slope, grip, firmness)
    arm = c.SSZ1 + c.SSZ2 * forces[1] * (more + 1) + (c.SSZ3 + c.SSZ4 * more) * camber

    peaks, scale = (abs(peak), abs(side.peak)), firmness / grip
    used = sqrt(sum(force * force / (most * most) for force, most in zip(forces, peaks, strict=True)))
    past_peak = scale * sqrt(
        ratio * ratio / (c.peak_slip * c.peak_slip) + angle * angle / (c.peak_angle * c.peak_angle)
    )
    reach = load * select(past_peak > 1, used, maximum(used, 1.0))
    limit = peaks[0] * reach, peaks[1] * reach
    return Response(
        (along * load, across * load), shifts, limit, past_peak, (moment + arm * forces[0]) * c.radius * load
    )


def _moment(
    c: Any,
    more: Lanes,
    camber: Lanes,
    slip: Pair,
    side: _Cornering,
    force: Lanes,
    slope: Lanes,
    grip: Any,
    firmness: Any,
) -> Lanes:
    """That of the pneumatic trail and the residual one, over the load and the radius."""
    (ratio, angle), scale = slip, firmness / grip
    cosine, alike = _cos_atan(angle), ratio * slope / side.slope

    def combined(shifted: Lanes) -> Lanes:
        return sqrt(shifted * shifted + alike * alike) * sign(shifted)

    shifted = angle + c.QHZ1 + c.QHZ2 * more + (c.QHZ3 + c.QHZ4 * more) * camber
    stretch = (
        (c.QBZ1 + more * (c.QBZ2 + c.QBZ3 * more)) * (1 + c.QBZ4 * camber + c.QBZ5 * abs(camber)) * scale
    )
    lopsided = 1 + (c.QEZ4 + c.QEZ5 * camber) * (2 / math.pi) * atan(stretch * c.QCZ1 * shifted)
    curvature = (c.QEZ1 + more * (c.QEZ2 + c.QEZ3 * more)) * lopsided
    trail = (more + 1) * (c.QDZ1 + c.QDZ2 * more) * (1 + camber * (c.QDZ3 + c.QDZ4 * camber))
    trail *= _magic(stretch * combined(shifted), c.QCZ1, curvature)[1]

    leaning = (c.QDZ8 + c.QDZ9 * more + (c.QDZ10 + c.QDZ11 * more) * abs(camber)) * camber
    fading = (c.QBZ9 * scale + c.QBZ10 * side.stretch * c.PCY1) * combined(
        side.slip + side.offset / side.slope
    )
    residual = (c.QDZ6 + c.QDZ7 * more + leaning) * grip * _cos_atan(fading)
    return (residual - trail * force) * cosine


def on_wheel(
    c: Any, side: Any, load: Lanes, slip: Pair, inclination: Lanes, friction: Lanes, firmness: Lanes
) -> Response:
    """On the left (1) or the right (-1) of a car, one of which has the file's mirror image."""
    mirror = c.side * side
    own = respond(c, load, (slip[0], slip[1] * mirror), inclination * mirror, friction / c.friction, firmness)
    return Response(
        own.stiffness, (own.shift[0], own.shift[1] * mirror), own.limit, own.past_peak, own.moment * mirror
    )
