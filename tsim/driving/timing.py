"""Progress along the road, the finish, and putting a stuck computer driver back."""

from typing import Annotated, Any

from tsim.collision.colliders import Mode
from tsim.compute.lanes.arithmetic import Lanes, clamp, floor, maximum, minimum, select, within
from tsim.compute.lanes.flow import any_lane, gather, loop, parallel, serial, when
from tsim.compute.lanes.tables import Index, Many, Record, Table
from tsim.compute.lanes.vectors import Vec3
from tsim.compute.runtime import device
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import kernel
from tsim.compute.runtime.tracing import assign
from tsim.constants import FRAME, LANE_MARGIN, LOST_OFFSET, STUCK_DISTANCE, STUCK_TIME
from tsim.driving.course import Course, FleetOnCourse, Station
from tsim.vehicle.placement import set_down
from tsim.vehicle.state import Car

_STRIDE = 4  # The most samples that progress can move in a frame.
_GIVING_WAY = 0.125  # What waiting at a crossing counts for, towards being stuck.
_SKIP = 15.0  # Metres that a car is moved on when it sticks twice at one place.


def locate(course: Course, car: Car, sample: Lanes, station: Station) -> None:
    """Find the car from a station near it, following the road's own curve. Only that stretch is looked at,
    so a crossing or the other leg of a hairpin never confuses it."""
    race = car.state.race
    away = (car.body.anchor - course.origin(station, sample)) + (car.body.offset - station.offset)
    ahead = away.x * station.cosine + away.y * station.sine
    left = away.y * station.cosine - away.x * station.sine
    along = ahead / maximum(1 - station.curvature * left, 0.3)
    race.sample, race.along = sample, along
    race.offset = left - station.curvature * 0.5 * within(ahead * along, 4.0)
    race.on_road = select(
        (race.offset <= station.width_left) & (race.offset >= -station.width_right), 1.0, 0.0
    )


def time_frame(fleet: FleetOnCourse, group: Lanes) -> None:
    """After the cars have moved."""
    car, course = fleet.group(group), fleet.course
    race = car.state.race

    def short_of_finish() -> Lanes:
        return (fleet.finish_line + race.lap_start - race.sample) * course.spacing - race.along

    before = short_of_finish()
    sample = course.held(race.sample + within(floor(race.along / course.spacing + 0.5), _STRIDE))
    station = gather(lambda row: course.at(row).station, course.row(sample))
    locate(course, car, sample, station)
    after = short_of_finish()
    crossed = (race.finish < 0) & (after <= 0)
    fraction = maximum(before, 0.0) / maximum(before - after, 1e-9)
    race.finish = select(crossed, race.clock + fraction, race.finish)
    race.clock += 1

    gained = (sample - race.furthest) * course.spacing >= STUCK_DISTANCE * course.size
    excused = (car.controls.computer == 0) | ((race.finish >= 0) & (course.closed == 0))
    race.furthest = select(gained | excused, sample, race.furthest)
    # Waiting in a queue counts for half, so that the car at its head is dealt with first.
    waiting = select(race.giving_way > 0, _GIVING_WAY, select(race.speed_cap < 0.5, 0.5, 1.0))
    race.stalled = select(gained | excused, 0.0, race.stalled + waiting * FRAME)
    outside = maximum(race.offset - station.width_left, -race.offset - station.width_right)
    lost = (outside > LOST_OFFSET * course.size) & (race.stalled > 0)
    stuck = (race.stalled > STUCK_TIME) | lost
    with when(any_lane(stuck)):
        _put_back(course, fleet.group(group, only=stuck))


def _put_back(course: Course, car: Car) -> None:
    race, skip = car.state.race, _SKIP * course.size / course.spacing
    again = (race.recoveries > 0) & (abs(race.sample - race.put_back_at) < skip)
    sample = course.held(race.sample + select(again, floor(skip), 0.0))
    station, normal = gather(lambda row: (course.at(row).station, course.at(row).normal), course.row(sample))
    # It keeps to its side of the road, so that two cars abreast are not put in one place.
    set_on_road(course, car, sample, station, normal, race.offset, 0.0)
    race.recoveries += 1
    race.put_back_at = sample


def set_on_road(
    course: Course, car: Car, sample: Lanes, station: Station, normal: Vec3, left: Lanes, speed: Any
) -> None:
    """So many metres `left` of the centre line, or as near to that as is well within the road."""
    margin = LANE_MARGIN * course.size
    left = clamp(left, minimum(margin - station.width_right, 0.0), maximum(station.width_left - margin, 0.0))
    x, y = -station.sine * left, station.cosine * left
    ground = station.offset + Vec3(x, y, -(normal.x * x + normal.y * y) / normal.z)
    set_down(car, course.origin(station, sample), ground, normal, station.cosine, station.sine, speed)
    locate(course, car, sample, station)
    car.state.race.furthest = sample


class Start(Record):
    """How a car begins its race again."""

    block = 1
    car: Index
    progress: Lanes
    line: Lanes
    """The progress from which its laps of a circuit count."""
    offset: Lanes
    speed: Lanes
    computer: Lanes
    temper: Annotated[Many[Lanes], 4]
    """Its driver's pace, habit, lapses and flair."""


@kernel
def restart(fleet: FleetOnCourse, starts: Table[Start], count: Buffer) -> None:
    """Nothing is left of the cars' state and controls."""
    course, bodies = fleet.course, fleet.bodies
    for row in (serial if device.current().is_cpu else parallel)(0, Lanes(count[0])):
        start = starts.item(row)
        for table in (fleet.states, fleet.controls, bodies.motions):
            cell = table.cell(start.car)
            for slot in loop(0, table.slots):
                assign(cell(slot), 0.0)
        sample, line = (
            floor((course.start + at) / course.spacing + 0.5) for at in (start.progress, start.line)
        )
        car, there = fleet.item(start.car), course.at(course.row(sample))
        set_on_road(course, car, sample, there.station, there.normal, start.offset, start.speed)
        car.state.race.finish, car.body.mode = -1.0, int(Mode.AWAKE)  # type: ignore[assignment]
        car.state.race.lap_start = line * (course.closed - course.endless)
        controls = car.controls
        controls.pace, controls.habit, controls.lapses, controls.flair = start.temper
        controls.computer = start.computer
