"""`tsim list`: the presets."""

import tomllib
from pathlib import Path
from typing import Annotated

from rich.table import Table
from typer import Argument

from tsim.apps import options
from tsim.errors import InputError, unknown
from tsim.io import presets
from tsim.io.files import read_text

_USES = {"cars": "tsim rally --car NAME", "stages": "tsim rally --stage NAME", "scenes": "tsim sandbox NAME"}


def listing(
    kind: Annotated[str | None, Argument(metavar="[KIND]", help="Only cars, stages or scenes.")] = None,
    json: options.Json = False,
) -> None:
    """Show the preset cars, stages and scenes, and the folder of their files, which you can copy and edit.

    Example: tsim list cars
    """
    kinds = [each for each in _USES if kind is None or kind.lower() in (each, each[:-1])]
    if not kinds:
        raise InputError(unknown("kind of preset", kind, _USES))
    found = {
        each: [_entry(presets.find(each[:-1], name)) for name in presets.names(each[:-1])] for each in kinds
    }
    if json:
        options.print_json(found)
        return
    for each, entries in found.items():
        table = Table(box=None, show_header=False)
        table.add_column(style="bold", min_width=14, no_wrap=True)
        for entry in entries:
            table.add_row(entry["name"], entry["description"])
        options.out.print(f"{each.capitalize()}, for {_USES[each]}", table, "", sep="\n")
    options.out.print(f"Their files are in {presets.CONFIGS}", soft_wrap=True)


def _entry(path: Path) -> dict[str, str]:
    """A scene has a description. Any other preset begins with a comment that serves as one."""
    text = read_text(path)
    description = tomllib.loads(text).get("description") or text.partition("\n")[0].removeprefix("# ")
    return {"name": path.stem, "description": description, "file": str(path)}
