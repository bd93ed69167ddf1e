"""The road as timing and the computer driver see it."""

from dataclasses import dataclass
from typing import Annotated, Any
from weakref import WeakKeyDictionary

import numpy as np

from tsim.compute.lanes.arithmetic import Lanes, Number, clamp, clamp_index, floor, select, whole
from tsim.compute.lanes.tables import Many, Record, Table
from tsim.compute.lanes.vectors import Vec3, unit, unstack
from tsim.compute.runtime.kernels import Bundle
from tsim.driving import racing_line
from tsim.ground.road import Road
from tsim.rigid.bodies import anchored
from tsim.vehicle.state import Fleet

_ENDLESS = 1e9  # Metres: the width of the plane.
_PLANE_SPEED = 25.0  # m/s: the computer driver's pace where no road sets one.


@dataclass(frozen=True)
class Station:
    """A point of the centre line."""

    anchor: Vec3
    offset: Vec3
    cosine: Lanes
    """Of the heading."""
    sine: Lanes
    curvature: Lanes
    width_left: Lanes
    width_right: Lanes


@dataclass(frozen=True)
class Guide:
    """The racing line beside it."""

    offset: Lanes
    cosine: Lanes
    sine: Lanes
    curvature: Lanes


@dataclass(frozen=True)
class Brakes:
    poor: Lanes
    good: Lanes


class Sample(Record):
    block = 1
    station: Station
    guide: Guide
    normal: Vec3


class Plan(Record):
    """Squared speeds at one sample for one level of grip, without studs and with them."""

    block = 1
    studs: Annotated[Many[Brakes], 2]


_built: WeakKeyDictionary[Road, "Course"] = WeakKeyDictionary()


@dataclass
class Course(Bundle):
    """A plane's course is its x axis: one sample, which repeats every metre."""

    samples: Table[Sample]
    plans: Table[Plan]
    """What `line.plan_speeds` gives for the racing line, and for a lane."""
    count: Any
    spacing: Any
    start: Any
    """Metres from the first sample to the start line."""
    closed: Any
    endless: Any
    slope: Any

    @classmethod
    def along(cls, road: Road) -> "Course":
        if road not in _built:
            racing, table = racing_line.racing_line(road), Table(Sample, len(road.heading))
            cosine, sine, climb = np.cos(road.heading), np.sin(road.heading), racing_line.grade(road)
            widths = road.width_left, road.width_right
            samples = table.host()
            samples.station = *anchored(unstack(road.position)), cosine, sine, road.curvature, *widths
            samples.guide = racing.offset, np.cos(racing.heading), np.sin(racing.heading), racing.curvature
            samples.normal = unit(
                Vec3(road.bank * sine - climb * cosine, -road.bank * cosine - climb * sine, 1)
            )
            table.constant = True
            plans = [
                racing_line.plan_speeds(road, bend)
                for bend in (racing.curvature, racing_line.worst_lane(road))
            ]
            numbers = table.count, road.spacing, road.start, road.closed, 0, 0
            _built[road] = cls(table, Table.of_rows(Plan, np.stack(plans)), *map(float, numbers))
        return _built[road]

    @classmethod
    def plane(cls, slope: float) -> "Course":
        table = Table(Sample, 1)
        sample = table.host()
        sample.station = 0, 0, 0, 0, 0, 0, 1, 0, 0, _ENDLESS, _ENDLESS
        sample.guide, sample.normal = (0, 1, 0, 0), unit(Vec3(-slope, 0, 1))
        plans = Table.of_rows(Plan, np.full((2, racing_line.GRIP_LEVELS, 1, 2, 2), _PLANE_SPEED**2))
        return cls(table, plans, 1.0, 1.0, 0.0, 1.0, 1.0, float(slope))

    def held(self, sample: Lanes) -> Lanes:
        """A count of samples, kept between the ends of an open road."""
        return select(self.closed > 0, sample, clamp(sample, 0.0, self.count - 1))

    def row(self, sample: Lanes) -> Lanes:
        """Where in the table a count of samples lands, as a float."""
        sample = self.held(sample)
        return clamp_index(sample - self.count * floor((sample + 0.5) / self.count), 0.0, self.count - 1)

    def at(self, row: Lanes) -> Sample:
        """For a scalar."""
        return self.samples.item(whole(row))

    def plan_row(self, in_lane: Number, level: Lanes, row: Lanes) -> Lanes:
        """Among `plans`, as a float. That for the next level of grip is `count` further on."""
        return (in_lane * racing_line.GRIP_LEVELS + level) * self.count + row

    def origin(self, station: Station, sample: Lanes) -> Vec3:
        """The station's anchor, moved along the x axis if that is the course."""
        x = sample * self.endless
        return station.anchor + Vec3(x, 0.0, x * self.slope)


@dataclass
class FleetOnCourse(Fleet):
    course: Course
    finish_line: Any
    """Samples from the road's first to the finish, laps included."""
