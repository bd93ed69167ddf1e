"""`tsim replay`: watch a race again, or film it."""

import math
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from rich.progress import Progress
from typer import Argument, Option

from tsim.apps import options
from tsim.apps.windowed import compiling
from tsim.errors import InputError

if TYPE_CHECKING:
    from tsim.game.director import Director


def replay(
    file: Annotated[Path, Argument(metavar="FILE", help="A replay that tsim rally saved.")],
    follow: Annotated[int, Option(help="The car to watch, from 0 in the order of the grid.")] = 0,
    camera: Annotated[str, Option(help="chase, high, bonnet, roadside or orbit.")] = "chase",
    start: Annotated[float, Option(help="Seconds into the race at which to begin.")] = 0.0,
    video: Annotated[Path | None, Option(metavar="MP4", help="Write a video, and open no window.")] = None,
    end: Annotated[float | None, Option(help="Seconds into the race at which the video ends.")] = None,
    size: Annotated[str, Option(help="Of the video, in pixels.")] = "1280x720",
    renderer: options.Renderer = "auto",
    frames: options.Frames = None,
    screenshot: options.Screenshot = None,
) -> None:
    """Watch a replay, or export it as a video.

    Space plays and pauses, left and right skip, up and down change car, C changes camera and H hides the HUD.

    Example: tsim replay race.replay --camera roadside --video race.mp4
    """
    from tsim.compute.runtime import device as devices
    from tsim.game.director import Director
    from tsim.game.replay import Replay

    recording = Replay.load(file)
    devices.start(small=True)
    if not 0 <= start <= recording.duration:
        raise InputError(
            f"--start must be from 0 to {recording.duration:.1f} s, the replay's length, not {start:g}"
        )
    if end is not None and not end > start:
        raise InputError(f"--end must come after --start, at {start:g} s")
    director = Director(recording, recording.stage(str(file)), follow, camera)
    if video:
        _film(director, video, start, min(end or math.inf, recording.duration), size, renderer)
        return
    from tsim.ui.window.opening import open_window

    with open_window("tsim replay", renderer=renderer, frames=frames, screenshot=screenshot) as window:
        from tsim.ui.game.replay_screen import ReplayScreen
        from tsim.ui.session import Session

        session = Session(window)
        session.run(lambda: ReplayScreen(session, director, window.close, start))


def _film(director: "Director", path: Path, start: float, end: float, size: str, renderer: str) -> None:
    from contextlib import closing

    import numpy as np

    from tsim.ui.window.offscreen import VIDEO_RATE, Offscreen, write_video

    if not (sides := re.fullmatch(r"(\d{1,5})\s*[x×]\s*(\d{1,5})", size.strip().lower())):
        raise InputError(f'--size must be a width and a height, such as 1280x720, not "{size}"')
    times = start + np.arange(max(round((end - start) * VIDEO_RATE), 1)) / VIDEO_RATE
    with compiling("Getting ready"):
        director.renderer.warm_up()
    with (
        closing(Offscreen((int(sides[1]), int(sides[2])), renderer, fine=True)) as camera,
        Progress(console=options.notes, transient=True, disable=not options.notes.is_terminal) as bar,
    ):
        task = bar.add_task("Filming", total=len(times))
        write_video(path, director, times, camera, lambda: bar.advance(task))
    options.notes.print(f"Wrote {path}", soft_wrap=True)
