"""Colliders set out by hand, for testing collision without a solver."""

from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np

from tsim.collision.colliders import Collider, Layout, Mode
from tsim.collision.pipeline import Collisions
from tsim.collision.shapes import Shape, Shapes
from tsim.compute.tables import Table
from tsim.compute.vectors import stack, unstack
from tsim.constants import ANCHOR_GRID
from tsim.ground.query import Ground


@dataclass
class Body:
    shape: Shape
    position: tuple = (0, 0, 0)
    orientation: tuple = (0, 0, 0, 1)
    velocity: tuple = (0, 0, 0)
    angular_velocity: tuple = (0, 0, 0)
    scale: tuple = (1, 1, 1)
    mode: Mode = Mode.AWAKE
    skirt: float = 0.0


def move(colliders, slots, position):
    position = np.asarray(position, float)
    anchor = np.round(position / ANCHOR_GRID) * ANCHOR_GRID
    colliders.host(slots).anchor, colliders.host(slots).offset = unstack(anchor), unstack(position - anchor)


def collisions(*worlds, scenery=(), terrain=None):
    """Each world is a list of as many bodies as the others."""
    layout = Layout.of(len(worlds), 0, len(worlds[0]), len(scenery))
    bodies = [body for world in worlds for body in world] + list(scenery)
    slots = np.r_[np.arange(layout.worlds * layout.bodies), layout.first_scenery + np.arange(len(scenery))]
    shapes = {shape: index for index, shape in enumerate(dict.fromkeys(body.shape for body in bodies))}
    colliders = Table(Collider, layout.slots)
    host = colliders.host(slots)
    move(colliders, slots, [body.position for body in bodies])
    for name in ("orientation", "velocity", "angular_velocity", "scale"):
        setattr(host, name, unstack(np.array([getattr(body, name) for body in bodies], float)))
    host.shape, host.mode, host.skirt = np.array([(shapes[b.shape], b.mode, b.skirt) for b in bodies]).T
    colliders.host(np.arange(layout.first_scenery, layout.slots)).mode = Mode.FIXED
    return Collisions(layout, colliders, Shapes.of(list(shapes)), terrain and Ground.of(terrain))


def manifolds(found):
    """Detect, and give each manifold as plain arrays."""
    count = found.detect()
    rows = found.contacts.manifolds.host(np.arange(count))
    points = {
        name: np.stack([stack(getattr(point, name)) for point in rows.points], axis=1)
        for name in ("arm_a", "arm_b", "separation", "impulse")
    }
    points["separation"], points["impulse"] = points["separation"][..., 0], points["impulse"][..., 0]
    heads = zip(rows.world, rows.a, rows.b, rows.count, stack(rows.normal), strict=True)
    return [
        SimpleNamespace(world=world, a=a, b=b, normal=normal, **{k: v[row, :used] for k, v in points.items()})
        for row, (world, a, b, used, normal) in enumerate(heads)
    ]
