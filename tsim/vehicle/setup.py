"""A car's setup, and its file."""

from __future__ import annotations

import os
from collections.abc import Iterator, KeysView, Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from tsim.errors import InputError, unknown
from tsim.io import presets
from tsim.io.files import PathLike, read_text, read_toml, write_text
from tsim.io.sealing import Sealed
from tsim.io.values import Spec, flatten, nest, plain, specs, validate
from tsim.vehicle import classic_schema
from tsim.vehicle.schema import Car
from tsim.vehicle.tyres.tyre_file import Tyre

FORMAT = 1
SPECS = {spec.key: spec for spec in specs(Car)}
"""A rally car's."""
_EVERY_SPEC = SPECS | classic_schema.OWN
ENDS = ("front", "rear")
_TYRE_FILES = tuple(f"tyres.{end}.file" for end in ENDS)
_FILES = ("body.model", *_TYRE_FILES)
_FOLLOWS = {
    "unsprung_mass": ("chassis.mass", 0.03),
    "bump_stop_rate": ("tyres.vertical_stiffness", 0.5),
    "droop_stop_rate": ("tyres.vertical_stiffness", 0.5),
    "vertical_damping": ("tyres.vertical_stiffness", 5e-4),
    "radius": ("tyres.radius", 1),
    "width": ("tyres.width", 1),
    "stiffness_sensitivity": ("tyres.load_sensitivity", 1),
}
"""By the last part of a key: the key that it follows when it is 0, and a factor on that."""


def spec_of(key: object, source: str = "") -> Spec:
    if not isinstance(key, str) or key not in _EVERY_SPEC:
        raise InputError((f"{source}: " if source else "") + unknown("key", key, _EVERY_SPEC))
    return _EVERY_SPEC[key]


def lacking(kind: str, key: str) -> str:
    """The message for a key of the other kind of car."""
    keys = f". Its keys are {', '.join(classic_schema.KEYS)}" if kind == "classic" else ""
    return f'a {kind} car has no "{key}"{keys}'


def in_effect(values: Mapping[str, Any], key: str) -> Any:
    """A value, or an array of them, with any that was left at 0 to follow others worked out."""
    if not _EVERY_SPEC[key].automatic:
        return values[key]
    return np.where(values[key] > 0, values[key], _estimate(values, key))


def _estimate(values: Mapping[str, Any], key: str) -> Any:
    name = key.rpartition(".")[2]
    if name in _FOLLOWS:
        source, factor = _FOLLOWS[name]
        return values[source] * factor
    # The radii of gyration are rules of thumb for road cars, whose mass lies mostly between the axles.
    length, width, height = (values[f"chassis.{side}"] for side in ("length", "width", "height"))
    along = 0.5 * (0.45 * values["chassis.wheelbase"]) ** 2 + 0.5 * (0.26 * length) ** 2
    across, up = (0.27 * width) ** 2, (0.22 * height) ** 2
    square = {"roll": across + up, "pitch": along + up, "yaw": along + across}
    return values["chassis.mass"] * square[name.removesuffix("_inertia")]


class CarSetup(Sealed):
    """All that describes a car, under dotted keys such as "tyres.rear.grip". It never changes.

    Start from `CarSetup.load`, and use `replace` for a variant.
    """

    _INSTEAD: ClassVar = {
        "": 'A setup never changes, but setup.replace({{"chassis.mass": 1200}}) gives a changed copy'
    }

    _values: dict[str, Any]
    """As given: one that follows others is 0 here."""
    _tyres: tuple[Tyre | None, ...]
    """Those of its files, as they were when it was loaded."""
    _name: str

    def __init__(self) -> None:
        raise InputError('make a setup with CarSetup.load, as in CarSetup.load("rally_awd")')

    @classmethod
    def _of(
        cls, values: Mapping[str, Any], name: str, source: str = "", known: Mapping[str, Tyre] = {}
    ) -> CarSetup:
        """Tyres that are `known`, by their paths, are not read again."""
        classic = classic_schema.is_classic(values)
        for key in values:
            if spec_of(key, source).key not in classic_schema.KEYS and classic:
                raise InputError((f"{source}: " if source else "") + lacking("classic", key))
        setup = cls.__new__(cls)
        checked = flatten(
            validate(classic_schema.ClassicCar if classic else Car, nest(plain(values)), source).model_dump()
        )
        setup._values = {key: checked[key] for key in classic_schema.KEYS} if classic else checked
        setup._name = name
        setup._tyres = tuple(_tyre(key, checked[key], known, source) for key in _TYRE_FILES)
        return setup

    @classmethod
    def load(cls, name_or_path: PathLike) -> CarSetup:
        """Load a setup.

        Args:
            name_or_path: A preset such as "rally_awd", or a TOML file, which may extend another.
        """
        return cls._read(presets.find("car", name_or_path), ())

    @classmethod
    def _read(cls, path: Path, children: tuple[Path, ...]) -> CarSetup:
        if path.resolve() in children or len(children) > 32:
            raise InputError(f"{path}: extends itself, through the files that it names")
        tables = read_toml(path, FORMAT)
        if not tables:
            raise InputError(f'{path}: holds no setup. The least that it needs is: extends = "rally_awd"')
        values = {}
        if "extends" in tables:
            try:
                parent = presets.find("car", tables.pop("extends"), path.parent)
            except InputError as error:
                raise InputError(f'{path}: "extends": {error}') from None
            values = cls._read(parent, (*children, path.resolve()))._values
        own = flatten(tables)
        if values and classic_schema.is_classic(own) and not classic_schema.is_classic(values):
            raise InputError(
                f'{path}: has a [classic] table, but extends a rally car. Say extends = "classic"'
            )
        return cls._of(values | _located(own, path.parent), path.stem, str(path))

    @property
    def name(self) -> str:
        """That of the preset or the file that it came from."""
        return self._name

    @property
    def kind(self) -> str:
        """ "rally", or "classic" for the car of two particles, which has other and fewer keys."""
        return "classic" if "classic.top_speed" in self._values else "rally"

    def _own(self, key: object) -> str:
        if spec_of(key).key not in self._values:
            raise InputError(lacking(self.kind, str(key)))
        return str(key)

    def keys(self) -> KeysView[str]:
        """Every key that this kind of car has."""
        return self._values.keys()

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __getitem__(self, key: str) -> Any:
        value = in_effect(self._values, self._own(key))
        return value.item() if isinstance(value, np.ndarray) else value

    def replace(self, changes: Mapping[str, Any]) -> CarSetup:
        """Make a changed copy.

        Args:
            changes: Values by key, in the units of the setup file, such as {"chassis.mass": 1200}.
        """
        if not isinstance(changes, Mapping):
            raise InputError(f"replace takes a mapping from keys to values, not {changes!r:.60}")
        own = _located({self._own(key): changes[key] for key in changes}, Path())
        named = [own[key] for key in _TYRE_FILES if isinstance(own.get(key), str)]
        known = {path: tyre for path, tyre in self._tyres_by_path.items() if path not in named}
        return self._of(self._values | own, self._name, known=known)

    @property
    def _tyres_by_path(self) -> dict[str, Tyre]:
        return {self._values[key]: tyre for key, tyre in zip(_TYRE_FILES, self._tyres, strict=True) if tyre}

    def without_assists(self) -> CarSetup:
        """A copy that is plain physics."""
        return self.replace({key: 0.0 for key in self if key.startswith("assists.")})

    def save(self, path: PathLike) -> None:
        """Write a TOML file. A setup that is already there keeps its comments, its order and its parent.

        Args:
            path: The file to write.
        """
        import tomlkit

        if not isinstance(path, str | os.PathLike):
            raise InputError(f"save takes a path, not {path!r:.60}")
        target = Path(path)
        try:
            present, document = self._read(target, ())._values, tomlkit.parse(read_text(target))
        except InputError:
            present = {}
        if present.keys() != self._values.keys():
            present, document = {}, tomlkit.parse(f"format = {FORMAT}\n")
        for key, value in self._values.items():
            if present.get(key) == value:
                continue
            *tables, name = key.split(".")
            table: Any = document
            for part in tables:
                table = table.setdefault(part, tomlkit.table())
            fresh = name not in table
            table[name] = _near(value, target) if key in _FILES and value else value
            if fresh and not present:
                spec = spec_of(key)
                table[name].comment(f"{spec.unit}. {spec.help}" if spec.unit else spec.help)
        write_text(target, tomlkit.dumps(document), FORMAT)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CarSetup) and (self._values, self._tyres) == (other._values, other._tyres)

    def __hash__(self) -> int:
        return hash(tuple(self._values.values()))

    def __repr__(self) -> str:
        return f"<CarSetup {self._name!r}>"


def _located(values: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """With the whole path of each file that they name from a folder."""
    named = {key: values[key] for key in _FILES if isinstance(values.get(key), str | Path) and values[key]}
    return {
        **values,
        **{key: os.path.abspath(folder / os.path.expanduser(name)) for key, name in named.items()},
    }


def _tyre(key: str, path: str, known: Mapping[str, Tyre], source: str) -> Tyre | None:
    try:
        return (known.get(path) or Tyre.load(path)) if path else None
    except InputError as error:
        raise InputError((f"{source}: " if source else "") + f'"{key}": {error}') from None


def _near(file: str, setup: Path) -> str:
    """A file's path from the setup's folder where it lies within that, so that the two can move together."""
    path, folder = Path(os.path.abspath(file)), Path(os.path.abspath(setup)).parent
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()


def differences(setup: CarSetup, other: CarSetup) -> dict[str, Any]:
    """The first one's values, where the two differ."""
    return {key: value for key, value in setup._values.items() if other._values.get(key) != value}
