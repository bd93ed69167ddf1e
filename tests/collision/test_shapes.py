import numpy as np
import pytest
from colliding import KINDS, random_shape
from scipy.spatial.transform import Rotation

from tsim.collision.shapes import Shapes, box, capsule, hull, sphere
from tsim.errors import InputError

CUBE = box((1, 1, 1)).points


def test_a_box_and_a_sphere_have_the_textbook_mass_properties():
    assert box((1, 2, 3)).volume == 6
    np.testing.assert_allclose(box((1, 2, 3)).unit_inertia, np.diag([13, 10, 5]) / 12)
    assert sphere(2).volume == pytest.approx(4 / 3 * np.pi * 8)
    np.testing.assert_allclose(sphere(2).unit_inertia, np.eye(3) * 0.4 * 4)


def test_a_capsule_agrees_with_a_count_of_points_inside_it():
    axis = (np.arange(120) + 0.5) / 60 - 1
    points = np.stack(np.meshgrid(axis * 0.3, axis * 0.3, axis * 0.8), axis=-1).reshape(-1, 3)
    inside = points[np.linalg.norm(points - np.clip(points, (0, 0, -0.5), (0, 0, 0.5)), axis=1) < 0.3]
    moments = inside.T @ inside / len(inside)
    shape = capsule(0.3, 1)
    assert shape.volume == pytest.approx(len(inside) / len(points) * 0.6 * 0.6 * 1.6, rel=2e-3)
    np.testing.assert_allclose(shape.unit_inertia, np.trace(moments) * np.eye(3) - moments, atol=3e-4)


def test_a_turned_box_as_a_hull_has_six_faces_and_the_turned_inertia():
    turn = Rotation.random(random_state=0)
    extra = [(0, 0, 0), (0.5, 0.1, 0.2), (0.5, 0.5, 0), CUBE[0]]  # Inside, on a face, on an edge, twice.
    shape = hull((turn.apply(np.vstack([CUBE, extra]) * (1, 2, 3)) + np.array([5, 6, 7])).astype(np.float32))
    assert len(shape.core.faces) == 6
    np.testing.assert_allclose(shape.centre, (5, 6, 7), atol=1e-5)
    matrix = turn.as_matrix()
    np.testing.assert_allclose(shape.unit_inertia, matrix @ box((1, 2, 3)).unit_inertia @ matrix.T, atol=1e-5)


def test_a_pyramids_centre_is_a_quarter_of_the_way_up():
    shape = hull([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0), (0, 0, 3)])
    np.testing.assert_allclose(shape.centre, (0, 0, 0.75), atol=1e-12)
    assert shape.volume == pytest.approx(4)


def test_scaling_a_hull_is_the_same_as_scaling_its_points():
    points = np.random.default_rng(0).normal(size=(12, 3))
    scaled, direct = hull(points).scaled((2, 0.5, 3)), hull(points * (2, 0.5, 3))
    for name in ("centre", "volume", "unit_inertia"):
        np.testing.assert_allclose(getattr(scaled, name), getattr(direct, name), atol=1e-12)
    assert Shapes.of([scaled, scaled.scaled((2, 2, 2))]).faces.count == len(direct.core.faces)


@pytest.mark.parametrize("kind", KINDS)
def test_triangles_face_outward_and_enclose_the_volume(kind):
    for seed in range(10):
        shape = random_shape(np.random.default_rng(seed), kind)
        volumes = np.linalg.det(shape.triangles()) / 6
        assert volumes.min() > -1e-6
        assert volumes.sum() == pytest.approx(shape.volume, rel=0.07 if shape.radius else 1e-3)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: hull([]), "empty"),
        (lambda: hull(CUBE[:3]), "flat"),
        (lambda: hull(Rotation.random(random_state=0).apply(CUBE * (1, 1, 0))), "flat"),
        (lambda: hull(np.ones((5, 3))), "flat"),
        (lambda: hull([*CUBE, (0, np.nan, 0)]), "point 8"),
        (lambda: hull(CUBE[:, :2]), r"\(n, 3\)"),
        (lambda: hull("cube"), "numbers"),
        (
            lambda: hull(Rotation.random(300, random_state=0).apply((1, 0, 0))),
            "256 corners, but this has 300",
        ),
        (lambda: box((1, 0, 1)), "size"),
        (lambda: box((1, 1)), "three numbers"),
        (lambda: sphere(np.nan), "radius"),
        (lambda: sphere(None), "radius"),
        (lambda: capsule(1, -1), "length"),
    ],
)
def test_bad_shapes_are_refused(make, words):
    with pytest.raises(InputError, match=words):
        make()
