"""What the user sets on a car, and what a step changes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any

from tsim.collision.colliders import Collider
from tsim.compute.lanes.arithmetic import Lanes
from tsim.compute.lanes.tables import Index, Many, Record, Table
from tsim.compute.lanes.vectors import Vec3
from tsim.compute.runtime.kernels import Bundle
from tsim.ground.query import Ground
from tsim.rigid.bodies import Bodies, Motion
from tsim.vehicle.parameters import Axle, Parameters, hub_at_rest
from tsim.vehicle.tyre import Tyre

NO_BODY = -1


@dataclass(frozen=True)
class Pedals:
    throttle: Lanes
    brake: Lanes
    steer: Lanes
    handbrake: Lanes


class Controls(Record):
    """Flags are 0 or 1."""

    throttle: Lanes
    brake: Lanes
    steer: Lanes
    handbrake: Lanes
    manual_gears: Lanes
    gear: Lanes
    cruising: Lanes
    cruise_speed: Lanes
    computer: Lanes
    pace: Lanes
    """The share of the grip that the computer driver dares to plan on."""
    habit: Lanes
    """Metres to the left of the racing line at which it drives."""


class Support(Record):
    """The plane that a wheel stands on during this frame."""

    normal: Vec3
    distance: Lanes
    """From the plane to the car's centre of mass, where that was as the frame began."""
    surface: Index
    body: Index
    """The slot of the body that it is part of, or NO_BODY for the terrain."""
    velocity: Vec3
    inverse_effective_mass: Lanes
    """As `Axle.inverse_effective_mass`, for that body."""
    reaction: Vec3
    """The wheel's impulse, of which the body has yet to receive the opposite."""
    share: Lanes
    """How much of that it takes: 1, unless it is very light."""
    arm: Vec3
    """From the body's centre of mass, as the frame began. `start_distance` was `distance` then."""
    start_distance: Lanes


class Wheel(Record):
    spin: Lanes
    angle: Lanes
    steer: Lanes
    steer_sine: Lanes
    steer_cosine: Lanes
    travel: Lanes
    """Upwards from where it rests."""
    load: Lanes
    brake_torque: Lanes
    brake_slip: Lanes
    """The slip at which the brake lets go: 1 locks the wheel."""
    brake_impulse: Lanes
    support: Support
    tyre: Tyre


class Race(Record):
    """Progress is `sample * spacing + along`, less the run-up."""

    sample: Lanes
    """The nearest sample of the road, counting on through the laps."""
    along: Lanes
    offset: Lanes
    on_road: Lanes
    clock: Lanes
    """Frames since the reset."""
    finish: Lanes
    """The clock at the finish line, or -1."""
    lap_start: Lanes
    """Samples past the line at which its laps of a circuit begin and end: 0 but for a random start."""
    recoveries: Lanes
    furthest: Lanes
    """The sample that it last counted as a gain, `stalled` seconds ago."""
    stalled: Lanes
    put_back_at: Lanes
    home: Lanes
    """On the plane, the offset at which it was set down and goes on driving."""
    grip_level: Lanes
    """Where among the planned speeds its driver last looked."""
    lane: Lanes
    """The offset that traffic asks for."""
    in_lane: Lanes
    """From 0 on the racing line to 1 in that lane."""
    speed_cap: Lanes
    """The speed that traffic allows."""


class CarState(Record):
    applied: Pedals
    """After the assists. Throttle is negative in reverse."""
    steer_angle: Lanes
    engine_speed: Lanes
    gear: Lanes
    ratio: Lanes
    shifting: Lanes
    """Seconds left of a change of gear."""
    since_shift: Lanes
    cruise_effort: Lanes
    start_velocity: Vec3
    acceleration: Vec3
    riding: Lanes
    """1 while a wheel stands on a body."""
    wheels: Annotated[Many[Wheel], 4]
    race: Race


@dataclass
class Fleet(Bundle):
    """Every car of every world. Car i is also body i."""

    bodies: Bodies
    ground: Ground
    parameters: Table[Parameters]
    controls: Table[Controls]
    states: Table[CarState]
    friction: Any
    """The peak that every surface is scaled to, or -1."""

    def _tables(self) -> tuple[Table, ...]:
        return self.parameters, self.controls, self.states, self.bodies.colliders, self.bodies.motions

    def group(self, index: Lanes, only: Lanes | None = None) -> "Car":
        return Car(*(table.group(index, only) for table in self._tables()))

    def item(self, index: Lanes) -> "Car":
        return Car(*(table.item(index) for table in self._tables()))

    def host(self, items: Any) -> "Car":
        return Car(*(table.host(items) for table in self._tables()))


@dataclass(frozen=True)
class Car:
    """All the records of one lane group of cars."""

    setup: Parameters
    controls: Controls
    state: CarState
    body: Collider
    motion: Motion

    def corners(self) -> Iterator[tuple[Wheel, Axle, Vec3]]:
        """Each wheel with its axle, and where its hub rests in the car's axes."""
        setup = self.setup
        for index, wheel in enumerate(self.state.wheels):
            axle = setup.axles[index // 2]
            yield wheel, axle, hub_at_rest(setup, axle, -1 if index % 2 else 1)


def hub_now(setup: Parameters, wheel: Wheel, index: Any) -> Vec3:
    """Where wheel `index` is, from the centre of mass in the car's axes."""
    return hub_at_rest(setup, setup.axles[index // 2], 1 - 2 * (index % 2)) + Vec3(0.0, 0.0, wheel.travel)
