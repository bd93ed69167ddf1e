"""Where tsim keeps files of its own."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder(name: str) -> Path:
    """The folder for one kind of thing that can be made again. It may not exist yet, nor be writable.

    It lies in the folder that TSIM_CACHE names, or else in the platform's place for caches.
    """
    chosen = os.environ.get("TSIM_CACHE")
    return (Path(os.path.expanduser(chosen)) if chosen else user_cache_path("tsim", appauthor=False)) / name
