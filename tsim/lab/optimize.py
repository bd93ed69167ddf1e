"""Searching for a faster setup with CMA-ES.

The search is a function of its seed and of the runs' results, so a journal of those is enough to resume it.
"""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsim.constants import CHECK_SEEDS, FINALISTS
from tsim.errors import InputError, TsimError
from tsim.io.extras import need
from tsim.lab.handling.ramp import spins
from tsim.lab.jobs import Job
from tsim.lab.ranges import Cube, Range, parse, rounded
from tsim.lab.significance import Gain
from tsim.lab.trials import Runs, Trial, costs
from tsim.vehicle.setup import CarSetup, spec_of

_FIRST_STEP = 0.25  # Of each range.
_HOMESICKNESS = 3e-4  # Of the time, for a move across a whole range: a key that does nothing stays put.
_PATIENCE = 1.5  # Times the unchanged car's slowest run, after which a candidate has not finished.
_SPINNING = 0.03  # Of the time, for a car that spins in the ramp steer.
_WEIGHINGS = 6  # The most rounds in which changes are valued.
_DRAG = "aerodynamics.drag_area"
_WINGS = "aerodynamics.front_downforce_area", "aerodynamics.rear_downforce_area"


def adjustable(setup: CarSetup) -> list[Range]:
    """What a mechanic could change between stages, and by how much: never grip, power or mass."""
    if setup.kind == "classic":
        return parse(
            ["classic.front_slide", "classic.rear_slide", "steering.lock_deg", "steering.rate_deg_per_s"],
            setup,
        )
    limits: dict[str, tuple[float, float]] = {}

    def near(key: str, low: float, high: float, *, plus: float = 0.0) -> None:
        limits[key] = setup[key] * low - plus, setup[key] * high + plus

    for end in ("front", "rear"):
        for name in ("wheel_rate", "bump_damping", "rebound_damping"):
            near(f"suspension.{end}.{name}", 0.5, 2)
        near(f"suspension.{end}.anti_roll", 0, 2, plus=15000)
        limits[f"aerodynamics.{end}_downforce_area"] = 0, 0.8  # The splitter and the wing.
        near(f"tyres.{end}.cornering_stiffness", 0.8, 1.2)  # The pressures.
    near("chassis.front_weight_fraction", 1, 1, plus=0.04)  # Where the ballast lies, as is the next.
    near("chassis.com_height", 0.9, 1.1)
    near("chassis.track", 1, 1, plus=0.1)  # Spacers, or the rims' offset.
    near("clutch.engage_rpm", 0.7, 1.5)  # The launch.
    near("engine.braking_torque", 0.3, 1.5)  # The map with the throttle shut.
    near("gearbox.final_drive", 0.6, 1.4)
    limiter, share = setup["engine.limit_rpm"], setup["drivetrain.front_share"]
    limits["gearbox.shift_up_rpm"] = 0.6 * limiter, limiter
    limits["gearbox.shift_down_rpm"] = 0.25 * limiter, 0.8 * limiter
    limits["brakes.bias"] = 0.4, 0.85
    for name, fitted in (("front", share > 0), ("centre", 0 < share < 1), ("rear", share < 1)):
        if fitted:
            limits[f"drivetrain.{name}.lock"] = 0, 0.9
    if 0 < share < 1:
        limits["drivetrain.front_share"] = 0.25, 0.75

    def allowed(key: str, low: float, high: float) -> Range:
        spec: Any = spec_of(key)
        ends = rounded(np.array([low, high]), 3).tolist()
        return Range(key, max(min(*ends, setup[key]), spec.low), min(max(*ends, setup[key]), spec.high))

    return [allowed(key, *ends) for key, ends in limits.items()]


def timed_keys(ranges: list[Range]) -> tuple[str, ...]:
    """Those that are searched, and the drag if a wing is among them."""
    keys = tuple(each.key for each in ranges)
    return (*keys, _DRAG) if _DRAG not in keys and set(keys) & set(_WINGS) else keys


def with_wing_drag(values: NDArray, keys: tuple[str, ...], setup: CarSetup) -> NDArray:
    """Rows of searched values as rows under `keys`, in which a change of wing has changed the drag.

    A wing pays for its lift with a drag of lift² / (π span²), each as an area. Its span is the car's width.
    At most half of the car's own drag is taken to be its wings', and no wing outgrows the range of the drag.
    """
    if not set(keys) & set(_WINGS):
        return values
    car = {key: np.full(len(values), float(setup[key])) for key in (_DRAG, "chassis.width", *_WINGS)}
    car |= zip(keys, values.T, strict=False)
    spec: Any = spec_of(_DRAG)
    was, span = sum(setup[key] for key in _WINGS), math.pi * car["chassis.width"] ** 2
    wings = sum(car[key] for key in _WINGS)
    affordable = np.minimum(wings, np.sqrt(was**2 + (spec.high - car[_DRAG]) * span))
    for key in set(keys) & set(_WINGS):
        share = (affordable - was) / np.where(wings > affordable, wings - was, 1)
        car[key] = np.where(
            wings > affordable, (setup[key] + (car[key] - setup[key]) * share).round(3), car[key]
        )
    cost = (affordable**2 - was**2) / span
    cost = np.where(cost < 0, cost * np.minimum(1, 0.5 * car[_DRAG] * span / max(was**2, 1e-9)), cost)
    car[_DRAG] = np.where(cost == 0, car[_DRAG], np.minimum((car[_DRAG] + cost).round(4), spec.high))
    return np.column_stack([car[key] for key in keys])


@dataclasses.dataclass(frozen=True)
class Budget:
    generations: int
    population: int
    seeds: int
    """Runs of each candidate."""
    keys: int

    @property
    def runs(self) -> int:
        """At the most."""
        checks = FINALISTS + 2 + _WEIGHINGS * (self.keys + 1)
        return self.seeds + self.generations * self.population * self.seeds + checks * CHECK_SEEDS


@dataclasses.dataclass(frozen=True)
class Outcome:
    """Of the check on seeds that took no part in the search. With no clear gain there, nothing is changed."""

    changes: dict[str, float]
    effects: dict[str, Gain]
    """For each searched key that changed: what the setup would lose if that alone were put back."""
    baseline: NDArray
    """A `trials.RESULT` for each seed, as is `best`."""
    best: NDArray
    gain: Gain
    all_spin: bool = False
    """Whether nothing could be recommended because every finalist spins."""


def check(ranges: list[Range], setup: CarSetup) -> None:
    """Before any work."""
    need("cmaes", "optimize")
    for each in ranges:
        setup._own(each.key)
        if each.values or each.low == each.high:
            raise InputError(f"--vary {each.key}: a search takes KEY, or KEY=LOW:HIGH with LOW below HIGH")


class Search:
    def __init__(
        self, job: Job, trial: Trial, ranges: list[Range], setup: CarSetup, seed: int, device: str
    ) -> None:
        self._job, self._trial, self._ranges, self._cube = job, trial, ranges, Cube(ranges)
        self._start = np.array([setup[each.key] for each in ranges], float)
        self._setup, self._seed, self._next_seed, self._device = setup, seed, seed << 30, device

    def _timed(self, values: NDArray) -> NDArray:
        return with_wing_drag(values, self._trial.keys, self._setup)

    def _race(self, values: NDArray, seeds: int) -> NDArray:
        """(candidates, seeds) results. All candidates meet the same drivers, whom none has met before."""
        drivers, self._next_seed = self._next_seed + np.arange(seeds), self._next_seed + seeds
        return self._job.run(self._trial, Runs.crossed(self._timed(values), drivers)).reshape(
            len(values), seeds
        )

    def _costs(self, results: NDArray) -> NDArray:
        return costs(results, self._trial.time_limit)

    def _spins(self, values: NDArray) -> NDArray:
        return spins(
            self._setup, dict(zip(self._trial.keys, self._timed(values).T, strict=True)), self._device
        )

    def run(self, budget: Budget, report: Callable[[int, float], None]) -> Outcome:
        """`report` hears each generation's number and its best time."""
        times = self._race(self._start[None], budget.seeds)["time"]
        if np.isfinite(times).all():
            self._trial = dataclasses.replace(self._trial, time_limit=math.ceil(_PATIENCE * times.max()))
        # The best of a few seeds is partly lucky, and so is the best of many: hence the further rounds.
        finalists = self._cube.values(self._evolve(budget, report))
        finalists, winner, effects = finalists[~self._spins(finalists)], self._start, dict[str, Gain]()
        if len(finalists):
            winner = finalists[self._costs(self._race(finalists, CHECK_SEEDS)).mean(axis=1).argmin()]
            winner, effects = self._weigh(winner)
        baseline, best = self._race(np.stack([self._start, winner]), CHECK_SEEDS)
        if np.isnan(baseline["time"]).all() and np.isnan(best["time"]).all():
            raise TsimError("no setup that was tried finishes this stage")
        if not (gain := Gain.of(self._costs(baseline), self._costs(best))).clear:
            return Outcome({}, {}, baseline, baseline, gain, not len(finalists))
        found = zip(self._trial.keys, self._timed(winner[None])[0].tolist(), strict=True)
        changes = {key: spec_of(key).kind(value) for key, value in found if value != self._setup[key]}
        return Outcome(changes, effects, baseline, best, gain)

    def _weigh(self, winner: NDArray) -> tuple[NDArray, dict[str, Gain]]:
        """Put back the changes that are worth nothing, unless the car would then spin; and value the rest.

        Two changes may each make up for the lack of the other, so at first only the idlest are put back.
        """
        for left in reversed(range(_WEIGHINGS)):
            changed = np.flatnonzero(winner != self._start)
            without = np.where(np.eye(len(winner), dtype=bool)[changed], self._start, winner)
            whole, *others = self._costs(self._race(np.vstack([winner, without]), CHECK_SEEDS))
            gains = {at: Gain.of(other, whole) for at, other in zip(changed.tolist(), others, strict=True)}
            idle = sorted((at for at in gains if not gains[at].clear), key=lambda at: gains[at].seconds)
            simpler = winner
            for at in idle[: -(-len(idle) // 2) if left > 2 else None] if left else ():
                tried = np.where(np.arange(len(winner)) == at, self._start, simpler)
                simpler = simpler if self._spins(tried[None])[0] and (tried != self._start).any() else tried
            if simpler is winner:
                break
            winner = simpler
        return winner, {self._ranges[at].key: gain for at, gain in gains.items()}

    def _evolve(self, budget: Budget, report: Callable[[int, float], None]) -> NDArray:
        """The finalists: where the search ended, and the best candidates that it met on the way."""
        home = self._cube.point(self._start)
        mean = np.resize(home, max(len(home), 2))  # The library needs two axes, so one may be idle.
        strategy = need("cmaes", "optimize").CMA(
            mean, _FIRST_STEP, seed=self._seed, population_size=budget.population
        )
        met: list[tuple[float, NDArray]] = []
        for generation in range(budget.generations):
            points = np.array([strategy.ask() for _ in range(budget.population)])
            inside = np.clip(points, 0, 1)
            values = self._cube.values(inside)
            seconds = self._costs(self._race(values, budget.seeds)).mean(axis=1) * (
                1 + _SPINNING * self._spins(values)
            )
            # A candidate outside the ranges is driven at their edge, and pays for the distance.
            strayed = _HOMESICKNESS * ((inside - mean) ** 2).sum(axis=1) + 0.1 * ((points - inside) ** 2).sum(
                axis=1
            )
            strategy.tell(list(zip(points, seconds * (1 + strayed), strict=True)))
            met.append((seconds.min(), inside[seconds.argmin()]))
            report(generation + 1, seconds.min())
        best = [point for _, point in sorted(met, key=lambda pair: pair[0])]
        return np.resize([np.clip(strategy.mean, 0, 1), *best], (FINALISTS, len(mean)))
