"""Holding a log's channels against each other, for the units that its header leaves out and for their signs.

A car's channels are tied together: its speed is that of its positions, its acceleration the change of its
speed, and its lateral acceleration its speed times its yaw rate.
"""

import itertools
import math

import numpy as np

from tsim.constants import GRAVITY
from tsim.io.arguments import Array

DEGREE = math.pi / 180
_STEP = 0.25  # Seconds over which channels are averaged, which takes out their noise.
SPEEDS = {"m/s": 1.0, "km/h": 1 / 3.6, "mph": 0.44704}
_CHOICES = {
    "speed": SPEEDS,
    "yaw_rate": {"rad/s": 1.0, "°/s": DEGREE},
    "acceleration_x": {"m/s²": 1.0, "g": GRAVITY},
    "acceleration_y": {"m/s²": 1.0, "g": GRAVITY},
}
_MOST = {"speed": 110.0, "yaw_rate": 6.0, "acceleration_x": 45.0, "acceleration_y": 45.0}
LENGTHS = {"metres": 1.0, "tenths of a metre": 0.1, "centimetres": 0.01, "millimetres": 1e-3, "feet": 0.3048}
Channels = dict[str, Array]


def averaged(time: Array, channels: Channels) -> Channels:
    """Over short, even spells, with the rates of change that they give. NaN in a gap."""
    step = max(_STEP, 2.5 * float(np.median(np.diff(time))))
    spell = np.cumsum(np.minimum(np.diff((time - time[0]) // step, prepend=0), 2)).astype(int)
    with np.errstate(all="ignore"):
        mean = {
            name: np.bincount(spell, values) / np.bincount(spell)
            for name, values in (channels | {"time": time - time[0]}).items()
        }
        if len(mean["time"]) < 8:
            return {}
        seconds = np.gradient(mean["time"])
        if "speed" in mean:
            mean["gain"] = np.gradient(mean["speed"]) / seconds
        if "position_x" in mean:
            travel = np.gradient(mean["position_x"] + 1j * mean["position_y"]) / seconds
            moving = np.abs(travel) > 0.2 * np.nanmax(np.append(np.abs(travel), 0))
            turned = np.angle(np.roll(travel, -1) / np.roll(travel, 1)) / (2 * seconds)
            mean["travel"], mean["turning"] = np.abs(travel), np.where(moving, turned, np.nan)
    return {name: values[2:-2] for name, values in mean.items()}


def agreement(one: Array | None, other: Array | None) -> tuple[float, float]:
    """How alike two channels run, from -1 to 1, and the size of the first over that of the second."""
    if one is None or other is None or (known := np.isfinite(one + other)).sum() < 4:
        return 0.0, 1.0
    sizes = [float(np.linalg.norm(each[known])) + 1e-12 for each in (one, other)]
    return float(one[known] @ other[known]) / (sizes[0] * sizes[1]), sizes[0] / sizes[1]


def _relations(mean: Channels) -> list[tuple[Array | None, Array | None, dict[str, int]]]:
    """Pairs that are equal in SI units, and each channel's power in the first over the second."""
    speed, yaw_rate, turning = (mean.get(name) for name in ("speed", "yaw_rate", "turning"))

    def by_speed(rate: Array | None) -> Array | None:
        return None if speed is None or rate is None else speed * rate

    return [
        (mean.get("travel"), speed, {"length": 1, "speed": -1}),
        (yaw_rate, turning, {"yaw_rate": 1}),
        (mean.get("acceleration_x"), mean.get("gain"), {"acceleration_x": 1, "speed": -1}),
        (mean.get("acceleration_y"), by_speed(yaw_rate), {"acceleration_y": 1, "speed": -1, "yaw_rate": -1}),
        (mean.get("acceleration_y"), by_speed(turning), {"acceleration_y": 1, "speed": -1}),
    ]


def likeliest_units(mean: Channels, unknown: set[str]) -> dict[str, tuple[str, float]]:
    """The name and size of a unit for each channel, or for "length", whose header names none."""
    choices = {name: units for name, units in (_CHOICES | {"length": LENGTHS}).items() if name in unknown}
    evidence = [(agreement(one, other), powers) for one, other, powers in _relations(mean)]
    peaks = {name: np.quantile(np.nan_to_num(np.abs(mean[name])), 0.98) for name in _MOST if name in mean}

    def unlikeliness(chosen: dict[str, tuple[str, float]]) -> float:
        size = dict.fromkeys([*_CHOICES, "length"], 1.0) | {name: unit[1] for name, unit in chosen.items()}
        misses = (
            abs(math.log(ratio * math.prod(size[name] ** power for name, power in powers.items())))
            for (alike, ratio), powers in evidence
            if abs(alike) > 0.7
        )
        absurd = sum(peak * size[name] > _MOST[name] for name, peak in peaks.items())
        unusual = sum(each != 1 for each in size.values()) + 5 * (size["length"] != 1)
        return sum(misses) + 2 * absurd + 0.03 * unusual

    every = itertools.product(*(units.items() for units in choices.values()))
    return min((dict(zip(choices, units, strict=True)) for units in every), key=unlikeliness)


def accelerations_are_swapped(mean: Channels) -> bool:
    """Phones and some loggers call the lateral axis x."""
    turning = mean.get("yaw_rate", mean.get("turning"))
    if "speed" not in mean or not {"acceleration_x", "acceleration_y"} <= mean.keys():
        return False
    expected = mean["gain"], None if turning is None else turning * mean["speed"]
    given = mean["acceleration_x"], mean["acceleration_y"]
    as_given, swapped = (
        sum(abs(agreement(*pair)[0]) for pair in zip(order, expected, strict=True))
        for order in (given, given[::-1])
    )
    return swapped > as_given + 0.5


def reversed_channels(mean: Channels) -> list[str]:
    """Those whose sign is not ISO 8855's: by the positions if there are any, or else by the majority."""
    turning = [
        name
        for name in ("turning", "yaw_rate", "acceleration_y", "steer_angle", "steering_wheel_angle")
        if name in mean
    ]
    opposed: list[str] = [name for name in turning[1:] if agreement(mean[name], mean[turning[0]])[0] < -0.35]
    if "turning" not in mean and len(opposed) > len(turning) / 2:
        opposed = [name for name in turning if name not in opposed]
    if agreement(mean.get("acceleration_x"), mean.get("gain"))[0] < -0.5:
        opposed.append("acceleration_x")
    if {"sideslip", "yaw_rate", "speed"} <= mean.keys():
        # Sideslip grows into a turn with its curvature, and out of it with its lateral acceleration.
        yaw_rate = mean["yaw_rate"] * (-1 if "yaw_rate" in opposed else 1)
        if (found := cornering_terms(mean["sideslip"], yaw_rate, mean["speed"])) and found[0] < 0 < found[1]:
            opposed.append("sideslip")
    return opposed


def cornering_terms(angle: Array, yaw_rate: Array, speed: Array) -> tuple[float, float] | None:
    """An angle's parts that go with curvature and with lateral acceleration, if those explain it."""
    turning_in = np.gradient(yaw_rate)
    moving = np.isfinite(angle + yaw_rate + turning_in) & (speed > 0.2 * np.nanmax(np.append(speed, 0)))
    angle, yaw_rate, turning_in, speed = (each[moving] for each in (angle, yaw_rate, turning_in, speed))
    lateral = yaw_rate * speed
    # The further terms are the tyres' saturation, and the car's lag.
    terms = np.column_stack(
        [yaw_rate / speed, lateral, lateral**3, lateral**5, turning_in, turning_in / speed, speed**0]
    )
    if len(angle) < 20:
        return None
    parts = np.linalg.lstsq(terms, angle)[0]
    return (parts[0], parts[1]) if np.var(angle - terms @ parts) < 0.5 * np.var(angle) else None


def turning_length(mean: Channels) -> float:
    """The steering over the curvature that it gives: the wheelbase, times any ratio and unit. Or NaN."""
    yaw_rate = mean.get("yaw_rate", mean.get("turning"))
    if yaw_rate is None or "speed" not in mean:
        return math.nan
    speed = np.where(mean["speed"] > 0.2 * np.nanmax(np.append(mean["speed"], 0)), mean["speed"], np.nan)
    alike, ratio = agreement(mean.get("steer_angle", mean.get("steering_wheel_angle")), yaw_rate / speed)
    return ratio if abs(alike) > 0.6 else math.nan
