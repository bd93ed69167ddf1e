"""`tsim sweep`: time every combination of some setup values."""

import math
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Option

from tsim.apps import jobs, options
from tsim.apps.stage_loading import load_stage
from tsim.constants import MAX_SEED
from tsim.io.arguments import whole_number
from tsim.lab import ranges, trials
from tsim.lab.sampling import grid, sobol
from tsim.lab.sweep import Sweep
from tsim.vehicle.setup import CarSetup

_LISTED = 5


def sweep(
    car: jobs.Car = "rally_awd",
    *,
    vary: Annotated[
        list[str], Option(metavar="KEY=LOW:HIGH:COUNT", help="Or KEY=A,B,C. Repeat it for each key.")
    ],
    samples: Annotated[
        int | None, Option(help="Try this many Sobol points in place of the grid. COUNT may be left out.")
    ] = None,
    stage: options.StageName = "forest",
    route: options.Route = None,
    scale: options.Scale = 1.0,
    laps: jobs.Laps = 1,
    out: Annotated[
        Path | None, Option(metavar="CSV", help="By default sweep.csv, or a free name like it.")
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="PNG", help="Or .svg or .pdf. By default beside the CSV.")
    ] = None,
    scheduler: jobs.Scheduler = None,
    batch: jobs.Batch = None,
    device: options.Device = "auto",
    seed: Annotated[int, Option(help="Picks the driver, who drives every setup, and the samples.")] = 0,
    json: options.Json = False,
) -> None:
    """Time every combination of some setup values on a stage. If it is stopped, the same command resumes.

    Example: tsim sweep rally_awd --vary brakes.bias=0.4:0.8:21 --vary gearbox.final_drive=3:6:16
    """
    setup, varied = CarSetup.load(car), ranges.parse(vary)
    whole_number("--seed", seed, 0, MAX_SEED)
    values = grid(varied) if samples is None else sobol(varied, samples, seed)
    likely = out or jobs.unused("sweep", ".csv", ".png")
    options.check_output("--out", likely, (".csv",), car, stage)
    options.check_output("--plot", plot or likely.with_suffix(".png"), (".png", ".svg", ".pdf"), car, stage)
    ground, keys = load_stage(stage, route, scale), tuple(each.key for each in varied)
    trial = trials.Trial.of(ground, setup, keys, laps)

    # The last run is the car as it is.
    runs = trials.Runs(np.vstack([values, [setup[key] for key in keys]]), np.full(len(values) + 1, seed))
    name, so_far = trials.fingerprint(trial, runs), likely.with_suffix(".partial.csv")
    with jobs.running(likely, name, len(runs), device, scheduler, batch) as job:
        try:
            results = job.run(trial, runs)
        except KeyboardInterrupt:
            results, known = (each[:-1] for each in job.journal.recall(name, len(runs)))
            if known.any():
                Sweep(varied, values[known], results[known]).write(so_far)
                jobs.say(f"Wrote the rows so far to {so_far}")
            raise
        found, baseline = Sweep(varied, values, results[:-1]), float(results["time"][-1])
        with jobs.claiming(out, "sweep", ".csv", ".png") as out:
            found.write(out)
        plot = plot or out.with_suffix(".png")
        found.plot(plot, f"{setup.name} on {ground.name}", baseline)
    so_far.unlink(missing_ok=True)
    jobs.say(f"Wrote {out} and {plot}")

    best = [found.row(index) for index in found.ranking()[:_LISTED]]
    finished = int(np.isfinite(found.results["time"]).sum())
    if json:
        figures = {"setups": len(values), "finished": finished, "baseline_time_s": round(baseline, 3)}
        options.print_json(figures | {"best": best, "out": str(out), "plot": str(plot)})
    else:
        unchanged = f"takes {baseline:.2f} s" if math.isfinite(baseline) else "does not finish"
        title = f"{finished:,} of {len(values):,} setups finish {ground.name}."
        options.out.print(
            f"{title} Unchanged, {setup.name} {unchanged}. The best:\n{_table(best)}", soft_wrap=True
        )


def _table(rows: list[dict[str, Any]]) -> str:
    names = [name for name in rows[0] if name != "finished"]
    columns = [[name, *("-" if row[name] is None else f"{row[name]:g}" for row in rows)] for name in names]
    padded = [[cell.rjust(2 + max(map(len, column))) for cell in column] for column in columns]
    return "\n".join("".join(line) for line in zip(*padded, strict=True))
