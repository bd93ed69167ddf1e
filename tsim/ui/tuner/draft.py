"""A setup that is being edited, and its file. Whatever happens to either, no change is lost."""

import hashlib
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from tsim.constants import UNDO_STEPS
from tsim.errors import InputError
from tsim.game import storage
from tsim.io import presets
from tsim.io.files import PathLike, read_text, read_toml, write_text
from tsim.io.folders import home_folder
from tsim.vehicle.setup import FORMAT, CarSetup, differences


class Unsaved(storage.Stored):
    """Only what differs from the file, so that it still applies after the file was edited."""

    file: str
    changes: dict[str, int | float | str]


def _stamps(path: Path) -> list[tuple]:
    """What changes when a setup's file does, or any that it extends."""
    stamps: dict[Path, tuple] = {}
    with suppress(OSError, InputError, KeyError):
        while path not in stamps and len(stamps) < 32:
            status = path.stat()
            stamps[path] = status.st_mtime_ns, status.st_size, status.st_ino
            path = presets.find("car", read_toml(path, FORMAT)["extends"], path.parent)
    return list(stamps.values())


class Draft:
    def __init__(self, name_or_path: PathLike) -> None:
        self.path = Path(os.path.abspath(presets.find("car", name_or_path)))
        self._stamps = _stamps(self.path)
        self.saved = self.setup = CarSetup.load(name_or_path)
        """As the file last had it, and as it is now."""
        self.error = ""
        """What is wrong with the file at present."""
        self.remarks: list[str] = []
        """What the user should be told. Take them from here."""
        self._past: list[CarSetup] = []
        self._future: list[CarSetup] = []
        self._in_gesture = False
        self._kept: dict[str, Any] = {}
        self._recover()

    @property
    def is_preset(self) -> bool:
        return self.path.resolve().is_relative_to(presets.CONFIGS.resolve())

    @property
    def unsaved(self) -> dict[str, Any]:
        return differences(self.setup, self.saved)

    # ---- Changes ----

    def change(self, changes: Mapping[str, Any], *, gesture: bool = False) -> None:
        """All the changes of one `gesture`, such as a drag, are one step to undo, until `end_gesture`."""
        setup = self.setup.replace(changes)
        if setup == self.setup:
            return
        if not (gesture and self._in_gesture):
            self._past = [*self._past[1 - UNDO_STEPS :], self.setup]
        self.setup, self._future, self._in_gesture = setup, [], gesture

    def end_gesture(self) -> None:
        self._in_gesture = False

    @property
    def can_undo(self) -> bool:
        return bool(self._past)

    @property
    def can_redo(self) -> bool:
        return bool(self._future)

    def undo(self) -> None:
        self._step(self._past, self._future)

    def redo(self) -> None:
        self._step(self._future, self._past)

    def _step(self, source: list[CarSetup], target: list[CarSetup]) -> None:
        if source:
            target.append(self.setup)
            self.setup, self._in_gesture = source.pop(), False

    # ---- The file ----

    def watch(self) -> None:
        """Take up what an editor has changed in the file. Unsaved changes to other keys stay."""
        if (stamps := _stamps(self.path)) == self._stamps:
            return
        self._stamps = stamps
        try:
            edited = CarSetup.load(self.path)
            if set(edited) != set(self.saved):
                raise InputError(f"{self.path}: is now another kind of car. Start tsim tune again for it")
            changes = differences(edited, self.saved)
            self.change(changes)
        except InputError as error:
            self.error = str(error)
            return
        self.saved, self.error = edited, ""
        if changes:
            self.remarks.append(
                f"From {self.path.name}: {', '.join(list(changes)[:4])}{' …' * (len(changes) > 4)}"
            )

    def save(self, path: PathLike | None = None) -> None:
        """To its own file; or to another, which takes this one's comments and order, and then its place."""
        self.watch()
        target = self.path if path is None else Path(os.path.abspath(os.path.expanduser(path)))
        if target.resolve().is_relative_to(presets.CONFIGS.resolve()):
            raise InputError(f"{target}: presets stay as they are. Save it in another folder")
        if target.suffix.lower() != ".toml" and target != self.path:
            raise InputError(f"{target}: the name must end in .toml")
        if os.path.exists(target):
            try:
                CarSetup.load(target)
            except InputError as error:
                raise InputError(
                    f"Not saved, to keep what is there. Mend it or choose another name. {error}"
                ) from None
        elif not self.error and not _leans_on_its_folder(self.path):
            write_text(target, read_text(self.path))
        self.setup.save(target)
        self.saved = self.setup
        self.keep_safe()
        self.path, self._stamps, self.error = target, _stamps(target), ""
        self.saved = self.setup = CarSetup.load(target)

    # ---- Surviving a crash ----

    @property
    def _safe_place(self) -> Path:
        name = self.path.name if self.is_preset else os.fsencode(self.path.resolve()).hex()
        return home_folder() / "unsaved" / f"{hashlib.sha256(name.encode()).hexdigest()[:16]}.toml"

    def keep_safe(self) -> None:
        """Put the unsaved changes where the next start finds them."""
        if (unsaved := self.unsaved) == self._kept:
            return
        before, self._kept = self._kept, unsaved
        name = os.fsencode(self.path).decode(errors="replace")

        def save(place: Path) -> None:
            """Beside those of any other copy of the tuner."""
            changes = {}
            with suppress(InputError):
                if there := storage.read(place, Unsaved):
                    changes = {key: value for key, value in there.changes.items() if before.get(key) != value}
            if changes := changes | unsaved:
                storage.write(place, Unsaved(file=name, changes=changes))
            else:
                storage.remove(place, Unsaved)

        try:
            storage.keep(self._safe_place, save)
        except InputError as error:
            self.remarks.append(f"Unsaved changes would not survive a crash: {error}")

    def _recover(self) -> None:
        try:
            if kept := storage.read(self._safe_place, Unsaved):
                self.change(kept.changes)
                self._kept = kept.changes
        except InputError as error:
            self.remarks.append(f"The unsaved changes from last time could not be taken up: {error}")
        if count := len(self.unsaved):
            self.remarks.append(
                f"{count} unsaved change{'s' * (count > 1)} from last time. Undo to go without."
            )


def _leans_on_its_folder(path: Path) -> bool:
    """Whether it extends a file by its path, which a copy elsewhere might not find."""
    parent = read_toml(path, FORMAT).get("extends")
    return parent is not None and parent.lower() not in presets.names("car")
