"""The road as timing and the computer driver see it."""

from dataclasses import dataclass
from typing import Annotated, Any
from weakref import WeakKeyDictionary

import numpy as np

from tsim.compute.lanes.arithmetic import Lanes, Number, clamp, clamp_index, floor, select, whole
from tsim.compute.lanes.tables import Many, Record, Table
from tsim.compute.lanes.vectors import Vec3, unit, unstack
from tsim.compute.runtime.kernels import Bundle
from tsim.driving import racing_line, speed_plan
from tsim.driving.crossings import NONE_AHEAD, Crossing, crossings_ahead
from tsim.ground.road import Road
from tsim.rigid.bodies import anchored
from tsim.vehicle.spans import size_of
from tsim.vehicle.state import Fleet

_ENDLESS = 1e9  # Metres: the width of the plane.
_PLANE_SPEED = 25.0  # m/s: the computer driver's pace where no road sets one.


@dataclass(frozen=True)
class Station:
    """A point of the centre line."""

    _data_oriented = True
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
    stretch: Lanes
    apex: Lanes
    """As `apex_speeds` gives."""
    looseness: Lanes


@dataclass(frozen=True)
class Brakes:
    poor: Lanes
    good: Lanes


class Sample(Record):
    block = 1
    station: Station
    guide: Guide
    normal: Vec3
    crossing: Crossing


class Plan(Record):
    """Squared speeds at one sample for one level of grip, without studs and with them."""

    block = 1
    studs: Annotated[Many[Brakes], 2]


_built: WeakKeyDictionary[Road, dict[float, "Course"]] = WeakKeyDictionary()


@dataclass
class Course(Bundle):
    """A plane's course is its x axis: one sample, which repeats every metre."""

    samples: Table[Sample]
    plans: Table[Plan]
    """What `plan_speeds` gives for the racing line, and for a lane."""
    count: Any
    spacing: Any
    start: Any
    """Metres from the first sample to the start line."""
    closed: Any
    endless: Any
    slope: Any
    size: Any
    """Of the largest car, over a road car's: a factor on the margins that a driver keeps."""

    @classmethod
    def along(cls, road: Road, width: float) -> "Course":
        """For cars of up to this width."""
        size, known = size_of(width), _built.setdefault(road, {})
        if size not in known:
            racing, table = racing_line.racing_line(road, size), Table(Sample, len(road.heading))
            cosine, sine, climb = np.cos(road.heading), np.sin(road.heading), racing_line.grade(road)
            widths = road.width_left, road.width_right
            samples = table.host()
            samples.station = *anchored(unstack(road.position)), cosine, sine, road.curvature, *widths
            shape = racing.offset, np.cos(racing.heading), np.sin(racing.heading), racing.curvature
            loose = racing_line.of_surface(road, "looseness")
            samples.guide = *shape, racing.stretch, speed_plan.apex_speeds(road, racing), loose
            samples.normal = unit(
                Vec3(road.bank * sine - climb * cosine, -road.bank * cosine - climb * sine, 1)
            )
            samples.crossing = crossings_ahead(road, size)
            table.constant = True
            plans = [
                speed_plan.plan_speeds(road, line) for line in (racing, speed_plan.inside_lane(road, size))
            ]
            numbers = table.count, road.spacing, road.start, road.closed, 0, 0, size
            known[size] = cls(table, Table.of_rows(Plan, np.stack(plans)), *map(float, numbers))
        return known[size]

    @classmethod
    def plane(cls, slope: float, width: float) -> "Course":
        table = Table(Sample, 1)
        sample = table.host()
        sample.station = 0, 0, 0, 0, 0, 0, 1, 0, 0, _ENDLESS, _ENDLESS
        sample.guide, sample.normal = (0, 1, 0, 0, 1, 0, 0), unit(Vec3(-slope, 0, 1))
        sample.crossing = NONE_AHEAD, 0, 0, 0
        plans = Table.of_rows(Plan, np.full((2, speed_plan.GRIP_LEVELS, 1, 2, 2), _PLANE_SPEED**2))
        return cls(table, plans, 1.0, 1.0, 0.0, 1.0, 1.0, float(slope), size_of(width))

    def held(self, sample: Lanes) -> Lanes:
        """A count of samples, kept between the ends of an open road."""
        return select(self.closed > 0, sample, clamp(sample, 0.0, self.count - 1))

    def row(self, sample: Lanes) -> Lanes:
        """Where in the table a count of samples lands, as a float."""
        sample = self.held(sample)
        return clamp_index(sample - self.count * floor((sample + 0.5) / self.count), 0.0, self.count - 1)

    def between(self, one: Lanes, other: Lanes) -> Lanes:
        """Metres from one place along the road to another: on a circuit, the shorter way round."""
        lap = self.count * self.spacing
        return other - one - select(self.closed > self.endless, lap * floor((other - one) / lap + 0.5), 0.0)

    def at(self, row: Lanes) -> Sample:
        """For a scalar."""
        return self.samples.item(whole(row))

    def plan_row(self, in_lane: Number, level: Lanes, row: Lanes) -> Lanes:
        """Among `plans`, as a float. That for the next level of grip is `count` further on."""
        return (in_lane * speed_plan.GRIP_LEVELS + level) * self.count + row

    def origin(self, station: Station, sample: Lanes) -> Vec3:
        """The station's anchor, moved along the x axis if that is the course."""
        x = sample * self.endless
        return station.anchor + Vec3(x, 0.0, x * self.slope)


@dataclass
class FleetOnCourse(Fleet):
    course: Course
    finish_line: Any
    """Samples from the road's first to the finish, laps included."""
