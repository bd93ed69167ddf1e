"""The standard handling tests. Every run of every test is one world of a single batch."""

import itertools
import math
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tsim.constants import FRAME, FRAME_RATE, GRAVITY
from tsim.ground.surfaces import SURFACES
from tsim.io.arguments import Array
from tsim.lab.handling import lane_change, ramp, ride
from tsim.lab.handling.ramp import LINEAR_RANGE, PATIENCE, SETTLE, SPIN
from tsim.lab.slices import Sliced
from tsim.simulation.readings import attitude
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
    "ride_rms_m_per_s2": ("Ride: vertical acceleration", "m/s²", 2),
    "wheel_load_variation_percent": ("Ride: swing of wheel load", "%", 1),
}
"""Each figure's label, unit and decimals."""

STEP_SPEED, STEP_RATE = 80 * KMH, 0.4
"""m/s, and rad/s at the road wheels."""
STEP_LASTS, LONGEST = 4.0, 90.0
"""s from the step to the end of its test, and for the slowest test."""
STOPPED = 0.2
"""m/s, which leaves 2 mm to go. One frame of hard braking could step over anything less."""
_STEPS = np.geomspace(0.001, 0.15, 32)
_ENTRY_SPEEDS = np.arange(16, 102, 2) * KMH
_STYLES = np.array(list(itertools.product((0.05, 0.15), (0.1, 0.3))))
_APART = 1e4
"""m between the cars of one world."""

_PEDALS = np.geomspace(0.02, 1, 128)
"""A test driver finds the hardest steady push on the brake that locks no wheel."""
_SKID, _WALKING = 0.5, 3.0
"""The slip ratio that counts as locked or as a burnout, above this many m/s."""

CORNERING, ACCELERATING = 0, slice(1, 3)
"""One launch is flat out. In the other the driver feathers the throttle, as full traction control would."""
BRAKING = slice(3, 3 + len(_PEDALS))
STEPPING = slice(BRAKING.stop, BRAKING.stop + len(_STEPS))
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
    spins: bool
    """In the ramp steer."""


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
    reports, rides = [], (yield from ride.measuring(setups, surface, device))
    for car, (setup, (figures, curves)) in enumerate(zip(setups, rides, strict=True)):
        reports.append(report := (yield from _report(setup, batch, car)))
        report.figures.update(figures)
        report.curves["ride"] = curves
    return reports


class _Batch:
    """Arrays are (worlds, cars). Each frame's readings are kept, of only those worlds that still matter."""

    def __init__(self, setups: Sequence[CarSetup], surface: str, device: str) -> None:
        scene = Scene(Stage.plane(surface))
        for car, setup in enumerate(setups):
            scene.add_car(ramp.unaided(setup), position=(0, car * _APART))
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
        speed[BRAKING], speed[CORNERING], speed[STEPPING] = 100 * KMH, ramp.SPEED, STEP_SPEED
        speed[SWERVING] = np.repeat(_ENTRY_SPEEDS, len(_STYLES))[:, None]
        self._styles = np.tile(_STYLES, (len(_ENTRY_SPEEDS), 1)).T
        self._test = np.indices(speed.shape)[0]
        swerving = self._test >= SWERVING.start
        cars.place(progress=-lane_change.RUN_UP * swerving, offset=self._lanes[None], speed=speed)
        cars.drive(speed=speed)
        cars.drive(throttle=1, where=self._doing(ACCELERATING))
        if any(setup.kind == "rally" for setup in setups):
            cars.tune({"assists.traction_control": 1}, where=self._test == ACCELERATING.start)
        pedals = np.zeros_like(speed)
        pedals[BRAKING] = _PEDALS[:, None]
        cars.drive(throttle=0, brake=pedals, gear=0, where=self._doing(BRAKING))
        self.skidded = np.zeros(speed.shape, bool)
        self._velocity, self.ramp = cars.velocity, ramp.Ramp(self._lock[0], self.grip)
        self.done = np.zeros(speed.shape, bool)
        self._read()

    def _doing(self, test: slice) -> Array:
        return (self._test >= test.start) & (self._test < test.stop)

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
        if self._sim.time > SETTLE + PATIENCE:
            earlier = self.frames[-round(PATIENCE * FRAME_RATE)]
            done[ACCELERATING] |= speed[ACCELERATING] < earlier["speed"][ACCELERATING] + 0.05
        slipping = (np.abs(cars.wheel_slip_ratio[: BRAKING.stop]) > _SKID).any(axis=-1)
        self.skidded[: BRAKING.stop] |= slipping & (speed[: BRAKING.stop] > _WALKING) & ~done[: BRAKING.stop]
        done[BRAKING] |= speed[BRAKING] < STOPPED
        # Those that push too gently have lost, once another has stopped cleanly.
        done[BRAKING] |= (done[BRAKING] & ~self.skidded[BRAKING]).any(axis=0)
        self.ramp.advance(*(now[name][CORNERING] for name in ("lateral", "sideslip", "roll")))
        done[CORNERING], self._angle[CORNERING] = self.ramp.done, self.ramp.angle
        done[STEPPING] |= self._sim.time >= SETTLE + STEP_LASTS
        done[SWERVING] |= (now["x"][SWERVING] > lane_change.LENGTH + 4) | spun[SWERVING]
        done[SWERVING] |= (speed[SWERVING] < 2) | (self._sim.time > 20)

    def _steer(self, now: dict[str, Array]) -> None:
        cars, angle, since = self._sim.cars, self._angle, self._sim.time + FRAME - SETTLE
        if since > 0:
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


def _soonest(batch: _Batch, test: slice, car: int, done: Callable[[Array], Any]) -> dict[str, Array]:
    """The run whose speed is first `done`: of those that spun or locked no wheel, if there are any."""
    runs = batch.runs(test, car)
    reached = done(runs["speed"]) & runs["running"]
    frames = np.where(reached.any(axis=0), reached.argmax(axis=0), np.inf)
    return _one_of(runs, np.lexsort((frames, batch.skidded[test, car], np.isinf(frames)))[0])


def _report(setup: CarSetup, batch: _Batch, car: int) -> Generator[None, None, Report]:
    launch = _soonest(batch, ACCELERATING, car, lambda speed: speed > 100 * KMH)
    stop = _soonest(batch, BRAKING, car, lambda speed: speed < STOPPED)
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
    return Report(setup.name, figures, curves, batch.tracks[car], bool(batch.ramp.spun[car]))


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
