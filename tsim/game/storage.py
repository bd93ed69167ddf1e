"""The game's own small files. Whatever state one is in, the game goes on and the file's content is kept."""

import itertools
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import ClassVar, TypeVar

import locket
import tomlkit

from tsim.errors import InputError
from tsim.io.files import read_toml, spare_newer, write_text
from tsim.io.folders import home_folder
from tsim.io.values import Section, validate


class Stored(Section):
    """The whole of such a file."""

    FORMAT: ClassVar[int] = 1


S = TypeVar("S", bound=Stored)
_LOCK_PATIENCE = 2.0
"""s. Another copy of the game holds the lock for milliseconds, unless it has been suspended."""
_waiting: dict[Path, list[Callable[[Path], None]]] = {}
"""The saves that are yet to succeed, in order."""


def read(path: Path, model: type[S]) -> S | None:
    """None if there is no such file. An `InputError` if it is damaged, or from a newer release."""
    with suppress(OSError):
        if path.exists():
            return validate(model, read_toml(path, model.FORMAT), str(path))
    return None


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot be made: {error.strerror}") from None


def write(path: Path, value: Stored) -> None:
    """A damaged file there is first set aside, under a name that ends in ".kept". A newer one is an error."""
    spare_newer(path, value.FORMAT)
    try:
        read(path, type(value))
    except InputError:
        names = (path.with_name(f"{path.name}.{number}.kept") for number in itertools.count(1))
        try:
            path.rename(next(name for name in names if not name.exists()))
        except OSError as error:
            raise InputError(f"{path}: cannot be set aside: {error.strerror}") from None
    write_text(path, tomlkit.dumps({"format": value.FORMAT, **value.model_dump(mode="json")}))


def remove(path: Path, model: type[Stored]) -> None:
    """Unless a newer release wrote it, which is an error."""
    spare_newer(path, model.FORMAT)
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be removed: {error.strerror}") from None


def keep(path: Path, save: Callable[[Path], None]) -> None:
    """Call `save(path)` while no other copy of the game saves, so that it can read the file and add to it.

    One that fails raises its `InputError`, and is tried again before the next of that file and by `settle`.
    """
    _waiting.setdefault(path, []).append(save)
    _catch_up(path)


def _catch_up(path: Path) -> None:
    _make_folder(path.parent)
    with ExitStack() as stack:
        with suppress(OSError, locket.LockError):  # Better a save without the lock than none.
            stack.enter_context(locket.lock_file(str(home_folder() / ".lock"), timeout=_LOCK_PATIENCE))
        while _waiting[path]:
            _waiting[path][0](path)
            del _waiting[path][0]
    del _waiting[path]


def settle() -> list[str]:
    """Before the game ends. What still cannot be saved goes to the temporary folder; the words say where."""
    remarks, refuge = [], None
    for path in list(_waiting):
        try:
            _catch_up(path)
        except InputError as error:
            try:
                refuge = refuge or Path(tempfile.mkdtemp(prefix="tsim-"))
                for save in _waiting[path]:
                    save(refuge / path.name)
                remarks.append(f"{error}. {path.name} is in {refuge} instead: it belongs in {path.parent}")
            except (InputError, OSError):
                remarks.append(f"{error}. The temporary folder would not take it either")
            del _waiting[path]
    return remarks
