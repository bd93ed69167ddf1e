"""Helpers for the tests of stress runs, sweeps and searches."""

import shlex
import sys

import pytest
from tsim.apps.main import main


def command(name, folder, monkeypatch, capsys):
    """A function that runs a subcommand in `folder`, and gives its exit status, output and errors."""
    monkeypatch.chdir(folder)
    monkeypatch.setenv("MPLCONFIGDIR", str(folder / "matplotlib"))

    def run(arguments):
        monkeypatch.setattr(sys, "argv", ["tsim", name, *shlex.split(arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return (stopped.value.code, *capsys.readouterr())

    return run
