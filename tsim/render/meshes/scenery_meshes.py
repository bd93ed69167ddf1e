"""Models of what stands beside the road. Each fills a unit box that stands on the origin."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsim.constants import TILE
from tsim.ground.relief import Patch
from tsim.ground.road import Road
from tsim.ground.surfaces import SURFACES
from tsim.ground.terrain import Terrain
from tsim.render.instances import Instances, upright
from tsim.render.meshes.mesh import (
    SQUARE,
    WHITE,
    Mesh,
    Model,
    Placing,
    ball,
    box,
    fan,
    gradient,
    hull,
    join,
    lathe,
    rgb,
    solid,
)
from tsim.render.meshes.palette import Palette
from tsim.stage.scenery import KINDS, Objects

BARK, RED, PALE, DARK = rgb("6b4a35"), rgb("e03e2f"), rgb("f6f3ec"), rgb("2b2d35")
SHADED, SUNNED = (0.78, 0.82, 0.86), (1.18, 1.16, 1.0)


def _trunk(height: float, colour: tuple[float, ...] = BARK) -> Mesh:
    """It reaches below the ground, so that it shows no gap on a slope."""
    return solid(lathe([(0.06, -0.12), (0.04, height)], 4), colour)


def _spruce(snowy: bool) -> Model:
    tiers = [(0.5, 0.14, 0.62), (0.39, 0.38, 0.82), (0.26, 0.62, 1.0)]
    cones = np.concatenate([lathe([(radius, low), (0, high)], 7) for radius, low, high in tiers])
    outline = lathe([(0.48, 0.14), (0, 1.0)], 5)
    near = gradient(cones, SHADED, SUNNED, paint=1) + _trunk(0.3)
    far = gradient(outline, SHADED, SUNNED, paint=1) + solid(lathe([(0.09, -0.12), (0, 0.4)], 3), BARK)
    if snowy:
        caps = [lathe([(r * 0.78, low + (high - low) * 0.27), (0, high + 0.01)], 7) for r, low, high in tiers]
        near += solid(np.concatenate(caps))
        far += solid(lathe([(0.25, 0.58), (0, 1.01)], 5))
    return Model(near, far, far_from=14, shadow=solid(lathe([(0, 0), (0.45, 0.2), (0, 1)], 5)))


def _crowned(profile: list[tuple[float, float]], bark: tuple[float, ...]) -> Model:
    """A tree with one rounded crown on a trunk."""
    base, widest, top = profile[0], max(profile), profile[-1]
    plain = lathe([base, (widest[0] * 1.1, widest[1]), top], 5)
    near = gradient(lathe(profile, 6, twist=0.5), SHADED, SUNNED, paint=1) + _trunk(base[1] + 0.1, bark)
    far = gradient(plain, SHADED, SUNNED, paint=1) + solid(lathe([(0.08, -0.12), (0, widest[1])], 3), bark)
    return Model(near, far, far_from=14, shadow=solid(plain) + solid(lathe([(0.07, 0), (0, widest[1])], 3)))


def _rock() -> Model:
    rough = np.unique(ball(14).reshape(-1, 3), axis=0) * np.random.default_rng(3).uniform(0.85, 1.1, (14, 1))
    stone = hull(rough * (0.6, 0.6, 0.8) + (0, 0, 0.2))
    return Model(gradient(stone, SHADED, (1.1, 1.1, 1.1), paint=1), seen_to=160, shadow=solid(stone))


def _barrier() -> Model:
    halves = solid(box((-0.5, -0.5, -0.4), (0, 0.5, 1)), RED) + solid(
        box((0, -0.5, -0.4), (0.5, 0.5, 1)), PALE
    )
    return Model(halves, seen_to=140, shadow=solid(box((-0.5, -0.5, 0), (0.5, 0.5, 1))))


def _post() -> Model:
    shaft = lathe([(0.6, -0.3), (0.6, 0.72)], 4)
    cap = lathe([(0.6, 0.72), (0.6, 1), (0, 1)], 4)
    return Model(
        solid(shaft, PALE) + solid(cap, RED), seen_to=200, shadow=solid(lathe([(0.6, 0), (0.6, 1)], 4))
    )


def _cone() -> Model:
    bands = lathe([(0.4, 0.06), (0.28, 0.4), (0.19, 0.66), (0.07, 1), (0, 1)], 7)
    orange = solid(bands[[0, 2, 3]], rgb("ff6f1f")) + solid(
        box((-0.5, -0.5, 0), (0.5, 0.5, 0.06)), rgb("d9581a")
    )
    outline = lathe([(0, 0), (0.45, 0), (0, 1)], 4)
    return Model(orange + solid(bands[1], PALE), solid(outline, rgb("ff6f1f")), 80, shadow=solid(outline))


def _bale() -> Model:
    straw = box((-0.5, -0.5, 0), (0.5, 0.5, 1))
    twine = [
        solid(box((x - 0.02, -0.51, -0.01), (x + 0.02, 0.51, 1.01)), rgb("a37b34")) for x in (-0.25, 0.25)
    ]
    plain = solid(straw, rgb("e8c45c"))
    return Model(join(plain, *twine), plain, 50, shadow=plain)


def _tuft() -> Model:
    tips = [(0.45, 0.1, 0.8), (-0.3, 0.35, 1.0), (-0.15, -0.45, 0.7)]
    blades = np.array(
        [[(-0.45 * y, 0.45 * x, -0.1), (0.45 * y, -0.45 * x, -0.1), (x, y, z)] for x, y, z in tips]
    )
    both_sides = gradient(
        np.concatenate([blades, blades[:, ::-1]]), (0.85, 0.85, 0.85), (1.1, 1.1, 1.1), paint=1
    )
    return Model(replace(both_sides, glow=both_sides.glow + 0.7), seen_to=100)


def scenery_models() -> dict[str, Model]:
    """A model for each kind of object but "tree", and one for each kind of tree."""
    sliver = fan([(-0.5, 0, 0), (0, -0.5, 0), (0.5, 0, 0), (0, 0.5, 0)])
    block = solid(box((-0.5, -0.5, 0), (0.5, 0.5, 1)), paint=1)
    return {
        "spruce": _spruce(snowy=False),
        "snowy_spruce": _spruce(snowy=True),
        "birch": _crowned([(0, 0.26), (0.42, 0.38), (0.53, 0.62), (0.33, 0.9), (0, 1)], rgb("ddd5c4")),
        "pine": _crowned([(0, 0.58), (0.56, 0.68), (0.62, 0.8), (0.36, 0.95), (0, 1)], BARK),
        "cypress": _crowned([(0, 0.04), (0.22, 0.14), (0.27, 0.38), (0.17, 0.72), (0, 1)], BARK),
        "rock": _rock(),
        "tuft": _tuft(),
        "barrier": _barrier(),
        "post": _post(),
        "cone": _cone(),
        "bale": _bale(),
        "block": Model(block, seen_to=400, shadow=block),
        "streak": Model(solid(sliver, paint=1), seen_to=32, placing=Placing.ON_GROUND),
        "spot": Model(solid(lathe([(0.5, 0), (0, 0)], 8), paint=1), seen_to=120, placing=Placing.ON_GROUND),
        "marking": Model(solid(SQUARE, paint=1), seen_to=90, placing=Placing.ON_GROUND),
    }


def place_objects(objects: Objects, palette: Palette, models: dict[str, int]) -> Instances:
    """An instance for each fixed object. Trees and rocks vary in shape and colour."""
    random = np.random.default_rng(0)
    tree, rock = (objects.kind == KINDS.index(kind) for kind in ("tree", "rock"))
    species = random.integers(len(palette.trees), size=len(objects))
    model = np.array([models.get(kind, 0) for kind in KINDS])[objects.kind]
    model[tree] = np.array([models[name] for name in palette.trees])[species[tree]]
    colour = np.array(palette.foliage)[species]
    colour[rock] = np.add(palette.cliff, rgb("a8a8ac")) / 2
    colour *= random.uniform(0.92, 1.08, (len(objects), 1))
    return Instances.of(model, objects.position, upright(objects.heading, objects.size), colour)


def place_undergrowth(road: Road, terrain: Terrain, palette: Palette, models: dict[str, int]) -> Instances:
    """Clumps along both verges, which give the eye its speed. Nothing collides with them."""
    random = np.random.default_rng(0)
    clumps = len(road.heading) // (3 if len(palette.undergrowth) > 3 else 9)
    at, side = random.integers(len(road.heading), size=clumps), random.choice([-1, 1], clumps)
    width = np.where(side > 0, road.width_left[at], road.width_right[at])
    across = side * (width + 1.6 + np.minimum(random.exponential(3.5, clumps), 14))
    middle = road.position[at, :2] + across[:, None] * np.column_stack(
        [-np.sin(road.heading[at]), np.cos(road.heading[at])]
    )
    x, y = (middle.repeat(3, axis=0) + random.normal(0, 0.55, (3 * clumps, 2))).T
    size = random.uniform(0.3, 0.6, (len(x), 1)) * np.ones(3)
    colour = np.array(palette.undergrowth)[random.integers(len(palette.undergrowth), size=clumps)].repeat(
        3, axis=0
    )
    places, axes = (
        np.column_stack([x, y, terrain.height(x, y, smooth=True)]),
        upright(random.uniform(0, 7, len(x)), size),
    )
    return Instances(Instances.of(models["tuft"], places, axes, colour).rows[_off_road(terrain, x, y)])


def _off_road(terrain: Terrain, x: NDArray, y: NDArray) -> NDArray[np.bool_]:
    square, cell = np.divmod(np.rint(np.column_stack([x, y]) - terrain.origin).astype(int), TILE)
    tile = terrain.tile_at[*np.clip(square, 0, np.subtract(terrain.tile_at.shape, 1)).T]
    return (tile < 0) | (terrain.edge[tile, *cell.T] > 1.2)


def place_gates(road: Road, terrain: Terrain, models: dict[str, int]) -> Instances:
    """An arch over a chequered line, at the start and at the finish."""
    lines = [road.start] if road.closed else [road.start, road.start + road.length]
    samples = [min(round(line / road.spacing), len(road.position) - 1) for line in lines]
    return Instances.join([_gate(road, sample, terrain, models) for sample in samples])


def _gate(road: Road, sample: int, terrain: Terrain, models: dict[str, int]) -> Instances:
    heading, centre = road.heading[sample], road.position[sample]
    right, left = -road.width_right[sample], road.width_left[sample]
    axes = upright(heading, np.ones(3))

    def pieces(model: str, places: NDArray, size: tuple[float, ...], colour: NDArray | tuple) -> Instances:
        return Instances.of(models[model], centre + places @ axes.T, upright(heading, np.array(size)), colour)

    def chequers(low: float, high: float, rows: int) -> tuple[NDArray, NDArray, float, NDArray]:
        columns = max(round((high - low) / 0.7), 1)
        side = (high - low) / columns
        row, column = (index.ravel() for index in np.indices((rows, columns)))
        return row * side, low + (column + 0.5) * side, side, (row + column)[:, None] % 2 == 0

    along, across, side, light = chequers(right, left, 2)
    line = np.column_stack([along - side / 2, across, 0 * along])
    parts = [pieces("marking", line, (side, side, 1), np.where(light, (2.3, 2.3, 2.3), (0.3, 0.3, 0.3)))]

    feet = np.array([(0, right - 1.2, 0), (0, left + 1.2, 0)])
    ground = terrain.height(*(centre + feet @ axes.T)[:, :2].T) - centre[2]
    clearance = max(ground.max(), 0) + 7.4
    up, across, side, light = chequers(right - 0.85, left + 0.85, 2)
    banner = np.column_stack([0 * up, across, clearance + up])
    parts.append(pieces("block", banner, (0.3, side, side), np.where(light, WHITE, DARK)))
    for foot, level in zip(feet, ground, strict=True):
        height = clearance + 2 * side + 1.3 - level
        parts.append(pieces("block", foot[None] + (0, 0, level - 1), (0.7, 0.7, height), RED))
    return Instances.join(parts)


def place_markings(road: Road, models: dict[str, int]) -> Instances:
    """A broken line down the middle where the road is paved, and the streaks of wheels where it is not."""
    paved = np.array(["tarmac" in name for name in SURFACES])[road.surface]
    every = np.arange(len(road.surface))
    at = np.flatnonzero(paved & (every % round(9 / road.spacing) == 4))
    axes = upright(road.heading[at], np.array([2.6, 0.16, 1]))
    dashes = Instances.of(models["marking"], road.position[at], axes, (2.1, 2.05, 1.85))

    random = np.random.default_rng(0)
    at = np.flatnonzero(~paved)
    across = random.choice([-0.56, -0.2, 0.2, 0.56], len(at)) + random.normal(0, 0.06, len(at))
    across *= np.where(across > 0, road.width_left[at], road.width_right[at])
    left = np.column_stack([-np.sin(road.heading[at]), np.cos(road.heading[at]), road.bank[at]])
    size = random.uniform((3, 0.25, 0.4), (7, 0.6, 0.9), (len(at), 3))
    size[:, 0] /= 1 + 20 * np.abs(road.curvature[at])
    shade = np.where(size[:, 2:] > 0.7, 1.045, 0.95) * np.ones(3)
    places = road.position[at] + left * across[:, None]
    return Instances.join(
        [dashes, Instances.of(models["streak"], places, upright(road.heading[at], size), shade)]
    )


def place_patches(terrain: Terrain, models: dict[str, int]) -> Instances:
    """Stripes for kerbs and washboard, and a dark spot for each pothole."""
    patch = Patch(*terrain.relief.patches[1:].astype(float).T)
    hole, kerb, heading = patch.lift < 0, patch.lift > 0, np.arctan2(patch.sine, patch.cosine)
    parts = []

    def mark(model: str, chosen: NDArray, ahead: Any, length: Any, width: Any, colour: tuple) -> None:
        x, y = patch.x + patch.cosine * ahead, patch.y + patch.sine * ahead
        places = np.column_stack([x, y, terrain.height(x, y, smooth=True)])
        axes = upright(heading, np.column_stack(np.broadcast_arrays(length, width, 1.0)))
        parts.append(Instances.of(models[model], places[chosen], axes[chosen], colour))

    wide = 2 * patch.half_width
    mark("spot", hole, 0.0, 0.85 * wide, 0.85 * wide, (0.72, 0.7, 0.68))
    for ahead, colour in ((-0.5, (2.3, 0.45, 0.7)), (0.5, (2.3, 1.9, 3.2))):
        mark("marking", kerb, ahead, 1.0, wide, colour)
    for ahead in (-2 / 3, 0, 2 / 3):
        mark("streak", ~hole & ~kerb, ahead, 0.3, wide, (0.9, 0.9, 0.9))
    return Instances.join(parts)
