"""Snapshots on disk: a ZIP archive of a JSON header and NumPy arrays, which holds the state twice.

The arrays of `lasting` serve any release. Those named "exact.*" are the kernels' own records, with which the
release that wrote them carries on to the bit; any other release passes them over.
"""

import dataclasses
import json
import os
import zipfile
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tsim.collision.colliders import POINTS, Manifold, Mode
from tsim.compute.tables import Table, slot_names
from tsim.errors import InputError
from tsim.schema.files import PathLike, check_format, replacing
from tsim.schema.values import Section, validate
from tsim.simulation import lasting, memory, saved_manifolds, snapshots
from tsim.simulation.model import Model
from tsim.simulation.snapshots import Snapshot
from tsim.version import __version__

if TYPE_CHECKING:
    from tsim.simulation.simulation import Simulation

FORMAT = 1
_HEADER, _MANIFOLDS = "snapshot.json", "manifolds"
_CLOCKS: dict[str, Any] = {"worlds": np.int64, "frames": np.int64, "seeds": np.uint64}


class Header(Section):
    release: str
    stage: str | None
    """Its file's text."""
    stage_key: str | None
    exact_scene: str
    exact_columns: dict[str, list[str]]
    notes: Any = None


@dataclasses.dataclass(frozen=True)
class Stored:
    """What a file holds, but for its clocks."""

    header: Header
    arrays: dict[str, NDArray]


def _columns(tables: dict[str, Table]) -> dict[str, list[str]]:
    records: dict[str, Any] = {name: table.record for name, table in tables.items()} | {_MANIFOLDS: Manifold}
    return {name: list(slot_names(record)) for name, record in records.items()}


def _stored(snapshot: Snapshot) -> Stored:
    if isinstance(snapshot._origin, Stored):
        return snapshot._origin
    spare, count = snapshot._origin.build(max(len(snapshot), 1)), len(snapshot)
    if count:
        spare.restore(snapshot, np.arange(count))
    arrays = lasting.outline(spare.scene) | lasting.state(spare)
    arrays[f"exact.{_MANIFOLDS}"], columns = (
        saved_manifolds.to_rows(snapshot._manifolds),
        _columns(snapshot._tables),
    )
    for name, table in snapshot._tables.items():
        arrays[f"exact.{name}"] = table.blocks().swapaxes(1, 2).reshape(-1, table.slots)[: table.count]
    stage = spare.scene.stage
    header = Header(
        release=__version__,
        stage=stage._to_text() if stage else None,
        stage_key=stage._key if stage else None,
        exact_scene=snapshot._scene,
        exact_columns=columns,
    )
    return Stored(header, arrays)


def write(snapshot: Snapshot, path: PathLike, notes: Any = None) -> None:
    """`notes` is anything that JSON can hold, and comes back from `read`."""
    _check_path(path)
    stored = _stored(snapshot)
    header = {"format": FORMAT, **dict(stored.header)} | ({} if notes is None else {"notes": notes})
    clocks = {name: getattr(snapshot, f"_{name}").astype(kind) for name, kind in _CLOCKS.items()}
    with replacing(path, FORMAT) as scratch, zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(_HEADER, json.dumps(header))
        for name, array in (clocks | stored.arrays).items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def read(path: PathLike) -> tuple[Snapshot, Any]:
    """The snapshot and its notes. It stays on the host, so no device is chosen yet."""
    _check_path(path)
    try:
        with open(path, "rb") as file:
            try:
                return _parse(path, zipfile.ZipFile(file))
            except InputError:
                raise
            except Exception:  # zipfile, zlib, NumPy and JSON have a dozen ways to refuse a damaged file.
                raise InputError(f"{path}: is not a tsim snapshot, or is damaged") from None
    except InputError:
        raise
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read: {getattr(error, 'strerror', error)}") from None


def _check_path(path: object) -> None:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"a snapshot's file is named by a path, not {path!r:.60}")


def _parse(path: PathLike, archive: zipfile.ZipFile) -> tuple[Snapshot, Any]:
    def array(name: str) -> NDArray:
        with archive.open(name) as member:
            values = np.lib.format.read_array(member, allow_pickle=False)
            if member.read(1) or values.dtype.kind not in "biuf":
                raise ValueError(name)
        return values

    memory.require(sum(member.file_size for member in archive.infolist()), f"{path}: its contents")
    tables = json.loads(archive.read(_HEADER))
    check_format(path, tables.pop("format"), FORMAT)
    header = validate(Header, tables, str(path))
    arrays = {name.removesuffix(".npy"): array(name) for name in archive.namelist() if name != _HEADER}
    worlds, frames, seeds = (arrays.pop(name).astype(kind, casting="equiv") for name, kind in _CLOCKS.items())
    if not worlds.shape == frames.shape == seeds.shape == (len(worlds),) or min([0, *worlds, *frames]) < 0:
        raise ValueError("clocks")
    return Snapshot(header.exact_scene, worlds, frames, seeds, {}, None, Stored(header, arrays)), header.notes


def unpack(snapshot: Snapshot, sim: "Simulation") -> Snapshot:
    """One from a file, as if this simulation had taken it."""
    stored, stage = _stored(snapshot), sim.scene.stage
    if stored.header.stage_key != (stage._key if stage else None):
        raise InputError(
            "the snapshot is of another scene: its stage differs, as a preset may between releases. "
            "snapshot.stage gives its own"
        )
    lasting.check_outline(sim.scene, stored.arrays)
    columns = _columns({name: part[0] for name, part in snapshots._parts(sim._model).items()})
    exact = (stored.header.release, stored.header.exact_columns) == (__version__, columns)
    if exact and snapshot._scene != sim._digest:
        return snapshot
    try:
        return _exactly(snapshot, stored, sim._model) if exact else _carried_over(snapshot, stored, sim)
    except InputError as error:
        raise InputError(f"the snapshot is damaged, or holds what cannot be set: {error}") from None


def _carried_over(snapshot: Snapshot, stored: Stored, sim: "Simulation") -> Snapshot:
    """By way of a spare simulation, so that a failure changes nothing."""
    spare = sim._recipe.build(max(len(snapshot), 1))
    if len(snapshot):
        spare.reset(seed=snapshot._seeds)
        lasting.set_state(spare, stored.arrays, snapshot._frames)
    taken = spare.snapshot(np.arange(len(snapshot)))
    return dataclasses.replace(taken, _worlds=snapshot._worlds, _frames=snapshot._frames)


def _exactly(snapshot: Snapshot, stored: Stored, model: Model) -> Snapshot:
    def rows(name: str, count: int | None = None) -> NDArray[np.float32]:
        values, width = stored.arrays.get(f"exact.{name}"), len(stored.header.exact_columns[name])
        if values is None or values.shape[1:] != (width,) or count not in (None, len(values)):
            raise InputError(f'"exact.{name}" is missing or has the wrong shape')
        return values.astype(np.float32, copy=False)

    tables = {}
    for name, (like, members, _) in snapshots._parts(model).items():
        count = len(snapshot) * len(members)
        values = rows(name, count)
        table = tables[name] = Table(like.record, count)
        block, lane = np.divmod(np.arange(count), table.block)
        table.blocks(edit=True)[block, :, lane] = values
    with np.errstate(invalid="ignore"):
        if not np.isin(tables["colliders"].host().mode, list(Mode)).all():
            raise InputError("a body is neither off, fixed, asleep nor awake")
    possible = _possible(rows(_MANIFOLDS), snapshot, model)
    manifolds = saved_manifolds.from_rows(possible, len(snapshot), model.layout.movers)
    return dataclasses.replace(snapshot, _tables=tables, _manifolds=manifolds)


def _possible(rows: NDArray[np.float32], snapshot: Snapshot, model: Model) -> NDArray[np.float32]:
    """In order, without those whose members this model lacks. Collision finds any true contact again."""
    layout = model.layout
    indices = rows[:, [slot_names(Manifold).index(name) for name in ("world", "a", "b", "count")]]
    stops = len(snapshot), layout.movers, layout.ground + 1, POINTS + 1
    world, a, b, _ = indices.T
    possible = ((indices >= 0) & (indices < stops) & (indices == np.floor(indices))).all(axis=1) & (a < b)
    order = np.lexsort((b, a, world))
    return rows[order[possible[order]]]
