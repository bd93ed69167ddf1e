"""Replays. They hold poses, not inputs, so they play the same on any device and in later releases.

The file is a ZIP archive of `replay.json`, which has the format, the stage and who took part, and NumPy
arrays: `frames.npy` with one record for each moment, and the meshes of the users' own car bodies.
"""

import json
import math
import zipfile
from dataclasses import asdict, dataclass, fields, replace
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from tsim.constants import MAX_LAPS, MAX_REPLAY_BYTES
from tsim.errors import InputError
from tsim.game.dash import Dash
from tsim.game.replay_frames import frame_type, from_format_1
from tsim.ground.surfaces import SURFACES, surface_index
from tsim.io.files import PathLike, check_format, replacing
from tsim.io.values import Section, validate
from tsim.render.cars_and_bodies import Figures
from tsim.render.meshes.car_shape import CarShape
from tsim.render.meshes.mesh import solid
from tsim.render.poses import BodyLook, CarLook, Cast, EngineNote, Poses
from tsim.stage.stage import Stage
from tsim.vehicle.schema import Style

FORMAT, SUFFIX = 2, ".replay"
_MOST_BYTES = 2 * MAX_REPLAY_BYTES


Share = Annotated[float, Field(ge=0, le=1)]


class _Car(Section):
    name: str
    colour: tuple[Share, Share, Share]
    shape: dict[str, Annotated[float, Field(gt=0, le=100)] | Style | None]
    model: int | None
    """Which of the file's meshes is its body."""
    cylinders: Annotated[int, Field(ge=0, le=16)] = EngineNote.cylinders
    limit_rpm: Annotated[float, Field(ge=1, le=1e6)] = EngineNote.limit_rpm

    def look(self, model: Any) -> CarLook:
        shape: Any = self.shape
        return CarLook(CarShape(**shape), self.colour, model, EngineNote(self.cylinders, self.limit_rpm))


class _Body(Section):
    points: Annotated[list[tuple[float, float, float]], Field(min_length=1)]
    radius: Annotated[float, Field(ge=0)]
    colour: tuple[Share, Share, Share]
    prop_kind: Literal["cone", "bale"] | None


class _Header(Section):
    stage: str
    laps: Annotated[int, Field(ge=1, le=MAX_LAPS)]
    surfaces: list[str]
    """The names that the frames' surface numbers stand for."""
    cars: Annotated[list[_Car], Field(min_length=1)]
    bodies: list[_Body]


@dataclass(frozen=True, eq=False)
class Replay:
    stage_text: str
    laps: int
    names: tuple[str, ...]
    cast: Cast
    frames: NDArray
    """Records of `frame_type`, in order of time."""

    def __post_init__(self) -> None:
        self.__dict__["_times"] = np.ascontiguousarray(self.frames["time"])

    @property
    def duration(self) -> float:
        return float(self.frames["time"][-1])

    def stage(self, source: str = "the replay") -> Stage:
        return Stage._from_text(self.stage_text, f"{source}: its stage")

    def _index(self, time: float) -> int:
        return max(int(np.searchsorted(self.__dict__["_times"], time, "right")) - 1, 0)

    def _read(self, kind: Any, index: int) -> Any:
        frame = self.frames[index]
        values = [frame[field.name] for field in fields(kind)]
        return kind(*(value.astype(float) if value.dtype.kind == "f" else value for value in values))

    def poses(self, time: float) -> Poses:
        """At any time; before the start and after the end everything stands still."""
        index = self._index(time)
        before, after = (self._read(Poses, min(at, len(self.frames) - 1)) for at in (index, index + 1))
        return before.toward(after, min(max(time - before.time, 0) / max(after.time - before.time, 1e-9), 1))

    def dash(self, time: float) -> Dash:
        return self._read(Dash, self._index(time))

    def of_one_car(self, car: int) -> "Replay":
        frames = np.zeros(len(self.frames), frame_type(1, 0))
        for name in frames.dtype.names or ():
            if not name.startswith("body_"):
                frames[name] = self.frames[name] if name == "time" else self.frames[name][:, car : car + 1]
        frames["place"] = 1
        return replace(self, names=(self.names[car],), cast=Cast((self.cast.cars[car],)), frames=frames)

    def save(self, path: PathLike) -> None:
        models = list(dict.fromkeys(look.model for look in self.cast.cars if look.model))
        cars = [
            {"name": name, "colour": look.colour, "shape": asdict(look.shape), **asdict(look.engine)}
            | {"model": models.index(look.model) if look.model else None}
            for name, look in zip(self.names, self.cast.cars, strict=True)
        ]
        bodies = [asdict(look) | {"points": look.points.tolist()} for look in self.cast.bodies]
        header = {"format": FORMAT, "stage": self.stage_text, "laps": self.laps, "surfaces": list(SURFACES)}
        arrays = {"frames": self.frames}
        for index, model in enumerate(models):
            paint = np.broadcast_to(model.paint[:, None, None], (len(model), 3, 1))
            arrays[f"model{index}"] = np.concatenate([model.corners, model.colours[..., :3], paint], axis=-1)
        with (
            replacing(path, FORMAT) as scratch,
            zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file,
        ):
            file.writestr("replay.json", json.dumps(header | {"cars": cars, "bodies": bodies}, default=float))
            for name, array in arrays.items():
                with file.open(f"{name}.npy", "w") as member:
                    np.save(member, array, allow_pickle=False)

    @staticmethod
    def load(path: PathLike) -> "Replay":
        try:
            with zipfile.ZipFile(path) as file:
                if sum(member.file_size for member in file.infolist()) > _MOST_BYTES:
                    raise InputError(f"{path}: unpacks to more than the limit of {_MOST_BYTES >> 20} MB")
                return _unpack(file, str(path))
        except InputError:
            raise
        except OSError as error:
            raise InputError(f"{path}: cannot be read: {error.strerror or error}") from None
        except Exception as error:  # zipfile, zlib, NumPy and JSON have a dozen ways to refuse a file.
            cause = str(error).partition("\n")[0]
            raise InputError(f"{path}: is not a tsim replay, or is damaged ({cause})") from None


def _array(file: zipfile.ZipFile, name: str) -> NDArray:
    """Its size comes from the bytes that are there, not from what its header claims."""
    with file.open(f"{name}.npy") as member:
        np.lib.format.read_magic(member)
        shape, _, kind = np.lib.format.read_array_header_1_0(member)
        return np.frombuffer(bytearray(member.read()), kind).reshape(shape)


def _unpack(file: zipfile.ZipFile, source: str) -> Replay:
    tables = dict(json.loads(file.read("replay.json")))
    check_format(source, version := tables.pop("format"), FORMAT)
    header, frames = validate(_Header, tables, source), _array(file, "frames")
    if (
        frames.dtype != frame_type(len(header.cars), len(header.bodies), version)
        or frames.ndim != 1
        or not len(frames)
    ):
        raise ValueError("its frames do not match its cars")
    times = frames["time"]
    if not (times[0] >= 0 and times[-1] < 1e7 and (np.diff(times) > 0).all()):
        raise ValueError("its frames are out of order")
    if frames["surface"].max() >= len(header.surfaces):
        raise ValueError("its frames name a surface that it does not list")
    frames["surface"] = np.array([surface_index(name) for name in header.surfaces])[frames["surface"]]
    for name in frames.dtype.names or ():
        if frames[name].dtype.kind == "f":  # What overflowed is as unknown as a NaN, and less quiet.
            frames[name][np.isinf(frames[name])] = np.nan
    frames = from_format_1(frames) if version == 1 else frames
    models: dict[int | None, Any] = {None: None}
    for index in {car.model for car in header.cars} - {None}:
        mesh = _array(file, f"model{index}").reshape(-1, 3, 7)
        whole = solid(mesh[..., :3], mesh[..., 3:6])
        if not len(mesh) or len(whole) != len(mesh) or not math.isfinite(mesh.sum()):
            raise ValueError("a car's body has triangles of no size")
        models[index] = replace(whole, paint=mesh[:, 0, 6].astype(np.float32))
    cars = [car.look(models[car.model]) for car in header.cars]
    bodies = [
        BodyLook(np.array(body.points), body.radius, body.colour, body.prop_kind) for body in header.bodies
    ]
    names = tuple(car.name for car in header.cars)
    cast = Cast(tuple(cars), tuple(bodies))
    with np.errstate(all="ignore"):
        Figures(cast, lambda model: 0)  # A shape that cannot be drawn is refused here, and not in a window.
    return Replay(header.stage, header.laps, names, cast, frames)
