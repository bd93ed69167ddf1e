"""A simulation's state and scene as arrays that mean the same in every release.

They are in the public API's names and units, so they owe nothing to how records are laid out. What they
leave out, such as the contacts' impulses, builds up again within a few frames.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsim.compute.lanes.vectors import stack
from tsim.constants import FRAME_RATE, MAX_COORDINATE, MAX_PUSH
from tsim.engine import placing
from tsim.errors import InputError
from tsim.io.arguments import bounded
from tsim.scene.description import Description
from tsim.scene.particle_entries import column
from tsim.simulation.worlds import Worlds
from tsim.vehicle.drivetrain import ratio_of
from tsim.vehicle.parameters import RPM
from tsim.vehicle.schema import MOST_GEARS

Arrays = Mapping[str, NDArray]
_RIGID = ("position", "orientation", "velocity", "angular_velocity")
_PEDALS = ("throttle", "brake", "steer", "handbrake")
_OF_WHEELS = tuple(
    f"wheel_{name}" for name in ("spin", "travel", "load", "force", "slip_ratio", "slip_angle")
)
_OF_CARS = ("steer_angle", "engine_rpm", "gear", "progress", "finish_time", "recoveries")
_PUBLIC = {
    "cars": (*_RIGID, *_OF_WHEELS, *_OF_CARS, "wheel_travel_rate"),
    "bodies": (*_RIGID, "active"),
    "particles": ("position", "velocity", "pinned"),
}
_IN_EVERY_FILE = {
    *(*_RIGID, *_PEDALS, *_OF_WHEELS, *_OF_CARS, "active", "pinned", "force", "torque"),
    *("shift_left_s", "since_shift_s", "cruise_throttle", "speed", "auto", "broken"),
}
"""The arrays of format 1. A file may lack any other, which then keeps the value that a reset gives it."""


def outline(scene: Description) -> dict[str, NDArray]:
    """What the user put in, but for what may differ between releases: setups, props and figures' sticks."""
    bodies = scene._bodies
    sizes = {
        shape: np.ptp(shape.points, axis=0) + 2 * shape.radius for shape in {body._shape for body in bodies}
    }
    return {
        "scene.classic_cars": np.array([car.setup.kind == "classic" for car in scene.cars], bool),
        "scene.body_masses": np.array([body.mass for body in bodies], float),
        "scene.body_sizes": np.array([sizes[body._shape] for body in bodies], float).reshape(-1, 3),
        "scene.joints": scene._joint_outline(),
        "scene.particles": np.array([scene._particle_count]),
    }


def check_outline(scene: Description, arrays: Arrays) -> None:
    arrays = {"scene.joints": np.zeros((0, 4)), **arrays}
    for name, own in outline(scene).items():
        if name not in arrays or arrays[name].shape != own.shape or not np.allclose(arrays[name], own, 1e-4):
            what = "cars" if "cars" in name else "bodies" if "body" in name else name.partition(".")[2]
            raise InputError(f"the snapshot is of another scene: its {what} differ")


def state(sim: Worlds) -> dict[str, NDArray]:
    """Each has the shape (worlds, count, ...), but for "sticks.broken", which has a row for each that is."""
    arrays = {
        f"{group}.{name}": getattr(getattr(sim, group), name) for group in _PUBLIC for name in _PUBLIC[group]
    }
    for group in ("cars", "bodies"):
        motion = sim._model.bodies.motions.host(getattr(sim, group)._slots)
        arrays |= {f"{group}.force": stack(motion.force), f"{group}.torque": stack(motion.torque)}
    controls, car = sim.cars._car.controls, sim.cars._car.state
    arrays |= {"cars.shift_left_s": car.shifting, "cars.since_shift_s": car.since_shift}
    arrays["cars.cruise_throttle"] = car.cruise_effort
    arrays |= {f"drive.{name}": getattr(controls, name) for name in _PEDALS}
    arrays["drive.gear"] = np.where(controls.manual_gears, controls.gear, np.nan)
    arrays["drive.speed"] = np.where(controls.cruising, controls.cruise_speed, np.nan)
    arrays["drive.auto"] = controls.computer > 0
    worlds, sticks = np.nonzero(sim.particles.broken)
    arrays["sticks.broken"] = np.column_stack([worlds, _stick_names(sim._scene)[sticks]])
    return arrays


def _stick_names(scene: Description) -> NDArray[np.intp]:
    """Each stick's lesser and greater particle, and how many earlier sticks join the same two."""
    pairs = np.sort(column(scene._links, "pairs"), axis=1) if scene._links else np.zeros((0, 2), np.intp)
    keys = pairs[:, 0] * scene._particle_count + pairs[:, 1]
    order, earlier = np.argsort(keys, kind="stable"), np.zeros_like(keys)
    earlier[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return np.column_stack([pairs, earlier])


def set_state(sim: Worlds, arrays: Arrays, frames: NDArray[np.int64]) -> None:
    """Of a new simulation, whose scene has the same outline. `frames` are each world's since its reset."""
    expected = state(sim)
    # Another release may give the stage other props. They then stay where they start.
    bodies = arrays.get("bodies.active", expected["bodies.active"]).shape[1:]
    own = len(sim.bodies) if bodies == (len(sim.bodies),) else len(sim._scene._bodies)
    given: dict[str, dict[str, Any]] = {}
    for name, usual in expected.items():
        group, _, array = name.partition(".")
        values = arrays.get(name, np.zeros(()) if array in _IN_EVERY_FILE else usual)
        if group == "bodies" and values.ndim > 1 and values[:, :0].shape == usual[:, :0].shape:
            values = np.concatenate([values[:, :own], usual[:, own:]], axis=1)
        if values.shape != (usual.shape if group != "sticks" else (*values.shape[:1], 4)):
            raise InputError(f'"{name}" is missing or has the wrong shape')
        given.setdefault(group, {})[array] = values

    if len(sim.cars):
        _set_cars(sim, given["cars"], frames)
        _set_controls(sim, given["drive"])
    sim.bodies.set(**{name: given["bodies"][name] for name in _PUBLIC["bodies"]})
    for group in ("cars", "bodies"):
        getattr(sim, group).push(force=given[group]["force"], torque=given[group]["torque"])
    sim.particles.set(**given["particles"])
    _break_sticks(sim, given["sticks"]["broken"])


def _set_cars(sim: Worlds, cars: Arrays, frames: NDArray[np.int64]) -> None:
    """They are set down first, which gives all that is not stored a fitting value."""
    for name, values in cars.items():
        bounded(f"cars.{name}", values[~np.isnan(values)], -MAX_PUSH, MAX_PUSH)
    known = {
        name: bounded(f"cars.{name}", cars[name], -1e3 * MAX_COORDINATE, 1e3 * MAX_COORDINATE)
        for name in (*_RIGID, "progress", "steer_angle", "recoveries")
    }
    fleet, slots, zero = sim.cars._fleet, sim.cars._slots, np.zeros(sim.cars._slots.size)
    x, y, z = known["position"].reshape(-1, 3).T
    spots = placing.Spots(x, y, zero, known["progress"].ravel(), z)
    placing.put(sim._model, sim._scene.stage, slots.ravel(), spots, zero)
    sim.bodies._write(slots, np.zeros(len(sim.cars), bool), {name: known[name] for name in _RIGID})

    car = fleet.host(slots)
    state, race = car.state, car.state.race
    state.steer_angle, state.gear = known["steer_angle"], bounded("cars.gear", cars["gear"], -1, MOST_GEARS)
    state.ratio = ratio_of(car.setup.gearbox, state.gear)
    state.engine_speed = np.nan_to_num(cars["engine_rpm"]) * RPM  # A classic car has NaN for these.
    state.shifting, state.since_shift = cars["shift_left_s"], cars["since_shift_s"]
    state.cruise_effort, state.fresh = cars["cruise_throttle"], 0.0
    for index, wheel in enumerate(state.wheels):
        spin, travel, load, force, ratio, angle = (
            np.nan_to_num(cars[name][:, :, index]) for name in _OF_WHEELS
        )
        wheel.spin, wheel.travel, wheel.load = spin, travel, load
        wheel.travel_rate = np.nan_to_num(cars["wheel_travel_rate"][:, :, index])
        wheel.tyre.assume((ratio, np.tan(angle)), np.moveaxis(force, -1, 0), fleet.bodies.h)
    race.clock, race.recoveries = frames[:, None], known["recoveries"]
    race.finish = np.nan_to_num(cars["finish_time"] * FRAME_RATE, nan=-1)


def _set_controls(sim: Worlds, drive: Arrays) -> None:
    cars = sim.cars
    cars.drive(**{name: drive[name] for name in _PEDALS}, driver="manual")
    cars.drive(driver="auto", where=drive["auto"] > 0)
    for name in ("gear", "speed"):
        held: dict[str, Any] = {name: np.nan_to_num(drive[name])}
        cars.drive(**held, where=~np.isnan(drive[name]))


def _break_sticks(sim: Worlds, rows: NDArray) -> None:
    """One that this release's figures do not have is passed over."""
    if len(rows):
        numbers = {tuple(name): number for number, name in enumerate(_stick_names(sim._scene).tolist())}
        broken = np.zeros((sim.worlds, len(numbers)), bool)
        for world, *name in rows.astype(int).tolist():
            if tuple(name) in numbers and 0 <= world < sim.worlds:
                broken[world, numbers[tuple(name)]] = True
        sim.particles._break(broken)
