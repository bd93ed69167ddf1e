"""Finding a preset by name, or a user's file by path."""

import os
from importlib import import_module
from pathlib import Path

from tsim.errors import InputError, unknown
from tsim.io.files import PathLike

CONFIGS = Path(str(import_module("tsim.configs").__file__)).parent


def names(kind: str) -> list[str]:
    """The presets of one kind: "car", "stage" or "scene"."""
    return sorted(path.stem for path in (CONFIGS / f"{kind}s").glob("*.toml"))


def find(kind: str, name_or_path: PathLike, folder: Path = Path()) -> Path:
    """The file of a preset, else the path itself, taken from `folder`. A bare name prefers the preset."""
    if not isinstance(name_or_path, str | os.PathLike):
        raise InputError(f"a {kind} is given by a preset's name or a path, not by {name_or_path!r}")
    if isinstance(name_or_path, str) and name_or_path.lower() in names(kind):
        return CONFIGS / f"{kind}s" / f"{name_or_path.lower()}.toml"
    path = folder / os.path.expanduser(name_or_path)
    if os.path.exists(path):
        return path
    if path.suffix or len(Path(name_or_path).parts) > 1:
        raise InputError(f"{path}: no such file")
    raise InputError(unknown(kind, name_or_path, names(kind)))
