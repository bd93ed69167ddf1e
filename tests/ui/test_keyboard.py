"""Keys by their places, in other layouts than that of the US."""

import subprocess

import pytest
from desktop import App, desktop
from posing import straight_road

from tsim.game.settings import load_settings
from tsim.ui.window.keyboard import Keyboard


@pytest.fixture
def french():
    keyboard = Keyboard()
    keyboard.layout = dict(zip("qwazm4", "azqw,'", strict=True)) | {
        "semicolon": "m",
        "comma": ";",
        "apostrophe": "ù",
    }
    return keyboard


def test_the_defaults_are_places_and_show_their_letters(french):
    places = french.places(load_settings([]))[0]
    assert [french.label(places[action]) for action in ("throttle", "left", "brake", "gear_down")] == list(
        "ZQSA"
    )


def test_letters_that_a_player_chose_stay_those_letters(french):
    chosen = {
        "player1.keys.throttle": "z",
        "player1.keys.left": "q",
        "player1.keys.camera": "w",
        "player3.keys.camera": "a",
    }
    first, _, third, _ = french.places(load_settings([]).replace(chosen))
    assert [first[action] for action in ("throttle", "left", "camera")] == ["w", "a", "z"]
    assert (third["camera"], first["gear_down"]) == ("q", ""), "one key has one action"


def test_any_key_can_be_bound_to_any_action_and_leaves_its_last(french):
    for place in french.layout:
        for action in ("throttle", "left", "gear_down"):
            places = french.places(french.bind(load_settings([]), "player1.keys", action, place))
            assert places[0][action] == place
            assert [own for player in places for own in player.values()].count(place) == 1


def test_wasds_places_drive_on_a_french_keyboard(display, vulkan, tmp_path):
    w, a = "25", "38"  # X's codes for those places.
    with desktop() as french:
        subprocess.run(["setxkbmap", "-display", french, "fr"], check=True)
        with App(
            french, "rally", "--stage", straight_road(tmp_path, 600), "--players", 1, "--opponents", 0
        ) as app:
            labels = app.ask("screen.input.labels(0)")
            assert [labels[action] for action in ("throttle", "left", "brake", "right")] == list("ZQSD")
            app.hold(w)
            app.until("sim.cars.speed[0, 0] > 4")
            app.hold(a)
            app.until("sim.cars.heading[0, 0] > 0.15")
