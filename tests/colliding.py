"""Colliders set out by hand, for testing collision without a solver."""

from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
from scipy.spatial.transform import Rotation

from tsim.collision import shapes
from tsim.collision.colliders import Collider, Layout, Mode
from tsim.collision.filtering import Filter
from tsim.collision.pipeline import Collisions
from tsim.collision.shapes import Shape, Shapes
from tsim.compute.lanes.tables import Table
from tsim.compute.lanes.vectors import stack, unstack
from tsim.compute.runtime import device
from tsim.compute.runtime.buffers import Buffer
from tsim.constants import ANCHOR_GRID, TILE
from tsim.ground.query import Ground
from tsim.ground.surfaces import SURFACES
from tsim.ground.terrain import Terrain

KINDS = ("sphere", "capsule", "box", "hull")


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
    wheel_reach: float = 0.0


def move(colliders, slots, position):
    position = np.asarray(position, float)
    anchor = np.round(position / ANCHOR_GRID) * ANCHOR_GRID
    colliders.host(slots).anchor, colliders.host(slots).offset = unstack(anchor), unstack(position - anchor)


def collisions(*worlds, scenery=(), terrain=None):
    """Each world is a list of as many bodies as the others."""
    layout = Layout.of(len(worlds), 0, len(worlds[0]), len(scenery))
    bodies = [body for world in worlds for body in world] + list(scenery)
    slots = np.r_[np.arange(layout.worlds * layout.bodies), layout.first_scenery + np.arange(len(scenery))]
    rows = {shape: index for index, shape in enumerate(dict.fromkeys(body.shape for body in bodies))}
    colliders = Table(Collider, layout.slots)
    host = colliders.host(slots)
    move(colliders, slots, [body.position for body in bodies])
    for name in ("orientation", "velocity", "angular_velocity", "scale"):
        setattr(host, name, unstack(np.array([getattr(body, name) for body in bodies], float)))
    host.shape, host.mode, host.skirt = np.array([(rows[b.shape], b.mode, b.skirt) for b in bodies]).T
    host.wheel_reach = np.array([body.wheel_reach for body in bodies])
    colliders.host(np.arange(layout.first_scenery, layout.slots)).mode = Mode.FIXED
    fixed = np.array([[body.mode == Mode.FIXED for body in world] for world in worlds]).all(axis=0)
    every_pair = Filter.of(layout, np.zeros(layout.movers, int), fixed, np.zeros((0, 2), int))
    ground, grips = terrain and Ground.of(terrain), Buffer.of(np.ones(len(SURFACES)))
    return Collisions(layout, colliders, Shapes.of(list(rows)), ground, every_pair, np.inf, grips)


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


def random_shape(random, kind):
    """About a metre across. Slivers, and faces that are nearly in one plane, are among the hulls."""
    if kind == "sphere":
        return shapes.sphere(random.uniform(0.1, 0.8))
    if kind == "capsule":
        return shapes.capsule(random.uniform(0.05, 0.5), random.uniform(0.1, 2))
    if kind == "box":
        return shapes.box(10 ** random.uniform(-1.3, 0.4, 3))
    cube = shapes.box((1, 1, 1)).points
    angles = np.arange(12) * np.pi / 6
    clouds = [
        random.normal(0, 0.5, (random.integers(4, 20), 3)),
        random.normal(0, 0.5, (10, 3)) * (1, 1, 0.01),
        random.normal(0, 0.5, (8, 3)) * (2, 0.03, 0.03),
        cube + random.normal(0, 10 ** random.uniform(-7, -3), (8, 3)),
        [(np.cos(a) / 2, np.sin(a) / 2, z) for a in angles for z in (-0.3, 0.3)],
    ]
    return shapes.hull(clouds[random.integers(len(clouds))]).scaled(random.uniform(0.5, 1.5, 3))


def corners(body):
    """The core's points in the world."""
    return Rotation.from_quat(body.orientation).apply(body.shape.points * body.scale) + body.position


def terrain_of(height, tiles=2, origin=(-32.0, -32.0)):
    """Fine tiles that sample `height(x, y)`."""
    x, y = (start + np.arange(tiles * TILE + 1) for start in origin)
    grid = np.broadcast_to(height(x[:, None], y[None]), (len(x), len(y))).astype(np.float32)
    starts = range(0, tiles * TILE, TILE)
    heights = np.array([grid[i : i + TILE + 1, j : j + TILE + 1] for i in starts for j in starts])
    tile_at = np.arange(tiles**2, dtype=np.int32).reshape(tiles, tiles)
    coarse = np.ascontiguousarray(grid[::TILE, ::TILE])
    return Terrain.smooth(
        origin, coarse, tile_at, heights, heights * 0, np.zeros(heights.shape, np.uint8), land_surface=0
    )


def jumbled_manifolds():
    """The bits of the manifolds of shapes of every kind, lined up or not, that overlap or soon will."""
    device.start("cpu")
    random = np.random.default_rng(3)
    turns = Rotation.concatenate(
        [Rotation.random(24, random_state=random), Rotation.create_group("O")]
    ).as_quat()
    ball = shapes.hull(Rotation.random(60, random_state=random).apply((0.6, 0, 0)))
    kinds = [random_shape(random, kind) for kind in (*KINDS, *KINDS, "hull", "hull", "hull")] + [ball]
    bodies = [
        Body(
            kinds[random.integers(len(kinds))],
            random.integers(0, 24, 3) / 4,
            turns[random.integers(len(turns))],
            random.normal(size=3) * random.choice([0, 0, 20]),
        )
        for _ in range(300)
    ]
    found = collisions(bodies, terrain=Terrain.plane(0))
    count = found.detect()
    return found.contacts.manifolds.blocks()[:count, :, 0].copy()
