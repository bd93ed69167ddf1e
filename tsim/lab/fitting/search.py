"""Finding the setup that drives as a log does, and which of its values the log can tell.

CMA-ES finds the basin, and Gauss and Newton's method its bottom. The slopes there give each value's error.
"""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsim.constants import FRAME
from tsim.io.arguments import Array
from tsim.io.extras import need
from tsim.lab.fitting import rig
from tsim.lab.fitting.windows import Windows
from tsim.lab.jobs import Job
from tsim.lab.ranges import Cube, Range
from tsim.lab.trials import PlainSetup, Runs
from tsim.vehicle.setup import ENDS, CarSetup, spec_of
from tsim.vehicle.spans import idle_keys

POPULATION = 64
_MOST_WINDOWS = 64  # That are fitted. Of a longer log, those that turn the most are taken.
_HOMESICKNESS = 0.01  # Of the misfit, for a move across a whole range.
_QUICKEST_HAND = 60.0  # Degrees a second at the road wheels.
_NUDGE = 0.02  # Of a range, to measure a slope.
_VAGUE = 0.08  # Of a range: the standard error past which a value is undetermined.
_LEAST_SCALES = np.radians(
    [1.0, 0.3]
)  # Of yaw rate and sideslip. Below a third of these, a miss may be the model's.
_FIRST = "cornering_stiffness", "grip", "yaw_inertia"
"""The values that a misfit is put down to, where others would explain it as well."""


def unknowns(setup: CarSetup, windows: Windows) -> list[Range]:
    """What a spec sheet does not give, within what a car of this mass and size could have."""
    mass, wheelbase, share = (
        setup[f"chassis.{name}"] for name in ("mass", "wheelbase", "front_weight_fraction")
    )
    dumbbell, height = mass * wheelbase**2 * share * (1 - share), setup["chassis.com_height"]
    limits = {
        "chassis.yaw_inertia": (0.4 * dumbbell, 1.7 * dumbbell),
        "chassis.com_height": (0.75 * height, 1.25 * height),
    }
    for end in ENDS:
        limits[f"tyres.{end}.cornering_stiffness"] = 2.0 if wheelbase < 1 else 6.0, 50.0
        limits[f"tyres.{end}.grip"] = 0.3, 1.8
        limits[f"tyres.{end}.peak_slip"] = 0.7, 3.0
        limits[f"tyres.{end}.relaxation_length"] = 0.0, 0.4 * wheelbase
        limits[f"suspension.{end}.anti_roll"] = 0.0, 2 * setup[f"suspension.{end}.wheel_rate"]
    limits["brakes.bias"] = 0.45, 0.85
    # Steering that is quicker than a hand's is a servo's command, which the wheels follow late.
    quickest = math.degrees(np.quantile(np.abs(windows.steer[6:] - windows.steer[:-6]), 0.99)) / (6 * FRAME)
    if quickest > min(_QUICKEST_HAND, setup["steering.rate_deg_per_s"]):
        limits["steering.rate_deg_per_s"] = _QUICKEST_HAND, 1000.0
    if windows.spin.any():
        limits |= {f"tyres.{end}.slip_stiffness": (4.0, 40.0) for end in ENDS}
        limits |= {f"tyres.{end}.fall_off": (0.0, 2.0) for end in ENDS}
    if setup["drivetrain.front_share"] < 1:
        limits["drivetrain.rear.lock"] = 0.0, 1.0

    def allowed(key: str, low: float, high: float) -> Range:
        spec: Any = spec_of(key)
        return Range(key, max(min(low, setup[key]), spec.low), min(max(high, setup[key]), spec.high))

    return [allowed(key, *ends) for key, ends in limits.items() if key not in idle_keys(setup)]


def split(windows: Windows) -> tuple[Windows, Windows]:
    """Those to fit, from the first two thirds; and the last third, to judge by."""
    count = len(windows) * 2 // 3
    turning = np.abs(windows.yaw_rate * windows.speed)[:, :count].mean(axis=0)
    return windows[np.sort(np.argsort(-turning)[:_MOST_WINDOWS])], windows[count:]


def trial_of(setup: CarSetup, windows: Windows, ranges: list[Range]) -> rig.Trial:
    """A miss counts in proportion to how much its channel varies in the log."""
    spread = np.array([windows.yaw_rate.std(), windows.sideslip.std() * 2.5])
    scales = np.maximum(0.1 * spread, _LEAST_SCALES)[: 1 + windows.has_sideslip]
    return rig.Trial(PlainSetup.of(setup), windows, tuple(each.key for each in ranges), scales)


@dataclasses.dataclass(frozen=True)
class Outcome:
    changes: dict[str, float]
    errors: dict[str, float]
    """The standard error of each change."""
    undetermined: list[str]
    """Those that the log cannot tell. They stay as they were, as do those that it agrees with."""


class Search:
    def __init__(self, trial: rig.Trial, ranges: list[Range], setup: CarSetup, device: str) -> None:
        self._trial, self._cube, self._device = trial, Cube(ranges), device
        self._start = np.array([setup[key] for key in trial.keys], float)
        self._home = self._cube.point(self._start)

    def _values(self, points: Array, digits: int = 5) -> Array:
        return np.where(points == self._home, self._start, self._cube.values(np.clip(points, 0, 1), digits))

    def _residuals(self, points: Array) -> Array:
        return self._trial.residuals(self._values(points), self._device)

    def run(self, job: Job, generations: int, seed: int, report: Callable[[int, float], None]) -> Outcome:
        """`report` hears each generation's number and its least misfit."""
        point, free = self._evolve(job, generations, seed, report), np.ones(len(self._home), bool)
        point = self._descend(point, free)
        point, free, vague = self._simplify(point)
        point = self._descend(point, free)
        spread = np.sqrt(np.diag(np.linalg.inv(self._curvature(point, free)[0])))
        values, keys = self._values(point[None], 3)[0], self._trial.keys
        errors = np.zeros(len(point))
        errors[free] = (
            spread
            * np.ptp(self._values(point + np.array([[-_NUDGE], [_NUDGE]])), axis=0)[free]
            / (2 * _NUDGE)
        )
        changed = np.flatnonzero(values != self._start)
        changes = {keys[at]: spec_of(keys[at]).kind(values[at]) for at in changed}
        return Outcome(
            changes,
            {keys[at]: float(errors[at]) for at in changed},
            [keys[at] for at in np.flatnonzero(vague)],
        )

    def _evolve(self, job: Job, generations: int, seed: int, report: Callable[[int, float], None]) -> Array:
        axes = len(self._home)
        mean = np.resize(self._home, max(axes, 2))  # The library needs two axes, so one may be idle.
        strategy = need("cmaes", "optimize").CMA(mean, 0.2, seed=seed, population_size=POPULATION)
        best = math.inf, self._home
        for generation in range(generations):
            points = np.array([strategy.ask() for _ in range(POPULATION)])
            inside = np.clip(points, 0, 1)
            runs = Runs(self._values(inside[:, :axes]), np.zeros(POPULATION, np.int64))
            misfits = job.run(self._trial, runs)["misfit"]
            strayed = _HOMESICKNESS * ((inside - mean) ** 2).sum(axis=1) + ((points - inside) ** 2).sum(
                axis=1
            )
            costs = misfits * (1 + strayed)
            strategy.tell(list(zip(points, costs, strict=True)))
            best = min(best, (costs.min(), inside[costs.argmin(), :axes]), key=lambda pair: pair[0])
            report(generation + 1, float(misfits.min()))
        return best[1]

    def _curvature(self, point: Array, free: NDArray[np.bool_]) -> tuple[Array, Array, float]:
        """Of χ² in the free values: half its curvature and its slope, and what a misfit of 1 adds.

        A miss lasts a while, so a log has far fewer independent moments than frames.
        """
        nudges = np.eye(len(point))[free] * _NUDGE
        above, below = np.minimum(point + nudges, 1), np.maximum(point - nudges, 0)
        found = self._residuals(np.vstack([point, above, below]))
        own, count = found[0], len(nudges)
        slopes = (found[1 : 1 + count] - found[1 + count :]).reshape(count, own.size) / (above - below).sum(
            axis=1
        )[:, None]
        weight = 1 / (max(float(np.mean(own**2)), 0.1) * len(self._trial.windows.time) / 6)
        away = (point - self._home)[free]
        return (
            weight * slopes @ slopes.T + np.eye(count) * 4,
            weight * slopes @ own.ravel() + 4 * away,
            weight * own.size,
        )

    def _descend(self, point: Array, free: NDArray[np.bool_]) -> Array:
        """By the method of Levenberg and Marquardt, with all dampings tried at once."""
        for _ in range(6 if free.any() else 0):
            curvature, slope, weight = self._curvature(point, free)
            tried = np.tile(point, (13, 1))
            for row, damping in zip(tried[1:], np.geomspace(1e-4, 10, 12), strict=True):
                row[free] = np.clip(
                    row[free] - np.linalg.solve(curvature + damping * np.diag(np.diag(curvature)), slope),
                    0,
                    1,
                )
            costs = weight * np.mean(self._residuals(tried) ** 2, axis=(1, 2)) + 4 * (
                (tried - self._home) ** 2
            ).sum(axis=1)
            point = tried[costs.argmin()]
            if costs.min() > costs[0] - 0.1:
                break
        return point

    def _simplify(self, point: Array) -> tuple[Array, NDArray[np.bool_], NDArray[np.bool_]]:
        """Put back each value that the others can make up for. Also gives the rest, and the undetermined."""
        free, vague, point = np.ones(len(point), bool), np.zeros(len(point), bool), point.copy()
        curvature = self._curvature(point, free)[0]
        first = np.array([key.endswith(_FIRST) for key in self._trial.keys])
        while free.any():
            axes = np.flatnonzero(free)
            covariance = np.linalg.inv(curvature[np.ix_(axes, axes)])
            spread, away = np.sqrt(np.diag(covariance)), (point - self._home)[axes]
            idle = np.where(
                first[axes], (spread > _VAGUE) & (np.abs(away) < 3 * spread), np.abs(away) < 3 * spread
            )
            if not idle.any():
                break
            at = int(np.argmin(np.where(idle, np.abs(away) / spread + 10 * first[axes], np.inf)))
            point[axes] = np.clip(point[axes] - covariance[at] * away[at] / covariance[at, at], 0, 1)
            point[axes[at]], free[axes[at]] = self._home[axes[at]], False
        for at in np.flatnonzero(~free).tolist():
            axes = np.append(np.flatnonzero(free), at)
            vague[at] = np.linalg.inv(curvature[np.ix_(axes, axes)])[-1, -1] > _VAGUE**2
        return point, free, vague
