"""Progress along the road, the finish, and putting a stuck computer driver back."""

from tsim.compute.flow import any_lane, gather, when
from tsim.compute.lanes import Lanes, clamp, floor, maximum, minimum, select, within
from tsim.compute.vectors import Vec3
from tsim.constants import FRAME, LINE_MARGIN, LOST_OFFSET, STUCK_DISTANCE, STUCK_TIME
from tsim.vehicle.course import Course, Station
from tsim.vehicle.placement import set_down
from tsim.vehicle.state import Car, Fleet

_STRIDE = 4  # The most samples that progress can move in a frame.
_SKIP = 15.0  # Metres that a car is moved on when it sticks twice at one place.


def locate(course: Course, car: Car, sample: Lanes, station: Station) -> None:
    """Find the car from a station near it, following the road's own curve. Only that stretch is looked at,
    so a crossing or the other leg of a hairpin never confuses it."""
    race = car.state.race
    away = (car.body.anchor - course.origin(station, sample)) + (car.body.offset - station.offset)
    ahead, left = (
        away.x * station.cosine + away.y * station.sine,
        away.y * station.cosine - away.x * station.sine,
    )
    along = ahead / maximum(1 - station.curvature * left, 0.3)
    race.sample, race.along = sample, along
    race.offset = left - station.curvature * 0.5 * within(ahead * along, 4.0)
    race.on_road = select(
        (race.offset <= station.width_left) & (race.offset >= -station.width_right), 1.0, 0.0
    )


def time_frame(fleet: Fleet, group: Lanes) -> None:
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

    gained = (sample - race.furthest) * course.spacing >= STUCK_DISTANCE
    excused = (car.controls.computer == 0) | ((race.finish >= 0) & (course.closed == 0))
    race.furthest = select(gained | excused, sample, race.furthest)
    # Waiting in a queue counts for half, so that the car at its head is dealt with first.
    race.stalled = select(
        gained | excused, 0.0, race.stalled + select(race.speed_cap < 0.5, FRAME / 2, FRAME)
    )
    outside = maximum(race.offset - station.width_left, -race.offset - station.width_right)
    lost = (outside > LOST_OFFSET) & (race.stalled > 0)
    stuck = (race.stalled > STUCK_TIME) | lost
    with when(any_lane(stuck)):
        _put_back(course, fleet.group(group, only=stuck))


def _put_back(course: Course, car: Car) -> None:
    race = car.state.race
    again = (race.recoveries > 0) & (abs(race.sample - race.put_back_at) * course.spacing < _SKIP)
    sample = course.held(race.sample + select(again, floor(_SKIP / course.spacing), 0.0))
    station, normal = gather(lambda row: (course.at(row).station, course.at(row).normal), course.row(sample))
    # It keeps to its side of the road, so that two cars abreast are not put in one place.
    left = clamp(
        race.offset,
        minimum(LINE_MARGIN - station.width_right, 0.0),
        maximum(station.width_left - LINE_MARGIN, 0.0),
    )
    x, y = -station.sine * left, station.cosine * left
    beside = Vec3(x, y, -(normal.x * x + normal.y * y) / normal.z)
    set_down(
        car,
        course.origin(station, sample),
        station.offset + beside,
        normal,
        station.cosine,
        station.sine,
        0.0,
    )
    locate(course, car, sample, station)
    race.recoveries += 1
    race.put_back_at = race.furthest = sample
