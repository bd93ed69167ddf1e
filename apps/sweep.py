"""`tsim sweep`: time every combination of some setup values."""

import math
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Option

from tsim.apps import jobs, options
from tsim.apps.stage_loading import load_stage
from tsim.constants import CHECK_SEEDS, MAX_REPEATS, MAX_SEED
from tsim.io.arguments import whole_number
from tsim.lab import ranges, trials
from tsim.lab.sampling import grid, sobol
from tsim.lab.significance import Gain, standard_error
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
    min_radius: options.MinRadius = None,
    laps: jobs.Laps = 1,
    out: Annotated[
        Path | None, Option(metavar="CSV", help="By default sweep.csv, or a free name like it.")
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="PNG", help="Or .svg or .pdf. By default beside the CSV.")
    ] = None,
    repeats: Annotated[int, Option(help="Runs of each setup, each with another driver and road.")] = 4,
    scheduler: jobs.Scheduler = None,
    batch: jobs.Batch = None,
    device: options.Device = "auto",
    seed: Annotated[int, Option(help="Picks the drivers, who drive every setup, and the samples.")] = 0,
    json: options.Json = False,
) -> None:
    """Time every combination of some setup values on a stage. If it is stopped, the same command resumes.

    Example: tsim sweep rally_awd --vary brakes.bias=0.4:0.8:21 --vary gearbox.final_drive=3:6:16
    """
    setup = CarSetup.load(car)
    varied = ranges.parse(vary, setup)
    whole_number("--seed", seed, 0, MAX_SEED)
    values = grid(varied) if samples is None else sobol(varied, samples, seed)
    likely = out or jobs.unused("sweep", ".csv", ".png")
    options.check_output("--out", likely, (".csv",), car, stage)
    options.check_output("--plot", plot or likely.with_suffix(".png"), (".png", ".svg", ".pdf"), car, stage)
    ground, keys = load_stage(stage, route, scale, min_radius, [setup]), tuple(each.key for each in varied)
    trial = trials.Trial.of(ground, setup, keys, laps)

    # The last setup is the car as it is.
    count, first = whole_number("--repeats", repeats, 2, MAX_REPEATS), seed << 30
    unchanged = np.array([setup[key] for key in keys], float)
    runs = trials.Runs.crossed(np.vstack([values, unchanged]), first + np.arange(count))
    name, so_far = trials.fingerprint(trial, runs), likely.with_suffix(".partial.csv")
    with jobs.running(likely, name, len(runs) + 2 * CHECK_SEEDS, device, scheduler, batch) as job:
        try:
            results = job.run(trial, runs).reshape(-1, count)
            found = Sweep.of(varied, values, results[:-1])
            found.try_ramp_steer(setup, device)
            # The best of many is partly lucky, so it meets the unchanged car again, with other drivers.
            winner = values[found.ranking()[0]]
            rematch = trials.Runs.crossed(
                np.stack([unchanged, winner]), first + count + np.arange(CHECK_SEEDS)
            )
            gain = Gain.of(*trials.costs(job.run(trial, rematch), trial.time_limit).reshape(2, -1))
        except KeyboardInterrupt:
            results, known = (each.reshape(-1, count)[:-1] for each in job.journal.recall(name, len(runs)))
            if (whole := known.all(axis=1)).any():
                Sweep.of(varied, values[whole], results[whole]).write(so_far)
                jobs.say(f"Wrote the rows so far to {so_far}")
            raise
        baseline, error = float(results["time"][-1].mean()), float(standard_error(results["time"][-1]))
        verdict = (
            f"The best gains {gain}"
            if gain.clear
            else "No clear difference between the best and the unchanged car"
        )
        with jobs.claiming(out, "sweep", ".csv", ".png") as out:
            found.write(out)
        plot = plot or out.with_suffix(".png")
        found.plot(plot, f"{setup.name} on {ground.name}\n{verdict}", baseline)
    so_far.unlink(missing_ok=True)
    jobs.say(f"Wrote {out} and {plot}")

    best = [found.row(index) for index in found.ranking()[:_LISTED]]
    finished = int(np.isfinite(found.results["time"]).sum())
    if json:
        figures = {"setups": len(values), "finished": finished, "baseline_time_s": round(baseline, 3)}
        verdicts = {
            "clear": gain.clear,
            "gain_s": gain.seconds,
            "gain_error_s": gain.error,
        }
        options.print_json(figures | verdicts | {"best": best, "out": str(out), "plot": str(plot)})
    else:
        takes = f"takes {baseline:.2f} ± {error:.2f} s" if math.isfinite(baseline) else "does not finish"
        title = (
            f"{finished:,} of {len(values):,} setups finish {ground.name}. Unchanged, {setup.name} {takes}."
        )
        warning = " But it spins in the ramp steer, or nearly." * best[0]["spins"]
        options.out.print(
            f"{title} The best:\n{_table(best)}\n{verdict}, over {CHECK_SEEDS} further drivers.{warning}",
            soft_wrap=True,
        )


def _table(rows: list[dict[str, Any]]) -> str:
    names = [name for name in rows[0] if name not in ("finished", "spins")]
    columns = [[name, *("-" if row[name] is None else f"{row[name]:g}" for row in rows)] for name in names]
    padded = [[cell.rjust(2 + max(map(len, column))) for cell in column] for column in columns]
    return "\n".join("".join(line) for line in zip(*padded, strict=True))
