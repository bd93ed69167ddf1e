"""Where tsim keeps files of its own."""

import os
from pathlib import Path

from platformdirs import user_cache_path, user_data_path


def cache_folder(name: str) -> Path:
    """The folder for one kind of thing that can be made again. It may not exist yet, nor be writable.

    It lies in the folder that TSIM_CACHE names, or else in the platform's place for caches.
    """
    chosen = os.environ.get("TSIM_CACHE")
    return (Path(os.path.expanduser(chosen)) if chosen else user_cache_path("tsim", appauthor=False)) / name


def prune(latest: Path, most_bytes: int) -> None:
    """Of the files like this one in its cache, remove those used longest ago, once they fill it."""
    total, files = 0, latest.parent.glob(f"*{latest.suffix}")
    for index, path in enumerate(sorted(files, key=os.path.getmtime, reverse=True)):
        total += path.stat().st_size
        if index and total > most_bytes:
            path.unlink()


def home_folder() -> Path:
    """The folder for what the user would miss: settings, best times and replays. It may not exist yet.

    It is the folder that TSIM_HOME names, or else the platform's place for a program's data.
    """
    chosen = os.environ.get("TSIM_HOME")
    return Path(os.path.expanduser(chosen)) if chosen else user_data_path("tsim", appauthor=False)
