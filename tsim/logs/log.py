"""`tsim.Log`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import ClassVar

import numpy as np

from tsim.constants import MAX_ROAD_BYTES
from tsim.errors import InputError, unknown
from tsim.io.arguments import Array
from tsim.io.files import PathLike, read_text
from tsim.io.sealing import Sealed
from tsim.logs import plausibility
from tsim.logs.headings import words
from tsim.logs.plausibility import DEGREE, Channels
from tsim.logs.rows import Row
from tsim.logs.sheet import Sheet, find_sheet, is_cut_off, metres_from, roles_in, split

UNITS = {
    "time": "s",
    "speed": "m/s",
    "wheel_speed": "m/s",
    "steer_angle": "rad",
    "steering_wheel_angle": "rad",
    "yaw_rate": "rad/s",
    "sideslip": "rad",
    "acceleration_x": "m/s^2",
    "acceleration_y": "m/s^2",
    "position_x": "m",
    "position_y": "m",
}
_ROLES = {name: name for name in (*UNITS, "sideways_speed", "latitude", "longitude")}
_ROLES |= {"position_x": "x", "position_y": "y", "steering_wheel_angle": "steer_angle"}
"""The role of the column that each name in `channels` stands for."""
_LONGEST_BLANK = 1.5  # Seconds for which a slow channel is carried between its values.
_BETWEEN_RUNS = 5.0  # Seconds that are put between runs which a file joins.
_LONGEST_CAR = (
    12.0  # Metres of wheelbase, with understeer. More steering than this needs is a steering wheel's.
)


class Log(Sealed):
    """What a logger recorded, in SI units and the signs of ISO 8855. Make one with `load`.

    `log["speed"]` is a channel, with NaN in its gaps. `len(log)` counts the rows, and it iterates over names.
    """

    _INSTEAD: ClassVar = {"": "A log never changes. Give Log.load other channels"}

    _name: str
    _channels: Channels
    _notes: tuple[str, ...]

    def __init__(self) -> None:
        raise InputError('make a log with Log.load, as in Log.load("session.csv")')

    @classmethod
    def load(cls, path: PathLike, channels: Mapping[str, str] | None = None) -> Log:
        """Load a log. Its header gives the channels and their units, and `notes` says what was taken.

        Args:
            path: A CSV or VBO file.
            channels: The heading of the column to take for some channels, such as {"speed": "GPS Speed"}. It
                may be followed by a unit, as in "V [km/h]". A minus before it turns the sign round.
        """
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"Log.load takes the path of a CSV or VBO file, not {path!r:.60}")
        given = {} if channels is None else channels
        if not isinstance(given, Mapping) or not all(
            isinstance(each, str) for each in (*given, *given.values())
        ):
            raise InputError(f"channels must map names to headings, not {channels!r:.60}")
        for name in given.keys() - _ROLES.keys():
            raise InputError(unknown("channel", name, _ROLES))
        log, text, notes = cls.__new__(cls), read_text(path, MAX_ROAD_BYTES), list[str]()
        try:
            log._channels = _read(text, given, notes)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        log._name, log._notes = Path(path).stem, tuple(notes)
        return log

    @property
    def name(self) -> str:
        return self._name

    @property
    def notes(self) -> tuple[str, ...]:
        """Which columns were taken and what was changed, in sentences for the user."""
        return self._notes

    @property
    def time(self) -> Array:
        """Seconds from the first row. They rise, but need not be even."""
        return self["time"]

    @property
    def units(self) -> dict[str, str]:
        return {name: UNITS[name] for name in self}

    def columns(self) -> dict[str, Array]:
        """Every channel, as `Recording.columns` gives them: for `pandas.DataFrame`."""
        return {name: self[name] for name in self}

    def __getitem__(self, channel: str) -> Array:
        if not isinstance(channel, str) or channel not in self._channels:
            raise InputError(f"the log has no channel {channel!r:.60}, only {', '.join(self)}")
        return self._channels[channel].copy()

    def __iter__(self) -> Iterator[str]:
        return (name for name in UNITS if name in self._channels)

    def __len__(self) -> int:
        return len(self._channels["time"])

    def __repr__(self) -> str:
        return f"<Log {self._name!r}: {self.time[-1]:,.1f} s of {', '.join(list(self)[1:])}>"


def _read(text: str, given: Mapping[str, str], notes: list[str]) -> Channels:
    if len(re.findall("[\0-\x08]", text[:2000])) > 8:
        raise InputError("is not text. Export it as CSV or VBO")
    _sheet(
        "\n".join(text[:1_000_000].split("\n")[:400]), given, [], top=True
    )  # So that a refusal comes at once.
    sheet, columns = _sheet(text, given, notes)
    if is_cut_off(sheet.rows):
        notes.append(f"Line {sheet.rows.pop().line} is cut off, and is left out.")
    time = sheet.seconds(columns["time"])
    values = sheet.numbers(
        {role: column for role, column in columns.items() if role not in ("time", "run")}, lax=True
    )
    values = {role: column for role, column in values.items() if np.isfinite(column).sum() > 1}
    for name in (
        name for name, heading in given.items() if heading.startswith("-") and _ROLES[name] in values
    ):
        values[_ROLES[name]] *= -1
    units = {role: sheet.unit(role, columns[role]) for role in values}
    if {"latitude", "longitude"} <= values.keys():
        values["x"], values["y"] = _projected(values["longitude"], values["latitude"])
        units["x"] = units["y"] = 1.0
        columns["x"], columns["y"] = columns["longitude"], columns["latitude"]
    runs = [row.cell(columns["run"]) for row in sheet.rows] if "run" in columns else None
    time, values = _in_order(time, values, runs, notes)

    kept = (
        name
        for name in (*UNITS, "sideways_speed")
        if name != "steering_wheel_angle" and _ROLES[name] in values
    )
    channels = {name: _bridged(time, values[_ROLES[name]]) * (units[_ROLES[name]] or 1) for name in kept}
    if not {"position_x", "position_y"} <= channels.keys():
        channels = {name: column for name, column in channels.items() if not name.startswith("position")}
    if not channels:
        raise InputError("has no usable channel: its columns are empty")
    taken = ", ".join(f'{name} from "{sheet.heading(columns[_ROLES[name]])}"' for name in ("time", *channels))
    notes.append(f"Took {taken}.")
    unstated = {name for name in channels if not units[_ROLES[name]]}
    wheel = "steer_angle" in channels and re.search(
        "(steering|hand)wheel|^swa|lenkrad", "".join(words(sheet.heading(columns["steer_angle"])))
    )
    is_wheel = "steering_wheel_angle" in given or bool(wheel) or None
    _settle_units(time, channels, unstated, is_wheel, notes)
    _settle_signs(time, channels, {name for name, heading in given.items() if heading.startswith("-")}, notes)
    return channels | {"time": time}


def _sheet(
    text: str, given: Mapping[str, str], notes: list[str], *, top: bool = False
) -> tuple[Sheet, dict[str, int]]:
    """And the column for each role."""
    wanted = {_ROLES[name]: heading.removeprefix("-").strip() for name, heading in given.items()}

    def named(row: Row, heading: str) -> list[int]:
        """The columns that a heading means, with or without a unit on either side."""
        for form in (words, lambda text: words(re.sub(r"[(\[].*", "", text))):
            if found := [at for at, cell in enumerate(row.cells[:1000]) if form(cell) == form(heading)]:
                return found
        return []

    def fit(row: Row) -> int:
        roles = (roles_in(row) & {*_ROLES.values()}) | {role for role in wanted if named(row, wanted[role])}
        return len(roles) * (len(roles) > 1 or (bool(roles) and not row.cells[0]))

    rows, *form = split(text)
    if not (sheet := find_sheet(rows[:-1] if top and len(rows) > 50 else rows, *form, fit, notes)):  # type: ignore[arg-type, call-arg]
        raise InputError(
            "has no usable channel: no line names columns such as time, speed, steer_angle and yaw_rate. "
            "Add such a line, or name them with --channel NAME=COLUMN (channels= in Python)"
        )
    columns = sheet.columns({*_ROLES.values(), "run"} - wanted.keys())
    if (
        "sideslip" in columns
        and ("sideways_speed" in columns or "sideways_speed" in wanted)
        and sheet.candidates["sideslip"][0][0] > 0
    ):
        del columns["sideslip"]  # A mere "slip angle" may be a tyre's.
    elif "sideslip" in columns or "sideslip" in wanted:
        columns.pop("sideways_speed", None)
    if "wheel_speed" in columns and "speed" not in (*columns, *wanted):
        columns["speed"] = columns.pop("wheel_speed")
    for role, heading in wanted.items():
        if not (found := named(sheet.header, heading)):
            raise InputError(f"line {sheet.header.line}: {unknown('column', heading, sheet.header.cells)}")
        columns = {other: column for other, column in columns.items() if column != found[0]} | {
            role: found[0]
        }
        if words(heading) != words(sheet.heading(found[0])) and re.search(r"[(\[]", heading):
            for row in (sheet.header, *sheet.labels):
                row.cells.extend([""] * (found[0] + 1 - len(row.cells)))
                row.cells[found[0]] = heading
    if "time" not in columns and not sheet.heading(0):
        columns["time"] = 0  # As pandas writes its index.
    if "time" not in columns:
        raise InputError(
            f"line {sheet.header.line}: names no column of time. Give it with --channel time=COLUMN"
        )
    if len(sheet.rows) < 2:
        raise InputError("has a header but fewer than two rows")
    return sheet, columns


def _projected(longitude: Array, latitude: Array) -> tuple[Array, Array]:
    fixed = ((longitude != 0) | (latitude != 0)) & (np.abs(latitude) <= 90) & (np.abs(longitude) <= 360)
    origin = np.nan_to_num([longitude[fixed.argmax()], latitude[fixed.argmax()]]) * fixed.any()
    x, y = metres_from(longitude * fixed, latitude * fixed, origin)
    # A logger that is quicker than its receiver repeats each fix.
    fresh = fixed & (np.diff(x + 1j * y, prepend=np.inf) != 0)
    return np.where(fresh, x, np.nan), np.where(fresh, y, np.nan)


def _in_order(
    time: Array, values: Channels, runs: list[str] | None, notes: list[str]
) -> tuple[Array, Channels]:
    """Times that rise from 0, and their rows."""
    rows = np.flatnonzero(np.isfinite(time))
    if np.sign(np.diff(time[rows])).sum() < 0:
        rows = rows[::-1]
        notes.append("Its times fall down the file, so it is read from the bottom up.")
    if (np.diff(time[rows]) > -1).all() and runs is None:
        rows = rows[np.argsort(time[rows], kind="stable")]  # Two sensors may write a little out of turn.
    steps = np.diff(time[rows])
    fresh = (steps < 0) | (runs is not None and np.array(runs)[rows[1:]] != np.array(runs)[rows[:-1]])
    if fresh.any():
        notes.append(f"It holds {fresh.sum() + 1} runs, which are put {_BETWEEN_RUNS:g} s apart.")
    time, moment = np.unique(
        np.append(0, np.cumsum(np.where(fresh, _BETWEEN_RUNS, steps))), return_inverse=True
    )
    if len(time) < 2:
        raise InputError("its times do not change. Name another column with --channel time=COLUMN")
    if (gaps := np.diff(time) > max(0.5, 5 * np.median(np.diff(time)))).sum() > fresh.sum():
        notes.append(
            f"It has {gaps.sum() - fresh.sum():,} gaps in time; the longest is {np.diff(time).max():.1f} s."
        )
    with np.errstate(invalid="ignore"):  # Rows of one moment are merged.
        return time, {
            role: np.bincount(moment, np.nan_to_num(column[rows]))
            / np.bincount(moment, np.isfinite(column[rows]))
            for role, column in values.items()
        }


def _bridged(time: Array, values: Array) -> Array:
    """With its short blanks filled in."""
    if (known := np.isfinite(values)).all() or not known.any():
        return values
    after = np.searchsorted(time[known], time).clip(1, None)
    blank = np.diff(np.append(time[known], np.inf))[after - 1]
    between = np.interp(time, time[known], values[known], np.nan, np.nan)
    return np.where(known | (blank <= _LONGEST_BLANK), between, np.nan)


def _settle_units(
    time: Array, channels: Channels, unstated: set[str], is_wheel: bool | None, notes: list[str]
) -> None:
    """Also makes the channels that follow from others."""
    mean = plausibility.averaged(time, channels)
    if plausibility.accelerations_are_swapped(mean):
        for each in (channels, mean):
            each["acceleration_x"], each["acceleration_y"] = each["acceleration_y"], each["acceleration_x"]
        notes.append("Its acceleration along x is the lateral one, so x and y are swapped.")
    units = plausibility.likeliest_units(mean, unstated | ({"length"} if "position_x" in unstated else set()))
    if "length" in units:
        units["position_x"] = units["position_y"] = units.pop("length")
    if "sideways_speed" in unstated and "speed" in units:
        units["sideways_speed"] = units["speed"]
    for name, (_, size) in units.items():
        channels[name] = channels[name] * size

    if {
        "wheel_speed",
        "speed",
    } <= channels.keys():  # Whatever its unit, it is the speed while the wheels roll.
        ratios = (channels["wheel_speed"] / np.maximum(channels["speed"], 1e-9))[
            channels["speed"] > np.nanmedian(channels["speed"]) / 2
        ]
        channels["wheel_speed"] /= np.quantile(ratios[ratios > 0], 0.25) if (ratios > 0).any() else 1

    length = plausibility.turning_length(plausibility.averaged(time, channels))
    for name in unstated & {"steer_angle", "sideslip"}:
        widest = np.quantile(np.nan_to_num(np.abs(channels[name])), 0.99)
        steering = name == "steer_angle"
        degrees = (widest > 12 or length > 90 or (widest > 1.3 and length < 22)) if steering else widest > 1.6
        degrees |= steering and np.isnan(length) and widest > 1.3
        degrees |= (
            not steering and "yaw_rate" in channels and widest > 3 * np.nanmax(np.abs(channels["yaw_rate"]))
        )
        units[name] = ("degrees", DEGREE) if degrees else ("radians", 1.0)
        channels[name], length = channels[name] * units[name][1], length * units[name][1] ** steering
    if units:
        listed = ", ".join(f"{name} in {units[name][0]}" for name in channels if name in units)
        notes.append(f"The header gives no unit for these, and their values suggest: {listed}.")
    if "steer_angle" in channels and (
        is_wheel or length > _LONGEST_CAR or np.nanmax(np.abs(channels["steer_angle"])) > 1.5
    ):
        channels["steering_wheel_angle"] = channels.pop("steer_angle")
        notes.append("Its steering is that of the steering wheel.")
    sideways = channels.pop("sideways_speed", None)
    if sideways is not None and "speed" in channels:
        channels["sideslip"] = np.arctan2(sideways, np.abs(channels["speed"]))


def _settle_signs(time: Array, channels: Channels, settled: set[str], notes: list[str]) -> None:
    for name in plausibility.reversed_channels(plausibility.averaged(time, channels)):
        if name not in settled:
            channels[name] = -channels[name]
            notes.append(f"The sign of {name} is the wrong way round for ISO 8855, and is turned.")
