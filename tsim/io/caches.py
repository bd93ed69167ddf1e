"""Files that can be made again. Any trouble with one means only that it is."""

import errno
import hashlib
import os
import shutil
import stat
import uuid
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from tsim.errors import InputError
from tsim.io.files import replacing

_SEAL_BYTES = hashlib.sha256().digest_size


def folder(name: str) -> Path:
    """The folder for one kind of them. It may not exist yet, nor be writable.

    It lies in the folder that TSIM_CACHE names, or else in the platform's place for caches.
    """
    chosen = os.environ.get("TSIM_CACHE")
    return (Path(os.path.expanduser(chosen)) if chosen else user_cache_path("tsim", appauthor=False)) / name


def make(path: Path) -> None:
    """Make such a folder, or raise an `OSError`. A file that has taken its name is moved aside."""
    if path.is_file():
        path.rename(path.with_name(f"{path.name}.{uuid.uuid4().hex[:8]}"))
    path.mkdir(0o700, parents=True, exist_ok=True)


def make_private(path: Path) -> None:
    """As `make`, for a folder of code that will be run. No other user may have been able to write to it."""
    make(path)
    if os.name == "posix" and path.stat().st_uid != os.geteuid():
        raise PermissionError(errno.EACCES, "it belongs to another user")
    if os.name == "posix" and path.stat().st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        path.chmod(0o700)
        for entry in path.iterdir():
            discard(entry)


def discard(path: Path) -> None:
    """Remove one of them, or a folder that has taken its name."""
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()


def _seal(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(content + path.name.encode()).digest()


def keep(path: Path, content: bytes, most_bytes: int | None = None) -> None:
    """Write a file that begins with its own digest. Once its like take `most_bytes`, the least used go."""
    with suppress(OSError, InputError):
        make(path.parent)
        if path.is_dir():
            discard(path)
        with replacing(path) as scratch:
            scratch.write_bytes(_seal(path, content) + content)
        total, others = 0, path.parent.glob(f"*{path.suffix}") if most_bytes else []
        for index, other in enumerate(sorted(others, key=os.path.getmtime, reverse=True)):
            total += other.stat().st_size
            if index and most_bytes and total > most_bytes:
                other.unlink()


def recall(path: Path) -> bytes | None:
    """What was kept there, unless it is missing or damaged."""
    try:
        kept = path.read_bytes()
    except OSError:
        return None
    if kept[:_SEAL_BYTES] != _seal(path, content := kept[_SEAL_BYTES:]):
        return None
    with suppress(OSError):
        os.utime(path)
    return content
