import numpy as np
import pytest
from posing import short_stage
from scipy.spatial.transform import Rotation

from tsim.render.camera import FOLLOW_MODES, Follow, Orbit, View, above_ground
from tsim.render.instances import rotations, upright
from tsim.render.meshes.car_shape import CarShape

SHAPE = CarShape()


def round_a_bend(camera, rate, seconds=2.0):
    """The views of a car that goes round a circle of 30 m at 15 m/s."""
    views = []
    for angle in 0.5 * np.arange(round(seconds * rate) + 1) / rate:
        axes = upright(angle, np.ones(3))
        views.append(camera.view(-30 * axes[:, 1], axes, 15 * axes[:, 0], SHAPE, 1 / rate))
    return views


@pytest.mark.parametrize("mode", FOLLOW_MODES)
def test_a_following_camera_is_smooth_at_any_frame_rate(mode):
    slow, quick = (round_a_bend(Follow(mode), rate) for rate in (30, 144))
    assert np.linalg.norm(slow[-1].eye - quick[-1].eye) < 0.25
    acceleration = np.diff([view.eye for view in quick], 2, axis=0) * 144**2
    assert np.linalg.norm(acceleration, axis=1).max() < 45


def test_the_camera_cuts_to_a_car_that_was_set_down_elsewhere():
    camera = Follow()
    round_a_bend(camera, 60)
    view = camera.view(np.array([500.0, 0, 90]), np.eye(3), np.zeros(3), SHAPE, 1 / 60)
    assert view.eye[0] < 495 and abs(view.eye[1]) < 1e-6 and 92 < view.eye[2] < 97


def test_in_a_slide_the_camera_looks_between_the_nose_and_the_way_of_travel():
    view = Follow().view(np.zeros(3), upright(0.8, np.ones(3)), np.array([20.0, 0, 0]), SHAPE, 0)
    assert 0 < np.arctan2(*(view.target - view.eye)[1::-1]) < 0.4


def test_no_view_is_under_the_ground():
    stage, random = short_stage("tarmac"), np.random.default_rng(0)
    subjects = stage.road(random.uniform(0, 600, 300)).position + np.array([0, 0, 1])
    eyes = subjects + random.normal(0, (15, 15, 4), subjects.shape)
    views = [View(eye, subject, subject=subject) for eye, subject in zip(eyes, subjects, strict=True)]
    raised = np.array([view.eye for view in above_ground(views, stage._terrain)])
    for points in (raised, (raised + subjects) / 2):
        assert (points[:, 2] > stage.height(points[:, 0], points[:, 1]) + 0.25).all()
    assert 30 < (raised == eyes).all(axis=1).sum() < 270


def test_a_ray_through_a_points_place_in_the_picture_meets_it():
    view = View(np.array([1.0, -7, 4]), np.zeros(3), rect=(0.5, 0.5, 0.5, 0.5))
    point = np.array([1.5, 0.5, 1.0])
    origin, direction = view.ray(view.project(point, 16 / 9), 16 / 9)
    assert origin + direction * np.linalg.norm(point - origin) == pytest.approx(point)
    assert view.project(view.target, 16 / 9) == pytest.approx((0.75, 0.75))
    assert np.isnan(view.project(2 * view.eye, 16 / 9)).all()


def test_an_orbit_starts_with_everything_in_view():
    points = np.random.default_rng(0).uniform(-1, 1, (200, 3)) * (40, 5, 12) + 900
    places = Orbit.around(points).view().project(points, 16 / 9)
    assert ((places > 0) & (places < 1)).all()
    assert Orbit.looking(points[0], points[1]).view().eye == pytest.approx(points[0])


def test_rotations_agree_with_scipys():
    turns = Rotation.from_quat(np.random.default_rng(0).normal(size=(20, 4)))
    assert rotations(turns.as_quat()) == pytest.approx(turns.as_matrix())
