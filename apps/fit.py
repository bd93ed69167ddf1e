"""`tsim fit`: find the setup that drives as a log does."""

from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Argument, Option

from tsim.apps import jobs, logs, options
from tsim.constants import FRAME, MAX_GENERATIONS, MAX_SEED
from tsim.errors import InputError
from tsim.io.arguments import whole_number
from tsim.lab import optimize, ranges, trials
from tsim.lab.fitting import plots, rig, search
from tsim.vehicle.setup import CarSetup, spec_of


def fit(
    car: Annotated[
        str, Argument(metavar="CAR", help="A preset or a setup file, with what is known of the car.")
    ],
    log: logs.LogFile,
    channel: logs.Channels = None,
    steering_ratio: logs.SteeringRatio = None,
    vary: Annotated[
        list[str] | None,
        Option(
            metavar="KEY", help="Or KEY=LOW:HIGH. Repeat it. By default, what a spec sheet does not give."
        ),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="TOML", help="By default CAR_LOG.toml, or a free name like it.")
    ] = None,
    plot: logs.Plot = None,
    generations: Annotated[int, Option(help=f"Rounds of {search.POPULATION} candidate cars.")] = 80,
    scheduler: jobs.Scheduler = None,
    batch: jobs.Batch = None,
    device: options.Device = "auto",
    seed: Annotated[int, Option(help="Varies the search.")] = 0,
    json: options.Json = False,
) -> None:
    """Fit a car to the first two thirds of a log, and judge it by the rest. If it is stopped, it resumes.

    Example: tsim fit my_car.toml session.csv --out fitted.toml --plot fitted.png
    """
    setup, stem = CarSetup.load(car), f"{Path(car).stem}_{Path(log).stem}"
    whole_number("--generations", generations, 1, MAX_GENERATIONS)
    whole_number("--seed", seed, 0, MAX_SEED)
    likely = out or jobs.unused(stem, ".toml")
    options.check_output("--out", likely, (".toml",), car, log)
    options.check_output("--plot", plot, (".png", ".svg", ".pdf"), car, log)
    windows = logs.load_windows(log, channel, steering_ratio, setup)
    if len(windows) < 3:
        raise InputError(
            f"{log}: has too little driving to fit a car to: it needs {3 * len(windows.time) * FRAME:.0f} s"
        )
    usual = {each.key: each for each in search.unknowns(setup, windows)}
    asked = zip(vary or (), ranges.parse(vary or (), setup), strict=True)
    varied = [each if "=" in text else usual.get(each.key, each) for text, each in asked] or list(
        usual.values()
    )
    optimize.check(varied, setup)
    fitted, spared = search.split(windows)
    trial = search.trial_of(setup, fitted, varied)

    def report(generation: int, misfit: float) -> None:
        if generation == 1 or generation % 10 == 0:
            jobs.say(f"Generation {generation} of {generations}: misfit {misfit:.3f}")

    limits = np.array([(each.low, each.high) for each in varied])
    name, runs = (
        trials.fingerprint(trial, trials.Runs(limits, np.array([seed]))),
        generations * search.POPULATION,
    )
    with jobs.running(likely, name, runs, device, scheduler, batch, rig.RESULT) as job:
        found = search.Search(trial, varied, setup, device).run(job, generations, seed, report)
        with jobs.claiming(out, stem, ".toml") as out:
            setup.replace(found.changes).save(out)
    jobs.say(f"Wrote {out}")

    cars = {"as it was": setup, "fitted": setup.replace(found.changes)}
    driven = {label: rig.drive(each, spared, {}, device) for label, each in cars.items()}
    before, after = (rig.figures(spared, each) for each in driven.values())
    if plot:
        plots.plot(
            spared,
            driven,
            f"On the part that it was not fitted to, it misses by {logs.errors_text(after)}",
            plot,
        )
        jobs.say(f"Wrote {plot}")
    if json:
        options.print_json(vars(found) | {"before": before, "after": after, "out": str(out)})
        return
    lines = [
        f"On the last {spared.scored.sum() * FRAME:.0f} s, which it was not fitted to, the car misses by"
    ]
    lines += [f"  before  {logs.errors_text(before)}", f"  after   {logs.errors_text(after)}"]
    for key, value in found.changes.items():
        error = float(f"{found.errors[key]:.1g}")
        lines.append(f"  {key:<34}{setup[key]:>8.4g} to {value:g} ± {error:g} {spec_of(key).unit}".rstrip())
    if len(found.undetermined) == len(varied):
        lines.append("The log cannot determine any value, so the setup is as it was. A fit needs corners.")
    elif found.undetermined:
        lines.append(
            f"The log cannot determine these, which stay as they were: {', '.join(found.undetermined)}"
        )
    options.out.print("\n".join(lines), soft_wrap=True)
