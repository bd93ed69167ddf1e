"""Figures that show the work was done. They come from poses alone, so all engines are judged alike."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsim.apps.bench.layout import State
from tsim.compute.lanes.vectors import stack, unstack
from tsim.constants import UPRIGHT
from tsim.io.arguments import Array

TOUCHING = 0.02
"""m between two cars' boxes. Jolt and Rapier keep contacts within this distance."""


def _axes(orientation: Array) -> Array:
    """Each body's own x, y and z, as rows."""
    from scipy.spatial.transform import Rotation

    return Rotation.from_quat(orientation.reshape(-1, 4)).as_matrix().transpose(0, 2, 1)


def mean_speed(state: State) -> float:
    return float(np.linalg.norm(state.velocity, axis=-1).mean())


def overturned(state: State) -> int:
    return int((_axes(state.orientation)[:, 2, 2] < UPRIGHT).sum())


def overlaps(state: State, size: ArrayLike) -> tuple[NDArray[np.intp], Array]:
    """The pairs of boxes of one size that are near each other, and the depth of each: negative is a gap.

    It is the least overlap on any of the 15 axes that can separate two boxes.
    """
    from scipy.spatial import KDTree

    half, (worlds, count, _) = np.asarray(size) / 2, state.position.shape
    reach, centre = 2 * np.linalg.norm(half) + TOUCHING, state.position.reshape(-1, 3)
    world = 2 * reach * np.repeat(np.arange(worlds), count)
    pairs = KDTree(np.column_stack([centre, world])).query_pairs(reach, output_type="ndarray")
    a, b = _axes(state.orientation)[pairs.T]
    between, depth = centre[pairs[:, 1]] - centre[pairs[:, 0]], np.full(len(pairs), np.inf)
    edges = (np.cross(a[:, i], b[:, j]) for i in range(3) for j in range(3))
    for axis in (*a.swapaxes(0, 1), *b.swapaxes(0, 1), *edges):
        extents = sum(np.abs(np.einsum("nij,nj->ni", box, axis)) @ half for box in (a, b))
        overlap, length = extents - np.abs((between * axis).sum(axis=1)), np.linalg.norm(axis, axis=1)
        usable = length > 1e-3  # Parallel edges give no axis.
        depth[usable] = np.minimum(depth[usable], overlap[usable] / length[usable])
    return pairs, depth


def penetration(cubes: State) -> float:
    """The deepest that a cube lies in another, or in the ground."""
    lowest = cubes.position[..., 2].ravel() - np.abs(_axes(cubes.orientation)[:, :, 2]).sum(axis=1) / 2
    return float(max(-lowest.min(), overlaps(cubes, (1, 1, 1))[1].max(initial=0)))


def touching(cars: State, size: ArrayLike) -> NDArray[np.intp]:
    pairs, depth = overlaps(cars, size)
    return pairs[depth > -TOUCHING].ravel()


def strains(sheet: Array, pitch: float) -> Array:
    """Of each edge along a grid's rows and columns."""
    edges = [np.linalg.norm(np.diff(sheet, axis=axis), axis=2).ravel() for axis in (0, 1)]
    return np.concatenate(edges) / pitch - 1


def chain_stretch(state: State, link: float) -> float:
    """The gaps at a chain's joints, summed and over its length. It is the mean of all the chains."""
    along = stack(unstack(state.orientation).axes().x) * (link / 2)
    heads, tails = state.position - along, np.pad(state.position + along, ((0, 0), (1, 0), (0, 0)))
    return float(np.linalg.norm(heads - tails[:, :-1], axis=-1).mean() / link)
