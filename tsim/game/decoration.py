"""Course tape, flags, and the stones and snow that wheels throw.

They live in a simulation of their own, in which heavy boxes copy the cars. So they can never change a
race, and only a window pays for them.
"""

import copy
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsim.constants import FRAME, MAX_COORDINATE, MAX_MASS, MAX_SPEED
from tsim.game.clock import Clock
from tsim.render.instances import POSITION, Instances
from tsim.render.meshes.car_shape import CarShape
from tsim.render.meshes.mesh import WHITE
from tsim.render.overlay import Overlay
from tsim.render.particles import ParticleLooks
from tsim.render.poses import CarLook, Cast, Poses
from tsim.render.renderer import REACH
from tsim.render.trails import DUST, LOOSENESS
from tsim.simulation.simulation import Scene
from tsim.stage.scenery import KINDS
from tsim.stage.stage import Stage

CORNERS = 14
"""The tightest are taped, unless they have a barrier."""
STONES, STONE_LIFE = 360, 1.1
_TAPE_REACH, _STAKE_STEP = 16.0, 4.0  # m: each way from an apex, and between stakes.
_PIECES = 8  # Sticks between two stakes.
_TAPE_OUT, _TAPE_HEIGHT, _TAPE_WIDTH = 2.0, 0.85, 0.1  # m.
_POLE, _FLAG = 4.2, (1.5, 0.95)  # m.
_WIND, _GUSTS = np.array([4.0, 2.5, 0.4]), 2.2
_TAPE_COLOURS = np.array([(0.9, 0.14, 0.1), (0.97, 0.97, 0.95)])
_FLAG_COLOURS = "#f2b705", "#e0482c", "#2f7de1"
_WOOD, _UP = (0.82, 0.76, 0.62), np.array([0.0, 0.0, 1.0])
_THROWN = DUST**2
_SEEN_TO = 130.0  # m from the cars that are watched.
_MOST_FRAMES = 3


def _apexes(stage: Stage) -> list[float]:
    progress = np.arange(2 * _TAPE_REACH, stage.length - 2 * _TAPE_REACH, 2.0)
    bend = np.abs(stage.road(progress).curvature)
    chosen: list[float] = []
    while len(chosen) < CORNERS and bend.max(initial=0) > 1 / 70:
        chosen.append(float(progress[bend.argmax()]))
        bend[np.abs(progress - chosen[-1]) < 3 * _TAPE_REACH] = 0
    return chosen


def _beside(stage: Stage, progress: NDArray, side: float, out: float) -> NDArray:
    """Points on the ground, `out` metres past the left (1) or the right (-1) edge."""
    road = stage.road(progress)
    offset = side * ((road.width_left if side > 0 else road.width_right) + out)
    x = road.position[:, 0] - offset * np.sin(road.heading)
    y = road.position[:, 1] + offset * np.cos(road.heading)
    return np.stack([x, y, stage.height(x, y)], axis=1)


class Decoration:
    def __init__(self, stage: Stage, cast: Cast) -> None:
        bare = copy.copy(stage)
        bare._scenery = replace(
            stage._scenery, **{name: rows[:0] for name, rows in vars(stage._scenery).items()}
        )
        scene = Scene(bare)
        scene.set_wind(_WIND, gusts=_GUSTS)
        for look in cast.cars:
            size = look.shape.length, look.shape.width, look.shape.height - 0.35
            scene.add_box(size, (0, 0, 0), mass=MAX_MASS / 1e3, active=False)
        self._rise = np.array(
            [[(look.shape.height + 0.35) / 2 - look.shape.com_height] for look in cast.cars]
        )
        self._stones = scene.add_particles(np.zeros((STONES, 3)), mass=0.05, drag=0.4)
        self._posts: list[tuple[NDArray, float]] = []
        self._tape: list[tuple[NDArray, NDArray]] = []
        if stage._road:
            self._furnish(scene, stage)
        self.sim, self._clock = scene.build(particle_substeps=8, sleep=False), Clock()
        # Stones and tape are drawn here, so what is left to the usual drawing is the flags.
        scene._clouds[0] = replace(scene._clouds[0], drawn=False)
        scene._links = [replace(links, thickness=0.0) for links in scene._links]
        self._flags, self._random = ParticleLooks(scene), np.random.default_rng(0)
        self._feet = np.reshape([foot for foot, _ in self._posts], (-1, 3))
        self._heights = np.array([[height] for _, height in self._posts]).reshape(-1, 1)
        self._strips = np.concatenate([np.zeros((0, 2), int), *(pairs for pairs, _ in self._tape)])
        self.tape = np.concatenate([np.zeros(0, int), *(sticks for _, sticks in self._tape)])
        """The indices of its sticks."""
        self.restart()

    @staticmethod
    def rehearse() -> None:
        """Load the kernels that any decoration needs."""
        decoration = Decoration(Stage.plane(), Cast((CarLook(CarShape(), WHITE),) * 2))
        decoration.sim.bodies.set(active=True)
        decoration.sim.step()

    def _furnish(self, scene: Scene, stage: Stage) -> None:
        from scipy.spatial import KDTree

        line = stage.road(np.arange(0, stage.length, 1.0))
        centres, room = KDTree(line.position[:, :2]), np.minimum(line.width_left, line.width_right) + 0.8

        scenery = stage._scenery
        barriers = KDTree(scenery.position[scenery.kind == KINDS.index("barrier"), :2])

        def clear(points: NDArray) -> NDArray[np.bool_]:
            """Of every stretch of the road."""
            distance, nearest = centres.query(points[:, :2])
            return distance > room[nearest]

        ends = np.array([8.0, 16.0, stage.length - 8, stage.length - 16])
        poles = [_beside(stage, ends, side, 1.8) for side in (1, -1)]
        for apex in _apexes(stage):
            outside = -float(np.sign(stage.road(apex).curvature))
            along = apex + np.arange(-_TAPE_REACH, _TAPE_REACH + 1, _STAKE_STEP)
            stakes = _beside(stage, along, outside, _TAPE_OUT)
            poles.append(_beside(stage, np.array([apex]), outside, _TAPE_OUT + 1.5))
            if clear(stakes).all() and (barriers.query(stakes[:, :2])[0] > _STAKE_STEP).all():
                self._posts += [(stake, _TAPE_HEIGHT + 0.15) for stake in stakes]
                for start, end in pairwise(stakes):
                    self._string(scene, start + _UP * _TAPE_HEIGHT, end + _UP * _TAPE_HEIGHT)
        feet, downwind = np.concatenate(poles), _WIND * (1, 1, 0) / np.hypot(*_WIND[:2])
        for number, foot in enumerate(feet[clear(feet)]):
            edges, hoist = (downwind * _FLAG[0], -_UP * _FLAG[1]), [(0, row) for row in range(5)]
            colour = _FLAG_COLOURS[number % len(_FLAG_COLOURS)]
            options = {"mass": 0.2, "compliance": 1e-4, "drag": 7, "colour": colour}
            scene.add_cloth(foot + _UP * _POLE, *edges, shape=(7, 5), pinned=hoist, **options)  # type: ignore[arg-type]
            self._posts.append((foot, _POLE + 0.05))

    def _string(self, scene: Scene, start: NDArray, end: NDArray) -> None:
        first, length = scene._stick_count, 1.004 * float(np.linalg.norm(end - start))
        plastic: dict[str, Any] = {"mass": 0.05, "breaking_strain": 0.25, "drag": 3}
        tape = scene.add_rope(start, end, segments=_PIECES, length=length, pinned=(0, -1), **plastic)
        self._tape.append((np.stack([tape[:-1], tape[1:]], axis=1), first + np.arange(_PIECES)))

    def restart(self) -> None:
        """With the tape whole again."""
        self.sim.reset()
        self._time = 0.0
        self._thrown_at, self._stone_colour = np.full(STONES, -np.inf), np.zeros((STONES, 3))

    def follow(self, poses: Poses, seconds: float) -> None:
        """Let time pass, with the cars where they are seen to be. If their time goes back, start again."""
        if poses.time < self._time:
            self.restart()
        self._time = poses.time
        if not (frames := min(self._clock.frames(seconds), _MOST_FRAMES)):
            return
        sound = (np.abs(poses.position).max(axis=1) < MAX_COORDINATE / 2) & (
            np.abs(poses.velocity).max(axis=1) < MAX_SPEED / 2
        )
        sound &= np.isfinite(poses.orientation).all(axis=1)
        centres = poses.position + poses.axes[..., 2] * self._rise - poses.velocity * (frames * FRAME)
        self.sim.bodies.set(
            position=centres[None],
            orientation=poses.orientation[None],
            velocity=poses.velocity[None],
            angular_velocity=(0, 0, 0),
            active=True,
            where=sound[None],
        )
        self._throw(poses, sound, frames)
        self.sim.step(frames)

    def _throw(self, poses: Poses, sound: NDArray[np.bool_], frames: int) -> None:
        """From each tyre that slides on loose ground. The oldest stones are used again."""
        surface = poses.surface.astype(int)
        chance = np.maximum(poses.slide, 0) * LOOSENESS[surface] * sound[:, None] * (0.7 * frames)
        car, wheel = (rows[: STONES // 12] for rows in np.nonzero(self._random.random(chance.shape) < chance))
        if not len(car):
            return
        chosen, axes = np.sort(np.argsort(self._thrown_at, kind="stable")[: len(car)]), poses.axes[car]
        outwards = np.where(wheel % 2, -1, 1)[:, None] * axes[..., 1]
        hub = poses.position[car] + poses.wheel_offset[car, wheel]
        start = hub + 0.25 * outwards - 0.3 * axes[..., 0] - 0.15 * _UP
        spray = self._random.normal(3.0 * _UP + 1.2 * outwards - 4 * axes[..., 0], 1.1)
        where = np.zeros((1, len(self.sim.particles)), bool)
        values = np.zeros((2, 1, len(self.sim.particles), 3))
        where[0, self._stones[chosen]] = True
        values[:, 0, self._stones[chosen]] = start, 0.6 * poses.velocity[car] + spray
        self.sim.particles.set(position=values[0], velocity=values[1], where=where)
        self._thrown_at[chosen] = self.sim.time
        self._stone_colour[chosen] = _THROWN[surface[car, wheel]] * self._random.uniform(
            0.75, 1, (len(car), 1)
        )

    def draw(self, overlay: Overlay, watched: NDArray) -> None:
        """What is in sight of these (n, 3) places."""

        def in_sight(points: NDArray, reach: float = _SEEN_TO) -> NDArray[np.bool_]:
            return (np.abs(points[:, None] - watched).max(axis=2) < reach).any(axis=1)

        position, broken = self.sim.particles.position[0], self.sim.particles.broken[0]
        before = overlay.take()
        self._flags.draw(overlay, position, broken)
        cloth = Instances.join(overlay.take()).rows
        overlay.add(*before, Instances(cloth[in_sight(cloth[:, POSITION], REACH)]))
        posts = in_sight(self._feet)
        feet, heights = self._feet[posts], self._heights[posts]
        overlay.lines(feet, feet + _UP * heights, _WOOD, 0.035 + 0.008 * heights)

        shown = np.flatnonzero(~broken[self.tape] & in_sight(position[self._strips[:, 0]]))
        a, b = position[self._strips[shown].T]
        half = _UP * (_TAPE_WIDTH / 2)
        corners = np.stack([a - half, b - half, b + half, a - half, b + half, a + half], axis=1)
        overlay.triangles(corners, _TAPE_COLOURS[np.repeat(shown % 2, 2)])

        left = 1 - (self.sim.time - self._thrown_at) / STONE_LIFE
        flying = np.flatnonzero(left > 0)
        size = (0.022 + 0.006 * (flying % 5)) * np.minimum(4 * left[flying], 1)
        overlay.points(position[self._stones[flying]], self._stone_colour[flying], size)
