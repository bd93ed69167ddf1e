"""Time and memory to build mountain roads of growing length: `python -m tsim.apps.bench.roads`."""

import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from tsim.apps.options import out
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


def measure(kilometres: float) -> tuple[float, float, float, float]:
    """Length; seconds to build, with imports, and to load again; and the peak of resident MB."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TSIM_CACHE"] = folder
        path = Path(folder) / "mountain.gpx"
        path.write_text(mountain_log(kilometres))
        began = time.perf_counter()
        length = Stage.load(path).length
        built, resident = time.perf_counter(), peak_resident()
        Stage.load(path)
        return length / 1000, built - began, time.perf_counter() - built, resident


def peak_resident() -> float:
    """MB, or NaN on Windows, which has no `resource`."""
    if sys.platform == "win32":
        return np.nan
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def main(kilometres: Annotated[list[float] | None, typer.Argument()] = None) -> None:
    """Build a noisy GPS log of each length, each in a fresh process with an empty cache."""
    out.print("    km  build s  again s  peak MB  each further km: ms     MB")
    last = np.full(3, np.nan)
    for size in kilometres or [11.25, 22.5, 45, 90]:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            length, build, again, peak = pool.submit(measure, size).result()
        further, seconds, megabytes = np.array([length, build, peak]) - last
        rates = f"{1000 * seconds / further:20.0f} {megabytes / further:6.1f}" if further > 0 else ""
        out.print(f"{length:6.1f} {build:8.2f} {again:8.2f} {peak:8.0f} {rates}")
        last = np.array([length, build, peak])


if __name__ == "__main__":
    typer.run(main)
