from dataclasses import replace

import numpy as np
import pytest
from colliding import Body, collisions, corners, manifolds, move
from scipy.spatial.transform import Rotation

from tsim.collision.colliders import Mode
from tsim.collision.shapes import box, sphere
from tsim.constants import FRAME, MARGIN
from tsim.ground.terrain import Terrain

CUBE = box((1, 1, 1))


def scatter(random, count, span, sizes, modes=(Mode.AWAKE,) * 3 + tuple(Mode)):
    """Every world has its fixed bodies in the same places of the list."""
    return [
        Body(
            CUBE,
            random.uniform(-0.5, 0.5, 3) * span,
            Rotation.random(random_state=random).as_quat(),
            velocity=random.normal(size=3) * random.choice([0, 1, 30]),
            scale=np.exp(random.uniform(*np.log(sizes))) * random.uniform(0.5, 1, 3),
            mode=modes[index % len(modes)],
        )
        for index in range(count)
    ]


def all_pairs(bodies, movers, margin):
    """A fast body looks further for fixed ones. A fixed one that moves is awake to all but its like."""
    paths = np.array([np.vstack([corners(b), corners(b) + np.multiply(b.velocity, FRAME)]) for b in bodies])
    low, high, modes = paths.min(axis=1), paths.max(axis=1), np.array([body.mode for body in bodies])
    slack = np.array([max(np.linalg.norm(b.velocity) * FRAME - min(b.scale) / 2, 0) for b in bodies])
    fixed, moving = modes == Mode.FIXED, np.array([np.any(body.velocity) for body in bodies])
    reach = np.outer(slack * (modes == Mode.AWAKE), fixed)
    near = np.maximum(low[:, None] - high, low - high[:, None]).max(axis=-1) < margin + reach + reach.T
    stirring = (modes == Mode.AWAKE) | (fixed & moving)
    near &= np.logical_or.outer(stirring, stirring) & (np.minimum.outer(modes, modes) != Mode.OFF)
    near &= ~np.outer(fixed, fixed)
    return {(a, b) for a, b in np.argwhere(np.triu(near, 1)).tolist() if a < movers}


def candidates(found):
    found.detect()
    count = found.candidate_count
    owners = np.repeat(
        np.arange(len(found.candidates.first.read()) - 1), np.diff(found.candidates.first.read())
    )
    return list(zip(owners.tolist(), found.candidates.others.read()[:count].tolist(), strict=True))


@pytest.mark.parametrize(
    ("worlds", "count", "span", "sizes"),
    [
        (1, 500, (12, 12, 12), (1, 1)),
        (1, 500, (25, 25, 25), (0.1, 10)),
        (1, 700, (10_000, 3, 3), (0.5, 50)),
        (1, 60, (0, 0, 0), (0.01, 1)),
        (7, 40, (6, 6, 6), (0.3, 3)),
        (30, 10, (4, 4, 4), (0.3, 3)),
        (30, 1, (4, 4, 4), (0.3, 3)),
    ],
    ids=["pile", "sizes", "road", "one-point", "worlds", "few", "alone"],
)
def test_candidates_are_those_of_trying_all_pairs(worlds, count, span, sizes):
    random = np.random.default_rng(count)
    bodies = [scatter(random, count, span, sizes) for _ in range(worlds)]
    scenery = [replace(body, velocity=(0, 0, 0)) for body in scatter(random, 60, span, sizes, [Mode.FIXED])]
    found = candidates(collisions(*bodies, scenery=scenery))
    assert found == sorted(set(found)) and len(found) > 50
    for world in range(worlds):
        own = {(owner % count, b) for owner, b in found if owner // count == world}
        surely, maybe = (all_pairs(bodies[world] + scenery, count, MARGIN + d) for d in (-1e-4, 2e-3))
        assert surely <= own <= maybe


def test_a_cars_bounds_include_where_its_wheels_stand():
    car, plank = Body(box((4, 2, 1)), skirt=0.5, wheel_reach=0.3), box((1, 0.2, 0.1))
    places = (0, 1.3, -1), (0, 1.5, -1), (0, 0, -1.5)
    found = collisions([car], scenery=[Body(plank, place) for place in places])
    assert candidates(found) == [(0, 1)] and found.detect() == 0


def test_a_worlds_contacts_are_the_same_in_any_slot_and_after_buffers_grow():
    random = np.random.default_rng(1)
    pile, other = (scatter(random, 150, (6, 6, 6), (0.5, 2)) for _ in range(2))
    alone, among = (
        collisions(*worlds, terrain=Terrain.plane(0)) for worlds in ([pile], [other, other, pile])
    )
    count = alone.detect()
    for _ in range(2):
        total = among.detect()
        ours, theirs = (found.contacts.manifolds.blocks()[..., 1:, 0] for found in (alone, among))
        assert count > 200 and ours[:count].tobytes() == theirs[total - count : total].tobytes()


def test_sleepers_keep_their_manifolds_until_one_is_switched_off():
    bodies = [Body(CUBE, (0, 0, 0.5)), Body(CUBE, (0, 0, 1.5)), Body(sphere(1), (9, 0, 9))]
    found = collisions(bodies, scenery=[Body(CUBE, (1, 0, 0))], terrain=Terrain.plane(0))
    assert [(m.a, m.b) for m in manifolds(found)] == [(0, 1), (0, 3), (0, 4)]
    found.contacts.manifolds.host().points[0].frame_impulse = 3
    before = found.contacts.manifolds.blocks()[:3].copy()
    members = found.colliders.host(np.arange(3))
    for ball in (Mode.AWAKE, Mode.ASLEEP):
        members.mode = np.array([Mode.ASLEEP, Mode.ASLEEP, ball])
        assert found.detect() == 3
        np.testing.assert_array_equal(found.contacts.manifolds.blocks()[:3], before)
    members.mode = np.array([Mode.ASLEEP, Mode.OFF, Mode.ASLEEP])
    assert [(m.a, m.b) for m in manifolds(found)] == [(0, 3), (0, 4)]
    members.mode = np.array([Mode.OFF, Mode.OFF, Mode.AWAKE])
    assert found.detect() == 0 and not found.contacts.first.read().any()


@pytest.mark.parametrize("count", [3, 40])
def test_a_body_that_is_lost_meets_nothing_and_harms_nobody(count):
    found = collisions([Body(CUBE, (i, 0, 0.5)) for i in range(count)], terrain=Terrain.plane(0))
    for place in (np.nan, 1e20):
        move(found.colliders, np.array([0]), [(place, 0, 0)])
        assert len(manifolds(found)) == 2 * count - 3
