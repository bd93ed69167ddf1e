"""What "auto" picks, and what a GPU's fault does, under drivers that go wrong in each way."""

import json
import os
import subprocess
import sys

import pytest

from tsim.compute.runtime import gpu_check, probe
from tsim.errors import DeviceError

STRESS = ("stress", "--worlds", "4", "--seconds", "1", "--stage", "tiles", "--json")
RALLY = ("rally", "--headless", "--stage", "tiles", "--players", "0", "--opponents", "1", "--json")


@pytest.fixture
def tsim_under(fake_cuda):
    def run(behaviour, *words, **variables):
        settings = os.environ | fake_cuda | {"FAKE_CUDA": behaviour} | variables
        command = [sys.executable, *(words if words[0] == "-c" else ("-m", "tsim.apps", *words))]
        done = subprocess.run(command, env=settings, capture_output=True, text=True, timeout=600)
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.mark.parametrize(
    ("behaviour", "cause"),
    [("empty", "no CUDA-capable device"), ("crash", "crashed"), ("idle", "failed its check")],
)
def test_auto_passes_over_a_bad_gpu_and_says_why_in_a_line(tsim_under, behaviour, cause):
    done = tsim_under(behaviour, *STRESS)
    report = json.loads(done.stdout)
    assert done.returncode == 0 and report["device"].startswith("cpu") and report["mean_speed"] > 0.5
    (line,) = [line for line in done.stderr.splitlines() if line.startswith("tsim: ")]
    assert "running on the CPU" in line and cause in line


def test_a_race_does_not_so_much_as_ask_the_driver(tsim_under):
    done = tsim_under("hang", *RALLY)
    assert done.returncode == 0 and json.loads(done.stdout)["results"][0]["finished"]


@pytest.mark.parametrize("behaviour", ["empty", "idle", "fail=1", "fail=60"])
def test_a_gpu_that_is_asked_for_ends_with_the_way_out_and_no_figures(tsim_under, behaviour):
    for done in (
        tsim_under(behaviour, *STRESS, "--device", "cuda"),
        tsim_under(behaviour, *RALLY, TSIM_DEVICE="cuda"),
    ):
        assert (done.returncode, done.stdout.strip()) == (1, "")
        assert "--device cpu" in done.stderr.splitlines()[-1]


def test_a_script_can_catch_a_launch_that_fails_and_end_well(tsim_under, tmp_path):
    script = """
import os, tsim
scene = tsim.Scene(tsim.Stage.plane())
scene.add_car(tsim.CarSetup.load("rally_awd"))
sim = scene.build(device="cuda")
os.environ["FAKE_CUDA"] = "fail=0"
for action in (sim.step, lambda: sim.cars.speed, sim.reset, sim.snapshot, scene.build):
    try:
        sim._model.bodies.colliders.for_launch()
        action()
    except tsim.DeviceError as error:
        print(error)
del sim
"""
    done = tsim_under("idle", "-c", script)
    assert done.returncode == 0
    assert ["launch failure" in line and "--device cpu" in line for line in done.stdout.splitlines()] == [
        True
    ] * 5


def test_a_driver_that_hangs_is_given_up(fake_cuda, monkeypatch, capsys):
    for name, value in (fake_cuda | {"FAKE_CUDA": "hang"}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(gpu_check, "DRIVER_PATIENCE", 2)
    assert gpu_check.choose() == "cpu" and "no answer in 2 s" in capsys.readouterr().err


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """A GPU whose answers the test sets, and the list of what it was asked."""
    state = {"driver": "1", "end": 0.0, "asked": []}

    def ask(function, *arguments, patience):
        state["asked"].append(name := function.partition(":")[2])
        if name == "find_gpu":
            return {"device": "cuda", "driver": state["driver"]}
        end = state["end"] * (arguments == ("cuda",))
        return {"laws": {"a fall": [4.9, 4.905]}, "worlds_alike": True, "positions": [[end, 0, 0]]}

    monkeypatch.setenv("TSIM_CACHE", str(tmp_path))
    monkeypatch.setattr(gpu_check, "ask", ask)
    return state


def test_a_verdict_holds_for_one_release_and_one_driver(machine, monkeypatch, tmp_path):
    def choice_and_checks():
        machine["asked"].clear()
        return gpu_check.choose(), machine["asked"].count("run")

    assert [choice_and_checks(), choice_and_checks()] == [("cuda", 2), ("cuda", 0)]
    machine.update(driver="2", end=0.5)
    assert [choice_and_checks(), choice_and_checks()] == [("cpu", 2), ("cpu", 0)]
    for path in tmp_path.glob("devices/*"):  # A verdict that is cut short must not read as a pass.
        path.write_bytes(path.read_bytes()[:32])
    assert choice_and_checks() == ("cpu", 2)
    machine["end"] = 0.0
    monkeypatch.setattr(gpu_check, "__version__", "99")
    assert choice_and_checks() == ("cuda", 2)
    gpu_check.forget()
    assert choice_and_checks() == ("cuda", 2)


def test_a_probe_passes_on_an_error_of_tsims_own():
    with pytest.raises(DeviceError, match='unknown device "abacus"'):
        probe.ask("tsim.simulation.self_test:count", "abacus")
