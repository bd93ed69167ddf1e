"""Taking some worlds' manifolds out of a simulation, and putting them into others.

The host works out which rows go where, from how many each mover has. The rows stay on the device.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tsim.collision.colliders import Manifold
from tsim.compute.lanes.arithmetic import Lanes
from tsim.compute.lanes.flow import loop, parallel
from tsim.compute.lanes.tables import Table, slot_of, slots_in
from tsim.compute.runtime import device
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import kernel
from tsim.compute.runtime.tracing import assign
from tsim.engine.model import Model

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class SavedManifolds:
    """Those of some worlds, which are numbered from 0. Where there are none, None stands for this."""

    table: Table[Manifold]
    counts: NDArray
    """(worlds, movers): how many each is the `a` of."""


def to_rows(saved: SavedManifolds | None) -> NDArray[np.float32]:
    """On the host, as (manifolds, slots)."""
    return saved.table.blocks()[..., 0] if saved else np.zeros((0, slots_in(Manifold)), np.float32)


def from_rows(rows: NDArray[np.float32], worlds: int, movers: int) -> SavedManifolds | None:
    """They must be in order."""
    if not len(rows):
        return None
    table, counts = Table(Manifold, len(rows)), np.zeros((worlds, movers), np.int32)
    table.blocks(edit=True)[..., 0] = rows
    np.add.at(counts, tuple(rows[:, slot_of(Manifold, name)].astype(int) for name in ("world", "a")), 1)
    return SavedManifolds(table, counts)


@kernel
def _copy(source: Table[Manifold], target: Table[Manifold], moves: Buffer) -> None:
    for move in parallel(0, moves.shape[0], 1024):
        read, write = source.cell(moves[move, 0]), target.cell(moves[move, 1])
        for slot in loop(0, source.slots):
            assign(write(slot), Lanes(read(slot)))
        target.item(moves[move, 1]).world = Lanes(moves[move, 2])


def _rows_of(sizes: NDArray, worlds: Indices) -> Indices:
    """Of a table in which each world has so many."""
    starts, wanted = (np.cumsum(sizes) - sizes)[worlds], sizes[worlds]
    return np.repeat(starts - np.cumsum(wanted) + wanted, wanted) + np.arange(wanted.sum())


def _move(source: SavedManifolds, origins: Indices, target: SavedManifolds, places: Indices) -> None:
    """Copy the rows of some worlds to others, which have room for as many."""
    given, room = source.counts.sum(axis=1), target.counts.sum(axis=1)
    moves = np.column_stack(
        [_rows_of(given, origins), _rows_of(room, places), np.repeat(places, room[places])]
    )
    if len(moves):
        held = Buffer.of(moves)
        _copy(source.table, target.table, held)
        device.wait()  # On Vulkan, Taichi never frees a buffer that is dropped while in use.


def _present(model: Model) -> SavedManifolds:
    contacts, layout = model.collisions.contacts, model.layout
    return SavedManifolds(contacts.manifolds, np.diff(contacts.first.read()).reshape(layout.worlds, -1))


def _room_for(counts: NDArray) -> SavedManifolds:
    return SavedManifolds(Table(Manifold, int(counts.sum())), counts)


def _any_in(model: Model, worlds: Indices) -> bool:
    first, movers = model.collisions.contacts.first.read(), model.layout.movers
    return bool((first[(worlds + 1) * movers] > first[worlds * movers]).any())


def copy_out(model: Model, worlds: Indices) -> SavedManifolds | None:
    if not _any_in(model, worlds):
        return None
    present = _present(model)
    saved = _room_for(present.counts[worlds])
    _move(present, worlds, saved, np.arange(len(worlds)))
    return saved


def copy_in(model: Model, worlds: Indices, saved: SavedManifolds | None, sources: Indices) -> None:
    """Replace each world's rows with those that its source has in `saved`."""
    if not saved and not _any_in(model, worlds):
        return
    contacts, present, every = model.collisions.contacts, _present(model), np.arange(model.layout.worlds)
    counts, others = present.counts.copy(), np.delete(every, worlds)
    counts[worlds] = saved.counts[sources] if saved else 0
    merged = _room_for(counts)
    _move(present, others, merged, others)
    if saved:
        _move(saved, sources, merged, worlds)
    if merged.table.count > contacts.manifolds.count:
        contacts.manifolds.resize(merged.table.count)
    _move(merged, every, SavedManifolds(contacts.manifolds, counts), every)
    contacts.first.edit()[1:] = np.cumsum(counts)


def forget(model: Model, worlds: Indices) -> None:
    contacts, layout = model.collisions.contacts, model.layout
    if not device.current().is_cpu:
        copy_in(model, worlds, None, worlds)
    elif _any_in(model, worlds):  # The host can close the gaps where they are, in a tenth of the time.
        first, kept = contacts.first.edit(), np.ones((layout.worlds, layout.movers), bool)
        kept[worlds] = False
        counts, rows = first[1:] - first[:-1], contacts.manifolds.blocks(edit=True)[: first[-1]]
        first[1:] = (counts * kept.ravel()).cumsum()
        rows[: first[-1]] = rows[kept.repeat(counts)]
