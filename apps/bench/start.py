"""The time that `tsim rally` takes to its first frame."""

import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from tsim.apps.bench.fresh import PYTHON, last_words
from tsim.errors import DeviceError


def measure(device: str, quick: bool) -> list[dict[str, Any]]:
    """From the command to its exit, having saved that frame. `quick` takes the cache as it finds it."""
    rows = []
    for screen, flags in {"menu": (), "race": ("--stage", "forest")}.items():
        with tempfile.TemporaryDirectory() as folder:
            rally = "rally", *flags, "--device", device, "--frames", "1", "--screenshot"
            command = [*PYTHON, "-m", "tsim.apps", *rally, str(Path(folder) / "first.png")]
            variables = os.environ | {"TSIM_HOME": folder} | ({} if quick else {"TSIM_CACHE": folder})
            for cache in ("as found" if quick else "cold", "warm"):
                began = time.perf_counter()
                done = subprocess.run(command, capture_output=True, env=variables)
                if done.returncode:
                    raise DeviceError(last_words(done))
                rows.append({"screen": screen, "cache": cache, "seconds": time.perf_counter() - began})
    return rows
