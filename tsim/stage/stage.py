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
from tsim.constants import LEAST_RADIUS, MAX_ROAD_BYTES, MAX_ROAD_POINTS, ORDINARY_ROAD_WIDTH
from tsim.errors import InputError
from tsim.ground.road import Road
from tsim.ground.surfaces import surface_index
from tsim.ground.terrain import Terrain
from tsim.io import presets
from tsim.io.files import PathLike, decode, parse_toml, read_bytes
from tsim.io.sealing import Sealed
from tsim.io.values import Section, number, option, plain, validate
from tsim.stage.biomes import biome_named
from tsim.stage.cache import Built, cached
from tsim.stage.design import FORMAT, Design, Generate, Roughness, Sizing, to_text
from tsim.stage.plane import Plane, PlaneFile, finite, profile_rows
from tsim.stage.scenery import FIXED_KINDS, Objects
from tsim.stage.tiles.tile_map import TileFile

_NOTHING = Objects(np.zeros(0, np.uint8), np.zeros((0, 3)), np.zeros(0), np.zeros((0, 3)))


class RoadPoint(NamedTuple):
    """The road at some progress. Each field has that argument's shape; `position` has a last axis of 3."""

    position: NDArray[np.float64]
    """On a road, without its roughness."""
    heading: NDArray[np.float64]
    """Radians from +x, in -π to π."""
    curvature: NDArray[np.float64]
    """1/m, positive to the left."""
    width_left: NDArray[np.float64]
    """Metres from the centre line to the edge."""
    width_right: NDArray[np.float64]


class _Options(Section):
    scale: float = number(1.0, "", 1e-4, 1e4, "A factor on the road's size")
    min_radius: float | None = number(
        None, "m", LEAST_RADIUS, 100, "The tightest corner that is left as it is"
    )
    roughness: Roughness | None = option(None, "For the whole road")

    @property
    def sizing(self) -> Sizing:
        return Sizing(self.scale, self.min_radius)


_AS_IT_IS = _Options()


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
    _source: Design | Plane | TileFile

    def __init__(self) -> None:
        raise InputError("make a stage with Stage.load, Stage.generate or Stage.plane")

    @classmethod
    def load(
        cls,
        name_or_path: PathLike,
        *,
        route: str | int | None = None,
        scale: float = 1.0,
        roughness: str | None = None,
        min_radius: float | None = None,
    ) -> Stage:
        """Load a stage or a road.

        Args:
            name_or_path: A preset such as "forest", or a stage or road file.
            route: One of a file's several routes, by name or 0-based index. By default the longest.
            scale: A factor on the road's size, with its heights and widths.
            roughness: As for `generate`, in place of what the file says.
            min_radius: m. Tighter corners are opened up to this. By default 9, or half the width of a road
                that is under 3 m wide.
        """
        return cls._load(name_or_path, route, scale=scale, roughness=roughness, min_radius=min_radius)

    @classmethod
    def generate(
        cls,
        seed: int = 0,
        *,
        length: float = 3000.0,
        biome: str = "forest",
        closed: bool = False,
        roughness: str = "natural",
    ) -> Stage:
        """Make up a road. The same arguments give the same stage.

        Args:
            seed: Any whole number from 0.
            length: m from start to finish.
            biome: "forest", "snow" or "tarmac".
            closed: Whether it is a circuit.
            roughness: "smooth", a class of ISO 8608 from "A" to "E", or "natural": each surface's own class,
                with washboard and potholes on loose ground and kerbs on a circuit.
        """
        biome_named(biome)
        plan = validate(Generate, plain({"length": length, "closed": closed}))
        tables = {"name": f"{biome} {seed}", "biome": biome, "seed": seed, "roughness": roughness}
        design = validate(Design, plain(tables | {"generate": plan}))
        return cls._from_text(to_text(design), design.name)

    @classmethod
    def plane(
        cls,
        surface: str = "tarmac",
        *,
        slope_deg: float = 0.0,
        friction: float | None = None,
        material: Material | None = None,
        roughness: str = "smooth",
        profile: ArrayLike | None = None,
    ) -> Stage:
        """Make endless ground through the origin.

        Args:
            surface: Such as "tarmac", "gravel" or "ice".
            slope_deg: Degrees by which it rises along +x.
            friction: A peak to which the tyres' whole curve is scaled.
            material: What bodies and particles meet.
            roughness: "smooth", a class of ISO 8608 from "A" to "E", or "natural" for the surface's own.
            profile: An (n, 3) array in m: x, the height where y > 0, and the height where y < 0. It is
                straight between rows, and level past its ends. Two rows at one x make a step.
        """
        surface_index(surface)  # Its error suggests a name.
        given = {"surface": surface, "slope_deg": slope_deg, "friction": friction, "roughness": roughness}
        plane = validate(Plane, plain(given))
        plane = plane if profile is None else plane.model_copy(update={"profile": profile_rows(profile)})
        if not isinstance(material, Material | None):
            raise InputError(f'"material" must be a tsim.Material, not {material!r}')
        stage = cls.__new__(cls)
        stage._name, stage._source = "plane", plane
        stage._biome = "snow" if surface in ("snow", "ice") else "tarmac" if "tarmac" in surface else "forest"
        stage._terrain = plane.terrain()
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
        x, y = finite("x", x), finite("y", y)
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
        at, road = finite("progress", progress), self._road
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
            np.stack([x, y, self._terrain.height(x, y, smooth=True)], axis=-1),
            _wrapped(road.heading[this] + turn * part),
            *(between(values) for values in (road.curvature, road.width_left, road.width_right)),
        )

    def __deepcopy__(self, memo: Any) -> Stage:
        return self

    def __repr__(self) -> str:
        extent = f"{self.length:,.0f} m, {'closed' if self.closed else 'open'}" if self._road else "endless"
        return f"<Stage {self.name!r}: {extent}>"

    # ---- For the rest of the package ----

    @classmethod
    def _load(
        cls,
        name_or_path: PathLike,
        route: str | int | None,
        progress: Callable[[float], None] = lambda done: None,
        **given: Any,
    ) -> Stage:
        path, options = presets.find("stage", name_or_path), validate(_Options, plain(given))
        if isinstance(route, bool) or not isinstance(route, str | int | np.integer | None):
            raise InputError(f'"route" must be a name or a 0-based index, not {route!r:.60}')
        data = read_bytes(path, MAX_ROAD_BYTES)
        if path.suffix.lower() == ".toml":
            if route not in (None, 0, "0"):
                raise InputError(f'{name_or_path}: has no route "{route}": a stage file holds one road')
            return cls._from_text(decode(data), str(path), path.stem, options, progress)

        def from_road_file(notes: list[str]) -> Design:
            from tsim.stage.sources import import_road

            return import_road(path, data, route, options.sizing, notes).roughened(options.roughness)

        return cls._made(
            cached(data, (path.stem, route, options), lambda: _build(from_road_file, str(path), progress))
        )

    @classmethod
    def _from_text(
        cls,
        text: str,
        source: str = "the stored stage",
        name: str = "stage",
        options: _Options = _AS_IT_IS,
        progress: Callable[[float], None] = lambda done: None,
    ) -> Stage:
        """The stage of a stage file's text. `source` is for messages; `name` serves if the text has none."""
        # A long road's text is slow to parse, and need not be if it is in the cache.
        if re.search(r"^[ \t]*\[?[ \t]*(plane|tiles)\b", text, re.MULTILINE):
            tables = _tables(text, source)
            rougher: dict[str, Any] = {"roughness": options.roughness} if options.roughness else {}
            if "plane" in tables:
                return cls.plane(**dict(validate(PlaneFile, tables, source).plane) | rougher)
            if "tiles" in tables:
                file = validate(TileFile, {"name": name} | tables | rougher, source)
                return cls._of_tiles(file.scaled(options.scale, source), source)

        def from_tables(notes: list[str]) -> Design:
            from tsim.stage.sources import settle

            design = validate(Design, {"name": name} | _tables(text, source))
            return settle(design.roughened(options.roughness), options.sizing, notes)

        content = text.encode(errors="replace")
        return cls._made(cached(content, (name, options), lambda: _build(from_tables, source, progress)))

    @classmethod
    def _of_tiles(cls, file: TileFile, source: str) -> Stage:
        from tsim.stage.tiles import building

        stage = cls.__new__(cls)
        stage._name, stage._biome, stage._source = file.name, file.biome, file
        try:
            stage._terrain, stage._road, stage._scenery = building.build(file.tiles, file.roughness)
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

    def _check_fits(self, width: float, car: str) -> None:
        """Refuse a car that is too wide for the road. Any road car fits ORDINARY_ROAD_WIDTH."""
        if self._usual_width < min(1.5 * width, max(ORDINARY_ROAD_WIDTH - 1e-3, 1.15 * width)):
            raise InputError(
                f'the road of "{self.name}" is {self._usual_width:.2g} m wide, too narrow for "{car}", which '
                f"is {width:g} m wide. If it is a model, enlarge it with --scale (scale= in Python), such as "
                "--scale 10, or take a smaller car"
            )

    @cached_property
    def _usual_width(self) -> float:
        return float(np.median(self._road.width_left + self._road.width_right)) if self._road else math.inf

    @cached_property
    def _key(self) -> str:
        """Names the road as it is driven, whatever the stage is called and wherever its file lies.

        Best times and snapshots are filed under it. So it comes from what the stage file says and not from
        what is built of that, and must stay the same in every release. Roughness is no part of it.
        """
        source, points = self._source, b""
        if isinstance(source, Plane):
            facts: list[Any] = [source.surface, source.slope_deg, source.friction]
            points = np.array(source.profile or [], "<f4").tobytes()
        elif isinstance(source, TileFile):
            facts = [source.tiles.size, source.tiles.map]
        else:
            line = source.road
            assert line
            facts = [bool(line.closed), line.run_up, line.run_off, source.width]
            facts += [source.surface or biome_named(source.biome).road]
            facts += [
                (each.start, each.end, each.surface, each.width)
                for each in source.stretch
                if not each.only_roughens
            ]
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


def _wrapped(angle: NDArray[np.float64]) -> NDArray[np.float64]:
    return (angle + np.pi) % (2 * np.pi) - np.pi
