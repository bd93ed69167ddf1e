"""Reaching the LLVM that lies inside Taichi's library, for what Taichi has no setting for.

This holds only for the files that it was written for: Taichi 1.7.4's wheels for Linux on x86-64. With any
other, or with TSIM_NATIVE=0, `find` gives None. Kernels then start and launch more slowly, but do the same.
"""

import ctypes
import mmap
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from tsim.compute.taichi import ti
from tsim.errors import one_of

BUILD_IDS = (
    "9bf87857a02527728782d25ad2ea8ca69b032854",
    "2a4226c4998e2ac086679f84b30f58edd816dbf3",
    "8057d98257908ce5ee0ed6819790f6b72c574e9d",
)
"""The linker's digests of the library in the wheels for Python 3.11, 3.12 and 3.13."""
WORD = ctypes.c_size_t
"""A pointer or a size."""
_STRING = "NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
_SYMBOLS = {
    "entry": "PyInit_taichi_python",
    "llvm_program": "_ZN6taichi4lang16get_llvm_programEPNS0_7ProgramE",
    "llvm_runtime": "_ZN6taichi4lang19LlvmRuntimeExecutor16get_llvm_runtimeEv",
    "runtime_module": "_ZN6taichi4lang19LlvmRuntimeExecutor22get_runtime_jit_moduleEv",
    "thread_context": "_ZN6taichi4lang17TaichiLLVMContext23get_this_thread_contextEv",
    "add_module": "_ZN6taichi4lang13JITSessionCPU10add_moduleESt10unique_ptrIN4llvm6ModuleE"
    "St14default_deleteIS4_EEi",
    "look_up": f"_ZN6taichi4lang12JITModuleCPU15lookup_functionERK{_STRING}",
    "wake_threads": "_ZN6taichi10ThreadPool10static_runEPS0_iiPvPFvS2_iiE",
    "parse": "LLVMParseIRInContext",
    "copy_buffer": "_ZN4llvm12MemoryBuffer16getMemBufferCopyENS_9StringRefERKNS_5TwineE",
    "string_stream": f"_ZN4llvm18raw_string_ostreamC2ER{_STRING}",
    "print_module": "_ZNK4llvm6Module5printERNS_11raw_ostreamEPNS_24AssemblyAnnotationWriterEbb",
    "replace_string": f"_Z{_STRING[:-1]}10_M_replaceEmmPKcm",
    "launcher": "_ZN6taichi4lang11ProgramImpl19get_kernel_launcherEv",
    "runtime_context": "_ZN6taichi4lang20LaunchContextBuilder11get_contextEv",
    "executor_class": "_ZTVN6taichi4lang19LlvmRuntimeExecutorE",
    "session_class": "_ZTVN6taichi4lang13JITSessionCPUE",
    "compiler_class": "_ZTVN4llvm3orc20ConcurrentIRCompilerE",
}
_EXECUTOR_IN_PROGRAM, _SESSION_IN_MODULE, _CONTEXT_IN_SESSION, _COMPILER_IN_SESSION = 0x180, 0x8, 0x8, 0x298
"""Bytes from the start of each object to a pointer, as the library's own constructors place them."""
_SECTION, _SYMBOL_TABLE = struct.Struct("<4xI16xQQI20x"), 2
_SYMBOL = np.dtype([("name", "<u4"), ("kind", "<u4"), ("value", "<u8"), ("size", "<u8")])


def word_at(address: int) -> Any:
    """Its `value` can be read and set."""
    return WORD.from_address(address)


def cpp_object(wrapper: Any) -> int:
    """pybind11 keeps an object's C++ address straight after Python's own header."""
    return word_at(id(wrapper) + object.__basicsize__).value


def _read_symbols(path: str) -> dict[str, int]:
    """Their places in an ELF file. Most are private, so the system's loader cannot look them up."""
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if not any(b"GNU\0" + bytes.fromhex(known) in data[:4096] for known in BUILD_IDS):
            raise LookupError(path)
        first, count = struct.unpack_from("<40xQ12xH", data)
        sections = [_SECTION.unpack_from(data, first + index * _SECTION.size) for index in range(count)]
        _, start, size, link = {section[0]: section for section in sections}[_SYMBOL_TABLE]
        table, names = np.frombuffer(data[start : start + size], _SYMBOL), sections[link][1]
        found = {key: data.find(f"\0{name}\0".encode(), names) + 1 - names for key, name in _SYMBOLS.items()}
    return {key: int(table["value"][table["name"] == name][0]) for key, name in found.items()}


@contextmanager
def _cpp_string(text: bytes = b"") -> Iterator[Any]:
    """A std::string, which is its address, its length, and room for up to 15 bytes."""
    string = (WORD * 4)()
    string[0], string[1] = (own := ctypes.addressof(string) + 16), len(text)
    ctypes.memmove(own, text, len(text))
    yield string
    if string[0] != own:
        ctypes.CDLL(None).free(WORD(string[0]))


@dataclass
class Library:
    symbols: dict[str, int]
    runtime: int = 0
    """Taichi's `LLVMRuntime`, through which kernels reach the threads."""
    session: int = 0
    compiler: int = 0
    """What makes machine code of a module."""
    launcher: int = 0

    def call(self, name: str, *arguments: Any) -> int:
        words = [WORD(each) if isinstance(each, int) else each for each in arguments]
        return ctypes.CFUNCTYPE(WORD)(self.symbols[name])(*words)

    def follow(self, owner: int, offset: int, kind: str) -> int:
        """A pointer within an object, if the table of methods shows that it leads to the expected class."""
        member = word_at(owner + offset).value
        if not member or word_at(member).value != self.symbols[kind] + 16:
            raise LookupError(kind)
        return member

    def buffer(self, data: bytes) -> int:
        """An `llvm::MemoryBuffer`, for LLVM to take over."""
        made, no_name = (WORD * 1)(), (WORD * 5)(0, 0, 0, 0, 0x0101)  # A Twine of two empty halves.
        self.call("copy_buffer", made, data, len(data), no_name)
        return made[0]

    def text_of(self, module: int) -> bytes:
        with _cpp_string() as text:
            stream = (WORD * 16)()
            self.call("string_stream", stream, text)
            self.call("print_module", module, stream, 0, 0, 0)
            return ctypes.string_at(text[0], text[1])

    def functions(self, source: str, *names: bytes) -> list[int]:
        """The addresses of functions that are written in LLVM's assembly language."""
        context = self.call("thread_context", word_at(self.session + _CONTEXT_IN_SESSION).value)
        module, complaint = (WORD * 1)(), (ctypes.c_char_p * 1)()
        self.call("parse", context, self.buffer(source.encode()), module, complaint)
        assert module[0], complaint[0]
        added, addresses = self.call("add_module", self.session, module, 0), []
        for name in names:
            with _cpp_string(name) as string:
                addresses.append(self.call("look_up", added, string))
        return addresses


@cache
def _symbols() -> dict[str, int]:
    """Their addresses in this process, or none."""
    core = ti._lib.core
    if one_of("TSIM_NATIVE", os.environ.get("TSIM_NATIVE") or "1", ("0", "1")) == "0":
        return {}
    try:
        places = _read_symbols(core.__file__)
    except (OSError, LookupError):
        return {}
    entry = ctypes.cast(ctypes.CDLL(core.__file__)[_SYMBOLS["entry"]], ctypes.c_void_p).value or 0
    return {key: place - places["entry"] + entry for key, place in places.items()}


def find() -> Library | None:
    """Those of the running Taichi, if it runs on the CPU."""
    program = ti.lang.impl.get_runtime().prog
    if program.config().arch != ti.x64 or not _symbols():
        return None
    found = Library(_symbols())
    try:
        llvm_program = found.call("llvm_program", cpp_object(program))
        executor = found.follow(llvm_program, _EXECUTOR_IN_PROGRAM, "executor_class")
        found.launcher = found.call("launcher", llvm_program)
        found.runtime, module = found.call("llvm_runtime", executor), found.call("runtime_module", executor)
        found.session = found.follow(module, _SESSION_IN_MODULE, "session_class")
        found.compiler = found.follow(found.session, _COMPILER_IN_SESSION, "compiler_class")
    except LookupError:
        return None
    return found
