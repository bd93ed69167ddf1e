"""Each flag of each command, in turn, gets odd words. There is no display, so windows never open."""

import os
import sys
from pathlib import Path

import pytest
from commands import every_command
from damage import WORDS, Trials, some
from fleets import SHORT_STAGE
from posing import steady_run

import tsim

TEXTS = ("", " ", "wrong", "\udc80", "[bold]{}%s$\\", "x" * 5000, ".", "file/under", "~nobody/a", "é.toml")
SUFFIXES = (".toml", ".csv", ".png", ".npz", ".replay", ".mp4", ".wav")
PATHS = [name + suffix for suffix in SUFFIXES for name in ("folder", "file/a", "loop", "empty", "x" * 300)]
RANGES = [
    f"brakes.bias={text}" for word in WORDS for text in (word, f"{word}:1", f"0:{word}:2", f"0:1:{word}")
]
STAGE = ["--stage", "short.toml"]
GOOD = {
    "rally": ["--headless", *STAGE],
    "replay": ["run.replay", "--size", "32x32"],
    "tune": STAGE,
    "sandbox": [],
    "stage": ["short.toml"],
    "tyre": ["rally_awd"],
    "handling": ["rally_awd"],
    "stress": ["--cars", "2", *STAGE],
    "sweep": ["--vary", "tyres.studs=0:1:2", *STAGE],
    "optimize": ["--vary", "tyres.studs=0:1", *STAGE],
    "compare": ["rally_awd", "log.csv"],
    "fit": ["rally_awd", "log.csv"],
    "list": [],
}
FILES = {"car", "other", "stage", "name", "scene", "file", "reproduce", "log", "ghost"}
FILES |= {"out", "plot", "snapshot", "record", "video", "audio", "screenshot"}
ELSEWHERE = {
    "scheduler": "An address could be anybody's. test_sweep.py tries its own, on this machine.",
    "bench": "It works in other processes, which these tests cannot interrupt.",
    "doctor": "So does this.",
}


def test_every_command_has_a_case():
    assert {path.split()[1] for path in every_command() if " " in path} <= {*GOOD, *ELSEWHERE}


@pytest.fixture
def clutter(command, monkeypatch):
    """Things that are not the files they seem. And Ctrl-C, soon after any work has begun."""
    monkeypatch.setattr("tsim.constants.SLOW_BUILD", 0)  # So that each stage is built only once.
    monkeypatch.setattr("tsim.stage.cache.caches.folder", Path)
    Path("short.toml").write_text(SHORT_STAGE)
    Path("file").touch()
    Path("log.csv").write_text("t,v,delta,r\n" + "".join(f"{n / 5},20,0.01,0.07\n" for n in range(100)))
    steady_run(seconds=0.1).save("run.replay")
    for suffix in SUFFIXES:
        os.mkdir(f"folder{suffix}")
        os.symlink(f"loop{suffix}", f"loop{suffix}")
        Path(f"empty{suffix}").touch()
    step = tsim.Simulation.step

    def interrupted(sim, frames=1):
        if sim.time > 0.05:
            raise KeyboardInterrupt
        step(sim, frames)

    monkeypatch.setattr(tsim.Simulation, "step", interrupted)


def odd_lines(name):
    for parameter in every_command()[f"tsim {name}"].params:
        if parameter.name in ELSEWHERE or getattr(parameter, "is_flag", False):
            continue
        words = [*RANGES, *TEXTS] if parameter.name == "vary" else [*WORDS, *TEXTS]
        if parameter.name in FILES:
            words = [*TEXTS, *PATHS]
        for word in words:
            if parameter.param_type_name == "option":
                yield [*GOOD[name], f"{parameter.opts[0]}={word}"]
            else:
                yield [*([] if parameter.required else GOOD[name]), "--", word]


@pytest.mark.parametrize("name", GOOD)
def test_an_odd_flag_gives_a_result_or_a_message(name, command, clutter):
    sys.stderr.reconfigure(errors="backslashreplace")  # As Python sets it up, and pytest does not.
    trials = Trials()
    for line in some(odd_lines(name), 12):
        with trials.of(line):
            status, _, errors = command(name, *line)
            assert status in (0, 130) or (status in (1, 2) and errors.strip())
    trials.check()
