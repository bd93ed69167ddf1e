"""Some worlds' state as the kernels' own records, which stay on the device."""

from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsim.compute.lanes.arithmetic import Lanes
from tsim.compute.lanes.flow import loop, parallel
from tsim.compute.lanes.tables import Table, slot_kinds
from tsim.compute.runtime import device
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import kernel
from tsim.compute.runtime.tracing import assign
from tsim.engine import saved_manifolds
from tsim.engine.saved_manifolds import SavedManifolds
from tsim.errors import InputError
from tsim.io import arguments
from tsim.io.interrupts import HeldInterrupt
from tsim.scene.description import Description
from tsim.simulation.worlds import Worlds

ANOTHER_SCENE = "the snapshot is of another scene: its stage, bodies, particles or number of cars differ"


class Clocks(NamedTuple):
    """For each world that was taken: its index, the frames since its reset, and its seed."""

    worlds: NDArray[np.int64]
    frames: NDArray[np.int64]
    seeds: NDArray[np.uint64]


@dataclass(frozen=True, eq=False)
class Records:
    clocks: Clocks
    tables: dict[str, Table]
    """Under the names of `Model.state`, world by world."""
    manifolds: SavedManifolds | None
    scene: Description
    digest: str
    substeps: tuple[int, int]


@cache
def _state_slots(record: Any) -> Buffer:
    members = [name.partition(".")[0] for name in slot_kinds(record)]
    return Buffer.of(np.flatnonzero(~np.isin(members, record.parameters)), constant=True)


@kernel
def _copy(source: Table, target: Table, moves: Buffer, slots: Buffer) -> None:
    for move in parallel(0, moves.shape[0], 256):
        read, write = source.cell(moves[move, 0]), target.cell(moves[move, 1])
        for index in loop(0, slots.shape[0]):
            assign(write(slots[index]), Lanes(read(slots[index])))


def _move(source: Table, origins: NDArray, target: Table, places: NDArray) -> None:
    if origins.size:
        constant, target.constant = target.constant, False
        moves = Buffer.of(np.stack([origins.ravel(), places.ravel()], axis=1))
        _copy(source, target, moves, _state_slots(source.record))
        device.wait()  # On Vulkan, Taichi never frees a buffer that is dropped while in use.
        target.constant = constant


def take(sim: Worlds, worlds: NDArray[np.intp]) -> Records:
    model, tables = sim._model, {}
    for name, (table, members) in model.state().items():
        origins = model.slots(worlds, members)
        tables[name] = Table(table.record, origins.size)
        _move(table, origins, tables[name], np.arange(origins.size))
    clocks = Clocks(worlds.astype(np.int64), sim._world_frames[worlds], sim._seeds[worlds])
    manifolds = saved_manifolds.copy_out(model, worlds)
    return Records(clocks, tables, manifolds, sim._scene, sim._digest, sim._substeps)


def put(sim: Worlds, kept: Records, given: Any, *, only_cars: bool = False) -> None:
    """Into the worlds that are `given`. With `only_cars`, the simulation has nothing but the same cars."""
    if sim._digest != (kept.scene._digest(only_cars=True) if only_cars else kept.digest):
        raise InputError(ANOTHER_SCENE)
    model, (worlds, sources) = sim._model, _match(kept.clocks, given, sim.worlds)
    with HeldInterrupt():
        for name, (table, members) in model.state().items():
            each = kept.tables[name].count // max(len(kept.clocks.worlds), 1)  # A world's cars come first.
            origins = sources[:, None] * each + np.arange(len(members))
            _move(kept.tables[name], origins, table, model.slots(worlds, members))
        saved_manifolds.copy_in(model, worlds, None if only_cars else kept.manifolds, sources)
        if model.particles:
            model.particles.keep_velocities(worlds)
        sim._world_frames[worlds] = kept.clocks.frames[sources]
        sim._seeds[worlds] = kept.clocks.seeds[sources]
        sim._jumps[worlds] += 1


def _match(clocks: Clocks, given: Any, count: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The worlds to restore, and which of the snapshot's each takes."""
    if given is None and len(clocks.worlds) != 1 and (clocks.worlds < count).all():
        given = clocks.worlds
    worlds = arguments.chosen_worlds(given, count)
    if len(clocks.worlds) == 1:
        sources = np.zeros_like(worlds)
    elif len(clocks.worlds) == len(worlds):
        sources = np.arange(len(worlds))
    elif np.array_equal(clocks.worlds, np.arange(count)):
        sources = worlds
    else:
        raise InputError(
            f"a snapshot of {len(clocks.worlds)} worlds cannot fill {len(worlds)}: only one of 1 world can"
        )
    worlds, once = np.unique(worlds, return_index=True)
    return worlds, sources[once]
