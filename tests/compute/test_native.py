"""Each start is a process of its own, since Taichi starts but once in one."""

import json
import os
import platform
import subprocess
import sys

import launching
import numpy as np
import pytest
from elsewhere import elsewhere

pytestmark = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"),
    reason="only that build of Taichi is reached into",
)

SCRIPT = """
import json, resource, sys
import numpy as np
from tsim.compute.native import library
from tsim.compute.runtime import device
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.lanes.flow import parallel
from tsim.compute.runtime.kernels import kernel

if sys.argv[2] == "another build":
    library.BUILD_IDS = ("00" * 20,)
device.start("cpu")

@kernel
def add(values, count):
    for index in parallel(0, count, 4):
        values[index] = values[index] + int(sys.argv[1])

def sleeps(launch):
    before = resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw
    for _ in range(100):
        launch()
    return resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw - before

values = Buffer(10, np.int32)
add(values, 0)
waits = [sleeps(add.bind(values, count)) for count in (0, 4, 9)]
print(json.dumps([values.read().tolist(), waits]))
"""


def start(cache, step, build="", **variables):
    """Gives how often the calling thread slept in a hundred loops of no share, of one and of three."""
    settings = os.environ | {"TSIM_CACHE": str(cache), "TSIM_THREADS": "2", "TSIM_NATIVE": "1"} | variables
    command = [sys.executable, "-c", SCRIPT, str(step), build]
    done = subprocess.run(command, env=settings, capture_output=True, check=True)
    values, waits = json.loads(done.stdout)
    assert (values, done.stderr) == ([200 * step] * 4 + [100 * step] * 5 + [0], b"")
    return waits


def files(cache):
    return {path: path.stat().st_ino for path in cache.glob("kernels/*.code")}


def test_machine_code_is_kept_for_each_kernel_and_made_again_if_damaged(tmp_path):
    start(tmp_path, 1)
    (path,) = first = files(tmp_path)
    start(tmp_path, 1)
    assert files(tmp_path) == first, "the second start wrote nothing"
    whole = path.read_bytes()
    path.write_bytes(whole[:-200] + bytes(200))
    start(tmp_path, 1)
    assert path.read_bytes() == whole
    start(tmp_path, 2)
    assert len(files(tmp_path)) == 2


def test_the_caller_of_a_loop_never_sleeps(tmp_path):
    assert sum(start(tmp_path, 1)) < 5


def test_each_share_runs_once_whether_the_threads_watch_sleep_or_are_late():
    counts = np.random.default_rng(0).integers(0, 200, 3000)
    turns = elsewhere({"TSIM_THREADS": "5"}, launching.count_turns, counts.tolist())
    np.testing.assert_array_equal(turns, (counts[:, None] > np.arange(200)).sum(axis=0))


def test_another_build_of_taichi_is_left_alone(tmp_path):
    start(tmp_path, 1, "another build")
    assert not files(tmp_path)


def test_the_switch_leaves_taichi_alone_too(tmp_path):
    start(tmp_path, 1, TSIM_NATIVE="0")
    assert list(tmp_path.glob("kernels/*.tic")) and not files(tmp_path)
