"""Snapshots on disk: a ZIP archive of a JSON header and NumPy arrays, which holds the state twice.

The arrays of `portable` serve any release. Those named "exact.*" are the kernels' own records, with which the
release that wrote them carries on to the bit. Another takes from them only what the portable arrays lack.
"""

import dataclasses
import json
import os
import zipfile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsim.collision.colliders import POINTS, Manifold, Mode
from tsim.compute.lanes.tables import Index, Table, slot_kinds
from tsim.compute.runtime import memory
from tsim.engine import saved_manifolds
from tsim.engine.model import Model
from tsim.engine.saved_manifolds import SavedManifolds
from tsim.errors import InputError
from tsim.io.files import PathLike, check_format, replacing
from tsim.io.values import Section, validate
from tsim.simulation.snapshots import portable, records
from tsim.simulation.snapshots.records import Clocks, Records
from tsim.simulation.worlds import Worlds
from tsim.version import __version__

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
    """What a file holds. It stays on the host, so no device is chosen yet."""

    clocks: Clocks
    header: Header
    arrays: dict[str, NDArray]


def _columns(tables: dict[str, Table]) -> dict[str, list[str]]:
    kinds: dict[str, Any] = {name: table.record for name, table in tables.items()} | {_MANIFOLDS: Manifold}
    return {name: list(slot_kinds(record)) for name, record in kinds.items()}


def _stored(kept: Records) -> Stored:
    count, stage = len(kept.clocks.worlds), kept.scene.stage
    spare = Worlds(kept.scene, max(count, 1), "auto", *kept.substeps)
    spare.reset()
    records.put(spare, kept, np.arange(count))
    arrays = portable.outline(kept.scene) | portable.state(spare)
    arrays[f"exact.{_MANIFOLDS}"] = saved_manifolds.to_rows(kept.manifolds)
    for name, table in kept.tables.items():
        arrays[f"exact.{name}"] = table.blocks().swapaxes(1, 2).reshape(-1, table.slots)[: table.count]
    header = Header(
        release=__version__,
        stage=stage._to_text() if stage else None,
        stage_key=stage._key if stage else None,
        exact_scene=kept.digest,
        exact_columns=_columns(kept.tables),
    )
    return Stored(kept.clocks, header, arrays)


def write(kept: Records | Stored, path: PathLike, notes: Any = None) -> None:
    """`notes` is anything that JSON can hold, and comes back in the header."""
    _check_path(path)
    stored = _stored(kept) if isinstance(kept, Records) else kept
    header = {"format": FORMAT, **dict(stored.header)} | ({} if notes is None else {"notes": notes})
    with replacing(path, FORMAT) as scratch, zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(_HEADER, json.dumps(header))
        for name, array in (stored.clocks._asdict() | stored.arrays).items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def read(path: PathLike) -> Stored:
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


def _parse(path: PathLike, archive: zipfile.ZipFile) -> Stored:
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
    return Stored(Clocks(worlds, frames, seeds), header, arrays)


def unpack(stored: Stored, sim: Worlds) -> Records:
    """As if this simulation had taken them. It goes by way of a spare one, so a failure changes nothing."""
    header, stage, count = stored.header, sim._scene.stage, len(stored.clocks.worlds)
    if header.stage_key != (stage._key if stage else None):
        raise InputError(
            "the snapshot is of another scene: its stage differs, as a preset may between releases. "
            "snapshot.stage gives its own"
        )
    portable.check_outline(sim._scene, stored.arrays)
    columns = _columns({name: table for name, (table, _) in sim._model.state().items()})
    exact = (header.release, header.exact_columns) == (__version__, columns)
    if exact and header.exact_scene != sim._digest:
        raise InputError(records.ANOTHER_SCENE)
    try:
        if exact:
            tables, manifolds = _exactly(stored, sim._model)
            return Records(stored.clocks, tables, manifolds, sim._scene, sim._digest, sim._substeps)
        spare, worlds = Worlds(sim._scene, max(count, 1), "auto", *sim._substeps), np.arange(count)
        if count:
            spare.reset(seed=stored.clocks.seeds)
            records.put(spare, _with_members(records.take(spare, worlds), stored), worlds)
            portable.set_state(spare, stored.arrays, stored.clocks.frames)
        return dataclasses.replace(records.take(spare, worlds), clocks=stored.clocks)
    except InputError as error:
        raise InputError(f"the snapshot is damaged, or holds what cannot be set: {error}") from None


def _with_members(fresh: Records, stored: Stored) -> Records:
    """Fill in each member that the file has under the same name. An index may mean something else there."""
    for name, table in fresh.tables.items():
        theirs, rows = stored.header.exact_columns.get(name, []), stored.arrays.get(f"exact.{name}")
        if rows is not None and rows.shape == (table.count, len(theirs)):
            block, lane = np.divmod(np.arange(table.count), table.block)
            for slot, (member, kind) in enumerate(slot_kinds(table.record).items()):
                if member in theirs and kind is not Index:
                    table.blocks(edit=True)[block, slot, lane] = np.nan_to_num(rows[:, theirs.index(member)])
    return fresh


def _exactly(stored: Stored, model: Model) -> tuple[dict[str, Table], SavedManifolds | None]:
    def rows(name: str, count: int | None = None) -> NDArray[np.float32]:
        values, width = stored.arrays.get(f"exact.{name}"), len(stored.header.exact_columns[name])
        if values is None or values.shape[1:] != (width,) or count not in (None, len(values)):
            raise InputError(f'"exact.{name}" is missing or has the wrong shape')
        return values.astype(np.float32, copy=False)

    worlds = len(stored.clocks.worlds)
    tables = {
        name: Table.of_rows(like.record, rows(name, worlds * len(members)))
        for name, (like, members) in model.state().items()
    }
    with np.errstate(invalid="ignore"):
        if not np.isin(tables["colliders"].host().mode, list(Mode)).all():
            raise InputError("a body is neither off, fixed, asleep nor awake")
    return tables, saved_manifolds.from_rows(
        _possible(rows(_MANIFOLDS), worlds, model), worlds, model.layout.movers
    )


def _possible(rows: NDArray[np.float32], worlds: int, model: Model) -> NDArray[np.float32]:
    """In order, without those whose members this model lacks. Collision finds any true contact again."""
    layout = model.layout
    indices = rows[:, [list(slot_kinds(Manifold)).index(name) for name in ("world", "a", "b", "count")]]
    stops = worlds, layout.movers, layout.ground + 1, POINTS + 1
    world, a, b, _ = indices.T
    possible = ((indices >= 0) & (indices < stops) & (indices == np.floor(indices))).all(axis=1) & (a < b)
    order = np.lexsort((b, a, world))
    return rows[order[possible[order]]]
