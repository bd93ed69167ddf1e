"""How soon a what-if answers, and how long it keeps the window waiting.

Run: python -m tsim.apps.bench.what_if
"""

import statistics
import time
from itertools import pairwise
from typing import Annotated

import typer

from tsim.apps import options
from tsim.constants import FRAME_RATE
from tsim.lab.history import COMPUTER
from tsim.lab.slices import Sliced
from tsim.lab.what_if import spread, what_if
from tsim.lab.workbench import Workbench
from tsim.stage.stage import Stage
from tsim.vehicle.setup import CarSetup

KEY = "drivetrain.front_share"


def answer(bench: Workbench, copies: int, same_inputs: bool) -> tuple[float, float]:
    """Seconds from the question to the answer, building included; and those of the longest slice."""
    values, times = spread(KEY, 0, 1, copies), [time.perf_counter()]
    work = Sliced(
        what_if(
            bench.stage,
            bench.setup,
            bench.section(),
            KEY,
            values,
            same_inputs=same_inputs,
            device=bench.device,
        )
    )
    outcome = None
    while outcome is None:
        outcome = work.advance(0)
        times.append(time.perf_counter())
    return times[-1] - times[0], max(later - earlier for earlier, later in pairwise(times))


def main(
    stage: options.StageName = "forest",
    device: options.Device = "auto",
    repeats: Annotated[int, typer.Option(min=1)] = 5,
) -> None:
    """Drive for 20 s, then time what-ifs over the last 10."""
    bench = Workbench(Stage.load(stage), CarSetup.load("rally_awd"), device)
    for _ in range(20 * FRAME_RATE):
        bench.step(COMPUTER)
    answer(bench, 64, False)
    options.out.print(
        f"{bench.section().seconds:.0f} s of {stage} on {bench.sim.device}; medians of {repeats}"
    )
    options.out.print("copies  driver       answer s  longest slice ms")
    for copies, same_inputs in ((64, False), (64, True), (512, False)):
        runs = [answer(bench, copies, same_inputs) for _ in range(repeats)]
        whole, longest = map(statistics.median, zip(*runs, strict=True))
        driver = "same inputs" if same_inputs else "computer"
        options.out.print(f"{copies:6}  {driver:11} {whole:9.3f} {1000 * longest:17.1f}")


if __name__ == "__main__":
    typer.run(main)
