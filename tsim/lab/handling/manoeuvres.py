"""The standard handling tests. Every run of every test is one world of a single batch."""

import itertools
import math
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tsim.constants import FRAME, FRAME_RATE, GRAVITY
from tsim.ground.surfaces import SURFACES
from tsim.io.arguments import Array
from tsim.lab.derived import attitude
from tsim.lab.handling import lane_change
from tsim.lab.slices import Sliced
from tsim.simulation.simulation import Scene
from tsim.stage.stage import Stage
from tsim.vehicle.setup import CarSetup

KMH = 1 / 3.6
FIGURES = {
    "zero_to_100_s": ("0 to 100 km/h", "s", 2),
    "braking_100_m": ("Braking from 100 km/h", "m", 1),
    "max_lateral_g": ("Most lateral acceleration", "g", 2),
    "understeer_deg_per_g": ("Understeer gradient", "°/g", 2),
    "roll_deg_per_g": ("Roll gradient", "°/g", 1),
    "yaw_response_s": ("Step steer: response time", "s", 2),
    "yaw_overshoot_percent": ("Step steer: overshoot", "%", 0),
    "lane_change_kmh": ("Double lane change", "km/h", 0),
}
"""Each figure's label, unit and decimals."""

CORNERING_SPEED, STEP_SPEED = 72 * KMH, 80 * KMH
LINEAR_RANGE = (1.0, 4.0)
"""m/s² on dry tarmac, and less in proportion on other surfaces. Gradients are fitted over it, and the step
steer aims at its top."""
SETTLE, STEP_LASTS, LONGEST = 1.0, 4.0, 90.0
"""s before any steering, from the step to the end of its test, and for the slowest test."""
RAMP, STEP_RATE = 0.005, 0.4
"""rad/s at the road wheels. The slow one is for dry tarmac, and quickens once past the linear range."""
STOPPED = 0.2
"""m/s, which leaves 2 mm to go. One frame of hard braking could step over anything less."""
SPIN = math.radians(20)
"""The sideslip at which steady cornering has ended."""
_STEPS = np.geomspace(0.001, 0.15, 32)
_ENTRY_SPEEDS = np.arange(16, 102, 2) * KMH
_STYLES = np.array(list(itertools.product((0.05, 0.15), (0.1, 0.3))))
_PATIENCE = 3.0
"""s without a gain in speed, or in lateral acceleration, after which a car has found its limit."""
_APART = 1e4
"""m between the cars of one world."""
_KEYBOARD_AIDS = ("assists.speed_sensitive_steering", "assists.countersteer")

ACCELERATING, BRAKING, CORNERING = 0, 1, 2
STEPPING = slice(3, 3 + len(_STEPS))
SWERVING = slice(STEPPING.stop, STEPPING.stop + len(_ENTRY_SPEEDS) * len(_STYLES))
"""The worlds of each test."""


@dataclass(frozen=True, eq=False)
class Report:
    """One car's results. A figure is NaN where the car could not do the test."""

    name: str
    figures: dict[str, float]
    curves: dict[str, dict[str, Array]]
    """For each test, the run that its figures come from, in SI units."""
    track: lane_change.Track


def measure(setups: Sequence[CarSetup], surface: str = "tarmac", device: str = "auto") -> list[Report]:
    """Test each setup on level ground."""
    return Sliced(measuring(setups, surface, device)).finish()


def measuring(
    setups: Sequence[CarSetup], surface: str = "tarmac", device: str = "auto"
) -> Generator[None, None, list[Report]]:
    """As `measure`, but it pauses after every frame, for a caller who has a window to keep alive."""
    batch = _Batch(setups, surface, device)
    while batch.running():
        yield
        batch.step()
    reports = []
    for car, setup in enumerate(setups):
        reports.append((yield from _report(setup, batch, car)))
    return reports


class _Batch:
    """Arrays are (worlds, cars). Each frame's readings are kept, of only those worlds that still matter."""

    def __init__(self, setups: Sequence[CarSetup], surface: str, device: str) -> None:
        scene = Scene(Stage.plane(surface))
        for car, setup in enumerate(setups):
            plain = setup.replace({key: 0.0 for key in _KEYBOARD_AIDS if key in set(setup)})
            scene.add_car(plain, position=(0, car * _APART))
        self._sim = scene.build(worlds=SWERVING.stop, device=device)
        self.grip = SURFACES[surface].peak / SURFACES["tarmac"].peak
        self.tracks = [lane_change.track_for(s["chassis.length"], s["chassis.width"]) for s in setups]
        self.frames: list[dict[str, Array]] = []
        cars = self._sim.cars
        self._lock = np.radians(cars.parameter("steering.lock_deg"))
        self._wheelbase = cars.parameter("chassis.wheelbase")
        self._lanes = np.arange(len(setups)) * _APART
        # Positions are of the centre of mass, and cones are hit by the body.
        fronts = np.array([setup._values.get("chassis.front_weight_fraction", 0.5) for setup in setups])
        self._body_ahead = self._wheelbase * (0.5 - fronts)

        speed, self._angle = np.zeros((2, SWERVING.stop, len(setups)))
        speed[BRAKING], speed[CORNERING], speed[STEPPING] = 100 * KMH, CORNERING_SPEED, STEP_SPEED
        speed[SWERVING] = np.repeat(_ENTRY_SPEEDS, len(_STYLES))[:, None]
        self._styles = np.tile(_STYLES, (len(_ENTRY_SPEEDS), 1)).T
        self._test = np.indices(speed.shape)[0]
        swerving = self._test >= SWERVING.start
        cars.place(progress=-lane_change.RUN_UP * swerving, offset=self._lanes[None], speed=speed)
        cars.drive(speed=speed, where=self._test >= CORNERING)
        cars.drive(throttle=1, where=self._test == ACCELERATING)
        cars.drive(brake=1, gear=0, where=self._test == BRAKING)
        self._velocity, self._rate = cars.velocity, np.full(len(setups), RAMP * self.grip)
        self._past_linear = np.zeros(len(setups), bool)
        self.done = np.zeros(speed.shape, bool)
        self._read()

    def running(self) -> bool:
        return self._sim.time < LONGEST and not self.done.all()

    def step(self) -> None:
        self._steer(self.frames[-1])
        self._sim.step()
        self._read()

    def _read(self) -> None:
        cars = self._sim.cars
        position, velocity = cars.position, cars.velocity
        roll, _, heading = attitude(cars.orientation)
        change, self._velocity = (velocity - self._velocity) / FRAME, velocity
        course = np.arctan2(velocity[..., 1], velocity[..., 0])
        now = {
            "x": position[..., 0] + self._body_ahead * np.cos(heading),
            "y": position[..., 1] + self._body_ahead * np.sin(heading) - self._lanes,
            "heading": heading,
            "course": course,
            "sideslip": (course - heading + np.pi) % math.tau - np.pi,
            "speed": np.hypot(velocity[..., 0], velocity[..., 1]),
            "yaw_rate": cars.angular_velocity[..., 2],
            "lateral": change[..., 1] * np.cos(course) - change[..., 0] * np.sin(course),
            "roll": roll,
            "steer": cars.steer_angle,
        }
        now["running"] = ~self.done
        needed = SWERVING.stop if now["running"][STEPPING.start :].any() else STEPPING.start
        self.frames.append({name: values[:needed].copy() for name, values in now.items()})

        done, speed, spun = self.done, now["speed"], np.abs(now["sideslip"]) > SPIN
        done |= ~(np.abs(roll) < 1)
        done[ACCELERATING] |= speed[ACCELERATING] > 100 * KMH
        if self._sim.time > SETTLE + _PATIENCE:
            earlier = self.frames[-round(_PATIENCE * FRAME_RATE)]
            done[ACCELERATING] |= speed[ACCELERATING] < earlier["speed"][ACCELERATING] + 0.05
            done[CORNERING] |= self._past_linear & (now["lateral"][CORNERING] < earlier["lateral"][CORNERING])
        done[BRAKING] |= speed[BRAKING] < STOPPED
        done[CORNERING] |= spun[CORNERING] | (self._angle[CORNERING] > np.minimum(self._lock[0], 0.45))
        done[STEPPING] |= self._sim.time >= SETTLE + STEP_LASTS
        done[SWERVING] |= (now["x"][SWERVING] > lane_change.LENGTH + 4) | spun[SWERVING]
        done[SWERVING] |= (speed[SWERVING] < 2) | (self._sim.time > 20)

    def _steer(self, now: dict[str, Array]) -> None:
        cars, angle, since = self._sim.cars, self._angle, self._sim.time + FRAME - SETTLE
        if since > 0:
            self._past_linear |= now["lateral"][CORNERING] > 1.1 * LINEAR_RANGE[1] * self.grip
            self._rate *= np.where(self._past_linear | (since > 30), 2 ** (FRAME / 4), 1)
            angle[CORNERING] += self._rate * FRAME
            angle[STEPPING] = np.minimum(_STEPS, STEP_RATE * since)[:, None]
        if len(now["x"]) == SWERVING.stop:
            pose = np.array([now[name][SWERVING] for name in ("x", "y", "course", "yaw_rate", "speed")])
            for car, track in enumerate(self.tracks):
                wheelbase = self._wheelbase[0, car]
                angle[SWERVING, car] = lane_change.steer_along(track, wheelbase, self._styles, pose[..., car])
            cars.drive(throttle=0, where=(self._test >= SWERVING.start) & (now["x"] > lane_change.LIFT_OFF))
        cars.drive(steer=np.clip(np.nan_to_num(angle / self._lock), -1, 1))

    def runs(self, worlds: Any, car: int) -> dict[str, Array]:
        """Each reading over time, for as long as any of these worlds was running."""
        last = worlds.stop if isinstance(worlds, slice) else worlds + 1
        frames = [f for f in self.frames if len(f["x"]) >= last and f["running"][worlds, car].any()]
        readings = {name: np.array([frame[name][worlds, car] for frame in frames]) for name in frames[0]}
        readings["time"] = np.arange(len(frames)) * FRAME
        return readings


def first_crossing(values: Array, level: float, of: Array) -> float:
    """What `of` is as `values` first rises through `level`. NaN if it never does."""
    after = int(np.argmax(values >= level))
    around = slice(after - 1, after + 1)
    return float(np.interp(level, values[around], of[around])) if after else math.nan


def _one_of(runs: dict[str, Array], index: Any) -> dict[str, Array]:
    running = runs["running"][:, index] > 0
    return {name: (values if name == "time" else values[:, index])[running] for name, values in runs.items()}


def _report(setup: CarSetup, batch: _Batch, car: int) -> Generator[None, None, Report]:
    launch, stop = batch.runs(ACCELERATING, car), batch.runs(BRAKING, car)
    stop["distance"] = np.cumsum(np.hypot(*(np.diff(stop[axis], prepend=stop[axis][0]) for axis in "xy")))
    figures = dict.fromkeys(FIGURES, math.nan)
    figures["zero_to_100_s"] = first_crossing(launch["speed"], 100 * KMH, launch["time"])
    figures["braking_100_m"] = first_crossing(-stop["speed"], -STOPPED, stop["distance"])
    curves = {"acceleration": launch, "braking": stop}
    yield
    curves["cornering"] = _cornering(
        batch.runs(CORNERING, car), setup["chassis.wheelbase"], batch.grip, figures
    )
    yield
    curves["step_steer"] = _step_steer(batch.runs(STEPPING, car), batch.grip, figures)
    yield
    swerves = batch.runs(SWERVING, car)
    yield
    curves["lane_change"] = _lane_change(swerves, batch.tracks[car], figures)
    return Report(setup.name, figures, curves, batch.tracks[car])


def _cornering(run: dict[str, Array], wheelbase: float, grip: float, figures: dict) -> dict[str, Array]:
    """ISO 4138 at constant speed. Understeer is the steering beyond what the path's radius asks for."""
    window = FRAME_RATE // 2
    run["understeer"] = run["steer"] - wheelbase * run["yaw_rate"] / np.maximum(run["speed"], 1)
    smooth = {name: np.convolve(values, np.ones(window) / window, "valid") for name, values in run.items()}
    run = {name: values[: np.argmax(smooth["lateral"]) + 1] for name, values in smooth.items()}
    figures["max_lateral_g"] = float(run["lateral"][-1] / GRAVITY)
    low, high = np.multiply(LINEAR_RANGE, grip)
    linear = (run["lateral"] > low) & (np.maximum.accumulate(run["lateral"]) < high)
    if linear.sum() > 5:
        for name in ("understeer", "roll"):
            slope = np.polyfit(run["lateral"][linear] / GRAVITY, np.degrees(run[name][linear]), 1)[0]
            figures[f"{name}_deg_per_g"] = float(slope)
    return run


def _step_steer(runs: dict[str, Array], grip: float, figures: dict) -> dict[str, Array]:
    """ISO 7401: from half of the steering to 90% of the final yaw rate."""
    steady = runs["running"][-1] & (np.ptp(runs["yaw_rate"][-30:], axis=0) < 0.03 * runs["yaw_rate"][-1])
    miss = np.where(steady, np.abs(runs["lateral"][-1] - LINEAR_RANGE[1] * grip), np.inf)
    run = _one_of(runs, np.argmin(miss))
    run["time"] = run["time"] - SETTLE
    if steady.any():
        final = run["yaw_rate"][-1]
        # An angle holds through the frame at whose end it is read.
        half_steer = first_crossing(run["steer"], run["steer"][-1] / 2, run["time"]) - FRAME / 2
        figures["yaw_response_s"] = first_crossing(run["yaw_rate"], 0.9 * final, run["time"]) - half_steer
        figures["yaw_overshoot_percent"] = float(100 * (run["yaw_rate"].max() / final - 1))
    return run


def _lane_change(runs: dict[str, Array], track: lane_change.Track, figures: dict) -> dict[str, Array]:
    """The fastest entry at which any of the drivers touched no cone."""
    room = np.where(runs["running"], track.clearance(runs["x"], runs["y"], runs["heading"]), np.inf).min(
        axis=0
    )
    through = np.where(runs["running"], runs["x"], 0).max(axis=0) > lane_change.LENGTH + 3
    clean = np.flatnonzero(through & (room >= 0))
    if len(clean):
        figures["lane_change_kmh"] = float(round(_ENTRY_SPEEDS[clean[-1] // len(_STYLES)] / KMH))
    return _one_of(runs, clean[-1] if len(clean) else np.argmax(room))
