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
    """From the command until that frame is saved, and to its exit. `quick` takes the cache as it finds it."""
    rows = []
    for screen, flags in {"menu": (), "race": ("--stage", "forest")}.items():
        with tempfile.TemporaryDirectory() as folder:
            rally = "rally", *flags, "--device", device, "--frames", "1", "--screenshot"
            frame = Path(folder) / "first.png"
            command = [*PYTHON, "-m", "tsim.apps", *rally, str(frame)]
            variables = os.environ | {"TSIM_HOME": folder} | ({} if quick else {"TSIM_CACHE": folder})
            for cache in ("as found" if quick else "cold", "warm"):
                began = time.time()
                done = subprocess.run(command, capture_output=True, env=variables)
                if done.returncode:
                    raise DeviceError(last_words(done))
                times = {"first_frame_s": frame.stat().st_mtime - began, "seconds": time.time() - began}
                rows.append({"screen": screen, "cache": cache} | times)
    return rows
