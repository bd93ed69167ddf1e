"""What the commands that read a log share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from tsim.apps import options
from tsim.errors import InputError

if TYPE_CHECKING:
    from tsim.lab.fitting.windows import Windows
    from tsim.lab.log_on_stage import LogOnStage
    from tsim.logs.log import Log
    from tsim.stage.stage import Stage
    from tsim.vehicle.setup import CarSetup

LogFile = Annotated[str, Argument(metavar="LOG", help="A CSV or VBO file.")]
Channels = Annotated[
    list[str] | None,
    Option(metavar="NAME=COLUMN", help='The log\'s column for a channel, as in speed="V [km/h]". Repeat it.'),
]
SteeringRatio = Annotated[
    float | None, Option(help="The log's steering over the road wheels' angle. By default the log tells.")
]
Plot = Annotated[Path | None, Option(metavar="PNG", help="Draw the car over the log: .png, .svg or .pdf.")]


def load_log(path: str, channels: list[str] | None) -> "Log":
    """With its notes on standard error."""
    from tsim.logs.log import Log

    pairs = [text.partition("=") for text in channels or ()]
    for name, _, column in pairs:
        if not column.strip():
            raise InputError(f"--channel {name}: write NAME=COLUMN, such as speed=GPS_Speed")
    log = Log.load(path, {name.strip(): column.strip() for name, _, column in pairs})
    for note in log.notes:
        options.notes.print(note, soft_wrap=True)
    return log


def load_windows(path: str, channels: list[str] | None, ratio: float | None, setup: "CarSetup") -> "Windows":
    from tsim.lab.fitting.windows import cut

    if ratio is not None and not 0.01 <= ratio <= 100:
        raise InputError(f"--steering-ratio must be from 0.01 to 100, not {ratio:g}")
    notes: list[str] = []
    windows = cut(load_log(path, channels), setup, ratio, notes)
    for note in notes:
        options.notes.print(note, soft_wrap=True)
    return windows


def on_stage(path: str | None, channels: list[str] | None, stage: "Stage") -> "LogOnStage | None":
    from tsim.lab.log_on_stage import locate

    return None if path is None else locate(load_log(path, channels), stage)


def errors_text(figures: dict[str, float]) -> str:
    sideslip = f" and {figures['sideslip_rms_deg']:.2f}° of sideslip" if "sideslip_rms_deg" in figures else ""
    return f"{figures['yaw_rate_rms_deg_per_s']:.2f} °/s of yaw rate{sideslip}"
