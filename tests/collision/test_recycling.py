"""Manifolds that are kept, against those found afresh."""

from dataclasses import replace

import numpy as np
import pytest
from colliding import Body, collisions, manifolds, move, terrain_of
from scipy.spatial.transform import Rotation

from tsim.collision.shapes import box, capsule, hull, sphere
from tsim.compute.lanes.vectors import Vec3, unstack
from tsim.constants import ANCHOR_GRID, SAME_POINT

CUBE = box((1, 1, 1))
LYING = Rotation.from_euler("y", 90, degrees=True)
ON_TOP = np.array([1])


def drifts(found):
    return found.contacts.manifolds.host(np.arange(found.manifold_count)).drift


@pytest.mark.parametrize("shape", [CUBE, hull(CUBE.points), sphere(0.5), capsule(0.5, 1)])
def test_a_creeping_body_keeps_its_points_for_a_while_and_their_gaps_stay_true(shape):
    floor, body = Body(box((4, 4, 1))), Body(shape, (0.3, 0.2, 1), LYING.as_quat())
    found, kept = collisions([floor, body]), []
    for step in range(12):
        turn = Rotation.from_rotvec(np.array([2, -3, 1]) * 2e-5 * step) * LYING
        now = replace(
            body, position=body.position + np.array([5, 3, -2]) * 2e-5 * step, orientation=turn.as_quat()
        )
        move(found.colliders, ON_TOP, [now.position])
        found.colliders.host(ON_TOP).orientation = unstack(now.orientation[None])
        (ours,), (fresh,) = manifolds(found), manifolds(collisions([floor, now]))
        np.testing.assert_allclose(sorted(ours.separation), sorted(fresh.separation), atol=1e-6)
        assert np.linalg.norm(ours.arm_a.mean(axis=0) - fresh.arm_a.mean(axis=0)) < SAME_POINT
        kept.append(drifts(found)[0] > 0)
    assert 6 < sum(kept) < 11


def test_a_body_that_moves_fast_or_changes_size_gets_new_points():
    found = collisions([Body(CUBE), Body(CUBE, (0, 0, 1))])
    found.detect()
    found.colliders.host(ON_TOP).scale = Vec3(1, 1, 1.02)
    np.testing.assert_allclose(manifolds(found)[0].separation, -0.01, atol=1e-6)
    found.colliders.host(ON_TOP).velocity = Vec3(1, 0, 0)
    found.detect()
    assert drifts(found)[0] > SAME_POINT


def test_a_jump_by_whole_anchors_is_seen():
    found = collisions([Body(CUBE, (0, 0, 0.5))], terrain=terrain_of(lambda x, y: np.where(x > 2, 0.01, 0.0)))
    np.testing.assert_allclose(manifolds(found)[0].separation, 0, atol=1e-6)
    move(found.colliders, np.array([0]), [(ANCHOR_GRID, 0, 0.5)])
    np.testing.assert_allclose(manifolds(found)[0].separation, -0.01, atol=1e-6)


def test_kept_manifolds_follow_their_pairs_when_rows_shift():
    bodies = [Body(CUBE, (5 * pair, 0, level * (1 + 0.001 * pair))) for pair in range(6) for level in (0, 1)]
    found = collisions(bodies)
    for height in (1, 9, 1):
        move(found.colliders, ON_TOP, [(0, 0, height)])
        pairs = range(height > 1, 6)
        rows = manifolds(found)
        assert [(row.a, row.b) for row in rows] == [(2 * pair, 2 * pair + 1) for pair in pairs]
        np.testing.assert_allclose([row.separation[0] for row in rows], np.array(pairs) * 0.001, atol=1e-6)
