from dataclasses import replace

import numpy as np
import pytest
from colliding import KINDS, Body, collisions, corners, manifolds, random_shape, terrain_of
from scipy.spatial.transform import Rotation

from tsim.collision.shapes import box, capsule, sphere
from tsim.constants import FRAME, MARGIN, SLOP
from tsim.ground.terrain import Terrain

HILLS = terrain_of(lambda x, y: 100 + np.sin(x / 2) * np.cos(y / 3) + 0.2 * x, origin=(8000.0, -32.0))
LAND = replace(
    HILLS, tile_at=np.full((2, 2), -1, np.int32), coarse=np.float32([[0, 9, 2], [7, -5, 8], [1, 12, 0]])
)


def surface(body):
    """Points all over a body."""
    if body.shape.radius:
        ends = corners(body)
        ball = Rotation.random(3000, random_state=0).apply((body.shape.radius, 0, 0))
        return (np.linspace(ends[0], ends[-1], 30)[:, None] + ball).reshape(-1, 3)
    steps = np.array([(i, j, 50 - i - j) for i in range(51) for j in range(51 - i)]) / 50
    points = (steps @ (body.shape.triangles() * body.scale)).reshape(-1, 3)
    return Rotation.from_quat(body.orientation).apply(points) + body.position


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("terrain", [Terrain.plane(0, 0.4), HILLS, LAND], ids=["plane", "hills", "land"])
def test_the_deepest_point_agrees_with_probing_the_whole_surface(kind, terrain):
    random, bodies = np.random.default_rng(KINDS.index(kind)), []
    heights = random.uniform(-0.02, 0.05, 30)
    for height in heights:
        place = np.array([random.uniform(8006, 8058), random.uniform(-26, 26), 0])
        body = Body(random_shape(random, kind), place, Rotation.random(random_state=random).as_quat())
        body.scale = (1, 1, 1) if body.shape.radius else (2, 2, 1)
        x, y, z = surface(body).T
        place[2] = height - (z - terrain.height(x, y)).min()
        bodies.append([body])
    found = {manifold.world: manifold for manifold in manifolds(collisions(*bodies, terrain=terrain))}
    for world, height in enumerate(heights):
        assert world in found or height > MARGIN - SLOP, world
        if world in found:
            assert found[world].separation.min() == pytest.approx(-height * found[world].normal[2], abs=SLOP)


@pytest.mark.parametrize(
    ("shape", "turn", "clearance"), [(box((9, 9, 1)), 0, 0.5), (capsule(0.2, 5), 90, 0.2), (sphere(4), 0, 4)]
)
def test_a_spike_under_the_middle_of_a_large_shape_holds_it_up(shape, turn, clearance):
    spike = terrain_of(lambda x, y: 1.0 * ((x == 3) & (y == 2)))
    body = Body(shape, (3, 2, 0.99 + clearance), Rotation.from_euler("y", turn, degrees=True).as_quat())
    (found,) = manifolds(collisions([body], terrain=spike))
    np.testing.assert_allclose(found.normal, (0, 0, -1), atol=0.01)
    np.testing.assert_allclose(found.separation, -0.01, atol=1e-3)
    np.testing.assert_allclose(found.arm_a[0], (0, 0, -clearance), atol=0.01)


def test_a_plank_across_a_ridge_rests_on_both_its_edges():
    ridge = terrain_of(lambda x, y: -0.3 * abs(x))
    (found,) = manifolds(collisions([Body(box((3, 0.4, 0.1)), (0.2, 0.5, 0.05))], terrain=ridge))
    np.testing.assert_allclose(found.normal, (0, 0, -1), atol=1e-3)
    np.testing.assert_allclose(
        sorted(found.arm_a.tolist(), key=lambda arm: arm[1]),
        [(-0.2, -0.2, -0.05), (-0.2, 0.2, -0.05)],
        atol=1e-3,
    )


def test_a_ball_in_a_gully_touches_both_banks():
    gully = terrain_of(lambda x, y: 0.75 * abs(x))
    (found,) = manifolds(collisions([Body(sphere(0.8), (0, 0.5, 1))], terrain=gully))
    np.testing.assert_allclose(sorted(found.arm_a[:, 0]), (-0.48, 0.48), atol=1e-4)


def test_a_fast_fall_is_caught_by_its_lower_corners():
    (found,) = manifolds(
        collisions([Body(box((1, 1, 0.2)), (0, 0, 1), velocity=(0, 0, -90))], terrain=Terrain.plane(0))
    )
    np.testing.assert_allclose(found.separation, [0.9] * 4, atol=1e-5)


def test_flying_low_over_a_crest_touches_nothing_but_flying_at_a_bank_does():
    crest = terrain_of(lambda x, y: -0.4 * abs(x))
    low = Body(box((0.1, 0.1, 0.1)), (-0.2, 0.5, 0.15), velocity=(60, 0, 0))
    assert not manifolds(collisions([low], terrain=crest))
    (found,) = manifolds(collisions([low], terrain=terrain_of(lambda x, y: np.maximum(x, 0))))
    np.testing.assert_allclose(found.normal, np.array([1, 0, -1]) / 2**0.5, atol=1e-5)
    assert found.separation.min() / (found.normal[0] * 60 * FRAME) == pytest.approx(0.25, abs=1e-3)
