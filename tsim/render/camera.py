"""Views, and the cameras that move them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsim.ground.terrain import Terrain
from tsim.render.instances import upright
from tsim.render.meshes.car_shape import CarShape
from tsim.stage.stage import Stage

Rect = tuple[float, float, float, float]
"""Left, top, width and height, as shares of the picture."""
WHOLE: Rect = (0, 0, 1, 1)
FOLLOW_MODES = ("chase", "high", "bonnet")
_CLEARANCE = 0.3
"""m from the ground to the eye, and to its line of sight."""
_SIGHT_LINE = (0.75, 0.5)
"""The shares of the way from a view's subject to its eye at which the ground is tested too."""


def split_screen(count: int) -> list[Rect]:
    """Two views stand side by side. Three or four take the quarters."""
    if count <= 2:
        return [(index / count, 0, 1 / count, 1) for index in range(count)]
    return [(index % 2 / 2, index // 2 / 2, 0.5, 0.5) for index in range(count)]


@dataclass(frozen=True, eq=False)
class View:
    eye: NDArray[np.float64]
    target: NDArray[np.float64]
    up: tuple[float, float, float] = (0.0, 0.0, 1.0)
    field_deg: float = 70.0
    """From corner to corner, so that tall and wide views show as much."""
    rect: Rect = WHOLE
    subject: NDArray[np.float64] | None = None
    """A point that the ground must not hide."""
    altitude: float = 0.0
    """m above the ground, as `above_ground` finds it."""
    size: float = 1.0
    """That of the car which it follows."""

    def axes(self, aspect: float) -> NDArray[np.float64]:
        """Rows that give x, y and depth from the eye; x and y equal the depth at the view's edges.

        `aspect` is the whole picture's width over its height.
        """
        forward = _unit((self.target - self.eye).tolist(), (1.0, 0.0, 0.0))
        right = _unit(_cross(forward, self.up), (0.0, -1.0, 0.0))
        width, height = aspect * self.rect[2], self.rect[3]
        zoom = math.hypot(width, height) / math.tan(math.radians(self.field_deg / 2))
        up = _cross(right, forward)
        return np.array([[a * zoom / width for a in right], [a * zoom / height for a in up], forward])

    def ray(self, point: ArrayLike, aspect: float) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The origin and unit direction through a point, given as shares of the picture from its top left."""
        across, down = (np.asarray(point, float) - self.rect[:2]) / self.rect[2:] * 2 - 1
        direction = np.linalg.solve(self.axes(aspect), [across, -down, 1])
        return self.eye.copy(), direction / np.linalg.norm(direction)

    def project(self, points: ArrayLike, aspect: float) -> NDArray[np.float64]:
        """Where points are in the picture, as shares from its top left. NaN for those behind the eye."""
        clip = (np.asarray(points, float) - self.eye) @ self.axes(aspect).T
        depth = np.where(clip[..., 2:] > 0, clip[..., 2:], np.nan)
        return (clip[..., :2] / depth * (1, -1) + 1) / 2 * self.rect[2:] + self.rect[:2]


Triple = Sequence[float]


def _cross(a: Triple, b: Triple) -> Triple:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


def _unit(vector: Triple, otherwise: Triple) -> Triple:
    length = math.hypot(*vector)
    return [part / length for part in vector] if length > 1e-9 else otherwise


def above_ground(views: Sequence[View], terrain: Terrain) -> list[View]:
    """The same views, each raised until the ground hides neither its eye nor its subject."""
    shares = np.array([1, *_SIGHT_LINE])[:, None]
    subjects = np.array([view.eye if view.subject is None else view.subject for view in views])[:, None]
    lines = subjects + (np.array([view.eye for view in views])[:, None] - subjects) * shares
    rooms = lines[..., 2] - terrain.height(lines[..., 0], lines[..., 1], smooth=True)
    clearances = np.array([_CLEARANCE * view.size for view in views])
    return list(
        map(_raised, views, rooms[:, 0].tolist(), ((clearances[:, None] - rooms) / shares.T).tolist())
    )


def _raised(view: View, altitude: float, lifts: list[float]) -> View:
    """`lifts` are what its eye needs, and then each point of the line to its subject."""
    lift = max(0, *(lifts[:1] if view.subject is None else lifts))
    eye = view.eye + np.array([0, 0, lift]) if lift else view.eye
    return replace(view, eye=eye, altitude=altitude + lift)


def _ease(seconds: float, lag: float) -> float:
    """The share of a gap that closes in this time, whatever the frame rate."""
    return 1 - math.exp(-seconds / lag)


def along_the_road(stage: Stage, progress: float) -> View:
    """What a chase camera would see of a car that stood there."""
    road = stage.road(progress)
    axes, still = upright(road.heading, np.ones(3)), np.zeros(3)
    return Follow().view(road.position + np.array([0, 0, 0.5]), axes, still, CarShape(), 0)


class Follow:
    """A camera that goes with a car. It trails the way the car travels, so that a slide is seen side on."""

    def __init__(self, mode: str = "chase") -> None:
        self.mode = mode
        self._position: Triple | None = None
        self._heading = self._height = self._grade = self._speed = self._pitch = 0.0

    def next_mode(self) -> None:
        self.mode = FOLLOW_MODES[(FOLLOW_MODES.index(self.mode) + 1) % len(FOLLOW_MODES)]

    def view(
        self, position: NDArray, axes: NDArray, velocity: NDArray, shape: CarShape, seconds: float
    ) -> View:
        """The view `seconds` after the last."""
        x, y, z = place = position.tolist()
        self._settle(place, axes[:, 0].tolist(), velocity.tolist(), seconds)
        if self.mode == "bonnet":
            eye, up = position + axes @ shape.bonnet, axes[:, 2] + (0, 0, 0.8)
            level = math.hypot(
                *axes[:2, 0]
            )  # Its pitch lags the body's, or every stone would shake the view.
            gaze = np.array([*axes[:2, 0] / max(level, 1e-6) * math.sqrt(1 - self._pitch**2), self._pitch])
            return View(eye, eye + gaze - 0.07 * axes[:, 2], tuple(up), field_deg=88, size=shape.size)
        back, high, ahead, field = (12.0, 4.8, 8.5, 72) if self.mode == "chase" else (23.0, 14.0, 7.0, 62)
        size = shape.size
        back, high, ahead = (back + 0.04 * self._speed) * size, high * size, ahead * size
        east, north, rise = math.cos(self._heading), math.sin(self._heading), self._grade

        def along(reach: float, up: float) -> NDArray[np.float64]:
            return np.array([x + east * reach, y + north * reach, self._height + rise * reach + up])

        field_deg, subject = field + 0.12 * self._speed, np.array([x, y, z + 0.6 * size])
        return View(
            along(-back, high), along(ahead, 0.3 * size), field_deg=field_deg, subject=subject, size=size
        )

    def _settle(self, position: Triple, nose: Triple, velocity: Triple, seconds: float) -> None:
        speed = min(math.hypot(velocity[0], velocity[1]), 70)
        # Forward travel outweighs the nose from a jog upward. Slow reversing does not turn the camera.
        weight = 0.12 if velocity[0] * nose[0] + velocity[1] * nose[1] > 0 or speed > 14 else 0.0
        heading = math.atan2(nose[1] + weight * velocity[1], nose[0] + weight * velocity[0])
        grade = min(max(velocity[2] / (speed + 6), -0.25), 0.25)
        if self._position is None or math.dist(position, self._position) > 6 + 2 * speed * seconds:
            seconds = math.inf  # The car was set down elsewhere: cut to it.
        self._heading += math.remainder(heading - self._heading, math.tau) * _ease(seconds, 0.38)
        self._height += (position[2] - self._height) * _ease(seconds, 0.16)
        self._grade += (grade - self._grade) * _ease(seconds, 0.7)
        self._pitch += (min(max(nose[2], -1), 1) - self._pitch) * _ease(seconds, 0.12)
        self._speed += (speed - self._speed) * _ease(seconds, 0.8)
        self._position = position


@dataclass
class Orbit:
    """A camera that circles a point."""

    target: NDArray[np.float64]
    distance: float = 12.0
    heading: float = math.radians(125)
    """The way that it looks."""
    pitch: float = math.radians(24)
    """How far it looks down."""

    @staticmethod
    def around(points: NDArray, margin: float = 1.0) -> "Orbit":
        """One that has all these points in view, with `margin` metres around each."""
        finite = points[np.isfinite(points).all(axis=1)]
        if not len(finite):
            return Orbit(np.zeros(3))
        orbit = Orbit((finite.min(axis=0) + finite.max(axis=0)) / 2)
        axes = orbit.view().axes(16 / 9) * [[1.2], [1.1], [1]]
        clip, zoom = (finite - orbit.target) @ axes.T, np.linalg.norm(axes[:2], axis=1)
        orbit.distance = min(float((np.abs(clip[:, :2]) + margin * zoom - clip[:, 2:]).max()), 1200)
        return orbit

    @staticmethod
    def looking(eye: NDArray, target: NDArray) -> "Orbit":
        x, y, z = target - eye
        heading = math.atan2(y, x) if x or y else math.pi / 2
        return Orbit(target, math.hypot(x, y, z), heading, math.atan2(-z, math.hypot(x, y)))

    def turn(self, right: float, down: float) -> None:
        """By a drag of the mouse, in shares of the picture's height."""
        self.heading -= 3.5 * right
        self.pitch = min(max(self.pitch + 2.5 * down, -1.5), 1.55)

    def pan(self, right: float, down: float) -> None:
        across, up, _ = self.view().axes(1)
        self.target = self.target + (up * down - across * right) * self.distance * 0.25

    def zoom(self, steps: float) -> None:
        self.distance = min(max(self.distance * 0.87**steps, 0.3), 1200)

    def view(self) -> View:
        level = math.cos(self.pitch)
        forward = np.array(
            [level * math.cos(self.heading), level * math.sin(self.heading), -math.sin(self.pitch)]
        )
        return View(self.target - forward * self.distance, self.target)
