"""Copies of some worlds' state and controls."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tsim.collision.colliders import Collider
from tsim.compute import device
from tsim.compute.buffers import Buffer
from tsim.compute.flow import loop, parallel
from tsim.compute.kernels import kernel
from tsim.compute.lanes import Lanes
from tsim.compute.tables import Table, slot_of
from tsim.errors import InputError
from tsim.schema.files import PathLike
from tsim.simulation import arguments, saved_manifolds
from tsim.simulation.model import Model
from tsim.simulation.saved_manifolds import SavedManifolds
from tsim.simulation.swarm_model import Rows
from tsim.stage.stage import Stage

if TYPE_CHECKING:
    from tsim.simulation.scene import Scene
    from tsim.simulation.simulation import Simulation
    from tsim.simulation.snapshot_file import Stored


@dataclass(frozen=True)
class Recipe:
    """How a simulation was built."""

    scene: "Scene"
    options: dict[str, Any]

    def build(self, worlds: int) -> "Simulation":
        return self.scene.build(worlds=worlds, **self.options)


@dataclass(frozen=True, eq=False, repr=False)
class Snapshot:
    """From `Simulation.snapshot`, for `Simulation.restore`. `len` gives its number of worlds."""

    _scene: str
    """A digest of what must be alike in the scene that takes it."""
    _worlds: NDArray[np.intp]
    _frames: NDArray[np.int64]
    _seeds: NDArray[np.uint64]
    _tables: dict[str, Table]
    _manifolds: SavedManifolds | None
    _origin: "Recipe | Stored"
    """From a file, it holds what the tables and manifolds would."""

    @cached_property
    def stage(self) -> Stage | None:
        """The one that it was taken on, which a file keeps whatever becomes of the preset."""
        if isinstance(self._origin, Recipe):
            return self._origin.scene.stage
        text = self._origin.header.stage
        return None if text is None else Stage._from_text(text, "the snapshot's stage")

    def save(self, path: PathLike) -> None:
        """Write a file that later releases and other devices can load. It is an .npz, with no pickle."""
        from tsim.simulation import snapshot_file

        snapshot_file.write(self, path)

    @staticmethod
    def load(path: PathLike) -> "Snapshot":
        """Read what `save` wrote. It can be restored in any simulation of the same scene."""
        from tsim.simulation import snapshot_file

        return snapshot_file.read(path)[0]

    def __len__(self) -> int:
        return len(self._worlds)

    def __repr__(self) -> str:
        return f"<Snapshot of {len(self):,} world{'s' * (len(self) != 1)}>"


def _parts(model: Model) -> dict[str, tuple[Table, range | Rows, int]]:
    """Each table that holds state: the members that it has records for, and how many slots are state."""
    bodies, fleet, movers = model.bodies, model.fleet, range(model.layout.movers)
    parts: dict[str, tuple[Table, range | Rows, int]] = {
        "colliders": (bodies.colliders, movers, slot_of(Collider, "shape")),
        "motions": (bodies.motions, movers, bodies.motions.slots),
    }
    if fleet:
        cars = range(model.layout.cars)
        parts["controls"] = fleet.controls, cars, fleet.controls.slots
        parts["cars"] = fleet.states, cars, fleet.states.slots
    return parts | (model.particles.state() if model.particles else {})


@kernel
def _copy(source: Table, target: Table, moves: Buffer, slots: Any) -> None:
    for move in parallel(0, moves.shape[0], 256):
        read, write = source.cell(moves[move, 0]), target.cell(moves[move, 1])
        for slot in loop(0, slots):
            write(slot)._assign(Lanes(read(slot)))


def _move(source: Table, origins: NDArray, target: Table, places: NDArray, slots: int) -> None:
    if origins.size:
        constant, target.constant = target.constant, False
        moves = Buffer.of(np.stack([origins.ravel(), places.ravel()], axis=1))
        _copy(source, target, moves, slots)
        device.wait()  # On Vulkan, Taichi never frees a buffer that is dropped while in use.
        target.constant = constant


def take(model: Model, worlds: NDArray[np.intp]) -> tuple[dict[str, Table], SavedManifolds | None]:
    tables = {}
    for name, (table, members, slots) in _parts(model).items():
        origins = model.slots(worlds, members)
        tables[name] = Table(table.record, origins.size)
        _move(table, origins, tables[name], np.arange(origins.size), slots)
    return tables, saved_manifolds.copy_out(model, worlds)


def match(snapshot: Snapshot, given: Any, count: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The worlds to restore, and which of the snapshot's each takes."""
    if given is None and len(snapshot) != 1 and (snapshot._worlds < count).all():
        given = snapshot._worlds
    worlds = arguments.chosen_worlds(given, count)
    if len(snapshot) == 1:
        sources = np.zeros_like(worlds)
    elif len(snapshot) == len(worlds):
        sources = np.arange(len(worlds))
    elif np.array_equal(snapshot._worlds, np.arange(count)):
        sources = worlds
    else:
        raise InputError(
            f"a snapshot of {len(snapshot)} worlds cannot fill {len(worlds)}: only one of 1 world can"
        )
    worlds, once = np.unique(worlds, return_index=True)
    return worlds, sources[once]


def put(model: Model, snapshot: Snapshot, worlds: NDArray[np.intp], sources: NDArray[np.intp]) -> None:
    for name, (table, members, slots) in _parts(model).items():
        origins = sources[:, None] * len(members) + np.arange(len(members))
        _move(snapshot._tables[name], origins, table, model.slots(worlds, members), slots)
    saved_manifolds.copy_in(model, worlds, snapshot._manifolds, sources)
    if model.particles:
        model.particles.keep_velocities(worlds)
