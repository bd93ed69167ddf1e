"""Keeping kernels' machine code on disk.

Taichi's cache holds LLVM's intermediate code, of which each process would make machine code anew: 6 s for a
race. LLVM first asks an `ObjectCache`, if it has one. A file here is named by a digest of the whole module
and of the processor, so it is never out of date. It begins with its own digest, so damage is noticed.
"""

import ctypes
import hashlib
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from tsim.compute import internals
from tsim.compute.internals import WORD, Internals, word_at
from tsim.compute.interrupts import HeldInterrupt
from tsim.errors import InputError
from tsim.schema.files import replacing
from tsim.schema.folders import cache_folder, prune

_MOST_BYTES = 100 << 20
_CACHE_IN_COMPILER = 0x1D8
_DIGEST_BYTES = 32
_INCIDENTAL = re.compile(rb"; (?:preds|ModuleID|Function Attrs).*|#\d+|\nattributes .*nocallback.*")
"""Comments, the numbering of attributes, and those of LLVM's own functions. These differ between a module
that was just compiled and the same one from Taichi's cache."""
_one_at_a_time = threading.Lock()
"""A second thread would wait for LLVM's lock while it held Python's, which the first needs for its files."""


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


def _digest(*parts: bytes) -> bytes:
    return hashlib.sha256(b"".join(parts)).digest()


class _ObjectCache:
    """LLVM calls `fetch` for a module, and if that gives nothing, compiles it and calls `store`."""

    def __init__(self, inside: Internals) -> None:
        self._inside = inside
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
            path = self._path = cache_folder("kernels") / f"{_digest(_processor(), text).hex()}.code"
            kept = path.read_bytes()
            if kept[:_DIGEST_BYTES] == _digest(code := kept[_DIGEST_BYTES:], path.name.encode()):
                word_at(answer).value = self._inside.buffer(code)
                path.touch()

    def _store(self, _: int, module: int, made: _Code) -> None:
        if path := self._path:
            code = ctypes.string_at(made.start, made.size)
            with suppress(OSError, InputError):
                path.parent.mkdir(parents=True, exist_ok=True)
                with replacing(path) as scratch:
                    scratch.write_bytes(_digest(code, path.name.encode()) + code)
                prune(path, _MOST_BYTES)


@contextmanager
def cached() -> Iterator[None]:
    """Around a kernel's first launch. Ctrl-C waits, since it could not be raised through LLVM."""
    if not (inside := internals.find()):
        yield
        return
    keeper, slot = _ObjectCache(inside), word_at(inside.compiler + _CACHE_IN_COMPILER)
    with _one_at_a_time, HeldInterrupt():
        try:
            slot.value = ctypes.addressof(keeper.itself)
            yield
        finally:
            slot.value = 0
