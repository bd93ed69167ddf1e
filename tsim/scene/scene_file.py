"""Scenes from TOML files, which the sandbox, the tests and the benchmarks share."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from tsim.collision.material import Material
from tsim.constants import (
    GRAVITY,
    MAX_FRICTION,
    MAX_HULL_CORNERS,
    MAX_PARTICLE_SUBSTEPS,
    MAX_SCENE_BODIES,
    MAX_SUBSTEPS,
)
from tsim.errors import InputError, one_of, unknown
from tsim.io import presets
from tsim.io.files import PathLike, read_toml
from tsim.io.values import S, Section, number, option, validate
from tsim.scene.description import Description
from tsim.scene.figure_file import FIGURES
from tsim.scene.joint_file import JointTable
from tsim.stage.stage import Stage
from tsim.vehicle.setup import CarSetup

D = TypeVar("D", bound=Description)
FORMAT = 1
DEFAULT = "default"
"""The material of whatever names none."""
Triple = tuple[float, float, float]
Count = Annotated[int, Field(ge=1, le=MAX_SCENE_BODIES, strict=True)]
_ROCKS = 12  # Different ones in a group.


@dataclass
class SceneFile(Generic[D]):
    """A scene, and how its file wants it run and shown."""

    name: str
    folder: Path
    """Where the files that it names are looked for."""
    top: "Top"
    scene: D
    materials: dict[str, Material]
    random: np.random.Generator
    ground_material: str | None = None
    users: dict[str, list[int]] = field(default_factory=dict)
    """The bodies made of each material."""
    hidden: list[int] = field(default_factory=list)

    @property
    def options(self) -> dict[str, Any]:
        """For `Scene.build`."""
        return self.top.model_dump(include={"substeps", "particle_substeps", "sleep"})


class Camera(Section):
    eye: Triple = option(..., "Where the camera starts.")
    target: Triple = option(..., "What it looks at, and circles.")


class Top(Section):
    description: str = option("", "What the sandbox says of the scene.")
    gravity: Triple = option((0, 0, -GRAVITY), "m/s².")
    damage: bool = option(False, "Whether blows harm the cars.")
    friction_rule: str = option("rss", "How two frictions combine: rss, geometric, min or mean.")
    substeps: Annotated[int, Field(ge=1, le=MAX_SUBSTEPS, strict=True)] | None = option(
        None, "For each frame. By default, as many as the scene needs."
    )
    particle_substeps: Annotated[int, Field(ge=1, le=MAX_PARTICLE_SUBSTEPS, strict=True)] | None = option(
        None, "Likewise."
    )
    wind: Triple = option((0, 0, 0), "m/s, for particles that have drag.")
    gusts: float = number(0.0, "m/s", 0, 100, "The strength of its eddies.")
    sleep: bool = option(True, "Whether bodies at rest go to sleep.")
    seed: int = number(0, "", 0, 2**32, "For jitter, tumble and rocks.")
    camera: Camera | None = option(None, "By default, one that sees everything.")


class MaterialTable(Section):
    restitution: float = number(Material.restitution, "", 0, 1, "The share of its speed that a bounce keeps.")
    static_friction: float = number(Material.static_friction, "", 0, MAX_FRICTION, "While a contact sticks.")
    dynamic_friction: float = number(Material.dynamic_friction, "", 0, MAX_FRICTION, "While it slides.")


class GroundTable(Section):
    stage: str | None = option(None, "A stage's preset or file. Without it, the ground is a plane.")
    surface: str = option("tarmac", "The plane's, for tyres.")
    slope_deg: float = option(0.0, "The plane's rise along x.")
    material: str | None = option(None, "The plane's, for bodies.")

    def make(self, folder: Path, materials: Mapping[str, Material]) -> Stage:
        if self.stage is None:
            material = None if self.material is None else _material(self.material, materials)
            return Stage.plane(self.surface, slope_deg=self.slope_deg, material=material)
        for key in sorted(self.model_fields_set - {"stage"}):
            raise InputError(f'"{key}" is for the plane, so it cannot go with "stage"')
        return Stage.load(presets.find("stage", self.stage, folder))


class CarTable(Section):
    setup: str = option("rally_awd", "A preset or a setup file.")
    position: Annotated[tuple[float, ...], Field(min_length=2, max_length=3)] | None = option(
        None, "x and y, and perhaps the height of its centre of mass. By default, the next slot of the grid."
    )
    heading_deg: float = option(0.0, "From x, anticlockwise.")
    speed: float = option(0.0, "m/s.")
    driver: str = option("manual", "manual or auto.")
    colour: str | None = option(None, 'A CSS name, or like "#e0482c".')
    group: int = option(0, "Cars and bodies that share one, other than 0, pass through each other.")

    def add_to(self, file: SceneFile) -> None:
        setup = CarSetup.load(presets.find("car", self.setup, file.folder))
        options = self.model_dump(include={"position", "speed", "driver", "colour", "group"})
        file.scene.add_car(setup, heading=math.radians(self.heading_deg), **options)


_DIMENSIONS = {
    "box": ("size",),
    "sphere": ("radius",),
    "capsule": ("radius", "length"),
    "hull": ("points",),
    "rock": ("size", "corners"),
}


class BodyTable(Section):
    """One body, or a group of like ones."""

    shape: Literal["box", "sphere", "capsule", "hull", "rock"] = option(..., "A rock is a random hull.")
    size: Triple | None = option(None, "A box's or a rock's full extent.")
    radius: float | None = option(None, "A sphere's or a capsule's.")
    length: float | None = option(None, "Between the centres of a capsule's caps.")
    points: list[Triple] | None = option(None, "A hull's.")
    corners: int = number(14, "", 4, MAX_HULL_CORNERS, "A rock's.")
    position: Triple = option(..., "Of a group: the middle of its lowest layer.")
    rotation_deg: Triple = option((0, 0, 0), "About x, then y, then z.")
    velocity: Triple = option((0, 0, 0), "m/s.")
    angular_velocity: Triple = option((0, 0, 0), "rad/s.")
    mass: float = Field(
        1.0, allow_inf_nan=True, strict=True, description="kg. inf is fixed, and keeps its velocities."
    )
    material: str = option(DEFAULT, "One of the file's materials.")
    colour: str | None = option(None, 'A CSS name, or like "#e0482c".')
    group: int = option(0, "As for cars.")
    hidden: bool = option(False, "The sandbox shows only its outline.")
    count: tuple[Count, Count, Count] = option((1, 1, 1), "Along x, y and z.")
    spacing: Triple | None = option(None, "Between neighbours. By default, they touch.")
    pattern: Literal["grid", "pyramid", "wall"] = option("grid", "How each layer lies on the last.")
    bend_deg: float = number(0.0, "°", -180, 180, "Each body along x is turned this much from the last.")
    jitter: float = number(0.0, "m", 0, 100, "Each is moved by up to this much along each axis.")
    tumble: bool = option(False, "Each is turned at random.")

    def add_to(self, file: SceneFile) -> None:
        from scipy.spatial.transform import Rotation

        dimensions = self._dimensions()
        if len(file.scene.bodies) + math.prod(self.count) > MAX_SCENE_BODIES:
            raise InputError(f'"count" takes the scene past its limit of {MAX_SCENE_BODIES:,} bodies')
        places, headings = self._layout()
        places += file.random.uniform(-self.jitter, self.jitter, places.shape)
        turns = Rotation.from_rotvec(np.outer(headings, (0, 0, 1)))
        orientations = (turns * Rotation.from_euler("xyz", self.rotation_deg, degrees=True)).as_quat()
        if self.tumble:
            orientations = file.random.normal(size=orientations.shape)
            orientations /= np.linalg.norm(orientations, axis=1, keepdims=True)
        options = self.model_dump(include={"velocity", "angular_velocity", "mass", "colour", "group"})
        options["material"] = _material(self.material, file.materials)
        kinds = min(len(places), _ROCKS) if self.shape == "rock" else 1
        for kind in range(kinds):
            add = getattr(file.scene, "add_hull" if self.shape == "rock" else f"add_{self.shape}")
            sizes = [self._rock(file.random)] if self.shape == "rock" else dimensions
            added = add(
                *sizes, places[kind::kinds], orientation=orientations[kind::kinds], **options
            ).tolist()
            file.users.setdefault(self.material, []).extend(added)
            file.hidden += added if self.hidden else []

    def _dimensions(self) -> list[Any]:
        needed = _DIMENSIONS[self.shape]
        for key in dict.fromkeys(key for keys in _DIMENSIONS.values() for key in keys):
            if key in needed and getattr(self, key) is None:
                raise InputError(f'a {self.shape} needs "{key}"')
            if key not in needed and key in self.model_fields_set:
                raise InputError(f'a {self.shape} has no "{key}", but {" and ".join(needed)}')
        return [getattr(self, key) for key in needed]

    def _extent(self) -> NDArray[np.float64]:
        if self.radius is not None:
            return np.array([0, 0, self.length or 0]) + 2.0 * self.radius
        return np.ptp(self.points, axis=0) if self.points else np.array(self.size or (0, 0, 0), float)

    def _layout(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Each body's place and heading: along x first, then y, then layer by layer."""
        count, spacing = np.array(self.count), self._extent() if self.spacing is None else self.spacing
        cells = np.indices(self.count[::-1]).reshape(3, -1).T[:, ::-1]
        # Along x and y, where there is more than one: how many fewer each layer has than the lowest.
        fewer = {"grid": 0 * cells[:, 2:], "pyramid": cells[:, 2:], "wall": cells[:, 2:] % 2}[self.pattern]
        along = np.array([count[0] > 1, count[1] > 1, False])
        if self.pattern == "wall":
            along = along & (np.arange(3) == count[:2].argmax())
        counts = count - fewer * along
        steps = (cells - (counts - 1) / 2 * (1, 1, 0))[(cells < counts).all(axis=1)]
        x, y, z = (steps * spacing).T
        turn = steps[:, 0] * math.radians(self.bend_deg)
        # Bent, x runs round an arc. `sinc` keeps that finite as the arc straightens.
        ahead, aside = x * np.sinc(turn / np.pi), x * np.sin(turn / 2) * np.sinc(turn / math.tau)
        return np.stack([ahead - y * np.sin(turn), aside + y * np.cos(turn), z], axis=1) + self.position, turn

    def _rock(self, random: np.random.Generator) -> NDArray[np.float64]:
        points = random.normal(size=(self.corners, 3))
        return points / np.linalg.norm(points, axis=1, keepdims=True) * self._extent() / 2


PARTS: dict[str, type[Section]] = {"cars": CarTable, "bodies": BodyTable, "joints": JointTable, **FIGURES}
"""The lists of tables that a file may have, in the order that they are added. Each has an `add_to`."""


def _material(name: str, materials: Mapping[str, Material]) -> Material:
    return materials[one_of("material", name, materials)]


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def _table(model: type[S], given: Any) -> S:
    if not isinstance(given, dict):
        raise InputError(f"must be a table, not {given!r:.60}")
    return validate(model, given)


def read_scene(name_or_path: PathLike) -> tuple[dict[str, Any], Path]:
    """The tables of a preset or a file, for those who would change some before `make_scene`; and its path."""
    path = presets.find("scene", name_or_path)
    if not (tables := read_toml(path, FORMAT)):
        raise InputError(f"{path}: holds no scene")
    return tables, path


def load_scene(name_or_path: PathLike, kind: type[D]) -> SceneFile[D]:
    """`kind` is `tsim.Scene`, for a scene that can be built."""
    return make_scene(*read_scene(name_or_path), kind)


def make_scene(tables: Mapping[str, Any], path: Path, kind: type[D]) -> SceneFile[D]:
    with _within(str(path)):
        for key in sorted(tables.keys() - {*Top.model_fields, "materials", "ground", *PARTS}):
            raise InputError(unknown("key", key, [*Top.model_fields, "materials", "ground", *PARTS]))
        if "camera" in tables:
            with _within("[camera]"):
                camera = _table(Camera, tables["camera"])
                if camera.eye == camera.target:
                    raise InputError("the eye and the target must be apart")
        top = validate(Top, {key: tables[key] for key in tables.keys() & Top.model_fields.keys()})
        materials, named = {DEFAULT: Material()}, tables.get("materials", {})
        if not isinstance(named, dict):
            raise InputError('"materials" must be tables with names, such as [materials.rubber]')
        for name, given in named.items():
            with _within(f"[materials.{name}]"):
                materials[name] = Material(**_table(MaterialTable, given).model_dump())
        with _within("[ground]"):
            ground = _table(GroundTable, tables["ground"]) if "ground" in tables else None
            stage = ground.make(path.parent, materials) if ground else None

        scene = kind(stage, damage=top.damage, gravity=top.gravity, friction_rule=top.friction_rule)
        scene.set_wind(top.wind, gusts=top.gusts)
        file = SceneFile(path.stem, path.parent, top, scene, materials, np.random.default_rng(top.seed))
        file.ground_material = ground.material if ground else None
        for key, model in PARTS.items():
            if not isinstance(tables.get(key, []), list):
                raise InputError(f'"{key}" must be a list of tables, each under [[{key}]]')
            for place, given in enumerate(tables.get(key, []), 1):
                with _within(f"[[{key}]] number {place}"):
                    part: Any = _table(model, given)
                    part.add_to(file if key in ("cars", "bodies") else scene)
    return file
