"""`sim.record`: a simulation's arrays, frame by frame, and as the columns of a table."""

from __future__ import annotations

import csv
import itertools
import math
import os
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from tsim.collision.material import Material
from tsim.errors import InputError, one_of, unknown
from tsim.io.arguments import Array, whole_number
from tsim.io.files import PathLike, replacing
from tsim.io.sealing import Sealed, taking_turns
from tsim.simulation.worlds import Worlds

WHEELS = ("fl", "fr", "rl", "rr")
_XYZ, _XYZW = tuple("xyz"), tuple("xyzw")
_RIGID = {
    "position": ("m", _XYZ),
    "orientation": ("", _XYZW),
    "velocity": ("m/s", _XYZ),
    "angular_velocity": ("rad/s", _XYZ),
}
_ARRAYS: dict[str, dict[str, Any]] = {
    "cars": _RIGID
    | {
        "speed": ("m/s",),
        "heading": ("rad",),
        "roll": ("rad",),
        "pitch": ("rad",),
        "sideslip": ("rad",),
        "yaw_rate": ("rad/s",),
        "acceleration": ("m/s^2", _XYZ),
        "steer_angle": ("rad",),
        "steering_torque": ("N m",),
        "engine_rpm": ("rpm",),
        "gear": ("",),
        "controls": ("", ("throttle", "brake", "steer", "handbrake")),
        "impact": ("N s",),
        "damage": ("", WHEELS),
        "wheel_position": ("m", WHEELS, _XYZ),
        "wheel_orientation": ("", WHEELS, _XYZW),
        "wheel_load": ("N", WHEELS),
        "wheel_force": ("N", WHEELS, ("x", "y")),
        "wheel_spin": ("rad/s", WHEELS),
        "wheel_slip_ratio": ("", WHEELS),
        "wheel_slip_angle": ("rad", WHEELS),
        "wheel_travel": ("m", WHEELS),
        "wheel_travel_rate": ("m/s", WHEELS),
        "wheel_camber": ("rad", WHEELS),
        "wheel_surface": ("", WHEELS),
        "progress": ("m",),
        "offset": ("m",),
        "on_road": ("",),
        "finish_time": ("s",),
        "recoveries": ("",),
    },
    "bodies": _RIGID
    | {"active": ("",), "asleep": ("",), "mass": ("kg",)}
    | dict.fromkeys(vars(Material()), ("",)),
    "joints": {"position": ("rad or m",), "velocity": ("rad/s or m/s",), "force": ("N",), "broken": ("",)},
    "particles": {"position": ("m", _XYZ), "previous_position": ("m", _XYZ), "velocity": ("m/s", _XYZ)},
}
"""Each array's unit, and then the labels along each of its own axes."""

TELEMETRY = (
    *("progress", "offset", "position", "speed", "sideslip", "acceleration", "angular_velocity"),
    *("controls", "steer_angle", "engine_rpm", "gear"),
    *("wheel_load", "wheel_force", "wheel_slip_ratio", "wheel_slip_angle", "wheel_travel"),
    *("yaw_rate", "roll", "pitch", "steering_torque", "wheel_spin", "wheel_travel_rate", "wheel_camber"),
)
"""What `tsim tune` plots and exports, and what is recorded by default."""


class Channel:
    """One array of `sim.cars` or another such view, under the name that the user gave it."""

    def __init__(self, sim: Worlds, name: str) -> None:
        present = [group for group in _ARRAYS if len(getattr(sim, group, ()))]
        known = {array: group for group in reversed(present) for array in _ARRAYS[group]}
        known |= {f"{group}.{array}": group for group in present for array in _ARRAYS[group]}
        if not isinstance(name, str) or name not in known:
            for group, arrays in _ARRAYS.items():
                if isinstance(name, str) and name.removeprefix(f"{group}.") in arrays:
                    raise InputError(f'"{name}" cannot be recorded: the scene has no {group}')
            raise InputError(unknown("channel", name, known))
        self.name, self.group, self._array = name, known[name], name.rpartition(".")[2]
        self.view = getattr(sim, self.group)
        self.unit, *axes = _ARRAYS[self.group][self._array]
        self.columns = ["_".join((name, *labels)) for labels in itertools.product(*axes)]

    def read(self) -> NDArray:
        return getattr(self.view, self._array)


def write_csv(path: PathLike, columns: Mapping[str, NDArray], units: Mapping[str, str]) -> None:
    """One row for each frame, under one heading such as "speed [m/s]". NaN is an empty cell."""
    with replacing(path) as scratch, open(scratch, "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(f"{name} [{units[name]}]" if units[name] else name for name in columns)
        for row in zip(*(values.tolist() for values in columns.values()), strict=True):
            writer.writerow("" if math.isnan(value) else f"{value:.9g}" for value in row)


@taking_turns
class Recording(Sealed):
    """From `Simulation.record`. Within its `with` block it takes the channels after every frame.

    `log["speed"]` has the shape (frames, worlds, count, ...), and `len(log)` counts the frames.
    """

    _INSTEAD: ClassVar = {"": "A recording is only read. Name its channels in sim.record"}

    def __init__(self, sim: Worlds, running: list[Recording], channels: str | Iterable[str] | None) -> None:
        names = TELEMETRY if channels is None else [channels] if isinstance(channels, str) else channels
        if not isinstance(names, Iterable) or not (listed := [Channel(sim, name) for name in names]):
            raise InputError(f'record takes names, such as ["speed", "wheel_load"], not {channels!r:.60}')
        self._sim, self._channels = sim, {channel.name: channel for channel in listed}
        self._turn, self._running = sim._turn, running
        self._times: list[float] = []
        self._frames: dict[str, list[NDArray]] = {name: [] for name in self._channels}

    def __enter__(self) -> Self:
        with self._turn:
            if self in self._running:
                raise InputError("this recording is already running")
            self._running.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        with self._turn:
            self._running.remove(self)

    def _take(self) -> None:
        for name, channel in self._channels.items():
            self._frames[name].append(channel.read())
        self._times.append(self._sim.time)

    def __len__(self) -> int:
        return len(self._times)

    def __getitem__(self, name: str) -> NDArray:
        one_of("recorded channel", name, self._channels)
        return self._gather(name, ...)

    def _gather(self, name: str, index: Any) -> NDArray:
        if frames := self._frames[name][: len(self)]:
            return np.array([frame[index] for frame in frames])
        return np.asarray(self._channels[name].read()[index])[None][:0]

    @property
    def time(self) -> Array:
        """`sim.time` at the end of each frame."""
        return np.array(self._times)

    @property
    def units(self) -> dict[str, str]:
        """Of each column. A ratio, a count or a switch has ""."""
        channels = self._channels.values()
        return {"time": "s"} | {column: channel.unit for channel in channels for column in channel.columns}

    def columns(
        self, world: int = 0, car: int = 0, *, body: int = 0, particle: int = 0
    ) -> dict[str, NDArray]:
        """For `pandas.DataFrame`: "time", then names like "speed", "position_x" and "wheel_load_fl".

        Args:
            world, car, body, particle: The indices of those whose channels are taken.
        """
        world = whole_number("world", world, 0, self._sim.worlds - 1)
        chosen = {"cars": ("car", car), "bodies": ("body", body), "particles": ("particle", particle)}
        table = {"time": self.time}
        for name, channel in self._channels.items():
            member = whole_number(*chosen[channel.group], 0, len(channel.view) - 1)
            values = self._gather(name, (world, member)).reshape(len(self), len(channel.columns))
            table |= zip(channel.columns, values.T, strict=True)
        return table

    def to_csv(
        self, path: PathLike, world: int = 0, car: int = 0, *, body: int = 0, particle: int = 0
    ) -> None:
        """Write those columns, with their units in the heading.

        Args:
            path: The file to write.
            world, car, body, particle: The indices of those whose channels are taken.
        """
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"to_csv takes a path, not {path!r:.60}")
        write_csv(path, self.columns(world, car, body=body, particle=particle), self.units)

    def __repr__(self) -> str:
        return f"<Recording of {len(self):,} frames: {', '.join(self._channels)}>"
