"""A log as short windows at the simulation's rate, each of which a car can be set down to drive."""

import dataclasses
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from tsim.constants import FRAME, FRAME_RATE
from tsim.errors import InputError
from tsim.io.arguments import Array
from tsim.logs import plausibility
from tsim.logs.log import Log
from tsim.vehicle.setup import CarSetup

_LASTS, _LEAD_IN, _SLOWEST = 5.0, 0.6, 3.0
"""For a car of 2.5 m: the seconds of a window and of its lead-in, and the least m/s that it may hold."""
_SPINNING = 1.15  # The speed of the wheels over that of the car.
_USUAL_RATIO = 15.0  # Of a steering wheel to the road wheels.


@dataclasses.dataclass(frozen=True)
class Windows:
    """Arrays are (frames, windows), as each frame ends. For `lead_in` frames the car is held to the log."""

    time: Array
    speed: Array
    gain: Array
    """The acceleration along the car's nose."""
    spin: Array
    """The speed of the driven wheels' rims where the log shows that they spin, and else 0."""
    steer: Array
    """Through the frame."""
    yaw_rate: Array
    sideslip: Array
    """NaN if the log has none."""
    scored: NDArray[np.bool_]
    """Whether a frame counts. Each moment of the log does so in one window at most."""
    lead_in: int

    def __len__(self) -> int:
        return self.time.shape[1]

    def __getitem__(self, windows: Any) -> "Windows":
        return dataclasses.replace(
            self, **{name: each[:, windows] for name, each in vars(self).items() if name != "lead_in"}
        )

    @property
    def has_sideslip(self) -> bool:
        return bool(np.isfinite(self.sideslip).all())


def _steering(log: Log, wheelbase: float, ratio: float | None, notes: list[str]) -> Array:
    """At the road wheels, and zero where the car runs straight."""
    mean = plausibility.averaged(log.time, {name: log[name] for name in list(log)[1:]})
    name = "steer_angle" if "steer_angle" in set(log) else "steering_wheel_angle"
    if ratio is None and name == "steering_wheel_angle":
        terms = mean and plausibility.cornering_terms(mean[name], mean["yaw_rate"], mean["speed"])
        ratio = terms[0] / wheelbase if terms and 3 < terms[0] / wheelbase < 40 else _USUAL_RATIO
        source = "as is usual" if ratio == _USUAL_RATIO else "as its corners suggest"
        notes.append(f"The steering ratio is taken as {ratio:.1f}, {source}. --steering-ratio sets it.")
    steer, ratio = log[name], ratio or 1.0
    if mean:
        lateral, moving = (
            np.abs(mean["yaw_rate"] * mean["speed"]),
            mean["speed"] > np.nanmedian(mean["speed"]) / 2,
        )
        straight = moving & np.isfinite(mean[name]) & (np.convolve(lateral, np.ones(5), "same") < 3)
        excess = (mean[name] / ratio - wheelbase * mean["yaw_rate"] / np.maximum(mean["speed"], 0.1))[
            straight
        ]
        if len(excess) > 20 and abs(offset := np.median(excess)) > max(excess.std() / 2, math.radians(0.05)):
            notes.append(
                f"On straights the road wheels read {math.degrees(offset):.2f}°, which is taken off."
            )
            steer -= offset * ratio
    return steer / ratio


def cut(log: Log, setup: CarSetup, ratio: float | None, notes: list[str]) -> Windows:
    """`ratio` is that of the log's steering to the road wheels, if the user gave one."""
    if setup.kind != "rally":
        raise InputError(f'"{setup.name}" is a classic car, which has no tyres to set against a log')
    has = set(log) | ({"steer_angle"} if "steering_wheel_angle" in set(log) else set())
    if missing := [name for name in ("speed", "steer_angle", "yaw_rate") if name not in has]:
        raise InputError(
            f'the log "{log.name}" has no {" or ".join(missing)}. '
            f"If a column holds it, give --channel {missing[0]}=COLUMN"
        )
    quick, time = math.sqrt(setup["chassis.wheelbase"] / 2.5), log.time
    channels: dict[str, Array] = {
        name: log[name] for name in ("speed", "yaw_rate", "sideslip") if name in has
    }
    channels["steer"] = _steering(log, setup["chassis.wheelbase"], ratio, notes)
    rims = log["wheel_speed"] if "wheel_speed" in has else 0 * time
    channels["spin"] = np.where(rims > _SPINNING * channels["speed"], rims, 0)
    lead_in, lasts = (max(round(seconds * quick * FRAME_RATE), 4) for seconds in (_LEAD_IN, _LASTS))

    usable = np.flatnonzero(np.isfinite(sum(channels.values())) & (channels["speed"] > _SLOWEST * quick))
    breaks = np.diff(time[usable]) > max(0.3, 3 * np.median(np.diff(time)))
    parts: list[dict[str, Any]] = []
    for rows in np.split(usable, np.flatnonzero(breaks) + 1):
        frames = int((time[rows[-1]] - time[rows[0]]) * FRAME_RATE + 1e-3) + 1 if len(rows) else 0
        if frames >= lead_in + lasts:
            even = {"time": time[rows[0]] + np.arange(frames) * FRAME}
            even |= {
                name: np.interp(even["time"], time[rows], values[rows]) for name, values in channels.items()
            }
            even.setdefault("sideslip", even["time"] * np.nan)
            even["gain"] = gaussian_filter1d(np.gradient(even["speed"], FRAME), 8 * quick, mode="nearest")
            even["gain"] -= (
                even["yaw_rate"] * even["speed"] * np.tan(np.nan_to_num(even["sideslip"]).clip(-1, 1))
            )
            even["speed"] = gaussian_filter1d(even["speed"], 4 * quick, mode="nearest")
            starts = np.arange(0, frames - lead_in, lasts)
            index = np.minimum(starts, frames - lead_in - lasts) + np.arange(lead_in + lasts)[:, None]
            parts.append(
                {name: values[index] for name, values in even.items()} | {"scored": index >= starts + lead_in}
            )
    if not parts:
        raise InputError(
            f'the log "{log.name}" has no {(lead_in + lasts) * FRAME:.1f} s in which the car keeps above '
            f"{_SLOWEST * quick:.1f} m/s and every channel has a value"
        )
    return Windows(**{name: np.hstack([part[name] for part in parts]) for name in parts[0]}, lead_in=lead_in)
