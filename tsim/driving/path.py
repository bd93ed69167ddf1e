"""Where a computer driver means to go, and how fast its plan lets it."""

from dataclasses import dataclass

from tsim.compute.lanes.arithmetic import (
    Lanes,
    atan2,
    clamp_index,
    floor,
    maximum,
    minimum,
    mix,
    ramp,
    select,
    whole,
    within,
)
from tsim.compute.lanes.flow import gather
from tsim.driving.course import Course
from tsim.driving.speed_plan import BRAKING_LEVELS, GRIP_LEVELS, GRIP_STEP
from tsim.ground.terrain import bilinear
from tsim.vehicle.controls import Feel
from tsim.vehicle.state import Car


@dataclass(frozen=True)
class Path:
    """The racing line or, in traffic, a lane beside the centre line, as the car stands to it."""

    curvature: Lanes
    """A little ahead."""
    astray: Lanes
    """Metres that the car is to its left."""
    askew: Lanes
    """The angle by which the car's travel points to its left."""
    stretch: Lanes
    """This and the rest are those of `Guide`."""
    apex: Lanes
    looseness: Lanes

    def returning(self, reach: Lanes, damping: Lanes | float) -> Lanes:
        """Its own curvature, and that of a return to it over about `reach` metres."""
        aim = within(atan2(self.astray, reach * damping), 0.6)
        return self.curvature - (self.askew + aim) / reach


def _ahead(course: Course, car: Car, metres: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """The two rows round a place so far along the road from the car, and how near it is to the second."""
    race = car.state.race
    samples = (race.along + metres) / course.spacing
    sample = race.sample + floor(samples)
    return course.row(sample), course.row(sample + 1), samples - floor(samples)


def path_of(course: Course, car: Car, motion: Feel, lead: Lanes) -> Path:
    """With its curvature `lead` metres ahead."""
    race = car.state.race

    def read(row: Lanes, *ahead: Lanes) -> tuple:
        here, there = course.at(row), [course.at(each) for each in ahead]
        bends = [(each.guide.curvature, each.station.curvature) for each in there]
        return here.guide, here.station.cosine, here.station.sine, here.station.curvature, bends

    *rows, part = _ahead(course, car, lead)
    line, cosine, sine, bend, bends = gather(read, course.row(race.sample), *rows)
    line_ahead, bend_ahead = (mix(near, far, part) for near, far in zip(*bends, strict=True))
    travel = car.body.velocity + motion.forward * ramp(motion.speed, 2.0, 0.0)  # At rest, along its nose.

    def askew(cosine: Lanes, sine: Lanes) -> Lanes:
        return atan2(travel.y * cosine - travel.x * sine, travel.x * cosine + travel.y * sine)

    # Each is carried on from the sample to where the car is, or the steering would saw.
    along = within(race.along, course.spacing)
    crossing = (line.sine * cosine - line.cosine * sine) * line.stretch
    on_line = line.offset + crossing * along + car.controls.habit + race.home
    to_line = askew(line.cosine, line.sine) - line.curvature * line.stretch * along
    return Path(
        mix(line_ahead, bend_ahead / maximum(1 - bend_ahead * race.lane, 0.4), race.in_lane),
        race.offset - mix(on_line, race.lane, race.in_lane),
        mix(to_line, askew(cosine, sine) - bend * along, race.in_lane),
        maximum(line.stretch, 0.4),
        line.apex,
        line.looseness,
    )


def planned_square(course: Course, car: Car, lead: Lanes, cornering: Lanes, braking: Lanes) -> Lanes:
    """The plan's squared speed `lead` metres along the road, for these factors on the surface's friction."""
    race, cornering = car.state.race, minimum(cornering, braking / BRAKING_LEVELS[0])
    level = race.grip_level = clamp_index(cornering * (1 / GRIP_STEP), 0.0, GRIP_LEVELS - 1.001)
    brakes, below = ramp(braking / cornering, *BRAKING_LEVELS), floor(level)

    def read(row: Lanes) -> list[list[Lanes]]:
        lower, upper = (course.plans.item(whole(at)) for at in (row, row + course.count))
        corners = [plan.studs[studs] for studs in (0, 1) for plan in (lower, upper)]
        return [[corner.poor for corner in corners], [corner.good for corner in corners]]

    *rows, part = _ahead(course, car, lead)
    squares = []
    for row in rows:
        plans = gather(read, course.plan_row(select(race.in_lane > 0.3, 1.0, 0.0), below, row))
        poor, good = (bilinear(corners, level - below, car.setup.studs)[0] for corners in plans)
        squares.append(mix(poor, good, brakes))
    return minimum(mix(squares[0], squares[1], part), race.speed_cap * race.speed_cap)
