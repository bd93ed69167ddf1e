"""Where cars are set down: the grid, and a place by road or by (x, y)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsim.compute.vectors import ZERO, Vec3, unit
from tsim.constants import GRID_LANE, GRID_ROW
from tsim.errors import InputError
from tsim.simulation.arguments import Array
from tsim.simulation.entries import CarEntry
from tsim.stage.stage import Stage
from tsim.vehicle.placement import set_down
from tsim.vehicle.state import Fleet
from tsim.vehicle.timing import locate

_POLE = 4.0  # Metres from the start line back to the first car's centre.


@dataclass(frozen=True)
class Spots:
    """One value for each car."""

    x: Array
    y: Array
    heading: Array
    progress: Array
    """Roughly: it picks the stretch of road that the car is then found on."""

    def __getitem__(self, index: Any) -> "Spots":
        return Spots(self.x[index], self.y[index], self.heading[index], self.progress[index])


def by_road(stage: Stage | None, progress: Array, offset: Array) -> Spots:
    if stage is None:
        return Spots(progress, offset, 0 * progress, progress)
    point = stage.road(progress)
    x, y = (
        point.position[:, 0] - offset * np.sin(point.heading),
        point.position[:, 1] + offset * np.cos(point.heading),
    )
    return Spots(x, y, point.heading, progress)


def nearest_progress(stage: Stage | None, x: Array, y: Array, near: Array) -> Array:
    """That of the nearest point of the road; on a circuit, in the lap that is closest to `near`."""
    if stage is None or not (road := stage._road):
        return x
    from scipy.spatial import KDTree

    progress = KDTree(road.position[:, :2]).query(np.stack([x, y], axis=1))[1] * road.spacing - road.start
    return progress + road.length * np.rint((near - progress) / road.length) if road.closed else progress


def _grid(stage: Stage | None, count: int) -> tuple[Array, Array]:
    """Progress and offset of each slot. Where the road behind the line is full, the grid goes on past it."""
    slot, road = np.arange(count), stage._road if stage else None
    if stage is None or road is None:
        files = int(np.ceil(np.sqrt(2 * count))) if count > 8 else min(count, 2)
        return -_POLE - GRID_ROW * (slot // files), GRID_LANE * ((files - 1) / 2 - slot % files)

    behind = road.length if road.closed else road.start
    rows = -np.arange(_POLE, behind - GRID_ROW / 2, GRID_ROW)
    if not road.closed:
        rows = np.concatenate([rows, np.arange(GRID_ROW - _POLE, road.length - GRID_ROW, GRID_ROW)])
    point = stage.road(rows)
    wide = (point.width_left + point.width_right >= 2 * GRID_LANE - 0.6) & (np.abs(point.curvature) < 0.08)
    abreast = np.where(wide & (count > 1), 2, 1)
    if count > abreast.sum():
        raise InputError(f'the road of "{stage.name}" has room for {abreast.sum():,} cars, not {count:,}')
    row = np.repeat(np.arange(len(rows)), abreast)[:count]
    side = np.where(abreast[row] == 2, np.where(np.diff(row, prepend=-1) > 0, 0.5, -0.5), 0)
    return rows[row], (point.width_left - point.width_right)[row] / 2 + side * GRID_LANE


def starting_spots(stage: Stage | None, cars: tuple[CarEntry, ...]) -> Spots:
    gridded = np.array([car.position is None for car in cars], bool)
    x, y, progress = np.zeros((3, len(cars)))
    heading = np.array([car.heading for car in cars])
    if gridded.any():
        grid = by_road(stage, *_grid(stage, int(gridded.sum())))
        x[gridded], y[gridded], progress[gridded] = grid.x, grid.y, grid.progress
        heading[gridded] += grid.heading
    if not gridded.all():
        x[~gridded], y[~gridded] = np.transpose([car.position for car in cars if car.position is not None])
        progress[~gridded] = nearest_progress(stage, x[~gridded], y[~gridded], first_lap(stage))
    return Spots(x, y, heading, progress)


def first_lap(stage: Stage | None) -> Any:
    """The middle of the first lap, which takes in the grid's first rows."""
    return stage.length / 2 - min(10 * GRID_ROW, stage.length / 4) if stage and stage.closed else 0.0


def put(fleet: Fleet, stage: Stage | None, slots: NDArray[np.intp], spots: Spots, speed: Array) -> None:
    """Set cars down on the plane that fits the ground under their wheels."""
    car = fleet.host(slots)
    cosine, sine = np.cos(spots.heading), np.sin(spots.heading)
    hubs = [hub for _, _, hub in car.corners()]
    x = [spots.x + hub.x * cosine - hub.y * sine for hub in hubs]
    y = [spots.y + hub.x * sine + hub.y * cosine for hub in hubs]
    left, right = (
        (stage._terrain.height(x, y) if stage else np.zeros_like(x)).reshape(2, 2, -1).swapaxes(0, 1)
    )
    front, rear = (left + right) / 2
    climb, camber = (
        (front - rear) / car.setup.wheelbase,
        (left - right).mean(axis=0) / (2 * car.setup.half_track),
    )
    normal = unit(Vec3(camber * sine - climb * cosine, -camber * cosine - climb * sine, 1.0))
    set_down(car, Vec3(spots.x, spots.y, front - climb * hubs[0].x), ZERO, normal, cosine, sine, speed)  # type: ignore[arg-type]

    course: Any = fleet.course
    sample = course.held(np.rint((spots.progress + course.start) / course.spacing))
    locate(course, car, sample, course.samples.host(course.row(sample).astype(int)).station)
    car.state.race.furthest, car.state.race.home = sample, car.state.race.offset * course.endless
