"""What a stage's scenery and props are to the physics."""

import math
from functools import cache

import numpy as np

from tsim.collision import shapes
from tsim.collision.material import Material
from tsim.io.arguments import Array
from tsim.scene.entries import BodyEntry
from tsim.stage.scenery import FIXED_KINDS, KINDS, Objects
from tsim.stage.stage import Stage

MATERIAL = Material(restitution=0.1, static_friction=0.3, dynamic_friction=0.25)
_FOOTING = 0.4  # Metres below its base, so that nothing slips under it on a slope.
_PROP_MASS = {"cone": 3.0, "bale": 25.0}
_PROP_MATERIAL = Material(restitution=0.1, static_friction=0.8, dynamic_friction=0.6)


def _tapered(sides: int, top: float) -> shapes.Shape:
    """A frustum that fills a unit cube, `top` as wide above as it is below."""
    turn = (np.arange(sides) + 0.5) * (math.tau / sides)
    ring = np.stack([np.cos(turn), np.sin(turn)], axis=1) / 2
    return shapes.hull(np.vstack([np.c_[ring, np.full(sides, -0.5)], np.c_[ring * top, np.full(sides, 0.5)]]))


@cache
def unit_shapes() -> dict[str, shapes.Shape]:
    """One for each kind, which each object stretches to its own size."""
    block = shapes.box((1, 1, 1))
    fixed = {"tree": shapes.capsule(0.5, 1), "rock": _tapered(6, 0.6), "barrier": block, "post": block}
    return fixed | {"cone": _tapered(6, 0.15), "bale": block}


def about_z(heading: Array) -> Array:
    return np.stack([0 * heading, 0 * heading, np.sin(heading / 2), np.cos(heading / 2)], axis=-1)


def fixed_solids(scenery: Objects) -> tuple[Array, Array]:
    """The centre and the scale of each object's unit shape. A car meets a tree's trunk, not its crown."""
    scale = scenery.size.copy()
    trees = scenery.kind == KINDS.index("tree")
    scale[trees, :2] = np.maximum(0.2 * scale[trees, :1], 0.4)
    scale[:, 2] += _FOOTING
    rise = np.array([0.5 + unit_shapes()[kind].centre[2] for kind in FIXED_KINDS])[scenery.kind]
    return scenery.position + np.outer(rise * scale[:, 2] - _FOOTING, (0, 0, 1)), scale


def props_of(stage: Stage) -> list[BodyEntry]:
    props, entries, still = stage._props, [], np.zeros(3)
    for index, base, turn, size in zip(
        props.kind, props.position, about_z(props.heading), props.size, strict=True
    ):
        kind = KINDS[index]
        shape = unit_shapes()[kind].scaled(size)
        centre = base + np.array([0, 0, size[2] / 2 + shape.centre[2]])
        state = centre, turn, still, still, _PROP_MASS[kind], True
        entries.append(BodyEntry(shape, *state, material=_PROP_MATERIAL, colour=None, _prop_kind=kind))
    return entries
