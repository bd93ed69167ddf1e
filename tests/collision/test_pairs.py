"""Pairs of shapes, against the slow and obvious: the hull of all differences between their points."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from colliding import KINDS, Body, collisions, corners, jumbled_manifolds, manifolds, move, random_shape
from elsewhere import elsewhere
from scipy.optimize import nnls
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from tsim.collision.shapes import box, capsule, hull, sphere
from tsim.constants import FACE_PREFERENCE, FLATNESS, FRAME, MARGIN, SLOP

CUBE = box((1, 1, 1))
CLOSE = 2 * (FACE_PREFERENCE + FLATNESS)


def distance_to(points):
    """From the origin to the hull of some points."""
    weights = nnls(np.vstack([points.T, np.full(len(points), 1e3)]), [0, 0, 0, 1e3], maxiter=10_000)[0]
    return np.linalg.norm(weights @ points / weights.sum())


def oracle(a, b):
    """The distance between two bodies, or minus the least move that parts them; and the best facet's gap."""
    differences = (corners(a)[:, None] - corners(b)).reshape(-1, 3)
    radii = a.shape.radius + b.shape.radius
    facet = ConvexHull(differences).equations[:, 3].max() if len(differences) > 4 or not b.shape.radius else 0
    return (facet if facet < 0 else distance_to(differences)) - radii, facet - radii


def gap_along(normal, a, b):
    return (corners(b) @ normal).min() - (corners(a) @ normal).max() - a.shape.radius - b.shape.radius


def outside(body, arm):
    return distance_to(corners(body) - body.position - arm) - body.shape.radius


def random_pair(random, kinds):
    """Near contact. Half of them are lined up, exactly or nearly, as stacked things are."""
    first, second = Rotation.random(2, random_state=random)
    direction = Rotation.random(random_state=random).apply((1, 0, 0))
    if random.random() < 0.5:
        wobble = random.normal(size=3) * random.choice([0, 1e-6, 1e-4, 1e-3, 1e-2])
        second = first * Rotation.from_rotvec(wobble) * Rotation.create_group("O")[random.integers(24)]
    a = Body(random_shape(random, kinds[0]), random.uniform(-50, 50, 3), first.as_quat())
    b = Body(random_shape(random, kinds[1]), a.position + direction * 6, second.as_quat())
    target = random.uniform(-0.05, 0.04)
    for _ in range(6):
        b.position = b.position - direction * (oracle(a, b)[0] - target)
    return a, b


@pytest.mark.parametrize("kinds", list(product(KINDS, repeat=2)), ids="-".join)
def test_the_separating_axis_agrees_with_brute_force(kinds):
    random = np.random.default_rng([KINDS.index(kind) for kind in kinds])
    pairs = [random_pair(random, kinds) for _ in range(60)]
    found = {manifold.world: manifold for manifold in manifolds(collisions(*pairs))}
    assert len(found) > 20
    for world, (a, b) in enumerate(pairs):
        distance, facet = oracle(a, b)
        best = distance if a.shape.radius or b.shape.radius else facet
        if world not in found:
            assert distance > SLOP - CLOSE, world
            continue
        manifold = found[world]
        assert best < MARGIN + CLOSE, world
        assert np.linalg.norm(manifold.normal) == pytest.approx(1, abs=1e-5)
        assert best - CLOSE < gap_along(manifold.normal, a, b) < distance + CLOSE, world
        assert manifold.separation.min() > best - CLOSE, world
        for arm_a, arm_b, separation in zip(manifold.arm_a, manifold.arm_b, manifold.separation, strict=True):
            apart = b.position + arm_b - a.position - arm_a
            np.testing.assert_allclose(apart, manifold.normal * max(separation, 0), atol=1e-4)
            assert max(outside(a, arm_a), outside(b, arm_b)) < SLOP + abs(min(best, 0)), world
    overlaps = [(found[w].separation.min(), oracle(*pairs[w])[0]) for w in found]
    assert np.mean([abs(got - true) < CLOSE for got, true in overlaps if true < 0]) > 0.9


@pytest.mark.parametrize("shape", [CUBE, hull(CUBE.points)])
def test_crossed_edges_meet_at_one_point_along_their_cross_product(shape):
    turns = Rotation.from_euler("x", 45, degrees=True), Rotation.from_euler("yz", (45, 20), degrees=True)
    (found,) = manifolds(
        collisions(
            [Body(shape, (0, 0, 0), turns[0].as_quat()), Body(shape, (0.1, 0, 1.41), turns[1].as_quat())]
        )
    )
    np.testing.assert_allclose(found.normal, (0, 0, 1), atol=1e-5)
    np.testing.assert_allclose(found.separation, [1.41 - 2**0.5], atol=1e-5)


@pytest.mark.parametrize(
    ("lower", "upper", "turn", "points", "least_span"),
    [
        (CUBE, CUBE, (0, 0, 0), 4, 1.41),
        (CUBE, CUBE, (0, 0, 45), 4, 1.05),
        (box((9, 9, 1)), hull(CUBE.points), (0, 0, 10), 4, 1.41),
        (box((0.2, 0.2, 1)), box((9, 9, 1)), (0, 0, 10), 4, 0.28),
        (CUBE, capsule(0.5, 3), (90, 0, 0), 2, 1.0),
    ],
)
def test_what_lies_flat_is_held_at_its_far_corners(lower, upper, turn, points, least_span):
    orientation = Rotation.from_euler("xyz", turn, degrees=True).as_quat()
    (found,) = manifolds(collisions([Body(lower), Body(upper, (0, 0, 1), orientation)]))
    np.testing.assert_allclose(found.separation, np.zeros(points), atol=1e-5)
    np.testing.assert_allclose(found.arm_a.mean(axis=0), (0, 0, 0.5), atol=0.11)
    assert np.linalg.norm(found.arm_a[:, None] - found.arm_a, axis=-1).max() > least_span


def test_capsules_side_by_side_touch_at_both_ends_of_their_shared_stretch():
    (found,) = manifolds(collisions([Body(capsule(0.2, 2)), Body(capsule(0.3, 2), (0.5, 0, 0.5))]))
    np.testing.assert_allclose(sorted(found.arm_a[:, 2]), (-0.5, 1), atol=1e-5)


def test_shapes_at_one_point_get_a_way_out():
    shapes = [CUBE, sphere(0.5), capsule(0.2, 1), hull(CUBE.points)]
    found = manifolds(collisions(*([Body(a), Body(b)] for a, b in product(shapes, repeat=2))))
    assert len(found) == 16
    for manifold in found:
        assert np.linalg.norm(manifold.normal) == pytest.approx(1)
        assert -1.01 < manifold.separation.min() < -0.39


@pytest.mark.parametrize("kind", KINDS)
def test_a_fast_body_has_a_manifold_if_and_only_if_its_path_meets_the_other(kind):
    random, pairs = np.random.default_rng(KINDS.index(kind)), []
    while len(pairs) < 80:
        a, b = random_pair(random, (random.choice(KINDS), kind))
        travel = Rotation.random(random_state=random).apply((random.uniform(0.5, 4), 0, 0))
        start = (
            a.position
            + (b.position - a.position) * random.uniform(0.8, 1.2)
            - travel * random.uniform(0.3, 1)
        )
        b = replace(b, position=start, velocity=travel / FRAME)
        if oracle(a, b)[0] > 0.03:
            pairs.append((a, b))
    found = {manifold.world: manifold for manifold in manifolds(collisions(*pairs))}
    hits = 0
    for world, (a, b) in enumerate(pairs):
        path = np.vstack([corners(b), corners(b) + b.velocity * FRAME])
        nearest = distance_to((corners(a)[:, None] - path).reshape(-1, 3)) - a.shape.radius - b.shape.radius
        manifold = found.get(world)
        at_end = manifold.separation.min() + manifold.normal @ b.velocity * FRAME if manifold else 1
        if nearest > SLOP:
            assert at_end > -1e-4, world
        elif nearest < 1e-4:
            hits += 1
            assert at_end < SLOP, world
            closing = -manifold.normal @ b.velocity
            stopped = replace(
                b, position=b.position + b.velocity * min(manifold.separation.min() / closing, FRAME)
            )
            assert oracle(a, stopped)[0] > -SLOP, world
    assert 20 < hits < 70


def test_a_spinning_rod_is_seen_before_it_strikes():
    rod, ball = Body(box((4, 0.1, 0.1)), angular_velocity=(0, 0, 20)), Body(sphere(0.05), (1.8, 0.4, 0))
    (found,) = manifolds(collisions([rod, ball]))
    assert found.separation[0] == pytest.approx(0.3, abs=0.02)
    rod.angular_velocity = (0, 0, -20)
    assert all(m.separation.min() > 0.25 for m in manifolds(collisions([rod, ball])))


def test_contacts_are_the_same_ten_kilometres_away():
    random = np.random.default_rng(5)
    pairs = [random_pair(random, ("hull", "box")) for _ in range(20)]
    moved = [
        [replace(body, position=np.add(body.position, (8000, -6000, 400))) for body in pair] for pair in pairs
    ]
    for near, far in zip(manifolds(collisions(*pairs)), manifolds(collisions(*moved)), strict=True):
        np.testing.assert_allclose(far.separation, near.separation, atol=1e-6)


def test_impulses_follow_their_points_from_frame_to_frame():
    found = collisions([Body(CUBE), Body(box((0.5, 0.5, 1)), (0, 0, 1))])
    (before,) = manifolds(found)
    row = found.contacts.manifolds.host(np.array([0]))
    for k, point in enumerate(row.points):
        point.impulse, point.frame_impulse = k + 1, 9
    row.twist = 7
    move(found.colliders, np.array([1]), [(0.2, 0, 1)])
    (after,) = manifolds(found)
    np.testing.assert_allclose(after.arm_b, before.arm_b, atol=1e-6)
    assert after.impulse.tolist() == [1, 2, 3, 4]
    assert row.twist == 7 and not any(point.frame_impulse for point in row.points)
    move(found.colliders, np.array([1]), [(0.26, 0, 1)])  # Two corners are now cut off, by a centimetre.
    (after,) = manifolds(found)
    for arm, impulse in zip(after.arm_b, after.impulse, strict=True):
        assert impulse == 1 + np.linalg.norm(before.arm_b - arm, axis=1).argmin()


@pytest.mark.parametrize("shape", [CUBE, hull(CUBE.points)])
def test_faces_that_are_nearly_level_get_four_points_even_where_two_edges_part_them_best(shape):
    lower, upper = (
        Body(shape),
        Body(shape, (0.3, 0.3, 0.8), Rotation.from_euler("xyz", (2, 3, 0), True).as_quat()),
    )
    (found,) = manifolds(collisions([lower, upper]))
    faces = np.array([(0, 0, 1), Rotation.from_quat(upper.orientation).apply((0, 0, 1))])
    assert np.linalg.norm(faces - found.normal, axis=1).min() > 0.005
    assert found.separation.min() == pytest.approx(oracle(lower, upper)[0], abs=CLOSE)
    assert len(found.separation) == 4 and np.ptp(found.arm_a[:, :2], axis=0).min() > 0.5


def test_the_width_of_the_lanes_changes_no_bit():
    wide, narrow = (
        elsewhere({"TSIM_DEVICE": "cpu", "TSIM_LANES": width}, jumbled_manifolds) for width in ("16", "1")
    )
    assert len(wide) > 500 and wide.tobytes() == narrow.tobytes()
