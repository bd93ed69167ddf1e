"""`sim.cars`: driving, tuning and placing."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsim.collision.colliders import Mode
from tsim.compute.lanes.tables import Table
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import Launch
from tsim.constants import GRID_ROW, MAX_CAR_SPEED, MAX_CAR_SPIN, MAX_COORDINATE
from tsim.driving import timing
from tsim.engine import placing
from tsim.engine.model import Model
from tsim.errors import InputError, one_of
from tsim.ground.relief import VARIANTS
from tsim.io.arguments import Array, Selection, bounded, place_size
from tsim.io.sealing import taking_turns
from tsim.scene.description import DRIVERS, Description
from tsim.simulation.readings import CarReadings
from tsim.simulation.tuning import Tuning, retune
from tsim.vehicle import classic_schema
from tsim.vehicle.schema import MOST_GEARS
from tsim.vehicle.setup import SPECS, in_effect, lacking, spec_of

_MOST_SIDESLIP = 1.5
_TRIES = 12  # Places along the road, after which a recovered car is left on top of what is in its way.


def _chance(seeds: NDArray[np.uint64], cars: int, stream: int) -> Array:
    """From -1 to 1 for each seed and car, by a multiply-and-shift hash."""
    bits = seeds[:, None] * np.uint64(0x9E3779B97F4A7C15) + np.arange(
        1 + stream, 1 + 2 * cars, 2, dtype=np.uint64
    )
    for _ in range(3):
        bits = (bits ^ bits >> np.uint64(31)) * np.uint64(0xD6E8FEB86659FD93)
    return (bits >> np.uint64(40)) / 2**23 - 1


def temper(skill: Any, seeds: NDArray[np.uint64], cars: int, size: float) -> tuple[Any, ...]:
    """The pace, habit, lapses and flair of the drivers of each seed's cars."""
    pace = (0.55 + 0.45 * skill) * (0.995 + 0.005 * _chance(seeds, cars, 0).reshape(-1))
    return pace, 0.15 * size * _chance(seeds, cars, 1).reshape(-1), 1 - skill, skill


@taking_turns
class CarView(CarReadings):
    """Setters take scalars, or arrays that broadcast to (worlds, cars), and `where=`, a mask of that shape.

    What a setter is not given stays as it is.
    """

    _INSTEAD: ClassVar = {
        "": "Change cars with sim.cars.drive, place, push or tune",
        **dict.fromkeys(
            ("throttle", "brake", "steer", "handbrake", "gear", "speed"), "Call sim.cars.drive({name}=...)"
        ),
    }

    def __init__(self, model: Model, scene: Description) -> None:
        self._classic = np.array([entry.setup.kind == "classic" for entry in scene.cars], bool)
        super().__init__(model, self._classic)
        self._stage, self._entries, self._may_be_damaged = scene.stage, scene.cars, scene.damage
        self._spots = placing.starting_spots(scene.stage, self._entries)
        self._fleet: Any = model.fleet
        fixed = any(body.mass == math.inf for body in scene.bodies) or bool(
            scene.stage and scene.stage._has_own_scenery
        )
        self._road_may_be_blocked = fixed and bool(model.fleet)
        self._all_controls: Any = model.fleet and model.fleet.controls.host()
        self._tuning = Tuning(model, self._slots, [entry.setup for entry in self._entries], self._classic)

    def drive(
        self,
        *,
        throttle: ArrayLike | None = None,
        brake: ArrayLike | None = None,
        steer: ArrayLike | None = None,
        handbrake: ArrayLike | None = None,
        gear: ArrayLike | None = None,
        speed: ArrayLike | None = None,
        driver: str | None = None,
        where: ArrayLike | None = None,
    ) -> None:
        """Set controls, each of which holds until it is changed. Computer-driven cars ignore them.

        Args:
            throttle: From -1 to 1. Against the direction of travel it brakes, and then reverses.
            brake, handbrake: From 0 to 1.
            steer: From -1 to 1, positive to the left.
            gear: A gear to hold (-1 is reverse and 0 neutral), or "auto".
            speed: m/s for the cruise control to hold, until `throttle` is next set.
            driver: "auto" hands the car to the computer, and "manual" takes it back.
            where: A mask of shape (worlds, count), which picks those to change. By default all are.
        """
        chosen, slots = self._select(where)
        pedals = {"throttle": throttle, "brake": brake, "steer": steer, "handbrake": handbrake}
        pressed = {
            name: chosen.take(name, given, 0 if "brake" in name else -1, 1)
            for name, given in pedals.items()
            if given is not None
        }
        changes: dict[str, Any] = {}
        if throttle is not None and speed is not None:
            raise InputError("give throttle or speed, not both: speed works the throttle")
        if throttle is not None:
            changes["cruising"] = 0
        if speed is not None:
            changes |= {
                "cruising": 1,
                "cruise_speed": chosen.take("speed", speed, -MAX_CAR_SPEED, MAX_CAR_SPEED, unit="m/s"),
            }
        if isinstance(gear, str) and gear == "auto":
            changes["manual_gears"] = 0
        elif gear is not None:
            changes |= {"manual_gears": 1, "gear": self._gears(chosen, gear)}
        if driver is not None:
            changes["computer"] = one_of("driver", driver, DRIVERS) == "auto"

        if len(slots):
            controls = self._all_controls if where is None else self._fleet.controls.host(slots)
            for name, values in (pressed | changes).items():
                setattr(controls, name, values)

    def _gears(self, chosen: Selection, given: ArrayLike) -> Array:
        gears = chosen.take("gear", given, -1, MOST_GEARS)
        fitted = self._tuning.each("gearbox.gears")[chosen.items]
        if (wrong := (gears % 1 != 0) | (gears > fitted)).any():
            raise InputError(
                f"gear must be a whole number from -1 to {fitted[wrong][0]:g}, not {gears[wrong][0]:g}"
            )
        return gears

    def _number(self, key: object) -> str:
        if spec_of(key).low is None:
            raise InputError(f'"{key}" is not a number, and cannot change in a running simulation')
        return str(key)

    def _having(self, key: str, cars: NDArray[np.intp]) -> NDArray[np.bool_]:
        """Which of these cars have a key. Some must."""
        having = np.where(self._classic[cars], key in classic_schema.KEYS, key in SPECS)
        if not having.any() and (len(cars) or key not in self._tuning.values):
            raise InputError(lacking("classic" if key in SPECS else "rally", key))
        return having

    def parameter(self, key: str) -> Array:
        """Each car's present value of a setup's number: NaN for a kind of car that lacks it.

        Args:
            key: Such as "chassis.mass". The value is in the unit of the setup file.
        """
        having = self._having(self._number(key), np.arange(len(self)))
        values = in_effect(self._tuning.values, key)
        return np.where(np.broadcast_to(having, self._slots.shape), values, np.nan)

    def tune(self, changes: Mapping[str, ArrayLike], *, where: ArrayLike | None = None) -> None:
        """Change the cars' setups from the next frame on. Nothing is compiled, and no car jumps.

            sim.cars.tune({"brakes.bias": np.linspace(0.4, 0.9, sim.worlds)})

        Args:
            changes: Values by key, in the units of the setup file.
            where: A mask of shape (worlds, count), which picks those to change. By default all are.
        """
        if not isinstance(changes, Mapping):
            raise InputError(f"tune takes a mapping from keys to values, not {changes!r:.60}")
        chosen, slots = self._select(where)
        checked = {}
        for key, given in changes.items():
            spec: Any = spec_of(self._number(key))
            having = self._having(key, chosen.items % max(len(self), 1))
            values = chosen.take(
                f'"{key}"', given, 0 if spec.automatic else spec.low, spec.high, unit=spec.unit
            )
            bounded(f'"{key}"', values[values > 0], spec.low, spec.high, spec.unit)
            if spec.kind is int and (values % 1).any():
                raise InputError(f'"{key}" must be a whole number, not {values[values % 1 > 0][0]:g}')
            checked[key] = np.where(having, values, self._tuning.each(key)[chosen.items])
        if len(slots):
            retune({self._tuning: chosen.items}, checked)

    def place(
        self,
        *,
        progress: ArrayLike | None = None,
        offset: ArrayLike = 0.0,
        position: ArrayLike | None = None,
        heading: ArrayLike | None = None,
        speed: ArrayLike = 0.0,
        sideslip: ArrayLike = 0.0,
        yaw_rate: ArrayLike = 0.0,
        where: ArrayLike | None = None,
    ) -> None:
        """Set cars down as `add_car` does: at a `position`, or else on the road.

        Args:
            progress: m along the road from the start line. By default the car's own.
            offset: m to the left of the centre line.
            position: (x, y) or (x, y, z) in m, in place of those two.
            heading: Radians left of +x. By default the road's, or at a `position` the car's own.
            speed: m/s along the nose.
            sideslip: Radians, within ±1.5, by which it travels to the left of its nose.
            yaw_rate: rad/s to the left.
            where: A mask of shape (worlds, count), which picks those to change. By default all are.
        """
        chosen, slots = self._select(where)
        far, items = MAX_COORDINATE, chosen.items
        aside = chosen.take("offset", offset, -far, far)
        rolling = chosen.take("speed", speed, -MAX_CAR_SPEED, MAX_CAR_SPEED)
        slide = chosen.take("sideslip", sideslip, -_MOST_SIDESLIP, _MOST_SIDESLIP, unit="radians")
        turn = chosen.take("yaw_rate", yaw_rate, -MAX_CAR_SPIN, MAX_CAR_SPIN, unit="rad/s")
        present = np.nan_to_num(self.progress.reshape(-1)[items])
        if position is None:
            along = (
                self._on_road(present)
                if progress is None
                else chosen.take("progress", progress, *self._ends())
            )
            spots = placing.by_road(self._stage, along, aside)
        elif progress is not None or aside.any():
            raise InputError("place takes a position, or else progress and offset, not both")
        else:
            x, y, *z = chosen.take(
                "position, (x, y) or (x, y, z),", position, -far, far, (place_size(position),)
            ).T
            lap = self._stage.length if self._stage and self._stage.closed else 1
            near = placing.first_lap(self._stage) + lap * np.maximum(present // lap, 0)
            facing = np.nan_to_num(self.heading.reshape(-1)[items])
            spots = placing.Spots(x, y, facing, placing.nearest_progress(self._stage, x, y, near), *z)
        if heading is not None:
            spots = replace(spots, heading=chosen.take("heading", heading, -far, far))
        if len(slots):
            placing.put(self._model, self._stage, slots, spots, rolling)
            body = self._model.bodies.colliders.host(slots)
            axes = body.orientation.axes()
            body.velocity += axes.y * (np.abs(rolling) * np.tan(slide))
            body.angular_velocity = axes.z * turn

    def repair(self, damage: ArrayLike = 0.0, *, where: ArrayLike | None = None) -> None:
        """Mend the cars.

        Args:
            damage: What is left, from 0 to 1: one value, or one for each of a car's four corners.
            where: A mask of shape (worlds, count), which picks those to change. By default all are.
        """
        chosen, slots = self._select(where)
        left = chosen.take("damage", damage, 0, 1, (4,))
        if left.any() and not self._may_be_damaged:
            raise InputError("these cars can have no damage: build them from Scene(damage=True)")
        if len(slots):
            for wheel, dents in zip(self._fleet.states.host(slots).wheels, left.T, strict=True):
                wheel.dent = dents

    @contextmanager
    def _recovering_clear(self) -> Iterator[None]:
        """Round a frame. The kernel that puts a stuck computer driver back knows only the road, so where
        something fixed may stand on that, the car is set down again here: further on, if it is in the way."""
        before = self._race.recoveries
        yield
        self._move_clear(self._race.recoveries > before)

    def _move_clear(self, moved: NDArray[np.bool_]) -> None:
        if not moved.any():
            return
        slots, progress, offset = self._slots[moved], self.progress[moved], self.offset[moved]
        for _ in range(_TRIES):
            spots = placing.by_road(self._stage, self._on_road(progress), offset)
            blocked = placing.put(self._model, self._stage, slots, spots, 0 * progress) > 0
            if not blocked.any():
                break
            slots, progress, offset = slots[blocked], progress[blocked] + GRID_ROW / 2, offset[blocked]

    @cached_property
    def _restarter(self) -> tuple[Launch, Table, Buffer]:
        starts, count = Table(timing.Start, self._slots.size), Buffer(1, np.int32)
        starts.constant = count.constant = True
        self._fleet.controls.constant = False
        return timing.restart.bind(self._fleet, starts, count), starts, count

    def _restart(self, rows: NDArray) -> None:
        """On the device, which for a few worlds of many takes a small part of the time that `_reset` does."""
        launch, starts, count = self._restarter
        starts.edit()[: rows.size], count.edit()[0] = rows.ravel(), len(rows)
        launch()
        if self._road_may_be_blocked:
            self._move_clear(np.isin(self._slots, rows[:, 0]))

    def _ends(self) -> tuple[float, float]:
        """The least and the most progress that the road has."""
        road = self._stage._road if self._stage else None
        if road is None or road.closed:
            return -MAX_COORDINATE, MAX_COORDINATE
        return -road.start, (len(road.heading) - 1) * road.spacing - road.start

    def _on_road(self, progress: Array) -> Array:
        return np.clip(progress, *self._ends())

    def _seat(self, slots: NDArray[np.intp], skill: Any, seeds: NDArray[np.uint64]) -> None:
        """Give these cars, which are all those of some worlds, the drivers of those worlds' seeds."""
        controls, size = self._fleet.controls.host(slots), self._fleet.course.size
        controls.pace, controls.habit, controls.lapses, controls.flair = temper(skill, seeds, len(self), size)

    def _vary(self, seeds: NDArray[np.uint64]) -> None:
        """Give each world the best driver of its seed, and that seed's waves in the road."""
        self._seat(self._slots.reshape(-1), 1.0, seeds)
        self._all_controls.wave_variant = np.repeat(seeds % VARIANTS, len(self))

    @property
    def _found(self) -> Array:
        """(2, worlds × cars): what the drivers have learnt of their cars. It can be set."""
        return np.array([self._race.cornering_found, self._race.braking_found]).reshape(2, -1)

    @_found.setter
    def _found(self, found: Array) -> None:
        race = self._fleet.states.host().race
        race.cornering_found, race.braking_found = found

    def _reset(self, worlds: NDArray[np.intp], seeds: NDArray[np.uint64]) -> None:
        slots = self._slots[worlds].reshape(-1)
        if not len(slots):
            return
        fleet, entry = self._fleet, np.tile(np.arange(len(self)), len(worlds))
        for table in (fleet.controls, fleet.states, fleet.bodies.motions):
            table.clear(slots)
        car = fleet.host(slots)
        computer, skill, speed = np.array([(e.driver == "auto", e.skill, e.speed) for e in self._entries])[
            entry
        ].T
        car.body.mode, car.state.race.finish, car.controls.computer = Mode.AWAKE, -1, computer
        self._seat(slots, skill, seeds)
        placing.put(self._model, self._stage, slots, self._spots[entry], speed)
