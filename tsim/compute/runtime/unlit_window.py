"""GGUI's window, with no branches in its shaders for meshes.

tsim lights its own triangles, and needs none. Mesa's software Vulkan compiles a shader that branches on a
uniform anew for every picture, and never frees it.
"""

from pathlib import Path
from typing import Any

import numpy as np

from tsim.compute.runtime.tracing import core, program
from tsim.compute.taichi import ti

_HEADER, _EQUAL, _UNEQUAL, _LESS_THAN = 5, 170, 171, 177
"""Of SPIR-V: the words before the first instruction, and the opcodes of three comparisons of integers."""


def _without_branches(shader: bytes) -> bytes:
    """Each comparison becomes x ≠ x. So it meets no light, and takes each vertex's own colour."""
    words, at = np.frombuffer(shader, "<u4").copy(), _HEADER
    while at < len(words):
        length, opcode = divmod(int(words[at]), 1 << 16)
        if opcode in (_EQUAL, _UNEQUAL, _LESS_THAN):
            words[at], words[at + 4] = length << 16 | _UNEQUAL, words[at + 3]
        at += length
    return words.tobytes()


def unlit_window(size: tuple[int, int], folder: Path) -> Any:
    """One that is not shown. It reads its shaders from the `folder`, for as long as it lasts."""
    (folder / "shaders").mkdir()
    for shader in (Path(ti.__file__).parent / "shaders").glob("*.spv"):
        code = shader.read_bytes()
        (folder / "shaders" / shader.name).write_bytes(
            _without_branches(code) if shader.stem.startswith("Mesh_") else code
        )
    window = ti.ui.Window.__new__(ti.ui.Window)
    window.window = core.PyWindow(
        program(), "tsim", size, (0, 0), False, False, 1000, str(folder), program().config().arch
    )
    return window
