"""What the user sets on a car, and what a step changes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any

from tsim.collision.colliders import Collider
from tsim.collision.shapes import Shapes
from tsim.compute.lanes.arithmetic import Lanes
from tsim.compute.lanes.flow import loop
from tsim.compute.lanes.tables import Index, Many, Record, Table
from tsim.compute.lanes.vectors import Vec3
from tsim.compute.runtime.kernels import Bundle
from tsim.constants import WHEEL_TOUCHES
from tsim.ground.query import Ground
from tsim.rigid.bodies import Bodies, Motion
from tsim.vehicle.parameters import Axle, Parameters, hub_at_rest
from tsim.vehicle.tyres.contact_patch import ContactPatch
from tsim.vehicle.tyres.magic_formula import Formula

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
    lapses: Lanes
    """From 0 to 1: how often and how badly it misjudges."""
    flair: Lanes
    """From 0 to 1: how far sideways it drives on loose ground."""
    wave_variant: Lanes
    """Which of the ground's short waves this car's wheels feel."""


class Support(Record):
    """What a wheel stands on."""

    height: Lanes
    """This and the slopes are the terrain's tangent plane in this frame, from the car's anchor."""
    slope_x: Lanes
    slope_y: Lanes
    roughness: Lanes
    patch: Index
    surface: Index
    body_share: Lanes
    """How much of the wheel's force was on bodies in the last substep."""
    body_friction: Lanes
    """Times that share."""
    velocity: Vec3
    pressing: Lanes
    """The wheel's impulse along the normal, of which the bodies have yet to receive the opposite."""
    reaction: Vec3
    """The same along the ground."""


class Touch(Record):
    """A body or a piece of scenery that a wheel may meet in this frame."""

    body: Index
    """Its slot, or NO_BODY."""
    gap: Lanes
    friction: Lanes
    """The peak that the tyre's curve is scaled to."""
    inverse_effective_mass: Lanes
    """As `Axle.inverse_effective_mass`, for that body."""
    yielding: Lanes
    """How much of the wheel's push it takes: 1, unless it is very light."""
    share: Lanes
    """Of the wheel's force in this substep."""
    normal: Vec3
    """Its part of the wheel's normal."""


class Touches(Record):
    block = 1
    wheels: Annotated[Many[Annotated[Many[Touch], WHEEL_TOUCHES]], 4]


class Formulas(Record):
    axles: Annotated[Many[Formula], 2]


class Wheel(Record):
    spin: Lanes
    angle: Lanes
    steer: Lanes
    """Without the toe."""
    steer_sine: Lanes
    steer_cosine: Lanes
    travel: Lanes
    """Upwards from where it rests."""
    travel_rate: Lanes
    rate_change: Lanes
    """In the last substep, as are the next two."""
    strut_force: Lanes
    load: Lanes
    inverse_masses: Annotated[Many[Lanes], 2]
    """How readily the contact patch moves along the wheel and across it, without its spin."""
    brake_torque: Lanes
    brake_slip: Lanes
    """The slip at which the brake lets go: 1 locks the wheel."""
    brake_impulse: Lanes
    dent: Lanes
    """From 0 to 1: the damage to this corner of the car."""
    support: Support
    tyre: ContactPatch


class Sprung(Record):
    """The chassis as the struts see it. Its changes of velocity are in heave, roll and pitch."""

    velocity: Vec3
    """Once the struts had pushed, as is `angular_velocity`."""
    angular_velocity: Vec3
    change: Vec3
    """In the last substep."""
    unshared: Vec3
    """The part of that which moved the wheels as well, and which they have yet to give back."""
    bars: Annotated[Many[Lanes], 2]
    """The force of each anti-roll bar, down on its left wheel."""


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
    cornering_found: Lanes
    """The share by which its driver has found more grip than it first estimated; as is the next."""
    braking_found: Lanes
    trim: Lanes
    """The steering that it has found this bend to need, beyond what it expected."""
    lane: Lanes
    """The offset that traffic asks for."""
    in_lane: Lanes
    """From 0 on the racing line to 1 in that lane."""
    speed_cap: Lanes
    """The speed that traffic allows."""
    giving_way: Lanes
    """1 while it waits for a crossing to clear, or queues behind a car that does."""


class CarState(Record):
    applied: Pedals
    """After the assists. Throttle is negative in reverse."""
    steer_angle: Lanes
    engine_speed: Lanes
    full_torque: Lanes
    """What the engine could give the wheels as the frame began."""
    gear: Lanes
    ratio: Lanes
    shifting: Lanes
    """Seconds left of a change of gear."""
    since_shift: Lanes
    cruise_effort: Lanes
    start_velocity: Vec3
    acceleration: Vec3
    riding: Lanes
    """1 while a wheel is near a body or a piece of scenery."""
    deck_velocity: Vec3
    """That of whatever the car stands on."""
    fresh: Lanes
    """1 from when it is set down until its first frame ends."""
    sprung: Sprung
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
    shapes: Shapes
    touches: Table[Touches]
    """Empty where there is nothing but the ground."""
    formulas: Table[Formulas] | None
    """Unless a tyre has a file it is None, and kernels hold no code for that."""
    friction: Any
    """The peak that every surface is scaled to, or -1."""
    friction_rule: Any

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
            yield wheel, axle, hub_at_rest(setup, axle, side_of(index))

    def each_corner(self) -> Iterator[tuple[Lanes, Wheel, Axle]]:
        """A loop at run time, which is compiled but once, over each wheel's index, itself and its axle."""
        for index in loop(0, 4):
            yield index, self.state.wheels[index], self.setup.axles[index >> 1]


def side_of(index: Any) -> Any:
    """1 for a wheel on the left, and -1 for one on the right."""
    return 1 - 2 * (index & 1)


def hub_now(setup: Parameters, wheel: Wheel, index: Any) -> Vec3:
    """Where wheel `index` is, from the centre of mass in the car's axes."""
    return hub_at_rest(setup, setup.axles[index >> 1], side_of(index)) + Vec3(0.0, 0.0, wheel.travel)
