"""Keeping kernels' machine code on disk.

Taichi's cache holds LLVM's intermediate code, of which each process would make machine code anew: 6 s for a
race. LLVM first asks an `ObjectCache`, if it has one. A file here is named by a digest of the whole module
and of the processor, so it is never out of date. It begins with its own digest, so damage is noticed.
"""

import ctypes
import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from tsim.compute.native import library
from tsim.compute.native.library import WORD, Library, word_at
from tsim.io import caches
from tsim.io.interrupts import HeldInterrupt

_MOST_BYTES = 100 << 20
_CACHE_IN_COMPILER = 0x1D8
_INCIDENTAL = re.compile(rb"; (?:preds|ModuleID|Function Attrs).*|#\d+|\nattributes .*nocallback.*")
"""Comments, the numbering of attributes, and those of LLVM's own functions. These differ between a module
that was just compiled and the same one from Taichi's cache."""


class _Code(ctypes.Structure):
    """An `llvm::MemoryBufferRef`."""

    _fields_ = [(name, WORD) for name in ("start", "size", "name", "name_size")]


@cache
def _processor() -> bytes:
    """Machine code uses every instruction that this one has, and a cache may be shared with another."""
    with open("/proc/cpuinfo", "rb") as file:
        return b"".join(
            re.findall(rb"(?m)^(?:vendor_id|cpu family|model|flags)\s*:.*", file.read(1 << 14))[:4]
        )


class _ObjectCache:
    """LLVM calls `fetch` for a module, and if that gives nothing, compiles it and calls `store`."""

    def __init__(self, inside: Library, folder: Path) -> None:
        self._inside, self._folder = inside, folder
        self._path: Path | None = None
        self._methods = (
            ctypes.CFUNCTYPE(None, WORD, WORD, _Code)(self._store),
            ctypes.CFUNCTYPE(None, WORD, WORD, WORD)(self._fetch),
        )
        self._table = (ctypes.c_void_p * 5)(
            0, 0, 0, *(ctypes.cast(f, ctypes.c_void_p) for f in self._methods)
        )
        self.itself = WORD(ctypes.addressof(self._table))
        """As C++ sees it. The first three methods are never called."""

    def _fetch(self, answer: int, _: int, module: int) -> None:
        word_at(answer).value, self._path = 0, None
        with suppress(OSError):
            text = _INCIDENTAL.sub(b"", self._inside.text_of(module))
            self._path = self._folder / f"{hashlib.sha256(_processor() + text).hexdigest()}.code"
            if code := caches.recall(self._path):
                word_at(answer).value = self._inside.buffer(code)

    def _store(self, _: int, module: int, made: _Code) -> None:
        if self._path:
            caches.keep(self._path, ctypes.string_at(made.start, made.size), _MOST_BYTES)


@contextmanager
def cached(folder: Path | None) -> Iterator[None]:
    """Around a kernel's first launch. `folder` must be private. Ctrl-C waits: LLVM cannot pass it on."""
    if not (folder and (inside := library.find())):
        yield
        return
    keeper, slot = _ObjectCache(inside, folder), word_at(inside.compiler + _CACHE_IN_COMPILER)
    with HeldInterrupt():
        try:
            slot.value = ctypes.addressof(keeper.itself)
            yield
        finally:
            slot.value = 0
