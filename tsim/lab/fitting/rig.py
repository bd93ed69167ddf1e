"""Cars that drive a log's windows by its steering and speed, on a level plane of dry tarmac.

The throttle and the brakes follow the log's speed, so the tyres do the work that they did in the log. What is
left over, as when the setup's engine is too weak, a push on the centre of mass makes up. Wheelspin cannot be
told from the speed, so where the log has it, the driven wheels are given it.
"""

import dataclasses
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsim.compute.lanes.arithmetic import Lanes, clamp, maximum, select, within
from tsim.compute.lanes.flow import parallel
from tsim.compute.lanes.tables import Record, Table
from tsim.compute.lanes.vectors import dot
from tsim.compute.runtime import device as devices
from tsim.compute.runtime.kernels import lane_kernel
from tsim.constants import FRAME
from tsim.io.arguments import Array
from tsim.lab.fitting.windows import Windows
from tsim.lab.handling.ramp import unaided
from tsim.lab.trials import PlainSetup, Runs
from tsim.simulation.simulation import Scene
from tsim.stage.stage import Stage
from tsim.vehicle.drivetrain import throttle_for, torque_at
from tsim.vehicle.setup import CarSetup, spec_of
from tsim.vehicle.state import Fleet

RESULT = np.dtype([("misfit", float), ("progress", float)])
_MOST_WORLDS = 1 << 14  # At once.


class Cue(Record):
    """What the log asks of a car in this frame, and the car's answer."""

    speed: Lanes
    gain: Lanes
    spin: Lanes
    steer: Lanes
    held: Lanes
    """1 while the car is held to the next two, or 0.5 for the yaw rate alone."""
    yaw_rate: Lanes
    sideways: Lanes
    effort: Lanes
    """The acceleration that the pedals have been found to lack."""


@lane_kernel
def _follow(fleet: Fleet, cues: Table[Cue], groups: Any) -> None:
    for group in parallel(0, groups, 64):
        car, cue = fleet.group(group), cues.group(group)
        setup, body, axes = car.setup, car.body, car.body.orientation.axes()
        short = cue.speed - dot(body.velocity, axes.x)
        cue.effort = within(cue.effort + short * (12 * FRAME), 3.0)
        torque = (
            setup.mass * (cue.gain + cue.effort + 3 * short) + setup.drag * cue.speed * cue.speed
        ) * setup.radius
        throttle = car.controls.throttle = throttle_for(car, torque / maximum(car.state.ratio, 0.1))
        brakes = 2 * (setup.axles[0].brake_torque + setup.axles[1].brake_torque) + 1e-6
        braking = clamp((torque_at(car, throttle) * car.state.ratio - torque) / brakes, 0.0, 1.0)
        car.controls.brake, car.controls.steer = (
            select(torque < 0, braking, 0.0),
            within(cue.steer / setup.lock, 1.0),
        )

        spinning = cue.spin > cue.speed
        car.controls.throttle, car.controls.brake = select(
            spinning, (maximum(throttle, 0.5), 0.0), (throttle, car.controls.brake)
        )
        for index, (wheel, axle, _) in enumerate(car.corners()):
            driven = setup.front_share > 0 if index < 2 else setup.front_share < 1
            wheel.spin = select(spinning & driven, cue.spin / axle.radius, wheel.spin)
        car.state.engine_speed = select(
            spinning, cue.spin / setup.radius * car.state.ratio, car.state.engine_speed
        )

        sliding = select(cue.held == 1, cue.sideways - dot(body.velocity, axes.y), 0.0)
        body.velocity += axes.x * (short * (2 * FRAME)) + axes.y * (0.3 * sliding)
        turning = select(cue.held > 0, cue.yaw_rate - dot(body.angular_velocity, axes.z), 0.0)
        body.angular_velocity += axes.z * (0.3 * turning)


def drive(setup: CarSetup, windows: Windows, variants: Mapping[str, Array], device: str) -> NDArray:
    """(2, frames, variants, windows): the yaw rate and the sideslip of each variant of a setup."""
    count, each = max(map(len, variants.values()), default=1), len(windows)
    if count > 1 and count * each > _MOST_WORLDS:
        halves = (
            {key: values[half] for key, values in variants.items()}
            for half in np.array_split(np.arange(count), 2)
        )
        return np.concatenate([drive(setup, windows, half, device) for half in halves], axis=2)
    lock = np.clip(
        math.degrees(np.abs(windows.steer).max()),
        setup["steering.lock_deg"],
        spec_of("steering.lock_deg").high,
    )
    scene = Scene(Stage.plane())
    scene.add_car(unaided(setup).replace({"steering.lock_deg": float(lock)}))
    sim = scene.build(worlds=count * each, device=device)
    cars, table, sideslip = (
        sim.cars,
        Table(Cue, count * each),
        np.nan_to_num(windows.sideslip).clip(-1.4, 1.4),
    )
    cars.tune({key: np.repeat(values, each) for key, values in variants.items()})
    start = (
        np.tile(values[0], count)
        for values in (windows.speed.clip(0, 200), sideslip, windows.yaw_rate.clip(-10, 10))
    )
    cars.place(position=(0, 0), **dict(zip(("speed", "sideslip", "yaw_rate"), start, strict=True)))

    fleet: Any = sim._model.fleet
    fleet.controls.constant = False  # The kernel writes them.
    follow, cue = _follow.bind(fleet, table, -(-count * each // devices.current().width)), table.host()
    found = np.zeros((2, len(windows.time), count * each), np.float32)
    for frame in range(1, len(windows.time)):
        cue.speed, cue.gain = np.tile(windows.speed[frame - 1], count), np.tile(windows.gain[frame], count)
        cue.steer, cue.spin = np.tile(windows.steer[frame], count), np.tile(windows.spin[frame], count)
        if frame <= windows.lead_in:
            cue.held = (frame < windows.lead_in) * (1 if windows.has_sideslip else 0.5)
            cue.yaw_rate = np.tile(windows.yaw_rate[frame - 1], count)
            cue.sideways = np.tile(windows.speed[frame - 1] * np.tan(sideslip[frame - 1]), count)
        follow()
        sim.step()
        found[0, frame], found[1, frame] = cars.yaw_rate[:, 0], cars.sideslip[:, 0]
    return found.reshape(2, -1, count, each)


def errors(windows: Windows, driven: Array) -> Array:
    """(variants, channels, moments): what `drive` gave, less the log."""
    logged = np.array([windows.yaw_rate, windows.sideslip])[: 1 + windows.has_sideslip]
    return np.nan_to_num(np.moveaxis(driven[: len(logged)], 2, 0) - logged, nan=10)[..., windows.scored]


def figures(windows: Windows, driven: Array) -> dict[str, float]:
    """Of the first variant."""
    rms = np.degrees(np.sqrt(np.mean(errors(windows, driven)[0] ** 2, axis=-1)))
    return dict(zip(("yaw_rate_rms_deg_per_s", "sideslip_rms_deg"), rms.tolist(), strict=False))


@dataclasses.dataclass(frozen=True)
class Trial:
    """A `trials.Task`: how badly variants of a car fit some windows."""

    setup: PlainSetup
    windows: Windows
    keys: tuple[str, ...]
    scales: Array
    """The error in each channel that counts as 1."""

    def residuals(self, values: Array, device: str) -> Array:
        """(variants, channels, moments). Past 1 they grow as a root, so that no one spin decides."""
        driven = drive(
            self.setup.restored(), self.windows, dict(zip(self.keys, values.T, strict=True)), device
        )
        scaled = errors(self.windows, driven) / self.scales[:, None]
        return scaled / (1 + scaled**2) ** 0.25

    def run(
        self, runs: Runs, device_name: str, progress: Callable[[float], None] = lambda runs: None
    ) -> NDArray:
        results = np.ones(len(runs), RESULT)
        results["misfit"] = np.mean(self.residuals(runs.values, device_name) ** 2, axis=(1, 2))
        return results
