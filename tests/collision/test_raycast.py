import numpy as np
import pytest
from colliding import KINDS, Body, collisions, corners, random_shape, terrain_of
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from tsim.collision.colliders import Mode
from tsim.collision.raycast import Raycaster
from tsim.collision.rays.colliders import MISS
from tsim.collision.shapes import box, capsule
from tsim.ground.terrain import Terrain
from tsim.stage.stage import Stage


def clearance(body, points):
    """Negative inside the body."""
    core = corners(body)
    if not body.shape.radius:
        planes = ConvexHull(core).equations
        return (points @ planes[:, :3].T + planes[:, 3]).max(axis=-1)
    along = core[-1] - core[0]
    part = np.clip((points - core[0]) @ along / (along @ along + 1e-30), 0, 1)
    return np.linalg.norm(points - core[0] - part[..., None] * along, axis=-1) - body.shape.radius


def aim(origins, targets):
    return (targets - origins) / np.linalg.norm(targets - origins, axis=-1, keepdims=True)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("as_scenery", [False, True])
def test_rays_stop_where_walking_along_them_first_enters_a_shape(kind, as_scenery):
    random = np.random.default_rng(KINDS.index(kind))
    places = random.uniform((6980, 6980, -20), (7020, 7020, 20), (8, 3))
    bodies = [
        Body(random_shape(random, kind), p, Rotation.random(random_state=random).as_quat()) for p in places
    ]
    spare = [Body(box((99, 99, 99)), places[0] + 60, mode=Mode.OFF)]
    found = collisions(spare, scenery=bodies) if as_scenery else collisions(spare + bodies)
    targets = np.repeat(places, 12, axis=0) + random.normal(0, 0.2, (96, 3))
    origins = targets + Rotation.random(96, random_state=random).apply((15, 0, 0))
    directions = aim(origins, targets)
    distance, normal, member = Raycaster(found).cast(np.zeros(96), origins, directions, 17)
    steps = np.arange(0, 17, 0.01)
    inside = (
        np.min(
            [clearance(b, origins[:, None] + directions[:, None] * steps[:, None]) for b in bodies], axis=0
        )
        < -1e-4
    )
    assert (distance <= np.where(inside.any(axis=1), steps[inside.argmax(axis=1)], np.inf)).all()
    assert (member != MISS).sum() > 20
    for ray in np.flatnonzero(member != MISS):
        hit = origins[ray] + directions[ray] * distance[ray]
        on, off = clearance(bodies[member[ray] - 1], np.array([hit, hit + normal[ray] * 0.01]))
        assert abs(on) < 1e-4 and off == pytest.approx(0.01, abs=1e-4)


@pytest.mark.parametrize(
    "terrain",
    [Terrain.plane(0, 0.2), terrain_of(lambda x, y: np.sin(x * np.pi / 8) * np.sin(y * np.pi / 4) * 2)],
    ids=["plane", "hills"],
)
def test_rays_stop_where_they_first_go_under_the_ground(terrain):
    random = np.random.default_rng(0)
    origins = random.uniform((-50, -50, 0.1), (50, 50, 6), (200, 3))
    origins[:, 2] += terrain.height(*origins.T[:2])
    directions = aim(0, random.normal(size=(200, 3)) * (1, 1, 0.3))
    directions[:3] = (0, 0, -1), (0, 0, 1), (1, 0, 0)
    found = collisions([Body(box((1, 1, 1)), mode=Mode.OFF)], terrain=terrain)
    distance, normal, member = Raycaster(found).cast(np.zeros(200), origins, directions, np.inf)
    steps = np.arange(0, 60, 0.02)
    x, y, z = np.moveaxis(origins[:, None] + directions[:, None] * steps[:, None], -1, 0)
    under = z < terrain.height(x, y) - 1e-4
    assert (distance <= np.where(under.any(axis=1), steps[under.argmax(axis=1)], np.inf)).all()
    hit = distance < 100
    x, y, z = (origins[hit] + directions[hit] * distance[hit, None]).T
    np.testing.assert_allclose(z, terrain.height(x, y), atol=1e-3)
    assert hit.sum() > 50 and (member[hit] == 1).all() and member[1] == MISS
    assert ((normal * directions).sum(axis=1)[hit] < 0).all()


def test_a_ray_sees_only_its_own_world_and_not_what_it_starts_in():
    cube = box((1, 1, 1))
    found = collisions([Body(cube), Body(cube, (5, 0, 0))], [Body(cube), Body(cube, (3, 0, 0))])
    worlds, ahead = np.array([0, 1, 0]), np.tile((1.0, 0, 0), (3, 1))
    distance, normal, member = Raycaster(found).cast(worlds, np.zeros((3, 3)), ahead, np.array([9, 9, 4]))
    assert distance.tolist() == [4.5, 2.5, np.inf] and member.tolist() == [1, 1, MISS]
    assert normal.tolist() == [[-1, 0, 0], [-1, 0, 0], [0, 0, 0]]


def ground_hits(stage, origins, directions, reach):
    found = collisions([Body(box((1, 1, 1)), mode=Mode.OFF)], terrain=stage._terrain)
    return Raycaster(found).cast(np.zeros(len(origins)), origins, directions, reach)[0]


CLEATS = np.array(
    [
        (0, 0),
        (10, 0),
        (10.001, 0.3),
        (12, 0.3),
        (12.001, 0),
        (20, 0),
        (20.001, 0.2),
        (20.15, 0.2),
        (20.151, 0),
    ]
)


@pytest.mark.parametrize(
    ("make", "spread", "reach", "relief"),
    [
        (lambda: Stage.generate(3, length=400, roughness="E"), 3, 60, 0.02),
        (lambda: Stage.generate(3, length=400), 2000, 3000, 0.02),
        (lambda: Stage.plane(roughness="D", slope_deg=3), 20, 60, 0.01),
        (lambda: Stage.plane(profile=CLEATS[:, [0, 1, 1]]), 10, 30, 0.001),
    ],
    ids=["rough road", "past the land's border", "rough slope", "cleats"],
)
def test_grazing_rays_end_on_the_ground_and_pass_through_no_more_than_its_finest_relief(
    make, spread, reach, relief
):
    """`relief` is about three deviations of ISO 8608's heights over half a metre."""
    random, stage = np.random.default_rng(1), make()
    origins = stage.road(random.uniform(0, min(stage.length, 400), 300) * (stage.length < np.inf)).position
    origins = origins + random.normal(0, spread, (300, 3))
    origins[:, 2] = stage.height(*origins.T[:2]) + random.uniform(0.02, 0.6, 300)
    directions = aim(0, random.normal(size=(300, 3)) * (1, 1, 0.05))
    distance = ground_hits(stage, origins, directions, reach)
    steps = np.linspace(0, 1, 1500) * (np.minimum(distance, reach)[:, None] - 1e-3)
    x, y, z = np.moveaxis(origins[:, None] + directions[:, None] * steps[..., None], -1, 0)
    assert (z - stage.height(x, y)).min() > -relief
    hit = distance < np.inf
    x, y, z = np.moveaxis(
        origins[hit] + directions[hit] * (distance[hit, None] + [[[-1e-3]], [[1e-3]]]), -1, 0
    )
    before, after = z - stage.height(x, y)
    assert hit.sum() > 90 and before.min() > -1e-3 and after.max() < 1e-3


def test_a_ray_from_under_the_ground_misses_and_one_along_the_horizon_ends():
    origins = np.array([(0, 0, -1.0), (0, 0, -1), (0, 0, 100), (0, 0, 0.2)])
    directions = aim(0, np.array([(1, 0, 0.1), (0, 0, -1), (1, 0, -1.1e-3), (1, 0.3, 0)]))
    distance = ground_hits(Stage.plane(roughness="D"), origins, directions, np.inf)
    assert distance[:2].tolist() == [np.inf] * 2 and distance[2] == pytest.approx(100 / 1.1e-3, rel=3e-3)
    assert distance[3] > 0


def test_trunks_are_met_exactly_where_the_grid_of_scenery_repeats():
    """Forty stand in one cell, and another 1,024 cells further on."""
    places = np.array([(1, 1 + 0.7 * row, 0) for row in range(40)] + [(32769.3, 1, 0)])
    found = collisions(
        [Body(box((1, 1, 1)), mode=Mode.OFF)], scenery=[Body(capsule(0.25, 4), at) for at in places]
    )
    origins = np.vstack([places - (50, 0.15, 0), places + np.array([0, 0, 10])])
    directions = np.repeat([(1.0, 0, 0), (0, 0, -1)], len(places), axis=0)
    distance, normal, member = Raycaster(found).cast(np.zeros(len(origins)), origins, directions, 100)
    assert member.tolist() == list(range(1, 42)) * 2
    assert distance[:40] == pytest.approx(49.8, abs=1e-4) and distance[40] == pytest.approx(49.8, abs=1e-2)
    assert distance[41:] == pytest.approx(7.75, abs=1e-4)
    assert normal[:40] == pytest.approx(np.tile((-0.8, -0.6, 0), (40, 1)), abs=1e-3)
