"""Skid marks, dust and smoke. They follow from poses alone, so a replay has them too."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from tsim.ground.surfaces import SURFACES
from tsim.render.instances import COLOUR, SLOTS, Instances, upright
from tsim.render.meshes.mesh import SQUARE, Model, Placing, solid
from tsim.render.meshes.palette import SURFACE_LOOKS
from tsim.render.poses import AIRBORNE, Poses

CARS = 68
"""Only the first cars leave trails: a full grid, but not a fleet of thousands."""
MARKS, PUFFS = 1536, 384
MARK_LENGTH, MARK_WIDTH = 0.9, 0.24
"""m."""
PUFF_EVERY, PUFF_LIFE = 0.05, 1.5
"""s."""
LOOSENESS = np.array([surface.looseness for surface in SURFACES.values()])
DUST = np.array([SURFACE_LOOKS[name].dust for name in SURFACES])
_MARK = np.array([SURFACE_LOOKS[name].mark for name in SURFACES])
_FADE = np.linspace(0, 1, MARKS // 4)
"""The opacity of the oldest marks, before they go."""
_WHERE, _DRIFT, _SHADE, _BORN, _SPIN = slice(0, 3), slice(3, 6), slice(6, 10), 10, 11


def _keep_last(old: NDArray, new: NDArray, count: int) -> NDArray:
    return np.concatenate([old, new])[-count:]


class Trails:
    def __init__(self, register: Callable[[Model], int]) -> None:
        self._mark_model = register(Model(solid(SQUARE, paint=1), seen_to=110, placing=Placing.ON_GROUND))
        angles = np.arange(7) * np.pi / 3
        rim = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
        disc = np.stack([0 * rim[1:], rim[:-1], rim[1:]], axis=1)
        soft = solid(disc, [(1, 1, 1, 1), (1, 1, 1, 0), (1, 1, 1, 0)], paint=1, glow=1)
        self._puff_model = register(Model(soft, seen_to=90, placing=Placing.FACING))
        self.clear()

    def clear(self) -> None:
        self._time = self._puffed = -np.inf
        self._random = np.random.default_rng(0)
        self._touched: NDArray | None = None
        """Where each wheel's last mark ended."""
        self._marks = np.zeros((0, SLOTS), np.float32)
        self._puffs = np.zeros((0, 12))

    def follow(self, poses: Poses, size: float = 1.0) -> list[Instances]:
        """Add what the cars have left since the last call, and give all that there is to see.

        `size` is that of the largest of them.
        """
        self._size = size
        if not 0 <= poses.time - self._time < PUFF_LIFE:
            self.clear()
        if poses.time > self._time and len(poses.position):
            wheels = (poses.position[:CARS, None] + poses.wheel_offset[:CARS]).reshape(-1, 3)
            slide, surface = poses.slide[:CARS].ravel(), poses.surface[:CARS].ravel().astype(int)
            self._lay_marks(wheels, slide, surface)
            if poses.time - self._puffed >= PUFF_EVERY:
                self._raise_dust(poses, wheels, slide, surface)
                self._smoke(poses)
        self._time = poses.time
        marks = self._marks
        if (fading := len(marks) - MARKS + len(_FADE)) > 0:
            marks = marks.copy()
            marks[:fading, COLOUR.stop - 1] *= _FADE[-fading:]
        return [Instances(marks), self._dust(poses.time)]

    def _lay_marks(self, wheels: NDArray, slide: NDArray, surface: NDArray) -> None:
        starts = wheels if self._touched is None else self._touched
        step = wheels - starts
        length = np.hypot(step[:, 0], step[:, 1])
        laid = (slide > 0) & (length > MARK_LENGTH) & (length < 6)
        self._touched = np.where(((slide > 0) & (length <= MARK_LENGTH))[:, None], starts, wheels)
        if laid.any():
            step, size = step[laid], length[laid, None] * (1.04, 0, 0) + (0, MARK_WIDTH * self._size, 1.2)
            size[:, 2] += 0.7 * slide[laid]  # Where marks cross, the darker shows.
            colour = np.column_stack([_MARK[surface[laid]], np.sqrt(slide[laid])])
            axes = upright(np.arctan2(step[:, 1], step[:, 0]), size)
            new = Instances.of(self._mark_model, wheels[laid] - step / 2, axes, colour)
            self._marks = _keep_last(self._marks, new.rows, MARKS)

    def _raise_dust(self, poses: Poses, wheels: NDArray, slide: NDArray, surface: NDArray) -> None:
        """One puff for each car, from one of its rear wheels. Tarmac smokes only under a hard slide."""
        steps = round(min((poses.time - self._puffed) / PUFF_EVERY, 3))
        self._puffed = poses.time
        car = np.tile(np.arange(len(wheels) // 4), steps)
        wheel = 4 * car + self._random.integers(2, 4, len(car))
        velocity, loose = poses.velocity[car], LOOSENESS[surface[wheel]]
        pace = np.minimum(np.sqrt((velocity * velocity).sum(axis=1)) / 22, 1)
        amount = np.maximum(loose * (0.6 * pace + 0.4 * slide[wheel]), slide[wheel] - 0.5)
        earlier = self._random.uniform(0, steps * PUFF_EVERY, (len(car), 1))
        drift = 0.3 * velocity + self._random.normal((0, 0, 1.2), (1.1, 1.1, 0.4), velocity.shape)
        where, spin = wheels[wheel] - velocity * earlier, self._random.uniform(0, 1, len(car))
        new = np.column_stack([where, drift, DUST[surface[wheel]], amount, poses.time - earlier, spin])
        alive = self._puffs[self._puffs[:, _BORN] > poses.time - PUFF_LIFE]
        self._puffs = _keep_last(alive, new[(amount > 0.08) & (slide[wheel] != AIRBORNE)], PUFFS)

    def _smoke(self, poses: Poses) -> None:
        """From under a bonnet that has been badly hit."""
        harm = poses.damage[:CARS, :2].mean(axis=1)
        if len(car := np.flatnonzero(harm > 0.35)):
            where = poses.position[car] + poses.axes[car] @ (1.2, 0, 0.5) * self._size
            drift = 0.5 * poses.velocity[car] + self._random.normal((0, 0, 3.5), 0.4, where.shape)
            soot, one = np.tile((0.2, 0.2, 0.22), (len(car), 1)), np.ones(len(car))
            new = np.column_stack([where, drift, soot, 0.3 * harm[car], poses.time * one, one])
            self._puffs = _keep_last(self._puffs, new, PUFFS)

    def _dust(self, time: float) -> Instances:
        puffs = self._puffs
        age = np.minimum((time - puffs[:, _BORN, None]) / PUFF_LIFE, 1)
        slowed = 1 - (1 - age) ** 3
        colour = puffs[:, _SHADE].copy()
        colour[:, 3:] *= 0.9 * (1 - age) ** 1.5 * np.minimum(0.35 + 8 * age, 1)
        axes = upright(puffs[:, _SPIN], (0.55 + 2.0 * slowed) * (self._size, self._size, 0))
        return Instances.of(
            self._puff_model, puffs[:, _WHERE] + puffs[:, _DRIFT] * slowed * 0.7 * self._size, axes, colour
        )
