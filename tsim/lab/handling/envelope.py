"""A car's envelope: its g-g-v and yaw-moment diagrams, measured as on a test rig.

Each world holds the car at one speed, sideslip, steering angle and pedal, turning as fast as its side force
would make it. The g-g-v diagram is the outline of the states in which no yaw moment is left over.
"""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

import numpy as np

from tsim.compute.lanes.vectors import Vec3
from tsim.constants import FRAME, FRAME_RATE, GRAVITY, TOP_SPEED
from tsim.ground.surfaces import SURFACES
from tsim.io.arguments import Array
from tsim.simulation.simulation import Scene, Simulation
from tsim.stage.stage import Stage
from tsim.vehicle.setup import CarSetup

SHARES = np.sin(np.linspace(0, np.pi / 2, 17))
"""Of the most lateral acceleration, at which the diagram is given."""
_SPEEDS = 5
_BRAKES, _THROTTLES = (
    np.r_[np.linspace(1, 0.45, 9), 0.3, 0.15],
    np.array([0, 0.08, 0.17, 0.3, 0.45, 0.62, 0.8, 1]),
)
_SLIPS = np.linspace(0, 1, 9) ** 1.6
_MOMENT_STEPS = np.linspace(-1, 1, 13)
_HELD, _FREE, _MEASURED = 36, 16, 10
"""Frames at a held speed; then at a free one, so that the wheels' inertia counts; and the last of those."""
_LONGEST_LAUNCH, _LOOK = 90, 6  # Seconds, and frames between looks at the speed.
_MOST_ROLL = 0.25  # Radians. A car that leans further is on its way over.
_UNAIDED = {
    "assists.speed_sensitive_steering": 0.0,
    "assists.countersteer": 0.0,
    "assists.stability": 0.0,
    "steering.rate_deg_per_s": 600.0,
}


@dataclass(frozen=True, eq=False)
class Envelope:
    """On one smooth, level surface. Accelerations are in m/s², along the path and across it."""

    speeds: Array
    lateral: Array
    """The most at each speed."""
    braking: Array
    """(speeds, SHARES): the least acceleration along the path, as `driving` is the most."""
    driving: Array
    launch: Array
    """Rows of speed and of acceleration, flat out in a straight line, with the changes of gear."""
    moment_speed: float
    moment_lateral: Array
    """(sideslips, steering angles), as is the next."""
    moment: Array
    """The yaw moment, over weight times wheelbase."""

    def outline(self, index: int) -> tuple[Array, Array]:
        """The g-g diagram at one of the speeds, all the way round: lateral and longitudinal, in g."""
        across, along = np.r_[SHARES, SHARES[::-1]], np.r_[self.driving[index], self.braking[index, ::-1]]
        return np.r_[across, -across[::-1]] * self.lateral[index] / GRAVITY, np.r_[
            along, along[::-1]
        ] / GRAVITY


def _build(setup: CarSetup, surface: str, worlds: int, device: str) -> Simulation:
    scene = Scene(Stage.plane(surface))
    scene.add_car(setup.replace({key: value for key, value in _UNAIDED.items() if key in set(setup)}))
    return scene.build(worlds=worlds, device=device)


def _launch(setup: CarSetup, surface: str, device: str) -> Generator[None, None, Array]:
    """With and without the throttle feathered. At each speed the better counts."""
    sim = _build(setup, surface, 2, device)
    if setup.kind == "rally":
        sim.cars.tune({"assists.traction_control": [1, setup["assists.traction_control"]]})
    sim.cars.drive(throttle=1)
    speeds, second = [np.zeros(2)], FRAME_RATE // _LOOK
    while sim.time < _LONGEST_LAUNCH and speeds[-1].max() < TOP_SPEED:
        yield
        sim.step(_LOOK)
        speeds.append(np.fmax(sim.cars.speed[:, 0], speeds[-1] + 1e-9))
        if len(speeds) > 3 * second and (speeds[-1] - speeds[-3 * second]).max() < 0.03:
            break
    marks, times = np.linspace(0, max(speeds[-1].max(), 0.1), 21), np.arange(len(speeds)) / second
    passed = np.array([np.interp(marks, run, times, right=np.nan) for run in np.transpose(speeds)])
    accelerations = np.nan_to_num(marks[1] / np.diff(passed)).max(axis=0)
    return np.array([np.append(marks[:-1] + marks[1] / 2, marks[-1]), np.append(accelerations, 0)])


def _hold(
    sim: Simulation, speed: Array, sideslip: Array, steer: Array, by_axle: Array
) -> Generator[None, None, Array]:
    """Rows of acceleration along the path, across it, and in yaw. NaN for a car that tips.

    Where `by_axle` is 1, the two angles are the slip angles of the rear axle and the front one.
    """
    cars, body = sim.cars, sim._model.bodies.colliders.host(np.arange(sim.worlds))
    front, rear = (axle.ahead * by_axle for axle in sim._model.fleet.parameters.host().axles)  # type: ignore[union-attr]
    lock, steady, total = (
        np.radians(cars.parameter("steering.lock_deg")[:, 0]),
        np.zeros((3, len(speed))),
        0.0,
    )
    for frame in range(_HELD + _FREE):
        yield
        before = body.velocity
        held = speed - np.clip(steady[0] * (_FREE - _MEASURED / 2) * FRAME, -speed / 4, speed / 4)
        now = held if frame < _HELD else np.maximum(np.hypot(before.x, before.y), 0.1)
        yaw_rate = steady[1] / now
        slip = sideslip - rear * yaw_rate / now
        cars.drive(steer=np.clip((steer + by_axle * slip + front * yaw_rate / now) / lock, -1, 1))
        course, spin = cars.heading[:, 0] + slip, body.angular_velocity
        before = body.velocity = Vec3(now * np.cos(course), now * np.sin(course), before.z)
        body.angular_velocity = Vec3(spin.x, spin.y, yaw_rate)
        sim.step()
        change, course = body.velocity - before, course + yaw_rate * FRAME / 2
        cosine, sine, turned = np.cos(course), np.sin(course), body.angular_velocity.z - yaw_rate
        found = (
            np.array([change.x * cosine + change.y * sine, change.y * cosine - change.x * sine, turned])
            / FRAME
        )
        steady += 0.2 * (np.nan_to_num(found) - steady)
        total = total + found * (frame >= _HELD + _FREE - _MEASURED)
    return np.where(np.abs(cars.roll[:, 0]) < _MOST_ROLL, total / _MEASURED, np.nan)


def _trimmed(states: Array) -> Array:
    """(points, 2): along and across, where the yaw moment changes sign between two slip angles."""
    points = [states[:2, :, 0, 0].T * (1, 0)]
    for grid in (states, states.swapaxes(-1, -2)):
        one, other = grid[..., :-1], grid[..., 1:]
        crossed = one[2] * other[2] < 0
        one, other = one[:, crossed], other[:, crossed]
        points.append((one[:2] + (other[:2] - one[:2]) * one[2] / (one[2] - other[2])).T)
    return np.nan_to_num(np.concatenate(points))


def _outline(points: Array) -> tuple[float, Array, Array]:
    """The most across; and the least and most along, at each of SHARES, in the points' convex hull."""
    from scipy.spatial import ConvexHull

    points = np.concatenate([points, points * (1, -1), [(-1e-3, 0), (1e-3, 0), (0, -1e-3), (0, 1e-3)]])
    along, across, level = ConvexHull(points).equations.T
    most = float(points[:, 1].max())
    sloping = np.abs(along) > 1e-9
    limits = -(level + across * most * SHARES[:, None])[:, sloping] / along[sloping]
    return most, limits[:, along[sloping] < 0].max(axis=1), limits[:, along[sloping] > 0].min(axis=1)


def measuring(
    setup: CarSetup, surface: str = "tarmac", device: str = "auto"
) -> Generator[None, None, Envelope]:
    """It pauses after every frame, for a caller who has a window to keep alive."""
    launch, kind, values = (yield from _launch(setup, surface, device)), SURFACES[surface], setup._values
    friction, wheelbase = (
        kind.peak + kind.stud_friction * values.get("tyres.studs", 0),
        setup["chassis.wheelbase"],
    )
    slowest = min(np.sqrt(friction * GRAVITY * 4 * wheelbase), 0.5 * launch[0, -1])
    speeds = np.linspace(slowest, 0.9 * launch[0, -1], _SPEEDS)
    widest = np.clip(1.3 * (kind.peak_slip + 0.5 * (friction - kind.peak)), 0.12, 0.4)

    # The g-g-v diagram's worlds come first. A positive pedal is the throttle.
    pedals = np.r_[-_BRAKES, _THROTTLES]
    grid = np.meshgrid(speeds, pedals, -widest * _SLIPS, widest * _SLIPS, [1], indexing="ij")
    steps = _MOMENT_STEPS * np.abs(_MOMENT_STEPS) ** 0.5
    moments = np.meshgrid([speeds[1]], [0], 0.7 * widest * steps, widest * steps, [0], indexing="ij")
    speed, pedal, sideslip, steer, by_axle = (
        np.r_[a.ravel(), b.ravel()] for a, b in zip(grid, moments, strict=True)
    )
    sim = _build(setup, surface, len(speed), device)
    sim.cars.place(speed=speed)
    own: Any = sim._model.fleet.parameters.host(0)  # type: ignore[union-attr]
    if setup.kind == "rally":
        brakes = 2 * sum(axle.brake_torque for axle in own.axles) / (own.radius * own.mass)
        wings = 1 + sum(axle.downforce for axle in own.axles) * speed**2 / (own.mass * GRAVITY)
        needed = 1.35 * friction * max(axle.grip for axle in own.axles) * GRAVITY * wings
        pedal = np.where(pedal < 0, pedal * np.minimum(needed / (brakes + 1e-9), 1), pedal)
        too_low = sum(
            speed / own.radius * ratio > 0.93 * own.gearbox.shift_up for ratio in own.gearbox.ratios
        )
        sim.cars.drive(gear=np.minimum(1 + too_low, own.gearbox.gears) * by_axle)
    sim.cars.drive(throttle=np.maximum(pedal, 0), brake=np.maximum(-pedal, 0))
    states = yield from _hold(sim, speed, sideslip, steer, by_axle)

    diagram, coasting = states[:, : grid[0].size].reshape(3, *grid[0].shape[:-1]), states[:, grid[0].size :]
    lateral, braking, driving = map(
        np.array, zip(*(_outline(_trimmed(diagram[:, at])) for at in range(_SPEEDS)), strict=True)
    )
    inertia = sim._model.bodies.properties.host(0).inertia.zz
    coasting = coasting.reshape(3, len(steps), len(steps))
    moment = coasting[2] * inertia / (own.mass * GRAVITY * wheelbase)
    return Envelope(speeds, lateral, braking, driving, launch, float(speeds[1]), coasting[1], moment)
