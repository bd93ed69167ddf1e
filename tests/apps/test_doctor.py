import copy
import json
import sys

import pytest

from tsim.apps.doctor import findings
from tsim.compute.runtime.probe import Failure
from tsim.simulation import self_test

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="hides drivers and displays as Linux does")


def checks(command, *flags):
    status, out, _ = command("doctor", "--json", *flags)
    report = json.loads(out)
    assert status == (not report["ok"])
    assert all(check["cure"] for check in report["checks"] if check["status"] in ("warning", "failed"))
    return status, {
        check["name"]: (check["status"], f"{check['detail']} {check['cure']}") for check in report["checks"]
    }


def test_a_bare_machine_is_told_each_cure(command, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("TSIM_CACHE", str(tmp_path / "file"))
    for variable in ("VK_DRIVER_FILES", "VK_ICD_FILENAMES"):
        monkeypatch.setenv(variable, str(tmp_path / "none.json"))
    status, found = checks(command, "--device", "none")
    assert status == 0
    for name, cure in {"cache": "TSIM_CACHE", "vulkan": "mesa-vulkan-drivers", "display": "DISPLAY"}.items():
        assert found[name][0] == "warning" and cure in found[name][1]


def test_a_desktop_has_all_that_a_window_needs(command, monkeypatch, display, vulkan):
    monkeypatch.setenv("DISPLAY", display)
    status, found = checks(command, "--device", "none")
    assert (status, found["vulkan"][0], found["display"][0]) == (0, "ok", "ok")
    assert "880 x 560" in found["display"][1] and "Mesa" in found["opengl"][1]


def test_a_probe_that_crashes_is_a_failure_with_its_last_words(monkeypatch, tmp_path):
    (tmp_path / "glfw.py").write_text("import os; os.write(2, b'bad driver'); os.kill(os.getpid(), 9)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(Failure, match=r"crashed \(Killed\): bad driver"):
        findings.ask("display")


@pytest.fixture(scope="module")
def sound():
    return self_test.run("auto") | {"device": "here", "software": False}


def test_a_sound_device_passes(sound):
    assert findings.physics(sound, sound) == ("ok", "here: obeys mechanics")
    assert "within 0 mm of the CPU" in findings.physics(copy.deepcopy(sound), sound)[1]


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda answer: answer["positions"][1].__setitem__(0, 0), "from the CPU"),
        (lambda answer: answer["positions"][-1].__setitem__(0, float("nan")), "from the CPU"),
        (lambda answer: answer["laws"]["a ball's fall"].__setitem__(0, 4.5), "a ball's fall is 4.5"),
        (lambda answer: answer.update(worlds_alike=False), "equal worlds"),
    ],
)
def test_a_faulty_device_fails(sound, spoil, words):
    spoil(faulty := copy.deepcopy(sound))
    status, detail = findings.physics(faulty, sound)
    assert status == "failed" and words in detail


def test_one_crashing_device_fails_the_check_and_spares_the_rest(command, monkeypatch, sound):
    def ask(probe, *arguments):
        if arguments == ("cuda",):
            raise Failure("crashed (Segmentation fault)")
        return {
            "physics": {"cure": "Get one"} if arguments == ("vulkan",) else sound,
            "vulkan": {"adapters": []},
            "display": {"monitors": [], "pads": [("Pad", True), ("Wheel", False)]},
        }.get(probe, {"version": "1", "by": "a GPU"})

    monkeypatch.setattr(findings, "ask", ask)
    status, found = checks(command)
    assert status == 1 and "--device cpu" in found["device cuda"][1]
    assert [found[f"device {name}"][0] for name in ("cpu", "cuda", "vulkan")] == ["ok", "failed", "absent"]
    assert found["gamepads"][0] == "warning" and "Wheel (layout unknown)" in found["gamepads"][1]
    assert [checks(command, "--device", name)[0] for name in ("cpu", "vulkan")] == [0, 1]
    assert "Segmentation fault" in command("doctor")[1]
