"""`tsim.Snapshot`."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from tsim.io.files import PathLike
from tsim.scene.description import counted
from tsim.simulation.snapshots import snapshot_file
from tsim.simulation.snapshots.records import Records
from tsim.stage.stage import Stage


@dataclass(frozen=True, eq=False, repr=False)
class Snapshot:
    """Some worlds' state and controls, from `Simulation.snapshot`. `len` gives its number of worlds."""

    _content: Records | snapshot_file.Stored

    @cached_property
    def stage(self) -> Stage | None:
        """The one that it was taken on, which a file keeps whatever becomes of the preset."""
        if isinstance(self._content, Records):
            return self._content.scene.stage
        text = self._content.header.stage
        return None if text is None else Stage._from_text(text, "the snapshot's stage")

    def save(self, path: PathLike) -> None:
        """Write a file at `path` that later releases and other devices can load: an .npz, with no pickle."""
        snapshot_file.write(self._content, path)

    @staticmethod
    def load(path: PathLike) -> Snapshot:
        """Read what `save` wrote at `path`. It can be restored in any simulation of the same scene."""
        return Snapshot(snapshot_file.read(path))

    def __len__(self) -> int:
        return len(self._content.clocks.worlds)

    def __repr__(self) -> str:
        return f"<Snapshot of {counted(world=len(self))}>"
