"""The game's own small files. Whatever state one is in, the game goes on and the file's content is kept."""

import itertools
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import tomlkit

from tsim.errors import InputError
from tsim.schema.files import read_toml, spare_newer, write_text
from tsim.schema.values import Section, validate

FORMAT = 1
S = TypeVar("S", bound=Section)


def read(path: Path, model: type[S]) -> S | None:
    """None if there is no such file. An `InputError` if it is damaged, or from a newer release."""
    with suppress(OSError):
        if path.exists():
            return validate(model, read_toml(path, FORMAT), str(path))
    return None


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot be made: {error.strerror}") from None


def write(path: Path, value: Section) -> None:
    """A damaged file there is first set aside, under a name that ends in ".kept". A newer one is an error."""
    make_folder(path.parent)
    spare_newer(path, FORMAT)
    try:
        read(path, type(value))
    except InputError:
        names = (path.with_name(f"{path.name}.{number}.kept") for number in itertools.count(1))
        try:
            path.rename(next(name for name in names if not name.exists()))
        except OSError as error:
            raise InputError(f"{path}: cannot be set aside: {error.strerror}") from None
    write_text(path, tomlkit.dumps({"format": FORMAT, **value.model_dump(mode="json")}))


def remove(path: Path) -> None:
    """Unless a newer release wrote it, which is an error."""
    spare_newer(path, FORMAT)
    path.unlink(missing_ok=True)
