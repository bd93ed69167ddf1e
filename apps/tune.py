"""`tsim tune`: change a car as it drives, and see why it behaves as it does."""

from typing import Annotated

from typer import Argument, Option

from tsim.apps import logs, options
from tsim.apps.stage_loading import load_stage
from tsim.apps.windowed import saving


def tune(
    car: Annotated[str, Argument(metavar="[CAR]", help="A preset, or a .toml file.")] = "rally_awd",
    stage: options.StageName = "proving_ground",
    log: Annotated[str | None, Option(metavar="FILE", help="Lay a log over the telemetry.")] = None,
    channel: logs.Channels = None,
    route: options.Route = None,
    scale: options.Scale = 1.0,
    min_radius: options.MinRadius = None,
    device: options.Device = "auto",
    seed: options.Seed = 0,
    mute: options.Mute = False,
    renderer: options.Renderer = "auto",
    frames: options.Frames = None,
    screenshot: options.Screenshot = None,
) -> None:
    """Tune a car as it drives: sliders, telemetry, rewind, A against B, and what if.

    Drive with W, A, S, D and Space, or press G and the computer will. Hold B to rewind.

    Example: tsim tune my_car.toml --stage forest
    """
    from tsim.compute.runtime import device as devices
    from tsim.lab.workbench import Workbench
    from tsim.ui.tuner.draft import Draft
    from tsim.ui.window.opening import open_window

    draft = Draft(car)
    road = load_stage(stage, route, scale, min_radius, [draft.setup])
    logged = logs.on_stage(log, channel, road)
    options.notes.print(f"Simulating on {devices.start(device, small=True)}")
    with (
        saving(),
        open_window(
            "tsim tune", (1600, 900), renderer=renderer, frames=frames, screenshot=screenshot
        ) as window,
    ):
        from tsim.ui.session import Session
        from tsim.ui.tuner.screen import TuneScreen

        session = Session(window, muted=mute)
        try:
            session.run(
                lambda: TuneScreen(session, draft, Workbench(road, draft.setup, device, seed, logged))
            )
        finally:
            draft.keep_safe()
    for remark in draft.remarks:
        options.notes.print(remark, soft_wrap=True)
    if draft.unsaved and not draft.remarks:
        options.notes.print("The unsaved changes are kept, for the next time that you tune this car.")
