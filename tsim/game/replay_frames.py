"""The moments of a replay: their record, collecting them, and bringing those of format 1 up to date."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsim.constants import MAX_REPLAY_BYTES
from tsim.game.dash import Dash, places
from tsim.render.poses import SHIFTING, Cast, EngineNote, Poses

RECORD_EVERY = 2
"""Frames between moments."""
_OF_CARS: dict[str, Any] = {
    "position": ("<f4", 3),
    "orientation": ("<f4", 4),
    "velocity": ("<f2", 3),
    "wheel_offset": ("<f2", 4, 3),
    "wheel_orientation": ("<f2", 4, 4),
    "slide": ("<f2", 4),
    "surface": ("u1", 4),
    "braking": ("?",),
    **dict.fromkeys(("speed", "gear", "revs"), ("<f2",)),
    **dict.fromkeys(("progress", "finish_time"), ("<f4",)),
}
"""What is measured from a car, or is a direction, needs only half precision."""
_SINCE_FORMAT_2: dict[str, Any] = {
    **dict.fromkeys(("strain", "damage"), ("<f2", 4)),
    **dict.fromkeys(("engine_rpm", "clock"), ("<f4",)),
    "engine_load": ("<f2",),
    "place": ("<u4",),
}
_OF_BODIES: dict[str, Any] = {
    "body_position": ("<f4", 3),
    "body_orientation": ("<f2", 4),
    "body_active": ("?",),
}


def frame_type(cars: int, bodies: int, version: int = 2) -> np.dtype:
    groups = (cars, _OF_CARS), (cars, _SINCE_FORMAT_2 if version > 1 else {}), (bodies, _OF_BODIES)
    members = [(name, kind, (count, *shape)) for count, of in groups for name, (kind, *shape) in of.items()]
    return np.dtype([("time", "<f8"), *members])


def from_format_1(old: NDArray) -> NDArray:
    """It has no throttle, so the engine is taken to pull wherever the car is not slowing."""
    frames = np.zeros(len(old), frame_type(old["speed"].shape[1], old["body_active"].shape[1]))
    for name in old.dtype.names or ():
        frames[name] = old[name]
    speed, revs, gear = np.abs(old["speed"].astype(float)), old["revs"].astype(float), old["gear"]
    gaining = np.diff(speed, axis=0, prepend=speed[:1]) > -0.02
    shifting = np.abs(np.diff(gear, axis=0, prepend=gear[:1])) > 0
    frames["engine_load"] = np.where(shifting, SHIFTING, gaining & ~old["braking"] & (speed > 0.2))
    frames["engine_rpm"] = np.where(np.isnan(revs), 1000 + 140 * speed, np.abs(revs) * EngineNote.limit_rpm)
    frames["strain"] = np.where(old["slide"] > 0, 0.8 + old["slide"], 0)
    frames["clock"], frames["place"] = old["time"][:, None], places(old["finish_time"], -old["progress"])
    return frames


class Recorder:
    """Collects frames, until it holds MAX_REPLAY_BYTES."""

    _CHUNK = 256

    def __init__(self, cast: Cast) -> None:
        self._type = frame_type(len(cast.cars), len(cast.bodies))
        self._chunks: list[NDArray] = []
        self._count = 0

    def add(self, poses: Poses, dash: Dash) -> None:
        if self._count * self._type.itemsize >= MAX_REPLAY_BYTES:
            return
        if self._count % self._CHUNK == 0:
            self._chunks.append(np.zeros(self._CHUNK, self._type))
        values = vars(poses) | vars(dash)
        with np.errstate(over="ignore", invalid="ignore"):
            self._chunks[-1][self._count % self._CHUNK] = tuple(
                values[name] for name in self._type.names or ()
            )
        self._count += 1

    def frames(self) -> NDArray:
        return np.concatenate(self._chunks)[: self._count]
