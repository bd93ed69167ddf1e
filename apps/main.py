"""The `tsim` command."""

import gc
import io
import os
import sys
from collections.abc import Collection
from importlib import import_module
from typing import Annotated

import typer

from tsim import __version__
from tsim.errors import InputError, TsimError

COMMANDS = {
    "rally": ("rally:rally", "Race in split screen, with a panel that tunes the car."),
    "replay": ("replay:replay", "Watch a replay, or export it as a video."),
    "tune": ("tune:tune", "Tune a car as it drives, with telemetry and rewind."),
    "sandbox": ("sandbox:sandbox", "Play with a scene of rigid bodies and particles."),
    "stage": ("stage:stage", "Inspect a road, or import it as a stage file."),
    "tyre": ("tyre:tyre", "Show a tyre's figures and curves, from a .tir file or a car."),
    "handling": ("handling:handling", "Put one car or two through the standard handling tests."),
    "stress": ("stress:stress", "Run many cars, time them, and check that the physics holds."),
    "sweep": ("sweep:sweep", "Time every combination of some setup values."),
    "optimize": ("optimize:optimize", "Search for a faster setup."),
    "compare": ("compare:compare", "Drive a car by a log, and see how far the two part."),
    "fit": ("fit:fit", "Find the setup that drives as a log does."),
    "bench": ("bench.command:bench", "Time cars, boxes and cloth here, against Jolt and Rapier."),
    "doctor": ("doctor.command:doctor", "Check this machine, and the physics on each device."),
    "list": ("listing:listing", "Show the preset cars, stages and scenes."),
}
"""Each one's module and function in this package, and its line in `tsim --help`."""


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"tsim {__version__}")
        raise typer.Exit


def _tsim(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """A rally simulator to drive in split screen, tune live and run by the ten thousand.

    Example: tsim rally --stage forest
    """


def command_line(wanted: Collection[str]) -> typer.Typer:
    """Only the `wanted` commands are loaded, since most take a second to import. The rest are only listed."""
    app = typer.Typer(
        callback=_tsim, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )
    for name, (place, summary) in COMMANDS.items():
        module, function = place.split(":")
        run = getattr(import_module(f"tsim.apps.{module}"), function) if name in wanted else lambda: None
        app.command(name, short_help=summary)(run)
    return app


def main() -> None:
    gc.set_threshold(50_000)  # Imports make a million objects and no garbage, which it would search in vain.
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe on Windows has a code page, which may lack the letters of a stage's name.
        sys.stdout.reconfigure(errors="replace")
    try:
        try:
            command_line([word for word in sys.argv[1:] if not word.startswith("-")][:1])(prog_name="tsim")
        finally:
            _flush_output()
    except KeyboardInterrupt:
        sys.exit(130)
    except (TsimError, OSError, MemoryError) as error:
        print(f"tsim: {'out of memory. ' * isinstance(error, MemoryError)}{error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)


def _flush_output() -> None:
    """Now, while a full disk can still be reported. Python must not then try again as it exits."""
    try:
        if sys.stdout:
            sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise
