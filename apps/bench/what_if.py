"""How soon a what-if answers, and how long it keeps the window waiting."""

import statistics
import time
from itertools import pairwise
from typing import Any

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
    question = bench.stage, bench.setup, bench.section(), KEY, values
    work = Sliced(what_if(*question, same_inputs=same_inputs, device=bench.device))
    outcome = None
    while outcome is None:
        outcome = work.advance(0)
        times.append(time.perf_counter())
    return times[-1] - times[0], max(later - earlier for earlier, later in pairwise(times))


def measure(device: str, quick: bool) -> list[dict[str, Any]]:
    """Drive for 20 s, then time what-ifs over the last 10."""
    bench = Workbench(Stage.load("forest"), CarSetup.load("rally_awd"), device)
    for _ in range(20 * FRAME_RATE):
        bench.step(COMPUTER)
    answer(bench, 64, False)
    rows = []
    for copies, same_inputs in ((64, False), (64, True), (512, False)):
        runs = [answer(bench, copies, same_inputs) for _ in range(1 if quick else 5)]
        whole, longest = map(statistics.median, zip(*runs, strict=True))
        driver = "same inputs" if same_inputs else "computer"
        rows.append(
            {"copies": copies, "driver": driver, "answer_s": whole, "longest_slice_ms": 1000 * longest}
        )
    return rows
