"""What the renderer draws, seen in GGUI's pixels."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from posing import BLUE, RED, cast_of, short_stage, standing

import tsim
from tsim.ground.surfaces import surface_index
from tsim.render.camera import View, split_screen
from tsim.render.poses import AIRBORNE, BodyLook, Cast
from tsim.render.presenters import ggui
from tsim.render.renderer import Renderer

pytestmark = pytest.mark.usefixtures("vulkan")
SIZE, ASPECT = (320, 240), 4 / 3
GAP = (1.0, 0.0, 1.0)
"""The background, which nothing else has the colour of."""
NOBODY, PARKED = standing([]), standing([0, 0, 0])


def look(eye, target, **more):
    return View(np.array(eye, float), np.array(target, float), **more)


def picture(renderer, poses, *views, ghosts=()):
    return ggui.image(renderer.draw(poses, views, ASPECT, ghosts), SIZE, GAP).astype(int)


def colour_at(image, view, point):
    across, down = view.project(point, ASPECT) * SIZE
    return image[int(down), int(across)]


def mostly(image, channel):
    return image[..., channel] > 2 * np.delete(image, channel, axis=-1).max(axis=-1) + 40


def on_plane(cast, surface="tarmac"):
    return Renderer(tsim.Stage.plane(surface), cast)


@pytest.mark.parametrize("detail", [0.0, 1.0])
def test_levels_of_detail_meet_without_cracks(detail):
    stage = short_stage("tarmac")
    renderer = Renderer(stage, Cast())
    renderer.detail = detail
    for place in stage.road(np.linspace(0, 600, 4)).position:
        for height in (22, 90, 200):
            view = look(place + np.array([3, 1, height]), place, field_deg=125)
            assert not (picture(renderer, NOBODY, view) == (255, 0, 255)).all(axis=-1).any()


def test_the_drawn_road_ends_where_the_wheels_leave_it():
    stage = short_stage("forest")
    renderer = Renderer(stage, Cast())
    for progress in (60, 250, 480):
        road = stage.road(progress)
        view, left = look(road.position + np.array([0.1, 0, 16]), road.position), road.heading + np.pi / 2
        image = picture(renderer, NOBODY, view)
        for beyond, is_road in ((-0.4, True), (1.3, False)):
            x, y = road.position[:2] + (road.width_left + beyond) * np.array([np.cos(left), np.sin(left)])
            red, green, _ = colour_at(image, view, (x, y, stage.height(x, y)))
            assert (red > green) == is_road


def test_a_far_road_is_whole_though_the_triangles_are_wider(tmp_path):
    points = "".join(f"{x},{40 * np.sin(x / 70)},4,tarmac\n" for x in range(0, 400, 10))
    (tmp_path / "lane.csv").write_text("x,y,width,surface\n" + points)
    stage = tsim.Stage.load(tmp_path / "lane.csv")
    renderer = Renderer(stage, Cast())
    renderer.detail, renderer._drawing.land.roughness = 0.0, 0.0  # Height would bring finer triangles.
    renderer._drawing.land.squares.host().last_object = 0
    for progress in range(50, 400, 90):
        road = stage.road(progress + np.linspace(-20, 20, 81))
        view = look(road.position[40] + (0.1, 0, 140), road.position[40], field_deg=32)
        image = picture(renderer, NOBODY, view)
        left = np.column_stack([-np.sin(road.heading), np.cos(road.heading), 0 * road.heading])
        for share, is_road in ((0, True), (0.6, True), (-0.6, True), (1.8, False), (-1.8, False)):
            points = road.position + left * share * road.width_left[:, None]
            _, green, blue = np.array([colour_at(image, view, point) for point in points]).T
            assert ((green < blue + 15) == is_road).all()


def test_a_shadow_has_no_cracks_on_uneven_ground():
    stage = short_stage("forest")
    slab = np.array([(x, y, z) for x in (-6, 6) for y in (-2.4, 2.4) for z in (-1.0, 1.0)])
    renderer = Renderer(stage, Cast((), (BodyLook(slab, 0.0, RED),)))
    renderer._drawing.land.squares.host().last_object = 0
    sun, cracks = renderer.palette.sun, 0
    for x, y, _ in stage.road(np.arange(30, 600, 40)).position + np.array([0, 11, 0]):
        middle = np.array([x, y, stage.height(x, y)])
        place = {"body_position": (middle + 7 * sun / sun[2])[None], "body_active": np.array([True])}
        poses = replace(NOBODY, body_orientation=np.array([[0, 0, 0, 1.0]]), **place)
        view = look(middle + np.array([4, -4, 4]), middle, field_deg=60)
        dark = picture(renderer, poses, view)[..., 1] < 0.9 * picture(renderer, NOBODY, view)[..., 1]
        assert dark.mean() > 0.2
        cracks += (~dark[1:-1] & dark[:-2] & dark[2:]).sum()
    assert cracks < 10


@pytest.mark.parametrize("count", [2, 3, 4])
def test_each_view_keeps_to_its_part_of_the_picture(count):
    renderer, rects = on_plane(cast_of(RED)), split_screen(count)
    for near_car, (left, top, width, height) in enumerate(rects):
        away, close = look((90, 0, 3), (99, 0, 0)), look((1.4, 0, 1.3), (1.2, 0, 0))
        views = [replace(close if index == near_car else away, rect=rect) for index, rect in enumerate(rects)]
        red = mostly(picture(renderer, PARKED, *views), 0)
        inside = red[int(top * 240) : int((top + height) * 240), int(left * 320) : int((left + width) * 320)]
        assert inside.sum() == red.sum() > 0.2 * inside.size


def test_nearer_things_hide_further_ones():
    renderer, poses = on_plane(cast_of(RED, BLUE)), standing([(0, 0, 0), (0, 4, 0)])
    for eye, channel in ((-8, 0), (12, 2)):
        view = look((-0.7, eye, 0.8), (-0.7, 2, 0.8))
        assert mostly(colour_at(picture(renderer, poses, view), view, (-0.7, 2, 0.8)), channel)


def test_brake_lights_shine_only_under_braking():
    renderer, view = on_plane(cast_of(BLUE)), look((-7, 0, 1), (0, 0, 0.7))
    off, on = (picture(renderer, replace(PARKED, braking=np.array([lit])), view) for lit in (False, True))
    assert (mostly(on, 0) & (on[..., 0] > 230)).sum() > 100
    assert (mostly(off, 0) & (off[..., 0] > 230)).sum() == 0


def test_wheels_are_drawn_where_their_poses_say():
    renderer, view = on_plane(cast_of(RED), "snow"), look((0, 12, 2), (0, 0, 2))
    flying = standing([0, 0, 2])
    drooped = replace(flying, wheel_offset=flying.wheel_offset - (0, 0, 0.4))
    tread = flying.position[0] + drooped.wheel_offset[0, 0] + (0, 0.1, -0.25)
    assert colour_at(picture(renderer, drooped, view), view, tread).max() < 70
    assert colour_at(picture(renderer, flying, view), view, tread).min() > 150


def test_a_car_without_wheel_poses_has_them_at_rest():
    renderer, view = on_plane(cast_of(RED)), look((3, 6, 1), (0, 0, 0.5))
    bare = replace(
        PARKED, wheel_offset=PARKED.wheel_offset * np.nan, wheel_orientation=PARKED.wheel_orientation * np.nan
    )
    assert (picture(renderer, bare, view) == picture(renderer, PARKED, view)).all()


def test_a_shadow_falls_away_from_the_sun():
    renderer, view = on_plane(cast_of(RED), "snow"), look((0.1, 0, 25), (0, 0, 0))
    sun = renderer.palette.sun
    away = -4.7 * np.array([sun[0], sun[1], 0]) / sun[2]
    image = picture(renderer, standing([0, 0, 4]), view)
    assert colour_at(image, view, away)[0] < 0.8 * colour_at(image, view, -away)[0]


def test_a_ghost_shows_in_its_own_view_alone():
    renderer, elsewhere = on_plane(cast_of(RED)), standing([200, 0, 0])
    views = [look((-8, 0, 3), (0, 0, 0), rect=rect) for rect in split_screen(2)]
    changed = picture(renderer, elsewhere, *views, ghosts=[(1, 0, PARKED)]) != picture(
        renderer, elsewhere, *views
    )
    assert not changed[:, :160].any()
    assert changed[:, 160:].any(axis=-1).sum() > 500


@pytest.mark.parametrize(("slide", "marked"), [(1.0, True), (0.0, False), (AIRBORNE, False)])
def test_only_sliding_tyres_leave_marks(slide, marked):
    renderer, view = on_plane(cast_of(RED)), look((5.1, 0, 12), (5, 0, 0))
    clean = picture(renderer, standing([40, 0, 0]), view)
    for frame in range(100):
        poses = standing([0.4 * frame, 0, 0], time=frame / 20, slide=np.full((1, 4), slide))
        renderer.draw(poses, [view], ASPECT)
    under_tyre = (5, poses.wheel_offset[0, 0, 1], 0)
    darkening = colour_at(picture(renderer, poses, view), view, under_tyre) / colour_at(
        clean, view, under_tyre
    )
    assert (darkening.max() < 0.7) == marked


@pytest.mark.parametrize(("surface", "dusty"), [("gravel", True), ("tarmac", False)])
def test_a_fast_car_raises_dust_from_loose_ground(surface, dusty):
    renderer, view = on_plane(cast_of(RED), surface), look((20, 14, 2), (20, 0, 1))
    moving = {"velocity": np.array([[25.0, 0, 0]]), "surface": np.full((1, 4), surface_index(surface))}
    for frame in range(60):
        vertices = renderer.draw(standing([25 * frame / 60, 0, 0], time=frame / 60, **moving), [view], ASPECT)
    depths = vertices[vertices[:, 11].reshape(-1, 3).max(axis=1).repeat(3).round(3) % 1 > 0, 2]
    assert (len(depths) > 100) == dusty
    assert (np.diff(depths) < 1e-7).all(), "what can be seen through goes from back to front"


def test_bodies_have_their_shapes_sizes_and_colours():
    corners = np.array([(x, y, z) for x in (-1, 1) for y in (-0.5, 0.5) for z in (-0.25, 0.25)])
    looks = (BodyLook(corners, 0.0, RED), BodyLook(np.zeros((1, 3)), 0.7, BLUE), BodyLook(corners, 0.0, BLUE))
    places, level = np.array([(0, 1.5, 0), (0, -1.5, 0), (0, 0, 0)]), np.tile([0, 0, 0, 1.0], (3, 1))
    poses = replace(
        NOBODY, body_position=places, body_orientation=level, body_active=np.array([True, True, False])
    )
    view = look((0, 0, 100), (0, 0, 0), field_deg=4)
    renderer = Renderer(None, Cast((), looks))
    image = picture(renderer, poses, view)
    metre = np.linalg.norm((view.project((0, 1, 0), ASPECT) - 0.5) * SIZE)
    assert mostly(image, 0).sum() / metre**2 == pytest.approx(2 * 1, rel=0.05)
    assert mostly(image, 2).sum() / metre**2 == pytest.approx(np.pi * 0.7**2, rel=0.08)


def test_an_overlay_lasts_for_one_drawing():
    renderer, view = on_plane(Cast()), look((-6, 0, 2), (0, 0, 1))
    renderer.overlay.points([(0, 2, 1)], RED, 0.2)
    renderer.overlay.lines([(0, -2, 0)], [(0, -2, 2)], BLUE, 0.1)
    renderer.overlay.triangles([[(0, -1, 1), (0, 1, 1), (0, 0, 2)]], (0, 1, 0))
    renderer.overlay.arrows([(0, 0, -0.5)], [(0, 1, -0.5)], RED, 0.1, on_top=True)
    renderer.overlay.points([(0, -1, -0.5)], RED, 0.2)
    image = picture(renderer, NOBODY, view)
    for point, channel in [((0, 2, 1), 0), ((0, -2, 1), 2), ((0, 0, 1.4), 1), ((0, 0.3, -0.5), 0)]:
        assert mostly(colour_at(image, view, point), channel)
    assert not mostly(colour_at(image, view, (0, -1, -0.5)), 0), "it is under the ground"
    assert not mostly(picture(renderer, NOBODY, view), 0).any()


def test_a_car_that_is_not_finite_is_left_out():
    renderer, view = on_plane(cast_of(RED, BLUE)), look((-8, 0, 3), (0, 0, 0))
    poses = standing([(0, 0, 0), (np.nan, np.inf, 0)], slide=np.ones((2, 4)))
    with np.errstate(invalid="ignore"):
        assert np.isfinite(renderer.draw(poses, [view], ASPECT)).all()
        assert mostly(picture(renderer, poses, view), 0).any()


def test_less_detail_is_fewer_triangles():
    stage = short_stage()
    renderer, start = Renderer(stage, Cast()), stage.road([0, 30]).position
    view, counts = look(start[0] + (0, 0, 5), start[1]), []
    for renderer.detail in (1.0, 0.0):
        counts.append(len(renderer.draw(NOBODY, [view], ASPECT)))
    assert counts[1] < 0.7 * counts[0]


def test_a_tree_between_the_eye_and_its_subject_is_seen_through():
    stage = short_stage()
    tallest = stage._scenery.size[:, 2].argmax()
    foot, height = stage._scenery.position[tallest], stage._scenery.size[tallest, 2]
    eye, beyond = (foot + np.array([x, 0, 0.45 * height]) for x in (-5, 5))
    renderer, seen = Renderer(stage, Cast()), []
    for view in (look(eye, beyond), look(eye, beyond, subject=beyond)):
        renderer.overlay.points(beyond, RED, 0.5)
        red, green, _ = colour_at(picture(renderer, NOBODY, view), view, beyond)
        seen.append(red > green + 80)
    assert seen == [False, True]


def test_a_program_that_draws_leaves_no_file_behind(tmp_path):
    program = (
        "import numpy; from tsim.render.presenters import ggui\n"
        "for _ in range(400): ggui.draw(numpy.zeros((0, 12), 'f'), (64, 48), (0, 0, 0))"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert list(tmp_path.iterdir()) == []
