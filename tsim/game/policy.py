"""A user's function in a driver's seat."""

import importlib
import os
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from tsim.constants import FRAME_RATE, STUCK_DISTANCE, STUCK_TIME
from tsim.errors import InputError, unknown
from tsim.io import arguments
from tsim.sensing.observer import Observer, Sensors
from tsim.sensing.task import controls_for
from tsim.simulation.simulation import Simulation

_OPTIONS = ("frame_skip", *(field.name for field in fields(Sensors)))


def _cause(error: BaseException) -> str:
    place = traceback.extract_tb(error.__traceback__)[-1]
    where = (
        ""
        if place.filename.startswith("<") or place.filename == __file__
        else f" ({place.filename}, line {place.lineno})"
    )
    return f"{type(error).__name__}: {error}{where}"


@dataclass(frozen=True)
class Policy:
    source: str
    """MODULE:FUNCTION, such that it is found from any folder."""
    function: Callable[[Any], Any]
    sensors: Sensors
    frame_skip: int

    @property
    def name(self) -> str:
        return self.source.rpartition(":")[2]

    @staticmethod
    def load(text: str) -> "Policy":
        """The module is one that Python finds from the current folder, or a file that ends in .py."""
        module, _, name = text.rpartition(":")
        if not (module and name):
            raise InputError(f'--policy must be MODULE:FUNCTION, such as my_driver:drive, not "{text:.80}"')
        file = Path(module if module.endswith(".py") else f"{module}.py").absolute()
        is_file = os.path.isfile(file)
        sys.path.insert(0, str(file.parent) if is_file else os.getcwd())
        try:
            if module.endswith(".py") and not is_file:
                raise FileNotFoundError(f"there is no file {file}")
            function = getattr(importlib.import_module(file.stem if is_file else module), name)
        except (Exception, SystemExit) as error:
            raise InputError(f"--policy {text:.200} would not load: {_cause(error):.400}") from None
        if not callable(function):
            raise InputError(f'--policy {text}: "{name}" is not a function')
        options = getattr(function, "options", {})
        if not isinstance(options, dict):
            raise InputError(f"--policy {text}: its options must be a dict, not {options!r:.60}")
        for key in options.keys() - set(_OPTIONS):
            raise InputError(f"--policy {text}: {unknown('option', key, _OPTIONS)}")
        skip = arguments.whole_number("frame_skip", options.get("frame_skip", 4), 1, FRAME_RATE)
        sensors = Sensors(**{key: value for key, value in options.items() if key != "frame_skip"})
        return Policy(f"{file}:{name}" if is_file else text, function, sensors, skip)

    def act(self, observation: np.ndarray) -> np.ndarray:
        try:
            answer = self.function(observation)
        except (Exception, SystemExit) as error:
            raise InputError(f'the policy "{self.name}" raised {_cause(error)}') from None
        given = answer.detach().cpu().numpy() if hasattr(answer, "detach") else answer
        action = arguments.floats(f'the answer of the policy "{self.name}"', given)
        if action.shape not in ((3,), (1, 3)):
            raise InputError(
                f'the policy "{self.name}" must give throttle, steer and handbrake, of shape (3,), '
                f"not of shape {action.shape}"
            )
        if not np.isfinite(action).all():
            raise InputError(
                f'the policy "{self.name}" gave {action.tolist()}: NaN and infinity are no action'
            )
        return action.ravel()


class PolicySeat:
    def __init__(self, policy: Policy, sim: Simulation, car: int) -> None:
        self._policy, self._cars, self.car = policy, sim.cars, car
        self._observer, self._own = Observer(sim, policy.sensors), np.arange(len(sim.cars)) == car
        self._observer()  # It compiles now, and not at the green light.
        self._mark = -np.inf, 0
        """The progress that last counted as a gain, and its frame."""

    def drive(self, frame: int) -> bool:
        """Before each frame from its start. Gives whether it was stuck, and so was put back on the road."""
        if frame % self._policy.frame_skip:
            return False
        progress = self._cars.progress[0, self.car]
        stuck = frame - self._mark[1] > STUCK_TIME * FRAME_RATE
        if frame == 0 or stuck or progress > self._mark[0] + STUCK_DISTANCE:
            self._mark = progress, frame
        if stuck:
            self._cars.place(where=self._own)
        action = self._policy.act(self._observer()[self.car])
        self._cars.drive(**controls_for(action), where=self._own)
        return stuck
