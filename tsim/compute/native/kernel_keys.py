"""Taking a kernel from Taichi's cache without tracing it.

Taichi files a kernel under a digest of its trace, so it traces even those that it has: most of a start. But a
kernel that already has its key is not digested. So each key is kept here, under a digest of all that the
trace depends on, and given to a kernel that has only its parameters.
"""

import ctypes
import hashlib
from functools import cache
from pathlib import Path
from typing import Any

from tsim.compute.native import library
from tsim.compute.native.library import cpp_object, word_at
from tsim.io import caches, presets

_KEY_IN_KERNEL = 0x1E8
_MOST_BYTES = 1 << 18


@cache
def _edition() -> bytes:
    """Of the package's source, and of the surfaces, whose figures kernels hold."""
    digest = hashlib.sha256()
    for path in (*sorted(Path(__file__).parents[2].rglob("*.py")), presets.CONFIGS / "surfaces.toml"):
        digest.update(path.read_bytes())
    return digest.digest()


_edition()  # Now, while the files are still those that were imported.


def place(folder: Path | None, description: str) -> Path | None:
    """Where the key of the kernel that is so described is kept, if keys can be used."""
    if not (folder and library.find()):
        return None
    return folder / f"{hashlib.sha256(_edition() + description.encode()).hexdigest()}.key"


def keep(path: Path, kernel: Any) -> None:
    """That of a kernel which has been compiled."""
    string = cpp_object(kernel) + _KEY_IN_KERNEL
    caches.keep(path, ctypes.string_at(word_at(string).value, word_at(string + 8).value), _MOST_BYTES)


def recall(path: Path) -> bytes | None:
    """If Taichi still has that kernel's file."""
    key = caches.recall(path)
    return key if key and path.with_name(f"{key.decode()}.tic").is_file() else None


def give(kernel: Any, key: bytes) -> None:
    """To a kernel that has none yet."""
    inside = library.find()
    assert inside
    inside.call("replace_string", cpp_object(kernel) + _KEY_IN_KERNEL, 0, 0, key, len(key))
