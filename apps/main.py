"""The `tsim` command."""

import sys

import typer

from tsim.apps.handling import handling
from tsim.apps.optimize import optimize
from tsim.apps.rally import rally
from tsim.apps.replay import replay
from tsim.apps.sandbox import sandbox
from tsim.apps.stage import stage
from tsim.apps.stress import stress
from tsim.apps.sweep import sweep
from tsim.apps.tune import tune
from tsim.errors import InputError, TsimError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(rally)
app.command()(replay)
app.command()(sandbox)
app.command()(tune)
app.command()(stage)
app.command()(handling)
app.command()(stress)
app.command()(sweep)
app.command()(optimize)


@app.callback()
def describe() -> None:
    """A rally simulator to drive in split screen, tune live and run by the ten thousand."""


def main() -> None:
    try:
        app(prog_name="tsim")
    except TsimError as error:
        print(f"tsim: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
