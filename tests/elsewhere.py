"""Running a function in a process of its own: one process has one device, and one count of threads."""

import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context


def elsewhere(settings, function, *arguments):
    """`function` must be importable, so it lives in a module directly under tests/."""
    with ProcessPoolExecutor(1, get_context("spawn"), _adopt, (settings,)) as pool:
        return pool.submit(function, *arguments).result(timeout=900)


def _adopt(settings):
    os.environ.update(settings)
