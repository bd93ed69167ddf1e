import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import desktop
import pytest

from tsim.compute.runtime import device
from tsim.game import storage

# Compiled kernels are kept from run to run, but not in the user's own cache.
os.environ.setdefault("TSIM_CACHE", str(Path(__file__).parents[1] / ".cache"))
# Small scenes run quicker on one thread, and two tests run at once. Tests of threads start their own process.
os.environ.setdefault("TSIM_THREADS", "1")
# A shell's background job starts with Ctrl-C ignored, and the tests that press it would wait for ever.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def running_device():
    """Tests run on the CPU, or on the device that TSIM_TEST_DEVICE names."""
    return device.start(os.environ.get("TSIM_TEST_DEVICE", "cpu"))


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Each test has its own folder for settings, best times and replays."""
    monkeypatch.setenv("TSIM_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(storage, "_waiting", {})
    return tmp_path / "home"


@pytest.fixture(autouse=True)
def silence(monkeypatch):
    """It is set for each test, since importing PettingZoo sets it too."""
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Run `tsim` in this process, in a scratch folder, with no display. Gives status, output and errors."""
    from tsim.apps.main import main

    monkeypatch.chdir(tmp_path)
    for variable in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(variable, raising=False)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["tsim", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return (stopped.value.code, *capsys.readouterr())

    return run


def _need(missing):
    """Skip a test for what this machine lacks; but CI must have everything."""
    if missing:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {', '.join(missing)}")


@pytest.fixture(scope="session")
def vulkan():
    """For tests that draw with GGUI."""
    _need([] if device.available("vulkan") else ["a Vulkan driver"])


@pytest.fixture(scope="session")
def fake_cuda(tmp_path_factory):
    """Variables under which a process finds fake_cuda.c in place of NVIDIA's driver."""
    _need([] if sys.platform == "linux" and shutil.which("cc") else ["a C compiler on Linux"])
    folder, source = tmp_path_factory.mktemp("driver"), Path(__file__).with_name("fake_cuda.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", folder / "libcuda.so", source], check=True)
    return {"LD_LIBRARY_PATH": str(folder), "TSIM_DEVICE": ""}


@pytest.fixture(scope="session")
def display():
    """The name of a desktop, for `desktop.App`."""
    _need(desktop.missing_programs())
    with desktop.desktop() as name:
        yield name


@pytest.fixture(scope="session")
def public_data():
    """The folder of public roads, tyres and logs, which is no part of the project."""
    if not (folder := os.environ.get("TSIM_TEST_DATA")):
        pytest.skip("TSIM_TEST_DATA does not name the folder of public data files")
    return Path(folder)
