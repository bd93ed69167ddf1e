"""The public face of a stage."""

from __future__ import annotations

import hashlib
import json
import math
import re
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsim.collision.material import Material
from tsim.constants import MAX_ROAD_BYTES, MAX_ROAD_POINTS
from tsim.errors import InputError
from tsim.ground.road import Road
from tsim.ground.surfaces import surface_index
from tsim.ground.terrain import Terrain
from tsim.io import presets
from tsim.io.files import PathLike, decode, parse_toml, read_bytes
from tsim.io.sealing import Sealed
from tsim.io.values import Section, floats, number, option, plain, validate
from tsim.stage.biomes import biome_named
from tsim.stage.cache import Built, cached
from tsim.stage.design import FORMAT, Design, Generate, SurfaceName, to_text
from tsim.stage.scenery import FIXED_KINDS, Objects
from tsim.stage.tiles.tile_map import TileFile

_NOTHING = Objects(np.zeros(0, np.uint8), np.zeros((0, 3)), np.zeros(0), np.zeros((0, 3)))


class RoadPoint(NamedTuple):
    """The road at some progress. Each field has that argument's shape; `position` has a last axis of 3."""

    position: NDArray[np.float64]
    heading: NDArray[np.float64]
    """Radians from +x, in -π to π."""
    curvature: NDArray[np.float64]
    """1/m, positive to the left."""
    width_left: NDArray[np.float64]
    """Metres from the centre line to the edge."""
    width_right: NDArray[np.float64]


class _Plane(Section):
    surface: SurfaceName = option(..., "Of all the ground")
    slope_deg: float = number(0.0, "degrees", -80, 80, "The rise along +x")
    friction: float | None = number(None, "", 0, 10, "The tyres' peak friction")


class _PlaneFile(Section):
    plane: _Plane


class _Options(Section):
    scale: float = number(1.0, "", 1e-4, 1e4, "A factor on the road's size")


class Stage(Sealed):
    """The ground, with a road and scenery on it. Make one with `load`, `generate` or `plane`.

    A stage never changes, and any number of scenes can share it.
    """

    _INSTEAD: ClassVar = {
        "": "A stage never changes. Make another with Stage.load, Stage.generate or Stage.plane"
    }

    _name: str
    _biome: str
    _notes: tuple[str, ...] = ()
    _terrain: Terrain
    _road: Road | None = None
    _scenery: Objects = _NOTHING
    _props: Objects = _NOTHING
    _friction: float | None = None
    _material: Material | None = None
    _source: Design | _Plane | TileFile

    def __init__(self) -> None:
        raise InputError("make a stage with Stage.load, Stage.generate or Stage.plane")

    @classmethod
    def load(cls, name_or_path: PathLike, *, route: str | int | None = None, scale: float = 1.0) -> Stage:
        """Load a stage or a road.

        Args:
            name_or_path: A preset such as "forest", or a .toml, .csv, .gpx or .geojson file.
            route: One of a file's several routes, by name or 0-based index. By default the longest.
            scale: A factor on the road's size, with its heights and widths.
        """
        return cls._load(name_or_path, route, scale)

    @classmethod
    def generate(
        cls, seed: int = 0, *, length: float = 3000.0, biome: str = "forest", closed: bool = False
    ) -> Stage:
        """Make up a road. The same arguments give the same stage.

        Args:
            seed: Any whole number from 0.
            length: m from start to finish.
            biome: "forest", "snow" or "tarmac".
            closed: Whether it is a circuit.
        """
        biome_named(biome)
        plan = validate(Generate, plain({"length": length, "closed": closed}))
        design = validate(
            Design, plain({"name": f"{biome} {seed}", "biome": biome, "seed": seed, "generate": plan})
        )
        return cls._from_text(to_text(design), design.name)

    @classmethod
    def plane(
        cls,
        surface: str = "tarmac",
        *,
        slope_deg: float = 0.0,
        friction: float | None = None,
        material: Material | None = None,
    ) -> Stage:
        """Make endless ground through the origin.

        Args:
            surface: Such as "tarmac", "gravel" or "ice".
            slope_deg: Degrees by which it rises along +x.
            friction: A peak to which the tyres' whole curve is scaled.
            material: What bodies and particles meet.
        """
        index = surface_index(surface)
        plane = validate(_Plane, plain({"surface": surface, "slope_deg": slope_deg, "friction": friction}))
        if not isinstance(material, Material | None):
            raise InputError(f'"material" must be a tsim.Material, not {material!r}')
        stage = cls.__new__(cls)
        stage._name, stage._source = "plane", plane
        stage._biome = "snow" if surface in ("snow", "ice") else "tarmac" if "tarmac" in surface else "forest"
        stage._terrain = Terrain.plane(index, math.tan(math.radians(plane.slope_deg)))
        stage._friction, stage._material = plane.friction, material
        return stage

    @property
    def name(self) -> str:
        return self._name

    @property
    def biome(self) -> str:
        """The kind of country: "forest", "snow" or "tarmac"."""
        return self._biome

    @property
    def notes(self) -> tuple[str, ...]:
        """What was chosen or changed to make a road of the file, in sentences for the user."""
        return self._notes

    @property
    def length(self) -> float:
        """Metres in plan from start to finish, or round one lap. The plane's is infinite."""
        return self._road.length if self._road else math.inf

    @property
    def closed(self) -> bool:
        """Whether it is a circuit."""
        return bool(self._road and self._road.closed)

    @property
    def centreline(self) -> NDArray[np.float64]:
        """(n, 3) points about a metre apart, from start to finish: on a circuit the last repeats the first.

        The plane has none.
        """
        if not self._road:
            return np.zeros((0, 3))
        return self.road(np.linspace(0, self.length, round(self.length / self._road.spacing) + 1)).position

    def height(self, x: ArrayLike, y: ArrayLike) -> NDArray[np.float64]:
        """The ground's height in m.

        Args:
            x, y: m, as scalars or as arrays that broadcast together.
        """
        x, y = _finite("x", x), _finite("y", y)
        try:
            np.broadcast_shapes(x.shape, y.shape)
        except ValueError:
            raise InputError(f"x has shape {x.shape} and y has {y.shape}, which do not broadcast") from None
        return self._terrain.height(x, y)[()]

    def road(self, progress: ArrayLike) -> RoadPoint:
        """The centre line. A circuit repeats, an open road ends with its run-off, and the plane's is the x
        axis.

        Args:
            progress: m from the start line, as a scalar or an array.
        """
        at, road = _finite("progress", progress), self._road
        if road is None:
            zero = np.zeros_like(at)
            position = np.stack([at, zero, self._terrain.height(at, zero)], axis=-1)
            return RoadPoint(position, zero + 0, zero + 0, zero + np.inf, zero + np.inf)
        n = len(road.heading)
        place = (at + road.start) / road.spacing
        sample, part = np.divmod(place % n if road.closed else np.clip(place, 0, n - 1), 1)
        this, following = sample.astype(int) % n, (sample.astype(int) + 1) % n

        def between(values: NDArray) -> Any:
            return values[this] + (values[following] - values[this]) * part

        x, y = between(road.position[:, 0]), between(road.position[:, 1])
        turn = _wrapped(road.heading[following] - road.heading[this])
        return RoadPoint(
            np.stack([x, y, self._terrain.height(x, y)], axis=-1),
            _wrapped(road.heading[this] + turn * part),
            *(between(values) for values in (road.curvature, road.width_left, road.width_right)),
        )

    def __repr__(self) -> str:
        extent = f"{self.length:,.0f} m, {'closed' if self.closed else 'open'}" if self._road else "endless"
        return f"<Stage {self.name!r}: {extent}>"

    # ---- For the rest of the package ----

    @classmethod
    def _load(
        cls,
        name_or_path: PathLike,
        route: str | int | None,
        scale: float,
        progress: Callable[[float], None] = lambda done: None,
    ) -> Stage:
        path = presets.find("stage", name_or_path)
        scale = validate(_Options, plain({"scale": scale})).scale
        if isinstance(route, bool) or not isinstance(route, str | int | np.integer | None):
            raise InputError(f'"route" must be a name or a 0-based index, not {route!r:.60}')
        data = read_bytes(path, MAX_ROAD_BYTES)
        if path.suffix.lower() == ".toml":
            if route not in (None, 0, "0"):
                raise InputError(f'{name_or_path}: has no route "{route}": a stage file holds one road')
            return cls._from_text(decode(data), str(path), path.stem, scale, progress)

        def from_road_file(notes: list[str]) -> Design:
            from tsim.stage.sources import import_road

            return import_road(path, data, route, scale, notes)

        return cls._made(
            cached(data, (path.stem, route, scale), lambda: _build(from_road_file, str(path), progress))
        )

    @classmethod
    def _from_text(
        cls,
        text: str,
        source: str = "the stored stage",
        name: str = "stage",
        scale: float = 1.0,
        progress: Callable[[float], None] = lambda done: None,
    ) -> Stage:
        """The stage of a stage file's text. `source` is for messages; `name` serves if the text has none."""
        # A long road's text is slow to parse, and need not be if it is in the cache.
        if re.search(r"^[ \t]*\[?[ \t]*(plane|tiles)\b", text, re.MULTILINE):
            tables = _tables(text, source)
            if "plane" in tables:
                return cls.plane(**dict(validate(_PlaneFile, tables, source).plane))
            if "tiles" in tables:
                file = validate(TileFile, {"name": name} | tables, source)
                return cls._of_tiles(file.scaled(scale, source), source)

        def from_tables(notes: list[str]) -> Design:
            from tsim.stage.sources import settle

            return settle(validate(Design, {"name": name} | _tables(text, source)), scale, notes)

        content = text.encode(errors="replace")
        return cls._made(cached(content, (name, scale), lambda: _build(from_tables, source, progress)))

    @classmethod
    def _of_tiles(cls, file: TileFile, source: str) -> Stage:
        from tsim.stage.tiles import building

        stage = cls.__new__(cls)
        stage._name, stage._biome, stage._source = file.name, file.biome, file
        try:
            stage._terrain, stage._road, stage._scenery = building.build(file.tiles)
        except InputError as error:
            raise InputError(f"{source}: {error}") from None
        return stage

    @classmethod
    def _made(cls, built: Built) -> Stage:
        stage = cls.__new__(cls)
        stage._name, stage._biome, stage._notes = built.design.name, built.design.biome, built.notes
        stage._source, stage._terrain, stage._road = built.design, built.terrain, built.road
        stage._scenery, stage._props = built.scenery, built.props
        return stage

    @property
    def _has_own_scenery(self) -> bool:
        """Whether its file places fixed things itself, which may then stand on the road."""
        return isinstance(self._source, Design) and any(
            row.kind in FIXED_KINDS for row in self._source.object
        )

    @cached_property
    def _key(self) -> str:
        """Names the road as it is driven, whatever the stage is called and wherever its file lies.

        Best times and snapshots are filed under it. So it comes from what the stage file says and not from
        what is built of that, and must stay the same in every release.
        """
        source, points = self._source, b""
        if isinstance(source, _Plane):
            facts: list[Any] = [source.surface, source.slope_deg, source.friction]
        elif isinstance(source, TileFile):
            facts = [source.tiles.size, source.tiles.map]
        else:
            line = source.road
            assert line
            facts = [bool(line.closed), line.run_up, line.run_off, source.width]
            facts += [source.surface or biome_named(source.biome).road]
            facts += [(each.start, each.end, each.surface, each.width) for each in source.stretch]
            points = np.rint(np.array(line.points) * 100).astype("<i8").tobytes()
        rounded = json.loads(json.dumps(facts), parse_float=lambda text: round(float(text), 3) + 0.0)
        return hashlib.sha256(json.dumps(rounded).encode() + points).hexdigest()[:16]

    def _to_text(self) -> str:
        """The self-contained stage file. A plane's material is not kept."""
        if isinstance(self._source, Design):
            return to_text(self._source)
        if isinstance(self._source, TileFile):
            return self._source.to_text()
        values = "".join(f"{key} = {value!r}\n" for key, value in self._source if value is not None)
        return f"format = {FORMAT}\n\n[plane]\n{values}"


def _tables(text: str, source: str) -> dict[str, Any]:
    if not text.strip():
        raise InputError(f"{source}: is empty")
    if text.count("[") > MAX_ROAD_POINTS:
        raise InputError(f"{source}: has more than the limit of {MAX_ROAD_POINTS:,} points")
    return parse_toml(text, source, FORMAT)


def _build(read: Callable[[list[str]], Design], source: str, progress: Callable[[float], None]) -> Built:
    """SciPy is imported only here, so a stage from the cache does without it."""
    from tsim.stage.build import build

    notes: list[str] = []
    try:
        return build(read(notes), notes, progress)
    except InputError as error:
        raise InputError(f"{source}: {str(error).removeprefix(f'{source}: ')}") from None


def _finite(name: str, values: ArrayLike) -> NDArray[np.float64]:
    if not np.isfinite(array := floats(name, values)).all():
        raise InputError(f"{name} must be finite")
    return array


def _wrapped(angle: NDArray[np.float64]) -> NDArray[np.float64]:
    return (angle + np.pi) % (2 * np.pi) - np.pi
