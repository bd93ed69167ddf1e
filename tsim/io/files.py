"""Reading text as people save it, and writing files so that a failure loses nothing."""

import json
import math
import os
import re
import shutil
import sys
import time
import tomllib
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from tsim.constants import MAX_ROAD_BYTES, MAX_SETTINGS_BYTES
from tsim.errors import InputError

PathLike = str | os.PathLike[str]
_ENCODINGS = {"utf_8": 0, "utf_16": 0, "cp1252": 1, "latin_1": 2, "utf_16_le": 3, "utf_16_be": 3}
"""By preference. The library's own would now and then read a short file of sound UTF-8 as something else."""
_GIBBERISH = 2.5
"""On the library's scale. UTF-16 that is read byte by byte scores about 4, and any real text under 2."""


class NewerFormat(InputError):
    """A later release wrote the file. It is sound, so it must stay as it is."""


def read_bytes(path: PathLike, limit: int) -> bytes:
    """The whole file, unless it is longer than `limit` bytes."""
    try:
        with open(path, "rb") as file:
            data = file.read(limit + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read: {getattr(error, 'strerror', error)}") from None
    if len(data) > limit:
        raise InputError(f"{path}: is larger than the limit of {limit / 2**20:g} MB")
    return data


def decode(data: bytes) -> str:
    """Text from UTF-8, UTF-16 or a Windows code page, with plain line ends and no byte-order mark."""
    readings = from_bytes(data, cp_isolation=[*_ENCODINGS], threshold=math.inf, preemptive_behaviour=False)
    text = str(min(readings, key=lambda reading: (reading.chaos > _GIBBERISH, _ENCODINGS[reading.encoding])))
    return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")


def read_text(path: PathLike, limit: int = MAX_SETTINGS_BYTES) -> str:
    return decode(read_bytes(path, limit))


def read_toml(path: PathLike, version: int, limit: int = MAX_SETTINGS_BYTES) -> dict[str, Any]:
    return parse_toml(read_text(path, limit), path, version)


def parse_toml(text: str, source: PathLike, version: int) -> dict[str, Any]:
    """The tables, without the `format` key, which may be left out but not exceed `version`."""
    try:
        tables = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        check_format(source, _declared_format(text), version)  # It may be in a later edition of TOML.
        hint = ". It has no-break spaces, as from a web page: retype them" * ("\xa0" in text)
        raise InputError(f"{source}: is not valid TOML: {error}{hint}") from None
    check_format(source, tables.pop("format", 1), version)
    return tables


def _declared_format(text: str) -> int:
    """That of TOML text, which need not parse."""
    found = re.search(r"""^[ \t]*["']?format["']?[ \t]*=[ \t]*([1-9]\d{0,8})""", text, re.MULTILINE)
    return int(found[1]) if found else 1


def check_format(path: PathLike, found: object, version: int) -> None:
    """Refuse a file that a newer release wrote."""
    if not isinstance(found, int) or isinstance(found, bool) or found < 1:
        raise InputError(f'{path}: "format" must be a whole number from 1 up, not {found!r}')
    if found > version:
        raise NewerFormat(f"{path}: has format {found}, but this tsim reads up to {version}. Upgrade tsim")


def spare_newer(path: PathLike, version: int) -> None:
    """Raise `NewerFormat` if a file there, be it TOML or an archive with a JSON header, is past `version`."""
    try:
        if not os.path.isfile(path):
            return
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                header = next(name for name in archive.namelist() if name.endswith(".json"))
                found = int(json.loads(archive.open(header).read(MAX_ROAD_BYTES))["format"])
        else:
            with open(path, "rb") as file:
                found = _declared_format(decode(file.read(MAX_SETTINGS_BYTES)))
    except Exception:  # Whatever is so damaged as to have no format is not a newer release's.
        return
    check_format(path, max(found, 1), version)


def try_folder(folder: PathLike) -> None:
    """Raise an `OSError` unless a file can be written there.

    On Windows, `os.access` passes every folder, and `tempfile` tries two billion names in a read-only one.
    """
    trial = Path(folder, f".{uuid.uuid4().hex[:12]}")
    try:
        trial.write_bytes(b"A full disk still takes an empty file.")
    finally:
        with suppress(OSError):
            trial.unlink()


@contextmanager
def replacing(path: PathLike, version: int | None = None) -> Iterator[Path]:
    """Give a scratch path to write to. It takes the place of `path` only once it is whole.

    With the `version` of the format that is being written, it never takes the place of a newer one.
    """
    if "\0" in str(path) or (os.path.exists(path) and not os.path.isfile(path)):
        raise InputError(f"{path}: cannot be written: it is not the name of an ordinary file")
    if version:
        spare_newer(path, version)
    target = Path(os.path.realpath(path))
    scratch = target.parent / f".{uuid.uuid4().hex[:12]}{target.suffix}"
    try:
        yield scratch
        with open(scratch, "rb+") as file:
            os.fsync(file.fileno())
        if target.is_file():
            shutil.copymode(target, scratch)
        _replace(scratch, target)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}") from None
    finally:
        with suppress(OSError):
            scratch.unlink()


def _replace(scratch: Path, target: Path) -> None:
    """Windows refuses while either file is open, as in a virus scanner or another tsim. That soon ends."""
    for pause in (0.01, 0.05, 0.2, 0.8) if sys.platform == "win32" else ():
        with suppress(PermissionError):
            return os.replace(scratch, target)
        time.sleep(pause)
    return os.replace(scratch, target)


def write_text(path: PathLike, text: str, version: int | None = None) -> None:
    with replacing(path, version) as scratch:
        scratch.write_text(text, encoding="utf-8")
