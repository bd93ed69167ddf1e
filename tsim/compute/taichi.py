"""Taichi itself. Import it from here, so that it is quiet and stays offline."""

import os
import warnings

from tsim.io.extras import MissingLibrary, system_cure

os.environ.setdefault("TI_SKIP_VERSION_CHECK", "ON")
os.environ.setdefault("ENABLE_TAICHI_HEADER_PRINT", "0")
os.environ.setdefault("TI_ENABLE_PYBUF", "0")  # Or it remarks on a wrapped standard output.

try:
    with warnings.catch_warnings():
        # An installer that compiles nothing, as uv, leaves this flaw in its source to be met on import.
        warnings.filterwarnings("ignore", ".*invalid escape sequence")
        import taichi as ti
except ImportError as error:
    raise MissingLibrary(f"Taichi would not load: {error}. {system_cure('taichi')}") from None

__all__ = ["ti"]
