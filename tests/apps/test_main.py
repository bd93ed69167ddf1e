"""The command itself: its help, its version and its list of presets."""

import json
import os
import re
import shlex
import subprocess
import sys

import pytest
from commands import every_command
from scene_files import load_scene

import tsim

COMMANDS = every_command()


@pytest.mark.parametrize("path", COMMANDS)
def test_every_help_has_an_example_that_parses(path, command, monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")
    status, out, _ = command(*path.split()[1:], "--help")
    examples = re.findall(r"Example: (.+)", out)
    assert status == 0 and examples
    for example in map(shlex.split, examples):
        assert example[: len(path.split())] == path.split()
        depth = max(n for n in range(1, 4) if " ".join(example[:n]) in COMMANDS)
        COMMANDS[" ".join(example[:depth])].make_context("tsim", example[depth:])


def python(*arguments, **settings):
    return subprocess.run([sys.executable, *arguments], capture_output=True, env=os.environ | settings)


@pytest.mark.parametrize("word", ["--help", "--version", "list"])
def test_the_quick_commands_load_nothing_heavy(word):
    done = python("-X", "importtime", "-m", "tsim.apps", word)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
    assert done.returncode == 0 and "typer" in loaded
    assert not loaded & {"taichi", "numpy"}


def test_the_version_is_printed(command):
    assert command("--version") == (0, f"tsim {tsim.__version__}\n", "")
    assert re.fullmatch(r"\d+\.\d+\.\d+", tsim.__version__)


def test_the_list_describes_presets_that_load(command):
    found = json.loads(command("list", "--json")[1])
    loaders = {"cars": tsim.CarSetup.load, "stages": tsim.Stage.load, "scenes": load_scene}
    text = command("list")[1]
    for kind, entries in found.items():
        assert loaders.pop(kind)(entries[-1]["name"])
        assert all(entry["description"].endswith(".") and entry["name"] in text for entry in entries)
    assert not loaders and "rally_awd" in text


def test_the_list_takes_one_kind(command):
    assert list(json.loads(command("list", "Car", "--json")[1])) == ["cars"]
    status, _, err = command("list", "stags")
    assert status == 2 and 'Did you mean "stages"' in err


def test_a_name_that_the_console_cannot_show_is_no_error(tmp_path):
    (tmp_path / "峠.csv").write_text("x,y\n0,0\n100,0\n")
    done = python("-m", "tsim.apps", "stage", tmp_path / "峠.csv", PYTHONIOENCODING="cp437")
    assert done.returncode == 0 and done.stdout.startswith(b"?\n")
