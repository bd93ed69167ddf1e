"""Particles as balls, sticks as rods and sheets as triangles."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tsim.render.meshes.palette import BODY_COLOURS
from tsim.render.overlay import Overlay
from tsim.scene.particle_entries import column

if TYPE_CHECKING:
    from tsim.scene.description import Description

MOST_BALLS = 20_000
"""Of a larger cloud, an even sample is drawn."""
_POINT_RADIUS = 0.025  # Metres: how a particle of no size is drawn.


def _shades(count: int, depth: float) -> NDArray[np.float64]:
    """So that a heap is seen to be made of grains."""
    return 1 - depth * (np.arange(count)[:, None] * 0.754878 % 1)


class ParticleLooks:
    def __init__(self, scene: "Description") -> None:
        def colour(part: Any, particle: int) -> NDArray[np.float64]:
            """By default, that of the particles which it was added with."""
            cloud = np.searchsorted(firsts, particle, "right") - 1
            return np.array(part.colour or BODY_COLOURS[cloud % len(BODY_COLOURS)])

        def gathered(rows: list[Any]) -> list[NDArray]:
            return [np.concatenate(parts) for parts in zip(*rows, strict=True)]

        firsts = np.array([cloud.first for cloud in scene._clouds])
        step = sum(len(cloud) for cloud in scene._clouds if cloud.drawn) // MOST_BALLS + 1
        balls, rods, faces = [], [], []
        for cloud in (cloud for cloud in scene._clouds if cloud.drawn):
            shown = np.arange(0, len(cloud), step)
            radius = np.where(cloud.radius[shown] > 0, cloud.radius[shown], _POINT_RADIUS)
            balls.append(
                (cloud.first + shown, radius, colour(cloud, cloud.first) * _shades(len(shown), 0.25))
            )
        for links in (links for links in scene._links if links.thickness):
            same, sticks = np.ones(len(links)), links.first + np.arange(len(links))
            tint = colour(links, links.pairs[0, 0]) * same[:, None]
            rods.append((links.pairs, sticks, 2 * links.thickness * same, tint))
        for sheet in scene._sheets:
            weave = 1 - 0.07 * (np.arange(len(sheet.triangles))[:, None] // 2 % 2)
            faces.append((sheet.triangles, colour(sheet, sheet.triangles[0, 0]) * weave))
        self._balls, self._rods, self._faces = gathered(balls), gathered(rods), gathered(faces)
        if faces:
            self._edges = _sticks_along(self._faces[0], column(scene._links, "pairs"), scene._particle_count)

    def draw(self, overlay: Overlay, position: NDArray, broken: NDArray[np.bool_]) -> None:
        """The arrays are one world's."""
        if self._balls:
            particles, radius, colours = self._balls
            overlay.points(position[particles], colours, radius)
        if self._rods:
            pairs, _, width, colours = (values[~broken[self._rods[1]]] for values in self._rods)
            overlay.lines(position[pairs[:, 0]], position[pairs[:, 1]], colours, width)
        if self._faces:
            corners, colours = (values[~broken[self._edges].any(axis=1)] for values in self._faces)
            overlay.triangles(position[corners], colours)


def _sticks_along(triangles: NDArray[np.intp], pairs: NDArray[np.intp], particles: int) -> NDArray[np.intp]:
    """(triangles, 3). Every edge of a sheet has a stick."""

    def key(a: NDArray, b: NDArray) -> NDArray:
        return np.minimum(a, b).astype(np.int64) * particles + np.maximum(a, b)

    keys = key(pairs[:, 0], pairs[:, 1])
    order = np.argsort(keys, kind="stable")
    return order[np.searchsorted(keys[order], key(triangles, np.roll(triangles, 1, axis=1)))]
