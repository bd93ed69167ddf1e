"""Snapshots on disk: a NumPy .npz archive of plain arrays, with a JSON header that names every column.

Columns are matched by name, so a release that adds or reorders state still opens older files.
"""

import dataclasses
import itertools
import json
import os
import zipfile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsim.collision.colliders import POINTS, Manifold, Mode
from tsim.compute.tables import Table, slot_names
from tsim.errors import InputError
from tsim.schema.files import PathLike, check_format, replacing
from tsim.simulation import memory, snapshots
from tsim.simulation.model import Model
from tsim.simulation.snapshots import Snapshot

FORMAT = 1
_KIND = "tsim snapshot"
_CLOCKS: dict[str, Any] = {"worlds": np.int64, "frames": np.int64, "seeds": np.uint64}
_MANIFOLDS = "manifolds"


@dataclasses.dataclass(frozen=True)
class Columns:
    """Records on the host: a row for each, and a named column for each member."""

    names: list[str]
    values: NDArray[np.float32]

    def arranged(self, record: type) -> NDArray[np.float32]:
        """In the order of `record`, with zeros for what was not stored."""
        rows = np.zeros((len(self.values), len(slot_names(record))), np.float32)
        for slot, name in enumerate(slot_names(record)):
            if name in self.names:
                rows[:, slot] = self.values[:, self.names.index(name)]
        return rows


def _columns(snapshot: Snapshot) -> dict[str, Columns]:
    if snapshot._stored is not None:
        return snapshot._stored
    stored = {_MANIFOLDS: Columns(list(slot_names(Manifold)), snapshot._manifolds)}
    for name, table in snapshot._tables.items():
        rows = table.blocks().swapaxes(1, 2).reshape(-1, table.slots)[: table.count]
        used: Any = rows.view(np.uint32).any(axis=0)  # What is all zero, or is not state, is left out.
        record: Any = table.record
        stored[name] = Columns(list(itertools.compress(slot_names(record), used)), rows[:, used])
    return stored


def write(snapshot: Snapshot, path: PathLike, notes: Any = None) -> None:
    """`notes` is anything that JSON can hold, and comes back from `read`."""
    _check_path(path)
    stored = _columns(snapshot)
    names = {name: columns.names for name, columns in stored.items()}
    header = {"kind": _KIND, "format": FORMAT, "scene": snapshot._scene, "columns": names, "notes": notes}
    arrays: dict[str, Any] = {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)}
    arrays |= {name: getattr(snapshot, f"_{name}").astype(kind) for name, kind in _CLOCKS.items()}
    arrays |= {f"state.{name}": columns.values for name, columns in stored.items()}
    with replacing(path) as scratch, open(scratch, "wb") as file:
        np.savez_compressed(file, **arrays)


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
    def array(name: str, kind: Any, *tail: int) -> NDArray:
        with archive.open(f"{name}.npy") as member:
            values = np.lib.format.read_array(member, allow_pickle=False)
            if member.read(1) or values.ndim != len(tail) + 1 or values.shape[1:] != tail:
                raise ValueError(name)
        return values.astype(kind, casting="equiv", copy=False)

    memory.require(sum(member.file_size for member in archive.infolist()), f"{path}: its contents")
    header = json.loads(array("header", np.uint8).tobytes())
    if header["kind"] != _KIND:
        raise ValueError("kind")
    check_format(path, header["format"], FORMAT)
    worlds, frames, seeds = (array(name, kind) for name, kind in _CLOCKS.items())
    if not len(worlds) == len(frames) == len(seeds) or (worlds < 0).any() or (frames < 0).any():
        raise ValueError("clocks")
    stored = {
        name: Columns(list(names), array(f"state.{name}", np.float32, len(names)))
        for name, names in header["columns"].items()
    }
    nothing = np.zeros((0, 0), np.float32)
    return Snapshot(str(header["scene"]), worlds, frames, seeds, {}, nothing, _stored=stored), header["notes"]


def unpack(snapshot: Snapshot, model: Model) -> Snapshot:
    """One from a file, with tables like the model's own."""
    stored, tables = _columns(snapshot), {}
    for name, (like, members, _) in snapshots._parts(model).items():
        count = len(snapshot) * len(members)
        columns = stored.get(name, Columns([], np.zeros((0, 0), np.float32)))
        if len(columns.values) != count:
            raise InputError(f'the snapshot is damaged: "{name}" has {len(columns.values)} rows, not {count}')
        table = tables[name] = Table(like.record, count)
        block, lane = np.divmod(np.arange(count), table.block)
        table.blocks(edit=True)[block, :, lane] = columns.arranged(like.record)
    with np.errstate(invalid="ignore"):
        if not np.isin(tables["colliders"].host().mode, list(Mode)).all():
            raise InputError("the snapshot is damaged: a body is neither off, fixed, asleep nor awake")
    contacts = _possible(stored.get(_MANIFOLDS, Columns([], np.zeros((0, 0), np.float32))), snapshot, model)
    return dataclasses.replace(snapshot, _tables=tables, _manifolds=contacts, _stored=None)


def _possible(manifolds: Columns, snapshot: Snapshot, model: Model) -> NDArray[np.float32]:
    """In order, without those whose members this model lacks. Collision finds any true contact again."""
    rows, layout = manifolds.arranged(Manifold), model.layout
    indices = rows[:, [slot_names(Manifold).index(name) for name in ("world", "a", "b", "count")]]
    stops = len(snapshot), layout.movers, layout.ground + 1, POINTS + 1
    world, a, b, _ = indices.T
    possible = ((indices >= 0) & (indices < stops) & (indices == np.floor(indices))).all(axis=1) & (a < b)
    order = np.lexsort((b, a, world))
    return rows[order[possible[order]]]
