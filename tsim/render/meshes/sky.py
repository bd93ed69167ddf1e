"""The backdrop: a dome, the sun, clouds and two ranges of mountains."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsim.render.meshes.mesh import WHITE, Mesh, Model, Placing, fan, join, loft, solid
from tsim.render.meshes.palette import Palette

DISTANCE = 6000.0
"""m. Beyond anything that stands in the world."""


def sky_model(palette: Palette, mountains: bool) -> Model:
    random = np.random.default_rng(5)
    parts = [_dome(palette), *(_cloud(palette, around, random) for around in range(0, 360, 24))]
    if mountains:
        parts += [_range(palette, 0.8, 8.5, 0.5, random), _range(palette, 0.7, 5.0, 0.9, random)]
    return Model(join(*parts), placing=Placing.SKY)


def _toward(around_deg: ArrayLike, up_deg: ArrayLike, nearness: float = 1.0) -> NDArray:
    """Points in the sky. Seen from within, `around_deg` grows to the right."""
    around, up = np.broadcast_arrays(-np.radians(around_deg), np.radians(up_deg))
    direction = np.stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)], axis=-1)
    return direction * DISTANCE * nearness


def _mix(a: ArrayLike, b: ArrayLike, share: ArrayLike) -> NDArray:
    part = np.clip(share, 0, 1)[..., None]
    return np.asarray(a) * (1 - part) + np.asarray(b) * part


def _sky_colour(palette: Palette, up_deg: ArrayLike) -> NDArray:
    return _mix(palette.haze, palette.zenith, 1 - np.exp(-(np.asarray(up_deg) - 1) / 13))


def _skin(points: NDArray, colours: NDArray) -> Mesh:
    skin = loft(np.concatenate([points, np.broadcast_to(colours, points.shape)], axis=-1)).reshape(-1, 3, 6)
    return solid(skin[..., :3], skin[..., 3:], glow=1)


def _dome(palette: Palette) -> Mesh:
    up = np.array([1, 5, 10, 17, 28, 50, 90.0])[:, None]
    return _skin(_toward(np.linspace(0, 360, 19), up), _sky_colour(palette, up))


def _cloud(palette: Palette, around: float, random: np.random.Generator) -> Mesh:
    """A flat-bottomed heap of arcs."""
    up, size = random.uniform(7, 19), random.uniform(1.1, 2.3)
    colour = _mix(_sky_colour(palette, up), _mix(palette.haze, WHITE, 0.7), 0.8)
    arc, centre = np.linspace(0, np.pi, 7), around + random.uniform(-9, 9)
    humps = [(-1.5, 0.6), (0, 1.0), (1.4, 0.7), (2.5, 0.35)][: random.integers(3, 5)]
    outlines = [
        _toward(
            centre + size * (shift + 1.5 * radius * np.cos(arc)), up + 0.7 * size * radius * np.sin(arc), 0.9
        )
        for shift, radius in humps
    ]
    return solid(np.concatenate([fan(outline) for outline in outlines]), colour, glow=1)


def _range(
    palette: Palette, nearness: float, top_deg: float, depth: float, random: np.random.Generator
) -> Mesh:
    """A ridge all round the horizon, whose foot is lost in the haze."""
    around = np.linspace(0, 360, 121)
    waves = np.array([3, 5, 8, 13, 21, 34])[:, None]
    folds = np.abs(np.sin(np.radians(around) * waves / 2 + random.uniform(0, 7, waves.shape)))
    ridge = -(folds / waves**0.45).sum(axis=0)
    height = top_deg * (0.2 + 0.8 * (ridge - ridge.min()) / np.ptp(ridge))
    up = np.stack([0 * height + 0.3, height])
    return _skin(
        _toward(around, up, nearness),
        _mix(palette.haze, palette.mountains, depth * (up / top_deg) ** 0.6 * (up > 0.3)),
    )
