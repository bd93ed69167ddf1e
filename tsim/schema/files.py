"""Reading text as people save it, and writing files so that a failure loses nothing."""

import codecs
import os
import shutil
import tomllib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from tsim.constants import MAX_SETTINGS_BYTES
from tsim.errors import InputError

PathLike = str | os.PathLike[str]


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
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = data.decode("utf-16", errors="replace")
    elif b"\0" in data[:2]:
        text = data.decode("utf-16-le" if data[0] else "utf-16-be", errors="replace")
    else:
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError:
            text = data.decode("cp1252", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")


def read_text(path: PathLike, limit: int = MAX_SETTINGS_BYTES) -> str:
    return decode(read_bytes(path, limit))


def read_toml(path: PathLike, version: int, limit: int = MAX_SETTINGS_BYTES) -> dict[str, Any]:
    """A TOML file's tables, without its `format` key, which may be left out but not exceed `version`."""
    try:
        tables = tomllib.loads(read_text(path, limit))
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: is not valid TOML: {error}") from None
    check_format(path, tables.pop("format", 1), version)
    return tables


def check_format(path: PathLike, found: object, version: int) -> None:
    """Refuse a file that a newer release wrote."""
    if not isinstance(found, int) or isinstance(found, bool) or found < 1:
        raise InputError(f'{path}: "format" must be a whole number from 1 up, not {found!r}')
    if found > version:
        raise InputError(f"{path}: has format {found}, but this tsim reads up to {version}. Upgrade tsim")


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Give a scratch path to write to. It takes the place of `path` only once it is whole."""
    target = Path(os.path.realpath(path))
    scratch = target.parent / f".{uuid.uuid4().hex[:12]}{target.suffix}"
    try:
        yield scratch
        with open(scratch, "rb+") as file:
            os.fsync(file.fileno())
        if target.is_file():
            shutil.copymode(target, scratch)
        os.replace(scratch, target)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}") from None
    finally:
        with suppress(OSError):
            scratch.unlink()


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
