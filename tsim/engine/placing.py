"""Where cars are set down: on the ground, or on top of whatever is fixed in their way."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsim.collision import shapes
from tsim.collision.polyhedra import POINT
from tsim.collision.shapes import Shape
from tsim.compute.lanes.vectors import ZERO, Vec3, stack, unit
from tsim.constants import GRID_ROW
from tsim.driving.timing import locate
from tsim.engine.fixed_obstacles import Neighbours, Solids, matrices
from tsim.engine.model import Model
from tsim.io.arguments import Array
from tsim.scene import starting_grid
from tsim.scene.entries import CarEntry
from tsim.stage.stage import Stage
from tsim.vehicle import chassis
from tsim.vehicle.placement import set_down
from tsim.vehicle.state import Car

_STEEPEST = np.tan(np.radians(30))  # Across a step from the ground to a solid. Past it, a car starts level.
_MOST_TWIST = 0.3  # Metres by which a wheel may miss the plane of the other three.
_POINT, _CUBE = Shape(POINT), shapes.box((1, 1, 1))


@dataclass(frozen=True)
class Spots:
    """One value for each car."""

    x: Array
    y: Array
    heading: Array
    progress: Array
    """Roughly: it picks the stretch of road that the car is then found on."""
    z: Array | float = np.nan
    """The height of the centre of mass, or NaN for a car that stands on whatever is there."""

    def __getitem__(self, index: Any) -> "Spots":
        return Spots(*(each[index] for each in np.broadcast_arrays(*vars(self).values())))


def by_road(stage: Stage | None, progress: Array, offset: Array) -> Spots:
    if stage is None:
        return Spots(progress, offset, 0 * progress, progress)
    point = stage.road(progress)
    x = point.position[:, 0] - offset * np.sin(point.heading)
    y = point.position[:, 1] + offset * np.cos(point.heading)
    return Spots(x, y, point.heading, progress)


def nearest_progress(stage: Stage | None, x: Array, y: Array, near: Array) -> Array:
    """That of the nearest point of the road; on a circuit, in the lap that is closest to `near`."""
    if stage is None or not (road := stage._road):
        return x
    from scipy.spatial import KDTree

    progress = KDTree(road.position[:, :2]).query(np.stack([x, y], axis=1))[1] * road.spacing - road.start
    return progress + road.length * np.rint((near - progress) / road.length) if road.closed else progress


def starting_spots(stage: Stage | None, cars: tuple[CarEntry, ...]) -> Spots:
    gridded = np.array([car.position is None for car in cars], bool)
    x, y, progress = np.zeros((3, len(cars)))
    z, heading = np.full(len(cars), np.nan), np.array([car.heading for car in cars])
    if gridded.any():
        setups = {id(car.setup): car.setup for car in cars}.values()
        size = (max(setup[f"chassis.{name}"] for setup in setups) for name in ("length", "width"))
        slots = by_road(stage, *starting_grid.slots(stage, int(gridded.sum()), *size))
        x[gridded], y[gridded], progress[gridded] = slots.x, slots.y, slots.progress
        heading[gridded] += slots.heading
    if not gridded.all():
        given = [(*car.position, np.nan)[:3] for car in cars if car.position is not None]
        x[~gridded], y[~gridded], z[~gridded] = np.transpose(given)
        progress[~gridded] = nearest_progress(stage, x[~gridded], y[~gridded], first_lap(stage))
    return Spots(x, y, heading, progress, z)


def first_lap(stage: Stage | None) -> Any:
    """The middle of the first lap, which takes in the grid's first rows."""
    return stage.length / 2 - min(10 * GRID_ROW, stage.length / 4) if stage and stage.closed else 0.0


def put(model: Model, stage: Stage | None, slots: NDArray[np.intp], spots: Spots, speed: Array) -> Array:
    """Set cars down, and give the metres by which each was lifted off its wheels to clear something."""
    fleet: Any = model.fleet
    car, spots = fleet.host(slots), spots[:]
    x, y = _wheel_places(car, spots)
    heights = stage._terrain.height(x, y) if stage else np.zeros_like(x)
    lift, free = np.zeros(len(slots)), np.isnan(spots.z)
    reach = np.hypot(car.body.scale.x, car.body.scale.y) / 2 + np.abs(car.body.shift.x)
    near = model.obstacles.near(slots, np.column_stack([spots.x, spots.y]), reach)
    if len((near := near[free[near.cars]]).cars):
        some, cars = np.unique(near.cars, return_inverse=True)
        heights[:, some], lift[some] = _climb(
            fleet.host(slots[some]), spots[some], heights[:, some], replace(near, cars=cars)
        )
    _stand(car, spots, np.where(free, heights + lift, spots.z - car.setup.com_height), speed)

    course = fleet.course
    sample = course.held(np.rint((spots.progress + course.start) / course.spacing))
    locate(course, car, sample, course.samples.host(course.row(sample).astype(int)).station)
    car.state.race.furthest, car.state.race.home = sample, car.state.race.offset * course.endless
    return lift


def _wheel_places(car: Car, spots: Spots) -> tuple[Array, Array]:
    """x and y, each of shape (4, cars)."""
    cosine, sine = np.cos(spots.heading), np.sin(spots.heading)
    ahead, left = np.array([(hub.x, hub.y) for _, _, hub in car.corners()]).swapaxes(0, 1)
    return spots.x + ahead * cosine - left * sine, spots.y + ahead * sine + left * cosine


def _slopes(car: Car, heights: Array) -> tuple[Array, Array]:
    """Of the plane that fits the heights under the four wheels: along the car, and to its left."""
    left, right = heights.reshape(2, 2, -1).swapaxes(0, 1)
    front, rear = (left + right) / 2
    return (front - rear) / car.setup.wheelbase, (left - right).mean(axis=0) / (2 * car.setup.half_track)


def _stand(car: Any, spots: Spots, heights: Array, speed: Any) -> None:
    cosine, sine, (climb, camber) = np.cos(spots.heading), np.sin(spots.heading), _slopes(car, heights)
    normal = unit(Vec3(camber * sine - climb * cosine, -camber * cosine - climb * sine, 1.0))
    ground = heights[:2].mean(axis=0) - climb * car.setup.axles[0].ahead
    set_down(car, Vec3(spots.x, spots.y, ground), ZERO, normal, cosine, sine, speed)  # type: ignore[arg-type]


def _climb(car: Any, spots: Spots, heights: Array, near: Neighbours) -> tuple[Array, Array]:
    """The heights under the wheels once they are on all that was in the way, and the lift on top of those."""
    x, y = _wheel_places(car, spots)
    count, ground = len(spots.x), heights
    lift, level = np.zeros(count), np.zeros(count, bool)
    upright, whole = np.broadcast_to(np.eye(3), (count, 3, 3)), np.ones((count, 3))
    wheels = [
        Solids(_POINT, np.column_stack([*at, 0 * lift]), upright, whole) for at in zip(x, y, strict=True)
    ]
    climbed = np.zeros(len(near.cars), bool)
    while True:  # Each round climbs on another solid, or lifts a car clear of one.
        _stand(car, spots, heights + lift, 0.0)
        hull, box = _extent(car)
        inside, rise = near.rise(box)
        if (fresh := inside & ~climbed).any():
            climbed |= fresh
            tops, under = heights.copy(), near[fresh]
            for top, wheel in zip(tops, wheels, strict=True):
                np.maximum.at(top, under.cars, under.rise(wheel)[1])
            step = np.hypot(*_slopes(car, tops - ground)) * (tops == ground).any(axis=0)
            level |= (step > _STEEPEST) | (np.abs((1, -1, -1, 1) @ (tops - ground)) > _MOST_TWIST)
            lift[under.cars] *= level[under.cars]
            heights = np.where(level, ground, tops)
            continue
        inside, rise = np.where(level[near.cars], (inside, rise), near.rise(hull))
        if not inside.any():
            return heights, lift
        further = np.zeros(count)
        np.maximum.at(further, near.cars[inside > 0], rise[inside > 0])
        lift += further


def _extent(car: Any) -> tuple[Solids, Solids]:
    """The chassis as it collides, and a box round the whole car from its tyres' treads up."""
    body = car.body
    axes, size, hull = body.orientation.axes(), body.scale, chassis.unit_hull()
    centre, rows = body.anchor + body.offset, matrices(axes)
    floor = body.shift - Vec3(hull.centre[0] * size.x, 0.0, hull.centre[2] * size.z)
    height = floor.z + size.z + car.setup.com_height
    middle = Vec3(floor.x, 0.0, height / 2 - car.setup.com_height)
    return (
        Solids(hull, stack(centre + axes.to_world(body.shift)), rows, stack(size)),
        Solids(_CUBE, stack(centre + axes.to_world(middle)), rows, stack(Vec3(size.x, size.y, height))),
    )
