import numpy as np
import pytest

from tsim.game.pace_notes import CoDriver, read_road
from tsim.ground.road import Road
from tsim.ground.surfaces import surface_index


def arc(radius, degrees):
    return np.full(round(abs(radius) * np.radians(degrees)), 1 / radius)


STRAIGHT = np.zeros(150)


def road_of(*pieces, height=lambda along: 0 * along, closed=False):
    curvature = np.concatenate(pieces)
    heading, along = np.cumsum(curvature), np.arange(len(curvature), dtype=float)
    position = np.column_stack([np.cumsum(np.cos(heading)), np.cumsum(np.sin(heading)), height(along)])
    width, surface = 0 * along + 4, np.zeros(len(along), np.uint8)
    return Road(position, heading, curvature, width, width, 0 * along, surface, 1.0, 0.0, len(along), closed)


def words(road):
    return [note.text for note in read_road(road)]


@pytest.mark.parametrize(
    ("corner", "text"),
    [
        (arc(40, 80), "left 3"),
        (arc(-17, 90), "right 1"),
        (arc(180, 30), "left 6"),
        (arc(-12, 170), "hairpin right"),
        (arc(70, 120), "left 4 long"),
        (np.concatenate([arc(100, 40), arc(25, 60)]), "left 5 tightens 2"),
    ],
)
def test_a_corner_is_called_by_side_and_severity(corner, text):
    assert words(road_of(STRAIGHT, corner, STRAIGHT)) == [text]


def test_a_kink_and_a_gentle_sweep_are_not_called():
    assert words(road_of(STRAIGHT, arc(60, 6), STRAIGHT, arc(600, 40))) == []


def hump(at, radius):
    """A hill whose top has this radius."""
    return lambda along: 25**2 / radius * np.exp(-(((along - at) / 25) ** 2) / 2)


def test_crests_and_jumps_are_called_alone_or_with_their_corner():
    assert words(road_of(STRAIGHT, arc(40, 80), STRAIGHT, height=hump(170, 130))) == ["left 3, over crest"]
    assert words(road_of(STRAIGHT, arc(40, 80), STRAIGHT, height=hump(60, 45))) == ["jump", "left 3"]


def test_a_change_of_surface_is_called():
    road = road_of(STRAIGHT)
    road.surface[90:] = surface_index("wet_tarmac")
    assert words(road) == ["onto wet tarmac"]


def test_a_corner_across_the_start_line_is_one_corner():
    assert (
        words(road_of(arc(40, 90), STRAIGHT, arc(40, 180), STRAIGHT, arc(40, 90), closed=True))
        == ["left 3 long"] * 2
    )


def test_notes_come_sooner_at_speed_and_on_every_lap():
    road = road_of(STRAIGHT, arc(40, 180), STRAIGHT, arc(40, 180), closed=True)
    co_driver = CoDriver(road, laps=2)
    assert co_driver.ahead(40, speed=10) == []
    for lap in (0, 1):
        assert [note.side for note in co_driver.ahead(40 + lap * road.length, speed=35)] == [1]
    assert co_driver.ahead(road.length - 20, speed=10) == []
    assert [note.text for note in co_driver.ahead(2 * road.length - 20, speed=10)] == ["finish"]
