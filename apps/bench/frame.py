"""The game's own work for one picture, and its memory over a long run: `python -m tsim.apps.bench.frame`.

It needs a display; on a server, put `xvfb-run` before it. Four players and four opponents race, all driven
by the computer, with the panel open.
"""

import itertools
import os
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import typer
from rich.table import Table

import tsim
from tsim.apps import options
from tsim.constants import FRAME
from tsim.game.race import Plan
from tsim.ui.display import open_window

if TYPE_CHECKING:
    from tsim.ui.race_screen import RaceScreen
    from tsim.ui.session import Session

LENGTHS = (3, 30)
"""km."""
ROUNDS, FRAMES = 10, 120
"""The stages take turns, so that a change in the machine's speed falls on both."""
SIZES = ((800, 450), (640, 480), (900, 400), (560, 420))
PARTS = ("physics", "triangle list", "panel, HUD and input")


def race_on(session: "Session", stage: tsim.Stage) -> "RaceScreen":
    from tsim.ui.race_screen import RaceScreen

    plan = Plan(stage, (tsim.CarSetup.load("rally_awd"),), players=4, opponents=4)
    screen: RaceScreen = RaceScreen(session, plan, menu=lambda: screen)
    return go(screen)


def go(screen: "RaceScreen") -> "RaceScreen":
    screen.race.frame = 0
    screen.race.sim.cars.drive(driver="auto")
    return screen


def timed(function: Callable, times: list[float]) -> Callable:
    def wrapped(*arguments: Any) -> Any:
        began = time.perf_counter()
        result = function(*arguments)
        times.append(time.perf_counter() - began)
        return result

    return wrapped


def time_frames(session: Any) -> None:
    """With the rasteriser and the readback left out, and at full detail."""
    from imgui_bundle import imgui

    window = session.window
    triangles: list[int] = []
    window.present = lambda vertices, *_: triangles.append(len(vertices) // 3) or 0  # type: ignore[func-returns-value]
    window.governor.observe = lambda seconds: None
    seen: dict[tuple[int, str], list[float]] = defaultdict(list)
    screens: dict[int, Any] = {
        km: race_on(session, tsim.Stage.generate(1, length=1000 * km)) for km in LENGTHS
    }
    for km, screen in screens.items():
        screen.advance = timed(screen.advance, seen[km, "physics"])
        screen._renderer.draw = timed(screen._renderer.draw, seen[km, "triangle list"])
    for _, (km, screen), _ in itertools.product(range(ROUNDS), screens.items(), range(FRAMES)):
        began = time.perf_counter()
        window.begin_frame()
        screen.frame(FRAME)
        imgui.render()
        seen[km, "frame"].append(time.perf_counter() - began)
        seen[km, "triangles"].append(triangles.pop())

    table = Table("stage", *PARTS, "frame", "frame, 95%", "triangles", title="Median milliseconds", box=None)
    for km in LENGTHS:
        physics, listing, frame = (1e3 * np.array(seen[km, part]) for part in (*PARTS[:2], "frame"))
        times = [
            *map(np.median, (physics, listing, frame - physics - listing, frame)),
            np.percentile(frame, 95),
        ]
        table.add_row(f"{km} km", *(f"{ms:.2f}" for ms in times), f"{np.median(seen[km, 'triangles']):,.0f}")
    options.out.print(table)
    ratio = np.median(seen[LENGTHS[1], "frame"]) / np.median(seen[LENGTHS[0], "frame"])
    options.out.print(f"{LENGTHS[1] / LENGTHS[0]:g} times the stage takes {ratio:.2f} times as long.")


def soak(session: Any, minutes: float) -> None:
    """The whole game, resized every 15 s, restarted every minute, and on a new stage every other minute."""
    import glfw
    import psutil

    biomes, sizes = itertools.cycle(("forest", "snow", "tarmac")), itertools.cycle(SIZES)
    began, quarter, frames = time.monotonic(), -1, 0
    while (passed := time.monotonic() - began) < 60 * minutes:
        if int(passed / 15) > quarter:
            quarter += 1
            glfw.set_window_size(session.window._handle, *next(sizes))
            if quarter % 8 == 0:
                stage = tsim.Stage.generate(quarter, length=1500, biome=next(biomes))
                session.go(partial(race_on, session, stage))
            elif quarter % 4 == 0:
                session.screen.restart()
                go(session.screen)
            if quarter % 4 == 3:
                resident = psutil.Process().memory_info().rss / 2**20
                options.out.print(f"{passed / 60:5.1f} min {frames:8,} pictures {resident:6.0f} MB")
        session.frame()
        frames += 1


def main(
    soak_minutes: Annotated[
        float, typer.Option(help="Watch memory for this long instead. Needs psutil.")
    ] = 0,
    device: options.Device = "cpu",
    renderer: options.Renderer = "auto",
) -> None:
    from tsim.compute import device as devices

    options.out.print(f"On {devices.start(device)}")
    with tempfile.TemporaryDirectory() as home, open_window("tsim benchmark", renderer=renderer) as window:
        from tsim.ui.session import Session

        os.environ["TSIM_HOME"] = home
        if soak_minutes:
            soak(Session(window), soak_minutes)
        else:
            time_frames(Session(window))


if __name__ == "__main__":
    typer.run(main)
