"""The game's own work for one picture, which is `tsim bench frame`.

`python -m tsim.apps.bench.frame MINUTES` instead watches its memory over a long run.

It needs a display; on a server, put `xvfb-run` before it. Four players and four opponents race, all driven
by the computer, with the panel open, and with tape, flags and stones, whose process runs meanwhile.
"""

import itertools
import os
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import typer

import tsim
from tsim.apps import options
from tsim.compute.runtime import device as devices
from tsim.constants import FRAME
from tsim.game.plan import Plan
from tsim.ui.window.opening import open_window

if TYPE_CHECKING:
    from tsim.ui.game.race_screen import RaceScreen
    from tsim.ui.session import Session

LENGTHS = (3, 30)
"""km."""
ROUNDS, FRAMES = 10, 120
"""The stages take turns, so that a change in the machine's speed falls on both."""
SIZES = ((800, 450), (640, 480), (900, 400), (560, 420))


def race_on(session: "Session", stage: tsim.Stage) -> "RaceScreen":
    from tsim.ui.game.race_screen import RaceScreen

    plan = Plan(stage, (tsim.CarSetup.load("rally_awd"),), players=4, opponents=4)
    screen: RaceScreen = RaceScreen(session, plan, menu=lambda: screen)
    return go(screen)


def decorated(window: Any, stage: tsim.Stage) -> "RaceScreen":
    """A race in a session of its own, once the process that moves its tape and flags is at work."""
    from tsim.ui.session import Session

    session = Session(window)
    screen = race_on(session, stage)
    while session.decoration_process.shown is None:
        if session.decoration_process.fault:
            raise tsim.DeviceError(session.decoration_process.fault)
        window.begin_frame()
        screen.frame(0)
        window.end_frame()
        time.sleep(0.1)
    return screen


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


def time_frames(session: Any, rounds: int) -> list[dict[str, Any]]:
    """With the rasteriser and the readback left out, and at full detail."""
    from imgui_bundle import imgui

    window = session.window
    triangles: list[int] = []
    window.display_target.present = lambda vertices, *_: triangles.append(len(vertices) // 3)
    window.governor.observe = lambda seconds: None
    seen: dict[tuple[int, str], list[float]] = defaultdict(list)
    screens: dict[int, Any] = {
        km: decorated(window, tsim.Stage.generate(1, length=1000 * km)) for km in LENGTHS
    }
    for km, screen in screens.items():
        screen.advance = timed(screen.advance, seen[km, "physics"])
        screen._renderer.draw = timed(screen._renderer.draw, seen[km, "listing"])
    for _, (km, screen), _ in itertools.product(range(rounds), screens.items(), range(FRAMES)):
        began = time.perf_counter()
        window.begin_frame()
        screen.frame(FRAME)
        imgui.render()
        seen[km, "frame"].append(time.perf_counter() - began)
        seen[km, "triangles"].append(triangles.pop())

    rows = []
    for km in LENGTHS:
        physics, listing, frame = (1e3 * np.array(seen[km, part]) for part in ("physics", "listing", "frame"))
        parts = {"physics": physics, "triangle_list": listing, "panel_and_hud": frame - physics - listing}
        row = {f"{name}_ms": np.median(times) for name, times in (parts | {"frame": frame}).items()}
        row |= {"95th_centile_ms": np.percentile(frame, 95), "triangles": np.median(seen[km, "triangles"])}
        rows.append({"stage_km": km} | row)
        screens[km]._session.close()
    return rows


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


@contextmanager
def _session(device: str, renderer: str) -> Iterator["Session"]:
    devices.start(device)
    with tempfile.TemporaryDirectory() as home, open_window("tsim benchmark", renderer=renderer) as window:
        from tsim.ui.session import Session

        os.environ["TSIM_HOME"] = home
        session = Session(window)
        with closing(session):
            yield session


def measure(device: str, quick: bool) -> list[dict[str, Any]]:
    with _session(device, "auto") as session:
        return time_frames(session, 1 if quick else ROUNDS)


def main(minutes: float, device: options.Device = "cpu", renderer: options.Renderer = "auto") -> None:
    """Run the whole game for so many minutes, and print the memory in use."""
    with _session(device, renderer) as session:
        soak(session, minutes)


if __name__ == "__main__":
    typer.run(main)
