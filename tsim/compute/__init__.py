"""Taichi start-up, lane arithmetic and the packed arrays that kernels work on.

Import Taichi through this package, `from tsim.compute import ti`, so that it is quiet and stays offline.
"""

import os

os.environ.setdefault("TI_SKIP_VERSION_CHECK", "ON")
os.environ.setdefault("ENABLE_TAICHI_HEADER_PRINT", "0")

import taichi as ti

__all__ = ["ti"]
