"""Marker posts that bend under a car and spring back. It follows from poses alone, so a replay has it too."""

import numpy as np

from tsim.compute.lanes.tables import Table
from tsim.render.instances import AXES, MODEL, POSITION, SLOTS
from tsim.render.poses import Cast, Poses
from tsim.render.trails import CARS

_FLAT, _RECOVERY = 1.45, 2.5
"""Radians that a post lies over under a car, and the seconds that it takes to stand up again."""


class Posts:
    def __init__(self, fixed: Table, model: int) -> None:
        """`fixed` holds the instances of all the scenery."""
        rows = fixed.read().reshape(-1, SLOTS)[: fixed.count]
        self._fixed, self._rows = fixed, np.flatnonzero(rows[:, MODEL] == model)
        self._feet, self._axes = rows[self._rows, POSITION], rows[self._rows, AXES].reshape(-1, 3, 3)
        self._struck, self._away = np.full(len(self._rows), -np.inf), np.zeros((len(self._rows), 3))
        self._bent = np.zeros(0, np.intp)

    def clear(self) -> None:
        self._struck[:] = -np.inf

    def follow(self, poses: Poses, cast: Cast) -> None:
        x, y = (self._feet[:, axis] - poses.position[:CARS, axis, None] for axis in (0, 1))
        for car, post in zip(*np.nonzero(x * x + y * y < 16), strict=True):
            shape, away = cast.cars[car].shape, poses.velocity[car] * (1, 1, 0)
            apart = np.abs((self._feet[post] - poses.position[car]) @ poses.axes[car])
            if (apart < (shape.length / 2 + 0.3, shape.width / 2 + 0.1, 1.5)).all():
                if not 0 <= poses.time - self._struck[post] < _RECOVERY / 4:
                    away += 1e-3 * poses.axes[car, :, 0] * (1, 1, 0)
                    self._away[post] = away / (np.linalg.norm(away) + 1e-30)
                self._struck[post] = poses.time
        since = poses.time - self._struck
        was, self._bent = self._bent, np.flatnonzero((since >= 0) & (since < _RECOVERY))
        if len(was) or len(self._bent):
            rows, axes = self._fixed.edit().reshape(-1, SLOTS), self._axes[self._bent].copy()
            rows[self._rows[was], AXES] = self._axes[was].reshape(-1, 9)
            angle = _FLAT * np.cos(since[self._bent, None] * (np.pi / 2 / _RECOVERY)) ** 2
            away, up = self._away[self._bent, :, None], np.array([0.0, 0.0, 1.0])[:, None]
            along, high = (away * axes).sum(axis=1, keepdims=True), axes[:, 2:]
            cosine, sine = np.cos(angle)[:, None] - 1, np.sin(angle)[:, None]
            axes += away * (along * cosine + high * sine) + up * (high * cosine - along * sine)
            rows[self._rows[self._bent], AXES] = axes.reshape(-1, 9)
