"""`tsim replay`: watch a race again, or film it."""

import math
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from rich.progress import Progress
from typer import Argument, Option

from tsim.apps import options
from tsim.apps.windowed import compiling
from tsim.constants import FRAME_RATE
from tsim.errors import InputError

if TYPE_CHECKING:
    from tsim.game.director import Director


def replay(
    file: Annotated[Path, Argument(metavar="FILE", help="A replay that tsim rally saved.")],
    follow: Annotated[int, Option(help="The car to watch, from 0 in the order of the grid.")] = 0,
    camera: Annotated[str, Option(help="chase, high, bonnet, roadside or orbit.")] = "chase",
    start: Annotated[float, Option(help="Seconds into the race at which to begin.")] = 0.0,
    video: Annotated[Path | None, Option(metavar="MP4", help="Write a video, and open no window.")] = None,
    audio: Annotated[Path | None, Option(metavar="WAV", help="Write the sound, and open no window.")] = None,
    end: Annotated[float | None, Option(help="Seconds into the race at which those end.")] = None,
    mute: options.Mute = False,
    size: Annotated[str, Option(help="Of the video, in pixels.")] = "1280x720",
    renderer: options.Renderer = "auto",
    frames: options.Frames = None,
    screenshot: options.Screenshot = None,
) -> None:
    """Watch a replay, or export it as a video or as sound.

    Space plays and pauses, left and right skip, up and down change car, C changes camera and H hides the HUD.

    Example: tsim replay race.replay --camera roadside --video race.mp4
    """
    from tsim.compute.runtime import device as devices
    from tsim.game.director import Director
    from tsim.game.replay import Replay

    options.check_output("--audio", audio, (".wav",), str(file))
    if audio and mute:
        raise InputError("--audio writes the sound, so it cannot go with --mute")
    recording = Replay.load(file)
    devices.start(small=True)
    if not 0 <= start <= recording.duration:
        raise InputError(
            f"--start must be from 0 to {recording.duration:.1f} s, the replay's length, not {start:g}"
        )
    if end is not None and not end > start:
        raise InputError(f"--end must come after --start, at {start:g} s")
    director = Director(recording, recording.stage(str(file)), follow, camera)
    end = min(end or math.inf, recording.duration)
    if audio:
        _write_sound(director, audio, start, end)
    if video:
        _film(director, video, start, end, size, renderer, mute)
    if audio or video:
        return
    from tsim.ui.window.opening import open_window

    with open_window("tsim replay", renderer=renderer, frames=frames, screenshot=screenshot) as window:
        from tsim.ui.game.replay_screen import ReplayScreen
        from tsim.ui.session import Session

        session = Session(window, muted=mute)
        session.run(lambda: ReplayScreen(session, director, window.close, start))


def _write_sound(director: "Director", path: Path, start: float, end: float) -> None:
    from tsim.game.soundtrack import write_sound

    with Progress(console=options.notes, transient=True, disable=not options.notes.is_terminal) as bar:
        task = bar.add_task("Making the sound", total=(end - start) * FRAME_RATE)
        write_sound(path, director, start, end, lambda: bar.advance(task))
    options.notes.print(f"Wrote {path}", soft_wrap=True)


def _film(
    director: "Director", path: Path, start: float, end: float, size: str, renderer: str, mute: bool
) -> None:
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
        write_video(path, director, times, camera, lambda: bar.advance(task), muted=mute)
    options.notes.print(f"Wrote {path}", soft_wrap=True)
