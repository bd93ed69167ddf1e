"""Time and memory to build mountain roads of growing length."""

import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from tsim.apps.bench import fresh
from tsim.stage.stage import Stage


def mountain_log(kilometres: float) -> str:
    """A cyclist's GPX: switchbacks on a 7% grade, a fix every 5 m, and a receiver's drift and noise."""
    from scipy.ndimage import gaussian_filter1d

    random = np.random.default_rng(0)
    along = np.arange(0, kilometres * 1000, 5.0)
    # Stacks of hairpins alternate with traverses, on a diagonal, which is the worst case for the land's size.
    stack = np.clip(3 * np.sin(along / 480), 0, 1)
    heading = (
        np.pi / 4 + 1.5 * stack * np.tanh(6 * np.sin(along / 60)) + 0.6 * (1 - stack) * np.sin(along / 45)
    )
    east, north = np.cumsum([5 * np.cos(heading), 5 * np.sin(heading)], axis=1)
    height = 900 - 0.07 * 7000 * np.cos(along / 7000)
    error = gaussian_filter1d(random.normal(0, 12, (3, len(along))), 10) + random.normal(
        0, 0.5, (3, len(along))
    )
    fixes = zip(
        46 + (north + error[0]) / 111_160, 10 + (east + error[1]) / 77_300, height + error[2], strict=True
    )
    points = "\n".join(
        f'<trkpt lat="{lat:.7f}" lon="{lon:.7f}"><ele>{ele:.1f}</ele></trkpt>' for lat, lon, ele in fixes
    )
    return f'<gpx version="1.1"><trk><trkseg>\n{points}\n</trkseg></trk></gpx>\n'


def _build(kilometres: float) -> dict[str, Any]:
    """The time to build includes the imports that it needs."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TSIM_CACHE"] = folder
        path = Path(folder) / "mountain.gpx"
        path.write_text(mountain_log(kilometres))
        began = time.perf_counter()
        length = Stage.load(path).length
        built, peak = time.perf_counter(), _peak_resident()
        Stage.load(path)
        again = time.perf_counter() - built
    return {"km": length / 1000, "build_s": built - began, "again_s": again, "peak_MB": peak / 1e6}


def _peak_resident() -> int:
    """Bytes."""
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def measure(device: str, quick: bool) -> list[dict[str, Any]]:
    """Each length is built in a fresh process, with an empty cache. No device takes part."""
    return [fresh.call(_build, kilometres) for kilometres in ((3,) if quick else (11.25, 22.5, 45, 90))]
