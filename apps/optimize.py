"""`tsim optimize`: search for a faster setup."""

import math
from pathlib import Path
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from typer import Option

from tsim.apps import jobs, options
from tsim.apps.stage_loading import load_stage
from tsim.constants import MAX_GENERATIONS, MAX_POPULATION, MAX_REPEATS, MAX_SEED
from tsim.io.arguments import whole_number
from tsim.lab import optimize as lab
from tsim.lab import ranges, trials
from tsim.lab.significance import Gain, standard_error
from tsim.vehicle.setup import CarSetup, spec_of


def optimize(
    car: jobs.Car = "rally_awd",
    vary: Annotated[
        list[str] | None,
        Option(
            metavar="KEY=LOW:HIGH", help="Or KEY alone. Repeat it. By default, what a mechanic could change."
        ),
    ] = None,
    stage: options.StageName = "forest",
    route: options.Route = None,
    scale: options.Scale = 1.0,
    min_radius: options.MinRadius = None,
    laps: jobs.Laps = 1,
    out: Annotated[
        Path | None, Option(metavar="TOML", help="By default CAR_STAGE.toml, or a free name like it.")
    ] = None,
    generations: Annotated[int, Option(help="Rounds of the search.")] = 60,
    population: Annotated[int, Option(help="Candidates in a round.")] = 64,
    repeats: Annotated[int, Option(help="Runs of each candidate, each with another driver and road.")] = 3,
    scheduler: jobs.Scheduler = None,
    batch: jobs.Batch = None,
    device: options.Device = "auto",
    seed: Annotated[int, Option(help="Varies the search and its drivers.")] = 0,
    json: options.Json = False,
) -> None:
    """Search for a setup that is faster on a stage. If it is stopped, the same command resumes.

    Example: tsim optimize rally_rwd --stage snow --out snow.toml
    """
    setup = CarSetup.load(car)
    varied = ranges.parse(vary, setup) if vary else lab.adjustable(setup)
    lab.check(varied, setup)
    budget = lab.Budget(
        whole_number("--generations", generations, 1, MAX_GENERATIONS),
        whole_number("--population", population, 4, MAX_POPULATION),
        whole_number("--repeats", repeats, 1, MAX_REPEATS),
        len(varied),
    )
    whole_number("--seed", seed, 0, MAX_SEED)
    stem = f"{setup.name}_{Path(stage).stem}"
    likely = out or jobs.unused(stem, ".toml")
    options.check_output("--out", likely, (".toml",), car, stage)
    ground = load_stage(stage, route, scale, min_radius, [setup])
    trial = trials.Trial.of(ground, setup, lab.timed_keys(varied), laps)

    def report(generation: int, seconds: float) -> None:
        if generation == 1 or generation % 5 == 0:
            jobs.say(f"Generation {generation} of {generations}: {seconds:.2f} s")

    # More generations carry on from the same journal.
    limits = np.array([(each.low, each.high) for each in varied])
    name = trials.fingerprint(trial, trials.Runs(limits, np.array([seed, population, repeats])))
    with jobs.running(likely, name, budget.runs, device, scheduler, batch) as job:
        found = lab.Search(job, trial, varied, setup, seed, device).run(budget, report)
        with jobs.claiming(out, stem, ".toml") as out:
            setup.replace(found.changes).save(out)
    jobs.say(f"Wrote {out}")

    before, after = _mean_time(found.baseline), _mean_time(found.best)
    if json:
        figures = {"baseline_time_s": before, "best_time_s": after, "gain": 1 - after / before}
        checks = {"check_runs": len(found.best), "finished": _finished(found.best)}
        checks["recoveries"] = int(found.best["recoveries"].sum())
        checks["clear"] = found.gain.clear
        effects = {key: _effect(found.effects.get(key)) for key in found.changes}
        options.print_json(figures | checks | {"changes": found.changes, "effects": effects, "out": str(out)})
        return
    lines = [f"{setup.name} on {ground.name}, over {len(found.best)} drivers that the search never met"]
    lines.append(f"  unchanged  {_record(found.baseline)}")
    if found.changes:
        faster = f": {1 - after / before:.1%} faster, or {found.gain}" if after < before else ""
        lines += [
            f"  best       {_record(found.best)}{faster}",
            "What each change is worth, beside the others:",
        ]
    else:
        reason = (
            "Each of the best setups spins in the ramp steer" if found.all_spin else "No clear difference"
        )
        lines.append(f"  {reason}, so the file holds the setup as it was")
    for key, value in found.changes.items():
        effect = found.effects.get(key)
        worth = (
            "the wings' drag"
            if effect is None
            else f"{effect}{'' if effect.clear else ', no clear difference'}"
        )
        lines.append(f"  {key:<34}{setup[key]:>8g} to {f'{value:g} {spec_of(key).unit}':<15}{worth}")
    options.out.print("\n".join(lines), soft_wrap=True)


def _effect(gain: Gain | None) -> dict[str, float]:
    """The drag that comes with a wing has none of its own: it is counted in the wing's."""
    return {"gain_s": gain.seconds if gain else 0.0, "error_s": gain.error if gain else 0.0}


def _finished(results: NDArray) -> int:
    return int(np.isfinite(results["time"]).sum())


def _mean_time(results: NDArray) -> float:
    """Of those that finished."""
    return float(np.nanmean(results["time"])) if _finished(results) else math.nan


def _record(results: NDArray) -> str:
    faults = {"did not finish": len(results) - _finished(results), "recoveries": results["recoveries"].sum()}
    finishers = results["time"][np.isfinite(results["time"])]
    time = [f"{_mean_time(results):.2f} ± {standard_error(finishers):.2f} s"] if _finished(results) else []
    return ", ".join(time + [f"{count:g} {fault}" for fault, count in faults.items() if count])
