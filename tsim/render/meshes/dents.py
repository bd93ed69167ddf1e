"""A car's body after a crash."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from tsim.render.meshes.car_shape import CarShape
from tsim.render.meshes.mesh import Mesh, Model

_CRUSH = np.array([0.2, 0.3, 0.0])
"""Of the half length and the half width, at a corner that is wrecked."""
_BUCKLE = 0.05
"""Of the height."""


def dented(model: Model, shape: CarShape, dents: NDArray) -> Model:
    """With each of its four corners pushed in, buckled and scuffed, by an amount from 0 to 1."""
    return replace(model, near=_crumpled(model.near, shape, dents))


def _crumpled(mesh: Mesh, shape: CarShape, dents: NDArray) -> Mesh:
    half = np.array([shape.length / 2, shape.width / 2, shape.height])
    place = (mesh.corners - shape.middle) / half
    x, y, z = np.moveaxis(place, -1, 0)
    front, rear = (np.interp(y, (-0.7, 0.7), pair[::-1]) for pair in (dents[:2], dents[2:]))
    depth = np.where(x > 0, front, rear) * np.minimum(x * x, 1)
    # It goes by place, so that triangles which met still do.
    creases = np.sin(9 * x + 5 * y) * np.cos(7 * y - 11 * z)
    push = -place * _CRUSH * (1 + 0.35 * creases[..., None])
    push[..., 2] = _BUCKLE * (2 * creases - np.abs(y))
    colours = mesh.colours.copy()
    colours[..., :3] *= 1 - (np.sqrt(depth) * (0.5 + 0.25 * creases))[..., None]
    corners = (mesh.corners + push * half * depth[..., None]).astype(np.float32)
    return replace(mesh, corners=corners, colours=colours, glow=mesh.glow * (depth.max(axis=1) < 0.3))
