"""Taichi holds Python's lock while it compiles, so a window has another process do that."""

import json
import os
import subprocess
import sys

import pytest

from tsim.io import caches

KERNELS = """
import numpy as np
from tsim.compute.lanes.flow import parallel
from tsim.compute.runtime import device
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import kernel

def adding(step):
    @kernel
    def add(values):
        for index in parallel(0, 3):
            values[index] = values[index] + step
    return add

def compile_it():
    device.start("cpu")
    adding(10)(Buffer(3, np.int32))
    return {}
"""
SCRIPT = """
import json, time
from few_kernels import *
from tsim.compute.runtime import kernel_cache, progress, warm_up

device.start("cpu")
values, shown = Buffer(3, np.int32), []
earlier = adding(1).bind(values)
earlier()
with progress.watched(lambda _: shown.append(time.monotonic())) as watcher:
    warm_up.ensure(progress.COMPILING_PHYSICS, ["few_kernels:compile_it"] * 2)
cached = len(list(kernel_cache.folder.glob("*.tic")))
earlier()
adding(10)(values)
print(json.dumps([values.read().tolist(), watcher.steps, len(shown), cached]))
"""


def start(folder):
    (folder / "few_kernels.py").write_text(KERNELS)
    settings = os.environ | {"TSIM_CACHE": str(folder), "PYTHONPATH": str(folder), "TSIM_THREADS": "2"}
    return json.loads(subprocess.check_output([sys.executable, "-c", SCRIPT], env=settings))


def test_another_process_compiles_once_and_earlier_launches_still_work(tmp_path):
    values, steps, updates, cached = start(tmp_path)
    assert (values, steps, cached) == ([12] * 3, ["Compiling the physics"], 2)
    assert updates > 2
    assert start(tmp_path) == [[12] * 3, [], 0, 2]


@pytest.mark.skipif(os.name != "posix", reason="Windows gives each user a folder of their own")
@pytest.mark.parametrize(("mode", "kept"), [(0o700, True), (0o755, True), (0o775, False), (0o757, False)])
def test_code_that_another_user_could_have_written_is_never_loaded(tmp_path, mode, kept):
    (tmp_path / "kernel.code").touch()
    tmp_path.chmod(mode)
    caches.make_private(tmp_path)
    assert (tmp_path / "kernel.code").exists() == kept
    assert not tmp_path.stat().st_mode & 0o022


@pytest.mark.skipif(os.name != "posix", reason="Windows gives each user a folder of their own")
def test_the_folder_of_another_user_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: tmp_path.stat().st_uid + 1)
    with pytest.raises(PermissionError, match="another user"):
        caches.make_private(tmp_path)
