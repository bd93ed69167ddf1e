"""`sim.cars`: driving, tuning and placing."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsim.collision.colliders import Mode
from tsim.constants import GRID_ROW, MAX_CAR_SPEED, MAX_COORDINATE
from tsim.errors import InputError, one_of
from tsim.schema.public import taking_turns
from tsim.simulation import start
from tsim.simulation.arguments import Array, Selection, bounded, place_size
from tsim.simulation.model import Model
from tsim.simulation.readings import CarReadings
from tsim.simulation.scene import DRIVERS, Scene
from tsim.vehicle import chassis, classic, classic_schema
from tsim.vehicle.parameters import body_centre, derive
from tsim.vehicle.schema import MOST_GEARS
from tsim.vehicle.setup import SPECS, in_effect, lacking, spec_of

_TRIES = 12  # Places along the road, after which a recovered car is left on top of what is in its way.
_NUMBERS = [key for key, spec in SPECS.items() if spec.low is not None]


def _chance(seeds: NDArray[np.uint64], cars: int, stream: int) -> Array:
    """From -1 to 1 for each seed and car, by a multiply-and-shift hash."""
    bits = seeds[:, None] * np.uint64(0x9E3779B97F4A7C15) + np.arange(
        1 + stream, 1 + 2 * cars, 2, dtype=np.uint64
    )
    for _ in range(3):
        bits = (bits ^ bits >> np.uint64(31)) * np.uint64(0xD6E8FEB86659FD93)
    return (bits >> np.uint64(40)) / 2**23 - 1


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

    def __init__(self, model: Model, scene: Scene) -> None:
        self._classic = np.array([entry.setup.kind == "classic" for entry in scene.cars], bool)
        super().__init__(model, self._classic)
        self._stage, self._entries = scene.stage, scene.cars
        self._spots = start.starting_spots(scene.stage, self._entries)
        self._fleet: Any = model.fleet
        fixed = any(body.mass == math.inf for body in scene.bodies) or bool(
            scene.stage and scene.stage._has_own_scenery
        )
        self._road_may_be_blocked = fixed and bool(model.fleet)
        self._all_controls: Any = model.fleet and model.fleet.controls.host()
        known = {id(entry.setup): entry.setup._values for entry in self._entries}
        known = {number: classic_schema.completed(values) for number, values in known.items()}
        setups = [known[id(entry.setup)] for entry in self._entries]
        keys = _NUMBERS + list(classic_schema.OWN) * bool(self._classic.any())
        self._values = {key: np.array([[setup[key] for setup in setups]], float) for key in keys}
        """Of shape (1, cars), until a key is tuned."""
        if len(self):
            self._derive(self._slots, self._values)

    def _derive(self, slots: NDArray[np.intp], values: Mapping[str, Array]) -> None:
        bodies = self._model.bodies
        derive(self._fleet.parameters.host(slots), values)
        chassis.fit(bodies.colliders.host(slots), bodies.builds.host(slots), values)
        if self._classic.any():
            classic.derive(
                self._fleet.parameters.host(slots),
                bodies.builds.host(slots),
                values,
                self._classic[slots % len(self)],
            )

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

        `throttle` and `steer` (positive to the left) span -1 to 1, `brake` and `handbrake` 0 to 1. Throttle
        against the direction of travel brakes, then reverses. `gear` holds a gear (-1 is reverse and 0
        neutral) until it is "auto" again. `speed` is a cruise control, until `throttle` is next set.
        `driver` hands the car to the computer ("auto") or takes it back ("manual").
        """
        chosen, slots = self._select(where)
        pedals = {
            "throttle": (throttle, -1),
            "brake": (brake, 0),
            "steer": (steer, -1),
            "handbrake": (handbrake, 0),
        }
        pressed = {
            name: chosen.take(name, given, low, 1)
            for name, (given, low) in pedals.items()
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
        gears, fitted = chosen.take("gear", given, -1, MOST_GEARS), self._each("gearbox.gears")[chosen.items]
        if (wrong := (gears % 1 != 0) | (gears > fitted)).any():
            raise InputError(
                f"gear must be a whole number from -1 to {fitted[wrong][0]:g}, not {gears[wrong][0]:g}"
            )
        return gears

    def _each(self, key: str) -> Array:
        """Flat, with a value for each car of each world."""
        return np.broadcast_to(self._values[key], self._slots.shape).reshape(-1)

    def _number(self, key: object) -> str:
        if spec_of(key).low is None:
            raise InputError(f'"{key}" is not a number, and cannot change in a running simulation')
        return str(key)

    def _having(self, key: str, cars: NDArray[np.intp]) -> NDArray[np.bool_]:
        """Which of these cars have a key. Some must."""
        having = np.where(self._classic[cars], key in classic_schema.KEYS, key in SPECS)
        if not having.any() and (len(cars) or key not in self._values):
            raise InputError(lacking("classic" if key in SPECS else "rally", key))
        return having

    def parameter(self, key: str) -> Array:
        """The present value of a setup's key, for each car: NaN for one of a kind that lacks it."""
        having = self._having(self._number(key), np.arange(len(self)))
        return np.where(np.broadcast_to(having, self._slots.shape), in_effect(self._values, key), np.nan)

    def tune(self, changes: Mapping[str, ArrayLike], *, where: ArrayLike | None = None) -> None:
        """Change keys of the cars' setups from the next frame on. Nothing is compiled, and no car jumps."""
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
            checked[key] = np.where(having, values, self._each(key)[chosen.items])
        if not len(slots):
            return

        world, car = np.divmod(chosen.items, len(self))
        before = {key: values[world % len(values), car] for key, values in self._values.items()}
        for key, values in checked.items():
            self._values[key] = np.broadcast_to(self._values[key], self._slots.shape).copy()
            self._values[key][world, car] = values
        self._derive(slots, before | checked)
        # The body stays where it is, so the centre of mass moves within it.
        body = self._model.bodies.colliders.host(slots)
        body.offset += body.orientation.axes().to_world(body_centre(before) - body_centre(before | checked))

    def place(
        self,
        *,
        progress: ArrayLike | None = None,
        offset: ArrayLike = 0.0,
        position: ArrayLike | None = None,
        heading: ArrayLike | None = None,
        speed: ArrayLike = 0.0,
        where: ArrayLike | None = None,
    ) -> None:
        """Set cars down as `add_car` does: at a `position` (x, y) or (x, y, z), or else on the road.

        On the road, `progress` is by default the car's own, `offset` is to the left of the centre line, and
        `heading` is by default the road's. At a position, it is by default the car's own.
        """
        chosen, slots = self._select(where)
        far, items = MAX_COORDINATE, chosen.items
        aside, rolling = (
            chosen.take("offset", offset, -far, far),
            chosen.take("speed", speed, -MAX_CAR_SPEED, MAX_CAR_SPEED),
        )
        present = np.nan_to_num(self.progress.reshape(-1)[items])
        if position is None:
            along = (
                self._on_road(present)
                if progress is None
                else chosen.take("progress", progress, *self._ends())
            )
            spots = start.by_road(self._stage, along, aside)
        elif progress is not None or aside.any():
            raise InputError("place takes a position, or else progress and offset, not both")
        else:
            x, y, *z = chosen.take(
                "position, (x, y) or (x, y, z),", position, -far, far, (place_size(position),)
            ).T
            lap = self._stage.length if self._stage and self._stage.closed else 1
            near = start.first_lap(self._stage) + lap * np.maximum(present // lap, 0)
            spots = start.Spots(
                x,
                y,
                np.nan_to_num(self.heading.reshape(-1)[items]),
                start.nearest_progress(self._stage, x, y, near),
                *z,
            )
        if heading is not None:
            spots = replace(spots, heading=chosen.take("heading", heading, -far, far))
        if len(slots):
            start.put(self._model, self._stage, slots, spots, rolling)

    @contextmanager
    def _recovering_clear(self) -> Iterator[None]:
        """Round a frame. The kernel that puts a stuck computer driver back knows only the road, so where
        something fixed may stand on that, the car is set down again here: further on, if it is in the way."""
        before = self._race.recoveries
        yield
        moved = (self._race.recoveries > before).reshape(-1)
        if moved.any():
            slots, progress, offset = (
                each.reshape(-1)[moved] for each in (self._slots, self.progress, self.offset)
            )
            for _ in range(_TRIES):
                spots = start.by_road(self._stage, self._on_road(progress), offset)
                blocked = start.put(self._model, self._stage, slots, spots, 0 * progress) > 0
                if not blocked.any():
                    break
                slots, progress, offset = slots[blocked], progress[blocked] + GRID_ROW / 2, offset[blocked]

    def _ends(self) -> tuple[float, float]:
        """The least and the most progress that the road has."""
        road = self._stage._road if self._stage else None
        if road is None or road.closed:
            return -MAX_COORDINATE, MAX_COORDINATE
        return -road.start, (len(road.heading) - 1) * road.spacing - road.start

    def _on_road(self, progress: Array) -> Array:
        return np.clip(progress, *self._ends())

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
        car.controls.pace = (0.6 + 0.4 * skill) * (0.98 + 0.02 * _chance(seeds, len(self), 0).reshape(-1))
        car.controls.habit = 0.25 * _chance(seeds, len(self), 1).reshape(-1)
        start.put(self._model, self._stage, slots, self._spots[entry], speed)
