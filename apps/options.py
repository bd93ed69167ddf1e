"""Flags that several subcommands share, and their two ways of printing."""

import json
import math
import os
from pathlib import Path
from typing import Annotated, Any

from rich.console import Console
from typer import Option

from tsim.errors import InputError
from tsim.io.files import try_folder

StageName = Annotated[str, Option("--stage", help="A preset, or a stage or road file.")]
Route = Annotated[str | None, Option(help="Which of a file's routes to take: its name or 0-based index.")]
Scale = Annotated[float, Option(help="Enlarge the road by this factor.")]
MinRadius = Annotated[
    float | None,
    Option(help="Open up corners that are tighter than this, in m. By default, what suits the cars."),
]
Device = Annotated[str, Option(help="auto, cpu, cuda, vulkan or metal. TSIM_DEVICE sets what auto means.")]
Seed = Annotated[int, Option(help="Varies the computer drivers.")]
Renderer = Annotated[str, Option(help="auto, ggui or gl.")]
Frames = Annotated[int | None, Option(min=1, help="Close the window after this many pictures.")]
Screenshot = Annotated[Path | None, Option(metavar="PNG", help="Save the window's last picture.")]
Mute = Annotated[bool, Option("--mute", help="Make no sound.")]
Json = Annotated[bool, Option("--json", help="Print one JSON document and nothing else.")]

out = Console(markup=False, highlight=False, emoji=False)
"""Results."""
notes = Console(stderr=True, markup=False, highlight=False, emoji=False)
"""Progress and remarks, which stay out of the way of --json."""


def check_output(flag: str, path: Path | None, suffixes: tuple[str, ...], *sources: str) -> None:
    """Before the work is done, since hours may pass until the file is written. `sources` are being read."""
    if path is None:
        return
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{flag} {path}: the name must end in {' or '.join(suffixes)}")
    if not os.path.isdir(path.parent):
        raise InputError(f"{flag} {path}: there is no folder {path.parent}")
    try:
        if path.exists():
            if any(os.path.exists(source) and path.samefile(source) for source in sources):
                raise InputError(
                    f"{flag} {path}: would overwrite the file that is being read. Choose another name"
                )
            if path.is_dir() or not os.access(path, os.W_OK):
                raise InputError(f"{flag} {path}: is {'a folder' if path.is_dir() else 'read-only'}")
        try_folder(os.path.dirname(os.path.realpath(path)))
    except OSError as error:
        raise InputError(f"{flag} {path}: cannot be written: {error.strerror}") from None


def print_json(document: dict[str, Any]) -> None:
    """Print strict JSON, in which a number that is not finite is null."""

    def strict(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: strict(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [strict(item) for item in value]
        return None if isinstance(value, float) and not math.isfinite(value) else value

    print(json.dumps(strict(document), indent=2))
