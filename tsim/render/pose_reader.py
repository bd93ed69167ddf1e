"""Reading poses out of a simulation.

Kernels gather them into a few rows. With the arrays of `sim.cars` it would take a millisecond, and grow with
the worlds that are not shown.
"""

from functools import cache
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from tsim.collision.colliders import Collider, Mode
from tsim.compute.lanes.arithmetic import Lanes, clamp, maximum, minimum, select, sqrt
from tsim.compute.lanes.flow import loop, parallel, serial
from tsim.compute.lanes.tables import Many, Record, Table, members_of, slots_in
from tsim.compute.lanes.vectors import Quat, Vec3, dot
from tsim.compute.runtime import device
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import kernel
from tsim.compute.taichi import ti
from tsim.render.poses import AIRBORNE, SHIFTING, Poses
from tsim.simulation.readings import wheel_turn
from tsim.simulation.simulation import Simulation
from tsim.vehicle.parameters import RPM
from tsim.vehicle.state import Fleet, Wheel, hub_now


class _Stance(Record):
    """Of a car or a body."""

    block = 1
    anchor: Vec3
    offset: Vec3
    orientation: Quat
    velocity: Vec3
    active: Lanes


class _Tyre(Record):
    offset: Vec3
    orientation: Quat
    slide: Lanes
    surface: Lanes
    strain: Lanes
    dent: Lanes


class _Corners(Record):
    """The rest of a car."""

    block = 1
    tyres: Annotated[Many[_Tyre], 4]
    braking: Lanes
    engine_rpm: Lanes
    engine_load: Lanes


def _each(slots: Buffer) -> Any:
    """A CPU is through with these before its other threads would have woken."""
    return (serial if device.current().is_cpu else parallel)(0, slots.shape[0])


@kernel
def _read_stances(colliders: Table[Collider], slots: Buffer, stances: Table[_Stance]) -> None:
    for row in _each(slots):
        body, stance = colliders.item(slots[row]), stances.item(row)
        stance.anchor, stance.offset, stance.orientation = body.anchor, body.offset, body.orientation
        stance.velocity, stance.active = body.velocity, body.mode != int(Mode.OFF)


def _slide(wheel: Wheel, slip: Lanes, speed: Lanes) -> Lanes:
    """From how fast the tread rubs over the ground: its slip, times the speed that slip is a share of."""
    rubbing = slip * maximum(abs(speed), 1.0)
    slide = clamp(minimum((rubbing - 1.5) / 4, (slip - 0.12) / 0.15), 0.0, 1.0)
    return select(wheel.load > 0, slide, AIRBORNE)


@kernel
def _read_corners(fleet: Fleet, slots: Buffer, rows: Table[_Corners]) -> None:
    for row in _each(slots):
        car = Lanes(slots[row])
        setup = fleet.parameters.item(car)
        state = fleet.states.item(car)
        body = fleet.bodies.colliders.item(car)
        corners, orientation, pedals = rows.item(row), body.orientation, state.applied
        axes = orientation.axes()
        speed = dot(axes.x, body.velocity)
        corners.braking = (pedals.brake > 0.1) | ((pedals.throttle * speed < 0) & (abs(speed) > 0.5))
        top_speed = (
            setup.classic.top_speed
        )  # That kind of car has no engine, and sounds as if it had one gear.
        geared = 1000 + 5500 * abs(speed) / maximum(top_speed, 1.0)
        corners.engine_rpm = select(top_speed > 0, geared, abs(state.engine_speed) * (1 / RPM))
        corners.engine_load = select(state.shifting > 0, SHIFTING, abs(pedals.throttle))
        for index in loop(0, 4):
            wheel, tyre = state.wheels[index], corners.tyres[index]
            tyre.offset = axes.to_world(hub_now(setup, wheel, index))
            tyre.orientation = orientation * wheel_turn(
                setup, wheel, index, lambda a: (Lanes(ti.sin(a)), Lanes(ti.cos(a)))
            )
            along, across = wheel.tyre.slip
            slip = sqrt(along * along + across * across)
            tyre.slide, tyre.surface = _slide(wheel, slip, speed), wheel.support.surface
            tyre.strain, tyre.dent = slip / maximum(wheel.tyre.peak_slip, 0.01), wheel.dent


@cache
def _columns(record: type) -> dict[str, slice | int]:
    spans = {name: (first, slots_in(kind)) for name, (first, kind) in members_of(record).items()}
    return {name: at if count == 1 else slice(at, at + count) for name, (at, count) in spans.items()}


def _by_name(rows: NDArray, record: type) -> dict[str, NDArray]:
    """The members of records whose slots lie along the last axis."""
    return {name: rows[..., columns] for name, columns in _columns(record).items()}


def _read(table: Table) -> dict[str, NDArray]:
    return _by_name(table.read().reshape(-1, table.slots)[: table.count].astype(np.float64), table.record)


class PoseReader:
    """Call it for the poses of one world. Given a range of worlds, it lays all their cars over the first."""

    def __init__(self, sim: Simulation, world: int | range = 0) -> None:
        model, worlds = sim._model, np.atleast_1d(world)
        cars, bodies = sim.cars._slots[worlds].ravel(), sim.bodies._slots[worlds[0]]
        self._sim, self._cars = sim, len(cars)
        self._stances, self._corners = Table(_Stance, len(cars) + len(bodies)), Table(_Corners, len(cars))
        both = Buffer.of(np.concatenate([cars, bodies]), constant=True)
        self._launches = [_read_stances.bind(model.bodies.colliders, both, self._stances)]
        if model.fleet:
            slots = Buffer.of(cars, constant=True)
            self._launches.append(_read_corners.bind(model.fleet, slots, self._corners))

    def __call__(self, time: float | None = None) -> Poses:
        """`time` is by default the simulation's."""
        for launch in self._launches:
            launch()
        stances, corners, cars = _read(self._stances), _read(self._corners), self._cars
        position, orientation = stances["anchor"] + stances["offset"], stances["orientation"]
        tyres = _by_name(corners["tyres"].reshape(cars, 4, slots_in(_Tyre)), _Tyre)
        return Poses(
            self._sim.time if time is None else time,
            position[:cars],
            orientation[:cars],
            velocity=stances["velocity"][:cars],
            wheel_offset=tyres["offset"],
            wheel_orientation=tyres["orientation"],
            slide=tyres["slide"],
            surface=tyres["surface"].astype(int),
            braking=corners["braking"] > 0,
            strain=tyres["strain"],
            engine_rpm=corners["engine_rpm"],
            engine_load=corners["engine_load"],
            damage=tyres["dent"],
            body_position=position[cars:],
            body_orientation=orientation[cars:],
            body_active=stances["active"][cars:] > 0,
        )
