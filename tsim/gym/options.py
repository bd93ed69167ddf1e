"""The options that all the environments share, checked. docs/learning.md explains each."""

import copy
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tsim.compute.runtime import device as devices
from tsim.constants import FRAME_RATE, MAX_CAR_SPEED, MAX_LAPS
from tsim.errors import InputError, one_of, unknown
from tsim.io import arguments
from tsim.io.arguments import Array
from tsim.io.files import PathLike
from tsim.lab.ranges import Range, between
from tsim.sensing.observer import Sensors
from tsim.stage.stage import Stage
from tsim.vehicle.setup import CarSetup, spec_of

GRIPS = "tyres.front.grip", "tyres.rear.grip"
Span = float | tuple[float, float]


@dataclass(frozen=True, eq=False)
class Step:
    """What a function for `reward` or `termination` is given. Each array has a row for every car."""

    observation: Any
    """After the step, and without noise."""
    action: Any
    """As the car got it, after any delay and noise."""
    reward: Any
    """What the environment would give, as is `terminated`."""
    terminated: Any
    info: dict[str, Any]


class Options:
    def __init__(
        self,
        *,
        stage: Stage | PathLike | Sequence[Stage | PathLike] = "forest",
        car: CarSetup | PathLike = "rally_awd",
        laps: int = 1,
        frame_skip: int = 4,
        random_start: bool = True,
        start_speed: Span = 0.0,
        start_offset: Span = 0.0,
        friction: Span = 1.0,
        random_setup: Mapping[str, tuple[float, float]] | None = None,
        damage: bool = False,
        action_delay: int = 0,
        action_noise: Any = 0.0,
        observation_noise: Any = 0.0,
        rays: int = 0,
        field_deg: float = 180.0,
        road_edges: bool = False,
        opponents: int = 0,
        reward: Callable[[Step], Any] | None = None,
        termination: Callable[[Step], Any] | None = None,
        tensors: bool = False,
        device: str = "auto",
    ) -> None:
        self.laps = arguments.whole_number("laps", laps, 1, MAX_LAPS)
        self.frame_skip = arguments.whole_number("frame_skip", frame_skip, 1, FRAME_RATE)
        self.random_start = arguments.switch("random_start", random_start)
        self.damage, self.tensors = arguments.switch("damage", damage), arguments.switch("tensors", tensors)
        self.device = one_of("device", device, devices.NAMES)
        self.sensors = Sensors(rays, field_deg, road_edges, opponents)
        self.action_delay = arguments.whole_number("action_delay", action_delay, 0, 100)
        self.action_noise = _deviations("action_noise", action_noise, 3)
        self.observation_noise = _deviations(
            "observation_noise", observation_noise, len(self.sensors.limits()[0])
        )
        self.reward, self.termination = _function("reward", reward), _function("termination", termination)
        self.setup = car if isinstance(car, CarSetup) else CarSetup.load(car)
        self.drawn = [
            _span("start_speed", start_speed, 0, MAX_CAR_SPEED),
            _span("start_offset", start_offset, -100, 100),
            _span("friction", friction, 0, 10),
        ]
        """The least and the most of each of those three."""
        self.ranges = _ranges(random_setup)
        for each in self.ranges:
            self.setup._own(each.key)
        self.has_friction = bool((self.drawn[2] != 1).any())
        if self.has_friction:
            self._check_friction(self.drawn[2])
        listed = stage if isinstance(stage, list | tuple) else [stage]
        if not listed:
            raise InputError("stage must name at least one stage")
        self.stages = [each if isinstance(each, Stage) else Stage.load(each) for each in listed]  # type: ignore[arg-type]
        for each_stage in self.stages:
            each_stage._check_fits(self.setup["chassis.width"], self.setup.name)

    def _check_friction(self, factors: Array) -> None:
        varied = {each.key: (each.low, each.high) for each in self.ranges}
        for key in GRIPS:
            spec: Any = spec_of(key)
            grips = factors * varied.get(key, self.setup[key])
            arguments.bounded(f'friction times "{key}"', grips, spec.low, spec.high)

    def on(self, stage: Stage) -> "Options":
        """The same for one of the stages."""
        own = copy.copy(self)
        own.stages = [stage]
        return own

    @staticmethod
    def of(given: Mapping[str, Any], without: Sequence[str] = ()) -> "Options":
        known = [name for name in NAMES if name not in without]
        for name in given.keys() - set(known):
            raise InputError(unknown("option", name, known))
        return Options(**given)


NAMES = tuple(Options.__init__.__kwdefaults__ or ())


def _span(name: str, given: Any, least: float, most: float) -> Array:
    values = arguments.bounded(name, arguments.floats(name, given), least, most)
    if values.shape not in ((), (2,)) or values.flat[0] > values.flat[-1]:
        raise InputError(f"{name} must be a number, or (low, high), not {given!r:.60}")
    return values * np.ones(2)


def _deviations(name: str, given: Any, count: int) -> Array:
    values = arguments.bounded(name, arguments.floats(name, given), 0, 1e6)
    if values.shape not in ((), (count,)):
        raise InputError(
            f"{name} must be one standard deviation, or {count} of them, not of shape {values.shape}"
        )
    return values * np.ones(count)


def _function(name: str, given: Any) -> Any:
    if given is not None and not callable(given):
        raise InputError(f"{name} must be a function of one step, or None, not {given!r:.60}")
    return given


def _ranges(given: Any) -> list[Range]:
    if not isinstance(given, Mapping | None):
        raise InputError(f"random_setup must map keys to (low, high), not {given!r:.60}")
    limits = {
        key: arguments.shaped(f'random_setup["{key}"]', pair, (2,), math.inf)
        for key, pair in (given or {}).items()
    }
    return [between(key, *pair.tolist()) for key, pair in limits.items()]
