"""Where tsim keeps files of its own."""

import os
from pathlib import Path

from platformdirs import user_data_path


def home_folder() -> Path:
    """The folder for what the user would miss: settings, best times and replays. It may not exist yet.

    It is the folder that TSIM_HOME names, or else the platform's place for a program's data.
    """
    chosen = os.environ.get("TSIM_HOME")
    return Path(os.path.expanduser(chosen)) if chosen else user_data_path("tsim", appauthor=False)
