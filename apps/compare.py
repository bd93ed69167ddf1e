"""`tsim compare`: drive a car by a log, and see how far the two part."""

from typing import Annotated

from typer import Argument

from tsim.apps import logs, options
from tsim.compute.runtime import device as devices
from tsim.constants import FRAME
from tsim.lab.fitting import plots, rig
from tsim.vehicle.setup import CarSetup


def compare(
    car: Annotated[str, Argument(metavar="CAR", help="A preset or a setup file.")],
    log: logs.LogFile,
    channel: logs.Channels = None,
    steering_ratio: logs.SteeringRatio = None,
    plot: logs.Plot = None,
    device: options.Device = "auto",
    json: options.Json = False,
) -> None:
    """Drive a car by a log's steering and speed, and give its errors in yaw rate and sideslip.

    Example: tsim compare my_car.toml session.csv --plot session.png
    """
    options.check_output("--plot", plot, (".png", ".svg", ".pdf"), car, log)
    setup = CarSetup.load(car)
    windows = logs.load_windows(log, channel, steering_ratio, setup)
    driven = rig.drive(setup, windows, {}, devices.start(device, small=True).name)
    figures, seconds = rig.figures(windows, driven), round(float(windows.scored.sum()) * FRAME, 1)
    verdict = f"Over {seconds:g} s, {setup.name} misses the log by {logs.errors_text(figures)} (RMS)"
    if plot:
        plots.plot(windows, {setup.name: driven}, verdict, plot)
        options.notes.print(f"Wrote {plot}", soft_wrap=True)
    if json:
        options.print_json(figures | {"seconds": seconds})
    else:
        options.out.print(verdict, soft_wrap=True)
